//! The operations that compute a value from values alone.

use std::fmt;

use spirv::GlslStd450Op;

use crate::ir::{Inst, Module, Op, opcodes};

/// An opcode, or an instruction of GLSL.std.450.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Operation {
    Core(Op),
    Glsl(GlslStd450Op),
}

/// The worst that can come of an operation whose operands are all defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Partiality {
    Total,
    /// Its result is undefined for some operands.
    Value,
    /// Some operands are undefined behaviour, even if the result is unused.
    Behaviour,
}

impl Operation {
    /// For OpSpecConstantOp, the operation inside it.
    pub(crate) fn of(module: &Module, inst: Inst) -> Self {
        match (module.op(inst), module.glsl_op(inst)) {
            (_, Some(op)) => Self::Glsl(op),
            (Op::SpecConstantOp, _) => {
                Self::Core(Op::from_u32(module.arg(inst, 0)).unwrap_or(Op::SpecConstantOp))
            }
            (op, _) => Self::Core(op),
        }
    }

    /// Whether a [`super::Computation`] can evaluate it.
    pub(crate) fn is_computed(self) -> bool {
        use {GlslStd450Op::*, Op::*};
        match self {
            Self::Glsl(op) => !matches!(
                op,
                InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset | IMix
            ),
            Self::Core(op) => {
                opcodes::is_arithmetic(op)
                    || opcodes::is_bitwise(op)
                    || opcodes::within(op, Any, IsInf)
                    || opcodes::within(op, LogicalEqual, FUnordGreaterThanEqual)
                    || opcodes::within(op, ConvertFToU, QuantizeToF16)
                    || opcodes::within(op, SDot, SUDotAccSat)
                    || matches!(op, Bitcast | Transpose)
                    || matches!(op, VectorExtractDynamic | VectorInsertDynamic)
            }
        }
    }

    /// Decorations aside: NoSignedWrap and NoUnsignedWrap make any overflow undefined behaviour.
    pub(crate) fn partiality(self) -> Partiality {
        use {GlslStd450Op::*, Op::*};
        match self {
            Self::Core(UDiv | SDiv | UMod | SRem | SMod | ConvertFToU | ConvertFToS)
            | Self::Core(VectorExtractDynamic | VectorInsertDynamic) => Partiality::Behaviour,
            Self::Core(ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic)
            | Self::Core(BitFieldInsert | BitFieldSExtract | BitFieldUExtract | FRem | FMod)
            | Self::Glsl(SClamp | UClamp | FClamp | NClamp | SmoothStep | Ldexp)
            | Self::Glsl(Sqrt | InverseSqrt | Log | Log2 | Pow | MatrixInverse)
            | Self::Glsl(Asin | Acos | Atan2 | Acosh | Atanh) => Partiality::Value,
            _ => Partiality::Total,
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Core(op) => write!(f, "Op{op:?}"),
            Self::Glsl(op) => write!(f, "{op:?}"),
        }
    }
}
