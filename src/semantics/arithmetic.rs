//! Sums, products, quotients and comparisons that hold however a compiler rearranges them.
//!
//! It may reassociate, distribute, factor, fuse, use reciprocals, and move terms and factors across
//! a comparison. So an error follows the size of the terms, not of the result; any group of factors
//! may overflow or underflow; and a result is exact only if it is in every order.

use std::ops::{Add, Div, Mul, Sub};

use super::makeup::Makeup;
use super::precision::power_of_two;
use super::{Doubt, Real, Value};

impl Real {
    #[inline]
    pub(super) fn is_exact_in_any_order(self) -> bool {
        let (precision, terms) = (self.precision, f64::from(self.makeup.terms));
        let grain = i32::from(self.makeup.grain);
        let fits = terms <= power_of_two(grain + precision.digits());
        let is_in_range = grain >= precision.vanishing_exponent() && terms <= precision.largest();
        self.is_point() && (terms == 0.0 || fits && is_in_range)
    }

    /// Adds the error of one operation, and what may be `lost` to underflow. Each earlier rounding
    /// might have come at this size too.
    #[inline]
    pub(super) fn rounded(self, ulps: f64, lost: f64) -> Self {
        let roundings = self.makeup.roundings.saturating_add(ulps.ceil() as u8);
        let rounded = Self { makeup: Makeup { roundings, ..self.makeup }, ..self };
        let rounded = rounded.with_plain(self.plain);
        if lost == 0.0 && self.is_exact_in_any_order() {
            return rounded.confined();
        }
        let terms = f64::from(self.makeup.terms);
        let ulp = self.precision.ulp(terms);
        let unspent = f64::from(roundings) * ulp - (self.high - self.low) / 2.0;
        let slack = (ulps * ulp).max(unspent) + lost;
        let makeup = rounded.makeup.blurred(terms + slack);
        Self { low: self.low - slack, high: self.high + slack, makeup, ..rounded }.confined()
    }

    /// The most that is lost if a part of the expression underflows, and the rest then scales it up.
    #[inline]
    fn lost_to_underflow(self) -> f64 {
        let Makeup { terms, peak, trough, grain, roundings, .. } = self.makeup;
        let [terms, peak, trough] = [terms, peak, trough.get()].map(f64::from);
        let precision = self.precision;
        let least = power_of_two(precision.least_exponent());
        if trough >= least * power_of_two(precision.digits()) {
            return 0.0;
        }
        // The rest of a term is at most the peak, so no part of it is finer than this.
        let finest = power_of_two(grain.into()) / peak.max(1.0);
        let vanishing = power_of_two(precision.vanishing_exponent());
        let cancels = terms > self.size() * (1.0 + 1e-6);
        if finest >= vanishing || trough >= least && !cancels {
            return 0.0;
        }
        terms.min(vanishing * (peak + f64::from(roundings) + 1.0))
    }

    /// A boolean, which is open where the ranges allow either answer.
    pub(crate) fn is_less(self, other: Self) -> Value {
        let (left, right) = self.sides(other);
        let is_sure = left.high < right.low || left.low >= right.high;
        self.decide(other, self.plain < other.plain, is_sure)
    }

    pub(crate) fn is_equal(self, other: Self) -> Value {
        let (left, right) = self.sides(other);
        let are_apart = left.high < right.low || right.high < left.low;
        let is_sure = are_apart || left.is_point() && right.is_point();
        self.decide(other, self.plain == other.plain, is_sure)
    }

    /// The two sides of a comparison, with all that can move across it on the left.
    fn sides(self, other: Self) -> (Self, Self) {
        // Two single values have an exact difference, unless it underflows.
        let apart = (other.low - self.high).max(self.low - other.high);
        let may_vanish = apart > 0.0 && apart < power_of_two(self.precision.vanishing_exponent());
        if self.makeup.is_single() && other.makeup.is_single() && !may_vanish {
            return (self, other);
        }
        let mut gap = self - other;
        // Dividing both sides by a factor rounds them, which may close a narrow gap.
        let may_divide = self.makeup.has_factors() || other.makeup.has_factors();
        if may_divide && gap.size() > 0.0 {
            let smaller = self.size().min(other.size());
            gap = gap.widened(0.0, smaller * power_of_two(2 - gap.precision.digits()));
        }
        (gap, self.like(0.0))
    }

