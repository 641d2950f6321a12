//! Passes on functions, their parameters and their calls.

use super::prelude::*;
use crate::proto::ReturnMergingInfo;
use crate::transformations::functions::inline_function::{has_single_exit, ids_to_inline};
use crate::transformations::functions::merge_function_returns::Exits;
use crate::transformations::functions::wrap_early_terminator_in_function::{accepts, find_wrapper};

// Drivers inline everything. Unchecked, calls among added functions would make compilation and
// execution take exponential time, which would be reported as a hang.
const MAX_CALLEE_SIZE: usize = 800;
const MAX_CALLEE_COPIES: usize = 6;
const MAX_LIVE_RUNS: usize = 64;
const MAX_LIVE_WORK: usize = 8000;
const MAX_INLINED_GROWTH: usize = 3000;

const MAX_PARAMETERS: usize = 32;

/// The size of a function with all its calls inlined, unless that is above the limit.
pub(super) fn inlined_size(m: &Module, function: Function) -> Option<usize> {
    let (mut size, mut pending) = (0, vec![function]);
    while let Some(function) = pending.pop() {
        size += m.function_size(function) + 1;
        require!(size <= MAX_CALLEE_SIZE);
        pending.extend(m.body(function).filter_map(|inst| m.callee(inst)));
    }
    Some(size)
}

/// Roughly how many instructions a call runs. The function must have an [`inlined_size`].
fn work_of_a_call(run: &Run, function: Function) -> usize {
    let m = &run.cx.module;
    let (mut work, mut pending) = (0usize, vec![(function, 1)]);
    while let Some((function, calls)) = pending.pop() {
        for block in m.blocks(function) {
            let runs = run.runs_in_a_call(block).saturating_mul(calls);
            work = work.saturating_add(m.insts(block).count().saturating_mul(runs));
            pending.extend(m.insts(block).filter_map(|inst| Some((m.callee(inst)?, runs))));
        }
    }
    work
}

pub(super) fn call_sites(run: &mut Run) -> usize {
    run.sites.dead_blocks.len() + 4 * run.cx.module.functions().len()
}

pub(super) fn call(run: &mut Run) -> Option<()> {
    let callee = run
        .random
        .pick(run.cx.module.functions())
        .filter(|&callee| !run.cx.module.is_entry_point(callee))?;
    call_somewhere(run, callee)
}

pub(super) fn call_somewhere(run: &mut Run, callee: Function) -> Option<()> {
    let callee_id = run.cx.module.function_id(callee);
    let is_livesafe =
        run.cx.facts.has(callee_id, Mark::LIVESAFE) && !run.cx.facts.has(callee_id, Mark::OUTLINED);
    let at = if is_livesafe && run.random.chance(80) { run.gap() } else { run.gap_in_dead_code() }?;
    call_at(run, callee, at, |run, ty| run.irrelevant_argument(ty, at))
}

/// `argument` draws a value of a parameter's type.
pub(super) fn call_at(
    run: &mut Run,
    callee: Function,
    at: Inst,
    argument: impl Fn(&mut Run, Id) -> Option<Id>,
) -> Option<()> {
    let m = &run.cx.module;
    let callee_id = m.function_id(callee);
    let (copies, runs) = run.multiplicity(m.block_of(at)?);
    require!(m.function_of(at) != Some(callee) && runs <= MAX_LIVE_RUNS);
    require!(copies + run.multiplicity(m.entry(callee)?).0 <= MAX_CALLEE_COPIES);
    let growth = run.inlined_growth + copies * inlined_size(m, callee)?;
    require!(growth <= MAX_INLINED_GROWTH + run.step_count());
    require!(runs == 0 || work_of_a_call(run, callee).saturating_mul(runs) <= MAX_LIVE_WORK);

    let types: Ids = m.parameters(callee).map(|parameter| m.ty(parameter)).collect();
    let argument_id = types.into_iter().map(|ty| argument(run, ty)).collect::<Option<_>>()?;
    let instruction_to_insert_before = describe(&run.cx.module, at);
    run.define(|fresh_id| FunctionCall {
        fresh_id,
        callee_id,
        argument_id,
        instruction_to_insert_before,
    })?;
    run.inlined_growth = growth;
    Some(())
}

