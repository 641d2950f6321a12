//! One entry point of a module, and its connections to the stages around it.

use anyhow::{Context as _, Result};
use spirv::ExecutionMode;

use crate::ir::{Decoration, EntryPoint, ExecutionModel, Id, Module, Op, Section, StorageClass};
use crate::scene::Interface;
use crate::scene::ports::{Wire, wires};
use crate::scene::setup::specialized;
use crate::semantics::Constants;

pub(in crate::vulkan) struct Shader<'a> {
    pub module: &'a Module,
    pub entry_point: &'a EntryPoint,
    pub stage: ExecutionModel,
    pub constants: Constants<'a>,
}

/// A variable through which a shader meets another.
#[derive(Clone, Copy)]
pub(in crate::vulkan) struct Link {
    pub variable: Id,
    /// For one vertex, if the variable is an array with an element for each.
    pub ty: Id,
}

impl<'a> Shader<'a> {
    pub fn new(module: &'a Module, interface: &Interface) -> Result<Self> {
        let entry_point = interface.find_entry_point(module)?;
        let stage = entry_point.model.context("its stage is unknown")?;
        let constants = specialized(module, &interface.specialization);
        Ok(Self { module, entry_point, stage, constants })
    }

    /// For a module that we wrote.
    pub fn partner(module: &'a Module) -> Self {
        let entry_point = &module.entry_points()[0];
        let stage = entry_point.model.expect("we chose its stage");
        Self { module, entry_point, stage, constants: specialized(module, &Default::default()) }
    }

    /// The operands of an execution mode, if the entry point has it.
    pub fn mode(&self, wanted: ExecutionMode) -> Option<&'a [u32]> {
        self.module.preamble_insts(Op::ExecutionMode).find_map(|inst| {
            let (head, operands) = self.module.args(inst).split_at_checked(2)?;
            (head == [self.entry_point.function, wanted as u32]).then_some(operands)
        })
    }

    pub fn mode_value(&self, wanted: ExecutionMode) -> Option<u32> {
        self.mode(wanted)?.first().copied()
    }

    /// The variables of a storage class that the entry point may use.
    pub fn links(&self, class: StorageClass) -> Vec<Link> {
        let module = self.module;
        let lists_class = matches!(class, StorageClass::Input | StorageClass::Output)
            || module.version() >= crate::ir::Version::V1_4;
        let listed = rustc_hash::FxHashSet::from_iter(module.interface(self.entry_point));
        let link = |variable: Id| {
            module.def_as(variable, Op::Variable)?;
            let (_, ty) = module.pointer_of(variable).filter(|&(found, _)| found == class)?;
            let is_per_vertex = self.is_per_vertex(variable, ty, class);
            Some(Link { variable, ty: if is_per_vertex { module.arg_of(ty, 0) } else { ty } })
        };
        let globals = module.section(Section::Globals).map(|inst| module.id(inst));
        globals.filter(|id| !lists_class || listed.contains(id)).filter_map(link).collect()
    }

    pub fn wires(&self, link: Link) -> Result<Vec<Wire>> {
        wires(self.module, &self.constants, link.variable, link.ty)
    }

    /// Whether the variable has a decoration, or the members of its block have.
    pub fn is_decorated(&self, link: Link, decoration: Decoration) -> bool {
        let ids = [link.variable, self.module.without_arrays(link.ty)];
        ids.iter().any(|&id| self.module.has_any_decoration(id, &[decoration]))
    }

    fn is_per_vertex(&self, variable: Id, ty: Id, class: StorageClass) -> bool {
        use {ExecutionModel::*, StorageClass::*};
        let has = |decoration| self.is_decorated(Link { variable, ty }, decoration);
        self.module.op_of(ty) == Op::TypeArray
            && match (self.stage, class) {
                (TessellationControl, Input | Output) | (TessellationEvaluation, Input) => {
                    !has(Decoration::Patch)
                }
                (Geometry, Input) | (MeshEXT, Output) => true,
                (Fragment, Input) => has(Decoration::PerVertexKHR),
                _ => false,
            }
    }
}

/// The indices that lead to each scalar of a type, in order, as far as `limit` scalars.
pub(super) fn scalar_paths(
    module: &Module,
    count: &dyn Fn(Id) -> u32,
    ty: Id,
    limit: usize,
) -> Vec<(Vec<u32>, Id)> {
    let mut found = Vec::new();
    let mut pending = vec![(Vec::new(), ty)];
    // Empty structs hold no scalars, however many of them there are.
    for _ in 0..limit * 64 {
        let Some((path, ty)) = pending.pop().filter(|_| found.len() < limit) else { break };
        if !module.is_composite(ty) {
            found.push((path, ty));
            continue;
        }
        for index in (0..count(ty).min(limit as u32)).rev() {
            let member = module.element_type(ty, index);
            pending.extend(member.map(|member| ([&path[..], &[index]].concat(), member)));
        }
    }
    found
}
