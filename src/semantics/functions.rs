//! The elementary functions, with the errors that Vulkan allows them.
//!
//! Where Vulkan gives a formula in place of an error, the bounds are that formula's. Operands that
//! are outside a function's domain give no bound here; the caller calls them undefined.

use std::f64::consts::PI;

use super::Real;
use super::precision::power_of_two;

impl Real {
    /// Chooses between the figures for single and half precision.
    fn either(self, single: f64, half: f64) -> f64 {
        if self.precision.is_half() { half } else { single }
    }

    pub(crate) fn floor(self) -> Self {
        self.rising(f64::floor)
    }

    pub(super) fn trunc(self) -> Self {
        self.rising(f64::trunc)
    }

    /// To the nearest integer, with ties going either way.
    pub(crate) fn round(self) -> Self {
        let rounded = self.with_plain(self.plain.round_ties_even());
        rounded.within((self.low - 0.5).ceil(), (self.high + 0.5).floor())
    }

    pub(super) fn fract(self) -> Self {
        let fraction = self - self.floor();
        match self.floor().is_point() && fraction.is_bounded() {
            true => fraction.clamped(0.0, 1.0),
            false => fraction.within(0.0, 1.0).depending_on(self),
        }
    }

    pub(super) fn inverse_sqrt(self) -> Self {
        (-self.rising(|x| -1.0 / x.sqrt())).widened(2.0, 0.0)
    }

    /// As `1 / inversesqrt(x)`.
    pub(super) fn sqrt(self) -> Self {
        let root = self.rising(f64::sqrt);
        // The first error is in units that may be twice those of the result.
        root.widened(2.0 * 2.0 + 2.5, 0.0).not_negative(self)
    }

    /// Undoes the widening of a result below zero, and of the result for an exact zero.
    fn not_negative(self, operand: Self) -> Self {
        let high = if operand.high == 0.0 { 0.0 } else { self.high };
        self.within(self.low.max(0.0), high).depending_on(self)
    }

    pub(super) fn exp(self) -> Self {
        self.exponential(f64::exp)
    }

    pub(super) fn exp2(self) -> Self {
        self.exponential(f64::exp2)
    }

    fn exponential(self, f: fn(f64) -> f64) -> Self {
        self.rising(f).widened(self.either(3.0, 1.0) + 2.0 * self.size(), 0.0)
    }

    pub(super) fn log(self) -> Self {
        self.logarithm(f64::ln)
    }

    pub(super) fn log2(self) -> Self {
        self.logarithm(f64::log2)
    }

    fn logarithm(self, f: fn(f64) -> f64) -> Self {
        let is_near_one = self.high >= 0.5 && self.low <= 2.0;
        let absolute = self.either(power_of_two(-21), power_of_two(-7));
        self.rising(f).widened(3.0, if is_near_one { absolute } else { 0.0 })
    }

    pub(super) fn pow(self, exponent: Self) -> Self {
        let plain = self.plain.powf(exponent.plain);
        if self.low == 0.0 && exponent.low > 0.0 && exponent.is_bounded() {
            // The formula passes through an infinity here, but only on the way to zero.
            let least = power_of_two(self.precision.least_exponent());
            let most = self.like(self.high.max(least)).pow(exponent);
            return most
                .with_plain(plain)
                .within(0.0, if self.high == 0.0 { 0.0 } else { most.high });
        }
        (exponent * self.log2()).exp2().with_plain(plain)
    }

    pub(super) fn sin(self) -> Self {
        self.wave(f64::sin)
    }

    pub(super) fn cos(self) -> Self {
        self.wave(f64::cos)
    }

    fn wave(self, f: fn(f64) -> f64) -> Self {
        let result = self.with_plain(f(self.plain));
        if self.size() > PI {
            return result.opened();
        }
        // Neither function has a slope above 1.
        let (middle, reach) = (f((self.low + self.high) / 2.0), (self.high - self.low) / 2.0);
        let error = reach + self.either(power_of_two(-11), power_of_two(-7));
        result.within(middle - error, middle + error)
    }

    pub(super) fn tan(self) -> Self {
        (self.sin() / self.cos()).with_plain(self.plain.tan())
    }

    pub(super) fn atan2(self, x: Self) -> Self {
        let angle = self.with_plain(self.plain.atan2(x.plain));
        // The function jumps on the negative axis, where the sign of a zero would decide.
        if self.low <= 0.0 && self.high >= 0.0 && x.low <= 0.0 {
            return angle.opened().depending_on(x);
        }
        let (low, high) = self.corners(x, f64::atan2);
        let widened = angle.within(low, high).widened(self.either(4096.0, 5.0), 0.0);
        widened.depending_on(self).depending_on(x)
    }

    fn other_side(self) -> Self {
        (self.like(1.0) - self * self).sqrt()
    }

    pub(super) fn asin(self) -> Self {
        self.atan2(self.other_side()).with_plain(self.plain.asin())
    }

    pub(super) fn acos(self) -> Self {
        self.other_side().atan2(self).with_plain(self.plain.acos())
    }

    pub(super) fn sinh(self) -> Self {
        ((self.exp() - (-self).exp()) * self.like(0.5)).with_plain(self.plain.sinh())
    }

    pub(super) fn cosh(self) -> Self {
        ((self.exp() + (-self).exp()) * self.like(0.5)).with_plain(self.plain.cosh())
    }

    pub(super) fn tanh(self) -> Self {
        (self.sinh() / self.cosh()).with_plain(self.plain.tanh())
    }

    pub(super) fn asinh(self) -> Self {
        (self + (self * self + self.like(1.0)).sqrt()).log().with_plain(self.plain.asinh())
    }

    pub(super) fn acosh(self) -> Self {
        (self + (self * self - self.like(1.0)).sqrt()).log().with_plain(self.plain.acosh())
    }

    pub(super) fn atanh(self) -> Self {
        let ratio = (self.like(1.0) + self) / (self.like(1.0) - self);
        (ratio.log() * self.like(0.5)).with_plain(self.plain.atanh())
    }

    /// Times a constant that is itself rounded.
    pub(super) fn scaled(self, factor: f64) -> Self {
        self * self.like(factor).with_plain(factor).narrowed()
    }
}
