//! Khronos' `spirv-val`, the authority on whether a module is valid.

use std::io::Write as _;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, bail};

#[derive(Clone)]
pub(crate) struct Validator {
    pub program: PathBuf,
    /// By default, the universal environment of each module's own version.
    pub target_env: Option<String>,
    /// Passed on as they are, such as `--scalar-block-layout`.
    pub flags: Vec<String>,
}

impl Validator {
    pub(crate) fn new(program: PathBuf) -> Self {
        Self { program, target_env: None, flags: Vec::new() }
    }

    pub(crate) fn on_path() -> Option<Self> {
        which::which("spirv-val").ok().map(Self::new)
    }

    /// Why a binary module is invalid, or `None` if it is valid. An error means no verdict.
    pub(crate) fn objection(&self, module: &[u8]) -> Result<Option<String>> {
        let cannot_run = || format!("cannot run the validator '{}'", self.program.display());
        // It ends by itself and shares our Ctrl-C, so it needs none of `process::run`'s costs.
        let mut child = Command::new(&self.program)
            .arg("--target-env")
            .arg(self.target_env.clone().unwrap_or_else(|| universal_env(module)))
            .args(&self.flags)
            .arg("-")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .with_context(cannot_run)?;
        // It reads all before it answers. If it stops early instead, its status says why.
        _ = child.stdin.take().map(|mut stdin| stdin.write_all(module));
        let output = child.wait_with_output().with_context(cannot_run)?;
        let said = String::from_utf8_lossy(&output.stderr);
        let said = said.trim().trim_start_matches("error: ");
        match output.status.code() {
            Some(0) => Ok(None),
            Some(_) if said.is_empty() => Ok(Some(output.status.to_string())),
            Some(_) => Ok(Some(said.to_owned())),
            None => bail!("the validator '{}' crashed ({})", self.program.display(), output.status),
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
        let output = Command::new(&self.program).arg("--version").stdin(Stdio::null()).output();
        let stdout = output.map(|output| output.stdout).unwrap_or_default();
        String::from_utf8_lossy(&stdout).lines().next().unwrap_or("unknown version").to_owned()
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
