//! One finding as data: an entry of `report.json`, and the words that its page and README share.

use std::collections::BTreeSet;

use regex_lite::Captures;
use serde::Serialize;

use super::summary::tenths;
use crate::campaign::findings::files::{self, Files, LOG, REDUCED, VARIANT};
use crate::campaign::findings::{Finding, Frequency, Reduced, Retest, Shrinking, Status};
use crate::campaign::toolchain::{ICD_FLAG, Kind, Opinion};
use crate::system::text::{Secrets, regex, shortened, with_bare_names, without_local_paths};

#[derive(Serialize)]
pub(crate) struct Entry {
    pub name: String,
    pub(super) kind: Kind,
    pub(super) title: String,
    pub(super) signature: String,
    /// Those that we put down to the same cause.
    pub(super) other_signatures: Vec<String>,
    /// Both count the failures that were put down to this finding.
    pub(super) hits: u64,
    pub(super) own_hits: u64,
    pub(super) found_after_seconds: f64,
    pub(super) shader: String,
    pub(super) seed: u32,
    pub(super) shrinking: Shrinking,
    pub(super) steps: usize,
    pub(super) kinds: BTreeSet<String>,
    pub(super) reproduction: String,
    pub(super) versions: Vec<String>,
    pub(super) frequency: Option<Frequency>,
    pub(super) trigger: String,
    pub(super) reduced: Option<Reduced>,
    pub(super) second_opinion: Option<Opinion>,
    pub(super) retest: Option<Retest>,
    pub(super) is_damaged: bool,
    #[serde(skip)]
    pub(super) files: Files,
}

impl Entry {
    pub(super) fn new(finding: &Finding, files: Files, secrets: &Secrets) -> Self {
        let sample = finding.shown();
        let (details, hide) = (sample.details.clone(), |text: &String| secrets.hide(text));
        let others = finding.signatures().into_iter().filter(|it| *it != details.shown_signature());
        let found_after = finding.samples.iter().map(|sample| sample.found_after);
        Self {
            name: finding.name.to_owned(),
            kind: details.shown_signature().kind,
            title: finding.title.clone(),
            signature: hide(&details.shown_signature().to_string()),
            other_signatures: others.map(|it| hide(&it.to_string())).collect(),
            hits: finding.hits(),
            own_hits: finding.hits(),
            found_after_seconds: tenths(found_after.fold(sample.found_after, f64::min)),
            shader: details.shader,
            seed: details.seed,
            shrinking: details.shrinking,
            steps: details.steps,
            kinds: details.kinds,
            reproduction: hide(&details.reproduction),
            versions: details.versions.iter().map(hide).collect(),
            frequency: details.frequency,
            trigger: details.trigger,
            second_opinion: details.opinion,
            reduced: details.reduced.map(|it| Reduced {
                command: hide(&it.command),
                pass_command: it.pass_command.as_ref().map(hide),
                ..it
            }),
            retest: sample.retest.as_ref().map(|it| Retest {
                status: it.status,
                detail: hide(&it.detail),
                target: hide(&it.target),
                versions: it.versions.iter().map(hide).collect(),
            }),
            is_damaged: sample.is_damaged || sample.lacks_files,
            files,
        }
    }

    pub(super) fn is_fixed(&self) -> bool {
        self.retest.as_ref().is_some_and(|retest| retest.status == Status::Fixed)
    }

    /// Even an old, long title fits a tracker.
    pub(crate) fn headline(&self) -> String {
        shortened(&self.title)
    }

    /// Such as "31 instructions".
    pub(crate) fn size(&self) -> String {
        match &self.reduced {
            Some(Reduced { instructions, is_complete, obstacle: None, source, .. }) => {
                let remark = if *is_complete { "" } else { ", not minimal" };
                match source {
                    Some(source) => format!("{} lines of source{remark}", source.lines),
                    None => format!("{instructions} instructions{remark}"),
                }
            }
            _ => format!("not reduced; {}", self.size_in_steps()),
        }
    }

    fn size_in_steps(&self) -> String {
        let stage = match self.shrinking {
            Shrinking::Unshrunk => "not shrunk yet",
            Shrinking::PartlyShrunk => "not minimal",
            Shrinking::Minimal => "minimal",
        };
        format!("{} step{}, {stage}", self.steps, if self.steps == 1 { "" } else { "s" })
    }

    pub(super) fn pass(&self) -> Option<&str> {
        self.reduced.as_ref()?.pass.as_deref()
    }

