//! Operations on integers and booleans.

use spirv::GlslStd450Op as Glsl;

use super::bits::bit_field;
use super::{Cause, Computation, Danger, Lanes, Operation, Value};
use crate::ir::{Numeric, Op, opcodes};

/// Whether [`binary`] knows the opcode.
pub(crate) fn is_binary(op: Op) -> bool {
    use Op::*;
    matches!(op, IAdd | ISub | IMul | UDiv | SDiv | UMod | SRem | SMod)
        || opcodes::within(op, ShiftRightLogical, BitwiseAnd)
        || opcodes::within(op, LogicalEqual, LogicalAnd)
        || opcodes::within(op, IEqual, SLessThanEqual)
}

/// One lane of an operation on two exact operands, the first of which has the type `numeric`.
#[inline(always)]
pub(crate) fn binary(op: Op, numeric: Numeric, a: u64, b: u64) -> Result<u64, Cause> {
    let signed = |bits| numeric.sign_extend(bits);
    let is_least = |bits| bits == (numeric.mask() >> 1) + 1;
    let bits = match op {
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod if b & numeric.mask() == 0 => {
            return Err(Cause::DivisionByZero);
        }
        Op::SDiv | Op::SRem | Op::SMod if is_least(a & numeric.mask()) && signed(b) == -1 => {
            return Err(Cause::DivisionOverflow);
        }
        Op::SRem | Op::SMod if signed(a) < 0 || signed(b) < 0 => {
            return Err(Cause::NegativeRemainder);
        }
        Op::UDiv => a / b,
        Op::SDiv => (signed(a) / signed(b)) as u64,
        Op::UMod | Op::SRem | Op::SMod => a % b,
        Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic
            if b >= u64::from(numeric.width.min(64)) =>
        {
            return Err(Cause::OversizedShift);
        }
        Op::ShiftLeftLogical => a << b,
        Op::ShiftRightLogical => a >> b,
        Op::ShiftRightArithmetic => (signed(a) >> b) as u64,
        Op::BitwiseAnd | Op::LogicalAnd => a & b,
        Op::BitwiseOr | Op::LogicalOr => a | b,
        Op::BitwiseXor => a ^ b,
        Op::IEqual | Op::LogicalEqual => (a == b).into(),
        Op::INotEqual | Op::LogicalNotEqual => (a != b).into(),
        Op::ULessThan => (a < b).into(),
        Op::ULessThanEqual => (a <= b).into(),
        Op::UGreaterThan => (a > b).into(),
        Op::UGreaterThanEqual => (a >= b).into(),
        Op::SLessThan => (signed(a) < signed(b)).into(),
        Op::SLessThanEqual => (signed(a) <= signed(b)).into(),
        Op::SGreaterThan => (signed(a) > signed(b)).into(),
        Op::SGreaterThanEqual => (signed(a) >= signed(b)).into(),
        _ => return Err(Cause::Undef),
    };
    Ok(bits & numeric.mask())
}

