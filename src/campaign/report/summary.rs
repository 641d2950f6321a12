//! A campaign's outcome as data. Its serialised form is `report.json`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::finding::Finding;
use super::targets::Yield;
use crate::campaign::state::{Check, Run, SetAside, State, Tally, Topic, Unused};

/// Rises only when a field of `report.json` goes or changes its meaning.
const VERSION: u32 = 1;

#[derive(Serialize)]
pub(crate) struct Report {
    pub(super) version: u32,
    pub variants: u64,
    pub(super) runs: Vec<RunSummary>,
    pub routes: Vec<Yield>,
    pub findings: Vec<Finding>,
    pub muted: Vec<Finding>,
    pub fixed: Vec<Finding>,
    pub unsupported: Vec<Count>,
    pub rejected_programs: Vec<Count>,
    pub not_reproduced: Vec<Count>,
    pub inconclusive: Vec<Count>,
    pub own_faults: Vec<Count>,
    pub(super) set_aside: BTreeSet<SetAside>,
    pub(super) originals: BTreeSet<Check>,
    pub(super) unused: BTreeSet<Unused>,
}

#[derive(Serialize)]
pub(super) struct RunSummary {
    pub(super) target: String,
    pub(super) versions: Vec<String>,
    pub(super) seed: u32,
    pub(super) shard: String,
    pub(super) variants: u64,
    pub(super) seconds: f64,
}

#[derive(Serialize)]
pub(crate) struct Count {
    pub(super) message: String,
    pub count: u64,
    pub(super) shader: String,
    pub(super) seed: u32,
}

impl Report {
    pub(super) fn new(
        state: &State,
        unmuted: Vec<Finding>,
        muted: Vec<Finding>,
        routes: Vec<Yield>,
    ) -> Self {
        let (fixed, findings) = unmuted.into_iter().partition(Finding::is_fixed);
        Self {
            version: VERSION,
            variants: state.runs.iter().map(|run| run.tested.count()).fold(0, u64::saturating_add),
            runs: state.runs.iter().map(RunSummary::new).collect(),
            routes,
            findings,
            muted,
            fixed,
            unsupported: counts(state, Topic::Unsupported),
            rejected_programs: counts(state, Topic::RejectedProgram),
            not_reproduced: counts(state, Topic::NotReproduced),
            inconclusive: counts(state, Topic::Inconclusive),
            own_faults: counts(state, Topic::OwnFault),
            set_aside: state.runs.iter().flat_map(|run| run.set_aside.clone()).collect(),
            originals: state.runs.iter().flat_map(|run| run.checks.clone()).collect(),
            unused: state.runs.iter().flat_map(|run| run.unused.clone()).collect(),
        }
    }

    /// Of a target that runs modules: all the originals, those that a driver only compiled, and
    /// those that were set aside.
    pub(crate) fn original_counts(&self) -> (usize, usize, usize) {
        if self.originals.is_empty() {
            return (0, 0, 0);
        }
        let compiled = self.originals.iter().filter(|check| check.only_compiled).count();
        let set_aside = self.set_aside.iter().filter(|it| it.route.is_none()).count();
        (self.originals.len() + set_aside, compiled, set_aside)
    }
}

fn counts(state: &State, topic: Topic) -> Vec<Count> {
    let mut merged: BTreeMap<&str, Count> = BTreeMap::new();
    let tallies = state.runs.iter().flat_map(|run| &run.tallies);
    for Tally { message, count, shader, seed, .. } in tallies.filter(|t| t.topic == topic) {
        let first =
            Count { message: message.clone(), count: 0, shader: shader.clone(), seed: *seed };
        let total = &mut merged.entry(message).or_insert(first).count;
        *total = total.saturating_add(*count);
    }
    merged.into_values().collect()
}

impl RunSummary {
    fn new(run: &Run) -> Self {
        Self {
            target: run.plan.target.clone(),
            versions: run.versions.clone(),
            seed: run.plan.seed,
            shard: run.plan.shard.to_string(),
            variants: run.tested.count(),
            seconds: tenths(run.seconds),
        }
    }
}

pub(super) fn tenths(seconds: f64) -> f64 {
    (seconds * 10.0).round() / 10.0
}
