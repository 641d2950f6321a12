//! Windows.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::windows::io::{AsHandle as _, AsRawHandle as _, OwnedHandle};
use std::os::windows::process::CommandExt as _;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::ptr::null_mut;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use win32job::{ExtendedLimitInfo, Job};
use windows_sys::Win32::Foundation as status;
use windows_sys::Win32::System::Console::{STD_OUTPUT_HANDLE, SetStdHandle};
use windows_sys::Win32::System::Diagnostics::Debug::{
    SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX, SetErrorMode,
};
use windows_sys::Win32::System::Pipes::PeekNamedPipe;
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, DETACHED_PROCESS, GetCurrentProcess, INFINITE, TerminateProcess,
    WaitForSingleObject,
};

use super::Link;

/// Git for Windows and MSYS2 have one, which a finding's `test.sh` needs too.
pub(crate) const SHELL: &str = "sh";
/// An anonymous pipe cannot be waited for, so it is looked at this often.
const POLL_EVERY: Duration = Duration::from_millis(1);
/// The status of a process that a C++ exception has ended.
const UNCAUGHT_EXCEPTION: i32 = 0xE06D_7363_u32.cast_signed();

/// A crash gets the signal that it would have on Linux, so that a finding has one name on all systems.
const SIGNALS: [(i32, &str, &[i32]); 5] = [
    (4, "SIGILL", &[status::STATUS_ILLEGAL_INSTRUCTION, status::STATUS_PRIVILEGED_INSTRUCTION]),
    (5, "SIGTRAP", &[status::STATUS_BREAKPOINT]),
    (
        6,
        "SIGABRT",
        &[
            status::STATUS_STACK_BUFFER_OVERRUN,
            status::STATUS_HEAP_CORRUPTION,
            status::STATUS_FATAL_APP_EXIT,
            UNCAUGHT_EXCEPTION,
        ],
    ),
    (8, "SIGFPE", &[status::STATUS_INTEGER_DIVIDE_BY_ZERO, status::STATUS_INTEGER_OVERFLOW]),
    (11, "SIGSEGV", &[status::STATUS_ACCESS_VIOLATION, status::STATUS_STACK_OVERFLOW]),
];

/// Each job kills its processes when its handle closes, and so also when we end, however that happens.
fn jobs() -> MutexGuard<'static, BTreeMap<u32, Job>> {
    static JOBS: Mutex<BTreeMap<u32, Job>> = Mutex::new(BTreeMap::new());
    JOBS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The console's Ctrl-C does not reach the new group.
pub(crate) fn spawn_group(command: &mut Command) -> io::Result<Child> {
    let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
    let mut child = command.creation_flags(CREATE_NEW_PROCESS_GROUP).spawn()?;
    // A process that has already ended cannot join a job, and need not.
    if let Err(error) = job.assign_process(child.as_raw_handle() as isize)
        && child.try_wait()?.is_none()
    {
        child.kill()?;
        return Err(error.into());
    }
    jobs().insert(child.id(), job);
    Ok(child)
}

/// The child outlives our console.
pub(crate) fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    command.creation_flags(DETACHED_PROCESS).spawn()
}

pub(crate) fn kill_group(group: u32) {
    jobs().remove(&group);
}

/// No process can leave its job.
pub(crate) fn kill_stray(_child: &Child) {}

pub(super) fn membership_of(group: u32) -> impl Fn(u32) -> bool {
    let members = jobs().get(&group).and_then(|job| job.query_process_id_list().ok());
    move |process| members.iter().flatten().any(|&member| member == process as usize)
}

pub(crate) fn wait_for_end(child: &Child) {
    // SAFETY: the handle is open for as long as the child is borrowed.
    unsafe { WaitForSingleObject(child.as_raw_handle(), INFINITE) };
}

/// The signal that stands for the exception which has ended a process, if one has.
pub(crate) fn fatal_signal(status: ExitStatus) -> Option<i32> {
    let code = status.code()?;
    SIGNALS.iter().find(|(_, _, codes)| codes.contains(&code)).map(|&(signal, ..)| signal)
}

