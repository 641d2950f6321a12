//! Works out the shaders and the fixed state of a pipeline. Nothing here calls Vulkan.

mod attributes;
pub(super) mod capture;
mod partner;
mod rays;
mod shader;
mod stages;

use anyhow::Result;

use crate::ir::{ExecutionModel, Module};
use crate::scene::Interface;
pub(super) use attributes::Attribute;
pub(super) use shader::Shader;

/// What the vertices of a draw make up.
#[derive(Clone, Copy)]
pub(super) enum Topology {
    Points,
    Lines,
    LinesWithAdjacency,
    Triangles,
    TrianglesWithAdjacency,
    /// Of this many control points.
    Patches(u32),
}

pub(super) struct Plan {
    /// With what the partners need.
    pub interface: Interface,
    /// The other stages, each with one entry point named `main`.
    pub partners: Vec<Module>,
    pub attributes: Vec<Attribute>,
    pub topology: Topology,
}

impl Plan {
    /// A pipeline of one shader, so far.
    pub fn alone(tested: &Shader, interface: Interface) -> Result<Self> {
        let attributes = match tested.stage {
            ExecutionModel::Vertex => attributes::of(tested)?,
            _ => Vec::new(),
        };
        Ok(Self { interface, partners: Vec::new(), attributes, topology: Topology::Triangles })
    }

    /// A pipeline that is never run. Its partners feed every input of the shader with a value that
    /// no compiler can know, and use every output, so that linking leaves all of its code in.
    pub fn for_compiling(tested: &Shader, interface: Interface) -> Result<Self> {
        let mut plan = Self::alone(tested, interface)?;
        match rays::is_ray_stage(tested.stage) {
            true => plan.add_ray_partners(tested)?,
            false => plan.add_graphics_partners(tested)?,
        }
        Ok(plan)
    }

    pub fn traces_rays(&self) -> bool {
        ExecutionModel::from_u32(self.interface.stage).is_some_and(rays::is_ray_stage)
    }
}

#[cfg(test)]
mod tests;
