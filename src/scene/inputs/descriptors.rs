//! Gives each descriptor of a module a resource.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashSet;

use super::buffers::FactRoot;
use super::defaults::{DESCRIPTOR_COUNT, Filling, TRIANGLES};
use super::given::Home;
use super::images::{ImageType, depth_compared};
use super::{Builder, MAX_RESOURCES, Variable};
use crate::ir::{Decoration, EntryPoint, Id, Op, Section, StorageClass};
use crate::scene::setup::{Binding, DescriptorKind, Resource, Slot};

/// A variable that is bound through a descriptor set.
#[derive(Clone, Copy)]
pub(super) struct Descriptor {
    pub variable: Variable,
    pub slot: Slot,
    pub kind: DescriptorKind,
    /// The block, image or sampler type.
    pub ty: Id,
    /// The length, if the variable is an array.
    pub length: Option<u32>,
}

impl Descriptor {
    pub fn name(&self, element: u32) -> String {
        match self.length {
            Some(_) => format!("{} element {element}", self.slot),
            None => self.slot.to_string(),
        }
    }
}

impl Builder<'_> {
    pub(super) fn add_descriptors(&mut self, entry_point: &EntryPoint) -> Result<()> {
        let compared = depth_compared(self.module);
        for (slot, aliases) in self.slots(entry_point)? {
            let binding = self.bind(&aliases, &compared).context(slot)?;
            self.scene.bindings.insert(slot, binding);
        }
        Ok(())
    }

    /// The variables in each slot. Unused ones count too, since a variant may come to use them.
    pub(super) fn slots(
        &self,
        entry_point: &EntryPoint,
    ) -> Result<BTreeMap<Slot, Vec<Descriptor>>> {
        let module = self.module;
        let mut globals = module.section(Section::Globals);
        let is_untyped = globals.any(|inst| module.op(inst) == Op::UntypedVariableKHR);
        ensure!(!is_untyped, "it has untyped variables");

        let mut slots = BTreeMap::<Slot, Vec<Descriptor>>::new();
        for variable in self.variables(entry_point) {
            let value = |decoration| module.decoration_value(variable.id, decoration);
            let Some(binding) = value(Decoration::Binding) else { continue };
            let slot = Slot { set: value(Decoration::DescriptorSet).unwrap_or(0), binding };
            match self.describe(variable, slot) {
                Ok(descriptor) => slots.entry(slot).or_default().push(descriptor),
                Err(error) if self.is_used(variable.id) => return Err(error.context(slot)),
                Err(_) => {}
            }
        }
        Ok(slots)
    }

    pub(super) fn describe(&self, variable: Variable, slot: Slot) -> Result<Descriptor> {
        let module = self.module;
        let (outer, inner) = (variable.pointee, module.arg_of(variable.pointee, 0));
        let (mut ty, length) = match module.op_of(outer) {
            Op::TypeArray => (inner, Some(self.constants.count(module.arg_of(outer, 1))?)),
            Op::TypeRuntimeArray => (inner, Some(DESCRIPTOR_COUNT)),
            _ => (outer, None),
        };
        let is_bindable = |length| (1..=MAX_RESOURCES).contains(&(length as usize));
        ensure!(
            length.is_none_or(is_bindable),
            "an array must have 1 to {MAX_RESOURCES} descriptors"
        );
        let kind = match (module.op_of(ty), variable.class) {
            (Op::TypeStruct, StorageClass::Uniform)
                if module.has_decoration(ty, Decoration::Block) =>
            {
                DescriptorKind::UniformBuffer
            }
            (Op::TypeStruct, _) => DescriptorKind::StorageBuffer,
            (Op::TypeSampler, _) => DescriptorKind::Sampler,
            (Op::TypeAccelerationStructureKHR, _) => DescriptorKind::AccelerationStructure,
            (Op::TypeImage, _) => ImageType::read(module, ty)?.kind,
            (Op::TypeSampledImage, _) => {
                ty = module.arg_of(ty, 0);
                match ImageType::read(module, ty)?.kind {
                    DescriptorKind::SampledImage => DescriptorKind::CombinedImageSampler,
                    kind => kind,
                }
            }
            (op, _) => bail!("no resource can be made for an Op{op:?}"),
        };
        Ok(Descriptor { variable, slot, kind, ty, length })
    }

    /// The descriptor that serves all the variables of one slot, and how many of it they take.
    pub(super) fn serving(&self, aliases: &[Descriptor]) -> Result<(Descriptor, u32)> {
        use DescriptorKind::*;
        let is_texture = |kind| matches!(kind, SampledImage | CombinedImageSampler);
        let has_sampler = |kind| matches!(kind, Sampler | CombinedImageSampler);
        let mut main = aliases[0];
        // HLSL puts a texture and its sampler in one slot.
        if let Some(&texture) = aliases.iter().find(|alias| is_texture(alias.kind))
            && aliases.iter().any(|alias| has_sampler(alias.kind))
            && (is_texture(main.kind) || has_sampler(main.kind))
        {
            main = Descriptor { kind: CombinedImageSampler, ..texture };
        }
        let is_served = |kind| {
            kind == main.kind
                || main.kind == CombinedImageSampler && (is_texture(kind) || has_sampler(kind))
        };
        let clashes =
            |alias: &Descriptor| !is_served(alias.kind) && self.is_used(alias.variable.id);
        ensure!(!aliases.iter().any(clashes), "resources of different kinds share it");
        Ok((main, aliases.iter().filter_map(|alias| alias.length).max().unwrap_or(1)))
    }

    /// Makes the resources of the variables that share one slot.
    fn bind(&mut self, aliases: &[Descriptor], compared: &FxHashSet<Id>) -> Result<Binding> {
        use DescriptorKind::*;
        let (main, count) = self.serving(aliases)?;
        let compares = aliases.iter().any(|alias| compared.contains(&alias.variable.id));
        let mut resources = Vec::new();
        for element in 0..count {
            resources.push(match main.kind {
                Sampler => break,
                AccelerationStructure => {
                    self.scene.triangles = TRIANGLES.to_vec();
                    break;
                }
                UniformBuffer | StorageBuffer => self.bind_block(&main, element, aliases.len())?,
                _ => self.bind_image(&main, element, compares)?,
            });
        }
        Ok(Binding { kind: main.kind, count: count as usize, resources, compares })
    }

    fn bind_block(&mut self, block: &Descriptor, element: u32, aliases: usize) -> Result<Resource> {
        let module = self.module;
        let is_uniform = block.kind == DescriptorKind::UniformBuffer;
        let is_counted = module.member_count(block.variable.pointee).is_some();
        let root = (block.variable.class == StorageClass::Uniform).then_some(FactRoot {
            slot: block.slot,
            element: block.length.map(|_| element),
            is_constant: is_uniform && is_counted && aliases == 1,
        });
        let (filling, name) = match is_uniform {
            true => (Filling::of_uniform_block(module, block.ty), None),
            false => (Filling::Data, Some(block.name(element))),
        };
        self.add_block(block.ty, Home::Descriptor(block.slot, element), filling, root, name)
            .map(Resource::Buffer)
    }
}
