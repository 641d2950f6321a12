//! How far floats and colours may be apart where the interpreter cannot say.

use serde::{Deserialize, Serialize};

use super::allowed::Reading;
use super::format::FormatKind;
use super::number::{Class, Number};

/// The share of a value by which the default lets it differ.
const SHARE: f64 = 0.005;
/// What the default allows near zero, where terms of about 1 may have cancelled.
const FLOOR: f64 = 1e-5;
const FLOOR_OF_HALVES: f64 = 1.0 / 1024.0;

/// A number that was given means this much, times the larger magnitude if that is above 1. At 0 the
/// bits must be the same. The default is relative, with floors. Integers must always be equal.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Tolerance {
    Relative,
    #[serde(untagged)]
    Given(f64),
}

impl Tolerance {
    pub(crate) const EXACT: Self = Self::Given(0.0);
    pub(crate) const DEFAULT: Self = Self::Relative;

    /// How far a float or a colour of this magnitude may be from another. A colour's full scale is 1.
    pub(crate) fn slack(self, number: Number, size: f64) -> f64 {
        let floor = match (number.class, number.size) {
            // Half a step more keeps the rounding of this sum from refusing one step.
            (Class::Unorm | Class::Snorm, _) => 1.5 / number.scale(),
            (_, 2) => FLOOR_OF_HALVES,
            _ => FLOOR,
        };
        match self {
            Self::Relative => floor.max(SHARE * size),
            Self::Given(given) => given * size.max(1.0),
        }
    }

    pub(super) fn admits(self, a: Reading, b: Reading) -> bool {
        let number = a.number;
        // Whatever admits one step of an 8-bit colour admits one step of a coarser format too.
        let admits_steps = !matches!(self, Self::Given(given) if given < SHARE);
        let is_one_step = |a: i64, b: i64| admits_steps && a.abs_diff(b) <= 1;
        let are_near = |a: f64, b: f64| match a.is_finite() && b.is_finite() {
            true => (a - b).abs() <= self.slack(number, a.abs().max(b.abs())),
            false => a == b || a.is_nan() && b.is_nan(),
        };
        match a.packing {
            _ if a.bits == b.bits || self == Self::EXACT => a.bits == b.bits,
            Some(format) if format.kind != FormatKind::PackedUint => {
                format.packed_fields().iter().all(|field| {
                    let [x, y] = [a, b].map(|reading| field.extract(reading.bits));
                    is_one_step(x as i64, y as i64)
                        || are_near(field.decode(format, x), field.decode(format, y))
                })
            }
            _ if number.is_integer() => false,
            _ => {
                number.class == Class::Snorm
                    && is_one_step(number.signed(a.bits), number.signed(b.bits))
                    || are_near(number.decode(a.bits), number.decode(b.bits))
            }
        }
    }
}

/// As `--tolerance` takes it.
impl std::fmt::Display for Tolerance {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Given(given) => given.fmt(f),
            Self::Relative => f.write_str("relative"),
        }
    }
}

impl std::str::FromStr for Tolerance {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse::<f64>() {
            Ok(given) if given.is_finite() && given >= 0.0 => Ok(Self::Given(given)),
            _ if text == "relative" => Ok(Self::DEFAULT),
            _ => Err("expected a number that is 0 or more, or \"relative\""),
        }
    }
}

#[cfg(test)]
mod tests {
    use spirv::ImageFormat;

    use super::*;
    use crate::scene::Allowed;
    use crate::scene::format::Format;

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
            (float, 0.0, 0.000_004, true),
            (float, 0.001, 0.001_004, true),
            (float, 0.001, 0.004, false),
            (Number { size: 2, ..float }, 0.0, 0.000_9, true),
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
    fn a_given_tolerance_is_absolute_up_to_one_and_stored_as_a_number() {
        let float = Number { class: Class::Float, size: 4 };
        let [a, b] = [0.001, 0.004].map(|value| reading(float, float.encode(value), None));
        assert!("0.005".parse::<Tolerance>().unwrap().admits(a, b));
        for (text, json) in [("0.005", "0.005"), ("0", "0.0"), ("relative", "\"relative\"")] {
            let tolerance: Tolerance = text.parse().unwrap();
            assert_eq!(tolerance.to_string(), text);
            assert_eq!(serde_json::to_string(&tolerance).unwrap(), json);
            assert_eq!(serde_json::from_str::<Tolerance>(json).unwrap(), tolerance);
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
