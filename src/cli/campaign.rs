//! `campaign`: the search for bugs.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::console::{self, StatusLine, counted};
use super::fuzz::ShapeArgs;
use super::report::{self, FolderArgs};
use super::target::{RunningArgs, TargetArgs};
use super::validation::ValidatorArgs;
use super::values;
use crate::campaign::{
    self, Event, Folder, Fuzzing, Limits, Plan, Reader, Report, Search, Selection, Shard, Tree,
};
use crate::scene::Output;
use crate::system::interrupt;

const AFTER_HELP: &str = "Examples:
  spirv-fuzz campaign shaders/ -o bugs --time 10m -- spirv-cross -V {}
  spirv-fuzz campaign -o bugs --time 10m -- spirv-opt -O {} -o {out}
  spirv-fuzz campaign shaders/ -o bugs --time 1h --vulkan
  spirv-fuzz campaign shaders/ -o bugs --time 1h --target spirv-opt --target ours.toml

Exit status: 2 if the folder holds a finding that is neither muted nor fixed; 0 if it holds none; 1 on error, or \
if every original was set aside.";

const UNFINISHED: &str = "a test that may be a hang was still running when the time was up; the same \
command goes on with it, and needs a longer --time or a shorter --timeout";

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
    /// Test generated programs beside SHADERS, as a campaign with no SHADERS always does
    #[arg(long)]
    generate: bool,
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
    fuzzing: ShapeArgs,

    #[command(flatten)]
    running: RunningArgs,
    #[command(flatten)]
    validator: ValidatorArgs,
}

impl CampaignArgs {
    pub(super) fn run(&self) -> Result<ExitCode> {
        self.targets.confine_commands()?;
        let validator = self.validator.required()?;
        // A campaign resumes as it was begun, even if that was before these features.
        let begun = Folder::begun_plan(&self.folder.output);
        let interprets =
            !self.running.no_interpreter && begun.as_ref().is_none_or(|plan| plan.interprets);
        let generates =
            self.generate || begun.as_ref().map_or(self.shaders.is_none(), |plan| plan.generates);
        let target = self.running.target(&self.command, validator, interprets, self.timeout)?;
        ensure!(
            !self.targets.is_given() || !self.running.has_driver_flags(),
            "with --target, a driver is a stage in a target file, and has no --tolerance"
        );
        let target = self.targets.apply_to(target)?;
        let known = self.folder.known.read()?;
        let mut options = self.fuzzing.options();
        options.khronos_kinds |= begun.as_ref().is_some_and(|plan| !plan.adds_live_code);
        let tree = self.shaders.as_deref().map(Tree::search).transpose()?;
        let versions = target.versions()?;
        let folder = Folder::open(&self.folder.output)?;
        folder.damage.iter().for_each(console::warning);
        let jobs = self.jobs.unwrap_or_else(values::all_cores);
        let on_warning = &|warning: &str| console::warning(warning);
        let reader = Reader { folder: &folder, settings: target.settings(), jobs, on_warning };
        let selection = Selection::of(tree.as_ref(), &reader, begun.as_ref().map(|it| it.shaders))?;
        let plan = Plan {
            target: target.description(),
            shaders: selection.digest,
            fuzzing: self.fuzzing.description_like(begun.as_ref().map(|it| &*it.fuzzing)),
            seed: self.seed,
            shard: self.shard,
            interprets,
            generates,
            adds_live_code: !options.khronos_kinds,
        };
        folder.check_continues(&plan)?;
        let fuzzing = Fuzzing::new(options, self.fuzzing.donor_list(), &reader, &selection)?;

        let status = StatusLine::new();
        let trying = |name: &str| status.show(|| format!("trying the original '{name}'"));
        let admission = campaign::admit(selection, fuzzing, (&target, &versions), reader, trying)?;
        admission.unused.iter().for_each(console::note);
        for original in admission.set_aside.iter().filter(|it| it.route.is_none()) {
            console::note(format_args!("set aside '{}': {}", original.shader, original.reason));
        }
        for check in &admission.checks {
            if check.is_flat {
                console::warning(format_args!("'{}': its {}", check.shader, Output::FLAT));
            }
            if let Some(reason) = &check.reason {
                console::note(format_args!(
                    "the results of '{}' are {}: {reason}",
                    check.shader, check.oracle
                ));
            }
        }
        let on_overtime = &|report: Result<Report>| {
            let status = report.and_then(|report| report::conclude(&report, &folder, &known));
            match &status {
                Ok(0) => console::error(UNFINISHED),
                Ok(_) => console::note("work is unfinished; the same command goes on with it"),
                Err(error) => console::error(format_args!("{error:#}")),
            }
            interrupt::end_with(|| std::process::exit(status.unwrap_or(1).max(1).into()));
        };
        let search = Search {
            plan: &plan,
            folder: &folder,
            target: &target,
            admission: &admission,
            known: &known,
            limits: Limits { time: self.time, count: self.count, jobs },
            on_event: &|event| show(&status, &event),
            on_overtime,
        };
        let found = campaign::run(&search, versions)?;
        drop(status);
        ensure!(!admission.is_empty(), "every original was set aside, so nothing was tested");
        report::conclude(&found, &folder, &known).map(ExitCode::from)
    }
}

fn show(status: &StatusLine, event: &Event) {
    match *event {
        Event::Found(signature) => console::note(format_args!("found {signature}")),
        Event::Reduced { title, instructions } => {
            console::note(format_args!("reduced to {instructions} instructions: {title}"));
        }
        Event::Retested(finding) => console::note(super::retest::outcome(finding)),
        Event::OwnFault(what) => console::warning(format_args!("a bug in spirv-fuzz, on {what}")),
        Event::Progress { elapsed, variants, findings, refining, routes } => status.show(|| {
            let (minutes, seconds) = (elapsed.as_secs() / 60, elapsed.as_secs() % 60);
            let (variants, findings) =
                (counted(variants as usize, "variant"), counted(findings, "finding"));
            let routes = String::from_iter(routes.iter().map(|it| format!(" | {}", it.brief())));
            format!(
                "{minutes}:{seconds:02}  {variants}, {findings}, {refining} being reduced{routes}"
            )
        }),
    }
}
