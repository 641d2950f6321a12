//! What each capability and extension that a module declares takes of a device.

use ash::{amd, ext, google, khr, vk};
use spirv::ExecutionMode;

use super::Feature;
use super::Need::{self, *};
use super::atomics::{Operation, anywhere, of_floats, of_int64};
use super::float_controls::for_any_width;
use crate::ir::Capability;

/// `None` for a capability that we cannot provide.
#[rustfmt::skip]
pub(super) fn of_capability(capability: Capability) -> Option<Need> {
    use {Capability as C, vk::SubgroupFeatureFlags as Group};
    Some(match capability {
        C::Matrix | C::Shader | C::InputAttachment | C::Sampled1D | C::Image1D | C::SampledBuffer
        | C::ImageBuffer | C::ImageQuery | C::DerivativeControl | C::StorageImageExtendedFormats
        | C::DeviceGroup | C::ShaderNonUniform
        // These two are also a matter of the format; see `Features::check_formats`.
        | C::StorageImageReadWithoutFormat | C::StorageImageWriteWithoutFormat => Nothing,
        C::Geometry => v10!(geometry_shader),
        C::Tessellation => v10!(tessellation_shader),
        C::GeometryPointSize | C::TessellationPointSize => v10!(shader_tessellation_and_geometry_point_size),
        C::Float64 => v10!(shader_float64),
        C::Int64 => v10!(shader_int64),
        C::Int16 => v10!(shader_int16),
        C::ImageGatherExtended => v10!(shader_image_gather_extended),
        C::StorageImageMultisample | C::ImageMSArray => v10!(shader_storage_image_multisample),
        C::UniformBufferArrayDynamicIndexing => v10!(shader_uniform_buffer_array_dynamic_indexing),
        C::SampledImageArrayDynamicIndexing => v10!(shader_sampled_image_array_dynamic_indexing),
        C::StorageBufferArrayDynamicIndexing => v10!(shader_storage_buffer_array_dynamic_indexing),
        C::StorageImageArrayDynamicIndexing => v10!(shader_storage_image_array_dynamic_indexing),
        C::ClipDistance => v10!(shader_clip_distance),
        C::CullDistance => v10!(shader_cull_distance),
        C::ImageCubeArray | C::SampledCubeArray => v10!(image_cube_array),
        C::SampleRateShading | C::InterpolationFunction => v10!(sample_rate_shading),
        C::SparseResidency => v10!(shader_resource_residency),
        C::MinLod => v10!(shader_resource_min_lod),
        C::MultiViewport => v10!(multi_viewport),
        C::DrawParameters => v11!(shader_draw_parameters),
        C::MultiView => v11!(multiview),
        C::VariablePointersStorageBuffer => v11!(variable_pointers_storage_buffer),
        C::VariablePointers => v11!(variable_pointers),
        C::StorageBuffer16BitAccess => v11!(storage_buffer16_bit_access),
        C::UniformAndStorageBuffer16BitAccess => v11!(uniform_and_storage_buffer16_bit_access),
        C::StoragePushConstant16 => v11!(storage_push_constant16),
        C::StorageInputOutput16 => v11!(storage_input_output16),
        C::Float16 => v12!(shader_float16),
        C::Int8 => v12!(shader_int8),
        C::Int64Atomics => anywhere(of_int64),
        C::StorageBuffer8BitAccess => v12!(storage_buffer8_bit_access),
        C::UniformAndStorageBuffer8BitAccess => v12!(uniform_and_storage_buffer8_bit_access),
        C::StoragePushConstant8 => v12!(storage_push_constant8),
        C::VulkanMemoryModel => v12!(vulkan_memory_model),
        C::VulkanMemoryModelDeviceScope => v12!(vulkan_memory_model_device_scope),
        C::PhysicalStorageBufferAddresses => v12!(buffer_device_address),
        C::ShaderViewportIndex => v12!(shader_output_viewport_index),
        C::ShaderLayer => v12!(shader_output_layer),
        C::RuntimeDescriptorArray => v12!(runtime_descriptor_array),
        C::InputAttachmentArrayDynamicIndexing => v12!(shader_input_attachment_array_dynamic_indexing),
        C::UniformTexelBufferArrayDynamicIndexing => v12!(shader_uniform_texel_buffer_array_dynamic_indexing),
        C::StorageTexelBufferArrayDynamicIndexing => v12!(shader_storage_texel_buffer_array_dynamic_indexing),
        C::UniformBufferArrayNonUniformIndexing => v12!(shader_uniform_buffer_array_non_uniform_indexing),
        C::SampledImageArrayNonUniformIndexing => v12!(shader_sampled_image_array_non_uniform_indexing),
        C::StorageBufferArrayNonUniformIndexing => v12!(shader_storage_buffer_array_non_uniform_indexing),
        C::StorageImageArrayNonUniformIndexing => v12!(shader_storage_image_array_non_uniform_indexing),
        C::InputAttachmentArrayNonUniformIndexing => v12!(shader_input_attachment_array_non_uniform_indexing),
        C::UniformTexelBufferArrayNonUniformIndexing => v12!(shader_uniform_texel_buffer_array_non_uniform_indexing),
        C::StorageTexelBufferArrayNonUniformIndexing => v12!(shader_storage_texel_buffer_array_non_uniform_indexing),
        C::DemoteToHelperInvocation => v13!(ext::shader_demote_to_helper_invocation::NAME, PhysicalDeviceShaderDemoteToHelperInvocationFeatures.shader_demote_to_helper_invocation),
        C::DotProduct | C::DotProductInputAll | C::DotProductInput4x8Bit
        | C::DotProductInput4x8BitPacked => v13!(khr::shader_integer_dot_product::NAME, PhysicalDeviceShaderIntegerDotProductFeatures.shader_integer_dot_product),
        C::RayQueryKHR => with_rays(with!(khr::ray_query::NAME, PhysicalDeviceRayQueryFeaturesKHR.ray_query)),
        C::RayTracingKHR => with_rays(with!(khr::ray_tracing_pipeline::NAME, PhysicalDeviceRayTracingPipelineFeaturesKHR.ray_tracing_pipeline)),
        C::RayTraversalPrimitiveCullingKHR => with_rays(with!(khr::ray_tracing_pipeline::NAME, PhysicalDeviceRayTracingPipelineFeaturesKHR.ray_traversal_primitive_culling)),
        C::RayCullMaskKHR => with_rays(with!(khr::ray_tracing_maintenance1::NAME, PhysicalDeviceRayTracingMaintenance1FeaturesKHR.ray_tracing_maintenance1)),
        C::RayTracingPositionFetchKHR | C::RayQueryPositionFetchKHR => with_rays(with!(khr::ray_tracing_position_fetch::NAME, PhysicalDeviceRayTracingPositionFetchFeaturesKHR.ray_tracing_position_fetch)),
        C::RayTracingNV => Extension(ash::nv::ray_tracing::NAME),
        C::MeshShadingEXT => with!(ext::mesh_shader::NAME, PhysicalDeviceMeshShaderFeaturesEXT.mesh_shader),
        C::TransformFeedback => with!(ext::transform_feedback::NAME, PhysicalDeviceTransformFeedbackFeaturesEXT.transform_feedback),
        C::GeometryStreams => with!(ext::transform_feedback::NAME, PhysicalDeviceTransformFeedbackFeaturesEXT.geometry_streams),
        C::AtomicFloat16AddEXT => anywhere(|memory| of_floats(memory, 16, Operation::Add)),
        C::AtomicFloat32AddEXT => anywhere(|memory| of_floats(memory, 32, Operation::Add)),
        C::AtomicFloat64AddEXT => anywhere(|memory| of_floats(memory, 64, Operation::Add)),
        C::AtomicFloat16MinMaxEXT => anywhere(|memory| of_floats(memory, 16, Operation::MinMax)),
        C::AtomicFloat32MinMaxEXT => anywhere(|memory| of_floats(memory, 32, Operation::MinMax)),
        C::AtomicFloat64MinMaxEXT => anywhere(|memory| of_floats(memory, 64, Operation::MinMax)),
        C::QuadControlKHR => All(vec![
            maximal_reconvergence(),
            with!(khr::shader_quad_control::NAME, PhysicalDeviceShaderQuadControlFeaturesKHR.shader_quad_control),
        ]),
        C::GroupNonUniform => Subgroup(Group::BASIC),
        C::GroupNonUniformVote => Subgroup(Group::VOTE),
        C::GroupNonUniformArithmetic => Subgroup(Group::ARITHMETIC),
        C::GroupNonUniformBallot => Subgroup(Group::BALLOT),
        C::GroupNonUniformShuffle => Subgroup(Group::SHUFFLE),
        C::GroupNonUniformShuffleRelative => Subgroup(Group::SHUFFLE_RELATIVE),
        C::GroupNonUniformClustered => Subgroup(Group::CLUSTERED),
        C::GroupNonUniformQuad => Subgroup(Group::QUAD),
        C::DenormPreserve => for_any_width(ExecutionMode::DenormPreserve),
        C::DenormFlushToZero => for_any_width(ExecutionMode::DenormFlushToZero),
        C::SignedZeroInfNanPreserve => for_any_width(ExecutionMode::SignedZeroInfNanPreserve),
        C::RoundingModeRTE => for_any_width(ExecutionMode::RoundingModeRTE),
        C::RoundingModeRTZ => for_any_width(ExecutionMode::RoundingModeRTZ),
        C::SubgroupBallotKHR => Extension(ext::shader_subgroup_ballot::NAME),
        C::SubgroupVoteKHR => Extension(ext::shader_subgroup_vote::NAME),
        C::StencilExportEXT => Extension(ext::shader_stencil_export::NAME),
        C::SampleMaskPostDepthCoverage => Extension(ext::post_depth_coverage::NAME),
        C::ShaderViewportIndexLayerEXT => Extension(ext::shader_viewport_index_layer::NAME),
        C::ShaderClockKHR => Extension(khr::shader_clock::NAME),
        C::FragmentShadingRateKHR => with!(khr::fragment_shading_rate::NAME, PhysicalDeviceFragmentShadingRateFeaturesKHR.pipeline_fragment_shading_rate),
        C::FragmentBarycentricKHR => with!(khr::fragment_shader_barycentric::NAME, PhysicalDeviceFragmentShaderBarycentricFeaturesKHR.fragment_shader_barycentric),
        C::FragmentShaderPixelInterlockEXT => with!(ext::fragment_shader_interlock::NAME, PhysicalDeviceFragmentShaderInterlockFeaturesEXT.fragment_shader_pixel_interlock),
        C::FragmentShaderSampleInterlockEXT => with!(ext::fragment_shader_interlock::NAME, PhysicalDeviceFragmentShaderInterlockFeaturesEXT.fragment_shader_sample_interlock),
        C::Int64ImageEXT => with!(ext::shader_image_atomic_int64::NAME, PhysicalDeviceShaderImageAtomicInt64FeaturesEXT.shader_image_int64_atomics),
        C::WorkgroupMemoryExplicitLayoutKHR => with!(khr::workgroup_memory_explicit_layout::NAME, PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR.workgroup_memory_explicit_layout),
        C::WorkgroupMemoryExplicitLayout8BitAccessKHR => with!(khr::workgroup_memory_explicit_layout::NAME, PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR.workgroup_memory_explicit_layout8_bit_access),
        C::WorkgroupMemoryExplicitLayout16BitAccessKHR => with!(khr::workgroup_memory_explicit_layout::NAME, PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR.workgroup_memory_explicit_layout16_bit_access),
        C::ExpectAssumeKHR => with!(khr::shader_expect_assume::NAME, PhysicalDeviceShaderExpectAssumeFeaturesKHR.shader_expect_assume),
        C::FloatControls2 => with!(khr::shader_float_controls2::NAME, PhysicalDeviceShaderFloatControls2FeaturesKHR.shader_float_controls2),
        C::GroupNonUniformRotateKHR => with!(khr::shader_subgroup_rotate::NAME, PhysicalDeviceShaderSubgroupRotateFeaturesKHR.shader_subgroup_rotate),
        _ => return None,
    })
}

