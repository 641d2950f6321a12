//! The scene's formats, as Vulkan numbers them.

use ash::vk;

use crate::scene::format::{Format, FormatKind};
use crate::scene::number::Class;

pub(super) fn vulkan_format(format: Format) -> vk::Format {
    use {Class::*, vk::Format as Vk};
    match format.kind {
        FormatKind::Depth => Vk::D16_UNORM,
        FormatKind::PackedFloat => Vk::B10G11R11_UFLOAT_PACK32,
        FormatKind::PackedUnorm => Vk::A2B10G10R10_UNORM_PACK32,
        FormatKind::PackedUint => Vk::A2B10G10R10_UINT_PACK32,
        FormatKind::Plain => match (format.channels, format.number.class, format.number.size) {
            (4, Float, 4) => Vk::R32G32B32A32_SFLOAT,
            (4, Float, 2) => Vk::R16G16B16A16_SFLOAT,
            (4, Float, 8) => Vk::R64G64B64A64_SFLOAT,
            (2, Float, 8) => Vk::R64G64_SFLOAT,
            (4, Sint, 8) => Vk::R64G64B64A64_SINT,
            (2, Sint, 8) => Vk::R64G64_SINT,
            (4, Uint, 8) => Vk::R64G64B64A64_UINT,
            (2, Uint, 8) => Vk::R64G64_UINT,
            (2, Float, 4) => Vk::R32G32_SFLOAT,
            (2, Float, 2) => Vk::R16G16_SFLOAT,
            (1, Float, 4) => Vk::R32_SFLOAT,
            (1, Float, 2) => Vk::R16_SFLOAT,
            (4, Unorm, 2) => Vk::R16G16B16A16_UNORM,
            (4, Unorm, 1) => Vk::R8G8B8A8_UNORM,
            (2, Unorm, 2) => Vk::R16G16_UNORM,
            (2, Unorm, 1) => Vk::R8G8_UNORM,
            (1, Unorm, 2) => Vk::R16_UNORM,
            (1, Unorm, 1) => Vk::R8_UNORM,
            (4, Snorm, 2) => Vk::R16G16B16A16_SNORM,
            (4, Snorm, 1) => Vk::R8G8B8A8_SNORM,
            (2, Snorm, 2) => Vk::R16G16_SNORM,
            (2, Snorm, 1) => Vk::R8G8_SNORM,
            (1, Snorm, 2) => Vk::R16_SNORM,
            (1, Snorm, 1) => Vk::R8_SNORM,
            (4, Sint, 4) => Vk::R32G32B32A32_SINT,
            (4, Sint, 2) => Vk::R16G16B16A16_SINT,
            (4, Sint, 1) => Vk::R8G8B8A8_SINT,
            (2, Sint, 4) => Vk::R32G32_SINT,
            (2, Sint, 2) => Vk::R16G16_SINT,
            (2, Sint, 1) => Vk::R8G8_SINT,
            (1, Sint, 8) => Vk::R64_SINT,
            (1, Sint, 4) => Vk::R32_SINT,
            (1, Sint, 2) => Vk::R16_SINT,
            (1, Sint, 1) => Vk::R8_SINT,
            (4, Uint, 4) => Vk::R32G32B32A32_UINT,
            (4, Uint, 2) => Vk::R16G16B16A16_UINT,
            (4, Uint, 1) => Vk::R8G8B8A8_UINT,
            (2, Uint, 4) => Vk::R32G32_UINT,
            (2, Uint, 2) => Vk::R16G16_UINT,
            (2, Uint, 1) => Vk::R8G8_UINT,
            (1, Uint, 8) => Vk::R64_UINT,
            (1, Uint, 4) => Vk::R32_UINT,
            (1, Uint, 2) => Vk::R16_UINT,
            (1, Uint, 1) => Vk::R8_UINT,
            _ => Vk::UNDEFINED,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_has_the_name_of_its_vulkan_format() {
        let declared =
            (0..64).filter_map(spirv::ImageFormat::from_u32).filter_map(Format::declared);
        for format in declared.chain([Format::DEPTH]) {
            assert_eq!(format.to_string(), format!("{:?}", vulkan_format(format)));
        }
    }
}
