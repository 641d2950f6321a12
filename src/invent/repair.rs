//! Makes a program defined and exact, by running it and changing each operation that is not.
//!
//! Guards around every division would hide the patterns that folders look for. So operations are
//! drawn unguarded, and only one that goes wrong on its real operands gets others.

use rustc_hash::FxHashSet;

use super::prelude::*;
use super::workshop::Workshop;
use crate::analysis::verify;
use crate::interpreter::{Offence, audit, interpret_within};
use crate::proto::FactSequence;
use crate::scene::{Allowed, Inputs, Outcome, Output, Settings};
use crate::semantics::{Computation, Lanes, Operand, Operation, Precision, Value};

/// Each repair changes later values, which may then go wrong in turn.
const MAX_ROUNDS: usize = 16;
/// A real shader takes long to run, and another mutant is as good.
const ROUNDS_FOR_DANGERS: usize = 2;
/// The steps that one invocation may take, for each instruction of the size that was asked for.
const STEPS_PER_INSTRUCTION: u64 = 150;

/// The standard inputs, and the results, all of which are exact; `None` if the program is beyond repair.
pub(super) fn repair(shop: &mut Workshop, size: u32) -> Option<(Inputs, Output)> {
    let inputs =
        Inputs::derive(shop.module(), &FactSequence::default(), &Settings::default()).ok()?;
    let invocations = if shop.module().is_all_fragment() { 64 } else { 8 };
    let step_limit = STEPS_PER_INSTRUCTION * u64::from(size.max(100)) * invocations;
    let mut mended = FxHashSet::default();
    for _ in 0..MAX_ROUNDS {
        let (offences, output) = audit(shop.module(), &inputs, step_limit);
        if offences.is_empty() {
            let is_exact = |output: &Output| {
                output.places().all(|place| output.allowed(place) == Allowed::Exact)
            };
            let output = output.filter(|it| is_exact(it) && verify(shop.module()).is_ok())?;
            return Some((inputs, output));
        }
        for offence in offences {
            let is_first = mended.insert(offence.inst);
            if !is_first || change_operands(shop, &offence).is_none() {
                replace_by_constant(shop, offence.inst)?;
            }
        }
    }
    None
}

/// Makes a module defined, though its results may stay open. `None` if it is beyond repair.
pub(super) fn mend_dangers(shop: &mut Workshop, inputs: &Inputs, step_limit: u64) -> Option<()> {
    for _ in 0..ROUNDS_FOR_DANGERS {
        match interpret_within(shop.module(), inputs, step_limit) {
            Outcome::Finished(output) if !output.may_be_undefined() => return Some(()),
            Outcome::Finished(_) | Outcome::Undefined(_) => {}
            _ => return None,
        }
        let (mut offences, _) = audit(shop.module(), inputs, step_limit);
        offences.retain(|offence| offence.is_dangerous);
        require!(!offences.is_empty());
        for offence in offences {
            change_operands(shop, &offence).or_else(|| replace_by_constant(shop, offence.inst))?;
        }
    }
    None
}

/// Tries constants for the last operand, then for any one, then for all.
fn change_operands(shop: &mut Workshop, offence: &Offence) -> Option<()> {
    let Offence { inst, result, ref operands, .. } = *offence;
    let module = shop.module();
    let operation = Operation::of(module, inst);
    let first = module.args(inst).len().checked_sub(operands.len())?;
    let is_number = |&id: &Id| module.numeric_of(id).is_some();
    require!(module.args(inst)[first..].iter().all(is_number));
    for attempt in 0..18 {
        let chosen = match attempt / 6 {
            0 => Some(operands.len() - 1),
            1 => Some(shop.random.below(operands.len())),
            _ => None,
        };
        let changed =
            || (0..operands.len()).filter(|&index| chosen.is_none_or(|chosen| chosen == index));
        let mut trial = operands.clone();
        for index in changed() {
            trial[index].1 = tame_lanes(shop, trial[index].0);
        }
        let borrowed = Vec::from_iter(
            trial.iter().map(|(numeric, lanes)| Operand { numeric: *numeric, lanes }),
        );
        let (lanes, danger) = Computation::new(operation, result, &borrowed).evaluate();
        if !Offence::is_due(result, &lanes, danger) {
            for index in changed() {
                let bits = Vec::from_iter(trial[index].1.iter().map(|lane| lane.bits));
                let constant = shop.lanes(trial[index].0, &bits)?;
                shop.code.module_mut().set_arg(inst, first + index, constant);
            }
            return Some(());
        }
    }
    None
}

/// Numbers that are in the domain of most operations.
fn tame_lanes(shop: &mut Workshop, numeric: Numeric) -> Lanes {
    let lane = |_| {
        let bits = match numeric.is_float() {
            true => Precision::of(numeric.width).encode(f64::from(shop.random.range(1..=12)) / 4.0),
            false if shop.random.coin() => shop.random.range(1..=7).into(),
            false => super::constants::odd_bits(shop, numeric),
        };
        Value::exact(bits & numeric.mask())
    };
    (0..numeric.lanes).map(lane).collect()
}

fn replace_by_constant(shop: &mut Workshop, inst: Inst) -> Option<()> {
    let constant = shop.odd_constant(shop.module().ty(inst))?;
    shop.code.module_mut().replace(inst, Op::CopyObject, &[constant]);
    Some(())
}
