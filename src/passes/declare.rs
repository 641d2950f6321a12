//! Finding types, constants and variables, or declaring them when they are missing.

use super::prelude::*;
use crate::invent::{Habit, Swarm};
use crate::random::Random;
use crate::transformations::messages;

/// The largest type whose zero is spelled out.
const MAX_ZERO_PARTS: u32 = 1024;

impl Host for Run<'_> {
    fn module(&self) -> &Module {
        &self.cx.module
    }

    fn module_and_random(&mut self) -> (&Module, &mut Random) {
        (&self.cx.module, &mut self.random)
    }

    fn swarm(&self) -> Swarm {
        self.swarm
    }

    fn is_live(&self) -> bool {
        false
    }

    fn is_full(&self) -> bool {
        self.step_count() >= self.limit
    }

    fn fresh(&mut self) -> Id {
        self.next_unused_id()
    }

    fn numeric_type(&mut self, numeric: Numeric) -> Option<Id> {
        let Numeric { scalar, width, lanes } = numeric;
        match (self.cx.module.find_numeric(numeric), scalar) {
            (Some(ty), _) => self.cx.module.is_plain(ty).then_some(ty),
            _ if lanes > 1 => {
                let component_type_id = self.numeric_type(numeric.with_lanes(1))?;
                self.define(|fresh_id| AddTypeVector {
                    fresh_id,
                    component_type_id,
                    component_count: lanes,
                })
            }
            (_, Scalar::Bool) => self.define(|fresh_id| AddTypeBoolean { fresh_id }),
            (_, Scalar::Int { signed }) => {
                self.define(|fresh_id| AddTypeInt { fresh_id, width, is_signed: signed })
            }
            (_, Scalar::Float) => self.define(|fresh_id| AddTypeFloat { fresh_id, width }),
        }
    }

    fn matrix_type(&mut self, column_type_id: Id, column_count: u32) -> Option<Id> {
        self.find_plain(Op::TypeMatrix, &[column_type_id, column_count]).or_else(|| {
            self.define(|fresh_id| AddTypeMatrix { fresh_id, column_type_id, column_count })
        })
    }

    fn array_type(&mut self, element_type_id: Id, length: u32) -> Option<Id> {
        let size_id = self.number(Numeric::UINT, length.into())?;
        self.find_aggregate(Op::TypeArray, &[element_type_id, size_id])
            .or_else(|| self.define(|fresh_id| AddTypeArray { fresh_id, element_type_id, size_id }))
    }

    fn struct_type(&mut self, members: &[Id]) -> Option<Id> {
        self.find_aggregate(Op::TypeStruct, members).or_else(|| {
            self.define(|fresh_id| AddTypeStruct { fresh_id, member_type_id: members.to_vec() })
        })
    }

    fn pointer_type(&mut self, class: StorageClass, base_type_id: Id) -> Option<Id> {
        let found = self.cx.module.find_pointer_type(class, base_type_id);
        found.or_else(|| {
            self.define(|fresh_id| AddTypePointer {
                fresh_id,
                storage_class: class as u32,
                base_type_id,
            })
        })
    }

    fn function_type(&mut self, signature: &[Id]) -> Option<Id> {
        let (&return_type_id, parameters) = signature.split_first()?;
        let found = self.cx.module.find_type(Op::TypeFunction, signature);
        found.or_else(|| {
            self.define(|fresh_id| AddTypeFunction {
                fresh_id,
                return_type_id,
                argument_type_id: parameters.to_vec(),
            })
        })
    }

    fn lanes(&mut self, numeric: Numeric, lanes: &[u64]) -> Option<Id> {
        let ty = self.numeric_type(numeric)?;
        let lane_type = self.cx.module.lane_type(ty);
        let members: Ids = lanes
            .iter()
            .map(|&bits| self.scalar(lane_type, bits, Relevant))
            .collect::<Option<_>>()?;
        if ty == lane_type {
            members.first().copied()
        } else {
            self.composite(ty, &members, Relevant)
        }
    }

    fn null(&mut self, type_id: Id) -> Option<Id> {
        let found = self.cx.module.declared(Op::ConstantNull, type_id, &[]).next();
        found.or_else(|| self.define(|fresh_id| AddConstantNull { fresh_id, type_id }))
    }

    fn undef(&mut self, type_id: Id) -> Option<Id> {
        let found = self.cx.module.declared(Op::Undef, type_id, &[]).next();
        found.or_else(|| self.define(|fresh_id| AddGlobalUndef { fresh_id, type_id }))
    }

    fn composite_constant(&mut self, ty: Id, members: &[Id]) -> Option<Id> {
        self.composite(ty, members, Relevant)
    }

    /// A user could set it, and no kind of step adds one.
    fn spec_constant(&mut self, _default: Id) -> Option<Id> {
        None
    }

    fn specialise(&mut self, op: Op, type_id: Id, args: &[u32]) -> Option<Id> {
        // The driver evaluates it even if no code uses it.
        let (cx, m) = (&self.cx, &self.cx.module);
        require!(cx.operation_is_total(Proposal { op, ty: type_id, args }, |id| m.type_of(id)));
        let operand = messages::operands(args, &m.operand_kinds(op, args)?);
        self.define(|fresh_id| AddSpecConstantOp { fresh_id, type_id, opcode: op as u32, operand })
    }

    fn private_variable(&mut self, pointee: Id) -> Option<Id> {
        self.variable(StorageClass::Private, pointee, None)
    }

    fn add_function(&mut self, sketch: &Module) -> Option<()> {
        self.apply(AddFunction {
            instruction: messages::only_function(sketch)?,
            ..Default::default()
        })
    }
}

