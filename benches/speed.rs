//! CPU time, children included, and peak memory of the program, alone or beside Khronos' spirv-fuzz:
//! `cargo bench --bench speed -- --reference BINARY --small FOLDER --large FOLDER`

use std::ffi::OsString;
use std::fs;
use std::os::unix::process::CommandExt as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use clap::Parser;
use prost::Message as _;
use spirv_fuzz::proto::TransformationSequence;

const PROGRAM: &str = env!("CARGO_BIN_EXE_spirv-fuzz");
const VARIANTS: &str = "200";
/// The CPU seconds after which a run of the reference does not count.
const REFERENCE_LIMIT: u64 = 10;

#[derive(Parser)]
struct Args {
    /// Khronos' spirv-fuzz, to run side by side.
    #[arg(long)]
    reference: Option<PathBuf>,
    /// A folder of small modules. Those up to SPIR-V 1.3 are the donors of both programs.
    #[arg(long, default_value = "fuzz_corpus")]
    small: PathBuf,
    /// A folder of large modules.
    #[arg(long)]
    large: Option<PathBuf>,
    /// A folder with `index.jsonl`, whose lines give the `name` of a sequence in it and the path of
    /// its `input` from the folder above. Those named `runs/*` are replayed.
    #[arg(long)]
    recordings: Option<PathBuf>,
    /// Two modules, the second ten times the size of the first; may be repeated.
    #[arg(long, num_args = 2)]
    scaling: Vec<PathBuf>,
    /// How often the reference runs on the small modules, and a twenty-fifth of that on the large.
    #[arg(long, default_value_t = 1000)]
    reference_runs: usize,
    /// How many single runs to search for the slowest.
    #[arg(long, default_value_t = 10_000)]
    single_runs: usize,
    /// Measures only the interpreter beside the first driver, and the generator beside spirv-val.
    #[arg(long)]
    meaning: bool,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, Default)]
struct Cost {
    cpu: f64,
    wall: f64,
    megabytes: f64,
    succeeded: bool,
}

macro_rules! words {
    ($($word:expr),*) => { vec![$(OsString::from(&$word)),*] };
}

fn measure(program: &Path, args: Vec<OsString>, cpu_limit: u64) -> Result<Cost> {
    let mut command = Command::new(program);
    command.args(args).stdout(Stdio::null()).stderr(Stdio::null());
    let limit = libc::rlimit { rlim_cur: cpu_limit, rlim_max: cpu_limit };
    // SAFETY: setrlimit is async-signal-safe.
    unsafe { command.pre_exec(move || Ok(_ = libc::setrlimit(libc::RLIMIT_CPU, &limit))) };
    let start = Instant::now();
    let child = command.spawn().with_context(|| program.display().to_string())?.id();
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let mut cost = Cost::default();
    loop {
        // SAFETY: zero is a valid rusage, and both pointers outlive the call.
        let (ended, status, usage) = unsafe {
            let (mut status, mut usage) = (0, std::mem::zeroed::<libc::rusage>());
            (libc::wait4(-1, &mut status, 0, &mut usage), status, usage)
        };
        if ended < 0 {
            return Ok(Cost { wall: start.elapsed().as_secs_f64(), ..cost });
        }
        cost.cpu += seconds(usage.ru_utime) + seconds(usage.ru_stime);
        cost.megabytes = cost.megabytes.max(usage.ru_maxrss as f64 / 1024.0);
        cost.succeeded |= ended == child as i32 && status == 0;
    }
}

fn ours(args: Vec<OsString>) -> Result<Cost> {
    let cost = measure(Path::new(PROGRAM), args.clone(), 3600)?;
    ensure!(cost.succeeded, "spirv-fuzz failed on {args:?}");
    Ok(cost)
}

fn files(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).with_context(|| folder.display().to_string())?;
    let mut paths: Vec<PathBuf> = entries.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    Ok(paths)
}

/// The reference refuses SPIR-V 1.4 and later.
fn old_modules(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = files(folder, "spv")?;
    paths.retain(|path| {
        fs::read(path).is_ok_and(|bytes| bytes.get(5).is_some_and(|&minor| minor < 4))
    });
    Ok(paths)
}

fn steps_in(folder: &Path) -> Result<usize> {
    let count = |path: &PathBuf| {
        Ok(TransformationSequence::decode(&fs::read(path)?[..])?.transformation.len())
    };
    files(folder, "transformations")?.iter().map(count).sum()
}

