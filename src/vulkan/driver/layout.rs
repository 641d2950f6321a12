//! The objects that say what a pipeline can reach: its layout and its render pass.

use std::collections::BTreeMap;

use ash::vk;

use super::Step;
use super::descriptors::descriptor_type;
use super::device::Gpu;
use super::formats::vulkan_format;
use crate::scene::Interface;
use crate::scene::format::Format;
use crate::scene::setup::DescriptorKind;

pub(super) struct Layout {
    /// Those that can use the descriptors and push constants.
    pub stages: vk::ShaderStageFlags,
    pub sets: Vec<vk::DescriptorSetLayout>,
    pub pipeline: vk::PipelineLayout,
    /// Its attachments are the targets, the input attachments and the depth, in that order.
    pub pass: vk::RenderPass,
}

impl Layout {
    /// The interface must be within the device's limits.
    pub fn create(gpu: &Gpu, interface: &Interface, stages: vk::ShaderStageFlags) -> Step<Self> {
        let set_count = interface.descriptors.keys().map(|slot| slot.set + 1).max().unwrap_or(0);
        let sets = (0..set_count).map(|set| set_layout(gpu, interface, stages, set));
        let sets = sets.collect::<Step<Vec<_>>>()?;
        let size = interface.push_constant_size;
        let pushed =
            (size > 0).then_some(vk::PushConstantRange { stage_flags: stages, offset: 0, size });
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&sets)
            .push_constant_ranges(pushed.as_slice());
        // SAFETY: the interface is within the device's limits.
        let pipeline = unsafe { gpu.device.create_pipeline_layout(&info, None) }?;
        Ok(Self { stages, sets, pipeline, pass: render_pass(gpu, interface)? })
    }

    pub fn destroy(self, gpu: &Gpu) {
        // SAFETY: nothing that was made with them is left.
        unsafe {
            gpu.device.destroy_render_pass(self.pass, None);
            gpu.device.destroy_pipeline_layout(self.pipeline, None);
            for set in self.sets {
                gpu.device.destroy_descriptor_set_layout(set, None);
            }
        }
    }
}

fn set_layout(
    gpu: &Gpu,
    interface: &Interface,
    stages: vk::ShaderStageFlags,
    set: u32,
) -> Step<vk::DescriptorSetLayout> {
    let descriptors = interface.descriptors.iter().filter(|(slot, _)| slot.set == set);
    let bindings = descriptors.map(|(slot, &(kind, count))| {
        let is_attachment = kind == DescriptorKind::InputAttachment;
        vk::DescriptorSetLayoutBinding::default()
            .binding(slot.binding)
            .descriptor_type(descriptor_type(kind))
            .descriptor_count(count)
            .stage_flags(if is_attachment { vk::ShaderStageFlags::FRAGMENT } else { stages })
    });
    let bindings: Vec<_> = bindings.collect();
    let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
    // SAFETY: the binding numbers are distinct, as they are keys of a map.
    Ok(unsafe { gpu.device.create_descriptor_set_layout(&info, None) }?)
}

/// A list from index 0 to the highest key.
pub(super) fn dense<T, U>(
    sparse: &BTreeMap<u32, T>,
    mut fill: impl FnMut(Option<&T>) -> U,
) -> Vec<U> {
    let count = sparse.last_key_value().map_or(0, |(last, _)| last + 1);
    (0..count).map(|index| fill(sparse.get(&index))).collect()
}

/// Every attachment is loaded and stored, and stays in the general layout.
fn render_pass(gpu: &Gpu, interface: &Interface) -> Step<vk::RenderPass> {
    let layout = vk::ImageLayout::GENERAL;
    let mut attachments = Vec::new();
    let mut attach = |format: Option<Format>| {
        let Some(format) = format else {
            return vk::AttachmentReference { attachment: vk::ATTACHMENT_UNUSED, layout };
        };
        attachments.push(
            vk::AttachmentDescription::default()
                .format(vulkan_format(format))
                .samples(vk::SampleCountFlags::TYPE_1)
                .load_op(vk::AttachmentLoadOp::LOAD)
                .store_op(vk::AttachmentStoreOp::STORE)
                .initial_layout(layout)
                .final_layout(layout),
        );
        vk::AttachmentReference { attachment: attachments.len() as u32 - 1, layout }
    };
    let colours = dense(&interface.targets, |target| attach(target.map(|&(format, _)| format)));
    let inputs = dense(&interface.input_attachments, |format| attach(format.copied()));
    let depth = attach(interface.has_depth.then_some(Format::DEPTH));
    let subpasses = [vk::SubpassDescription::default()
        .color_attachments(&colours)
        .input_attachments(&inputs)
        .depth_stencil_attachment(&depth)];
    let info = vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
    // SAFETY: the subpass refers only to these attachments.
    Ok(unsafe { gpu.device.create_render_pass(&info, None) }?)
}
