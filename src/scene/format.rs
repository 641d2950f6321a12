//! The formats of images and texel buffers.

use std::fmt;

use half::f16;
use serde::{Deserialize, Serialize};
use spirv::ImageFormat;

use super::number::{Class, Number};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Format {
    pub kind: FormatKind,
    /// The numbers in a texel. A packed texel counts as one integer.
    pub channels: usize,
    pub number: Number,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum FormatKind {
    /// Red, green, blue and alpha, as far as there are channels.
    Plain,
    Depth,
    PackedFloat,
    PackedUnorm,
    PackedUint,
}

/// One channel of a packed texel. A greater integer in it stands for a greater number.
#[derive(Clone, Copy)]
pub(crate) struct PackedField {
    pub shift: u32,
    pub width: u32,
}

impl PackedField {
    pub fn mask(self) -> u64 {
        (1 << self.width) - 1
    }

    pub fn extract(self, texel: u64) -> u64 {
        texel >> self.shift & self.mask()
    }

    pub fn decode(self, format: Format, bits: u64) -> f64 {
        match format.kind {
            // A half without its sign and its last bits.
            FormatKind::PackedFloat => f16::from_bits((bits << (15 - self.width)) as u16).into(),
            FormatKind::PackedUnorm => bits as f64 / self.mask() as f64,
            _ => bits as f64,
        }
    }
}

impl Format {
    pub const COLOUR: Self = Self::plain(4, Class::Unorm, 1);
    /// Every device can sample this depth format and render to it.
    pub const DEPTH: Self = Self { kind: FormatKind::Depth, ..Self::plain(1, Class::Unorm, 2) };

    const fn plain(channels: usize, class: Class, size: usize) -> Self {
        Self { kind: FormatKind::Plain, channels, number: Number { class, size } }
    }

    pub fn texel_size(self) -> usize {
        self.channels * self.number.size
    }

    /// Red, green, blue and perhaps alpha; empty unless the format is packed.
    pub fn packed_fields(self) -> &'static [PackedField] {
        const fn field(shift: u32, width: u32) -> PackedField {
            PackedField { shift, width }
        }
        match self.kind {
            FormatKind::Plain | FormatKind::Depth => &[],
            FormatKind::PackedFloat => const { &[field(0, 11), field(11, 11), field(22, 10)] },
            _ => const { &[field(0, 10), field(10, 10), field(20, 10), field(30, 2)] },
        }
    }

    /// A format for a shader that only says what kind of number it reads or writes.
    pub fn for_class(class: Class) -> Self {
        match class {
            Class::Uint | Class::Sint => Self::plain(4, class, 4),
            _ => Self::COLOUR,
        }
    }

    /// The format that an image type names.
    pub fn declared(format: ImageFormat) -> Option<Self> {
        use {Class::*, ImageFormat::*};
        let packed = |kind| Self { kind, ..Self::plain(1, Uint, 4) };
        Some(match format {
            Unknown => return None,
            Rgba32f => Self::plain(4, Float, 4),
            Rgba16f => Self::plain(4, Float, 2),
            Rg32f => Self::plain(2, Float, 4),
            Rg16f => Self::plain(2, Float, 2),
            R32f => Self::plain(1, Float, 4),
            R16f => Self::plain(1, Float, 2),
            Rgba16 => Self::plain(4, Unorm, 2),
            Rgba8 => Self::plain(4, Unorm, 1),
            Rg16 => Self::plain(2, Unorm, 2),
            Rg8 => Self::plain(2, Unorm, 1),
            R16 => Self::plain(1, Unorm, 2),
            R8 => Self::plain(1, Unorm, 1),
            Rgba16Snorm => Self::plain(4, Snorm, 2),
            Rgba8Snorm => Self::plain(4, Snorm, 1),
            Rg16Snorm => Self::plain(2, Snorm, 2),
            Rg8Snorm => Self::plain(2, Snorm, 1),
            R16Snorm => Self::plain(1, Snorm, 2),
            R8Snorm => Self::plain(1, Snorm, 1),
            Rgba32i => Self::plain(4, Sint, 4),
            Rgba16i => Self::plain(4, Sint, 2),
            Rgba8i => Self::plain(4, Sint, 1),
            Rg32i => Self::plain(2, Sint, 4),
            Rg16i => Self::plain(2, Sint, 2),
            Rg8i => Self::plain(2, Sint, 1),
            R64i => Self::plain(1, Sint, 8),
            R32i => Self::plain(1, Sint, 4),
            R16i => Self::plain(1, Sint, 2),
            R8i => Self::plain(1, Sint, 1),
            Rgba32ui => Self::plain(4, Uint, 4),
            Rgba16ui => Self::plain(4, Uint, 2),
            Rgba8ui => Self::plain(4, Uint, 1),
            Rg32ui => Self::plain(2, Uint, 4),
            Rg16ui => Self::plain(2, Uint, 2),
            Rg8ui => Self::plain(2, Uint, 1),
            R64ui => Self::plain(1, Uint, 8),
            R32ui => Self::plain(1, Uint, 4),
            R16ui => Self::plain(1, Uint, 2),
            R8ui => Self::plain(1, Uint, 1),
            R11fG11fB10f => packed(FormatKind::PackedFloat),
            Rgb10A2 => packed(FormatKind::PackedUnorm),
            Rgb10a2ui => packed(FormatKind::PackedUint),
        })
    }
}

/// Vulkan's name for it.
impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letters = match self.kind {
            FormatKind::Plain => &"RGBA"[..self.channels],
            FormatKind::Depth => "D",
            FormatKind::PackedFloat => return f.write_str("B10G11R11_UFLOAT_PACK32"),
            FormatKind::PackedUnorm => return f.write_str("A2B10G10R10_UNORM_PACK32"),
            FormatKind::PackedUint => return f.write_str("A2B10G10R10_UINT_PACK32"),
        };
        letters.chars().try_for_each(|letter| write!(f, "{letter}{}", 8 * self.number.size))?;
        f.write_str(match self.number.class {
            Class::Uint => "_UINT",
            Class::Sint => "_SINT",
            Class::Float => "_SFLOAT",
            Class::Unorm => "_UNORM",
            Class::Snorm => "_SNORM",
        })
    }
}
