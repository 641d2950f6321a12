//! The fixed state of a graphics pipeline.

use ash::vk;

use super::Step;
use super::device::Gpu;
use super::formats::vulkan_format;
use super::layout::{Layout, dense};
use super::pipeline::{Request, rejected};
use crate::vulkan::plan::{Attribute, Plan, Topology};

pub(super) fn create(
    gpu: &Gpu,
    request: &Request,
    stages: &[vk::PipelineShaderStageCreateInfo<'_>],
    layout: &Layout,
) -> Step<vk::Pipeline> {
    let Plan { interface, attributes, topology, .. } = request.plan;
    let stride = (attributes.len() * Attribute::SIZE) as u32;
    let binding = (stride > 0).then(|| vk::VertexInputBindingDescription::default().stride(stride));
    let describe = |(offset, &attribute): (u32, &Attribute)| {
        let format = vulkan_format(attribute.format());
        vk::VertexInputAttributeDescription {
            location: attribute.location,
            binding: 0,
            format,
            offset,
        }
    };
    let attributes = Vec::from_iter((0..).step_by(Attribute::SIZE).zip(attributes).map(describe));
    let vertices = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(binding.as_slice())
        .vertex_attribute_descriptions(&attributes);
    let assembly =
        vk::PipelineInputAssemblyStateCreateInfo::default().topology(primitives(*topology));

    let [width, height] = request.size;
    let scissors = [vk::Extent2D { width, height }.into()];
    let (width, height) = (width as f32, height as f32);
    let viewports = [vk::Viewport { width, height, max_depth: 1.0, ..Default::default() }];
    let viewport =
        vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
    let has_fragments = stages.iter().any(|it| it.stage == vk::ShaderStageFlags::FRAGMENT);
    let raster = vk::PipelineRasterizationStateCreateInfo::default()
        .rasterizer_discard_enable(!has_fragments)
        .front_face(vk::FrontFace::CLOCKWISE)
        .line_width(1.0);
    let samples = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let depth = vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(interface.has_depth)
        .depth_write_enable(interface.has_depth)
        .depth_compare_op(vk::CompareOp::ALWAYS);
    let masks = dense(&interface.targets, |target| {
        let channels = vk::ColorComponentFlags::from_raw(target.map_or(0, |&(_, mask)| mask));
        vk::PipelineColorBlendAttachmentState::default().color_write_mask(channels)
    });
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&masks);

    let mut info = vk::GraphicsPipelineCreateInfo::default()
        .stages(stages)
        .vertex_input_state(&vertices)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .rasterization_state(&raster)
        .multisample_state(&samples)
        .depth_stencil_state(&depth)
        .color_blend_state(&blend)
        .layout(layout.pipeline)
        .render_pass(layout.pass);
    let patches;
    if let Topology::Patches(size) = *topology {
        patches = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(size);
        info = info.tessellation_state(&patches);
    }
    // SAFETY: the code is what is under test; the state and the layout were derived from it.
    let made = unsafe { gpu.device.create_graphics_pipelines(Default::default(), &[info], None) };
    Ok(made.map_err(|(_, error)| rejected("vkCreateGraphicsPipelines", error))?[0])
}

fn primitives(topology: Topology) -> vk::PrimitiveTopology {
    match topology {
        Topology::Points => vk::PrimitiveTopology::POINT_LIST,
        Topology::Lines => vk::PrimitiveTopology::LINE_LIST,
        Topology::LinesWithAdjacency => vk::PrimitiveTopology::LINE_LIST_WITH_ADJACENCY,
        Topology::Triangles => vk::PrimitiveTopology::TRIANGLE_LIST,
        Topology::TrianglesWithAdjacency => vk::PrimitiveTopology::TRIANGLE_LIST_WITH_ADJACENCY,
        Topology::Patches(_) => vk::PrimitiveTopology::PATCH_LIST,
    }
}
