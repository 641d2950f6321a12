//! Creates the buffers and images of a scene.

use ash::vk;

use super::device::{Adapter, Gpu};
use super::formats::vulkan_format;
use super::{Step, acceleration};
use crate::scene::format::Format;
use crate::scene::setup::{Buffer, Image, Resource, Role, Scene, Shape};
use crate::vulkan::job::Reply;

/// A buffer in coherent memory that stays mapped.
pub(super) struct HostBuffer {
    pub handle: vk::Buffer,
    /// Null unless it is a texel buffer.
    pub view: vk::BufferView,
    memory: *mut u8,
    size: usize,
    /// With the padding that the device asked for.
    allocated: usize,
}

pub(super) struct DeviceImage {
    pub handle: vk::Image,
    pub view: vk::ImageView,
    pub range: vk::ImageSubresourceRange,
    /// Holds the texels before and after the run.
    pub staging: HostBuffer,
}

pub(super) struct Resources {
    pub buffers: Vec<HostBuffer>,
    pub images: Vec<DeviceImage>,
    pub structure: Option<vk::AccelerationStructureKHR>,
}

impl Resources {
    pub fn create(gpu: &Gpu, scene: &Scene) -> Step<Self> {
        let has_addresses = scene.needs_buffer_addresses();
        let buffers = scene.buffers.iter().map(|buffer| gpu.shader_buffer(buffer, has_addresses));
        let buffers = buffers.collect::<Step<_>>()?;
        let images = scene.images.iter().map(|image| gpu.image(image)).collect::<Step<_>>()?;
        let has_structure = !scene.triangles.is_empty();
        let structure = has_structure.then(|| acceleration::build(gpu, &scene.triangles));
        Ok(Self { buffers, images, structure: structure.transpose()? })
    }

    /// Gives everything the contents that a run starts from.
    pub fn reset(&mut self, gpu: &Gpu, scene: &Scene) {
        for (index, buffer) in scene.buffers.iter().enumerate() {
            self.buffers[index].fill(&buffer.bytes);
            for &(offset, pointee) in buffer.pointers.iter() {
                let address = gpu.address(&self.buffers[pointee]).to_le_bytes();
                self.buffers[index].bytes_mut()[offset..][..8].copy_from_slice(&address);
            }
        }
        for (made, image) in self.images.iter_mut().zip(&scene.images) {
            made.staging.fill(&image.texels);
        }
    }

    /// For use once the device is idle.
    pub fn contents(&self, resource: Resource) -> Vec<u8> {
        match resource {
            Resource::Buffer(index) => self.buffers[index].bytes().to_vec(),
            Resource::Image(index) => self.images[index].staging.bytes().to_vec(),
        }
    }
}

impl HostBuffer {
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: `size` initialised bytes stay mapped, and the device only uses them while
        // `Recorder::finish` waits for it.
        unsafe { std::slice::from_raw_parts(self.memory, self.size) }
    }

    /// Starts it with `bytes`, and clears the rest. A read just out of bounds may see the padding.
    pub fn fill(&mut self, bytes: &[u8]) {
        // SAFETY: as in `bytes_mut`; the whole allocation is mapped.
        unsafe { self.memory.write_bytes(0, self.allocated) };
        self.bytes_mut()[..bytes.len()].copy_from_slice(bytes);
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `bytes`, and nothing else points to this mapping.
        unsafe { std::slice::from_raw_parts_mut(self.memory, self.size) }
    }
}

fn unusable(format: Format) -> Reply {
    Reply::Unsupported(format!("the device cannot make its {format} image"))
}

