//! Chooses the extensions and features of a device, or says what it lacks.

use std::ffi::{CStr, c_char, c_void};

use ash::vk::{self, TaggedStructure};
use ash::{ext, khr};
use spirv::ExecutionMode;

use super::Step;
use super::device::{Adapter, version_text};
use super::formats::vulkan_format;
use super::pipeline::stage_flag;
use crate::ir::{Capability, Version};
use crate::scene::format::Format;
use crate::scene::setup::{Role, Scene};
use crate::vulkan::job::{Access, Reply};
use crate::vulkan::needs::{self, Demand, Feature, Need, Properties, camel_case, member};
use crate::vulkan::plan::Shader;

/// The shape that every feature structure has, with room for the longest.
#[repr(C)]
struct Flags {
    kind: vk::StructureType,
    next: *mut c_void,
    values: [vk::Bool32; 64],
}

/// The extensions to enable, and their feature structures and those of core Vulkan. Each structure
/// is enabled as the device reports it, but for the features that are withheld.
pub(super) struct Features<'a> {
    adapter: &'a Adapter,
    available: Vec<vk::ExtensionProperties>,
    extensions: Vec<&'static CStr>,
    /// The first is VkPhysicalDeviceFeatures2.
    structures: Vec<Flags>,
    withheld: Vec<Feature>,
}

/// Equal for features that make the same device.
pub(super) type Key = (Vec<&'static CStr>, Vec<vk::StructureType>, Vec<&'static str>);

fn require_version(adapter: &Adapter, needed: u32) -> Step<()> {
    if adapter.version >= needed {
        return Ok(());
    }
    let [needed, version] = [needed, adapter.version].map(version_text);
    Err(Reply::Unsupported(format!("it takes Vulkan {needed}, and the device has {version}")))
}

impl<'a> Features<'a> {
    /// Those that every module gets.
    pub fn basic(adapter: &'a Adapter, access: Access) -> Step<Self> {
        require_version(adapter, vk::API_VERSION_1_2)?;
        let Adapter { instance, physical, version, .. } = adapter;
        // SAFETY: the handle came from this instance.
        let available = unsafe { instance.enumerate_device_extension_properties(*physical) }?;
        let (extensions, structures, withheld) = (Vec::new(), Vec::new(), never_used());
        let mut features = Self { adapter, available, extensions, structures, withheld };
        features.query(vk::PhysicalDeviceFeatures2::STRUCTURE_TYPE);
        features.query(vk::PhysicalDeviceVulkan11Features::STRUCTURE_TYPE);
        features.query(vk::PhysicalDeviceVulkan12Features::STRUCTURE_TYPE);
        if *version >= vk::API_VERSION_1_3 {
            features.query(vk::PhysicalDeviceVulkan13Features::STRUCTURE_TYPE);
        }
        if access == Access::Robust {
            // Made-up inputs can lead an index out of bounds, and this defines what happens then.
            let robust = member!(PhysicalDeviceRobustness2FeaturesEXT.robust_buffer_access2);
            features.wish(Need::Extended(ext::robustness2::NAME, robust));
        } else {
            features.withheld.extend([
                member!(PhysicalDeviceFeatures2.features.robust_buffer_access),
                member!(PhysicalDeviceVulkan13Features.robust_image_access),
            ]);
        }
        // On such a device, enabling the memory model forbids the Device scope in every module.
        if !features.has(member!(PhysicalDeviceVulkan12Features.vulkan_memory_model_device_scope)) {
            features.withheld.push(member!(PhysicalDeviceVulkan12Features.vulkan_memory_model));
        }
        // A device that has this extension must be opened with it.
        let subset = member!(PhysicalDevicePortabilitySubsetFeaturesKHR.events);
        features.wish(Need::Extended(khr::portability_subset::NAME, subset));
        Ok(features)
    }

    pub fn add_shader(&mut self, shader: &Shader) -> Step<()> {
        let module = shader.module;
        if module.version() >= Version::V1_6 {
            require_version(self.adapter, vk::API_VERSION_1_3)?;
        }
        self.demand(needs::of_shader(shader), shader)?;
        // Without it, a shader that makes points would have to give their size.
        let makes_points = shader.mode(ExecutionMode::OutputPoints).is_some()
            || shader.mode(ExecutionMode::PointMode).is_some();
        if makes_points && self.adapter.version >= vk::API_VERSION_1_3 {
            let default_size = member!(PhysicalDeviceMaintenance5FeaturesKHR.maintenance5);
            self.wish(Need::Extended(khr::maintenance5::NAME, default_size));
        }
        Ok(())
    }

    pub fn add_scene(&mut self, scene: &Scene, shader: &Shader) -> Step<()> {
        self.demand(needs::of_scene(scene), shader)?;
        self.check_formats(scene, shader)
    }

