//! Counts the signatures of the failures that Khronos' spirv-fuzz finds in a target, on one thread.
//! Set it beside a `campaign --jobs 1` of the same length, with the same folder as `--donors`.
//! The judge is the `spirv-val` on `PATH`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use serde_json::Value;

/// For a run of the reference or of the target.
const TIME_LIMIT: &str = "10s";

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let [reference, shaders, seconds, target @ ..] = &args[..] else {
        println!("usage: cargo bench --bench findings -- REFERENCE SHADERS SECONDS COMMAND...");
        return Ok(());
    };
    let time = Duration::from_secs(seconds.parse().context("the time is in whole seconds")?);
    let folder = tempfile::tempdir()?;
    let bench = Bench { reference, target, folder: folder.path() };

    let shaders = modules_in(&std::path::absolute(shaders)?)?;
    let donors: String = shaders.iter().map(|path| format!("{}\n", path.display())).collect();
    fs::write(bench.folder.join("donors"), donors)?;
    let mut originals = Vec::new();
    for path in &shaders {
        if bench.target_passes(path)? {
            originals.push(path);
        }
    }
    let first_original = originals.first().context("the target fails on every original")?;

    let failing = bench.folder.join("failing");
    fs::create_dir(&failing)?;
    let (mut runs, mut lost, mut invalid, mut kept) = (0, 0, 0, 0);
    let start = Instant::now();
    for original in originals.iter().cycle().take_while(|_| start.elapsed() < time) {
        runs += 1;
        match bench.variant(original, runs)? {
            None => lost += 1,
            Some(variant) if bench.target_passes(&variant)? => {}
            Some(variant) if !is_valid(&variant)? => invalid += 1,
            Some(variant) => {
                fs::rename(variant, failing.join(format!("{runs}.spv")))?;
                kept += 1;
            }
        }
    }
    println!("{runs} runs on {} of {} shaders", originals.len(), shaders.len());
    println!(
        "{lost} gave no variant; {kept} failed, and {invalid} more that are invalid for Vulkan"
    );

    // A campaign needs one input that passes.
    fs::copy(first_original, failing.join("original.spv"))?;
    let signatures = bench.signatures(&failing)?;
    ensure!(kept == 0 || !signatures.is_empty(), "a campaign sees none of the failures");
    let (unsupported, failures): (Vec<_>, Vec<_>) =
        signatures.into_iter().partition(|(signature, _)| signature.starts_with("unsupported"));
    for (what, list) in [("signatures", failures), ("unsupported features", unsupported)] {
        println!("{what}: {}", list.len());
        for (signature, hits) in list {
            println!("{hits:>6} hits  {signature}");
        }
    }
    Ok(())
}

struct Bench<'a> {
    reference: &'a str,
    target: &'a [String],
    /// Holds the list of donors, and the latest variant and output.
    folder: &'a Path,
}

impl Bench<'_> {
    /// `None` if the reference fails, or runs out of time.
    fn variant(&self, original: &Path, seed: u32) -> Result<Option<PathBuf>> {
        let variant = self.folder.join("variant.spv");
        let mut command = limited();
        command.arg(self.reference).arg(original).arg("-o").arg(&variant);
        command.arg(format!("--seed={seed}"));
        command.arg(format!("--donors={}", self.folder.join("donors").display()));
        Ok(command.status()?.success().then_some(variant))
    }

    /// The target accepts the module, and any module that it writes is valid.
    fn target_passes(&self, module: &Path) -> Result<bool> {
        let output = self.folder.join("out.spv");
        if output.exists() {
            fs::remove_file(&output)?;
        }
        let fill_in = |word: &String| {
            word.replace("{}", &module.to_string_lossy())
                .replace("{out}", &output.to_string_lossy())
        };
        let succeeded = limited().args(self.target.iter().map(fill_in)).status()?.success();
        Ok(succeeded && (!output.exists() || is_valid(&output)?))
    }

    /// How many of the modules fail with each signature. A campaign that takes no steps tells, so
    /// both tools' failures are told apart by the same rules.
    fn signatures(&self, modules: &Path) -> Result<BTreeMap<String, u32>> {
        let bugs = self.folder.join("bugs");
        let mut campaign = Command::new(env!("CARGO_BIN_EXE_spirv-fuzz"));
        campaign.arg("campaign").arg(modules).arg("-o").arg(&bugs);
        campaign.args(["--count", "1", "--max-transformations", "0", "--"]).args(self.target);
        let said = campaign.output()?.stderr;
        let report = fs::read(bugs.join("report.json"))
            .with_context(|| format!("the campaign failed: {}", String::from_utf8_lossy(&said)))?;
        let report: Value = serde_json::from_slice(&report)?;

        let mut hits = BTreeMap::new();
        for original in report["set_aside"].as_array().context("the report has no set_aside")? {
            let signature = original["reason"].as_str().context("an entry has no reason")?;
            *hits.entry(signature.to_owned()).or_default() += 1;
        }
        Ok(hits)
    }
}

/// A quiet command with a time limit, waiting for its program and arguments.
fn limited() -> Command {
    let mut command = Command::new("timeout");
    command.args(["--signal=KILL", TIME_LIMIT]).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// Vulkan 1.1 takes every version of SPIR-V that the reference does.
fn is_valid(module: &Path) -> Result<bool> {
    let output = Command::new("spirv-val").args(["--target-env", "vulkan1.1"]).arg(module).output();
    Ok(output.context("cannot run spirv-val")?.status.success())
}

/// Fails on a module that the reference refuses, as the two tools would then have different inputs.
fn modules_in(folder: &Path) -> Result<Vec<PathBuf>> {
    /// The byte of a little-endian module that holds its minor version.
    const MINOR_VERSION: usize = 5;
    let entries = fs::read_dir(folder).with_context(|| folder.display().to_string())?;
    let mut paths: Vec<PathBuf> = entries.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "spv"));
    paths.sort();
    for path in &paths {
        let is_taken = fs::read(path)?.get(MINOR_VERSION).is_some_and(|&minor| minor <= 3);
        ensure!(is_taken, "{} is not SPIR-V 1.0 to 1.3, all that both tools take", path.display());
    }
    Ok(paths)
}
