//! Fuzzing: one variant, or a batch of them.

use std::ffi::OsString;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context as _, Result, ensure};
use rand::TryRng as _;

use super::console::{self, StatusLine, counted};
use super::input::{self, Input};
use super::output::Output;
use super::values;
use crate::system::{donor_list, files, interrupt};
use crate::{FuzzOptions, Fuzzer, Length, Shader, Strategy, Variant};

#[derive(clap::Args)]
#[command(next_help_heading = "Fuzzing")]
pub(super) struct FuzzArgs {
    /// An unsigned 32-bit seed [default: drawn from the system, and printed]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    /// Write N variants into the output folder, with consecutive seeds
    #[arg(long, value_name = "N")]
    pub count: Option<NonZeroU32>,
    #[command(flatten)]
    pub shape: ShapeArgs,
    /// Keep going until N steps are recorded, or nothing applies
    #[arg(long, value_name = "N", conflicts_with = "max_transformations")]
    steps: Option<usize>,
    /// Enable every pass, not a random selection
    #[arg(long)]
    enable_all_passes: bool,
    /// Also add what must not matter: debug information, names, harmless decorations and the like
    #[arg(long, conflicts_with = "khronos_kinds")]
    dressing: bool,
    /// Print the names of the passes
    #[arg(long)]
    pub list_passes: bool,
    /// How the next pass is chosen
    #[arg(long, value_name = "STRATEGY", default_value = "looped")]
    repeated_pass_strategy: StrategyName,
    /// Run the verifier after every pass, and spirv-val at the end
    #[arg(long)]
    fuzzer_pass_validation: bool,
}

/// The flags that shape variants, in a single run and in a campaign.
#[derive(clap::Args)]
#[command(next_help_heading = "Fuzzing")]
pub(super) struct ShapeArgs {
    /// Modules to take functions from: a file with one path a line, or a folder [default: a built-in set]
    #[arg(long, value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    pub donors: Option<OsString>,
    /// Record at most N steps [default: 2000]
    #[arg(long, value_name = "N")]
    max_transformations: Option<usize>,
    /// Use only these passes
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    passes: Option<Vec<String>>,
    /// Never use these passes
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    disable_passes: Vec<String>,
    /// The language that variants are meant for [default: spir-v]
    #[arg(long, value_name = "TARGET", value_parser = ["spir-v", "wgsl"])]
    fuzzing_target: Option<String>,
    /// Keep to the 88 kinds of step that Khronos' spirv-fuzz can read
    #[arg(long)]
    khronos_kinds: bool,
}

impl ShapeArgs {
    pub(super) fn donor_list(&self) -> Option<&Path> {
        values::file_name(&self.donors)
    }

    /// Without the donors.
    pub(super) fn options(&self) -> FuzzOptions {
        FuzzOptions {
            wgsl: self.fuzzing_target.as_deref() == Some("wgsl"),
            khronos_kinds: self.khronos_kinds,
            passes: self.passes.clone(),
            disabled_passes: self.disable_passes.clone(),
            length: self.max_transformations.map(Length::AtMost).unwrap_or_default(),
            ..FuzzOptions::default()
        }
    }

    /// [`Self::description`], or the one that is stored if that only spells the donors' path otherwise.
    pub(super) fn description_like(&self, stored: Option<&str>) -> String {
        let own = self.description();
        let is_respelt = |stored: &&str| {
            let stored_list = self.donor_list().and_then(|list| {
                let other_flags = own.strip_prefix(&format!("--donors={}", list.display()))?;
                let stored_list = stored.strip_prefix("--donors=")?.strip_suffix(other_flags)?;
                Some((std::fs::canonicalize(list).ok()?, std::fs::canonicalize(stored_list).ok()?))
            });
            stored_list.is_some_and(|(own, stored)| own == stored)
        };
        stored.filter(is_respelt).map_or(own.clone(), str::to_owned)
    }

    /// The flags that were given. Campaigns store this text, and resume only if it is the same.
    fn description(&self) -> String {
        let disabled = Some(self.disable_passes.join(",")).filter(|names| !names.is_empty());
        let flags = [
            ("donors", self.donors.as_ref().map(|path| path.display().to_string())),
            ("max-transformations", self.max_transformations.map(|most| most.to_string())),
            ("passes", self.passes.as_ref().map(|names| names.join(","))),
            ("disable-passes", disabled),
            ("fuzzing-target", self.fuzzing_target.clone()),
        ];
        let given =
            flags.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value?)));
        given.collect::<Vec<_>>().join(" ")
    }
}

