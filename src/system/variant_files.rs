//! Writing outputs and their side files, without losing any file of the user's.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context as _, Result};
use prost::Message as _;

use super::companions::{self, SideFiles};
use super::input_files::{self, Identity, identity};
use super::{files, messages, module_file};
use crate::proto::TransformationSequence;

/// A file that was in an output's way, and where its content is now.
pub(crate) struct Kept {
    pub from: PathBuf,
    pub to: PathBuf,
}

/// Writes outputs atomically, and keeps a copy of an input or a companion that is in their way.
#[derive(Default)]
pub(crate) struct Writer {
    /// The companions that it wrote itself, which a better result may replace.
    own: Mutex<BTreeSet<Identity>>,
}

impl Writer {
    /// Writes one file, or standard output for `-`.
    pub(crate) fn write(&self, path: &Path, bytes: &[u8]) -> Result<Option<Kept>> {
        if files::is_standard_stream(path) {
            let mut stdout = io::stdout().lock();
            let written = stdout.write_all(bytes).and_then(|()| stdout.flush());
            return written.map(|()| None).context("cannot write to standard output");
        }
        let mut kept = None;
        if self.is_users(path) {
            let old = files::read(path)?;
            if old == bytes {
                return Ok(None);
            }
            kept = Some(keep(path, &old)?);
        }
        files::write_atomically(path, bytes)?;
        if companions::is_companion(path) {
            self.own().extend(identity(path));
        }
        Ok(kept)
    }

    /// Writes a large file as it is made, since fresh memory for all of it costs more than writing.
    pub(crate) fn stream(
        &self,
        path: &Path,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Option<Kept>> {
        if self.is_users(path) {
            let mut bytes = Vec::new();
            fill(&mut bytes)?;
            return self.write(path, &bytes);
        }
        files::fill_atomically(path, |file| {
            let mut buffer = BufWriter::with_capacity(64 << 10, file);
            fill(&mut buffer)?;
            buffer.flush()
        })?;
        Ok(None)
    }

    fn own(&self) -> MutexGuard<'_, BTreeSet<Identity>> {
        self.own.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// People write and edit companions, so we cannot take one for the output of an earlier run.
    fn is_users(&self, path: &Path) -> bool {
        let Some(file) = identity(path) else { return false };
        input_files::contains(path) || !self.own().contains(&file) && companions::is_companion(path)
    }

    /// As text, if the name asks for that.
    pub(crate) fn write_module(&self, path: &Path, module: &[u8]) -> Result<Option<Kept>> {
        self.write(path, &module_file::encode(path, module)?)
    }

    /// Writes a module, the two forms of its sequence, and the input's facts and scene.
    pub(crate) fn write_variant(
        &self,
        path: &Path,
        module: &[u8],
        sequence: &TransformationSequence,
        side_files: &SideFiles,
    ) -> Result<Vec<Kept>> {
        let mut kept = Vec::from_iter(self.write_module(path, module)?);
        kept.extend(self.write_side_files(path, sequence, side_files)?);
        Ok(kept)
    }

    pub(crate) fn write_side_files(
        &self,
        path: &Path,
        sequence: &TransformationSequence,
        side_files: &SideFiles,
    ) -> Result<Vec<Kept>> {
        let mut kept = Vec::from_iter(self.write(&sequence_path(path), &sequence.encode_to_vec())?);
        kept.extend(
            self.stream(&json_sequence_path(path), |out| messages::write_json(out, sequence))?,
        );
        kept.extend(self.write_companions(path, side_files)?);
        Ok(kept)
    }

    /// Puts the input's facts and scene beside `module`.
    pub(crate) fn write_companions(&self, module: &Path, files: &SideFiles) -> Result<Vec<Kept>> {
        let [facts, scene] = files.beside(module);
        // A module that is named after the input finds the user's own scene file or job.
        let has_scene =
            companions::scene_paths(module).iter().any(|path| input_files::contains(path));
        let wanted = [facts].into_iter().chain((!has_scene).then_some(scene));
        let kept = wanted.map(|(path, content)| match content {
            Some(content) => self.write(&path, content),
            None => self.set_aside(&path),
        });
        kept.filter_map(Result::transpose).collect()
    }

    /// What another module left there would be taken as true of this one.
    fn set_aside(&self, path: &Path) -> Result<Option<Kept>> {
        if !path.is_file() {
            return Ok(None);
        }
        let kept = self.is_users(path).then(|| keep(path, &files::read(path)?)).transpose()?;
        fs::remove_file(path).with_context(|| format!("cannot remove '{}'", path.display()))?;
        Ok(kept)
    }
}

pub(crate) fn sequence_path(module: &Path) -> PathBuf {
    module.with_extension("transformations")
}

pub(crate) fn json_sequence_path(module: &Path) -> PathBuf {
    module.with_extension("transformations_json")
}

/// The copy keeps the stem, so a kept module still finds its facts.
fn keep(path: &Path, content: &[u8]) -> Result<Kept> {
    let mut to = files::with_suffix(path, "_old");
    for number in 2.. {
        if files::read_if_present(&to)?.is_none_or(|other| other == content) {
            break;
        }
        to = files::with_suffix(path, &format!("_old{number}"));
    }
    files::write_atomically(&to, content)?;
    Ok(Kept { from: path.to_owned(), to })
}
