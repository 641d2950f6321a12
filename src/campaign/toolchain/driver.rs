//! The stage that runs a module on a Vulkan driver, and compares its results.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

use super::interpreting::results_of;
use super::{
    Baseline, Checks, Failure, Fault, Judge, Kind, Oracle, Signature, Target, Verdict, Witness,
};
use crate::ir::Module;
use crate::scene::{Device as _, Outcome, Output, Tolerance, Yardstick};
use crate::system::text::{Secrets, one_line, regex};
use crate::vulkan;

const UNLIKE_ORIGINAL: &str = "the driver does not give what it gives for the original, at";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Driver {
    pub device: Option<String>,
    pub icd: Option<PathBuf>,
    pub env: BTreeMap<String, String>,
    /// Without this, the driver compiles only what it cannot run.
    pub compile_only: bool,
    /// This takes the place of the interpreter's bounds.
    pub tolerance: Option<Tolerance>,
}

#[derive(Clone, Copy)]
pub(super) struct DriverTest<'a> {
    pub target: &'a Target,
    pub driver: &'a Driver,
    pub baseline: &'a Baseline,
    pub time_limit: Duration,
}

impl Driver {
    pub(crate) fn device(&self) -> vulkan::Driver {
        vulkan::Driver { wanted: self.device.clone(), icd: self.icd.clone(), env: self.env.clone() }
    }

    pub(super) fn description(&self) -> Result<String> {
        self.device().description()
    }

    pub(crate) fn tolerance(&self) -> Tolerance {
        self.tolerance.unwrap_or(Tolerance::DEFAULT)
    }

    /// With `anew`, no earlier test can have affected the process.
    pub(super) fn run(
        &self,
        module: &[u8],
        baseline: &Baseline,
        (checks, time_limit): (&Checks, Duration),
        anew: bool,
    ) -> Result<Outcome> {
        let inputs = baseline.inputs.as_ref().context("the module has no inputs")?;
        // Applications run without robust access, so that is the path to test wherever it is safe.
        if !checks.is_always_robust
            && matches!(results_of(module, baseline), Ok(Some(own)) if vulkan::is_defined(&own))
        {
            return self.device().run_defined(module, inputs, time_limit, anew);
        }
        match anew {
            true => self.device().run_anew(module, inputs, time_limit),
            false => self.device().run(module, inputs, time_limit),
        }
    }
}

