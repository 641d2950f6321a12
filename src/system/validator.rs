//! Khronos' `spirv-val`, the authority on whether a module is valid.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use serde::{Deserialize, Serialize};

use super::process::{self, Ending};

/// It takes milliseconds on a shader of ordinary size.
const TIME_LIMIT: Duration = Duration::from_secs(120);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Validator {
    pub program: PathBuf,
    /// By default, the universal environment of each module's own version.
    pub target_env: Option<String>,
    /// Passed on as they are, such as `--scalar-block-layout`.
    pub flags: Vec<String>,
    pub time_limit: Duration,
}

impl Validator {
    pub(crate) fn new(program: PathBuf) -> Self {
        Self { program, target_env: None, flags: Vec::new(), time_limit: TIME_LIMIT }
    }

    pub(crate) fn on_path() -> Option<Self> {
        which::which("spirv-val").ok().map(Self::new)
    }

    /// Takes the rules of `other`, but never its program, where it has been given none of its own.
    pub(crate) fn or_as(mut self, other: Option<&Self>) -> Self {
        if let Some(other) = other {
            self.target_env = self.target_env.or_else(|| other.target_env.clone());
            if self.flags.is_empty() {
                self.flags.clone_from(&other.flags);
            }
        }
        self
    }

    /// Why a binary module is invalid, or `None` if it is valid. An error means no verdict.
    pub(crate) fn objection(&self, module: &[u8]) -> Result<Option<String>> {
        let cannot_run = || format!("cannot run the validator '{}'", self.program.display());
        let environment = self.target_env.clone().unwrap_or_else(|| universal_env(module));
        let mut command = Command::new(&self.program);
        command.arg("--target-env").arg(environment).args(&self.flags).arg("-");
        let finished = process::supervise(&mut command, Some(module), Some(self.time_limit))
            .with_context(cannot_run)?;
        let said = finished.stderr.trim().trim_start_matches("error: ");
        let program = self.program.display();
        match finished.ending {
            Ending::Exited(0) => Ok(None),
            Ending::Exited(status) if said.is_empty() => Ok(Some(format!("exit status: {status}"))),
            Ending::Exited(_) => Ok(Some(said.to_owned())),
            Ending::Signalled(_) | Ending::OutOfMemory => {
                bail!("the validator '{program}' crashed ({})", finished.ending)
            }
            Ending::TimedOut => bail!(
                "the validator '{program}' gave no answer in {:?}; --validator-timeout gives it longer",
                self.time_limit
            ),
        }
    }

    /// Fails with the validator's reason and its version, since an old one refuses newer modules.
    pub(crate) fn check(&self, module: &[u8]) -> Result<()> {
        match self.objection(module)? {
            None => Ok(()),
            Some(reason) => bail!("{} ({}) says: {reason}", self.program.display(), self.version()),
        }
    }

    pub(crate) fn version(&self) -> String {
        let finished =
            process::run(Command::new(&self.program).arg("--version"), Some(self.time_limit));
        let stdout = finished.map(|finished| finished.stdout).unwrap_or_default();
        stdout.lines().next().unwrap_or("unknown version").to_owned()
    }
}

/// The second word's bytes are 0, major, minor, 0, in either order.
fn minor_version(module: &[u8]) -> u8 {
    let is_little_endian = module.starts_with(&spirv::MAGIC_NUMBER.to_le_bytes());
    module.get(if is_little_endian { 5 } else { 6 }).map_or(0, |&minor| minor.min(6))
}

fn universal_env(module: &[u8]) -> String {
    format!("spv1.{}", minor_version(module))
}

/// The oldest Vulkan environment that takes a binary module's version.
pub(crate) fn vulkan_env(module: &[u8]) -> &'static str {
    match minor_version(module) {
        0 => "vulkan1.0",
        1..=3 => "vulkan1.1",
        4 => "vulkan1.1spv1.4",
        5 => "vulkan1.2",
        _ => "vulkan1.3",
    }
}
