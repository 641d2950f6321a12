//! What people and scripts read: `findings/`, `report.json` and `index.html`.

mod page;
mod plot;
mod readme;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;

use super::evidence::{self, Files};
use super::folder::{Folder, PAGE_FILE, REPORT_FILE, withdraw};
use super::groups::{self, Group, Known};
use super::signature::Kind;
use super::state::{Run, SetAside, Stage, State, Tally, Topic};

/// Rises only when a field of `report.json` goes or changes its meaning.
const VERSION: u32 = 1;

#[derive(Serialize)]
pub(crate) struct Report {
    version: u32,
    pub variants: u64,
    runs: Vec<RunSummary>,
    pub findings: Vec<Finding>,
    pub muted: Vec<Finding>,
    pub unsupported: Vec<Count>,
    pub not_reproduced: Vec<Count>,
    pub inconclusive: Vec<Count>,
    pub own_faults: Vec<Count>,
    set_aside: BTreeSet<SetAside>,
}

#[derive(Serialize)]
struct RunSummary {
    target: String,
    versions: Vec<String>,
    seed: u32,
    shard: String,
    variants: u64,
    seconds: f64,
}

#[derive(Serialize)]
pub(crate) struct Finding {
    pub name: String,
    kind: Kind,
    /// With the kinds of steps, where those tell it from others.
    pub title: String,
    signature: String,
    hits: u64,
    found_after_seconds: f64,
    shader: String,
    seed: u32,
    shrinking: Stage,
    steps: usize,
    kinds: BTreeSet<String>,
    reproduction: String,
    versions: Vec<String>,
    #[serde(skip)]
    files: Files,
}

#[derive(Serialize)]
pub(crate) struct Count {
    message: String,
    pub count: u64,
    shader: String,
    seed: u32,
}

/// Saves the folder's state, and renders it.
pub(crate) fn publish(folder: &Folder, known: &Known) -> Result<Report> {
    folder.save(&folder.state)?;
    folder.unused_samples(&folder.state).iter().for_each(|sample| withdraw(sample));
    render(folder, &folder.state, known)
}

pub(super) fn render(folder: &Folder, state: &State, known: &Known) -> Result<Report> {
    let finding = |group: Group| Ok(Finding::new(&group, folder.load(group.shown)?));
    let findings = groups::group(&state.runs).into_iter().map(finding);
    let findings = findings.collect::<Result<Vec<_>>>()?;
    let (muted, findings) = findings.into_iter().partition(|found| known.mutes(&found.title));
    let report = Report {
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
    };
    let shown = report.findings.iter().map(|finding| (finding.name.as_str(), &finding.files));
    folder.show_findings(&shown.collect())?;
    folder.write(REPORT_FILE, (serde_json::to_string_pretty(&report)? + "\n").as_bytes())?;
    folder.write(PAGE_FILE, page::Page(&report).to_string().as_bytes())?;
    Ok(report)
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
    fn new(group: &Group, files: Files) -> Self {
        let (sample, title) = (group.shown.clone(), group.title());
        let mut finding = Self {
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
        };
        let readme = readme::Readme(&finding).to_string();
        finding.files.insert(evidence::README, readme.into_bytes());
        finding
    }

    /// Such as "2 steps, minimal".
    pub(crate) fn size(&self) -> String {
        let stage = match self.shrinking {
            Stage::Unshrunk => "not shrunk yet",
            Stage::PartlyShrunk => "not minimal",
            Stage::Minimal => "minimal",
        };
        format!("{} step{}, {stage}", self.steps, if self.steps == 1 { "" } else { "s" })
    }

    /// The start of one of its text files.
    fn excerpt(&self, name: &str, most_lines: usize) -> String {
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
