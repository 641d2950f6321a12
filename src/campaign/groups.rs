//! Deciding which samples show the same bug.

use std::collections::{BTreeMap, BTreeSet};

use super::cause::Suspect;
use super::known::{self, Known};
use super::sample::{Naming, Sample, Status};
use super::signature::{Signature, shortened};
use super::state::Run;
use super::step_kinds;

#[derive(Clone, Copy)]
pub(super) struct Member<'a> {
    pub signature: &'a Signature,
    pub sample: &'a Sample,
}

impl<'a> Member<'a> {
    fn suspect(self) -> Option<Suspect<'a>> {
        Some(Suspect { signature: self.signature, cause: self.sample.cause()? })
    }

    /// The title of a finding that this sample is the first of.
    pub(super) fn title(self) -> String {
        match (self.sample.naming, self.suspect()) {
            (Naming::Steps, _) => step_kinds::title(self.signature, self.sample),
            (Naming::Cause, Some(suspect)) => suspect.title(),
            (Naming::Cause, None) => self.signature.to_string(),
        }
    }

    /// Until both are reduced, only their signatures can tell two samples apart.
    fn is_like(self, earlier: Self) -> bool {
        let is_same_signature = self.signature == earlier.signature;
        match (self.suspect(), earlier.suspect()) {
            (Some(suspect), Some(other)) => suspect.is_like(other),
            (Some(_), None) => is_same_signature && !self.signature.vague,
            (None, _) => is_same_signature,
        }
    }
}

/// The samples that we take for one bug.
pub(super) struct Group<'a> {
    /// The first one names the group.
    pub members: Vec<Member<'a>>,
    full_title: String,
    /// What its samples would be called by their steps, or as the first of a group.
    other_titles: BTreeSet<String>,
    /// Of its signatures, which other groups may share.
    pub hits: u64,
    /// Those that are known to be its own.
    pub own_hits: u64,
}

impl<'a> Group<'a> {
    fn new(members: Vec<Member<'a>>) -> Self {
        let full_title = members[0].title();
        Self { members, full_title, other_titles: BTreeSet::new(), hits: 0, own_hits: 0 }
    }

    pub(super) fn name(&self) -> String {
        known::name(&self.full_title)
    }

    pub(super) fn title(&self) -> String {
        match self.members[0].sample.naming {
            Naming::Steps => self.full_title.clone(),
            Naming::Cause => shortened(&self.full_title),
        }
    }

    pub(super) fn is_muted(&self, known: &Known) -> bool {
        let title = shortened(&self.full_title);
        // Every title is tried, so that each line learns whether it mutes anything.
        [&title].into_iter().chain(&self.other_titles).filter(|title| known.mutes(title)).count()
            > 0
    }

    /// Whether it counts for the exit status.
    pub(super) fn is_open(&self, known: &Known) -> bool {
        self.shown().sample.status() != Status::Fixed && !self.is_muted(known)
    }

    pub(super) fn shown(&self) -> Member<'a> {
        let best = self.members_with_files().min_by_key(|&member| self.rank(member));
        best.expect("a group has a member with files")
    }

    pub(super) fn members_with_files(&self) -> impl Iterator<Item = Member<'a>> {
        self.members.iter().copied().filter(|member| !member.sample.lacks_files)
    }

    /// First comes the smallest of those that still fail and fit the title.
    pub(super) fn rank(&self, member: Member<'a>) -> impl Ord + use<> {
        let sample = member.sample;
        let instructions = sample.reduction.as_ref().map(|done| done.case.instructions);
        let work_left = (instructions.is_none(), !sample.is_shrunk());
        let fits_title = member.title() == self.full_title;
        let size = (instructions, sample.steps, sample.bytes);
        (sample.status(), work_left, !fits_title, size, sample.key(), sample.run)
    }

    pub(super) fn signatures(&self) -> BTreeSet<&'a Signature> {
        self.members.iter().map(|member| member.signature).collect()
    }
}

