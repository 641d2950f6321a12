//! What modules are held to: the results of their original, by the best judge that can run it.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Driver, Target, Toolchain};
use crate::interpreter::{MAX_STEPS, interpret_within};
use crate::ir::Module;
use crate::proto::FactSequence;
use crate::scene::setup::Work;
use crate::scene::{Inputs, Outcome, Output, Settings};
use crate::system::validator::Rules;

/// A variant can take many times the steps of its original.
const SLOWDOWN: u64 = 20;
const SPARE_STEPS: u64 = 1 << 21;

#[derive(Default)]
pub(crate) struct Baseline {
    /// The original meets these, so its variants and a compiler's outputs must.
    pub rules: Rules,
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

/// How much of the scene runs. With one invocation, a module needs no index to keep results apart.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Scale {
    #[default]
    Full,
    OneWorkgroup,
    OnePixel,
}

impl Baseline {
    /// With this, no module is run.
    fn without_inputs(module: &Module, rules: Rules) -> Self {
        Self { rules, original: module.to_bytes(), ..Self::default() }
    }

    /// Without a step limit, the module is not interpreted.
    pub(super) fn new(
        module: &Module,
        facts: &FactSequence,
        rules: Rules,
        settings: &Settings,
        step_limit: Option<u64>,
    ) -> Self {
        let mut baseline = Self::without_inputs(module, rules);
        let inputs = match Inputs::derive(module, facts, settings) {
            Ok(inputs) if rules.for_vulkan => inputs,
            other => {
                let reason =
                    other.err().map_or("it is not valid for Vulkan".into(), |e| format!("{e:#}"));
                return Self { doubt: Some(Doubt::CannotRun(reason)), ..baseline };
            }
        };
        match step_limit.map(|limit| interpret_within(module, &inputs, limit)) {
            None => {}
            Some(Outcome::Finished(right)) => baseline.right = Some(right),
            Some(undefined @ Outcome::Undefined(_)) => {
                baseline.doubt = Some(Doubt::Undefined(undefined.to_string()))
            }
            Some(other) => baseline.doubt = Some(Doubt::CannotRun(other.to_string())),
        }
        Self { inputs: Some(inputs), ..baseline }
    }

    /// A module that was cut out of the original, or edited, and takes more steps is taken to be endless.
    pub(crate) fn step_limit(&self) -> u64 {
        let limit =
            |right: &Output| right.steps.saturating_mul(SLOWDOWN).saturating_add(SPARE_STEPS);
        self.right.as_ref().map_or(MAX_STEPS, limit).min(MAX_STEPS)
    }

    pub(crate) fn is_defined(&self) -> bool {
        self.right.as_ref().is_some_and(|right| !right.may_be_undefined())
    }

    pub(crate) fn is_original(&self, module: &[u8]) -> bool {
        self.original == module
    }

    pub(crate) fn oracle(&self, driver: Option<&Driver>) -> Oracle {
        let has_tolerance = driver.is_some_and(|driver| driver.tolerance.is_some());
        match self {
            Self { doubt: Some(Doubt::Undefined(_)), .. } => Oracle::None,
            Self { right: Some(_), .. } if !has_tolerance => Oracle::Interpreter,
            Self { driven: Some(_), .. } => Oracle::Tolerance,
            _ => Oracle::None,
        }
    }

    pub(crate) fn least_scale(&self) -> Scale {
        match self.inputs.as_ref().map(|inputs| &inputs.scene.work) {
            Some(Work::Dispatch { .. }) => Scale::OneWorkgroup,
            Some(Work::Draw(_)) => Scale::OnePixel,
            _ => Scale::Full,
        }
    }
}

impl Doubt {
    pub(crate) fn reason(&self) -> &str {
        match self {
            Self::Undefined(reason) | Self::CannotRun(reason) => reason,
        }
    }
}

impl Toolchain {
    /// The baseline for an original's variants.
    pub(crate) fn baseline(
        &self,
        original: &Module,
        facts: &FactSequence,
        rules: Rules,
        settings: &Settings,
    ) -> Result<Baseline> {
        if !self.runs_modules() {
            return Ok(Baseline::without_inputs(original, rules));
        }
        let driver = self.only_driver();
        // Even if nothing runs, the inputs give the facts about uniforms.
        let is_idle = self.stages().count() == 1 && driver.is_some_and(|it| it.compile_only);
        let interprets = self.checks.interprets && !is_idle;
        let mut baseline =
            Baseline::new(original, facts, rules, settings, interprets.then_some(MAX_STEPS));
        let Some(driver) = driver else { return Ok(baseline) };
        if driver.compile_only || baseline.inputs.is_none() {
            return Ok(Baseline { is_only_compiled: true, ..baseline });
        }
        // The test of the original comes upon any failure again.
        match driver.run(
            &baseline.original,
            &baseline,
            (&self.checks, self.checks.time_limit),
            false,
        )? {
            Outcome::Finished(output) => baseline.driven = Some(output),
            Outcome::Unsupported(reason) => {
                baseline.is_only_compiled = true;
                if self.stages().count() == 1 || baseline.right.is_none() {
                    baseline.doubt.get_or_insert(Doubt::CannotRun(reason));
                }
            }
            _ => {}
        }
        Ok(baseline)
    }

