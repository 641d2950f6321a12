//! Comparing variants with their originals on a Vulkan driver, through the program.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};

use anyhow::{Result, ensure};

const PROGRAM: &str = env!("CARGO_BIN_EXE_spirv-fuzz");

/// Runs the original and a variant, and says how they differ if they do.
pub fn check_behaviour(original: &Path, variant: &[u8], tolerance: &str) -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, variant)?;
    // Equal digests settle it with one run of the driver instead of two.
    let expected = remembered_digest(original);
    if expected.is_some() && digest(file.path()) == expected {
        return Ok(());
    }
    let mut command = Command::new(PROGRAM);
    command.arg("compare").args([original, file.path()]);
    let output = command.args(["--tolerance", tolerance, "--skip-validation"]).output()?;
    let said = [output.stdout, output.stderr].concat();
    ensure!(output.status.success(), "compare: {:.400}", String::from_utf8_lossy(&said));
    Ok(())
}

/// What `run` prints, unless it fails.
type Digest = Option<Vec<u8>>;

fn digest(module: &Path) -> Digest {
    let output =
        Command::new(PROGRAM).arg("run").arg(module).arg("--skip-validation").output().ok()?;
    output.status.success().then_some(output.stdout)
}

fn remembered_digest(original: &Path) -> Digest {
    static DIGESTS: LazyLock<Mutex<HashMap<PathBuf, Digest>>> = LazyLock::new(Mutex::default);
    DIGESTS.lock().unwrap().entry(original.to_owned()).or_insert_with(|| digest(original)).clone()
}
