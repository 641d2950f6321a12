//! Shrinks the sequences of a folder of real failures with the program, or reduces their variants,
//! and reports what that costs and gives.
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

const COLUMNS: [&str; 6] = ["calls", "steps", "insts", "own ms", "test ms", "total ms"];
/// Instructions are those added after shrinking, and all that are left after reducing. Times are CPU
/// times; what the program and the test leave of the total is that of `spirv-val`.
type Figures = [f64; COLUMNS.len()];

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Shrink,
    Reduce,
}

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let (mode, cases, test, flags) = match &args[..] {
        [mode, cases, test, flags @ ..] if mode == "shrink" => (Mode::Shrink, cases, test, flags),
        [mode, cases, test, flags @ ..] if mode == "reduce" => (Mode::Reduce, cases, test, flags),
        _ => {
            println!("usage: cargo bench --bench shrink -- shrink|reduce CASES TEST [FLAGS]");
            return Ok(());
        }
    };
    let cases = Path::new(cases);
    let index = std::fs::read_to_string(cases.join("index.jsonl")).context("no index.jsonl")?;
    println!("{:44}{}", "case", COLUMNS.map(|name| format!("{name:>9}")).concat());
    let mut sum = Figures::default();
    for line in index.lines() {
        let case: Case = serde_json::from_str(line)?;
        let figures =
            measure(mode, cases, &case, test, flags).with_context(|| case.name.clone())?;
        print_row(&case.name, figures);
        sum = std::array::from_fn(|column| sum[column] + figures[column]);
    }
    print_row("all", sum);
    print_row("mean", sum.map(|total| total / index.lines().count() as f64));
    let [.., own, test, total] = sum.map(|milliseconds| 100.0 * milliseconds / sum[5]);
    let validator = total - own - test;
    println!("Every result is valid and still fails.");
    println!("CPU: our own {own:.1}%, spirv-val {validator:.1}%, the test {test:.1}%.");
    Ok(())
}

fn print_row(name: &str, figures: Figures) {
    println!("{name:44}{}", figures.map(|figure| format!("{figure:9.0}")).concat());
}

fn measure(mode: Mode, cases: &Path, case: &Case, test: &str, flags: &[String]) -> Result<Figures> {
    let (folder, candidates) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let (input, output) = (cases.join("..").join(&case.input), folder.path().join("out.spv"));
    let sequence = cases.join(format!("{}.transformations", case.name));
    let program = || Command::new(env!("CARGO_BIN_EXE_spirv-fuzz"));
    let mut command = program();
    if mode == Mode::Shrink {
        command.arg(&input).arg("--shrink").arg(&sequence);
    } else {
        let variant = folder.path().join("variant.spv");
        run_timed(program().arg(&input).arg("--replay").arg(&sequence).arg("-o").arg(&variant))?;
        command.arg("reduce").arg(&variant);
    }
    let test_args = [&case.compiler, &case.pattern];
    command.arg("-o").arg(&output).args(flags);
    command.arg("--keep-temps").arg("--temp-file-prefix").arg(candidates.path().join("temp_"));
    let [own, total] = run_timed(command.arg("--").arg(test).args(test_args))?;

    // Running the test again on what it was given tells its time from the validator's.
    let still_fails = |module: &Path| Command::new(test).args(test_args).arg(module).output();
    let (before, mut calls) = (children_milliseconds(), 0.0);
    for candidate in std::fs::read_dir(&candidates)? {
        still_fails(&candidate?.path())?;
        calls += 1.0;
    }
    let test_time = children_milliseconds() - before;

    ensure!(Command::new("spirv-val").arg(&output).status()?.success(), "the result is invalid");
    ensure!(still_fails(&output)?.status.success(), "the result no longer fails");
    let (mut steps, mut instructions) = (0, instruction_count(&output)?);
    if mode == Mode::Shrink {
        let sequence = std::fs::read(output.with_extension("transformations"))?;
        steps = TransformationSequence::decode(&sequence[..])?.transformation.len();
        instructions -= instruction_count(&input)?;
    }
    Ok([calls, steps as f64, instructions, own, test_time, total])
}

/// The CPU milliseconds without and with the command's children.
fn run_timed(command: &mut Command) -> Result<[f64; 2]> {
    let before = children_milliseconds();
    let mut child = command.stderr(Stdio::piped()).spawn()?;
    let mut said = String::new();
    child.stderr.take().context("no pipe")?.read_to_string(&mut said)?;
    // A process's own clock can be read until it is reaped.
    let pid = Pid::from_child(&child);
    waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)?;
    let own = own_milliseconds(pid);
    ensure!(child.wait()?.success(), "{said}");
    Ok([own?, children_milliseconds() - before])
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
