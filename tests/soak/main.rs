//! Checks many variants: `cargo test --release --test soak -- --runs 20000 FOLDER...`

#[path = "../common/mod.rs"]
mod common;
mod driver;
mod mutator;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Context as _, Result, ensure};
use clap::Parser;
use common::checks::{self, Dice, Input};
use prost::Message as _;
use spirv_fuzz::{FuzzOptions, Fuzzer, Outcome, Shader, Variant};

#[derive(Parser)]
struct Args {
    /// Modules, or folders of them; the runs take them in turn.
    #[arg(default_value = "fuzz_corpus")]
    inputs: Vec<PathBuf>,
    #[arg(long, default_value_t = 1000)]
    runs: u32,
    #[arg(long, default_value_t = 0)]
    first_seed: u32,
    /// Check so many modules from the mutator, and no variants.
    #[arg(long)]
    mutator: bool,
    /// Use default options, instead of all strategies and other inputs as donors.
    #[arg(long)]
    defaults: bool,
    /// Check a random subsequence of each variant too; that is then what is run.
    #[arg(long)]
    subsequences: bool,
    /// Check each sequence with altered steps too.
    #[arg(long)]
    altered: bool,
    /// Do not hold variants to their originals' results on the interpreter.
    #[arg(long)]
    no_interpreter: bool,
    /// Run each variant on Vulkan, and compare it with its original at this tolerance.
    #[arg(long)]
    compare: Option<String>,
    /// Save the sequence or the module of each failing run in this folder.
    #[arg(long)]
    keep: Option<PathBuf>,
    #[arg(long, default_value_t = std::thread::available_parallelism().map_or(1, usize::from))]
    jobs: usize,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Default)]
struct Totals {
    failures: u32,
    hazardous_subsequences: u32,
    interpreted: u32,
    kinds: BTreeMap<String, usize>,
    /// Runs and steps, for modules before SPIR-V 1.4 and from it.
    by_age: [(usize, usize); 2],
}

fn main() -> Result<()> {
    let args = Args::parse();
    let inputs: Vec<Vec<Input>> =
        args.inputs.iter().map(|path| checks::inputs(path)).collect::<Result<_>>()?;
    let inputs: Vec<Input> = inputs.into_iter().flatten().collect();
    ensure!(!inputs.is_empty(), "there are no modules");
    if args.mutator {
        return mutator::soak(&args, &inputs);
    }
    let totals = Mutex::new(Totals::default());
    for_each_seed(&args, args.runs, |seed| {
        let input = &inputs[seed as usize % inputs.len()];
        if let Err(error) = soak(&args, &inputs, input, seed, &totals) {
            println!("FAILED {} with seed {seed}: {error:#}", input.path.display());
            totals.lock().unwrap().failures += 1;
        }
    });

    let totals = totals.into_inner()?;
    let steps: usize = totals.kinds.values().sum();
    let [old, new] = totals.by_age.map(|(runs, steps)| steps / runs.max(1));
    println!("{} runs on {} modules: {} failed", args.runs, inputs.len(), totals.failures);
    println!(
        "mean steps: {} (before SPIR-V 1.4: {old}; from 1.4: {new})",
        steps / args.runs.max(1) as usize
    );
    if let Some((kind, count)) = totals.kinds.iter().max_by_key(|(_, count)| **count) {
        println!(
            "{} kinds; the most frequent is {kind}, at {}%",
            totals.kinds.len(),
            count * 100 / steps
        );
    }
    if !args.no_interpreter {
        println!("{} variants of defined originals agree on the interpreter", totals.interpreted);
    }
    if args.subsequences {
        println!("{} subsequences have a hazard", totals.hazardous_subsequences);
    }
    ensure!(totals.failures == 0, "some runs failed");
    Ok(())
}

fn for_each_seed(args: &Args, count: u32, work: impl Fn(u32) + Sync) {
    let next = AtomicU32::new(0);
    let runs = || {
        std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
            .take_while(|&run| run < count)
    };
    let work_on = || runs().for_each(|run| work(args.first_seed + run));
    std::thread::scope(|scope| (0..args.jobs).for_each(|_| _ = scope.spawn(work_on)));
}

fn soak(
    args: &Args,
    inputs: &[Input],
    input: &Input,
    seed: u32,
    totals: &Mutex<Totals>,
) -> Result<()> {
    let (mut dice, mut options) = (Dice::new(seed), FuzzOptions::default());
    let fuzzer = if args.defaults {
        Fuzzer::new(&input.shader, options)?
    } else {
        let donors: Vec<Shader> =
            (0..3).map(|_| inputs[dice.below(inputs.len())].shader.clone()).collect();
        // Vulkan does not promise that a driver takes it.
        options
            .disabled_passes
            .extend(args.compare.as_ref().map(|_| "add-opencl-debug-info".into()));
        options.donors = seed.is_multiple_of(2).then_some(donors);
        input.varied_fuzzer(seed, options)?
    };
    let mut variant = fuzzer.fuzz(seed)?;
    count(&mut totals.lock().unwrap(), input, &variant);

    let mut check = || {
        input.check_variant(&variant)?;
        if args.altered {
            input.check_altered(&variant, &mut dice).context("with altered steps")?;
        }
        if args.subsequences {
            let thinned =
                input.check_subsequence(&variant, &mut dice).context("as a subsequence")?;
            variant = thinned.variant;
            // The shrinker never tests such a candidate.
            if thinned.outcomes.iter().any(|outcome| matches!(outcome, Outcome::Hazardous(_))) {
                totals.lock().unwrap().hazardous_subsequences += 1;
                return Ok(());
            }
        }
        if !args.no_interpreter && input.check_meaning(&variant.module)? {
            totals.lock().unwrap().interpreted += 1;
        }
        let Some(tolerance) = &args.compare else { return Ok(()) };
        driver::check_behaviour(&input.path, &variant.module, tolerance)
    };
    let verdict = check();
    if let Some(folder) = args.keep.as_ref().filter(|_| verdict.is_err()) {
        std::fs::create_dir_all(folder)?;
        std::fs::write(
            folder.join(format!("{seed}.transformations")),
            variant.sequence.encode_to_vec(),
        )?;
    }
    verdict
}

fn count(totals: &mut Totals, input: &Input, variant: &Variant) {
    let steps = &variant.sequence.transformation;
    for step in steps {
        *totals.kinds.entry(checks::kind_of(step)).or_default() += 1;
    }
    let (runs, total) = &mut totals.by_age[usize::from(input.minor_version >= 4)];
    (*runs, *total) = (*runs + 1, *total + steps.len());
}
