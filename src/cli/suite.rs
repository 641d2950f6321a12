//! `export`, and `retest` on what it has written.

use std::fmt::Write as _;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::console::{self, counted};
use super::report;
use crate::campaign::{self, Conclusion, Fate, Store, Suite, Toolchain};

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if every finding has a file; otherwise 1.")]
pub(super) struct ExportArgs {
    /// The folder of a campaign, or of a report
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The folder for the tests; those that it has already stay as they are
    #[arg(short, long, value_name = "SUITE")]
    output: PathBuf,
}

impl ExportArgs {
    pub(super) fn run(&self) -> Result<ExitCode> {
        let store = Store::reopen(&self.folder)?;
        store.warnings.iter().for_each(console::warning);
        let (mut new, mut kept, mut doubts) = (0, 0, Vec::new());
        for (path, outcome) in campaign::export(&store, &self.output)? {
            match outcome {
                Ok(true) => new += 1,
                Ok(false) => kept += 1,
                Err(error) => {
                    doubts.push(format!("'{}' is not written: {error:#}", path.display()))
                }
            }
        }
        let kept =
            if kept > 0 { format!("; {kept} more were there already") } else { String::new() };
        console::print(&format!(
            "{} written to {}{kept}\n",
            counted(new, "test"),
            self.output.display()
        ))?;
        Ok(report::conclude(&Conclusion { has_finding: false, doubts }).into())
    }
}

/// With `update`, a test that has been fixed is expected to pass from now on.
pub(super) fn retest(
    suite: &Suite,
    toolchain: &Toolchain,
    jobs: NonZeroUsize,
    update: bool,
) -> Result<ExitCode> {
    const FATES: [&str; 5] = ["passed", "expected failure", "fixed", "NEW FAILURE", "no verdict"];
    let (mut text, mut counts, mut doubts) = (String::new(), [0; FATES.len()], Vec::new());
    for (path, fate) in suite.run(toolchain, jobs)? {
        let (index, detail) = match fate {
            Ok(Fate::Passes) => (0, None),
            Ok(Fate::FailsAsExpected) => (1, None),
            Ok(Fate::Fixed) if update => Suite::expect_pass(&path).map(|()| (2, None))?,
            Ok(Fate::Fixed) => (2, Some("--update makes it expect a pass".to_owned())),
            Ok(Fate::FailsAnew(how)) => (3, Some(how)),
            Err(reason) => {
                doubts.push(format!("no verdict on '{}': {reason:#}", path.display()));
                (4, None)
            }
        };
        counts[index] += 1;
        writeln!(text, "{}: {}", FATES[index], path.display())?;
        text.extend(detail.map(|detail| format!("    {detail}\n")));
    }
    let [passed, expected, fixed, new, unanswered] = counts;
    write!(
        text,
        "{}: {passed} passed, {expected} failed as expected, {fixed} fixed, ",
        counted(counts.iter().sum(), "test")
    )?;
    writeln!(text, "{new} failed anew, {unanswered} without a verdict")?;
    console::print(&text)?;
    Ok(report::conclude(&Conclusion { has_finding: new > 0, doubts }).into())
}
