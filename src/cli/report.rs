//! `report`: merging campaigns' folders, and the summary with which a campaign ends too.

use std::fmt::Write as _;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::console::{self, counted};
use super::running::FINDING;
use crate::campaign::{self, Folder, Known, Report};

#[derive(clap::Args)]
pub(super) struct FolderArgs {
    /// The folder for the findings and the report; what it holds already is kept
    #[arg(short, long, value_name = "DIR")]
    pub output: PathBuf,
    #[command(flatten)]
    pub known: KnownArgs,
}

#[derive(clap::Args)]
pub(super) struct KnownArgs {
    /// Mute findings: each line is a finding's name, a part of its title, or the target's message
    #[arg(long, value_name = "FILE")]
    known: Option<PathBuf>,
}

impl KnownArgs {
    pub(super) fn read(&self) -> Result<Known> {
        Known::read(self.known.as_deref())
    }
}

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 2 if there is a finding that is neither muted nor fixed; 0 if there is \
    none; 1 on error."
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
        let known = self.folder.known.read()?;
        let mut merged = Folder::open(&self.folder.output)?;
        campaign::merge(&mut merged, &self.folders)?;
        merged.damage.iter().for_each(console::warning);
        conclude(&campaign::publish(&merged, &known)?, &merged, &known).map(ExitCode::from)
    }
}

/// Lists the findings, and gives the exit status.
pub(super) fn conclude(report: &Report, folder: &Folder, known: &Known) -> Result<u8> {
    let mut text = String::new();
    for finding in &report.findings {
        let path = folder.path.join("findings").join(&finding.name);
        writeln!(text, "{}\n    {} ({})", finding.headline(), path.display(), finding.size())?;
    }
    let variants = counted(report.variants as usize, "variant");
    write!(text, "{} in {variants}", counted(report.findings.len(), "finding"))?;
    for (others, what) in [(&report.fixed, "fixed"), (&report.muted, "muted")] {
        if !others.is_empty() {
            write!(text, ", and {} {what}", others.len())?;
        }
    }
    writeln!(text, "; see {}", folder.path.join("index.html").display())?;
    for route in &report.routes {
        writeln!(text, "{route}")?;
    }
    let (originals, compiled, set_aside) = report.original_counts();
    for (count, what) in [(compiled, "only compiled by the driver"), (set_aside, "set aside")] {
        if count > 0 {
            writeln!(text, "{count} of {}: {what}", counted(originals, "original"))?;
        }
    }
    for (counts, what) in [
        (&report.unsupported, "used a feature that the target does not support"),
        (&report.rejected_programs, "came from the generator, and the target rejected them"),
        (&report.not_reproduced, "failed, but not again"),
        (&report.inconclusive, "got no verdict"),
        (&report.own_faults, "went wrong through a bug in spirv-fuzz"),
    ] {
        if let total @ 1.. = counts.iter().map(|x| x.count).fold(0, u64::saturating_add) {
            writeln!(text, "{} {what}", counted(total as usize, "variant"))?;
        }
    }
    console::print(&text)?;
    for line in known.idle_lines() {
        console::note(format_args!("this line of --known mutes nothing: {line}"));
    }
    status(report, folder)
}

/// Having no finding is a success only if every target was tested and nothing was lost.
pub(super) fn status(report: &Report, folder: &Folder) -> Result<u8> {
    if !report.findings.is_empty() {
        return Ok(FINDING);
    }
    ensure!(
        !folder.has_lost_samples,
        "a damaged sample was dropped, and it may have been a finding"
    );
    for route in &report.routes {
        ensure!(route.counted > 0, "no test on '{}' counted, so it was not tested", route.route);
    }
    Ok(0)
}
