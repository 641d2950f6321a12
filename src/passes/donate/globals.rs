//! Adapts a donor's types, constants and global variables, as its code comes to need them.

use super::Donation;
use crate::passes::prelude::*;
use crate::proto::InstructionOperand;

const MAX_DEPTH: usize = 16;
/// An array with more values than this is shortened.
const MAX_ARRAY_PARTS: u32 = 64;

/// The operands of an instruction message, one word each, numbered as Khronos' tool numbers them.
pub(super) fn operands(args: &[u32], kinds: &[OperandKind]) -> Vec<InstructionOperand> {
    let operand_type = |kind| match kind {
        OperandKind::IdRef => 1,
        OperandKind::LiteralExtInstInteger => 7,
        OperandKind::LiteralContextDependentNumber => 9,
        OperandKind::StorageClass => 17,
        OperandKind::SelectionControl => 37,
        OperandKind::LoopControl => 38,
        OperandKind::FunctionControl => 39,
        _ => 6,
    };
    let operand = |(&word, &kind)| InstructionOperand {
        operand_type: operand_type(kind),
        operand_data: vec![word],
    };
    args.iter().zip(kinds).map(operand).collect()
}

impl Donation<'_, '_> {
    /// The recipient's counterpart of a global id of the donor.
    pub(super) fn global(&mut self, id: Id) -> Option<Id> {
        if let Some(&known) = self.globals.get(&id) {
            return known;
        }
        let inst = self.donor.def(id).filter(|_| self.depth < MAX_DEPTH)?;
        self.depth += 1;
        let adapted =
            if self.donor.is_type(id) { self.adapt_type(inst) } else { self.adapt_value(inst) };
        self.depth -= 1;
        self.globals.insert(id, adapted);
        adapted
    }

    pub(super) fn all_globals(&mut self, ids: &[Id]) -> Option<Ids> {
        ids.iter().map(|&id| self.global(id)).collect()
    }

    fn adapt_type(&mut self, inst: Inst) -> Option<Id> {
        use StorageClass::*;
        let (donor, id, args) = (self.donor, self.donor.id(inst), self.donor.args(inst));
        match donor.op(inst) {
            Op::TypeVoid => self.run.cx.module.find_type(Op::TypeVoid, &[]),
            Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector => {
                require!(!donor.holds(id, Traits::ENCODED_FLOAT | Traits::STORAGE_ONLY));
                self.run.numeric_type(donor.numeric(id)?)
            }
            Op::TypeMatrix => {
                self.global(args[0]).and_then(|column| self.run.matrix_type(column, args[1]))
            }
            Op::TypeArray | Op::TypeRuntimeArray => {
                let element = self.global(args[0])?;
                let length =
                    donor.member_count(id).filter(|_| donor.part_count(id) <= MAX_ARRAY_PARTS);
                let length = length.unwrap_or_else(|| self.run.random.range(1..=8));
                self.run.array_type(element, length)
            }
            Op::TypeStruct => {
                self.all_globals(args).and_then(|members| self.run.struct_type(&members))
            }
            Op::TypePointer => {
                let class = match donor.pointer(id)?.0 {
                    Function => Function,
                    Private | Workgroup | Input | Output | Uniform | PushConstant
                    | StorageBuffer => Private,
                    _ => return None,
                };
                let pointee = self.global(args[1]).filter(|&ty| self.run.cx.module.is_plain(ty))?;
                self.run.pointer_type(class, pointee)
            }
            Op::TypeFunction => {
                require!(!donor.is_pointer(args[0]));
                self.all_globals(args).and_then(|signature| self.run.function_type(&signature))
            }
            _ => None,
        }
    }

    fn adapt_value(&mut self, inst: Inst) -> Option<Id> {
        let (donor, args) = (self.donor, self.donor.args(inst));
        match donor.op(inst) {
            Op::ExtInstImport if donor.ext_set(donor.id(inst)) == ExtSet::Glsl => {
                return self.run.cx.module.find_import(ExtSet::Glsl);
            }
            Op::Function => return None,
            _ => {}
        }
        let ty = self.global(donor.ty(inst))?;
        let adapted = match donor.op(inst) {
            Op::Variable => {
                return self.run.variable(
                    StorageClass::Private,
                    self.run.cx.module.pointer(ty)?.1,
                    None,
                );
            }
            Op::ConstantTrue | Op::SpecConstantTrue => self.run.scalar(ty, 1, Relevant),
            Op::Constant | Op::SpecConstant => self.run.scalar(
                ty,
                u64::from(donor.arg(inst, 1)) << 32 | u64::from(args[0]),
                Relevant,
            ),
            Op::ConstantComposite | Op::SpecConstantComposite => self
                .all_globals(args)
                .and_then(|members| self.run.composite(ty, &members, Relevant)),
            Op::ConstantNull => self.run.null(ty),
            Op::Undef if !self.is_livesafe => self.run.undef(ty),
            Op::SpecConstantOp => self.adapt_operation(ty, args),
            _ => None,
        };
        adapted.or_else(|| self.run.zero(ty, Relevant))
    }

    fn adapt_operation(&mut self, type_id: Id, args: &[u32]) -> Option<Id> {
        let op = Op::from_u32(args[0])?;
        let kinds = self.donor.operand_kinds(op, &args[1..])?;
        let adapt = |(&word, &kind)| {
            if kind == OperandKind::IdRef { self.global(word) } else { Some(word) }
        };
        let words: Ids = args[1..].iter().zip(&kinds).map(adapt).collect::<Option<_>>()?;
        // The driver evaluates it even if no code uses it.
        let cx = &self.run.cx;
        require!(
            cx.operation_is_total(&cx.module, op, type_id, &words) && !words.contains(&u32::MAX)
        );
        self.run.define(|fresh_id| AddSpecConstantOp {
            fresh_id,
            type_id,
            opcode: args[0],
            operand: operands(&words, &kinds),
        })
    }
}
