//! What a script asks of the device, by Amber's names.

use std::collections::BTreeSet;

use anyhow::{Context as _, Result};
use ash::vk::{self, SubgroupFeatureFlags as Group, TaggedStructure as _};

use crate::ir::{Capability, Decoration, Module, Section, Version};
use crate::vulkan::needs::{Demand, Feature, Need, camel_case};

/// The features beyond Vulkan 1.0 that Amber can enable, after the names of their structures.
const NAMED_FEATURES: [&str; 16] = [
    "BufferDeviceAddressFeatures.bufferDeviceAddress",
    "Float16Int8Features.shaderFloat16",
    "Float16Int8Features.shaderInt8",
    "ShaderSubgroupExtendedTypesFeatures.shaderSubgroupExtendedTypes",
    "Storage16BitFeatures.storageBuffer16BitAccess",
    "Storage16BitFeatures.storageInputOutput16",
    "Storage16BitFeatures.storagePushConstant16",
    "Storage16BitFeatures.uniformAndStorageBuffer16BitAccess",
    "Storage8BitFeatures.storageBuffer8BitAccess",
    "Storage8BitFeatures.storagePushConstant8",
    "Storage8BitFeatures.uniformAndStorageBuffer8BitAccess",
    "VariablePointerFeatures.variablePointers",
    "VariablePointerFeatures.variablePointersStorageBuffer",
    "VulkanMemoryModelFeatures.vulkanMemoryModel",
    "VulkanMemoryModelFeatures.vulkanMemoryModelDeviceScope",
    "ZeroInitializeWorkgroupMemoryFeatures.shaderZeroInitializeWorkgroupMemory",
];

/// Where Amber has no name for a feature of Vulkan 1.2, the extension that it came from stands in.
const FORMER_EXTENSIONS: [(&str, &str); 5] = [
    ("Int64Atomics", "VK_KHR_shader_atomic_int64"),
    ("Indexing", "VK_EXT_descriptor_indexing"),
    ("runtimeDescriptorArray", "VK_EXT_descriptor_indexing"),
    ("scalarBlockLayout", "VK_EXT_scalar_block_layout"),
    ("uniformBufferStandardLayout", "VK_KHR_uniform_buffer_standard_layout"),
];

const SUBGROUP_OPERATIONS: [(Group, &str); 8] = [
    (Group::BASIC, "basic"),
    (Group::VOTE, "vote"),
    (Group::ARITHMETIC, "arithmetic"),
    (Group::BALLOT, "ballot"),
    (Group::SHUFFLE, "shuffle"),
    (Group::SHUFFLE_RELATIVE, "shuffleRelative"),
    (Group::CLUSTERED, "clustered"),
    (Group::QUAD, "quad"),
];

#[derive(Default)]
pub(super) struct Requirements {
    /// They are sorted, as Amber loses features unless those of one structure are together.
    pub lines: BTreeSet<String>,
    pub needs_vulkan_1_3: bool,
    /// Amber validates a shader with no regard to the device's features.
    pub fails_validation: bool,
}

impl Requirements {
    /// `stage` is as Amber spells it.
    pub(super) fn of(module: &Module, demands: &[Demand], stage: &str) -> Result<Self> {
        let needs_vulkan_1_3 = module.version() >= Version::V1_6;
        let mut requirements = Self { needs_vulkan_1_3, ..Self::default() };
        for Demand { subject, need } in demands {
            let need =
                need.as_ref().with_context(|| format!("we know no feature for {subject}"))?;
            requirements.add(need, stage);
        }
        // The validation layer takes a buffer of the old `BufferBlock` form for a uniform one.
        let mut types = module.section(Section::Globals).map(|inst| module.id(inst));
        if module.has(Capability::StorageBuffer16BitAccess)
            && types.any(|ty| module.has_decoration(ty, Decoration::BufferBlock))
        {
            let feature = "Storage16BitFeatures.uniformAndStorageBuffer16BitAccess";
            requirements.lines.insert(format!("DEVICE_FEATURE {feature}"));
        }
        Ok(requirements)
    }

    fn add(&mut self, need: &Need, stage: &str) {
        match *need {
            // Another demand says which of several is needed, if any is.
            Need::Nothing | Need::Portable(_) | Need::Any(_) => {}
            Need::All(ref needs) => needs.iter().for_each(|need| self.add(need, stage)),
            Need::Core(feature) => self.add_feature(feature),
            Need::Extension(name) | Need::Promoted(name) => {
                self.add_extension(&name.to_string_lossy())
            }
            Need::Extended(extension, feature)
            | Need::PromotedFeature { extension, extended: feature, .. } => {
                self.needs_vulkan_1_3 |= matches!(need, Need::PromotedFeature { .. });
                self.add_extension(&extension.to_string_lossy());
                self.add_feature(feature);
            }
            Need::Subgroup(operations) => {
                let named =
                    SUBGROUP_OPERATIONS.iter().filter(|(flag, _)| operations.contains(*flag));
                let line = |(_, name): &(_, &str)| {
                    format!("DEVICE_FEATURE SubgroupSupportedOperations.{name}")
                };
                self.lines.extend(named.map(line));
                self.lines.insert(format!("DEVICE_FEATURE SubgroupSupportedStages.{stage}"));
            }
            Need::Property(name, _) => {
                let name = camel_case(name);
                self.lines.insert(match name.contains("Float") {
                    true => format!("DEVICE_PROPERTY FloatControlsProperties.{name}"),
                    false => format!("# It needs the property {name}, which Amber cannot ask for."),
                });
            }
        }
    }

    fn add_extension(&mut self, name: &str) {
        self.lines.insert(format!("DEVICE_EXTENSION {name}"));
    }

    fn add_feature(&mut self, feature: Feature) {
        let name = feature.vulkan_name();
        let is_named = |full: &&str| full.split_once('.').is_some_and(|(_, member)| member == name);
        let line = if feature.kind == vk::PhysicalDeviceFeatures2::STRUCTURE_TYPE {
            format!("DEVICE_FEATURE {name}")
        } else if let Some(full) = NAMED_FEATURES.into_iter().find(is_named) {
            format!("DEVICE_FEATURE {full}")
        } else {
            if let Some((_, extension)) =
                FORMER_EXTENSIONS.iter().find(|(end, _)| name.ends_with(end))
            {
                self.add_extension(extension);
            }
            self.fails_validation |= name.ends_with("Layout");
            format!("# It needs the feature {name}, which Amber cannot ask for.")
        };
        self.lines.insert(line);
    }
}
