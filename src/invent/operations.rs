//! The operations on scalars and vectors, grouped by how their types relate.

use spirv::GlslStd450Op::{self, *};

use crate::ir::Op::{self, *};
use crate::ir::{Capability, Numeric};
use crate::semantics::Operation;

/// Operations with the same typing rule.
pub(super) struct Family {
    /// How often it is tried, beside the others that can give a type.
    pub weight: usize,
    pub yields: fn(Numeric) -> bool,
    pub source: Source,
    pub operands: &'static [Operand],
    pub operations: Operations,
    pub capability: Option<Capability>,
}

pub(super) enum Operations {
    Core(&'static [Op]),
    Glsl(&'static [GlslStd450Op]),
}

impl Operations {
    pub(super) fn iter(&self) -> impl Iterator<Item = Operation> {
        let (core, glsl): (&[Op], &[GlslStd450Op]) = match *self {
            Core(ops) => (ops, &[]),
            Glsl(ops) => (&[], ops),
        };
        core.iter().copied().map(Operation::Core).chain(glsl.iter().copied().map(Operation::Glsl))
    }
}

/// The type that the operands are described by.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Result,
    /// As many lanes as the result, of an integer or of a float.
    Ints,
    Floats,
    /// A vector of the result.
    Vector,
    Fixed(Numeric),
}

#[derive(Clone, Copy)]
pub(super) enum Operand {
    Exact,
    /// It may differ in signedness.
    Alike,
    Lane,
    /// As `Alike`, but the operation is undefined where it is negative.
    Unsigned,
    /// Integers of any width, one for each lane, that are less than the result's width.
    Shifts,
    /// One integer of any width: the offset or the length of a bit field.
    Field,
    /// Small integers, one for each lane.
    Exponents,
}

use Operand::*;
use Operations::*;

const fn family(
    weight: usize,
    yields: fn(Numeric) -> bool,
    source: Source,
    operands: &'static [Operand],
    operations: Operations,
) -> Family {
    Family { weight, yields, source, operands, operations, capability: None }
}

const fn dot_product(family: Family) -> Family {
    Family { capability: Some(Capability::DotProductInputAll), ..family }
}

pub(super) fn takes_any_two_of_its_type(op: Op) -> bool {
    FAMILIES.iter().any(|family| {
        matches!(family.source, Source::Result)
            && matches!(family.operands, [Exact, Exact] | [Alike, Alike])
            && matches!(family.operations, Core(ops) if ops.contains(&op))
    })
}

const INT: fn(Numeric) -> bool = Numeric::is_int;
const FLOAT: fn(Numeric) -> bool = Numeric::is_float;
const BOOL: fn(Numeric) -> bool = Numeric::is_bool;
const UNSIGNED: fn(Numeric) -> bool = Numeric::is_unsigned;
/// Vulkan allows the operations on bit fields at no other width.
const WORDS: fn(Numeric) -> bool = |n| n.is_int() && n.width == 32;
const WORD: fn(Numeric) -> bool = Numeric::is_int32;
const NARROW_FLOAT: fn(Numeric) -> bool = |n| n.is_float() && n.width <= 32;
const ONE_FLOAT: fn(Numeric) -> bool = |n| n.is_float() && n.lanes == 1;
const ONE_INT: fn(Numeric) -> bool = |n| n.is_int() && n.lanes == 1;
const ONE_UNSIGNED: fn(Numeric) -> bool = |n| n.is_unsigned() && n.lanes == 1;
const DOUBLE: Numeric = Numeric { width: 64, ..Numeric::FLOAT };
const UVEC2: Numeric = Numeric { lanes: 2, ..Numeric::UINT };
const VEC2: Numeric = Numeric { lanes: 2, ..Numeric::FLOAT };
const VEC4: Numeric = Numeric { lanes: 4, ..Numeric::FLOAT };

#[rustfmt::skip]
pub(super) const FAMILIES: &[Family] = &[
    family(8, INT, Source::Result, &[Alike, Alike], Core(&[IAdd, ISub, IMul])),
    family(2, INT, Source::Result, &[Alike, Alike], Core(&[SDiv])),
    family(2, INT, Source::Result, &[Unsigned, Unsigned], Core(&[SRem, SMod])),
    family(6, INT, Source::Result, &[Alike, Alike], Core(&[BitwiseAnd, BitwiseOr, BitwiseXor])),
    family(3, INT, Source::Result, &[Alike], Core(&[SNegate, Not])),
    family(5, INT, Source::Result, &[Alike, Shifts], Core(&[ShiftLeftLogical, ShiftRightLogical, ShiftRightArithmetic])),
    family(1, INT, Source::Result, &[Alike], Glsl(&[SAbs, SSign])),
    family(2, INT, Source::Result, &[Alike, Alike], Glsl(&[SMin, SMax, UMin, UMax])),
    family(1, INT, Source::Result, &[Alike, Alike, Alike], Glsl(&[SClamp, UClamp])),
    family(3, UNSIGNED, Source::Result, &[Exact, Exact], Core(&[UDiv, UMod])),
    family(1, WORDS, Source::Result, &[Exact], Core(&[BitReverse, BitCount])),
    family(1, WORDS, Source::Result, &[Exact, Field, Field], Core(&[BitFieldSExtract, BitFieldUExtract])),
    family(1, WORDS, Source::Result, &[Exact, Exact, Field, Field], Core(&[BitFieldInsert])),
    family(1, WORDS, Source::Result, &[Alike], Glsl(&[FindILsb, FindSMsb, FindUMsb])),
    family(1, WORD, Source::Fixed(VEC2), &[Exact], Glsl(&[PackSnorm2x16, PackUnorm2x16, PackHalf2x16])),
    family(1, WORD, Source::Fixed(VEC4), &[Exact], Glsl(&[PackSnorm4x8, PackUnorm4x8])),
    family(1, |n| n == UVEC2, Source::Fixed(DOUBLE), &[Exact], Glsl(&[UnpackDouble2x32])),
    dot_product(family(1, ONE_INT, Source::Vector, &[Exact, Exact], Core(&[SDot]))),
    dot_product(family(1, ONE_INT, Source::Vector, &[Exact, Exact, Lane], Core(&[SDotAccSat]))),
    dot_product(family(1, ONE_UNSIGNED, Source::Vector, &[Exact, Exact], Core(&[UDot, SUDot]))),
    dot_product(family(1, ONE_UNSIGNED, Source::Vector, &[Exact, Exact, Lane], Core(&[UDotAccSat, SUDotAccSat]))),

    family(12, FLOAT, Source::Result, &[Exact, Exact], Core(&[FAdd, FSub, FMul, FDiv])),
    family(1, FLOAT, Source::Result, &[Exact, Exact], Core(&[FRem, FMod])),
    family(3, FLOAT, Source::Result, &[Exact], Core(&[FNegate])),
    family(4, FLOAT, Source::Result, &[Exact], Glsl(&[Round, RoundEven, Trunc, FAbs, FSign, Floor, Ceil, Fract, Normalize])),
    family(1, FLOAT, Source::Result, &[Unsigned], Glsl(&[Sqrt, InverseSqrt])),
    family(2, FLOAT, Source::Result, &[Exact, Exact], Glsl(&[FMin, FMax, NMin, NMax, Step, Reflect])),
    family(3, FLOAT, Source::Result, &[Exact, Exact, Exact], Glsl(&[FClamp, NClamp, FMix, SmoothStep, Fma, FaceForward])),
    family(1, FLOAT, Source::Result, &[Exact, Exact, Lane], Glsl(&[Refract])),
    family(1, FLOAT, Source::Result, &[Exact, Exponents], Glsl(&[Ldexp])),
    family(4, NARROW_FLOAT, Source::Result, &[Exact], Glsl(&[Radians, Degrees, Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Atanh, Exp, Exp2])),
    family(1, NARROW_FLOAT, Source::Result, &[Unsigned], Glsl(&[Acosh, Log, Log2])),
    family(1, NARROW_FLOAT, Source::Result, &[Unsigned, Exact], Glsl(&[Atan2, Pow])),
    family(1, |n| n.is_float() && n.width == 32, Source::Result, &[Exact], Core(&[QuantizeToF16])),
    family(3, |n| n.is_float() && n.lanes > 1, Source::Result, &[Exact, Lane], Core(&[VectorTimesScalar])),
    family(1, |n| n.is_float() && n.lanes == 3, Source::Result, &[Exact, Exact], Glsl(&[Cross])),
    family(2, ONE_FLOAT, Source::Vector, &[Exact, Exact], Core(&[Dot])),
    family(1, ONE_FLOAT, Source::Vector, &[Exact], Glsl(&[Length])),
    family(1, ONE_FLOAT, Source::Vector, &[Exact, Exact], Glsl(&[Distance])),
    family(1, |n| n == VEC2, Source::Fixed(Numeric::UINT), &[Alike], Glsl(&[UnpackSnorm2x16, UnpackUnorm2x16, UnpackHalf2x16])),
    family(1, |n| n == VEC4, Source::Fixed(Numeric::UINT), &[Alike], Glsl(&[UnpackSnorm4x8, UnpackUnorm4x8])),
    family(1, |n| n == DOUBLE, Source::Fixed(UVEC2), &[Exact], Glsl(&[PackDouble2x32])),

    family(3, BOOL, Source::Result, &[Exact, Exact], Core(&[LogicalAnd, LogicalOr, LogicalEqual, LogicalNotEqual])),
    family(2, BOOL, Source::Result, &[Exact], Core(&[LogicalNot])),
    family(5, BOOL, Source::Ints, &[Alike, Alike], Core(&[IEqual, INotEqual, SLessThan, SLessThanEqual, SGreaterThan, SGreaterThanEqual, ULessThan, ULessThanEqual, UGreaterThan, UGreaterThanEqual])),
    family(3, BOOL, Source::Floats, &[Exact, Exact], Core(&[FOrdEqual, FOrdNotEqual, FOrdLessThan, FOrdLessThanEqual, FOrdGreaterThan, FOrdGreaterThanEqual])),
    family(1, BOOL, Source::Floats, &[Exact, Exact], Core(&[FUnordEqual, FUnordNotEqual, FUnordLessThan, FUnordLessThanEqual, FUnordGreaterThan, FUnordGreaterThanEqual])),
    family(1, BOOL, Source::Floats, &[Exact], Core(&[IsNan, IsInf])),
    family(1, |n| n == Numeric::BOOL, Source::Vector, &[Exact], Core(&[Any, All])),
];
