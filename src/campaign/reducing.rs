//! Reducing: cutting a failing module down to the few instructions that its failure needs.

use anyhow::Result;

use super::confirming::{Allowance, Case, OutOfTime};
use super::pipeline::Pipeline;
use super::signature::Kind;
use super::target::{Failure, Target};
use crate::Shader;
use crate::engines::reduce::{Hooks, reduce_with_hooks};
use crate::engines::verdicts::NotInteresting;
use crate::ir::Module;

pub(super) struct Small {
    pub module: Vec<u8>,
    pub failure: Failure,
    pub is_complete: bool,
}

/// `None` if `start` does not fail by itself.
pub(super) fn reduce(case: &Case, start: &[u8], allowance: Allowance) -> Result<Option<Small>> {
    let Ok(shader) = Shader::load(start) else { return Ok(None) };
    if case.own_baseline(start).is_none() {
        return Ok(None);
    }
    let options = case.target.reduce_options(case.signature, &case.original.facts);
    let mut bests: Vec<Vec<u8>> = Vec::new();
    // Most candidates fail the test, so wrong code is sought first and validity checked after. An
    // invalid module cannot pass for wrong code, as it might for a crash.
    let trusting = case.target.trusting();
    let quick = trusting.as_ref().map(|target| Case { target, ..*case });
    let is_valid = |module: &[u8]| Ok(quick.is_some() || module == start || case.is_valid(module));
    let hooks = Hooks {
        is_interesting: &|module| match quick {
            Some(quick) => Ok(quick.is_interesting(module, allowance)? && case.is_valid(module)),
            None => case.is_interesting(module, allowance),
        },
        is_valid: case.target.validator.is_some().then_some(&is_valid),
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
    let mut is_complete = match reduce_with_hooks(&shader, &options, hooks) {
        Ok(_) => case.frequency.is_none(),
        Err(error) if error.is::<OutOfTime>() || error.is::<NotInteresting>() => false,
        Err(error) => return Err(error),
    };
    if bests.is_empty() {
        bests.push(start.to_vec());
    }
    // The result may be merely slow, have an invalid output, or have passed by luck. Then an earlier one must do.
    for module in bests.into_iter().rev() {
        if let Some(failure) = case.confirm_within(&module, case.target.time_limit)? {
            return Ok(Some(Small { module, failure, is_complete }));
        }
        is_complete = false;
    }
    Ok(None)
}

pub(super) struct Guilt {
    pub pass: String,
    /// A target that runs that pass alone, and a module on which it fails.
    pub alone: Option<(Target, Small)>,
}

/// Finds the pass at fault for `module` on `whole`. `None` if the passes, one by one, do not fail.
pub(super) fn blame(
    pipeline: &Pipeline,
    whole: &Target,
    case: &Case,
    module: &[u8],
    allowance: Allowance,
) -> Result<Option<Guilt>> {
    let running = |passes| pipeline.running(whole, passes);
    // Any failure counts: a pass that crashes on an invalid module is not the one to blame.
    let failure = |target: &Target, module: &[u8]| {
        anyhow::Ok(Case { target, ..*case }.verdict(module, allowance.time_limit)?.failure())
    };
    if case.frequency.is_some() || failure(&running(0..pipeline.len()), module)?.is_none() {
        return Ok(None);
    }
    let guilty = pipeline.bisect(|count| Ok(failure(&running(0..count), module)?.is_some()))?;
    let mut guilt = Guilt { pass: pipeline.name(guilty).to_owned(), alone: None };

    let input = match running(0..guilty).compiler().filter(|_| guilty > 0) {
        Some(earlier) => earlier.run(module, case.target.time_limit)?.output,
        None => Some(module.to_vec()),
    };
    let alone = running(guilty..guilty + 1);
    let Some(input) = input else { return Ok(Some(guilt)) };
    let Some(Failure { signature, .. }) = failure(&alone, &input)? else { return Ok(Some(guilt)) };
    // Freed from one message of the validator, the cases of one mistake come to look the same.
    let is_loose = signature.kind == Kind::InvalidOutput;
    let target = &alone.narrowed(&signature);
    let small =
        reduce(&Case { target, signature: &signature, is_loose, ..*case }, &input, allowance)?;
    guilt.alone = small.map(|small| (alone, small));
    Ok(Some(guilt))
}
