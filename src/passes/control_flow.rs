//! Passes on blocks, branches and phis.

use super::prelude::*;
use crate::proto::SideEffectWrapperInfo;
use crate::transformations::Transform as _;
use crate::transformations::control_flow::flatten_conditional_branch::Diamond;

impl Run<'_> {
    /// Starts a new block at `first`, and returns it.
    pub(super) fn split(&mut self, first: Inst) -> Option<Block> {
        let instruction_to_split_before = describe(&self.cx.module, first);
        let label = self.define(|fresh_id| SplitBlock { instruction_to_split_before, fresh_id })?;
        self.cx.module.block(label)
    }

    pub(super) fn preheader(&mut self, header: Block) -> Option<Block> {
        let m = &self.cx.module;
        let loop_header_block = m.label(header);
        let has_several_entries = m.incoming(header).count() > 2;
        let phis = if has_several_entries { m.phis(header).count() } else { 0 };
        let phi_id = self.fresh_ids(phis);
        let label =
            self.define(|fresh_id| AddLoopPreheader { loop_header_block, fresh_id, phi_id })?;
        self.cx.module.block(label)
    }

    /// Adds a dead block that a compiler cannot tell from a live one, and returns its end.
    pub(super) fn hidden_dead_end(&mut self) -> Option<Inst> {
        // Amid added code it would need many more steps, and they would all be in the report.
        let at = self.gap_in_original_code().filter(|&at| self.cx.may_run(at))?;
        let block = self.cx.module.block_of(at)?;
        self.split(at)?;
        let dead = self.dead_block_after(block)?;
        super::expressions::hide(self, condition_of(&self.cx.module, block));
        Some(self.cx.module.terminator(dead))
    }

    fn dead_block_after(&mut self, block: Block) -> Option<Block> {
        let (existing_block, condition_value) = (self.cx.module.label(block), self.random.coin());
        self.boolean(condition_value, Relevant)?;
        let label =
            self.define(|fresh_id| AddDeadBlock { fresh_id, existing_block, condition_value })?;
        self.cx.module.block(label)
    }

    /// The values that the phis of `to` take along a dead edge from `from`.
    fn dead_edge_values(&mut self, from: Block, to: Block) -> Option<Vec<Id>> {
        let m = &self.cx.module;
        let is_new_edge = m.branch_target(from)? != to;
        let types: Ids = m.phis(to).filter(|_| is_new_edge).map(|phi| m.ty(phi)).collect();
        types.into_iter().map(|ty| self.filler(ty)).collect()
    }
}

/// Often hides the constant that keeps new dead code dead. Left plain, it tests constant folding;
/// hidden, it makes every later stage of a compiler deal with the code.
fn hide_guard(run: &mut Run, block: Block) -> Option<()> {
    require!(run.hides_guards && run.random.chance(70));
    super::expressions::hide(run, condition_of(&run.cx.module, block))
}

fn condition_of(m: &Module, block: Block) -> Use {
    Use { inst: m.terminator(block), index: OpBranchConditional::CONDITION }
}

pub(super) fn sink_block(run: &mut Run, block: Block) -> Option<()> {
    let block_id = run.cx.module.label(block);
    (0..run.random.range(1..=6)).try_for_each(|_| run.apply(MoveBlockDown { block_id }))
}

pub(super) fn split(run: &mut Run, block: Block) -> Option<()> {
    let first = run.random.pick_from(run.cx.module.insts(block).take(64))?;
    run.split(first).map(drop)
}

pub(super) fn merge(run: &mut Run, block: Block) -> Option<()> {
    run.apply(MergeBlocks { block_id: run.cx.module.label(block) })
}

