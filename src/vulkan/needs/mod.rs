//! What a shader takes of a device, after the appendix "Vulkan Environment for SPIR-V". Nothing
//! here calls Vulkan.

/// One member of a feature structure.
macro_rules! member {
    ($structure:ident . $($member:ident).+) => {
        $crate::vulkan::needs::Feature {
            kind: <ash::vk::$structure as ash::vk::TaggedStructure>::STRUCTURE_TYPE,
            index: (std::mem::offset_of!(ash::vk::$structure, $($member).+)
                - size_of::<ash::vk::BaseOutStructure>()) / 4,
            name: [$(stringify!($member)),+].last().unwrap_or(&""),
        }
    };
}
pub(super) use member;

macro_rules! v10 {
    ($f:ident) => {
        Need::Core(member!(PhysicalDeviceFeatures2.features.$f))
    };
}
macro_rules! v11 {
    ($f:ident) => {
        Need::Core(member!(PhysicalDeviceVulkan11Features.$f))
    };
}
macro_rules! v12 {
    ($f:ident) => {
        Need::Core(member!(PhysicalDeviceVulkan12Features.$f))
    };
}
macro_rules! v13 {
    ($name:expr, $structure:ident . $f:ident) => {
        Need::PromotedFeature {
            core: member!(PhysicalDeviceVulkan13Features.$f),
            extension: $name,
            extended: member!($structure.$f),
        }
    };
}
macro_rules! with { ($name:expr, $($f:tt)+) => { Need::Extended($name, member!($($f)+)) } }

mod atomics;
mod block_layout;
mod declared;
mod float_controls;
mod usage;

use std::ffi::CStr;

use ash::vk;

use super::plan::Shader;
use crate::ir::{Capability, ExtSet, Op, literal_string};
use crate::scene::setup::{Scene, Work};

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Feature {
    pub kind: vk::StructureType,
    pub index: usize,
    /// As `ash` spells it, such as `shader_int64`.
    pub name: &'static str,
}

impl Feature {
    /// As the specification spells it, such as `shaderInt64`.
    pub(crate) fn vulkan_name(self) -> String {
        camel_case(self.name)
    }
}

pub(crate) fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let mut joined = words.next().unwrap_or_default().to_owned();
    for word in words {
        let capitals = if matches!(word, "rte" | "rtz") { word.len() } else { word.len().min(1) };
        joined += &word[..capitals].to_ascii_uppercase();
        joined += &word[capitals..];
    }
    joined
}

/// The properties of a device that decide what a shader may do.
pub(crate) struct Properties {
    pub v11: vk::PhysicalDeviceVulkan11Properties<'static>,
    pub v12: vk::PhysicalDeviceVulkan12Properties<'static>,
}

pub(crate) enum Need {
    Nothing,
    /// A feature of Vulkan 1.2.
    Core(Feature),
    Extended(&'static CStr, Feature),
    Extension(&'static CStr),
    /// Vulkan 1.3, or the extension that it took in.
    Promoted(&'static CStr),
    /// A feature of Vulkan 1.3, or of the extension that it took in.
    PromotedFeature {
        core: Feature,
        extension: &'static CStr,
        extended: Feature,
    },
    /// A feature that only a device of the portability subset can lack.
    Portable(Feature),
    Subgroup(vk::SubgroupFeatureFlags),
    /// The name is as `ash` spells it.
    Property(&'static str, fn(&Properties) -> bool),
    All(Vec<Need>),
    /// What the shader does with its capability then says which one.
    Any(Vec<Need>),
}

/// A need, with the part of the shader that has it.
pub(crate) struct Demand {
    pub subject: String,
    /// `None` if it is one that we cannot provide.
    pub need: Option<Need>,
}

#[derive(Default)]
struct Demands(Vec<Demand>);

impl Demands {
    /// A subject always has the same need, so it is listed once.
    fn add(&mut self, subject: &str, need: impl Into<Option<Need>>) {
        if self.0.iter().all(|demand| demand.subject != subject) {
            self.0.push(Demand { subject: subject.to_owned(), need: need.into() });
        }
    }

    fn add_capability(&mut self, number: u32) {
        let capability = Capability::from_u32(number);
        let name = capability.map_or(number.to_string(), |known| format!("{known:?}"));
        self.add(&format!("capability {name}"), capability.and_then(declared::of_capability));
    }
}

pub(super) fn of_shader(shader: &Shader) -> Vec<Demand> {
    let (module, mut demands) = (shader.module, Demands::default());
    for inst in module.preamble_insts(Op::Capability) {
        demands.add_capability(module.arg(inst, 0));
    }
    for inst in module.preamble_insts(Op::Extension) {
        let name = literal_string(module.args(inst));
        demands.add(&name, declared::of_extension(&name));
    }
    for inst in module.preamble_insts(Op::ExtInstImport) {
        // The validator lets these pass, though Vulkan has no such sets.
        if matches!(module.ext_set(module.id(inst)), ExtSet::OpenClDebug | ExtSet::OldDebug) {
            demands.add(&literal_string(module.args(inst)), None);
        }
    }
    usage::add(&mut demands, shader);
    atomics::add(&mut demands, module);
    float_controls::add(&mut demands, shader);
    block_layout::add(&mut demands, shader);
    demands.0
}

/// The scene is the original's, and the module that runs on it may declare less.
pub(super) fn of_scene(scene: &Scene) -> Vec<Demand> {
    let mut demands = Demands::default();
    if !scene.triangles.is_empty() {
        demands.add_capability(Capability::RayQueryKHR as u32);
    }
    if scene.needs_buffer_addresses() {
        demands.add_capability(Capability::PhysicalStorageBufferAddresses as u32);
    }
    if matches!(scene.work, Work::Vertices { .. }) {
        demands.add("running a vertex shader", v10!(vertex_pipeline_stores_and_atomics));
    }
    demands.0
}

#[cfg(test)]
mod tests;
