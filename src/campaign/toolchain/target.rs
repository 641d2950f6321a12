//! A route with its flags chosen, and the narrower forms of it that a search runs.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;

use super::command::{Compiled, FLAGS, empty_shader};
use super::driver::DriverTest;
use super::{
    Asking, Base, Baseline, Checks, Choice, Command, Driver, Failure, Kind, Route, Signature,
    Stage, Toolchain, Verdict,
};

/// A signature names the driver so if a command comes before it.
pub(super) const DRIVER: &str = "driver";

/// How much of what a command gives is looked at.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Depth {
    Status,
    Validity,
    Results,
}

#[derive(Clone)]
pub(crate) struct Target {
    pub(super) stages: Vec<Stage>,
    pub choice: Choice,
    pub checks: Checks,
    /// Less than all is checked in a search for a failure that shows earlier.
    pub(super) depth: Depth,
    /// The last output is validated only if it fails another check.
    pub(super) validates_late: bool,
    pub(super) base: Option<Base>,
    pub is_slow: bool,
    pub(super) asking: Asking,
    /// Its only command compiles this, and the module only says what the result must compute.
    pub(super) text: Option<Vec<u8>>,
    pub(super) memory: Option<Arc<Memory>>,
}

/// What commands have made of texts. A key has the command, and the text's length and digest.
type Memory = Mutex<BTreeMap<(Vec<String>, usize, u32), Compiled>>;

impl Target {
    pub(super) fn new(route: &Route, choice: Choice, toolchain: &Toolchain) -> Self {
        let fill_in = |word: &String| match word.as_str() {
            FLAGS => choice.flags.concat(),
            _ => vec![word.clone()],
        };
        let with_flags = |stage: &Stage| match stage {
            Stage::Command(it) => {
                Stage::Command(it.with_arguments(it.args.iter().flat_map(fill_in).collect()))
            }
            driver => driver.clone(),
        };
        let stages = route.stages.iter().map(with_flags).collect();
        let (checks, base) = (toolchain.checks.clone(), toolchain.base.clone());
        Self {
            stages,
            choice,
            checks,
            depth: Depth::Results,
            validates_late: false,
            base,
            is_slow: route.is_slow,
            asking: Asking::Always,
            text: None,
            memory: None,
        }
    }

    pub(crate) fn commands(&self) -> impl Iterator<Item = &Command> {
        self.stages.iter().filter_map(Stage::command)
    }

    pub(crate) fn driver(&self) -> Option<&Driver> {
        self.stages.iter().find_map(Stage::driver)
    }

    pub(super) fn runs_modules(&self) -> bool {
        let has_results = |stage: &Stage| stage.runs_modules(&self.checks);
        self.depth == Depth::Results && self.stages.iter().any(has_results)
    }

    /// The same target with another command in the place of its only one.
    pub(super) fn with_command(&self, command: Command) -> Self {
        let driver = self.driver().cloned().map(Stage::Driver);
        let stages = [Stage::Command(command)].into_iter().chain(driver).collect();
        Self { stages, ..self.clone() }
    }

    pub(crate) fn is_drivers(&self, signature: &Signature) -> bool {
        let stage = signature.place.as_deref().and_then(|place| place.rsplit('/').next());
        self.driver().is_some() && (self.commands().next().is_none() || stage == Some(DRIVER))
    }

    /// Whether it still has the stage in which a failure was seen.
    pub(crate) fn has_place_of(&self, signature: &Signature) -> bool {
        let names = self.commands().map(|command| command.name.as_deref());
        let mut names = names.chain([None]).chain(self.driver().map(|_| Some(DRIVER)));
        names.any(|name| self.place(name) == signature.place)
    }

    /// Undefined behaviour could give any result, and crash or hang a driver that runs it. Nor can a
    /// module be legalised that uses a resource which it never chose.
    pub(crate) fn needs_defined_module(&self, signature: &Signature) -> bool {
        signature.kind.is_wrong_code()
            || signature.is_still_illegal()
            || self.is_drivers(signature) && !signature.is_in_compiling()
    }

    /// Leaves out the work that cannot show this failure, which saves time in a search for it.
    pub(crate) fn narrowed(&self, signature: &Signature) -> Self {
        if self.needs_defined_module(signature) {
            return Self { validates_late: signature.kind.is_wrong_code(), ..self.clone() };
        }
        if self.is_drivers(signature) {
            return self.without_running();
        }
        let mut narrowed = self.without_running().without_driver();
        // A later stage may fail only because it was handed something invalid.
        if signature.kind != Kind::InvalidOutput && narrowed.stages.len() == 1 {
            narrowed.depth = Depth::Status;
        }
        narrowed
    }

