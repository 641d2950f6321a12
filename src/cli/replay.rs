//! Replaying a recorded sequence.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context as _, Result};

use super::console::{self, counted};
use super::input::Input;
use super::output::Output;
use crate::engines::replay::replay_prefix;
use crate::proto::Transformation;
use crate::system::messages;
use crate::{Hazard, Outcome, ReplayOptions};

#[derive(clap::Args)]
#[command(next_help_heading = "Replaying")]
pub(super) struct ReplayArgs {
    /// Replay a sequence, in the binary or the JSON form
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    pub replay: Option<OsString>,
    /// Only the first N steps, or all but the last -N; 0 means all
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    replay_range: i32,
    /// Run the verifier after every step, and spirv-val at the end
    #[arg(long)]
    pub replay_validation: bool,
}

impl ReplayArgs {
    pub(super) fn run(&self, sequence: &Path, input: &Input, output: &mut Output) -> Result<()> {
        output.validate |= self.replay_validation;
        let steps = messages::read_sequence(sequence)?.transformation;
        let count = match self.replay_range.unsigned_abs() as usize {
            first if self.replay_range > 0 => first.min(steps.len()),
            left_off => steps.len().saturating_sub(left_off),
        };
        let options = ReplayOptions { verify_each_step: self.replay_validation };
        let replay = replay_prefix(&input.shader, &steps, count, &options)
            .with_context(|| cannot_replay(sequence))?;
        report_outcomes(input, &steps, &replay.outcomes);
        output
            .check(&replay.variant.module, &steps, count)
            .with_context(|| cannot_replay(sequence))?;
        output.save(output.path, &replay.variant)?;
        // The process is about to end, and freeing thousands of messages takes time.
        std::mem::forget((steps, replay));
        Ok(())
    }
}

pub(super) fn cannot_replay(sequence: &Path) -> String {
    format!("cannot replay '{}'", sequence.display())
}

/// Tells of skipped steps, so that the wrong module or missing facts get noticed, and of hazards.
pub(super) fn report_outcomes(input: &Input, steps: &[Transformation], outcomes: &[Outcome]) {
    let is_skipped = |outcome: &Outcome| matches!(outcome, Outcome::Skipped);
    if let Some(first) = outcomes.iter().position(is_skipped) {
        let facts = match input.companions.facts {
            Some(_) => "with other facts".to_owned(),
            None => format!("with '{}'", messages::facts_path(&input.path).display()),
        };
        console::warning(format_args!(
            "skipped {} of {}, first step {first} ({}); were they recorded on another module, or {facts}?",
            outcomes.iter().filter(|outcome| is_skipped(outcome)).count(),
            counted(outcomes.len(), "step"),
            steps[first].kind_name(),
        ));
    }
    let mut hazards: Vec<(Hazard, Vec<usize>)> = Vec::new();
    for (index, outcome) in outcomes.iter().enumerate() {
        let &Outcome::Hazardous(hazard) = outcome else { continue };
        match hazards.iter_mut().find(|(seen, _)| *seen == hazard) {
            Some((_, indices)) => indices.push(index),
            None => hazards.push((hazard, vec![index])),
        }
    }
    for (hazard, indices) in hazards {
        let (first, kind) = (indices[0], steps[indices[0]].kind_name());
        let others = match indices.len() - 1 {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        console::warning(format_args!("hazard in step {first} ({kind}){others}: {hazard}"));
    }
}
