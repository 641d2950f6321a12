//! One process that has a driver loaded, as its parent sees it.

use std::io;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};

use super::job::{self, Job, Phase, Reply};
use super::{CHILD_COMMAND, Driver};
use crate::system::interrupt::{self, Guard};
use crate::system::os::{self, Link};
use crate::system::process::{Capture, Ending};

/// For loading the driver and making a device, which a test's own time limit leaves out.
pub(super) const STARTING_TIME: Duration = Duration::from_secs(120);

pub(super) struct Child {
    process: std::process::Child,
    /// Kills its process group when dropped.
    group: Option<Guard>,
    /// It is apart from the log, in which a driver may print anything.
    link: Link,
    log: Capture,
    /// Whether it has been given a module.
    pub is_used: bool,
}

pub(super) struct Answer {
    /// Or how the process ended without one.
    pub reply: Result<Reply, Ending>,
    pub phase: Phase,
    pub time_in_phase: Duration,
    /// What the driver printed.
    pub log: String,
}

impl Child {
    pub fn start(driver: &Driver) -> Result<Self> {
        let executable = std::env::current_exe().context("cannot find our own executable")?;
        let mut command = Command::new(executable);
        // A cache would grow with each variant, and hide a compiler's fault the second time.
        let no_caches = [("MESA_SHADER_CACHE_DISABLE", "true"), ("__GL_SHADER_DISK_CACHE", "0")];
        command.arg(CHILD_COMMAND).envs(no_caches).envs(&driver.env);
        if let Some(icd) = &driver.icd {
            icd.metadata().with_context(|| format!("cannot read '{}'", icd.display()))?;
            // The loader knows the second name only from 1.3.207, and then prefers it.
            let icd = std::path::absolute(icd)?;
            command.env("VK_ICD_FILENAMES", &icd).env("VK_DRIVER_FILES", &icd);
        }
        Self::spawn(command).context("cannot start the driver's process")
    }

    fn spawn(mut command: Command) -> io::Result<Self> {
        let (log, printed) = io::pipe()?;
        let link = os::link_to_child(&mut command, printed, STARTING_TIME)?;
        let (process, group) = interrupt::spawn(&mut command)?;
        let log = Capture::new(Some(os::file_of(log)));
        Ok(Self { process, group: Some(group), link, log, is_used: false })
    }

    /// The time limit counts from when the device is ready.
    pub fn ask(&mut self, job: &Job, time_limit: Duration) -> Result<Answer> {
        self.is_used |= matches!(job, Job::Run { .. } | Job::Compile { .. });
        // If it has ended, the wait below finds out how.
        _ = job::send(&self.link.writer, job);
        let (mut phase, mut since) = (Phase::Starting, Instant::now());
        let mut deadline = since.checked_add(STARTING_TIME);
        let reply = loop {
            if !self.wait_for_message(deadline)? {
                self.end()?;
                break Err(Ending::TimedOut);
            }
            match job::receive(&self.link.reader) {
                Ok(Reply::Entered(next)) => {
                    since = Instant::now();
                    if std::mem::replace(&mut phase, next) == Phase::Starting {
                        deadline = since.checked_add(time_limit);
                    }
                }
                Ok(reply) => break Ok(reply),
                Err(_) => break Err(self.end()?),
            }
        };
        // What it said as it started goes with its first module.
        let is_reported = self.is_used || !matches!(reply, Ok(Reply::Opened(_) | Reply::Probed(_)));
        let log = if is_reported { self.log.take()? } else { String::new() };
        Ok(Answer { reply, phase, time_in_phase: since.elapsed(), log })
    }

    /// Reads the log meanwhile. Returns false if the deadline came first.
    fn wait_for_message(&mut self, deadline: Option<Instant>) -> io::Result<bool> {
        loop {
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            let watched = Vec::from_iter(std::iter::once(&self.link.reader).chain(&self.log.pipe));
            let ready = os::readable(&watched, left)?;
            let (has_message, has_printed) = (ready[0], ready.get(1) == Some(&true));
            if has_message || left == Some(Duration::ZERO) {
                return Ok(has_message);
            }
            if has_printed {
                self.log.read_some()?;
            }
        }
    }

    /// A process closes its link only as it ends, when a signal no longer changes its status.
    fn end(&mut self) -> io::Result<Ending> {
        if self.group.take().is_some() {
            os::kill_stray(&self.process);
        }
        Ok(self.process.wait()?.into())
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        _ = self.end();
    }
}
