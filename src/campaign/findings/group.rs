//! A finding: the samples of all runs that have one name.

use std::collections::{BTreeMap, BTreeSet};

use super::{Known, Novelty, Sample, Shrinking, Status};
use crate::campaign::toolchain::Signature;
use crate::system::text::{MAX_CHARACTERS_OF_A_TITLE, shortened, shortened_to};

const ROOM_FOR_A_TRIGGER: usize = 40;

pub(crate) struct Finding<'a> {
    pub name: &'a str,
    /// The best comes first, and is the one that reports show.
    pub samples: Vec<&'a Sample>,
    pub title: String,
}

pub(crate) fn group<'a>(samples: impl IntoIterator<Item = &'a Sample>) -> Vec<Finding<'a>> {
    let samples = Vec::from_iter(samples);
    // A name from an earlier release goes to all samples with its cause, in whichever run they are.
    let kept = samples.iter().filter(|sample| sample.stored_title.is_some());
    let kept = BTreeMap::from_iter(
        kept.filter_map(|it| Some((it.details.cause.as_ref()?.name(), &it.name))),
    );
    let mut by_name: BTreeMap<&str, Vec<&Sample>> = BTreeMap::new();
    for sample in samples {
        by_name.entry(kept.get(&sample.name).unwrap_or(&&sample.name)).or_default().push(sample);
    }
    let mut findings = Vec::from_iter(by_name.into_iter().map(|(name, mut samples)| {
        samples.sort_by_key(|sample| rank(sample));
        let stored = samples.iter().find_map(|sample| sample.stored_title.clone());
        Finding {
            name,
            title: stored.unwrap_or_else(|| shortened(&samples[0].details.title())),
            samples,
        }
    }));
    // Two bugs may trip one assertion, and then their triggers tell them apart.
    let titles = Vec::from_iter(findings.iter().map(|finding| finding.title.clone()));
    for finding in &mut findings {
        let Sample { details, stored_title, .. } = finding.shown();
        let is_shared = titles.iter().filter(|&title| *title == finding.title).count() > 1;
        if is_shared && stored_title.is_none() && !details.title().contains(&details.trigger) {
            let trigger = format!(" [{}]", shortened_to(&details.trigger, ROOM_FOR_A_TRIGGER));
            let room = MAX_CHARACTERS_OF_A_TITLE - trigger.chars().count() - 1;
            finding.title = shortened_to(&details.title(), room) + &trigger;
        }
    }
    findings.sort_by_key(|finding| &finding.shown().details.signature);
    findings
}

/// The best sample is the smallest of those that still fail.
fn rank(sample: &Sample) -> impl Ord {
    let details = &sample.details;
    let instructions = details.reduced.as_ref().map(|reduced| reduced.instructions);
    let work_left = (instructions.is_none(), details.shrinking == Shrinking::Unshrunk);
    let size = (!details.is_finished, instructions, details.steps, details.bytes);
    let standing = (sample.lacks_files, sample.status(), sample.is_damaged, sample.is_audit);
    (details.novelty(), standing, work_left, size, &sample.id)
}

impl<'a> Finding<'a> {
    pub(crate) fn shown(&self) -> &'a Sample {
        self.samples[0]
    }

    pub(crate) fn signatures(&self) -> BTreeSet<&'a Signature> {
        self.samples.iter().flat_map(|sample| sample.signatures()).collect()
    }

    pub(crate) fn hits(&self) -> u64 {
        let originals = BTreeSet::from_iter(self.samples.iter().flat_map(|it| &it.originals));
        self.samples.iter().map(|it| it.hits).fold(originals.len() as u64, u64::saturating_add)
    }

    pub(crate) fn is_muted(&self, known: &Known) -> bool {
        let causes = self.samples.iter().filter_map(|sample| sample.details.cause.as_ref());
        let names = causes.map(|cause| cause.name()).chain([self.name.to_owned()]);
        let titles = self.samples.iter().map(|sample| sample.details.title());
        let signatures = self.signatures().into_iter().map(Signature::to_string);
        let texts = titles.chain(signatures).chain([self.title.clone()]);
        // None is skipped, so that each line learns whether it mutes anything.
        let by_name = names.filter(|name| known.has_name(name)).count();
        by_name + texts.filter_map(|text| known.line_for(&text)).count() > 0
    }

    pub(crate) fn novelty(&self) -> Novelty {
        self.shown().details.novelty()
    }

    /// Whether it counts for the exit status.
    pub(crate) fn is_open(&self, known: &Known) -> bool {
        self.novelty() == Novelty::New
            && self.shown().status() != Status::Fixed
            && !self.is_muted(known)
    }
}