pub(super) fn permute_parameters(run: &mut Run, function: Function) -> Option<()> {
    let (function_id, count) =
        (run.cx.module.function_id(function), run.cx.module.parameters(function).count());
    require!(count > 1);
    let permutation = run.random.permutation(count);
    run.define(|function_type_fresh_id| PermuteFunctionParameters {
        function_id,
        function_type_fresh_id,
        permutation,
    })
    .map(drop)
}

pub(super) fn add_parameters(run: &mut Run, function: Function) -> Option<()> {
    let function_id = run.cx.module.function_id(function);
    run.cx.resignable(function_id)?;
    let calls: Vec<Inst> = run.cx.module.calls(function).collect();
    for _ in 0..run.random.range(1..=4) {
        require!(run.cx.module.parameters(function).count() < MAX_PARAMETERS);
        let mut parameter_type_id = run.some_type()?;
        if let Some(class) = run.random.pick(&[
            None,
            None,
            Some(StorageClass::Function),
            Some(StorageClass::Private),
        ])? {
            parameter_type_id = run.pointer_type(class, parameter_type_id)?;
        }
        let argument = |&call: &Inst| {
            Some(UInt32Pair {
                first: run.cx.module.id(call),
                second: run.irrelevant_argument(parameter_type_id, call)?,
            })
        };
        let call_parameter_ids = calls.iter().map(argument).collect::<Option<_>>()?;
        let (parameter_fresh_id, function_type_fresh_id) = (run.fresh(), run.fresh());
        run.apply(AddParameter {
            function_id,
            parameter_fresh_id,
            parameter_type_id,
            call_parameter_ids,
            function_type_fresh_id,
        })?;
    }
    Some(())
}

/// The parameters that are plain values, in random order.
fn movable_parameters(run: &mut Run, function: Function) -> Vec<Id> {
    let m = &run.cx.module;
    let mut ids: Vec<Id> = m
        .parameters(function)
        .filter(|&inst| is_small(m, m.ty(inst)))
        .map(|inst| m.id(inst))
        .collect();
    run.random.shuffle(&mut ids);
    ids
}

pub(super) fn parameter_to_global(run: &mut Run, function: Function) -> Option<()> {
    let parameter_id = *movable_parameters(run, function).first()?;
    let ty = run.cx.module.type_of(parameter_id);
    run.pointer_type(StorageClass::Private, ty)?;
    run.zero(ty, Relevant)?;
    let (function_type_fresh_id, global_variable_fresh_id) = (run.fresh(), run.fresh());
    run.apply(ReplaceParameterWithGlobal {
        function_type_fresh_id,
        parameter_id,
        global_variable_fresh_id,
    })
}

pub(super) fn parameters_to_struct(run: &mut Run, function: Function) -> Option<()> {
    let mut parameter_id = movable_parameters(run, function);
    require!(!parameter_id.is_empty());
    parameter_id.truncate(1 + run.random.below(5));
    run.struct_type(&parameter_id.iter().map(|&id| run.cx.module.type_of(id)).collect::<Ids>())?;
    let m = &run.cx.module;
    let caller_id_to_fresh_composite_id =
        run.fresh_map(m.calls(function).map(|call| m.id(call)).collect());
    let (fresh_function_type_id, fresh_parameter_id) = (run.fresh(), run.fresh());
    run.apply(ReplaceParamsWithStruct {
        parameter_id,
        fresh_function_type_id,
        fresh_parameter_id,
        caller_id_to_fresh_composite_id,
    })
}

