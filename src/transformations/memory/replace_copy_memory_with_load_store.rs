//! `OpCopyMemory %target %source` becomes `%x = OpLoad %type %source` and `OpStore %target %x`.

use crate::transformations::prelude::*;

/// The type behind both pointers, if plain loads, stores and copies of it are all valid.
pub(super) fn copied_type(m: &Module, target: Id, source: Id) -> Option<Id> {
    let ((to, ty), (from, source_type)) = (m.pointer_of(target)?, m.pointer_of(source)?);
    require!(![to, from].contains(&StorageClass::PhysicalStorageBuffer));
    require!(ty == source_type && !m.holds(ty, Traits::NOT_A_VALUE - Traits::POINTER));
    Some(ty)
}

impl Transform for ReplaceCopyMemoryWithLoadStore {
    type Site = (Inst, Id);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let copy = cx
            .locate(self.copy_memory_instruction_descriptor)
            .filter(|&inst| m.op(inst) == Op::CopyMemory)?;
        require!(m.is_fresh(self.fresh_id));
        Some((copy, copied_type(m, m.arg(copy, 0), m.arg(copy, 1))?))
    }

    fn hazard(&self, cx: &Context, &(copy, _): &Self::Site) -> Option<Hazard> {
        Hazard::MemoryOrder.when(cx.module.has_memory_semantics(copy) && cx.may_run(copy))
    }

    fn apply(&self, cx: &mut Context, (copy, ty): Self::Site) {
        let m = &mut cx.module;
        m.insert(copy, Op::Load, ty, self.fresh_id, &[m.arg(copy, 1)]);
        m.replace(copy, Op::Store, &[m.arg(copy, 0), self.fresh_id]);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id]
    }

    fn describe(&self) -> String {
        format!(
            "split {} into a load %{} and a store",
            place(self.copy_memory_instruction_descriptor),
            self.fresh_id
        )
    }
}
