//! Edits of functions and their calls.

use rustc_hash::{FxHashMap, FxHashSet};

use super::draft::{Base, Draft};
use super::edit::{Change, Edit};
use super::flow::join_pair;
use crate::ir::opcodes::{is_return, is_variable};
use crate::ir::operands::{OpFunction, OpFunctionCall};
use crate::ir::{
    Block, Builder, Function, Id, Ids, Inst, Module, Op, Owner, Section, StorageClass,
};

/// OpFunction, OpLabel, a return, OpFunctionEnd and a type: what inlining saves beside the calls.
const FRAME_SIZE: usize = 5;

/// The functions that are called, each after one of its callers.
fn callees(module: &Module) -> Vec<Function> {
    let is_root = |&function: &Function| module.calls(function).next().is_none();
    let mut found: Vec<Function> = module.functions().iter().copied().filter(is_root).collect();
    let (roots, mut seen) = (found.len(), FxHashSet::default());
    let mut done = 0;
    while let Some(&caller) = found.get(done) {
        let called = module.body(caller).filter_map(|inst| module.callee(inst));
        found.extend(called.filter(|&callee| seen.insert(callee)));
        done += 1;
    }
    found.split_off(roots)
}

/// Removes entry points, and functions with all their calls.
pub(super) fn functions(base: &Base) -> Vec<Edit> {
    let module = &base.module;
    let entry_points = module.entry_points().iter().rev().map(|entry| entry.inst);
    let callees = callees(module).into_iter().map(|function| module.function_inst(function));
    entry_points.chain(callees).map(|inst| Change::Delete.at(inst)).collect()
}

pub(super) fn delete_entry_point(draft: &mut Draft, inst: Inst) {
    let module = &mut draft.module;
    let entry_point = module.entry_points().iter().find(|entry| entry.inst == inst);
    let function = entry_point.and_then(|entry| module.function(entry.function));
    if module.entry_points().len() > 1 {
        module.erase(inst);
        module.erase_functions(function.filter(|&it| !module.is_entry_point(it)).as_slice());
    }
}

/// Inlines the functions that are called once, or are too small for copies to matter.
pub(super) fn inlinings(base: &Base) -> Vec<Edit> {
    let module = &base.module;
    let pays = |&function: &Function| {
        let (calls, size) = (module.calls(function).count(), module.function_size(function));
        let copied = size.saturating_sub(2) * (calls - 1);
        size > 0 && !module.is_frozen(function) && copied < calls + FRAME_SIZE
    };
    let inline = |function| Change::Inline.at(module.function_inst(function));
    callees(module).into_iter().filter(pays).map(inline).collect()
}

pub(super) fn inline(draft: &mut Draft, function: Inst) {
    let Some(callee) = draft.module.function_of(function) else { return };
    let calls = calls_in_order(&draft.module, callee);
    let is_recursive = calls.iter().any(|&call| draft.module.function_of(call) == Some(callee));
    if !is_recursive {
        calls.into_iter().for_each(|call| inline_call(draft, call, callee));
        draft.module.erase_functions(&[callee]);
    }
}

fn calls_in_order(module: &Module, function: Function) -> Vec<Inst> {
    let mut calls: Vec<Inst> = module.calls(function).collect();
    calls.sort_unstable();
    calls
}

fn inline_call(draft: &mut Draft, call: Inst, callee: Function) {
    let module = &mut draft.module;
    let Some(head) = module.block_of(call) else { return };
    let caller = module.parent(head);
    let originals: Vec<Block> = module.blocks(callee).collect();
    let parameters = module.parameters(callee).map(|parameter| module.id(parameter));
    let arguments = module.call_arguments(call).iter().copied();
    let mut names: FxHashMap<Id, Id> = parameters.zip(arguments).collect();
    let labels = originals.iter().map(|&block| module.label(block));
    let results = module.body(callee).map(|inst| module.id(inst)).filter(|&id| id != 0);
    let own_ids: Vec<Id> = labels.chain(results).collect();
    names.extend(own_ids.iter().map(|&id| (id, Builder::on(&mut *module).fresh())));
    let rename = |id| names.get(&id).copied().unwrap_or(id);
    own_ids.iter().for_each(|&id| module.copy_decorations(id, rename(id)));

    let tail_label = Builder::on(&mut *module).fresh();
    let tail = module.split_block(head, call, tail_label);
    let copies: Vec<Block> = (originals.iter())
        .map(|&block| module.add_block_before(tail, rename(module.label(block))))
        .collect();
    module.redirect(head, tail_label, module.label(copies[0]));
    let mut result = None;
    for (&original, &copy) in originals.iter().zip(&copies) {
        let module = &draft.module;
        let is_nested = module.nesting(original).construct.is_some();
        for inst in module.insts(original).collect::<Vec<_>>() {
            let module = &mut draft.module;
            let id = rename(module.id(inst));
            match module.op(inst) {
                // No branch may leave a construct, so such a return ends the caller too.
                op if is_return(op) && is_nested => add_any_return(draft, copy),
                op if is_return(op) => {
                    result = module.args(inst).first().map(|&value| rename(value));
                    module.emit(copy, Op::Branch, &[tail_label]);
                }
                op if is_variable(op) => {
                    let entry = module.entry(caller).unwrap_or(head);
                    module.copy(module.first(entry), inst, id, rename);
                }
                // It describes the callee, and would be invalid in the caller.
                _ if module.is_debug_info(inst) => {}
                _ => _ = module.copy(copy, inst, id, rename),
            }
        }
    }
    match result {
        Some(value) => draft.substitute(call, value),
        None => draft.erase(call),
    }
    draft.reroute(head);
    // Joining at once keeps a loop header in one piece, where the callee is a single block.
    join_pair(draft, head, copies[0]);
    if copies.len() == 1 && draft.module.branch_target(head) == Some(tail) {
        join_pair(draft, head, tail);
    }
}