impl Run<'_> {
    fn find_plain(&self, op: Op, args: &[u32]) -> Option<Id> {
        self.cx.module.declared(op, 0, args).find(|&ty| self.cx.module.is_plain(ty))
    }

    /// Sometimes overlooks what exists. Compilers tend to confuse a type with its twin.
    fn find_aggregate(&mut self, op: Op, args: &[u32]) -> Option<Id> {
        self.find_plain(op, args).filter(|_| !self.tries(Habit::TwinTypes, 50))
    }

    pub(super) fn scalar(&mut self, type_id: Id, bits: u64, relevance: Relevance) -> Option<Id> {
        if let Some(found) = self.cx.find_scalar(type_id, bits, relevance) {
            return Some(found);
        }
        let (numeric, is_irrelevant) = (self.cx.module.numeric(type_id)?, relevance == Irrelevant);
        if numeric.is_bool() {
            return self.define(|fresh_id| AddConstantBoolean {
                fresh_id,
                is_true: bits != 0,
                is_irrelevant,
            });
        }
        // Clamps and loop limiters take the first constant with a value, which must be relevant.
        if is_irrelevant && numeric.is_int32() {
            self.scalar(type_id, bits, Relevant)?;
        }
        self.define(|fresh_id| AddConstantScalar {
            fresh_id,
            type_id,
            word: numeric.encode(bits).to_vec(),
            is_irrelevant,
        })
    }

    pub(super) fn boolean(&mut self, value: bool, relevance: Relevance) -> Option<Id> {
        let ty = self.numeric_type(Numeric::BOOL)?;
        self.scalar(ty, value.into(), relevance)
    }

    pub(super) fn composite(
        &mut self,
        type_id: Id,
        members: &[Id],
        relevance: Relevance,
    ) -> Option<Id> {
        let is_irrelevant = relevance == Irrelevant;
        self.cx.find_composite(type_id, members, relevance).or_else(|| {
            self.define(|fresh_id| AddConstantComposite {
                fresh_id,
                type_id,
                constituent_id: members.to_vec(),
                is_irrelevant,
            })
        })
    }

    pub(super) fn zero(&mut self, ty: Id, relevance: Relevance) -> Option<Id> {
        let m = &self.cx.module;
        require!(m.can_create_constant(ty) && m.part_count(ty) <= MAX_ZERO_PARTS);
        let members = match (m.op_of(ty), m.member_count(ty)) {
            (_, None) => return self.scalar(ty, 0, relevance),
            (Op::TypeStruct, _) => {
                let types = Ids::from_slice(m.args_of(ty));
                types
                    .into_iter()
                    .map(|member| self.zero(member, relevance))
                    .collect::<Option<_>>()?
            }
            (_, Some(count)) => Ids::from_elem(
                self.zero(m.arg_of(ty, OpTypeArray::ELEMENT_TYPE), relevance)?,
                count as usize,
            ),
        };
        self.composite(ty, &members, relevance)
    }

    /// A value for a path that is never taken.
    pub(super) fn filler(&mut self, ty: Id) -> Option<Id> {
        if self.random.chance(10) {
            self.undef(ty)
        } else {
            self.zero(ty, Irrelevant).or_else(|| self.undef(ty))
        }
    }

    /// A new variable with irrelevant contents; a Function one belongs to `function`.
    pub(super) fn variable(
        &mut self,
        class: StorageClass,
        pointee: Id,
        function: Option<Function>,
    ) -> Option<Id> {
        require!(self.cx.module.can_allocate(class, pointee));
        let type_id = self.pointer_type(class, pointee)?;
        let initializer_id =
            if class == StorageClass::Workgroup { 0 } else { self.zero(pointee, Relevant)? };
        if class == StorageClass::Function {
            let function_id = self.cx.module.function_id(function?);
            return self.define(|fresh_id| AddLocalVariable {
                fresh_id,
                type_id,
                function_id,
                initializer_id,
                value_is_irrelevant: true,
            });
        }
        self.define(|fresh_id| AddGlobalVariable {
            fresh_id,
            type_id,
            storage_class: class as u32,
            initializer_id,
            value_is_irrelevant: true,
        })
    }

    /// A value whose contents do not matter, to pass for a parameter of this type at `at`.
    pub(super) fn irrelevant_argument(&mut self, ty: Id, at: Inst) -> Option<Id> {
        let (cx, m) = (&self.cx, &self.cx.module);
        let Some((class, pointee)) = m.pointer(ty) else { return self.zero(ty, Irrelevant) };
        require!(m.find_pointer_type(class, pointee) == Some(ty));
        let suits = |&id: &Id| {
            m.op_of(id) == Op::Variable
                && m.type_of(id) == ty
                && cx.module.is_available_before(id, at)
        };
        let existing = self.sites.irrelevant_pointers.iter().rev().take(16).copied().find(suits);
        let function = m.function_of(at);
        existing.or_else(|| self.variable(class, pointee, function))
    }

    /// The storage class and initialiser for a new variable that holds a value in passing.
    pub(super) fn scratch(&mut self, ty: Id) -> Option<(u32, Id)> {
        let class = if self.random.coin() { StorageClass::Function } else { StorageClass::Private };
        require!(is_small(&self.cx.module, ty));
        self.pointer_type(class, ty)?;
        let initialiser =
            if self.random.chance(20) { self.null(ty) } else { self.zero(ty, Relevant) };
        Some((class as u32, initialiser?))
    }
}

pub(super) fn add_composite_type(run: &mut Run) -> Option<()> {
    let size = run.random.range(2..=4);
    let ty = match run.random.below(5) {
        0 => {
            let scalar =
                run.random.pick(&[Numeric::BOOL, Numeric::INT, Numeric::UINT, Numeric::FLOAT])?;
            run.numeric_type(scalar.with_lanes(size))
        }
        1 => {
            let (column, count) =
                (run.numeric_type(Numeric::FLOAT.with_lanes(size))?, run.random.range(2..=4));
            run.matrix_type(column, count)
        }
        2 => run.some_type().and_then(|ty| run.twin_type(ty)),
        _ => {
            let members: Ids = (0..size).filter_map(|_| run.some_type()).collect();
            run.aggregate_type(&members)
        }
    };
    ty.map(drop)
}
