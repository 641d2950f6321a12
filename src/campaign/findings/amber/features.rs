//! The device features that an AmberScript test must ask for, by Amber's names.

use crate::ir::{Capability, Module};
use crate::scene::setup::{Resource, Role, Scene, Work};

const FEATURES: &[(Capability, &str)] = {
    use Capability::*;
    &[
        (Int16, "shaderInt16"),
        (Int64, "shaderInt64"),
        (Float64, "shaderFloat64"),
        (Geometry, "geometryShader"),
        (ImageGatherExtended, "shaderImageGatherExtended"),
        (SampleRateShading, "sampleRateShading"),
        (InterpolationFunction, "sampleRateShading"),
        (ClipDistance, "shaderClipDistance"),
        (CullDistance, "shaderCullDistance"),
        (MinLod, "shaderResourceMinLod"),
        (StorageImageReadWithoutFormat, "shaderStorageImageReadWithoutFormat"),
        (StorageImageWriteWithoutFormat, "shaderStorageImageWriteWithoutFormat"),
        (Int8, "Float16Int8Features.shaderInt8"),
        (Float16, "Float16Int8Features.shaderFloat16"),
        (VariablePointers, "VariablePointerFeatures.variablePointers"),
        (VariablePointersStorageBuffer, "VariablePointerFeatures.variablePointersStorageBuffer"),
        (VulkanMemoryModel, "VulkanMemoryModelFeatures.vulkanMemoryModel"),
        (VulkanMemoryModelDeviceScope, "VulkanMemoryModelFeatures.vulkanMemoryModelDeviceScope"),
        (StorageBuffer8BitAccess, "Storage8BitFeatures.storageBuffer8BitAccess"),
        (
            UniformAndStorageBuffer8BitAccess,
            "Storage8BitFeatures.uniformAndStorageBuffer8BitAccess",
        ),
        (StoragePushConstant8, "Storage8BitFeatures.storagePushConstant8"),
        (StorageBuffer16BitAccess, "Storage16BitFeatures.storageBuffer16BitAccess"),
        (
            UniformAndStorageBuffer16BitAccess,
            "Storage16BitFeatures.uniformAndStorageBuffer16BitAccess",
        ),
        (StoragePushConstant16, "Storage16BitFeatures.storagePushConstant16"),
        (StorageInputOutput16, "Storage16BitFeatures.storageInputOutput16"),
        (GroupNonUniform, "SubgroupSupportedOperations.basic"),
        (GroupNonUniformVote, "SubgroupSupportedOperations.vote"),
        (GroupNonUniformArithmetic, "SubgroupSupportedOperations.arithmetic"),
        (GroupNonUniformBallot, "SubgroupSupportedOperations.ballot"),
        (GroupNonUniformShuffle, "SubgroupSupportedOperations.shuffle"),
        (GroupNonUniformShuffleRelative, "SubgroupSupportedOperations.shuffleRelative"),
        (GroupNonUniformClustered, "SubgroupSupportedOperations.clustered"),
        (GroupNonUniformQuad, "SubgroupSupportedOperations.quad"),
    ]
};

pub(super) fn of(module: &Module, scene: &Scene) -> Vec<&'static str> {
    let declared = FEATURES.iter().filter(|(capability, _)| module.has(*capability));
    let mut features = Vec::from_iter(declared.map(|&(_, feature)| feature));
    let is_storage = |resource: &Resource| match *resource {
        Resource::Buffer(_) => true,
        Resource::Image(index) => scene.images[index].role == Role::Storage,
    };
    if matches!(scene.work, Work::Draw(_)) && scene.results.iter().any(is_storage) {
        features.push("fragmentStoresAndAtomics");
    }
    features.dedup();
    features
}
