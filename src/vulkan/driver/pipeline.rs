//! Has the driver compile the module.

use std::collections::BTreeMap;
use std::ffi::CString;

use ash::vk;

use super::Step;
use super::descriptors::stage;
use super::device::Gpu;
use super::formats::vulkan_format;
use super::resources::Resources;
use crate::scene::setup::{Draw, Scene, Work};
use crate::vulkan::job::Reply;

pub(super) struct Pipeline {
    pub handle: vk::Pipeline,
    /// For a draw.
    pub pass: Option<vk::RenderPassBeginInfo<'static>>,
}

fn rejected(call: &str, error: vk::Result) -> Reply {
    match error {
        vk::Result::ERROR_DEVICE_LOST => Reply::DeviceLost,
        _ => Reply::Rejected(format!("{call} returned VK_{error:?}")),
    }
}

fn shader_module(gpu: &Gpu, code: &[u32]) -> Step<vk::ShaderModule> {
    let info = vk::ShaderModuleCreateInfo::default().code(code);
    // SAFETY: the code is what is under test. Whatever it makes the driver do stays in this process.
    unsafe { gpu.device.create_shader_module(&info, None) }
        .map_err(|error| rejected("vkCreateShaderModule", error))
}

pub(super) fn create(
    gpu: &Gpu,
    code: &[u32],
    scene: &Scene,
    resources: &Resources,
    layout: vk::PipelineLayout,
) -> Step<Pipeline> {
    let (mut entries, mut data) = (Vec::new(), Vec::new());
    for (&constant_id, bytes) in &scene.specialization {
        let (offset, size) = (data.len() as u32, bytes.len());
        entries.push(vk::SpecializationMapEntry { constant_id, offset, size });
        data.extend(bytes);
    }
    let specialization = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
    let name = CString::new(scene.entry_point.as_str()).map_err(anyhow::Error::from)?;
    let tested = vk::PipelineShaderStageCreateInfo::default()
        .stage(stage(scene))
        .module(shader_module(gpu, code)?)
        .name(&name)
        .specialization_info(&specialization);
    let Work::Draw(draw) = &scene.work else {
        let info = [vk::ComputePipelineCreateInfo::default().stage(tested).layout(layout)];
        // SAFETY: as in `shader_module`; the layout was derived from the module.
        let made = unsafe { gpu.device.create_compute_pipelines(Default::default(), &info, None) };
        let handle = made.map_err(|(_, error)| rejected("vkCreateComputePipelines", error))?[0];
        return Ok(Pipeline { handle, pass: None });
    };
    let pass = render_pass(gpu, scene, draw, resources)?;
    Ok(Pipeline { handle: graphics_pipeline(gpu, draw, tested, layout, &pass)?, pass: Some(pass) })
}

/// A list from index 0 to the highest key.
fn dense<T, U>(sparse: &BTreeMap<u32, T>, mut fill: impl FnMut(Option<&T>) -> U) -> Vec<U> {
    let count = sparse.last_key_value().map_or(0, |(last, _)| last + 1);
    (0..count).map(|index| fill(sparse.get(&index))).collect()
}

/// Every attachment is loaded and stored, and stays in the general layout.
fn render_pass(
    gpu: &Gpu,
    scene: &Scene,
    draw: &Draw,
    resources: &Resources,
) -> Step<vk::RenderPassBeginInfo<'static>> {
    let layout = vk::ImageLayout::GENERAL;
    let (mut attachments, mut views) = (Vec::new(), Vec::new());
    let mut attach = |image: Option<usize>| {
        let Some(image) = image else {
            return vk::AttachmentReference { attachment: vk::ATTACHMENT_UNUSED, layout };
        };
        views.push(resources.images[image].view);
        attachments.push(
            vk::AttachmentDescription::default()
                .format(vulkan_format(scene.images[image].format))
                .samples(vk::SampleCountFlags::TYPE_1)
                .load_op(vk::AttachmentLoadOp::LOAD)
                .store_op(vk::AttachmentStoreOp::STORE)
                .initial_layout(layout)
                .final_layout(layout),
        );
        vk::AttachmentReference { attachment: views.len() as u32 - 1, layout }
    };
    let colours = dense(&draw.targets, |target| attach(target.map(|target| target.image)));
    let inputs = dense(&draw.input_attachments, |image| attach(image.copied()));
    let depth = attach(draw.depth);
    let subpasses = [vk::SubpassDescription::default()
        .color_attachments(&colours)
        .input_attachments(&inputs)
        .depth_stencil_attachment(&depth)];
    let pass = vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
    let [width, height] = draw.size;
    let framebuffer = vk::FramebufferCreateInfo::default()
        .attachments(&views)
        .width(width)
        .height(height)
        .layers(1);
    // SAFETY: the views are in the order of the attachments, and have their formats and this size.
    let (pass, framebuffer) = unsafe {
        let pass = gpu.device.create_render_pass(&pass, None)?;
        (pass, gpu.device.create_framebuffer(&framebuffer.render_pass(pass), None)?)
    };
    let area = vk::Extent2D { width, height }.into();
    Ok(vk::RenderPassBeginInfo::default()
        .render_pass(pass)
        .framebuffer(framebuffer)
        .render_area(area))
}

fn graphics_pipeline(
    gpu: &Gpu,
    draw: &Draw,
    fragment: vk::PipelineShaderStageCreateInfo<'_>,
    layout: vk::PipelineLayout,
    pass: &vk::RenderPassBeginInfo<'_>,
) -> Step<vk::Pipeline> {
    let vertex = vk::PipelineShaderStageCreateInfo::default()
        .stage(vk::ShaderStageFlags::VERTEX)
        .module(shader_module(gpu, &draw.vertex_shader)?)
        .name(c"main");
    let stages = [vertex, fragment];
    let vertices = vk::PipelineVertexInputStateCreateInfo::default();
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
        .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
    let [width, height] = draw.size.map(|side| side as f32);
    let viewports = [vk::Viewport { width, height, max_depth: 1.0, ..Default::default() }];
    let scissors = [pass.render_area];
    let viewport =
        vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
    let raster = vk::PipelineRasterizationStateCreateInfo::default()
        .front_face(vk::FrontFace::CLOCKWISE)
        .line_width(1.0);
    let samples = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let depth = vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(draw.depth.is_some())
        .depth_write_enable(draw.depth.is_some())
        .depth_compare_op(vk::CompareOp::ALWAYS);
    let masks = dense(&draw.targets, |target| {
        let channels = vk::ColorComponentFlags::from_raw(target.map_or(0, |t| t.channels));
        vk::PipelineColorBlendAttachmentState::default().color_write_mask(channels)
    });
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&masks);
    let info = [vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(&vertices)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .rasterization_state(&raster)
        .multisample_state(&samples)
        .depth_stencil_state(&depth)
        .color_blend_state(&blend)
        .layout(layout)
        .render_pass(pass.render_pass)];
    // SAFETY: as in `shader_module`; the layout and the pass were derived from the module.
    let made = unsafe { gpu.device.create_graphics_pipelines(Default::default(), &info, None) };
    Ok(made.map_err(|(_, error)| rejected("vkCreateGraphicsPipelines", error))?[0])
}
