//! What is under test. A toolchain has routes, and a route has stages. A bare command and `--vulkan`
//! are routes too. With its flags chosen, a route is a [`Target`], which gives one [`Verdict`].

mod base;
mod baseline;
mod command;
mod driver;
mod file;
mod interpreting;
mod opinion;
mod passage;
mod passes;
mod presets;
mod route;
mod script;
mod signature;
#[cfg(test)]
mod signature_tests;
mod support;
mod target;
mod verdict;

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};

pub(crate) use base::Base;
pub(super) use base::OnBase;
pub(super) use baseline::{Baseline, Doubt, Oracle, Scale};
pub(crate) use command::Command;
pub(super) use command::{INPUT_FILE, empty_shader};
pub(crate) use driver::Driver;
pub(crate) use file::{is_preset, read_targets, with_preset_knowledge};
pub(super) use opinion::{Asking, Opinion};
pub(super) use passage::Trace;
pub(super) use passes::Passes;
pub(super) use route::{Choice, Lane};
pub(crate) use route::{Programs, Route, Stage};
pub(super) use script::{BISECTING, FileNames, ICD_FLAG, Reproduction};
pub(super) use signature::{Kind, Signature};
pub(super) use support::Support;
pub(super) use target::Target;
pub(super) use verdict::{Failure, Fault, Judge, Verdict, Witness};

use crate::scene::Settings;
use crate::system::text::{Secrets, digest, digest_of_file, one_line, shell_line};
use crate::system::validator::{Rules, Validator};

/// It is plain data, so that it can be saved, compared and run again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Toolchain {
    pub routes: Vec<Route>,
    pub checks: Checks,
    /// With this, a failure counts only if that build passes.
    pub base: Option<Base>,
}

/// How a test is judged, and under which limits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Checks {
    /// It judges what goes in, too. Without one, the built-in verifier is the only judge.
    pub validator: Option<Validator>,
    /// Whether the interpreter says what modules must compute.
    pub interprets: bool,
    /// These describe the scene on which modules run.
    pub settings: Settings,
    /// Both limits are for each stage.
    pub time_limit: Duration,
    pub memory_limit_mib: u64,
    /// Whether a driver runs even a defined module with robust access.
    pub is_always_robust: bool,
}

impl Checks {
    pub(crate) const DEFAULT_MEMORY_LIMIT_MIB: u64 = 4096;
    pub(crate) const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(10);

    /// A run that is merely slow is no hang, so a hang must outlast this limit too.
    pub(super) fn confirming_limit(&self) -> Duration {
        self.time_limit.saturating_mul(3)
    }

    /// Why a module is invalid, if it is. An error means that the validator gave no verdict.
    pub(super) fn objection(&self, module: &[u8], rules: Rules) -> Result<Option<String>> {
        match &self.validator {
            Some(validator) => validator.under(rules, module).objection(module),
            None => Ok(crate::Shader::load(module).err().map(|error| format!("{error:#}"))),
        }
    }

    /// The rules that all which comes of a module must meet too, or why it is invalid.
    fn strictest_rules(&self, module: &[u8]) -> Result<Result<Rules, String>> {
        self.validator.as_ref().map_or(Ok(Ok(Rules::VULKAN)), |it| it.strictest_rules(module))
    }
}

impl Toolchain {
    /// Whether it came from `--target`, and not from a command or `--vulkan`.
    pub(crate) fn is_named(&self) -> bool {
        self.routes.iter().any(|route| !route.label.is_empty())
    }

    pub(super) fn stages(&self) -> impl Iterator<Item = &Stage> + Clone {
        self.routes.iter().flat_map(|route| &route.stages)
    }

    /// Whether any stage gives results that can be compared.
    pub(super) fn runs_modules(&self) -> bool {
        self.stages().any(|stage| stage.runs_modules(&self.checks))
    }

    pub(super) fn writes_modules(&self) -> bool {
        self.stages().filter_map(Stage::command).any(Command::is_judged)
    }

    /// With one route, an original's results on its driver can be the yardstick for its variants.
    pub(super) fn only_driver(&self) -> Option<&Driver> {
        let [route] = &self.routes[..] else { return None };
        route.stages.iter().find_map(Stage::driver)
    }

    /// As [`Checks::strictest_rules`]. If a route legalises, it takes a module that needs that.
    pub(super) fn rules_of(&self, module: &[u8]) -> Result<Result<Rules, String>> {
        match (self.checks.strictest_rules(module)?, &self.checks.validator) {
            (Err(_), Some(validator)) if self.routes.iter().any(Route::legalizes) => {
                validator.rules_before_legalization(module)
            }
            (rules, _) => Ok(rules),
        }
    }

    pub(super) fn lanes(&self) -> Vec<Lane> {
        self.routes.iter().enumerate().flat_map(|(index, route)| route.lanes(index)).collect()
    }

    /// The target that runs one lane. The seed draws any random flags.
    pub(super) fn on(&self, lane: Lane, seed: u32) -> Target {
        self.on_without(lane, seed, &BTreeSet::new())
    }

    /// As [`Self::on`], but these flags are not drawn, whatever values they are given.
    pub(super) fn on_without(&self, lane: Lane, seed: u32, flags: &BTreeSet<String>) -> Target {
        let route = &self.routes[lane.route];
        Target::new(route, route.choose(lane, seed, flags), self)
    }

    /// The target that repeats a test.
    pub(super) fn repeating(&self, choice: &Choice) -> Result<Target> {
        let route = self.routes.iter().find(|route| route.label == choice.route);
        let route = route.with_context(|| format!("no target has the route '{}'", choice.route))?;
        // The choice may come from someone else's folder, and a flag can make a compiler run code.
        if let Some(flags) = choice.flags.iter().find(|flags| !route.offers(flags)) {
            anyhow::bail!("the target '{}' lacks the flags `{}`", route.label, shell_line(flags));
        }
        Ok(Target::new(route, choice.clone(), self))
    }

