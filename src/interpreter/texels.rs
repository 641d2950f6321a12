//! Converts between what a shader computes and what an image stores.
//!
//! A stored normalised or packed number has its range in the integers that hold it.

use half::f16;
use smallvec::SmallVec;

use crate::ir::Numeric;
use crate::scene::format::{Format, FormatKind, PackedField};
use crate::scene::number::{Class, Number};
use crate::semantics::{Doubt, Precision, Real, Value};

/// The stored numbers of a texel.
pub(super) type Stored = SmallVec<[Value; 4]>;

fn between(bits: u64, low: f64, high: f64) -> Value {
    let doubt = Doubt::between(low, high);
    if low == high { Value::exact(bits) } else { Value { bits, doubt } }
}

/// `bits`, as sure as a float that has no bound.
fn unbounded(bits: u64, real: Real) -> Value {
    Value::derived(bits, [real.opened().value()])
}

/// Red, green, blue and alpha, as scalars of the type `numeric`.
pub(super) fn decode(format: Format, stored: &[Value], numeric: Numeric) -> [Value; 4] {
    let fields = format.packed_fields();
    std::array::from_fn(|channel| match fields.get(channel) {
        Some(&field) => decode_field(format, field, stored[0], numeric),
        None if fields.is_empty() && channel < stored.len() => {
            decode_channel(format.number, stored[channel], numeric)
        }
        None => Value::exact(if channel == 3 { numeric.one() } else { 0 }),
    })
}

fn decode_channel(number: Number, stored: Value, numeric: Numeric) -> Value {
    let precision = Precision::of(numeric.width);
    let integer = match number.class {
        Class::Sint | Class::Snorm => number.signed(stored.bits),
        _ => stored.bits as i64,
    };
    match number.class {
        Class::Uint | Class::Sint => Value::derived(integer as u64 & numeric.mask(), [stored]),
        Class::Float if 8 * number.size == numeric.width as usize => stored,
        Class::Float => {
            Real::new(stored, Precision::of(8 * number.size as u32)).converted(precision).value()
        }
        Class::Unorm | Class::Snorm => {
            normalised(integer as f64, stored, number.scale(), precision)
        }
    }
}

fn normalised(integer: f64, stored: Value, scale: f64, precision: Precision) -> Value {
    let plain = Real::constant(integer, Precision::SINGLE);
    let (low, high) = match stored.doubt {
        Doubt::Rounded { low, high, .. } => (low, high),
        _ => (integer, integer),
    };
    let ratio =
        (plain.within(low, high) / plain.like(scale)).clamped(-1.0, 1.0).converted(precision);
    match stored.doubt {
        Doubt::None if integer == 0.0 || integer == scale => {
            Value::exact(precision.encode(integer / scale))
        }
        Doubt::None | Doubt::Rounded { .. } => ratio.value(),
        _ => Value { bits: ratio.value().bits, ..stored },
    }
}

fn decode_field(format: Format, field: PackedField, texel: Value, numeric: Numeric) -> Value {
    let (bits, precision) = (field.extract(texel.bits), Precision::of(numeric.width));
    let stored = Value::derived(bits, [texel]);
    match format.kind {
        FormatKind::PackedUnorm => normalised(bits as f64, stored, field.mask() as f64, precision),
        FormatKind::PackedFloat => {
            Value { bits: precision.encode(field.decode(format, bits)), ..stored }
        }
        _ => stored,
    }
}

/// `colour` has a scalar of the type `numeric` for each channel of the format.
pub(super) fn encode(format: Format, colour: &[Value; 4], numeric: Numeric) -> Stored {
    let fields = format.packed_fields();
    if fields.is_empty() {
        return colour[..format.channels]
            .iter()
            .map(|&value| encode_channel(format.number, value, numeric))
            .collect();
    }
    let (mut plain, mut low, mut high) = (0, 0, 0);
    let mut unsure = Stored::new();
    for (&field, &value) in fields.iter().zip(colour) {
        let channel = encode_field(format, field, value, numeric);
        let (least, most) = match channel.doubt {
            Doubt::Rounded { low, high, .. } if high - low <= 2.0 => (low as u64, high as u64),
            _ => {
                unsure.push(channel);
                (channel.bits, channel.bits)
            }
        };
        plain |= channel.bits << field.shift;
        low |= least << field.shift;
        high |= most << field.shift;
    }
    let texel = Value::derived(plain, unsure);
    Stored::from_elem(
        if texel.is_exact() { between(plain, low as f64, high as f64) } else { texel },
        1,
    )
}

pub(super) fn encode_channel(number: Number, value: Value, numeric: Numeric) -> Value {
    let real = || Real::new(value, Precision::of(numeric.width));
    match number.class {
        Class::Uint => fitted(value, value.bits <= number.mask(), value.bits.min(number.mask())),
        Class::Sint => {
            let (integer, most) = (numeric.sign_extend(value.bits), (number.mask() >> 1) as i64);
            let clamped = integer.clamp(-most - 1, most);
            fitted(value, clamped == integer, clamped as u64 & number.mask())
        }
        Class::Float if 8 * number.size == numeric.width as usize => value,
        Class::Float => real().converted(Precision::of(8 * number.size as u32)).value(),
        Class::Unorm => quantised(real(), 0.0, number.scale(), number.mask()),
        Class::Snorm => quantised(real(), -1.0, number.scale(), number.mask()),
    }
}

/// Vulkan does not say what is stored of an integer that is too large for its format.
fn fitted(value: Value, fits: bool, bits: u64) -> Value {
    Value::derived(bits, [value, if fits { Value::ZERO } else { Value::open(0) }])
}

/// A colour may round to either neighbour.
fn quantised(real: Real, least: f64, scale: f64, mask: u64) -> Value {
    let scaled = |number: f64| number.clamp(least, 1.0) * scale;
    let bits = scaled(real.plain).round_ties_even() as i64 as u64 & mask;
    match real.is_bounded() {
        true => between(bits, scaled(real.low).floor(), scaled(real.high).ceil()),
        false => unbounded(bits, real),
    }
}

fn encode_field(format: Format, field: PackedField, value: Value, numeric: Numeric) -> Value {
    let real = Real::new(value, Precision::of(numeric.width));
    match format.kind {
        FormatKind::PackedUnorm => quantised(real, 0.0, field.mask() as f64, field.mask()),
        FormatKind::PackedFloat => {
            let nearest = |number: f64| {
                let half =
                    f16::from_f64_const(number.clamp(0.0, f16::MAX.into())).to_bits() & 0x7fff;
                u64::from(half >> (15 - field.width))
            };
            let is_held = real.is_point() && field.decode(format, nearest(real.low)) == real.low;
            let slack = u64::from(!is_held);
            let high = (nearest(real.high) + slack).min(field.mask());
            // A denormal may be flushed, and rounding to a half may already have gone up.
            let low =
                if real.low < f16::MIN_POSITIVE.into() { 0 } else { nearest(real.low) - slack };
            match real.is_bounded() {
                true => between(nearest(real.plain), low as f64, high as f64),
                false => unbounded(nearest(real.plain), real),
            }
        }
        _ => fitted(value, value.bits <= field.mask(), value.bits.min(field.mask())),
    }
}
