//! The features that a shader needs for what it does, and that no capability declares.

use ash::khr;
use spirv::{ExecutionMode, GlslStd450Op, Scope};

use super::{Demands, Need};
use crate::ir::opcodes::is_subgroup;
use crate::ir::{Decoration, ExecutionModel, Id, Inst, Module, Op, Section, StorageClass};
use crate::vulkan::plan::Shader;

macro_rules! portable {
    ($f:ident) => {
        Need::Portable(member!(PhysicalDevicePortabilitySubsetFeaturesKHR.$f))
    };
}

pub(super) fn add(demands: &mut Demands, shader: &Shader) {
    let module = shader.module;
    add_stage(demands, shader);
    if module
        .preamble_insts(Op::ExecutionModeId)
        .any(|inst| module.arg(inst, 1) == ExecutionMode::LocalSizeId as u32)
    {
        let need = v13!(khr::maintenance4::NAME, PhysicalDeviceMaintenance4Features.maintenance4);
        demands.add("LocalSizeId", need);
    }
    let is_initialised_and_shared = |inst| {
        module.op(inst) == Op::Variable
            && matches!(module.args(inst), &[class, _] if class == StorageClass::Workgroup as u32)
    };
    if module.section(Section::Globals).any(is_initialised_and_shared) {
        let need = v13!(
            khr::zero_initialize_workgroup_memory::NAME,
            PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures
                .shader_zero_initialize_workgroup_memory
        );
        demands.add("an initializer of workgroup memory", need);
    }
    for inst in module.functions().iter().flat_map(|&function| module.body(function)) {
        add_instruction(demands, shader, inst);
    }
}

fn add_stage(demands: &mut Demands, shader: &Shader) {
    use ExecutionModel::*;
    match shader.stage {
        Fragment if has_writable_resource(shader) => {
            demands.add("a writable resource in its stage", v10!(fragment_stores_and_atomics));
        }
        Vertex | TessellationControl | TessellationEvaluation | Geometry
            if has_writable_resource(shader) =>
        {
            demands
                .add("a writable resource in its stage", v10!(vertex_pipeline_stores_and_atomics));
        }
        TaskEXT => {
            let tasks = member!(PhysicalDeviceMeshShaderFeaturesEXT.task_shader);
            demands.add("its stage", Need::Extended(ash::ext::mesh_shader::NAME, tasks));
        }
        _ => {}
    }
    if shader.mode(ExecutionMode::Isolines).is_some() {
        demands.add("Isolines", portable!(tessellation_isolines));
    }
    if shader.mode(ExecutionMode::PointMode).is_some() {
        demands.add("PointMode", portable!(tessellation_point_mode));
    }
}

/// Vulkan goes by the `NonWritable` decoration, and not by whether there is a store.
fn has_writable_resource(shader: &Shader) -> bool {
    use StorageClass::{StorageBuffer, Uniform, UniformConstant};
    let module = shader.module;
    let is_writable = |class, ty: Id| match (class, module.op_of(ty)) {
        (UniformConstant, Op::TypeImage) => {
            module.arg_of(ty, 5) == 2 && module.arg_of(ty, 1) != spirv::Dim::DimSubpassData as u32
        }
        (Uniform, _) if !module.has_decoration(ty, Decoration::BufferBlock) => false,
        (_, Op::TypeStruct) => (0..module.args_of(ty).len() as u32)
            .any(|member| module.decoration(ty, Some(member), Decoration::NonWritable).is_none()),
        _ => false,
    };
    [StorageBuffer, Uniform, UniformConstant].into_iter().any(|class| {
        shader.links(class).into_iter().any(|link| {
            !module.has_decoration(link.variable, Decoration::NonWritable)
                && is_writable(class, module.without_arrays(link.ty))
        })
    })
}

fn add_instruction(demands: &mut Demands, shader: &Shader, inst: Inst) {
    let module = shader.module;
    let (op, args) = (module.op(inst), module.args(inst));
    let is_rotation = op == Op::GroupNonUniformRotateKHR;
    if (is_subgroup(op) || is_rotation)
        && module.id_args(inst).any(|(_, id)| has_extended_type(module, id))
    {
        demands
            .add("a subgroup operation on 8, 16 or 64 bits", v12!(shader_subgroup_extended_types));
    }
    if let (Op::GroupNonUniformBroadcast | Op::GroupNonUniformQuadBroadcast, &[_, _, from]) =
        (op, args)
        && !module.op_of(from).is_constant()
    {
        demands.add("a broadcast from a computed invocation", v12!(subgroup_broadcast_dynamic_id));
    }
    if matches!(op, Op::GroupNonUniformQuadBroadcast | Op::GroupNonUniformQuadSwap)
        && !matches!(shader.stage, ExecutionModel::Fragment | ExecutionModel::GLCompute)
    {
        let need = Need::Property("subgroup_quad_operations_in_all_stages", |device| {
            device.v11.subgroup_quad_operations_in_all_stages != 0
        });
        demands.add("a quad operation in its stage", need);
    }
    if is_rotation && args.len() > 3 {
        let need = with!(
            khr::shader_subgroup_rotate::NAME,
            PhysicalDeviceShaderSubgroupRotateFeaturesKHR.shader_subgroup_rotate_clustered
        );
        demands.add("a clustered rotation", need);
    }
    if op == Op::ReadClockKHR {
        add_clock(demands, shader.constants.count(module.arg(inst, 0)).ok());
    }
    use GlslStd450Op::{InterpolateAtCentroid, InterpolateAtOffset, InterpolateAtSample};
    if let Some(InterpolateAtCentroid | InterpolateAtOffset | InterpolateAtSample) =
        module.glsl_op(inst)
    {
        demands.add(
            "an interpolation function",
            portable!(shader_sample_rate_interpolation_functions),
        );
    }
}

fn add_clock(demands: &mut Demands, scope: Option<u32>) {
    let name = khr::shader_clock::NAME;
    if scope == Some(Scope::Device as u32) {
        let need = with!(name, PhysicalDeviceShaderClockFeaturesKHR.shader_device_clock);
        demands.add("the device's clock", need);
    } else {
        let need = with!(name, PhysicalDeviceShaderClockFeaturesKHR.shader_subgroup_clock);
        demands.add("the subgroup's clock", need);
    }
}

fn has_extended_type(module: &Module, value: Id) -> bool {
    module.numeric_of(value).is_some_and(|numeric| {
        numeric.is_int() && numeric.width != 32 || numeric.is_float() && numeric.width == 16
    })
}
