//! Adds `%x = OpCompositeExtract %type %c 1 0`, and learns that `%x` is `%c[1, 0]`.

use crate::transformations::prelude::*;

/// The type of the member of `composite` at `indices`, if an instruction before `at` may name it.
pub(super) fn member_type(m: &Module, composite: Id, indices: &[u32], at: Inst) -> Option<Id> {
    let ty = m.operand_type(composite, at)?;
    require!(
        (1..=255).contains(&indices.len()) && !m.holds(ty, Traits::NOT_A_VALUE - Traits::POINTER)
    );
    m.walk_type(ty, indices)
}

impl Transform for CompositeExtract {
    type Site = (Inst, Id);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let at = cx.locate_gap(self.instruction_to_insert_before)?;
        require!(m.is_fresh(self.fresh_id));
        Some((at, member_type(m, self.composite_id, &self.index, at)?))
    }

    fn hazard(&self, cx: &Context, &(at, _): &Self::Site) -> Option<Hazard> {
        cx.undef_hazard(&[self.composite_id], at)
    }

    fn apply(&self, cx: &mut Context, (at, ty): Self::Site) {
        let mut args = Ids::from_slice(&self.index);
        args.insert(0, self.composite_id);
        cx.module.insert(at, Op::CompositeExtract, ty, self.fresh_id, &args);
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
