//! The stage that runs a module on a Vulkan driver, and compares its results.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::baseline::{Baseline, Oracle};
use super::interpreting::results_of;
use super::verdict::{Failure, Verdict, Witness};
use crate::campaign::signature::{self, Kind, Signature, regex};
use crate::ir::Module;
use crate::scene::{Device as _, Inputs, Outcome, Output, Settings, Tolerance, Yardstick};
use crate::vulkan;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Driver {
    pub device: Option<String>,
    pub icd: Option<PathBuf>,
    pub env: BTreeMap<String, String>,
    /// Without it, the driver compiles only what it cannot run.
    pub compile_only: bool,
    /// In place of the interpreter's bounds.
    pub tolerance: Option<Tolerance>,
}

/// One test on a driver.
#[derive(Clone, Copy)]
pub(super) struct Trial<'a> {
    pub driver: &'a Driver,
    pub baseline: &'a Baseline,
    pub settings: &'a Settings,
    pub oracle: Oracle,
    pub time_limit: Duration,
}

impl Driver {
    pub(crate) fn device(&self) -> vulkan::Driver {
        vulkan::Driver { wanted: self.device.clone(), icd: self.icd.clone(), env: self.env.clone() }
    }

    /// Whether it is meant to run any, and can.
    pub(super) fn runs_modules(&self) -> Result<bool> {
        Ok(!self.compile_only && self.device().executes()?)
    }

    pub(super) fn description(&self) -> Result<String> {
        self.device().description()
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
        let inputs = self.inputs().filter(|_| self.oracle != Oracle::None);
        let Some(inputs) = inputs else {
            return Ok(match self.compile(output)? {
                Verdict::Unsupported(_) if self.oracle == Oracle::Interpreter => Verdict::Passed,
                verdict => verdict,
            });
        };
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

    /// `None` if nothing is to run.
    fn inputs(&self) -> Option<&Inputs> {
        let runs = !self.driver.compile_only && !self.baseline.is_only_compiled;
        self.baseline.inputs.as_ref().filter(|_| runs)
    }

    fn compile(self, module: &[u8]) -> Result<Verdict> {
        // A compiler or the reducer may have removed a specialization constant.
        let fitted = Module::from_bytes(module).map(|module| self.settings.fitted_to(&module));
        let settings = fitted.as_ref().unwrap_or(self.settings);
        let outcome = self.driver.device().compile(module, settings, self.time_limit)?;
        Ok(judge_ending(outcome, Witness::DriverCompiler))
    }

    fn run_and_compare(self, module: &[u8]) -> Result<Verdict> {
        let Some(inputs) = self.inputs() else { return self.compile(module) };
        let judge = |outcome| match outcome {
            Outcome::Finished(found) => {
                let remark = remark(&found.log);
                match self.compare(module, found) {
                    Verdict::Passed => remark,
                    verdict => verdict,
                }
            }
            other => judge_ending(other, Witness::Driver),
        };
        let device = self.driver.device();
        Ok(match judge(device.run(module, inputs, self.time_limit)?) {
            Verdict::Failed(failure) if failure.computed.is_some() => {
                match judge(device.run_anew(module, inputs, self.time_limit)?) {
                    Verdict::Passed => {
                        Verdict::Inconclusive(format!("{}: wrong result", vulkan::NOT_AGAIN))
                    }
                    verdict => verdict,
                }
            }
            verdict => verdict,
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

/// For an outcome that has no results to compare.
fn judge_ending(outcome: Outcome, witness: Witness) -> Verdict {
    let (signature, log) = match &outcome {
        Outcome::Finished(_) | Outcome::Compiled { .. } => return remark(outcome.log()),
        Outcome::Unsupported(reason) => return Verdict::Unsupported(signature::one_line(reason)),
        Outcome::Undefined(_) => return Verdict::Inconclusive(outcome.to_string()),
        Outcome::Crashed { cause, log } => {
            (Signature::of_driver(Kind::Crash, cause, log), format!("{cause}\n{log}"))
        }
        Outcome::Rejected { cause, log } => {
            (Signature::of_driver(Kind::Rejection, cause, log), format!("{cause}\n{log}"))
        }
        Outcome::Hung { during, log } => {
            (Signature::hang(), format!("{}, while {during}\n{log}", Signature::hang().text))
        }
    };
    let signature =
        if witness == Witness::DriverCompiler { signature.in_compiling() } else { signature };
    Failure::new(witness, signature, &log).into()
}

/// A test that broke a rule of Vulkan, or failed at its first attempt, is no clean pass.
fn remark(log: &str) -> Verdict {
    if let Some(rule) = regex!(r"VUID-[\w-]+").find(log) {
        return Verdict::Inconclusive(format!("the validation layer reports {}", rule.as_str()));
    }
    let second_attempt = log.lines().find(|line| line.starts_with(vulkan::NOT_AGAIN));
    second_attempt.map_or(Verdict::Passed, |line| Verdict::Inconclusive(line.to_owned()))
}
