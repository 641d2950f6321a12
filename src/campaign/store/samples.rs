//! The files of samples: storing them, and noticing when they have been damaged.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Write as _;
use std::path::Path;

use anyhow::{Context as _, Result};

use super::{FINDINGS, Run, SAMPLES, Store, create_folder, findings_of, migration};
use crate::campaign::findings::Sample;
use crate::campaign::findings::files::{self, Files, README, TEST};
use crate::system::files::sync_folder;
use crate::system::text::{digest, regex};

impl Store {
    pub(crate) fn files_of(&self, sample: &Sample) -> Result<Files> {
        files::read(&self.path.join(SAMPLES).join(sample.folder_name()))
    }

    /// Writes a sample's files to a new folder. They are on the disk before the state names them.
    pub(super) fn store_files(&self, sample: &mut Sample, files: &Files) -> Result<()> {
        let parts = files.iter().flat_map(|(name, bytes)| [name.as_bytes(), bytes]);
        sample.revision = digest(Vec::from_iter(parts).concat());
        let folder = self.path.join(SAMPLES).join(sample.folder_name());
        // The saved state may name that folder already, and then no file must be cut short.
        if files::read(&folder).is_ok_and(|stored| stored == *files) {
            return Ok(());
        }
        create_folder(&folder)?;
        for (name, bytes) in files {
            let path = folder.join(name);
            _ = fs::remove_file(&path);
            let written = File::create_new(&path)
                .and_then(|mut file| file.write_all(bytes).and_then(|()| file.sync_all()));
            written.with_context(|| format!("cannot write '{}'", path.display()))?;
        }
        sync_folder(&folder);
        sync_folder(&self.path.join(SAMPLES));
        Ok(())
    }

    /// Gives each sample of the `runs` of the folder `source` its files here. One that is damaged is
    /// restored from its finding. Failing that it stays, as the bug is still there.
    pub(super) fn take_files(
        &mut self,
        runs: &mut [Run],
        source: &Path,
        earlier_folders: Option<&BTreeMap<String, String>>,
    ) -> Result<()> {
        let shown = BTreeSet::from_iter(findings_of(runs).iter().map(|it| it.shown().id.clone()));
        for sample in runs.iter_mut().flat_map(|run| &mut run.samples).filter(|it| !it.lacks_files)
        {
            let earlier = earlier_folders.and_then(|folders| folders.get(&sample.id).cloned());
            let folder = source.join(SAMPLES).join(earlier.unwrap_or_else(|| sample.folder_name()));
            let mut files = files::read(&folder).unwrap_or_default();
            let mut is_in_place = source == self.path && earlier_folders.is_none();
            if let Err(error) = files::check(&files, &sample.details) {
                let mut restored = files.clone();
                restored.extend(
                    files::read(&source.join(FINDINGS).join(&sample.name)).unwrap_or_default(),
                );
                restored.remove(README);
                let mut fate =
                    "so its finding cannot be tested again until a campaign meets it anew";
                if shown.contains(&sample.id) && files::check(&restored, &sample.details).is_ok() {
                    (files, is_in_place, fate) =
                        (restored, false, "and was restored from its finding");
                } else {
                    sample.is_damaged = true;
                }
                self.warnings.push(format!(
                    "the sample '{}' is damaged ({error:#}), {fate}",
                    folder.display()
                ));
            }
            if earlier_folders.is_some() && files.contains_key(TEST) {
                migration::adapt_files(&mut files, &mut sample.details);
            }
            if !is_in_place {
                self.store_files(sample, &files)?;
            }
        }
        Ok(())
    }

    /// Only files and folders with the names that we give are removed.
    pub(super) fn remove_unused_samples(&self) {
        let samples = self.runs.iter().flat_map(|run| &run.samples).filter(|it| !it.lacks_files);
        let used = BTreeSet::from_iter(samples.map(Sample::folder_name));
        let ours = regex!(r"^[0-9a-f]{8}-\d+(-(\d+|original|lead\d+|shrunk|reduced))*$");
        for entry in fs::read_dir(self.path.join(SAMPLES)).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_folder = entry.file_type().is_ok_and(|it| it.is_dir());
            if is_folder && ours.is_match(&name) && !used.contains(&name) {
                files::names().for_each(|name| _ = fs::remove_file(entry.path().join(name)));
                _ = fs::remove_dir(entry.path());
            }
        }
    }
}
