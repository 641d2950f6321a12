//! One finding as data: an entry of `report.json`, and the words that its page and README share.

use std::collections::BTreeSet;

use serde::Serialize;

use super::paths::without_local_paths;
use super::summary::tenths;
use crate::campaign::evidence::{self, Files, LOG, REDUCED, VARIANT};
use crate::campaign::groups::{Group, Member};
use crate::campaign::operations;
use crate::campaign::sample::{Extent, Frequency, Reduction, Retest, Shrinking, Status};
use crate::campaign::signature::{Kind, shortened};

#[derive(Serialize)]
pub(crate) struct Finding {
    pub name: String,
    pub(super) kind: Kind,
    pub(super) title: String,
    pub(super) signature: String,
    /// Those that we put down to the same cause.
    pub(super) other_signatures: Vec<String>,
    /// Of all its signatures, which other findings may share.
    pub(super) hits: u64,
    /// Those that we put down to this finding.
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
    pub(super) reduced: Option<Reduced>,
    pub(super) retest: Option<Retest>,
    #[serde(skip)]
    pub(super) files: Files,
}

#[derive(Serialize)]
pub(super) struct Reduced {
    pub instructions: usize,
    pub command: String,
    pub is_complete: bool,
    /// Why the variant stands in for the reduced module, if it does.
    pub obstacle: Option<String>,
    pub pass: Option<String>,
    pub pass_instructions: Option<usize>,
    pub pass_command: Option<String>,
    pub frames: Vec<String>,
    pub operations: BTreeSet<String>,
}

impl From<Reduction> for Reduced {
    fn from(Reduction { extent, case, pass_case, cause, .. }: Reduction) -> Self {
        Self {
            instructions: case.instructions,
            command: case.command,
            is_complete: extent == Extent::Complete,
            obstacle: if let Extent::Impossible(reason) = extent { Some(reason) } else { None },
            pass: cause.pass,
            pass_instructions: pass_case.as_ref().map(|case| case.instructions),
            pass_command: pass_case.map(|case| case.command),
            frames: cause.frames,
            operations: cause.operations,
        }
    }
}

impl Finding {
    pub(super) fn new(group: &Group, files: Files) -> Self {
        let Member { signature, sample } = group.shown();
        let sample = sample.clone();
        let others = group.signatures().into_iter().filter(|other| *other != signature);
        let found_after = group.members.iter().map(|member| member.sample.found_after);
        Self {
            name: group.name(),
            kind: signature.kind,
            title: group.title(),
            signature: signature.to_string(),
            other_signatures: others.map(ToString::to_string).collect(),
            hits: group.hits,
            own_hits: group.own_hits,
            found_after_seconds: tenths(found_after.fold(sample.found_after, f64::min)),
            shader: sample.shader,
            seed: sample.seed,
            shrinking: sample.stage,
            steps: sample.steps,
            kinds: sample.kinds,
            reproduction: sample.reproduction,
            versions: sample.versions,
            frequency: sample.frequency,
            reduced: sample.reduction.map(Reduced::from),
            retest: sample.retest,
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
            Some(Reduced { instructions, is_complete, obstacle: None, .. }) => {
                let remark = if *is_complete { "" } else { ", not minimal" };
                format!("{instructions} instructions{remark}")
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

    /// A few of those that are left in its smallest case.
    pub(super) fn operations(&self) -> String {
        const SHOWN: usize = 4;
        let reduced = self.reduced.iter().filter(|reduced| reduced.obstacle.is_none());
        let mut names = Vec::from_iter(reduced.flat_map(|r| operations::telling(&r.operations)));
        if names.len() > SHOWN {
            names.splice(SHOWN.., ["…"]);
        }
        names.join(" ")
    }

    pub(super) fn pass(&self) -> Option<&str> {
        self.reduced.as_ref()?.pass.as_deref()
    }

    /// The smallest module that fails under the campaign's command.
    pub(super) fn module(&self) -> &'static str {
        if self.files.contains_key(REDUCED.module) { REDUCED.module } else { VARIANT }
    }

    /// For [`Self::module`], with programs by their bare names.
    pub(super) fn command(&self) -> String {
        without_local_paths(self.reduced.as_ref().map_or(&self.reproduction, |r| &r.command))
    }

    pub(super) fn pass_command(&self) -> Option<String> {
        self.reduced.as_ref()?.pass_command.as_deref().map(without_local_paths)
    }

    /// What happens to [`Self::module`].
    pub(super) fn log(&self, most_lines: usize) -> String {
        let name = if self.files.contains_key(REDUCED.log) { REDUCED.log } else { LOG };
        self.excerpt(name, most_lines)
    }

    pub(super) fn expectation(&self) -> &'static str {
        match self.kind {
            Kind::WrongResult => {
                "The module is valid, so it must give the first of the two values."
            }
            Kind::UndefinedBehaviour => {
                "The module is valid and defined, so the output must be too."
            }
            Kind::InvalidOutput => "The module is valid, so the output must be valid too.",
            Kind::Crash => "The module is valid, so it must not cause a crash.",
            Kind::Hang => "The module is valid, so it must not cause a hang.",
            Kind::Rejection => "The module is valid, so it must not be rejected.",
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
        [retest, frequency, obstacle].into_iter().flatten().collect()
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
        let text = evidence::text(&self.files, name);
        let clip = |line: &str| without_local_paths(&line.chars().take(400).collect::<String>());
        let mut lines: Vec<String> = text.lines().take(most_lines).map(clip).collect();
        if let more @ 1.. = text.lines().count() - lines.len() {
            lines.push(format!("[{more} more lines in {name}]"));
        }
        lines.join("\n")
    }
}
