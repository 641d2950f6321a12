//! Reducing a sequence to the few steps that a test needs.
//!
//! Tests are slow and replay is fast, so every question that replay can answer goes to replay.

mod bypass;
mod candidate;
mod dependencies;
mod functions;
mod judge;
mod removal;
mod search;
#[cfg(test)]
mod tests;

use std::num::NonZeroUsize;

use anyhow::Result;

use crate::engines::replay::ReplayOptions;
use crate::engines::verdicts::{Halt, Predicate};
use crate::proto::Transformation;
use crate::shader::{Shader, Variant};
use candidate::Candidate;
use judge::Judge;

/// How [`shrink`] spends its tests.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ShrinkOptions {
    /// How many tests may run at once; 1 by default. The result does not depend on it.
    pub jobs: NonZeroUsize,
    /// Stop after trying this many smaller modules; no limit by default.
    pub step_limit: Option<usize>,
}

impl Default for ShrinkOptions {
    fn default() -> Self {
        Self { jobs: NonZeroUsize::MIN, step_limit: None }
    }
}

/// What [`shrink`] arrived at.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Shrunk {
    /// The smallest interesting variant found. It has no steps if the shader is interesting as it is.
    pub variant: Variant,
    /// The module without the last step, if there is one.
    pub twin: Option<Vec<u8>>,
    /// Whether the test holds for the twin too, which takes a step limit.
    pub twin_is_interesting: bool,
    /// Whether no single step can go. False if the step limit came first.
    pub is_minimal: bool,
}

/// What the shrinker asks of its caller. An error from any of them ends the run.
pub(crate) struct Hooks<'a> {
    pub is_interesting: Predicate<'a>,
    /// A stricter judge than our verifier. It sees only the result, unless it refuses that.
    pub is_valid: Predicate<'a>,
    /// Gets the starting variant once it has proved interesting, and then each better one.
    pub on_best: &'a mut dyn FnMut(&Variant) -> Result<()>,
}

/// Finds a small part of `steps` that still makes `shader` interesting.
///
/// `is_interesting` gets binary modules, none of them twice. Each has passed the built-in
/// verifier, and none of its steps has a hazard that it did not have in `steps`.
///
/// # Errors
/// Fails if `steps` cannot be replayed, if their variant is not interesting, or if the test fails.
pub fn shrink(
    shader: &Shader,
    steps: &[Transformation],
    options: &ShrinkOptions,
    is_interesting: impl Fn(&[u8]) -> Result<bool> + Sync,
) -> Result<Shrunk> {
    let replay = crate::replay(shader, steps, &ReplayOptions::default())?;
    let hooks = Hooks {
        is_interesting: &is_interesting,
        is_valid: &|_| Ok(true),
        on_best: &mut |_| Ok(()),
    };
    shrink_replayed(shader, steps, &replay.outcomes, options, hooks)
}

/// [`shrink`], given the outcomes of replaying `steps`.
pub(crate) fn shrink_replayed(
    shader: &Shader,
    steps: &[Transformation],
    outcomes: &[crate::Outcome],
    options: &ShrinkOptions,
    hooks: Hooks,
) -> Result<Shrunk> {
    let start = Candidate::replay(shader, candidate::applied_steps(steps, outcomes));
    let mut judge = Judge::start(shader, start, options, hooks)?;
    let mut is_minimal = reduce(&mut judge)?;
    if judge.restart_if_invalid()? {
        is_minimal = reduce(&mut judge)?;
    }
    let (twin, twin_is_interesting) = match judge.best().split_last() {
        Some((_, rest)) => {
            let twin = Candidate::replay(shader, rest.to_vec());
            (Some(twin.module.to_bytes()), judge.is_interesting(&twin)?)
        }
        None => (None, false),
    };
    Ok(Shrunk { variant: judge.into_best(), twin, twin_is_interesting, is_minimal })
}

/// Returns false if the step limit was reached.
fn reduce(judge: &mut Judge) -> Result<bool> {
    let mut phases = || {
        search::find_essential_steps(judge)?;
        removal::drop_what_nothing_needs(judge)?;
        bypass::bypass_steps(judge)?;
        loop {
            if functions::shrink_bodies(judge)? {
                removal::drop_what_nothing_needs(judge)?;
                bypass::bypass_steps(judge)?;
            }
            // A step that goes may have been holding on to a part of a function.
            if !removal::remove_single_steps(judge)? {
                return Ok(());
            }
        }
    };
    Halt::is_complete(phases())
}
