//! Reporting: what people and scripts read in `findings/`, `report.json` and `index.html`.

mod finding;
mod page;
mod paths;
mod plot;
mod readme;
mod summary;
mod targets;

use anyhow::Result;

pub(crate) use summary::Report;
pub(crate) use targets::Yield;
pub(super) use targets::yields;

use super::evidence::README;
use super::folder::{Folder, PAGE_FILE, REPORT_FILE, withdraw};
use super::groups;
use super::known::Known;
use super::state::State;
use finding::Finding;

/// Saves the folder's state, and renders it.
pub(crate) fn publish(folder: &Folder, known: &Known) -> Result<Report> {
    folder.save(&folder.state)?;
    folder.unused_samples(&folder.state).iter().for_each(|sample| withdraw(sample));
    render(folder, &folder.state, known)
}

pub(super) fn render(folder: &Folder, state: &State, known: &Known) -> Result<Report> {
    let (mut unmuted, mut muted) = (Vec::new(), Vec::new());
    let groups = groups::group(&state.runs);
    for group in &groups {
        let mut finding = Finding::new(group, folder.load(group.shown().sample)?);
        let readme = readme::Readme(&finding).to_string();
        finding.files.insert(README, readme.into_bytes());
        if group.is_muted(known) { &mut muted } else { &mut unmuted }.push(finding);
    }
    let shown = unmuted.iter().map(|finding| (finding.name.as_str(), &finding.files));
    folder.show_findings(&shown.collect())?;
    let report = Report::new(state, unmuted, muted, yields(&state.runs, &groups, known));
    folder.write(REPORT_FILE, (serde_json::to_string_pretty(&report)? + "\n").as_bytes())?;
    folder.write(PAGE_FILE, page::page(&report).into_string().as_bytes())?;
    Ok(report)
}
