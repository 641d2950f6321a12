//! Has the driver compile the module.

use std::ffi::CString;

use ash::vk::{self, ShaderStageFlags as Stage};

use super::device::Gpu;
use super::layout::Layout;
use super::{Step, graphics};
use crate::ir::ExecutionModel;
use crate::vulkan::job::Reply;
use crate::vulkan::plan::{Plan, Shader};

pub(super) struct Request<'a> {
    pub plan: &'a Plan,
    /// Of the tested shader.
    pub code: &'a [u32],
    /// Of the viewport.
    pub size: [u32; 2],
    pub subgroup_size: Option<u32>,
}

pub(super) struct Pipeline {
    pub handle: vk::Pipeline,
    modules: Vec<vk::ShaderModule>,
}

/// Empty for a stage that no pipeline of ours has.
pub(super) fn stage_flag(stage: ExecutionModel) -> Stage {
    match stage {
        ExecutionModel::Vertex => Stage::VERTEX,
        ExecutionModel::TessellationControl => Stage::TESSELLATION_CONTROL,
        ExecutionModel::TessellationEvaluation => Stage::TESSELLATION_EVALUATION,
        ExecutionModel::Geometry => Stage::GEOMETRY,
        ExecutionModel::Fragment => Stage::FRAGMENT,
        ExecutionModel::GLCompute => Stage::COMPUTE,
        ExecutionModel::TaskEXT => Stage::TASK_EXT,
        ExecutionModel::MeshEXT => Stage::MESH_EXT,
        ExecutionModel::RayGenerationKHR => Stage::RAYGEN_KHR,
        ExecutionModel::IntersectionKHR => Stage::INTERSECTION_KHR,
        ExecutionModel::AnyHitKHR => Stage::ANY_HIT_KHR,
        ExecutionModel::ClosestHitKHR => Stage::CLOSEST_HIT_KHR,
        ExecutionModel::MissKHR => Stage::MISS_KHR,
        ExecutionModel::CallableKHR => Stage::CALLABLE_KHR,
        _ => Stage::empty(),
    }
}

pub(super) fn rejected(call: &str, error: vk::Result) -> Reply {
    match error {
        vk::Result::ERROR_DEVICE_LOST => Reply::DeviceLost,
        _ => Reply::Rejected(format!("{call} returned VK_{error:?}")),
    }
}

fn stage_info(
    gpu: &Gpu,
    stage: ExecutionModel,
    code: &[u32],
) -> Step<vk::PipelineShaderStageCreateInfo<'static>> {
    let info = vk::ShaderModuleCreateInfo::default().code(code);
    // SAFETY: the code is what is under test. Whatever it makes the driver do stays in this process.
    let module = unsafe { gpu.device.create_shader_module(&info, None) };
    let module = module.map_err(|error| rejected("vkCreateShaderModule", error))?;
    Ok(vk::PipelineShaderStageCreateInfo::default()
        .stage(stage_flag(stage))
        .module(module)
        .name(c"main"))
}

impl Pipeline {
    pub fn create(gpu: &Gpu, request: &Request, layout: &Layout) -> Step<Self> {
        let Plan { interface, partners, .. } = request.plan;
        let (mut entries, mut data) = (Vec::new(), Vec::new());
        for (&constant_id, bytes) in &interface.specialization {
            let (offset, size) = (data.len() as u32, bytes.len());
            entries.push(vk::SpecializationMapEntry { constant_id, offset, size });
            data.extend(bytes);
        }
        let specialization = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
        let name = CString::new(interface.entry_point.as_str()).map_err(anyhow::Error::from)?;
        let stage = ExecutionModel::from_u32(interface.stage).expect("its entry point was found");
        let mut tested =
            stage_info(gpu, stage, request.code)?.name(&name).specialization_info(&specialization);
        let mut pinned = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        if let Some(size) = request.subgroup_size {
            pinned.required_subgroup_size = size;
            tested = tested.push_next(&mut pinned);
        }
        let mut stages = vec![tested];
        for partner in partners {
            stages.push(stage_info(gpu, Shader::partner(partner).stage, &partner.to_words())?);
        }
        let handle = match stage {
            ExecutionModel::GLCompute => compute(gpu, tested, layout)?,
            _ if request.plan.traces_rays() => ray_tracing(gpu, &stages, layout)?,
            _ => graphics::create(gpu, request, &stages, layout)?,
        };
        Ok(Self { handle, modules: stages.iter().map(|stage| stage.module).collect() })
    }

    pub fn destroy(self, gpu: &Gpu) {
        // SAFETY: the device is idle.
        unsafe {
            gpu.device.destroy_pipeline(self.handle, None);
            for module in self.modules {
                gpu.device.destroy_shader_module(module, None);
            }
        }
    }
}

fn compute(
    gpu: &Gpu,
    stage: vk::PipelineShaderStageCreateInfo<'_>,
    layout: &Layout,
) -> Step<vk::Pipeline> {
    let info = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout.pipeline)];
    // SAFETY: as in `stage_info`; the layout was derived from the module.
    let made = unsafe { gpu.device.create_compute_pipelines(Default::default(), &info, None) };
    Ok(made.map_err(|(_, error)| rejected("vkCreateComputePipelines", error))?[0])
}

/// Each shader is a group of its own, but an intersection shader shares that of the closest hit.
fn ray_tracing(
    gpu: &Gpu,
    stages: &[vk::PipelineShaderStageCreateInfo<'_>],
    layout: &Layout,
) -> Step<vk::Pipeline> {
    use vk::RayTracingShaderGroupTypeKHR as Kind;
    let empty = vk::RayTracingShaderGroupCreateInfoKHR::default()
        .general_shader(vk::SHADER_UNUSED_KHR)
        .closest_hit_shader(vk::SHADER_UNUSED_KHR)
        .any_hit_shader(vk::SHADER_UNUSED_KHR)
        .intersection_shader(vk::SHADER_UNUSED_KHR);
    let hit = match stages.iter().position(|it| it.stage == Stage::INTERSECTION_KHR) {
        Some(index) => empty.ty(Kind::PROCEDURAL_HIT_GROUP).intersection_shader(index as u32),
        None => empty.ty(Kind::TRIANGLES_HIT_GROUP),
    };
    let group = |(index, info): (u32, &vk::PipelineShaderStageCreateInfo)| match info.stage {
        Stage::INTERSECTION_KHR => None,
        Stage::CLOSEST_HIT_KHR => Some(hit.closest_hit_shader(index)),
        Stage::ANY_HIT_KHR => Some(hit.any_hit_shader(index)),
        _ => Some(empty.ty(Kind::GENERAL).general_shader(index)),
    };
    let groups = Vec::from_iter((0..).zip(stages).filter_map(group));
    let limits: vk::PhysicalDeviceRayTracingPipelinePropertiesKHR = gpu.adapter.properties();
    let info = [vk::RayTracingPipelineCreateInfoKHR::default()
        .stages(stages)
        .groups(&groups)
        .max_pipeline_ray_recursion_depth(limits.max_ray_recursion_depth.min(2))
        .layout(layout.pipeline)];
    let api = ash::khr::ray_tracing_pipeline::Device::new(&gpu.adapter.instance, &gpu.device);
    // SAFETY: as in `compute`; the groups name each of the stages.
    let made = unsafe {
        api.create_ray_tracing_pipelines(Default::default(), Default::default(), &info, None)
    };
    Ok(made.map_err(|(_, error)| rejected("vkCreateRayTracingPipelinesKHR", error))?[0])
}
