//! A campaign's folder, and the one owner of its state.
//!
//! `state/` holds the truth, and everything else in the folder is rendered from it. A sample's files
//! are complete before the state names them, and go only after it has stopped naming them. So a kill
//! or a full disk leaves the last saved state usable.

mod events;
mod merge;
mod migration;
mod plan;
mod published;
mod run;
mod samples;
pub(crate) mod trust;

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use fs4::{FileExt, TryLockError};
use serde::{Deserialize, Serialize};

pub(super) use events::{Event, News, Scored};
pub(crate) use plan::{Plan, Shard};
pub(super) use run::{Positions, Run, Score, Tally, Topic, Uses};

use super::findings::{Finding, Known, group};
use crate::system::text::{Secrets, digest, regex};
use crate::system::{files, interrupt};
use published::Published;

const FORMAT: u32 = 3;
const STATE: &str = "state";
const STATE_FILE: &str = "state/campaign.json";
const SAMPLES: &str = "state/samples";
const LOCK: &str = "state/lock";
pub(super) const PATHS: &str = "state/paths";
pub(super) const FINDINGS: &str = "findings";
const FAULTS: &str = "faults";
pub(super) const REPORT_FILE: &str = "report.json";
pub(super) const PAGE_FILE: &str = "index.html";
pub(super) const SUMMARY_FILE: &str = "summary.md";
pub(super) const JUNIT_FILE: &str = "junit.xml";

/// This is a stored format: later releases must still read it.
#[derive(Serialize, Deserialize)]
struct State<Runs> {
    format: u32,
    runs: Runs,
}

pub(crate) struct Store {
    pub path: PathBuf,
    /// There is one, unless folders were merged.
    pub(super) runs: Vec<Run>,
    /// What became of samples whose files were damaged.
    pub warnings: Vec<String>,
    /// This tells what this process does to a run from what any other does to a copy of it.
    start: u32,
    published: Published,
    _lock: File,
}

/// The state of a folder as it was read.
struct Loaded {
    runs: Vec<Run>,
    /// For a state of an earlier format, the folder of each sample by its id.
    earlier_folders: Option<BTreeMap<String, String>>,
}

impl Store {
    /// Creates the folder if need be, and keeps other processes from writing to it.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let has = |name: &&str| path.join(name).symlink_metadata().is_ok();
        if !has(&STATE_FILE) {
            // A start that failed before it saved anything leaves these two.
            let state = (!(has(&LOCK) && has(&SAMPLES))).then_some(STATE);
            let ours = [FINDINGS, FAULTS, REPORT_FILE, PAGE_FILE].into_iter().chain(state);
            if let Some(name) = ours.into_iter().find(has) {
                bail!("'{}' holds no campaign, and its '{name}' would be replaced", path.display());
            }
        }
        create_folder(&path.join(SAMPLES))?;
        let lock = File::options().create(true).truncate(false).write(true).open(path.join(LOCK));
        let lock = lock.with_context(|| format!("cannot write in '{}'", path.display()))?;
        // Any other error is a file system without locks, as some clusters have.
        let is_busy = matches!(FileExt::try_lock(&lock), Err(TryLockError::WouldBlock));
        ensure!(!is_busy, "another campaign is running in '{}'", path.display());

