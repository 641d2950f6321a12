//! Taking a sample from a large module to a report, in two jobs.
//!
//! The first reduces the input of the guilty pass, which is quick, and finds the cause. Most samples
//! end there, as repeats. The second is for new findings: it shrinks the steps, and finds a small
//! module that fails under the campaign's own command.

mod backtrace;
mod cause;
mod cuts;
mod search;
mod source;

use anyhow::Result;

use super::corpus::Original;
use super::findings::files::{self, CaseFiles, Files, PASS, REDUCED, VARIANT};
use super::findings::{Cause, Details, Frequency, Reduced, Sample, Shrinking, Source};
use super::toolchain::{
    Asking, Choice, Failure, Fault, FileNames, Kind, OnBase, Oracle, Reproduction, Scale, Target,
    Toolchain, Verdict,
};
use super::triage::{
    Budget, Case, Explanation, Isolated, Knowledge, KnownCause, OutOfBudget, Standard, explain,
    isolate,
};
use crate::engines::trigger::{self, Traits};
use crate::ir::Module;
use crate::system::{messages, scene_file};
use search::{Bounds, Small};

const ANY: Bounds = Bounds { guard: &|_| Ok(true), calls: search::MOST_CALLS };

pub(crate) enum Outcome {
    /// These replace the sample's own.
    Improved(Box<Details>, Files),
    /// It repeats the sample with this id.
    Repeat(String),
    /// The base fails in the same way.
    Old,
    /// Its reduced module shows it to be a helper's fault.
    Helpers,
    /// The module passes now.
    Gone,
    /// It cannot be worked on in this start, for this reason.
    Stuck(String),
}

/// Does the next job on a sample.
pub(super) fn minimize(
    sample: &Sample,
    files: Files,
    toolchain: &Toolchain,
    knowledge: &Knowledge,
    budget: &Budget,
) -> Result<Outcome> {
    let details = sample.details.clone();
    let toolchain = &details.under_stored_checks(toolchain);
    // Since an earlier start, the toolchain may have changed so that it cannot take the sample.
    let prepared = toolchain
        .repeating(&details.choice)
        .and_then(|target| Ok((target, files::original(&details.shader, &files, toolchain)?)));
    let (target, original) = match prepared {
        Ok(prepared) => prepared,
        Err(reason) => return Ok(Outcome::Stuck(format!("{reason:#}"))),
    };
    let mut case = Case::new(&target, &original, &details.signature, budget);
    let is_known_to_be_steady = details.cause.is_some() && details.frequency.is_none();
    case.frequency = if is_known_to_be_steady { None } else { case.measure(&files[VARIANT])? };
    let is_gone = case.frequency.is_some_and(|frequency| frequency.failures == 0);
    let failure = if is_gone { None } else { case.confirm(&files[VARIANT], case.patience())? };
    let Some(failure) = failure else {
        return Ok(
            match target.test(&files[VARIANT], &original.baseline, target.checks.time_limit)? {
                Verdict::Passed(judges) if details.judge.is_none_or(|it| judges.contains(&it)) => {
                    Outcome::Gone
                }
                Verdict::Failed(failure)
                    if details.cause.is_none()
                        && case
                            .on_base(&files[VARIANT], &failure)?
                            .is_some_and(|it| it < OnBase::Passes) =>
                {
                    Outcome::Old
                }
                _ => Outcome::Stuck("the failure did not come again".to_owned()),
            },
        );
    };

    let mut work = Work { details, files };
    let repeated = match work.details.cause.clone() {
        None => work.diagnose(&case, &failure, sample, (knowledge, toolchain))?,
        Some(cause) => work.polish(case, toolchain, cause).map(|()| None)?,
    };
    Ok(repeated.unwrap_or_else(|| Outcome::Improved(Box::new(work.details), work.files)))
}

struct Work {
    details: Details,
    files: Files,
}

