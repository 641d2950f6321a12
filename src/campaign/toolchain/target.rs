//! A route with its flags chosen, and one module's passage through its stages.

use std::borrow::Cow;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::command::{FLAGS, empty_shader};
use super::driver::DriverTest;
use super::{
    Base, Baseline, Checks, Choice, Command, Driver, Failure, Judge, Kind, Route, Signature, Stage,
    Toolchain, Verdict, Witness, interpreting,
};
use crate::ir::Module;
use crate::system::process::{Ending, Finished};
use crate::system::text::{digest, one_line, without_colours};

pub(super) const NOTHING_WRITTEN: &str = "no module was written";
/// A signature names the driver so if a command comes before it.
const DRIVER: &str = "driver";

/// How much of what a command gives is looked at.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Depth {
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
    depth: Depth,
    /// The last output is validated only if it fails another check.
    validates_late: bool,
    pub(super) base: Option<Base>,
}

/// A verdict, and what was seen on the way to it.
pub(crate) struct Trace {
    pub verdict: Verdict,
    /// A digest of all that the commands wrote, if there are any and none has failed.
    pub output: Option<u32>,
    pub commands_run: usize,
    /// The test has passed only if this output is valid.
    pub unvalidated: Option<Vec<u8>>,
}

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
        Self { stages, choice, checks, depth: Depth::Results, validates_late: false, base }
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

    pub(crate) fn trace(
        &self,
        input: &[u8],
        baseline: &Baseline,
        time_limit: Duration,
    ) -> Result<Trace> {
        let mut passage =
            Passage { target: self, input, baseline, time_limit, done: Done::default() };
        let (mut verdict, place) = passage.go()?;
        let Done { mut written, translation, commands_run, output, is_unvalidated } = passage.done;
        if let Verdict::Failed(failure) = &mut verdict {
            failure.signature.place = self.place(place);
            (failure.written, failure.translation) = (written.take(), translation);
            failure.commands_run = commands_run;
        }
        let unvalidated = if is_unvalidated { written } else { None };
        Ok(Trace { verdict, output, commands_run, unvalidated })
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
    fn place(&self, stage: Option<&str>) -> Option<String> {
        let parts = [self.choice.route.as_str()].into_iter().chain(stage);
        let place = Vec::from_iter(parts.filter(|part| !part.is_empty())).join("/");
        (!place.is_empty()).then_some(place)
    }
}

struct Passage<'a> {
    target: &'a Target,
    input: &'a [u8],
    baseline: &'a Baseline,
    time_limit: Duration,
    done: Done,
}

#[derive(Default)]
struct Done {
    /// The last module and the last text that a command wrote.
    written: Option<Vec<u8>>,
    translation: Option<Vec<u8>>,
    commands_run: usize,
    output: Option<u32>,
    is_unvalidated: bool,
}

/// A verdict, and the name of the stage that answers for it.
type Answer<'a> = (Verdict, Option<&'a str>);

