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
use crate::campaign::{self, Retested, Store, Toolchain, trust};

const AFTER_HELP: &str = "Examples:
  spirv-fuzz retest bugs
  spirv-fuzz retest bugs -- ~/build/spirv-opt -O {} -o {out}

Exit status: 2 if a finding that is not muted still fails, or fails in another way; 0 if each has \
passed the check that it failed; 1 if one got no verdict, or none was run.";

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
    /// Run the stored commands, though no campaign of yours on this machine has run them
    #[arg(long)]
    trust: bool,
    #[command(flatten)]
    known: KnownArgs,
    /// How many tests run at once [default: all cores]
    #[arg(short, long, value_name = "J")]
    jobs: Option<NonZeroUsize>,
    /// The time limit of one test; a hang keeps the limit that it outlasted [default: the campaign's]
    #[arg(long, value_name = "TIME", value_parser = values::parse_duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    validator: ValidatorArgs,
}

impl RetestArgs {
    pub(super) fn run(&self) -> Result<ExitCode> {
        target::confine_commands()?;
        let known = self.known.read()?;
        let mut store = Store::reopen(&self.folder)?;
        store.warnings.iter().for_each(console::warning);
        let jobs = self.jobs.unwrap_or_else(values::all_cores);
        let outcomes = campaign::retest(&mut store, &known, jobs, |stored| self.toolchain(stored))?;
        let report = campaign::publish(&mut store, &known)?;

        let mut text = String::new();
        for finding in &outcomes {
            writeln!(text, "{}\n    {}", outcome(finding), finding.name)?;
        }
        let unanswered = outcomes.iter().filter(|it| !it.is_muted && it.outcome.is_err()).count();
        let answered =
            outcomes.iter().filter(|it| !it.is_muted).filter_map(|it| it.outcome.as_ref().ok());
        let (fixed, failing): (Vec<_>, Vec<_>) = answered.partition(|it| it.is_fixed());
        let (all, failing, fixed) =
            (counted(outcomes.len(), "finding"), failing.len(), fixed.len());
        write!(text, "{all}: {failing} failing, {fixed} fixed")?;
        for (count, what) in [(unanswered, "without a verdict"), (report.muted.len(), "muted")] {
            if count > 0 {
                write!(text, ", {count} {what}")?;
            }
        }
        writeln!(text, "; see {}", self.folder.join("index.html").display())?;
        console::print(&text)?;
        Ok(report::conclude(&campaign::conclude_retest(&outcomes)).into())
    }

    fn toolchain(&self, stored: &Toolchain) -> Result<Toolchain> {
        let (mut toolchain, runs_stored) = match target::command(&self.command)? {
            Some(command) => (stored.with_command(command)?, stored.configures_driver()),
            None if self.targets.is_given() => {
                ensure!(stored.is_named(), "the campaign had no --target, so give a command");
                (Toolchain { routes: self.targets.routes()?, ..stored.clone() }, false)
            }
            None => (stored.clone(), true),
        };
        toolchain.check_exists()?;
        if runs_stored {
            let is_trusted = self.trust || trust::is_granted(stored);
            let heading =
                if is_trusted { "running the stored target" } else { "the stored target" };
            for line in [toolchain.description()].into_iter().chain(toolchain.command_lines()) {
                // What is to be judged must be shown whole, but a CI job's log must hold no secret.
                let line = if is_trusted { toolchain.hide_secrets(&line) } else { line };
                let line = line.replace(char::is_control, "\u{fffd}");
                console::note(format_args!("{heading}: {line}"));
            }
            ensure!(
                is_trusted,
                "no campaign of yours has run these commands, and the folder may come from someone \
                 else; give a command or --target of your own, or read them and give --trust"
            );
        }
        let checks = &mut toolchain.checks;
        checks.time_limit = self.timeout.unwrap_or(checks.time_limit);
        checks.memory_limit_mib = self.targets.memory_limit.unwrap_or(checks.memory_limit_mib);
        checks.validator = self.validator.required()?;
        Ok(toolchain)
    }
}

pub(super) fn outcome(Retested { title, outcome, is_muted, .. }: &Retested) -> String {
    let (status, detail) = match outcome {
        Ok(retest) => (retest.status.to_string(), &retest.detail),
        Err(reason) => ("no verdict".to_owned(), reason),
    };
    let muted = if *is_muted { " (muted)" } else { "" };
    let detail = if detail.is_empty() { String::new() } else { format!("\n    {detail}") };
    format!("{status}{muted}: {title}{detail}")
}