impl Work {
    /// Finds the cause. It gives an outcome only if the sample is not to be improved.
    fn diagnose(
        &mut self,
        case: &Case,
        failure: &Failure,
        sample: &Sample,
        (knowledge, toolchain): (&Knowledge, &Toolchain),
    ) -> Result<Option<Outcome>> {
        let on_base = case.on_base(&self.files[VARIANT], failure)?;
        let case = &case.asking(Asking::in_search_from(failure)).beside(on_base);
        let mut isolated = self.isolate_smallest(case, failure)?;
        if isolated.is_old || on_base == Some(OnBase::FailsAlike) {
            return Ok(Some(Outcome::Old));
        }
        // The cause may have been found since the sample was kept.
        if !sample.is_audit && sample.stored_title.is_none() {
            let steps = messages::parse_sequence(&self.files[files::SEQUENCE])?.transformation;
            let steps = trigger::of_steps(&trigger::telling_kinds(&steps), &self.details.shader);
            match explain(&isolated, &steps, &knowledge.causes)? {
                Explanation::New(cured) => isolated.module = cured,
                Explanation::By(known)
                    if sample.originals.is_empty() || !knowledge.wants_audit(known, true) =>
                {
                    return Ok(Some(Outcome::Repeat(known.id.clone())));
                }
                Explanation::By(_) => {}
            }
        }
        let Isolated { case: alone, module, mut cause, .. } = isolated;
        let mut reduced = None;
        if alone.standard == Standard::Itself {
            let (scale, alone) = at_least_scale(&alone, &module)?;
            reduced = search::reduce(&alone, &module, ANY)?.map(|small| (scale, alone, small));
        }
        let Some((scale, alone, mut small)) = reduced else {
            return self.diagnose_by_steps(case, cause);
        };

        if Asking::in_search_from(failure) == Asking::Never {
            match alone.asking(Asking::Always).verdict(&small.module, alone.patience())? {
                Verdict::NoAnswer { fault: Fault::Helpers, .. } => {
                    return Ok(Some(Outcome::Helpers));
                }
                verdict => small.failure.opinion = verdict.failure().and_then(|it| it.opinion),
            }
        }
        let alone = alone.asking(Asking::in_search_from(&small.failure));
        if let Some(flag) = &cause.flag {
            self.keep_only(flag, &alone, &module, toolchain)?;
        }
        self.details.scale = scale;
        self.show(&alone, &small)?;
        self.details.on_base = alone.on_base(&small.module, &small.failure)?;
        let alone = alone.beside(self.details.on_base);
        if let Some(pass) = &cause.pass {
            let (instructions, command) = self.add_case(&PASS, &alone, &small)?;
            let reduced = self.details.reduced.get_or_insert_default();
            reduced.pass = Some(pass.clone());
            (reduced.pass_instructions, reduced.pass_command) = (Some(instructions), Some(command));
        }
        match cause::find_trigger(
            &alone.remembering(),
            &Module::from_bytes(&small.module)?,
            &mut cause,
        ) {
            // The next start goes on from the reduced module.
            _ if !small.is_complete && case.budget.is_overdue() => {}
            Err(error) if error.is::<OutOfBudget>() => {}
            words => (self.details.trigger, self.details.cause) = (words?, Some(cause)),
        }
        Ok(None)
    }

    /// Where passes were drawn at random, no one needs the others. So the guilty pass's input becomes
    /// the sample's original, which saves finding a module for all of them.
    fn keep_only(
        &mut self,
        flag: &str,
        alone: &Case,
        input: &[u8],
        toolchain: &Toolchain,
    ) -> Result<()> {
        let choice = Choice { flags: vec![vec![flag.to_owned()]], ..self.details.choice.clone() };
        let is_needless = !choice.is_drawn || choice == self.details.choice;
        let (false, Ok(target)) = (is_needless, toolchain.repeating(&choice)) else {
            return Ok(());
        };
        let case = alone.on(&target, &alone.signature);
        let Some(failure) = case.confirm(input, case.patience())? else { return Ok(()) };
        let mut files = self.files.clone();
        files.insert(files::ORIGINAL, input.to_vec());
        let Ok(original) = files::original(&self.details.shader, &files, toolchain) else {
            return Ok(());
        };
        self.files = files::basic(&original, &original.as_variant(), &failure.log)?;
        let details = &mut self.details;
        (details.choice, details.signature) = (choice, alone.signature.clone());
        (details.judge, details.steps, details.bytes) =
            (failure.judge(&target.checks), 0, input.len());
        details.reproduction = reproduction(&target, &original, input, &failure);
        Ok(())
    }

