//! A campaign's outcome as data. Its serialised form is `report.json`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::campaign::evidence::{self, Files};
use crate::campaign::groups::{self, Group, Known};
use crate::campaign::signature::Kind;
use crate::campaign::state::{Run, SetAside, Shrinking, State, Tally, Topic};

/// Rises only when a field of `report.json` goes or changes its meaning.
const VERSION: u32 = 1;

#[derive(Serialize)]
pub(crate) struct Report {
    pub(super) version: u32,
    pub variants: u64,
    pub(super) runs: Vec<RunSummary>,
    pub findings: Vec<Finding>,
    pub muted: Vec<Finding>,
    pub unsupported: Vec<Count>,
    pub not_reproduced: Vec<Count>,
    pub inconclusive: Vec<Count>,
    pub own_faults: Vec<Count>,
    pub(super) set_aside: BTreeSet<SetAside>,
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
pub(crate) struct Finding {
    pub name: String,
    pub(super) kind: Kind,
    /// With the kinds of steps, where those tell it from others.
    pub title: String,
    pub(super) signature: String,
    pub(super) hits: u64,
    pub(super) found_after_seconds: f64,
    pub(super) shader: String,
    pub(super) seed: u32,
    pub(super) shrinking: Shrinking,
    pub(super) steps: usize,
    pub(super) kinds: BTreeSet<String>,
    pub(super) reproduction: String,
    pub(super) versions: Vec<String>,
    #[serde(skip)]
    pub(super) files: Files,
}

#[derive(Serialize)]
pub(crate) struct Count {
    pub(super) message: String,
    pub count: u64,
    pub(super) shader: String,
    pub(super) seed: u32,
}

impl Report {
    pub(super) fn new(state: &State, findings: Vec<Finding>, known: &Known) -> Self {
        let (muted, findings) = findings.into_iter().partition(|found| known.mutes(&found.title));
        Self {
            version: VERSION,
            variants: state.runs.iter().map(|run| run.tested.count()).fold(0, u64::saturating_add),
            runs: state.runs.iter().map(RunSummary::new).collect(),
            findings,
            muted,
            unsupported: counts(state, Topic::Unsupported),
            not_reproduced: counts(state, Topic::NotReproduced),
            inconclusive: counts(state, Topic::Inconclusive),
            own_faults: counts(state, Topic::OwnFault),
            set_aside: state.runs.iter().flat_map(|run| run.set_aside.clone()).collect(),
        }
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

impl Finding {
    pub(super) fn new(group: &Group, files: Files) -> Self {
        let (sample, title) = (group.shown.clone(), group.title());
        Self {
            name: groups::name(&title),
            kind: group.signature.kind,
            title,
            signature: group.signature.to_string(),
            hits: group.hits,
            found_after_seconds: tenths(group.found_after),
            shader: sample.shader,
            seed: sample.seed,
            shrinking: sample.stage,
            steps: sample.steps,
            kinds: sample.kinds,
            reproduction: sample.reproduction,
            versions: sample.versions,
            files,
        }
    }

    /// Such as "2 steps, minimal".
    pub(crate) fn size(&self) -> String {
        let stage = match self.shrinking {
            Shrinking::Unshrunk => "not shrunk yet",
            Shrinking::PartlyShrunk => "not minimal",
            Shrinking::Minimal => "minimal",
        };
        format!("{} step{}, {stage}", self.steps, if self.steps == 1 { "" } else { "s" })
    }

    /// The start of one of its text files.
    pub(super) fn excerpt(&self, name: &str, most_lines: usize) -> String {
        let text = evidence::text(&self.files, name);
        let clip = |line: &str| line.chars().take(400).collect::<String>();
        let mut lines: Vec<String> = text.lines().take(most_lines).map(clip).collect();
        if let more @ 1.. = text.lines().count() - lines.len() {
            lines.push(format!("[{more} more lines in {name}]"));
        }
        lines.join("\n")
    }
}

fn tenths(seconds: f64) -> f64 {
    (seconds * 10.0).round() / 10.0
}
