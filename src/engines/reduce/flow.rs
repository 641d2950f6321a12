//! Edits of control flow.

use rustc_hash::FxHashSet;

use super::draft::{Base, Draft};
use super::edit::{Change, Edit};
use crate::ir::opcodes::is_branch;
use crate::ir::operands::OpLoopMerge;
use crate::ir::{Block, Blocks, Id, Ids, Inst, Module, Op, Use};

/// The operands of OpSwitch.
const SELECTOR: usize = 0;
const DEFAULT: usize = 1;

/// Goes from the header of a construct straight to its merge block; outer constructs first.
pub(super) fn skips(base: &Base) -> Vec<Edit> {
    let module = &base.module;
    let mut headers: Vec<(Block, Inst)> =
        base.blocks().filter_map(|block| Some((block, module.merge_inst(block)?))).collect();
    headers.reverse();
    headers.sort_by_key(|&(header, _)| module.nesting(header).depth);
    let skip =
        |(header, merge)| Change::Jump(module.merge_label(merge)).at(module.terminator(header));
    headers.into_iter().map(skip).collect()
}

/// Leaves each branch one of its targets, and runs loops once.
pub(super) fn choices(base: &Base) -> Vec<Edit> {
    let module = &base.module;
    let mut edits = Vec::new();
    for block in base.blocks() {
        let (branch, merge) = (module.terminator(block), module.merge_inst(block));
        edits.extend(module.loop_merge(block).map(|merge| Change::Unloop.at(merge)));
        if !matches!(module.op(branch), Op::BranchConditional | Op::Switch) {
            continue;
        }
        let mut targets: Vec<Id> = module.successors(block).map(|to| module.label(to)).collect();
        targets.sort_unstable();
        targets.dedup();
        targets.retain(|&to| merge.is_none_or(|merge| to != module.merge_label(merge)));
        if module.op(branch) == Op::Switch {
            edits.extend(targets.iter().map(|&to| Change::DropCase(to).at(branch)));
        }
        // A loop must keep its back edge.
        let is_back_edge = |&to: &Id| {
            module.block(to).is_some_and(|to| {
                module.loop_merge(to).is_some() && module.back_edge_block(to) == Some(block)
            })
        };
        if targets.iter().any(is_back_edge) {
            targets.retain(is_back_edge);
        }
        // Staying in a construct keeps more of the code than leaving it does.
        targets.sort_by_key(|&to| module.block(to).map(|to| module.is_merge_or_continue(to)));
        edits.extend(targets.into_iter().map(|to| Change::Jump(to).at(branch)));
    }
    edits
}

/// Removes the blocks and branches that decide nothing.
pub(super) fn joins(base: &Base) -> Vec<Edit> {
    let module = &base.module;
    let edit = |block| {
        let change = match joinable_predecessor(module, block) {
            Some(_) => Change::Join,
            None => bypass_target(module, block).map(|_| Change::Bypass)?,
        };
        module.def(module.label(block)).map(|label| change.at(label))
    };
    base.blocks().filter_map(edit).collect()
}

pub(super) fn jump(draft: &mut Draft, branch: Inst, target: Id) {
    let module = &mut draft.module;
    let Some(block) = module.block_of(branch).filter(|_| module.block(target).is_some()) else {
        return;
    };
    let stays_a_loop =
        module.loop_merge(block).is_some_and(|merge| module.merge_label(merge) != target);
    if let Some(merge) = module.merge_inst(block).filter(|_| !stays_a_loop) {
        module.remove(merge);
    }
    module.replace(branch, Op::Branch, &[target]);
    draft.reroute(block);
}

/// Removes the cases that edits have noted, in one pass over each switch.
pub(super) fn drop_cases(draft: &mut Draft) {
    for (switch, labels) in std::mem::take(&mut draft.dropped_cases) {
        drop_cases_of(draft, switch, &labels);
    }
}

fn drop_cases_of(draft: &mut Draft, switch: Inst, labels: &FxHashSet<Id>) {
    let module = &mut draft.module;
    let Some(block) = module.block_of(switch) else { return };
    let is_wide = module.numeric_of(module.arg(switch, SELECTOR)).is_some_and(|ty| ty.width > 32);
    let case_words = if is_wide { 3 } else { 2 };
    let (head, cases) = module.args(switch).split_at(DEFAULT + 1);
    let others =
        cases.chunks(case_words).filter(|case| case.last().is_some_and(|to| !labels.contains(to)));
    let mut args: Ids = head.iter().chain(others.flatten()).copied().collect();
    if let Some(merge) = module.merge_inst(block).filter(|_| labels.contains(&args[DEFAULT])) {
        args[DEFAULT] = module.merge_label(merge);
    }
    module.set_args(switch, &args);
    draft.reroute(block);
}

