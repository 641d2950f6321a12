//! Reading with a size limit, writing atomically, and the names of side files.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write as _};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

const MAX_FILE_BYTES: u64 = 256 << 20;

/// `-` stands for standard input or output.
pub(crate) fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Adds to the file name, as in `a.spv` to `a.spv_old`.
pub(crate) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = OsString::from(path);
    name.push(suffix);
    name.into()
}

/// In lower case, and empty if there is none.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    read_file(path).with_context(|| format!("cannot read '{}'", path.display()))
}

/// A missing file is `None`; any other failure is an error.
pub(crate) fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    match read_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some).with_context(|| format!("cannot read '{}'", path.display())),
    }
}

pub(crate) fn read_standard_input() -> Result<Vec<u8>> {
    read_bounded(io::stdin().lock(), 0).context("cannot read standard input")
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    read_bounded(file, size)
}

/// Pipes and devices report no size, so the limit also applies while reading.
fn read_bounded(source: impl Read, expected: u64) -> io::Result<Vec<u8>> {
    if expected <= MAX_FILE_BYTES {
        let mut bytes = Vec::with_capacity(expected as usize + 1);
        if source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 <= MAX_FILE_BYTES {
            return Ok(bytes);
        }
    }
    Err(io::Error::other(format!("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)))
}

/// UTF-8, or whatever a byte-order mark announces.
pub(crate) fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// With line feeds alone, and without the no-break spaces that come with text from a web page.
pub(crate) fn with_plain_spacing(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ")
}

/// Empties the lines that start with `#` or `//`, so that the others keep their numbers.
pub(crate) fn without_comment_lines(text: &str) -> String {
    let is_comment =
        |line: &str| ["#", "//"].iter().any(|mark| line.trim_start().starts_with(mark));
    text.lines().map(|line| if is_comment(line) { "" } else { line }).collect::<Vec<_>>().join("\n")
}

/// Replaces a file in one step, so that no reader and no kill leaves or sees a part of it.
pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    fill_atomically(path, |file| file.write_all(bytes))
}

/// [`write_atomically`], and a power cut leaves the old file or the new one too.
pub(crate) fn write_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    fill_atomically(path, |file| file.write_all(bytes).and_then(|()| file.sync_all()))?;
    sync_folder(path.parent().unwrap_or(path));
    Ok(())
}

/// Makes the names in a folder last. Some file systems cannot, and do without.
pub(crate) fn sync_folder(folder: &Path) {
    _ = File::open(folder).and_then(|folder| folder.sync_all());
}

pub(super) fn fill_atomically(
    path: &Path,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> Result<()> {
    let outcome = match fs::symlink_metadata(path) {
        Ok(old) if old.is_symlink() && path.is_file() => {
            fs::canonicalize(path).and_then(|target| replace(&target, fill))
        }
        // Renaming would destroy a device or a pipe instead of writing to it.
        Ok(old) if !old.is_file() => File::create(path).and_then(|mut file| fill(&mut file)),
        _ => replace(path, fill),
    };
    outcome.with_context(|| format!("cannot write '{}'", path.display()))
}

fn replace(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let mut temporary = tempfile::Builder::new()
        .prefix(".spirv-fuzz-")
        // The library's own files are private, but this one is to get the usual permissions.
        .make_in(path.parent().unwrap_or(path), |path| File::create_new(path))
        // The name of the temporary file would only confuse.
        .map_err(|error| io::Error::from(error.kind()))?;
    fill(temporary.as_file_mut())?;
    temporary.persist(path)?;
    Ok(())
}
