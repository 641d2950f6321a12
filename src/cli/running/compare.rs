//! `spirv-fuzz compare`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result, bail, ensure};

use super::{FINDING, RunOptions, Subject, has_extension, show_log};
use crate::cli::console;
use crate::scene::{Outcome, Output, Tolerance};
use crate::system::files;

/// The exit status when A disagrees with itself.
const UNSTABLE: u8 = 3;
/// A race may show only now and then, so A gets this many more runs before B is blamed.
const CONFIRMING_RUNS: usize = 3;

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if they agree; 2 if they differ, or only B crashes, hangs \
    or is rejected; 3 if A disagrees with itself; 1 on error.")]
pub(in crate::cli) struct Args {
    /// The original, which decides the inputs of both
    a: PathBuf,
    /// The variant
    b: PathBuf,
    /// How far floats and colours may differ: absolutely up to 1, relatively above; 0 is bit for bit
    #[arg(long, value_name = "T", default_value_t = Tolerance::DEFAULT)]
    tolerance: Tolerance,
    /// Saves a picture that is red where the images differ
    #[arg(short, long, value_name = "FILE.png")]
    output: Option<PathBuf>,
    #[command(flatten)]
    options: RunOptions,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        if let Some(path) = &self.output {
            ensure!(has_extension(path, "png"), "the output '{}' must end in .png", path.display());
        }
        let validator = self.options.validation.validator();
        let a = Subject::load(&self.a, validator.as_ref())?;
        let b = Subject::load(&self.b, validator.as_ref())?;
        let inputs = a.inputs(&self.options.inputs.settings())?;
        inputs.check_fit(&b.module).with_context(|| {
            format!("{} on the inputs of '{}'", b.cannot_run(), self.a.display())
        })?;
        let device = &self.options.device;

        let first = a.run(device, &inputs)?;
        let rerun = || anyhow::Ok(self.disagreement(&first, &a.run(device, &inputs)?));
        if let Some(how) = rerun()? {
            return self.unstable(&how);
        }
        let Outcome::Finished(expected) = &first else {
            show_log(&first);
            bail!("'{}' itself fails ({first}), so there is nothing to compare", self.a.display());
        };
        let second = b.run(device, &inputs)?;
        let disagreement = self.disagreement(&first, &second);
        if disagreement.is_some() {
            for _ in 0..CONFIRMING_RUNS {
                if let Some(how) = rerun()? {
                    return self.unstable(&how);
                }
            }
        }
        show_log(&second);
        if let Outcome::Finished(found) = &second {
            self.save_difference(expected, found)?;
        }
        if expected.is_empty() {
            console::note("the shader has no buffer or image to write to");
        }
        match disagreement {
            Some(how) => console::print(&format!("different: {how}\n")).map(|()| FINDING.into()),
            None => console::print("same\n").map(|()| ExitCode::SUCCESS),
        }
    }

    /// Two failures agree, whatever their kinds.
    fn disagreement(&self, first: &Outcome, second: &Outcome) -> Option<String> {
        match (first, second) {
            (Outcome::Finished(first), Outcome::Finished(second)) => {
                first.difference(second, self.tolerance).map(|found| found.to_string())
            }
            (Outcome::Finished(_), failure) | (failure, Outcome::Finished(_)) => {
                Some(failure.to_string())
            }
            _ => None,
        }
    }

    fn unstable(&self, how: &str) -> Result<ExitCode> {
        console::print(&format!(
            "unstable: '{}' disagrees with itself: {how}\n",
            self.a.display()
        ))?;
        Ok(UNSTABLE.into())
    }

    fn save_difference(&self, expected: &Output, found: &Output) -> Result<()> {
        let Some(path) = &self.output else { return Ok(()) };
        match expected.difference_png(found, self.tolerance)? {
            Some(picture) => files::write_atomically(path, &picture)?,
            None => console::note("the shader writes no image, so no picture is saved"),
        }
        Ok(())
    }
}
