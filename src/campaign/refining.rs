//! Taking a sample from a failing variant to a report: shrinking, reducing, and finding its cause.

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};

use super::cause::Cause;
use super::circumstance::Circumstance;
use super::confirming::{Allowance, Case, Standard};
use super::evidence::{self, CaseFiles, Files, PASS, REDUCED};
use super::ledger::Ledger;
use super::originals::Original;
use super::pipeline::Pipeline;
use super::reducing::{self, Small};
use super::sample::{Extent, Frequency, Naming, Reduction, Sample, Shrinking, SmallCase};
use super::schedule::TIME_FOR_A_SAMPLE;
use super::search::{Event, Search};
use super::signature::{Kind, Signature};
use super::state::Topic;
use super::target::{Choice, FileNames, Scale, Target, Witness};
use super::{backtrace, groups, operations, shrinking, step_kinds};
use crate::ir::Module;
use crate::system::messages;

/// While a hang is sought, a test that takes this many times as long as the original's is one.
const SLOWDOWN_OF_A_HANG: u32 = 20;
const SHORTEST_HANG: Duration = Duration::from_millis(250);
/// Even when the time is up, the guilty pass gets this long for a case of its own.
const LEAST_TIME_FOR_A_PASS: Duration = Duration::from_secs(3);

pub(super) fn refine(
    search: &Search,
    ledger: &Ledger,
    signature: &Signature,
    sample: Sample,
    time: Duration,
) -> Result<()> {
    let files = search.folder.load(&sample)?;
    let key = sample.key();
    let target = search.target.repeating(sample.choice.as_ref())?;
    let mut job = Refinement { search, ledger, signature, sample, files, target };
    // Since an earlier start, the target may have changed so that it cannot take the original.
    match Original::stored(&job.sample.shader, &job.files, search.target) {
        Ok(original) => job.run(&original, time)?,
        Err(reason) => job.give_up(&format!("{reason:#}"))?,
    }
    ledger.lock().schedule.finish_refining(key);
    Ok(())
}

struct Refinement<'a> {
    search: &'a Search<'a>,
    ledger: &'a Ledger,
    signature: &'a Signature,
    sample: Sample,
    files: Files,
    /// With the sample's route and flags.
    target: Target,
}