    /// An access to an image whose type names no format takes a feature, or from Vulkan 1.3 a
    /// format that allows it.
    fn check_formats(&self, scene: &Scene, shader: &Shader) -> Step<()> {
        use vk::FormatFeatureFlags2 as Can;
        let accesses = [
            (
                Capability::StorageImageReadWithoutFormat,
                member!(PhysicalDeviceFeatures2.features.shader_storage_image_read_without_format),
                Can::STORAGE_READ_WITHOUT_FORMAT,
            ),
            (
                Capability::StorageImageWriteWithoutFormat,
                member!(PhysicalDeviceFeatures2.features.shader_storage_image_write_without_format),
                Can::STORAGE_WRITE_WITHOUT_FORMAT,
            ),
        ];
        let images = scene.images.iter().filter(|image| image.role == Role::Storage);
        let buffers = scene.buffers.iter().filter_map(|buffer| Some((buffer.texel_format?, true)));
        let formats = images.map(|image| (image.format, false)).chain(buffers);
        // Only these formats are ever chosen for a type that names none.
        let chosen =
            formats.filter(|&(format, _)| format == Format::for_class(format.number.class));
        for (format, is_buffer) in chosen {
            for (capability, feature, access) in accesses {
                let allows = || self.format_features(format, is_buffer).contains(access);
                if shader.module.has(capability) && !self.has(feature) && !allows() {
                    return Err(Reply::Unsupported(format!(
                        "capability {capability:?} is one that the device lacks for {format}"
                    )));
                }
            }
        }
        Ok(())
    }

    fn format_features(&self, format: Format, is_buffer: bool) -> vk::FormatFeatureFlags2 {
        let Adapter { instance, physical, version, .. } = self.adapter;
        let mut found = vk::FormatProperties3::default();
        if *version >= vk::API_VERSION_1_3 {
            let mut all = vk::FormatProperties2::default().push_next(&mut found);
            // SAFETY: a Vulkan 1.3 device knows both structures.
            unsafe {
                instance.get_physical_device_format_properties2(
                    *physical,
                    vulkan_format(format),
                    &mut all,
                )
            };
        }
        if is_buffer { found.buffer_features } else { found.optimal_tiling_features }
    }

    fn demand(&mut self, demands: Vec<Demand>, shader: &Shader) -> Step<()> {
        for Demand { subject, need } in demands {
            let reason = match need.map(|need| self.meet(need, stage_flag(shader.stage))) {
                Some(Ok(())) => continue,
                Some(Err(lacking)) => format!("{subject} needs {lacking}, which the device lacks"),
                None => format!("{subject} is not one that can be run"),
            };
            return Err(Reply::Unsupported(reason));
        }
        Ok(())
    }

    fn wish(&mut self, need: Need) {
        _ = self.meet(need, vk::ShaderStageFlags::empty());
    }

    /// An error names what is missing.
    fn meet(&mut self, need: Need, stage: vk::ShaderStageFlags) -> Result<(), String> {
        let require = |is_met: bool, what: &str| is_met.then_some(()).ok_or(what.to_owned());
        match need {
            Need::Nothing => Ok(()),
            Need::Core(feature) => {
                require(self.has(feature), &format!("the feature {}", feature.vulkan_name()))?;
                self.withheld.retain(|&withheld| withheld != feature);
                Ok(())
            }
            Need::PromotedFeature { core, .. } if self.adapter.version >= vk::API_VERSION_1_3 => {
                self.meet(Need::Core(core), stage)
            }
            Need::Portable(feature) if self.extensions.contains(&khr::portability_subset::NAME) => {
                self.meet(Need::Core(feature), stage)
            }
            Need::Portable(_) => Ok(()),
            Need::Promoted(_) if self.adapter.version >= vk::API_VERSION_1_3 => Ok(()),
            Need::Extension(name) | Need::Promoted(name) => {
                let has =
                    |found: &vk::ExtensionProperties| found.extension_name_as_c_str() == Ok(name);
                require(self.available.iter().any(has), &name.to_string_lossy())?;
                if !self.extensions.contains(&name) {
                    self.extensions.push(name);
                }
                Ok(())
            }
            Need::Extended(extension, feature)
            | Need::PromotedFeature { extension, extended: feature, .. } => {
                self.meet(Need::Extension(extension), stage)?;
                self.query(feature.kind);
                self.meet(Need::Core(feature), stage)
            }
            Need::All(needs) => needs.into_iter().try_for_each(|need| self.meet(need, stage)),
            Need::Any(needs) => {
                let mut first_lack = None;
                for need in needs {
                    let Err(lacking) = self.meet(need, stage) else { return Ok(()) };
                    first_lack.get_or_insert(lacking);
                }
                Err(first_lack.unwrap_or_default())
            }
            Need::Subgroup(operations) => {
                let subgroup: vk::PhysicalDeviceSubgroupProperties = self.adapter.properties();
                let has = subgroup.supported_operations.contains(operations);
                let in_stage = subgroup.supported_stages.contains(stage);
                require(has && in_stage, "those subgroup operations in this stage")
            }
            Need::Property(name, is_met) => {
                let (v11, v12) = (self.adapter.properties(), self.adapter.properties());
                require(
                    is_met(&Properties { v11, v12 }),
                    &format!("the property {}", camel_case(name)),
                )
            }
        }
    }

