//! The threads of a campaign: those that take jobs, and the one that saves what they find.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::folder::withdraw;
use super::ledger::{Entries, Ledger};
use super::report::{self, Report};
use super::schedule::Job;
use super::search::{Event, Search};
use super::state::{FORMAT, Run, State};
use super::{finding, groups, shrinking};
use crate::parallel::for_each_in_parallel;

const TICK: Duration = Duration::from_millis(250);
const SAVE_EVERY: Duration = Duration::from_secs(1);
/// The counts in the report are this old at most. A new finding gets there with the next save.
const PUBLISH_EVERY: Duration = Duration::from_secs(15);

/// Carries on with the folder's run, which must be of this plan, or starts one.
pub(crate) fn run(search: &Search, versions: Vec<String>) -> Result<Report> {
    // Thousands of crashes must not leave thousands of core files.
    let no_cores = Rlimit { current: Some(0), ..getrlimit(Resource::Core) };
    setrlimit(Resource::Core, no_cores).context("cannot turn off core files")?;

    let mut run = match search.folder.state.runs.first().filter(|run| run.plan == *search.plan) {
        Some(run) => Run { versions, ..run.clone() },
        None => Run::new(search.plan.clone(), versions)?,
    };
    run.set_aside.clone_from(&search.admission.set_aside);
    Workers { search, ledger: Ledger::new(run, search.limits) }.run()
}

struct Workers<'a> {
    search: &'a Search<'a>,
    ledger: Ledger,
}

impl Workers<'_> {
    fn run(&self) -> Result<Report> {
        let first = self.publish(&self.save()?)?;
        if self.search.admission.originals.is_empty() {
            return Ok(first);
        }
        let stop_all = |_: &anyhow::Error| self.ledger.lock().has_failed = true;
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

    fn work(&self) -> Result<()> {
        let Self { search, ledger } = self;
        loop {
            let job = match &mut *ledger.lock() {
                Entries { has_failed: true, .. } => None,
                Entries { schedule, run, .. } => schedule.next(run),
            };
            match job {
                None => return Ok(()),
                Some(Job::Test { position }) => finding::test_variant(search, ledger, position)?,
                Some(Job::Shrink { signature, sample, time }) => {
                    shrinking::shrink_sample(search, ledger, &signature, &sample, time)?;
                }
            }
        }
    }

    fn keep_saving(&self, done: &mpsc::Receiver<()>) -> Result<()> {
        let (mut saved, mut published) = (Instant::now(), Instant::now());
        while done.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            self.show_progress();
            if saved.elapsed() >= SAVE_EVERY {
                let has_news = std::mem::take(&mut self.ledger.lock().samples_changed);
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
        let entries = self.ledger.lock();
        let groups = groups::group(std::slice::from_ref(&entries.run));
        let progress = Event::Progress {
            elapsed: entries.schedule.elapsed(),
            variants: entries.run.tested.count(),
            findings: groups.iter().filter(|g| !self.search.known.mutes(&g.title())).count(),
            shrinking: entries.schedule.shrinking(),
        };
        drop(entries);
        (self.search.on_event)(progress);
    }

    fn save(&self) -> Result<State> {
        let entries = self.ledger.lock();
        let run = Run { seconds: entries.seconds(), ..entries.run.clone() };
        let state = State { format: FORMAT, runs: vec![run] };
        // Samples are stored under the lock, so none of these is about to be named.
        let unused = self.search.folder.unused_samples(&state);
        drop(entries);
        self.search.folder.save(&state)?;
        unused.iter().for_each(|folder| withdraw(folder));
        Ok(state)
    }

    fn publish(&self, state: &State) -> Result<Report> {
        report::render(self.search.folder, state, self.search.known)
    }
}
