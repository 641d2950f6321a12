//! `%x = OpSelect %t %c %a %b` at the start of a block becomes `if (c) {} else {}` before the block,
//! and `%x = OpPhi %t %a %then %b %else`.

use crate::transformations::prelude::*;

impl Transform for ReplaceOpselectWithConditionalBranch {
    /// The OpSelect, its block, and the block before.
    type Site = (Inst, Block, Block);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (select, block) = cx.local(self.select_id)?;
        // It becomes a phi, and phis come first.
        require!(m.op(select) == Op::Select && m.first(block) == select && m.can_phi(m.ty(select)));
        let condition = m.arg(select, OpSelect::CONDITION);
        require!(m.numeric_of(condition)? == Numeric::BOOL);
        // The block becomes a merge block and its predecessor a header, so neither may have a role.
        let header = m.only_incoming(block).filter(|&header| header != block)?;
        require!(!m.is_merge_or_continue(block) && m.merge_inst(header).is_none());
        require!(m.terminator_op(header) == Op::Branch && m.can_nest(header, 1));
        // Unreachable blocks may be laid out in any order.
        require!(m.is_laid_out_by(condition, header));
        // An id of 0 leaves an arm out. With both left out, the phi would name the header twice.
        let arms: Ids = self.fresh_ids().into_iter().filter(|&id| id != 0).collect();
        require!(!arms.is_empty() && cx.are_fresh(&arms));
        Some((select, block, header))
    }

    fn hazard(&self, cx: &Context, &(select, ..): &Self::Site) -> Option<Hazard> {
        // Selecting by an undefined condition only gives an undefined value. Branching on it is worse.
        let condition = cx.module.arg(select, OpSelect::CONDITION);
        let is_undefined = cx.may_run(select) && cx.may_be_undefined(condition);
        Hazard::UndefinedValue.when(is_undefined).or_else(|| cx.reconvergence_hazard(select))
    }

    fn apply(&self, cx: &mut Context, (select, block, header): Self::Site) {
        let m = &mut cx.module;
        let (merge, from) = (m.label(block), m.label(header));
        let [condition, if_true, if_false] = m.leading_args(select);
        let labels = [self.true_block_id, self.false_block_id];
        let arms_or = |absent| labels.map(|label| if label == 0 { absent } else { label });
        let ([true_target, false_target], [true_parent, false_parent]) =
            (arms_or(merge), arms_or(from));
        let arms = m.keeping_flow(block, |m| {
            let operands = [condition, true_target, false_target];
            let branch = m.replace(m.terminator(header), Op::BranchConditional, &operands);
            m.emit(branch, Op::SelectionMerge, &[merge, NO_CONTROL]);
            m.replace(select, Op::Phi, &[if_true, true_parent, if_false, false_parent]);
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
