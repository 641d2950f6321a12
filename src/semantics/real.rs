//! Floats with bounds: the range of results that Vulkan allows, and arithmetic on such ranges.
//!
//! A compiler may reassociate, distribute and fuse. So the error of a sum follows the size of its
//! terms, not of its result, and a result is exact only if it is in every order.

use std::ops::{Add, Div, Mul, Neg, Sub};

use half::f16;

use super::{Doubt, Origin, Value};

/// The grain of zero, which is a multiple of every power of two.
const ANY_GRAIN: i32 = 4000;
/// The grain of a value that is not known to be a multiple of any.
const NO_GRAIN: i32 = -4000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Precision {
    pub width: u8,
    pub is_relaxed: bool,
}

impl Precision {
    pub(crate) const HALF: Self = Self::of(16);
    pub(crate) const SINGLE: Self = Self::of(32);

    pub(crate) const fn of(width: u32) -> Self {
        Self { width: width as u8, is_relaxed: false }
    }

    pub(super) fn is_half(self) -> bool {
        self.width == 16 || self.is_relaxed
    }

    /// The significant bits that are promised. Doubles promise no more than single precision.
    fn digits(self) -> i32 {
        if self.is_half() { 11 } else { 24 }
    }

    /// Anything smaller than 2 to this power may be flushed to zero.
    pub(super) fn least_exponent(self) -> i32 {
        if self.is_half() { -14 } else { -126 }
    }

    fn largest(self) -> f64 {
        match self.width {
            _ if self.is_relaxed => 16384.0,
            16 => f16::MAX.into(),
            _ => f32::MAX.into(),
        }
    }

    /// The distance between neighbouring floats of this size.
    pub(super) fn ulp(self, size: f64) -> f64 {
        power_of_two(exponent(size).max(self.least_exponent()) + 1 - self.digits())
    }

    pub(crate) fn decode(self, bits: u64) -> f64 {
        match self.width {
            16 => f16::from_bits(bits as u16).into(),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// Rounds to nearest.
    pub(crate) fn encode(self, number: f64) -> u64 {
        // The bits of a NaN depend on the processor that made it.
        let number = if number.is_nan() { f64::from_bits(0x7ff8 << 48) } else { number };
        match self.width {
            16 => f16::from_f64_const(number).to_bits().into(),
            32 => (number as f32).to_bits().into(),
            _ => number.to_bits(),
        }
    }

    fn round(self, number: f64) -> f64 {
        match self.width {
            16 => f16::from_f64_const(number).into(),
            32 => (number as f32).into(),
            _ => number,
        }
    }
}

pub(super) fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent.clamp(-1023, 1024) + 1023) as u64) << 52)
}

/// The floor of the binary logarithm of the magnitude.
pub(super) fn exponent(number: f64) -> i32 {
    (number.to_bits() >> 52 & 0x7ff) as i32 - 1023
}

