//! A campaign's folder. Files are complete before the state names them, and go only after it has
//! stopped naming them, so a kill or a full disk leaves the last saved state usable.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Write as _;
use std::os::unix::fs::OpenOptionsExt as _;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use rustix::fs::{FlockOperation, flock};
use rustix::io::Errno;

use super::evidence::{self, Files};
use super::sample::Sample;
use super::state::{FORMAT, Plan, Run, State};
use super::{damage, groups};
use crate::system::{files, interrupt};

const STATE_FILE: &str = "state/campaign.json";
const SAMPLES: &str = "state/samples";
const STAGING: &str = "state/staging";
pub(super) const FINDINGS: &str = "findings";
pub(super) const FAULTS: &str = "faults";
pub(super) const REPORT_FILE: &str = "report.json";
pub(super) const PAGE_FILE: &str = "index.html";

pub(crate) struct Folder {
    pub path: PathBuf,
    /// As it was when opened, or as merged since.
    pub(super) state: State,
    /// What became of damaged samples, and whether any is gone.
    pub damage: Vec<String>,
    pub has_lost_samples: bool,
    _lock: File,
}

impl Folder {
    /// Creates the folder if need be, and keeps other processes from writing to it.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        if !path.join(STATE_FILE).exists() {
            let is_taken = |name: &&str| path.join(name).exists();
            if let Some(name) = [FINDINGS, REPORT_FILE, PAGE_FILE].into_iter().find(is_taken) {
                bail!("'{}' holds no campaign, and its '{name}' would be replaced", path.display());
            }
        }
        create_folder(&path.join(SAMPLES))?;
        let lock = File::create(path.join("state/lock"))
            .with_context(|| format!("cannot write in '{}'", path.display()))?;
        // Any other error is a file system without locks, as some clusters have.
        let is_busy = flock(&lock, FlockOperation::NonBlockingLockExclusive) == Err(Errno::AGAIN);
        ensure!(!is_busy, "another campaign is running in '{}'", path.display());
        let empty = State { format: FORMAT, runs: Vec::new() };
        let mut state = read_state(path)?.unwrap_or(empty.clone());
        let (damage, has_lost_samples) = Default::default();
        let mut folder =
            Self { path: path.to_owned(), state: empty, damage, has_lost_samples, _lock: lock };
        for run in &mut state.runs {
            folder.take_samples(run, path)?;
        }
        Ok(Self { state, ..folder })
    }

    /// Makes each sample of a run in `source` whole here, from its finding if need be, or drops it.
    pub(super) fn take_samples(&mut self, run: &mut Run, source: &Path) -> Result<()> {
        for sample in Vec::from_iter(run.samples_with_files().cloned()) {
            let read = |path: &Path| damage::checked(&sample, evidence::read(path)?);
            let path = sample_path(source, &sample);
            let error = match read(&path) {
                Ok(_) if source == self.path => continue,
                Ok(files) => {
                    self.store(&sample, &files)?;
                    continue;
                }
                Err(error) => format!("the sample '{}' is damaged ({error:#})", path.display()),
            };
            let groups = groups::group(std::slice::from_ref(run));
            let shown = groups.iter().find(|group| group.shown().sample.key() == sample.key());
            match shown.map(|group| read(&source.join(FINDINGS).join(group.name()))) {
                Some(Ok(files)) => {
                    self.store(&sample, &files)?;
                    self.damage.push(format!("{error}, and was restored from its finding"));
                }
                _ => {
                    run.forget(&sample);
                    self.has_lost_samples = true;
                    self.damage.push(format!("{error}, so its campaign will repeat that test"));
                }
            }
        }
        Ok(())
    }

    /// [`Self::open`], for a folder that must hold a campaign already.
    pub(crate) fn reopen(path: &Path) -> Result<Self> {
        ensure!(path.join(STATE_FILE).exists(), "'{}' holds no campaign", path.display());
        Self::open(path)
    }

    /// The plan of the campaign that has begun in a folder, if it can be read.
    pub(crate) fn begun_plan(path: &Path) -> Option<Plan> {
        let [run] = <[Run; 1]>::try_from(read_state(path).ok()??.runs).ok()?;
        (run.tested.count() > 0).then_some(run.plan)
    }

    /// Fails if the folder holds the results of another plan.
    pub(crate) fn check_continues(&self, plan: &Plan) -> Result<()> {
        let outcome = match &self.state.runs[..] {
            [run] if run.tested.count() > 0 => plan.check_continues(&run.plan),
            [] | [_] => Ok(()),
            _ => Err(anyhow::anyhow!("it was merged from several")),
        };
        outcome.with_context(|| {
            format!("'{}' holds another campaign, so name a new folder", self.path.display())
        })
    }

    pub(super) fn save(&self, state: &State) -> Result<()> {
        let bytes = serde_json::to_vec(state)?;
        interrupt::uninterrupted(|| files::write_durably(&self.path.join(STATE_FILE), &bytes))
    }

    pub(super) fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        interrupt::uninterrupted(|| files::write_atomically(&self.path.join(name), bytes))
    }

    pub(super) fn store(&self, sample: &Sample, files: &Files) -> Result<()> {
        let path = sample_path(&self.path, sample);
        write_files(&path, files)?;
        // They must be on the disk before the state that names them.
        for name in files.keys() {
            let synced = File::open(path.join(name)).and_then(|file| file.sync_all());
            synced.with_context(|| format!("cannot write in '{}'", path.display()))?;
        }
        files::sync_folder(&path);
        files::sync_folder(&self.path.join(SAMPLES));
        Ok(())
    }

    pub(super) fn load(&self, sample: &Sample) -> Result<Files> {
        evidence::read(&sample_path(&self.path, sample))
    }

    pub(super) fn store_fault(&self, name: &str, files: &Files) -> Result<()> {
        write_files(&self.path.join(FAULTS).join(name), files)
    }

    /// The folders of samples that `state` does not name. They may go once it is saved.
    pub(super) fn unused_samples(&self, state: &State) -> Vec<PathBuf> {
        let samples = state.runs.iter().flat_map(Run::samples);
        let used: BTreeSet<_> = samples.map(|sample| sample_path(&self.path, sample)).collect();
        entries(&self.path.join(SAMPLES)).filter(|path| !used.contains(path)).collect()
    }

    /// Makes `findings/` hold these and no others. Files that a user has added there stay.
    pub(super) fn show_findings(&self, findings: &BTreeMap<&str, &Files>) -> Result<()> {
        let root = self.path.join(FINDINGS);
        create_folder(&root)?;
        for (name, &files) in findings {
            let path = root.join(name);
            if evidence::read(&path).ok().as_ref() != Some(files) {
                let staging = self.path.join(STAGING);
                withdraw(&staging);
                write_files(&staging, files)?;
                interrupt::uninterrupted(|| {
                    withdraw(&path);
                    fs::rename(&staging, &path).or_else(|_| write_files(&path, files))
                })?;
            }
        }
        let is_current = |path: &PathBuf| findings.keys().any(|name| path.ends_with(name));
        // A folder that a user has renamed or copied is theirs.
        let is_ours = |path: &PathBuf| {
            let readme = fs::read_to_string(path.join(evidence::README)).unwrap_or_default();
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            readme.contains(&format!("`{name}`"))
        };
        entries(&root).filter(|path| !is_current(path)).filter(is_ours).for_each(|p| withdraw(&p));
        Ok(())
    }
}

