//! Uploads the images, runs the pipeline and reads the images back.

use ash::vk;

use super::Step;
use super::device::Gpu;
use super::loaded::Loaded;
use super::resources::{DeviceImage, HostBuffer};
use crate::scene::format::Format;
use crate::scene::setup::{Image, Resource, Work};
use crate::vulkan::job::Reply;

/// Images stay in one layout throughout.
const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;

const SENTINEL: u32 = 0x600d_f00d;

/// A command buffer that is being recorded.
pub(super) struct Recorder<'a> {
    device: &'a ash::Device,
    queue: vk::Queue,
    pool: vk::CommandPool,
    pub buffer: vk::CommandBuffer,
}

pub(super) fn sentinel(gpu: &Gpu) -> Step<HostBuffer> {
    gpu.host_buffer(&[0; 4], vk::BufferUsageFlags::TRANSFER_DST)
}

/// Returns once the device is idle. The parent keeps the time limit.
pub(super) fn submit(gpu: &Gpu, loaded: &mut Loaded, pipeline: vk::Pipeline) -> Step<()> {
    let Loaded { scene, resources, .. } = &*loaded;
    let recorder = Recorder::begin(gpu)?;
    recorder.barrier(&resources.images);
    for (image, made) in scene.images.iter().zip(&resources.images) {
        recorder.upload(image, made);
    }
    recorder.barrier(&[]);
    recorder.run(loaded, pipeline);
    recorder.barrier(&[]);
    for &result in &scene.results {
        if let Resource::Image(index) = result {
            recorder.download(&scene.images[index], &resources.images[index]);
        }
    }
    recorder.finish_surely(&mut loaded.sentinel)
}

fn whole(image: &Image, made: &DeviceImage) -> [vk::BufferImageCopy; 1] {
    let [width, height, depth] = image.extent;
    let layers = vk::ImageSubresourceLayers::default()
        .aspect_mask(made.range.aspect_mask)
        .layer_count(image.layers);
    let extent = vk::Extent3D { width, height, depth };
    [vk::BufferImageCopy::default().image_subresource(layers).image_extent(extent)]
}

/// The first texel of an image, as a clear value.
fn first_texel(image: &Image) -> vk::ClearColorValue {
    let number = image.format.number;
    let mut uint32 = [0; 4];
    for (channel, word) in uint32.iter_mut().enumerate().take(image.format.channels) {
        let value = number.decode(number.load(&image.texels, channel * number.size));
        *word = if number.is_integer() { value as i64 as u32 } else { (value as f32).to_bits() };
    }
    vk::ClearColorValue { uint32 }
}

impl<'a> Recorder<'a> {
    pub fn begin(gpu: &'a Gpu) -> Step<Self> {
        let device = &gpu.device;
        let pool = vk::CommandPoolCreateInfo::default().queue_family_index(gpu.queue_family);
        let one = vk::CommandBufferAllocateInfo::default().command_buffer_count(1);
        // SAFETY: the device has a queue of this family, and the buffer is new.
        unsafe {
            let pool = device.create_command_pool(&pool, None)?;
            let buffer = device.allocate_command_buffers(&one.command_pool(pool))?[0];
            device.begin_command_buffer(buffer, &Default::default())?;
            Ok(Self { device, queue: device.get_device_queue(gpu.queue_family, 0), pool, buffer })
        }
    }

    /// Runs the commands, and waits for them.
    pub fn finish(self) -> Step<()> {
        self.barrier(&[]);
        let buffers = [self.buffer];
        let work = [vk::SubmitInfo::default().command_buffers(&buffers)];
        // SAFETY: the recording is complete, and is submitted once to a queue of its family.
        unsafe {
            self.device.end_command_buffer(self.buffer)?;
            self.device.queue_submit(self.queue, &work, vk::Fence::null())?;
            self.device.queue_wait_idle(self.queue)?;
            self.device.destroy_command_pool(self.pool, None);
        }
        Ok(())
    }

