//! Adds `%unused = OpLoad %type %pointer`.

use super::atomics;
use crate::transformations::prelude::*;

impl Context {
    /// The pointee, if a plain load through `pointer` is valid before `at`.
    pub(super) fn loadable(&self, pointer: Id, at: Inst) -> Option<Id> {
        let m = &self.module;
        let (class, ty) = self.usable_pointer(pointer, at)?;
        require!(
            m.is_readable_class(class) && !m.holds(ty, Traits::RUNTIME_ARRAY | Traits::NOT_DATA)
        );
        // Storage-only numbers can be loaded as scalars and vectors, but not in aggregates.
        require!(!m.holds(ty, Traits::STORAGE_ONLY) || m.numeric(ty).is_some());
        // Only images, samplers and acceleration structures are handles that can be loaded.
        require!(!m.holds(ty, Traits::OPAQUE) || class == StorageClass::UniformConstant);
        // A loaded logical pointer would be a variable pointer.
        require!(m.pointer(ty).is_none() || m.can_phi(ty));
        Some(ty)
    }
}

impl Transform for Load {
    type Site = (Inst, Id);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let at = cx.locate_gap(self.instruction_to_insert_before)?;
        require!(m.is_fresh(self.fresh_id));
        if self.is_atomic {
            let (scope, semantics) = (self.memory_scope_id, self.memory_semantics_id);
            require!(atomics::is_valid(m, self.pointer_id, scope, semantics));
        }
        Some((at, cx.loadable(self.pointer_id, at)?))
    }

    fn hazard(&self, cx: &Context, &(at, _): &Self::Site) -> Option<Hazard> {
        cx.read_hazard(self.pointer_id, at)
            .or_else(|| atomics::hazard(&cx.module, self.pointer_id).filter(|_| self.is_atomic))
    }

    fn apply(&self, cx: &mut Context, (at, ty): Self::Site) {
        let Self { fresh_id, pointer_id, memory_scope_id, memory_semantics_id, .. } = *self;
        let (op, args): (_, &[Id]) = match self.is_atomic {
            true => (Op::AtomicLoad, &[pointer_id, memory_scope_id, memory_semantics_id]),
            false => (Op::Load, &[pointer_id]),
        };
        cx.module.insert(at, op, ty, fresh_id, args);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id]
    }

    fn describe(&self) -> String {
        format!(
            "load %{} from %{} before {}",
            self.fresh_id,
            self.pointer_id,
            place(self.instruction_to_insert_before)
        )
    }
}
