//! Lane-wise operations on floats.

use std::f64::consts::PI;

use spirv::GlslStd450Op as Glsl;

use super::precision::{exponent, power_of_two};
use super::{Cause, Computation, Doubt, Lanes, Operation, Real, Value};
use crate::ir::{Op, opcodes};

impl Computation<'_> {
    pub(super) fn floats(&self, out: &mut Lanes) -> bool {
        use Operation::{Core, Glsl as Ext};
        // Undefined only if the whole range is outside the domain. A part of it gives no bound.
        let outside = |is_outside, x| self.undefined_if(is_outside, Cause::OutsideDomain, x);
        let is_zero = |x: Real| x.size() == 0.0;
        match self.operation {
            _ if self.rounds_once() => self.round_once(out),
            Core(Op::FAdd) => self.reals(out, |[a, b]| a + b),
            Core(Op::FSub) => self.reals(out, |[a, b]| a - b),
            Core(Op::FMul | Op::VectorTimesScalar) => self.reals(out, |[a, b]| a * b),
            Core(Op::FDiv) => self.reals(out, |[a, b]| a / b),
            Core(Op::FNegate) => self.reals(out, |[a]| -a),
            Core(Op::FRem) => {
                self.reals(out, |[a, b]| outside(is_zero(b), a - b * (a / b).trunc()))
            }
            Core(Op::FMod) => {
                self.reals(out, |[a, b]| outside(is_zero(b), a - b * (a / b).floor()))
            }
            Core(op) if opcodes::is_float_comparison(op) => {
                self.each(out, |lane| compare(op, self.real(0, lane), self.real(1, lane)));
            }
            Core(op @ (Op::IsNan | Op::IsInf)) => self.each(out, |lane| {
                let x = self.real(0, lane);
                let plain = if op == Op::IsNan { x.plain.is_nan() } else { x.plain.is_infinite() };
                self.unless_bounded(plain.into(), x)
            }),
            Ext(Glsl::Round) => self.reals(out, |[x]| x.round()),
            Ext(Glsl::RoundEven) => self.reals(out, |[x]| x.rising(f64::round_ties_even)),
            Ext(Glsl::Trunc) => self.reals(out, |[x]| x.trunc()),
            Ext(Glsl::Floor) => self.reals(out, |[x]| x.floor()),
            Ext(Glsl::Ceil) => self.reals(out, |[x]| x.rising(f64::ceil)),
            Ext(Glsl::Fract) => self.reals(out, |[x]| x.fract()),
            Ext(Glsl::FAbs) => self.reals(out, |[x]| x.abs()),
            Ext(Glsl::FSign) => {
                self.reals(out, |[x]| x.rising(|x| if x == 0.0 { 0.0 } else { x.signum() }));
            }
            Ext(Glsl::Radians) => self.reals(out, |[x]| x.scaled(PI / 180.0)),
            Ext(Glsl::Degrees) => self.reals(out, |[x]| x.scaled(180.0 / PI)),
            Ext(Glsl::Sin) => self.reals(out, |[x]| x.sin()),
            Ext(Glsl::Cos) => self.reals(out, |[x]| x.cos()),
            Ext(Glsl::Tan) => self.reals(out, |[x]| x.tan()),
            Ext(Glsl::Asin) => self.reals(out, |[x]| outside(x.abs().low > 1.0, x.asin())),
            Ext(Glsl::Acos) => self.reals(out, |[x]| outside(x.abs().low > 1.0, x.acos())),
            Ext(Glsl::Atan) => self.reals(out, |[x]| x.atan2(x.like(1.0))),
            Ext(Glsl::Atan2) => {
                self.reals(out, |[y, x]| outside(is_zero(x) && is_zero(y), y.atan2(x)))
            }
            Ext(Glsl::Sinh) => self.reals(out, |[x]| x.sinh()),
            Ext(Glsl::Cosh) => self.reals(out, |[x]| x.cosh()),
            Ext(Glsl::Tanh) => self.reals(out, |[x]| x.tanh()),
            Ext(Glsl::Asinh) => self.reals(out, |[x]| x.asinh()),
            Ext(Glsl::Acosh) => self.reals(out, |[x]| outside(x.high < 1.0, x.acosh())),
            Ext(Glsl::Atanh) => self.reals(out, |[x]| outside(x.abs().low >= 1.0, x.atanh())),
            Ext(Glsl::Exp) => self.reals(out, |[x]| x.exp()),
            Ext(Glsl::Exp2) => self.reals(out, |[x]| x.exp2()),
            Ext(Glsl::Log) => self.reals(out, |[x]| outside(x.high <= 0.0, x.log())),
            Ext(Glsl::Log2) => self.reals(out, |[x]| outside(x.high <= 0.0, x.log2())),
            Ext(Glsl::Sqrt) => self.reals(out, |[x]| outside(x.high < 0.0, x.sqrt())),
            Ext(Glsl::InverseSqrt) => {
                self.reals(out, |[x]| outside(x.high <= 0.0, x.inverse_sqrt()))
            }
            Ext(Glsl::Pow) => self.reals(out, |[x, y]| {
                outside(x.high < 0.0 || is_zero(x) && y.high <= 0.0, x.pow(y))
            }),
            Ext(Glsl::FMin | Glsl::NMin) => self.reals(out, |[a, b]| a.min(b)),
            Ext(Glsl::FMax | Glsl::NMax) => self.reals(out, |[a, b]| a.max(b)),
            Ext(Glsl::FClamp | Glsl::NClamp) => self.reals(out, |[x, least, most]| {
                self.in_order(negate(most.is_less(least)), x.max(least).min(most))
            }),
            Ext(Glsl::FMix) => self.reals(out, |[x, y, a]| x * (a.like(1.0) - a) + y * a),
            Ext(Glsl::Fma) => self.reals(out, |[a, b, c]| a * b + c),
            // Mesa computes it by this formula, and then moves the 1 among other terms.
            Ext(Glsl::Step) => self.reals(out, |[edge, x]| {
                x.like(1.0) - choose(x.is_less(edge), x.like(1.0), x.like(0.0))
            }),
            Ext(Glsl::SmoothStep) => self.reals(out, |[from, to, x]| {
                let t = ((x - from) / (to - from)).clamped(0.0, 1.0);
                self.in_order(from.is_less(to), t * t * (t.like(3.0) - t.like(2.0) * t))
            }),
            Ext(Glsl::Modf | Glsl::ModfStruct) => {
                self.reals(out, |[x]| x - x.trunc());
                self.reals(out, |[x]| x.trunc());
            }
            Ext(Glsl::Frexp | Glsl::FrexpStruct) => {
                self.reals(out, |[x]| split(x).0);
                self.each(out, |lane| split(self.real(0, lane)).1);
            }
            Ext(Glsl::Ldexp) => self.each(out, |lane| self.finish(self.ldexp(lane))),
            _ => return false,
        }
        true
    }

    #[inline]
    fn reals<const N: usize>(&self, out: &mut Lanes, f: impl Fn([Real; N]) -> Real) {
        self.each(out, |lane| self.finish(f(std::array::from_fn(|index| self.real(index, lane)))));
    }

    pub(super) fn undefined_if(&self, is_undefined: bool, cause: Cause, x: Real) -> Real {
        if is_undefined { Real::new(self.undefined(cause), x.precision) } else { x }
    }

    /// The result of an operation that needs two of its operands in order.
    fn in_order(&self, are_in_order: Value, result: Real) -> Real {
        match are_in_order.exact_bits() {
            Some(bits) => self.undefined_if(bits == 0, Cause::InvertedRange, result),
            None => result.opened(),
        }
    }

    /// Bits that are sure wherever `x` has a bound.
    pub(super) fn unless_bounded(&self, bits: u64, x: Real) -> Value {
        match x.origin {
            Some(origin) => Value { bits, doubt: Doubt::Undefined(origin) },
            None if x.is_bounded() => Value::exact(bits),
            None => Value::open(bits),
        }
    }

    fn ldexp(&self, lane: usize) -> Real {
        let (x, amount) = (self.real(0, lane), self.value(1, lane));
        let power = self.operand(1).numeric.sign_extend(amount.bits).clamp(-2000, 2000) as i32;
        let scaled = x.rising(|x| x * power_of_two(power / 2) * power_of_two(power - power / 2));
        let largest_power = match self.result.width {
            16 => 16,
            32 => 128,
            _ => 1024,
        };
        let least_power = x.precision.least_exponent();
        match () {
            () if !amount.is_exact() => scaled.depending_on(Real::new(amount, x.precision)),
            () if power > largest_power => self.undefined_if(true, Cause::OutsideDomain, x),
            // A device may multiply by the power of two, which is then no normal float.
            () if power < least_power => scaled.hull(x.like(0.0)),
            () if power > 1 - least_power => scaled.opened(),
            () => scaled.narrowed(),
        }
    }
}