    /// Takes out the random flags that this build rejects even for an empty shader, and gives them.
    pub(super) fn drop_unknown_flags(&mut self) -> Result<BTreeSet<String>> {
        let (mut dropped, whole) = (BTreeSet::new(), self.clone());
        for route in &mut self.routes {
            let mut unknown = Vec::new();
            for flags in &route.random_flags {
                let choice = Choice {
                    route: route.label.clone(),
                    flags: vec![flags.clone()],
                    is_drawn: true,
                };
                let target = Target::new(route, choice, &whole);
                unknown.extend(target.rejects_empty_shader()?.then(|| flags.clone()));
            }
            // If it takes none, something else is wrong, which the tests will show.
            if unknown.len() < route.random_flags.len() {
                route.random_flags.retain(|flags| !unknown.contains(flags));
                dropped.extend(unknown.iter().map(shell_line));
            }
        }
        Ok(dropped)
    }

    /// The built-in shaders are large, and of all stages and capabilities.
    pub(super) fn takes_built_in_shaders(&self) -> bool {
        self.routes.iter().any(|route| !route.is_slow && route.programs == Programs::default())
    }

    /// The same toolchain with another command in the place of its only one.
    pub(crate) fn with_command(&self, new: Command) -> Result<Self> {
        ensure!(!self.is_named(), "the campaign had --target, so give that and no command");
        let old = self.stages().find_map(Stage::command);
        let old = old.context("the target is a driver, so it takes no command")?;
        ensure!(
            new.writes_module() || !old.writes_module(),
            "the command needs {{out}}, as the campaign's had"
        );
        let route = Route::bare(Some(new), self.only_driver().cloned());
        Ok(Self { routes: vec![route], ..self.clone() })
    }

    pub(crate) fn each_driver(&mut self, mut change: impl FnMut(&mut Driver)) {
        for stage in self.routes.iter_mut().flat_map(|route| &mut route.stages) {
            if let Stage::Driver(driver) = stage {
                change(driver);
            }
        }
    }

    pub(crate) fn has_command(&self) -> bool {
        self.routes
            .iter()
            .any(|route| route.commands().next().is_some() || !route.versions.is_empty())
    }

    pub(super) fn secrets(&self) -> Secrets {
        Secrets::among(self.stages().flat_map(Stage::env))
    }

    pub(crate) fn hide_secrets(&self, text: &str) -> String {
        self.secrets().hide(text)
    }

    /// The end of the command line. A folder resumes only if this is the same.
    pub(crate) fn description(&self) -> String {
        let targets = BTreeSet::from_iter(self.routes.iter().map(Route::target));
        let targets = targets.into_iter().filter(|name| !name.is_empty());
        let mut flags = Vec::from_iter(targets.flat_map(|it| ["--target", it]).map(str::to_owned));
        let base = self.base.iter().flat_map(Base::files).take(1);
        flags.extend(base.flat_map(|path| ["--base".to_owned(), path.display().to_string()]));
        let (mut driver, mut command) = (None, None);
        if !self.is_named() {
            (driver, command) = (self.only_driver(), self.stages().find_map(Stage::command));
        }
        if let Some(driver) = driver {
            flags.push("--vulkan".to_owned());
            flags.extend(driver.compile_only.then(|| script::COMPILE_ONLY.to_owned()));
            flags.extend(driver.device().flags());
            flags.extend(script::tolerance_flags(driver.tolerance));
        }
        if self.runs_modules() {
            flags.extend(script::scene_flags(&self.checks.settings));
        }
        let parts = [flags, command.map(Command::words).unwrap_or_default()];
        Vec::from_iter(parts.iter().filter(|words| !words.is_empty()).map(shell_line)).join(" -- ")
    }

    /// All that its routes run or load, a line each, with paths that hold in any folder.
    pub(crate) fn command_lines(&self) -> Vec<String> {
        self.routes.iter().flat_map(Route::command_lines).collect()
    }

    pub(crate) fn check_exists(&self) -> Result<()> {
        self.stages().filter_map(Stage::command).try_for_each(Command::check_exists)
    }

    /// A line for each program that takes part. Fails if one is missing.
    pub(crate) fn versions(&self) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        for route in &self.routes {
            for line in route.versions()? {
                if !lines.contains(&line) {
                    lines.push(line);
                }
            }
        }
        for route in self.on_base().map(|base| base.routes).unwrap_or_default() {
            let own = route.versions().context("the base")?.into_iter();
            let new = own.map(|line| format!("the base: {line}")).filter(|it| !lines.contains(it));
            lines.extend(Vec::from_iter(new));
        }
        lines.push(match &self.checks.validator {
            Some(validator) => format!("spirv-val: {}", validator.version()),
            None => "spirv-val: not run".to_owned(),
        });
        lines.push(format!("spirv-fuzz: {}", env!("CARGO_PKG_VERSION")));
        let secrets = self.secrets();
        Ok(lines.iter().map(|line| one_line(&secrets.hide(line))).collect())
    }

    /// A digest that changes with the build, as not all programs have a version that does.
    pub(super) fn build(&self, versions: &[String]) -> Result<u32> {
        let mut files = Vec::new();
        let own = self.stages().filter_map(Stage::command).flat_map(Command::files);
        for path in own.chain(self.base.iter().flat_map(Base::files)) {
            let digest = digest_of_file(&path);
            files.push(digest.with_context(|| format!("cannot read '{}'", path.display()))?);
        }
        Ok(digest(serde_json::to_vec(&(&self.routes, self.checks.interprets, versions, files))?))
    }
}
