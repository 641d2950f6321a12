//! What people and scripts read in `findings/`, `report.json` and `index.html`, and the exit status.

mod entry;
mod features;
mod junit;
mod markdown;
mod overview;
mod page;
mod plot;
mod readme;
mod routes;
mod status;
mod summary;

use std::collections::BTreeMap;

use anyhow::Result;

pub(crate) use routes::Yield;
pub(super) use routes::yields;
pub(crate) use status::{Conclusion, Scope};
pub(crate) use summary::Report;

use super::findings::files::{self, BACKTRACE, EARLIER_TEST, LOG, PASS, README, REDUCED};
use super::findings::{Known, Novelty};
use super::store::{FINDINGS, JUNIT_FILE, PAGE_FILE, PATHS, REPORT_FILE, SUMMARY_FILE, Store};
use crate::system::text::without_local_paths;
use entry::Entry;

/// Saves the state, and renders it.
pub(crate) fn publish(store: &mut Store, known: &Known, scope: Scope) -> Result<Report> {
    store.save()?;
    let secrets = store.secrets();
    let (findings, mut unmuted, mut muted) = (store.findings(), Vec::new(), Vec::new());
    for finding in findings.iter().filter(|it| it.novelty() == Novelty::New || it.is_muted(known)) {
        let sample = finding.shown();
        let mut files =
            if sample.is_damaged { Default::default() } else { store.files_of(sample)? };
        for log in [LOG, REDUCED.log, PASS.log, BACKTRACE] {
            let text = secrets.hide(&files::text(&files, log));
            let lines = text.split_inclusive('\n').map(without_local_paths);
            files.entry(log).and_modify(|bytes| *bytes = String::from_iter(lines).into_bytes());
        }
        let mut entry = Entry::new(finding, files, &secrets);
        let readme = readme::Readme(&entry).to_string();
        entry.files.insert(README, readme.into_bytes());
        if finding.is_muted(known) { &mut muted } else { &mut unmuted }.push(entry);
    }
    let report = Report::new(&store.runs, (&findings, known), unmuted, muted);

    let conclusion = report.conclusion(scope);
    let (overview, junit) =
        (overview::Overview(&report, &conclusion), junit::of(&report, &conclusion));
    let overview = overview.to_string();
    let mut wanted = BTreeMap::from([
        (SUMMARY_FILE.to_owned(), overview.as_bytes()),
        (JUNIT_FILE.to_owned(), junit.as_bytes()),
    ]);
    let mut kept = Vec::new();
    for Entry { name, files, is_damaged, .. } in report.findings.iter().chain(&report.fixed) {
        kept.extend(is_damaged.then(|| format!("{FINDINGS}/{name}")));
        for (&file, bytes) in files {
            let path = match file {
                files::PATHS => format!("{PATHS}/{name}.sh"),
                EARLIER_TEST => format!("{PATHS}/{name}.earlier.sh"),
                _ => format!("{FINDINGS}/{name}/{file}"),
            };
            wanted.insert(path, &bytes[..]);
        }
    }
    store.publish(&wanted, &kept)?;
    store.write(REPORT_FILE, (serde_json::to_string_pretty(&report)? + "\n").as_bytes())?;
    store.write(PAGE_FILE, page::page(&report).into_string().as_bytes())?;
    Ok(report)
}
