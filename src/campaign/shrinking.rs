//! Shrinking: dropping a sample's steps within a time limit, keeping its signature.

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};

use super::confirming::Case;
use super::ledger::Ledger;
use super::search::Search;
use super::signature::{Kind, Signature};
use super::state::{Sample, Shrinking, Topic};
use super::target::Failure;
use super::{evidence, groups};
use crate::engines::shrink::{Hooks, shrink_replayed};
use crate::engines::verdicts::NotInteresting;
use crate::proto::Transformation;
use crate::system::messages;
use crate::{ReplayOptions, ShrinkOptions, Variant};

/// While a hang is shrunk, a test that takes this many times as long as the original's is one.
const SLOWDOWN_OF_A_HANG: u32 = 20;
const SHORTEST_HANG: Duration = Duration::from_millis(250);

struct Shrunk {
    variant: Variant,
    failure: Failure,
    stage: Shrinking,
}

#[derive(Debug)]
struct OutOfTime;

impl std::fmt::Display for OutOfTime {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("the time for shrinking is up")
    }
}

pub(super) fn shrink_sample(
    search: &Search,
    ledger: &Ledger,
    signature: &Signature,
    sample: &Sample,
    time: Duration,
) -> Result<()> {
    let Search { target, folder, admission, .. } = *search;
    let sequence = folder.load(sample)?.remove(evidence::SEQUENCE).unwrap_or_default();
    let steps = messages::parse_sequence(&sequence)
        .with_context(|| format!("the sample '{}' is damaged", sample.folder_name()))?
        .transformation;
    // Since an earlier start, the target may have changed so that the original is set aside.
    let original = admission.originals.iter().find(|original| original.name == sample.shader);
    let mut shrunk = None;
    if let Some(original) = original
        && let Some(result) = shrink(&Case { target, original, signature }, &steps, time)?
    {
        let steps = &result.variant.sequence.transformation;
        let new = Sample {
            stage: result.stage,
            steps: steps.len(),
            bytes: result.variant.module.len(),
            kinds: groups::telling_kinds(steps),
            ..sample.clone()
        };
        shrunk = Some((new, evidence::full(target, original, &result.variant, &result.failure)?));
    }

    let mut entries = ledger.lock();
    match &shrunk {
        Some((new, files)) => folder.store(new, files)?,
        None => {
            let example = (sample.shader.as_str(), sample.seed);
            entries.run.tally(Topic::NotReproduced, &signature.to_string(), example);
        }
    }
    if let Some(bucket) = entries.run.bucket_mut(signature) {
        bucket.samples.retain(|other| other.number != sample.number);
        bucket.samples.extend(shrunk.map(|(new, _)| new));
    }
    entries.schedule.finish_shrinking(sample);
    entries.samples_changed = true;
    Ok(())
}

/// `None` if the steps no longer give the failure, or if it needs none of them.
fn shrink(case: &Case, steps: &[Transformation], time: Duration) -> Result<Option<Shrunk>> {
    let shader = &case.original.shader;
    let start = crate::replay(shader, steps, &ReplayOptions::default())?;
    let deadline = Instant::now() + time;
    let time_limit = match case.signature.kind {
        Kind::Hang => (case.original.test_time * SLOWDOWN_OF_A_HANG).max(SHORTEST_HANG),
        _ => Duration::MAX,
    };
    let time_limit = time_limit.min(case.target.time_limit);
    let mut best = None;
    let hooks = Hooks {
        is_interesting: &|module| {
            ensure!(Instant::now() < deadline, OutOfTime);
            Ok(case.failure(module, time_limit)?.is_some())
        },
        is_valid: &|module| Ok(case.is_valid(module)),
        on_best: &mut |variant| {
            best = Some(variant.clone());
            Ok(())
        },
    };
    let options = ShrinkOptions::default();
    let shrunk = match shrink_replayed(shader, steps, &start.outcomes, &options, hooks) {
        Ok(shrunk) => Some((shrunk.variant, Shrinking::Minimal)),
        Err(error) if error.is::<OutOfTime>() => best.map(|best| (best, Shrinking::PartlyShrunk)),
        Err(error) if error.is::<NotInteresting>() => None,
        Err(error) => return Err(error),
    };
    // The result may be merely slow, or have passed by luck. Then the start is all we have.
    for (variant, stage) in shrunk.into_iter().chain([(start.variant, Shrinking::PartlyShrunk)]) {
        if case.is_valid(&variant.module)
            && let Some(failure) = case.confirm(&variant.module)?
        {
            let needs_steps = !variant.sequence.transformation.is_empty();
            return Ok(needs_steps.then_some(Shrunk { variant, failure, stage }));
        }
    }
    Ok(None)
}
