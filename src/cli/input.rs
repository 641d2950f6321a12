//! Loading a module with the files beside it, as every command does.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use super::console;
use crate::Shader;
use crate::engines::framing::framed;
use crate::scene::Settings;
use crate::system::companions::{Companions, Provision, SideFiles};
use crate::system::validator::Validator;
use crate::system::{messages, module_file};

pub(super) struct Input {
    pub path: PathBuf,
    pub shader: Shader,
    pub companions: Companions,
    pub provision: Provision,
    /// What its variants need beside them.
    pub side_files: SideFiles,
    /// The validator that passed it, with the strictest layout that it meets.
    pub validator: Option<Validator>,
}

impl Input {
    /// Warns of each fact that does not fit the module.
    pub(super) fn load(path: &Path, validator: Option<Validator>) -> Result<Self> {
        Self::of(path, load_module(path)?, validator)
    }

    /// For a module that has been read from `path` already.
    pub(super) fn of(
        path: &Path,
        mut shader: Shader,
        validator: Option<Validator>,
    ) -> Result<Self> {
        let mut companions = Companions::read(path)?;
        // Not the file's own bytes: some releases misread the strings of a big-endian module.
        let validator = validator.map(|it| held_to_layout(&it, &shader.to_bytes())).transpose();
        let validator =
            validator.with_context(|| format!("'{}' did not pass validation", path.display()))?;
        let settings = Settings::default();
        let provision = match companions.provide(shader.module(), &settings) {
            // Khronos' tool does not read jobs, so none may stop a command that works there.
            Err(error) if companions.scene.take().is_some_and(|scene| scene.is_job) => {
                console::warning(format_args!("going on without the job: {error:#}"));
                companions.provide(shader.module(), &settings)?
            }
            outcome => outcome?,
        };
        provision.warnings.iter().for_each(console::warning);
        for warning in shader.add_facts(&provision.facts) {
            console::warning(format_args!("'{}': {warning}", messages::facts_path(path).display()));
        }

        let settings = framed(shader.module(), &provision.facts, settings.with(&provision.given));
        let mut side_files = SideFiles::of(shader.module(), &Default::default(), &settings)?;
        side_files.facts = match provision.facts == companions.stated_facts() {
            true => companions.facts.as_ref().map(|file| file.bytes.clone()),
            false => Some(messages::to_json(&provision.facts)?),
        };
        Ok(Self { path: path.to_owned(), shader, companions, provision, side_files, validator })
    }
}

/// The environment stays that of the module's version, as Khronos' tool records sequences that
/// break Vulkan's rules.
fn held_to_layout(validator: &Validator, module: &[u8]) -> Result<Validator> {
    let rules = validator.strictest_layout(false, module)?.map_err(|it| validator.refusal(&it))?;
    Ok(validator.under(rules, module))
}

/// Checks with our verifier alone, and reads no facts.
pub(super) fn load_module(path: &Path) -> Result<Shader> {
    Shader::load(&module_file::read(path)?).with_context(|| not_valid(path))
}

pub(super) fn not_valid(path: &Path) -> String {
    format!("'{}' is not a valid module", path.display())
}
