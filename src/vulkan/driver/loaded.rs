//! A scene on a device, which is kept for all the variants of its original.

use ash::vk;

use super::commands;
use super::device::Gpu;
use super::layout::Layout;
use super::resources::{HostBuffer, Resources};
use super::{Step, descriptors};
use crate::scene::Interface;
use crate::scene::setup::{Scene, Work};
use crate::vulkan::plan::{Attribute, capture};

pub(super) struct Loaded {
    pub scene: Scene,
    pub resources: Resources,
    pub layout: Layout,
    pub sets: Vec<vk::DescriptorSet>,
    /// Unless it is a dispatch.
    pub pass: Option<vk::RenderPassBeginInfo<'static>>,
    /// The attributes of a vertex shader.
    pub vertices: Option<HostBuffer>,
    pub sentinel: HostBuffer,
}

impl Loaded {
    pub fn create(gpu: &Gpu, scene: Scene, stage: vk::ShaderStageFlags) -> Step<Self> {
        let resources = Resources::create(gpu, &scene)?;
        let layout = Layout::create(gpu, &Interface::of(&scene), stage)?;
        let sets = descriptors::create(gpu, &scene, &resources, &layout)?;
        let (mut pass, mut vertices) = (None, None);
        match &scene.work {
            Work::Dispatch { .. } => {}
            Work::Draw(draw) => {
                let targets = draw.targets.values().map(|target| target.image);
                let images =
                    targets.chain(draw.input_attachments.values().copied()).chain(draw.depth);
                let views = Vec::from_iter(images.map(|image| resources.images[image].view));
                pass = Some(begin_info(gpu, layout.pass, &views, draw.size)?);
            }
            Work::Vertices { count, .. } => {
                pass = Some(begin_info(gpu, layout.pass, &[], [1, 1])?);
                let room = vec![0; Attribute::SIZE * (Attribute::MAX_COUNT * count) as usize];
                vertices = Some(gpu.host_buffer(&room, vk::BufferUsageFlags::VERTEX_BUFFER)?);
            }
        }
        Ok(Self {
            scene,
            resources,
            layout,
            sets,
            pass,
            vertices,
            sentinel: commands::sentinel(gpu)?,
        })
    }

    /// The final bytes of each result.
    pub fn run(
        &mut self,
        gpu: &Gpu,
        pipeline: vk::Pipeline,
        attributes: &[Attribute],
    ) -> Step<Vec<Vec<u8>>> {
        self.resources.reset(gpu, &self.scene);
        if let (Some(buffer), Work::Vertices { count, .. }) = (&mut self.vertices, &self.scene.work)
        {
            Attribute::fill(attributes, *count, buffer.bytes_mut());
        }
        commands::submit(gpu, self, pipeline)?;
        if let Work::Vertices { captures, .. } = &self.scene.work
            && let Some((copied, others)) = self.resources.buffers.split_last_mut()
        {
            let mut others = Vec::from_iter(others.iter_mut().map(HostBuffer::bytes_mut));
            capture::scatter(copied.bytes(), captures, &mut others);
        }
        Ok(self.scene.results.iter().map(|&result| self.resources.contents(result)).collect())
    }
}

fn begin_info(
    gpu: &Gpu,
    pass: vk::RenderPass,
    views: &[vk::ImageView],
    [width, height]: [u32; 2],
) -> Step<vk::RenderPassBeginInfo<'static>> {
    let info = vk::FramebufferCreateInfo::default()
        .render_pass(pass)
        .attachments(views)
        .width(width)
        .height(height)
        .layers(1);
    // SAFETY: the views are in the order of the attachments, and have their formats and this size.
    let framebuffer = unsafe { gpu.device.create_framebuffer(&info, None) }?;
    let area = vk::Extent2D { width, height }.into();
    Ok(vk::RenderPassBeginInfo::default()
        .render_pass(pass)
        .framebuffer(framebuffer)
        .render_area(area))
}
