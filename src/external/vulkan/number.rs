//! The numbers in buffers and texels, and the formats of images.

use ash::vk;
use half::f16;
use serde::{Deserialize, Serialize};
use spirv::ImageFormat;

use crate::ir::{Numeric, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Class {
    Uint,
    Sint,
    Float,
    Unorm,
    Snorm,
}

/// How one number is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Number {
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
    fn scale(self) -> f64 {
        match self.class {
            Class::Unorm => self.mask() as f64,
            Class::Snorm => (self.mask() >> 1) as f64,
            _ => 1.0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Format {
    raw: i32,
    pub channels: usize,
    pub number: Number,
}

impl Format {
    pub const COLOUR: Self = Self::new(vk::Format::R8G8B8A8_UNORM, 4, Class::Unorm, 1);
    /// Every device can sample this depth format and render to it.
    pub const DEPTH: Self = Self::new(vk::Format::D16_UNORM, 1, Class::Unorm, 2);

    const fn new(format: vk::Format, channels: usize, class: Class, size: usize) -> Self {
        Self { raw: format.as_raw(), channels, number: Number { class, size } }
    }

    pub fn vulkan(self) -> vk::Format {
        vk::Format::from_raw(self.raw)
    }

    pub fn texel_size(self) -> usize {
        self.channels * self.number.size
    }

    /// A format for a shader that only says what kind of number it reads or writes.
    pub fn for_class(class: Class) -> Self {
        match class {
            Class::Uint => Self::new(vk::Format::R32G32B32A32_UINT, 4, class, 4),
            Class::Sint => Self::new(vk::Format::R32G32B32A32_SINT, 4, class, 4),
            _ => Self::COLOUR,
        }
    }

    /// The format that an image type names. A packed texel counts as one integer.
    pub fn declared(format: ImageFormat) -> Option<Self> {
        use {Class::*, ImageFormat::*, vk::Format as Vk};
        let (format, channels, class, size) = match format {
            Unknown => return None,
            Rgba32f => (Vk::R32G32B32A32_SFLOAT, 4, Float, 4),
            Rgba16f => (Vk::R16G16B16A16_SFLOAT, 4, Float, 2),
            Rg32f => (Vk::R32G32_SFLOAT, 2, Float, 4),
            Rg16f => (Vk::R16G16_SFLOAT, 2, Float, 2),
            R32f => (Vk::R32_SFLOAT, 1, Float, 4),
            R16f => (Vk::R16_SFLOAT, 1, Float, 2),
            Rgba16 => (Vk::R16G16B16A16_UNORM, 4, Unorm, 2),
            Rgba8 => (Vk::R8G8B8A8_UNORM, 4, Unorm, 1),
            Rg16 => (Vk::R16G16_UNORM, 2, Unorm, 2),
            Rg8 => (Vk::R8G8_UNORM, 2, Unorm, 1),
            R16 => (Vk::R16_UNORM, 1, Unorm, 2),
            R8 => (Vk::R8_UNORM, 1, Unorm, 1),
            Rgba16Snorm => (Vk::R16G16B16A16_SNORM, 4, Snorm, 2),
            Rgba8Snorm => (Vk::R8G8B8A8_SNORM, 4, Snorm, 1),
            Rg16Snorm => (Vk::R16G16_SNORM, 2, Snorm, 2),
            Rg8Snorm => (Vk::R8G8_SNORM, 2, Snorm, 1),
            R16Snorm => (Vk::R16_SNORM, 1, Snorm, 2),
            R8Snorm => (Vk::R8_SNORM, 1, Snorm, 1),
            Rgba32i => (Vk::R32G32B32A32_SINT, 4, Sint, 4),
            Rgba16i => (Vk::R16G16B16A16_SINT, 4, Sint, 2),
            Rgba8i => (Vk::R8G8B8A8_SINT, 4, Sint, 1),
            Rg32i => (Vk::R32G32_SINT, 2, Sint, 4),
            Rg16i => (Vk::R16G16_SINT, 2, Sint, 2),
            Rg8i => (Vk::R8G8_SINT, 2, Sint, 1),
            R64i => (Vk::R64_SINT, 1, Sint, 8),
            R32i => (Vk::R32_SINT, 1, Sint, 4),
            R16i => (Vk::R16_SINT, 1, Sint, 2),
            R8i => (Vk::R8_SINT, 1, Sint, 1),
            Rgba32ui => (Vk::R32G32B32A32_UINT, 4, Uint, 4),
            Rgba16ui => (Vk::R16G16B16A16_UINT, 4, Uint, 2),
            Rgba8ui => (Vk::R8G8B8A8_UINT, 4, Uint, 1),
            Rg32ui => (Vk::R32G32_UINT, 2, Uint, 4),
            Rg16ui => (Vk::R16G16_UINT, 2, Uint, 2),
            Rg8ui => (Vk::R8G8_UINT, 2, Uint, 1),
            R64ui => (Vk::R64_UINT, 1, Uint, 8),
            R32ui => (Vk::R32_UINT, 1, Uint, 4),
            R16ui => (Vk::R16_UINT, 1, Uint, 2),
            R8ui => (Vk::R8_UINT, 1, Uint, 1),
            R11fG11fB10f => (Vk::B10G11R11_UFLOAT_PACK32, 1, Uint, 4),
            Rgb10A2 => (Vk::A2B10G10R10_UNORM_PACK32, 1, Uint, 4),
            Rgb10a2ui => (Vk::A2B10G10R10_UINT_PACK32, 1, Uint, 4),
        };
        Some(Self::new(format, channels, class, size))
    }
}
