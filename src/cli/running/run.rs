//! `spirv-fuzz run`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result, ensure};

use super::{FINDING, RunOptions, Subject, UNRELIABLE, has_extension, show_log};
use crate::cli::{console, output};
use crate::scene::{Outcome, Output};
use crate::system::variant_files::{Kept, Writer};

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 if it ran, or compiled; 2 if the driver crashed, hung or rejected the \
    module; 3 if the interpreter finds it undefined; 1 on any other error."
)]
pub(in crate::cli) struct Args {
    /// A compute, fragment or vertex shader; its inputs come from the facts, job or scene file beside it
    module: PathBuf,
    /// Saves the results as FILE.json, or the picture as FILE.png
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Has the driver build a pipeline, and runs nothing; this takes a shader of any stage
    #[arg(long, conflicts_with = "output")]
    compile_only: bool,
    #[command(flatten)]
    options: RunOptions,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        if let Some(path) = &self.output {
            let is_known = has_extension(path, "png") || has_extension(path, "json");
            ensure!(is_known, "the output '{}' must end in .png or .json", path.display());
        }
        let mut subject =
            Subject::load(&self.module, self.options.validation.validator().as_ref())?;
        let RunOptions { device, inputs, .. } = &self.options;
        let outcome = match self.compile_only {
            true => subject.compile(device, inputs)?,
            false => {
                let inputs = subject.inputs(inputs)?;
                self.options.check_output(self.output.as_deref())?;
                if !device.is_interpreter() {
                    subject.interpret_if_cheap(&inputs);
                }
                subject.run(device, &inputs)?
            }
        };
        show_log(&outcome);
        console::print(&format!("{outcome}\n"))?;
        if let Some(output) = outcome.output() {
            if output.is_empty() {
                console::note("the shader has no buffer or image to write to");
            } else if self.options.device.is_interpreter() {
                console::note(format_args!(
                    "{} of {} results are open",
                    output.open_count(),
                    output.len()
                ));
            }
            if output.is_flat() {
                console::warning(format_args!("its {}", Output::FLAT));
            }
            if let Some(path) = &self.output {
                output::report(save(output, path)?);
            }
        }
        Ok(match outcome {
            Outcome::Finished(_) | Outcome::Compiled { .. } => ExitCode::SUCCESS,
            Outcome::Undefined(_) => UNRELIABLE.into(),
            _ => FINDING.into(),
        })
    }
}

fn save(output: &Output, path: &Path) -> Result<Option<Kept>> {
    if has_extension(path, "json") {
        return Writer::default().stream(path, |file| output.write_json(file));
    }
    let picture = output.to_png()?.with_context(|| {
        format!("cannot write '{}': the shader writes no image; use .json", path.display())
    })?;
    Writer::default().write(path, &picture)
}
