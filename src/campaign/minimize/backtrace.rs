//! Where a target was when a signal ended it, from `gdb`.

use anyhow::Result;

use crate::campaign::toolchain::{Failure, Target};
use crate::system::text::regex;

const FRAMES: &str = "backtrace 40";
const KEPT_FRAMES: usize = 5;
/// `gdb` must read the symbols of a large program first.
const TIME_FOR_GDB: std::time::Duration = std::time::Duration::from_secs(60);

/// One frame a line. `None` without `gdb`, or if the target does not crash under it.
pub(super) fn of(target: &Target, failure: &Failure, module: &[u8]) -> Result<Option<String>> {
    if which::which("gdb").is_err() {
        return Ok(None);
    }
    let (command, followed) = match target.commands().nth(failure.commands_run.saturating_sub(1)) {
        Some(compiler) if !failure.involves_driver() => (compiler.fitted_to(module), "parent"),
        _ => (target.driver_command(failure)?, "child"),
    };
    let text = command.reads.as_ref().and(failure.translation.as_deref());
    let module = text.or(failure.written.as_deref()).unwrap_or(module);
    let follow = format!("set follow-fork-mode {followed}");
    let settings = ["set debuginfod enabled off", "set auto-load off", &follow];
    let mut gdb = vec!["gdb", "-nx", "-batch"];
    gdb.extend(settings.iter().flat_map(|setting| ["-iex", setting]));
    // Through `env`, gdb can start a script too, and follows it into the program that it becomes.
    gdb.extend(["-ex", "run", "-ex", FRAMES, "--args", "env"]);
    let time_limit = target.checks.time_limit.saturating_add(TIME_FOR_GDB);
    let debugged = command.run(&gdb, module, (time_limit, target.checks.memory_limit_mib))?;
    let frames = regex!(r"(?m)^#\d+ .*\n").find_iter(&debugged.finished.stdout);
    let frames = frames.map(|frame| frame.as_str()).take_while(|frame| !is_ours(frame));
    Ok(Some(frames.collect::<String>()).filter(|text| !text.is_empty()))
}

/// Our calls into a driver are the same for all its crashes, so they must not pass for a cause.
fn is_ours(frame: &str) -> bool {
    regex!(r"\b(ash|spirv_fuzz)::|/ash-\d\S*/src/| at src/vulkan/driver/\w+\.rs").is_match(frame)
}

/// The innermost functions that have a name, and are no part of the C or C++ runtime.
pub(super) fn own_frames(backtrace: &str) -> Vec<String> {
    let function = regex!(r"^#\d+ +(?:0x\w+ in )?([\w:~]+)");
    let in_runtime =
        regex!(r"from \S*/lib(c|stdc\+\+|c\+\+|gcc_s)[.-]|at \S*(sysdeps|nptl|malloc|stdlib)/");
    let is_runtime = regex!(r"^(_|0x|std::|(operator|main|void|bool|raise|abort|kill)$)");
    let own = backtrace.lines().filter(|line| !in_runtime.is_match(line));
    let names = own.filter_map(|line| {
        Some(function.captures(&line.replace("(anonymous namespace)::", ""))?[1].to_owned())
    });
    names.filter(|name| !is_runtime.is_match(name)).take(KEPT_FRAMES).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_drivers_backtrace_ends_where_we_call_it() {
        for frame in [
            "#4  0x55 in create_compute_pipelines () at /crates/ash-0.38.0+1.3.281/src/device.rs:2",
            "#5  compute () at src/vulkan/driver/pipeline.rs:120",
            "#4  0x55 in spirv_fuzz::vulkan::driver::pipeline::Pipeline::create ()",
        ] {
            assert!(super::is_ours(frame), "{frame}");
        }
        assert!(!super::is_ours("#1  0x7f in hash::mix () at ../src/vulkan/runtime/vk_nir.c:9"));
    }

    #[test]
    fn only_named_frames_of_the_target_count() {
        let backtrace = "\
            #0  __pthread_kill_implementation (no_tid=0) at ./nptl/pthread_kill.c:44\n\
            #1  0x00007ffff7 in gsignal () from /lib/libc.so.6\n\
            #2  0x00007ffff7 in ?? () from /lib/libopt.so\n\
            #3  0x00007ffff7 in std::_Function_handler<bool ()>::_M_invoke() () from /lib/libopt.so\n\
            #4  0x00007ffff7 in opt::(anonymous namespace)::Fold(int) () from /lib/libopt.so\n\
            #5  opt::Pass::Run (this=0x55) at pass.cpp:3\n\
            #6  0x0000555555 in main ()\n";
        assert_eq!(super::own_frames(backtrace), ["opt::Fold", "opt::Pass::Run"]);
    }
}
