/// For each minor version of SPIR-V, `spirv-val`'s name for the oldest Vulkan that takes it.
pub const VULKAN_ENVIRONMENTS: [&str; 7] = [
    "vulkan1.0",
    "vulkan1.1",
    "vulkan1.1",
    "vulkan1.1",
    "vulkan1.1spv1.4",
    "vulkan1.2",
    "vulkan1.3",
];
