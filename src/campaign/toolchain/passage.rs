//! One module's way through the stages of a target.

use std::borrow::Cow;
use std::sync::PoisonError;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::command::{Compiled, empty_shader};
use super::driver::DriverTest;
use super::target::{DRIVER, Depth};
use super::{
    Asking, Baseline, Command, Driver, Failure, Judge, Kind, Opinion, Signature, Stage, Target,
    Verdict, Witness, interpreting,
};
use crate::ir::Module;
use crate::system::process::{Ending, Finished};
use crate::system::text::{digest, one_line, without_colours};

pub(super) const NOTHING_WRITTEN: &str = "no module was written";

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
    pub(crate) fn trace(
        &self,
        input: &[u8],
        baseline: &Baseline,
        time_limit: Duration,
    ) -> Result<Trace> {
        let done = Done { translation: self.text.clone(), ..Done::default() };
        let mut passage = Passage { target: self, input, baseline, time_limit, done };
        let (mut verdict, place) = passage.go()?;
        let Done { mut written, translation, commands_run, output, is_unvalidated, .. } =
            passage.done;
        if let Verdict::Failed(failure) = &mut verdict {
            failure.signature.place = self.place(place);
            (failure.written, failure.translation) = (written.take(), translation);
            failure.commands_run = commands_run;
        }
        let unvalidated = if is_unvalidated { written } else { None };
        Ok(Trace { verdict, output, commands_run, unvalidated })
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
    is_text_a_helpers: bool,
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
                    match verdict {
                        Verdict::Failed(failure) => (self.blame(command, failure)?, place),
                        verdict => (verdict, place),
                    }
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

    /// `command` has failed, but another stage may be at fault, and either may be a helper.
    fn blame(&self, command: &'a Command, mut failure: Box<Failure>) -> Result<Verdict> {
        let (signature, has_text) = (&failure.signature, command.reads.is_some());
        if command.is_helper && !signature.kind.is_wrong_code() {
            return Ok(Verdict::Skipped(format!("a helper's {signature}")));
        }
        let (reads_helpers_text, second) =
            (has_text && self.done.is_text_a_helpers, &command.second_opinion);
        let helpers = |opinion: &str| Verdict::helpers_fault(format!("{opinion}{signature}"));
        let is_wrong_text = command.is_reference
            && signature.kind == Kind::Rejection
            && !signature.is_internal_error();
        if command.is_helper && !has_text
            || reads_helpers_text && (command.is_helper || is_wrong_text)
        {
            return Ok(helpers(""));
        }
        if reads_helpers_text && failure.may_be_in_dead_code {
            // A second compiler may drop that code, and so seem to get the text right.
            return Ok(Verdict::no_answer(format!("this may be the helper's fault: {signature}")));
        }
        let is_open = command.is_helper || reads_helpers_text || second.is_some();
        if !is_open || self.target.asking == Asking::Never || !Opinion::is_needed_for(signature) {
            return Ok(Verdict::Failed(failure));
        }

        let opinion = match second {
            Some(second) => {
                let done = Done { translation: self.done.translation.clone(), ..Done::default() };
                let (verdict, _) = Passage { done, ..*self }.compile(second)?;
                Opinion::new(signature.kind, second, verdict)
            }
            None => {
                Opinion::Missing("the target has no second compiler, or it is not installed".into())
            }
        };
        Ok(match &opinion {
            Opinion::GetsItRight(name) if command.is_helper => {
                helpers(&format!("not with {name}: "))
            }
            Opinion::FailsToo(name) if reads_helpers_text => helpers(&format!("with {name} too: ")),
            Opinion::Missing(why) if self.target.asking == Asking::Insisting => {
                Verdict::no_answer(why)
            }
            _ => {
                failure.opinion = Some(opinion);
                Verdict::Failed(failure)
            }
        })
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
        let compiled = match text {
            Some(text) => self.compile_text(&fitted, text, limits)?,
            None => fitted.run(&[], self.module(), limits)?,
        };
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
            text if command.writes.is_some() => {
                // A report must not take a helper's module for the compiler's.
                self.done.written.take_if(|_| command.is_helper);
                (self.done.translation, self.done.is_text_a_helpers) = (text, command.is_helper);
            }
            module => self.done.written = module,
        }
        if !command.is_judged() || self.target.depth == Depth::Status {
            return Ok((Verdict::Passed(Vec::new()), name));
        }
        // What comes out of a round trip is the work of several stages.
        Ok((self.judge(command, finished), if command.reads.is_none() { name } else { None }))
    }

    fn compile_text(
        &self,
        command: &Command,
        text: &[u8],
        limits: (Duration, u64),
    ) -> Result<Compiled> {
        let Some(memory) = &self.target.memory else { return command.run(&[], text, limits) };
        let key = (command.words(), text.len(), digest(text));
        let memory = || memory.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(compiled) = memory().get(&key) {
            return Ok(compiled.clone());
        }
        let compiled = command.run(&[], text, limits)?;
        memory().insert(key, compiled.clone());
        Ok(compiled)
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
        let (checks, module) = (&self.target.checks, self.module());
        let rules = command.rules_for_output(self.baseline.rules);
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
