//! Compares two outputs of the same inputs, number by number.

use super::allowed::{Allowed, Reading};
use super::format::FormatKind;
use super::number::Class;
use super::output::{Output, Place};

/// How far floats and colours may be apart: this much, times the larger magnitude if that is
/// above 1. At 0 they must have the same bits. Integers must always be equal.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Tolerance(pub f64);

impl Tolerance {
    pub(crate) const EXACT: Self = Self(0.0);
    /// Admits one step of an 8-bit colour, and not two. From here up, one step of any coarser
    /// format is admitted too.
    pub(crate) const DEFAULT: Self = Self(0.005);

    fn admits(self, a: Reading, b: Reading) -> bool {
        let number = a.number;
        let is_one_step = |a: i64, b: i64| self.0 >= Self::DEFAULT.0 && a.abs_diff(b) <= 1;
        match a.packing {
            _ if a.bits == b.bits || self == Self::EXACT => a.bits == b.bits,
            Some(format) if format.kind != FormatKind::PackedUint => {
                format.packed_fields().iter().all(|field| {
                    let [x, y] = [a, b].map(|reading| field.extract(reading.bits));
                    is_one_step(x as i64, y as i64)
                        || self.admits_numbers(field.decode(format, x), field.decode(format, y))
                })
            }
            _ if number.is_integer() => false,
            _ => {
                number.class == Class::Snorm
                    && is_one_step(number.signed(a.bits), number.signed(b.bits))
                    || self.admits_numbers(number.decode(a.bits), number.decode(b.bits))
            }
        }
    }

    fn admits_numbers(self, a: f64, b: f64) -> bool {
        if !a.is_finite() || !b.is_finite() {
            return a == b || a.is_nan() && b.is_nan();
        }
        (a - b).abs() <= self.0 * a.abs().max(b.abs()).max(1.0)
    }
}

impl std::fmt::Display for Tolerance {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl std::str::FromStr for Tolerance {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let value = text.parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0);
        value.map(Self).ok_or("expected a number that is 0 or more")
    }
}

/// What says whether two values agree.
#[derive(Clone, Copy)]
pub(crate) enum Yardstick<'a> {
    Tolerance(Tolerance),
    /// Both outputs are a driver's, and this is what the interpreter made of the first module.
    Bounds(&'a Output),
    /// The first output is the interpreter's.
    First,
}

impl From<Tolerance> for Yardstick<'_> {
    fn from(tolerance: Tolerance) -> Self {
        Self::Tolerance(tolerance)
    }
}

impl Yardstick<'_> {
    pub(super) fn admits(self, first: &Output, second: &Output, place: Place) -> bool {
        let (a, b) = (first.reading(place), second.reading(place));
        match self {
            Self::Tolerance(tolerance) => tolerance.admits(a, b),
            Self::Bounds(bounds) => {
                let right = bounds.reading(place);
                if a.bits == b.bits || !right.allowed.is_pinned() {
                    true
                } else if bounds.allowed(place).is_pinned() {
                    right.overlaps(a) && right.overlaps(b)
                } else {
                    // The driver's subgroups decide the value, but for both modules alike.
                    Tolerance::DEFAULT.admits(a, b)
                }
            }
            Self::First => {
                let is_one_device = second.steps > 0;
                let expected = if is_one_device { a.allowed } else { first.allowed(place) };
                match b.allowed {
                    _ if !expected.is_pinned() => true,
                    Allowed::Open => b.is_finite(),
                    Allowed::Undefined(_) => false,
                    _ => a.overlaps(b),
                }
            }
        }
    }

    /// What is right at a place, if that is known.
    fn right_value(self, first: &Output, place: Place) -> Option<String> {
        match self {
            Self::Tolerance(_) => None,
            Self::Bounds(bounds) if !bounds.allowed(place).is_pinned() => None,
            Self::Bounds(bounds) => Some(bounds.reading(place).show_allowed()),
            Self::First => Some(first.reading(place).show_allowed()),
        }
    }

    fn describe(self, first: &Output, second: &Output, place: Place) -> String {
        let readings = [first.reading(place), second.reading(place)];
        let mut values = readings.map(Reading::show);
        if values[0] == values[1] {
            // Two NaNs.
            values = readings.map(|reading| format!("{:#x}", reading.bits));
        }
        let right = self.right_value(first, place).map(|it| format!("; the right value is {it}"));
        let [a, b] = values;
        format!("{}: {a} against {b}{}", first.name(place), right.unwrap_or_default())
    }
}

