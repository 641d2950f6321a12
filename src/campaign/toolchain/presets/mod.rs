//! The target files that are built in.

pub(super) const PRESETS: [(&str, &str); 9] = [
    ("spirv-opt", include_str!("spirv-opt.toml")),
    ("spirv-cross", include_str!("spirv-cross.toml")),
    ("naga", include_str!("naga.toml")),
    ("slang", include_str!("slang.toml")),
    ("glslang", include_str!("glslang.toml")),
    ("glslang-hlsl", include_str!("glslang-hlsl.toml")),
    ("naga-wgsl", include_str!("naga-wgsl.toml")),
    ("dxc", include_str!("dxc.toml")),
    ("tint", include_str!("tint.toml")),
];

/// Each has the helper that `language` puts before a route's stages, and what that gets wrong.
pub(super) const LANGUAGES: [(&str, &str); 3] = [
    ("glsl", include_str!("languages/glsl.toml")),
    ("hlsl", include_str!("languages/hlsl.toml")),
    ("wgsl", include_str!("languages/wgsl.toml")),
];
