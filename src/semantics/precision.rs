//! What is promised of the floats of one operation: their digits, their range and their rounding.

use half::f16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Rounding {
    /// To either neighbour.
    #[default]
    Any,
    Nearest,
    TowardZero,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Precision {
    pub width: u8,
    pub is_relaxed: bool,
    pub rounding: Rounding,
    pub keeps_denormals: bool,
}

impl Precision {
    pub(crate) const HALF: Self = Self::of(16);
    pub(crate) const SINGLE: Self = Self::of(32);

    pub(crate) const fn of(width: u32) -> Self {
        let width = width as u8;
        Self { width, is_relaxed: false, rounding: Rounding::Any, keeps_denormals: false }
    }

    pub(super) fn is_half(self) -> bool {
        self.width == 16 || self.is_relaxed
    }

    /// The significant bits that are promised. Doubles promise no more than single precision.
    pub(super) fn digits(self) -> i32 {
        if self.is_half() { 11 } else { 24 }
    }

    /// The least normal float is 2 to this power.
    pub(super) fn least_exponent(self) -> i32 {
        if self.is_half() { -14 } else { -126 }
    }

    /// Anything smaller than 2 to this power may become zero.
    pub(super) fn vanishing_exponent(self) -> i32 {
        self.least_exponent() - if self.keeps_denormals { self.digits() - 1 } else { 0 }
    }

    /// Of the narrowest floats that may be used.
    pub(super) fn largest_finite(self) -> f64 {
        if self.is_half() { f16::MAX.into() } else { f32::MAX.into() }
    }

    /// The largest value that is promised.
    pub(super) fn largest(self) -> f64 {
        if self.is_relaxed { 16384.0 } else { self.largest_finite() }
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

    /// To the full width, and to nearest unless another rounding is promised.
    pub(super) fn round(self, number: f64) -> f64 {
        match self.width {
            _ if self.rounding != Rounding::Any && number.abs() <= self.largest() => {
                self.neighbours(number).0
            }
            16 => f16::from_f64_const(number).into(),
            32 => (number as f32).into(),
            _ => number,
        }
    }

    /// The least and the greatest that a number may be rounded to, with the promised digits.
    pub(super) fn neighbours(self, number: f64) -> (f64, f64) {
        let ulp = self.ulp(number);
        let steps = number / ulp;
        let (below, above) = match self.rounding {
            Rounding::Any => (steps.floor(), steps.ceil()),
            Rounding::Nearest => (steps.round_ties_even(), steps.round_ties_even()),
            Rounding::TowardZero => (steps.trunc(), steps.trunc()),
        };
        (below * ulp, above * ulp)
    }
}

pub(super) fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent.clamp(-1023, 1024) + 1023) as u64) << 52)
}

/// The floor of the binary logarithm of the magnitude.
pub(super) fn exponent(number: f64) -> i32 {
    (number.to_bits() >> 52 & 0x7ff) as i32 - 1023
}
