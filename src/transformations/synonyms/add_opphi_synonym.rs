//! Adds `%z = OpPhi %type %x %left %y %right` for synonyms `%x` and `%y`, and learns that `%z` is one.

use crate::transformations::prelude::*;

impl Transform for AddOpphiSynonym {
    type Site = (Block, Id);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        // Values in a dead block are irrelevant, so none can be a synonym.
        let block = cx.block(self.block_id).filter(|&block| !cx.is_dead(block))?;
        let (predecessors, values) = (m.predecessors(block), id_map(&self.pred_to_id));
        // Every pair is written, so there may be none to spare.
        require!(m.is_fresh(self.fresh_id) && self.pred_to_id.len() == predecessors.len());
        let leading = *values.get(&m.label(*predecessors.first()?))?;
        let ty = m.value_type(leading).filter(|&ty| m.is_value_type(ty))?;
        require!(2 * predecessors.len() <= MAX_OPERANDS);
        for predecessor in predecessors {
            let value = *values.get(&m.label(predecessor))?;
            require!(m.operand_type(value, m.terminator(predecessor))? == ty);
            require!(value == leading || cx.are_synonyms(value, leading));
        }
        Some((block, ty))
    }

    fn hazard(&self, cx: &Context, &(block, _): &Self::Site) -> Option<Hazard> {
        let values: Ids = seconds(&self.pred_to_id).collect();
        // The phi would be a synonym without the decorations.
        Hazard::Decoration
            .when(values.iter().any(|&id| cx.module.is_decorated(id)))
            .or_else(|| cx.undef_hazard(&values, cx.module.first(block)))
    }

    fn apply(&self, cx: &mut Context, (block, ty): Self::Site) {
        let args: Ids = self.pred_to_id.iter().flat_map(|pair| [pair.second, pair.first]).collect();
        cx.module.insert(cx.module.first(block), Op::Phi, ty, self.fresh_id, &args);
        cx.equate(self.fresh_id, args[OpPhi::value(0)]);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id]
    }

    fn describe(&self) -> String {
        format!("join synonyms in a new phi %{} in block %{}", self.fresh_id, self.block_id)
    }
}
