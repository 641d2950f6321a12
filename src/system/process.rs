//! Running a user's command: no shell, a process group of its own, bounded time and output.

use std::collections::VecDeque;
use std::fmt;
use std::fs::File;
use std::io::{self, Read as _, Write as _};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};

use super::{interrupt, os};

/// The limit is on resident memory, as sanitizers and drivers reserve far more than they use. Most
/// commands have ended before the first look at it.
const LOOK_AT_MEMORY_EVERY: Duration = Duration::from_millis(200);
/// How much of the start of a stream is kept, and how much of its end.
const KEPT_BYTES: usize = 32 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    OutOfMemory,
}

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Self {
        os::fatal_signal(status).map_or(Self::Exited(status.code().unwrap_or(-1)), Self::Signalled)
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Exited(status) => write!(f, "exit status {status}"),
            Self::Signalled(signal) => match os::signal_name(signal) {
                Some(name) => write!(f, "signal {name}"),
                None => write!(f, "signal {signal}"),
            },
            Self::TimedOut => write!(f, "no answer within the time limit"),
            Self::OutOfMemory => write!(f, "over the memory limit"),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Finished {
    pub ending: Ending,
    /// The middle of a long stream is left out.
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub(crate) fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0)
    }

    /// Both streams, one after the other.
    pub(crate) fn output(&self) -> String {
        let streams = [self.stdout.trim_end(), self.stderr.trim_end()];
        streams.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
    }
}

/// Runs `command` with no standard input. An error means that it could not be run at all.
///
/// Whatever is left of its process group is killed when it ends, at the time limit, and when a
/// signal ends us.
pub(crate) fn run(command: &mut Command, time_limit: Option<Duration>) -> Result<Finished> {
    run_within(command, time_limit, None)
}

/// [`run`], with a limit on the resident memory of the command's process group.
pub(crate) fn run_within(
    command: &mut Command,
    time_limit: Option<Duration>,
    memory_limit_mib: Option<u64>,
) -> Result<Finished> {
    supervise_within(command, None, time_limit, memory_limit_mib)
        .with_context(|| format!("cannot run '{}'", command.get_program().display()))
}

/// [`run`], with `input` on standard input if there is any.
pub(super) fn supervise(
    command: &mut Command,
    input: Option<&[u8]>,
    time_limit: Option<Duration>,
) -> io::Result<Finished> {
    supervise_within(command, input, time_limit, None)
}

fn supervise_within(
    command: &mut Command,
    input: Option<&[u8]>,
    time_limit: Option<Duration>,
    memory_limit_mib: Option<u64>,
) -> io::Result<Finished> {
    let stdin = if input.is_some() { Stdio::piped() } else { Stdio::null() };
    command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (exited, while_running) = io::pipe()?;
    let (mut child, group) = interrupt::spawn(command)?;
    let deadline = time_limit.and_then(|limit| Instant::now().checked_add(limit));
    let streams = [child.stdout.take().map(os::file_of), child.stderr.take().map(os::file_of)];
    let mut streams = streams.map(Capture::new);
    let feeding = child.stdin.take().zip(input);

    let overrun = std::thread::scope(|scope| {
        let child = &child;
        // The streams cannot tell us: the child may close them early, or hand them on.
        scope.spawn(move || {
            // If it stops reading early, its status says why.
            _ = feeding.map(|(mut stdin, input)| stdin.write_all(input));
            os::wait_for_end(child);
            drop(while_running);
        });
        let limits = (deadline, memory_limit_mib);
        let overrun = capture_until_exit(&mut streams, &os::file_of(exited), limits, child.id());
        drop(group);
        os::kill_stray(child);
        overrun
    });
    let status = child.wait()?;
    let ending = overrun?.unwrap_or(status.into());
    let [stdout, stderr] = streams.map(|mut stream| stream.take());
    Ok(Finished { ending, stdout: stdout?, stderr: stderr? })
}