/// All that the runs have of one signature.
#[derive(Default)]
struct Merged<'a> {
    hits: u64,
    originals: BTreeSet<&'a str>,
    samples: Vec<&'a Sample>,
}

/// The outcome does not depend on the order of the runs or of their samples.
pub(super) fn group(runs: &[Run]) -> Vec<Group<'_>> {
    let mut merged: BTreeMap<&Signature, Merged> = BTreeMap::new();
    for bucket in runs.iter().flat_map(|run| &run.buckets) {
        let all = merged.entry(&bucket.signature).or_default();
        all.hits = all.hits.saturating_add(bucket.hits);
        all.originals.extend(bucket.originals.iter().map(String::as_str));
        all.samples.extend(&bucket.samples);
    }
    let mut groups = Vec::new();
    let mut by_cause = Vec::new();
    let mut titles_by_steps = BTreeMap::new();
    for (&signature, Merged { samples, .. }) in &merged {
        let member = |sample| Member { signature, sample };
        let (named_by_steps, others): (Vec<_>, Vec<_>) =
            samples.iter().copied().partition(|sample| sample.naming == Naming::Steps);
        let own_groups = step_kinds::group(signature, named_by_steps).into_iter();
        groups.extend(own_groups.map(|group| Group::new(group.into_iter().map(member).collect())));
        by_cause.extend(others.into_iter().map(member));
        for group in step_kinds::group(signature, samples.clone()) {
            let title = step_kinds::title(signature, group[0]);
            titles_by_steps.extend(group.iter().map(|s| ((s.run, s.key()), title.clone())));
        }
    }

    // In the order in which they were reduced, so that a later sample renames nothing.
    let done_after = |member: &Member| {
        member.sample.reduction.as_ref().map_or(f64::INFINITY, |done| done.done_after)
    };
    by_cause.sort_by_key(|member| (member.sample.key(), member.sample.run));
    by_cause.sort_by(|a, b| done_after(a).total_cmp(&done_after(b)));
    by_cause.into_iter().for_each(|member| join(&mut groups, member));

    for group in &mut groups {
        for &member @ Member { signature, sample } in &group.members {
            let as_grouped = titles_by_steps[&(sample.run, sample.key())].clone();
            let by_steps = step_kinds::title(&signature.as_in_format_1(), sample);
            let titles = [member.title(), by_steps, as_grouped];
            group.other_titles.extend(titles.into_iter().chain([signature.to_string()]));
        }
        for signature in group.signatures() {
            let Merged { hits, originals, samples } = &merged[signature];
            let hits = hits.saturating_add(originals.len() as u64);
            let own = group.members.iter().filter(|member| member.signature == signature);
            let own = Vec::from_iter(own.map(|member| member.sample.repeats.saturating_add(1)));
            let is_shared = own.len() < samples.len();
            let own_hits =
                if is_shared { own.into_iter().fold(0, u64::saturating_add) } else { hits };
            group.hits = group.hits.saturating_add(hits);
            group.own_hits = group.own_hits.saturating_add(own_hits);
        }
    }
    // A later merge may regroup samples whose files an earlier one left behind as duplicates.
    groups.retain(|group| group.members_with_files().next().is_some());
    groups.sort_by_key(|group| group.members[0].signature);
    groups
}

fn join<'a>(groups: &mut Vec<Group<'a>>, member: Member<'a>) {
    let title = member.title();
    let has_title = |group: &Group| group.full_title == title;
    // Likeness does not carry over from one member to the next, or groups would run together.
    let is_alike = |group: &Group| {
        let mut others = group.members.iter().filter(|other| other.signature == member.signature);
        let says_enough = !member.signature.vague || member.sample.cause().is_none();
        member.is_like(group.members[0]) || says_enough && others.any(|&o| member.is_like(o))
    };
    match groups.iter().position(has_title).or_else(|| groups.iter().position(is_alike)) {
        Some(index) => groups[index].members.push(member),
        None => groups.push(Group::new(vec![member])),
    }
}
