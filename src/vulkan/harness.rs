//! What another harness, such as Amber, must know to run a module as we do.

use anyhow::Result;

use super::needs::{self, Demand};
use super::plan::{Attribute, Plan, Shader, capture};
use crate::ir::Module;
use crate::scene::Interface;
use crate::scene::format::Format;
use crate::scene::setup::{Scene, Work};

pub(crate) use capture::BYTES_PER_SCALAR;

pub(crate) struct Harness {
    /// A vertex shader has the code that copies its outputs to the scene's last buffer.
    pub module: Module,
    pub scene: Scene,
    pub demands: Vec<Demand>,
    pub vertices: Vertices,
}

/// The vertex buffer. It is empty unless the module is a vertex shader with inputs.
#[derive(Default)]
pub(crate) struct Vertices {
    pub bytes: Vec<u8>,
    pub stride: usize,
    /// The location, the format and the offset of each.
    pub attributes: Vec<(u32, Format, usize)>,
}

impl Harness {
    pub(crate) fn new(module: &Module, scene: &Scene) -> Result<Self> {
        let mut scene = scene.clone();
        let capture_slot = capture::add_buffer(&mut scene);
        let interface = Interface::of(&scene);
        let tested = Shader::new(module, &interface)?;
        let mut demands = needs::of_shader(&tested);
        demands.extend(needs::of_scene(&scene));
        let (Work::Vertices { count, captures }, Some(slot)) = (&scene.work, capture_slot) else {
            let (module, vertices) = (module.clone(), Vertices::default());
            return Ok(Self { module, scene, demands, vertices });
        };
        let module = capture::instrument(&tested, captures, slot)?;
        let attributes = Plan::alone(&tested, interface)?.attributes;
        let stride = attributes.len() * Attribute::SIZE;
        let mut bytes = vec![0; stride * *count as usize];
        Attribute::fill(&attributes, *count, &mut bytes);
        let describe =
            |(index, it): (usize, &Attribute)| (it.location, it.format(), index * Attribute::SIZE);
        let attributes = attributes.iter().enumerate().map(describe).collect();
        Ok(Self { module, scene, demands, vertices: Vertices { bytes, stride, attributes } })
    }
}