/// `None` for an extension that we cannot provide.
#[rustfmt::skip]
pub(super) fn of_extension(name: &str) -> Option<Need> {
    Some(match name.strip_prefix("SPV_")? {
        "KHR_variable_pointers" | "KHR_shader_draw_parameters" | "KHR_8bit_storage" | "KHR_16bit_storage"
        | "KHR_float_controls" | "KHR_storage_buffer_storage_class" | "EXT_shader_viewport_index_layer"
        | "EXT_descriptor_indexing" | "KHR_vulkan_memory_model" | "KHR_physical_storage_buffer"
        | "KHR_multiview" | "KHR_device_group" | "KHR_no_integer_wrap_decoration" => Nothing,
        "KHR_non_semantic_info" => Promoted(khr::shader_non_semantic_info::NAME),
        "EXT_demote_to_helper_invocation" => Promoted(ext::shader_demote_to_helper_invocation::NAME),
        "KHR_integer_dot_product" => Promoted(khr::shader_integer_dot_product::NAME),
        "KHR_terminate_invocation" => v13!(khr::shader_terminate_invocation::NAME, PhysicalDeviceShaderTerminateInvocationFeatures.shader_terminate_invocation),
        "KHR_maximal_reconvergence" => maximal_reconvergence(),
        "KHR_subgroup_uniform_control_flow" => with!(khr::shader_subgroup_uniform_control_flow::NAME, PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR.shader_subgroup_uniform_control_flow),
        // It is newer than `ash`.
        "KHR_relaxed_extended_instruction" => Extended(c"VK_KHR_shader_relaxed_extended_instruction", Feature {
            kind: vk::StructureType::from_raw(1_000_558_000), index: 0, name: "shader_relaxed_extended_instruction",
        }),
        // Its Vulkan extension excludes the core feature, which has the same capability.
        "EXT_physical_storage_buffer" => Nothing,
        "GOOGLE_decorate_string" => Extension(google::decorate_string::NAME),
        "GOOGLE_hlsl_functionality1" => Extension(google::hlsl_functionality1::NAME),
        "GOOGLE_user_type" => Extension(google::user_type::NAME),
        "AMD_gcn_shader" => Extension(amd::gcn_shader::NAME),
        "AMD_gpu_shader_half_float" => Extension(amd::gpu_shader_half_float::NAME),
        "AMD_gpu_shader_int16" => Extension(amd::gpu_shader_int16::NAME),
        "AMD_shader_ballot" => Extension(amd::shader_ballot::NAME),
        "AMD_shader_explicit_vertex_parameter" => Extension(amd::shader_explicit_vertex_parameter::NAME),
        "AMD_shader_trinary_minmax" => Extension(amd::shader_trinary_minmax::NAME),
        // A module may declare one of these and leave out its capability.
        "KHR_shader_clock" => of_capability(Capability::ShaderClockKHR)?,
        "KHR_post_depth_coverage" => of_capability(Capability::SampleMaskPostDepthCoverage)?,
        "EXT_shader_stencil_export" => of_capability(Capability::StencilExportEXT)?,
        "KHR_shader_ballot" => of_capability(Capability::SubgroupBallotKHR)?,
        "KHR_subgroup_vote" => of_capability(Capability::SubgroupVoteKHR)?,
        "KHR_subgroup_rotate" => of_capability(Capability::GroupNonUniformRotateKHR)?,
        "KHR_quad_control" => of_capability(Capability::QuadControlKHR)?,
        "KHR_ray_query" => of_capability(Capability::RayQueryKHR)?,
        "KHR_ray_tracing" => of_capability(Capability::RayTracingKHR)?,
        "KHR_ray_cull_mask" => of_capability(Capability::RayCullMaskKHR)?,
        "KHR_ray_tracing_position_fetch" => of_capability(Capability::RayTracingPositionFetchKHR)?,
        "NV_ray_tracing" => of_capability(Capability::RayTracingNV)?,
        "EXT_mesh_shader" => of_capability(Capability::MeshShadingEXT)?,
        "KHR_fragment_shading_rate" => of_capability(Capability::FragmentShadingRateKHR)?,
        "KHR_fragment_shader_barycentric" => of_capability(Capability::FragmentBarycentricKHR)?,
        "KHR_workgroup_memory_explicit_layout" => of_capability(Capability::WorkgroupMemoryExplicitLayoutKHR)?,
        "KHR_expect_assume" => of_capability(Capability::ExpectAssumeKHR)?,
        "KHR_float_controls2" => of_capability(Capability::FloatControls2)?,
        "EXT_shader_image_int64" => of_capability(Capability::Int64ImageEXT)?,
        "EXT_shader_atomic_float_min_max" | "EXT_shader_atomic_float16_add" => All(vec![
            Extension(ext::shader_atomic_float::NAME), Extension(ext::shader_atomic_float2::NAME),
        ]),
        "EXT_shader_atomic_float_add" => Extension(ext::shader_atomic_float::NAME),
        "EXT_fragment_shader_interlock" => Extension(ext::fragment_shader_interlock::NAME),
        _ => return None,
    })
}

fn maximal_reconvergence() -> Need {
    with!(
        khr::shader_maximal_reconvergence::NAME,
        PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR.shader_maximal_reconvergence
    )
}

/// Adds what every ray-tracing extension depends on.
fn with_rays(need: Need) -> Need {
    let structures = member!(PhysicalDeviceAccelerationStructureFeaturesKHR.acceleration_structure);
    let structures = Extended(khr::acceleration_structure::NAME, structures);
    All(vec![need, structures, Extension(khr::deferred_host_operations::NAME)])
}
