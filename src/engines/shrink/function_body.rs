//! Cutting parts out of the instruction list of an AddFunction step.
//!
//! The result need not be valid: the step's own check decides that.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::opcodes::{is_branch, is_merge, is_terminator};
use crate::ir::{Id, Op};
use crate::proto::{Instruction, InstructionOperand};

/// One way to make a function smaller. Any set of cuts can be made together.
#[derive(Clone, Copy)]
pub(super) enum Cut {
    /// Ends a block with a plain branch, which may leave other blocks unreachable. A loop that is
    /// entered this way runs once.
    Jump { block: Id, target: Id },
    /// Removes the instruction at this position of the list.
    Delete(usize),
    /// Appends a block to its only predecessor.
    Join(Id),
    /// Gives all uses of one value another, and removes it if the function defines it.
    Replace { old: Id, new: Id },
    /// Takes the initialiser from a variable.
    Uninitialise(Id),
}

fn op(inst: &Instruction) -> Op {
    Op::from_u32(inst.opcode).unwrap_or(Op::Nop)
}

fn is_id(operand: &InstructionOperand) -> bool {
    (1..=5).contains(&operand.operand_type)
}

fn ids(inst: &Instruction) -> impl Iterator<Item = Id> {
    let operands = inst.input_operand.iter().filter(|operand| is_id(operand));
    operands.flat_map(|operand| operand.operand_data.iter().copied())
}

fn ids_mut(inst: &mut Instruction) -> impl Iterator<Item = &mut Id> {
    let operands = inst.input_operand.iter_mut().filter(|operand| is_id(operand));
    operands.flat_map(|operand| &mut operand.operand_data)
}

fn is_structural(op: Op) -> bool {
    is_terminator(op)
        || is_merge(op)
        || matches!(op, Op::Function | Op::FunctionParameter | Op::Label | Op::FunctionEnd)
}

/// Each block starts with its label.
type Block = Vec<Instruction>;

fn label(block: &Block) -> Id {
    block[0].result_id
}

fn merge_inst(block: &[Instruction]) -> Option<&Instruction> {
    block.iter().rev().nth(1).filter(|inst| is_merge(op(inst)))
}

fn successors(block: &[Instruction]) -> impl Iterator<Item = Id> {
    let branch = block.last().filter(|last| is_branch(op(last)));
    branch.into_iter().flat_map(|branch| ids(branch).skip(usize::from(op(branch) != Op::Branch)))
}

fn blocks_of(function: &[Instruction]) -> impl Iterator<Item = &[Instruction]> {
    let without_end = &function[..function.len().saturating_sub(1)];
    without_end.chunk_by(|_, next| op(next) != Op::Label).skip(1)
}

/// For each block that has a choice: skipping its whole construct, then taking each arm.
pub(super) fn jumps(function: &[Instruction]) -> Vec<Cut> {
    let mut cuts = Vec::new();
    for insts in blocks_of(function) {
        let mut targets = Vec::from_iter(merge_inst(insts).and_then(|merge| ids(merge).next()));
        let has_choice = !targets.is_empty() || successors(insts).count() > 1;
        for arm in successors(insts).filter(|_| has_choice) {
            if !targets.contains(&arm) {
                targets.push(arm);
            }
        }
        let block = insts[0].result_id;
        cuts.extend(targets.into_iter().map(|target| Cut::Jump { block, target }));
    }
    cuts
}

/// Users come before what they use.
pub(super) fn deletions(function: &[Instruction]) -> Vec<Cut> {
    let positions = (0..function.len()).rev();
    positions.filter(|&at| !is_structural(op(&function[at]))).map(Cut::Delete).collect()
}

