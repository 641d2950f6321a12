//! What a job or a scene file says of a shader's inputs, in the words of its author.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context as _, Result};
use serde::de::{self, Deserialize, Deserializer, SeqAccess, Visitor};

use super::number::{Class, Number};
use super::setup::Slot;

/// The most numbers that one buffer or texture can be given.
pub(crate) const MAX_NUMBERS: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct Description {
    pub choices: Choices,
    pub buffers: Vec<Buffer>,
    pub textures: Vec<Texture>,
    pub uniforms: Vec<Uniform>,
}

/// What flags can choose too.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Choices {
    pub entry_point: Option<String>,
    pub workgroups: Option<[u32; 3]>,
    pub size: Option<[u32; 2]>,
    /// With no `size`, whether the shader was written for a larger picture than the default.
    pub may_grow: bool,
    pub specialization: BTreeMap<u32, String>,
}

pub(crate) enum Address {
    /// With an index, for an array of descriptors.
    Slot(Slot, u32),
    /// Of the variable, or of its block.
    Name(String, u32),
    PushConstants,
}

pub(crate) struct Buffer {
    pub address: Address,
    /// Of its runtime array.
    pub length: Option<u32>,
    /// For all of it.
    pub values: Option<Values>,
    /// By name or index. These go before `values`.
    pub members: BTreeMap<String, Values>,
}

pub(crate) struct Texture {
    pub address: Address,
    /// The width, the height, and the depth or the number of layers.
    pub size: Option<[u32; 3]>,
    pub texels: Texels,
}

pub(crate) enum Texels {
    Values(Values),
    /// Of a picture: red, green, blue and alpha.
    Colours(Vec<[u8; 4]>),
}

/// A member of some uniform or push-constant block, which the shader need not have.
pub(crate) struct Uniform {
    pub name: String,
    /// Where to look in a module that has no names.
    pub block: Option<Address>,
    pub values: Values,
}

#[derive(Clone)]
pub(crate) enum Values {
    /// The same for every number.
    Every(Literal),
    List(Vec<Literal>),
}

#[derive(Clone, Copy)]
pub(crate) enum Literal {
    Integer(i128),
    Float(f64),
    /// Stored as they are, whatever the type.
    Bits(u64),
}

impl Literal {
    pub(super) fn encode(self, number: Number) -> Result<u64> {
        let of_integer = |value: i128| {
            let bits = value as u64 & number.mask();
            let is_signed = number.class == Class::Sint;
            let stored = if is_signed { number.signed(bits).into() } else { i128::from(bits) };
            (stored == value).then_some(bits)
        };
        let of_float = |value: f64| {
            let bits = number.encode(value);
            let fits = match number.class {
                Class::Unorm => (0.0..=1.0).contains(&value),
                Class::Snorm => (-1.0..=1.0).contains(&value),
                _ => number.decode(bits).is_finite() == value.is_finite(),
            };
            fits.then_some(bits)
        };
        let bits = match (self, number.is_integer()) {
            (Self::Bits(bits), _) => (bits <= number.mask()).then_some(bits),
            (Self::Integer(value), true) => of_integer(value),
            (Self::Float(value), true) => {
                of_integer(value as i128).filter(|_| value.fract() == 0.0)
            }
            (Self::Integer(value), false) => of_float(value as f64),
            (Self::Float(value), false) => of_float(value),
        };
        let kind = match number.class {
            Class::Uint => "an unsigned integer",
            Class::Sint => "a signed integer",
            Class::Float => "a float",
            Class::Unorm => "a fraction from 0 to 1",
            Class::Snorm => "a fraction from -1 to 1",
        };
        bits.with_context(|| format!("{self} does not fit {kind}, of {} bits", 8 * number.size))
    }

    /// The plainest that gives these bits again.
    pub(super) fn of(number: Number, bits: u64) -> Self {
        let value = number.decode(bits);
        let plain = match number.class {
            Class::Uint => Self::Integer(bits.into()),
            Class::Sint => Self::Integer(number.signed(bits).into()),
            _ if number.size == 8 => Self::Float(value),
            _ => Self::Float((value as f32).to_string().parse().unwrap_or(value)),
        };
        // TOML's integers are signed.
        let is_portable = value.is_finite() && (number.class != Class::Uint || bits >> 63 == 0);
        let is_exact = plain.encode(number).is_ok_and(|again| again == bits);
        if is_portable && is_exact { plain } else { Self::Bits(bits) }
    }
}

/// As TOML spells it.
impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Integer(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Bits(bits) => write!(f, "\"{bits:#x}\""),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Slot(slot, 0) => write!(f, "{slot}"),
            Self::Slot(slot, element) => write!(f, "{slot} element {element}"),
            Self::Name(name, _) => write!(f, "{name:?}"),
            Self::PushConstants => f.write_str("the push constants"),
        }
    }
}

impl<'de> Deserialize<'de> for Values {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValuesVisitor)
    }
}

struct ValuesVisitor;

impl<'de> Visitor<'de> for ValuesVisitor {
    type Value = Values;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number, a list of numbers, or bits such as \"0x7fc00000\"")
    }

    fn visit_bool<E>(self, value: bool) -> Result<Values, E> {
        Ok(Values::Every(Literal::Integer(value.into())))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Values, E> {
        Ok(Values::Every(Literal::Integer(value.into())))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Values, E> {
        Ok(Values::Every(Literal::Integer(value.into())))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Values, E> {
        Ok(Values::Every(Literal::Float(value)))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Values, E> {
        let bits = text.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
        let bits = bits.ok_or_else(|| E::invalid_value(de::Unexpected::Str(text), &self))?;
        Ok(Values::Every(Literal::Bits(bits)))
    }

    /// Inner lists only group the numbers for the reader.
    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Values, A::Error> {
        let mut all = Vec::new();
        while let Some(item) = items.next_element()? {
            match item {
                Values::Every(literal) => all.push(literal),
                Values::List(literals) => all.extend(literals),
            }
        }
        Ok(Values::List(all))
    }
}
