//! Compares two outputs of the same inputs, number by number.

use anyhow::Result;

use super::number::Number;
use super::output::Output;

/// How far floats and colours may be apart: this much, times the larger magnitude if that is
/// above 1. At 0 they must have the same bits. Integers must always be equal.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Tolerance(pub f64);

impl Tolerance {
    pub(crate) const EXACT: Self = Self(0.0);
    /// Admits one step of an 8-bit colour, and not two.
    pub(crate) const DEFAULT: Self = Self(0.005);

    fn admits(self, (number, a): (Number, u64), (_, b): (Number, u64)) -> bool {
        if a == b || number.is_integer() || self == Self::EXACT {
            return a == b;
        }
        let (a, b) = (number.decode(a), number.decode(b));
        if !a.is_finite() || !b.is_finite() {
            return a.is_nan() && b.is_nan();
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

/// Where two outputs first differ, and how widely.
#[derive(Clone, Debug)]
pub(crate) struct Difference {
    pub place: String,
    pub values: [String; 2],
    pub differing: usize,
    pub total: usize,
}

impl std::fmt::Display for Difference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { place, values: [a, b], differing, total } = self;
        write!(f, "{differing} of {total} values differ, first at {place}: {a} against {b}")
    }
}

impl Output {
    /// `None` if they agree. Both must come from the same [`super::Inputs`].
    pub(crate) fn difference(&self, other: &Self, tolerance: Tolerance) -> Option<Difference> {
        let pairs = self.0.iter().zip(&other.0);
        let numbers = pairs.flat_map(|(a, b)| (0..a.len()).map(move |index| (a, b, index)));
        let mut differing = numbers.filter(|&(a, b, i)| !tolerance.admits(a.get(i), b.get(i)));
        let (a, b, index) = differing.next()?;
        let found = [a.get(index), b.get(index)];
        let mut values = found.map(|(number, bits)| number.show(bits));
        if values[0] == values[1] {
            // Two NaNs.
            values = found.map(|(_, bits)| format!("{bits:#x}"));
        }
        Some(Difference {
            place: a.place(index),
            values,
            differing: 1 + differing.count(),
            total: self.0.iter().map(|written| written.len()).sum(),
        })
    }

    /// A PNG that is red where the images differ, and a dim grey copy of this one elsewhere; `None`
    /// if there is no image.
    pub(crate) fn difference_png(
        &self,
        other: &Self,
        tolerance: Tolerance,
    ) -> Result<Option<Vec<u8>>> {
        self.paint(|result, texel, format| {
            let (a, b) = (&self.0[result], &other.0[result]);
            let mut channels = texel * format.channels..(texel + 1) * format.channels;
            if !channels.all(|index| tolerance.admits(a.get(index), b.get(index))) {
                return [255, 0, 0, 255];
            }
            let grey = a.colour(texel, format)[..3].iter().map(|channel| channel / 8).sum();
            [grey, grey, grey, 255]
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scene::format::Format;
    use crate::scene::number::Class;

    #[test]
    fn tolerance_is_for_floats_and_colours_only() {
        let float = Number { class: Class::Float, size: 4 };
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
        ] {
            let [x, y] = [a, b].map(|value| (number, number.encode(value)));
            assert_eq!(Tolerance::DEFAULT.admits(x, y), agree, "{a} and {b}");
            assert!(!Tolerance::EXACT.admits(x, y), "{a} and {b}");
            assert!(Tolerance::EXACT.admits(x, x), "{a}");
        }
    }
}
