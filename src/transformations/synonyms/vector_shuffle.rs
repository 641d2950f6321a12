//! Adds `%s = OpVectorShuffle %type %u %v 3 0`, and learns where each lane of `%s` came from.

use crate::analysis::operands_fit;
use crate::transformations::prelude::*;

impl Transform for VectorShuffle {
    type Site = (Inst, Id, Ids);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let at = cx.locate_gap(self.instruction_to_insert_before)?;
        let source = m.operand_type(self.vector1, at).filter(|&ty| m.is_value_type(ty))?;
        m.operand_type(self.vector2, at)?;
        let ty =
            m.find_type(Op::TypeVector, &[m.lane_type(source), self.component.len() as u32])?;
        let mut args = Ids::from_slice(&[self.vector1, self.vector2]);
        args.extend_from_slice(&self.component);
        require!(m.is_fresh(self.fresh_id) && operands_fit(m, Op::VectorShuffle, ty, &args));
        Some((at, ty, args))
    }

    fn hazard(&self, cx: &Context, (at, _, _): &Self::Site) -> Option<Hazard> {
        cx.undef_hazard(&[self.vector1, self.vector2], *at)
    }

    fn apply(&self, cx: &mut Context, (at, ty, args): Self::Site) {
        cx.module.insert(at, Op::VectorShuffle, ty, self.fresh_id, &args);
        let first_lanes = cx.module.numeric_of(self.vector1).map_or(0, |vector| vector.lanes);
        for (position, &lane) in
            (0..).zip(&self.component).filter(|(_, lane)| **lane != UNDEFINED_LANE)
        {
            let (source, lane) = match lane.checked_sub(first_lanes) {
                Some(lane) => (self.vector2, lane),
                None => (self.vector1, lane),
            };
            if cx.can_make_synonym_of(source) {
                cx.equate_parts((self.fresh_id, &[position]), (source, &[lane]));
            }
        }
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id]
    }

    fn describe(&self) -> String {
        format!(
            "shuffle lanes {:?} of %{} and %{} into %{}",
            self.component, self.vector1, self.vector2, self.fresh_id
        )
    }
}