    /// The file that the compiler reads, if that is no module.
    pub(super) fn source(&self) -> Option<&str> {
        Some(&self.reduced.as_ref()?.source.as_ref()?.file)
    }

    /// The smallest module that fails under the campaign's command.
    pub(super) fn module(&self) -> &'static str {
        if self.files.contains_key(REDUCED.module) { REDUCED.module } else { VARIANT }
    }

    /// For [`Self::module`], with programs by their bare names.
    pub(super) fn command(&self) -> String {
        let command = self.reduced.as_ref().map_or(&self.reproduction, |r| &r.command);
        // A manifest's bare name leads nowhere.
        let manifest = regex!(
            r#"(spirv-fuzz (?:run|compare) .*?) --icd (?:'[^']*'|"(?:[^"\\]|\\.)*"|[^\s'"])+"#
        );
        with_bare_names(
            &manifest.replace(command, |found: &Captures| format!("{} {ICD_FLAG}", &found[1])),
        )
    }

    pub(super) fn pass_command(&self) -> Option<String> {
        self.reduced.as_ref()?.pass_command.as_deref().map(with_bare_names)
    }

    /// The line of the log that says what was expected and what came, for a wrong result.
    pub(super) fn wrong_value(&self) -> Option<String> {
        let log = self.log(1);
        Some(regex!(r"at .*: expected .*, got [^(]*[^( ]").find(&log)?.as_str().to_owned())
    }

    /// What happens to [`Self::module`].
    pub(super) fn log(&self, most_lines: usize) -> String {
        let name = if self.files.contains_key(REDUCED.log) { REDUCED.log } else { LOG };
        let mut log = self.excerpt(name, most_lines);
        // A compiler may print its whole program, with the error at its place.
        let text = files::text(&self.files, name);
        if let Some(error) = text.lines().skip(most_lines).find(|line| line.contains("error: "))
            && !log.contains("error: ")
        {
            log = format!("{log}\n{}", clipped(error.trim()));
        }
        log
    }

    pub(super) fn expectation(&self) -> String {
        let claim = match self.kind {
            Kind::WrongResult => " and defined, so it must give the expected values",
            Kind::UndefinedBehaviour => " and defined, so the output must be too",
            Kind::InvalidOutput => ", so the output must be valid too",
            Kind::Crash => ", so it must not cause a crash",
            Kind::Hang => ", so it must not cause a hang",
            Kind::Rejection => ", so it must not be rejected",
        };
        match (self.source(), self.kind) {
            (None, _) => format!("The module is valid{claim}."),
            // No validator has seen the text.
            (_, Kind::InvalidOutput | Kind::Crash | Kind::Hang) => {
                "Any source must give either a valid module or an error.".into()
            }
            _ => format!("The source is translated from a module that is valid{claim}."),
        }
    }

    /// Whatever else a reader must know before anything else.
    pub(super) fn remarks(&self) -> Vec<String> {
        let retest = self.retest.as_ref().map(|Retest { status, detail, versions, .. }| {
            let detail = if detail.is_empty() { String::new() } else { format!(" ({detail})") };
            let version = versions.first().map_or("", String::as_str);
            without_local_paths(&format!("Tested again: {status}{detail}, with {version}"))
        });
        let frequency = self.frequency.map(|count| format!("It comes only sometimes: in {count}."));
        let obstacle = self.reduced.as_ref().and_then(|reduced| reduced.obstacle.as_ref());
        let obstacle = obstacle.map(|reason| format!("It is not reduced: {reason}."));
        let opinion = self.second_opinion.as_ref().map(|it| without_local_paths(&it.to_string()));
        let damage = self.is_damaged.then(|| "Its files are damaged or missing.".to_owned());
        [damage, retest, frequency, obstacle, opinion].into_iter().flatten().collect()
    }

    /// How [`Self::module`] comes from the shader.
    pub(super) fn lineage(&self) -> String {
        match self.steps {
            0 => "fails as it is".to_owned(),
            _ => format!(
                "works, and its variant with seed {} fails ({})",
                self.seed,
                self.size_in_steps()
            ),
        }
    }

    /// The start of one of its text files.
    pub(super) fn excerpt(&self, name: &str, most_lines: usize) -> String {
        let text = files::text(&self.files, name);
        let mut lines: Vec<String> = text.lines().take(most_lines).map(clipped).collect();
        if let more @ 1.. = text.lines().count() - lines.len() {
            lines.push(format!("[{more} more lines in {name}]"));
        }
        lines.join("\n")
    }
}

fn clipped(line: &str) -> String {
    without_local_paths(&line.chars().take(400).collect::<String>())
}
