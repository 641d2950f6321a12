//! The device features that each SPIR-V capability takes.

use std::ffi::{CStr, c_char, c_void};
use std::mem::offset_of;

use ash::vk::{self, TaggedStructure};
use ash::{ext, khr};

use super::Step;
use crate::ir::{Capability, ExecutionModel, Module, Op};
use crate::scene::setup::Scene;
use crate::vulkan::job::Reply;

/// The shape that every feature structure has, with room for the longest.
#[repr(C)]
struct Flags {
    kind: vk::StructureType,
    next: *mut c_void,
    values: [vk::Bool32; 64],
}

/// One member of a feature structure.
#[derive(Clone, Copy)]
struct Feature {
    kind: vk::StructureType,
    index: usize,
    name: &'static str,
}

macro_rules! feature {
    ($structure:ident . $($member:ident).+) => {
        Feature {
            kind: vk::$structure::STRUCTURE_TYPE,
            index: (offset_of!(vk::$structure, $($member).+) - offset_of!(Flags, values)) / 4,
            name: [$(stringify!($member)),+].last().unwrap_or(&""),
        }
    };
}

enum Need {
    Nothing,
    /// A feature of core Vulkan.
    Core(Feature),
    Extended(&'static CStr, Feature),
    Extension(&'static CStr),
    RayQueries,
    Subgroup(vk::SubgroupFeatureFlags),
    /// A float control, which we ask of 32-bit floats.
    Property(fn(&vk::PhysicalDeviceFloatControlsProperties) -> vk::Bool32),
}

/// `None` for a capability that we cannot provide.
#[rustfmt::skip]
fn need(capability: Capability) -> Option<Need> {
    use {Capability as C, Need::*, vk::SubgroupFeatureFlags as Group};
    macro_rules! v10 { ($f:ident) => { Core(feature!(PhysicalDeviceFeatures2.features.$f)) } }
    macro_rules! v11 { ($f:ident) => { Core(feature!(PhysicalDeviceVulkan11Features.$f)) } }
    macro_rules! v12 { ($f:ident) => { Core(feature!(PhysicalDeviceVulkan12Features.$f)) } }
    macro_rules! v13 { ($f:ident) => { Core(feature!(PhysicalDeviceVulkan13Features.$f)) } }
    macro_rules! with { ($name:expr, $($f:tt)+) => { Extended($name, feature!($($f)+)) } }
    Some(match capability {
        C::Matrix | C::Shader | C::InputAttachment | C::Sampled1D | C::Image1D | C::SampledBuffer
        | C::ImageBuffer | C::ImageQuery | C::DerivativeControl | C::StorageImageExtendedFormats
        | C::DeviceGroup | C::ShaderNonUniform
        // Vulkan 1.3 makes these two a matter of the format.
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
        C::Int64Atomics => v12!(shader_buffer_int64_atomics),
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
        C::DemoteToHelperInvocation => v13!(shader_demote_to_helper_invocation),
        C::DotProduct | C::DotProductInputAll | C::DotProductInput4x8Bit
        | C::DotProductInput4x8BitPacked => v13!(shader_integer_dot_product),
        C::RayQueryKHR => RayQueries,
        C::GroupNonUniform => Subgroup(Group::BASIC),
        C::GroupNonUniformVote => Subgroup(Group::VOTE),
        C::GroupNonUniformArithmetic => Subgroup(Group::ARITHMETIC),
        C::GroupNonUniformBallot => Subgroup(Group::BALLOT),
        C::GroupNonUniformShuffle => Subgroup(Group::SHUFFLE),
        C::GroupNonUniformShuffleRelative => Subgroup(Group::SHUFFLE_RELATIVE),
        C::GroupNonUniformClustered => Subgroup(Group::CLUSTERED),
        C::GroupNonUniformQuad => Subgroup(Group::QUAD),
        C::DenormPreserve => Property(|p| p.shader_denorm_preserve_float32),
        C::DenormFlushToZero => Property(|p| p.shader_denorm_flush_to_zero_float32),
        C::SignedZeroInfNanPreserve => Property(|p| p.shader_signed_zero_inf_nan_preserve_float32),
        C::RoundingModeRTE => Property(|p| p.shader_rounding_mode_rte_float32),
        C::RoundingModeRTZ => Property(|p| p.shader_rounding_mode_rtz_float32),
        C::SubgroupBallotKHR => Extension(ext::shader_subgroup_ballot::NAME),
        C::SubgroupVoteKHR => Extension(ext::shader_subgroup_vote::NAME),
        C::StencilExportEXT => Extension(ext::shader_stencil_export::NAME),
        C::SampleMaskPostDepthCoverage => Extension(ext::post_depth_coverage::NAME),
        C::ShaderViewportIndexLayerEXT => Extension(ext::shader_viewport_index_layer::NAME),
        C::ShaderClockKHR => with!(khr::shader_clock::NAME, PhysicalDeviceShaderClockFeaturesKHR.shader_subgroup_clock),
        C::FragmentShadingRateKHR => with!(khr::fragment_shading_rate::NAME, PhysicalDeviceFragmentShadingRateFeaturesKHR.pipeline_fragment_shading_rate),
        C::FragmentBarycentricKHR => with!(khr::fragment_shader_barycentric::NAME, PhysicalDeviceFragmentShaderBarycentricFeaturesKHR.fragment_shader_barycentric),
        C::FragmentShaderPixelInterlockEXT => with!(ext::fragment_shader_interlock::NAME, PhysicalDeviceFragmentShaderInterlockFeaturesEXT.fragment_shader_pixel_interlock),
        C::FragmentShaderSampleInterlockEXT => with!(ext::fragment_shader_interlock::NAME, PhysicalDeviceFragmentShaderInterlockFeaturesEXT.fragment_shader_sample_interlock),
        C::AtomicFloat32AddEXT => with!(ext::shader_atomic_float::NAME, PhysicalDeviceShaderAtomicFloatFeaturesEXT.shader_buffer_float32_atomic_add),
        C::AtomicFloat64AddEXT => with!(ext::shader_atomic_float::NAME, PhysicalDeviceShaderAtomicFloatFeaturesEXT.shader_buffer_float64_atomic_add),
        C::Int64ImageEXT => with!(ext::shader_image_atomic_int64::NAME, PhysicalDeviceShaderImageAtomicInt64FeaturesEXT.shader_image_int64_atomics),
        C::WorkgroupMemoryExplicitLayoutKHR => with!(khr::workgroup_memory_explicit_layout::NAME, PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR.workgroup_memory_explicit_layout),
        C::ExpectAssumeKHR => with!(khr::shader_expect_assume::NAME, PhysicalDeviceShaderExpectAssumeFeaturesKHR.shader_expect_assume),
        C::FloatControls2 => with!(khr::shader_float_controls2::NAME, PhysicalDeviceShaderFloatControls2FeaturesKHR.shader_float_controls2),
        C::GroupNonUniformRotateKHR => with!(khr::shader_subgroup_rotate::NAME, PhysicalDeviceShaderSubgroupRotateFeaturesKHR.shader_subgroup_rotate),
        _ => return None,
    })
}

/// What the SPIR-V extensions that declare no capability take.
#[rustfmt::skip]
fn extension_needs() -> [(&'static str, Need); 6] {
    use Need::*;
    [
        ("SPV_KHR_terminate_invocation", Core(feature!(PhysicalDeviceVulkan13Features.shader_terminate_invocation))),
        ("SPV_GOOGLE_decorate_string", Extension(ash::google::decorate_string::NAME)),
        ("SPV_GOOGLE_hlsl_functionality1", Extension(ash::google::hlsl_functionality1::NAME)),
        ("SPV_GOOGLE_user_type", Extension(ash::google::user_type::NAME)),
        ("SPV_KHR_maximal_reconvergence", Extended(khr::shader_maximal_reconvergence::NAME, feature!(PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR.shader_maximal_reconvergence))),
        ("SPV_KHR_subgroup_uniform_control_flow", Extended(khr::shader_subgroup_uniform_control_flow::NAME, feature!(PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR.shader_subgroup_uniform_control_flow))),
    ]
}

/// The extensions to enable, and their feature structures and those of core Vulkan. Each structure
/// is enabled just as the device reports it.
pub(super) struct Features<'a> {
    instance: &'a ash::Instance,
    physical: vk::PhysicalDevice,
    available: Vec<vk::ExtensionProperties>,
    extensions: Vec<&'static CStr>,
    /// The first is VkPhysicalDeviceFeatures2.
    structures: Vec<Flags>,
}

impl<'a> Features<'a> {
    /// `version` must be Vulkan 1.2 or later.
    pub fn for_module(
        instance: &'a ash::Instance,
        physical: vk::PhysicalDevice,
        version: u32,
        module: &Module,
        scene: &Scene,
    ) -> Step<Self> {
        // SAFETY: the handle came from this instance.
        let available = unsafe { instance.enumerate_device_extension_properties(physical) }?;
        let (extensions, structures) = (Vec::new(), Vec::new());
        let mut features = Self { instance, physical, available, extensions, structures };
        features.query(vk::PhysicalDeviceFeatures2::STRUCTURE_TYPE);
        features.query(vk::PhysicalDeviceVulkan11Features::STRUCTURE_TYPE);
        features.query(vk::PhysicalDeviceVulkan12Features::STRUCTURE_TYPE);
        if version >= vk::API_VERSION_1_3 {
            features.query(vk::PhysicalDeviceVulkan13Features::STRUCTURE_TYPE);
        }
        // Made-up inputs can lead an index out of bounds, and this defines what happens then.
        let robust = feature!(PhysicalDeviceRobustness2FeaturesEXT.robust_buffer_access2);
        _ = features.meet(Need::Extended(ext::robustness2::NAME, robust), module);

        // The scene is the original's, and this module may declare less.
        let of_scene = [
            (!scene.triangles.is_empty()).then_some(Capability::RayQueryKHR as u32),
            scene
                .needs_buffer_addresses()
                .then_some(Capability::PhysicalStorageBufferAddresses as u32),
        ];
        let declared = module.preamble_insts(Op::Capability).map(|inst| module.arg(inst, 0));
        for number in declared.chain(of_scene.into_iter().flatten()) {
            let capability = Capability::from_u32(number);
            let name = capability.map_or(number.to_string(), |known| format!("{known:?}"));
            let unsupported = |why| Reply::Unsupported(format!("capability {name} {why}"));
            let need = capability.and_then(need);
            let need = need.ok_or_else(|| unsupported("is not one that can be run".to_owned()))?;
            features.meet(need, module).map_err(unsupported)?;
        }
        for (name, need) in extension_needs() {
            if module.has_extension(name) {
                features
                    .meet(need, module)
                    .map_err(|why| Reply::Unsupported(format!("{name} {why}")))?;
            }
        }
        Ok(features)
    }

    pub fn extension_names(&self) -> Vec<*const c_char> {
        self.extensions.iter().map(|name| name.as_ptr()).collect()
    }

    /// Links the structures. The chain lasts until `self` changes.
    pub fn chain(&mut self) -> *mut c_void {
        self.structures.iter_mut().rev().fold(std::ptr::null_mut(), |next, structure| {
            structure.next = next;
            std::ptr::from_mut(structure).cast()
        })
    }

    fn query(&mut self, kind: vk::StructureType) {
        if self.structures.iter().all(|structure| structure.kind != kind) {
            self.structures.push(Flags { kind, next: std::ptr::null_mut(), values: [0; 64] });
            let head = self.chain().cast::<vk::PhysicalDeviceFeatures2>();
            // SAFETY: the head is a VkPhysicalDeviceFeatures2, each link is at least as large and
            // as aligned as the structure that it names, and the device knows them all.
            unsafe { self.instance.get_physical_device_features2(self.physical, &mut *head) };
        }
    }

    /// An error ends a sentence that starts with what has the need.
    fn meet(&mut self, need: Need, module: &Module) -> Result<(), String> {
        let require = |is_met: bool, what: &str| match is_met {
            true => Ok(()),
            false => Err(format!("needs {what}, which the device lacks")),
        };
        match need {
            Need::Nothing => Ok(()),
            Need::Core(Feature { kind, index, name }) => {
                let has = |flags: &Flags| flags.kind == kind && flags.values[index] != 0;
                require(self.structures.iter().any(has), &format!("the feature {name}"))
            }
            Need::Extension(name) => {
                let has =
                    |found: &vk::ExtensionProperties| found.extension_name_as_c_str() == Ok(name);
                require(self.available.iter().any(has), &name.to_string_lossy())?;
                if !self.extensions.contains(&name) {
                    self.extensions.push(name);
                }
                Ok(())
            }
            Need::Extended(extension, feature) => {
                self.meet(Need::Extension(extension), module)?;
                self.query(feature.kind);
                self.meet(Need::Core(feature), module)
            }
            Need::RayQueries => {
                let queries = feature!(PhysicalDeviceRayQueryFeaturesKHR.ray_query);
                let structures =
                    feature!(PhysicalDeviceAccelerationStructureFeaturesKHR.acceleration_structure);
                self.meet(Need::Extended(khr::ray_query::NAME, queries), module)?;
                self.meet(Need::Extended(khr::acceleration_structure::NAME, structures), module)?;
                self.meet(Need::Extension(khr::deferred_host_operations::NAME), module)
            }
            Need::Subgroup(operations) => {
                let subgroup: vk::PhysicalDeviceSubgroupProperties = self.properties();
                let mut stages = module.entry_points().iter().map(|entry| entry.model);
                let in_stage = subgroup.supported_stages.contains(vk::ShaderStageFlags::FRAGMENT)
                    || stages.any(|stage| stage == Some(ExecutionModel::GLCompute));
                let has = subgroup.supported_operations.contains(operations);
                require(has && in_stage, "those subgroup operations")
            }
            Need::Property(get) => require(get(&self.properties()) != 0, "that float control"),
        }
    }

    /// A structure of properties that Vulkan 1.2 has.
    fn properties<T: Default + vk::ExtendsPhysicalDeviceProperties2>(&self) -> T {
        let mut properties = T::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut properties);
        // SAFETY: the device has Vulkan 1.2.
        unsafe { self.instance.get_physical_device_properties2(self.physical, &mut all) };
        properties
    }
}
