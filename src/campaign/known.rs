//! The names of findings, and the bugs that the user knows of.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;

use super::digest::digest;
use super::signature::{Kind, Signature, one_line, regex, without_colours};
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
pub(crate) struct Known(Vec<Line>);

struct Line {
    /// Without a comment after it, or quotes around it.
    text: String,
    /// How a signature would end if this is what the target printed.
    ending: String,
    has_muted: AtomicBool,
}

impl Line {
    fn new(line: &str) -> Option<Self> {
        let line = &regex!(r"\s(#|//)([\s\d].*)?$").replace(line, "");
        let text = one_line(&without_colours(line));
        let unquoted =
            |mark| text.strip_prefix(mark)?.strip_suffix(mark).filter(|it| !it.contains(mark));
        let text = ['"', '`'].into_iter().find_map(unquoted).unwrap_or(&text).to_owned();
        let ending = format!(": {}", Signature::of_streams(Kind::Rejection, &text, line, "").text);
        (!text.is_empty()).then(|| Self { text, ending, has_muted: AtomicBool::new(false) })
    }

    fn mutes(&self, title: &str, name: &str) -> bool {
        let mut path = self.text.split(['/', '\\']);
        title.contains(&self.text) || title.ends_with(&self.ending) || path.any(|part| part == name)
    }
}

impl Known {
    pub(crate) fn read(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Ok(Self::default()) };
        let text = files::with_plain_spacing(&files::text(&files::read(path)?));
        Ok(Self(files::without_comment_lines(&text).lines().filter_map(Line::new).collect()))
    }

    /// A line mutes each title that holds it, and the finding that it names or quotes.
    pub(super) fn mutes(&self, title: &str) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let name = name(title);
        let muting = Vec::from_iter(self.0.iter().filter(|line| line.mutes(title, &name)));
        muting.iter().for_each(|line| line.has_muted.store(true, Relaxed));
        !muting.is_empty()
    }

    /// The lines that have muted nothing so far.
    pub(crate) fn idle_lines(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|line| !line.has_muted.load(Relaxed)).map(|line| line.text.as_str())
    }
}
