//! Checks the operand types of the instructions that the transformations read or create.

use rustc_hash::FxHashSet;
use spirv::GlslStd450Op;

use crate::ir::opcodes::*;
use crate::ir::{ExtSet, Id, Ids, Module, Numeric, Op, Traits, Version};

/// Whether an instruction is well typed. The operands are known to fit the opcode's grammar.
pub(crate) fn operands_fit(module: &Module, op: Op, ty: Id, args: &[u32]) -> bool {
    let checker = Checker { module, ty, args };
    let verdict = match op {
        _ if op.is_type() => checker.type_declaration(op),
        _ if op.is_constant() => checker.constant(op),
        _ if is_simple(op) && !is_access_chain(op) => checker.expression(op),
        _ if within(op, Op::SDot, Op::SUDotAccSat) => checker.integer_dot(op),
        _ => checker.statement(op),
    };
    verdict == Some(true)
}

struct Checker<'a> {
    module: &'a Module,
    ty: Id,
    args: &'a [u32],
}

impl Checker<'_> {
    fn operand(&self, index: usize) -> Option<Id> {
        self.module.value_type(*self.args.get(index)?)
    }

    fn numeric(&self, index: usize) -> Option<Numeric> {
        self.module.numeric(self.operand(index)?)
    }

    fn all_operands(&self, test: impl Fn(Id) -> bool) -> bool {
        self.args.iter().all(|&id| self.module.value_type(id).is_some_and(&test))
    }

    fn all_numeric(&self, test: impl Fn(Numeric) -> bool) -> bool {
        self.all_operands(|ty| self.module.numeric(ty).is_some_and(&test))
    }

    fn is_index(&self, index: usize) -> bool {
        self.numeric(index).is_some_and(|numeric| numeric.is_int() && numeric.lanes == 1)
    }

    fn type_declaration(&self, op: Op) -> Option<bool> {
        let (module, args) = (self.module, self.args);
        let is_data = |&ty: &Id| module.is_type(ty) && !module.is_void(ty);
        Some(match op {
            Op::TypeInt | Op::TypeFloat => args[0] > 0,
            Op::TypeVector => {
                let is_scalar = module.numeric(args[0]).is_some_and(|lane| lane.lanes == 1);
                (is_scalar || module.is_pointer(args[0])) && (2..=1 << 16).contains(&args[1])
            }
            Op::TypeMatrix => {
                let column = module.numeric(args[0])?;
                column.is_float() && column.lanes > 1 && (2..=4).contains(&args[1])
            }
            Op::TypeArray => {
                let is_count = module.op_of(args[1]).is_constant() && self.is_index(1);
                is_data(&args[0]) && is_count && module.constant_bits(args[1]) != Some(0)
            }
            Op::TypeRuntimeArray | Op::TypeStruct => args.iter().all(is_data),
            Op::TypePointer => module.is_type(args[1]),
            Op::TypeFunction => module.is_type(args[0]) && args[1..].iter().all(is_data),
            _ => true,
        })
    }

    fn constant(&self, op: Op) -> Option<bool> {
        let (module, args) = (self.module, self.args);
        Some(match op {
            Op::ConstantTrue | Op::ConstantFalse => module.numeric(self.ty)? == Numeric::BOOL,
            Op::Constant | Op::SpecConstant => {
                let number = module.numeric(self.ty)?;
                number.lanes == 1 && args.len() as u32 == number.width.div_ceil(32)
            }
            Op::ConstantComposite | Op::SpecConstantComposite => self.fills_members(),
            Op::SpecConstantOp => {
                let inner = Op::from_u32(args[0])?;
                // Older front ends emit loosely typed operations, which validators accept.
                !inner.is_type() && !inner.is_constant() && module.is_type(self.ty)
            }
            _ => module.is_type(self.ty),
        })
    }

    fn fills_members(&self) -> bool {
        let module = self.module;
        let fits = |index: usize| {
            self.operand(index).is_some()
                && module.element_type(self.ty, index as u32) == self.operand(index)
        };
        !module.is_composite(self.ty)
            || (module.member_count(self.ty).is_none_or(|count| count as usize == self.args.len())
                && (0..self.args.len()).all(fits))
    }

    /// The member type that literal indices reach; an array's length may be unknown.
    fn walk(&self, ty: Id, indices: &[u32]) -> Option<Id> {
        indices.iter().try_fold(ty, |ty, &index| {
            let in_range = self.module.member_count(ty).is_none_or(|count| index < count);
            self.module.element_type(ty, index).filter(|_| in_range)
        })
    }

    /// Rows and columns of a matrix, or lanes and 1 for a vector.
    fn dimensions(&self, ty: Id) -> Option<(u32, u32)> {
        let (column, count) = match self.module.def_as(ty, Op::TypeMatrix) {
            Some(matrix) => (self.module.arg(matrix, 0), self.module.arg(matrix, 1)),
            None => (ty, 1),
        };
        let column = self.module.numeric(column).filter(|column| column.is_float())?;
        Some((column.lanes, count))
    }

    fn expression(&self, op: Op) -> Option<bool> {
        use Op::*;
        let (module, ty, args) = (self.module, self.ty, self.args);
        // Cooperative matrices and the like overload the ordinary opcodes.
        let first = self.operand(0);
        let is_overloaded = |ty| {
            !matches!(
                module.op_of(module.without_arrays(ty)),
                TypeImage | TypeSampler | TypeSampledImage | TypeAccelerationStructureKHR
            )
        };
        if [Some(ty), first]
            .into_iter()
            .flatten()
            .any(|ty| module.holds(ty, Traits::OPAQUE) && is_overloaded(ty))
        {
            return Some(true);
        }
        let result = || module.numeric(ty);
        Some(match op {
            Undef => !module.is_void(ty),
            CopyObject => first? == ty,
            CompositeExtract => args.len() > 1 && self.walk(first?, &args[1..])? == ty,
            CompositeInsert => {
                args.len() > 2
                    && self.operand(1)? == ty
                    && self.walk(ty, &args[2..]) == Some(first?)
            }
            CompositeConstruct if module.op_of(ty) == TypeVector => {
                let lanes = (0..args.len()).map(|index| Some(self.numeric(index)?.lanes));
                args.len() > 1
                    && self.all_operands(|part| module.lane_type(part) == module.lane_type(ty))
                    && lanes.sum::<Option<u32>>()? == result()?.lanes
            }
            CompositeConstruct => module.is_composite(ty) && self.fills_members(),
            VectorShuffle => {
                let lanes = self.numeric(0)?.lanes + self.numeric(1)?.lanes;
                [first?, self.operand(1)?]
                    .iter()
                    .all(|&v| module.element_type(v, 0) == Some(module.lane_type(ty)))
                    && result()?.lanes as usize == args.len() - 2
                    && args[2..].iter().all(|&lane| lane < lanes || lane == u32::MAX)
            }
            VectorExtractDynamic => {
                module.lane_type(first?) == ty && first? != ty && self.is_index(1)
            }
            VectorInsertDynamic => {
                first? == ty && self.operand(1)? == module.lane_type(ty) && self.is_index(2)
            }
            Select => {
                let (condition, lanes) =
                    (self.numeric(0)?, result().map_or(1, |result| result.lanes));
                let is_new = module.version() >= Version::V1_4;
                condition.is_bool()
                    && (condition.lanes == lanes || (is_new && condition.lanes == 1))
                    && (is_new || result().is_some() || !module.is_composite(ty))
                    && (self.operand(1)?, self.operand(2)?) == (ty, ty)
            }
            FNegate | FAdd | FSub | FMul | FDiv | FRem | FMod => {
                result()?.is_float() && self.all_operands(|operand| operand == ty)
            }
            UDiv | UMod => result()?.is_unsigned() && self.all_operands(|operand| operand == ty),
            BitReverse => result()?.is_int() && first? == ty,
            BitCount => {
                result()?.is_int()
                    && self.all_numeric(|n| {
                        n.is_int() && Some(n.lanes) == result().map(|result| result.lanes)
                    })
            }
            IsNan | IsInf => {
                self.numeric(0)?.is_float()
                    && result()? == Numeric::BOOL.with_lanes(self.numeric(0)?.lanes)
            }
            Bitcast => self.numeric(0).zip(result()).is_none_or(|(from, to)| {
                !from.is_bool()
                    && u64::from(from.width) * u64::from(from.lanes)
                        == u64::from(to.width) * u64::from(to.lanes)
            }),
            CopyLogical => first? != ty && self.match_logically(first?, ty),
            SNegate | IAdd | ISub | IMul | SDiv | SRem | SMod | Not | BitwiseOr | BitwiseXor
            | BitwiseAnd => {
                result()?.is_int()
                    && self.all_operands(|operand| module.equal_up_to_sign(operand, ty))
            }
            IAddCarry | ISubBorrow | UMulExtended | SMulExtended => {
                let number = self.numeric(0).filter(|number| number.is_int())?;
                (op == SMulExtended || number.is_unsigned())
                    && module.args_of(ty) == [first?, first?]
                    && self.operand(1) == first
            }
            BitFieldInsert | BitFieldSExtract | BitFieldUExtract => {
                result()?.is_int()
                    && first? == ty
                    && (op != BitFieldInsert || self.operand(1)? == ty)
                    && self.is_index(args.len() - 2)
                    && self.is_index(args.len() - 1)
            }
            LogicalEqual | LogicalNotEqual | LogicalOr | LogicalAnd | LogicalNot => {
                result()?.is_bool() && self.all_operands(|operand| operand == ty)
            }
            Any | All => {
                result()? == Numeric::BOOL
                    && self.numeric(0).is_some_and(|v| v.is_bool() && v.lanes > 1)
            }
            Transpose | VectorTimesScalar | MatrixTimesScalar | VectorTimesMatrix
            | MatrixTimesVector | MatrixTimesMatrix | OuterProduct | Dot => {
                self.linear_algebra(op)?
            }
            _ if is_shift(op) => {
                let lanes = result()?.lanes;
                module.equal_up_to_sign(first?, ty)
                    && self.all_numeric(|n| n.is_int() && n.lanes == lanes)
            }
            _ if is_integer_comparison(op) || is_float_comparison(op) => {
                let operand = self.numeric(0)?;
                result()? == Numeric::BOOL.with_lanes(operand.lanes)
                    && if is_float_comparison(op) { operand.is_float() } else { operand.is_int() }
                    && module.equal_up_to_sign(first?, self.operand(1)?)
            }
            _ if is_numeric_conversion(op) => self.conversion(op)?,
            _ => first.is_some(),
        })
    }

    fn integer_dot(&self, op: Op) -> Option<bool> {
        let (result, a, b) = (self.module.numeric(self.ty)?, self.numeric(0)?, self.numeric(1)?);
        let accumulates = within(op, Op::SDotAccSat, Op::SUDotAccSat);
        // Scalars hold four bytes each, and an operand more says so.
        let is_packed = self.args.len() > 2 + usize::from(accumulates);
        let width = if a.lanes == 1 { 8 } else { a.width };
        Some(
            [result, a, b].iter().all(|number| number.is_int())
                && (a.width, a.lanes) == (b.width, b.lanes)
                && (a.lanes > 1 || is_packed && a.width == 32)
                && result.lanes == 1
                && result.width >= width
                && (!accumulates || self.operand(2)? == self.ty),
        )
    }

    fn conversion(&self, op: Op) -> Option<bool> {
        let (from, to) = (self.numeric(0)?, self.module.numeric(self.ty)?);
        let resizes = from.width != to.width;
        let fits = match op {
            Op::ConvertFToU => from.is_float() && to.is_unsigned(),
            Op::ConvertFToS => from.is_float() && to.is_int(),
            Op::ConvertSToF | Op::ConvertUToF => from.is_int() && to.is_float(),
            Op::UConvert => from.is_int() && to.is_unsigned() && resizes,
            Op::SConvert => from.is_int() && to.is_int() && resizes,
            Op::FConvert => from.is_float() && to.is_float() && self.operand(0)? != self.ty,
            Op::QuantizeToF16 => from == to && to.with_lanes(1) == Numeric::FLOAT,
            _ => from.is_int() && to.is_int(),
        };
        Some(fits && from.lanes == to.lanes)
    }

    /// Whether two types differ in no more than the identity and decorations of their aggregates.
    fn match_logically(&self, a: Id, b: Id) -> bool {
        let module = self.module;
        let (mut pending, mut seen) = (vec![(a, b)], FxHashSet::default());
        while let Some((a, b)) = pending.pop() {
            if a == b || !seen.insert((a, b)) {
                continue;
            }
            let members = module.args_of(a).iter().copied().zip(module.args_of(b).iter().copied());
            match (module.op_of(a), module.op_of(b)) {
                _ if module.member_count(a) != module.member_count(b) => return false,
                (Op::TypeStruct, Op::TypeStruct) => pending.extend(members),
                (Op::TypeArray, Op::TypeArray) => pending.extend(members.take(1)),
                _ => return false,
            }
        }
        true
    }

    fn linear_algebra(&self, op: Op) -> Option<bool> {
        let (result, left) = (self.dimensions(self.ty)?, self.dimensions(self.operand(0)?)?);
        if op == Op::Transpose {
            return Some(left.1 > 1 && result == (left.1, left.0));
        }
        let right = self.dimensions(self.operand(1)?)?;
        let (is_vector, is_matrix) =
            (|(rows, columns)| rows > 1 && columns == 1, |(_, columns)| columns > 1);
        Some(match op {
            Op::VectorTimesScalar => is_vector(left) && right == (1, 1) && result == left,
            Op::MatrixTimesScalar => is_matrix(left) && right == (1, 1) && result == left,
            Op::VectorTimesMatrix => {
                is_matrix(right) && left == (right.0, 1) && result == (right.1, 1)
            }
            Op::MatrixTimesVector => {
                is_matrix(left) && right == (left.1, 1) && result == (left.0, 1)
            }
            Op::MatrixTimesMatrix => {
                is_matrix(right) && left.1 == right.0 && result == (left.0, right.1)
            }
            Op::OuterProduct => is_vector(left) && is_vector(right) && result == (left.0, right.0),
            _ => is_vector(left) && left == right && result == (1, 1),
        })
    }

    fn statement(&self, op: Op) -> Option<bool> {
        let (module, ty, args) = (self.module, self.ty, self.args);
        let pointee =
            |index| module.def_as(self.operand(index)?, Op::TypePointer).map(|p| module.arg(p, 1));
        let is_untyped = |index| {
            self.operand(index).is_some_and(|ty| module.op_of(ty) == Op::TypeUntypedPointerKHR)
        };
        // The validator's relaxations let look-alike structs, and pointers to them, stand for each other.
        let alike = |a, b| {
            a == b
                || (module.op_of(a) == module.op_of(b)
                    && matches!(module.op_of(a), Op::TypeStruct | Op::TypePointer))
        };
        Some(match op {
            Op::Variable if module.is_pointer(ty) => {
                module.arg_of(ty, 0) == args[0]
                    && (args.len() == 1 || self.operand(1)? == module.arg_of(ty, 1))
            }
            Op::Variable => false,
            Op::Load => is_untyped(0) || pointee(0)? == ty,
            Op::Store => is_untyped(0) || alike(pointee(0)?, self.operand(1)?),
            Op::CopyMemory => is_untyped(0) || is_untyped(1) || pointee(0)? == pointee(1)?,
            Op::AccessChain | Op::InBoundsAccessChain => {
                let base = pointee(0)?;
                let reached =
                    args[1..].iter().try_fold(base, |ty, &index| module.chain_step(ty, index));
                (1..args.len()).all(|index| self.is_index(index))
                    && module.is_pointer(ty)
                    && module.arg_of(ty, 0) == module.arg_of(self.operand(0)?, 0)
                    && (module.holds(base, Traits::OPAQUE) || reached? == module.arg_of(ty, 1))
            }
            Op::Phi => (0..args.len()).step_by(2).all(|index| self.operand(index) == Some(ty)),
            Op::BranchConditional => {
                self.numeric(0)? == Numeric::BOOL && matches!(args.len(), 3 | 5)
            }
            Op::Switch => self.is_index(0),
            Op::FunctionCall => {
                let callee = module.def_as(args[0], Op::Function)?;
                let signature = module.args_of(module.arg(callee, 1));
                let matches =
                    |index| self.operand(index).is_some_and(|ty| alike(ty, signature[index]));
                module.ty(callee) == ty
                    && signature.len() == args.len()
                    && (1..args.len()).all(matches)
            }
            Op::ExtInst if module.ext_set(args[0]) == ExtSet::Glsl => {
                let operands: Ids =
                    (2..args.len()).map(|index| self.operand(index)).collect::<Option<_>>()?;
                // Cooperative vectors and the like overload these too.
                let is_overloaded = operands.iter().any(|&ty| module.holds(ty, Traits::OPAQUE));
                is_overloaded
                    || super::extended::fits(
                        module,
                        GlslStd450Op::from_u32(args[1])?,
                        ty,
                        &operands,
                    )?
            }
            Op::ExtInst => module.op_of(args[0]) == Op::ExtInstImport,
            _ => true,
        })
    }
}
