//! The `spirv-fuzz` program.

fn main() -> std::process::ExitCode {
    keep_freed_memory();
    spirv_fuzz::cli::main()
}

/// By default glibc hands each variant's memory back to the kernel, and the next one faults it in
/// again. On large modules that is a fifth of the time.
fn keep_freed_memory() {
    // SAFETY: these only set thresholds, and no other thread exists yet.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 128 << 20);
    }
}
