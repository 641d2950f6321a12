//! One way through a toolchain. All of this is a part of the stored state.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Checks, Command, Driver};
use crate::OptionalCapability;
use crate::random::Random;
use crate::semantics::named_features::BEFORE_LEGALIZATION;
use crate::system::process;
use crate::system::text::{digest, shell_line};

const MOST_RANDOM_FLAGS: u32 = 24;
const TIME_FOR_A_VERSION: Duration = Duration::from_secs(20);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Route {
    /// The target's name, and after a slash its own. It is empty for a bare command or driver.
    pub label: String,
    pub stages: Vec<Stage>,
    pub flag_sets: Vec<Vec<String>>,
    /// A list drawn from these is one more set.
    pub random_flags: Vec<Vec<String>>,
    /// Commands that print a version, and their environment.
    pub versions: Vec<Vec<String>>,
    pub env: BTreeMap<String, String>,
    pub unsupported: BTreeSet<String>,
    /// The features beyond plain Vulkan that we may add to its modules.
    pub accepts: BTreeSet<String>,
    /// The percentage of the tests that were made for other routes which it is spared.
    pub sits_out: u32,
    pub is_for_wgsl: bool,
    /// A call takes so long that little else counts.
    pub is_slow: bool,
    pub programs: Programs,
}

/// What is asked of the generator. This is the table `generate` of a target file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Programs {
    pub stage: Option<crate::Stage>,
    pub size: Option<u32>,
    pub capabilities: Option<Vec<OptionalCapability>>,
}

impl Programs {
    /// `other` decides what this leaves open.
    pub(crate) fn or(self, other: &Self) -> Self {
        Self {
            stage: self.stage.or(other.stage),
            size: self.size.or(other.size),
            capabilities: self.capabilities.or_else(|| other.capabilities.clone()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(clippy::large_enum_variant, reason = "a route has only a few stages")]
pub(crate) enum Stage {
    /// It must succeed. What it writes, if anything, goes to the next stage.
    Command(Command),
    /// It must take the module, and compute what the original does.
    Driver(Driver),
}

/// A route and one of its sets of flags, by their indices.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lane {
    pub route: usize,
    flag_set: usize,
}

/// All that it takes to repeat a test on a toolchain.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Choice {
    pub route: String,
    /// The flags come in groups that stay together.
    pub flags: Vec<Vec<String>>,
    /// The groups were drawn at random, so any of them may go.
    pub is_drawn: bool,
}

impl Stage {
    pub(crate) fn command(&self) -> Option<&Command> {
        if let Self::Command(command) = self { Some(command) } else { None }
    }

    pub(crate) fn driver(&self) -> Option<&Driver> {
        if let Self::Driver(driver) = self { Some(driver) } else { None }
    }

    pub(crate) fn env(&self) -> &BTreeMap<String, String> {
        match self {
            Self::Command(command) => &command.env,
            Self::Driver(driver) => &driver.env,
        }
    }

    pub(super) fn runs_modules(&self, checks: &Checks) -> bool {
        self.command().is_none_or(|command| {
            command.is_judged() && !command.changes_results && checks.interprets
        })
    }
}

impl Route {
    /// A compiler, a driver, or a compiler whose output runs on a driver.
    pub(crate) fn bare(command: Option<Command>, driver: Option<Driver>) -> Self {
        let stages = command.map(Stage::Command).into_iter().chain(driver.map(Stage::Driver));
        Self { stages: stages.collect(), ..Self::default() }
    }

    pub(super) fn target(&self) -> &str {
        self.label.split('/').next().unwrap_or_default()
    }

    pub(super) fn commands(&self) -> impl Iterator<Item = &Command> {
        self.stages.iter().filter_map(Stage::command)
    }

    fn second_compilers(&self) -> impl Iterator<Item = &Command> {
        self.commands().filter_map(|command| command.second_opinion.as_deref())
    }