fn add_any_return(draft: &mut Draft, block: Block) {
    let ty = draft.module.return_type(draft.module.parent(block));
    match draft.any_constant(ty) {
        Some(value) => draft.module.emit(block, Op::ReturnValue, &[value]),
        None if draft.module.is_void(ty) => draft.module.emit(block, Op::Return, &[]),
        None => draft.module.emit(block, Op::Unreachable, &[]),
    };
}

/// Drops parameters and results.
pub(super) fn signatures(base: &Base) -> Vec<Edit> {
    let module = &base.module;
    let mut edits = Vec::new();
    for &function in module.functions().iter().filter(|&&it| module.entry(it).is_some()) {
        edits.extend(module.parameters(function).map(|inst| Change::DropParameter.at(inst)));
        if !module.is_void(module.return_type(function)) {
            edits.push(Change::DropResult.at(module.function_inst(function)));
        }
    }
    edits
}

pub(super) fn drop_parameter(draft: &mut Draft, parameter: Inst) {
    let module = &mut draft.module;
    let Some(function) = module.function_of(parameter) else { return };
    let position = module.parameters(function).take_while(|&other| other != parameter).count();
    let mut global_argument = None;
    for call in calls_in_order(module, function) {
        let mut args = Ids::from_slice(module.args(call));
        let argument = args.remove(OpFunctionCall::ARGUMENTS + position);
        let is_global = module
            .def(argument)
            .is_some_and(|def| module.owner(def) == Owner::Section(Section::Globals));
        global_argument = global_argument.or(is_global.then_some(argument));
        module.set_args(call, &args);
    }
    let global = global_argument.filter(|&id| module.type_of(id) == module.ty(parameter));
    let is_used = module.uses(module.id(parameter)).next().is_some();
    match (global, module.pointer(module.ty(parameter)), module.entry(function)) {
        (Some(global), ..) => draft.substitute(parameter, global),
        (None, Some((class @ StorageClass::Function, _)), Some(entry)) if is_used => {
            let (ty, first) = (module.ty(parameter), module.first(entry));
            let local = Builder::before(module, first).value(Op::Variable, ty, &[class as u32]);
            draft.substitute(parameter, local);
        }
        _ => draft.erase(parameter),
    }
    update_signature(&mut draft.module, function);
}

pub(super) fn drop_result(draft: &mut Draft, inst: Inst) {
    let void = draft.builder().void_type();
    let module = &mut draft.module;
    let Some(function) = module.function_of(inst) else { return };
    for block in module.blocks(function).collect::<Vec<_>>() {
        if module.terminator_op(block) == Op::ReturnValue {
            module.replace(module.terminator(block), Op::Return, &[]);
        }
    }
    module.strip(module.id(inst));
    module.set_type(inst, void);
    update_signature(module, function);
    for call in calls_in_order(module, function) {
        let args = Ids::from_slice(draft.module.args(call));
        Builder::before(&mut draft.module, call).value(Op::FunctionCall, void, &args);
        draft.erase(call);
    }
}

fn update_signature(module: &mut Module, function: Function) {
    let parameters = module.parameters(function).map(|parameter| module.ty(parameter));
    let types: Ids = std::iter::once(module.return_type(function)).chain(parameters).collect();
    let signature = Builder::on(&mut *module).intern(Op::TypeFunction, 0, &types);
    module.set_arg(module.function_inst(function), OpFunction::TYPE, signature);
}
