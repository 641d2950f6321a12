//! `summary.md`, which is short enough for a job's summary or a comment on a pull request.

use std::fmt::{self, Display, Formatter};

use super::markdown::{block, inline};
use super::plot::duration;
use super::{Conclusion, Report};
use crate::system::text::{one_line, without_local_paths};

/// No list is longer, and so many findings come with their commands.
const MOST_LISTED: usize = 10;
const MOST_SHOWN: usize = 3;
const LINES_OF_A_LOG: usize = 4;

pub(super) struct Overview<'a>(pub &'a Report, pub &'a Conclusion);

impl Display for Overview<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self(report, conclusion) = self;
        let new = if report.base.is_some() { "new " } else { "" };
        let outcome = match (report.findings.len(), conclusion.exit_status()) {
            (0, 0) => format!("no {new}finding"),
            (0, _) => "no verdict".to_owned(),
            (1, _) => format!("1 {new}finding"),
            (count, _) => format!("{count} {new}findings"),
        };
        let seconds = report.runs.iter().map(|run| run.seconds).fold(0.0, f64::max);
        writeln!(
            f,
            "## spirv-fuzz: {outcome}\n\n- {} tests ran in {}.",
            report.variants,
            duration(seconds)
        )?;
        if let Some(comparison) = &report.base {
            writeln!(f, "- Beside the base: {comparison}.")?;
        }
        for (total, what) in report.other_outcomes() {
            writeln!(f, "- {total} {what}.")?;
        }
        for (entries, what) in [(&report.fixed, "fixed"), (&report.muted, "muted")] {
            if !entries.is_empty() {
                writeln!(f, "- Findings that are {what}: {}.", entries.len())?;
            }
        }
        let (all, untested) = report.untested_features();
        if !untested.is_empty() {
            writeln!(
                f,
                "- {} of {all} features were never tried, or always refused.",
                untested.len()
            )?;
        }

        let quoted = |text: &str| inline(&one_line(&without_local_paths(text)));
        list(f, "Not tested", conclusion.doubts.iter().map(|doubt| quoted(doubt)))?;
        let findings = report.by_urgency();
        let line = |it: &&super::Entry| {
            format!("{}, {}, in `findings/{}`", quoted(&it.headline()), it.size(), it.name)
        };
        list(f, "Findings", findings.iter().map(line))?;
        for finding in findings.iter().take(MOST_SHOWN) {
            writeln!(f, "\nIn `findings/{}`:", finding.name)?;
            block(f, "text", &format!("$ {}\n{}", finding.command(), finding.log(LINES_OF_A_LOG)))?;
        }
        let old = report.old.iter().map(|it| format!("{} × {}", it.count, quoted(&it.message)));
        list(f, "Old failures, which the base shows too", old)
    }
}

fn list(
    f: &mut Formatter,
    heading: &str,
    items: impl ExactSizeIterator<Item = String>,
) -> fmt::Result {
    let count = items.len();
    if count > 0 {
        writeln!(f, "\n### {heading}\n")?;
    }
    items.take(MOST_LISTED).try_for_each(|item| writeln!(f, "- {item}"))?;
    if count > MOST_LISTED {
        writeln!(f, "- and {} more; see `index.html`", count - MOST_LISTED)?;
    }
    Ok(())
}