/// As in Khronos' tool, each module that a list names must be good.
fn load_donors(list: &Path) -> Result<Vec<Shader>> {
    let paths = donor_list::read(list)?;
    let outcomes = Vec::from_iter(paths.iter().map(|path| input::load_module(path)));
    match list.is_dir() {
        true => donor_list::usable(list, outcomes, |warning| console::warning(warning)),
        false => Result::from_iter(outcomes).context(format!("a donor in '{}'", list.display())),
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum StrategyName {
    Looped,
    Random,
    Simple,
}

impl FuzzArgs {
    pub(super) fn run(
        &self,
        input: &Input,
        output: &mut Output,
        jobs: Option<NonZeroUsize>,
    ) -> Result<()> {
        output.validate |= self.fuzzer_pass_validation;
        let fuzzer = Fuzzer::new(&input.shader, self.options()?)?;
        let extra = self.count.map_or(0, |count| count.get() - 1);
        let first = match self.seed {
            Some(seed) => seed,
            None => draw_seed(u32::MAX - extra)?,
        };
        let last = first.checked_add(extra).context("--seed plus --count is beyond 32 bits")?;
        let checked = |seed, variant: Result<Variant>| {
            variant
                .and_then(|variant| {
                    let steps = &variant.sequence.transformation;
                    output.check(&variant.module, steps, steps.len()).map(|()| variant)
                })
                .with_context(|| format!("fuzzing '{}' with seed {seed}", input.path.display()))
        };
        if self.count.is_none() {
            return output.save(output.path, &checked(first, fuzzer.fuzz(first))?);
        }

        let batch = Batch::new(input, output, extra as usize + 1)?;
        let jobs = jobs.unwrap_or_else(values::all_cores);
        fuzzer.fuzz_many(first..=last, jobs, |seed, made| batch.add(seed, checked(seed, made)))?;
        batch.finish()
    }

    fn options(&self) -> Result<FuzzOptions> {
        let shape = self.shape.options();
        Ok(FuzzOptions {
            donors: self.shape.donor_list().map(load_donors).transpose()?,
            strategy: match self.repeated_pass_strategy {
                StrategyName::Looped => Strategy::Looped,
                StrategyName::Random => Strategy::Random,
                StrategyName::Simple => Strategy::Simple,
            },
            all_passes: self.enable_all_passes,
            dressing: self.dressing,
            length: self.steps.map_or(shape.length, Length::Exactly),
            verify_each_pass: self.fuzzer_pass_validation,
            ..shape
        })
    }
}

pub(super) fn draw_seed(largest: u32) -> Result<u32> {
    let drawn = rand::rngs::SysRng.try_next_u64().context("cannot draw a seed: give --seed")?;
    let seed = (drawn % (u64::from(largest) + 1)) as u32;
    console::note(format_args!("seed: {seed}"));
    Ok(seed)
}

pub(super) fn list_passes() -> Result<()> {
    let line = |(name, is_final)| format!("{name}{}\n", if is_final { " (final)" } else { "" });
    console::print(&crate::passes::list().map(line).collect::<String>())
}

/// The folder that `--count` fills.
struct Batch<'a> {
    output: &'a Output<'a>,
    stem: OsString,
    total: usize,
    done: AtomicUsize,
    failed: AtomicUsize,
    status: StatusLine,
}

impl<'a> Batch<'a> {
    fn new(input: &Input, output: &'a Output, total: usize) -> Result<Self> {
        let folder = output.path;
        ensure!(!files::is_standard_stream(folder), "with --count, -o must name a folder");
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot create the folder '{}'", folder.display()))?;
        let stem = input.path.file_stem().filter(|_| !files::is_standard_stream(&input.path));
        let stem = stem.unwrap_or("stdin".as_ref()).to_owned();
        let (done, failed) = Default::default();
        Ok(Self { output, stem, total, done, failed, status: StatusLine::new() })
    }

    /// One bad seed does not cost the others, but a failure to write ends the batch.
    fn add(&self, seed: u32, variant: Result<Variant>) -> Result<()> {
        match variant {
            Ok(variant) => {
                let stem = self.output.path.join(&self.stem);
                let path = files::with_suffix(&stem, &format!(".{seed}.spv"));
                interrupt::uninterrupted(|| self.output.save(&path, &variant))?;
            }
            Err(error) => {
                self.failed.fetch_add(1, Ordering::Relaxed);
                console::error(format_args!("{error:#}"));
            }
        }
        let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
        self.status.show(|| format!("{done} of {}", counted(self.total, "variant")));
        Ok(())
    }

    fn finish(self) -> Result<()> {
        let failed = self.failed.into_inner();
        ensure!(failed == 0, "{failed} of {} failed", counted(self.total, "variant"));
        Ok(())
    }
}