impl Refinement<'_> {
    fn run(&mut self, original: &Original, time: Duration) -> Result<()> {
        const GONE: &str = "the failure did not come again";
        let start = Instant::now();
        self.drop_needless_flags(original, self.allowance(start + time / 4))?;
        let target = self.target.narrowed(self.signature);
        let mut case = Case::new(&target, original, self.signature);
        case.frequency = case.measure(&self.files[evidence::VARIANT])?;
        if case.frequency.is_some_and(|frequency| frequency.failures == 0) {
            if self.sample.steps > 0 {
                case.check_target_works()?;
            }
            return self.give_up(GONE);
        }
        self.sample.frequency = case.frequency;
        // An earlier start may have run out of time, and then its reduced module is where to go on.
        let earlier = self.sample.reduction.take().and(self.files.get(REDUCED.module).cloned());
        let is_unfinished = self.sample.is_cut_short && self.sample.stage != Shrinking::Minimal;
        if (!self.sample.is_shrunk() || is_unfinished)
            && !self.shrink(&case, self.allowance(start + time / 2))?
        {
            return self.give_up(GONE);
        }
        if self.search.known.mutes(&step_kinds::title(self.signature, &self.sample)) {
            return Ok(());
        }
        match self.reduce(&case, earlier, self.allowance(start + time))? {
            Some(reduction) => {
                self.sample.is_cut_short = time < TIME_FOR_A_SAMPLE && start.elapsed() >= time;
                self.finish(reduction)
            }
            None => self.give_up(GONE),
        }
    }

    /// Of those that were drawn at random.
    fn drop_needless_flags(&mut self, original: &Original, allowance: Allowance) -> Result<()> {
        let Some(mut choice) = self.sample.choice.clone().filter(|it| it.is_drawn) else {
            return Ok(());
        };
        for index in
            (0..choice.flags.len()).rev().take_while(|_| Instant::now() < allowance.deadline)
        {
            let mut fewer: Choice = choice.clone();
            fewer.flags.remove(index);
            let target = self.search.target.repeating(Some(&fewer))?;
            let narrowed = target.narrowed(self.signature);
            let case = Case::new(&narrowed, original, self.signature);
            if case.confirm_within(&self.files[evidence::VARIANT], allowance.time_limit)?.is_some()
            {
                (choice, self.target) = (fewer, target);
            }
        }
        self.sample.choice = Some(choice);
        Ok(())
    }

    fn allowance(&self, deadline: Instant) -> Allowance {
        let usual = self.search.admission.test_time(&self.sample.shader);
        let of_a_hang = usual.map(|usual| (usual * SLOWDOWN_OF_A_HANG).max(SHORTEST_HANG));
        let time_limit = of_a_hang.filter(|_| self.signature.kind == Kind::Hang);
        let time_limit = time_limit.unwrap_or(Duration::MAX).min(self.search.target.time_limit);
        Allowance { deadline, time_limit }
    }

    /// False if the steps no longer give the failure.
    fn shrink(&mut self, case: &Case, allowance: Allowance) -> Result<bool> {
        let sequence = messages::parse_sequence(&self.files[evidence::SEQUENCE])
            .with_context(|| format!("the sample '{}' is damaged", self.sample.folder_name()))?;
        let Some(shrunk) = shrinking::shrink(case, &sequence.transformation, allowance)? else {
            return Ok(false);
        };
        let steps = &shrunk.variant.sequence.transformation;
        self.sample.stage = shrunk.stage;
        self.sample.steps = steps.len();
        self.sample.bytes = shrunk.variant.module.len();
        self.sample.kinds = step_kinds::telling_kinds(steps);
        self.files = evidence::full(case.target, case.original, &shrunk.variant, &shrunk.failure)?;
        self.store()?;
        Ok(true)
    }

    /// Adds the files of the reduced module. `None` if the variant no longer fails.
    fn reduce(
        &mut self,
        of_variant: &Case,
        earlier: Option<Vec<u8>>,
        allowance: Allowance,
    ) -> Result<Option<Reduction>> {
        let variant = self.files[evidence::VARIANT].clone();
        let scale = least_scale(of_variant, &variant, allowance)?;
        let target = &of_variant.target.at_scale(scale);
        let alone = Case { target, standard: Standard::Itself, ..*of_variant };
        let obstacle =
            of_variant.target.obstacle_to_reduction(self.signature, &of_variant.original.baseline);
        let reduced = match obstacle {
            Some(_) => None,
            None => reducing::reduce(&alone, earlier.as_ref().unwrap_or(&variant), allowance)?,
        };
        let (case, small, extent) = match reduced {
            Some(small) if small.is_complete => (&alone, small, Extent::Complete),
            Some(small) => (&alone, small, Extent::Partial),
            None => {
                let limit = of_variant.target.time_limit;
                let Some(failure) = of_variant.confirm_within(&variant, limit)? else {
                    return Ok(None);
                };
                let reason = obstacle.unwrap_or("it fails only beside its original");
                let small = Small { module: variant, failure, is_complete: false };
                (of_variant, small, Extent::Impossible(reason.to_owned()))
            }
        };
        let mut reduction = Reduction {
            extent,
            scale,
            case: self.add_case(&REDUCED, case, &small)?,
            pass_case: None,
            cause: Cause::default(),
            done_after: 0.0,
        };
        // The reduced module is what others will run, so its count is the one to give.
        let frequency = case.measure(&small.module)?;
        let frequency =
            frequency.map(|count| Frequency { failures: count.failures.max(1), ..count });
        if frequency.is_some() && reduction.extent == Extent::Complete {
            reduction.extent = Extent::Partial;
            self.sample.stage = Shrinking::PartlyShrunk;
        }
        self.sample.frequency = frequency;
        let tested = (&small.module[..], case.original.baseline.is_for_vulkan);
        let names = file_names(&REDUCED, case);
        let script =
            case.target.test_script(&small.failure, names, tested, Frequency::tries(frequency))?;
        self.files.insert(evidence::TEST, script.into_bytes());
        self.diagnose(&Case { frequency, ..*case }, &small, allowance, &mut reduction)?;
        Ok(Some(reduction))
    }

    fn diagnose(
        &mut self,
        case: &Case,
        small: &Small,
        allowance: Allowance,
        reduction: &mut Reduction,
    ) -> Result<()> {
        let cause = &mut reduction.cause;
        examine(cause, case, small, allowance)?;
        let is_bare_signal = self.signature.kind == Kind::Crash && self.signature.vague;
        if is_bare_signal
            && let Some(backtrace) = backtrace::of(case.target, &small.failure, &small.module)?
        {
            cause.frames = backtrace::own_frames(&backtrace);
            self.files.insert(evidence::BACKTRACE, backtrace.into_bytes());
        }

        let is_drivers_fault = small.failure.witness == Witness::DriverAndInterpreter;
        let Some(pipeline) = &Pipeline::of(&self.target)?.filter(|_| !is_drivers_fault) else {
            return Ok(());
        };
        let deadline = allowance.deadline.max(Instant::now() + LEAST_TIME_FOR_A_PASS);
        let allowance = Allowance { deadline, ..allowance };
        let whole = &self.target.at_scale(reduction.scale);
        let Some(guilt) = reducing::blame(pipeline, whole, case, &small.module, allowance)? else {
            return Ok(());
        };
        cause.is_in_folder = pipeline.folds(&guilt.pass);
        cause.pass = Some(guilt.pass);
        if let Some((target, small)) = guilt.alone {
            let target = &target.narrowed(&small.failure.signature);
            let signature = &small.failure.signature;
            let alone = &Case { target, signature, ..*case };
            examine(cause, alone, &small, allowance)?;
            reduction.pass_case = Some(self.add_case(&PASS, alone, &small)?);
        }
        Ok(())
    }

    fn add_case(&mut self, names: &CaseFiles, case: &Case, small: &Small) -> Result<SmallCase> {
        let Small { module, failure, .. } = small;
        let Case { target, original, .. } = *case;
        let is_for_vulkan = original.baseline.is_for_vulkan;
        let own = case.own_baseline(module).filter(|_| case.standard == Standard::Itself);
        let baseline = own.as_ref().unwrap_or(&original.baseline);
        self.files.extend(names.of(target, module, baseline, failure)?);
        let names = file_names(names, case);
        Ok(SmallCase {
            instructions: Module::from_bytes(module)?.all_insts().len(),
            command: target.reproduction(failure, names, module, is_for_vulkan),
        })
    }

    fn finish(&mut self, mut reduction: Reduction) -> Result<()> {
        if matches!(reduction.extent, Extent::Impossible(_)) {
            self.sample.naming = Naming::Steps;
        }
        let instructions = reduction.case.instructions;
        reduction.done_after = self.ledger.lock().seconds();
        self.sample.reduction = Some(reduction);
        self.store()?;

        let entries = self.ledger.lock();
        let mut groups = groups::group(std::slice::from_ref(&entries.run)).into_iter();
        let founded = groups.find(|group| group.members[0].sample.key() == self.sample.key());
        if let Some(group) = founded.filter(|group| group.is_open(self.search.known)) {
            (self.search.on_event)(Event::Reduced { title: &group.title(), instructions });
        }
        Ok(())
    }

    /// A sample that has been published as shrunk stays. Any other was a fluke.
    fn give_up(&mut self, reason: &str) -> Result<()> {
        self.sample.is_cut_short = false;
        if self.sample.is_shrunk() {
            let instructions =
                Module::from_bytes(&self.files[evidence::VARIANT])?.all_insts().len();
            return self.finish(Reduction {
                extent: Extent::Impossible(reason.to_owned()),
                scale: Scale::Full,
                case: SmallCase { instructions, command: self.sample.reproduction.clone() },
                pass_case: None,
                cause: Cause::default(),
                done_after: 0.0,
            });
        }
        let mut entries = self.ledger.lock();
        let example = (self.sample.shader.as_str(), self.sample.seed);
        entries.run.tally(Topic::NotReproduced, &self.signature.to_string(), example);
        if let Some(bucket) = entries.run.bucket_mut(self.signature) {
            bucket.samples.retain(|other| other.key() != self.sample.key());
        }
        entries.samples_changed = true;
        Ok(())
    }

    fn store(&self) -> Result<()> {
        let mut entries = self.ledger.lock();
        self.search.folder.store(&self.sample, &self.files)?;
        let samples =
            entries.run.bucket_mut(self.signature).into_iter().flat_map(|b| &mut b.samples);
        for stored in samples.filter(|stored| stored.key() == self.sample.key()) {
            *stored = Sample { repeats: stored.repeats, ..self.sample.clone() };
        }
        entries.samples_changed = true;
        Ok(())
    }
}

