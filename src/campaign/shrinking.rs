//! Shrinking: dropping a sample's steps within a time limit, keeping its signature.

use anyhow::Result;

use super::confirming::{Allowance, Case, OutOfTime};
use super::sample::Shrinking;
use super::target::Failure;
use crate::engines::shrink::{Hooks, shrink_replayed};
use crate::engines::verdicts::NotInteresting;
use crate::proto::Transformation;
use crate::{ReplayOptions, ShrinkOptions, Variant};

pub(super) struct Shrunk {
    pub variant: Variant,
    pub failure: Failure,
    pub stage: Shrinking,
}

/// `None` if the steps no longer give the failure.
pub(super) fn shrink(
    case: &Case,
    steps: &[Transformation],
    allowance: Allowance,
) -> Result<Option<Shrunk>> {
    let shader = &case.original.shader;
    let start = crate::replay(shader, steps, &ReplayOptions::default())?;
    let mut best = None;
    let hooks = Hooks {
        is_interesting: &|module| case.is_interesting(module, allowance),
        is_valid: &|module| Ok(case.is_valid(module)),
        on_best: &mut |variant| {
            best = Some(variant.clone());
            Ok(())
        },
    };
    let options = ShrinkOptions::default();
    let finished =
        if case.frequency.is_some() { Shrinking::PartlyShrunk } else { Shrinking::Minimal };
    let shrunk = match shrink_replayed(shader, steps, &start.outcomes, &options, hooks) {
        Ok(shrunk) => Some((shrunk.variant, finished)),
        Err(error) if error.is::<OutOfTime>() => best.map(|best| (best, Shrinking::PartlyShrunk)),
        Err(error) if error.is::<NotInteresting>() => None,
        Err(error) => return Err(error),
    };
    // The result may be merely slow, or have passed by luck. Then the start is all we have.
    for (variant, stage) in shrunk.into_iter().chain([(start.variant, Shrinking::PartlyShrunk)]) {
        if case.is_valid(&variant.module)
            && let Some(failure) = case.confirm_within(&variant.module, case.target.time_limit)?
        {
            return Ok(Some(Shrunk { variant, failure, stage }));
        }
    }
    Ok(None)
}
