//! Making a module valid again after edits: blocks that are cut off go, phis follow the new edges,
//! and what used a lost value gets a constant or goes too.

use rustc_hash::{FxHashMap, FxHashSet};

use super::draft::{Draft, StandIns};
use crate::ir::opcodes::is_terminator;
use crate::ir::{Block, DominatorTree, Edges, ExtSet, Function, Graph, Id, Ids, Inst, Module, Op};
use crate::ir::{Owner, Use};
use crate::transformations::conditions::is_function_definition;

pub(super) fn mend(draft: &mut Draft) {
    for function in draft.module.functions().to_vec() {
        if draft.rerouted.contains(&function) {
            drop_cut_off_blocks(draft, function);
            mend_layout(&mut draft.module, function);
            mend_phis(draft, function);
            drop_strayed_definition(draft, function);
        }
    }
    // A phi can use a value from further down, so one round is not always enough.
    while mend_uses(draft) {}
    let released = &draft.released;
    draft.module.retain_lines(|module, line| {
        !released.contains(&line) && module.id_args(line).all(|(_, id)| exists(module, id))
    });
}

fn exists(module: &Module, id: Id) -> bool {
    module.def(id).is_some() || module.is_reserved(id)
}

/// The blocks that `roots` lead to by branches and merge instructions, each construct before its
/// merge block. That puts every block after its dominators.
pub(super) fn structured_order(module: &Module, roots: &[Block]) -> Vec<Block> {
    let (mut finished, mut seen) = (Vec::new(), FxHashSet::default());
    let mut stack: Vec<(Block, bool)> = roots.iter().rev().map(|&root| (root, false)).collect();
    while let Some((block, is_finished)) = stack.pop() {
        if is_finished {
            finished.push(block);
        } else if seen.insert(block) {
            stack.push((block, true));
            stack.extend(module.successors(block).map(|next| (next, false)));
            // The merge block goes on top, so that it is finished first and comes last.
            let declared = module.merge_inst(block).into_iter().flat_map(|merge| {
                let named =
                    |index| module.target(merge, index).filter(|_| module.is_id_arg(merge, index));
                [1, 0].into_iter().filter_map(named).collect::<Vec<_>>()
            });
            stack.extend(declared.map(|next| (next, false)));
        }
    }
    finished.reverse();
    finished
}

/// The blocks that neither a branch nor a merge instruction leads to from the entry.
pub(super) fn stray_blocks(module: &Module, function: Function) -> Vec<Block> {
    let entry = module.entry(function);
    let reached: FxHashSet<Block> =
        structured_order(module, entry.as_slice()).into_iter().collect();
    module.blocks(function).filter(|block| !reached.contains(block)).collect()
}

fn drop_cut_off_blocks(draft: &mut Draft, function: Function) {
    let (before, module) = (&draft.base.module, &draft.module);
    // The test may need a block that was stray before, so only an edit of its own removes one.
    let is_kept = |&block: &Block| {
        module.def(before.label(block)).is_some_and(|label| !draft.released.contains(&label))
    };
    let strays = stray_blocks(before, function).into_iter().filter(is_kept);
    let roots: Vec<Block> = module.entry(function).into_iter().chain(strays).collect();
    let reached: FxHashSet<Block> = structured_order(module, &roots).into_iter().collect();
    let cut_off: Vec<Block> = module.blocks(function).filter(|b| !reached.contains(b)).collect();
    cut_off.into_iter().for_each(|block| draft.erase_block(block));
}

/// Without one of its edges, a block may have a new dominator that comes after it.
fn mend_layout(module: &mut Module, function: Function) {
    let tree = DominatorTree::new(&Graph::new(module, function), Edges::Branches);
    let mut is_laid_out = vec![false; module.slot_count(function)];
    let is_in_order = module.blocks(function).all(|block| {
        is_laid_out[module.slot(block)] = true;
        tree.idom(module.slot(block)).is_none_or(|idom| is_laid_out[idom])
    });
    if !is_in_order {
        let order = structured_order(module, module.entry(function).as_slice());
        order.windows(2).for_each(|pair| module.move_block_after(pair[1], pair[0]));
    }
}

