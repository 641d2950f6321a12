//! The threads of a campaign: those that take jobs, and the one that saves what they find.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::folder::withdraw;
use super::ledger::{Entries, Ledger};
use super::report::{self, Report};
use super::schedule::Job;
use super::search::{Event, Search};
use super::state::{FORMAT, Run, State};
use super::{finding, groups, refining, retest};
use crate::parallel::for_each_in_parallel;

const TICK: Duration = Duration::from_millis(250);
const SAVE_EVERY: Duration = Duration::from_secs(1);
/// The counts in the report are this old at most. A new finding gets there with the next save.
const PUBLISH_EVERY: Duration = Duration::from_secs(15);

/// Carries on with the folder's run, which must be of this plan, or starts one.
pub(crate) fn run(search: &Search, versions: Vec<String>) -> Result<Report> {
    let Search { plan, folder, target, .. } = *search;
    let build = target.build(&versions)?;
    let mut run = match folder.state.runs.first().filter(|run| run.plan == *plan) {
        Some(run) => run.clone(),
        None => Run::new(plan.clone(), versions.clone())?,
    };
    // A target that fails on every original is broken, and says nothing of the old findings.
    if run.build != Some(build) && !search.admission.is_empty() {
        retest::retest_run(folder, &mut run, target, &versions, search.limits.jobs)?;
        for finding in retest::outcomes(std::slice::from_ref(&run), search.known) {
            (search.on_event)(Event::Retested(&finding));
        }
    }
    let set_aside = search.admission.set_aside.clone();
    let (checks, unused) = (search.admission.checks.clone(), search.admission.unused.clone());
    let run = Run { target: Some(target.clone()), versions, set_aside, checks, unused, ..run };
    Workers { search, ledger: Ledger::new(run, search) }.run()
}

struct Workers<'a> {
    search: &'a Search<'a>,
    ledger: Ledger,
}

impl Workers<'_> {
    fn run(&self) -> Result<Report> {
        self.publish(&self.save()?)?;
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
                Entries { schedule, run, .. } => schedule.next(run, search.known),
            };
            match job {
                None => return Ok(()),
                Some(Job::Test { position }) => finding::test(search, ledger, position)?,
                Some(Job::Original { index }) => finding::enter_original(search, ledger, index)?,
                Some(Job::Refine { signature, sample, time }) => {
                    refining::refine(search, ledger, &signature, *sample, time)?;
                }
            }
        }
    }

    fn keep_saving(&self, done: &mpsc::Receiver<()>) -> Result<()> {
        let (mut saved, mut published) = (Instant::now(), Instant::now());
        while done.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            self.show_progress();
            // The lock is never given back, so no worker adds to what is saved.
            let entries = self.ledger.lock();
            if entries.schedule.is_overdue() {
                let state = state_of(&entries);
                let saved = self.search.folder.save(&state);
                (self.search.on_overtime)(saved.and_then(|()| self.publish(&state)));
            }
            drop(entries);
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
        let runs = &state_of(&entries).runs;
        let groups = groups::group(runs);
        let routes = &report::yields(runs, &groups, self.search.known);
        let progress = Event::Progress {
            elapsed: entries.schedule.elapsed(),
            variants: entries.run.tested.count(),
            findings: groups.iter().filter(|group| group.is_open(self.search.known)).count(),
            refining: entries.schedule.refining(),
            routes,
        };
        drop(entries);
        (self.search.on_event)(progress);
    }

    fn save(&self) -> Result<State> {
        let entries = self.ledger.lock();
        let state = state_of(&entries);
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

fn state_of(entries: &Entries) -> State {
    State { format: FORMAT, runs: vec![Run { seconds: entries.seconds(), ..entries.run.clone() }] }
}
