//! Turning what other programs say into text that is safe to show, store and publish.

mod digest;
pub(crate) mod logs;
mod redaction;

pub(crate) use digest::{digest, digest_of_file, long_digest};
pub(crate) use redaction::{
    Secrets, is_driver_setting, with_bare_names, with_folders_as, without_local_paths,
};

pub(crate) const MAX_CHARACTERS: usize = 200;
pub(crate) const MAX_CHARACTERS_OF_A_TITLE: usize = 100;

macro_rules! regex {
    ($pattern:expr) => {{
        static COMPILED: std::sync::LazyLock<regex_lite::Regex> =
            std::sync::LazyLock::new(|| regex_lite::Regex::new($pattern).expect("it is valid"));
        &*COMPILED
    }};
}
pub(crate) use regex;

/// Removes every escape and control character that a terminal would act on.
pub(crate) fn without_colours(text: &str) -> String {
    // Line by line, so that an escape which is never closed cannot hide the rest of a log.
    let lines = text.split('\n').map(|line| anstream::adapter::strip_str(line).to_string());
    Vec::from_iter(lines).join("\n").replace(|c: char| c.is_control() && !"\n\t".contains(c), "")
}

/// The result is safe to show on a terminal, and to keep as a line of a file.
pub(crate) fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    line.chars().take(MAX_CHARACTERS).collect::<String>().trim_end().to_owned()
}

/// The result is short enough for a tracker's title.
pub(crate) fn shortened(title: &str) -> String {
    shortened_to(title, MAX_CHARACTERS_OF_A_TITLE)
}

pub(crate) fn shortened_to(title: &str, characters: usize) -> String {
    let Some((end, _)) = title.char_indices().nth(characters) else {
        return title.to_owned();
    };
    let start = &title[..end];
    format!("{}…", start.rsplit_once(' ').map_or(start, |(words, _)| words))
}

/// A name for a folder: the first few of the `words`, and a digest of the `identity`.
pub(crate) fn folder_name(words: &str, identity: &str) -> String {
    let words = words.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| word.len() > 2);
    let mut name = words.take(6).collect::<Vec<_>>().join("-").to_ascii_lowercase();
    name.truncate(48);
    format!("{}-{:08x}", name.trim_end_matches('-'), digest(identity))
}

pub(crate) fn shell_word(text: &str) -> String {
    // Only a NUL cannot be quoted, and no argument holds one.
    shlex::try_quote(text).unwrap_or_default().into_owned()
}

/// The placeholders `{}` and `{out}` stay unquoted, as users write them.
pub(crate) fn shell_line<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    let quoted = |word: &String| match word.as_str() {
        "{}" | "{out}" => word.clone(),
        _ => shell_word(word),
    };
    words.into_iter().map(quoted).collect::<Vec<_>>().join(" ")
}
