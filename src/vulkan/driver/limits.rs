//! Checks a scene against a device's limits. A driver may crash beyond them, and be in the right.

use ash::vk;

use super::Step;
use crate::scene::setup::{DescriptorKind, Resource, Scene, Work};
use crate::vulkan::job::Reply;

fn within(what: &str, needed: u64, limit: u32) -> Step<()> {
    if needed <= limit.into() {
        return Ok(());
    }
    Err(Reply::Unsupported(format!("it needs {needed} {what}, and the device allows {limit}")))
}

/// One more than the highest of some numbers, or 0.
fn span(numbers: impl Iterator<Item = u32>) -> u64 {
    numbers.max().map_or(0, |last| u64::from(last) + 1)
}

pub(super) fn check(limits: &vk::PhysicalDeviceLimits, scene: &Scene) -> Step<()> {
    check_descriptors(limits, scene)?;
    let pushed = scene.push_constants.map_or(0, |index| scene.buffers[index].bytes.len());
    within("bytes of push constants", pushed as u64, limits.max_push_constants_size)?;
    match &scene.work {
        Work::Dispatch { groups, local_size } => {
            for axis in 0..3 {
                let limit = limits.max_compute_work_group_count[axis];
                within("workgroups along one axis", groups[axis].into(), limit)?;
                let limit = limits.max_compute_work_group_size[axis];
                within("invocations along one axis", local_size[axis].into(), limit)?;
            }
            let invocations = local_size.iter().fold(1u64, |all, &n| all.saturating_mul(n.into()));
            let limit = limits.max_compute_work_group_invocations;
            within("invocations in a workgroup", invocations, limit)
        }
        Work::Draw(draw) => {
            let attachments = span(draw.input_attachments.keys().copied());
            let limit = limits.max_per_stage_descriptor_input_attachments.min(256);
            within("input attachments", attachments, limit)?;
            let targets = span(draw.targets.keys().copied());
            within("colour attachments", targets, limits.max_color_attachments)
        }
        Work::Vertices { .. } => Ok(()),
    }
}

fn check_descriptors(limits: &vk::PhysicalDeviceLimits, scene: &Scene) -> Step<()> {
    use DescriptorKind::*;
    let sets = span(scene.bindings.keys().map(|slot| slot.set));
    within("descriptor sets", sets, limits.max_bound_descriptor_sets)?;
    // Vulkan has no such limit, but drivers take memory for every number up to the highest.
    within("binding numbers", span(scene.bindings.keys().map(|slot| slot.binding)), 1 << 16)?;
    let groups: [(&str, &[DescriptorKind], u32); 6] = [
        // The least that any device with ray queries allows.
        ("acceleration structures", &[AccelerationStructure], 16),
        ("uniform buffers", &[UniformBuffer], limits.max_per_stage_descriptor_uniform_buffers),
        ("storage buffers", &[StorageBuffer], limits.max_per_stage_descriptor_storage_buffers),
        ("samplers", &[Sampler, CombinedImageSampler], limits.max_per_stage_descriptor_samplers),
        (
            "sampled images",
            &[SampledImage, CombinedImageSampler, UniformTexelBuffer],
            limits.max_per_stage_descriptor_sampled_images,
        ),
        (
            "storage images",
            &[StorageImage, StorageTexelBuffer],
            limits.max_per_stage_descriptor_storage_images,
        ),
    ];
    for (what, kinds, limit) in groups {
        let bindings = scene.bindings.values().filter(|binding| kinds.contains(&binding.kind));
        within(what, bindings.map(|binding| binding.count as u64).sum(), limit)?;
    }
    for binding in scene.bindings.values() {
        let limit = match binding.kind {
            UniformBuffer => limits.max_uniform_buffer_range,
            _ => limits.max_storage_buffer_range,
        };
        if let Some(&Resource::Buffer(index)) = binding.resources.first() {
            within("bytes in one buffer", scene.buffers[index].bytes.len() as u64, limit)?;
        }
    }
    Ok(())
}
