//! The workers that test variants and shrink samples, and the thread that saves what they find.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::evidence;
use super::folder::{Folder, withdraw};
use super::groups::{self, Known};
use super::originals::{Admission, Original};
use super::reduce::Case;
use super::report::{self, Report};
use super::schedule::{Job, Limits, Schedule, wants_sample};
use super::signature::{Kind, Signature};
use super::state::{FORMAT, Plan, Run, Sample, Stage, State, Topic};
use super::target::{Failure, Target, Verdict};
use crate::Variant;
use crate::parallel::for_each_in_parallel;
use crate::system::messages;

const TICK: Duration = Duration::from_millis(250);
const SAVE_EVERY: Duration = Duration::from_secs(1);
/// The counts in the report are this old at most. A new finding gets there with the next save.
const PUBLISH_EVERY: Duration = Duration::from_secs(15);

pub(crate) enum Event<'a> {
    /// A signature is confirmed for the first time.
    Found(&'a dyn std::fmt::Display),
    OwnFault(&'a str),
    Progress {
        elapsed: Duration,
        variants: u64,
        findings: usize,
        shrinking: usize,
    },
}

pub(crate) struct Search<'a> {
    pub folder: &'a Folder,
    pub target: &'a Target,
    pub admission: &'a Admission,
    pub known: &'a Known,
    pub limits: Limits,
    pub on_event: &'a (dyn Fn(Event) + Sync),
}

struct Shared {
    run: Run,
    schedule: Schedule,
    earlier_seconds: f64,
    samples_changed: bool,
    has_failed: bool,
}

impl Shared {
    fn seconds(&self) -> f64 {
        self.earlier_seconds + self.schedule.elapsed().as_secs_f64()
    }
}

impl Search<'_> {
    /// Carries on with the folder's run, which must be of this plan, or starts one.
    pub(crate) fn run(self, plan: Plan, versions: Vec<String>) -> Result<Report> {
        // Thousands of crashes must not leave thousands of core files.
        let no_cores = Rlimit { current: Some(0), ..getrlimit(Resource::Core) };
        setrlimit(Resource::Core, no_cores).context("cannot turn off core files")?;

        let mut run = match self.folder.state.runs.first().filter(|run| run.plan == plan) {
            Some(run) => Run { versions, ..run.clone() },
            None => Run::new(plan.clone(), versions)?,
        };
        run.set_aside.clone_from(&self.admission.set_aside);
        let shared = Mutex::new(Shared {
            schedule: Schedule::new(self.limits, &run),
            earlier_seconds: run.seconds,
            run,
            samples_changed: true,
            has_failed: false,
        });
        Workers { search: self, plan, shared }.run()
    }
}

struct Workers<'a> {
    search: Search<'a>,
    plan: Plan,
    shared: Mutex<Shared>,
}

/// One variant on its way through the tests.
struct Attempt<'a> {
    position: u64,
    number: u64,
    seed: u32,
    original: &'a Original,
}

