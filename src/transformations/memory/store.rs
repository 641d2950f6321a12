//! Adds `OpStore %pointer %value`, in a dead block or to memory whose contents are irrelevant.

use super::atomics;
use crate::transformations::prelude::*;

impl Transform for Store {
    type Site = Inst;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let at = cx.locate_gap(self.instruction_to_insert_before)?;
        let (class, ty) = cx.usable_pointer(self.pointer_id, at)?;
        // The store must not matter.
        require!(!cx.may_run(at) || cx.has_irrelevant_pointee(self.pointer_id));
        require!(
            m.is_writable_class(class)
                && !m.has_decoration(self.pointer_id, Decoration::NonWritable)
        );
        // Stored sequences treat the members of a buffer block as read-only.
        require!(class != StorageClass::Uniform || m.has_decoration(ty, Decoration::BufferBlock));
        // No handle or logical pointer can be stored, nor storage-only numbers in an aggregate.
        require!(m.can_phi(ty) || m.numeric(ty).is_some());
        require!(m.operand_type(self.value_id, at)? == ty);
        if self.is_atomic {
            let (scope, semantics) = (self.memory_scope_id, self.memory_semantics_id);
            require!(atomics::is_valid(m, self.pointer_id, scope, semantics));
        }
        Some(at)
    }

    fn hazard(&self, cx: &Context, &at: &Self::Site) -> Option<Hazard> {
        // Irrelevant memory must stay defined, as livesafe code may branch on it.
        cx.write_hazard(self.pointer_id, at)
            .or_else(|| Hazard::StaticUse.when(cx.touches_built_in_block(self.pointer_id)))
            .or_else(|| atomics::hazard(&cx.module, self.pointer_id).filter(|_| self.is_atomic))
            .or_else(|| {
                Hazard::UndefinedValue.when(cx.may_run(at) && cx.may_be_undefined(self.value_id))
            })
    }

    fn apply(&self, cx: &mut Context, at: Self::Site) {
        let Self { pointer_id, memory_scope_id, memory_semantics_id, value_id, .. } = *self;
        match self.is_atomic {
            true => cx.module.emit(
                at,
                Op::AtomicStore,
                &[pointer_id, memory_scope_id, memory_semantics_id, value_id],
            ),
            false => cx.module.emit(at, Op::Store, &[pointer_id, value_id]),
        };
    }

    fn describe(&self) -> String {
        format!(
            "store %{} to %{} before {}",
            self.value_id,
            self.pointer_id,
            place(self.instruction_to_insert_before)
        )
    }
}
