//! Fills the descriptor sets.

use ash::vk;

use super::Step;
use super::device::Gpu;
use super::layout::Layout;
use super::resources::Resources;
use crate::scene::setup::{Binding, DescriptorKind, Resource, Scene};

pub(super) fn descriptor_type(kind: DescriptorKind) -> vk::DescriptorType {
    match kind {
        DescriptorKind::UniformBuffer => vk::DescriptorType::UNIFORM_BUFFER,
        DescriptorKind::StorageBuffer => vk::DescriptorType::STORAGE_BUFFER,
        DescriptorKind::UniformTexelBuffer => vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
        DescriptorKind::StorageTexelBuffer => vk::DescriptorType::STORAGE_TEXEL_BUFFER,
        DescriptorKind::Sampler => vk::DescriptorType::SAMPLER,
        DescriptorKind::SampledImage => vk::DescriptorType::SAMPLED_IMAGE,
        DescriptorKind::CombinedImageSampler => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
        DescriptorKind::StorageImage => vk::DescriptorType::STORAGE_IMAGE,
        DescriptorKind::InputAttachment => vk::DescriptorType::INPUT_ATTACHMENT,
        DescriptorKind::AccelerationStructure => vk::DescriptorType::ACCELERATION_STRUCTURE_KHR,
    }
}

/// From set 0 on, without gaps.
pub(super) fn create(
    gpu: &Gpu,
    scene: &Scene,
    resources: &Resources,
    layout: &Layout,
) -> Step<Vec<vk::DescriptorSet>> {
    if layout.sets.is_empty() {
        return Ok(Vec::new());
    }
    let set_count = layout.sets.len() as u32;
    let sizes = scene.bindings.values().map(|binding| vk::DescriptorPoolSize {
        ty: descriptor_type(binding.kind),
        descriptor_count: binding.count as u32,
    });
    let sizes: Vec<_> = sizes.collect();
    let pool = vk::DescriptorPoolCreateInfo::default().max_sets(set_count).pool_sizes(&sizes);
    let info = vk::DescriptorSetAllocateInfo::default().set_layouts(&layout.sets);
    // SAFETY: the pool has room for just these sets.
    let sets = unsafe {
        let pool = gpu.device.create_descriptor_pool(&pool, None)?;
        gpu.device.allocate_descriptor_sets(&info.descriptor_pool(pool))?
    };
    for (slot, binding) in &scene.bindings {
        let write = vk::WriteDescriptorSet::default()
            .dst_set(sets[slot.set as usize])
            .dst_binding(slot.binding)
            .descriptor_type(descriptor_type(binding.kind));
        fill(gpu, write, binding, resources)?;
    }
    Ok(sets)
}

fn fill(
    gpu: &Gpu,
    write: vk::WriteDescriptorSet<'_>,
    binding: &Binding,
    resources: &Resources,
) -> Step<()> {
    // The defaults are nearest filtering and repetition.
    let info = vk::SamplerCreateInfo::default()
        .compare_enable(binding.compares)
        .compare_op(vk::CompareOp::LESS_OR_EQUAL);
    // SAFETY: such a sampler needs no feature.
    let sampler = unsafe { gpu.device.create_sampler(&info, None) }?;
    let sampler = vk::DescriptorImageInfo::default().sampler(sampler);
    for element in 0..binding.count {
        let write = write.dst_array_element(element as u32);
        let (image, buffer, view);
        let mut structure = vk::WriteDescriptorSetAccelerationStructureKHR::default()
            .acceleration_structures(resources.structure.as_slice());
        let write = match binding.resources.get(element) {
            None if binding.kind == DescriptorKind::AccelerationStructure => {
                write.descriptor_count(1).push_next(&mut structure)
            }
            None => write.image_info(std::slice::from_ref(&sampler)),
            Some(&Resource::Image(index)) => {
                let view = resources.images[index].view;
                image = [sampler.image_view(view).image_layout(vk::ImageLayout::GENERAL)];
                write.image_info(&image)
            }
            Some(&Resource::Buffer(index)) => {
                let host = &resources.buffers[index];
                let whole = vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE);
                (buffer, view) = ([whole.buffer(host.handle)], [host.view]);
                // Vulkan reads the one that suits the descriptor's type.
                write.buffer_info(&buffer).texel_buffer_view(&view)
            }
        };
        // SAFETY: the resource was made for this kind of descriptor, and the set is not in use.
        unsafe { gpu.device.update_descriptor_sets(&[write], &[]) };
    }
    Ok(())
}
