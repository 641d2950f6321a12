//! Checks the operand types of GLSL.std.450's instructions.

use spirv::GlslStd450Op::{self, *};

use crate::ir::{Id, Module, Numeric, Op};

/// `operands` are types. `None` means that one is not even of the right sort.
pub(super) fn fits(m: &Module, op: GlslStd450Op, ty: Id, operands: &[Id]) -> Option<bool> {
    let first = *operands.first()?;
    let result = || m.numeric(ty);
    let floats = |ty| m.numeric(ty).filter(|number| number.is_float());
    let ints = |ty| m.numeric(ty).filter(|number| number.is_int());
    let same_floats = |count| floats(ty).map(|_| operands == &[ty; 3][..count]);
    let alike_ints = |count| {
        ints(ty).map(|_| {
            operands.len() == count && operands.iter().all(|&it| m.equal_up_to_sign(it, ty))
        })
    };
    let is_exponent = |exponent| Some(ints(exponent)?.lanes == floats(first)?.lanes);
    let pointee = || Some(m.pointer(*operands.get(1)?)?.1);
    let packs = |packed, unpacked, lanes| {
        Some(ints(packed)?.is_int32() && floats(unpacked)? == Numeric::FLOAT.with_lanes(lanes))
    };
    let is_square = || {
        let column = floats(m.element_type(first, 0)?)?;
        Some(m.op_of(first) == Op::TypeMatrix && m.member_count(first) == Some(column.lanes))
    };
    Some(match op {
        Round | RoundEven | Trunc | FAbs | FSign | Floor | Ceil | Fract | Sqrt | InverseSqrt
        | Normalize | Radians | Degrees | Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh
        | Tanh | Asinh | Acosh | Atanh | Exp | Log | Exp2 | Log2 => same_floats(1)?,
        FMin | FMax | NMin | NMax | Step | Reflect | Atan2 | Pow => same_floats(2)?,
        FClamp | NClamp | FMix | SmoothStep | Fma | FaceForward => same_floats(3)?,
        Cross => same_floats(2)? && result()?.lanes == 3,
        Refract => floats(*operands.get(2)?)?.lanes == 1 && operands[..2] == [ty, ty],
        SAbs | SSign | FindILsb | FindSMsb | FindUMsb => alike_ints(1)?,
        SMin | SMax | UMin | UMax => alike_ints(2)?,
        SClamp | UClamp => alike_ints(3)?,
        Length | Distance => {
            floats(first)?.with_lanes(1) == result()? && operands.iter().all(|&it| it == first)
        }
        Determinant => is_square()? && m.walk_type(first, &[0, 0])? == ty,
        MatrixInverse => is_square()? && first == ty,
        Ldexp => first == ty && is_exponent(*operands.get(1)?)?,
        Modf => floats(first).map(|_| first == ty && pointee() == Some(ty))?,
        Frexp => first == ty && is_exponent(pointee()?)?,
        ModfStruct => floats(first).map(|_| m.args_of(ty) == [first, first])?,
        FrexpStruct => {
            matches!(*m.args_of(ty), [fraction, exponent] if fraction == first && is_exponent(exponent)?)
        }
        PackSnorm2x16 | PackUnorm2x16 | PackHalf2x16 => packs(ty, first, 2)?,
        PackSnorm4x8 | PackUnorm4x8 => packs(ty, first, 4)?,
        UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackHalf2x16 => packs(first, ty, 2)?,
        UnpackSnorm4x8 | UnpackUnorm4x8 => packs(first, ty, 4)?,
        _ => true,
    })
}
