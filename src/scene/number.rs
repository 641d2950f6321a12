//! The numbers in buffers and texels.

use half::f16;
use serde::{Deserialize, Serialize};

use crate::ir::{Numeric, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Class {
    Uint,
    Sint,
    Float,
    Unorm,
    Snorm,
}

/// How one number is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Number {
    pub class: Class,
    /// In bytes: 1, 2, 4 or 8.
    pub size: usize,
}

impl Number {
    pub const UINT: Self = Self { class: Class::Uint, size: 4 };

    /// The storage of one lane; `None` for booleans and for widths that Vulkan lacks.
    pub fn of(numeric: Numeric) -> Option<Self> {
        let class = match (numeric.scalar, numeric.width) {
            (Scalar::Float, 16 | 32 | 64) => Class::Float,
            (Scalar::Int { signed: true }, 8 | 16 | 32 | 64) => Class::Sint,
            (Scalar::Int { signed: false }, 8 | 16 | 32 | 64) => Class::Uint,
            _ => return None,
        };
        Some(Self { class, size: numeric.width as usize / 8 })
    }

    pub fn is_integer(self) -> bool {
        matches!(self.class, Class::Uint | Class::Sint)
    }

    pub fn load(self, bytes: &[u8], offset: usize) -> u64 {
        let mut bits = [0; 8];
        bits[..self.size].copy_from_slice(&bytes[offset..offset + self.size]);
        u64::from_le_bytes(bits)
    }

    pub fn store(self, bytes: &mut [u8], offset: usize, bits: u64) {
        bytes[offset..offset + self.size].copy_from_slice(&bits.to_le_bytes()[..self.size]);
    }

    pub fn signed(self, bits: u64) -> i64 {
        (bits << self.unused_bits()) as i64 >> self.unused_bits()
    }

    pub fn decode(self, bits: u64) -> f64 {
        match (self.class, self.size) {
            (Class::Float, 2) => f16::from_bits(bits as u16).into(),
            (Class::Float, 4) => f32::from_bits(bits as u32).into(),
            (Class::Float, _) => f64::from_bits(bits),
            (Class::Uint | Class::Unorm, _) => bits as f64 / self.scale(),
            (Class::Sint | Class::Snorm, _) => self.signed(bits) as f64 / self.scale(),
        }
    }

    pub fn encode(self, value: f64) -> u64 {
        match (self.class, self.size) {
            (Class::Float, 2) => f16::from_f64(value).to_bits().into(),
            (Class::Float, 4) => (value as f32).to_bits().into(),
            (Class::Float, _) => value.to_bits(),
            _ => (value * self.scale()).round() as i64 as u64 & self.mask(),
        }
    }

    /// The stored value as text; normalised numbers are shown as the integers that hold them.
    pub fn show(self, bits: u64) -> String {
        match (self.class, self.size) {
            (Class::Uint | Class::Unorm, _) => bits.to_string(),
            (Class::Sint | Class::Snorm, _) => self.signed(bits).to_string(),
            (Class::Float, 8) => format!("{:?}", self.decode(bits)),
            (Class::Float, _) => format!("{:?}", self.decode(bits) as f32),
        }
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> self.unused_bits()
    }

    fn unused_bits(self) -> usize {
        64 - 8 * self.size
    }

    /// The integer that stands for 1.
    pub fn scale(self) -> f64 {
        match self.class {
            Class::Unorm => self.mask() as f64,
            Class::Snorm => (self.mask() >> 1) as f64,
            _ => 1.0,
        }
    }
}
