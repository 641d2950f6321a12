//! Adds `%x = OpCompositeExtract %type %c 1 0`, and learns that `%x` is `%c[1, 0]`.

use crate::transformations::prelude::*;

/// The type of the member of `composite` at `indices`, if an instruction before `at` may name it.
pub(super) fn member_type(m: &Module, composite: Id, indices: &[u32], at: Inst) -> Option<Id> {
    let ty = m.operand_type(composite, at)?;
    // SPIR-V has no extraction or insertion of the whole.
    require!((1..=MAX_INDICES).contains(&indices.len()));
    // Handles, runtime arrays and storage-only numbers cannot be taken out of a value. Pointers can.
    require!(!m.holds(ty, Traits::NOT_A_VALUE - Traits::POINTER));
    // This also refuses an array whose length may be specialised to less than the index.
    m.walk_type(ty, indices)
}

impl Transform for CompositeExtract {
    /// The instruction to insert before, and the type of the member.
    type Site = (Inst, Id);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let at = cx.locate_gap(self.instruction_to_insert_before)?;
        require!(m.is_fresh(self.fresh_id));
        let ty = member_type(m, self.composite_id, &self.index, at)?;
        Some((at, ty))
    }

    fn hazard(&self, cx: &Context, &(at, _): &Self::Site) -> Option<Hazard> {
        // Each use of an OpUndef may see another value, so the synonym would be false.
        cx.undef_hazard(&[self.composite_id], at)
    }

    fn apply(&self, cx: &mut Context, (at, ty): Self::Site) {
        let args: Ids = [&self.composite_id].into_iter().chain(&self.index).copied().collect();
        cx.module.insert(at, Op::CompositeExtract, ty, self.fresh_id, &args);
        // The step applies to an irrelevant or decorated composite too, but learns nothing.
        if cx.can_make_synonym_of(self.composite_id) {
            cx.equate_parts((self.composite_id, &self.index), (self.fresh_id, &[]));
        }
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id]
    }

    fn describe(&self) -> String {
        format!(
            "extract %{}{:?} as %{} before {}",
            self.composite_id,
            self.index,
            self.fresh_id,
            place(self.instruction_to_insert_before)
        )
    }
}
