//! A user's command as the test for shrinking or reducing: its flags, its calls and their progress.

use std::ffi::OsString;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::console::{self, StatusLine, counted};
use super::values;
use crate::engines::verdicts::NotInteresting;
use crate::system::companions::SideFiles;
use crate::system::process::{Ending, Finished};
use crate::system::test_command::{CandidateFiles, TestCommand};

#[derive(clap::Args)]
#[command(next_help_heading = "Running the test")]
pub(super) struct TestArgs {
    /// Stop after trying N smaller modules [default: no limit]
    #[arg(long, value_name = "N", visible_alias = "shrinker-step-limit")]
    step_limit: Option<u32>,
    /// Candidates are written to PREFIXnnnn.spv
    #[arg(long, value_name = "PREFIX", default_value = "temp_")]
    #[arg(visible_alias = "shrinker-temp-file-prefix")]
    temp_file_prefix: OsString,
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

impl TestArgs {
    pub(super) fn step_limit(&self) -> Option<usize> {
        self.step_limit.map(|limit| limit as usize)
    }

    pub(super) fn test(&self, (program, args): (&OsString, &[OsString])) -> Test {
        let mut command = TestCommand::new(program, args);
        command.time_limit = self.test_timeout;
        Test {
            command,
            files: CandidateFiles::new(self.temp_file_prefix.clone(), self.keep_temps),
            retries: self.test_retries,
            first_refusal: OnceLock::new(),
            calls: AtomicUsize::new(0),
            timeouts: AtomicUsize::new(0),
            best: Mutex::new(None),
            status: StatusLine::new(),
        }
    }
}

pub(super) struct Test {
    command: TestCommand,
    files: CandidateFiles,
    retries: u32,
    /// If the starting module is not interesting, this is the test's answer to it.
    first_refusal: OnceLock<Finished>,
    calls: AtomicUsize,
    timeouts: AtomicUsize,
    /// The size of the best module so far, in words such as "3 steps".
    best: Mutex<Option<String>>,
    status: StatusLine,
}

impl Test {
    pub(super) fn is_interesting(&self, module: &[u8], side_files: &SideFiles) -> Result<bool> {
        for _ in 0..=self.retries {
            let call = self.calls.fetch_add(1, Relaxed) + 1;
            self.status.show(|| match &*self.best.lock().unwrap_or_else(PoisonError::into_inner) {
                None => "testing the starting module".to_owned(),
                Some(best) => format!("test call {call}; best so far: {best}"),
            });
            // A file for each try, as a test may change or delete the one that it is given.
            let (path, _guards) = self.files.write(module, side_files)?;
            let finished = self.command.run(&path)?;
            if finished.succeeded() {
                return Ok(true);
            }
            self.timeouts.fetch_add(usize::from(finished.ending == Ending::TimedOut), Relaxed);
            _ = self.first_refusal.set(finished);
        }
        Ok(false)
    }

    pub(super) fn show_best(&self, size: String) {
        *self.best.lock().unwrap_or_else(PoisonError::into_inner) = Some(size);
    }

    /// Adds what the test said about the starting module.
    pub(super) fn explain(&self, error: anyhow::Error) -> anyhow::Error {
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

    /// Warns of timeouts, and gives the number of calls in words.
    pub(super) fn finish(self) -> String {
        if let timeouts @ 1.. = self.timeouts.load(Relaxed) {
            console::warning(format_args!("{} timed out", counted(timeouts, "test")));
        }
        counted(self.calls.load(Relaxed), "test call")
    }
}