pub(crate) fn signal_name(signal: i32) -> Option<&'static str> {
    SIGNALS.iter().find(|&&(number, ..)| number == signal).map(|&(_, name, _)| name)
}

/// This holds for our children too. Each crash would otherwise open a dialog, and so look like a hang.
pub(crate) fn turn_off_crash_dumps() -> io::Result<()> {
    // SAFETY: the call only sets flags.
    unsafe { SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX) };
    Ok(())
}

pub(crate) fn file_of(pipe: impl Into<OwnedHandle>) -> File {
    pipe.into().into()
}

/// Waits until some pipe has bytes or has ended, and says which do.
pub(crate) fn readable(pipes: &[&File], timeout: Option<Duration>) -> io::Result<Vec<bool>> {
    let start = Instant::now();
    loop {
        let ready = pipes.iter().map(|pipe| Ok(peek(pipe)? != Some(0)));
        let ready = ready.collect::<io::Result<Vec<bool>>>()?;
        if ready.contains(&true) || timeout.is_some_and(|timeout| start.elapsed() >= timeout) {
            return Ok(ready);
        }
        std::thread::sleep(POLL_EVERY);
    }
}

pub(crate) fn waiting_bytes(pipe: &File) -> io::Result<u64> {
    Ok(peek(pipe)?.unwrap_or(0).into())
}

/// The number of bytes in a pipe, or `None` if it has ended.
fn peek(pipe: &File) -> io::Result<Option<u32>> {
    let mut count = 0;
    // SAFETY: the handle is open, and with no buffer the call writes only the count.
    let is_open = unsafe {
        PeekNamedPipe(pipe.as_raw_handle(), null_mut(), 0, null_mut(), &mut count, null_mut()) != 0
    };
    match io::Error::last_os_error() {
        _ if is_open => Ok(Some(count)),
        error if error.kind() == io::ErrorKind::BrokenPipe => Ok(None),
        error => Err(error),
    }
}

/// Gives the command a [`link_to_parent`], and sends all that it prints to `log`. Pipes have no time limits.
pub(crate) fn link_to_child(
    command: &mut Command,
    log: io::PipeWriter,
    _patience: Duration,
) -> io::Result<Link> {
    let ((their_reader, writer), (reader, their_writer)) = (io::pipe()?, io::pipe()?);
    command.stdin(their_reader).stdout(their_writer).stderr(log);
    Ok(Link { reader: file_of(reader), writer: file_of(writer) })
}

/// It takes over standard input and output. What is printed from now on goes to standard error.
pub(crate) fn link_to_parent() -> io::Result<Link> {
    let reader = io::stdin().as_handle().try_clone_to_owned()?.into();
    let writer = io::stdout().as_handle().try_clone_to_owned()?.into();
    // SAFETY: standard error stays open. The C runtime keeps its own table, so both must be told.
    let is_redirected = unsafe {
        libc::dup2(2, 1) == 0 && SetStdHandle(STD_OUTPUT_HANDLE, io::stderr().as_raw_handle()) != 0
    };
    if is_redirected { Ok(Link { reader, writer }) } else { Err(io::Error::last_os_error()) }
}

/// The parent's job sees to that.
pub(crate) fn end_when_orphaned() {}

/// Runs no exit handlers.
pub(crate) fn exit_at_once(status: u8) -> ! {
    // SAFETY: the handle of the current process is always valid.
    unsafe { TerminateProcess(GetCurrentProcess(), status.into()) };
    std::process::abort()
}

/// On Ctrl-C or Ctrl-Break, `handle` gets a function that ends the process as the request would have.
pub(crate) fn on_interrupt(handle: fn(&dyn Fn())) {
    // Without a handler the request still ends us, only less tidily.
    _ = ctrlc::set_handler(move || handle(&|| std::process::exit(status::STATUS_CONTROL_C_EXIT)));
}

/// A shell here takes any file that starts with `#!`.
pub(crate) fn make_executable(_path: &Path) -> io::Result<()> {
    Ok(())
}
