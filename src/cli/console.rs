//! Results go to standard output and all else to standard error. A closed stream is no panic.

use std::fmt::Display;
use std::io::{self, IsTerminal as _, Write as _};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};

const ERASE_LINE: &str = "\r\x1b[K";
static STATUS_IS_SHOWN: AtomicBool = AtomicBool::new(false);

fn to_stderr(text: impl Display) {
    let erase = if STATUS_IS_SHOWN.swap(false, Ordering::Relaxed) { ERASE_LINE } else { "" };
    // Standard error is unbuffered, and one write keeps the lines of several threads apart.
    _ = io::stderr().write_all(format!("{erase}{text}").as_bytes());
}

pub(super) fn note(text: impl Display) {
    to_stderr(format_args!("{text}\n"));
}

pub(super) fn warning(text: impl Display) {
    note(format_args!("warning: {text}"));
}

pub(super) fn error(text: impl Display) {
    note(format_args!("error: {text}"));
}

/// From now on, the reasons for a campaign's decisions are shown as notes.
pub(super) fn show_log() {
    struct Notes;
    impl log::Log for Notes {
        fn enabled(&self, metadata: &log::Metadata) -> bool {
            metadata.target().starts_with(env!("CARGO_CRATE_NAME"))
        }

        fn log(&self, record: &log::Record) {
            if self.enabled(record.metadata()) {
                note(record.args());
            }
        }

        fn flush(&self) {}
    }
    _ = log::set_logger(&Notes);
    log::set_max_level(log::LevelFilter::Info);
}

/// Prints a result as it is. A reader that has seen enough, such as `head`, is no failure.
pub(super) fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}

/// "1 step", "2 steps".
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A line of progress that is redrawn in place on a terminal, and not shown anywhere else.
pub(super) struct StatusLine {
    next_redraw: Option<Mutex<Instant>>,
}

impl StatusLine {
    pub(super) fn new() -> Self {
        Self { next_redraw: io::stderr().is_terminal().then(|| Mutex::new(Instant::now())) }
    }

    /// Cheap enough to call for every event: `text` is asked for at most ten times a second.
    pub(super) fn show(&self, text: impl FnOnce() -> String) {
        let Some(next_redraw) = &self.next_redraw else { return };
        let mut next_redraw = next_redraw.lock().unwrap_or_else(PoisonError::into_inner);
        if Instant::now() >= *next_redraw {
            *next_redraw = Instant::now() + Duration::from_millis(100);
            // Wrapping is off while it is drawn, or a long line could not be erased.
            to_stderr(format_args!("\x1b[?7l{}\x1b[?7h", text()));
            STATUS_IS_SHOWN.store(true, Ordering::Relaxed);
        }
    }
}

impl Drop for StatusLine {
    fn drop(&mut self) {
        to_stderr("");
    }
}