/// A DebugFunctionDefinition must be in the first block, which inlining may have split before it.
fn drop_strayed_definition(draft: &mut Draft, function: Function) {
    let module = &draft.module;
    let later = || module.blocks(function).skip(1).flat_map(|block| module.insts(block));
    let strayed = later().find(|&inst| is_function_definition(module, inst));
    if let Some(definition) = strayed {
        draft.erase(definition);
    }
}

fn mend_phis(draft: &mut Draft, function: Function) {
    let module = &draft.module;
    let blocks: Vec<Block> = module.blocks(function).collect();
    for block in blocks {
        let module = &draft.module;
        let phis: Vec<Inst> = module.phis(block).collect();
        if phis.is_empty() {
            continue;
        }
        let parents: Vec<Id> =
            module.predecessors(block).iter().map(|&b| module.label(b)).collect();
        phis.into_iter().for_each(|phi| mend_phi(draft, phi, &parents));
    }
}

fn mend_phi(draft: &mut Draft, phi: Inst, parents: &[Id]) {
    let pairs = draft.module.phi_pairs(phi);
    let values: FxHashMap<Id, Id> = pairs.iter().map(|&[value, parent]| (parent, value)).collect();
    if pairs.len() == parents.len() && parents.iter().all(|parent| values.contains_key(parent)) {
        return;
    }
    // Any value will do for a new edge: if it is out of reach there, it is mended like the rest.
    let any_value = draft.module.arg(phi, 0);
    let value_from = |parent| values.get(parent).copied().unwrap_or(any_value);
    let has_new_edge = parents.iter().any(|parent| !values.contains_key(parent));
    match parents {
        _ if has_new_edge && draft.base.stand_ins == StandIns::OnlyForTerminators => {
            draft.erase(phi)
        }
        [] => draft.erase(phi),
        [only] if value_from(only) == draft.module.id(phi) => draft.erase(phi),
        [only] => draft.substitute(phi, value_from(only)),
        _ => {
            let args: Ids =
                parents.iter().flat_map(|parent| [value_from(parent), *parent]).collect();
            draft.module.set_args(phi, &args);
        }
    }
}

/// Returns whether it removed a value, whose users may need mending in turn.
fn mend_uses(draft: &mut Draft) -> bool {
    let mut has_removed = false;
    for inst in draft.module.all_insts() {
        let module = &draft.module;
        if matches!(module.owner(inst), Owner::Removed | Owner::Attached) {
            continue;
        }
        let has_new_flow = module.function_of(inst).is_some_and(|f| draft.rerouted.contains(&f));
        let is_broken = |&(index, id): &(usize, Id)| {
            !exists(module, id) || (has_new_flow && !is_in_reach(module, id, Use { inst, index }))
        };
        let broken: Vec<(usize, Id)> = module.id_args(inst).filter(is_broken).collect();
        if broken.into_iter().all(|(index, _)| give_stand_in(draft, Use { inst, index })) {
            continue;
        }
        if is_terminator(draft.module.op(inst)) {
            draft.module.replace(inst, Op::Unreachable, &[]);
        } else if let Owner::Header(function) = draft.module.owner(inst) {
            // An edit may remove a type and leave the unused function that has it.
            has_removed = true;
            draft.module.erase_functions(&[function]);
        } else {
            has_removed |= draft.module.id(inst) != 0;
            draft.erase(inst);
        }
    }
    has_removed
}

fn is_in_reach(module: &Module, id: Id, used: Use) -> bool {
    let (Some(def), Some(block)) = (module.def(id), module.reading_block(used)) else {
        return true;
    };
    let Some(home) = module.block_of(def).filter(|_| module.op(def) != Op::Label) else {
        return true;
    };
    let is_phi = module.op(used.inst) == Op::Phi;
    if home == block {
        is_phi || module.position(def) < module.position(used.inst)
    } else if module.is_reachable(block) {
        module.dominates(home, block)
    } else {
        is_phi || module.is_laid_out_by(id, block)
    }
}

fn give_stand_in(draft: &mut Draft, used: Use) -> bool {
    let module = &draft.module;
    // Debug information about a lost value is of no use.
    let only_describes =
        module.ext_inst(used.inst).is_some_and(|(set, _)| set == ExtSet::NonSemantic)
            || module.is_debug_info(used.inst);
    if only_describes || module.block_of(used.inst).is_none() {
        return false;
    }
    draft.stand_in(used).map(|new| draft.module.set_arg(used.inst, used.index, new)).is_some()
}