    /// Finishes with a write to `sentinel`. A lost device may drop commands and report success.
    pub fn finish_surely(self, sentinel: &mut HostBuffer) -> Step<()> {
        sentinel.fill(&[]);
        self.barrier(&[]);
        // SAFETY: a sentinel is one word that can be the target of a transfer.
        unsafe { self.device.cmd_fill_buffer(self.buffer, sentinel.handle, 0, 4, SENTINEL) };
        self.finish()?;
        if sentinel.bytes() == SENTINEL.to_ne_bytes() { Ok(()) } else { Err(Reply::DeviceLost) }
    }

    /// Makes all earlier writes visible to all that follows, and gives images whose contents do not matter their layout.
    fn barrier(&self, new_images: &[DeviceImage]) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let any = Access::MEMORY_READ | Access::MEMORY_WRITE;
        let memory = [vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(any | Access::HOST_READ)];
        let images = new_images.iter().map(|image| {
            vk::ImageMemoryBarrier::default()
                .image(image.handle)
                .subresource_range(image.range)
                .dst_access_mask(any)
                .new_layout(LAYOUT)
                .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
        });
        let images: Vec<_> = images.collect();
        let (before, after) = (Stage::ALL_COMMANDS, Stage::ALL_COMMANDS | Stage::HOST);
        let flags = vk::DependencyFlags::empty();
        // SAFETY: the buffer is recording, outside a render pass.
        unsafe {
            self.device.cmd_pipeline_barrier(
                self.buffer,
                before,
                after,
                flags,
                &memory,
                &[],
                &images,
            );
        }
    }

    fn upload(&self, image: &Image, made: &DeviceImage) {
        let Self { device, buffer, .. } = *self;
        let (to, ranges) = (made.handle, [made.range]);
        // SAFETY: the staging buffer has all the texels, and each command suits the image's aspect
        // and sample count.
        unsafe {
            if !image.multisampled {
                let from = made.staging.handle;
                device.cmd_copy_buffer_to_image(buffer, from, to, LAYOUT, &whole(image, made));
            } else if image.format == Format::DEPTH {
                let value = vk::ClearDepthStencilValue { depth: 0.5, stencil: 0 };
                device.cmd_clear_depth_stencil_image(buffer, to, LAYOUT, &value, &ranges);
            } else {
                device.cmd_clear_color_image(buffer, to, LAYOUT, &first_texel(image), &ranges);
            }
        }
    }

    fn download(&self, image: &Image, made: &DeviceImage) {
        let (from, to, regions) = (made.handle, made.staging.handle, whole(image, made));
        // SAFETY: no result is multisampled, and the staging buffer has room for all the texels.
        unsafe { self.device.cmd_copy_image_to_buffer(self.buffer, from, LAYOUT, to, &regions) };
    }

    fn run(&self, loaded: &Loaded, pipeline: vk::Pipeline) {
        let Loaded { scene, resources, layout, sets, .. } = loaded;
        let Self { device, buffer, .. } = *self;
        let point = match scene.work {
            Work::Dispatch { .. } => vk::PipelineBindPoint::COMPUTE,
            Work::Draw(_) | Work::Vertices { .. } => vk::PipelineBindPoint::GRAPHICS,
        };
        // SAFETY: the pipeline, the sets and the push constants share one layout, and the scene is
        // within the device's limits.
        unsafe {
            device.cmd_bind_pipeline(buffer, point, pipeline);
            if !sets.is_empty() {
                device.cmd_bind_descriptor_sets(buffer, point, layout.pipeline, 0, sets, &[]);
            }
            if let Some(index) = scene.push_constants {
                let bytes = resources.buffers[index].bytes();
                device.cmd_push_constants(buffer, layout.pipeline, layout.stages, 0, bytes);
            }
            if let Work::Dispatch { groups: [x, y, z], .. } = scene.work {
                device.cmd_dispatch(buffer, x, y, z);
            }
            if let Some(vertices) = &loaded.vertices {
                device.cmd_bind_vertex_buffers(buffer, 0, &[vertices.handle], &[0]);
            }
            if let Some(pass) = &loaded.pass {
                let count = if let Work::Vertices { count, .. } = scene.work { count } else { 3 };
                device.cmd_begin_render_pass(buffer, pass, vk::SubpassContents::INLINE);
                device.cmd_draw(buffer, count, 1, 0, 0);
                device.cmd_end_render_pass(buffer);
            }
        }
    }
}
