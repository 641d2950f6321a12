//! `retest`: running a folder's findings again.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::console::{self, counted};
use super::report::{self, KnownArgs};
use super::running::DriverArgs;
use super::validation::ValidatorArgs;
use super::{target, values};
use crate::campaign::{self, Checks, Driver, Retested, Scope, Store, Suite, Toolchain, trust};

const AFTER_HELP: &str = "Examples:
  spirv-fuzz retest bugs
  spirv-fuzz retest bugs -- ~/build/spirv-opt -O {} -o {out}
  spirv-fuzz retest tests/fuzzed --vulkan --icd build/lvp_icd.json

Exit status: 2 if a finding that is not muted still fails, or fails in another way; 0 if each has \
passed the check that it failed; 1 if one got no verdict, or none was run. For a suite, only a failure \
that is not expected gives 2.";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct RetestArgs {
    /// The folder of a campaign or of a report, or a suite that `export` has written, or one test of it
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The compiler, as for `campaign` [default: the stored one, which is printed before it is run]
    #[arg(last = true)]
    command: Vec<String>,
    #[command(flatten)]
    targets: target::TargetArgs,
    /// Run a suite on a Vulkan driver: its modules, or with a command, its outputs
    #[arg(long, conflicts_with = "target")]
    vulkan: bool,
    /// The device, by its index or a part of its name [default: the campaign's, or the first]
    #[arg(long, value_name = "DEVICE")]
    device: Option<String>,
    #[command(flatten)]
    driver: DriverArgs,
    /// In a suite, mark each test that has been fixed as one that must pass
    #[arg(long)]
    update: bool,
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
        let jobs = self.jobs.unwrap_or_else(values::all_cores);
        if !Store::is_at(&self.folder) {
            let suite = Suite::read(&self.folder)?;
            return super::suite::retest(
                &suite,
                &self.toolchain_for_suite(&suite)?,
                jobs,
                self.update,
            );
        }
        ensure!(
            !self.update,
            "--update is for a suite, and '{}' holds a campaign",
            self.folder.display()
        );
        let known = self.known.read()?;
        let mut store = Store::reopen(&self.folder)?;
        store.warnings.iter().for_each(console::warning);
        let outcomes = campaign::retest(&mut store, &known, jobs, |stored| self.toolchain(stored))?;
        let report = campaign::publish(&mut store, &known, Scope::Shard)?;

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

    /// Gives each driver what the flags say of it. Returns whether one keeps a manifest or a variable of
    /// its own, either of which can run any code.
    fn configure_drivers(&self, toolchain: &mut Toolchain) -> Result<bool> {
        let given = self.driver.driver(self.device.clone());
        let (mut has_driver, mut keeps_own) = (false, false);
        toolchain.each_driver(|driver| {
            keeps_own |= driver.icd.is_some() && given.icd.is_none()
                || driver.env.keys().any(|name| !given.env.contains_key(name));
            driver.device = given.wanted.clone().or(driver.device.take());
            driver.icd = given.icd.clone().or(driver.icd.take());
            driver.env.extend(given.env.clone());
            has_driver = true;
        });
        ensure!(
            has_driver || !self.vulkan && given == Default::default(),
            "the target has no driver, so it takes no --vulkan, --device, --icd or --driver-env; a suite takes them with --vulkan"
        );
        Ok(keeps_own)
    }

    /// A suite names no command that is run. With none given, it runs on its presets.
    fn toolchain_for_suite(&self, suite: &Suite) -> Result<Toolchain> {
        ensure!(
            !self.known.is_given(),
            "a suite takes no --known, as each test says what it expects"
        );
        let routes = match target::command(&self.command)? {
            _ if self.targets.is_given() => self.targets.routes()?,
            None if !self.vulkan => {
                let names = BTreeSet::from_iter(suite.targets());
                ensure!(
                    names.iter().all(|name| campaign::is_preset(name)),
                    "give a command, --target or --vulkan on which to run '{}'",
                    self.folder.display()
                );
                target::read_targets(&Vec::from_iter(names.into_iter().map(PathBuf::from)))?
            }
            command => vec![target::bare_route(command, self.vulkan.then(Driver::default))?],
        };
        let time_limit = self.timeout.unwrap_or(Checks::DEFAULT_TIME_LIMIT);
        let checks = self.targets.checks(self.validator.required()?, time_limit);
        let mut toolchain = Toolchain { routes, checks, base: None };
        self.configure_drivers(&mut toolchain)?;
        toolchain.check_exists()?;
        Ok(toolchain)
    }

    fn toolchain(&self, stored: &Toolchain) -> Result<Toolchain> {
        let (mut toolchain, has_own_commands) = match target::command(&self.command)? {
            Some(command) => (stored.with_command(command)?, true),
            None if self.targets.is_given() => {
                ensure!(stored.is_named(), "the campaign had no --target, so give a command");
                (Toolchain { routes: self.targets.routes()?, ..stored.clone() }, true)
            }
            None => {
                (stored.clone(), !stored.has_command() && self.driver.driver(None).icd.is_some())
            }
        };
        let keeps_stored_driver =
            self.configure_drivers(&mut toolchain)? && !self.targets.is_given();
        let runs_stored = !has_own_commands || keeps_stored_driver;
        toolchain.base = None;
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
