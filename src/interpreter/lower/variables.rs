//! Gives each variable its memory: slots of the invocation, or a part of the scene.

use std::iter::repeat;

use anyhow::{Context, Result, bail, ensure};
use spirv::BuiltIn;

use super::Lowering;
use super::layout::{SPACING, View};
use crate::interpreter::memory::{memory_of, workgroup_memory};
use crate::interpreter::program::{IS_HELPER, Pin, REGION, SharedVariable, Slots, Step, region_of};
use crate::ir::{Decoration, EntryPoint, ExecutionModel, Id, Inst, Op, Section, StorageClass};
use crate::scene::local_size;
use crate::scene::ports::wires;
use crate::scene::setup::{self, Binding, Resource};
use crate::semantics::{Cause, Value};

const MAX_WORKGROUP_BYTES: u32 = 1 << 24;

impl<'a> Lowering<'a> {
    pub(super) fn declare_interface(&mut self, entry_point: &EntryPoint) -> Result<()> {
        let module = self.module;
        if entry_point.model == Some(ExecutionModel::GLCompute) {
            self.program.workgroup.size = local_size(module, &self.constants, entry_point)?;
        }
        self.program.workgroup.is_explicit = module.section(Section::Globals).any(|inst| {
            matches!(module.pointer_of(module.id(inst)), Some((StorageClass::Workgroup, ty)) if module.is_block_struct(ty))
        });
        // An output may have an initialiser and no other use.
        for &variable in module.interface(entry_point) {
            if matches!(module.pointer_of(variable), Some((StorageClass::Output, _))) {
                self.address(variable)?;
            }
        }
        Ok(())
    }

    /// The bits of a pointer, if they are known before the run. A global variable gets its memory
    /// when it is first met.
    pub(super) fn address(&mut self, id: Id) -> Result<Option<u64>> {
        if let Some(&address) = self.addresses.get(&id) {
            return Ok(Some(address));
        }
        let Some(inst) = self.module.def_as(id, Op::Variable) else { return Ok(None) };
        let mut view = self.view_by_type(id)?;
        let (class, _) = self.module.pointer_of(id).context("a variable is no pointer")?;
        let address = match class {
            StorageClass::Function => self.allocate(self.size(view.ty)?)?.start.into(),
            StorageClass::Private | StorageClass::Input | StorageClass::Output => {
                self.own_global(inst, class, view.ty)?.start.into()
            }
            StorageClass::Workgroup => self.shared_variable(inst, view)?,
            StorageClass::PushConstant => {
                let buffer =
                    self.scene.push_constants.context("the scene has no push constants")?;
                region_of(memory_of(self.scene, Resource::Buffer(buffer)))
            }
            _ => self.descriptor(id, class, &mut view)?,
        };
        self.addresses.insert(id, address);
        self.views.insert(id, view);
        Ok(Some(address))
    }

    pub(super) fn local_variable(&mut self, inst: Inst) -> Result<()> {
        let id = self.module.id(inst);
        ensure!(
            matches!(self.module.pointer_of(id), Some((StorageClass::Function, _))),
            "it is not local"
        );
        let (start, ty) = (self.address(id)?.unwrap_or_default() as u32, self.view(id)?.ty);
        self.initialise(inst, Slots { start, len: self.size(ty)? })
    }

    pub(super) fn set_up_globals(&mut self) -> Result<()> {
        // An initialiser may name another variable, which then joins the list.
        while let Some((inst, slots)) = self.own_globals.pop() {
            self.source.inst = inst;
            self.initialise(inst, slots)?;
        }
        Ok(())
    }

    fn initialise(&mut self, variable: Inst, slots: Slots) -> Result<()> {
        match *self.module.args(variable) {
            [_class, initialiser] => {
                let initialiser = self.slots(initialiser)?;
                self.copy(slots, initialiser)?;
            }
            [class] if class == StorageClass::Output as u32 => {
                self.push(Step::Unset { slots, cause: Cause::UnwrittenOutput });
            }
            _ => self.push(Step::Unset { slots, cause: Cause::UnsetMemory }),
        }
        Ok(())
    }

