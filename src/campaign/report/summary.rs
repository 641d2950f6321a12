//! A campaign's outcome as data. Its serialised form is `report.json`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;

use super::entry::Entry;
use super::features::{Coverage, Status, coverage};
use super::routes::{Yield, yields};
use super::status;
use crate::campaign::corpus::{Check, SetAside, Unused};
use crate::campaign::findings::{Finding, Known, Novelty, Status as Fate};
use crate::campaign::store::{Run, Score, Tally, Topic};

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
    /// It is absent if there is no base.
    pub base: Option<Comparison>,
    /// The failures that the base shows too.
    pub old: Vec<Count>,
    pub helpers_faults: Vec<Count>,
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

/// How many outputs were compared with the base's, and how many of those were not the same.
#[derive(Serialize)]
pub(crate) struct Comparison {
    compared: u64,
    differing: u64,
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self { compared: 0, .. } => write!(f, "no output was compared with the base's"),
            Self { compared, differing: 0 } => write!(
                f,
                "0 of {compared} outputs differ from the base's, so no test may have reached the change"
            ),
            Self { compared, differing } => {
                write!(f, "{differing} of {compared} outputs differ from the base's")
            }
        }
    }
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
        (all, known): (&[Finding], &Known),
        unmuted: Vec<Entry>,
        muted: Vec<Entry>,
    ) -> Self {
        let (mut untested, mut old) = (status::untested(runs), counts(runs, Topic::Old));
        for finding in
            all.iter().filter(|it| it.shown().status() != Fate::Fixed && !it.is_muted(known))
        {
            let (message, details) = (finding.title.clone(), &finding.shown().details);
            let (shader, seed) = (details.shader.clone(), details.seed);
            match finding.novelty() {
                Novelty::New => {}
                Novelty::Old => old.push(Count { message, count: finding.hits(), shader, seed }),
                Novelty::Undecided => untested.push(format!(
                    "a failure that may be new is not reduced yet; the same command goes on with it: {message}"
                )),
            }
        }
        old.sort_by_key(|it| Reverse(it.count));
        let total = |count: fn(&Score) -> u64| {
            runs.iter().flat_map(|run| run.scores.values()).map(count).fold(0, u64::saturating_add)
        };
        let has_base = runs.iter().any(|run| run.toolchain.base.is_some());
        let (compared, differing) = (total(|it| it.compared), total(|it| it.differing));
        let (fixed, findings) = unmuted.into_iter().partition(Entry::is_fixed);
        Self {
            version: VERSION,
            variants: runs.iter().map(|run| run.tested.count()).fold(0, u64::saturating_add),
            runs: runs.iter().map(RunSummary::new).collect(),
            routes: yields(runs, all, known),
            features: coverage(runs),
            untested,
            missing_shards: status::missing_shards(runs),
            findings,
            muted,
            fixed,
            base: has_base.then_some(Comparison { compared, differing }),
            old,
            helpers_faults: counts(runs, Topic::HelpersFault),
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

    /// Wrong code does its harm in silence, so it comes first.
    pub(super) fn by_urgency(&self) -> Vec<&Entry> {
        let mut findings = Vec::from_iter(&self.findings);
        findings.sort_by_key(|finding| (finding.kind, Reverse(finding.hits)));
        findings
    }

    /// For each sort of test that is no finding and no pass: how many there were, and what they did.
    pub(crate) fn other_outcomes(&self) -> impl Iterator<Item = (u64, &'static str)> {
        let all = [
            (&self.old, "failed on the base too"),
            (&self.helpers_faults, "failed through a helper, which is not under test"),
            (&self.unsupported, "used a feature that the target does not support"),
            (&self.rejected_programs, "came from the generator, and the target rejected them"),
            (&self.not_reproduced, "failed, but not again"),
            (&self.inconclusive, "got no verdict"),
            (&self.own_faults, "went wrong through a bug in spirv-fuzz"),
        ];
        let total =
            |counts: &[Count]| counts.iter().map(|it| it.count).fold(0, u64::saturating_add);
        all.map(|(counts, what)| (total(counts), what)).into_iter().filter(|&(total, _)| total > 0)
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