    /// With this target, a pass may leave an output [to be validated](Trace::unvalidated).
    pub(crate) fn validating_late(&self) -> Self {
        Self { validates_late: true, ..self.clone() }
    }

    pub(crate) fn asking(&self, asking: Asking) -> Self {
        Self { asking, ..self.clone() }
    }

    /// This target compiles no text twice. Many edits of a module leave its translation as it is.
    pub(crate) fn remembering(&self) -> Self {
        Self { memory: Some(Arc::default()), ..self.clone() }
    }

    pub(crate) fn reads_helpers_text(&self) -> bool {
        self.commands().any(|command| command.is_helper && command.writes.is_some())
    }

    /// If the command that failed has compiled a helper's text, this is that command alone, on that text.
    pub(crate) fn on_source_of(&self, failure: &Failure) -> Option<Self> {
        let started = Vec::from_iter(self.commands().take(failure.commands_run));
        let [.., writer, reader] = started[..] else { return None };
        let is_source = writer.is_helper
            && !reader.is_helper
            && reader.reads.is_some()
            && reader.writes.is_none();
        let text =
            failure.translation.clone().filter(|_| is_source && !failure.involves_driver())?;
        Some(Self {
            text: Some(text),
            stages: vec![Stage::Command(reader.clone())],
            ..self.clone()
        })
    }

    /// The extension of the text that it compiles, and that text.
    pub(crate) fn source(&self) -> Option<(&str, &[u8])> {
        Some((self.commands().next()?.reads.as_deref()?, self.text.as_deref()?))
    }

    pub(crate) fn with_source(&self, text: &str) -> Self {
        Self { text: Some(text.into()), ..self.clone() }
    }

    /// For a target on a source, the second compiler in the place of the first.
    pub(crate) fn second_compiler(&self) -> Option<Self> {
        Some(self.with_command(*self.commands().next()?.second_opinion.clone()?))
    }

    /// This target runs so many of its commands, and checks nothing that they write.
    pub(crate) fn only_writing(&self, commands: usize) -> Self {
        let mut target = Self { depth: Depth::Status, ..self.without_driver() };
        target.stages.truncate(commands);
        target
    }

    pub(crate) fn without_driver(&self) -> Self {
        Self { stages: self.commands().cloned().map(Stage::Command).collect(), ..self.clone() }
    }

    /// With this target, no module is interpreted and a driver only compiles.
    pub(crate) fn without_running(&self) -> Self {
        let mut target = Self { depth: Depth::Validity, ..self.clone() };
        for stage in &mut target.stages {
            if let Stage::Driver(driver) = stage {
                driver.compile_only = true;
            }
        }
        target
    }

    /// An error is trouble on our side, such as a full disk, or a command that has gone.
    pub(crate) fn test(
        &self,
        input: &[u8],
        baseline: &Baseline,
        time_limit: Duration,
    ) -> Result<Verdict> {
        Ok(self.trace(input, baseline, time_limit)?.verdict)
    }

    /// Whether the driver, if there is one, gives the original the same results once more.
    pub(crate) fn repeats_original(&self, baseline: &Baseline, limit: Duration) -> Result<bool> {
        let Some(driver) = self.driver() else { return Ok(true) };
        let test = DriverTest { target: self, driver, baseline, time_limit: limit };
        Ok(matches!(test.run(&baseline.original)?, Verdict::Passed(_)))
    }

    /// Whether it fails in this way on a shader that does nothing.
    pub(crate) fn fails_on_anything(&self, signature: &Signature) -> Result<bool> {
        let (target, limit) = (self.without_running(), self.checks.confirming_limit());
        let failure = target.test(&empty_shader(), &Baseline::default(), limit)?.failure();
        Ok(failure.is_some_and(|failure| signature.covers(&failure.signature)))
    }

    pub(crate) fn rejects_empty_shader(&self) -> Result<bool> {
        let target = Self { depth: Depth::Status, ..self.without_driver() };
        let failure =
            target.test(&empty_shader(), &Baseline::default(), self.checks.time_limit)?.failure();
        Ok(failure.is_some_and(|failure| failure.signature.kind == Kind::Rejection))
    }

    /// Where a failure is, for its signature.
    pub(super) fn place(&self, stage: Option<&str>) -> Option<String> {
        let parts = [self.choice.route.as_str()].into_iter().chain(stage);
        let place = Vec::from_iter(parts.filter(|part| !part.is_empty())).join("/");
        (!place.is_empty()).then_some(place)
    }
}
