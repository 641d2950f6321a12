//! Formats 1 and 2 stored no names, but worked them out from the samples at each start. This does so
//! one last time, and must never change.

use std::collections::{BTreeMap, BTreeSet};

use super::{OldCause, OldSample};
use crate::campaign::toolchain::{Kind, Signature};
use crate::semantics::features::operation_named;
use crate::system::text::{folder_name, shortened};

const CARRIERS: &str = "OpBitcast OpCompositeConstruct OpCompositeExtract OpCopyObject OpSelect \
    OpUConvert OpSConvert OpFConvert OpConvertFToS";
const FAMILIES: [&str; 4] = [
    "SMin UMin SMax UMax SClamp UClamp",
    "FMin NMin FMax NMax FClamp NClamp",
    "Inline DontInline",
    "Flatten DontFlatten",
];

pub(super) type Member<'a> = (&'a Signature, &'a OldSample);

pub(super) struct Group<'a> {
    pub members: Vec<Member<'a>>,
    full_title: String,
}

impl Group<'_> {
    pub(super) fn name(&self) -> String {
        folder_name(&self.full_title, &self.full_title)
    }

    pub(super) fn title(&self) -> String {
        let is_by_cause = self.members[0].1.naming == "cause";
        if is_by_cause { shortened(&self.full_title) } else { self.full_title.clone() }
    }

    /// The sample whose files were in `findings/`.
    pub(super) fn shown(&self) -> Option<&OldSample> {
        let with_files = self.members.iter().filter(|(_, sample)| !sample.lacks_files);
        let best = with_files.min_by_key(|&&member @ (_, it)| {
            let instructions = it.reduction.as_ref().map(|done| done.case.instructions);
            let status = it.retest.as_ref().map_or(0, |retest| retest.status as u8);
            let work_left =
                (instructions.is_none(), !it.is_shrunk(), title(member) != self.full_title);
            (status, work_left, (instructions, it.steps, it.bytes), it.origin, it.number, it.run)
        });
        best.map(|&(_, sample)| sample)
    }
}

pub(super) fn group<'a>(members: impl Iterator<Item = Member<'a>>) -> Vec<Group<'a>> {
    let (mut by_cause, mut by_steps): (Vec<_>, Vec<_>) =
        members.partition(|it| it.1.naming == "cause");
    let size = |it: &OldSample| (it.steps, it.bytes, it.number, it.run);
    by_steps.sort_by_key(|&(signature, it)| {
        (signature, !it.is_shrunk(), if signature.vague { it.kinds.len() } else { 0 }, size(it))
    });
    let mut lists: Vec<Vec<Member>> = Vec::new();
    for member @ (signature, sample) in by_steps {
        let is_alike = |&(other, first): &Member| {
            let has_kinds = first.kinds == sample.kinds || !first.kinds.is_disjoint(&sample.kinds);
            other == signature && (has_kinds || !signature.vague || !sample.is_shrunk())
        };
        match lists.iter_mut().find(|list| is_alike(&list[0])) {
            Some(list) => list.push(member),
            None => lists.push(vec![member]),
        }
    }
    let mut groups = Vec::from_iter(lists.into_iter().map(|mut members| {
        members.sort_by_key(|(_, sample)| (!sample.is_shrunk(), size(sample)));
        Group { full_title: title(members[0]), members }
    }));

    let done = |it: &Member| it.1.reduction.as_ref().map_or(f64::INFINITY, |done| done.done_after);
    by_cause.sort_by_key(|&(signature, it)| (it.origin, it.number, it.run, signature));
    by_cause.sort_by(|a, b| done(a).total_cmp(&done(b)));
    for member @ (signature, sample) in by_cause {
        let full_title = title(member);
        let says_enough = !signature.vague || sample.cause().is_none();
        let is_alike = |group: &Group| {
            let mut others = group.members.iter().filter(|other| other.0 == signature);
            is_like(member, group.members[0])
                || says_enough && others.any(|&it| is_like(member, it))
        };
        let titled = groups.iter().position(|group| group.full_title == full_title);
        match titled.or_else(|| groups.iter().position(is_alike)) {
            Some(index) => groups[index].members.push(member),
            None => groups.push(Group { members: vec![member], full_title }),
        }
    }
    groups
}