    /// A program has no facts. The generator may have left its `results` on the standard inputs.
    pub(crate) fn baseline_of_program(
        &self,
        program: &Module,
        rules: Rules,
        results: Option<(Inputs, Output)>,
    ) -> Result<Baseline> {
        let is_judged_so = self.only_driver().is_none()
            && self.runs_modules()
            && self.checks.interprets
            && self.checks.settings == Settings::default()
            && rules.for_vulkan;
        if let (true, Some((inputs, right))) = (is_judged_so, results) {
            let baseline = Baseline::without_inputs(program, rules);
            return Ok(Baseline { inputs: Some(inputs), right: Some(right), ..baseline });
        }
        self.baseline_of_new(program, &FactSequence::default(), rules, &self.checks.settings)
    }

    /// A mutant of a shader that is not known to be defined may never end, so it is not run.
    pub(crate) fn baseline_of_mutant(
        &self,
        mutant: &Module,
        facts: &FactSequence,
        of_original: &Baseline,
    ) -> Result<Baseline> {
        let Some(inputs) = of_original.inputs.as_ref().filter(|_| of_original.is_defined()) else {
            return Ok(Baseline::without_inputs(mutant, of_original.rules));
        };
        self.baseline_of_new(
            mutant,
            facts,
            of_original.rules,
            &self.checks.settings.with(inputs.given()),
        )
    }

    /// The interpreter is the judge of a module that we have made, so no driver need run it first.
    fn baseline_of_new(
        &self,
        module: &Module,
        facts: &FactSequence,
        rules: Rules,
        settings: &Settings,
    ) -> Result<Baseline> {
        let baseline = match self.only_driver() {
            Some(driver)
                if self.checks.interprets
                    && driver.tolerance.is_none()
                    && !driver.compile_only
                    && driver.device().executes()? =>
            {
                Baseline::new(module, facts, rules, settings, Some(MAX_STEPS))
            }
            _ => self.baseline(module, facts, rules, settings)?,
        };
        Ok(Baseline {
            is_only_compiled: baseline.is_only_compiled || baseline.doubt.is_some(),
            ..baseline
        })
    }
}

impl Target {
    pub(crate) fn at_scale(&self, scale: Scale) -> Self {
        let mut target = self.clone();
        match scale {
            Scale::Full => {}
            Scale::OneWorkgroup => target.checks.settings.workgroups = [1; 3],
            Scale::OnePixel => target.checks.settings.size = [1; 2],
        }
        target
    }

    /// The settings for a module that comes of an original with this baseline.
    pub(crate) fn settings_like(&self, baseline: &Baseline) -> Settings {
        let given = baseline.inputs.as_ref().map(|inputs| inputs.given().clone());
        self.checks.settings.with(&given.unwrap_or_default())
    }

    /// The baseline for a module that has been cut out of an original, and is held to itself.
    pub(crate) fn own_baseline(
        &self,
        module: &Module,
        facts: &FactSequence,
        of_original: &Baseline,
    ) -> Baseline {
        self.baseline_within(
            module,
            facts,
            of_original,
            self.checks.interprets.then(|| of_original.step_limit()),
        )
    }

    /// As [`Self::own_baseline`] with no results. A module that was cut for a crash may never end.
    pub(crate) fn own_inputs(
        &self,
        module: &Module,
        facts: &FactSequence,
        of_original: &Baseline,
    ) -> Baseline {
        self.baseline_within(module, facts, of_original, None)
    }

    fn baseline_within(
        &self,
        module: &Module,
        facts: &FactSequence,
        of_original: &Baseline,
        step_limit: Option<u64>,
    ) -> Baseline {
        if !self.runs_modules() {
            return Baseline::without_inputs(module, of_original.rules);
        }
        Baseline::new(
            module,
            facts,
            of_original.rules,
            &self.settings_like(of_original),
            step_limit,
        )
    }
}
