//! `explain`: a sequence in plain words.

use std::fmt::Write as _;
use std::path::PathBuf;

use anyhow::{Context as _, Result};

use super::console::{self, counted};
use super::input::Input;
use super::replay::cannot_replay;
use super::validation::ValidatorArgs;
use crate::system::messages;
use crate::{Outcome, ReplayOptions, Shader};

#[derive(clap::Args)]
pub(super) struct ExplainArgs {
    /// The module that the sequence was recorded on
    input: PathBuf,
    /// The sequence, in the binary or the JSON form
    sequence: PathBuf,
    /// Also show the change in the disassembly
    #[arg(long)]
    diff: bool,
    #[command(flatten)]
    validator: ValidatorArgs,
}

impl ExplainArgs {
    pub(super) fn run(&self) -> Result<()> {
        let input = Input::load(&self.input, self.validator.validator())?;
        let steps = messages::read_sequence(&self.sequence)?.transformation;
        let replay = crate::replay(&input.shader, &steps, &ReplayOptions::default())
            .with_context(|| cannot_replay(&self.sequence))?;

        let mut text = String::new();
        let width = steps.len().saturating_sub(1).to_string().len();
        let (mut skipped, mut hazards) = (0, 0);
        for (index, (step, outcome)) in steps.iter().zip(&replay.outcomes).enumerate() {
            write!(text, "{index:>width$}  {}: {}", step.kind_name(), step.describe())?;
            match outcome {
                Outcome::Applied => writeln!(text)?,
                Outcome::Skipped => {
                    skipped += 1;
                    writeln!(text, " [skipped]")?;
                }
                Outcome::Hazardous(hazard) => {
                    hazards += 1;
                    writeln!(text, " [hazard: {hazard}]")?;
                }
            }
        }
        let total = counted(steps.len(), "step");
        writeln!(text, "{total}, {skipped} skipped, {hazards} with a hazard")?;
        if self.diff {
            let variant = Shader::load(&replay.variant.module)?;
            write!(
                text,
                "\n{}",
                crate::ir::diff::unified(input.shader.module(), variant.module())
            )?;
        }
        console::print(&text)
    }
}
