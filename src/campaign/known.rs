//! The names of findings, and the bugs that the user knows of.

use std::path::Path;

use anyhow::Result;

use super::digest::digest;
use crate::system::files;

/// A name for a folder: a few words of the title, and a digest of all of it.
pub(super) fn name(title: &str) -> String {
    let is_word = |word: &&str| word.len() > 2;
    let words = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(is_word).take(6);
    let mut name = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    name.truncate(48);
    format!("{}-{:08x}", name.trim_end_matches('-'), digest(title))
}

/// The lines of a `--known` file.
#[derive(Default)]
pub(crate) struct Known(Vec<String>);

impl Known {
    pub(crate) fn read(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Ok(Self::default()) };
        let text = files::without_comment_lines(&files::text(&files::read(path)?));
        Ok(Self(text.lines().map(str::trim).filter(|l| !l.is_empty()).map(str::to_owned).collect()))
    }

    /// A line mutes each title that holds it, and the finding that it names.
    pub(super) fn mutes(&self, title: &str) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let name = name(title);
        self.0.iter().any(|line| title.contains(line) || *line == name)
    }
}
