//! Adds `%old = OpLoad %type %p`, `OpStore %p %irrelevant` and `OpStore %p %old`.

use crate::transformations::prelude::*;

impl Transform for MutatePointer {
    type Site = (Inst, Id);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let at = cx.locate_gap(self.insert_before)?;
        let (class, ty) = cx.usable_pointer(self.pointer_id, at)?;
        require!(m.is_fresh(self.fresh_id));
        require!(matches!(
            class,
            StorageClass::Function | StorageClass::Private | StorageClass::Workgroup
        ));
        // Later steps may overwrite with any value, as it is restored at once.
        Some((at, cx.find_zero(ty, Irrelevant)?))
    }

    fn hazard(&self, cx: &Context, &(at, _): &Self::Site) -> Option<Hazard> {
        cx.write_hazard(self.pointer_id, at)
    }

    fn apply(&self, cx: &mut Context, (at, zero): Self::Site) {
        let m = &mut cx.module;
        m.insert(at, Op::Load, m.type_of(zero), self.fresh_id, &[self.pointer_id]);
        m.emit(at, Op::Store, &[self.pointer_id, zero]);
        m.emit(at, Op::Store, &[self.pointer_id, self.fresh_id]);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id]
    }

    fn describe(&self) -> String {
        format!(
            "overwrite and restore the memory at %{} before {}",
            self.pointer_id,
            place(self.insert_before)
        )
    }
}
