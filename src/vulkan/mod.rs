//! A Vulkan driver as a [`Device`]. The driver is only ever loaded by a child process, so its
//! crashes and hangs are [`Outcome`]s.

mod driver;
mod job;

use std::process::Command;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};

pub(crate) use driver::serve;

use crate::scene::setup::Work;
use crate::scene::{Device, Inputs, Outcome};
use crate::system::interrupt::{self, Leftover};
use crate::system::process::{self, Ending, Finished};
use job::{DeviceInfo, JOB_FILE, Job, REPLY_FILE, Reply};

/// The hidden subcommand that calls [`serve`].
pub(crate) const CHILD_COMMAND: &str = "vulkan-child";
const LISTING_TIME: Duration = Duration::from_secs(60);

pub(crate) struct Driver {
    /// An index or a part of a name; by default it is the first device.
    pub wanted: Option<String>,
}

impl Device for Driver {
    fn run(&self, module: &[u8], inputs: &Inputs, time_limit: Duration) -> Result<Outcome> {
        if matches!(inputs.scene.work, Work::Vertices { .. }) {
            let reason =
                "its stage is Vertex, and only compute and fragment shaders can be run on a driver";
            return Ok(Outcome::Unsupported(reason.to_owned()));
        }
        let scene = Box::new(inputs.scene.clone());
        let job = Job::Run { device: self.wanted.clone(), module: module.to_vec(), scene };
        let (reply, finished) = ask(&job, time_limit)?;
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

    fn description(&self) -> Result<String> {
        Ok(DeviceInfo::choose(&devices()?, self.wanted.as_deref())?.to_string())
    }
}

pub(crate) fn devices() -> Result<Vec<DeviceInfo>> {
    match ask(&Job::ListDevices, LISTING_TIME)? {
        (Some(Reply::Devices(devices)), _) => Ok(devices),
        (Some(Reply::Failed(reason)), _) => bail!("{reason}"),
        (_, finished) => bail!("listing the Vulkan devices ended with {}", finished.ending),
    }
}

/// Files carry the job and the reply, as a driver may print anything on either stream.
fn ask(job: &Job, time_limit: Duration) -> Result<(Option<Reply>, Finished)> {
    let (folder, _removal) = interrupt::guard(|| {
        let folder = tempfile::Builder::new().prefix("spirv-fuzz-").tempdir()?.keep();
        Ok((folder.clone(), Leftover::Folder(folder)))
    })
    .context("cannot make a temporary folder")?;
    std::fs::write(folder.join(JOB_FILE), postcard::to_stdvec(job)?)
        .with_context(|| format!("cannot write in '{}'", folder.display()))?;
    let executable = std::env::current_exe().context("cannot find our own executable")?;
    let mut command = Command::new(executable);
    // A cache would grow with each variant, and hide a compiler's fault the second time.
    command
        .arg(CHILD_COMMAND)
        .arg(&folder)
        .envs([("MESA_SHADER_CACHE_DISABLE", "true"), ("__GL_SHADER_DISK_CACHE", "0")]);
    let finished = process::run(&mut command, Some(time_limit))?;
    if finished.ending == Ending::Exited(driver::FILE_TROUBLE.into()) {
        bail!("the driver's process cannot use '{}': {}", folder.display(), finished.output());
    }
    let reply = std::fs::read(folder.join(REPLY_FILE)).ok();
    Ok((reply.and_then(|bytes| postcard::from_bytes(&bytes).ok()), finished))
}