    /// An earlier start may have left a smaller module than the variant.
    fn isolate_smallest<'a>(&self, case: &Case<'a>, failure: &Failure) -> Result<Isolated<'a>> {
        let is_reduced = self.details.reduced.as_ref().is_some_and(|it| it.obstacle.is_none());
        if let (true, Some(module)) = (is_reduced, self.files.get(REDUCED.module)) {
            let target = &case.whole.at_scale(self.details.scale);
            let alone = case.on(target, &case.signature).held_to(Standard::Itself);
            if let Some(failure) = alone.confirm(module, case.patience())? {
                return isolate(&alone, module, &failure);
            }
        }
        isolate(case, &self.files[VARIANT], failure)
    }

    /// If a module cannot be reduced, the steps that it needs are all that tells of its cause.
    fn diagnose_by_steps(&mut self, case: &Case, mut cause: Cause) -> Result<Option<Outcome>> {
        let Some(small) = self.shrink(case, ANY)? else {
            return Ok(Some(Outcome::Stuck("its steps no longer give the failure".to_owned())));
        };
        self.details.scale = Scale::Full;
        self.show(case, &small)?;
        self.details.on_base = case.on_base(&small.module, &small.failure)?;
        let baseline = &case.original.baseline;
        let obstacle = match baseline.oracle(case.target.driver()) {
            _ if !baseline.is_defined() => {
                "only the interpreter could tell that a smaller module is defined"
            }
            Oracle::Tolerance => "with --tolerance, only the original says what is right",
            _ => "it fails only beside its original",
        };
        let reduced = self.details.reduced.get_or_insert_default();
        (reduced.obstacle, reduced.pass) = (Some(obstacle.to_owned()), cause.pass.clone());
        if self.details.shrinking != Shrinking::Minimal && case.budget.is_overdue() {
            return Ok(None);
        }
        let names = trigger::of_steps(&self.details.kinds, &self.details.shader).into_iter();
        let needed = Vec::from_iter(self.details.kinds.iter().cloned());
        cause.trigger = names.map(|name| (name.clone(), [name].into())).collect();
        (self.details.trigger, self.details.cause) = (needed.join(", "), Some(cause));
        self.details.is_finished = true;
        Ok(None)
    }

    fn polish(&mut self, mut case: Case, toolchain: &Toolchain, cause: Cause) -> Result<()> {
        self.drop_needless_flags(&mut case, toolchain)?;
        let has_pass = cause.pass.is_some();
        let own = [KnownCause::alone(cause)];
        // A large module may hold other bugs with this signature, and a search may slip to one of them.
        let has_cause = |case: &Case, module: &[u8]| -> Result<bool> {
            let Some(failure) = case.confirm(module, case.patience())? else { return Ok(false) };
            Ok(matches!(
                explain(&isolate(case, module, &failure)?, &Traits::new(), &own)?,
                Explanation::By(_)
            ))
        };

        let unshrunk = (self.details.clone(), self.files.clone());
        let any =
            if has_pass { Bounds { calls: search::MOST_CALLS_BESIDE_A_PASS, ..ANY } } else { ANY };
        self.shrink(&case, any)?;
        if self.details.steps < unshrunk.0.steps && !has_cause(&case, &self.files[VARIANT])? {
            (self.details, self.files) = unshrunk;
            self.shrink(&case, Bounds { guard: &|module| has_cause(&case, module), ..any })?;
        }

        let target = &case.whole.at_scale(self.details.scale);
        // The variant may hold an old bug too, but the module that is shown must not.
        let by_itself = case.held_to(Standard::Itself).beside(self.details.on_base);
        let mut alone = by_itself.on(target, &case.signature);
        let mut start = self.files[REDUCED.module].clone();
        if has_pass && !has_cause(&alone, &start)? {
            // The whole command's failure may then be another bug's, which a search would keep too.
            if self.details.signature_of_pass.is_some() {
                self.details.is_finished = true;
                return Ok(());
            }
            start = self.files[VARIANT].clone();
            let scale;
            (scale, alone) = at_least_scale(&by_itself, &start)?;
            let mut small = None;
            if has_cause(&alone, &start)? {
                small = search::reduce(&alone, &start, any)?;
            }
            if small.as_ref().map(|it| has_cause(&alone, &it.module)).transpose()? == Some(false) {
                small = search::reduce(
                    &alone,
                    &start,
                    Bounds { guard: &|module| has_cause(&alone, module), ..any },
                )?;
            }
            // Failing that, the report goes on showing the guilty pass alone.
            if let Some(small) = small.filter(|it| {
                it.is_complete || it.module.len() <= 2 * self.files[REDUCED.module].len()
            }) {
                self.details.scale = scale;
                self.show(&alone, &small)?;
                self.add_backtrace(&alone, &small)?;
            }
        } else if let Some(failure) = alone.confirm(&start, case.patience())? {
            let is_complete = self.details.reduced.as_ref().is_some_and(|it| it.is_complete);
            let small = Small { module: start, failure, is_complete };
            let small = source::reduce(&alone, small)?;
            self.show(&alone, &small)?;
            self.add_backtrace(&alone, &small)?;
        }
        self.details.is_finished = !case.budget.is_overdue();
        Ok(())
    }

    /// Only flags that were drawn at random can go.
    fn drop_needless_flags(&mut self, case: &mut Case, toolchain: &Toolchain) -> Result<()> {
        if !self.details.choice.is_drawn
            || self.details.choice.flags.len() == 1
                && self.details.cause.as_ref().is_some_and(|it| it.pass.is_some())
        {
            return Ok(());
        }
        let pass = self.details.cause.as_ref().and_then(|cause| cause.pass.clone());
        for index in (0..self.details.choice.flags.len()).rev() {
            let mut fewer = self.details.choice.clone();
            fewer.flags.remove(index);
            let other = case.on(&toolchain.repeating(&fewer)?, &case.signature);
            let variant = &self.files[VARIANT];
            if !case.budget.is_overdue()
                && let Some(failure) = other.confirm(variant, case.patience())?
                && isolate(&other, variant, &failure)?.cause.pass == pass
            {
                (self.details.choice, *case) = (fewer, other);
            }
        }
        Ok(())
    }

    /// Gives the shrunk variant, or `None` if the steps no longer give the failure.
    fn shrink(&mut self, case: &Case, bounds: Bounds) -> Result<Option<Small>> {
        let steps = messages::parse_sequence(&self.files[files::SEQUENCE])?.transformation;
        let Some(shrunk) = search::shrink(case, &steps, bounds)? else { return Ok(None) };
        let search::Shrunk { variant, failure, shrinking } = shrunk;
        let steps = &variant.sequence.transformation;
        self.details.shrinking = shrinking;
        (self.details.steps, self.details.bytes) = (steps.len(), variant.module.len());
        self.details.kinds = trigger::telling_kinds(steps);
        self.details.reproduction =
            reproduction(&case.whole, case.original, &variant.module, &failure);
        self.files.retain(|name, _| ![files::TWIN, files::DIFF, files::STEPS].contains(name));
        self.files.extend(files::full(&case.target, case.original, &variant, &failure)?);
        Ok(Some(Small { module: variant.module, failure, is_complete: false }))
    }

    /// Makes this the module that the report shows and `test.sh` runs.
    fn show(&mut self, case: &Case, small: &Small) -> Result<()> {
        let (instructions, command) = self.add_case(&REDUCED, case, small)?;
        self.details.signature_of_pass =
            Some(case.signature.clone()).filter(|it| *it != self.details.signature);
        // It is what others will run, so its count is the one to give.
        let counted = case.frequency.map(|_| case.measure(&small.module)).transpose()?.flatten();
        self.details.opinion.clone_from(&small.failure.opinion);
        self.details.frequency = counted.map(|it| Frequency { failures: it.failures.max(1), ..it });
        let earlier = self.details.reduced.take().unwrap_or_default();
        self.details.reduced = Some(Reduced {
            instructions,
            command,
            is_complete: small.is_complete,
            obstacle: None,
            operations: trigger::operations(&Module::from_bytes(&small.module)?),
            source: self.add_source(case, small),
            ..earlier
        });
        let tries = Frequency::tries(self.details.frequency);
        let script = with_commands(case, &REDUCED, small, |commands| commands.script(tries))?;
        self.files.remove(files::EARLIER_TEST);
        self.files.insert(files::TEST, script.public.into_bytes());
        self.files.insert(files::PATHS, script.paths.into_bytes());
        Ok(())
    }

    fn add_source(&mut self, case: &Case, small: &Small) -> Option<Source> {
        let (_, file, text) = source::of(case, &small.failure)?;
        self.files.insert(file, text.to_vec());
        Some(Source::new(file, &String::from_utf8_lossy(text)))
    }

    /// Gives the number of the module's instructions, and its command.
    fn add_case(
        &mut self,
        names: &CaseFiles,
        case: &Case,
        small: &Small,
    ) -> Result<(usize, String)> {
        let Small { module, failure, .. } = small;
        // A failure that needs no run still gets the files of the module's inputs.
        let mut own = case.own_baseline(module)?;
        if own.is_some() && !case.needs_defined_module() {
            let Original { facts, baseline, .. } = case.original;
            own = Some(case.whole.own_inputs(&Module::from_bytes(module)?, facts, baseline));
        }
        let baseline = own.as_ref().unwrap_or(&case.original.baseline);
        self.files.retain(|name, _| !names.names().contains(name));
        self.files.extend(names.of(&case.target, module, baseline, failure)?);
        let module = Module::from_bytes(module)?;
        if let (Some(inputs), Some(_), Some(_)) =
            (&baseline.inputs, &failure.computed, source::of(case, failure))
        {
            self.files.insert(files::INPUTS, scene_file::whole(&module, inputs)?.into_bytes());
        }
        Ok((module.all_insts().len(), with_commands(case, names, small, |it| it.command())))
    }

    fn add_backtrace(&mut self, case: &Case, small: &Small) -> Result<()> {
        let is_bare_signal = case.signature.kind == Kind::Crash && case.signature.vague;
        if is_bare_signal
            && let Some(reduced) = &mut self.details.reduced
            && let Some(backtrace) = backtrace::of(&case.target, &small.failure, &small.module)?
        {
            reduced.frames = backtrace::own_frames(&backtrace);
            self.files.insert(files::BACKTRACE, backtrace.into_bytes());
        }
        Ok(())
    }
}

