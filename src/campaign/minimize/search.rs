//! Shrinking a sequence and reducing a module, each within a budget of calls.

use anyhow::Result;

use crate::campaign::findings::Shrinking;
use crate::campaign::toolchain::Failure;
use crate::campaign::triage::{Case, OutOfBudget};
use crate::engines::verdicts::{NotInteresting, Predicate};
use crate::engines::{reduce, shrink};
use crate::ir::Module;
use crate::proto::Transformation;
use crate::{ReduceOptions, ReplayOptions, Shader, ShrinkOptions, Variant};

/// One search makes at most this many calls of the target. Most need a fiftieth of them.
pub(super) const MOST_CALLS: u64 = 4000;
/// Once the guilty pass has a small module, a search under the whole command only adds comfort, and
/// each of its calls costs more.
pub(super) const MOST_CALLS_BESIDE_A_PASS: u64 = 400;

/// What a search is held to.
#[derive(Clone, Copy)]
pub(super) struct Bounds<'a> {
    /// It sees each module that fails, and can refuse it.
    pub guard: Predicate<'a>,
    pub calls: u64,
}

pub(super) struct Small {
    pub module: Vec<u8>,
    pub failure: Failure,
    pub is_complete: bool,
}

pub(super) struct Shrunk {
    pub variant: Variant,
    pub failure: Failure,
    pub shrinking: Shrinking,
}

fn is_early_end(error: &anyhow::Error) -> bool {
    error.is::<OutOfBudget>() || error.is::<NotInteresting>()
}

/// `None` if `start` does not fail.
pub(super) fn reduce(
    case: &Case,
    start: &[u8],
    Bounds { guard, calls }: Bounds,
) -> Result<Option<Small>> {
    let Ok(shader) = Shader::load(start) else { return Ok(None) };
    let keep_defined = case.needs_defined_module();
    if keep_defined && !case.own_baseline(start)?.is_some_and(|own| own.is_defined()) {
        return Ok(None);
    }
    let options = ReduceOptions {
        keep_defined,
        is_test_slow: case.target.is_slow,
        facts: case.original.facts.clone(),
        settings: case.target.settings_like(&case.original.baseline),
        ..Default::default()
    };
    // Most candidates pass, so a compiler is asked before the validator is.
    let validates_late = case.target.driver().is_none();
    let is_valid = |module: &[u8]| Ok(validates_late || module == start || case.is_valid(module));
    let (mut bests, last_call) = (Vec::<Vec<u8>>::new(), case.budget.calls() + calls);
    let remembering = case.remembering();
    let hooks = reduce::Hooks {
        is_interesting: &|module| {
            Ok(remembering.is_interesting(module, last_call)?
                && (!validates_late || case.is_valid(module))
                && guard(module)?)
        },
        is_valid: case.target.checks.validator.is_some().then_some(&is_valid),
        on_best: &mut |module: &Module| {
            // Each is at most half of the one before, but for the last.
            if let [.., earlier, last] = &bests[..]
                && last.len() > earlier.len() / 2
            {
                bests.pop();
            }
            bests.push(module.to_bytes());
            Ok(())
        },
    };
    let mut is_complete = match reduce::reduce_with_hooks(&shader, &options, hooks) {
        Ok(_) => case.frequency.is_none(),
        Err(error) if is_early_end(&error) => false,
        Err(error) => return Err(error),
    };
    if bests.is_empty() {
        bests.push(start.to_vec());
    }
    // The result may be merely slow, or have failed by luck. Then an earlier one must do.
    for module in bests.into_iter().rev() {
        if let Some(failure) = case.confirm(&module, case.target.checks.time_limit)? {
            return Ok(Some(Small { module, failure, is_complete }));
        }
        is_complete = false;
    }
    Ok(None)
}

/// `None` if the steps no longer give the failure.
pub(super) fn shrink(
    case: &Case,
    steps: &[Transformation],
    Bounds { guard, calls }: Bounds,
) -> Result<Option<Shrunk>> {
    let shader = &case.original.shader;
    let start = crate::replay(shader, steps, &ReplayOptions::default())?;
    let (mut best, last_call) = (None, case.budget.calls() + calls);
    let hooks = shrink::Hooks {
        is_interesting: &|module| Ok(case.is_interesting(module, last_call)? && guard(module)?),
        is_valid: &|module| Ok(case.is_valid(module)),
        on_best: &mut |variant| {
            best = Some(variant.clone());
            Ok(())
        },
    };
    let finished =
        if case.frequency.is_some() { Shrinking::PartlyShrunk } else { Shrinking::Minimal };
    let options = ShrinkOptions::default();
    let shrunk = match shrink::shrink_replayed(shader, steps, &start.outcomes, &options, hooks) {
        Ok(shrunk) => Some((shrunk.variant, finished)),
        Err(error) if is_early_end(&error) => best.map(|best| (best, Shrinking::PartlyShrunk)),
        Err(error) => return Err(error),
    };
    for (variant, shrinking) in shrunk.into_iter().chain([(start.variant, Shrinking::PartlyShrunk)])
    {
        // Only a module that is new may be merely slow.
        let limit = if steps.is_empty() { case.patience() } else { case.target.checks.time_limit };
        if case.is_valid(&variant.module)
            && let Some(failure) = case.confirm(&variant.module, limit)?
        {
            return Ok(Some(Shrunk { variant, failure, shrinking }));
        }
    }
    Ok(None)
}
