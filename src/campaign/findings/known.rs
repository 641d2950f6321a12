//! The bugs that the user knows of.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;

use crate::campaign::toolchain::{Kind, Signature};
use crate::system::files;
use crate::system::text::{one_line, regex, without_colours};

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
}

impl Known {
    pub(crate) fn read(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Ok(Self::default()) };
        let text = files::with_plain_spacing(&files::text(&files::read(path)?));
        Ok(Self(files::without_comment_lines(&text).lines().filter_map(Line::new).collect()))
    }

    /// The first line that is a part of a title or signature, or that quotes its message.
    pub(crate) fn line_for(&self, title: &str) -> Option<usize> {
        self.first(|line| title.contains(&line.text) || title.ends_with(&line.ending))
    }

    pub(crate) fn mutes(&self, signature: &Signature) -> bool {
        self.line_for(&signature.to_string()).is_some()
    }

    /// A line may give a finding's name as the path of its folder.
    pub(super) fn has_name(&self, name: &str) -> bool {
        self.first(|line| line.text.split(['/', '\\']).any(|part| part == name)).is_some()
    }

    /// Every line is tried, so that each learns whether it mutes anything.
    fn first(&self, mutes: impl Fn(&Line) -> bool) -> Option<usize> {
        let muting = self.0.iter().enumerate().filter(|(_, line)| mutes(line));
        muting.inspect(|(_, line)| line.has_muted.store(true, Relaxed)).map(|it| it.0).min()
    }

    /// The lines that have muted nothing so far.
    pub(crate) fn idle_lines(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|line| !line.has_muted.load(Relaxed)).map(|line| line.text.as_str())
    }
}
