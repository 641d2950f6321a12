//! Conversions between floats and integers, bit casts, and packing.

use spirv::GlslStd450Op as Glsl;

use super::integers::widen;
use super::precision::{Rounding, power_of_two};
use super::{Cause, Computation, Danger, Lanes, Operation, Precision, Real, Value};
use crate::ir::{Numeric, Op};

impl Computation<'_> {
    pub(super) fn conversions(&self, out: &mut Lanes) -> bool {
        use Operation::{Core, Glsl as Ext};
        let precision = self.precision(self.result);
        match self.operation {
            Core(Op::ConvertFToU) => self.each(out, |lane| self.float_to_integer(lane, false)),
            Core(Op::ConvertFToS) => self.each(out, |lane| self.float_to_integer(lane, true)),
            Core(Op::ConvertUToF) => self.each(out, |lane| self.integer_to_float(lane, false)),
            Core(Op::ConvertSToF) => self.each(out, |lane| self.integer_to_float(lane, true)),
            Core(Op::FConvert) => {
                self.each(out, |lane| self.finish(self.real(0, lane).converted(precision)));
            }
            Core(Op::QuantizeToF16) => self.each(out, |lane| {
                let half = self.real(0, lane).isolated().converted(Precision::HALF);
                let is_denormal = half.plain.abs() < power_of_two(-14);
                let flushed = if is_denormal { half.with_plain(0.0) } else { half };
                self.finish(flushed.converted(precision))
            }),
            Core(Op::Bitcast) | Ext(Glsl::PackDouble2x32 | Glsl::UnpackDouble2x32) => {
                let source = self.operand(0).numeric;
                let lanes = self.operand(0).lanes.iter().map(|&lane| self.bits_of(lane, source));
                self.regroup(out, &lanes.collect::<Lanes>(), source.width, self.result.width);
            }
            Ext(Glsl::PackUnorm4x8) => self.pack(out, 8, false),
            Ext(Glsl::PackSnorm4x8) => self.pack(out, 8, true),
            Ext(Glsl::PackUnorm2x16) => self.pack(out, 16, false),
            Ext(Glsl::PackSnorm2x16) => self.pack(out, 16, true),
            Ext(Glsl::UnpackUnorm4x8) => self.unpack(out, 8, false),
            Ext(Glsl::UnpackSnorm4x8) => self.unpack(out, 8, true),
            Ext(Glsl::UnpackUnorm2x16) => self.unpack(out, 16, false),
            Ext(Glsl::UnpackSnorm2x16) => self.unpack(out, 16, true),
            Ext(Glsl::PackHalf2x16) => {
                let half = |lane| self.real(0, lane).isolated().converted(Precision::HALF).value();
                self.regroup(out, &[half(0), half(1)], 16, 32);
            }
            Ext(Glsl::UnpackHalf2x16) => {
                self.regroup(out, &[self.value(0, 0)], 32, 16);
                for lane in out {
                    *lane = self.finish(Real::new(*lane, Precision::HALF).converted(precision));
                }
            }
            _ => return false,
        }
        true
    }

    fn float_to_integer(&self, lane: usize, is_signed: bool) -> Value {
        let whole = self.real(0, lane).trunc();
        let source = self.operand(0);
        // Arithmetic has no bounds for an infinity or a huge double, but their conversion is known.
        let (low, high) = match source.lane(lane).exact_bits() {
            Some(_) if !whole.is_bounded() => (whole.plain, whole.plain),
            _ => (whole.low, whole.high),
        };
        let end = power_of_two(self.result.width.min(64) as i32 - i32::from(is_signed));
        let start = if is_signed { -end } else { 0.0 };
        let bits = whole.plain as i128 as u64 & self.result.mask();
        if low >= start && high < end {
            return if whole.is_point() { Value::exact(bits) } else { Value::open(bits) };
        }
        let may_fit = high >= start && low < end;
        self.endanger(if may_fit {
            Danger::Remote(Cause::FloatDoesNotFit)
        } else {
            Danger::Certain(Cause::FloatDoesNotFit)
        });
        self.unless_bounded(bits, whole.opened())
    }

    fn integer_to_float(&self, lane: usize, is_signed: bool) -> Value {
        let (source, precision) = (self.value(0, lane), self.precision(self.result));
        let number = widen(self.operand(0).numeric, is_signed, source.bits);
        // By way of a double, a long integer would be rounded twice.
        let is_direct = precision.width == 32 && precision.rounding != Rounding::TowardZero;
        let plain = if is_direct { f64::from(number as f32) } else { number as f64 };
        let lost = if number as f64 as i128 == number { 0.0 } else { 1.0 };
        let real = Real::constant(number as f64, precision).widened(lost, 0.0).narrowed();
        let value = real.with_plain(plain).value();
        match source.is_exact() {
            // No optimisation gives this zero a sign.
            true if real.is_point() => Value::exact(value.bits),
            true => value,
            false => Value::derived(value.bits, [source]),
        }
    }

    /// A device may assume that no float is a NaN or an infinity, so their bits are open.
    fn bits_of(&self, lane: Value, numeric: Numeric) -> Value {
        if !numeric.is_float() || !lane.is_exact() {
            return lane;
        }
        let number = Precision::of(numeric.width).decode(lane.bits);
        let is_sure = number.is_finite() && (number != 0.0 || !self.decorations.doubts_zero_sign);
        if is_sure { lane } else { Value::open(lane.bits) }
    }

    /// Cuts lanes of one width into lanes of another, the low bits first.
    fn regroup(&self, out: &mut Lanes, lanes: &[Value], from: u32, to: u32) {
        let (from, to) = (from.clamp(8, 64), to.clamp(8, 64));
        let mask = u64::MAX >> (64 - to);
        if from >= to {
            for &lane in lanes.iter().take(16) {
                let part = |index| Value::derived(lane.bits >> (index * to) & mask, [lane]);
                out.extend((0..from / to).map(part));
            }
            return;
        }
        for group in lanes.chunks((to / from) as usize) {
            let bits = group.iter().rev().fold(0, |high, lane| high << from | lane.bits);
            out.push(Value::derived(bits & mask, group.iter().copied()));
        }
    }

    fn pack(&self, out: &mut Lanes, width: u32, is_signed: bool) {
        let field = |lane| {
            let x = self.real(0, lane).clamped(if is_signed { -1.0 } else { 0.0 }, 1.0);
            let whole = (x * x.like(full_scale(width, is_signed))).round();
            let bits = whole.plain as i64 as u64 & (u64::MAX >> (64 - width));
            self.unless_bounded(bits, if whole.is_point() { whole } else { whole.opened() })
        };
        self.regroup(out, &(0..32 / width as usize).map(field).collect::<Lanes>(), width, 32);
    }

    fn unpack(&self, out: &mut Lanes, width: u32, is_signed: bool) {
        self.regroup(out, &[self.value(0, 0)], 32, width);
        let precision = self.precision(self.result);
        for lane in out {
            let field = widen(Numeric { width, ..Numeric::INT }, is_signed, lane.bits) as f64;
            let scale = Real::constant(full_scale(width, is_signed), precision);
            let real = (scale.like(field) / scale).max(scale.like(-1.0));
            let value = self.finish(real);
            *lane = if lane.is_exact() { value } else { Value::derived(value.bits, [*lane]) };
        }
    }
}

/// The integer that stands for 1.
fn full_scale(width: u32, is_signed: bool) -> f64 {
    power_of_two(width as i32 - i32::from(is_signed)) - 1.0
}
