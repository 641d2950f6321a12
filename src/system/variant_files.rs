//! Writing a variant with its side files, without losing any of the run's inputs.

use std::fs;
use std::io::{BufWriter, Write as _};
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use prost::Message as _;

use super::companions::{self, SideFiles};
use super::{files, json_layout, messages, module_file};
use crate::proto::TransformationSequence;

/// A file that was in an output's way, and where its content is now.
pub(crate) struct Kept {
    pub from: PathBuf,
    pub to: PathBuf,
}

/// Writes outputs atomically. The default has no inputs to protect.
#[derive(Default)]
pub(crate) struct Writer {
    /// Replacing a file changes the identity at its path, so each is kept only once.
    inputs: Vec<Identity>,
}

/// The time tells a file from a later one that was given its inode.
type Identity = (u64, u64, i64, i64);

fn identity(path: &Path) -> Option<Identity> {
    let data = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    Some((data.dev(), data.ino(), data.mtime(), data.mtime_nsec()))
}

impl Writer {
    pub(crate) fn protect(&mut self, input: &Path) {
        self.inputs.extend(identity(input));
    }

    /// Writes one file, or standard output for `-`.
    pub(crate) fn write(&self, path: &Path, bytes: &[u8]) -> Result<Option<Kept>> {
        if files::is_standard_stream(path) {
            let mut stdout = std::io::stdout().lock();
            let written = stdout.write_all(bytes).and_then(|()| stdout.flush());
            return written.map(|()| None).context("cannot write to standard output");
        }
        let mut kept = None;
        if self.is_input(path) {
            let old = files::read(path)?;
            if old == bytes {
                return Ok(None);
            }
            kept = Some(keep(path, &old)?);
        }
        files::write_atomically(path, bytes)?;
        Ok(kept)
    }

    /// As text, if the name asks for that.
    pub(crate) fn write_module(&self, path: &Path, module: &[u8]) -> Result<Option<Kept>> {
        self.write(path, &module_file::encode(path, module)?)
    }

    fn is_input(&self, path: &Path) -> bool {
        !self.inputs.is_empty() && identity(path).is_some_and(|old| self.inputs.contains(&old))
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
        kept.extend(self.write_json(&json_sequence_path(path), sequence)?);
        kept.extend(self.write_companions(path, side_files)?);
        Ok(kept)
    }

    fn write_json(&self, path: &Path, sequence: &TransformationSequence) -> Result<Option<Kept>> {
        if self.is_input(path) {
            return self.write(path, &messages::to_json(sequence)?);
        }
        // It is by far the largest file, and fresh memory for all of it costs more than writing it.
        files::fill_atomically(path, |file| {
            let mut buffer = BufWriter::with_capacity(64 << 10, file);
            json_layout::write(&mut buffer, sequence)?;
            buffer.flush()
        })?;
        Ok(None)
    }

    /// Puts the input's facts and scene beside `module`.
    pub(crate) fn write_companions(&self, module: &Path, files: &SideFiles) -> Result<Vec<Kept>> {
        let [facts, scene] = files.beside(module);
        // A module that is named after the input finds the user's own scene file or job.
        let has_scene = companions::scene_paths(module).iter().any(|path| self.is_input(path));
        let wanted = [facts].into_iter().chain((!has_scene).then_some(scene));
        let kept = wanted.map(|(path, content)| match content {
            Some(content) => self.write(&path, content),
            None => set_aside(&path),
        });
        kept.filter_map(Result::transpose).collect()
    }
}

/// What another module left there would be taken as true of this one.
fn set_aside(path: &Path) -> Result<Option<Kept>> {
    let Some(stale) = files::read_if_present(path)? else { return Ok(None) };
    let kept = keep(path, &stale)?;
    fs::remove_file(path).with_context(|| format!("cannot remove '{}'", path.display()))?;
    Ok(Some(kept))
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