fn sample_path(folder: &Path, sample: &Sample) -> PathBuf {
    folder.join(SAMPLES).join(sample.folder_name())
}

pub(super) fn read_state(folder: &Path) -> Result<Option<State>> {
    #[derive(serde::Deserialize)]
    struct Header {
        format: u32,
    }
    let path = folder.join(STATE_FILE);
    let Some(bytes) = files::read_if_present(&path)? else { return Ok(None) };
    let damaged = || format!("'{}' is damaged", path.display());
    let Header { format } = serde_json::from_slice(&bytes).with_context(damaged)?;
    ensure!(format <= FORMAT, "'{}' has format {format}, of a newer release", path.display());
    let state: State = serde_json::from_slice(&bytes).with_context(damaged)?;
    Ok(Some(State { format: FORMAT, ..state }))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path)
        .with_context(|| format!("cannot create the folder '{}'", path.display()))
}

fn write_files(folder: &Path, files: &Files) -> Result<()> {
    create_folder(folder)?;
    files.iter().try_for_each(|(name, bytes)| {
        let path = folder.join(name);
        let mode = if *name == evidence::TEST { 0o777 } else { 0o666 };
        let file = File::options().write(true).create(true).truncate(true).mode(mode).open(&path);
        file.and_then(|mut file| file.write_all(bytes))
            .with_context(|| format!("cannot write '{}'", path.display()))
    })
}

/// Removes our own files, and the folder if that empties it.
pub(super) fn withdraw(folder: &Path) {
    for name in evidence::names() {
        _ = fs::remove_file(folder.join(name));
    }
    _ = fs::remove_dir(folder);
}
