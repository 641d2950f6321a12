//! A finding as Markdown, to paste into a tracker.

use std::fmt::{self, Display, Formatter};

use super::entry::Entry;
use crate::campaign::findings::files::{
    self, BACKTRACE, DIFF, PASS, PICTURES, REDUCED, STEPS, TEST, TWIN,
};
use crate::system::text::without_local_paths;

/// A tracker takes some 60,000 characters.
const LINES_OF_ASSEMBLY: usize = 200;

pub(super) struct Readme<'a>(pub &'a Entry);

impl Display for Readme<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let finding = self.0;
        let has = |name: &str| finding.files.contains_key(name);
        writeln!(f, "# {}\n", inline(&finding.headline()))?;
        writeln!(f, "This shows with `{}` ({}).", finding.module(), finding.size())?;
        if let Some(pass) = finding.pass() {
            writeln!(f, "The first pass after which it is bad is {}.", inline(pass))?;
        }
        section(f, "Remarks", "text", &finding.remarks().join("\n"))?;
        section(f, "Versions", "text", &without_local_paths(&finding.versions.join("\n")))?;
        section(f, "To reproduce", "sh", &finding.command())?;
        if has(TEST) {
            writeln!(f, "\n`{TEST}` does the same, and exits with 0 while the bug is there.")?;
        }
        let script = files::text(&finding.files, REDUCED.amber);
        match crate::amber::command(&script, REDUCED.amber) {
            Some(command) => {
                writeln!(f, "`{command}` is the same test for Amber, with all its inputs.")?
            }
            // In place of a script, the file may say why there is none.
            None if !script.is_empty() && !script.starts_with("#!") => {
                writeln!(f, "{}", inline(script.trim()))?
            }
            None => {}
        }
        writeln!(f, "\n## Expected\n\n{}", finding.expectation())?;
        section(f, "Actual", "text", &finding.log(30))?;
        section(f, "Backtrace", "text", &finding.excerpt(BACKTRACE, 12))?;
        let assembly = |name| finding.excerpt(name, LINES_OF_ASSEMBLY);
        section(f, "The module", "text", &assembly(REDUCED.assembly))?;
        section(f, "What the compiler wrote", "text", &assembly(REDUCED.output_assembly))?;
        if let Some(command) = finding.pass_command() {
            section(f, "With that pass alone", "sh", &command)?;
            block(f, "text", &finding.excerpt(PASS.log, 10))?;
            if finding.files.get(PASS.module) != finding.files.get(REDUCED.module) {
                block(f, "text", &assembly(PASS.assembly))?;
            }
        }
        section(
            f,
            "Other failures that seem to have this cause",
            "text",
            &finding.other_signatures.join("\n"),
        )?;

        writeln!(f, "\n## How it was found\n")?;
        writeln!(f, "`original.spv` ({}) {}.", inline(&finding.shader), finding.lineage())?;
        if has(TWIN) {
            writeln!(f, "`variant.spv` means the same, and `{TWIN}` lacks its last step.")?;
        }
        for picture in PICTURES.into_iter().filter(|name| has(name)) {
            writeln!(f, "\n![{picture}]({picture})")?;
        }
        if finding.reduced.as_ref().is_none_or(|reduced| reduced.obstacle.is_some()) {
            block(f, "text", &finding.excerpt(STEPS, 30))?;
            block(f, "diff", &finding.excerpt(DIFF, 150))?;
        }
        writeln!(f, "\nFound by spirv-fuzz as `{}`.", finding.name)
    }
}

fn section(f: &mut Formatter, heading: &str, language: &str, text: &str) -> fmt::Result {
    if !text.is_empty() {
        writeln!(f, "\n## {heading}")?;
    }
    block(f, language, text)
}

fn block(f: &mut Formatter, language: &str, text: &str) -> fmt::Result {
    let fence = fence(text, 3);
    if text.is_empty() { Ok(()) } else { writeln!(f, "\n{fence}{language}\n{text}\n{fence}") }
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
