//! Counts the distinct failures that Khronos' spirv-fuzz finds in a target, on one thread and by
//! the signatures that campaigns use. Set it beside a `campaign --jobs 1` of the same length, with
//! the same folder as `--donors`. The judge is the `spirv-val` on `PATH`.

// The program's own code, of which this needs only a part.
#![allow(dead_code)]

#[path = "../src/campaign/compiler.rs"]
mod compiler;
#[path = "../src/campaign/signature.rs"]
mod signature;
#[path = "../src/system"]
mod system {
    pub mod files;
    pub mod interrupt;
    pub mod process;
    pub mod validator;
}

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};

use compiler::Compiler;
use signature::Signature;
use system::validator::{Validator, vulkan_env};
use system::{files, process};

const TIME_LIMIT: Duration = Duration::from_secs(10);

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let [reference, shaders, seconds, command @ ..] = &args[..] else {
        println!("usage: cargo bench --bench findings -- REFERENCE SHADERS SECONDS COMMAND...");
        return Ok(());
    };
    let time = Duration::from_secs(seconds.parse().context("the time is in whole seconds")?);
    let validator = Validator::on_path().context("spirv-val is not on PATH")?;
    let target = Target { compiler: Compiler::new(command)?, validator };
    let shaders = files::modules_in(&std::path::absolute(shaders)?)?;
    let reference = Reference::new(reference, &shaders)?;
    let mut originals = Vec::new();
    for path in &shaders {
        if target.failure(&files::read(path)?, TIME_LIMIT)?.is_none() {
            originals.push(path);
        }
    }
    ensure!(!originals.is_empty(), "the target fails on every original");

    let (mut runs, mut lost, mut invalid) = (0, 0, 0);
    // How often each was hit, and when first.
    let mut found: BTreeMap<Signature, (u32, Duration)> = BTreeMap::new();
    let start = Instant::now();
    for (seed, original) in (0..).zip(originals.iter().cycle()) {
        if start.elapsed() >= time {
            break;
        }
        runs += 1;
        let Some(variant) = reference.variant(original, seed)? else {
            lost += 1;
            continue;
        };
        let Some(signature) = target.failure(&variant, TIME_LIMIT)? else { continue };
        if target.objection(&variant)?.is_some() {
            invalid += 1;
        } else if found.contains_key(&signature)
            || target.failure(&variant, 3 * TIME_LIMIT)?.as_ref() == Some(&signature)
        {
            found.entry(signature).or_insert((0, start.elapsed())).0 += 1;
        }
    }

    println!("{runs} runs on {} of {} shaders", originals.len(), shaders.len());
    println!("{lost} gave no variant; {invalid} failing variants were invalid for Vulkan");
    let (unsupported, failures): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|(signature, _)| signature.is_unsupported());
    for (what, list) in [("distinct failures", failures), ("unsupported features", unsupported)] {
        println!("{what}: {}", list.len());
        for (signature, (hits, first)) in list {
            println!("{hits:>6} hits, first after {:>4} s  {signature}", first.as_secs());
        }
    }
    Ok(())
}

struct Reference {
    program: String,
    /// Holds the list of donors, and the latest variant.
    folder: tempfile::TempDir,
}

impl Reference {
    fn new(program: &str, donors: &[PathBuf]) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let list: String = donors.iter().map(|path| format!("{}\n", path.display())).collect();
        fs::write(folder.path().join("donors"), list)?;
        Ok(Self { program: program.to_owned(), folder })
    }

    /// `None` if it fails, or runs out of time.
    fn variant(&self, original: &Path, seed: u32) -> Result<Option<Vec<u8>>> {
        let output = self.folder.path().join("variant.spv");
        let mut command = Command::new(&self.program);
        command.arg(original).arg("-o").arg(&output).arg(format!("--seed={seed}"));
        command.arg(format!("--donors={}", self.folder.path().join("donors").display()));
        let finished = process::run(&mut command, Some(TIME_LIMIT))?;
        finished.succeeded().then(|| files::read(&output)).transpose()
    }
}

struct Target {
    compiler: Compiler,
    validator: Validator,
}

impl Target {
    fn failure(&self, module: &[u8], time_limit: Duration) -> Result<Option<Signature>> {
        let compiled = self.compiler.run(module, time_limit)?;
        if !compiled.finished.succeeded() {
            return Ok(Some(Signature::of_command(&compiled.finished)));
        }
        let objection = compiled.output.map(|output| self.objection(&output)).transpose()?;
        Ok(objection.flatten().map(|objection| Signature::of_invalid_output(&objection)))
    }

    fn objection(&self, module: &[u8]) -> Result<Option<String>> {
        let mut validator = self.validator.clone();
        validator.target_env = Some(vulkan_env(module).to_owned());
        validator.objection(module)
    }
}