        let start = digest(format!("{:?} {}", std::time::SystemTime::now(), std::process::id()));
        let (runs, warnings, published) = (Vec::new(), Vec::new(), Published::read(path));
        let mut store =
            Self { path: path.to_owned(), runs, warnings, start, published, _lock: lock };
        if let Some(Loaded { mut runs, earlier_folders }) = load(path)? {
            if earlier_folders.is_some() {
                store.published.adopt(runs.iter().flat_map(|run| &run.samples))?;
            }
            store.take_files(&mut runs, path, earlier_folders.as_ref())?;
            store.runs = runs;
        }
        Ok(store)
    }

    pub(crate) fn is_at(path: &Path) -> bool {
        path.join(STATE_FILE).exists()
    }

    /// [`Self::open`], for a folder that must hold a campaign already.
    pub(crate) fn reopen(path: &Path) -> Result<Self> {
        ensure!(Self::is_at(path), "'{}' holds no campaign", path.display());
        Self::open(path)
    }

    /// Whether a folder that can be read at all has a finding that counts for the exit status.
    pub(crate) fn has_open_finding(path: &Path, known: &Known) -> bool {
        let runs = load(path).ok().flatten().map(|loaded| loaded.runs).unwrap_or_default();
        findings_of(&runs).iter().any(|finding| finding.is_open(known))
    }

    pub(super) fn state_folder(&self) -> PathBuf {
        self.path.join(STATE)
    }

    pub(super) fn findings(&self) -> Vec<Finding<'_>> {
        findings_of(&self.runs)
    }

    pub(super) fn secrets(&self) -> Secrets {
        let stages = self.runs.iter().flat_map(|run| run.toolchain.stages());
        Secrets::among(stages.flat_map(|stage| stage.env()))
    }

    /// Gives a run to be changed, and notes that it has been.
    pub(super) fn run_mut(&mut self, index: usize) -> &mut Run {
        let run = &mut self.runs[index];
        *run.clock.entry(self.start).or_default() += 1;
        run
    }

    pub(super) fn save(&self) -> Result<()> {
        let bytes = serde_json::to_vec(&State { format: FORMAT, runs: &self.runs })?;
        interrupt::uninterrupted(|| files::write_durably(&self.path.join(STATE_FILE), &bytes))?;
        self.remove_unused_samples();
        Ok(())
    }

    pub(super) fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        interrupt::uninterrupted(|| files::write_atomically(&self.path.join(name), bytes))
    }

    /// Makes these the files that we show for findings and to CI. Those in the `kept` folders stay as well.
    pub(super) fn publish(
        &mut self,
        wanted: &BTreeMap<String, &[u8]>,
        kept: &[String],
    ) -> Result<()> {
        create_folder(&self.path.join(FINDINGS))?;
        self.published.update(wanted, kept)
    }
}

fn findings_of(runs: &[Run]) -> Vec<Finding<'_>> {
    group(runs.iter().flat_map(|run| &run.samples))
}

fn load(folder: &Path) -> Result<Option<Loaded>> {
    let path = folder.join(STATE_FILE);
    let Some(bytes) = files::read_if_present(&path)? else { return Ok(None) };
    let damaged = || format!("'{}' is damaged", path.display());
    let header: State<Option<serde::de::IgnoredAny>> =
        serde_json::from_slice(&bytes).with_context(damaged)?;
    let format = header.format;
    ensure!(format <= FORMAT, "'{}' has format {format}, of a newer release", path.display());
    let loaded = if format < FORMAT {
        let (runs, folders) = migration::read(&bytes, &folder.join(STATE)).with_context(damaged)?;
        Loaded { runs, earlier_folders: Some(folders) }
    } else {
        let state: State<Vec<Run>> = serde_json::from_slice(&bytes).with_context(damaged)?;
        Loaded { runs: state.runs, earlier_folders: None }
    };
    // Both become parts of paths, and the folder may come from someone else.
    let is_safe = |name: &String| regex!(r"^[0-9a-z-]+$").is_match(name);
    let has_safe_names =
        |run: &Run| run.samples.iter().all(|it| is_safe(&it.id) && is_safe(&it.name));
    ensure!(loaded.runs.iter().all(has_safe_names), damaged());
    ensure!(loaded.runs.iter().all(|run| run.plan.shard.of > 0), damaged());
    Ok(Some(loaded))
}

pub(super) fn create_folder(path: &Path) -> Result<()> {
    let made = std::fs::create_dir_all(path);
    made.with_context(|| format!("cannot create the folder '{}'", path.display()))
}
