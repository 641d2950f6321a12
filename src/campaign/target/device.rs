//! The stage that runs a module and compares its results.

use std::time::Duration;

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

use super::verdict::{Baseline, Failure, Verdict};
use crate::campaign::signature::{self, Kind, Signature};
use crate::ir::Module;
use crate::scene::{Device, Outcome, Settings, Tolerance};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Driver {
    pub device: Option<String>,
    pub settings: Settings,
    pub tolerance: Tolerance,
}

impl Driver {
    /// Blames the compiler only if the driver gets its input right.
    pub(super) fn run_output(
        &self,
        input: &[u8],
        output: &[u8],
        baseline: &Baseline,
        time_limit: Duration,
    ) -> Result<Verdict> {
        let Some(inputs) = &baseline.inputs else { return Ok(Verdict::Passed) };
        if let Err(error) = Module::from_bytes(output).and_then(|module| inputs.check_fit(&module))
        {
            return Ok(Verdict::Inconclusive(format!("the output cannot be run: {error:#}")));
        }
        let blame_driver = |what: &str| Verdict::Inconclusive(format!("the driver {what}"));
        Ok(match self.run(output, baseline, time_limit)? {
            Verdict::Failed(failure) if failure.signature.kind != Kind::WrongResult => {
                blame_driver(&format!("fails on the output ({})", failure.signature))
            }
            wrong @ Verdict::Failed(_) => match self.run(input, baseline, time_limit)? {
                Verdict::Passed => wrong,
                _ => blame_driver("fails on the variant even without the compiler"),
            },
            verdict => verdict,
        })
    }

    /// Runs a module on the driver alone.
    pub(crate) fn run(
        &self,
        module: &[u8],
        baseline: &Baseline,
        time_limit: Duration,
    ) -> Result<Verdict> {
        let Some(inputs) = &baseline.inputs else { return Ok(Verdict::Passed) };
        let of_log = |kind, cause: &str, log: &str| {
            let signature = Signature::of_streams(kind, cause, log, "");
            Failure::new(signature, &format!("{cause}\n{log}")).into()
        };
        Ok(match self.device().run(module, inputs, time_limit)? {
            Outcome::Finished(found) => {
                let expected = baseline.expected.as_ref();
                match expected.and_then(|expected| expected.difference(&found, self.tolerance)) {
                    None => Verdict::Passed,
                    Some(difference) => {
                        let signature =
                            Signature::vague(Kind::WrongResult, "differs from the original");
                        let log = format!("{difference}; the first is the original's");
                        Failure { computed: Some(found), ..Failure::new(signature, &log) }.into()
                    }
                }
            }
            Outcome::Crashed { cause, log } => of_log(Kind::Crash, &cause, &log),
            Outcome::Rejected { cause, log } => of_log(Kind::Rejection, &cause, &log),
            Outcome::Undefined(undefined) => Verdict::Inconclusive(undefined.message),
            Outcome::Hung => Failure::new(Signature::hang(), &Signature::hang().text).into(),
            Outcome::Unsupported(reason) => Verdict::Unsupported(signature::one_line(&reason)),
        })
    }

    pub(crate) fn device(&self) -> Box<dyn Device> {
        Box::new(crate::vulkan::Driver { wanted: self.device.clone() })
    }

    /// A command that runs the module `{}` on this driver.
    pub(crate) fn own_command(&self) -> Result<Vec<String>> {
        let program = std::env::current_exe().context("cannot find our own executable")?;
        let words = [&program.display().to_string(), "run", "{}", "--skip-validation"];
        Ok(words.map(str::to_owned).into_iter().chain(self.flags_of_run()).collect())
    }

    /// `run` compares nothing, and so takes no tolerance.
    pub(super) fn flags_of_run(&self) -> Vec<String> {
        Self { tolerance: Tolerance::DEFAULT, ..self.clone() }.flags()
    }

    /// The flags that make `compare` run a module as we do.
    pub(super) fn flags(&self) -> Vec<String> {
        let (settings, defaults) = (&self.settings, Settings::default());
        let dimensions = |sizes: &[u32], default: &[u32]| {
            (sizes != default).then(|| Vec::from_iter(sizes.iter().map(u32::to_string)).join("x"))
        };
        let is_default = self.tolerance == Tolerance::DEFAULT;
        let flags = [
            ("--device", self.device.clone()),
            ("--tolerance", (!is_default).then(|| self.tolerance.to_string())),
            ("--entry-point", settings.entry_point.clone()),
            ("--workgroups", dimensions(&settings.workgroups, &defaults.workgroups)),
            ("--size", dimensions(&settings.size, &defaults.size)),
        ];
        let constants = (settings.specialization.iter())
            .map(|(id, value)| ("--spec-constant", Some(format!("{id}={value}"))));
        let given = flags.into_iter().chain(constants);
        given.filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten().collect()
    }
}
