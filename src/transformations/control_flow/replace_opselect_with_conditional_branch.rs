//! `%x = OpSelect %t %c %a %b` at the start of a block becomes `if (c) {} else {}` before the block,
//! and `%x = OpPhi %t %a %then %b %else`.

use crate::transformations::prelude::*;

impl Transform for ReplaceOpselectWithConditionalBranch {
    /// The OpSelect, its block, and the block before.
    type Site = (Inst, Block, Block);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (select, block) = cx.local(self.select_id)?;
        require!(
            m.op(select) == Op::Select
                && m.first(block) == select
                && !m.is_merge_or_continue(block)
        );
        require!(m.numeric_of(m.arg(select, 0))? == Numeric::BOOL && m.can_phi(m.ty(select)));
        let header = m
            .only_incoming(block)
            .filter(|&from| m.merge_inst(from).is_none() && m.terminator_op(from) == Op::Branch)?;
        let arms: Ids = self.fresh_ids().into_iter().filter(|&id| id != 0).collect();
        require!(!arms.is_empty() && cx.are_fresh(&arms) && m.can_nest(header, 1));
        require!(header != block && m.is_laid_out_by(m.arg(select, 0), header));
        Some((select, block, header))
    }

    fn hazard(&self, cx: &Context, &(select, ..): &Self::Site) -> Option<Hazard> {
        let is_undefined = cx.may_run(select) && cx.may_be_undefined(cx.module.arg(select, 0));
        Hazard::UndefinedValue.when(is_undefined).or_else(|| cx.reconvergence_hazard(select))
    }

    fn apply(&self, cx: &mut Context, (select, block, header): Self::Site) {
        let m = &mut cx.module;
        let (merge, from, labels) =
            (m.label(block), m.label(header), [self.true_block_id, self.false_block_id]);
        let arms = m.keeping_flow(block, |m| {
            let [targets, parents] = [merge, from]
                .map(|absent| labels.map(|label| if label == 0 { absent } else { label }));
            let branch = m.replace(
                m.terminator(header),
                Op::BranchConditional,
                &[m.arg(select, 0), targets[0], targets[1]],
            );
            m.emit(branch, Op::SelectionMerge, &[merge, 0]);
            m.replace(
                select,
                Op::Phi,
                &[m.arg(select, 1), parents[0], m.arg(select, 2), parents[1]],
            );
            let add_arm = |label| {
                let arm = m.add_block_before(block, label);
                m.emit(arm, Op::Branch, &[merge]);
                arm
            };
            labels.into_iter().filter(|&label| label != 0).map(add_arm).collect::<Blocks>()
        });
        arms.into_iter().for_each(|arm| m.flow_insert_arm(header, arm));
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.true_block_id, self.false_block_id]
    }

    fn describe(&self) -> String {
        format!("turn the OpSelect %{} into a selection and a phi", self.select_id)
    }
}
