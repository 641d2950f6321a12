//! Which modules `--donors` names.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use super::{files, input_files, shader_search};

/// The shaders under a folder, or the paths in a list: one a line, with `#` for comments.
pub(crate) fn read(path: &Path) -> Result<Vec<PathBuf>> {
    if path.is_dir() {
        return Ok(shader_search::search(path)?.shaders);
    }
    let bytes = input_files::read(path)?;
    let text = files::text(&bytes);
    ensure!(
        !text.contains('\0'),
        "'{}' is not a list of donors: give a text file with one path a line, or a folder",
        path.display()
    );
    let lines = text.split(['\n', '\r']).map(str::trim);
    Ok(lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(PathBuf::from).collect())
}

/// The donors that could be read. One bad file does not cost the others, but some must be good.
pub(crate) fn usable<T>(
    list: &Path,
    outcomes: Vec<Result<T>>,
    warn: impl Fn(&str),
) -> Result<Vec<T>> {
    let has_good_one = outcomes.iter().any(Result::is_ok);
    let mut good = Vec::new();
    for outcome in outcomes {
        match outcome.with_context(|| format!("a donor in '{}'", list.display())) {
            Ok(donor) => good.push(donor),
            Err(error) if has_good_one => warn(&format!("left out {error:#}")),
            Err(error) => return Err(error),
        }
    }
    Ok(good)
}
