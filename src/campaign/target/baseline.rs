//! What modules are held to: the results of their original, by the best judge that can run it.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::{Driver, Target};
use crate::ReduceOptions;
use crate::campaign::signature::{Kind, Signature};
use crate::interpreter::interpret;
use crate::ir::Module;
use crate::proto::FactSequence;
use crate::scene::setup::Work;
use crate::scene::{Device as _, Inputs, Outcome, Output, Settings};

#[derive(Default)]
pub(crate) struct Baseline {
    /// The original is valid for Vulkan, so its variants must be.
    pub is_for_vulkan: bool,
    /// Without these, no module is run.
    pub inputs: Option<Inputs>,
    /// What the interpreter says that the original must compute.
    pub right: Option<Output>,
    /// What the driver computed for it.
    pub driven: Option<Output>,
    /// Why the interpreter has no say, if it was asked.
    pub doubt: Option<Doubt>,
    /// The driver is not to run the original, or cannot.
    pub is_only_compiled: bool,
    pub(super) original: Vec<u8>,
}

pub(crate) enum Doubt {
    Undefined(String),
    CannotRun(String),
}

/// What decides whether results are wrong. This is a part of the stored state.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Oracle {
    Interpreter,
    /// The driver's results for the original, within a tolerance.
    Tolerance,
    None,
}

impl std::fmt::Display for Oracle {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Self::Interpreter => "checked by the interpreter",
            Self::Tolerance => "compared with the driver's for the original, within a tolerance",
            Self::None => "not checked",
        })
    }
}

/// Of the scene. With one invocation, a module needs no index to keep its results apart.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Scale {
    #[default]
    Full,
    OneWorkgroup,
    OnePixel,
}

impl Baseline {
    pub(crate) fn least_scale(&self) -> Scale {
        match self.inputs.as_ref().map(|inputs| &inputs.scene.work) {
            Some(Work::Dispatch { .. }) => Scale::OneWorkgroup,
            Some(Work::Draw(_)) => Scale::OnePixel,
            _ => Scale::Full,
        }
    }

    pub(crate) fn is_original(&self, module: &[u8]) -> bool {
        self.original == module
    }

    pub(crate) fn failed_on_driver(&self) -> bool {
        self.driven.is_none() && !self.is_only_compiled
    }
}

impl Target {
    pub(crate) fn oracle(&self, baseline: &Baseline) -> Oracle {
        let has_tolerance = self.driver().is_some_and(|driver| driver.tolerance.is_some());
        match baseline {
            Baseline { is_only_compiled: true, .. } if self.compiler().is_none() => Oracle::None,
            Baseline { doubt: Some(Doubt::Undefined(_)), .. } => Oracle::None,
            Baseline { right: Some(_), .. } if !has_tolerance => Oracle::Interpreter,
            Baseline { driven: Some(_), .. } => Oracle::Tolerance,
            _ => Oracle::None,
        }
    }

    /// For the variants of an original. An error says why the target cannot take it.
    pub(crate) fn baseline(
        &self,
        original: &Module,
        facts: &FactSequence,
        is_for_vulkan: bool,
    ) -> Result<Baseline> {
        let mut baseline = self.interpreted(original, facts, is_for_vulkan);
        let Some(driver) = self.driver() else { return Ok(baseline) };
        let Some(inputs) = baseline.inputs.as_ref().filter(|_| !driver.compile_only) else {
            return Ok(Baseline { is_only_compiled: true, ..baseline });
        };
        match driver.device().run(&baseline.original, inputs, self.time_limit)? {
            Outcome::Finished(output) => baseline.driven = Some(output),
            Outcome::Unsupported(reason) => {
                baseline.is_only_compiled = true;
                if self.oracle(&baseline) == Oracle::None {
                    baseline.doubt.get_or_insert(Doubt::CannotRun(reason));
                }
            }
            // The test of the original will come upon that failure.
            _ if self.compiler().is_none() => {}
            // The compiler can be tested without the driver.
            _ if self.oracle(&baseline) == Oracle::Interpreter => {}
            failure => bail!("{failure}"),
        }
        Ok(baseline)
    }

