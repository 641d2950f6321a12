//! Where the parts of a type lie in each kind of memory.

use anyhow::{Context, Result, bail, ensure};

use super::{Lowering, MAX_LISTED};
use crate::interpreter::program::{Leaf, REGION, Slots, Step};
use crate::ir::{Decoration, Id, Numeric, Op, StorageClass};
use crate::scene::number::{Class, Number};

/// The bytes that each scalar takes in workgroup memory that has no layout of its own.
pub(super) const SPACING: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Packing {
    /// A slot for each scalar.
    Own,
    Spaced,
    /// As decorations say.
    Explicit,
}

/// A type in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct View {
    pub ty: Id,
    pub packing: Packing,
    /// Between the columns of a matrix, and between their lanes. 0 is the size of a scalar.
    pub column_stride: u32,
    pub lane_stride: u32,
    pub is_relaxed: bool,
    /// For an array of descriptors, how many are bound.
    pub descriptors: Option<u32>,
}

impl Lowering<'_> {
    /// What a pointer leads to.
    pub(super) fn view(&mut self, pointer: Id) -> Result<View> {
        self.address(pointer)?;
        self.views.get(&pointer).copied().map_or_else(|| self.view_by_type(pointer), Ok)
    }

    pub(super) fn view_by_type(&self, pointer: Id) -> Result<View> {
        use StorageClass::*;
        let (class, ty) = self.module.pointer_of(pointer).context("it takes no typed pointer")?;
        let packing = match class {
            Function | Private | Input | Output | UniformConstant => Packing::Own,
            Workgroup if !self.program.workgroup.is_explicit => Packing::Spaced,
            Workgroup | Uniform | StorageBuffer | PushConstant | PhysicalStorageBuffer | Image => {
                Packing::Explicit
            }
            _ => bail!("the storage class {class:?} is not implemented"),
        };
        let is_relaxed = self.is_relaxed(pointer);
        Ok(View { ty, packing, column_stride: 0, lane_stride: 0, is_relaxed, descriptors: None })
    }

    /// A member of a struct, and its offset.
    pub(super) fn member(&self, view: View, index: u32) -> Result<(View, u32)> {
        let ty = self.module.element_type(view.ty, index).context("it names no member")?;
        let decoration = |wanted| self.module.decoration(view.ty, Some(index), wanted);
        let value = |wanted| decoration(wanted).and_then(<[u32]>::first).copied();
        let is_relaxed = view.is_relaxed
            || self.has_relaxed && decoration(Decoration::RelaxedPrecision).is_some();
        let member = View { ty, is_relaxed, column_stride: 0, lane_stride: 0, ..view };
        if view.packing != Packing::Explicit {
            let (_, before) =
                self.constants.locate(view.ty, &[index]).context("its type is too large")?;
            return Ok((member, before * scalar_stride(view.packing)));
        }
        let offset = value(Decoration::Offset).context("a member has no offset")?;
        let stride = value(Decoration::MatrixStride).unwrap_or(0);
        Ok(match decoration(Decoration::RowMajor) {
            Some(_) => (View { lane_stride: stride, ..member }, offset),
            None => (View { column_stride: stride, ..member }, offset),
        })
    }

    /// An element of an array, a column or a lane, and the distance from one to the next.
    pub(super) fn element(&self, view: View) -> Result<(View, u64)> {
        let module = self.module;
        let ty = module.element_type(view.ty, 0).context("it indexes a scalar")?;
        let natural = || module.numeric(ty).map_or(0, |numeric| numeric.width / 8);
        let or_natural = |stride| if stride == 0 { natural() } else { stride };
        let element = View { ty, descriptors: None, ..view };
        let stride = match module.op_of(view.ty) {
            _ if view.packing != Packing::Explicit => self.size(ty)? * scalar_stride(view.packing),
            _ if view.descriptors.is_some() => return Ok((element, REGION)),
            Op::TypeMatrix => or_natural(view.column_stride),
            Op::TypeVector => or_natural(view.lane_stride),
            _ => module
                .decoration_value(view.ty, Decoration::ArrayStride)
                .context("an array has no stride")?,
        };
        Ok((element, stride.into()))
    }

    /// The index of the table of a type's scalars in shared memory.
    pub(super) fn layout(&mut self, view: View) -> Result<u32> {
        if let Some(&index) = self.layouts.get(&view) {
            return Ok(index);
        }
        self.reserve_table(view.ty)?;
        let mut leaves = Vec::new();
        self.visit_scalars(view, 0, &mut |view, offset| {
            let numeric = self.module.numeric(view.ty);
            let size = if numeric.is_some_and(Numeric::is_bool) { 1 } else { 8 };
            let number =
                numeric.and_then(Number::of).unwrap_or(Number { class: Class::Uint, size });
            leaves.push(Leaf { offset: offset.min(u32::MAX.into()) as u32, number });
        })?;
        let index = self.program.tables.layouts.len() as u32;
        self.program.tables.layouts.push(leaves);
        self.layouts.insert(view, index);
        Ok(index)
    }

    /// Narrows the members of a value that are relaxed, or all of it.
    pub(super) fn relax(&mut self, slots: Slots, ty: Id, is_relaxed: bool) -> Result<()> {
        if let Some(table) = self.relaxed_scalars(ty, is_relaxed)? {
            ensure!(self.size(ty)? == slots.len, "its types do not match");
            self.push(Step::Relax { at: slots.start, table });
        }
        Ok(())
    }

    pub(super) fn relaxed_scalars(&mut self, ty: Id, is_relaxed: bool) -> Result<Option<u32>> {
        if !self.has_relaxed {
            return Ok(None);
        }
        if let Some(&table) = self.relaxed.get(&(ty, is_relaxed)) {
            return Ok(table);
        }
        self.reserve_table(ty)?;
        let packing = Packing::Own;
        let view =
            View { ty, packing, column_stride: 0, lane_stride: 0, is_relaxed, descriptors: None };
        let mut scalars = Vec::new();
        self.visit_scalars(view, 0, &mut |view, offset| {
            let numeric = self.module.numeric(view.ty).filter(|_| view.is_relaxed);
            scalars.extend(numeric.map(|numeric| (offset as u32, numeric)));
        })?;
        let tables = &mut self.program.tables.relaxed;
        let table = (!scalars.is_empty()).then_some(tables.len() as u32);
        tables.push(scalars);
        self.relaxed.insert((ty, is_relaxed), table);
        Ok(table)
    }

    fn reserve_table(&mut self, ty: Id) -> Result<()> {
        self.listed += self.size(ty)? as usize;
        ensure!(self.listed <= MAX_LISTED, "the types that are loaded and stored are too large");
        Ok(())
    }

    /// The type has a size, so it is not nested too deeply for this.
    fn visit_scalars(
        &self,
        view: View,
        offset: u64,
        visit: &mut impl FnMut(View, u64),
    ) -> Result<()> {
        let Some(count) = self.constants.member_count(view.ty) else {
            visit(view, offset);
            return Ok(());
        };
        if self.size(view.ty)? == 0 {
            return Ok(());
        }
        if self.module.op_of(view.ty) == Op::TypeStruct {
            return (0..count).try_for_each(|index| {
                let (member, start) = self.member(view, index)?;
                self.visit_scalars(member, offset + u64::from(start), visit)
            });
        }
        let (element, stride) = self.element(view)?;
        (0..count).try_for_each(|index| {
            self.visit_scalars(element, offset + u64::from(index) * stride, visit)
        })
    }
}

fn scalar_stride(packing: Packing) -> u32 {
    if packing == Packing::Own { 1 } else { SPACING }
}
