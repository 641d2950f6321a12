//! Which modules `--donors` names.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::{files, shader_search};

/// The shaders under a folder, or the paths in a list: one a line, with `#` for comments.
pub(crate) fn read(path: &Path) -> Result<Vec<PathBuf>> {
    if path.is_dir() {
        return Ok(shader_search::search(path)?.shaders);
    }
    let bytes = files::read(path)?;
    let text = files::text(&bytes);
    ensure!(
        !text.contains('\0'),
        "'{}' is not a list of donors: give a text file with one path a line, or a folder",
        path.display()
    );
    let lines = text.split(['\n', '\r']).map(str::trim);
    Ok(lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(PathBuf::from).collect())
}
