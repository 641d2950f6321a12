//! What the workers share: the run so far, and who is doing what.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::schedule::Schedule;
use super::search::Search;
use super::state::Run;

pub(super) struct Ledger(Mutex<Entries>);

pub(super) struct Entries {
    pub run: Run,
    pub schedule: Schedule,
    /// Since the report was last rendered.
    pub samples_changed: bool,
    /// A worker met an error, so the others stop too.
    pub has_failed: bool,
}

impl Ledger {
    pub(super) fn new(run: Run, search: &Search) -> Self {
        let schedule = Schedule::new(search.limits, search.admission, &run);
        Self(Mutex::new(Entries { run, schedule, samples_changed: true, has_failed: false }))
    }

    /// A sample's files are stored under this lock, together with the entry that names them.
    pub(super) fn lock(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Entries {
    /// Over this start and all earlier ones.
    pub(super) fn seconds(&self) -> f64 {
        self.run.seconds + self.schedule.elapsed().as_secs_f64()
    }
}
