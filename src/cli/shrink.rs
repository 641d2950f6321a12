//! Shrinking with a user's command as the test.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::{Context as _, Result};

use super::console::{self, counted};
use super::input::Input;
use super::output::{self, Output};
use super::replay;
use super::user_test::{Test, TestArgs};
use crate::engines::shrink::{Hooks, shrink_replayed};
use crate::system::{files, interrupt, messages};
use crate::{ReplayOptions, Shader, ShrinkOptions, Shrunk, Variant};

#[derive(clap::Args)]
#[command(next_help_heading = "Shrinking")]
pub(super) struct ShrinkArgs {
    /// Shrink a sequence to the steps that the test needs
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    pub shrink: Option<OsString>,
    #[command(flatten)]
    testing: TestArgs,
}

/// What the command line gives to shrinking beside its own flags.
pub(super) struct Request<'a> {
    pub sequence: &'a Path,
    /// The program and its arguments.
    pub test: (&'a OsString, &'a [OsString]),
    pub jobs: NonZeroUsize,
    pub verify_each_step: bool,
}

impl ShrinkArgs {
    pub(super) fn run(&self, request: &Request, input: &Input, output: &Output) -> Result<()> {
        let steps = messages::read_sequence(request.sequence)?.transformation;
        let cannot_replay = || replay::cannot_replay(request.sequence);
        let options = ReplayOptions { verify_each_step: request.verify_each_step };
        let start = crate::replay(&input.shader, &steps, &options).with_context(cannot_replay)?;
        replay::report_outcomes(input, &steps, &start.outcomes);
        if let Some(validator) = &input.validator {
            output::check_replay(input, validator, &start.variant.module, &steps, steps.len())
                .with_context(cannot_replay)?;
        }

        let test = self.testing.test(request.test);
        let hooks = Hooks {
            is_interesting: &|module| test.is_interesting(module, &Default::default()),
            is_valid: &|module| match &input.validator {
                Some(validator) => Ok(validator.objection(module)?.is_none()),
                None => Ok(true),
            },
            on_best: &mut |best| {
                test.show_best(counted(best.sequence.transformation.len(), "step"));
                interrupt::uninterrupted(|| output.save_progress(best))
            },
        };
        let step_limit = self.testing.step_limit();
        let options = ShrinkOptions { jobs: request.jobs, step_limit };
        let shrunk = shrink_replayed(&input.shader, &steps, &start.outcomes, &options, hooks)
            .map_err(|error| test.explain(error))?;
        if !output.is_file() {
            output.save(output.path, &shrunk.variant)?;
        }
        save_twin(&shrunk, output)?;
        self.summarise(input, &start.variant, &shrunk, test)
    }

    fn summarise(&self, input: &Input, start: &Variant, end: &Shrunk, test: Test) -> Result<()> {
        let steps = |variant: &Variant| variant.sequence.transformation.len();
        if steps(&end.variant) == 0 {
            console::warning(format_args!(
                "'{}' is already interesting without any transformation, so the sequence is empty",
                input.path.display()
            ));
        }
        if let Some(limit) = self.testing.step_limit().filter(|_| !end.is_minimal) {
            console::warning(format_args!(
                "shrinking did not complete: the step limit {limit} was reached; shrink the output to carry on"
            ));
        }
        let calls = test.finish();
        let size = |shader: &Shader| shader.module().all_insts().len() as i64;
        let added = size(&Shader::load(&end.variant.module)?) - size(&input.shader);
        console::note(format_args!(
            "shrank {} to {} in {calls}; instructions added: {added}",
            counted(steps(start), "step"),
            steps(&end.variant),
        ));
        Ok(())
    }
}

fn save_twin(shrunk: &Shrunk, output: &Output) -> Result<()> {
    let is_named = output.is_file() || files::is_standard_stream(output.path);
    let Some(twin) = shrunk.twin.as_ref().filter(|_| is_named) else { return Ok(()) };
    let path = output.path.with_extension("twin.spv");
    output.save_file(&path, twin)?;
    if shrunk.twin_is_interesting {
        console::warning(format_args!("the test fires on the twin '{}' too", path.display()));
    }
    Ok(())
}
