//! What each number of the results may be on a correct device, and where a script finds it.

use crate::scene::number::{Class, Number};
use crate::scene::setup::{Resource, Scene, Work};
use crate::scene::{Allowed, Output, Place, Tolerance};
use crate::vulkan::harness::BYTES_PER_SCALAR;

const FLOAT: Number = Number { class: Class::Float, size: 4 };

#[derive(Clone, Copy)]
pub(crate) struct Expected<'a> {
    pub output: &'a Output,
    /// For a driver's output, which has no bounds of its own.
    pub tolerance: Option<Tolerance>,
}

/// Orders the numbers of one type. Both zeros have the rank 0, and NaNs lie beyond the infinities.
pub(super) type Rank = i128;

pub(super) fn sign_bit(number: Number) -> u64 {
    1 << (8 * number.size - 1)
}

pub(super) fn rank(number: Number, bits: u64) -> Rank {
    match number.class {
        Class::Uint | Class::Unorm => bits.into(),
        Class::Sint | Class::Snorm => number.signed(bits).into(),
        Class::Float if bits & sign_bit(number) != 0 => -Rank::from(bits ^ sign_bit(number)),
        Class::Float => bits.into(),
    }
}

pub(super) fn bits_of(number: Number, rank: Rank) -> u64 {
    match number.class {
        Class::Float if rank < 0 => sign_bit(number) | rank.unsigned_abs() as u64,
        _ => rank as u64 & number.mask(),
    }
}

/// The ranks of a type's least and greatest number.
pub(super) fn extremes(number: Number) -> [Rank; 2] {
    let bits = match number.class {
        Class::Uint | Class::Unorm => [0, number.mask()],
        Class::Sint | Class::Snorm => [sign_bit(number), sign_bit(number) - 1],
        Class::Float => [f64::NEG_INFINITY, f64::INFINITY].map(|end| number.encode(end)),
    };
    bits.map(|bits| rank(number, bits))
}

/// One number of the results.
pub(super) struct Value {
    pub place: Place,
    /// In bytes, in the script's resource.
    pub offset: usize,
    pub number: Number,
    /// The least and the greatest that it may be, unless it is open.
    pub range: Option<[Rank; 2]>,
    /// The bits that the driver left there.
    pub found: Option<u64>,
}

impl Value {
    /// A float that must be zero has none, as it may have either sign.
    pub(super) fn only_bits(&self) -> Option<u64> {
        let [low, high] = self.range?;
        let is_zero = self.number.class == Class::Float && low == 0;
        (low == high && !is_zero).then(|| bits_of(self.number, low))
    }

    pub(super) fn is_wrong(&self) -> bool {
        let (Some([low, high]), Some(found)) = (self.range, self.found) else { return false };
        !(low..=high).contains(&rank(self.number, found))
    }

    /// Such as "expected 0, got 3".
    pub(super) fn complaint(&self) -> Option<String> {
        let [low, high] = self.range?.map(|end| self.number.show(bits_of(self.number, end)));
        let expected = if low == high { low } else { format!("from {low} to {high}") };
        Some(format!("expected {expected}, got {}", self.number.show(self.found?)))
    }
}

impl Expected<'_> {
    /// Each with the resource that holds it. A vertex shader's outputs are in the last buffer.
    pub(super) fn values(self, scene: &Scene, wrong: Option<&Output>) -> Vec<(Resource, Value)> {
        let value = |place: Place| {
            let (stored, (_, offset)) = (self.output.number(place), self.output.locate(place));
            let mut location = (scene.results[place.result], offset);
            let mut number = stored;
            if let Some(copy) = captured(scene, location) {
                location = (Resource::Buffer(scene.buffers.len() - 1), copy);
                // The shader widens a half as it copies it.
                if (stored.class, stored.size) == (Class::Float, 2) {
                    number = FLOAT;
                }
            }
            let convert =
                |bits| if number == stored { bits } else { number.encode(stored.decode(bits)) };
            let range = match self.allowed(place) {
                _ if !is_written(scene, place) => None,
                Allowed::Open | Allowed::Undefined(_) => None,
                Allowed::Within { low, high } if !number.is_integer() => {
                    Some(ranks(number, low, high))
                }
                _ => Some([rank(number, convert(self.output.bits(place))); 2]),
            };
            let found = wrong.filter(|it| it.has(place)).map(|it| convert(it.bits(place)));
            (location.0, Value { place, offset: location.1, number, range, found })
        };
        self.output.places().map(value).collect()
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
                let scale = number.scale();
                Allowed::Within { low: (value - slack) * scale, high: (value + slack) * scale }
            }
        }
    }
}

/// The ends are floats, or else the integers that hold a normalised number.
fn ranks(number: Number, low: f64, high: f64) -> [Rank; 2] {
    if number.class == Class::Float {
        return [low, high].map(|end| rank(number, number.encode(end)));
    }
    let [least, greatest] = extremes(number);
    [low.ceil(), high.floor()].map(|end| (end as Rank).clamp(least, greatest))
}

/// Where a vertex shader copies the output that the scene keeps at `offset`.
fn captured(scene: &Scene, (resource, offset): (Resource, usize)) -> Option<usize> {
    let (Work::Vertices { captures, .. }, Resource::Buffer(buffer)) = (&scene.work, resource)
    else {
        return None;
    };
    let index =
        captures.iter().position(|it| it.buffer == buffer && it.offset == offset % it.stride)?;
    let vertex = offset / captures[index].stride;
    Some(BYTES_PER_SCALAR * (vertex * captures.len() + index))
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