impl<'a> Passage<'a> {
    /// Goes through the stages until one does not pass.
    fn go(&mut self) -> Result<Answer<'a>> {
        let mut judges = Vec::new();
        for stage in &self.target.stages {
            let answer = match stage {
                Stage::Command(command) => {
                    let (verdict, place) = self.compile(command)?;
                    (if command.is_helper { as_helpers(verdict) } else { verdict }, place)
                }
                Stage::Driver(driver) => self.drive(driver)?,
            };
            match answer {
                (Verdict::Passed(more), _) => judges.extend(more),
                answer => return Ok(answer),
            }
        }
        Ok((Verdict::Passed(judges), None))
    }

    fn module(&self) -> &[u8] {
        self.done.written.as_deref().unwrap_or(self.input)
    }

    /// The module, with the name that the input has for its entry point.
    fn runnable(&self) -> Cow<'_, [u8]> {
        let renamed = self.done.translation.as_ref().and_then(|_| {
            let [own, input] = [self.module(), self.input].map(Module::from_bytes);
            own.ok()?.with_entry_point_of(&input.ok()?)
        });
        renamed.map_or(Cow::Borrowed(self.module()), Cow::Owned)
    }

    fn compile(&mut self, command: &'a Command) -> Result<Answer<'a>> {
        let text = command.reads.as_ref().and(self.done.translation.as_deref());
        let fitted = command.fitted_to(self.input);
        let limits = (self.time_limit, self.target.checks.memory_limit_mib);
        let compiled = fitted.run(&[], text.unwrap_or(self.module()), limits)?;
        let (finished, name) = (&compiled.finished, command.name.as_deref());
        self.done.commands_run += 1;
        let written = compiled.output.as_deref().unwrap_or(finished.stdout.as_bytes());
        let output =
            digest(format!("{:?} {}", self.done.output, digest(without_generator(written))));
        self.done.output = finished.succeeded().then_some(output);
        if !finished.succeeded() {
            check_starts(&fitted, finished, limits)?;
            // Standard output is most often a part of the translated shader.
            let log = format!("{}\n{}{}", finished.ending, finished.stderr, finished.stdout);
            let witness = Witness::Command(finished.ending);
            let failure = Failure::new(witness, Signature::of_command(finished), &log);
            return Ok((Verdict::of(failure, &command.limits), name));
        }
        match compiled.output {
            _ if !command.has_output() => {}
            None => return Ok((invalid(NOTHING_WRITTEN, finished), name)),
            text if command.writes.is_some() => self.done.translation = text,
            module => self.done.written = module,
        }
        if !command.is_judged() || self.target.depth == Depth::Status {
            return Ok((Verdict::Passed(Vec::new()), name));
        }
        // What comes out of a round trip is the work of several stages.
        Ok((self.judge(command, finished), if command.reads.is_none() { name } else { None }))
    }

    fn judge(&mut self, command: &Command, finished: &Finished) -> Verdict {
        let Target { checks, depth, validates_late, .. } = self.target;
        let has_tolerance = self.target.driver().is_some_and(|it| it.tolerance.is_some());
        let interpret = || {
            if *depth < Depth::Results || has_tolerance || command.changes_results {
                return Verdict::Passed(Vec::new());
            }
            interpreting::check_output(self.input, &self.runnable(), self.baseline)
        };
        // A later stage must never get an invalid module.
        let is_last = self.done.commands_run == self.target.stages.len();
        let early = (*validates_late && is_last && !command.legalizes()).then(interpret);
        if let Some(passed @ Verdict::Passed(_)) = early {
            self.done.is_unvalidated = true;
            return passed;
        }
        match self.objection(command) {
            Ok(None) => match early.unwrap_or_else(interpret) {
                Verdict::Passed(mut judges) => {
                    judges.extend(checks.validator.as_ref().map(|_| Judge::Validator));
                    Verdict::Passed(judges)
                }
                verdict => verdict,
            },
            Ok(Some(objection)) => invalid(&objection, finished),
            Err(error) => Verdict::no_answer(format!("{error:#}")),
        }
    }

    /// Why the output is invalid, if it is. Steps can make a module that no one promises to legalise,
    /// so only an original's output must be legal.
    fn objection(&self, command: &Command) -> Result<Option<String>> {
        let (checks, module, rules) = (&self.target.checks, self.module(), self.baseline.rules);
        let objection = checks.objection(module, rules)?;
        let strict = checks.validator.as_ref().and_then(|it| it.after_legalization(rules, module));
        match strict {
            Some(strict)
                if objection.is_none()
                    && command.legalizes()
                    && self.baseline.is_original(self.input) =>
            {
                Ok(strict
                    .objection(module)?
                    .map(|why| format!("{}{why}", Signature::STILL_ILLEGAL)))
            }
            _ => Ok(objection),
        }
    }

    fn drive(&self, driver: &Driver) -> Result<Answer<'a>> {
        let Self { target, input, baseline, time_limit, .. } = *self;
        let test = DriverTest { target, driver, baseline, time_limit };
        if self.done.commands_run == 0 {
            return Ok((test.run(input)?, None));
        }
        let verdict = test.run_output(input, &self.runnable())?;
        // With a bare command, a wrong result says in its text whose it is.
        let is_wrong = matches!(&verdict, Verdict::Failed(it) if it.computed.is_some());
        Ok((verdict, (!is_wrong || !target.choice.route.is_empty()).then_some(DRIVER)))
    }
}

/// Two builds may differ in nothing but the version that they put into a module's header.
fn without_generator(output: &[u8]) -> &[u8] {
    let is_module = output.starts_with(&spirv::MAGIC_NUMBER.to_le_bytes());
    output.get(if is_module { 12 } else { 0 }..).unwrap_or(output)
}

/// What a helper cannot do says nothing of the stages before it. A wrong result may be any stage's.
fn as_helpers(verdict: Verdict) -> Verdict {
    match verdict {
        Verdict::Failed(it) if !it.signature.kind.is_wrong_code() => {
            Verdict::Skipped(format!("a helper's {}", it.signature))
        }
        verdict => verdict,
    }
}

fn invalid(objection: &str, finished: &Finished) -> Verdict {
    let log = format!("the output is invalid: {objection}\n{}", finished.stderr);
    Verdict::of(
        Failure::new(Witness::Validator, Signature::of_invalid_output(objection), &log),
        &[],
    )
}

/// A script ends so when the program behind it has gone, and then it does for any input.
fn check_starts(command: &Command, finished: &Finished, limits: (Duration, u64)) -> Result<()> {
    let ending = finished.ending;
    let has_gone = matches!(ending, Ending::Exited(126 | 127))
        && command.run(&[], &empty_shader(), limits)?.finished.ending == ending;
    let said = one_line(&without_colours(&finished.stderr));
    ensure!(!has_gone, "the target has stopped working: {ending} for any input: {said}");
    Ok(())
}
