//! What is under test: a list of stages, each of which hands on a module or gives a verdict.

mod baseline;
mod device;
mod file;
mod interpreting;
mod passage;
mod reproduction;
mod route;
mod verdict;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};

pub(super) use baseline::{Baseline, Doubt, Oracle, Scale};
pub(crate) use device::Driver;
pub(crate) use file::read as read_routes;
pub(super) use reproduction::{FileNames, shell_line};
pub(super) use route::{Choice, Lane};
pub(super) use verdict::{Failure, Verdict, Witness};

use super::compiler::Compiler;
use super::digest::{digest, digest_of_file};
use super::signature::{self, Kind, Signature};
use crate::scene::{Given, Settings};
use crate::system::validator::{Validator, vulkan_env};
use device::Trial;
use route::Route;

/// A run that is merely slow is no hang, so a hang must also outlast this many time limits.
const HANG_FACTOR: u32 = 3;

/// It is plain data, so that it can be saved, compared and run again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Target {
    stages: Vec<Stage>,
    /// Of targets that have names, in place of stages. A test needs one to be chosen.
    #[serde(default)]
    routes: Vec<Route>,
    /// The route whose stages these are.
    #[serde(skip)]
    choice: Option<Choice>,
    /// Judges what goes in, too. Without one, the built-in verifier is the only judge.
    pub validator: Option<Validator>,
    /// Whether the interpreter says what modules must compute.
    interprets: bool,
    /// Of the scene on which modules run.
    settings: Settings,
    /// For each stage.
    pub time_limit: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Stage {
    /// Must succeed. What it writes, if anything, goes to the next stage.
    Command(Compiler),
    /// The module must be valid.
    Validator,
    /// The module must be defined, and compute what the original does.
    Interpreter,
    /// The driver must take the module, and compute what the original does.
    Driver(Driver),
}

impl Stage {
    fn command(&self) -> Option<&Compiler> {
        if let Self::Command(compiler) = self { Some(compiler) } else { None }
    }

    fn driver(&self) -> Option<&Driver> {
        if let Self::Driver(driver) = self { Some(driver) } else { None }
    }
}

impl Target {
    /// A compiler, a driver, or a compiler whose output runs on a driver.
    pub(crate) fn new(
        (compiler, driver): (Option<Compiler>, Option<Driver>),
        validator: Option<Validator>,
        interprets: bool,
        settings: Settings,
        time_limit: Duration,
    ) -> Self {
        let has_output = compiler.as_ref().is_some_and(Compiler::writes_module);
        let has_tolerance = driver.as_ref().is_some_and(|driver| driver.tolerance.is_some());
        let stages = [
            compiler.map(Stage::Command),
            has_output.then_some(Stage::Validator),
            (has_output && interprets && !has_tolerance).then_some(Stage::Interpreter),
            driver.map(Stage::Driver),
        ];
        let stages = stages.into_iter().flatten().collect();
        Self {
            stages,
            routes: Vec::new(),
            choice: None,
            validator,
            interprets,
            settings,
            time_limit,
        }
    }

    fn all_stages(&self) -> impl Iterator<Item = &Stage> {
        self.stages.iter().chain(self.routes.iter().flat_map(|route| &route.stages))
    }

    pub(super) fn runs_modules(&self) -> bool {
        self.all_stages().any(|stage| matches!(stage, Stage::Interpreter | Stage::Driver(_)))
    }

    pub(super) fn commands(&self) -> impl Iterator<Item = &Compiler> {
        self.stages.iter().filter_map(Stage::command)
    }

    /// The first command.
    pub(crate) fn compiler(&self) -> Option<&Compiler> {
        self.commands().next()
    }

    /// The command, if it is the only one and runs a list of passes.
    pub(super) fn compiler_with_passes(&self) -> Option<&Compiler> {
        self.compiler().filter(|it| it.pass_syntax().is_some() && self.commands().count() == 1)
    }

    pub(super) fn driver(&self) -> Option<&Driver> {
        self.stages.iter().find_map(Stage::driver)
    }

