//! Runs compute and fragment shaders on a Vulkan driver, and compares what they compute.
//!
//! [`Inputs::derive`] works out a pipeline and input values from an original. [`Runner::run`] runs
//! it, or any of its variants, on them. The driver is only ever loaded by a child process, so its
//! crashes and hangs are [`Outcome`]s.

mod compare;
mod driver;
mod inputs;
mod job;
mod number;
mod output;

use std::fmt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};

pub(crate) use compare::Tolerance;
pub(crate) use driver::serve;
pub(crate) use inputs::{Inputs, MAX_SIZE, Settings};
pub(crate) use job::Device;
pub(crate) use output::Output;

use super::interrupt::{self, Leftover};
use super::process::{self, Ending, Finished};
use job::{Job, Reply};

/// The hidden subcommand that calls [`serve`].
pub(crate) const CHILD_COMMAND: &str = "vulkan-child";
const JOB_FILE: &str = "job";
const REPLY_FILE: &str = "reply";

#[derive(Clone, Debug)]
pub(crate) enum Outcome {
    Finished(Output),
    /// The process died, or the device was lost. `log` is what the driver printed.
    Crashed {
        cause: String,
        log: String,
    },
    /// The driver would not compile the module.
    Rejected {
        cause: String,
        log: String,
    },
    Hung,
    /// The device lacks something that the module needs, which is no fault of either.
    Unsupported(String),
}

impl Outcome {
    /// What the driver printed before it failed.
    pub(crate) fn log(&self) -> &str {
        match self {
            Self::Crashed { log, .. } | Self::Rejected { log, .. } => log,
            _ => "",
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Finished(output) => write!(f, "digest {}", output.digest()),
            Self::Crashed { cause, .. } => write!(f, "crash: {cause}"),
            Self::Rejected { cause, .. } => write!(f, "rejected: {cause}"),
            Self::Hung => write!(f, "hang: {}", Ending::TimedOut),
            Self::Unsupported(reason) => write!(f, "unsupported: {reason}"),
        }
    }
}

/// Starts the driver's processes. Several threads may share one.
#[derive(Clone)]
pub(crate) struct Runner {
    executable: PathBuf,
    device: Option<String>,
    time_limit: Duration,
}

impl Runner {
    /// `device` is an index or a part of a name; by default it is the first device.
    pub(crate) fn new(device: Option<String>, time_limit: Duration) -> Result<Self> {
        let executable = std::env::current_exe().context("cannot find our own executable")?;
        Ok(Self { executable, device, time_limit })
    }

    /// Runs a valid binary module that fits `inputs`. An error is no verdict on the module or the
    /// driver: Vulkan is missing, say, or the disk is full.
    pub(crate) fn run(&self, module: &[u8], inputs: &Inputs) -> Result<Outcome> {
        let scene = Box::new(inputs.scene.clone());
        let job = Job::Run { device: self.device.clone(), module: module.to_vec(), scene };
        let (reply, finished) = self.ask(&job)?;
        let log = finished.output();
        Ok(match reply {
            Some(Reply::Finished(contents)) => Outcome::Finished(inputs.output(contents)),
            Some(Reply::Rejected(cause)) => Outcome::Rejected { cause, log },
            Some(Reply::DeviceLost) => Outcome::Crashed { cause: "device lost".to_owned(), log },
            Some(Reply::Unsupported(reason)) => Outcome::Unsupported(reason),
            Some(Reply::Failed(reason)) => bail!("{reason}"),
            Some(Reply::Devices(_)) => bail!("the driver's process answered another question"),
            None if finished.ending == Ending::TimedOut => Outcome::Hung,
            None => Outcome::Crashed { cause: finished.ending.to_string(), log },
        })
    }

    pub(crate) fn devices(&self) -> Result<Vec<Device>> {
        match self.ask(&Job::ListDevices)? {
            (Some(Reply::Devices(devices)), _) => Ok(devices),
            (Some(Reply::Failed(reason)), _) => bail!("{reason}"),
            (_, finished) => bail!("listing the Vulkan devices ended with {}", finished.ending),
        }
    }

    /// The device that [`Self::run`] uses.
    pub(crate) fn device(&self) -> Result<Device> {
        Device::choose(&self.devices()?, self.device.as_deref()).cloned()
    }

    /// Files carry the job and the reply, as a driver may print anything on either stream.
    fn ask(&self, job: &Job) -> Result<(Option<Reply>, Finished)> {
        let (folder, _removal) = interrupt::guard(|| {
            let folder = tempfile::Builder::new().prefix("spirv-fuzz-").tempdir()?.keep();
            Ok((folder.clone(), Leftover::Folder(folder)))
        })
        .context("cannot make a temporary folder")?;
        std::fs::write(folder.join(JOB_FILE), postcard::to_stdvec(job)?)
            .with_context(|| format!("cannot write in '{}'", folder.display()))?;
        let mut command = Command::new(&self.executable);
        // A cache would grow with each variant, and hide a compiler's fault the second time.
        command
            .arg(CHILD_COMMAND)
            .arg(&folder)
            .envs([("MESA_SHADER_CACHE_DISABLE", "true"), ("__GL_SHADER_DISK_CACHE", "0")]);
        let finished = process::run(&mut command, Some(self.time_limit))?;
        if finished.ending == Ending::Exited(driver::FILE_TROUBLE.into()) {
            bail!("the driver's process cannot use '{}': {}", folder.display(), finished.output());
        }
        let reply = std::fs::read(folder.join(REPLY_FILE)).ok();
        Ok((reply.and_then(|bytes| postcard::from_bytes(&bytes).ok()), finished))
    }
}
