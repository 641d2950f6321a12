//! A process that cleans up after us if we are killed with no chance to.
//!
//! It hears of each leftover through a pipe, and removes those that remain when the pipe closes.

use std::collections::BTreeSet;
use std::io::Write as _;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context as _, Result};

use super::interrupt::Leftover;
use super::os;

/// The hidden command that runs [`serve`].
pub(crate) const COMMAND: &str = "janitor";

static JANITOR: Mutex<Option<Child>> = Mutex::new(None);

pub(crate) fn start() -> Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(COMMAND).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let janitor =
        os::spawn_detached(&mut command).context("cannot start the process that cleans up")?;
    *JANITOR.lock().unwrap_or_else(PoisonError::into_inner) = Some(janitor);
    Ok(())
}

pub(super) fn tell(leftover: &Leftover, exists: bool) {
    let mut janitor = JANITOR.lock().unwrap_or_else(PoisonError::into_inner);
    let Some(pipe) = janitor.as_mut().and_then(|janitor| janitor.stdin.as_mut()) else { return };
    // If someone has ended the janitor, we can only go on without it.
    _ = serde_json::to_vec(&(leftover, exists)).map(|record| pipe.write_all(&record));
}

pub(crate) fn serve() {
    let mut remaining = BTreeSet::<Leftover>::new();
    let records = serde_json::Deserializer::from_reader(std::io::stdin().lock()).into_iter();
    for (leftover, exists) in records.map_while(Result::ok) {
        if exists {
            remaining.insert(leftover)
        } else {
            remaining.remove(&leftover)
        };
    }
    remaining.iter().for_each(Leftover::remove);
}
