//! Builds the acceleration structure that ray queries traverse.

use ash::khr::acceleration_structure;
use ash::vk::{self, AccelerationStructureTypeKHR as Level, BufferUsageFlags as Usage};

use super::Step;
use super::commands::Recorder;
use super::device::Gpu;
use crate::scene::setup::Triangle;

/// The largest alignment that a device may ask of scratch memory.
const ALIGNMENT: u64 = 256;

/// One instance of the triangles, which are not opaque.
pub(super) fn build(gpu: &Gpu, triangles: &[Triangle]) -> Step<vk::AccelerationStructureKHR> {
    let builder = Builder {
        gpu,
        api: acceleration_structure::Device::new(&gpu.adapter.instance, &gpu.device),
    };
    let coordinates = triangles.as_flattened().as_flattened();
    let vertices: Vec<u8> = coordinates.iter().flat_map(|number| number.to_le_bytes()).collect();
    let mesh = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
        .vertex_format(vk::Format::R32G32B32_SFLOAT)
        .vertex_data(builder.input(&vertices)?)
        .vertex_stride(size_of::<[f32; 3]>() as u64)
        .max_vertex(triangles.len() as u32 * 3 - 1)
        .index_type(vk::IndexType::NONE_KHR);
    // So that a shader which counts its candidates is deterministic.
    let geometry = vk::AccelerationStructureGeometryKHR::default()
        .geometry_type(vk::GeometryTypeKHR::TRIANGLES)
        .geometry(vk::AccelerationStructureGeometryDataKHR { triangles: mesh })
        .flags(vk::GeometryFlagsKHR::NO_DUPLICATE_ANY_HIT_INVOCATION);
    let bottom = builder.level(Level::BOTTOM_LEVEL, geometry, triangles.len() as u32)?;

    let info =
        vk::AccelerationStructureDeviceAddressInfoKHR::default().acceleration_structure(bottom);
    // SAFETY: the structure's buffer has memory and an address.
    let address = unsafe { builder.api.get_acceleration_structure_device_address(&info) };
    let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default()
        .data(builder.input(&instance_of(address))?);
    let geometry = vk::AccelerationStructureGeometryKHR::default()
        .geometry_type(vk::GeometryTypeKHR::INSTANCES)
        .geometry(vk::AccelerationStructureGeometryDataKHR { instances });
    builder.level(Level::TOP_LEVEL, geometry, 1)
}

/// A VkAccelerationStructureInstanceKHR that is not transformed, and that every ray sees.
fn instance_of(address: u64) -> Vec<u8> {
    let identity = (0..12).map(|index| if index % 5 == 0 { 1f32.to_bits() } else { 0 });
    let words = identity.chain([0xff << 24, 0]);
    words.flat_map(u32::to_le_bytes).chain(address.to_le_bytes()).collect()
}

struct Builder<'a> {
    gpu: &'a Gpu,
    api: acceleration_structure::Device,
}

impl Builder<'_> {
    fn input(&self, bytes: &[u8]) -> Step<vk::DeviceOrHostAddressConstKHR> {
        let usage =
            Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR | Usage::SHADER_DEVICE_ADDRESS;
        let device_address = self.gpu.address(&self.gpu.host_buffer(bytes, usage)?);
        Ok(vk::DeviceOrHostAddressConstKHR { device_address })
    }

    fn level(
        &self,
        level: Level,
        geometry: vk::AccelerationStructureGeometryKHR<'_>,
        count: u32,
    ) -> Step<vk::AccelerationStructureKHR> {
        let geometries = [geometry];
        let build = vk::AccelerationStructureBuildGeometryInfoKHR::default()
            .ty(level)
            .geometries(&geometries);
        let mut sizes = vk::AccelerationStructureBuildSizesInfoKHR::default();
        let on_device = vk::AccelerationStructureBuildTypeKHR::DEVICE;
        // SAFETY: there is one count for the one geometry.
        unsafe {
            self.api.get_acceleration_structure_build_sizes(on_device, &build, &[count], &mut sizes)
        };
        let zeroed = |size: u64, usage| {
            self.gpu.host_buffer(&vec![0; size as usize], usage | Usage::SHADER_DEVICE_ADDRESS)
        };
        let size = sizes.acceleration_structure_size;
        let storage = zeroed(size, Usage::ACCELERATION_STRUCTURE_STORAGE_KHR)?;
        let scratch = zeroed(sizes.build_scratch_size + ALIGNMENT, Usage::STORAGE_BUFFER)?;
        let device_address = self.gpu.address(&scratch).next_multiple_of(ALIGNMENT);
        let info = vk::AccelerationStructureCreateInfoKHR::default()
            .buffer(storage.handle)
            .size(size)
            .ty(level);
        // SAFETY: the buffer has the usage, and the size that the device asked for.
        let structure = unsafe { self.api.create_acceleration_structure(&info, None) }?;

        let build = build
            .dst_acceleration_structure(structure)
            .scratch_data(vk::DeviceOrHostAddressKHR { device_address });
        let range = [vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(count)];
        let recorder = Recorder::begin(self.gpu)?;
        // SAFETY: the inputs hold `count` primitives, and the scratch memory is large enough.
        unsafe { self.api.cmd_build_acceleration_structures(recorder.buffer, &[build], &[&range]) };
        recorder.finish()?;
        Ok(structure)
    }
}
