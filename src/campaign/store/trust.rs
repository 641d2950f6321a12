//! The record of the commands that this user's campaigns have run.
//!
//! A folder may come from someone else, and can name any command. So the record is kept outside it.

use std::path::PathBuf;

use anyhow::{Context as _, Result};

use crate::campaign::toolchain::Toolchain;
use crate::system::text::long_digest;

/// An empty file. Its name covers the paths as they lead from here, as `./cc` differs by the folder.
fn record(toolchain: &Toolchain) -> Result<PathBuf> {
    let base =
        dirs::state_dir().or_else(dirs::data_local_dir).context("there is no home folder")?;
    let name = long_digest(serde_json::to_vec(&(&toolchain.routes, toolchain.command_lines()))?);
    Ok(base.join("spirv-fuzz/trusted").join(name))
}

pub(crate) fn grant(toolchain: &Toolchain) -> Result<()> {
    let record = record(toolchain)?;
    record.parent().map_or(Ok(()), super::create_folder)?;
    std::fs::write(&record, "").with_context(|| format!("cannot write '{}'", record.display()))
}

pub(crate) fn is_granted(toolchain: &Toolchain) -> bool {
    record(toolchain).is_ok_and(|record| record.is_file())
}
