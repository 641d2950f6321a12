//! Deciding which failures are the same bug, and which bugs the user knows of.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use super::digest::digest;
use super::signature::Signature;
use super::state::{Run, Sample};
use crate::ir::Op;
use crate::proto::Transformation;
use crate::proto::transformation::Transformation as Kind;
use crate::system::files;

/// Kinds that mostly prepare the ground for others, and so say little about a bug.
const ENABLERS: [&str; 11] = [
    "AddType",
    "AddConstant",
    "AddGlobalUndef",
    "AddGlobalVariable",
    "AddLocalVariable",
    "AddEarlyTerminatorWrapper",
    "AddLoopPreheader",
    "ComputeDataSynonymFactClosure",
    "RecordSynonymousConstants",
    "ReplaceIdWithSynonym",
    "SplitBlock",
];

/// Kinds that lead a compiler into an added function.
const CARRIERS: [&str; 6] = [
    "AddFunction",
    "FunctionCall",
    "AddDeadBlock",
    "AddLoopToCreateIntConstantSynonym",
    "ReplaceBooleanConstantWithConstantBinary",
    "ReplaceConstantWithUniform",
];

/// The operations in added functions, without those that nearly every function needs.
fn added_operations(steps: &[Transformation]) -> impl Iterator<Item = String> {
    use Op::*;
    let instructions = steps.iter().flat_map(|step| match &step.transformation {
        Some(Kind::AddFunction(function)) => &function.instruction[..],
        _ => &[],
    });
    let opcodes: BTreeSet<u32> = instructions.map(|instruction| instruction.opcode).collect();
    let is_telling = |op: &Op| {
        !matches!(op, Function | FunctionParameter | FunctionEnd | Label | Return | ReturnValue)
            && !matches!(op, Branch | BranchConditional | SelectionMerge)
            && !matches!(op, Variable | AccessChain | Load | Store | CompositeExtract)
    };
    opcodes.into_iter().filter_map(Op::from_u32).filter(is_telling).map(|op| format!("Op{op:?}"))
}

/// Whatever `telling_kinds` might give once these steps are shrunk.
pub(super) fn possible_kinds(steps: &[Transformation]) -> BTreeSet<String> {
    let is_telling = |kind: &&str| !ENABLERS.iter().any(|enabler| kind.starts_with(enabler));
    let kinds = steps.iter().map(Transformation::kind_name).filter(is_telling);
    kinds.map(str::to_owned).chain(added_operations(steps)).collect()
}

/// What a shrunk sequence says of its bug. An added function could hold anything, so its
/// operations stand in for it and for the steps that lead there.
pub(super) fn telling_kinds(steps: &[Transformation]) -> BTreeSet<String> {
    let mut kinds = possible_kinds(steps);
    if added_operations(steps).next().is_some() {
        kinds.retain(|kind| !CARRIERS.contains(&kind.as_str()));
    }
    kinds
}

/// The samples that we take for one bug.
pub(super) struct Group<'a> {
    pub signature: &'a Signature,
    /// The smallest.
    pub shown: &'a Sample,
    /// Of the signature, which several groups share if it is vague.
    pub hits: u64,
    pub found_after: f64,
}

impl Group<'_> {
    /// The signature, with the kinds if they are what tells this group from others.
    pub(super) fn title(&self) -> String {
        let kinds = Vec::from_iter(self.shown.kinds.iter().map(String::as_str));
        if self.signature.vague && self.shown.is_shrunk() && !kinds.is_empty() {
            return format!("{} [{}]", self.signature, kinds.join(", "));
        }
        self.signature.to_string()
    }
}

/// A name for a folder: a few words of the title, and a digest of all of it.
pub(super) fn name(title: &str) -> String {
    let is_word = |word: &&str| word.len() > 2;
    let words = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(is_word).take(6);
    let mut name = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    name.truncate(48);
    format!("{}-{:08x}", name.trim_end_matches('-'), digest(title))
}

/// The outcome does not depend on the order of the runs or of their samples.
pub(super) fn group(runs: &[Run]) -> Vec<Group<'_>> {
    let mut merged: BTreeMap<&Signature, (u64, Vec<&Sample>)> = BTreeMap::new();
    for bucket in runs.iter().flat_map(|run| &run.buckets) {
        let (hits, samples) = merged.entry(&bucket.signature).or_default();
        *hits = hits.saturating_add(bucket.hits);
        samples.extend(&bucket.samples);
    }
    let mut groups = Vec::new();
    for (signature, (hits, mut samples)) in merged {
        samples.sort_by_key(|sample| {
            let kinds = if signature.vague { sample.kinds.len() } else { 0 };
            (!sample.is_shrunk(), kinds, size(sample))
        });
        // The kinds of each group's first sample, and the group.
        let mut own: Vec<(&BTreeSet<String>, Group)> = Vec::new();
        for sample in samples {
            let is_alike = |kinds: &BTreeSet<String>| {
                let is_told_by_kinds = signature.vague && sample.is_shrunk();
                !is_told_by_kinds || *kinds == sample.kinds || !kinds.is_disjoint(&sample.kinds)
            };
            let found_after = sample.found_after;
            let Some((_, group)) = own.iter_mut().find(|(kinds, _)| is_alike(kinds)) else {
                own.push((&sample.kinds, Group { signature, shown: sample, hits, found_after }));
                continue;
            };
            group.found_after = group.found_after.min(found_after);
            if sample.is_shrunk() && size(sample) < size(group.shown) {
                group.shown = sample;
            }
        }
        groups.extend(own.into_iter().map(|(_, group)| group));
    }
    groups
}

fn size(sample: &Sample) -> impl Ord + use<> {
    (sample.steps, sample.bytes, sample.number, sample.run)
}

/// The lines of a `--known` file.
#[derive(Default)]
pub(crate) struct Known(Vec<String>);

impl Known {
    pub(crate) fn read(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Ok(Self::default()) };
        let text = files::without_comment_lines(&files::text(&files::read(path)?));
        Ok(Self(text.lines().map(str::trim).filter(|l| !l.is_empty()).map(str::to_owned).collect()))
    }

    /// A line mutes each title that holds it, and the finding that it names.
    pub(super) fn mutes(&self, title: &str) -> bool {
        let name = name(title);
        self.0.iter().any(|line| title.contains(line) || *line == name)
    }
}
