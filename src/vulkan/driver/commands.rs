//! Uploads the images, runs the pipeline and reads the images back.

use ash::vk;

use super::Step;
use super::descriptors::{Sets, stage};
use super::device::Gpu;
use super::pipeline::Pipeline;
use super::resources::{DeviceImage, Resources};
use crate::scene::format::Format;
use crate::scene::setup::{Image, Resource, Scene, Work};

/// Images stay in one layout throughout.
const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// A command buffer that is being recorded.
pub(super) struct Recorder<'a> {
    device: &'a ash::Device,
    queue: vk::Queue,
    pub buffer: vk::CommandBuffer,
}

/// Returns once the device is idle. The parent keeps the time limit.
pub(super) fn submit(
    gpu: &Gpu,
    scene: &Scene,
    resources: &Resources,
    sets: &Sets,
    pipeline: &Pipeline,
) -> Step<()> {
    let recorder = Recorder::begin(gpu)?;
    recorder.barrier(&resources.images);
    for (image, made) in scene.images.iter().zip(&resources.images) {
        recorder.upload(image, made);
    }
    recorder.barrier(&[]);
    recorder.run(scene, resources, sets, pipeline);
    recorder.barrier(&[]);
    for &result in &scene.results {
        if let Resource::Image(index) = result {
            recorder.download(&scene.images[index], &resources.images[index]);
        }
    }
    recorder.finish()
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
            Ok(Self { device, queue: device.get_device_queue(gpu.queue_family, 0), buffer })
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
            Ok(self.device.queue_wait_idle(self.queue)?)
        }
    }

    /// Makes all earlier writes visible to all that follows, and gives new images their layout.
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

    fn run(&self, scene: &Scene, resources: &Resources, sets: &Sets, pipeline: &Pipeline) {
        let Self { device, buffer, .. } = *self;
        let point = match scene.work {
            Work::Dispatch { .. } => vk::PipelineBindPoint::COMPUTE,
            Work::Draw(_) | Work::Vertices { .. } => vk::PipelineBindPoint::GRAPHICS,
        };
        // SAFETY: the pipeline, the sets and the push constants share one layout, and the scene is
        // within the device's limits.
        unsafe {
            device.cmd_bind_pipeline(buffer, point, pipeline.handle);
            if !sets.sets.is_empty() {
                device.cmd_bind_descriptor_sets(buffer, point, sets.layout, 0, &sets.sets, &[]);
            }
            if let Some(index) = scene.push_constants {
                let bytes = resources.buffers[index].bytes();
                device.cmd_push_constants(buffer, sets.layout, stage(scene), 0, bytes);
            }
            if let Work::Dispatch { groups: [x, y, z], .. } = scene.work {
                device.cmd_dispatch(buffer, x, y, z);
            }
            if let Some(pass) = &pipeline.pass {
                device.cmd_begin_render_pass(buffer, pass, vk::SubpassContents::INLINE);
                device.cmd_draw(buffer, 3, 1, 0, 0);
                device.cmd_end_render_pass(buffer);
            }
        }
    }
}
