//! Invented operations that build, take apart or multiply composites.

use spirv::GlslStd450Op;

use super::draft::{Draft, Value};
use super::expressions::Expression;
use super::prelude::*;
use crate::semantics::Operation;

const OPERATIONS: &[Expression] = &[
    (3, |draft, ty| draft.extraction(ty)),
    (2, |draft, ty| draft.construction(ty)),
    (2, |draft, ty| draft.insertion(ty)),
    (2, |draft, ty| draft.shuffle(ty)),
    (1, |draft, ty| draft.dynamic_lane(ty)),
    (1, |draft, ty| draft.half_of_a_pair(ty)),
    (1, |draft, ty| draft.logical_copy(ty)),
    (2, |draft, ty| draft.linear_algebra(ty)),
];

impl Draft<'_> {
    pub(super) fn composite_operation(&mut self, ty: Id) -> Option<Value> {
        self.host.random().pick_weighted(OPERATIONS, |&(weight, _)| weight)?.1(self, ty)
    }

    /// Indices that lead from a value of type `whole` to a part of type `part`, if a few tries find any.
    pub(super) fn path_to(&mut self, whole: Id, part: Id) -> Option<Vec<u32>> {
        let (m, random) = self.host.module_and_random();
        (0..3).find_map(|_| {
            let (mut path, mut ty) = (Vec::new(), whole);
            while ty != part {
                path.push(random.below(m.member_count(ty)? as usize) as u32);
                ty = m.member_type(ty, *path.last()?)?;
            }
            Some(path)
        })
    }

    /// A type that holds `part`, and the way to it.
    pub(super) fn container(&mut self, part: Id) -> Option<(Id, Vec<u32>)> {
        let known = (0..4).find_map(|_| {
            let whole = self.some_type().filter(|&whole| whole != part)?;
            Some((whole, self.path_to(whole, part)?))
        });
        known.or_else(|| {
            let size = self.palette.lanes;
            let whole = match self.module().numeric(part) {
                Some(scalar) if scalar.lanes == 1 => {
                    self.host.numeric_type(scalar.with_lanes(size))
                }
                _ if self.host.tries(Habit::Aggregates, 40) => self.host.array_type(part, size - 1),
                _ if self.host.tries(Habit::Aggregates, 60) => self.host.struct_type(&[part]),
                _ => None,
            };
            let whole = whole.filter(|&whole| is_small(self.module(), whole))?;
            Some((whole, self.path_to(whole, part)?))
        })
    }

    fn extraction(&mut self, ty: Id) -> Option<Value> {
        let (whole, path) = self.container(ty)?;
        let whole = self.value(whole)?;
        self.emit(Op::CompositeExtract, ty, &[&[whole], &path[..]].concat())
    }

    fn construction(&mut self, ty: Id) -> Option<Value> {
        let count = self.module().member_count(ty)?;
        // Folders look for a composite that is taken apart and put together again.
        let original = self
            .chance(20)
            .then(|| self.host.twin_type(ty).unwrap_or(ty))
            .and_then(|twin| self.value(twin));
        let (mut members, mut filled) = (Ids::new(), 0);
        while filled < count {
            let mut member = self.module().member_type(ty, filled)?;
            if let Some(original) = original.filter(|_| self.chance(90)) {
                members.push(self.emit(Op::CompositeExtract, member, &[original, filled])?.id);
                filled += 1;
                continue;
            }
            if let Some(vector) = self.module().numeric(ty).filter(|_| self.chance(35)) {
                let lanes = self.host.random().range(1..=(count - filled).min(count - 1));
                member = self.host.numeric_type(vector.with_lanes(lanes))?;
                filled += lanes - 1;
            }
            members.push(self.value(member)?);
            filled += 1;
        }
        self.emit(Op::CompositeConstruct, ty, &members)
    }

    /// The same value, perhaps of a twin type, put together again from its members.
    pub(super) fn reassembled(&mut self, original: Value) -> Option<Value> {
        let ty = self.host.twin_type(original.ty)?;
        let mut members = Ids::new();
        for index in 0..self.module().member_count(ty)? {
            let member = self.module().member_type(ty, index)?;
            members.push(self.emit(Op::CompositeExtract, member, &[original.id, index])?.id);
        }
        if self.chance(50) || !self.allows(Op::CompositeInsert) {
            return self.emit(Op::CompositeConstruct, ty, &members);
        }
        let mut whole = Value { id: self.constant(ty)?, ty };
        for (index, member) in (0..).zip(members) {
            whole = self.emit(Op::CompositeInsert, ty, &[member, whole.id, index])?;
        }
        Some(whole)
    }

    /// A few insertions in a row, which may overlap or cover the whole.
    fn insertion(&mut self, ty: Id) -> Option<Value> {
        require!(self.module().is_composite(ty) && self.allows(Op::CompositeInsert));
        if !self.is_closed() && self.host.tries(Habit::UndefinedValues, 25) {
            return self.filled_in(ty);
        }
        let mut whole = Value { id: self.value(ty)?, ty };
        for _ in 0..self.host.random().range(1..=3) {
            let (path, part) = self.host.path_into(ty)?;
            let part = self.value(part)?;
            whole = self.emit(Op::CompositeInsert, ty, &[&[part, whole.id], &path[..]].concat())?;
        }
        Some(whole)
    }

    /// Starts from an undefined value, and replaces every member.
    fn filled_in(&mut self, ty: Id) -> Option<Value> {
        let count = self.module().member_count(ty).filter(|&count| count <= 4)?;
        let mut whole = Value { id: self.host.undef(ty)?, ty };
        for index in self.host.random().permutation(count as usize) {
            let member = self.value(self.module().member_type(ty, index)?)?;
            whole = self.emit(Op::CompositeInsert, ty, &[member, whole.id, index])?;
        }
        Some(whole)
    }

    fn shuffle(&mut self, ty: Id) -> Option<Value> {
        require!(self.allows(Op::VectorShuffle));
        let result = self.module().numeric(ty).filter(|result| result.lanes > 1)?;
        let sizes = [(); 2].map(|()| match self.chance(60) {
            true => self.palette.lanes,
            false => self.host.random().range(2..=4),
        });
        let mut args: Ids = sizes
            .iter()
            .map(|&size| self.number(result.with_lanes(size)))
            .collect::<Option<_>>()?;
        for _ in 0..result.lanes {
            let lane = self.host.random().range(0..=sizes[0] + sizes[1] - 1);
            args.push(if !self.is_live() && self.host.tries(Habit::UndefinedValues, 15) {
                UNDEFINED_LANE
            } else {
                lane
            });
        }
        self.emit(Op::VectorShuffle, ty, &args)
    }

    fn dynamic_lane(&mut self, ty: Id) -> Option<Value> {
        let result = self.module().numeric(ty)?;
        let is_insertion = result.lanes > 1;
        let op = if is_insertion { Op::VectorInsertDynamic } else { Op::VectorExtractDynamic };
        require!(self.host.swarm().has_op(op));
        let lanes = if is_insertion { result.lanes } else { self.palette.lanes };
        let mut args = vec![self.number(result.with_lanes(lanes))?];
        if is_insertion {
            args.push(self.number(result.with_lanes(1))?);
        }
        let index = self.integer();
        args.push(self.at_most(index, (lanes - 1).into())?);
        self.emit(op, ty, &args)
    }

    /// One result of an operation that has two.
    fn half_of_a_pair(&mut self, ty: Id) -> Option<Value> {
        let result = self.module().numeric(ty).filter(|result| !result.is_bool())?;
        let (mut members, mut half) = ([ty, ty], self.host.random().range(0..=1));
        let (op, mut args) = if result.is_float() {
            if self.chance(25) {
                return self.split_through_pointer(result);
            }
            let op =
                self.host.random().pick(&[GlslStd450Op::ModfStruct, GlslStd450Op::FrexpStruct])?;
            require!(self.host.swarm().has_extended(op));
            if op == GlslStd450Op::FrexpStruct {
                (members[1], half) =
                    (self.host.numeric_type(Numeric::INT.with_lanes(result.lanes))?, 0);
            }
            (Op::ExtInst, vec![self.module().find_import(ExtSet::Glsl)?, op as u32])
        } else {
            let ops = [Op::SMulExtended, Op::UMulExtended, Op::IAddCarry, Op::ISubBorrow];
            let op = self.host.random().pick(&ops[..if result.is_signed() { 1 } else { 4 }])?;
            require!(self.host.swarm().has_op(op));
            (op, vec![self.value(ty)?])
        };
        args.push(self.value(ty)?);
        let pair = self.host.struct_type(&members)?;
        let pair = self.emit(op, pair, &args)?;
        self.emit(Op::CompositeExtract, ty, &[pair.id, half])
    }

    /// Modf or Frexp, which store their second result.
    fn split_through_pointer(&mut self, float: Numeric) -> Option<Value> {
        let exponent = Numeric::INT.with_lanes(float.lanes);
        let (op, second) = self
            .host
            .random()
            .pick(&[(GlslStd450Op::Modf, float), (GlslStd450Op::Frexp, exponent)])?;
        require!(self.host.swarm().has_extended(op));
        let (ty, second) = (self.host.numeric_type(float)?, self.host.numeric_type(second)?);
        let args = [self.value(ty)?, self.variable(second)?.id];
        self.apply(Operation::Glsl(op), ty, &args)
    }

    fn logical_copy(&mut self, ty: Id) -> Option<Value> {
        require!(self.module().version() >= Version::V1_4);
        let twin = (0..4).find_map(|_| self.host.twin_type(ty).filter(|&twin| twin != ty))?;
        self.operation(Op::CopyLogical, ty, &[twin])
    }

    fn linear_algebra(&mut self, ty: Id) -> Option<Value> {
        require!(self.host.swarm().has(Habit::Matrices));
        let m = self.module();
        let is_matrix = m.op_of(ty) == Op::TypeMatrix;
        let (column, columns) = if is_matrix {
            (m.arg_of(ty, OpTypeMatrix::COLUMN_TYPE), m.arg_of(ty, OpTypeMatrix::COLUMN_COUNT))
        } else {
            (ty, 1)
        };
        let number = m.numeric(column).filter(|number| number.is_float())?;
        let (rows, inner) = (number.lanes, self.palette.lanes);
        // Each operand is given by its rows and columns.
        let (op, shapes): (_, &[_]) = match (rows > 1, is_matrix, self.host.random().below(4)) {
            // Vulkan promises nothing of a determinant.
            (false, ..) if self.is_live() => return None,
            (false, ..) => (Op::ExtInst, &[(inner, inner)]),
            (_, false, 0 | 1) => (Op::MatrixTimesVector, &[(rows, inner), (inner, 1)]),
            (_, false, _) => (Op::VectorTimesMatrix, &[(inner, 1), (inner, rows)]),
            (.., 0) => (Op::Transpose, &[(columns, rows)]),
            (.., 1) => (Op::MatrixTimesScalar, &[(rows, columns), (1, 1)]),
            (.., 2) => (Op::MatrixTimesMatrix, &[(rows, inner), (inner, columns)]),
            _ => (Op::OuterProduct, &[(rows, 1), (columns, 1)]),
        };
        require!(self.allows(op));
        let mut args = Vec::new();
        for &(rows, columns) in shapes {
            let column = self.host.numeric_type(number.with_lanes(rows))?;
            let operand =
                if columns > 1 { self.host.matrix_type(column, columns)? } else { column };
            args.push(self.value(operand)?);
        }
        let is_core = op != Op::ExtInst;
        self.apply(
            if is_core { Operation::Core(op) } else { Operation::Glsl(GlslStd450Op::Determinant) },
            ty,
            &args,
        )
    }
}
