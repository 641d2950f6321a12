//! Creates the pipeline layout and fills the descriptor sets.

use ash::vk;

use super::Step;
use super::device::Gpu;
use super::resources::Resources;
use crate::scene::setup::{Binding, DescriptorKind, Resource, Scene, Work};

pub(super) struct Sets {
    pub layout: vk::PipelineLayout,
    /// From set 0 on, without gaps.
    pub sets: Vec<vk::DescriptorSet>,
}

pub(super) fn stage(scene: &Scene) -> vk::ShaderStageFlags {
    match scene.work {
        Work::Dispatch { .. } => vk::ShaderStageFlags::COMPUTE,
        Work::Draw(_) => vk::ShaderStageFlags::FRAGMENT,
        Work::Vertices { .. } => vk::ShaderStageFlags::VERTEX,
    }
}

fn descriptor_type(kind: DescriptorKind) -> vk::DescriptorType {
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

pub(super) fn create(gpu: &Gpu, scene: &Scene, resources: &Resources) -> Step<Sets> {
    let set_count = scene.bindings.keys().map(|slot| slot.set + 1).max().unwrap_or(0);
    let layouts = (0..set_count).map(|set| set_layout(gpu, scene, set));
    let layouts = layouts.collect::<Step<Vec<_>>>()?;
    let pushed = scene.push_constants.map(|index| {
        let size = scene.buffers[index].bytes.len() as u32;
        vk::PushConstantRange { stage_flags: stage(scene), offset: 0, size }
    });
    let info = vk::PipelineLayoutCreateInfo::default()
        .set_layouts(&layouts)
        .push_constant_ranges(pushed.as_slice());
    // SAFETY: the scene is within the device's limits.
    let layout = unsafe { gpu.device.create_pipeline_layout(&info, None) }?;
    if layouts.is_empty() {
        return Ok(Sets { layout, sets: Vec::new() });
    }

    let sizes = scene.bindings.values().map(|binding| vk::DescriptorPoolSize {
        ty: descriptor_type(binding.kind),
        descriptor_count: binding.count as u32,
    });
    let sizes: Vec<_> = sizes.collect();
    let pool = vk::DescriptorPoolCreateInfo::default().max_sets(set_count).pool_sizes(&sizes);
    let info = vk::DescriptorSetAllocateInfo::default().set_layouts(&layouts);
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
    Ok(Sets { layout, sets })
}

fn set_layout(gpu: &Gpu, scene: &Scene, set: u32) -> Step<vk::DescriptorSetLayout> {
    let bindings = scene.bindings.iter().filter(|(slot, _)| slot.set == set);
    let bindings = bindings.map(|(slot, binding)| {
        vk::DescriptorSetLayoutBinding::default()
            .binding(slot.binding)
            .descriptor_type(descriptor_type(binding.kind))
            .descriptor_count(binding.count as u32)
            .stage_flags(stage(scene))
    });
    let bindings: Vec<_> = bindings.collect();
    let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
    // SAFETY: the binding numbers are distinct, as they are keys of a map.
    Ok(unsafe { gpu.device.create_descriptor_set_layout(&info, None) }?)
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
