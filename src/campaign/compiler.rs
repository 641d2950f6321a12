//! A target that is a command: `{}` stands for the module, and `{out}` for the one that it writes.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};

use super::pipeline::PassSyntax;
use crate::system::files;
use crate::system::interrupt;
use crate::system::process::{self, Finished};

pub(super) const INPUT: &str = "{}";
pub(super) const OUTPUT: &str = "{out}";
pub(crate) const INPUT_FILE: &str = "variant.spv";
pub(crate) const OUTPUT_FILE: &str = "out.spv";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Compiler {
    program: String,
    args: Vec<String>,
    passes: Option<PassSyntax>,
}

pub(crate) struct Compiled {
    pub finished: Finished,
    /// What it left at `{out}`.
    pub output: Option<Vec<u8>>,
}

impl Compiler {
    pub(crate) fn new(words: &[String]) -> Result<Self> {
        let (program, args) = words.split_first().context("the command is empty")?;
        ensure!(
            args.iter().any(|arg| arg.contains(INPUT)),
            "the command needs an argument {INPUT}, which stands for the module; no shell splits it"
        );
        let passes = PassSyntax::of_program(program);
        Ok(Self { program: program.clone(), args: args.to_vec(), passes })
    }

    pub(super) fn check_exists(&self) -> Result<()> {
        let program = &self.program;
        which::which(program)
            .map(drop)
            .with_context(|| format!("cannot run '{}'", program.escape_debug()))
    }

    pub(super) fn with_arguments(&self, args: Vec<String>) -> Self {
        Self { args, ..self.clone() }
    }

    pub(super) fn pass_syntax(&self) -> Option<&PassSyntax> {
        self.passes.as_ref()
    }

    pub(crate) fn writes_module(&self) -> bool {
        self.args.iter().any(|arg| arg.contains(OUTPUT))
    }

    pub(crate) fn run(&self, module: &[u8], time_limit: Duration) -> Result<Compiled> {
        self.run_under(&[], module, time_limit)
    }

    /// Runs it as the last words of another command.
    pub(super) fn run_under(
        &self,
        wrapper: &[&str],
        module: &[u8],
        time_limit: Duration,
    ) -> Result<Compiled> {
        let (folder, _removal) = interrupt::temporary_folder()?;
        let input = folder.join(INPUT_FILE);
        fs::write(&input, module).with_context(|| format!("cannot write '{}'", input.display()))?;

        let prefix = format!("{}/", folder.display());
        let programs = [wrapper, &[&self.program]].concat();
        let mut command = Command::new(programs[0]);
        command.args(&programs[1..]).args(self.args.iter().map(|arg| fill_in(arg, &folder)));
        let mut finished = process::run(&mut command, Some(time_limit))?;
        for stream in [&mut finished.stdout, &mut finished.stderr] {
            *stream = stream.replace(&prefix, "");
        }
        if !finished.succeeded() {
            // A full disk is not the compiler's fault.
            let probe = fs::write(folder.join("probe"), module);
            probe.with_context(|| format!("cannot write in '{}'", folder.display()))?;
        }
        let output = files::read(&folder.join(OUTPUT_FILE)).ok();
        Ok(Compiled { finished, output })
    }

    /// As it was given.
    pub(crate) fn words(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.program).chain(&self.args)
    }

    /// The command to run in another folder, from where relative paths would lead nowhere.
    pub(super) fn anchored_words(&self) -> Vec<String> {
        let anchored = |(position, word): (usize, &String)| {
            let is_path = Path::new(word).is_file() && (position > 0 || word.contains('/'));
            match std::path::absolute(word) {
                Ok(path) if is_path => path.display().to_string(),
                _ => word.clone(),
            }
        };
        self.words().enumerate().map(anchored).collect()
    }

    /// The executable, and any file among the arguments, which may be a script that it runs.
    pub(super) fn files(&self) -> impl Iterator<Item = PathBuf> {
        let named = self.args.iter().map(PathBuf::from).filter(|path| path.is_file());
        which::which(&self.program).into_iter().chain(named)
    }

    /// The first line of its answer to `--version`, if it has one.
    pub(crate) fn version(&self) -> Option<String> {
        // A wrapper script may take the flag for a file, so it gets a folder that does not matter.
        let folder = tempfile::tempdir().ok()?;
        let program = std::path::absolute(which::which(&self.program).ok()?).ok()?;
        let mut command = Command::new(program);
        command.arg("--version").current_dir(&folder);
        let finished = process::run(&mut command, Some(Duration::from_secs(2))).ok()?;
        finished.output().lines().next().filter(|_| finished.succeeded()).map(str::to_owned)
    }
}

/// The folder's name need not be UTF-8.
fn fill_in(arg: &str, folder: &Path) -> OsString {
    let around_outputs = |text: &str| {
        let parts = Vec::from_iter(text.split(OUTPUT).map(OsString::from));
        parts.join(folder.join(OUTPUT_FILE).as_os_str())
    };
    Vec::from_iter(arg.split(INPUT).map(around_outputs)).join(folder.join(INPUT_FILE).as_os_str())
}
