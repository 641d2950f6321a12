//! `explain`: a sequence in plain words.

use std::path::PathBuf;

use anyhow::{Context as _, Result};

use super::console;
use super::input::Input;
use super::replay::cannot_replay;
use super::validation::ValidatorArgs;
use crate::system::messages;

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
        let explanation =
            crate::explain(&input.shader, &steps).with_context(|| cannot_replay(&self.sequence))?;
        let diff = if self.diff { format!("\n{}", explanation.diff()?) } else { String::new() };
        console::print(&format!("{explanation}{diff}"))
    }
}