    pub fn has(&self, Feature { kind, index, .. }: Feature) -> bool {
        self.structures.iter().any(|flags| flags.kind == kind && flags.values[index] != 0)
    }

    /// The subgroup size to ask for, so that a driver cannot choose one for an original and another
    /// for its variant. Only a shader that can tell the difference is held to one.
    pub fn subgroup_size(&self, shader: &Shader, invocations: u32) -> Option<u32> {
        use Capability::{GroupNonUniform, SubgroupBallotKHR, SubgroupVoteKHR};
        let can_tell = [GroupNonUniform, SubgroupBallotKHR, SubgroupVoteKHR];
        let can_tell = can_tell.iter().any(|&capability| shader.module.has(capability));
        if !can_tell || !self.has(member!(PhysicalDeviceVulkan13Features.subgroup_size_control)) {
            return None;
        }
        let usual: vk::PhysicalDeviceSubgroupProperties = self.adapter.properties();
        let control: vk::PhysicalDeviceSubgroupSizeControlProperties = self.adapter.properties();
        let holds_workgroup = |size: &u32| {
            size.saturating_mul(control.max_compute_workgroup_subgroups) >= invocations
        };
        let in_stage = control.required_subgroup_size_stages.contains(stage_flag(shader.stage));
        [usual.subgroup_size, control.max_subgroup_size]
            .into_iter()
            .find(holds_workgroup)
            .filter(|_| in_stage)
    }

    pub fn key(&self) -> Key {
        let kinds = self.structures.iter().map(|structure| structure.kind);
        let (mut extensions, mut kinds) = (self.extensions.clone(), Vec::from_iter(kinds));
        extensions.sort_unstable();
        kinds.sort_unstable();
        (extensions, kinds, self.withheld.iter().map(|feature| feature.name).collect())
    }

    pub fn extension_names(&self) -> Vec<*const c_char> {
        self.extensions.iter().map(|name| name.as_ptr()).collect()
    }

    /// The chain lasts until `self` changes.
    pub fn chain_to_enable(&mut self) -> *mut c_void {
        for &Feature { kind, index, .. } in &self.withheld {
            let found = self.structures.iter_mut().filter(|flags| flags.kind == kind);
            found.for_each(|flags| flags.values[index] = vk::FALSE);
        }
        self.chain()
    }

    fn chain(&mut self) -> *mut c_void {
        self.structures.iter_mut().rev().fold(std::ptr::null_mut(), |next, structure| {
            structure.next = next;
            std::ptr::from_mut(structure).cast()
        })
    }

    fn query(&mut self, kind: vk::StructureType) {
        if self.structures.iter().all(|structure| structure.kind != kind) {
            self.structures.push(Flags { kind, next: std::ptr::null_mut(), values: [0; 64] });
            let head = self.chain().cast::<vk::PhysicalDeviceFeatures2>();
            let Adapter { instance, physical, .. } = self.adapter;
            // SAFETY: the head is a VkPhysicalDeviceFeatures2, each link is at least as large and
            // as aligned as the structure that it names, and the device knows them all.
            unsafe { instance.get_physical_device_features2(*physical, &mut *head) };
        }
    }
}

/// The features that we have no use for, and that would clash with others.
fn never_used() -> Vec<Feature> {
    macro_rules! v12 { ($($f:ident),*) => { [$(member!(PhysicalDeviceVulkan12Features.$f)),*] } }
    // These are not allowed beside robust access on every device.
    let after_binding = v12!(
        descriptor_binding_uniform_buffer_update_after_bind,
        descriptor_binding_storage_buffer_update_after_bind,
        descriptor_binding_uniform_texel_buffer_update_after_bind,
        descriptor_binding_storage_texel_buffer_update_after_bind,
        descriptor_binding_sampled_image_update_after_bind,
        descriptor_binding_storage_image_update_after_bind
    );
    let others = [
        member!(
            PhysicalDeviceVulkan13Features
                .descriptor_binding_inline_uniform_block_update_after_bind
        ),
        // It is not allowed without the extension for shading rates.
        member!(PhysicalDeviceMeshShaderFeaturesEXT.primitive_fragment_shading_rate_mesh_shader),
    ];
    after_binding.into_iter().chain(others).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vulkan::driver::device::Loader;

    #[test]
    fn only_a_device_for_robust_access_is_opened_with_it() {
        let adapter = Loader::start().ok().expect("install mesa-vulkan-drivers").adapter(0);
        let [robust, unchecked] = [Access::Robust, Access::Unchecked].map(|access| {
            let mut features = Features::basic(&adapter, access).ok().unwrap();
            features.chain_to_enable();
            let enabled = [
                member!(PhysicalDeviceFeatures2.features.robust_buffer_access),
                member!(PhysicalDeviceVulkan13Features.robust_image_access),
                member!(PhysicalDeviceRobustness2FeaturesEXT.robust_buffer_access2),
            ];
            (enabled.map(|feature| features.has(feature)), features.key())
        });
        assert!(robust.0[0]);
        assert_eq!(unchecked.0, [false; 3]);
        assert!(robust.1 != unchecked.1);
    }
}
