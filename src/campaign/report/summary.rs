//! A campaign's outcome as data. Its serialised form is `report.json`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::entry::Entry;
use super::features::{Coverage, Status, coverage};
use super::routes::Yield;
use super::status;
use crate::campaign::corpus::{Check, SetAside, Unused};
use crate::campaign::store::{Run, Tally, Topic};

/// Rises only when a field of `report.json` goes or changes its meaning.
const VERSION: u32 = 1;

#[derive(Serialize)]
pub(crate) struct Report {
    pub(super) version: u32,
    pub variants: u64,
    pub(super) runs: Vec<RunSummary>,
    pub routes: Vec<Yield>,
    pub(super) features: Vec<Coverage>,
    /// Why having no finding would be no success.
    pub(super) untested: Vec<String>,
    pub(super) missing_shards: Vec<String>,
    pub findings: Vec<Entry>,
    pub muted: Vec<Entry>,
    pub fixed: Vec<Entry>,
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
        runs: &[Run],
        unmuted: Vec<Entry>,
        muted: Vec<Entry>,
        routes: Vec<Yield>,
    ) -> Self {
        let (fixed, findings) = unmuted.into_iter().partition(Entry::is_fixed);
        Self {
            version: VERSION,
            variants: runs.iter().map(|run| run.tested.count()).fold(0, u64::saturating_add),
            runs: runs.iter().map(RunSummary::new).collect(),
            routes,
            features: coverage(runs),
            untested: status::untested(runs),
            missing_shards: status::missing_shards(runs),
            findings,
            muted,
            fixed,
            unsupported: counts(runs, Topic::Unsupported),
            rejected_programs: counts(runs, Topic::RejectedProgram),
            not_reproduced: counts(runs, Topic::NotReproduced),
            inconclusive: counts(runs, Topic::Inconclusive),
            own_faults: counts(runs, Topic::OwnFault),
            set_aside: runs.iter().flat_map(|run| run.set_aside.clone()).collect(),
            originals: runs.iter().flat_map(|run| run.checks.clone()).collect(),
            unused: runs.iter().flat_map(|run| run.unused.clone()).collect(),
        }
    }

    /// The number of named features, and those that no route has passed or failed.
    pub(crate) fn untested_features(&self) -> (usize, Vec<&'static str>) {
        let all = Vec::from_iter(self.features.chunk_by(|a, b| a.feature == b.feature));
        let untested =
            all.iter().filter(|routes| routes.iter().all(|it| it.status != Status::Tested));
        (all.len(), untested.map(|routes| routes[0].feature).collect())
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

fn counts(runs: &[Run], topic: Topic) -> Vec<Count> {
    let mut merged: BTreeMap<&str, Count> = BTreeMap::new();
    let tallies = runs.iter().flat_map(|run| &run.tallies);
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
        let secrets = run.toolchain.secrets();
        Self {
            target: secrets.hide(&run.plan.target),
            versions: run.versions.iter().map(|line| secrets.hide(line)).collect(),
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