/// Steps per CPU second in batch mode on one thread.
fn batch_rate(inputs: &[PathBuf], donors: &Path) -> Result<f64> {
    let (mut steps, mut cpu, mut megabytes) = (0, 0.0, 0f64);
    for (index, input) in inputs.iter().enumerate() {
        let (out, seed) = (tempfile::tempdir()?, (1000 * index).to_string());
        let cost = ours(words![
            input,
            "-o",
            out.path(),
            "--count",
            VARIANTS,
            "--seed",
            seed,
            "--jobs",
            "1",
            "--donors",
            donors
        ])?;
        (steps, cpu, megabytes) =
            (steps + steps_in(out.path())?, cpu + cost.cpu, megabytes.max(cost.megabytes));
    }
    println!(
        "  spirv-fuzz: {:.0} steps per CPU second ({steps} steps, peak {megabytes:.0} MB)",
        steps as f64 / cpu
    );
    Ok(steps as f64 / cpu)
}

fn reference_rate(reference: &Path, inputs: &[PathBuf], donors: &Path, runs: usize) -> Result<f64> {
    let (mut steps, mut cpu, mut megabytes, mut slow, mut failed) = (0, 0.0, 0f64, 0, 0);
    for (seed, input) in inputs.iter().cycle().take(runs).enumerate() {
        let out = tempfile::tempdir()?;
        let args = words![
            input,
            "-o",
            out.path().join("v.spv"),
            format!("--seed={seed}"),
            format!("--donors={}", donors.display())
        ];
        match measure(reference, args, REFERENCE_LIMIT)? {
            cost if cost.succeeded => {
                (steps, cpu, megabytes) =
                    (steps + steps_in(out.path())?, cpu + cost.cpu, megabytes.max(cost.megabytes))
            }
            cost if cost.cpu > 0.95 * REFERENCE_LIMIT as f64 => slow += 1,
            _ => failed += 1,
        }
    }
    let rate = steps as f64 / cpu;
    println!("  reference: {rate:.0} steps per CPU second ({steps} steps, peak {megabytes:.0} MB)");
    println!(
        "  of its {runs} runs, {slow} took over {REFERENCE_LIMIT} s and {failed} failed; neither is counted"
    );
    Ok(rate)
}

fn replay(folder: &Path, reference: Option<&Path>) -> Result<()> {
    let (out, mut totals, mut count) = (tempfile::tempdir()?, [0.0; 3], 0);
    for line in fs::read_to_string(folder.join("index.jsonl"))?.lines() {
        let case: serde_json::Value = serde_json::from_str(line)?;
        let (name, input) = case["name"]
            .as_str()
            .zip(case["input"].as_str())
            .context("a line lacks its name or input")?;
        if name.starts_with("runs/") {
            let sequence = format!("--replay={}.transformations", folder.join(name).display());
            let args = words![
                folder.join("..").join(input),
                "-o",
                out.path().join(format!("{count}.spv")),
                sequence
            ];
            totals[0] += ours(args.clone())?.cpu;
            totals[1] += ours([args.clone(), words!["--skip-validation"]].concat())?.cpu;
            totals[2] += reference
                .map_or(Ok(Cost::default()), |reference| measure(reference, args, 3600))?
                .cpu;
            count += 1;
        }
    }
    let [validated, bare, theirs] = totals.map(|total| 1000.0 * total / f64::from(count));
    println!("replay, a process each: {validated:.1} ms; {bare:.1} ms without spirv-val");
    if reference.is_some() {
        println!(
            "  reference: {theirs:.1} ms; ratio {:.1}, or {:.1} without spirv-val",
            theirs / validated,
            theirs / bare
        );
    }
    Ok(())
}

/// Compares the mean cost of two kinds of single run.
fn scale(title: &str, cases: [(&[PathBuf], &str); 2]) -> Result<()> {
    let mut means = [(0.0, 0.0); 2];
    for ((inputs, steps), (cpu, megabytes)) in cases.into_iter().zip(&mut means) {
        for (seed, input) in inputs.iter().cycle().take(30).enumerate() {
            let out = tempfile::tempdir()?;
            let cost = ours(words![
                input,
                "-o",
                out.path().join("v.spv"),
                "--seed",
                seed.to_string(),
                "--steps",
                steps,
                "--skip-validation"
            ])?;
            (*cpu, *megabytes) = (*cpu + cost.cpu / 30.0, *megabytes + cost.megabytes / 30.0);
        }
    }
    let [(cpu, memory), (more_cpu, more_memory)] = means;
    println!(
        "{title}: {:.0} to {:.0} ms ({:.1} times), {memory:.0} to {more_memory:.0} MB ({:.1} times)",
        cpu * 1e3,
        more_cpu * 1e3,
        more_cpu / cpu,
        more_memory / memory
    );
    Ok(())
}

