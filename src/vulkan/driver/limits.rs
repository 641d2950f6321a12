//! Checks a pipeline and its scene against a device's limits. A driver may crash beyond them, and
//! be in the right.

use ash::vk;
use spirv::ExecutionMode;

use super::device::Adapter;
use super::formats::vulkan_format;
use super::{Step, unsupported};
use crate::ir::{ExecutionModel, Id, Op, StorageClass, Traits};
use crate::scene::ports::Port;
use crate::scene::setup::{DescriptorKind, Resource, Scene, Work};
use crate::scene::{Interface, local_size};
use crate::vulkan::job::Reply;
use crate::vulkan::plan::{Attribute, Plan, Shader};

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

pub(super) fn check_scene(limits: &vk::PhysicalDeviceLimits, scene: &Scene) -> Step<()> {
    if let Work::Dispatch { groups, .. } = scene.work {
        for (count, limit) in groups.into_iter().zip(limits.max_compute_work_group_count) {
            within("workgroups along one axis", count.into(), limit)?;
        }
    }
    for binding in scene.bindings.values() {
        let limit = match binding.kind {
            DescriptorKind::UniformBuffer => limits.max_uniform_buffer_range,
            _ => limits.max_storage_buffer_range,
        };
        if let Some(&Resource::Buffer(index)) = binding.resources.first() {
            within("bytes in one buffer", scene.buffers[index].bytes.len() as u64, limit)?;
        }
    }
    Ok(())
}

pub(super) fn check_plan(adapter: &Adapter, plan: &Plan) -> Step<()> {
    let (limits, interface) = (&adapter.limits, &plan.interface);
    check_descriptors(limits, interface)?;
    let pushed = interface.push_constant_size.into();
    within("bytes of push constants", pushed, limits.max_push_constants_size)?;
    let attachments = span(interface.input_attachments.keys().copied());
    let limit = limits.max_per_stage_descriptor_input_attachments.min(256);
    within("input attachments", attachments, limit)?;
    let targets = span(interface.targets.keys().copied());
    within("colour attachments", targets, limits.max_color_attachments)?;
    within("vertex attributes", plan.attributes.len() as u64, Attribute::MAX_COUNT)?;
    for format in plan.attributes.iter().copied().map(Attribute::format) {
        let can = adapter.format_properties(vulkan_format(format)).buffer_features;
        if !can.contains(vk::FormatFeatureFlags::VERTEX_BUFFER) {
            return Err(Reply::Unsupported(format!(
                "the device has no {format} vertex attributes"
            )));
        }
    }
    Ok(())
}

fn check_descriptors(limits: &vk::PhysicalDeviceLimits, interface: &Interface) -> Step<()> {
    use DescriptorKind::*;
    let slots = interface.descriptors.keys();
    within(
        "descriptor sets",
        span(slots.clone().map(|slot| slot.set)),
        limits.max_bound_descriptor_sets,
    )?;
    // Vulkan has no such limit, but drivers take memory for every number up to the highest.
    within("binding numbers", span(slots.map(|slot| slot.binding)), 1 << 16)?;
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
        let counted = interface.descriptors.values().filter(|(kind, _)| kinds.contains(kind));
        within(what, counted.map(|&(_, count)| u64::from(count)).sum(), limit)?;
    }
    Ok(())
}

/// The device must have the shader's stage.
pub(super) fn check_shader(adapter: &Adapter, shader: &Shader) -> Step<()> {
    use {ExecutionMode::*, ExecutionModel::*};
    let limits = &adapter.limits;
    let mode = |what, mode, limit| within(what, shader.mode_value(mode).unwrap_or(0).into(), limit);
    match shader.stage {
        Vertex => {
            let attributes = limits.max_vertex_input_attributes.saturating_mul(4);
            check_locations(shader, [attributes, limits.max_vertex_output_components])
        }
        TessellationControl => {
            mode("vertices in a patch", OutputVertices, limits.max_tessellation_patch_size)?;
            let inputs = limits.max_tessellation_control_per_vertex_input_components;
            check_locations(
                shader,
                [inputs, limits.max_tessellation_control_per_vertex_output_components],
            )
        }
        TessellationEvaluation => {
            let inputs = limits.max_tessellation_evaluation_input_components;
            check_locations(shader, [inputs, limits.max_tessellation_evaluation_output_components])
        }
        Geometry => {
            mode("output vertices", OutputVertices, limits.max_geometry_output_vertices)?;
            mode("invocations", Invocations, limits.max_geometry_shader_invocations)?;
            let inputs = limits.max_geometry_input_components;
            check_locations(shader, [inputs, limits.max_geometry_output_components])
        }
        Fragment => {
            let outputs = limits.max_fragment_output_attachments.saturating_mul(4);
            check_locations(shader, [limits.max_fragment_input_components, outputs])
        }
        GLCompute => check_workgroup(
            shader,
            limits.max_compute_work_group_size,
            limits.max_compute_work_group_invocations,
            limits.max_compute_shared_memory_size,
        ),
        TaskEXT => {
            let limits: vk::PhysicalDeviceMeshShaderPropertiesEXT = adapter.properties();
            let (size, invocations) =
                (limits.max_task_work_group_size, limits.max_task_work_group_invocations);
            check_workgroup(shader, size, invocations, limits.max_task_shared_memory_size)
        }
        MeshEXT => {
            let limits: vk::PhysicalDeviceMeshShaderPropertiesEXT = adapter.properties();
            mode("output vertices", OutputVertices, limits.max_mesh_output_vertices)?;
            mode("output primitives", OutputPrimitivesEXT, limits.max_mesh_output_primitives)?;
            check_locations(shader, [0, limits.max_mesh_output_components])?;
            let (size, invocations) =
                (limits.max_mesh_work_group_size, limits.max_mesh_work_group_invocations);
            check_workgroup(shader, size, invocations, limits.max_mesh_shared_memory_size)
        }
        _ => Ok(()),
    }
}

