//! A process that cleans up after us if SIGKILL gives us no chance to.
//!
//! It hears of each leftover through a pipe, and removes those that remain when the pipe closes.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::{BufRead as _, Write as _};
use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::process::CommandExt as _;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context as _, Result};
use rustix::process::Pid;

use super::interrupt::Leftover;

/// The hidden command that runs [`serve`].
pub(crate) const COMMAND: &str = "janitor";

static JANITOR: Mutex<Option<Child>> = Mutex::new(None);

pub(crate) fn start() -> Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    // In a group of its own, it outlives a signal to ours.
    command.arg(COMMAND).process_group(0);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let janitor = command.spawn().context("cannot start the process that cleans up")?;
    *JANITOR.lock().unwrap_or_else(PoisonError::into_inner) = Some(janitor);
    Ok(())
}

/// A record is 1 for a new leftover or 2 for one that is gone, a letter, a name, and a NUL.
pub(super) fn tell(leftover: &Leftover, exists: bool) {
    let mut janitor = JANITOR.lock().unwrap_or_else(PoisonError::into_inner);
    let Some(pipe) = janitor.as_mut().and_then(|janitor| janitor.stdin.as_mut()) else { return };
    let (letter, name) = match leftover {
        Leftover::ProcessGroup(group) => (b'g', group.as_raw_nonzero().to_string().into_bytes()),
        Leftover::File(path) => (b'f', path.as_os_str().as_bytes().to_vec()),
        Leftover::Folder(path) => (b'd', path.as_os_str().as_bytes().to_vec()),
    };
    // If someone has ended the janitor, we can only go on without it.
    _ = pipe.write_all(&[&[if exists { 1 } else { 2 }, letter], &name[..], &[0]].concat());
}

pub(crate) fn serve() {
    let (mut remaining, mut record) = (BTreeSet::new(), Vec::new());
    let mut pipe = std::io::stdin().lock();
    while pipe.read_until(0, &mut record).is_ok() {
        match &record[..] {
            [1, leftover @ .., 0] => remaining.insert(leftover.to_vec()),
            [2, leftover @ .., 0] => remaining.remove(leftover),
            _ => break,
        };
        record.clear();
    }
    // By their letters, processes go before the folders that they write in.
    remaining.iter().rev().filter_map(|record| parse(record)).for_each(|it| it.remove());
}

fn parse(record: &[u8]) -> Option<Leftover> {
    let (letter, name) = record.split_first()?;
    let name = OsStr::from_bytes(name);
    match letter {
        b'g' => {
            let group = name.to_str()?.parse().ok().filter(|&id| id > 1)?;
            Pid::from_raw(group).map(Leftover::ProcessGroup)
        }
        b'f' => Some(Leftover::File(name.into())),
        b'd' => Some(Leftover::Folder(name.into())),
        _ => None,
    }
}
