//! `campaign`: the search for bugs in one target.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::console::{self, StatusLine, counted};
use super::report::{self, FolderArgs};
use super::running::InputArgs;
use super::validation::ValidatorArgs;
use super::{input, values};
use crate::campaign::{
    self, Compiler, Driver, Event, Folder, Limits, Plan, Search, Shard, Source, Target,
};
use crate::scene::Tolerance;
use crate::system::donor_list;
use crate::{FuzzOptions, Length};

const AFTER_HELP: &str = "Examples:
  spirv-fuzz campaign shaders/ -o bugs --time 10m -- spirv-cross -V {}
  spirv-fuzz campaign shaders/ -o bugs --count 5000 -- spirv-opt -O {} -o {out}
  spirv-fuzz campaign shaders/ -o bugs --time 1h --vulkan

Exit status: 2 if the folder holds a finding that is not muted; 0 if it holds none; 1 on error, or \
if every original was set aside.";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct CampaignArgs {
    /// A folder of .spv files with their .facts, or one module [default: the built-in shaders]
    shaders: Option<PathBuf>,
    /// The compiler, run with no shell: {} is the variant, and {out} a module that it writes
    #[arg(last = true, required_unless_present = "vulkan")]
    command: Vec<String>,
    #[command(flatten)]
    folder: FolderArgs,
    /// Search for this long, such as 90s, 10m or 8h [default: until interrupted]
    #[arg(long, value_name = "TIME", value_parser = values::parse_duration)]
    time: Option<Duration>,
    /// Stop at N variants in all, over every shard and every earlier start
    #[arg(long, value_name = "N")]
    count: Option<u64>,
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
    #[command(flatten)]
    fuzzing: FuzzingArgs,

    /// Run modules on a Vulkan driver: the variants, or with a command, its outputs
    #[arg(long, help_heading = "Vulkan")]
    vulkan: bool,
    /// The device, by its index or a part of its name [default: the first]
    #[arg(long, value_name = "DEVICE", requires = "vulkan", help_heading = "Vulkan")]
    device: Option<String>,
    /// How far floats and colours may differ: absolutely up to 1, relatively above; 0 is bit for bit
    #[arg(long, value_name = "T", default_value_t = Tolerance::DEFAULT, help_heading = "Vulkan")]
    tolerance: Tolerance,
    #[command(flatten, next_help_heading = "Vulkan")]
    inputs: InputArgs,
    #[command(flatten)]
    validator: ValidatorArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Fuzzing")]
struct FuzzingArgs {
    /// Modules to take functions from: a file with one path a line, or a folder [default: a built-in set]
    #[arg(long, value_name = "PATH")]
    donors: Option<PathBuf>,
    /// Give a variant at most N steps [default: 2000]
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
}

impl FuzzingArgs {
    fn options(&self) -> Result<FuzzOptions> {
        let load = |list| -> Result<_> {
            donor_list::read(list)?.iter().map(|p| input::load_module(p)).collect()
        };
        Ok(FuzzOptions {
            donors: self.donors.as_deref().map(load).transpose()?,
            wgsl: self.fuzzing_target.as_deref() == Some("wgsl"),
            passes: self.passes.clone(),
            disabled_passes: self.disable_passes.clone(),
            length: self.max_transformations.map(Length::AtMost).unwrap_or_default(),
            ..FuzzOptions::default()
        })
    }

    /// The flags that were given.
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

impl CampaignArgs {
    pub(super) fn run(&self) -> Result<ExitCode> {
        let target = self.target()?;
        let known = self.folder.known()?;
        let options = self.fuzzing.options()?;
        let sources = self.shaders.as_deref().map_or_else(|| Ok(Source::embedded()), Source::at)?;
        let versions = target.versions()?;
        let plan = Plan {
            target: target.description(),
            shaders: Source::digest(&sources),
            fuzzing: self.fuzzing.description(),
            seed: self.seed,
            shard: self.shard,
        };
        let folder = Folder::open(&self.folder.output)?;
        folder.check_continues(&plan)?;

        let status = StatusLine::new();
        let jobs = self.jobs.unwrap_or_else(values::all_cores);
        let trying = |name: &str| status.show(|| format!("trying the original '{name}'"));
        let admission = campaign::admit(&sources, &target, options, jobs, trying)?;
        for original in &admission.set_aside {
            console::note(format_args!("set aside '{}': {}", original.shader, original.reason));
        }
        let search = Search {
            folder: &folder,
            target: &target,
            admission: &admission,
            known: &known,
            limits: Limits { time: self.time, count: self.count, jobs },
            on_event: &|event| show(&status, &event),
        };
        let found = search.run(plan, versions)?;
        drop(status);
        ensure!(admission.admitted() > 0, "every original was set aside, so nothing was tested");
        report::conclude(&found, &self.folder.output)
    }

    fn target(&self) -> Result<Target> {
        let compiler =
            (!self.command.is_empty()).then(|| Compiler::new(&self.command)).transpose()?;
        ensure!(
            !self.vulkan || compiler.as_ref().is_none_or(Compiler::writes_module),
            "with --vulkan, the command needs {{out}}, the module to run"
        );
        let driver = self.vulkan.then(|| Driver {
            device: self.device.clone(),
            settings: self.inputs.settings(),
            tolerance: self.tolerance,
        });
        let validator = self.validator.validator();
        ensure!(
            validator.is_some() || self.validator.skip_validation,
            "a campaign needs spirv-val to rule out false alarms: install SPIRV-Tools, or give \
             --validator or --skip-validation"
        );
        Ok(Target { compiler, driver, validator, time_limit: self.timeout })
    }
}

fn show(status: &StatusLine, event: &Event) {
    match *event {
        Event::Found(signature) => console::note(format_args!("found {signature}")),
        Event::OwnFault(what) => console::warning(format_args!("a bug in spirv-fuzz, on {what}")),
        Event::Progress { elapsed, variants, findings, shrinking } => status.show(|| {
            let (minutes, seconds) = (elapsed.as_secs() / 60, elapsed.as_secs() % 60);
            let (variants, findings) =
                (counted(variants as usize, "variant"), counted(findings, "finding"));
            format!("{minutes}:{seconds:02}  {variants}, {findings}, {shrinking} being shrunk")
        }),
    }
}