/// The limits count components, of inputs and of outputs.
fn check_locations(shader: &Shader, components: [u32; 2]) -> Step<()> {
    let sides =
        [(StorageClass::Input, "input locations"), (StorageClass::Output, "output locations")];
    for ((class, what), limit) in sides.into_iter().zip(components) {
        for link in shader.links(class) {
            let wires = shader.wires(link).map_err(unsupported)?;
            let locations = wires.iter().filter_map(|wire| match wire.port {
                Port::Location { location, .. } => Some(location),
                Port::BuiltIn { .. } => None,
            });
            within(what, span(locations), limit / 4)?;
        }
    }
    Ok(())
}

fn check_workgroup(
    shader: &Shader,
    max_size: [u32; 3],
    max_invocations: u32,
    max_bytes: u32,
) -> Step<()> {
    let size =
        local_size(shader.module, &shader.constants, shader.entry_point).map_err(unsupported)?;
    for (count, limit) in size.into_iter().zip(max_size) {
        within("invocations along one axis", count.into(), limit)?;
    }
    let invocations = size.iter().fold(1u64, |all, &n| all.saturating_mul(n.into()));
    within("invocations in a workgroup", invocations, max_invocations)?;

    let module = shader.module;
    let (mut sizes, mut bytes) = (Sizes::default(), 0u64);
    for shared in shader.links(StorageClass::Workgroup) {
        if module.holds(shared.ty, Traits::TOO_DEEP) {
            return Err(Reply::Unsupported("its shared memory is nested too deeply".to_owned()));
        }
        if module.uses(shared.variable).any(|used| module.block_of(used.inst).is_some()) {
            let (size, alignment) = storage_size(shader, shared.ty, &mut sizes);
            // Blocks all start at the same place.
            let start =
                if module.is_block_struct(shared.ty) { 0 } else { padded(bytes, alignment) };
            bytes = bytes.max(start.saturating_add(size));
        }
    }
    within("bytes of shared memory", bytes, max_bytes)
}

type Sizes = rustc_hash::FxHashMap<Id, (u64, u64)>;

fn padded(size: u64, alignment: u64) -> u64 {
    size.checked_next_multiple_of(alignment).unwrap_or(u64::MAX)
}

/// The size and alignment of a type in a storage buffer, which bound what it takes in shared memory.
fn storage_size(shader: &Shader, ty: Id, known: &mut Sizes) -> (u64, u64) {
    if let Some(&found) = known.get(&ty) {
        return found;
    }
    let module = shader.module;
    let found = match (module.numeric(ty), module.op_of(ty)) {
        (Some(numeric), _) => {
            let scalar = if numeric.is_bool() { 4 } else { u64::from(numeric.width / 8).max(1) };
            let lanes = u64::from(numeric.lanes);
            (scalar * lanes, scalar * lanes.next_power_of_two())
        }
        (_, Op::TypeArray | Op::TypeMatrix) => {
            let (size, alignment) = storage_size(shader, module.arg_of(ty, 0), known);
            let count = shader.constants.member_count(ty).unwrap_or(1);
            (padded(size, alignment).saturating_mul(count.into()), alignment)
        }
        (_, Op::TypeStruct) => module.args_of(ty).iter().fold((0, 1), |(end, widest), &member| {
            let (size, alignment) = storage_size(shader, member, known);
            (padded(end, alignment).saturating_add(size), widest.max(alignment))
        }),
        _ => (8, 8),
    };
    known.insert(ty, found);
    found
}