fn worst_single_run(inputs: &[PathBuf], runs: usize) -> Result<()> {
    let (mut cpu, mut megabytes) = (0f64, 0f64);
    for (seed, input) in inputs.iter().cycle().take(runs).enumerate() {
        let out = tempfile::tempdir()?;
        let cost = ours(words![input, "-o", out.path().join("v.spv"), "--seed", seed.to_string()])?;
        (cpu, megabytes) = (cpu.max(cost.cpu), megabytes.max(cost.megabytes));
    }
    println!("the worst of {runs} default runs: {:.0} ms, {megabytes:.0} MB", cpu * 1e3);
    Ok(())
}

fn threads(input: &Path) -> Result<()> {
    let wall = |jobs: &str| {
        let out = tempfile::tempdir()?;
        anyhow::Ok(
            ours(words![
                input,
                "-o",
                out.path(),
                "--count",
                "1000",
                "--seed",
                "0",
                "--jobs",
                jobs
            ])?
            .wall,
        )
    };
    println!("two threads against one: {:.2} times", wall("1")? / wall("2")?);
    Ok(())
}

/// Whole runs, with the start of each process, of the modules that both devices can run.
fn interpreter(inputs: &[PathBuf]) -> Result<()> {
    let (mut interpreted, mut driven, mut count) = (0.0, 0.0, 0);
    for input in inputs {
        let run = |device: &str| {
            measure(
                Path::new(PROGRAM),
                words!["run", input, "--skip-validation", "--device", device],
                60,
            )
        };
        let (ours, theirs) = (run("interpreter")?, run("0")?);
        if ours.succeeded && theirs.succeeded {
            (interpreted, driven, count) = (interpreted + ours.cpu, driven + theirs.cpu, count + 1);
        }
    }
    ensure!(count > 0, "no module ran on both the interpreter and a driver");
    let [ours, theirs] = [interpreted, driven].map(|total| total * 1e3 / f64::from(count));
    println!("a run, over {count} modules: {ours:.1} ms interpreted, {theirs:.1} ms on the driver");
    Ok(())
}

fn generator() -> Result<()> {
    let out = tempfile::tempdir()?;
    let made = ours(words!["generate", "-o", out.path(), "--count", "1000", "--seed", "0"])?;
    let mut checked = 0.0;
    for program in files(out.path(), "spv")? {
        let cost = measure(Path::new("spirv-val"), words![program], 60)?;
        ensure!(cost.succeeded, "{} is invalid", program.display());
        checked += cost.cpu;
    }
    println!("a program, over 1000: {:.2} ms to generate, {checked:.2} ms for spirv-val", made.cpu);
    Ok(())
}

fn main() -> Result<()> {
    let args = Args::parse();
    // A driver's process outlives the program, and its time counts too.
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    let small = files(&args.small, "spv")?;
    ensure!(!small.is_empty(), "{} holds no modules", args.small.display());
    if args.meaning {
        return interpreter(&small).and_then(|()| generator());
    }
    let donors = tempfile::NamedTempFile::new()?;
    fs::write(
        &donors,
        old_modules(&args.small)?
            .iter()
            .map(|path| format!("{}\n", path.display()))
            .collect::<String>(),
    )?;

    for (folder, runs) in
        [(Some(&args.small), args.reference_runs), (args.large.as_ref(), args.reference_runs / 25)]
    {
        let Some(folder) = folder else { continue };
        println!("fuzzing {}", folder.display());
        let rate = batch_rate(&files(folder, "spv")?, donors.path())?;
        if let Some(reference) = args.reference.as_ref().filter(|_| runs > 0) {
            println!(
                "  ratio: {:.1}",
                rate / reference_rate(reference, &old_modules(folder)?, donors.path(), runs)?
            );
        }
    }
    if let Some(folder) = &args.recordings {
        replay(folder, args.reference.as_deref())?;
    }
    scale("2,000 against 20,000 steps", [(&small, "2000"), (&small, "20000")])?;
    for pair in args.scaling.chunks(2) {
        scale(
            &format!("{} against {}", pair[0].display(), pair[1].display()),
            [(&pair[..1], "2000"), (&pair[1..], "2000")],
        )?;
    }
    worst_single_run(&small, args.single_runs)?;
    threads(&small[0])
}