impl Workers<'_> {
    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run(&self) -> Result<Report> {
        let first = self.publish(&self.save()?)?;
        if self.search.admission.originals.is_empty() {
            return Ok(first);
        }
        let stop_all = |_: &anyhow::Error| self.shared().has_failed = true;
        let jobs = self.search.limits.jobs;
        let outcome = std::thread::scope(|scope| {
            let (while_working, done) = mpsc::channel::<()>();
            let keeper = scope.spawn(move || self.keep_saving(&done).inspect_err(stop_all));
            let worked =
                for_each_in_parallel(0..jobs.get(), jobs, |_| self.work().inspect_err(stop_all));
            drop(while_working);
            worked.and(keeper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        // What was found before an error is still worth saving.
        let report = self.save().and_then(|state| self.publish(&state));
        outcome.and(report)
    }

    fn keep_saving(&self, done: &mpsc::Receiver<()>) -> Result<()> {
        let (mut saved, mut published) = (Instant::now(), Instant::now());
        while done.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            self.show_progress();
            if saved.elapsed() >= SAVE_EVERY {
                let has_news = std::mem::take(&mut self.shared().samples_changed);
                let state = self.save()?;
                if has_news || published.elapsed() >= PUBLISH_EVERY {
                    self.publish(&state)?;
                    published = Instant::now();
                }
                saved = Instant::now();
            }
        }
        Ok(())
    }

    fn show_progress(&self) {
        let shared = self.shared();
        let groups = groups::group(std::slice::from_ref(&shared.run));
        let progress = Event::Progress {
            elapsed: shared.schedule.elapsed(),
            variants: shared.run.tested.count(),
            findings: groups.iter().filter(|g| !self.search.known.mutes(&g.title())).count(),
            shrinking: shared.schedule.shrinking(),
        };
        drop(shared);
        (self.search.on_event)(progress);
    }

    fn save(&self) -> Result<State> {
        let shared = self.shared();
        let run = Run { seconds: shared.seconds(), ..shared.run.clone() };
        let state = State { format: FORMAT, runs: vec![run] };
        // Samples are stored under the lock, so none of these is about to be named.
        let unused = self.search.folder.unused_samples(&state);
        drop(shared);
        self.search.folder.save(&state)?;
        unused.iter().for_each(|folder| withdraw(folder));
        Ok(state)
    }

    fn publish(&self, state: &State) -> Result<Report> {
        report::render(self.search.folder, state, self.search.known)
    }

    fn work(&self) -> Result<()> {
        loop {
            let job = match &mut *self.shared() {
                Shared { has_failed: true, .. } => None,
                Shared { schedule, run, .. } => schedule.next(run),
            };
            match job {
                None => return Ok(()),
                Some(Job::Test { position }) => self.test(position)?,
                Some(Job::Shrink { signature, sample, time }) => {
                    self.shrink(&signature, &sample, time)?;
                }
            }
        }
    }

    /// Every path records its outcome and the position together, so a resumed run counts it once.
    fn test(&self, position: u64) -> Result<()> {
        let Search { target, admission: Admission { originals, .. }, .. } = self.search;
        let number = self.plan.number(position);
        let original = &originals[(number % originals.len() as u64) as usize];
        let attempt = Attempt { position, number, seed: self.plan.variant_seed(number), original };
        let variant = match without_panic(|| original.fuzzer.fuzz(attempt.seed)) {
            Ok(variant) => variant,
            Err(error) => return self.own_fault(&attempt, &format!("{error:#}"), None),
        };
        match target.test(&variant.module, &original.baseline, target.time_limit)? {
            Verdict::Passed => self.shared().run.tested.insert(position),
            Verdict::Unsupported(reason) => _ = self.tally(&attempt, Topic::Unsupported, &reason),
            Verdict::Inconclusive(reason) => _ = self.tally(&attempt, Topic::Inconclusive, &reason),
            Verdict::Failed(failure) => {
                match target.objection(&variant.module, original.baseline.is_for_vulkan) {
                    Ok(None) => self.triage(&attempt, &variant, &failure)?,
                    Ok(Some(objection)) => self.own_fault(&attempt, &objection, Some(&variant))?,
                    Err(error) => _ = self.tally(&attempt, Topic::Inconclusive, &error.to_string()),
                }
            }
        }
        Ok(())
    }

    fn tally(&self, attempt: &Attempt, topic: Topic, message: &str) -> Option<String> {
        let run = &mut self.shared().run;
        run.tested.insert(attempt.position);
        run.tally(topic, message, (&attempt.original.name, attempt.seed))
    }

    fn own_fault(&self, attempt: &Attempt, cause: &str, variant: Option<&Variant>) -> Result<()> {
        let Some(message) = self.tally(attempt, Topic::OwnFault, cause) else { return Ok(()) };
        let Attempt { original, seed, .. } = attempt;
        (self.search.on_event)(Event::OwnFault(&format!(
            "'{}' with seed {seed}: {message}",
            original.name
        )));
        let Some(variant) = variant else { return Ok(()) };
        let files = evidence::basic(original, variant, cause)?;
        self.search.folder.store_fault(&groups::name(&message), &files)
    }

    /// Counts the failure of a valid variant, and keeps it if it is wanted and reproduces.
    fn triage(&self, attempt: &Attempt, variant: &Variant, failure: &Failure) -> Result<()> {
        let Search { target, known, folder, on_event, .. } = self.search;
        let (signature, original) = (&failure.signature, attempt.original);
        let kinds = groups::possible_kinds(&variant.sequence.transformation);
        let is_muted = known.mutes(&signature.to_string());
        let is_wanted = |run: &mut Run| {
            run.bucket_mut(signature).map(|bucket| wants_sample(bucket, &kinds, is_muted))
        };
        let Some(was_wanted) = is_wanted(&mut self.shared().run) else {
            self.tally(attempt, Topic::Inconclusive, "there are too many signatures to keep more");
            return Ok(());
        };
        if was_wanted && (Case { target, original, signature }).confirm(&variant.module)?.is_none()
        {
            let message = match signature.kind {
                Kind::Hang => "slow, but no hang under the longer time limit".to_owned(),
                _ => signature.to_string(),
            };
            self.tally(attempt, Topic::NotReproduced, &message);
            return Ok(());
        }

        let mut shared = self.shared();
        let mut sample = None;
        // Another worker may have been quicker.
        if was_wanted && is_wanted(&mut shared.run) == Some(true) {
            let new = Sample {
                run: shared.run.id,
                number: attempt.number,
                shader: original.name.clone(),
                seed: attempt.seed,
                found_after: shared.seconds(),
                stage: Stage::Unshrunk,
                steps: variant.sequence.transformation.len(),
                bytes: variant.module.len(),
                kinds: BTreeSet::new(),
                reproduction: target.reproduction(
                    signature.kind,
                    &variant.module,
                    &original.baseline,
                ),
                versions: shared.run.versions.clone(),
            };
            folder.store(&new, &evidence::basic(original, variant, &failure.log)?)?;
            shared.samples_changed = true;
            sample = Some(new);
        }
        shared.run.tested.insert(attempt.position);
        if let Some(bucket) = shared.run.bucket_mut(signature) {
            if bucket.samples.is_empty() && sample.is_some() && !is_muted {
                on_event(Event::Found(signature));
            }
            bucket.hits = bucket.hits.saturating_add(1);
            bucket.samples.extend(sample);
        }
        Ok(())
    }

    fn shrink(&self, signature: &Signature, sample: &Sample, time: Duration) -> Result<()> {
        let Search { target, folder, admission, .. } = self.search;
        let sequence = folder.load(sample)?.remove(evidence::SEQUENCE).unwrap_or_default();
        let steps = messages::parse_sequence(&sequence)
            .with_context(|| format!("the sample '{}' is damaged", sample.folder_name()))?
            .transformation;
        // Since an earlier start, the target may have changed so that the original is set aside.
        let original = admission.originals.iter().find(|original| original.name == sample.shader);
        let mut shrunk = None;
        if let Some(original) = original
            && let Some(reduced) = (Case { target, original, signature }).reduce(&steps, time)?
        {
            let steps = &reduced.variant.sequence.transformation;
            let new = Sample {
                stage: reduced.stage,
                steps: steps.len(),
                bytes: reduced.variant.module.len(),
                kinds: groups::telling_kinds(steps),
                ..sample.clone()
            };
            shrunk =
                Some((new, evidence::full(target, original, &reduced.variant, &reduced.failure)?));
        }

        let mut shared = self.shared();
        match &shrunk {
            Some((new, files)) => folder.store(new, files)?,
            None => {
                let example = (sample.shader.as_str(), sample.seed);
                shared.run.tally(Topic::NotReproduced, &signature.to_string(), example);
            }
        }
        if let Some(bucket) = shared.run.bucket_mut(signature) {
            bucket.samples.retain(|other| other.number != sample.number);
            bucket.samples.extend(shrunk.map(|(new, _)| new));
        }
        shared.schedule.finish_shrinking(sample);
        shared.samples_changed = true;
        Ok(())
    }
}

/// A bug of ours in one variant must not end a night's campaign.
fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("the fuzzer panicked")))
}
