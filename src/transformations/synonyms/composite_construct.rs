//! Adds `%c = OpCompositeConstruct %type %a %b`, and learns that `%c[0]` is `%a` and `%c[1]` is `%b`.

use crate::analysis::operands_fit;
use crate::transformations::prelude::*;

impl Context {
    /// The risk in equating a value with a member of `ty`, which may keep fewer of its bits.
    pub(super) fn narrowing_hazard(&self, ty: Id, at: Inst) -> Option<Hazard> {
        let is_relaxed = members_have(&self.module, ty, &[Decoration::RelaxedPrecision]);
        Hazard::Decoration.when(is_relaxed && self.may_run(at))
    }
}

impl Transform for CompositeConstruct {
    type Site = Inst;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (at, ty) = (cx.locate_gap(self.instruction_to_insert_before)?, self.composite_type_id);
        require!(m.is_fresh(self.fresh_id) && m.is_value_type(ty) && m.member_count(ty).is_some());
        require!(self.component.len() <= MAX_OPERANDS);
        require!(operands_fit(m, Op::CompositeConstruct, ty, &self.component));
        require!(self.component.iter().all(|&id| m.is_available_before(id, at)));
        Some(at)
    }

    fn hazard(&self, cx: &Context, &at: &Self::Site) -> Option<Hazard> {
        cx.undef_hazard(&self.component, at)
            .or_else(|| cx.narrowing_hazard(self.composite_type_id, at))
    }

    fn apply(&self, cx: &mut Context, at: Self::Site) {
        let (id, ty) = (self.fresh_id, self.composite_type_id);
        cx.module.insert(at, Op::CompositeConstruct, ty, id, &self.component);
        let is_vector = cx.module.op_of(ty) == Op::TypeVector;
        let mut position = 0;
        for &component in &self.component {
            // Inside a vector, a vector fills a position for each of its lanes.
            let lanes =
                cx.module.numeric_of(component).filter(|_| is_vector).map_or(1, |part| part.lanes);
            if cx.can_make_synonym_of(component) {
                for lane in 0..lanes {
                    let source: &[u32] = if lanes > 1 { &[lane] } else { &[] };
                    cx.equate_parts((component, source), (id, &[position + lane]));
                }
            }
            position += lanes;
        }
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id]
    }

    fn describe(&self) -> String {
        format!(
            "construct %{} from {} before {}",
            self.fresh_id,
            list(&self.component),
            place(self.instruction_to_insert_before)
        )
    }
}