    fn own_global(&mut self, inst: Inst, class: StorageClass, ty: Id) -> Result<Slots> {
        let (module, id) = (self.module, self.module.id(inst));
        let value = |decoration| module.decoration_value(id, decoration);
        if value(Decoration::BuiltIn) == Some(BuiltIn::HelperInvocation as u32) {
            return Ok(Slots { start: IS_HELPER, len: 1 });
        }
        let slots = self.allocate(self.size(ty)?)?;
        if class != StorageClass::Input {
            self.own_globals.push((inst, slots));
        }
        // The second source of a blend goes nowhere, as blending is off.
        if class == StorageClass::Private || value(Decoration::Index).is_some_and(|index| index > 0)
        {
            return Ok(slots);
        }
        let is_per_vertex = module.has_decoration(id, Decoration::PerVertexKHR);
        let wired = if is_per_vertex { module.arg_of(ty, 0) } else { ty };
        let wires = wires(module, &self.constants, id, wired)?;
        let pins =
            slots.range().zip(wires.iter().cycle()).enumerate().map(|(index, (slot, &wire))| Pin {
                slot: slot as u32,
                wire,
                vertex: is_per_vertex.then(|| index / wires.len()),
            });
        match class {
            StorageClass::Input => self.program.inputs.extend(pins),
            _ => self.program.outputs.extend(pins),
        }
        Ok(slots)
    }

    fn shared_variable(&mut self, inst: Inst, view: View) -> Result<u64> {
        let layout = self.layout(view)?;
        let leaves = &self.program.tables.layouts[layout as usize];
        let workgroup = &mut self.program.workgroup;
        let offset = if workgroup.is_explicit { 0 } else { workgroup.bytes };
        let size = leaves.iter().map(|leaf| leaf.offset.saturating_add(SPACING)).max().unwrap_or(0);
        let end = offset.saturating_add(size);
        ensure!(end <= MAX_WORKGROUP_BYTES, "its workgroup memory is too large");
        workgroup.bytes = workgroup.bytes.max(end.next_multiple_of(SPACING));
        // The only initialiser that Vulkan allows here is a null constant.
        let is_zeroed = self.module.args(inst).len() > 1;
        workgroup.variables.push(SharedVariable { inst, offset, layout, is_zeroed });
        Ok(region_of(workgroup_memory(self.scene)) + u64::from(offset))
    }

    fn binding(&self, id: Id) -> Result<(setup::Slot, &'a Binding)> {
        let value = |decoration| self.module.decoration_value(id, decoration);
        let binding =
            value(Decoration::Binding).with_context(|| format!("%{id} has no binding"))?;
        let slot = setup::Slot { set: value(Decoration::DescriptorSet).unwrap_or(0), binding };
        let bound = self.scene.bindings.get(&slot);
        Ok((slot, bound.with_context(|| format!("the scene has nothing at {slot}"))?))
    }

    fn descriptor(&mut self, id: Id, class: StorageClass, view: &mut View) -> Result<u64> {
        let (slot, binding) = self.binding(id)?;
        let is_array = matches!(self.module.op_of(view.ty), Op::TypeArray | Op::TypeRuntimeArray);
        view.descriptors = is_array.then_some(binding.count as u32);
        let memories = binding.resources.iter().map(|&resource| memory_of(self.scene, resource));
        match class {
            // An image's handle is the number of its memory. All samplers are alike, so theirs need
            // only differ, which they do in the high half.
            StorageClass::UniformConstant => {
                let ty = self.module.without_arrays(view.ty);
                self.size(ty)?;
                let slots = self.allocate(binding.count as u32)?;
                let handles: Vec<u64> = match self.module.op_of(ty) {
                    Op::TypeSampler => (0..binding.count as u64).map(|it| it * REGION).collect(),
                    _ => memories.chain(repeat(0)).take(binding.count).map(u64::from).collect(),
                };
                for (slot, handle) in self.program.slots[slots.range()].iter_mut().zip(handles) {
                    *slot = Value::exact(handle);
                }
                Ok(slots.start.into())
            }
            // The blocks of an array get regions in a row, so that it is indexed like any other.
            StorageClass::Uniform | StorageClass::StorageBuffer => {
                let regions = &mut self.program.regions;
                Ok(*self.regions.entry(slot).or_insert_with(|| {
                    let first = region_of(regions.len() as u32);
                    regions.extend(memories);
                    first
                }))
            }
            _ => bail!("variables of the storage class {class:?} are not implemented"),
        }
    }
}
