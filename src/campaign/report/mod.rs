//! Reporting: what people and scripts read in `findings/`, `report.json` and `index.html`.

mod page;
mod plot;
mod readme;
mod summary;

use anyhow::Result;

pub(crate) use summary::Report;

use super::evidence::README;
use super::folder::{Folder, PAGE_FILE, REPORT_FILE, withdraw};
use super::groups::{self, Group, Known};
use super::state::State;
use summary::Finding;

/// Saves the folder's state, and renders it.
pub(crate) fn publish(folder: &Folder, known: &Known) -> Result<Report> {
    folder.save(&folder.state)?;
    folder.unused_samples(&folder.state).iter().for_each(|sample| withdraw(sample));
    render(folder, &folder.state, known)
}

pub(super) fn render(folder: &Folder, state: &State, known: &Known) -> Result<Report> {
    let finding = |group: Group| {
        let mut finding = Finding::new(&group, folder.load(group.shown)?);
        let readme = readme::Readme(&finding).to_string();
        finding.files.insert(README, readme.into_bytes());
        Ok(finding)
    };
    let findings = groups::group(&state.runs).into_iter().map(finding).collect::<Result<_>>()?;
    let report = Report::new(state, findings, known);
    let shown = report.findings.iter().map(|finding| (finding.name.as_str(), &finding.files));
    folder.show_findings(&shown.collect())?;
    folder.write(REPORT_FILE, (serde_json::to_string_pretty(&report)? + "\n").as_bytes())?;
    folder.write(PAGE_FILE, page::page(&report).into_string().as_bytes())?;
    Ok(report)
}