fn grain_of(number: f64) -> i32 {
    let zeros = (number.to_bits() | 1 << 52).trailing_zeros() as i32;
    if number == 0.0 { ANY_GRAIN } else { exponent(number) - 52 + zeros }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Real {
    /// What rounding to nearest at every step gives.
    pub plain: f64,
    /// The range of allowed values. It is infinite if there is no bound, as for a NaN.
    pub low: f64,
    pub high: f64,
    /// The value that the expression would have if nothing in it cancelled.
    terms: f64,
    /// Every term is a multiple of 2 to this power.
    grain: i32,
    /// The most roundings that a term has been through.
    roundings: u8,
    pub precision: Precision,
    pub origin: Option<Origin>,
}

impl Real {
    #[inline]
    pub(crate) fn new(value: Value, precision: Precision) -> Self {
        let plain = precision.decode(value.bits);
        match value.doubt {
            Doubt::None => Self::constant(plain, precision),
            Doubt::Rounded { low, high, terms, grain, roundings } => {
                let (terms, grain) = (terms.into(), grain.into());
                Self { plain, low, high, terms, grain, roundings, precision, origin: None }
            }
            Doubt::Open | Doubt::Undefined(_) => {
                Self { origin: value.origin(), ..Self::unbounded(plain, precision) }
            }
        }
    }

    #[inline]
    pub(crate) fn constant(number: f64, precision: Precision) -> Self {
        Self::unbounded(number, precision).within(number, number)
    }

    #[inline]
    pub(crate) fn unbounded(plain: f64, precision: Precision) -> Self {
        let (low, high, terms) = (f64::NEG_INFINITY, f64::INFINITY, f64::INFINITY);
        Self { plain, low, high, terms, grain: NO_GRAIN, roundings: 0, precision, origin: None }
    }

    #[inline]
    pub(crate) fn value(self) -> Value {
        let Self { low, high, roundings, .. } = self;
        let (terms, grain) = (self.terms as f32, self.grain as i16);
        let doubt = match self.origin {
            Some(origin) => Doubt::Undefined(origin),
            None if self.is_bounded() => Doubt::Rounded { low, high, terms, grain, roundings },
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

    /// The same plain value in a new range, as a term of its own.
    #[inline]
    pub(crate) fn within(self, low: f64, high: f64) -> Self {
        let grain = if low == high { grain_of(low) } else { NO_GRAIN };
        Self { low, high, terms: high.max(-low), grain, roundings: 0, ..self }.confined()
    }

    /// Allows for overflow, and for denormals that flush.
    #[inline]
    fn confined(self) -> Self {
        let largest = self.precision.largest();
        let is_in_range = self.low >= -largest && self.high <= largest && self.terms < 1e38;
        if !is_in_range || self.origin.is_some() {
            return self.opened();
        }
        let least = power_of_two(self.precision.least_exponent());
        let low = if self.low < least { self.low.min(0.0) } else { self.low };
        let high = if self.high > -least { self.high.max(0.0) } else { self.high };
        Self { low, high, ..self }
    }

    /// NoContraction keeps its terms from mixing with others.
    pub(super) fn isolated(self) -> Self {
        self.within(self.low, self.high)
    }

    /// Rounded either way to a number that has the promised digits, or not rounded at all.
    pub(crate) fn narrowed(self) -> Self {
        let (below, above) = (self.precision.ulp(self.low), self.precision.ulp(self.high));
        let (low, high) = ((self.low / below).floor() * below, (self.high / above).ceil() * above);
        let grain = if low == high { self.grain } else { NO_GRAIN };
        Self { low, high, grain, terms: self.terms.max(high).max(-low), ..self }.confined()
    }

    /// As a float of another width.
    pub(crate) fn converted(self, precision: Precision) -> Self {
        let converted = Self { precision, ..self }.with_plain(self.plain);
        if converted.is_exact_in_any_order() || self.is_atom() || !self.is_point() {
            return converted.narrowed();
        }
        // The arithmetic before it might be narrowed too.
        converted.rounded(1.0)
    }

    /// An exact value that a compiler cannot take apart.
    fn is_atom(self) -> bool {
        self.is_point() && self.terms == self.size()
    }

    #[inline]
    fn is_exact_in_any_order(self) -> bool {
        let precision = self.precision;
        let fits = self.terms <= power_of_two(self.grain + precision.digits());
        let is_in_range =
            self.grain >= precision.least_exponent() && self.terms <= precision.largest();
        self.is_point() && (self.terms == 0.0 || fits && is_in_range)
    }

    /// Adds the error of one operation. Each earlier rounding might have come at this size too.
    #[inline]
    fn rounded(self, ulps: f64) -> Self {
        let rounded = self.with_plain(self.plain);
        if self.is_exact_in_any_order() {
            return rounded.confined();
        }
        let roundings = self.roundings.saturating_add(ulps.ceil() as u8);
        let ulp = self.precision.ulp(self.terms);
        let slack = (ulps * ulp).max(f64::from(roundings) * ulp - (self.high - self.low) / 2.0);
        let (low, high, terms) = (self.low - slack, self.high + slack, self.terms + slack);
        Self { low, high, terms, grain: NO_GRAIN, roundings, ..rounded }.confined()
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

    /// A choice between two values. Later arithmetic may be moved into either.
    fn combined(self, other: Self, low: f64, high: f64) -> Self {
        let (terms, grain) = (self.terms.max(other.terms), self.grain.min(other.grain));
        let roundings = self.roundings.max(other.roundings);
        let origin = self.origin.or(other.origin);
        Self { low, high, terms, grain, roundings, origin, ..self }.confined()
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

    /// A boolean, which is open where the ranges allow either answer.
    pub(crate) fn is_less(self, other: Self) -> Value {
        self.decide(
            other,
            self.plain < other.plain,
            self.high < other.low || self.low >= other.high,
        )
    }

    pub(crate) fn is_equal(self, other: Self) -> Value {
        let are_apart = self.high < other.low || other.high < self.low;
        self.decide(
            other,
            self.plain == other.plain,
            are_apart || self.is_point() && other.is_point(),
        )
    }

    fn decide(self, other: Self, plain: bool, is_sure: bool) -> Value {
        let doubt = match self.origin.or(other.origin) {
            Some(origin) => Doubt::Undefined(origin),
            None if is_sure => Doubt::None,
            None => Doubt::Open,
        };
        Value { bits: plain.into(), doubt }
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

impl Add for Real {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        let sum = Self {
            plain: self.plain + other.plain,
            low: self.low + other.low,
            high: self.high + other.high,
            terms: self.terms + other.terms,
            grain: self.grain.min(other.grain),
            roundings: self.roundings.max(other.roundings),
            origin: self.origin.or(other.origin),
            ..self
        };
        // Two terms have only one order, so their sum is exact whenever it can be represented.
        let is_true_sum = sum.terms <= power_of_two(sum.grain + 52);
        if self.is_atom()
            && other.is_atom()
            && is_true_sum
            && sum.isolated().is_exact_in_any_order()
        {
            return sum;
        }
        sum.rounded(1.0)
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
        let (low, high) = self.corners(other, |a, b| a * b);
        let product = Self {
            plain: self.plain * other.plain,
            low,
            high,
            terms: self.terms * other.terms,
            grain: (self.grain + other.grain).clamp(NO_GRAIN, ANY_GRAIN),
            roundings: self.roundings.saturating_add(other.roundings),
            origin: self.origin.or(other.origin),
            ..self
        };
        let grain = if product.terms == 0.0 { ANY_GRAIN } else { product.grain };
        Self { grain, ..product }.rounded(1.0)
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
        let terms = self.terms / divisor.low;
        let grain = if terms == 0.0 { ANY_GRAIN } else { NO_GRAIN };
        Self { low, high, terms, grain, ..quotient }.rounded(2.5)
    }
}