/// Returns the limit that it met first, if any.
fn capture_until_exit(
    streams: &mut [Capture; 2],
    exited: &File,
    (deadline, memory_limit_mib): (Option<Instant>, Option<u64>),
    group: u32,
) -> io::Result<Option<Ending>> {
    let mut looked = Instant::now();
    loop {
        if looked.elapsed() >= LOOK_AT_MEMORY_EVERY {
            if memory_limit_mib
                .is_some_and(|limit| os::resident_bytes(group) > limit.saturating_mul(1 << 20))
            {
                return Ok(Some(Ending::OutOfMemory));
            }
            looked = Instant::now();
        }
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let open = streams.iter().filter_map(|stream| stream.pipe.as_ref());
        let watched = Vec::from_iter(std::iter::once(exited).chain(open));
        let ready =
            os::readable(&watched, Some(left.unwrap_or(Duration::MAX).min(LOOK_AT_MEMORY_EVERY)))?;
        if ready[0] || left == Some(Duration::ZERO) {
            return Ok((!ready[0]).then_some(Ending::TimedOut));
        }
        let open = streams.iter_mut().filter(|stream| stream.pipe.is_some());
        for (stream, _) in open.zip(&ready[1..]).filter(|(_, ready)| **ready) {
            stream.read_some()?;
        }
    }
}

/// What a child prints on one stream.
pub(crate) struct Capture {
    /// `None` once it has ended.
    pub pipe: Option<File>,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
}

impl Capture {
    pub fn new(pipe: Option<File>) -> Self {
        Self { pipe, head: Vec::new(), tail: VecDeque::new(), total: 0 }
    }

    pub fn read_some(&mut self) -> io::Result<()> {
        let Some(pipe) = &mut self.pipe else { return Ok(()) };
        let mut buffer = [0; 16 << 10];
        let count = pipe.read(&mut buffer)?;
        if count == 0 {
            self.pipe = None;
        }
        let (head, tail) = buffer[..count].split_at(count.min(KEPT_BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(tail);
        self.tail.drain(..self.tail.len().saturating_sub(KEPT_BYTES));
        self.total += count as u64;
        Ok(())
    }

    /// Empties it. Takes only what the pipe holds now, as a live process may keep it open.
    pub fn take(&mut self) -> io::Result<String> {
        let waiting = self.pipe.as_ref().map_or(Ok(0), os::waiting_bytes)?;
        let end = self.total + waiting;
        while self.pipe.is_some() && self.total < end {
            self.read_some()?;
        }
        let left_out = self.total - (self.head.len() + self.tail.len()) as u64;
        if left_out > 0 {
            self.head.extend(format!("\n[{left_out} bytes left out]\n").bytes());
        }
        self.head.extend(self.tail.drain(..));
        self.total = 0;
        Ok(String::from_utf8_lossy(&std::mem::take(&mut self.head)).into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, time_limit: Option<Duration>) -> Finished {
        run(Command::new("sh").args(["-c", script]), time_limit).unwrap()
    }

    #[test]
    fn reports_the_status_and_both_streams() {
        let finished = shell("echo out; echo err >&2; exit 3", None);
        assert_eq!((finished.ending, finished.output().as_str()), (Ending::Exited(3), "out\nerr"));
    }

    #[test]
    fn reports_a_signal() {
        assert_eq!(shell("kill -TERM $$", None).ending.to_string(), "signal SIGTERM");
    }

    #[test]
    fn ends_a_command_that_never_stops_writing_or_has_closed_its_streams() {
        for script in ["yes", "exec >&- 2>&-; sleep 1000"] {
            assert_eq!(shell(script, Some(Duration::from_millis(50))).ending, Ending::TimedOut);
        }
    }

    #[test]
    fn does_not_wait_for_a_background_process() {
        assert_eq!(shell("sleep 1000 & echo done", None).stdout, "done\n");
    }

    #[test]
    fn keeps_both_ends_of_long_output() {
        let stdout = shell("seq 200000", None).stdout;
        assert!(stdout.starts_with("1\n2\n") && stdout.ends_with("\n200000\n"));
        assert!(stdout.contains("bytes left out") && stdout.len() < 3 * KEPT_BYTES);
    }

    #[test]
    fn names_a_program_that_cannot_start() {
        let error = run(&mut Command::new("./no-such-program"), None).unwrap_err();
        assert_eq!(error.to_string(), "cannot run './no-such-program'");
    }
}
