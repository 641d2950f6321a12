//! Passes that duplicate, wrap or outline a single-entry, single-exit region.

use super::prelude::*;
use crate::transformations::functions::outline_function::Outline;

/// Duplicating more than this many instructions at a time makes modules explode.
const MAX_DUPLICATED: usize = 200;

impl Run<'_> {
    /// A region whose ends are split off so that they have no role in any construct.
    fn region(&mut self) -> Option<(Block, Block)> {
        let start = self.gap()?;
        let block = self.cx.module.block_of(start)?;
        require!(self.affords_whole_function(block));
        let m = &self.cx.module;
        let is_plain = m.only_incoming(block).is_some()
            && !m.is_merge_or_continue(block)
            && m.op(m.first(block)) != Op::Phi;
        let mut entry = if m.is_loop_header(block) { self.preheader(block)? } else { block };
        if !is_plain || self.random.chance(25) {
            let at = self.gap_in(entry)?;
            entry = self.split(at)?;
        }

        let m = &self.cx.module;
        let onward = |&block: &Block| match m.merge_inst(block) {
            Some(merge) => m.merge_block(merge).filter(|&next| m.is_reachable(next)),
            None => m.branch_target(block).filter(|&next| {
                m.strictly_dominates(block, next) && m.nesting(next) == m.nesting(block)
            }),
        };
        let spine = std::iter::successors(Some(entry), onward).take(1 + self.random.below(6));
        let exit = spine.filter(|&block| !m.is_loop_header(block)).last()?;
        require!(m.post_dominates(exit, entry));
        let exit =
            if m.is_merge_or_continue(exit) { self.split(m.body_start(exit))? } else { exit };
        Some((entry, exit))
    }

    /// Makes a block end in OpBranch.
    pub(super) fn end_plainly(&mut self, block: Block) -> Option<()> {
        if self.cx.module.terminator_op(block) != Op::Branch {
            self.split(self.cx.module.body_end(block))?;
        }
        Some(())
    }
}

/// These steps are large, so a round takes few of them.
pub(super) fn count(run: &mut Run) -> usize {
    (2 + run.cx.module.functions().len()).min(8)
}

pub(super) fn duplicate(run: &mut Run) -> Option<()> {
    let (entry, exit) = run.region()?;
    if run.cx.module.merge_inst(exit).is_some() {
        run.end_plainly(exit)?;
    }
    let m = &run.cx.module;
    let region =
        m.region(entry, exit).filter(|region| region.insts(m).nth(MAX_DUPLICATED).is_none())?;
    let labels: Vec<Id> = region.blocks.iter().map(|&block| m.label(block)).collect();
    let results: Vec<Id> = region.insts(m).map(|inst| m.id(inst)).filter(|&id| id != 0).collect();
    let joins =
        |&id: &Id| m.is_value_type(m.type_of(id)) && m.is_available_before(id, m.terminator(exit));
    let joined = results.iter().copied().filter(joins).collect();
    // A condition that stays constant keeps invocations together.
    let risk =
        run.cx.divergence_hazard(region.insts(m)).or(run.cx.reconvergence_hazard(m.first(entry)));
    let (entry_block_id, exit_block_id, value) = (m.label(entry), m.label(exit), run.random.coin());
    let step = DuplicateRegionWithSelection {
        condition_id: run.boolean(value, if risk.is_some() { Relevant } else { Irrelevant })?,
        new_entry_fresh_id: run.fresh(),
        merge_label_fresh_id: run.fresh(),
        entry_block_id,
        exit_block_id,
        original_label_to_duplicate_label: run.fresh_map(labels),
        original_id_to_duplicate_id: run.fresh_map(results),
        original_id_to_phi_id: run.fresh_map(joined),
    };
    run.apply(step)
}

pub(super) fn wrap(run: &mut Run) -> Option<()> {
    require!(run.cx.module.allows_equal_labels());
    let (entry, exit) = run.region().filter(|(entry, exit)| entry != exit)?;
    run.end_plainly(entry)?;
    let branch_condition = run.random.coin();
    run.boolean(branch_condition, Irrelevant)?;
    let m = &run.cx.module;
    run.apply(WrapRegionInSelection {
        region_entry_block_id: m.label(entry),
        region_exit_block_id: m.label(exit),
        branch_condition,
    })
}

pub(super) fn outline(run: &mut Run) -> Option<()> {
    let (entry, exit) = run.region()?;
    let Outline { inputs, outputs, .. } = Outline::find(&run.cx.module, entry, exit)?;
    let step = OutlineFunction {
        entry_block: run.cx.module.label(entry),
        exit_block: run.cx.module.label(exit),
        new_function_struct_return_type_id: run.fresh(),
        new_function_type_id: run.fresh(),
        new_function_id: run.fresh(),
        new_function_region_entry_block: run.fresh(),
        new_caller_result_id: run.fresh(),
        new_callee_result_id: run.fresh(),
        input_id_to_fresh_id: run.fresh_map(inputs),
        output_id_to_fresh_id: run.fresh_map(outputs),
    };
    run.apply(step)
}