/// Those for a source leave out the helper, and hold the compiler's output to the module.
fn with_commands<T>(
    case: &Case,
    files: &CaseFiles,
    small: &Small,
    render: impl FnOnce(Reproduction) -> T,
) -> T {
    let mut reference = (case.standard == Standard::Original).then_some(files::ORIGINAL);
    let (source, mut tested) = (source::of(case, &small.failure), files.module);
    if let Some((_, file, _)) = source {
        (tested, reference) = (file, reference.or(Some(files.module)));
    }
    let target = source.as_ref().map_or(&case.target, |(target, ..)| target);
    let (names, rules) = (FileNames { tested, reference }, case.original.baseline.rules);
    render(Reproduction::new(target, &small.failure, names, &small.module, rules))
}

/// The command that shows the failure of `variant.spv`.
pub(super) fn reproduction(
    target: &Target,
    original: &Original,
    variant: &[u8],
    failure: &Failure,
) -> String {
    let is_original = original.shader.to_bytes() == variant;
    let names = FileNames { tested: VARIANT, reference: (!is_original).then_some(files::ORIGINAL) };
    Reproduction::new(target, failure, names, variant, original.baseline.rules).command()
}

/// The case on the smallest scene on which the module still fails.
fn at_least_scale<'a>(case: &Case<'a>, module: &[u8]) -> Result<(Scale, Case<'a>)> {
    if case.signature.kind.is_wrong_code() {
        let scale = case.original.baseline.least_scale();
        let smaller = case.on(&case.whole.at_scale(scale), &case.signature);
        if smaller.confirm(module, case.patience())?.is_some() {
            return Ok((scale, smaller));
        }
    }
    Ok((Scale::Full, case.clone()))
}
