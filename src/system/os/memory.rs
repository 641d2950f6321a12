//! The memory of this process and of its children.

/// The resident memory of a group's processes. On Linux `sysinfo` would raise our limit on open
/// files, which every compiler would then inherit.
#[cfg(target_os = "linux")]
pub(crate) fn resident_bytes(group: u32) -> u64 {
    let is_member = super::membership_of(group);
    // Any process may end while we look.
    let resident_kib = |process: std::fs::DirEntry| {
        process.file_name().to_str()?.parse().ok().filter(|&id| is_member(id))?;
        let status = std::fs::read_to_string(process.path().join("status")).ok()?;
        status.split_once("\nVmRSS:")?.1.split_whitespace().next()?.parse::<u64>().ok()
    };
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    processes.filter_map(resident_kib).sum::<u64>() << 10
}

/// The resident memory of a group's processes.
#[cfg(not(target_os = "linux"))]
pub(crate) fn resident_bytes(group: u32) -> u64 {
    use sysinfo::{ProcessRefreshKind, RefreshKind, System};
    let is_member = super::membership_of(group);
    let wanted = RefreshKind::nothing().with_processes(ProcessRefreshKind::nothing().with_memory());
    let system = System::new_with_specifics(wanted);
    let members = system.processes().iter().filter(|(id, _)| is_member(id.as_u32()));
    members.map(|(_, process)| process.memory()).sum()
}

/// By default glibc hands each variant's memory back to the kernel, and the next one faults it in
/// again. On large modules that is a fifth of the time. No other thread may exist yet.
pub(crate) fn keep_freed_memory() {
    // SAFETY: these only set thresholds.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 128 << 20);
    }
}
