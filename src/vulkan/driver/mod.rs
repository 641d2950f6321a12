//! The child process, which alone loads Vulkan.
//!
//! It does one job and ends, so no Vulkan object is ever destroyed, and every handle stays valid.
//! One thread makes all the calls. The SAFETY comments here take both for granted.

mod acceleration;
mod commands;
mod descriptors;
mod device;
mod features;
mod formats;
mod limits;
mod pipeline;
mod resources;

use std::path::Path;
use std::time::Duration;

use ash::vk;
use rustix::process::{Resource, Rlimit, getppid, setrlimit};

use super::job::{JOB_FILE, Job, REPLY_FILE, Reply};
use crate::ir::Module;
use crate::scene::setup::Scene;
use device::{Gpu, Loader};
use resources::Resources;

/// The exit status when the job or the reply cannot be passed on; EX_IOERR.
pub(super) const FILE_TROUBLE: u8 = 74;

/// A step of a job, which may end it early with a reply.
type Step<T> = Result<T, Reply>;

impl From<vk::Result> for Reply {
    fn from(error: vk::Result) -> Self {
        match error {
            vk::Result::ERROR_DEVICE_LOST => Self::DeviceLost,
            _ => Self::Failed(format!("a Vulkan call failed with VK_{error:?}")),
        }
    }
}

impl From<anyhow::Error> for Reply {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(format!("{error:#}"))
    }
}

/// Does the job in `folder`, leaves the reply there and ends the process.
pub(crate) fn serve(folder: &Path) -> ! {
    // A campaign may crash the driver thousands of times.
    _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    end_when_orphaned();
    let answer = || -> anyhow::Result<()> {
        let job = postcard::from_bytes(&std::fs::read(folder.join(JOB_FILE))?)?;
        let reply = perform(job).unwrap_or_else(|early| early);
        Ok(std::fs::write(folder.join(REPLY_FILE), postcard::to_stdvec(&reply)?)?)
    };
    match answer() {
        Ok(()) => exit_at_once(0),
        Err(error) => {
            eprintln!("{error}");
            exit_at_once(FILE_TROUBLE)
        }
    }
}

/// Skips the driver's exit handlers, which would race with its threads.
fn exit_at_once(status: u8) -> ! {
    signal_hook::low_level::exit(status.into())
}

/// The parent keeps the time limit, so a hang must not outlive it.
fn end_when_orphaned() {
    let parent = getppid();
    std::thread::spawn(move || {
        while getppid() == parent {
            std::thread::sleep(Duration::from_secs(1));
        }
        exit_at_once(1)
    });
}

fn perform(job: Job) -> Step<Reply> {
    let loader = Loader::start()?;
    match job {
        Job::ListDevices => Ok(Reply::Devices(loader.devices())),
        Job::Run { device, module, scene } => {
            // This also turns a big-endian module round.
            let code = ash::util::read_spv(&mut std::io::Cursor::new(&module));
            let code = code.map_err(anyhow::Error::from)?;
            let gpu = loader.open(device.as_deref(), &Module::from_bytes(&module)?, &scene)?;
            execute(&gpu, &code, &scene).map(Reply::Finished)
        }
    }
}

fn execute(gpu: &Gpu, code: &[u32], scene: &Scene) -> Step<Vec<Vec<u8>>> {
    limits::check(&gpu.limits, scene)?;
    let resources = Resources::create(gpu, scene)?;
    let sets = descriptors::create(gpu, scene, &resources)?;
    let pipeline = pipeline::create(gpu, code, scene, &resources, sets.layout)?;
    commands::submit(gpu, scene, &resources, &sets, &pipeline)?;
    Ok(scene.results.iter().map(|&result| resources.contents(result)).collect())
}