impl Computation<'_> {
    pub(super) fn integers(&self, out: &mut Lanes) -> bool {
        use Operation::{Core, Glsl as Ext};
        let numeric = self.operand(0).numeric;
        let signed = |bits| numeric.sign_extend(bits);
        let highest_bit = |bits: u64| bits.checked_ilog2().map_or(u64::MAX, u64::from);
        let unused_bits = 64 - numeric.width.clamp(1, 64);
        match self.operation {
            Core(op) if is_binary(op) => self.each(out, |lane| self.binary_lane(op, lane)),
            Core(Op::SNegate) => self.each(out, |lane| {
                let a = self.value(0, lane);
                self.check_wrap(Op::ISub, Value::ZERO, a);
                Value::derived(a.bits.wrapping_neg() & numeric.mask(), [a])
            }),
            Core(Op::Not | Op::LogicalNot) => self.map(out, |[a]| Ok(!a)),
            Core(Op::BitReverse) => self.map(out, |[a]| Ok(a.reverse_bits() >> unused_bits)),
            Core(Op::BitCount) => self.map(out, |[a]| Ok(a.count_ones().into())),
            Core(Op::UConvert) => self.map(out, |[a]| Ok(a)),
            Core(Op::SConvert) => self.map(out, |[a]| Ok(signed(a) as u64)),
            Core(Op::BitFieldInsert) => self.map(out, |[base, insert, offset, count]| {
                let field = bit_field(numeric, offset, count)?;
                Ok(base & !field | insert.unbounded_shl(offset as u32) & field)
            }),
            Core(op @ (Op::BitFieldUExtract | Op::BitFieldSExtract)) => {
                self.map(out, |[base, offset, count]| {
                    let bits = (base & bit_field(numeric, offset, count)?) >> (offset % 64);
                    let field = Numeric { width: count as u32, ..numeric };
                    Ok(if op == Op::BitFieldSExtract {
                        field.sign_extend(bits) as u64
                    } else {
                        bits
                    })
                });
            }
            Core(Op::IAddCarry) => self.map_wide(out, |a, b| u128::from(a) + u128::from(b)),
            Core(Op::ISubBorrow) => self.map_wide(out, |a, b| {
                let difference = u128::from(a.wrapping_sub(b) & numeric.mask());
                u128::from(a < b) << (64 - unused_bits) | difference
            }),
            Core(Op::UMulExtended) => self.map_wide(out, |a, b| u128::from(a) * u128::from(b)),
            Core(Op::SMulExtended) => {
                self.map_wide(out, |a, b| (i128::from(signed(a)) * i128::from(signed(b))) as u128);
            }
            Core(op @ (Op::Any | Op::All)) => {
                let lanes = self.operand(0).lanes;
                let decisive = u64::from(op == Op::Any);
                let is_met = lanes.iter().any(|lane| lane.bits == decisive);
                let bits = if is_met { decisive } else { 1 - decisive };
                let is_decided = lanes.contains(&Value::exact(decisive));
                out.push(Value::derived(bits, lanes.iter().copied().filter(|_| !is_decided)));
            }
            Core(op) if opcodes::within(op, Op::SDot, Op::SUDotAccSat) => {
                out.push(self.integer_dot(op));
            }
            Ext(Glsl::SAbs) => self.map(out, |[a]| Ok(signed(a).unsigned_abs())),
            Ext(Glsl::SSign) => self.map(out, |[a]| Ok(signed(a).signum() as u64)),
            Ext(Glsl::UMin) => self.map(out, |[a, b]| Ok(a.min(b))),
            Ext(Glsl::UMax) => self.map(out, |[a, b]| Ok(a.max(b))),
            Ext(Glsl::SMin) => self.map(out, |[a, b]| Ok(signed(a).min(signed(b)) as u64)),
            Ext(Glsl::SMax) => self.map(out, |[a, b]| Ok(signed(a).max(signed(b)) as u64)),
            Ext(Glsl::UClamp) => self.map(out, clamp),
            Ext(Glsl::SClamp) => self.map(out, |all| Ok(clamp(all.map(signed))? as u64)),
            Ext(Glsl::FindILsb) => self.map(out, |[a]| Ok(highest_bit(a & a.wrapping_neg()))),
            Ext(Glsl::FindUMsb) => self.map(out, |[a]| Ok(highest_bit(a))),
            Ext(Glsl::FindSMsb) => {
                self.map(out, |[a]| Ok(highest_bit(signed(a).max(!signed(a)) as u64)));
            }
            _ => return false,
        }
        self.keep_defined_bits(out);
        true
    }

    /// A lane-wise function of the operands' bits, whose errors are undefined values.
    fn map<const N: usize>(&self, out: &mut Lanes, f: impl Fn([u64; N]) -> Result<u64, Cause>) {
        self.each(out, |lane| {
            let sources: [Value; N] = std::array::from_fn(|index| self.value(index, lane));
            self.settle(f(sources.map(|source| source.bits)), &sources)
        });
    }

    /// An operation whose result is a struct of a low and a high half.
    fn map_wide(&self, out: &mut Lanes, f: impl Fn(u64, u64) -> u128) {
        self.map(out, |[a, b]| Ok(f(a, b) as u64));
        self.map(out, |[a, b]| Ok((f(a, b) >> self.result.width.min(64)) as u64));
    }

    /// An open operand makes the result open, even where its plain value would make it undefined.
    fn settle(&self, result: Result<u64, Cause>, sources: &[Value]) -> Value {
        let bits = result.unwrap_or(0) & self.result.mask();
        match (result, Value::derived(bits, sources.iter().copied())) {
            (Err(cause), value) if value.is_exact() => self.undefined(cause),
            (_, value) => value,
        }
    }

    fn binary_lane(&self, op: Op, lane: usize) -> Value {
        let numeric = self.operand(0).numeric;
        let (a, b) = (self.value(0, lane), self.value(1, lane));
        let result = binary(op, numeric, a.bits, b.bits);
        let absorbing = match op {
            Op::BitwiseAnd | Op::LogicalAnd | Op::IMul => Some(Value::ZERO),
            Op::BitwiseOr | Op::LogicalOr => Some(Value::exact(numeric.mask())),
            _ => None,
        };
        if let Some(value) = absorbing.filter(|&value| a == value || b == value) {
            return value;
        }
        if matches!(op, Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod) {
            let may_overflow = !matches!(op, Op::UDiv | Op::UMod) && b.bits == numeric.mask();
            self.endanger(match result {
                _ if b.origin().is_some() => Danger::Certain(Cause::UndefinedDivisor),
                _ if !b.is_exact() => Danger::Possible,
                _ if may_overflow && !a.is_exact() => Danger::Remote(Cause::DivisionOverflow),
                Err(cause @ (Cause::DivisionByZero | Cause::DivisionOverflow)) => {
                    Danger::Certain(cause)
                }
                _ => Danger::None,
            });
        }
        self.check_wrap(op, a, b);
        self.settle(result, &[a, b])
    }

    fn check_wrap(&self, op: Op, a: Value, b: Value) {
        let numeric = self.result;
        let unwrapped = |a: i128, b: i128| match op {
            Op::IAdd => Some(a + b),
            Op::ISub => Some(a - b),
            Op::IMul => Some(a.saturating_mul(b)),
            Op::ShiftLeftLogical if (0..numeric.width.min(64).into()).contains(&b) => Some(a << b),
            _ => None,
        };
        let rules =
            [(self.decorations.no_signed_wrap, true), (self.decorations.no_unsigned_wrap, false)];
        for (_, is_signed) in rules.into_iter().filter(|&(applies, _)| applies) {
            let [x, y] = [a, b].map(|value| widen(numeric, is_signed, value.bits));
            let wraps = |exact: i128| exact != widen(numeric, is_signed, exact as u64);
            if !(a.is_exact() && b.is_exact()) {
                self.endanger(Danger::Remote(Cause::ForbiddenWrap));
            } else if unwrapped(x, y).is_some_and(wraps) {
                self.endanger(Danger::Certain(Cause::ForbiddenWrap));
            }
        }
    }

    fn integer_dot(&self, op: Op) -> Value {
        let is_first_signed = !matches!(op, Op::UDot | Op::UDotAccSat);
        let is_second_signed = matches!(op, Op::SDot | Op::SDotAccSat);
        let components = |index, is_signed| -> Vec<i128> {
            let operand = self.operand(index);
            let byte = Numeric { width: 8, ..operand.numeric };
            match operand.lanes {
                [packed] => {
                    (0..4).map(|i| widen(byte, is_signed, packed.bits >> (8 * i))).collect()
                }
                lanes => {
                    lanes.iter().map(|it| widen(operand.numeric, is_signed, it.bits)).collect()
                }
            }
        };
        let pairs = components(0, is_first_signed).into_iter().zip(components(1, is_second_signed));
        let products: Vec<i128> = pairs.map(|(a, b)| a.wrapping_mul(b)).collect();
        let mut total = products.iter().fold(0i128, |total, &product| total.wrapping_add(product));
        let sources = self.operands.iter().flat_map(|operand| operand.lanes).copied();
        if opcodes::within(op, Op::SDotAccSat, Op::SUDotAccSat) {
            let most = i128::from(self.result.mask() >> u32::from(is_first_signed));
            let least = if is_first_signed { -most - 1 } else { 0 };
            // An overflow before the last addition has no defined result, and the order is free.
            let size =
                products.iter().fold(0i128, |size, p| size.saturating_add(p.saturating_abs()));
            let accumulator = widen(self.result, is_first_signed, self.value(2, 0).bits);
            total = total.saturating_add(accumulator).clamp(least, most);
            if size > most {
                return Value::open(total as u64 & self.result.mask());
            }
        }
        Value::derived(total as u64 & self.result.mask(), sources)
    }
}

/// The number that the low bits stand for.
pub(super) fn widen(numeric: Numeric, is_signed: bool, bits: u64) -> i128 {
    if is_signed { numeric.sign_extend(bits).into() } else { (bits & numeric.mask()).into() }
}

fn clamp<T: Ord>([x, least, most]: [T; 3]) -> Result<T, Cause> {
    if least > most { Err(Cause::InvertedRange) } else { Ok(x.clamp(least, most)) }
}
