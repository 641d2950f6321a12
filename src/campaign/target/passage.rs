//! One module's passage through a target's stages.

use std::borrow::Cow;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::{Baseline, Failure, Stage, Target, Verdict, Witness, interpreting};
use crate::campaign::compiler::Compiler;
use crate::campaign::pipeline::empty_shader;
use crate::campaign::signature::{self, Signature};
use crate::ir::Module;
use crate::system::process::{Ending, Finished};

pub(super) const NOTHING_WRITTEN: &str = "no module was written";

struct Passage<'a> {
    target: &'a Target,
    input: &'a [u8],
    baseline: &'a Baseline,
    time_limit: Duration,
    /// The last module and the last text that a command wrote.
    written: Option<Vec<u8>>,
    translation: Option<Vec<u8>>,
    commands_run: usize,
    /// Of the last command.
    remarks: String,
    /// The stage that answers for `written`, unless that is the work of several.
    author: Option<&'a str>,
}

impl Target {
    /// An error is trouble on our side, such as a full disk, or a command that has gone.
    pub(crate) fn test(
        &self,
        input: &[u8],
        baseline: &Baseline,
        time_limit: Duration,
    ) -> Result<Verdict> {
        assert!(self.routes.is_empty(), "a route must be chosen");
        let (written, translation, commands_run, remarks, author) = Default::default();
        let mut passage = Passage {
            target: self,
            input,
            baseline,
            time_limit,
            written,
            translation,
            commands_run,
            remarks,
            author,
        };
        for stage in &self.stages {
            let mut failure = match passage.pass(stage)? {
                Verdict::Passed => continue,
                Verdict::Failed(failure) => failure,
                verdict => return Ok(verdict),
            };
            failure.signature.place = self.place(match stage {
                Stage::Command(compiler) => compiler.wiring().name.as_deref(),
                Stage::Driver(_) if passage.commands_run > 0 => Some("driver"),
                _ => passage.author,
            });
            (failure.written, failure.translation) = (passage.written, passage.translation);
            failure.commands_run = passage.commands_run;
            return Ok(Verdict::Failed(failure));
        }
        Ok(Verdict::Passed)
    }
}

impl<'a> Passage<'a> {
    fn pass(&mut self, stage: &'a Stage) -> Result<Verdict> {
        let Self { target, input, baseline, time_limit, .. } = *self;
        Ok(match stage {
            Stage::Command(compiler) => self.compile(compiler)?,
            Stage::Validator => match target.objection(self.module(), baseline.is_for_vulkan) {
                Ok(None) => Verdict::Passed,
                Ok(Some(objection)) => self.invalid(&objection),
                Err(error) => Verdict::Inconclusive(format!("{error:#}")),
            },
            Stage::Interpreter => interpreting::check_output(input, &self.runnable(), baseline),
            Stage::Driver(driver) => {
                let trial = target.trial(driver, baseline, time_limit);
                match self.written {
                    None => trial.run(input)?,
                    Some(_) => trial.run_output(input, &self.runnable())?,
                }
            }
        })
    }

    fn module(&self) -> &[u8] {
        self.written.as_deref().unwrap_or(self.input)
    }

    /// The module, with the name that the input has for its entry point.
    fn runnable(&self) -> Cow<'_, [u8]> {
        let renamed = self.translation.as_ref().and_then(|_| {
            let [own, input] = [self.module(), self.input].map(Module::from_bytes);
            own.ok()?.with_entry_point_of(&input.ok()?)
        });
        renamed.map_or(Cow::Borrowed(self.module()), Cow::Owned)
    }

    fn compile(&mut self, compiler: &'a Compiler) -> Result<Verdict> {
        let wiring = compiler.wiring();
        let text = self.translation.as_deref().filter(|_| wiring.reads.is_some());
        let fitted = compiler.fitted_to(self.input);
        let compiled = fitted.run(text.unwrap_or(self.module()), self.time_limit)?;
        let finished = &compiled.finished;
        self.commands_run += 1;
        self.remarks.clone_from(&finished.stderr);
        if !finished.succeeded() {
            check_starts(&fitted, finished, self.time_limit)?;
            // Standard output is most often a part of the translated shader.
            let log = format!("{}\n{}{}", finished.ending, finished.stderr, finished.stdout);
            let witness = Witness::Command(finished.ending);
            return Ok(Failure::new(witness, Signature::of_command(finished), &log).into());
        }
        match compiled.output {
            _ if !compiler.has_output() => {}
            None => return Ok(self.invalid(NOTHING_WRITTEN)),
            text if wiring.writes.is_some() => self.translation = text,
            module => {
                self.written = module;
                self.author = wiring.name.as_deref().filter(|_| wiring.reads.is_none());
            }
        }
        Ok(Verdict::Passed)
    }

    fn invalid(&self, objection: &str) -> Verdict {
        let log = format!("the output is invalid: {objection}\n{}", self.remarks);
        Failure::new(Witness::Validator, Signature::of_invalid_output(objection), &log).into()
    }
}

/// A script ends so when the program behind it has gone, and then it does for any input.
fn check_starts(compiler: &Compiler, finished: &Finished, time_limit: Duration) -> Result<()> {
    let ending = finished.ending;
    let has_gone = matches!(ending, Ending::Exited(126 | 127))
        && compiler.run(&empty_shader(), time_limit)?.finished.ending == ending;
    let said = signature::one_line(&signature::without_colours(&finished.stderr));
    ensure!(!has_gone, "the target has stopped working: {ending} for any input: {said}");
    Ok(())
}
