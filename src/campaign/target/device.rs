//! The stage that runs a module on a Vulkan driver, and compares its results.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::baseline::{Baseline, Oracle};
use super::interpreting::results_of;
use super::verdict::{Failure, Verdict, Witness};
use crate::campaign::signature::{self, Kind, Signature};
use crate::ir::Module;
use crate::scene::{Device, Outcome, Output, Tolerance, Yardstick};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Driver {
    pub device: Option<String>,
    /// In place of the interpreter's bounds.
    pub tolerance: Option<Tolerance>,
}

/// One test on a driver.
#[derive(Clone, Copy)]
pub(super) struct Trial<'a> {
    pub driver: &'a Driver,
    pub baseline: &'a Baseline,
    pub oracle: Oracle,
    pub time_limit: Duration,
}

impl Driver {
    pub(crate) fn device(&self) -> Box<dyn Device> {
        Box::new(crate::vulkan::Driver { wanted: self.device.clone() })
    }

    pub(crate) fn tolerance(&self) -> Tolerance {
        self.tolerance.unwrap_or(Tolerance::DEFAULT)
    }
}

impl Trial<'_> {
    /// Runs a variant, or an original.
    pub(super) fn run(self, module: &[u8]) -> Result<Verdict> {
        let verdict = self.run_and_compare(module)?;
        // Wherever the interpreter can, it rules out that the failure is ours.
        let is_checked = self.oracle == Oracle::Interpreter
            && matches!(&verdict, Verdict::Failed(f) if f.computed.is_some());
        if matches!(verdict, Verdict::Failed(_))
            && !is_checked
            && let Err(unsound @ Verdict::Unsound(_)) = results_of(module, self.baseline)
        {
            return Ok(unsound);
        }
        Ok(verdict)
    }

    /// Runs a compiler's output. By a tolerance, the compiler is blamed if the driver gets its input
    /// right. The interpreter, though, has passed the output already, so the driver is to blame.
    pub(super) fn run_output(self, input: &[u8], output: &[u8]) -> Result<Verdict> {
        let Baseline { inputs: Some(inputs), .. } = self.baseline else {
            return Ok(Verdict::Passed);
        };
        if self.oracle == Oracle::None {
            return Ok(Verdict::Passed);
        }
        if let Err(error) = Module::from_bytes(output).and_then(|module| inputs.check_fit(&module))
        {
            return Ok(Verdict::Inconclusive(format!("the output cannot be run: {error:#}")));
        }
        let blame_driver = |what: &str| Verdict::Inconclusive(format!("the driver {what}"));
        Ok(match self.run_and_compare(output)? {
            Verdict::Unsupported(_) if self.oracle == Oracle::Interpreter => Verdict::Passed,
            Verdict::Failed(failure) if failure.signature.kind != Kind::WrongResult => {
                blame_driver(&format!("fails on the output ({})", failure.signature))
            }
            Verdict::Failed(mut failure) if self.oracle == Oracle::Interpreter => {
                failure.signature.text = "the driver gets a correct output wrong".to_owned();
                Verdict::Failed(failure)
            }
            wrong @ Verdict::Failed(_) => {
                match (results_of(input, self.baseline), self.run_and_compare(input)?) {
                    (Err(unsound @ Verdict::Unsound(_)), _) => unsound,
                    (_, Verdict::Passed) => wrong,
                    _ => blame_driver("fails on the variant even without the compiler"),
                }
            }
            verdict => verdict,
        })
    }

    fn run_and_compare(self, module: &[u8]) -> Result<Verdict> {
        let Some(inputs) = &self.baseline.inputs else { return Ok(Verdict::Passed) };
        let of_log = |kind, cause: &str, log: &str| {
            let signature = Signature::of_streams(kind, cause, log, "");
            Failure::new(Witness::Driver, signature, &format!("{cause}\n{log}")).into()
        };
        Ok(match self.driver.device().run(module, inputs, self.time_limit)? {
            Outcome::Finished(found) => self.compare(module, found),
            Outcome::Crashed { cause, log } => of_log(Kind::Crash, &cause, &log),
            Outcome::Rejected { cause, log } => of_log(Kind::Rejection, &cause, &log),
            Outcome::Hung => {
                Failure::new(Witness::Driver, Signature::hang(), &Signature::hang().text).into()
            }
            Outcome::Unsupported(reason) => Verdict::Unsupported(signature::one_line(&reason)),
            undefined @ Outcome::Undefined(_) => Verdict::Inconclusive(undefined.to_string()),
        })
    }

    fn compare(self, module: &[u8], found: Output) -> Verdict {
        let Baseline { right, driven, .. } = self.baseline;
        let objection = match (self.oracle, right, driven) {
            (Oracle::Interpreter, Some(right), _) => {
                if self.objection_by_bounds(right, &found).is_none() {
                    return Verdict::Passed;
                }
                match results_of(module, self.baseline) {
                    Ok(own) => own.and_then(|own| self.objection_by_bounds(&own, &found)),
                    Err(verdict) => return verdict,
                }
            }
            (Oracle::Tolerance, _, Some(driven)) => {
                let tolerance = self.driver.tolerance();
                let what =
                    format!("on the driver, the original against this module, within {tolerance}");
                driven
                    .difference(&found, tolerance)
                    .map(|how| (Witness::Driver, format!("{what}: {how}")))
            }
            _ => None,
        };
        objection.map_or(Verdict::Passed, |(witness, log)| {
            Failure {
                computed: Some(found),
                ..Failure::new(witness, Signature::wrong_result(), &log)
            }
            .into()
        })
    }

    /// What a device may choose, such as its subgroups, it must choose alike for every module.
    fn objection_by_bounds(self, right: &Output, found: &Output) -> Option<(Witness, String)> {
        if let Some(how) = right.check(found) {
            return Some((
                Witness::DriverAndInterpreter,
                format!("the interpreter against the driver: {how}"),
            ));
        }
        let how = self.baseline.driven.as_ref()?.difference(found, Yardstick::Bounds(right))?;
        Some((Witness::Driver, format!("on the driver, the original against this module: {how}")))
    }
}
