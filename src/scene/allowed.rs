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
            Doubt::Undefined(origin) => Self::Undefined(origin),
            Doubt::Open => Self::Open,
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

    pub fn is_finite(self) -> bool {
        self.plain().is_finite()
    }

    fn range(self) -> [f64; 2] {
        match self.allowed {
            Allowed::Within { low, high } => [low, high],
            _ => [self.plain(); 2],
        }
    }

    /// Whether some value is allowed for both. Neither may be open or undefined.
    pub fn overlaps(self, other: Self) -> bool {
        let ([low, high], [other_low, other_high]) = (self.range(), other.range());
        match self.packing {
            Some(format) => format.packed_fields().iter().all(|field| {
                let channel = |packed: f64| field.extract(packed as u64);
                channel(low) <= channel(other_high) && channel(other_low) <= channel(high)
            }),
            None if self.number.is_integer() => self.bits == other.bits,
            None => low <= other_high && other_low <= high,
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
