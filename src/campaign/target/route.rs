//! The targets that have names: each has routes, and a test takes one route with one set of flags.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};

use super::reproduction::shell_line;
use super::{Stage, Target};
use crate::campaign::compiler::Compiler;
use crate::campaign::digest::digest;
use crate::random::Random;
use crate::system::process;

/// The word of a command that stands for a set of flags.
pub(super) const FLAGS: &str = "{flags}";
const MOST_RANDOM_FLAGS: u32 = 24;
const TIME_FOR_A_VERSION: Duration = Duration::from_secs(20);

/// One way through a toolchain. This is a part of the stored state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Route {
    /// The target's name, and after a slash its own if it has one.
    pub label: String,
    pub(super) stages: Vec<Stage>,
    pub(super) flag_sets: Vec<Vec<String>>,
    /// A list drawn from these is one more set.
    pub(super) random_flags: Vec<Vec<String>>,
    /// Commands that print a version, and their environment.
    pub(super) versions: Vec<Vec<String>>,
    pub(super) env: BTreeMap<String, String>,
    pub unsupported: BTreeSet<String>,
    pub is_for_wgsl: bool,
}

/// A route and one of its sets of flags, by their indices.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lane {
    pub route: usize,
    flag_set: usize,
}

/// All that it takes to repeat a test. This is a part of the stored state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Choice {
    pub route: String,
    /// In groups that stay together.
    pub flags: Vec<Vec<String>>,
    /// The groups were drawn at random, so any of them may go.
    pub is_drawn: bool,
}

impl Route {
    pub(super) fn target(&self) -> &str {
        self.label.split('/').next().unwrap_or_default()
    }

    pub(super) fn commands(&self) -> impl Iterator<Item = &Compiler> {
        self.stages.iter().filter_map(Stage::command)
    }

    fn choose(&self, flag_set: usize, seed: u32) -> Choice {
        let route = self.label.clone();
        if flag_set < self.flag_sets.len() || self.random_flags.is_empty() {
            let flags = Vec::from_iter(self.flag_sets.get(flag_set).cloned());
            return Choice { route, flags, is_drawn: false };
        }
        let mut random = Random::new(digest(format!("flags {seed}")));
        let count = random.range(1..=MOST_RANDOM_FLAGS);
        let pool = &self.random_flags;
        let flags = (0..count).map(|_| pool[random.below(pool.len())].clone()).collect();
        Choice { route, flags, is_drawn: true }
    }

    /// A line for each program. Fails if one is missing.
    pub(super) fn versions(&self) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        for compiler in self.commands() {
            compiler.check_exists().with_context(|| format!("the target '{}'", self.label))?;
            lines.extend(self.versions.is_empty().then(|| compiler.version_line()));
        }
        for words in &self.versions {
            let mut command = Command::new(&words[0]);
            command.args(&words[1..]).envs(&self.env);
            let finished = process::run(&mut command, Some(TIME_FOR_A_VERSION))?;
            let (line, said) = (shell_line(words), finished.output());
            ensure!(finished.succeeded(), "`{line}` failed with {}: {said}", finished.ending);
            lines.push(format!("{line}: {}", said.lines().next().unwrap_or("no answer")));
        }
        for driver in self.stages.iter().filter_map(Stage::driver) {
            lines.push(format!("device: {}", driver.description()?));
        }
        Ok(lines)
    }
}

impl Target {
    /// None, if it is a bare command or driver.
    pub(crate) fn routes(&self) -> &[Route] {
        &self.routes
    }

    /// Its own stages give way to these.
    pub(crate) fn with_routes(&self, routes: Vec<Route>) -> Self {
        Self { routes, stages: Vec::new(), ..self.clone() }
    }

    pub(crate) fn interprets(&self) -> bool {
        self.interprets
    }

    pub(crate) fn lanes(&self) -> Vec<Lane> {
        let of_route = |(route, own): (usize, &Route)| {
            let count = own.flag_sets.len() + usize::from(!own.random_flags.is_empty());
            (0..count.max(1)).map(move |flag_set| Lane { route, flag_set })
        };
        self.routes.iter().enumerate().flat_map(of_route).collect()
    }

    /// The target that runs one lane. The seed draws any random flags.
    pub(crate) fn on(&self, lane: Lane, seed: u32) -> Self {
        let route = &self.routes[lane.route];
        self.taking(route, route.choose(lane.flag_set, seed))
    }

    /// The target that repeats a test.
    pub(crate) fn repeating(&self, choice: Option<&Choice>) -> Result<Self> {
        let Some(choice) = choice else { return Ok(self.clone()) };
        let route = self.routes.iter().find(|route| route.label == choice.route);
        let route = route.with_context(|| format!("no target has the route '{}'", choice.route))?;
        Ok(self.taking(route, choice.clone()))
    }

    fn taking(&self, route: &Route, choice: Choice) -> Self {
        let with_flags = |stage: &Stage| {
            let Some(compiler) = stage.command() else { return stage.clone() };
            let fill_in = |word: &String| match word.as_str() {
                FLAGS => choice.flags.concat(),
                _ => vec![word.clone()],
            };
            let arguments = compiler.words().skip(1).flat_map(fill_in);
            Stage::Command(compiler.with_arguments(arguments.collect()))
        };
        Self {
            stages: route.stages.iter().map(with_flags).collect(),
            routes: Vec::new(),
            choice: Some(choice),
            validator: self.validator.clone(),
            settings: self.settings.clone(),
            ..*self
        }
    }

    /// Of the route that it runs.
    pub(crate) fn choice(&self) -> Option<&Choice> {
        self.choice.as_ref()
    }

    /// Where a failure is, for its signature.
    pub(super) fn place(&self, stage: Option<&str>) -> Option<String> {
        let route = self.choice.as_ref()?.route.as_str();
        Some(Vec::from_iter([route].into_iter().chain(stage)).join("/"))
    }

    pub(super) fn route_flags(&self) -> Vec<String> {
        let targets = BTreeSet::from_iter(self.routes.iter().map(Route::target));
        targets.into_iter().flat_map(|name| ["--target", name]).map(str::to_owned).collect()
    }

    /// Whatever its routes run or load, a line each.
    pub(crate) fn route_commands(&self) -> Vec<String> {
        let of_route = |route: &Route| {
            let env = Vec::from_iter(route.env.iter().map(|(name, it)| format!("{name}={it}")));
            let versions = route.versions.iter().map(|words| [&env[..], &words[..]].concat());
            let commands = route.commands().map(Compiler::anchored_words);
            let drivers = route.stages.iter().filter_map(Stage::driver);
            let drivers = drivers.map(|it| [vec!["--vulkan".into()], it.device().flags()].concat());
            let flags = route.flag_sets.iter().cloned().chain([route.random_flags.concat()]);
            let all = versions.chain(commands).chain(drivers).chain(flags);
            let lines = all.filter(|words| !words.is_empty()).map(|words| shell_line(&words));
            Vec::from_iter(lines.map(|line| format!("{}: {line}", route.label)))
        };
        self.routes.iter().flat_map(of_route).collect()
    }
}
