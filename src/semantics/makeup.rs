//! A summary of the expression behind a float, from which the worst of its rearrangements follows.
//!
//! Think of the expression as multiplied out: a sum of terms, each a product of factors. A factor is
//! an input, a constant, the result of a function, or the reciprocal of one of those or of a sum.

use super::precision::exponent;

/// The grain of zero, which is a multiple of every power of two.
const ANY_GRAIN: i16 = 4000;
/// The grain of a value that is not known to be a multiple of any.
const NO_GRAIN: i16 = -4000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// One factor, which a compiler cannot take apart.
    Single,
    Product,
    Sum,
    ProductOfSums,
}

/// A magnitude that is rounded down to a few digits, which keeps every value of a run small.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rough(u16);

impl Rough {
    #[inline]
    fn new(size: f32) -> Self {
        Self((size.to_bits() >> 16) as u16)
    }

    #[inline]
    pub(super) fn get(self) -> f32 {
        f32::from_bits(u32::from(self.0) << 16)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Makeup {
    /// The magnitude that the expression would have if nothing in it cancelled.
    pub(super) terms: f32,
    /// No sum of products of some of each term's factors is larger.
    pub(super) peak: f32,
    /// No product of some of a term's factors is smaller, unless it may be zero anyway.
    pub(super) trough: Rough,
    /// No product of the reciprocals in a term is larger. It is 0 if nothing is divided.
    pub(super) reciprocals: Rough,
    /// Every term is a multiple of 2 to this power.
    pub(super) grain: i16,
    /// The most operations that may round a term.
    pub(super) roundings: u8,
    pub(super) form: Form,
}

impl Makeup {
    /// Of one factor in this range.
    #[inline]
    pub(crate) fn single(low: f64, high: f64) -> Self {
        let (size, least) = (above(high.max(-low)), low.max(-high));
        let zeros = (low.to_bits() | 1 << 52).trailing_zeros() as i32;
        let grain = match low == high {
            true if low == 0.0 => ANY_GRAIN,
            true => (exponent(low) - 52 + zeros) as i16,
            false => NO_GRAIN,
        };
        Self {
            terms: size,
            peak: size,
            trough: Rough::new(if least > 0.0 { least as f32 } else { f32::INFINITY }),
            reciprocals: Rough(0),
            grain,
            roundings: 0,
            form: Form::Single,
        }
    }

    pub(super) fn is_single(self) -> bool {
        self.form == Form::Single
    }

    pub(super) fn has_terms(self) -> bool {
        matches!(self.form, Form::Sum | Form::ProductOfSums)
    }

    pub(super) fn has_factors(self) -> bool {
        matches!(self.form, Form::Product | Form::ProductOfSums)
    }

    #[inline]
    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            terms: above(f64::from(self.terms) + f64::from(other.terms)),
            peak: self.peak + other.peak,
            form: Form::Sum,
            ..self.or(other)
        }
    }

    #[inline]
    pub(super) fn times(self, other: Self) -> Self {
        let is_zero = self.terms == 0.0 || other.terms == 0.0;
        let [a, b] = [self.trough.get(), other.trough.get()];
        let [c, d] = [self.reciprocals.get(), other.reciprocals.get()];
        let grain = (self.grain + other.grain).clamp(NO_GRAIN, ANY_GRAIN);
        Self {
            terms: above(f64::from(self.terms) * f64::from(other.terms)),
            peak: self.peak.max(other.peak).max(self.peak * other.peak),
            trough: Rough::new(if is_zero { f32::INFINITY } else { a.min(b).min(a * b) }),
            reciprocals: Rough::new(c.max(d).max(c * d)),
            grain: match () {
                () if is_zero => ANY_GRAIN,
                () if self.grain.min(other.grain) == NO_GRAIN => NO_GRAIN,
                () => grain,
            },
            roundings: self.roundings.saturating_add(other.roundings),
            form: match self.has_terms() || other.has_terms() {
                true => Form::ProductOfSums,
                false => Form::Product,
            },
        }
    }

    /// Of the reciprocal of a value with a magnitude in this range.
    pub(super) fn reciprocal(self, least: f64, most: f64) -> Self {
        let mut whole = Self { grain: NO_GRAIN, ..Self::single(1.0 / most, 1.0 / least) };
        whole.trough = whole.trough.min(Rough::new(1.0 / self.peak));
        // A compiler may divide by one factor after another.
        if self.has_factors() {
            whole.peak = whole.peak.max(1.0 / self.trough.get());
            whole.form = Form::Product;
        }
        whole.reciprocals = Rough::new(whole.peak).max(Rough(1));
        // Multiplied by another divisor, its terms may be rounded before they cancel.
        if self.has_terms() { whole.blurred(f64::from(self.terms) / most / least) } else { whole }
    }

    /// Of a choice between two values. Later arithmetic may be moved into either.
    #[inline]
    pub(super) fn or(self, other: Self) -> Self {
        Self {
            terms: self.terms.max(other.terms),
            peak: self.peak.max(other.peak),
            trough: self.trough.min(other.trough),
            reciprocals: self.reciprocals.max(other.reciprocals),
            grain: self.grain.min(other.grain),
            roundings: self.roundings.max(other.roundings),
            form: match (self.form, other.form) {
                (form, Form::Single) | (Form::Single, form) => form,
                (a, b) if a == b => a,
                _ => Form::ProductOfSums,
            },
        }
    }

    /// With terms of at least this magnitude, which are no multiples of anything.
    pub(super) fn blurred(self, terms: f64) -> Self {
        let terms = self.terms.max(above(terms));
        Self { terms, peak: self.peak.max(terms), grain: NO_GRAIN, ..self }
    }
}

/// Rounds a magnitude up, so that only zero becomes zero.
#[inline]
fn above(size: f64) -> f32 {
    let near = size as f32;
    if f64::from(near) < size { near.next_up() } else { near }
}
