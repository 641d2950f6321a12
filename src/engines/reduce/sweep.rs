//! Removing what an edit has left without a purpose.
//!
//! What had no purpose before may be just what the test needs, so it stays until an edit names it.

use rustc_hash::FxHashSet;

use crate::ir::opcodes::is_atomic;
use crate::ir::{Decoration, Function, Handle as _, Id, Inst, Module, Op, Owner};

/// Whether an instruction is there only for its result.
pub(super) fn is_value(module: &Module, inst: Inst) -> bool {
    let (op, id) = (module.op(inst), module.id(inst));
    let is_frame = matches!(op, Op::Label | Op::FunctionParameter);
    let has_effect = op == Op::FunctionCall || is_atomic(op);
    // Nothing need use the constant that sets the size of a workgroup.
    let is_built_in = op.is_constant() && module.has_decoration(id, Decoration::BuiltIn);
    let is_line = module.owner(inst) == Owner::Attached;
    id != 0 && !(is_frame || has_effect || is_built_in || is_line || module.is_reserved(id))
}

/// The ids that an instruction needs, as opposed to those that it describes.
fn needs(module: &Module, inst: Inst) -> impl Iterator<Item = Id> {
    let op = module.op(inst);
    let is_needed = move |index| match op {
        Op::Name | Op::MemberName | Op::TypeForwardPointer => false,
        Op::GroupDecorate | Op::GroupMemberDecorate => index == 0,
        Op::EntryPoint => index == 1,
        _ if op.is_annotation() => index > 0,
        _ => true,
    };
    let operands = module.id_args(inst).filter(move |&(index, _)| is_needed(index));
    operands.map(|(_, id)| id).chain(Some(module.ty(inst)).filter(|&ty| ty != 0))
}

/// The values and functions that nothing needs, in module order.
pub(super) fn unused(module: &Module) -> Vec<Inst> {
    let insts = module.all_insts();
    let needed: FxHashSet<Id> = insts.iter().flat_map(|&inst| needs(module, inst)).collect();
    let is_loose = |&inst: &Inst| is_value(module, inst) && !needed.contains(&module.id(inst));
    let loose: FxHashSet<Inst> = insts.iter().copied().filter(is_loose).collect();
    // Values can also need each other in a ring.
    let is_live = mark(module, &insts, &loose);
    insts
        .into_iter()
        .filter(|inst| loose.contains(inst) || is_dead(module, *inst, &is_live))
        .collect()
}

fn is_dead(module: &Module, inst: Inst, is_live: &[bool]) -> bool {
    !is_live[inst.index()] && is_value(module, inst)
}

/// Removes the values and functions that neither an effect nor one of `kept` needs.
pub(super) fn sweep(module: &mut Module, kept: &FxHashSet<Inst>) {
    let insts = module.all_insts();
    let is_live = mark(module, &insts, kept);
    let is_uncalled =
        |&function: &Function| is_dead(module, module.function_inst(function), &is_live);
    let uncalled: Vec<Function> = module.functions().iter().copied().filter(is_uncalled).collect();
    let dead: Vec<Inst> = insts.into_iter().filter(|&i| is_dead(module, i, &is_live)).collect();
    module.erase_functions(&uncalled);
    for inst in dead {
        if module.owner(inst) != Owner::Removed {
            module.erase(inst);
        }
    }
}

/// For each handle, whether its instruction is needed.
fn mark(module: &Module, insts: &[Inst], kept: &FxHashSet<Inst>) -> Vec<bool> {
    let is_root = |inst: &Inst| !is_value(module, *inst) || kept.contains(inst);
    // The roots inside a function count only once the function is needed.
    let is_global = |&inst: &Inst| {
        module.op(inst) == Op::Function
            || matches!(module.owner(inst), Owner::Attached | Owner::Section(_))
    };
    let mut pending: Vec<Inst> = insts.iter().copied().filter(is_global).filter(is_root).collect();
    let mut is_live = vec![false; module.inst_count()];
    while let Some(inst) = pending.pop() {
        if std::mem::replace(&mut is_live[inst.index()], true) {
            continue;
        }
        pending.extend(needs(module, inst).filter_map(|id| module.def(id)));
        if let Some(function) = module.function(module.id(inst)) {
            let inner = module.onwards(inst).chain(module.body(function));
            pending.extend(inner.chain(module.footer(function)).filter(is_root));
        }
    }
    is_live
}
