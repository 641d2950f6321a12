//! What the kinds of a sample's steps say of its bug.
//!
//! State format 1 named all findings by them, and `--known` files hold those names for good.

use std::collections::BTreeSet;

use super::sample::Sample;
use super::signature::Signature;
use crate::ir::Op;
use crate::proto::Transformation;
use crate::proto::transformation::Transformation as Kind;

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

/// The signature, with the kinds if they are what tells this sample from others.
pub(super) fn title(signature: &Signature, sample: &Sample) -> String {
    let kinds = Vec::from_iter(sample.kinds.iter().map(String::as_str));
    if signature.vague && sample.is_shrunk() && !kinds.is_empty() {
        return format!("{signature} [{}]", kinds.join(", "));
    }
    signature.to_string()
}

/// Splits the samples of one signature. The sample that names a group comes first in it, and the
/// outcome does not depend on their order.
pub(super) fn group<'a>(
    signature: &Signature,
    mut samples: Vec<&'a Sample>,
) -> Vec<Vec<&'a Sample>> {
    let size = |sample: &Sample| (sample.steps, sample.bytes, sample.number, sample.run);
    samples.sort_by_key(|sample| {
        let kinds = if signature.vague { sample.kinds.len() } else { 0 };
        (!sample.is_shrunk(), kinds, size(sample))
    });
    let mut groups: Vec<Vec<&Sample>> = Vec::new();
    for sample in samples {
        let is_told_by_kinds = signature.vague && sample.is_shrunk();
        let is_alike = |group: &&mut Vec<&Sample>| {
            let kinds = &group[0].kinds;
            !is_told_by_kinds || *kinds == sample.kinds || !kinds.is_disjoint(&sample.kinds)
        };
        match groups.iter_mut().find(is_alike) {
            Some(group) => group.push(sample),
            None => groups.push(vec![sample]),
        }
    }
    for group in &mut groups {
        group.sort_by_key(|sample| (!sample.is_shrunk(), size(sample)));
    }
    groups
}
