//! What a pipeline must declare for a shader. Unlike a scene, it exists for every stage.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::descriptors::Descriptor;
use super::layout::Walk;
use super::{Builder, Settings, choose_entry_point, named_entry_points};
use crate::ir::{Decoration, EntryPoint, ExecutionModel, Module, StorageClass};
use crate::proto::FactSequence;
use crate::scene::format::Format;
use crate::scene::number::Number;
use crate::scene::setup::{DescriptorKind, Scene, Slot, Work};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Interface {
    pub entry_point: String,
    /// An [`ExecutionModel`].
    pub stage: u32,
    /// The bytes of each specialization constant that is set.
    pub specialization: BTreeMap<u32, Vec<u8>>,
    /// The kind and number of the descriptors in each slot.
    pub descriptors: BTreeMap<Slot, (DescriptorKind, u32)>,
    pub push_constant_size: u32,
    /// By location, the format and a bit for each channel that is written.
    pub targets: BTreeMap<u32, (Format, u32)>,
    pub has_depth: bool,
    /// By input attachment index.
    pub input_attachments: BTreeMap<u32, Format>,
}

impl Interface {
    /// Takes the entry point that a run would, or else the first.
    pub fn derive(module: &Module, settings: &Settings) -> Result<Self> {
        let name = settings.entry_point.as_deref();
        let entry_point = match choose_entry_point(module, name) {
            Ok(entry_point) => entry_point,
            Err(_) => named_entry_points(module, name)?[0],
        };
        let stage = entry_point.model.context("its stage is unknown")?;
        let settings = Settings { size: [1, 1], ..settings.clone() };
        let mut builder = Builder::new(module, &FactSequence::default(), &settings)?;
        if stage == ExecutionModel::Fragment {
            builder.scene.work = Work::Draw(builder.add_targets(entry_point)?);
        }
        let mut interface = Self {
            entry_point: entry_point.name.clone(),
            stage: stage as u32,
            push_constant_size: builder.push_constant_size(entry_point)?,
            ..Self::of(&builder.scene)
        };
        for (slot, aliases) in builder.slots(entry_point)? {
            let (main, count) = builder.serving(&aliases).context(slot)?;
            interface.descriptors.insert(slot, (main.kind, count));
            if main.kind == DescriptorKind::InputAttachment && stage == ExecutionModel::Fragment {
                interface.attach(module, &main, count).context(slot)?;
            }
        }
        Ok(interface)
    }

    pub fn of(scene: &Scene) -> Self {
        let stage = match scene.work {
            Work::Dispatch { .. } => ExecutionModel::GLCompute,
            Work::Draw(_) => ExecutionModel::Fragment,
            Work::Vertices { .. } => ExecutionModel::Vertex,
        };
        let bindings = scene.bindings.iter();
        let pushed = scene.push_constants.map(|index| scene.buffers[index].bytes.len() as u32);
        let mut interface = Self {
            entry_point: scene.entry_point.clone(),
            stage: stage as u32,
            specialization: scene.specialization.clone(),
            descriptors: bindings.map(|(&slot, it)| (slot, (it.kind, it.count as u32))).collect(),
            push_constant_size: pushed.unwrap_or(0),
            ..Self::default()
        };
        if let Work::Draw(draw) = &scene.work {
            for (&location, target) in &draw.targets {
                let format = scene.images[target.image].format;
                interface.targets.insert(location, (format, target.channels));
            }
            for (&index, &image) in &draw.input_attachments {
                interface.input_attachments.insert(index, scene.images[image].format);
            }
            interface.has_depth = draw.depth.is_some();
        }
        interface
    }

    pub fn find_entry_point<'a>(&self, module: &'a Module) -> Result<&'a EntryPoint> {
        let is_ours = |entry: &&EntryPoint| {
            entry.name == self.entry_point
                && entry.model.map(|model| model as u32) == Some(self.stage)
        };
        module.entry_points().iter().find(is_ours).context("it lacks the original's entry point")
    }

    /// A slot of set 0 that is free for code of our own.
    pub fn spare_slot(&self) -> Slot {
        let taken = self.descriptors.keys().filter(|slot| slot.set == 0);
        let binding = taken.map(|slot| slot.binding.saturating_add(1)).max();
        Slot { set: 0, binding: binding.unwrap_or(0) }
    }

    fn attach(&mut self, module: &Module, attachment: &Descriptor, count: u32) -> Result<()> {
        let variable = attachment.variable.id;
        let first = module.decoration_value(variable, Decoration::InputAttachmentIndex);
        let first = first.context("it has no input attachment index")?;
        let texel = module.numeric(module.arg_of(attachment.ty, 0)).and_then(Number::of);
        let format = Format::for_class(texel.context("its texels are not numbers")?.class);
        let indices = first..first.saturating_add(count);
        self.input_attachments.extend(indices.map(|index| (index, format)));
        Ok(())
    }
}

impl Builder<'_> {
    fn push_constant_size(&self, entry_point: &EntryPoint) -> Result<u32> {
        let mut end = 0;
        let variables = self.variables(entry_point);
        if let Some(block) = variables.iter().find(|v| v.class == StorageClass::PushConstant) {
            Walk::new(self.module, &self.constants, 0).leaves(block.pointee, &mut |leaf| {
                end = end.max(leaf.offset + leaf.content.size());
            })?;
        }
        Ok(end.next_multiple_of(4) as u32)
    }
}
