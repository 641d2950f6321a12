//! `OpCopyMemory %target %source` becomes `%x = OpLoad %type %source` and `OpStore %target %x`.

use crate::transformations::memory_operands::has_memory_semantics;
use crate::transformations::prelude::*;

/// The type behind both pointers, if plain loads, stores and copies of it are all valid.
pub(super) fn copied_type(m: &Module, target: Id, source: Id) -> Option<Id> {
    let ((to, ty), (from, source_type)) = (m.pointer_of(target)?, m.pointer_of(source)?);
    // Those need the Aligned memory operand, which the steps drop.
    require!(![to, from].contains(&StorageClass::PhysicalStorageBuffer));
    require!(ty == source_type && !m.holds(ty, Traits::NOT_A_VALUE - Traits::POINTER));
    Some(ty)
}

impl Transform for ReplaceCopyMemoryWithLoadStore {
    type Site = (Inst, Id);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let copy = cx.locate_op(self.copy_memory_instruction_descriptor, Op::CopyMemory)?;
        require!(m.is_fresh(self.fresh_id));
        let [target, source] = m.leading_args(copy);
        Some((copy, copied_type(m, target, source)?))
    }

    fn hazard(&self, cx: &Context, &(copy, _): &Self::Site) -> Option<Hazard> {
        // The step drops the memory operands.
        Hazard::MemoryOrder.when(has_memory_semantics(&cx.module, copy) && cx.may_run(copy))
    }

    fn apply(&self, cx: &mut Context, (copy, ty): Self::Site) {
        let m = &mut cx.module;
        let [target, source] = m.leading_args(copy);
        m.insert(copy, Op::Load, ty, self.fresh_id, &[source]);
        m.replace(copy, Op::Store, &[target, self.fresh_id]);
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