    /// Takes out the second compilers that are not installed, and gives their names.
    pub(crate) fn drop_missing_second_compilers(&mut self) -> Vec<String> {
        let mut missing = Vec::new();
        for stage in &mut self.stages {
            if let Stage::Command(command) = stage {
                let second = command.second_opinion.take_if(|it| it.check_exists().is_err());
                missing.extend(second.map(|it| it.program));
            }
        }
        self.versions.retain(|words| words.first().is_none_or(|it| !missing.contains(it)));
        missing
    }

    /// Whether it is meant for modules that are not legal yet.
    pub(crate) fn legalizes(&self) -> bool {
        self.accepts.contains(BEFORE_LEGALIZATION) || self.commands().any(Command::legalizes)
    }

    pub(super) fn lanes(&self, route: usize) -> impl Iterator<Item = Lane> + use<> {
        let count = self.flag_sets.len() + usize::from(!self.random_flags.is_empty());
        (0..count.max(1)).map(move |flag_set| Lane { route, flag_set })
    }

    pub(super) fn offers(&self, flags: &Vec<String>) -> bool {
        self.flag_sets.contains(flags) || self.random_flags.contains(flags)
    }

    pub(super) fn choose(&self, lane: Lane, seed: u32, avoided: &BTreeSet<String>) -> Choice {
        let route = self.label.clone();
        if lane.flag_set < self.flag_sets.len() || self.random_flags.is_empty() {
            let flags = Vec::from_iter(self.flag_sets.get(lane.flag_set).cloned());
            return Choice { route, flags, is_drawn: false };
        }
        let mut random = Random::new(digest(format!("flags {seed}")));
        let count = random.range(1..=MOST_RANDOM_FLAGS);
        let stem = |flag: &str| flag.split('=').next().unwrap_or_default().to_owned();
        let avoided = BTreeSet::from_iter(avoided.iter().map(|flag| stem(flag)));
        let is_wanted =
            |flags: &&Vec<String>| flags.last().is_none_or(|it| !avoided.contains(&stem(it)));
        let mut pool = Vec::from_iter(self.random_flags.iter().filter(is_wanted));
        if pool.is_empty() {
            pool.extend(&self.random_flags);
        }
        let flags = (0..count).map(|_| pool[random.below(pool.len())].clone()).collect();
        Choice { route, flags, is_drawn: true }
    }

    /// A line for each program. Fails if one is missing.
    pub(super) fn versions(&self) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        for command in self.commands() {
            command.check_exists()?;
            lines.extend(self.versions.is_empty().then(|| command.version_line()));
        }
        for words in &self.versions {
            let (program, args) = words.split_first().context("a `version` command is empty")?;
            let mut command = std::process::Command::new(program);
            let finished =
                process::run(command.args(args).envs(&self.env), Some(TIME_FOR_A_VERSION))?;
            let (line, said) = (shell_line(words), finished.output());
            ensure!(finished.succeeded(), "`{line}` failed with {}: {said}", finished.ending);
            lines.push(format!("{line}: {}", said.lines().next().unwrap_or("no answer")));
        }
        lines.extend(
            self.second_compilers().filter(|_| self.versions.is_empty()).map(Command::version_line),
        );
        for driver in self.stages.iter().filter_map(Stage::driver) {
            lines.push(format!("device: {}", driver.description()?));
        }
        Ok(lines)
    }

    pub(super) fn command_lines(&self) -> Vec<String> {
        let with_env = |env: &BTreeMap<String, String>, words: Vec<String>| {
            env.iter().map(|(name, value)| format!("{name}={value}")).chain(words).collect()
        };
        let versions = self.versions.iter().map(|words| with_env(&self.env, words.clone()));
        let stages = self.stages.iter().map(|stage| match stage {
            Stage::Command(command) => with_env(&command.env, command.anchored_words()),
            Stage::Driver(driver) => [vec!["--vulkan".into()], driver.device().flags()].concat(),
        });
        let seconds = self.second_compilers().map(|it| with_env(&it.env, it.anchored_words()));
        let flags = self.flag_sets.iter().cloned().chain([self.random_flags.concat()]);
        let all = versions
            .chain(stages)
            .chain(seconds)
            .chain(flags)
            .filter(|words: &Vec<_>| !words.is_empty());
        all.map(|words| shell_line(&words)).collect()
    }
}