fn is_like((own, sample): Member, (other, earlier): Member) -> bool {
    let Some(ours) = sample.cause() else { return own == other };
    let Some(theirs) = earlier.cause() else { return own == other && !own.vague };
    let both_fold = ours.is_in_folder && theirs.is_in_folder;
    if ours.pass != theirs.pass && !both_fold || own.target() != other.target() {
        return false;
    }
    let reads_alike = (own.kind, &own.text) == (other.kind, &other.text);
    if reads_alike && !own.vague {
        return true;
    }
    if !ours.frames.is_empty() && !theirs.frames.is_empty() {
        return ours.frames.iter().take(2).eq(theirs.frames.iter().take(2));
    }
    let kinds = [own.kind, other.kind];
    let may_share = ours.pass.is_some()
        && (kinds == [Kind::InvalidOutput; 2] || kinds.iter().all(|kind| kind.is_wrong_code()));
    let is_settled = match (&ours.pass, ours.circumstance.as_deref()) {
        (Some(_), Some("mixed-signedness" | "null-constant")) => may_share && ours.is_in_folder,
        (None, Some("null-constant")) => reads_alike,
        _ => false,
    };
    let family =
        |name| FAMILIES.into_iter().find(|it| it.split(' ').any(|it| it == name)).unwrap_or(name);
    let [a, b] = [ours, theirs].map(|it| BTreeSet::from_iter(telling(it).into_iter().map(family)));
    let is_by_shape = ours.pass.is_some() && !ours.is_in_folder;
    let is_nested = (a.is_subset(&b) || b.is_subset(&a)) && (is_by_shape || !a.is_disjoint(&b));
    ours.circumstance == theirs.circumstance
        && (is_settled || (reads_alike || may_share) && (a == b || is_nested))
}

fn without_carriers(cause: &OldCause) -> Vec<&str> {
    let all = cause.operations.iter().map(String::as_str);
    let others =
        Vec::from_iter(all.clone().filter(|&name| CARRIERS.split(' ').all(|it| it != name)));
    if others.is_empty() { all.collect() } else { others }
}

fn telling(cause: &OldCause) -> Vec<&str> {
    let computes = |name: &&str| operation_named(name).is_some_and(|it| it.is_computed());
    let (arithmetic, shape): (Vec<_>, _) = without_carriers(cause).into_iter().partition(computes);
    match cause.is_in_folder {
        true if !arithmetic.is_empty() => arithmetic,
        false if cause.pass.is_some() => shape,
        _ => without_carriers(cause),
    }
}

fn title((signature, sample): Member) -> String {
    let Signature { kind, text, vague, .. } = signature;
    let Some(cause) = sample.cause().filter(|_| sample.naming == "cause") else {
        let kinds = Vec::from_iter(sample.kinds.iter().map(String::as_str)).join(", ");
        let has_kinds =
            sample.naming != "cause" && *vague && sample.is_shrunk() && !kinds.is_empty();
        return if has_kinds { format!("{signature} [{kinds}]") } else { signature.to_string() };
    };
    let mut operations = telling(cause).join(", ");
    if operations.is_empty() {
        operations = without_carriers(cause).join(", ");
    }
    let circumstances = BTreeMap::from([
        ("mixed-signedness", "mixed signedness"),
        ("null-constant", "a null constant"),
        ("wrapping-counter", "a loop counter that wraps"),
    ]);
    if let Some(words) = cause.circumstance.as_deref().and_then(|it| circumstances.get(it)) {
        operations = format!("{operations} with {words}").trim_start().to_owned();
    }
    let frames = cause.frames.iter().take(2);
    let frames =
        frames.map(|it| it.rmatch_indices("::").nth(1).map_or(&it[..], |(at, _)| &it[at + 2..]));
    let frames = Vec::from_iter(frames).join(" from ");
    let says_nothing = *kind == Kind::Hang || text == "differs from the original";
    let what = match (frames.is_empty(), operations.is_empty()) {
        _ if !vague => text.clone(),
        (false, _) => format!("{text} at {frames}"),
        (true, true) => text.clone(),
        (true, false) if says_nothing => operations,
        (true, false) => format!("{text} [{operations}]"),
    };
    let pass = cause.pass.as_ref().map(|pass| format!(" in {pass}")).unwrap_or_default();
    format!("{}{kind}{pass}: {what}", signature.heading())
}