pub(super) fn inline(run: &mut Run, call: Inst) -> Option<()> {
    let m = &run.cx.module;
    let (callee, next, function_call_id) = (m.callee(call)?, m.next(call)?, m.id(call));
    require!(m.function_size(callee) <= MAX_CALLEE_SIZE / 2 && has_single_exit(m, callee));
    let ids = ids_to_inline(m, callee).collect();
    if m.op(next) != Op::Branch || run.random.coin() {
        run.split(next)?;
    }
    let result_id_map = run.fresh_map(ids);
    run.apply(InlineFunction { function_call_id, result_id_map })
}

fn wrap_terminator(run: &mut Run, terminator: Inst) -> Option<()> {
    let m = &run.cx.module;
    let (op, returned) = (m.op(terminator), m.return_type(m.function_of(terminator)?));
    if find_wrapper(m, op).is_none() {
        let label_fresh_id = run.fresh();
        run.define(|function_fresh_id| AddEarlyTerminatorWrapper {
            function_fresh_id,
            label_fresh_id,
            opcode: op as u32,
        })?;
    }
    let returned_value_id = if run.cx.module.is_void(returned) { 0 } else { run.filler(returned)? };
    let early_terminator_instruction = describe(&run.cx.module, terminator);
    run.define(|fresh_id| WrapEarlyTerminatorInFunction {
        fresh_id,
        early_terminator_instruction,
        returned_value_id,
    })
    .map(drop)
}

pub(super) fn merge_returns(run: &mut Run, function: Function) -> Option<()> {
    let m = &run.cx.module;
    let (entry, returned, function_id) =
        (m.entry(function)?, m.return_type(function), m.function_id(function));
    let exits: Vec<Inst> = m
        .blocks(function)
        .map(|block| m.terminator(block))
        .filter(|&inst| !is_branch(m.op(inst)))
        .collect();
    require!(exits.len() > 1);
    for exit in exits {
        let m = &run.cx.module;
        if accepts(m.op(exit)) && m.is_reachable(m.block_of(exit)?) {
            wrap_terminator(run, exit)?;
        }
    }
    let exits = Exits::find(&run.cx.module, function);
    require!(exits.returns.len() > 1);
    run.boolean(true, Relevant)?;
    run.boolean(false, Relevant)?;
    run.end_plainly(entry)?;

    let has_value = !run.cx.module.is_void(returned);
    let mut return_merging_info = Vec::new();
    for mut relay in exits.relays {
        let m = &run.cx.module;
        if m.is_loop_header(relay) {
            relay = run.preheader(relay)?;
        } else if m.op(m.body_start(relay)) != Op::Branch {
            run.split(m.body_start(relay))?;
        }
        let phis: Vec<Inst> = run.cx.module.phis(relay).collect();
        let placeholder = |phi| {
            Some(UInt32Pair {
                first: run.cx.module.id(phi),
                second: run.filler(run.cx.module.ty(phi))?,
            })
        };
        return_merging_info.push(ReturnMergingInfo {
            opphi_to_suitable_id: phis.into_iter().map(placeholder).collect::<Option<_>>()?,
            merge_block_id: run.cx.module.label(relay),
            is_returning_id: run.fresh(),
            maybe_return_val_id: if has_value { run.fresh() } else { 0 },
        });
    }
    let step = MergeFunctionReturns {
        function_id,
        any_returnable_val_id: if has_value { run.filler(returned)? } else { 0 },
        outer_header_id: run.fresh(),
        unreachable_continue_id: run.fresh(),
        outer_return_id: run.fresh(),
        return_val_id: if has_value { run.fresh() } else { 0 },
        return_merging_info,
    };
    run.apply(step)
}

pub(super) fn swap(run: &mut Run, function: Function) -> Option<()> {
    let m = &run.cx.module;
    let other = run.random.pick(m.functions()).filter(|&other| other != function)?;
    run.apply(SwapTwoFunctions {
        function_id1: m.function_id(function),
        function_id2: m.function_id(other),
    })
}