/// The back edge leads to the merge block instead. With no loop left to break from or to continue,
/// the branches that did so go on with their own construct.
pub(super) fn unloop(draft: &mut Draft, merge: Inst) {
    let (before, module) = (&draft.base.module, &mut draft.module);
    let Some(header) = before.block_of(merge) else { return };
    let Some(latch) = before.back_edge_block(header) else { return };
    let [exit, continued] = before.leading_args(merge);
    let leaves = |label| label == exit || (label == continued && continued != before.label(header));
    module.remove(merge);
    let ends = [exit, continued].into_iter().filter(|&label| leaves(label));
    let leaving: Blocks =
        ends.filter_map(|label| before.block(label)).flat_map(|end| before.incoming(end)).collect();
    for block in leaving.into_iter().filter(|&block| block != latch) {
        let branch = module.terminator(block);
        let own_merge = before.merge_inst(block).filter(|&own| own != merge);
        let construct = own_merge.or(before.nesting(block).construct).filter(|_| block != header);
        let next = match construct.filter(|&construct| construct != merge) {
            Some(inner) => before.merge_label(inner),
            None if leaves(continued) => continued,
            None => exit,
        };
        let targets: Ids = module.successors(block).map(|to| module.label(to)).collect();
        if module.merge_inst(block).is_some() {
            targets
                .iter()
                .filter(|&&to| leaves(to))
                .for_each(|&to| module.redirect(block, to, next));
        } else if is_branch(module.op(branch)) {
            let staying = targets.into_iter().find(|&to| !leaves(to));
            module.replace(branch, Op::Branch, &[staying.unwrap_or(next)]);
        }
    }
    module.replace(module.terminator(latch), Op::Branch, &[exit]);
    draft.reroute(header);
}

fn joinable_predecessor(module: &Module, block: Block) -> Option<Block> {
    let first = module.only_incoming(block)?;
    let follows = module.block_position(first) < module.block_position(block);
    // One block can end only one construct, and start only one.
    let ends_two = module.is_merge_or_continue(block) && module.is_merge_or_continue(first);
    let suits_loop = module.loop_merge(first).is_none_or(|merge| {
        let is_whole_body = module.successors(block).any(|next| next == first);
        module.merge_inst(block).is_none()
            && matches!(module.terminator_op(block), Op::Branch | Op::BranchConditional)
            && (module.target(merge, OpLoopMerge::CONTINUE_TARGET) != Some(block) || is_whole_body)
    });
    (module.terminator_op(first) == Op::Branch && follows && !ends_two && suits_loop)
        .then_some(first)
}

pub(super) fn join(draft: &mut Draft, label: Inst) {
    let Some(block) = draft.module.block_of(label) else { return };
    let Some(first) = joinable_predecessor(&draft.module, block) else { return };
    join_pair(draft, first, block);
}

/// Appends `second` to `first`, its only predecessor.
pub(super) fn join_pair(draft: &mut Draft, first: Block, second: Block) {
    for phi in draft.module.phis(second).collect::<Vec<_>>() {
        let value = draft.module.phi_value(phi, draft.module.label(first));
        draft.substitute(phi, value.unwrap_or(draft.module.arg(phi, 0)));
    }
    draft.module.strip(draft.module.label(second));
    draft.module.join_blocks(first, second);
    draft.reroute(first);
}

fn bypass_target(module: &Module, block: Block) -> Option<Block> {
    let is_empty = module.first(block) == module.terminator(block);
    let has_role = module.is_entry_block(block) || module.is_merge_or_continue(block);
    module.branch_target(block).filter(|&target| is_empty && !has_role && target != block)
}

pub(super) fn bypass(draft: &mut Draft, label: Inst) {
    let module = &mut draft.module;
    let Some(block) = module.block_of(label) else { return };
    let Some(target) = bypass_target(module, block) else { return };
    let (old, new) = (module.label(block), module.label(target));
    let values: Ids = module.phis(target).filter_map(|phi| module.phi_value(phi, old)).collect();
    for parent in module.predecessors(block) {
        if module.successors(parent).all(|next| next != target) {
            module.extend_phis(target, module.label(parent), &values);
        }
    }
    module.replace_uses(old, new, |module, Use { inst, .. }| is_branch(module.op(inst)));
    draft.released.insert(label);
    draft.reroute(block);
}
