//! A finding as Markdown, to paste into a tracker.

use std::fmt::{self, Display, Formatter};

use super::summary::Finding;
use crate::campaign::evidence::{DIFF, LOG, PICTURES, STEPS, TWIN};
use crate::campaign::signature::Kind;

pub(super) struct Readme<'a>(pub &'a Finding);

impl Display for Readme<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let finding = self.0;
        let what = match finding.kind {
            Kind::WrongResult => "gives other results than `original.spv`",
            Kind::InvalidOutput => "is compiled to an invalid module",
            Kind::Crash => "causes a crash",
            Kind::Hang => "causes a hang",
            Kind::Rejection => "is rejected",
        };
        writeln!(f, "# {}\n", inline(&finding.title))?;
        writeln!(f, "The valid module `variant.spv` {what}.")?;
        writeln!(
            f,
            "It means the same as `original.spv` ({}), which works, and was made from it ({}).",
            inline(&finding.shader),
            finding.size()
        )?;
        if finding.files.contains_key(TWIN) {
            writeln!(f, "`{TWIN}` is the variant without its last step.")?;
        }
        section(f, "To reproduce", "sh", &finding.reproduction)?;
        section(f, "What happens", "text", &finding.excerpt(LOG, 30))?;
        for picture in PICTURES.iter().filter(|name| finding.files.contains_key(*name)) {
            writeln!(f, "\n![{picture}]({picture})")?;
        }
        section(f, "Versions", "text", &finding.versions.join("\n"))?;
        section(f, "Steps", "text", &finding.excerpt(STEPS, 30))?;
        section(f, "Change to the module", "diff", &finding.excerpt(DIFF, 150))?;
        writeln!(f, "\nFound by spirv-fuzz as `{}`, with seed {}.", finding.name, finding.seed)
    }
}

fn section(f: &mut Formatter, heading: &str, language: &str, text: &str) -> fmt::Result {
    if text.is_empty() {
        return Ok(());
    }
    let fence = fence(text, 3);
    writeln!(f, "\n## {heading}\n\n{fence}{language}\n{text}\n{fence}")
}

fn inline(text: &str) -> String {
    let fence = fence(text, 1);
    let padding = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// Longer than any run of backticks in `text`, which therefore cannot close it.
fn fence(text: &str, shortest: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(shortest.max(longest + 1))
}
