//! The files that this process was given to read. No output may destroy one of them.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use anyhow::{Result, ensure};
use file_id::{FileId, get_file_id};

use super::files;

/// It is the same under every name of a file. The time tells the file from a later one that was
/// given its inode.
pub(super) type Identity = (FileId, Option<SystemTime>);

pub(super) fn identity(path: &Path) -> Option<Identity> {
    let data = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    Some((get_file_id(path).ok()?, data.modified().ok()))
}

fn inputs() -> MutexGuard<'static, BTreeSet<Identity>> {
    static INPUTS: Mutex<BTreeSet<Identity>> = Mutex::new(BTreeSet::new());
    INPUTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Reads a file of the user's, and records it as an input.
pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    record(path);
    files::read(path)
}

/// Records an input that is read in another way, or by another program.
pub(crate) fn record(path: &Path) {
    inputs().extend(identity(path));
}

pub(super) fn contains(path: &Path) -> bool {
    identity(path).is_some_and(|file| inputs().contains(&file))
}

/// Refuses an output that would change what the same command reads the next time.
pub(crate) fn ensure_spared_by(output: &Path) -> Result<()> {
    ensure!(
        !contains(output),
        "the output '{}' is one of the inputs; give -o another name",
        output.display()
    );
    Ok(())
}
