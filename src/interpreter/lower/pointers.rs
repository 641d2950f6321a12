//! Lowers access chains, loads and stores.

use anyhow::{Context, Result, bail, ensure};
use spirv::GlslStd450Op as Glsl;

use super::Lowering;
use super::layout::{Packing, SPACING, View};
use super::sharing::of_source;
use crate::interpreter::program::{Slot, Slots, Step};
use crate::ir::{Decoration, Id, Inst, Op, StorageClass};

/// A pointer on its way along an access chain.
#[derive(Clone, Copy)]
enum Partial {
    Known(u64),
    /// What a slot holds, and so much more.
    Held(Slot, u32),
}

impl Lowering<'_> {
    pub(super) fn memory_instruction(&mut self, inst: Inst) -> Result<()> {
        let module = self.module;
        let id = module.id(inst);
        match (module.op(inst), module.glsl_op(inst), module.args(inst)) {
            (Op::Variable, ..) => self.local_variable(inst),
            (Op::Load, _, &[pointer, ref operands @ ..]) => {
                let to = self.slots(id)?;
                self.load(to, pointer, operands)
            }
            // There is one sample, and it is at the centre of its pixel.
            (
                _,
                Some(Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample),
                &[_, _, pointer, ..],
            ) => {
                let to = self.slots(id)?;
                self.load(to, pointer, &[])
            }
            (_, Some(Glsl::InterpolateAtOffset), &[_, _, pointer, _]) => {
                let to = self.slots(id)?;
                self.load(to, pointer, &[])?;
                self.add(inst, Step::InterpolateAtOffset)
            }
            (Op::Store, _, &[pointer, value, ref operands @ ..]) => {
                let from = self.slots(value)?;
                self.store(pointer, from, operands)
            }
            (Op::CopyMemory, _, &[target, source, ref operands @ ..]) => {
                let ty = self.view(source)?.ty;
                let value = self.allocate(self.size(ty)?)?;
                self.load(value, source, of_source(operands))?;
                self.store(target, value, operands)
            }
            (Op::PtrDiff, _, &[a, b]) => {
                let width = module.numeric_of(id).context("its result is no integer")?.width as u8;
                let (to, from) = (self.scalar(id)?, [self.scalar(a)?, self.scalar(b)?]);
                let stride = self.pointer_stride(a)?;
                self.push(Step::Distance { to, from, width, stride });
                Ok(())
            }
            (Op::AccessChain | Op::InBoundsAccessChain, _, &[base, ref indices @ ..]) => {
                let (view, start) = (self.view(base)?, self.partial(base)?);
                self.inherit_push_indices(id, base);
                self.chain(id, view, start, indices)
            }
            (
                Op::PtrAccessChain | Op::InBoundsPtrAccessChain,
                _,
                &[base, element, ref indices @ ..],
            ) => {
                let view = self.view(base)?;
                let stride = self.pointer_stride(base)?;
                let (to, from, index) =
                    (self.scalar(id)?, self.scalar(base)?, self.scalar(element)?);
                let width =
                    module.numeric_of(element).context("its element is no integer")?.width as u8;
                self.push(Step::Copy { to, from, len: 1 });
                self.push(Step::Element { to, index, width, stride });
                self.chain(id, view, Partial::Held(to, 0), indices)
            }
            (Op::ArrayLength, _, &[block, member]) => {
                let view = self.view(block)?;
                let (array, by) = self.member(view, member)?;
                let stride = self.element(array)?.1 as u32;
                let (to, base) = (self.scalar(id)?, self.scalar(block)?);
                self.push(Step::Offset { to, base, by });
                self.push(Step::Length { to, array: to, stride });
                Ok(())
            }
            _ => bail!("it is not implemented"),
        }
    }

    /// Lets a copy of a pointer know what its source knows.
    pub(super) fn copy_pointer_facts(&mut self, copy: Id, source: Id) -> Result<()> {
        if self.module.pointer_of(source).is_some() {
            let view = self.view(source)?;
            self.views.insert(copy, view);
            self.inherit_push_indices(copy, source);
            if let Some(address) = self.address(source)? {
                self.addresses.insert(copy, address);
            }
        }
        Ok(())
    }

    fn inherit_push_indices(&mut self, pointer: Id, base: Id) {
        if let Some(indices) = self.push_indices.get(&base) {
            // Chains on chains could otherwise take quadratic room.
            self.push_indices.insert(pointer, indices.iter().copied().take(64).collect());
        }
    }

    /// The distance from what a pointer leads to, to the next element of its array.
    fn pointer_stride(&mut self, pointer: Id) -> Result<u32> {
        let view = self.view(pointer)?;
        let stride =
            self.module.decoration_value(self.module.type_of(pointer), Decoration::ArrayStride);
        match view.packing {
            Packing::Own => self.size(view.ty),
            Packing::Spaced => Ok(self.size(view.ty)? * SPACING),
            Packing::Explicit => stride.context("its pointer type has no stride"),
        }
    }

    fn partial(&mut self, pointer: Id) -> Result<Partial> {
        Ok(match self.address(pointer)? {
            Some(address) => Partial::Known(address),
            None => Partial::Held(self.scalar(pointer)?, 0),
        })
    }

    /// Puts the pointer in a slot, which is `spare` if a step is needed for that.
    fn hold(&mut self, partial: Partial, spare: Slot) -> Result<Slot> {
        Ok(match partial {
            Partial::Known(address) => self.constant(crate::semantics::Value::exact(address))?,
            Partial::Held(slot, 0) => slot,
            Partial::Held(base, by) => {
                self.push(Step::Offset { to: spare, base, by });
                spare
            }
        })
    }

    /// Constant indices are folded, so most chains take no step at all.
    fn chain(
        &mut self,
        id: Id,
        mut view: View,
        mut partial: Partial,
        indices: &[Id],
    ) -> Result<()> {
        let advanced = |partial, by: u64| match partial {
            Partial::Known(address) => address.checked_add(by).map(Partial::Known),
            Partial::Held(slot, so_far) => {
                Some(Partial::Held(slot, so_far.checked_add(by.try_into().ok()?)?))
            }
        };
        for &index in indices {
            let known = self.constants.count(index).ok();
            if self.module.op_of(view.ty) == Op::TypeStruct {
                let (member, offset) =
                    self.member(view, known.context("a member's index is no constant")?)?;
                (view, partial) =
                    (member, advanced(partial, offset.into()).context("it leads too far")?);
                continue;
            }
            let (element, stride) = self.element(view)?;
            // An index has a sign, whatever its type says.
            let width = self.module.numeric_of(index).context("an index is no integer")?.width;
            let count = self.constants.member_count(view.ty).or(view.descriptors).unwrap_or(0);
            let count = count.min(1 << (width.clamp(8, 32) - 1));
            let is_in_range = |&index: &u32| index < count;
            partial = match known
                .filter(is_in_range)
                .and_then(|it| advanced(partial, u64::from(it) * stride))
            {
                Some(partial) => partial,
                None => {
                    let (to, index) = (self.scalar(id)?, self.scalar(index)?);
                    let base = self.hold(partial, to)?;
                    self.push(Step::Index { to, base, index, count, stride });
                    if matches!(self.module.pointer_of(id), Some((StorageClass::PushConstant, _)))
                        && self.module.op_of(view.ty) == Op::TypeArray
                    {
                        self.push_indices.entry(id).or_default().push(index);
                    }
                    Partial::Held(to, 0)
                }
            };
            view = element;
        }
        self.views.insert(id, view);
        if let (Partial::Known(address), false) = (partial, self.slots.contains_key(&id)) {
            self.addresses.insert(id, address);
            return Ok(());
        }
        let to = self.scalar(id)?;
        let from = self.hold(partial, to)?;
        if from != to {
            self.push(Step::Copy { to, from, len: 1 });
        }
        Ok(())
    }

    /// The slots that a pointer is known to lead to.
    fn own_slots(&mut self, pointer: Id, len: u32) -> Result<Option<Slots>> {
        let Some(address) = self.address(pointer)? else { return Ok(None) };
        ensure!(address + u64::from(len) <= self.program.slots.len() as u64, "it leads too far");
        Ok(Some(Slots { start: address as Slot, len }))
    }

    fn load(&mut self, to: Slots, pointer: Id, operands: &[u32]) -> Result<()> {
        let view = self.view(pointer)?;
        ensure!(self.size(view.ty)? == to.len, "its types do not match");
        if view.packing != Packing::Own {
            self.prepare_access(pointer, operands, false)?;
            let (pointer, layout) = (self.scalar(pointer)?, self.layout(view)?);
            self.push(Step::LoadShared { to: to.start, pointer, layout });
        } else if let Some(from) = self.own_slots(pointer, to.len)? {
            self.copy(to, from)?;
        } else {
            let pointer = self.scalar(pointer)?;
            self.push(Step::LoadOwn { to, pointer });
        }
        self.relax(to, view.ty, view.is_relaxed)
    }

    pub(super) fn store(&mut self, pointer: Id, mut from: Slots, operands: &[u32]) -> Result<()> {
        let view = self.view(pointer)?;
        ensure!(self.size(view.ty)? == from.len, "its types do not match");
        if self.relaxed_scalars(view.ty, view.is_relaxed)?.is_some() {
            let narrowed = self.allocate(from.len)?;
            self.copy(narrowed, std::mem::replace(&mut from, narrowed))?;
            self.relax(narrowed, view.ty, view.is_relaxed)?;
        }
        if view.packing != Packing::Own {
            self.prepare_access(pointer, operands, true)?;
            let (pointer, layout) = (self.scalar(pointer)?, self.layout(view)?);
            self.program.writes_shared = true;
            self.push(Step::StoreShared { from: from.start, pointer, layout });
        } else if let Some(to) = self.own_slots(pointer, from.len)? {
            self.copy(to, from)?;
        } else {
            let pointer = self.scalar(pointer)?;
            self.push(Step::StoreOwn { from, pointer });
        }
        Ok(())
    }
}
