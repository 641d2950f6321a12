//! Replaces a constant by the result of a made-up function.

use crate::analysis::Demand;
use crate::invent::computation;
use crate::passes::donate::copy_function;
use crate::passes::expressions::hide;
use crate::passes::prelude::*;
use crate::random::Random;

/// About how many instructions the function has.
const SIZE: u32 = 40;
const MAX_PARAMETERS: usize = 2;
/// The function has loops, so it goes only where it is inlined and run a few times.
const MAX_COPIES: usize = 2;
const MAX_RUNS: usize = 8;
/// One of these takes as long to make as a hundred other steps, so a run gets one, and then
/// another for each so many steps.
const STEPS_FOR_EACH: usize = 800;

pub(in crate::passes) fn computed_constant_sites(run: &mut Run) -> usize {
    if run.computed_constants * STEPS_FOR_EACH <= run.step_count() { 2 } else { 0 }
}

pub(in crate::passes) fn computed_constant(run: &mut Run) -> Option<()> {
    require!(computed_constant_sites(run) > 0);
    let (used, at) = (0..16).find_map(|_| constant_that_matters(run))?;
    let constant_id = run.cx.module.arg(used.inst, used.index);
    run.computed_constants += 1;
    let mut made = computation(run.random.word(), &run.cx.module, SIZE)?;
    let function = made.module.function(made.function)?;
    // A compiler folds a function of constants, and has to translate one of hidden arguments.
    let parameters = if run.hides_guards { MAX_PARAMETERS } else { 0 };
    let arguments = add_parameters(&mut made.module, function, parameters, &mut run.random);
    let step = AddComputedConstant {
        instruction: copy_function(run, &made.module, function)?,
        argument_id: arguments
            .iter()
            .map(|&(number, bits)| run.number(number, bits))
            .collect::<Option<_>>()?,
        claimed_result: made.value,
        constant_id,
        insert_before: describe(&run.cx.module, at),
        correction_id: run.fresh(),
        call_id: run.fresh(),
        fresh_id: run.fresh(),
    };
    let (call, synonym) = (step.call_id, step.fresh_id);
    run.apply(step)?;
    run.replace_with_synonym(used, synonym)?;

    let inst = run.cx.module.def(call)?;
    for index in OpFunctionCall::ARGUMENTS..run.cx.module.args(inst).len() {
        let argument = Use { inst, index };
        if hide(run, argument).is_none() && run.makes_formulas {
            run.disguise(argument, 100);
        }
    }
    Some(())
}

/// Turns up to `count` uses of integer constants into parameters, and returns their values.
fn add_parameters(
    m: &mut Module,
    function: Function,
    count: usize,
    random: &mut Random,
) -> Vec<(Numeric, u64)> {
    let uses = m
        .body(function)
        .flat_map(|inst| m.id_args(inst).map(move |(index, id)| (Use { inst, index }, id)));
    let mut choices = Vec::from_iter(uses.filter_map(|(used, id)| {
        let (bits, number) = (m.constant_bits(id)?, m.numeric_of(id)?);
        (number.is_int32() && m.demand(used) == Demand::Nothing).then_some((used, number, bits))
    }));
    random.shuffle(&mut choices);
    choices.truncate(count);
    let mut signature = vec![m.return_type(function)];
    for &(used, ..) in &choices {
        let (ty, id) = (m.type_of(m.arg(used.inst, used.index)), m.bound());
        m.add_parameter(function, ty, id);
        m.set_arg(used.inst, used.index, id);
        signature.push(ty);
    }
    let ty = Builder::on(&mut *m).intern(Op::TypeFunction, 0, &signature);
    m.set_arg(m.function_inst(function), OpFunction::TYPE, ty);
    choices.into_iter().map(|(_, number, bits)| (number, bits)).collect()
}

/// A use of an integer or a boolean in the input's live code, and the place to compute it.
fn constant_that_matters(run: &mut Run) -> Option<(Use, Inst)> {
    let gap = run.gap_in_original_code().filter(|&at| run.cx.may_run(at))?;
    let (id, used) = run.operand(gap, |m, id, used| {
        m.constant_bits(id).is_some()
            && m.numeric_of(id).is_some_and(|number| number.is_int32() || number.is_bool())
            && m.demand(used) == Demand::Nothing
    })?;
    let (cx, at) = (&run.cx, run.cx.module.last_point_before_use(used)?);
    require!(cx.can_make_synonym_of(id) && cx.dynamic_operand_hazard(used).is_none());
    let (copies, runs) = run.multiplicity(cx.module.block_of(at)?);
    (copies <= MAX_COPIES && (1..=MAX_RUNS).contains(&runs)).then_some((used, at))
}