    /// For a valid program whose results are all exact, so that no driver need run it first.
    pub(crate) fn baseline_of_exact(&self, program: &Module) -> Result<Baseline> {
        let no_facts = FactSequence::default();
        let has_tolerance = self.driver().is_some_and(|driver| driver.tolerance.is_some());
        let runs = self.driver().map_or(Ok(true), Driver::runs_modules)?;
        match self.interprets && !has_tolerance && runs {
            true => Ok(self.interpreted(program, &no_facts, true)),
            false => self.baseline(program, &no_facts, true),
        }
    }

    pub(crate) fn has_standard_scene(&self) -> bool {
        self.settings == Settings::default()
    }

    pub(crate) fn at_scale(&self, scale: Scale) -> Self {
        let mut target = self.clone();
        match scale {
            Scale::Full => {}
            Scale::OneWorkgroup => target.settings.workgroups = [1; 3],
            Scale::OnePixel => target.settings.size = [1; 2],
        }
        target
    }

    /// Options for reducing a module with this failure.
    pub(crate) fn reduce_options(
        &self,
        signature: &Signature,
        facts: &FactSequence,
    ) -> ReduceOptions {
        let keep_defined = self.needs_defined_module(signature);
        ReduceOptions {
            keep_defined,
            facts: facts.clone(),
            settings: self.settings.clone(),
            ..Default::default()
        }
    }

    /// For a module that is held to itself, in a search for this failure. `None` if it is unfit.
    pub(crate) fn own_baseline(
        &self,
        signature: &Signature,
        module: &[u8],
        facts: &FactSequence,
        is_for_vulkan: bool,
    ) -> Option<Baseline> {
        if !self.runs_modules() {
            return Some(Baseline { is_for_vulkan, ..Baseline::default() });
        }
        let baseline = self.interpreted(&Module::from_bytes(module).ok()?, facts, is_for_vulkan);
        let is_defined = baseline.right.as_ref().is_some_and(|right| !right.may_be_undefined());
        (is_defined || !self.needs_defined_module(signature)).then_some(baseline)
    }

    /// Why a module with this failure cannot be reduced, if so.
    pub(crate) fn obstacle_to_reduction(
        &self,
        signature: &Signature,
        baseline: &Baseline,
    ) -> Option<&'static str> {
        if baseline.right.is_none() && self.needs_defined_module(signature) {
            return Some("only the interpreter could tell that a smaller module is defined");
        }
        let is_by_tolerance =
            signature.kind.is_wrong_code() && self.oracle(baseline) != Oracle::Interpreter;
        is_by_tolerance.then_some("with --tolerance, only the original says what is right")
    }

    /// Undefined behaviour could give any result, and crash or hang a driver.
    pub(crate) fn needs_defined_module(&self, signature: &Signature) -> bool {
        let may_be_at_run_time =
            self.compiler().is_none() && signature.vague && signature.kind != Kind::Rejection;
        signature.kind.is_wrong_code() || may_be_at_run_time && !signature.is_in_compiling()
    }

    fn interpreted(&self, module: &Module, facts: &FactSequence, is_for_vulkan: bool) -> Baseline {
        let mut baseline =
            Baseline { is_for_vulkan, original: module.to_bytes(), ..Baseline::default() };
        if !self.runs_modules() {
            return baseline;
        }
        // The inputs still give the facts about uniforms.
        if self.compiler().is_none() && self.driver().is_some_and(|driver| driver.compile_only) {
            return Baseline {
                inputs: Inputs::derive(module, facts, &self.settings).ok(),
                ..baseline
            };
        }
        let inputs = match Inputs::derive(module, facts, &self.settings) {
            Ok(inputs) if is_for_vulkan => inputs,
            other => {
                let reason =
                    other.err().map_or("it is not valid for Vulkan".into(), |e| format!("{e:#}"));
                return Baseline { doubt: Some(Doubt::CannotRun(reason)), ..baseline };
            }
        };
        match self.interprets.then(|| interpret(module, &inputs)) {
            None => {}
            Some(Outcome::Finished(right)) => baseline.right = Some(right),
            Some(undefined @ Outcome::Undefined(_)) => {
                baseline.doubt = Some(Doubt::Undefined(undefined.to_string()))
            }
            Some(other) => baseline.doubt = Some(Doubt::CannotRun(other.to_string())),
        }
        Baseline { inputs: Some(inputs), ..baseline }
    }
}

impl Doubt {
    pub(crate) fn reason(&self) -> &str {
        match self {
            Self::Undefined(reason) | Self::CannotRun(reason) => reason,
        }
    }
}