impl Gpu {
    fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        wanted: vk::MemoryPropertyFlags,
        has_address: bool,
    ) -> Step<vk::DeviceMemory> {
        let Adapter { instance, physical, .. } = &self.adapter;
        // SAFETY: the handle came from this instance.
        let memory = unsafe { instance.get_physical_device_memory_properties(*physical) };
        let mut types = (0..).zip(memory.memory_types_as_slice());
        let (index, _) = types
            .find(|(i, t)| {
                needs.memory_type_bits >> i & 1 == 1u32 && t.property_flags.contains(wanted)
            })
            .ok_or_else(|| Reply::Failed("the device has no suitable memory".to_owned()))?;
        let mut flags = vk::MemoryAllocateFlagsInfo::default();
        if has_address {
            flags.flags = vk::MemoryAllocateFlags::DEVICE_ADDRESS;
        }
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(index)
            .push_next(&mut flags);
        // SAFETY: the size and type are ones that the device asked for.
        Ok(unsafe { self.device.allocate_memory(&info, None) }?)
    }

    /// The buffer must have been made with the usage for this.
    pub fn address(&self, buffer: &HostBuffer) -> u64 {
        let info = vk::BufferDeviceAddressInfo::default().buffer(buffer.handle);
        // SAFETY: a buffer has that usage only if the feature is on and its memory has the flag.
        unsafe { self.device.get_buffer_device_address(&info) }
    }

    /// `bytes` is never empty.
    pub fn host_buffer(&self, bytes: &[u8], usage: vk::BufferUsageFlags) -> Step<HostBuffer> {
        let info = vk::BufferCreateInfo::default().size(bytes.len() as u64).usage(usage);
        let mappable =
            vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let has_address = usage.contains(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS);
        // SAFETY: the memory is new, meets the buffer's needs and is at least as long as `bytes`.
        let mut buffer = unsafe {
            let handle = self.device.create_buffer(&info, None)?;
            let needs = self.device.get_buffer_memory_requirements(handle);
            let memory = self.allocate(needs, mappable, has_address)?;
            self.device.bind_buffer_memory(handle, memory, 0)?;
            let flags = vk::MemoryMapFlags::empty();
            let memory = self.device.map_memory(memory, 0, vk::WHOLE_SIZE, flags)?.cast::<u8>();
            let (size, allocated) = (bytes.len(), needs.size as usize);
            HostBuffer { handle, view: vk::BufferView::null(), memory, size, allocated }
        };
        buffer.fill(bytes);
        Ok(buffer)
    }

    fn shader_buffer(&self, buffer: &Buffer, has_address: bool) -> Step<HostBuffer> {
        use vk::{BufferUsageFlags as Usage, FormatFeatureFlags as Can};
        let Some(format) = buffer.texel_format else {
            let mut usage = Usage::UNIFORM_BUFFER | Usage::STORAGE_BUFFER;
            if has_address {
                usage |= Usage::SHADER_DEVICE_ADDRESS;
            }
            return self.host_buffer(&buffer.bytes, usage);
        };
        let can = self.adapter.format_properties(vulkan_format(format));
        if !can.buffer_features.contains(Can::UNIFORM_TEXEL_BUFFER | Can::STORAGE_TEXEL_BUFFER) {
            return Err(unusable(format));
        }
        let usage = Usage::UNIFORM_TEXEL_BUFFER | Usage::STORAGE_TEXEL_BUFFER;
        let host = self.host_buffer(&buffer.bytes, usage)?;
        let info = vk::BufferViewCreateInfo::default()
            .buffer(host.handle)
            .format(vulkan_format(format))
            .range(vk::WHOLE_SIZE);
        // SAFETY: the buffer has memory and the usage, and the format allows it.
        Ok(HostBuffer { view: unsafe { self.device.create_buffer_view(&info, None) }?, ..host })
    }

    fn image(&self, image: &Image) -> Step<DeviceImage> {
        let info = image_info(image);
        self.check_image(&info).ok_or_else(|| unusable(image.format))?;
        let is_depth = image.format == Format::DEPTH;
        let range = vk::ImageSubresourceRange::default()
            .aspect_mask(if is_depth {
                vk::ImageAspectFlags::DEPTH
            } else {
                vk::ImageAspectFlags::COLOR
            })
            .level_count(1)
            .layer_count(image.layers);
        let view = vk::ImageViewCreateInfo::default()
            .view_type(view_type(image))
            .format(info.format)
            .subresource_range(range);
        // SAFETY: the device allows such an image, and it has memory before it has a view.
        let (handle, view) = unsafe {
            let handle = self.device.create_image(&info, None)?;
            let needs = self.device.get_image_memory_requirements(handle);
            let memory = self.allocate(needs, vk::MemoryPropertyFlags::empty(), false)?;
            self.device.bind_image_memory(handle, memory, 0)?;
            (handle, self.device.create_image_view(&view.image(handle), None)?)
        };
        let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        Ok(DeviceImage { handle, view, range, staging: self.host_buffer(&image.texels, usage)? })
    }

    fn check_image(&self, info: &vk::ImageCreateInfo<'_>) -> Option<()> {
        let &vk::ImageCreateInfo { format, image_type, tiling, usage, flags, extent, .. } = info;
        // SAFETY: the handle came from this instance.
        let allowed = unsafe {
            self.adapter.instance.get_physical_device_image_format_properties(
                self.adapter.physical,
                format,
                image_type,
                tiling,
                usage,
                flags,
            )
        };
        let allowed = allowed.ok()?;
        let fits = extent.width <= allowed.max_extent.width
            && extent.height <= allowed.max_extent.height
            && info.array_layers <= allowed.max_array_layers;
        (fits && allowed.sample_counts.contains(info.samples)).then_some(())
    }
}

fn image_info(image: &Image) -> vk::ImageCreateInfo<'static> {
    use vk::{ImageCreateFlags as Flags, ImageUsageFlags as Usage, SampleCountFlags as Samples};
    let usage = match image.role {
        Role::Sampled => Usage::SAMPLED,
        Role::Storage => Usage::STORAGE,
        Role::InputAttachment => Usage::INPUT_ATTACHMENT,
        Role::Target if image.format == Format::DEPTH => Usage::DEPTH_STENCIL_ATTACHMENT,
        Role::Target => Usage::COLOR_ATTACHMENT,
    };
    let (image_type, flags) = match image.shape {
        Shape::Line => (vk::ImageType::TYPE_1D, Flags::empty()),
        Shape::Plane => (vk::ImageType::TYPE_2D, Flags::empty()),
        Shape::Cube => (vk::ImageType::TYPE_2D, Flags::CUBE_COMPATIBLE),
        Shape::Volume => (vk::ImageType::TYPE_3D, Flags::empty()),
    };
    let [width, height, depth] = image.extent;
    vk::ImageCreateInfo::default()
        .flags(flags)
        .image_type(image_type)
        .format(vulkan_format(image.format))
        .extent(vk::Extent3D { width, height, depth })
        .mip_levels(1)
        .array_layers(image.layers)
        .samples(if image.multisampled { Samples::TYPE_4 } else { Samples::TYPE_1 })
        .usage(usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST)
}

fn view_type(image: &Image) -> vk::ImageViewType {
    match (image.shape, image.arrayed) {
        (Shape::Line, false) => vk::ImageViewType::TYPE_1D,
        (Shape::Line, true) => vk::ImageViewType::TYPE_1D_ARRAY,
        (Shape::Plane, false) => vk::ImageViewType::TYPE_2D,
        (Shape::Plane, true) => vk::ImageViewType::TYPE_2D_ARRAY,
        (Shape::Cube, false) => vk::ImageViewType::CUBE,
        (Shape::Cube, true) => vk::ImageViewType::CUBE_ARRAY,
        (Shape::Volume, _) => vk::ImageViewType::TYPE_3D,
    }
}
