//! `campaign`: the search for bugs.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};

use super::console::{self, StatusLine, counted};
use super::fuzz::ShapeArgs;
use super::report::{self, FolderArgs};
use super::target::{self, RunningArgs, TargetArgs};
use super::validation::ValidatorArgs;
use super::values;
use crate::campaign::{
    self, Base, Config, Known, Limits, Notice, Programs, Scope, Shard, Store, Tree,
};
use crate::scene::Output;
use crate::system::interrupt;
use crate::{OptionalCapability, Stage};

const AFTER_HELP: &str = "Examples:
  spirv-fuzz campaign shaders/ -o bugs --time 10m -- spirv-cross -V {}
  spirv-fuzz campaign -o bugs --time 10m -- spirv-opt -O {} -o {out}
  spirv-fuzz campaign -o bugs --time 3m --base main/spirv-opt -- pr/spirv-opt -O {} -o {out}
  spirv-fuzz campaign shaders/ -o bugs --time 1h --vulkan
  spirv-fuzz campaign shaders/ -o bugs --time 1h --target spirv-opt --target ours.toml

Exit status: 2 if the folder holds a finding that is neither muted nor fixed, whatever else went wrong; 0 if it \
holds none, and this build passed tests on every route; otherwise 1.";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct CampaignArgs {
    /// A tree of shaders, as binaries, assembly or GLSL, or one shader [default: the built-in shaders, and generated programs]
    shaders: Option<PathBuf>,
    /// The compiler, run with no shell: {} is the variant, and {out} a module that it writes
    #[arg(last = true, required_unless_present_any = ["vulkan", "target"])]
    command: Vec<String>,
    #[command(flatten)]
    targets: TargetArgs,
    #[command(flatten)]
    folder: FolderArgs,
    /// Report only what this build passes: a program for the command's first word, a driver's manifest, or a folder with a target's programs
    #[arg(long, value_name = "PATH")]
    base: Option<PathBuf>,
    /// Test generated programs beside SHADERS, as a campaign with no SHADERS always does
    #[arg(long)]
    generate: bool,
    /// Generate programs of this stage only
    #[arg(long, value_enum)]
    stage: Option<Stage>,
    /// Generate programs of this size, as `generate --size` does [default: 150]
    #[arg(long, value_name = "N", value_parser = values::program_size())]
    program_size: Option<u32>,
    /// Generate programs with only these optional capabilities; with no list, none
    #[arg(long, value_name = "LIST", value_enum, value_delimiter = ',', num_args = 0..=1)]
    capabilities: Option<Vec<OptionalCapability>>,
    /// Make no mutants: shaders with another meaning, which are held to the interpreter
    #[arg(long)]
    no_mutants: bool,
    /// Add no debug information, names or other things that must not matter
    #[arg(long)]
    no_dressing: bool,
    /// Search for this long, such as 90s, 10m or 8h [default: until interrupted]
    #[arg(long, value_name = "TIME", value_parser = values::parse_duration)]
    time: Option<Duration>,
    /// Stop at N tests in all, over every shard and every earlier start on this build
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// Stop once a new finding has been reduced
    #[arg(long)]
    stop_on_finding: bool,
    /// Chooses the variants
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u32,
    /// Test only the K-th of every N variants; `report` merges the folders
    #[arg(long, value_name = "K/N", default_value = "1/1")]
    shard: Shard,
    /// How many tests run at once [default: all cores]
    #[arg(short, long, value_name = "J")]
    jobs: Option<NonZeroUsize>,
    /// The time limit of one test. A hang must also outlast three times this
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = values::parse_duration)]
    timeout: Duration,
    /// Say why each failure is kept or dropped
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    fuzzing: ShapeArgs,

    #[command(flatten)]
    running: RunningArgs,
    #[command(flatten)]
    validator: ValidatorArgs,
}

impl CampaignArgs {
    pub(super) fn run(&self) -> Result<ExitCode> {
        let status = self.folder.exit_status(|known| self.search(known));
        // A worker may still be waiting for a test, whose processes must end with us.
        interrupt::end_with(|| std::process::exit(status.into()));
        Ok(status.into())
    }

