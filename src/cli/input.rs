//! Loading a module with its facts, as every command does.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use super::console;
use crate::Shader;
use crate::system::messages::{self, FactsFile};
use crate::system::module_file;
use crate::system::validator::Validator;

pub(super) struct Input {
    pub path: PathBuf,
    pub shader: Shader,
    pub facts: Option<FactsFile>,
    /// The validator that passed it.
    pub validator: Option<Validator>,
}

impl Input {
    /// Warns of each fact that does not fit the module.
    pub(super) fn load(path: &Path, validator: Option<Validator>) -> Result<Self> {
        let mut shader = load_module(path)?;
        let facts = messages::read_facts_beside(path)?;
        if let Some(validator) = &validator {
            let context = || format!("'{}' did not pass validation", path.display());
            // Not the file's own bytes: some releases misread the strings of a big-endian module.
            validator.check(&shader.to_bytes()).with_context(context)?;
        }
        if let Some(file) = &facts {
            for warning in shader.add_facts(&file.facts) {
                console::warning(format_args!("'{}': {warning}", file.path.display()));
            }
        }
        Ok(Self { path: path.to_owned(), shader, facts, validator })
    }
}

/// Checks with our verifier alone, and reads no facts.
pub(super) fn load_module(path: &Path) -> Result<Shader> {
    Shader::load(&module_file::read(path)?)
        .with_context(|| format!("'{}' is not a valid module", path.display()))
}
