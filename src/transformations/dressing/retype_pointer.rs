//! `%v = OpVariable %ptr Function` becomes `%v = OpVariable %twin Function`, where `%twin` is a second
//! declaration of `%ptr`.

use crate::transformations::prelude::*;

impl Transform for RetypePointer {
    /// The pointer and its type.
    type Site = [Inst; 2];

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let (m, id) = (&cx.module, self.pointer_id);
        let (inst, (class, _)) = (m.def(id)?, m.pointer_of(id)?);
        require!(m.is_fresh(self.fresh_id) && !m.is_reserved(id) && !m.is_decorated(m.ty(inst)));
        require!(m.op(inst) == Op::Variable || is_access_chain(m.op(inst)));
        require!(class != StorageClass::PhysicalStorageBuffer);
        // Any other user, such as a call, needs the very type that it has.
        let takes_twin = |used: Use| {
            let op = m.op(used.inst);
            let follows =
                matches!(op, Op::Load | Op::Store) || is_access_chain(op) || is_atomic(op);
            follows && used.index == 0 || op == Op::CopyMemory || m.is_debug_info(used.inst)
        };
        require!(m.uses(id).all(takes_twin));
        Some([inst, m.def(m.ty(inst))?])
    }

    fn apply(&self, cx: &mut Context, [pointer, ty]: Self::Site) {
        cx.module.copy(At::After(ty), ty, self.fresh_id, |id| id);
        cx.module.set_type(pointer, self.fresh_id);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id]
    }

    fn describe(&self) -> String {
        format!("give %{} a twin of its type, %{}", self.pointer_id, self.fresh_id)
    }
}
