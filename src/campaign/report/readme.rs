//! A finding as Markdown, to paste into a tracker.

use std::fmt::{self, Display, Formatter};

use super::entry::Entry;
use super::markdown::{block, inline, section};
use crate::campaign::findings::files::{
    self, BACKTRACE, DIFF, INPUTS, PASS, PICTURES, REDUCED, STEPS, TEST, TWIN,
};
use crate::campaign::toolchain::ICD_FLAG;
use crate::system::text::without_local_paths;

/// A tracker takes some 60,000 characters.
const LINES_OF_ASSEMBLY: usize = 200;
const LONGEST_SCRIPT: usize = 30_000;

pub(super) struct Readme<'a>(pub &'a Entry);

impl Display for Readme<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let finding = self.0;
        let has = |name: &str| finding.files.contains_key(name);
        writeln!(f, "# {}\n", inline(&finding.headline()))?;
        writeln!(
            f,
            "This shows with `{}` ({}).",
            finding.source().unwrap_or(finding.module()),
            finding.size()
        )?;
        if let Some(pass) = finding.pass() {
            writeln!(f, "The first pass after which it is bad is {}.", inline(pass))?;
        }
        section(f, "Remarks", "text", &finding.remarks().join("\n"))?;
        if let Some((file, (_, language))) =
            finding.source().and_then(|it| Some((it, it.rsplit_once('.')?)))
        {
            section(f, "The source", language, &finding.excerpt(file, LINES_OF_ASSEMBLY))?;
        }
        section(f, "The inputs", "toml", &finding.excerpt(INPUTS, 30))?;
        section(f, "Versions", "text", &without_local_paths(&finding.versions.join("\n")))?;
        section(f, "To reproduce", "sh", &finding.command())?;
        if finding.command().contains(ICD_FLAG) {
            writeln!(
                f,
                "\nSet `ICD` to the driver's manifest, unless the loader lists that driver first."
            )?;
        }
        if has(TEST) {
            writeln!(f, "\n`{TEST}` does the same, and exits with 0 while the bug is there.")?;
            writeln!(f, "`{TEST} --bisect` is for `git bisect run`.")?;
        }
        let script = files::text(&finding.files, REDUCED.amber);
        let amber = crate::amber::command(&script, REDUCED.amber);
        match &amber {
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
        if let Some(words) = finding.wrong_value() {
            writeln!(f, "The first wrong one is {}.", inline(&words))?;
        }
        section(f, "Actual", "text", &finding.log(30))?;
        section(f, "Backtrace", "text", &finding.excerpt(BACKTRACE, 12))?;
        let assembly = |name| finding.excerpt(name, LINES_OF_ASSEMBLY);
        section(f, "As GLSL, by SPIRV-Cross", "glsl", &assembly(REDUCED.glsl))?;
        if finding.source().is_none() {
            section(f, "The module", "text", &assembly(REDUCED.assembly))?;
        }
        section(f, "What the compiler wrote", "text", &assembly(REDUCED.output_assembly))?;
        // A script is of use only if it is whole.
        if amber.is_some() && script.len() <= LONGEST_SCRIPT {
            section(f, "The Amber script", "text", script.trim_end())?;
        }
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