/// Cuts that change what the function computes with: a value gives way to its own operand, or a
/// constant to `plainer(constant)`.
pub(super) fn shortcuts(function: &[Instruction], plainer: impl Fn(Id) -> Option<Id>) -> Vec<Cut> {
    let (mut cuts, mut types, mut seen) = (Vec::new(), FxHashMap::default(), FxHashSet::default());
    for inst in function {
        let (old, ty) = (inst.result_id, inst.result_type_id);
        // Only earlier values are known yet, so replacements never form a cycle.
        let operand = ids(inst).find(|id| types.get(id) == Some(&ty));
        cuts.extend(operand.map(|new| Cut::Replace { old, new }));
        if op(inst) == Op::Variable && inst.input_operand.len() > 1 {
            cuts.push(Cut::Uninitialise(old));
        }
        for old in ids(inst).filter(|&id| seen.insert(id)) {
            cuts.extend(plainer(old).map(|new| Cut::Replace { old, new }));
        }
        if ty != 0 && op(inst) != Op::Function {
            types.insert(old, ty);
        }
    }
    cuts
}

pub(super) fn joins(function: &[Instruction]) -> Vec<Cut> {
    blocks_of(function).skip(1).map(|insts| Cut::Join(insts[0].result_id)).collect()
}

/// Whether `smaller` lacks only values that nothing read, so that the rest runs as it did.
pub(super) fn lacks_only_unused_values(function: &[Instruction], smaller: &[Instruction]) -> bool {
    let mut kept = smaller.iter().peekable();
    let may_write = |inst: &Instruction| {
        let op = op(inst);
        inst.result_id == 0
            || is_structural(op)
            || matches!(op, Op::FunctionCall | Op::ExtInst)
            || format!("{op:?}").starts_with("Atomic")
    };
    function.iter().all(|inst| kept.next_if_eq(&inst).is_some() || !may_write(inst))
        && kept.next().is_none()
}

/// Makes the cuts. Whatever used a value that is gone gets `stand_in(user, type)` or goes too.
pub(super) fn apply(
    function: &[Instruction],
    cuts: &[Cut],
    stand_in: impl Fn(Op, Id) -> Option<Id>,
) -> Option<Vec<Instruction>> {
    let mut deleted = vec![false; function.len()];
    let mut jumps = FxHashMap::default();
    let mut joins = FxHashSet::default();
    let (mut replaced, mut uninitialised) = (FxHashMap::default(), FxHashSet::default());
    for &cut in cuts {
        match cut {
            Cut::Jump { block, target } => _ = jumps.entry(block).or_insert(target),
            Cut::Delete(position) => deleted[position] = true,
            Cut::Join(block) => _ = joins.insert(block),
            Cut::Replace { old, new } => _ = replaced.insert(old, new),
            Cut::Uninitialise(variable) => _ = uninitialised.insert(variable),
        }
    }
    let left = function.iter().zip(deleted).filter(|(_, deleted)| !deleted);
    let mut left: Vec<Instruction> = left.map(|(inst, _)| inst.clone()).collect();
    left.retain(|inst| !replaced.contains_key(&inst.result_id));
    for inst in &mut left {
        if uninitialised.contains(&inst.result_id) {
            inst.input_operand.truncate(1);
        }
        for id in ids_mut(inst) {
            while let Some(&new) = replaced.get(id) {
                *id = new;
            }
        }
    }
    let mut blocks: Vec<Block> = blocks_of(&left).map(<[_]>::to_vec).collect();
    for at in 0..blocks.len() {
        if let Some(&target) = jumps.get(&label(&blocks[at])) {
            jump(&mut blocks[at..], target);
        }
    }
    if !jumps.is_empty() {
        drop_unreachable(&mut blocks);
        mend_phis(&mut blocks);
    }
    for block in blocks.iter().map(label).filter(|block| joins.contains(block)).collect::<Vec<_>>()
    {
        join(&mut blocks, block);
    }

    let header = function.iter().take_while(|inst| op(inst) != Op::Label).cloned();
    let end = function.last().cloned();
    let smaller = header.chain(blocks.into_iter().flatten()).chain(end).collect();
    mend_uses(function, smaller, stand_in)
}

/// Changes the first of `blocks`.
fn jump(blocks: &mut [Block], target: Id) {
    let [block, later @ ..] = blocks else { return };
    if let Some(exit) = merge_inst(block)
        .filter(|merge| op(merge) == Op::LoopMerge)
        .and_then(|merge| ids(merge).next())
    {
        let terminators = later.iter_mut().filter_map(|block| block.last_mut());
        terminators.flat_map(ids_mut).filter(|id| **id == label(block)).for_each(|id| *id = exit);
    }
    block.truncate(block.len() - 1 - usize::from(merge_inst(block).is_some()));
    block.push(Instruction {
        opcode: Op::Branch as u32,
        input_operand: vec![InstructionOperand { operand_type: 1, operand_data: vec![target] }],
        ..Instruction::default()
    });
}