fn negate(boolean: Value) -> Value {
    Value { bits: boolean.bits ^ 1, ..boolean }
}

fn compare(op: Op, a: Real, b: Real) -> Value {
    use Op::*;
    let ordered = match op {
        FOrdEqual | FUnordEqual => a.is_equal(b),
        FOrdNotEqual | FUnordNotEqual => negate(a.is_equal(b)),
        FOrdLessThan | FUnordLessThan => a.is_less(b),
        FOrdGreaterThan | FUnordGreaterThan => b.is_less(a),
        FOrdLessThanEqual | FUnordLessThanEqual => negate(b.is_less(a)),
        _ => negate(a.is_less(b)),
    };
    // The ordered and the unordered form of each comparison are numbered in turn.
    let is_unordered = (op as u32 - FOrdEqual as u32) % 2 == 1;
    let has_nan = a.plain.is_nan() || b.plain.is_nan();
    if has_nan { Value { bits: is_unordered.into(), ..ordered } } else { ordered }
}

/// One of two results of a formula.
pub(super) fn choose(condition: Value, if_true: Real, if_false: Real) -> Real {
    let chosen = if condition.bits == 1 { if_true } else { if_false };
    if condition.is_exact() {
        chosen
    } else {
        chosen.depending_on(Real::new(condition, chosen.precision))
    }
}

/// A significand from a half to one, and the exponent that goes with it.
fn split(x: Real) -> (Real, Value) {
    let power_of = |number: f64| if number == 0.0 { 0 } else { exponent(number) + 1 };
    let power = power_of(x.plain);
    let significand = x.rising(|number| number * power_of_two(-power));
    let has_one_sign = x.low > 0.0 || x.high < 0.0 || x.size() == 0.0;
    let bits = u64::from(power as u32);
    if has_one_sign && x.is_bounded() && power_of(x.low) == power && power_of(x.high) == power {
        return (significand, Value::exact(bits));
    }
    (significand.opened(), Value::derived(bits, [x.opened().value()]))
}
