//! `spirv-fuzz compare`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result, bail, ensure};

use super::{FINDING, RunOptions, Subject, UNRELIABLE, has_extension, show_log};
use crate::cli::console;
use crate::interpreter::{Interpreter, Judgement, MAX_STEPS, interpret, judge};
use crate::scene::{Inputs, Outcome, Output, Tolerance, Yardstick};
use crate::system::companions::Companions;
use crate::system::files;

/// A race may show only now and then, so A gets this many more runs before B is blamed.
const CONFIRMING_RUNS: usize = 3;

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 if they agree; 2 if they differ, or only B crashes, hangs, \
    is rejected or is undefined; 3 if A disagrees with itself, or is undefined on the interpreter; \
    1 on error."
)]
pub(in crate::cli) struct Args {
    /// The original, which decides the inputs of both
    a: PathBuf,
    /// The variant
    b: PathBuf,
    /// How far floats and colours may differ: absolutely up to 1, relatively above; 0 is bit for
    /// bit, and `relative` is 0.5% with a floor near zero [default: as far as Vulkan allows, or
    /// `relative` where the interpreter cannot tell]
    #[arg(long, value_name = "T")]
    tolerance: Option<Tolerance>,
    /// Run A there, and only B on the device, to see whether a driver gets B right
    #[arg(long, value_name = "DEVICE", value_parser = [Interpreter::NAME], conflicts_with = "tolerance")]
    reference: Option<String>,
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
        let mut a = Subject::load(&self.a, validator.as_ref())?;
        let mut b = Subject::load(&self.b, validator.as_ref())?;
        if let Some(validator) = &validator {
            b.check_layout_as(&a, validator)?;
        }
        if let Some(renamed) = b.module.with_entry_point_of(&a.module) {
            (b.module, b.bytes) = (crate::ir::Module::from_bytes(&renamed)?, renamed);
        }
        let inputs = a.inputs(&self.options.inputs)?;
        if self.output.is_some() {
            // B runs on A's inputs, but its own textures are no more ours to replace.
            _ = Companions::read(&self.b).and_then(|it| it.scene.map(|it| it.parse()).transpose());
        }
        self.options.check_output(self.output.as_deref())?;
        inputs.check_fit(&b.module).with_context(|| {
            format!("{} on the inputs of '{}'", b.cannot_run(), self.a.display())
        })?;
        match self.options.device.is_interpreter() {
            true => self.on_interpreter(&a, &b, &inputs),
            false if self.reference.is_some() => self.against_interpreter(&a, &mut b, &inputs),
            false => self.on_driver(&mut a, &mut b, &inputs),
        }
    }

    fn on_interpreter(&self, a: &Subject, b: &Subject, inputs: &Inputs) -> Result<ExitCode> {
        let expected = match a.run(&self.options.device, inputs)? {
            Outcome::Finished(output) => output,
            undefined => {
                return console::print(&format!("{undefined}\n")).map(|()| UNRELIABLE.into());
            }
        };
        let judgement = judge(&expected, &b.module, inputs);
        let disagreement = match &judgement {
            Judgement::Unknown(reason) => bail!("{}: {reason}", b.cannot_run()),
            Judgement::Same(found) | Judgement::Different(found, _) => {
                let yardstick = self.tolerance.map_or(Yardstick::First, Yardstick::from);
                self.save_difference(&expected, found, yardstick)?;
                let is_open = |&place: &_| {
                    !expected.allowed_here(place).is_pinned()
                        || !found.allowed_here(place).is_pinned()
                };
                if self.tolerance.is_none() {
                    note_open(expected.places().filter(is_open).count(), &expected);
                }
                expected.difference(found, yardstick).map(|difference| difference.to_string())
            }
            _ => judgement.objection(),
        };
        conclude(&expected, disagreement)
    }

    fn against_interpreter(
        &self,
        a: &Subject,
        b: &mut Subject,
        inputs: &Inputs,
    ) -> Result<ExitCode> {
        let expected = match interpret(&a.module, inputs) {
            Outcome::Finished(output) => output,
            Outcome::Unsupported(reason) => bail!("{}: {reason}", a.cannot_run()),
            undefined => {
                return console::print(&format!("{undefined}\n")).map(|()| UNRELIABLE.into());
            }
        };
        b.interpret(inputs, MAX_STEPS);
        let outcome = b.run(&self.options.device, inputs)?;
        show_log(&outcome);
        let Outcome::Finished(found) = &outcome else {
            return conclude(&expected, Some(outcome.to_string()));
        };
        self.save_difference(&expected, found, Yardstick::First)?;
        note_open(expected.open_count(), &expected);
        conclude(&expected, expected.check(found).map(|difference| difference.to_string()))
    }

    fn on_driver(&self, a: &mut Subject, b: &mut Subject, inputs: &Inputs) -> Result<ExitCode> {
        let device = &self.options.device;
        let interpreted = self.tolerance.is_none().then(|| a.interpret(inputs, MAX_STEPS));
        if interpreted.is_none() {
            a.interpret_if_cheap(inputs);
        }
        // Beside an original that needs robust access, B gets it too.
        if a.is_defined {
            b.interpret(inputs, MAX_STEPS);
        }
        let first = a.run(device, inputs)?;
        let bounds = interpreted.as_ref().and_then(Outcome::output);
        let tolerance = self.tolerance.unwrap_or(Tolerance::DEFAULT);
        let yardstick = bounds.map_or(tolerance.into(), Yardstick::Bounds);

        if let Some(how) = disagreement(&first, &a.run(device, inputs)?, yardstick) {
            return self.unstable(&how);
        }
        let Outcome::Finished(expected) = &first else {
            show_log(&first);
            bail!("'{}' itself fails ({first}), so there is nothing to compare", self.a.display());
        };
        let second = b.run_anew(device, inputs)?;
        let difference = disagreement(&first, &second, yardstick);
        if difference.is_some() {
            for _ in 0..CONFIRMING_RUNS {
                if let Some(how) = disagreement(&first, &a.run_anew(device, inputs)?, yardstick) {
                    return self.unstable(&how);
                }
            }
        }
        show_log(&first);
        show_log(&second);
        if let Outcome::Finished(found) = &second {
            self.save_difference(expected, found, yardstick)?;
        }
        if let Some(interpreted) = &interpreted {
            self.note_bounds(interpreted, expected);
        }
        conclude(expected, difference)
    }

    /// Says what the interpreter added to a comparison on a driver.
    fn note_bounds(&self, interpreted: &Outcome, on_driver: &Output) {
        let a = self.a.display();
        let Some(bounds) = interpreted.output() else {
            return console::note(format_args!(
                "compared with a tolerance of 0.5%, as '{a}' is {interpreted}"
            ));
        };
        note_open(
            bounds.places().filter(|&place| !bounds.allowed_here(place).is_pinned()).count(),
            bounds,
        );
        if let Some(difference) = bounds.check(on_driver) {
            console::warning(format_args!("the driver gets '{a}' itself wrong: {difference}"));
        }
    }

    fn unstable(&self, how: &str) -> Result<ExitCode> {
        console::print(&format!(
            "unstable: '{}' disagrees with itself: {how}\n",
            self.a.display()
        ))?;
        Ok(UNRELIABLE.into())
    }

    fn save_difference(
        &self,
        expected: &Output,
        found: &Output,
        yardstick: Yardstick,
    ) -> Result<()> {
        let Some(path) = &self.output else { return Ok(()) };
        match expected.difference_png(found, yardstick)? {
            Some(picture) => files::write_atomically(path, &picture)?,
            None => console::note("the shader writes no image, so no picture is saved"),
        }
        Ok(())
    }
}

/// Two failures agree, whatever their kinds.
fn disagreement(first: &Outcome, second: &Outcome, yardstick: Yardstick) -> Option<String> {
    match (first, second) {
        (Outcome::Finished(first), Outcome::Finished(second)) => {
            first.difference(second, yardstick).map(|found| found.to_string())
        }
        (Outcome::Finished(_), failure) | (failure, Outcome::Finished(_)) => {
            Some(failure.to_string())
        }
        _ => None,
    }
}

fn note_open(open: usize, output: &Output) {
    match open {
        0 => {}
        _ if open == output.len() => {
            console::warning(format_args!("all {open} results are open, so none was compared"))
        }
        _ => console::note(format_args!(
            "{open} of {} results are open, and were left out",
            output.len()
        )),
    }
}

fn conclude(expected: &Output, disagreement: Option<String>) -> Result<ExitCode> {
    if expected.is_empty() {
        console::note("the shader has no buffer or image to write to");
    }
    match disagreement {
        Some(how) => console::print(&format!("different: {how}\n")).map(|()| FINDING.into()),
        None => console::print("same\n").map(|()| ExitCode::SUCCESS),
    }
}