pub(super) fn dead_break(run: &mut Run, from: Block) -> Option<()> {
    let m = &run.cx.module;
    let nesting = m.nesting(from);
    let enclosing =
        if run.random.coin() { nesting.in_loop.or(nesting.construct) } else { nesting.construct };
    let to = m.merge_block(m.loop_merge(from).or(enclosing)?)?;
    let (from_block, to_block, break_condition_value) =
        (m.label(from), m.label(to), run.random.coin());
    let phi_id = run.dead_edge_values(from, to)?;
    run.boolean(break_condition_value, Relevant)?;
    run.apply(AddDeadBreak { from_block, to_block, break_condition_value, phi_id })?;
    hide_guard(run, from)
}

pub(super) fn dead_continue(run: &mut Run, from: Block) -> Option<()> {
    let m = &run.cx.module;
    let to =
        m.target(m.loop_merge(from).or(m.nesting(from).in_loop)?, OpLoopMerge::CONTINUE_TARGET)?;
    let (from_block, continue_condition_value) = (m.label(from), run.random.coin());
    let phi_id = run.dead_edge_values(from, to)?;
    run.boolean(continue_condition_value, Relevant)?;
    run.apply(AddDeadContinue { from_block, continue_condition_value, phi_id })?;
    hide_guard(run, from)
}

/// Splits the block first where it has no suitable branch; straight-line shaders have none at all.
pub(super) fn dead_block(run: &mut Run, block: Block) -> Option<()> {
    let m = &run.cx.module;
    let has_role = |next| m.is_merge_or_continue(next) || m.is_loop_header(next);
    if m.branch_target(block).is_none_or(has_role) {
        require!(run.random.coin());
        let at = run.gap_in(block)?;
        run.split(at)?;
    }
    let dead = run.dead_block_after(block)?;
    if run.fills_dead_blocks {
        let end = run.cx.module.terminator(dead);
        super::memory::store_in_dead_code(run, end);
    }
    hide_guard(run, block)
}

pub(super) fn swap_targets(run: &mut Run, branch: Inst) -> Option<()> {
    let instruction_descriptor = describe(&run.cx.module, branch);
    run.define(|fresh_id| SwapConditionalBranchOperands { instruction_descriptor, fresh_id })
        .map(drop)
}

pub(super) fn permute_phi(run: &mut Run, phi: Inst) -> Option<()> {
    let pairs = run.cx.module.phi_pairs(phi).len();
    require!(pairs > 1);
    let permutation = run.random.permutation(pairs);
    run.apply(PermutePhiOperands { result_id: run.cx.module.id(phi), permutation })
}

pub(super) fn preheader(run: &mut Run, merge: Inst) -> Option<()> {
    let m = &run.cx.module;
    let header = m.block_of(merge)?;
    let is_preheader = |from| m.branch_target(from).is_some() && !m.is_loop_header(from);
    let has_one =
        m.incoming(header).count() == 2 && m.forward_predecessor(header).is_some_and(is_preheader);
    require!(!has_one || run.random.chance(15));
    run.preheader(header).map(drop)
}

pub(super) fn propagate_up(run: &mut Run, block: Block) -> Option<()> {
    let m = &run.cx.module;
    let block_id = m.label(block);
    let predecessor_id_to_fresh_id =
        run.fresh_map(m.incoming(block).map(|from| m.label(from)).collect());
    run.apply(PropagateInstructionUp { block_id, predecessor_id_to_fresh_id })
}

pub(super) fn propagate_down(run: &mut Run, block: Block) -> Option<()> {
    let m = &run.cx.module;
    let block_id = m.label(block);
    let successor_id_to_fresh_id =
        run.fresh_map(m.successors(block).map(|next| m.label(next)).collect());
    run.define(|phi_fresh_id| PropagateInstructionDown {
        block_id,
        phi_fresh_id,
        successor_id_to_fresh_id,
    })
    .map(drop)
}

pub(super) fn phi_from_dead_block(run: &mut Run) -> Option<()> {
    let pred_label_id = run.random.pick(&run.sites.dead_blocks)?;
    let (m, block) = (&run.cx.module, run.cx.block(pred_label_id)?);
    let phi = run.random.pick_from(m.successors(block).flat_map(|next| m.phis(next)))?;
    let (opphi_id, ty, old) = (m.id(phi), m.ty(phi), m.phi_value(phi, pred_label_id)?);
    let replacement_id = run.value(m.terminator(block), |_, id, found| found == ty && id != old)?;
    run.apply(ReplaceOpphiIdFromDeadPredecessor { opphi_id, pred_label_id, replacement_id })
}

