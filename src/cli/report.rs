//! `report`: merging campaigns' folders, and the summary with which a campaign ends too.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;

use super::console::{self, counted};
use crate::campaign::{self, AnotherCampaign, Conclusion, Known, Report, Scope, Store};

/// The summary names so many untested features. The page has them all.
const MOST_NAMED: usize = 6;

#[derive(clap::Args)]
pub(super) struct FolderArgs {
    /// The folder for the findings and the report; what it holds already is kept
    #[arg(short, long, value_name = "DIR")]
    pub output: PathBuf,
    #[command(flatten)]
    pub known: KnownArgs,
}

impl FolderArgs {
    /// An open finding decides the status, even if `work` ends with an error.
    pub(super) fn exit_status(&self, work: impl FnOnce(&Arc<Known>) -> Result<u8>) -> u8 {
        let mut known = Arc::default();
        let outcome = self.known.read().and_then(|read| {
            known = Arc::new(read);
            work(&known)
        });
        outcome.unwrap_or_else(|error| {
            // Another campaign's findings say nothing of what was asked for.
            let is_ours = !error.is::<AnotherCampaign>();
            let has_finding = is_ours && Store::has_open_finding(&self.output, &known);
            conclude(&Conclusion { has_finding, doubts: vec![format!("{error:#}")] })
        })
    }
}

#[derive(clap::Args)]
pub(super) struct KnownArgs {
    /// Mute findings: each line is a finding's name, a part of its title, or the target's message
    #[arg(long, value_name = "FILE")]
    known: Option<PathBuf>,
}

impl KnownArgs {
    pub(super) fn is_given(&self) -> bool {
        self.known.is_some()
    }

    pub(super) fn read(&self) -> Result<Known> {
        Known::read(self.known.as_deref())
    }
}

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 2 if there is a finding that is neither muted nor fixed, whatever else \
    went wrong; 0 if there is none, and every shard is there and passed its tests; otherwise 1."
)]
pub(super) struct ReportArgs {
    /// The folders of campaigns, or of earlier reports
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    #[command(flatten)]
    folder: FolderArgs,
}

impl ReportArgs {
    pub(super) fn run(&self) -> Result<ExitCode> {
        let status = self.folder.exit_status(|known| {
            let mut merged = Store::open(&self.folder.output)?;
            let errors = merged.merge(&self.folders);
            let errors = Vec::from_iter(errors.iter().map(|error| format!("{error:#}")));
            merged.warnings.iter().for_each(console::warning);
            let report = campaign::publish(&mut merged, known, Scope::Campaign(&errors))?;
            summarize(&report, &merged.path, known)?;
            Ok(conclude(&report.conclusion(Scope::Campaign(&errors))))
        });
        Ok(status.into())
    }
}

pub(super) fn summarize(report: &Report, folder: &Path, known: &Known) -> Result<()> {
    let mut text = String::new();
    for finding in &report.findings {
        let path = folder.join("findings").join(&finding.name);
        writeln!(text, "{}\n    {} ({})", finding.headline(), path.display(), finding.size())?;
    }
    let variants = counted(report.variants as usize, "variant");
    write!(text, "{} in {variants}", counted(report.findings.len(), "finding"))?;
    for (others, what) in [(&report.fixed, "fixed"), (&report.muted, "muted")] {
        if !others.is_empty() {
            write!(text, ", and {} {what}", others.len())?;
        }
    }
    writeln!(text, "; see {}", folder.join("index.html").display())?;
    if let Some(comparison) = &report.base {
        writeln!(text, "{comparison}")?;
    }
    for route in &report.routes {
        writeln!(text, "{route}")?;
    }
    let (all, untested) = report.untested_features();
    if !untested.is_empty() {
        let more = if untested.len() > MOST_NAMED { ", ..." } else { "" };
        let names = untested[..untested.len().min(MOST_NAMED)].join(", ");
        writeln!(
            text,
            "{} of {all} features: never tried, or always refused ({names}{more})",
            untested.len()
        )?;
    }
    let (originals, compiled, set_aside) = report.original_counts();
    for (count, what) in [(compiled, "only compiled by the driver"), (set_aside, "set aside")] {
        if count > 0 {
            writeln!(text, "{count} of {}: {what}", counted(originals, "original"))?;
        }
    }
    for (total, what) in report.other_outcomes() {
        writeln!(text, "{} {what}", counted(total as usize, "variant"))?;
    }
    console::print(&text)?;
    for line in known.idle_lines() {
        console::note(format_args!("this line of --known mutes nothing: {line}"));
    }
    Ok(())
}

/// Says what went wrong, and gives the exit status.
pub(super) fn conclude(conclusion: &Conclusion) -> u8 {
    conclusion.doubts.iter().for_each(console::error);
    conclusion.exit_status()
}
