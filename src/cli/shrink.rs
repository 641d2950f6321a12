//! Shrinking with a user's command as the test.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow};

use super::console::{self, StatusLine, counted};
use super::input::Input;
use super::output::{self, Output};
use super::{replay, values};
use crate::engines::shrink::{Hooks, NotInteresting, shrink_replayed};
use crate::system::process::{Ending, Finished};
use crate::system::test_command::{CandidateFiles, TestCommand};
use crate::system::{files, interrupt, messages};
use crate::{ReplayOptions, Shader, ShrinkOptions, Shrunk, Variant};

#[derive(clap::Args)]
#[command(next_help_heading = "Shrinking")]
pub(super) struct ShrinkArgs {
    /// Shrink a sequence to the steps that the test needs
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    pub shrink: Option<OsString>,
    /// Stop after trying N smaller modules [default: no limit]
    #[arg(long, value_name = "N")]
    shrinker_step_limit: Option<u32>,
    /// Candidates are written to PREFIXnnnn.spv
    #[arg(long, value_name = "PREFIX", default_value = "temp_")]
    shrinker_temp_file_prefix: OsString,
    /// Do not delete the candidates
    #[arg(long)]
    keep_temps: bool,
    /// End a test after this long, such as 30 or 2m, and count it as not interesting
    #[arg(long, value_name = "TIME", value_parser = values::parse_duration)]
    test_timeout: Option<Duration>,
    /// For a flaky test: try up to N more times before a module counts as not interesting
    #[arg(long, value_name = "N", default_value_t = 0)]
    test_retries: u32,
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
    pub(super) fn run(&self, request: &Request, input: &Input, output: &mut Output) -> Result<()> {
        output.protect(request.sequence);
        let steps = messages::read_sequence(request.sequence)?.transformation;
        let cannot_replay = || replay::cannot_replay(request.sequence);
        let options = ReplayOptions { verify_each_step: request.verify_each_step };
        let start = crate::replay(&input.shader, &steps, &options).with_context(cannot_replay)?;
        replay::report_outcomes(input, &steps, &start.outcomes);
        if let Some(validator) = &input.validator {
            output::check_replay(input, validator, &start.variant.module, &steps, steps.len())
                .with_context(cannot_replay)?;
        }

        let test = self.test(request);
        let hooks = Hooks {
            is_interesting: &|module| test.is_interesting(module),
            is_valid: &|module| match &input.validator {
                Some(validator) => Ok(validator.objection(module)?.is_none()),
                None => Ok(true),
            },
            on_best: &mut |best| {
                test.best_steps.store(best.sequence.transformation.len(), Relaxed);
                interrupt::uninterrupted(|| output.save_progress(best))
            },
        };
        let step_limit = self.shrinker_step_limit.map(|limit| limit as usize);
        let options = ShrinkOptions { jobs: request.jobs, step_limit };
        let shrunk = shrink_replayed(&input.shader, &steps, &start.outcomes, &options, hooks)
            .map_err(|error| test.explain(error))?;
        if !output.is_file() {
            output.save(output.path, &shrunk.variant)?;
        }
        save_twin(&shrunk, output)?;
        self.summarise(input, &start.variant, &shrunk, &test)
    }

    fn test(&self, request: &Request) -> Test {
        let mut command = TestCommand::new(request.test.0, request.test.1);
        command.time_limit = self.test_timeout;
        Test {
            command,
            files: CandidateFiles::new(self.shrinker_temp_file_prefix.clone(), self.keep_temps),
            retries: self.test_retries,
            first_refusal: OnceLock::new(),
            calls: AtomicUsize::new(0),
            timeouts: AtomicUsize::new(0),
            best_steps: AtomicUsize::new(0),
            status: StatusLine::new(),
        }
    }

    fn summarise(&self, input: &Input, start: &Variant, end: &Shrunk, test: &Test) -> Result<()> {
        let steps = |variant: &Variant| variant.sequence.transformation.len();
        if steps(&end.variant) == 0 {
            console::warning(format_args!(
                "'{}' is already interesting without any transformation, so the sequence is empty",
                input.path.display()
            ));
        }
        if let Some(limit) = self.shrinker_step_limit.filter(|_| !end.is_minimal) {
            console::warning(format_args!(
                "shrinking did not complete: the step limit {limit} was reached; shrink the output to carry on"
            ));
        }
        if let timeouts @ 1.. = test.timeouts.load(Relaxed) {
            console::warning(format_args!("{} timed out", counted(timeouts, "test")));
        }
        let size = |shader: &Shader| {
            let mut count = 0_i64;
            shader.module().for_each_inst(|_| count += 1);
            count
        };
        let added = size(&Shader::load(&end.variant.module)?) - size(&input.shader);
        console::note(format_args!(
            "shrank {} to {} in {}; instructions added: {added}",
            counted(steps(start), "step"),
            steps(&end.variant),
            counted(test.calls.load(Relaxed), "test call"),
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

struct Test {
    command: TestCommand,
    files: CandidateFiles,
    retries: u32,
    /// If the starting variant is not interesting, this is the test's answer to it.
    first_refusal: OnceLock<Finished>,
    calls: AtomicUsize,
    timeouts: AtomicUsize,
    best_steps: AtomicUsize,
    status: StatusLine,
}

impl Test {
    fn is_interesting(&self, module: &[u8]) -> Result<bool> {
        for _ in 0..=self.retries {
            let call = self.calls.fetch_add(1, Relaxed) + 1;
            self.status.show(|| match self.best_steps.load(Relaxed) {
                0 => "testing the starting variant".to_owned(),
                steps => format!("test call {call}; best so far: {}", counted(steps, "step")),
            });
            // A file for each try, as a test may change or delete the one that it is given.
            let (path, _guard) = self.files.write(module)?;
            let finished = self.command.run(&path)?;
            if finished.succeeded() {
                return Ok(true);
            }
            self.timeouts.fetch_add(usize::from(finished.ending == Ending::TimedOut), Relaxed);
            _ = self.first_refusal.set(finished);
        }
        Ok(false)
    }

    /// Adds what the test said about the starting variant.
    fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        let refusal = self.first_refusal.get().filter(|_| error.is::<NotInteresting>());
        let Some(refusal) = refusal else { return error };
        let problem = match refusal.ending {
            // A shell's statuses for a command that it cannot find or execute.
            Ending::Exited(126 | 127) => "the test cannot be started".to_owned(),
            _ => error.to_string(),
        };
        match refusal.output() {
            said if said.is_empty() => anyhow!("{problem} ({}, no output)", refusal.ending),
            said => anyhow!("{problem} ({}); the test said:\n{said}", refusal.ending),
        }
    }
}
