//! Checking and saving what a mode has made.

use std::path::Path;

use anyhow::{Result, ensure};

use super::console;
use super::input::Input;
use crate::engines::replay::replay_prefix;
use crate::proto::Transformation;
use crate::system::companions::SideFiles;
use crate::system::validator::Validator;
use crate::system::variant_files::{self, Kept, Writer};
use crate::system::{files, messages};
use crate::{ReplayOptions, Variant};

pub(super) struct Output<'a> {
    pub path: &'a Path,
    /// Whether `spirv-val`, if there is one, sees the output.
    pub validate: bool,
    input: &'a Input,
    writer: Writer,
}

impl<'a> Output<'a> {
    pub(super) fn check_name(path: &Path) -> Result<()> {
        let side_files = [
            variant_files::sequence_path(path),
            variant_files::json_sequence_path(path),
            messages::facts_path(path),
        ];
        ensure!(
            path.file_name().is_some() && side_files.iter().all(|side| side != path),
            "'{}' cannot be the output module: give a file name such as out.spv",
            path.display()
        );
        Ok(())
    }

    pub(super) fn new(path: &'a Path, input: &'a Input, validate: bool) -> Self {
        Self { path, validate, input, writer: Writer::default() }
    }

    fn validator(&self) -> Option<&Validator> {
        self.input.validator.as_ref().filter(|_| self.validate)
    }

    /// [`check_replay`], if that was asked for.
    pub(super) fn check(
        &self,
        module: &[u8],
        steps: &[Transformation],
        count: usize,
    ) -> Result<()> {
        let Some(validator) = self.validator() else { return Ok(()) };
        check_replay(self.input, validator, module, steps, count)
    }

    pub(super) fn save(&self, path: &Path, variant: &Variant) -> Result<()> {
        // There is no place for side files beside the likes of /dev/null.
        if is_special(path) {
            return files::write_atomically(path, &variant.module);
        }
        let (module, sequence) = (&variant.module, &variant.sequence);
        report(self.writer.write_variant(path, module, sequence, &self.input.side_files)?);
        Ok(())
    }

    /// Whether the output can be written again and again, unlike a stream or a device.
    pub(super) fn is_file(&self) -> bool {
        is_file(self.path)
    }

    /// Saves as much as can be replaced by a better result later.
    pub(super) fn save_progress(&self, variant: &Variant) -> Result<()> {
        if self.is_file() {
            return self.save(self.path, variant);
        }
        if files::is_standard_stream(self.path) {
            report(self.writer.write_side_files(
                self.path,
                &variant.sequence,
                &self.input.side_files,
            )?);
        }
        Ok(())
    }

    /// For a module that no sequence leads to.
    pub(super) fn save_module(&self, module: &[u8]) -> Result<()> {
        self.validator().map_or(Ok(()), |validator| validator.check(module))?;
        self.save_with(module, Some(&self.input.side_files))
    }

    /// With no side files, those that are there stay.
    pub(super) fn save_with(&self, module: &[u8], side_files: Option<&SideFiles>) -> Result<()> {
        report(self.writer.write_module(self.path, module)?);
        if let Some(side_files) = side_files.filter(|_| self.is_file()) {
            report(self.writer.write_companions(self.path, side_files)?);
        }
        Ok(())
    }

    pub(super) fn save_file(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        report(self.writer.write(path, bytes)?);
        Ok(())
    }
}

pub(super) fn is_file(path: &Path) -> bool {
    !files::is_standard_stream(path) && !is_special(path)
}

fn is_special(path: &Path) -> bool {
    path.metadata().is_ok_and(|data| !data.is_file())
}

pub(super) fn report(kept: impl IntoIterator<Item = Kept>) {
    for Kept { from, to } in kept {
        console::note(format_args!("kept the old '{}' as '{}'", from.display(), to.display()));
    }
}

/// Runs `spirv-val` on the module that the first `count` steps give, and on failure bisects for
/// the step that is to blame.
pub(super) fn check_replay(
    input: &Input,
    validator: &Validator,
    module: &[u8],
    steps: &[Transformation],
    count: usize,
) -> Result<()> {
    if count == 0 || validator.objection(module)?.is_none() {
        return Ok(());
    }
    let (mut valid, mut invalid, mut module) = (0, count, module.to_vec());
    while invalid - valid > 1 {
        let middle = valid.midpoint(invalid);
        let replay = replay_prefix(&input.shader, steps, middle, &ReplayOptions::default())?;
        match validator.objection(&replay.variant.module)? {
            None => valid = middle,
            Some(_) => (invalid, module) = (middle, replay.variant.module),
        }
    }
    let blame = format!("step {valid} ({}) makes the module invalid", steps[valid].kind_name());
    Err(match validator.check(&module) {
        Err(reason) => reason.context(blame),
        Ok(()) => anyhow::Error::msg(blame),
    })
}
