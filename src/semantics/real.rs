//! Floats with bounds: the range of results that Vulkan allows. `arithmetic` computes with them.

use std::ops::Neg;

use super::makeup::Makeup;
use super::precision::power_of_two;
use super::{Doubt, Origin, Precision, Value};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Real {
    /// What rounding to nearest at every step gives.
    pub plain: f64,
    /// The range of allowed values. It is infinite if there is no bound, as for a NaN.
    pub low: f64,
    pub high: f64,
    pub(super) makeup: Makeup,
    pub precision: Precision,
    pub origin: Option<Origin>,
}

impl Real {
    #[inline]
    pub(crate) fn new(value: Value, precision: Precision) -> Self {
        let plain = precision.decode(value.bits);
        match value.doubt {
            Doubt::None => Self::constant(plain, precision),
            // An earlier operation may have had to keep a denormal, which this one may flush.
            Doubt::Rounded { low, high, makeup } => {
                Self { plain, low, high, makeup, precision, origin: None }.flushed()
            }
            _ => Self { origin: value.origin(), ..Self::unbounded(plain, precision) },
        }
    }

    #[inline]
    pub(crate) fn constant(number: f64, precision: Precision) -> Self {
        let makeup = Makeup::single(number, number);
        Self { plain: number, low: number, high: number, makeup, precision, origin: None }
            .confined()
    }

    #[inline]
    pub(crate) fn unbounded(plain: f64, precision: Precision) -> Self {
        let (low, high) = (f64::NEG_INFINITY, f64::INFINITY);
        Self { plain, low, high, makeup: Makeup::single(low, high), precision, origin: None }
    }

    #[inline]
    pub(crate) fn value(self) -> Value {
        let Self { low, high, makeup, .. } = self;
        let doubt = match self.origin {
            Some(origin) => Doubt::Undefined(origin),
            None if self.is_bounded() => Doubt::Rounded { low, high, makeup },
            None => Doubt::Open,
        };
        Value { bits: self.precision.encode(self.plain), doubt }
    }

    pub(crate) fn is_bounded(self) -> bool {
        self.high.is_finite()
    }

    pub(crate) fn is_point(self) -> bool {
        self.low == self.high
    }

    /// The largest magnitude in the range.
    pub(super) fn size(self) -> f64 {
        self.high.max(-self.low)
    }

    /// An exact number of the same precision.
    pub(crate) fn like(self, number: f64) -> Self {
        Self::constant(number, self.precision)
    }

    pub(crate) fn with_plain(self, plain: f64) -> Self {
        Self { plain: self.precision.round(plain), ..self }
    }

    /// Undefined if the other is, and unbounded if the other is.
    pub(crate) fn depending_on(self, other: Self) -> Self {
        let origin = self.origin.or(other.origin);
        Self { origin, ..if other.is_bounded() { self } else { self.opened() } }
    }

    pub(crate) fn opened(self) -> Self {
        Self { origin: self.origin, ..Self::unbounded(self.plain, self.precision) }
    }

    /// The same plain value in a new range, as a factor of its own.
    #[inline]
    pub(crate) fn within(self, low: f64, high: f64) -> Self {
        Self { low, high, makeup: Makeup::single(low, high), ..self }.confined()
    }

    /// Allows for overflow, and for denormals that flush.
    #[inline]
    pub(super) fn confined(self) -> Self {
        let largest = self.precision.largest();
        let is_in_range = self.low >= -largest && self.high <= largest && self.makeup.terms < 1e38;
        if is_in_range && self.origin.is_none() { self.flushed() } else { self.opened() }
    }

    #[inline]
    fn flushed(self) -> Self {
        let least = power_of_two(self.precision.vanishing_exponent());
        let low = if self.low < least { self.low.min(0.0) } else { self.low };
        let high = if self.high > -least { self.high.max(0.0) } else { self.high };
        Self { low, high, ..self }
    }

    /// NoContraction keeps its terms from mixing with others.
    pub(super) fn isolated(self) -> Self {
        self.within(self.low, self.high)
    }

    /// Rounded to a number that has the promised digits, or not rounded at all where that is allowed.
    pub(crate) fn narrowed(self) -> Self {
        let low = self.precision.neighbours(self.low).0;
        let high = self.precision.neighbours(self.high).1;
        if self.makeup.is_single() {
            return self.within(low, high);
        }
        if (low, high) == (self.low, self.high) && low == high {
            return self.confined();
        }
        Self { low, high, makeup: self.makeup.blurred(high.max(-low)), ..self }.confined()
    }

    /// As a float of another width.
    pub(crate) fn converted(self, precision: Precision) -> Self {
        // Factors are not regrouped across a conversion.
        let Makeup { trough, reciprocals, .. } = Makeup::single(self.low, self.high);
        let makeup = Makeup { peak: self.makeup.terms, trough, reciprocals, ..self.makeup };
        let converted = Self { precision, makeup, ..self }.with_plain(self.plain);
        if converted.is_exact_in_any_order() || makeup.is_single() || !self.is_point() {
            return converted.narrowed();
        }
        // The arithmetic before it might be narrowed too.
        converted.rounded(1.0, 0.0)
    }

    /// Widened by an error in units in the last place, and an absolute one.
    pub(crate) fn widened(self, ulps: f64, absolute: f64) -> Self {
        let slack = |end: f64| absolute + ulps * self.precision.ulp(end);
        self.within(self.low - slack(self.low), self.high + slack(self.high))
    }

    /// A function that never falls, applied with no error.
    pub(crate) fn rising(self, f: impl Fn(f64) -> f64) -> Self {
        let result = self.with_plain(f(self.plain));
        if self.is_bounded() { result.within(f(self.low), f(self.high)) } else { result }
    }

    /// Either of the two. This one is the plain one.
    pub(crate) fn hull(self, other: Self) -> Self {
        self.combined(other, self.low.min(other.low), self.high.max(other.high))
    }

    fn combined(self, other: Self, low: f64, high: f64) -> Self {
        let (makeup, origin) = (self.makeup.or(other.makeup), self.origin.or(other.origin));
        Self { low, high, makeup, origin, ..self }.confined()
    }

    pub(crate) fn min(self, other: Self) -> Self {
        match () {
            () if self.high < other.low => self,
            () if other.high < self.low => other,
            () => self.with_plain(self.plain.min(other.plain)).combined(
                other,
                self.low.min(other.low),
                self.high.min(other.high),
            ),
        }
    }

    pub(crate) fn max(self, other: Self) -> Self {
        -(-self).min(-other)
    }

    pub(crate) fn clamped(self, least: f64, most: f64) -> Self {
        self.max(self.like(least)).min(self.like(most))
    }

    pub(crate) fn abs(self) -> Self {
        let low = self.low.max(-self.high).max(0.0);
        Self { plain: self.plain.abs(), low, high: self.size(), ..self }.confined()
    }

    /// The least and the greatest of `f` at the corners of two ranges.
    pub(super) fn corners(self, other: Self, f: impl Fn(f64, f64) -> f64) -> (f64, f64) {
        let [a, b] = [f(self.low, other.low), f(self.low, other.high)];
        let [c, d] = [f(self.high, other.low), f(self.high, other.high)];
        (a.min(b).min(c.min(d)), a.max(b).max(c.max(d)))
    }
}

impl Neg for Real {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self { plain: -self.plain, low: -self.high, high: -self.low, ..self }
    }
}
