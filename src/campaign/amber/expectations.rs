//! The EXPECT commands of an AmberScript test. They hold on every correct device.

use std::fmt::Write as _;

use super::{VALUES_IN_A_LINE, decimal, literal};
use crate::scene::number::{Class, Number};
use crate::scene::setup::{Resource, Scene, Work};
use crate::scene::{Allowed, Output, Place, Tolerance};

#[derive(Clone, Copy)]
pub(in crate::campaign) struct Expected<'a> {
    pub output: &'a Output,
    /// For a driver's output, which has no bounds of its own.
    pub tolerance: Option<Tolerance>,
}

/// What one element of a buffer must hold.
enum Demand {
    Equal(String),
    Between(String, String),
}

impl Expected<'_> {
    fn places(self, result: usize) -> impl Iterator<Item = Place> {
        self.output.places().filter(move |place| place.result == result)
    }

    pub(super) fn holds_only(self, result: usize, number: Number) -> bool {
        self.places(result).all(|place| self.output.number(place) == number)
    }

    /// For a result that is declared with this name and type of element.
    pub(super) fn lines(self, scene: &Scene, result: usize, name: &str, element: Number) -> String {
        let places = self.places(result).filter(|&place| is_written(scene, place));
        let demands = places.flat_map(|place| self.demands(place, element));
        let (mut text, mut run) = (String::new(), None);
        for (offset, demand) in demands {
            match demand {
                Demand::Equal(value) => {
                    let length =
                        run.filter(|&(next, length)| next == offset && length < VALUES_IN_A_LINE);
                    if length.is_none() {
                        _ = write!(text, "\nEXPECT {name} IDX {offset} EQ");
                    }
                    _ = write!(text, " {value}");
                    run = Some((offset + element.size, length.map_or(1, |(_, length)| length + 1)));
                }
                Demand::Between(low, high) => {
                    _ = write!(text, "\nEXPECT {name} IDX {offset} GE {low}");
                    _ = write!(text, "\nEXPECT {name} IDX {offset} LE {high}");
                    run = None;
                }
            }
        }
        text + "\n"
    }

    fn allowed(self, place: Place) -> Allowed {
        let (number, bits) = (self.output.number(place), self.output.bits(place));
        let value = number.decode(bits);
        match self.tolerance {
            None => self.output.allowed(place),
            Some(_) if !value.is_finite() => Allowed::Open,
            Some(tolerance) if number.is_integer() || tolerance == Tolerance::EXACT => {
                Allowed::Exact
            }
            Some(tolerance) => {
                let slack = tolerance.slack(number, value.abs());
                let scale =
                    if number.class == Class::Float { 1.0 } else { number.encode(1.0) as f64 };
                Allowed::Within { low: (value - slack) * scale, high: (value + slack) * scale }
            }
        }
    }

    /// By byte offsets. A value that Amber cannot read as it is stored gets none.
    fn demands(self, place: Place, element: Number) -> Vec<(usize, Demand)> {
        let (number, bits) = (self.output.number(place), self.output.bits(place));
        let (_, offset) = self.output.locate(place);
        let is_float = number.class == Class::Float;
        let demand = match self.allowed(place) {
            Allowed::Open | Allowed::Undefined(_) => return Vec::new(),
            Allowed::Exact if number == element => Demand::Equal(literal(number, bits)),
            Allowed::Within { low, high } if number == element && is_float => {
                Demand::Between(decimal(low), decimal(high))
            }
            Allowed::Within { low, high } if number == element => {
                let least = if number.class == Class::Unorm { 0.0 } else { f64::MIN };
                let [low, high] =
                    [low.max(least).ceil(), high.floor().min(number.encode(1.0) as f64)];
                Demand::Between((low as i64).to_string(), (high as i64).to_string())
            }
            // A zero may have either sign.
            Allowed::Exact if is_float && number.decode(bits) == 0.0 => return Vec::new(),
            Allowed::Exact => return self.as_words(place),
            // Floats of one sign are in the order of their bits.
            Allowed::Within { low, high } if number.size == element.size && low * high > 0.0 => {
                let [a, b] = [low, high].map(|end| number.encode(end));
                Demand::Between(a.min(b).to_string(), a.max(b).to_string())
            }
            Allowed::Within { .. } => return Vec::new(),
        };
        vec![(offset, demand)]
    }

    /// The 32-bit words that start at an exact value, if exact integers fill the rest of a narrow one.
    fn as_words(self, first: Place) -> Vec<(usize, Demand)> {
        let (_, start) = self.output.locate(first);
        let mut bytes = Vec::new();
        let mut place = first;
        while start % 4 == 0 && (bytes.is_empty() || bytes.len() % 4 != 0) {
            let fits = self.output.has(place)
                && self.output.locate(place).1 == start + bytes.len()
                && self.allowed(place) == Allowed::Exact
                && (place == first || self.output.number(place).is_integer());
            if !fits {
                return Vec::new();
            }
            bytes.extend(&self.output.bits(place).to_le_bytes()[..self.output.number(place).size]);
            place.index += 1;
        }
        let word =
            |at: usize| (start + at, Demand::Equal(Number::UINT.load(&bytes, at).to_string()));
        (0..bytes.len()).step_by(4).map(word).collect()
    }
}

/// Amber cannot mask the channels that a shader does not write, so they would be undefined.
fn is_written(scene: &Scene, place: Place) -> bool {
    let (Work::Draw(draw), Resource::Image(image)) = (&scene.work, scene.results[place.result])
    else {
        return true;
    };
    let channel = place.index % scene.images[image].format.channels;
    let mut targets = draw.targets.values().filter(|target| target.image == image);
    targets.all(|target| target.channels & 1 << channel != 0)
}
