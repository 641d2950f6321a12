//! Putting other programs' text into Markdown, so that it stays text.

use std::fmt::{self, Formatter};

pub(super) fn section(f: &mut Formatter, heading: &str, language: &str, text: &str) -> fmt::Result {
    if !text.is_empty() {
        writeln!(f, "\n## {heading}")?;
    }
    block(f, language, text)
}

pub(super) fn block(f: &mut Formatter, language: &str, text: &str) -> fmt::Result {
    let fence = fence(text, 3);
    if text.is_empty() { Ok(()) } else { writeln!(f, "\n{fence}{language}\n{text}\n{fence}") }
}

pub(super) fn inline(text: &str) -> String {
    let (fence, text) = (fence(text, 1), text.replace(char::is_control, " "));
    let padding = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// Longer than any run of backticks in `text`, which therefore cannot close it.
fn fence(text: &str, shortest: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(shortest.max(longest + 1))
}
