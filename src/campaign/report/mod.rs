//! What people and scripts read in `findings/`, `report.json` and `index.html`, and the exit status.

mod entry;
mod features;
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
pub(crate) use status::Conclusion;
pub(crate) use summary::Report;

use super::findings::Known;
use super::findings::files::{self, BACKTRACE, EARLIER_TEST, LOG, PASS, README, REDUCED};
use super::store::{FINDINGS, PAGE_FILE, PATHS, REPORT_FILE, Store};
use crate::system::text::{Secrets, without_local_paths};
use entry::Entry;

/// Saves the state, and renders it.
pub(crate) fn publish(store: &mut Store, known: &Known) -> Result<Report> {
    store.save()?;
    let stages = store.runs.iter().flat_map(|run| run.toolchain.stages());
    let secrets = Secrets::among(stages.flat_map(|stage| stage.env()));
    let (findings, mut unmuted, mut muted) = (store.findings(), Vec::new(), Vec::new());
    for finding in &findings {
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
    let routes = yields(&store.runs, &findings, known);

    let (mut wanted, mut kept) = (BTreeMap::new(), Vec::new());
    for Entry { name, files, is_damaged, .. } in &unmuted {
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
    let report = Report::new(&store.runs, unmuted, muted, routes);
    store.write(REPORT_FILE, (serde_json::to_string_pretty(&report)? + "\n").as_bytes())?;
    store.write(PAGE_FILE, page::page(&report).into_string().as_bytes())?;
    Ok(report)
}