/// Where two outputs first differ, and how widely.
#[derive(Clone, Debug)]
pub(crate) struct Difference {
    /// The place, the two values and, if it is known, the right one.
    first: String,
    differing: usize,
    total: usize,
}

impl std::fmt::Display for Difference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { first, differing, total } = self;
        write!(f, "{differing} of {total} values differ, first at {first}")
    }
}

/// The outputs that these compare must come from the same [`super::Inputs`].
impl Output {
    /// `None` if they agree.
    pub(crate) fn difference<'a>(
        &self,
        other: &Self,
        yardstick: impl Into<Yardstick<'a>>,
    ) -> Option<Difference> {
        let yardstick = yardstick.into();
        let mut differing = self.places().filter(|&place| !yardstick.admits(self, other, place));
        let first = yardstick.describe(self, other, differing.next()?);
        Some(Difference { first, differing: 1 + differing.count(), total: self.len() })
    }

    /// Holds `found` to this output, which is the interpreter's.
    pub(crate) fn check(&self, found: &Self) -> Option<Difference> {
        self.difference(found, Yardstick::First)
    }

    /// Every place at which [`Self::check`] objects.
    pub(crate) fn wrong_values(&self, found: &Self) -> Vec<Place> {
        self.places().filter(|&place| !Yardstick::First.admits(self, found, place)).collect()
    }
}

#[cfg(test)]
mod tests {
    use spirv::ImageFormat;

    use super::*;
    use crate::scene::format::Format;
    use crate::scene::number::Number;

    fn reading(number: Number, bits: u64, packing: Option<Format>) -> Reading {
        Reading { number, bits, packing, allowed: Allowed::Exact }
    }

    #[test]
    fn tolerance_is_for_floats_and_colours_only() {
        let float = Number { class: Class::Float, size: 4 };
        let signed_colour = Number { class: Class::Snorm, size: 1 };
        let colour = Format::COLOUR.number;
        for (number, a, b, agree) in [
            (Number::UINT, 100_000.0, 100_001.0, false),
            (float, 1000.0, 1004.0, true),
            (float, 1000.0, 1006.0, false),
            (float, 0.0, 0.004, true),
            (float, 0.0, -0.0, true),
            (float, f64::NAN, -f64::NAN, true),
            (float, f64::NAN, 1.0, false),
            (float, f64::INFINITY, 1e30, false),
            (float, f64::INFINITY, f64::NEG_INFINITY, false),
            (colour, 10.0 / 255.0, 11.0 / 255.0, true),
            (colour, 10.0 / 255.0, 12.0 / 255.0, false),
            (signed_colour, -1.0 / 127.0, 0.0, true),
            (signed_colour, -1.0 / 127.0, 1.0 / 127.0, false),
        ] {
            let [x, y] = [a, b].map(|value| reading(number, number.encode(value), None));
            assert_eq!(Tolerance::DEFAULT.admits(x, y), agree, "{a} and {b}");
            assert!(!Tolerance::EXACT.admits(x, y), "{a} and {b}");
            assert!(Tolerance::EXACT.admits(x, x), "{a}");
        }
    }

    #[test]
    fn the_default_tolerance_admits_one_step_in_each_channel_of_a_packed_texel() {
        // The last field starts at this bit, and a step of it from `base` is far above the tolerance.
        for (format, base, last, is_rounded) in [
            (ImageFormat::Rgb10A2, 0x4000_0000, 30, true),
            (ImageFormat::R11fG11fB10f, 0x8000_0000, 22, true),
            (ImageFormat::Rgb10a2ui, 0x4000_0000, 30, false),
        ] {
            let texel = |bits| reading(Number::UINT, bits, Format::declared(format));
            let admits = |steps: u64| {
                Tolerance::DEFAULT.admits(texel(base), texel(base + (steps << last) + 1))
            };
            assert_eq!((admits(1), admits(2)), (is_rounded, false), "{format:?}");
        }
    }
}
