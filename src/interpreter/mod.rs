//! Runs a module on a scene, and knows what is exact, bounded, open or undefined in the results.
//!
//! [`lower`] turns the module into a flat [`program`], whose steps [`execute`] takes. The values
//! and what each operation makes of them are in `semantics`. `docs/interpreter.md` has the rules.

mod access;
mod atomics;
mod audit;
mod call;
mod compute;
mod derivatives;
mod execute;
mod explore;
mod fragment;
mod groups;
mod images;
mod invocation;
mod lower;
mod memory;
mod program;
mod races;
mod results;
mod run;
mod sampling;
mod subgroups;
mod tangles;
mod texels;
mod uniformity;
mod vertex;

use std::time::Duration;

use anyhow::Result;
use rustc_hash::FxHashMap;

use crate::ir::{Id, Module};
use crate::scene::{Device, Difference, Inputs, Outcome, Output, Undefined};
use crate::semantics::Risks;
pub(crate) use audit::Offence;
pub(crate) use call::call;
use results::{Job, Results};
use run::Halt;

/// The most steps in a run. A step is about one scalar operation.
pub(crate) const MAX_STEPS: u64 = 1 << 28;
/// A module is endless if it takes this many times the steps of its original, and this many more.
const ENDLESS_FACTOR: u64 = 100;
const ENDLESS_MARGIN: u64 = 20_000_000;

/// The interpreter as a device. Its steps limit a run, so it takes no notice of time.
pub(crate) struct Interpreter;

impl Interpreter {
    pub(crate) const NAME: &str = "interpreter";
}

impl Device for Interpreter {
    fn run(&self, module: &[u8], inputs: &Inputs, _time_limit: Duration) -> Result<Outcome> {
        Ok(interpret(&Module::from_bytes(module)?, inputs))
    }

    fn description(&self) -> Result<String> {
        Ok(format!("{}; built in; spirv-fuzz {}", Self::NAME, env!("CARGO_PKG_VERSION")))
    }
}

/// Finishes, is undefined, or is unsupported; a run past the limits is the last of those.
pub(crate) fn interpret(module: &Module, inputs: &Inputs) -> Outcome {
    interpret_within(module, inputs, MAX_STEPS)
}

pub(crate) fn interpret_within(module: &Module, inputs: &Inputs, step_limit: u64) -> Outcome {
    match Job::new(module, inputs, step_limit).run() {
        Ok(results) => match results.first_undefined(results.output.places()) {
            Some(undefined) => Outcome::Undefined(undefined),
            None => Outcome::Finished(results.output),
        },
        Err(Halt::Undefined(undefined)) => Outcome::Undefined(*undefined),
        Err(Halt::Unsupported(reason)) => Outcome::Unsupported(reason),
        Err(Halt::OutOfSteps) => Outcome::Unsupported(out_of_steps(step_limit)),
    }
}

fn out_of_steps(limit: u64) -> String {
    format!("it has not ended after {limit} steps, which is the interpreter's limit")
}

/// How a module stands beside an original.
#[derive(Clone, Debug)]
pub(crate) enum Judgement {
    Same(Output),
    Different(Output, Difference),
    /// Undefined where the original is neither undefined nor open.
    Undefined(Undefined),
    /// It takes vastly more steps.
    Endless,
    /// There is no verdict, for this reason.
    Unknown(String),
}

impl Judgement {
    /// How it differs, if it does.
    pub(crate) fn objection(&self) -> Option<String> {
        match self {
            Self::Same(_) | Self::Unknown(_) => None,
            Self::Different(_, difference) => Some(difference.to_string()),
            Self::Undefined(undefined) => Some(format!("undefined: {}", undefined.message)),
            Self::Endless => Some(format!(
                "it has not ended after {ENDLESS_FACTOR} times the steps of the original"
            )),
        }
    }
}

/// Holds `module` to `expected`, which the interpreter made of an original on the same inputs.
pub(crate) fn judge(expected: &Output, module: &Module, inputs: &Inputs) -> Judgement {
    if let Err(error) = inputs.check_fit(module) {
        return Judgement::Unknown(format!("{error:#}"));
    }
    let endless = expected.steps * ENDLESS_FACTOR + ENDLESS_MARGIN;
    let limit = endless.min(4 * MAX_STEPS);
    match Job::new(module, inputs, limit).run() {
        Ok(results) => judge_results(expected, results),
        Err(Halt::Undefined(undefined)) if expected.risks.has(undefined.cause) => {
            Judgement::Unknown(format!(
                "it is undefined, as the original may be: {}",
                undefined.message
            ))
        }
        Err(Halt::Undefined(undefined)) => Judgement::Undefined(*undefined),
        Err(Halt::Unsupported(reason)) => Judgement::Unknown(reason),
        // An open condition may let the original itself run for any time.
        Err(Halt::OutOfSteps) if limit < endless || expected.risks == Risks::ALL => {
            Judgement::Unknown(out_of_steps(limit))
        }
        Err(Halt::OutOfSteps) => Judgement::Endless,
    }
}

fn judge_results(expected: &Output, results: Results) -> Judgement {
    if let Some(undefined) = &results.cut_short
        && !expected.risks.has(undefined.cause)
    {
        return Judgement::Undefined(undefined.clone());
    }
    if let Some(undefined) = results.first_undefined(expected.wrong_values(&results.output)) {
        return Judgement::Undefined(undefined);
    }
    match expected.check(&results.output) {
        Some(difference) => Judgement::Different(results.output, difference),
        None => Judgement::Same(results.output),
    }
}

/// What an id held in a run.
#[derive(Clone, Debug)]
pub(crate) struct Seen {
    /// The first exact value, flattened.
    pub scalars: Vec<u64>,
    /// It never held another.
    pub is_constant: bool,
}

/// The ids in functions that held an exact value before the run ended, however it did.
pub(crate) fn observe(module: &Module, inputs: &Inputs, step_limit: u64) -> FxHashMap<Id, Seen> {
    let mut seen = Job::new(module, inputs, step_limit).observe().unwrap_or_default();
    seen.retain(|_, seen| !seen.scalars.is_empty());
    seen
}

/// Runs a module to its end whatever its operations give. The output counts only if there is no
/// offence.
pub(crate) fn audit(
    module: &Module,
    inputs: &Inputs,
    step_limit: u64,
) -> (Vec<Offence>, Option<Output>) {
    Job::new(module, inputs, step_limit).audit().unwrap_or_default()
}
