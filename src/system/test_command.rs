//! A user's interestingness test: a command that gets a module's path and exits 0 if it is one.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind, Write as _};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context as _, Result};

use super::companions::SideFiles;
use super::interrupt::{self, Guard, Leftover};
use super::process::{self, Finished};
use super::{input_files, os};

pub(crate) struct TestCommand {
    program: OsString,
    args: Vec<OsString>,
    pub time_limit: Option<Duration>,
}

impl TestCommand {
    pub(crate) fn new(program: &OsStr, args: &[OsString]) -> Self {
        let words = program.to_string_lossy();
        words.split_whitespace().for_each(|word| input_files::record(Path::new(word)));
        input_files::record(Path::new(program));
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
        Self { program: os::SHELL.into(), args, time_limit: None }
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

    /// Writes a module, with its side files. The files last as long as the guards, if any.
    pub(crate) fn write(
        &self,
        module: &[u8],
        side_files: &SideFiles,
    ) -> Result<(PathBuf, Vec<Guard>)> {
        loop {
            let mut path = self.prefix.clone();
            path.push(format!("{:04}.spv", self.next_number.fetch_add(1, Ordering::Relaxed)));
            let path = PathBuf::from(path);
            let beside = side_files.beside(&path).into_iter();
            let beside = beside.filter_map(|(path, content)| Some((path, content?)));
            let files = [(path.clone(), module)].into_iter().chain(beside);
            let guards = files.filter_map(|(path, bytes)| self.create(&path, bytes).transpose());
            match guards.collect::<io::Result<_>>() {
                Ok(guards) => return Ok((path, guards)),
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => {
                    return Err(error)
                        .context(format!("cannot write the candidate '{}'", path.display()));
                }
            }
        }
    }

    fn create(&self, path: &Path, bytes: &[u8]) -> io::Result<Option<Guard>> {
        if self.keep {
            return File::create_new(path)?.write_all(bytes).map(|()| None);
        }
        let (mut file, guard) =
            interrupt::guard(|| Ok((File::create_new(path)?, Leftover::File(path.into()))))?;
        file.write_all(bytes).map(|()| Some(guard))
    }
}
