//! Comparing a variant with its original on a Vulkan driver, through the program.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::checks::Input;

const PROGRAM: &str = env!("CARGO_BIN_EXE_spirv-fuzz");

impl Input {
    /// Runs the original and a variant on Vulkan, and says how they differ if they do.
    pub fn check_behaviour(&self, module: &[u8], tolerance: &str) -> Result<()> {
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, module)?;
        // Equal digests settle it with one run of the driver instead of two.
        if self
            .digest
            .get_or_init(|| digest(&self.path))
            .as_ref()
            .is_some_and(|own| digest(file.path()).as_ref() == Some(own))
        {
            return Ok(());
        }
        let mut command = Command::new(PROGRAM);
        command.arg("compare").args([&self.path, file.path()]);
        let output = command.args(["--tolerance", tolerance, "--skip-validation"]).output()?;
        let said = [output.stdout, output.stderr].concat();
        ensure!(output.status.success(), "compare: {:.400}", String::from_utf8_lossy(&said));
        Ok(())
    }
}

fn digest(module: &Path) -> Option<Vec<u8>> {
    let output =
        Command::new(PROGRAM).arg("run").arg(module).arg("--skip-validation").output().ok()?;
    output.status.success().then_some(output.stdout)
}