impl DriverTest<'_> {
    fn oracle(self) -> Oracle {
        self.baseline.oracle(Some(self.driver))
    }

    fn only_compiles(self) -> bool {
        self.driver.compile_only || self.baseline.is_only_compiled || self.baseline.inputs.is_none()
    }

    /// Runs a variant, or an original.
    pub(super) fn run(self, module: &[u8]) -> Result<Verdict> {
        let verdict = self.run_twice_if_it_fails(module)?;
        // Wherever the interpreter can, it rules out that the failure is ours.
        if matches!(verdict, Verdict::Failed(_))
            && !self.only_compiles()
            && let Err(ours @ Verdict::NoAnswer { fault: Fault::Ours, .. }) =
                results_of(module, self.baseline)
        {
            return Ok(ours);
        }
        Ok(verdict)
    }

    fn run_twice_if_it_fails(self, module: &[u8]) -> Result<Verdict> {
        if self.only_compiles() {
            return self.compile(module);
        }
        let verdict = self.run_and_compare(module, false)?;
        let Verdict::Failed(failure) = &verdict else { return Ok(verdict) };
        if failure.computed.is_none() {
            return self.blame_ending(module, verdict);
        }
        Ok(match self.run_and_compare(module, true)? {
            Verdict::Passed(_) => {
                Verdict::no_answer(format!("{}: wrong result", vulkan::NOT_AGAIN))
            }
            Verdict::Failed(again) if again.computed.is_none() => verdict,
            again => again,
        })
    }

    /// Runs a compiler's output. By a tolerance, the compiler is blamed if the driver gets its input
    /// right. The interpreter, though, has passed the output already, so the driver is to blame.
    pub(super) fn run_output(self, input: &[u8], output: &[u8]) -> Result<Verdict> {
        let (oracle, inputs) = (self.oracle(), self.baseline.inputs.as_ref());
        let fit = inputs.map(|inputs| inputs.check_fit(&Module::from_bytes(output)?));
        let verdict = match fit {
            _ if self.only_compiles() || oracle == Oracle::None => self.compile(output)?,
            Some(Err(error)) => Verdict::no_answer(format!("the output cannot be run: {error:#}")),
            _ => self.run_twice_if_it_fails(output)?,
        };
        Ok(match verdict {
            // The compiler has been tested without the driver.
            Verdict::Skipped(_) if oracle == Oracle::Interpreter => Verdict::Passed(Vec::new()),
            Verdict::Failed(mut wrong) if wrong.computed.is_some() => {
                if oracle == Oracle::Interpreter {
                    wrong.signature.text = Signature::DRIVERS_FAULT.to_owned();
                    return Ok(Verdict::Failed(wrong));
                }
                match self.run(input)? {
                    Verdict::Passed(_) => Verdict::Failed(wrong),
                    ours @ Verdict::NoAnswer { fault: Fault::Ours, .. } => ours,
                    _ => Verdict::no_answer("the driver fails on the variant without the compiler"),
                }
            }
            verdict => verdict,
        })
    }

    /// A driver's compiler must take any valid module, but only a defined one must run to its end.
    fn blame_ending(self, module: &[u8], verdict: Verdict) -> Result<Verdict> {
        if let in_compiling @ Verdict::Failed(_) = self.compile(module)? {
            return Ok(in_compiling);
        }
        Ok(match results_of(module, self.baseline) {
            Ok(Some(own)) if !own.may_be_undefined() => verdict,
            _ => Verdict::no_answer("the driver fails while it runs what may be undefined"),
        })
    }

    fn compile(self, module: &[u8]) -> Result<Verdict> {
        // A compiler or the reducer may have removed a specialization constant.
        let settings = &self.target.checks.settings;
        let fitted = Module::from_bytes(module).map(|module| settings.fitted_to(&module));
        let settings = fitted.as_ref().unwrap_or(settings);
        let outcome = self.driver.device().compile(module, settings, self.time_limit)?;
        Ok(self.judge_ending(outcome, Witness::DriverCompiler))
    }

    fn run_and_compare(self, module: &[u8], anew: bool) -> Result<Verdict> {
        Ok(
            match self.driver.run(
                module,
                self.baseline,
                (&self.target.checks, self.time_limit),
                anew,
            )? {
                Outcome::Finished(found) => {
                    let remark = remark(&found.log);
                    match self.compare(module, found) {
                        passed @ Verdict::Passed(_) => remark.unwrap_or(passed),
                        verdict => verdict,
                    }
                }
                Outcome::Unsupported(_) => self.compile(module)?,
                other => self.judge_ending(other, Witness::Driver),
            },
        )
    }

    fn compare(self, module: &[u8], found: Output) -> Verdict {
        let Baseline { right, driven, .. } = self.baseline;
        let objection = match (self.oracle(), right, driven) {
            (Oracle::Interpreter, Some(right), _) => {
                match self.objection_by_bounds(right, &found) {
                    None => None,
                    Some(_) => match results_of(module, self.baseline) {
                        Ok(own) => own.and_then(|own| self.objection_by_bounds(&own, &found)),
                        Err(verdict) => return verdict,
                    },
                }
            }
            (Oracle::Tolerance, _, Some(driven)) => {
                let tolerance = self.driver.tolerance();
                let what = format!("beyond the tolerance ({tolerance}), {UNLIKE_ORIGINAL}");
                let difference = driven.difference(&found, tolerance);
                difference.map(|how| (Witness::Driver, format!("{what} {}", how.in_plain_words())))
            }
            _ => return Verdict::Passed(vec![Judge::DriverCompiler, Judge::DriverRun]),
        };
        let Some((witness, log)) = objection else {
            return Verdict::Passed(vec![
                Judge::DriverCompiler,
                Judge::DriverRun,
                Judge::DriverResults,
            ]);
        };
        let failure = Failure::new(witness, Signature::wrong_result(), &log);
        Verdict::of(Failure { computed: Some(found), ..failure }, &[])
    }

    /// What a device may choose, such as its subgroups, it must choose alike for every module.
    fn objection_by_bounds(self, right: &Output, found: &Output) -> Option<(Witness, String)> {
        if let Some(how) = right.check(found) {
            let log = format!("the driver is wrong at {}", how.in_plain_words());
            return Some((Witness::DriverAndInterpreter, log));
        }
        let how = self.baseline.driven.as_ref()?.difference(found, Yardstick::Bounds(right))?;
        Some((Witness::Driver, format!("{UNLIKE_ORIGINAL} {}", how.in_plain_words())))
    }

    /// Judges an outcome that has no results to compare.
    fn judge_ending(self, outcome: Outcome, witness: Witness) -> Verdict {
        let log = Secrets::among(&self.driver.env).hide(outcome.log());
        let (mut signature, cause) = match &outcome {
            Outcome::Finished(_) | Outcome::Compiled { .. } => {
                return remark(&log).unwrap_or(Verdict::Passed(vec![Judge::DriverCompiler]));
            }
            Outcome::Unsupported(reason) => return Verdict::Skipped(one_line(reason)),
            Outcome::Undefined(_) => return Verdict::no_answer(outcome),
            Outcome::Crashed { cause, .. } => {
                (Signature::of_driver(Kind::Crash, cause, &log), cause.clone())
            }
            Outcome::Rejected { cause, .. } => {
                (Signature::of_driver(Kind::Rejection, cause, &log), cause.clone())
            }
            Outcome::Hung { during, .. } => {
                (Signature::hang(), format!("{}, while {during}", Signature::hang().text))
            }
        };
        if witness == Witness::DriverCompiler {
            signature = signature.in_compiling();
        }
        Verdict::of(Failure::new(witness, signature, &format!("{cause}\n{log}")), &[])
    }
}

/// A test that broke a rule of Vulkan, or failed at its first attempt, is no clean pass.
fn remark(log: &str) -> Option<Verdict> {
    if let Some(rule) = regex!(r"VUID-[\w-]+").find(log) {
        return Some(Verdict::no_answer(format!("the validation layer reports {}", rule.as_str())));
    }
    log.lines().find(|line| line.starts_with(vulkan::NOT_AGAIN)).map(Verdict::no_answer)
}