pub(super) fn select_to_branch(run: &mut Run, select: Inst) -> Option<()> {
    let m = &run.cx.module;
    let (select_id, condition) = (m.id(select), m.arg(select, OpSelect::CONDITION));
    require!(
        m.numeric_of(condition)? == Numeric::BOOL
            && !(run.cx.may_run(select) && run.cx.may_be_undefined(condition))
    );
    let absent = run.random.below(4);
    let [true_block_id, false_block_id] =
        [0, 1].map(|side| if side == absent { 0 } else { run.fresh() });
    let step = ReplaceOpselectWithConditionalBranch { select_id, true_block_id, false_block_id };
    if !step.is_applicable(&run.cx) {
        run.split(select)?;
    }
    run.apply(step)
}

pub(super) fn flatten(run: &mut Run, merge: Inst) -> Option<()> {
    let header = run.cx.module.block_of(merge)?;
    require!(run.affords_whole_function(header));
    let m = &run.cx.module;
    let diamond = Diamond::find(&run.cx, header)?;
    let guarded: Vec<Inst> = diamond.guarded(m).collect();
    require!(guarded.len() <= 16);
    let vectors: Ids =
        m.phis(diamond.meeting).filter_map(|phi| Some(m.numeric(m.ty(phi))?.lanes)).collect();
    let (header_block_id, is_optional) = (m.label(header), m.version() >= Version::V1_4);

    let mut selectors = [0; 3];
    for (lanes, selector) in (2..).zip(&mut selectors) {
        if vectors.contains(&lanes) && !(is_optional && run.random.coin()) {
            run.numeric_type(Numeric::BOOL.with_lanes(lanes))?;
            *selector = run.fresh();
        }
    }
    let mut guard = |inst| {
        let instruction = describe(&run.cx.module, inst);
        let mut info = SideEffectWrapperInfo {
            instruction,
            merge_block_id: run.fresh(),
            execute_block_id: run.fresh(),
            ..Default::default()
        };
        if let Some(ty) = run.cx.module.value_type(run.cx.module.id(inst)) {
            info.value_to_copy_id = run.zero(ty, Irrelevant)?;
            [info.actual_result_id, info.alternative_block_id, info.placeholder_result_id] =
                [(); 3].map(|()| run.fresh());
        }
        Some(info)
    };
    let step = FlattenConditionalBranch {
        side_effect_wrapper_info: guarded.into_iter().map(&mut guard).collect::<Option<_>>()?,
        header_block_id,
        true_branch_first: run.random.coin(),
        fresh_id_for_bvec2_selector: selectors[0],
        fresh_id_for_bvec3_selector: selectors[1],
        fresh_id_for_bvec4_selector: selectors[2],
    };
    run.apply(step)
}

pub(super) fn exit_from_dead_block(run: &mut Run) -> Option<()> {
    let block_id = run.random.pick(&run.sites.dead_blocks)?;
    let (m, block) = (&run.cx.module, run.cx.block(block_id)?);
    // Cutting off a whole loop leaves nothing to compile.
    require!(!m.is_loop_header(m.branch_target(block)?));
    let returned = m.return_type(m.parent(block));
    let leave = if m.is_void(returned) { Op::Return } else { Op::ReturnValue };
    let op = run.random.pick(&[
        leave,
        leave,
        Op::Unreachable,
        if m.is_all_fragment() { Op::Kill } else { leave },
    ])?;
    let return_value_id = if op == Op::ReturnValue { run.filler(returned)? } else { 0 };
    run.apply(ReplaceBranchFromDeadBlockWithExit { block_id, opcode: op as u32, return_value_id })
}