    /// The same stages around another command.
    pub(super) fn with_compiler(&self, compiler: Compiler) -> Self {
        let replaced = |stage: &Stage| match stage {
            Stage::Command(_) => Stage::Command(compiler.clone()),
            other => other.clone(),
        };
        Self { stages: self.stages.iter().map(replaced).collect(), ..self.clone() }
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    /// For the baseline of a shader that has a job or a scene file.
    pub(super) fn with_given(&self, given: &Arc<Given>) -> Self {
        Self { settings: self.settings.with(given), ..self.clone() }
    }

    /// The same target, with another command if there is one.
    pub(crate) fn with_command(&self, command: Option<&[String]>) -> Result<Self> {
        let Some(command) = command else { return Ok(self.clone()) };
        ensure!(self.routes.is_empty(), "the campaign had --target, so give that and no command");
        let old = self.compiler().context("the target is a driver, so it takes no command")?;
        let new = Compiler::new(command)?;
        ensure!(
            new.writes_module() || !old.writes_module(),
            "the command needs {{out}}, as the campaign's had"
        );
        Ok(self.with_compiler(new))
    }

    /// Without the stages that cannot show this failure, which saves time in a search for it.
    pub(super) fn narrowed(&self, signature: &Signature) -> Self {
        let is_wrong_code = signature.kind.is_wrong_code();
        let is_in_compiling = signature.is_in_compiling();
        let is_needed = |stage: &&Stage| match stage {
            Stage::Command(_) => true,
            Stage::Validator => {
                is_wrong_code || is_in_compiling || signature.kind == Kind::InvalidOutput
            }
            Stage::Interpreter => is_wrong_code,
            Stage::Driver(_) => is_wrong_code || is_in_compiling || self.compiler().is_none(),
        };
        let narrowed = |stage: &Stage| match stage.clone() {
            Stage::Driver(driver) if is_in_compiling => {
                Stage::Driver(Driver { compile_only: true, ..driver })
            }
            stage => stage,
        };
        Self {
            stages: self.stages.iter().filter(is_needed).map(narrowed).collect(),
            ..self.clone()
        }
    }

    /// A cheaper target that shows the same wrong code, but may take an invalid output for it too.
    pub(super) fn trusting(&self) -> Option<Self> {
        let stages = self.stages.iter().filter(|stage| **stage != Stage::Validator).cloned();
        let is_safe = self.stages.contains(&Stage::Interpreter) && self.driver().is_none();
        is_safe.then(|| Self { stages: stages.collect(), ..self.clone() })
    }

    fn trial<'a>(
        &'a self,
        driver: &'a Driver,
        baseline: &'a Baseline,
        time_limit: Duration,
    ) -> Trial<'a> {
        Trial {
            driver,
            baseline,
            settings: &self.settings,
            oracle: self.oracle(baseline),
            time_limit,
        }
    }

    /// Whether the driver, if there is one, gives the original the same results once more.
    pub(super) fn repeats_original(
        &self,
        baseline: &Baseline,
        time_limit: Duration,
    ) -> Result<bool> {
        let Some(driver) = self.driver() else { return Ok(true) };
        let trial = self.trial(driver, baseline, time_limit);
        Ok(matches!(trial.run(&baseline.original)?, Verdict::Passed))
    }

    /// The time limit that a failure must reproduce under.
    pub(super) fn confirming_limit(&self) -> Duration {
        self.time_limit.saturating_mul(HANG_FACTOR)
    }

    /// Why a module is invalid, if it is. An error means that the validator gave no verdict.
    pub(super) fn objection(&self, module: &[u8], is_for_vulkan: bool) -> Result<Option<String>> {
        match self.validator_for(module, is_for_vulkan) {
            Some(validator) => validator.objection(module),
            None => Ok(crate::Shader::load(module).err().map(|error| format!("{error:#}"))),
        }
    }

    fn validator_for(&self, module: &[u8], is_for_vulkan: bool) -> Option<Validator> {
        let mut validator = self.validator.clone()?;
        if is_for_vulkan {
            validator.target_env.get_or_insert_with(|| vulkan_env(module).to_owned());
        }
        Some(validator)
    }

    /// The command line, with the flags that say how modules run.
    pub(crate) fn description(&self) -> String {
        let mut flags = self.route_flags();
        flags.extend(self.driver().map(|_| "--vulkan".to_owned()));
        if self.driver().is_some_and(|driver| driver.compile_only) {
            flags.push(reproduction::COMPILE_ONLY.to_owned());
        }
        if self.runs_modules() {
            flags.extend(self.running_flags(self.driver().and_then(|driver| driver.tolerance)));
        }
        let flags = Some(shell_line(&flags)).filter(|flags| !flags.is_empty());
        let compiler = self.compiler().map(|compiler| shell_line(compiler.words()));
        Vec::from_iter(flags.into_iter().chain(compiler)).join(" -- ")
    }

    /// A line for each program that takes part. Fails if one is missing.
    pub(crate) fn versions(&self) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        if let Some(compiler) = self.compiler() {
            compiler.check_exists()?;
            lines.push(compiler.version_line());
        }
        if let Some(driver) = self.driver() {
            lines.push(format!("device: {}", driver.description()?));
        }
        for route in &self.routes {
            for line in route.versions()? {
                if !lines.contains(&line) {
                    lines.push(line);
                }
            }
        }
        lines.push(match &self.validator {
            Some(validator) => format!("spirv-val: {}", validator.version()),
            None => "spirv-val: not run".to_owned(),
        });
        lines.push(format!("spirv-fuzz: {}", env!("CARGO_PKG_VERSION")));
        Ok(lines.iter().map(|line| signature::one_line(line)).collect())
    }

    /// Changes with any new build. Not all programs have a version, and not all code is in the executable.
    pub(super) fn build(&self, versions: &[String]) -> Result<u32> {
        let of_file = |path: std::path::PathBuf| {
            digest_of_file(&path).with_context(|| format!("cannot read '{}'", path.display()))
        };
        let files = self.all_stages().filter_map(Stage::command).flat_map(Compiler::files);
        let mut files = files.map(of_file).collect::<Result<Vec<_>>>()?;
        files.extend(self.route_commands().iter().map(digest));
        Ok(digest(serde_json::to_vec(&(self.description(), versions, files))?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scene::Tolerance;

    #[test]
    fn a_saved_target_comes_back_the_same() {
        let compiler = Compiler::new(&["spirv-opt", "{}", "{out}"].map(str::to_owned)).unwrap();
        let driver = Driver {
            device: Some("1".into()),
            tolerance: Some(Tolerance::EXACT),
            ..Driver::default()
        };
        let validator = Some(Validator::new("spirv-val".into()));
        let tested = (Some(compiler), Some(driver));
        let target = Target::new(tested, validator, true, Settings::default(), Duration::MAX);
        let saved = serde_json::to_string(&target).unwrap();
        assert_eq!(serde_json::from_str::<Target>(&saved).unwrap(), target);
    }
}
