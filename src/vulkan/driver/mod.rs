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

use std::fs::File;
use std::os::fd::AsFd as _;
use std::time::Duration;

use ash::vk;
use rustix::process::{Resource, Rlimit, getppid, setrlimit};

use super::job::{self, Reply};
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

/// Does the jobs that come over the socket on standard input, until it closes.
pub(crate) fn serve() -> ! {
    // A campaign may crash the driver thousands of times.
    _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    end_when_orphaned();
    let Ok(socket) = std::io::stdin().as_fd().try_clone_to_owned() else { exit_at_once(1) };
    let socket = File::from(socket);
    let mut server = Server::new(&socket);
    while let Ok(job) = job::receive(&socket) {
        // A fault of ours must not pass for a crash of the driver.
        let reply = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| server.perform(job)));
        let reply = reply.unwrap_or_else(|_| Err(Reply::Failed("spirv-fuzz has a bug".to_owned())));
        // SAFETY: a null stream means all of them. C buffers what a driver prints to a pipe.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        _ = job::send(&socket, &reply.unwrap_or_else(|early| early));
    }
    exit_at_once(0)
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
