//! The limit on the memory of the commands that we run.
//!
//! It is on resident memory, as sanitizers and drivers reserve far more than they use.

use std::time::Duration;

use rustix::process::Pid;

/// Most commands have ended before the first look.
pub(super) const LOOK_EVERY: Duration = Duration::from_millis(200);

/// Never, on a system without Linux's `/proc`.
pub(super) fn is_exceeded_by(group: Pid, limit_mib: u64) -> bool {
    let group = group.as_raw_nonzero().to_string();
    // Any process may end while we look.
    let resident_kib = |process: std::fs::DirEntry| {
        let read = |name| std::fs::read_to_string(process.path().join(name)).ok();
        // After the name come the state, the parent and the group.
        read("stat")?.rsplit_once(')')?.1.split_whitespace().nth(2).filter(|it| *it == group)?;
        read("status")?.split_once("\nVmRSS:")?.1.split_whitespace().next()?.parse::<u64>().ok()
    };
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    processes.filter_map(resident_kib).sum::<u64>() > limit_mib.saturating_mul(1024)
}
