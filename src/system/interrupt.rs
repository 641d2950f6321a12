//! Cleaning up after Ctrl-C and other requests to stop.
//!
//! Children have groups of their own, which the terminal's signal does not reach.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, Once, PoisonError, RwLock};

use serde::{Deserialize, Serialize};

use super::{janitor, os};

/// Something that must not outlast this process. Processes sort before the folders that they write in.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Leftover {
    Group(u32),
    File(OsString),
    Folder(OsString),
}

impl Leftover {
    /// Failure means that it is gone already.
    pub(super) fn remove(&self) {
        match self {
            Self::Group(group) => os::kill_group(*group),
            Self::File(path) => _ = std::fs::remove_file(path),
            Self::Folder(path) => _ = std::fs::remove_dir_all(path),
        }
    }
}

static LEFTOVERS: Mutex<Vec<Leftover>> = Mutex::new(Vec::new());
/// Read-locked by work that a signal must wait for, and write-locked for good by a signal.
static GATE: RwLock<()> = RwLock::new(());

fn leftovers() -> MutexGuard<'static, Vec<Leftover>> {
    LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes its leftover when dropped, or when a signal ends the process.
///
/// Dropping blocks once a signal has come, so a child that we killed never counts as a result.
pub(crate) struct Guard(Leftover);

impl Drop for Guard {
    fn drop(&mut self) {
        let mut leftovers = leftovers();
        self.0.remove();
        janitor::tell(&self.0, false);
        leftovers.retain(|other| *other != self.0);
    }
}

/// Runs `create` and guards what it made, with no moment between at which a signal would miss it.
pub(crate) fn guard<T>(
    create: impl FnOnce() -> io::Result<(T, Leftover)>,
) -> io::Result<(T, Guard)> {
    uninterrupted(|| {
        let (value, leftover) = create()?;
        janitor::tell(&leftover, true);
        leftovers().push(leftover.clone());
        Ok((value, Guard(leftover)))
    })
}

/// Starts a child in a group of its own, which lasts as long as the guard.
pub(crate) fn spawn(command: &mut Command) -> io::Result<(Child, Guard)> {
    guard(|| {
        let child = os::spawn_group(command)?;
        let group = Leftover::Group(child.id());
        Ok((child, group))
    })
}

/// A new folder in the system's temporary one, which lasts as long as the guard.
pub(crate) fn temporary_folder() -> anyhow::Result<(PathBuf, Guard)> {
    let made = guard(|| {
        let folder = tempfile::Builder::new().prefix("spirv-fuzz-").tempdir()?.keep();
        Ok((folder.clone(), Leftover::Folder(folder.into())))
    });
    anyhow::Context::context(made, "cannot make a temporary folder")
}

/// Makes a signal wait until `work` is done. It must be short, and calls must not nest.
pub(crate) fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    static WATCHER: Once = Once::new();
    WATCHER.call_once(|| os::on_interrupt(|end| end_with(end)));
    let _open = GATE.read();
    work()
}

/// Cleans up and calls `end`, which ends the process, whatever the other threads are doing.
pub(crate) fn end_with(end: impl FnOnce()) {
    let _closed = GATE.write();
    let leftovers = leftovers();
    for leftover in leftovers.iter().rev() {
        leftover.remove();
        janitor::tell(leftover, false);
    }
    end();
}
