//! Splits the CPU time of a campaign on `spirv-opt -O` between the compiler, the validator and us.
//!
//! This program stands in for both tools on `PATH`. There it runs the real one, and notes what that took
//! and what it took itself. So it can measure any build of `spirv-fuzz` in the same way.

use std::collections::BTreeMap;
use std::io::Write as _;
use std::os::unix::process::ExitStatusExt as _;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context as _, Result};

const TOOLS: [&str; 2] = ["spirv-opt", "spirv-val"];
/// This names the folder that has the log, and a link to each real tool.
const FOLDER: &str = "SPIRV_FUZZ_BENCH_FOLDER";
/// With these lines muted, nothing is reduced.
const ALL_KINDS: &str =
    "wrong result\nundefined behaviour\ninvalid output\ncrash\nhang\nrejection\n";

fn main() -> Result<()> {
    let args = Vec::from_iter(env::args().filter(|arg| arg != "--bench"));
    if let Some(tool) = TOOLS.into_iter().find(|tool| args[0].ends_with(tool)) {
        return stand_in(tool, &args[1..]);
    }
    let [_, seconds, others @ ..] = &args[..] else {
        println!("usage: cargo bench --bench campaign -- SECONDS [OTHER_BUILD]...");
        return Ok(());
    };
    println!(
        "| build | reduces | tests | compiler's share | ms a test: compiler | validator | spirv-fuzz |"
    );
    for reduces in [true, false] {
        for build in others.iter().map(String::as_str).chain([env!("CARGO_BIN_EXE_spirv-fuzz")]) {
            measure(build, seconds, reduces)?;
        }
    }
    Ok(())
}

fn cpu_seconds(who: libc::c_int) -> f64 {
    // SAFETY: all zeros is a valid `rusage`, and the call only fills it in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(who, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime]
        .iter()
        .map(|it| it.tv_sec as f64 + it.tv_usec as f64 / 1e6)
        .sum()
}

fn stand_in(tool: &str, args: &[String]) -> Result<()> {
    let folder = Path::new(&env::var(FOLDER)?).to_owned();
    let status = Command::new(fs::read_link(folder.join(tool))?).args(args).status()?;
    let mut log = fs::File::options().append(true).create(true).open(folder.join("log"))?;
    let (real, own) = (cpu_seconds(libc::RUSAGE_CHILDREN), cpu_seconds(libc::RUSAGE_SELF));
    log.write_all(format!("{tool} {real}\nstand-in {own}\n").as_bytes())?;
    std::process::exit(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1))
}

fn measure(build: &str, seconds: &str, reduces: bool) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = |name: &str| folder.path().join(name);
    fs::create_dir(path("bin"))?;
    for tool in TOOLS {
        std::os::unix::fs::symlink(which::which(tool).context(tool)?, path(tool))?;
        std::os::unix::fs::symlink(env::current_exe()?, path("bin").join(tool))?;
    }
    fs::write(path("known"), if reduces { "" } else { ALL_KINDS })?;
    let mut campaign = Command::new(build);
    campaign
        .args(["campaign", "--time", seconds, "-o"])
        .arg(path("bugs"))
        .arg("--known")
        .arg(path("known"));
    campaign.args(["--", "spirv-opt", "-O", "{}", "-o", "{out}"]).env(FOLDER, folder.path());
    campaign.env("PATH", format!("{}:{}", path("bin").display(), env::var("PATH")?));
    let before = cpu_seconds(libc::RUSAGE_CHILDREN);
    campaign.output()?;
    let all = cpu_seconds(libc::RUSAGE_CHILDREN) - before;

    let (log, mut spent) = (fs::read_to_string(path("log"))?, BTreeMap::<_, f64>::new());
    for (name, seconds) in log.lines().filter_map(|line| line.split_once(' ')) {
        *spent.entry(name).or_default() += seconds.parse::<f64>()?;
    }
    let report: serde_json::Value = serde_json::from_slice(&fs::read(path("bugs/report.json"))?)?;
    let tests = report["variants"].as_f64().context("the report has no count")?;
    let (all, [compiler, validator]) = (all - spent["stand-in"], TOOLS.map(|tool| spent[tool]));
    let [a, b, c] = [compiler, validator, all - compiler - validator].map(|it| 1000.0 * it / tests);
    println!(
        "| {build} | {reduces} | {tests} | {:.0}% | {a:.1} | {b:.1} | {c:.1} |",
        100.0 * compiler / all
    );
    Ok(())
}
