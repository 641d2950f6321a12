//! `retest`: running a folder's findings again.

use std::fmt::Write as _;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::console::{self, counted};
use super::report::{self, KnownArgs};
use super::validation::ValidatorArgs;
use super::{target, values};
use crate::campaign::{self, Folder, Retested, Target};

const AFTER_HELP: &str = "Examples:
  spirv-fuzz retest bugs
  spirv-fuzz retest bugs -- ~/build/spirv-opt -O {} -o {out}

Exit status: 2 if a finding that is not muted still fails, or fails in another way; 0 if none does; \
1 if it could not run.";

/// For a folder that does not say what its campaign had.
const TIME_LIMIT: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct RetestArgs {
    /// The folder of a campaign, or of a report
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The compiler, as for `campaign` [default: the stored one, which is printed before it is run]
    #[arg(last = true)]
    command: Vec<String>,
    #[command(flatten)]
    targets: target::TargetArgs,
    #[command(flatten)]
    known: KnownArgs,
    /// How many tests run at once [default: all cores]
    #[arg(short, long, value_name = "J")]
    jobs: Option<NonZeroUsize>,
    /// The time limit of one test [default: the campaign's]
    #[arg(long, value_name = "TIME", value_parser = values::parse_duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    validator: ValidatorArgs,
}

impl RetestArgs {
    pub(super) fn run(&self) -> Result<ExitCode> {
        self.targets.confine_commands()?;
        let known = self.known.read()?;
        let mut folder = Folder::reopen(&self.folder)?;
        folder.damage.iter().for_each(console::warning);
        let jobs = self.jobs.unwrap_or_else(values::all_cores);
        let target_for =
            |stored: Option<&Target>, description: &str| self.target(stored, description);
        let outcomes = campaign::retest(&mut folder, &known, jobs, target_for)?;
        let report = campaign::publish(&folder, &known)?;

        let mut text = String::new();
        for finding in &outcomes {
            writeln!(text, "{}\n    {}", outcome(finding), finding.name)?;
        }
        let (failing, fixed) = (report.findings.len(), report.fixed.len());
        write!(text, "{}: {failing} failing, {fixed} fixed", counted(outcomes.len(), "finding"))?;
        if !report.muted.is_empty() {
            write!(text, ", {} muted", report.muted.len())?;
        }
        writeln!(text, "; see {}", self.folder.join("index.html").display())?;
        console::print(&text)?;
        report::status(&report, &folder).map(ExitCode::from)
    }

    fn target(&self, stored: Option<&Target>, description: &str) -> Result<Target> {
        let old = stored.cloned().map_or_else(|| target::described(description, TIME_LIMIT), Ok)?;
        ensure!(
            !self.targets.is_given() || !old.routes().is_empty(),
            "the campaign had no --target, so give a command"
        );
        let command = (!self.command.is_empty()).then_some(&self.command[..]);
        let mut target = self.targets.apply_to(old.with_command(command)?)?;
        target.time_limit = self.timeout.unwrap_or(old.time_limit);
        // A folder may come from someone else: no program that it names runs unseen.
        target.validator = self.validator.required()?.map(|own| own.or_as(old.validator.as_ref()));
        if self.command.is_empty() && !self.targets.is_given() {
            for line in [target.description()].into_iter().chain(target.route_commands()) {
                let line = line.replace(char::is_control, "\u{fffd}");
                console::note(format_args!("running the stored target: {line}"));
            }
        }
        Ok(target)
    }
}

pub(super) fn outcome(finding: &Retested) -> String {
    let Retested { title, retest, is_muted, .. } = finding;
    let muted = if *is_muted { " (muted)" } else { "" };
    let detail =
        if retest.detail.is_empty() { String::new() } else { format!("\n    {}", retest.detail) };
    format!("{}{muted}: {title}{detail}", retest.status)
}
