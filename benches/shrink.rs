//! Shrinks a folder of real failures with the program, and reports what that costs and gives.
//!
//! `CASES/index.jsonl` has a line for each: its `name`, its `input` (relative to the parent of
//! `CASES`), and the `compiler` and `pattern` that `TEST` takes before the module.
//! `CASES/NAME.transformations` is its sequence.

use std::io::Read as _;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, ensure};
use prost::Message as _;
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use spirv_fuzz::proto::TransformationSequence;

#[derive(serde::Deserialize)]
struct Case {
    name: String,
    input: String,
    compiler: String,
    pattern: String,
}

/// Test calls, steps, added instructions, own CPU milliseconds and total CPU milliseconds.
type Figures = [f64; 5];

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let [cases, test, flags @ ..] = &args[..] else {
        println!("usage: cargo bench --bench shrink -- CASES TEST [FLAGS FOR SPIRV-FUZZ]");
        return Ok(());
    };
    let cases = Path::new(cases);
    let index = std::fs::read_to_string(cases.join("index.jsonl")).context("no index.jsonl")?;
    println!("{:44}    calls    steps    added   own ms total ms", "case");
    let mut sum = Figures::default();
    for line in index.lines() {
        let case: Case = serde_json::from_str(line)?;
        let figures = measure(cases, &case, test, flags).with_context(|| case.name.clone())?;
        print_row(&case.name, figures);
        sum = std::array::from_fn(|column| sum[column] + figures[column]);
    }
    print_row("all", sum);
    println!("Every result is valid and still fails. Own CPU: {:.1}%.", 100.0 * sum[3] / sum[4]);
    Ok(())
}

fn print_row(name: &str, figures: Figures) {
    println!("{name:44}{}", figures.map(|figure| format!("{figure:9.0}")).concat());
}

fn measure(cases: &Path, case: &Case, test: &str, flags: &[String]) -> Result<Figures> {
    let folder = tempfile::tempdir()?;
    let (input, output) = (cases.join("..").join(&case.input), folder.path().join("out.spv"));
    let test_args = [&case.compiler, &case.pattern];
    let mut command = Command::new(env!("CARGO_BIN_EXE_spirv-fuzz"));
    command.arg(&input).arg("-o").arg(&output).args(flags);
    command.arg("--shrink").arg(cases.join(format!("{}.transformations", case.name)));
    command.arg("--shrinker-temp-file-prefix").arg(folder.path().join("temp_"));
    command.arg("--").arg(test).args(test_args);
    let (summary, [own, total]) = run_timed(&mut command)?;

    ensure!(Command::new("spirv-val").arg(&output).status()?.success(), "the result is invalid");
    let still_fails = Command::new(test).args(test_args).arg(&output).status()?.success();
    ensure!(still_fails, "the result no longer fails");
    let (before_calls, _) = summary.rsplit_once(" test call").context("there is no summary")?;
    let calls = before_calls.rsplit(' ').next().unwrap_or_default().parse()?;
    let sequence = std::fs::read(output.with_extension("transformations"))?;
    let steps = TransformationSequence::decode(&sequence[..])?.transformation.len();
    let added = instruction_count(&output)? - instruction_count(&input)?;
    Ok([calls, steps as f64, added, own, total])
}

/// Standard error, and the CPU milliseconds without and with the command's children.
fn run_timed(command: &mut Command) -> Result<(String, [f64; 2])> {
    let before = children_milliseconds();
    let mut child = command.stderr(Stdio::piped()).spawn()?;
    let mut said = String::new();
    child.stderr.take().context("no pipe")?.read_to_string(&mut said)?;
    // A process's own clock can be read until it is reaped.
    let pid = Pid::from_child(&child);
    waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)?;
    let own = own_milliseconds(pid);
    ensure!(child.wait()?.success(), "{said}");
    Ok((said, [own?, children_milliseconds() - before]))
}

fn own_milliseconds(pid: Pid) -> Result<f64> {
    let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: each call writes only through the pointer that it is given.
    let is_read = unsafe {
        libc::clock_getcpuclockid(pid.as_raw_pid(), &mut clock) == 0
            && libc::clock_gettime(clock, &mut time) == 0
    };
    ensure!(is_read, "cannot read the CPU clock of the process");
    Ok(time.tv_sec as f64 * 1e3 + time.tv_nsec as f64 / 1e6)
}

fn children_milliseconds() -> f64 {
    // SAFETY: all zeros is a valid `rusage`, which the call fills in.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let milliseconds = |time: libc::timeval| time.tv_sec as f64 * 1e3 + time.tv_usec as f64 / 1e3;
    milliseconds(usage.ru_utime) + milliseconds(usage.ru_stime)
}

fn instruction_count(module: &Path) -> Result<f64> {
    let bytes = std::fs::read(module)?;
    let words = bytes.as_chunks::<4>().0;
    let next = |&at: &usize| Some(at + (u32::from_le_bytes(words[at]) >> 16).max(1) as usize);
    let starts = std::iter::successors(Some(5), |at| next(at).filter(|&at| at < words.len()));
    Ok(starts.count() as f64)
}
