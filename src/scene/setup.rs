//! The pipeline, the buffers and the images of a run.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::format::Format;
use super::number::Number;
use super::ports::Port;
use crate::ir::Module;
use crate::semantics::Constants;

/// Everything about a run but the module.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Scene {
    pub entry_point: String,
    pub work: Work,
    /// The bytes of each specialization constant that is set.
    pub specialization: BTreeMap<u32, Vec<u8>>,
    pub bindings: BTreeMap<Slot, Binding>,
    /// An index into `buffers`.
    pub push_constants: Option<usize>,
    pub buffers: Vec<Buffer>,
    pub images: Vec<Image>,
    /// What every acceleration structure holds; empty if there is none.
    pub triangles: Vec<Triangle>,
    pub results: Vec<Resource>,
}

impl Scene {
    /// The constants of a module as this scene specializes them.
    pub fn constants<'a>(&self, module: &'a Module) -> Constants<'a> {
        specialized(module, &self.specialization)
    }

    pub fn needs_buffer_addresses(&self) -> bool {
        !self.triangles.is_empty() || self.buffers.iter().any(|buffer| !buffer.pointers.is_empty())
    }
}

/// The constants of a module, given the bytes of some by SpecId.
pub(crate) fn specialized<'a>(module: &'a Module, given: &BTreeMap<u32, Vec<u8>>) -> Constants<'a> {
    let bits = |bytes: &[u8]| bytes.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte));
    let chosen = given.iter().map(|(&spec_id, bytes)| (spec_id, bits(bytes)));
    Constants::new(module, &chosen.collect())
}

pub(crate) type Triangle = [[f32; 3]; 3];

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Work {
    Dispatch {
        groups: [u32; 3],
        local_size: [u32; 3],
    },
    Draw(Draw),
    /// A vertex shader runs once for each, and nothing is drawn.
    Vertices {
        count: u32,
        captures: Vec<Capture>,
    },
}

/// Where one scalar of a vertex shader's outputs is kept.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Capture {
    pub port: Port,
    pub number: Number,
    pub buffer: usize,
    /// For the first vertex. Each later one is a stride further.
    pub offset: usize,
    pub stride: usize,
}

impl Default for Work {
    fn default() -> Self {
        Self::Draw(Draw::default())
    }
}

/// One triangle that covers the targets. The numbers are indices into [`Scene::images`].
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Draw {
    pub size: [u32; 2],
    pub vertex_shader: Vec<u32>,
    /// By location.
    pub targets: BTreeMap<u32, Target>,
    pub depth: Option<usize>,
    /// By input attachment index.
    pub input_attachments: BTreeMap<u32, usize>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Target {
    pub image: usize,
    /// A bit for each channel that the shader writes; the others would be undefined.
    pub channels: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Slot {
    pub set: u32,
    pub binding: u32,
}

impl std::fmt::Display for Slot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "set {} binding {}", self.set, self.binding)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Binding {
    pub kind: DescriptorKind,
    pub count: usize,
    /// One for each descriptor, except for samplers and acceleration structures.
    pub resources: Vec<Resource>,
    /// Whether its sampler compares depths.
    pub compares: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum DescriptorKind {
    UniformBuffer,
    StorageBuffer,
    UniformTexelBuffer,
    StorageTexelBuffer,
    Sampler,
    SampledImage,
    CombinedImageSampler,
    StorageImage,
    InputAttachment,
    AccelerationStructure,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Resource {
    Buffer(usize),
    Image(usize),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Buffer {
    pub bytes: Vec<u8>,
    /// The offsets that get the address of another buffer, and that buffer's index.
    pub pointers: Vec<(usize, usize)>,
    pub texel_format: Option<Format>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Image {
    pub role: Role,
    pub format: Format,
    pub shape: Shape,
    pub arrayed: bool,
    /// Nothing can be copied to such an image, so it is cleared to its first texel.
    pub multisampled: bool,
    pub extent: [u32; 3],
    pub layers: u32,
    pub texels: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Role {
    Sampled,
    Storage,
    InputAttachment,
    Target,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Shape {
    Line,
    Plane,
    Volume,
    Cube,
}
