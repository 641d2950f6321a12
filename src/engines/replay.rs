//! Applying a recorded sequence.

use std::cmp::Reverse;

use anyhow::{Context as _, Result, bail, ensure};

use crate::analysis::verify;
use crate::ir::{Id, MAX_BOUND, Module};
use crate::proto::{Transformation, TransformationSequence};
use crate::shader::{Shader, Variant};
use crate::transformations::{Context, Outcome};

/// How to replay.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReplayOptions {
    /// Verify the module after every step, not only at the end.
    pub verify_each_step: bool,
}

/// The result of a replay.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Replay {
    /// The module. Its sequence leaves out the skipped steps, as far as that changes nothing.
    pub variant: Variant,
    /// What became of each step.
    pub outcomes: Vec<Outcome>,
}

/// Applies each step that is applicable, in order, and verifies the result.
pub fn replay(
    shader: &Shader,
    steps: &[Transformation],
    options: &ReplayOptions,
) -> Result<Replay> {
    replay_prefix(shader, steps, steps.len(), options)
}

/// Replays the first `count` steps, numbering overflow ids as a replay of all would.
pub(crate) fn replay_prefix(
    shader: &Shader,
    steps: &[Transformation],
    count: usize,
    options: &ReplayOptions,
) -> Result<Replay> {
    if let Some(index) = steps.iter().position(|step| step.transformation.is_none()) {
        bail!("step {index} is of an unknown kind; a newer release may have recorded it");
    }
    let mut replayer = Replayer::new(shader, steps);
    let first_overflow_id = replayer.context.overflow_id;
    let mut outcomes = Vec::new();
    for (index, step) in steps.iter().take(count).enumerate() {
        outcomes.push(replayer.step(step));
        if options.verify_each_step && outcomes[index] != Outcome::Skipped {
            verify_with_analyses(&replayer.context.module).with_context(|| {
                format!("step {index} ({}) makes the module invalid", step.kind_name())
            })?;
        }
    }
    if let Err(error) = verify(&replayer.context.module) {
        // Going through again, step by step, names the culprit.
        replay_prefix(shader, steps, count, &ReplayOptions { verify_each_step: true })?;
        return Err(error);
    }

    // The step with the largest fresh id decides the overflow ids, so it stays even if skipped.
    let decisive = (0..steps.len())
        .filter(|_| replayer.context.overflow_id != first_overflow_id)
        .max_by_key(|&index| (overflow_start(shader, &steps[index..=index]), Reverse(index)));
    let is_kept = |&index: &usize| outcomes[index] != Outcome::Skipped || Some(index) == decisive;
    let mut kept: Vec<Transformation> =
        (0..outcomes.len()).filter(is_kept).map(|index| steps[index].clone()).collect();
    if decisive.is_some_and(|index| index >= outcomes.len()) {
        kept.extend(first_overflow_id.map(overflow_anchor));
    }
    let sequence = TransformationSequence { transformation: kept };
    Ok(Replay {
        variant: Variant { module: replayer.context.module.to_bytes(), sequence },
        outcomes,
    })
}

/// Also checks that the cached analyses agree with fresh ones.
pub(crate) fn verify_with_analyses(module: &Module) -> Result<()> {
    verify(module)?;
    let is_current = module.functions().iter().all(|&function| module.flow_is_current(function));
    ensure!(is_current, "the cached control-flow analysis is out of date");
    Ok(())
}

/// Overflow ids start above the module's ids and every fresh id that the sequence offers.
fn overflow_start(shader: &Shader, steps: &[Transformation]) -> Id {
    let fresh = steps.iter().filter_map(|step| step.fresh_ids().into_iter().max()).max();
    shader.module().bound().max(fresh.unwrap_or(0).min(MAX_BOUND) + 1)
}

/// A step that is always skipped, and whose fresh id makes overflow ids start at `start`. It stands
/// for a decisive step beyond the range, which cannot be kept because it might apply.
fn overflow_anchor(start: Id) -> Transformation {
    crate::transformations::kinds::AddGlobalUndef { fresh_id: start - 1, type_id: 0 }.into()
}

/// A replay in progress.
#[derive(Clone)]
pub(crate) struct Replayer {
    pub context: Context,
}

impl Replayer {
    /// Prepares to replay `steps`, or any prefix of them.
    pub(crate) fn new(shader: &Shader, steps: &[Transformation]) -> Self {
        let overflow_id = Some(overflow_start(shader, steps));
        Self { context: Context { overflow_id, ..shader.context.clone() } }
    }

    pub(crate) fn step(&mut self, step: &Transformation) -> Outcome {
        step.replay(&mut self.context)
    }
}
