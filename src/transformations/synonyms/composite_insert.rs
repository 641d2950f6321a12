//! Adds `%d = OpCompositeInsert %type %x %c 1`, and learns that `%d[1]` is `%x` and that its other
//! members are those of `%c`.

use super::composite_extract::member_type;
use crate::transformations::prelude::*;

/// Members beyond this many would flood the facts.
const MAX_SIBLINGS: u32 = 1 << 12;

impl Transform for CompositeInsert {
    type Site = Inst;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let at = cx.locate_gap(self.instruction_to_insert_before)?;
        let ty = member_type(m, self.composite_id, &self.index, at)?;
        require!(m.is_fresh(self.fresh_id) && m.operand_type(self.object_id, at)? == ty);
        // Stored sequences insert no pointer.
        require!(!m.is_pointer(ty));
        Some(at)
    }

    fn hazard(&self, cx: &Context, &at: &Self::Site) -> Option<Hazard> {
        cx.undef_hazard(&[self.composite_id, self.object_id], at)
            .or_else(|| cx.narrowing_hazard(cx.module.type_of(self.composite_id), at))
    }

    fn apply(&self, cx: &mut Context, at: Self::Site) {
        let mut ty = cx.module.type_of(self.composite_id);
        let mut args = Ids::from_slice(&[self.object_id, self.composite_id]);
        args.extend_from_slice(&self.index);
        cx.module.insert(at, Op::CompositeInsert, ty, self.fresh_id, &args);
        if cx.can_make_synonym_of(self.composite_id) {
            for (level, &selected) in self.index.iter().enumerate() {
                let mut path = Ids::from_slice(&self.index[..=level]);
                let count = cx.module.member_count(ty).unwrap_or(0).min(MAX_SIBLINGS);
                for sibling in (0..count).filter(|&sibling| sibling != selected) {
                    path[level] = sibling;
                    cx.equate_parts((self.fresh_id, &path), (self.composite_id, &path));
                }
                ty = cx.module.element_type(ty, selected).unwrap_or(0);
            }
        }
        if cx.can_make_synonym_of(self.object_id) {
            cx.equate_parts((self.object_id, &[]), (self.fresh_id, &self.index));
        }
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id]
    }

    fn describe(&self) -> String {
        format!(
            "make %{} by putting %{} at %{}{:?}",
            self.fresh_id, self.object_id, self.composite_id, self.index
        )
    }
}
