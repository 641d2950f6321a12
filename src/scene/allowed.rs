//! What a correct device may leave in one number of the results.

use super::format::Format;
use super::number::{Class, Number};
use crate::semantics::{Doubt, Origin, Value};

/// A range may be this share of its value, or of a colour's full scale.
const WIDEST_RANGE: f64 = 0.01;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Allowed {
    /// The stored number, except that a zero may have either sign.
    Exact,
    /// The ends are floats, or else the integers that are stored. In a packed texel they are
    /// packed, and hold for each channel.
    Within {
        low: f64,
        high: f64,
    },
    Open,
    Undefined(Origin),
}

/// One number of an output.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub number: Number,
    pub bits: u64,
    /// The format of the texel, if this number is all of it.
    pub packing: Option<Format>,
    pub allowed: Allowed,
}

impl Allowed {
    /// For a value that is stored as `number`, or in a `packed` texel.
    pub(super) fn of(value: Value, number: Number, is_packed: bool) -> Self {
        let scale = match number.class {
            Class::Float => number.decode(value.bits).abs(),
            _ => number.mask() as f64,
        };
        match value.doubt {
            Doubt::Undefined(origin) | Doubt::PartlyUndefined { origin, .. } => {
                Self::Undefined(origin)
            }
            Doubt::Open | Doubt::Address => Self::Open,
            _ if !scale.is_finite() => Self::Open,
            Doubt::Rounded { low, high, .. } if low < high => {
                let is_narrow = is_packed || high - low <= WIDEST_RANGE * scale;
                if is_narrow { Self::Within { low, high } } else { Self::Open }
            }
            _ => Self::Exact,
        }
    }

    pub(crate) fn is_pinned(self) -> bool {
        matches!(self, Self::Exact | Self::Within { .. })
    }
}

impl Reading {
    /// The float, or the stored integer.
    fn plain(self) -> f64 {
        match self.number.class {
            Class::Float => self.number.decode(self.bits),
            Class::Sint | Class::Snorm => self.number.signed(self.bits) as f64,
            Class::Uint | Class::Unorm => self.bits as f64,
        }
    }

    fn range(self) -> [f64; 2] {
        match self.allowed {
            Allowed::Within { low, high } => [low, high],
            _ => [self.plain(); 2],
        }
    }

    /// Whether some value is allowed for both. Neither may be open or undefined.
    pub fn overlaps(self, other: Self) -> bool {
        self.comes_within(other, 0.0)
    }

    /// Whether the other's plain value is allowed here. A range may be missed by as much as the widest
    /// one spans, which leaves room for identities of functions, as the bounds know nothing of those.
    pub fn is_near_plain(self, other: Self) -> bool {
        let share = if self.allowed == Allowed::Exact { 0.0 } else { WIDEST_RANGE };
        self.comes_within(Self { allowed: Allowed::Exact, ..other }, share)
    }

    /// `share` is of a float's value, or of a colour's full scale.
    fn comes_within(self, other: Self, share: f64) -> bool {
        let are_near = |[low, high]: [f64; 2], [other_low, other_high]: [f64; 2], scale: f64| {
            let margin = if share == 0.0 { 0.0 } else { share * scale };
            low <= other_high + margin && other_low <= high + margin
        };
        let (ours, theirs) = (self.range(), other.range());
        match (self.packing, self.number.class) {
            (Some(format), _) => format.packed_fields().iter().all(|field| {
                let channel = |packed: f64| field.extract(packed as u64) as f64;
                are_near(ours.map(channel), theirs.map(channel), field.mask() as f64)
            }),
            (None, Class::Uint | Class::Sint) => self.bits == other.bits,
            (None, Class::Float) => are_near(ours, theirs, self.plain().abs()),
            (None, _) => are_near(ours, theirs, self.number.mask() as f64),
        }
    }

    pub fn show(self) -> String {
        match self.allowed {
            Allowed::Undefined(_) => "an undefined value".to_owned(),
            _ => self.number.show(self.bits),
        }
    }

    /// What is allowed, in words.
    pub fn show_allowed(self) -> String {
        match (self.allowed, self.number.class) {
            (Allowed::Within { low, high }, Class::Float) => {
                format!("from {:?} to {:?}", low as f32, high as f32)
            }
            (Allowed::Within { low, high }, _) => format!("from {low} to {high}"),
            _ => self.show(),
        }
    }
}
