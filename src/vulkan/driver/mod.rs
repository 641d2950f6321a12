//! The child process, which alone loads Vulkan.
//!
//! What a module needs is destroyed after its job. Devices and scenes never are: the process ends
//! when it has kept too many, and after any failure. One thread makes all the calls. The SAFETY
//! comments here take all that for granted.

mod acceleration;
mod commands;
mod descriptors;
mod device;
mod features;
mod formats;
mod graphics;
mod layout;
mod limits;
mod loaded;
mod pipeline;
mod resources;
mod server;

use ash::vk;

use super::job::{self, Reply};
use crate::system::os::{self, Link};
use server::Server;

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

/// For what is wrong with a module, or what we cannot give it.
fn unsupported(error: anyhow::Error) -> Reply {
    Reply::Unsupported(format!("{error:#}"))
}

/// Does the jobs that come from the parent, until it closes the link.
pub(crate) fn serve() -> ! {
    // A campaign may crash the driver thousands of times.
    _ = os::turn_off_crash_dumps();
    // The parent keeps the time limit, so a hang must not outlive it.
    os::end_when_orphaned();
    let Ok(Link { reader, writer }) = os::link_to_parent() else { os::exit_at_once(1) };
    let mut server = Server::new(&writer);
    while let Ok(job) = job::receive(&reader) {
        // A fault of ours must not pass for a crash of the driver.
        let reply = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| server.perform(job)));
        let reply = reply.unwrap_or_else(|_| Err(Reply::Failed("spirv-fuzz has a bug".to_owned())));
        // SAFETY: a null stream means all of them. C buffers what a driver prints to a pipe.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        _ = job::send(&writer, &reply.unwrap_or_else(|early| early));
    }
    // The driver's exit handlers would race with its threads.
    os::exit_at_once(0)
}