fn examine(cause: &mut Cause, case: &Case, small: &Small, allowance: Allowance) -> Result<()> {
    let module = Module::from_bytes(&small.module)?;
    cause.operations = operations::of_module(&module);
    let fails = |other: &[u8]| Ok(case.confirm_within(other, allowance.time_limit)?.is_some());
    cause.circumstance = Circumstance::of(&module, case.signature.kind, fails)?;
    Ok(())
}

fn file_names(files: &CaseFiles, case: &Case) -> FileNames<'static> {
    let reference = (case.standard == Standard::Original).then_some(evidence::ORIGINAL);
    FileNames { tested: files.module, reference }
}

/// The smallest scene on which the module still fails by itself.
fn least_scale(of_variant: &Case, module: &[u8], allowance: Allowance) -> Result<Scale> {
    let Case { target, original, signature, .. } = *of_variant;
    if !signature.kind.is_wrong_code()
        || target.obstacle_to_reduction(signature, &original.baseline).is_some()
    {
        return Ok(Scale::Full);
    }
    let least = original.baseline.least_scale();
    let case = Case { target: &target.at_scale(least), standard: Standard::Itself, ..*of_variant };
    let fails = case.confirm_within(module, allowance.time_limit)?.is_some();
    Ok(if fails { least } else { Scale::Full })
}