/// A merge block or continue target stays for as long as its header does.
fn drop_unreachable(blocks: &mut Vec<Block>) {
    let by_label: FxHashMap<Id, &Block> =
        blocks.iter().map(|block| (label(block), block)).collect();
    let mut reached = FxHashSet::default();
    let mut pending = Vec::from_iter(blocks.first().map(label));
    while let Some(next) = pending.pop() {
        if let Some(block) = by_label.get(&next).filter(|_| reached.insert(next)) {
            pending.extend(successors(block).chain(merge_inst(block).into_iter().flat_map(ids)));
        }
    }
    blocks.retain(|block| reached.contains(&label(block)));
}

/// Drops the pairs of edges that are gone, and the phis that have none for a new edge.
fn mend_phis(blocks: &mut [Block]) {
    let mut parents: FxHashMap<Id, FxHashSet<Id>> = FxHashMap::default();
    for block in &*blocks {
        successors(block)
            .for_each(|next| _ = parents.entry(next).or_default().insert(label(block)));
    }
    for block in blocks {
        let parents = parents.remove(&label(block)).unwrap_or_default();
        let is_edge = |pair: &&[InstructionOperand]| {
            pair[1].operand_data.iter().all(|parent| parents.contains(parent))
        };
        block.retain_mut(|inst| {
            if op(inst) != Op::Phi {
                return true;
            }
            let pairs = inst.input_operand.chunks_exact(2).filter(is_edge);
            inst.input_operand = pairs.flatten().cloned().collect();
            !parents.is_empty() && inst.input_operand.len() == 2 * parents.len()
        });
    }
}

fn join(blocks: &mut Vec<Block>, second: Id) -> Option<()> {
    let names_it = |inst: &Instruction| op(inst) != Op::Phi && ids(inst).any(|id| id == second);
    let mut users = (0..blocks.len()).filter(|&at| blocks[at].iter().any(names_it));
    let first = users.next().filter(|_| users.next().is_none())?;
    let at = blocks.iter().position(|block| label(block) == second)?;
    if op(blocks[first].last()?) != Op::Branch
        || merge_inst(&blocks[first]).is_some()
        || at <= first
    {
        return None;
    }
    let mut renamed = FxHashMap::from_iter([(second, label(&blocks[first]))]);
    blocks[first].pop();
    for inst in blocks.remove(at).into_iter().skip(1) {
        match op(&inst) {
            Op::Phi => renamed.extend(ids(&inst).next().map(|value| (inst.result_id, value))),
            _ => blocks[first].push(inst),
        }
    }
    for id in blocks.iter_mut().flatten().flat_map(ids_mut) {
        *id = renamed.get(id).copied().unwrap_or(*id);
    }
    Some(())
}

fn mend_uses(
    function: &[Instruction],
    mut smaller: Vec<Instruction>,
    stand_in: impl Fn(Op, Id) -> Option<Id>,
) -> Option<Vec<Instruction>> {
    let results = function.iter().map(|inst| (inst.result_id, inst.result_type_id));
    let mut gone: FxHashMap<Id, Id> = results.collect();
    smaller.iter().for_each(|inst| _ = gone.remove(&inst.result_id));
    // Phis use values from further down, so one sweep is not always enough.
    loop {
        let (count, mut is_broken) = (smaller.len(), false);
        smaller.retain_mut(|inst| {
            let user = op(inst);
            let is_mended = ids_mut(inst).all(|id| {
                gone.get(id).is_none_or(|&ty| stand_in(user, ty).map(|new| *id = new).is_some())
            });
            if !is_mended {
                is_broken |= is_structural(user);
                gone.insert(inst.result_id, inst.result_type_id);
            }
            is_mended
        });
        if is_broken || smaller.len() == count {
            return (!is_broken).then_some(smaller);
        }
    }
}