    fn decide(self, other: Self, plain: bool, is_sure: bool) -> Value {
        let doubt = match self.origin.or(other.origin) {
            Some(origin) => Doubt::Undefined(origin),
            None if is_sure => Doubt::None,
            None => Doubt::Open,
        };
        Value { bits: plain.into(), doubt }
    }

    /// Whether it is this very number, with nothing in it to rearrange.
    #[inline]
    fn is_literal(self, number: f64) -> bool {
        self.low == number && self.high == number && self.makeup.is_single()
    }

    /// The last step of a product or a quotient of these operands.
    #[inline]
    fn regrouped(self, operands: [Makeup; 2], ulps: f64) -> Self {
        if operands.iter().all(|operand| operand.is_single()) {
            return self.rounded(ulps, 0.0);
        }
        let Makeup { terms, peak, trough, reciprocals, roundings, .. } = self.makeup;
        let (largest, mut lost) = (self.precision.largest_finite(), self.lost_to_underflow());
        // Equal terms may be counted first, as in `(x + x) * y` becoming `(y + y) * x`.
        let count = if self.makeup.has_terms() { f64::from(roundings) + 1.0 } else { 1.0 };
        let mut may_overflow =
            f64::from(peak) > self.precision.largest() || f64::from(peak) * count > largest;
        // Divisors may be multiplied together, and the terms of that product may leave the range.
        if operands.iter().all(|operand| operand.reciprocals.get() > 0.0) {
            let vanishing = power_of_two(self.precision.vanishing_exponent());
            let share = vanishing * f64::from(reciprocals.get()) * (f64::from(roundings) + 1.0);
            lost += 2.0 * share * f64::from(terms);
            may_overflow |= share > 0.25 || f64::from(trough.get()) * largest < 1.0;
        }
        let rounded = self.rounded(ulps, lost);
        if may_overflow { rounded.opened() } else { rounded }
    }
}

impl Add for Real {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        let plain = self.plain + other.plain;
        if self.is_literal(0.0) != other.is_literal(0.0) {
            return if other.is_literal(0.0) { self } else { other }.with_plain(plain);
        }
        let (low, high) = (self.low + other.low, self.high + other.high);
        let (makeup, origin) = (self.makeup.plus(other.makeup), self.origin.or(other.origin));
        let sum = Self { plain, low, high, makeup, origin, ..self };
        let is_fixed = self.makeup.is_single() && other.makeup.is_single();
        if !is_fixed && f64::from(makeup.peak) > self.precision.largest_finite() {
            return sum.with_plain(plain).opened();
        }
        let lost = if is_fixed { 0.0 } else { sum.lost_to_underflow() };
        // Two terms have only one order, so their sum is exact whenever it can be represented.
        let has_one_order = !self.makeup.has_terms() && !other.makeup.has_terms() && lost == 0.0;
        let is_true_sum = f64::from(makeup.terms) <= power_of_two(i32::from(makeup.grain) + 52);
        if has_one_order && is_true_sum && sum.isolated().is_exact_in_any_order() {
            let roundings = makeup.roundings.saturating_add(1);
            return Self { makeup: Makeup { roundings, ..makeup }, ..sum }.confined();
        }
        sum.rounded(1.0, lost)
    }
}

impl Sub for Real {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Real {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        let plain = self.plain * other.plain;
        if self.is_literal(1.0) || other.is_literal(1.0) {
            return if other.is_literal(1.0) { self } else { other }.with_plain(plain);
        }
        let (low, high) = self.corners(other, |a, b| a * b);
        let (makeup, origin) = (self.makeup.times(other.makeup), self.origin.or(other.origin));
        let product = Self { plain, low, high, makeup, origin, ..self };
        if !self.is_bounded() || !other.is_bounded() {
            return product.with_plain(plain).opened();
        }
        product.regrouped([self.makeup, other.makeup], 1.0)
    }
}

impl Div for Real {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let quotient = self.with_plain(self.plain / other.plain).depending_on(other);
        let (divisor, least) = (other.abs(), self.precision.least_exponent());
        if !(divisor.low >= power_of_two(least) && divisor.high <= power_of_two(-least)) {
            return quotient.opened();
        }
        let (low, high) = self.corners(other, |a, b| a / b);
        let reciprocal = other.makeup.reciprocal(divisor.low, divisor.high);
        let makeup = self.makeup.times(reciprocal);
        Self { low, high, makeup, ..quotient }.regrouped([self.makeup, reciprocal], 2.5)
    }
}
