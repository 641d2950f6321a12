//! The stage that runs a module and compares its results.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::verdict::{Baseline, Failure, Verdict, failed};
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
        let Some((inputs, _)) = &baseline.results else { return Ok(Verdict::Passed) };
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
        let Some((inputs, expected)) = &baseline.results else {
            return Ok(Verdict::Passed);
        };
        let of_log = |kind, cause: &str, log: &str| {
            failed(Signature::of_streams(kind, cause, log, ""), format!("{cause}\n{log}"))
        };
        Ok(match self.device().run(module, inputs, time_limit)? {
            Outcome::Finished(found) => match expected.difference(&found, self.tolerance) {
                None => Verdict::Passed,
                Some(difference) => Verdict::Failed(Failure {
                    signature: Signature::vague(Kind::WrongResult, "differs from the original"),
                    log: difference.to_string(),
                    computed: Some(found),
                }),
            },
            Outcome::Crashed { cause, log } => of_log(Kind::Crash, &cause, &log),
            Outcome::Rejected { cause, log } => of_log(Kind::Rejection, &cause, &log),
            Outcome::Hung => failed(Signature::hang(), Signature::hang().text),
            Outcome::Unsupported(reason) => Verdict::Unsupported(signature::one_line(&reason)),
        })
    }

    pub(crate) fn device(&self) -> Box<dyn Device> {
        Box::new(crate::vulkan::Driver { wanted: self.device.clone() })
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
