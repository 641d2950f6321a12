//! Linux and macOS.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::{AsFd as _, OwnedFd};
use std::os::unix::fs::PermissionsExt as _;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt as _, ExitStatusExt as _};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{
    Pid, Resource, Rlimit, Signal, WaitId, WaitIdOptions, getppid, getrlimit, kill_process,
    kill_process_group, setrlimit, waitid,
};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
pub(crate) use signal_hook::low_level::signal_name;

use super::Link;

pub(crate) const SHELL: &str = "/bin/sh";

/// The terminal's signals do not reach the new group.
pub(crate) fn spawn_group(command: &mut Command) -> io::Result<Child> {
    command.process_group(0).spawn()
}

/// The child outlives a signal to our group.
pub(crate) fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    spawn_group(command)
}

pub(crate) fn kill_group(group: u32) {
    // To signal group 1 would reach every process of the user.
    if let Some(group) = i32::try_from(group).ok().filter(|&id| id > 1).and_then(Pid::from_raw) {
        _ = kill_process_group(group, Signal::KILL);
    }
}

/// A child can move itself to another group.
pub(crate) fn kill_stray(child: &Child) {
    _ = kill_process(Pid::from_child(child), Signal::KILL);
}

pub(super) fn membership_of(group: u32) -> impl Fn(u32) -> bool {
    // SAFETY: the call takes and gives plain numbers. rustix's cannot give the 0 of a kernel thread.
    move |process| unsafe { libc::getpgid(process.cast_signed()) } == group.cast_signed()
}

/// The child stays unreaped, so that its id is not given to another before its group is killed.
pub(crate) fn wait_for_end(child: &Child) {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
    _ = retry_on_intr(|| waitid(WaitId::Pid(Pid::from_child(child)), options));
}

/// The signal that has ended a process, if one has.
pub(crate) fn fatal_signal(status: ExitStatus) -> Option<i32> {
    status.signal()
}

/// This holds for our children too.
pub(crate) fn turn_off_crash_dumps() -> io::Result<()> {
    Ok(setrlimit(Resource::Core, Rlimit { current: Some(0), ..getrlimit(Resource::Core) })?)
}

pub(crate) fn file_of(pipe: impl Into<OwnedFd>) -> File {
    pipe.into().into()
}

/// Waits until some pipe has bytes or has ended, and says which do. It may give up early.
pub(crate) fn readable(pipes: &[&File], timeout: Option<Duration>) -> io::Result<Vec<bool>> {
    let mut watched = Vec::from_iter(pipes.iter().map(|pipe| PollFd::new(pipe, PollFlags::IN)));
    match poll(&mut watched, timeout.and_then(|it| Timespec::try_from(it).ok()).as_ref()) {
        Ok(_) | Err(Errno::INTR) => Ok(watched.iter().map(|it| !it.revents().is_empty()).collect()),
        Err(error) => Err(error.into()),
    }
}

pub(crate) fn waiting_bytes(pipe: &File) -> io::Result<u64> {
    Ok(rustix::io::ioctl_fionread(pipe)?)
}

/// Gives the command a [`link_to_parent`], and sends all that it prints to `log`. `patience` bounds the
/// time for one message.
pub(crate) fn link_to_child(
    command: &mut Command,
    log: io::PipeWriter,
    patience: Duration,
) -> io::Result<Link> {
    let (ours, theirs) = UnixStream::pair()?;
    ours.set_write_timeout(Some(patience))?;
    ours.set_read_timeout(Some(patience))?;
    command.stdin(OwnedFd::from(theirs)).stdout(log.try_clone()?).stderr(log);
    Ok(Link { reader: file_of(ours.try_clone()?), writer: file_of(ours) })
}

/// It is a socket on standard input.
pub(crate) fn link_to_parent() -> io::Result<Link> {
    let socket = || io::stdin().as_fd().try_clone_to_owned().map(File::from);
    Ok(Link { reader: socket()?, writer: socket()? })
}

pub(crate) fn end_when_orphaned() {
    let parent = getppid();
    std::thread::spawn(move || {
        while getppid() == parent {
            std::thread::sleep(Duration::from_secs(1));
        }
        exit_at_once(1)
    });
}

/// Runs no exit handlers.
pub(crate) fn exit_at_once(status: u8) -> ! {
    signal_hook::low_level::exit(status.into())
}

/// On Ctrl-C or a like request, `handle` gets a function that ends the process as the request would have.
pub(crate) fn on_interrupt(handle: fn(&dyn Fn())) {
    let wanted = [SIGINT, SIGTERM, SIGHUP, SIGQUIT].into_iter().filter(|&s| !is_ignored(s));
    // Without handlers a signal still ends us, only less tidily.
    let Ok(mut signals) = Signals::new(wanted) else { return };
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            handle(&|| _ = signal_hook::low_level::emulate_default_handler(signal));
        }
    });
}

/// `nohup` and a shell's `&` ask us to ignore some signals.
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

pub(crate) fn make_executable(path: &Path) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(0o755))
}