    fn search(&self, known: &Arc<Known>) -> Result<u8> {
        if self.verbose {
            console::show_log();
        }
        target::confine_commands()?;
        let (tested, validator) = ((&self.command[..], &self.targets), self.validator.required()?);
        let jobs = self.jobs.unwrap_or_else(values::all_cores);
        let mut fuzz_options = self.fuzzing.options();
        // Whoever names the passes wants the variants that those make.
        let has_all_passes = fuzz_options.passes.is_none();
        fuzz_options.dressing = has_all_passes && !fuzz_options.khronos_kinds && !self.no_dressing;
        let mut toolchain = self.running.toolchain(tested, validator, self.timeout)?;
        if let Some(path) = &self.base {
            let base = Base::new(path, &toolchain);
            toolchain.base = Some(base.with_context(|| format!("the base '{}'", path.display()))?);
        }
        let (stage, size, capabilities) =
            (self.stage, self.program_size, self.capabilities.clone());
        let programs = Programs { stage, size, capabilities };
        for route in &mut toolchain.routes {
            route.programs = programs.clone().or(&route.programs);
        }
        let config = Config {
            toolchain,
            shaders: self.shaders.as_deref().map(Tree::search).transpose()?,
            generates: self.generate || self.shaders.is_none() || programs != Programs::default(),
            makes_mutants: has_all_passes && !self.no_mutants,
            fuzz_options,
            donors: self.fuzzing.donor_list(),
            fuzzing_flags: &|stored| self.fuzzing.description_like(stored),
            seed: self.seed,
            shard: self.shard,
            limits: Limits {
                time: self.time,
                count: self.count,
                jobs,
                stops_on_finding: self.stop_on_finding,
            },
        };
        config.toolchain.check_exists()?;
        let mut store = Store::open(&self.folder.output)?;
        store.warnings.iter().for_each(console::warning);
        let status = StatusLine::new();
        let report = campaign::run(&mut store, config, known, &|notice| show(&status, notice))?;
        drop(status);
        report::summarize(&report, &store.path, known)?;
        Ok(report::conclude(&report.conclusion(Scope::Shard)))
    }
}

fn show(status: &StatusLine, notice: Notice) {
    match notice {
        Notice::Warning(text) => console::warning(text),
        Notice::Trying(name) => status.show(|| format!("trying the original '{name}'")),
        Notice::Admitted(corpus) => {
            corpus.unused().iter().for_each(console::note);
            for original in corpus.set_aside().iter().filter(|it| it.route.is_none()) {
                console::note(format_args!("set aside '{}': {}", original.shader, original.reason));
            }
            let flat = Vec::from_iter(corpus.checks().filter(|check| check.is_flat));
            if let [first, others @ ..] = &flat[..] {
                let others = match others.len() {
                    0 => ": its".to_owned(),
                    count => format!(" and {count} more: each one's"),
                };
                console::warning(format_args!("'{}'{others} {}", first.shader, Output::FLAT));
            }
            for check in corpus.checks() {
                let (shader, oracle) = (&check.shader, check.oracle);
                if let Some(reason) = &check.reason {
                    console::note(format_args!("the results of '{shader}' are {oracle}: {reason}"));
                }
            }
        }
        Notice::Retested(finding) => console::note(super::retest::outcome(finding)),
        Notice::Found(signature) => console::note(format_args!("found {signature}")),
        Notice::Reduced { title, instructions } => {
            console::note(format_args!("reduced to {instructions} instructions: {title}"));
        }
        Notice::Progress { elapsed, tests, findings, reducing, routes } => status.show(|| {
            let (minutes, seconds) = (elapsed.as_secs() / 60, elapsed.as_secs() % 60);
            let (tests, findings) =
                (counted(tests as usize, "variant"), counted(findings, "finding"));
            let routes = String::from_iter(routes.iter().map(|it| format!(" | {}", it.brief())));
            format!("{minutes}:{seconds:02}  {tests}, {findings}, {reducing} being reduced{routes}")
        }),
    }
}
