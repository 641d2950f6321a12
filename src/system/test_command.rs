//! A user's interestingness test: a command that gets a module's path and exits 0 if it is one.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{ErrorKind, Write as _};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context as _, Result};

use super::interrupt::{self, Guard, Leftover};
use super::process::{self, Finished};

pub(crate) struct TestCommand {
    program: OsString,
    args: Vec<OsString>,
    pub time_limit: Option<Duration>,
}

impl TestCommand {
    pub(crate) fn new(program: &OsStr, args: &[OsString]) -> Self {
        // The reference hands its test to a shell, so people quote whole command lines.
        let is_command_line = program.as_encoded_bytes().iter().any(u8::is_ascii_whitespace)
            && !Path::new(program).exists()
            && which::which(program).is_err();
        if !is_command_line {
            return Self { program: program.to_owned(), args: args.to_vec(), time_limit: None };
        }
        let mut script = program.to_owned();
        script.push(" \"$@\"");
        let args = [&["-c".into(), script, "sh".into()], args].concat();
        Self { program: "/bin/sh".into(), args, time_limit: None }
    }

    pub(crate) fn run(&self, module: &Path) -> Result<Finished> {
        process::run(Command::new(&self.program).args(&self.args).arg(module), self.time_limit)
            .context("the test cannot be started")
    }
}

/// Gives each candidate a file `PREFIXnnnn.spv` that nobody else is using.
pub(crate) struct CandidateFiles {
    prefix: OsString,
    keep: bool,
    next_number: AtomicUsize,
}

impl CandidateFiles {
    pub(crate) fn new(prefix: OsString, keep: bool) -> Self {
        Self { prefix, keep, next_number: AtomicUsize::new(0) }
    }

    /// The file lasts as long as the guard, if there is one.
    pub(crate) fn write(&self, module: &[u8]) -> Result<(PathBuf, Option<Guard>)> {
        loop {
            let mut path = self.prefix.clone();
            path.push(format!("{:04}.spv", self.next_number.fetch_add(1, Ordering::Relaxed)));
            let path = PathBuf::from(path);
            let created = if self.keep {
                File::create_new(&path).map(|file| (file, None))
            } else {
                interrupt::guard(|| Ok((File::create_new(&path)?, Leftover::File(path.clone()))))
                    .map(|(file, guard)| (file, Some(guard)))
            };
            if created.as_ref().is_err_and(|error| error.kind() == ErrorKind::AlreadyExists) {
                continue;
            }
            let guard = created
                .and_then(|(mut file, guard)| file.write_all(module).map(|()| guard))
                .with_context(|| format!("cannot write the candidate '{}'", path.display()))?;
            return Ok((path, guard));
        }
    }
}
