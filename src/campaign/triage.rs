//! Triage: counting a failure, and keeping it if it may tell something new.

use std::collections::BTreeSet;

use anyhow::Result;

use super::confirming::Case;
use super::evidence::{self, ORIGINAL, VARIANT};
use super::ledger::{Entries, Ledger};
use super::operations::{self, Operations};
use super::originals::Original;
use super::sample::{Key, Naming, Origin, Sample, Shrinking};
use super::search::{Event, Search};
use super::signature::{Kind, Signature};
use super::state::{Bucket, Topic};
use super::step_kinds;
use super::target::{Failure, FileNames, Target};
use crate::Variant;
use crate::ir::Module;

/// Of a signature that several causes may share, this many samples are kept whatever they hold.
const SAMPLES: usize = 3;
const MOST_SAMPLES: usize = 24;

/// The failure of a valid module. A failing original is its own variant, with no steps.
#[derive(Clone, Copy)]
pub(super) struct Hit<'a> {
    /// With its route chosen.
    pub target: &'a Target,
    pub key: Key,
    pub seed: u32,
    pub original: &'a Original,
    pub variant: &'a Variant,
    pub failure: &'a Failure,
}

/// What a failing module holds, to tell whether an earlier sample explains it.
struct Traits {
    kinds: BTreeSet<String>,
    operations: Operations,
    /// One of the user's own shaders, which is too important to be explained away.
    is_original: bool,
}

impl Traits {
    fn is_explained_by(&self, sample: &Sample) -> bool {
        let by_operations =
            || operations::hold(&self.operations, &sample.cause()?.operations).then_some(());
        match sample.steps > 0 && !self.kinds.is_empty() {
            true => sample.is_shrunk() && sample.kinds.is_subset(&self.kinds),
            false => by_operations().is_some(),
        }
    }
}

/// What is to become of a failure.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Keep,
    Count,
    NotReproduced,
    NoRoom,
}

impl Hit<'_> {
    /// `count` enters the hit under its signature, or gets none if it is no failure after all. It is
    /// called once, under the lock that the sample is stored under, so a resumed run counts it once.
    pub(super) fn triage(
        &self,
        search: &Search,
        ledger: &Ledger,
        count: impl FnOnce(&mut Entries, Option<&Signature>),
    ) -> Result<()> {
        let traits = Traits {
            kinds: step_kinds::possible_kinds(&self.variant.sequence.transformation),
            operations: operations::of_module(&Module::from_bytes(&self.variant.module)?),
            is_original: self.key.0 == Origin::Original,
        };
        let fate = self.fate(search, ledger, &traits)?;
        if fate == Fate::NotReproduced
            && let Some(signature) = self.varying_signature(ledger)?
        {
            let hit = Hit { failure: &Failure { signature, ..self.failure.clone() }, ..*self };
            let fate = hit.fate(search, ledger, &traits)?;
            return hit.enter(search, &mut ledger.lock(), (fate, &traits), count);
        }
        self.enter(search, &mut ledger.lock(), (fate, &traits), count)
    }

    fn case(&self) -> Case<'_> {
        Case::new(self.target, self.original, &self.failure.signature)
    }

    fn is_wanted(&self, search: &Search, entries: &Entries, traits: &Traits) -> bool {
        let signature = &self.failure.signature;
        let is_muted = search.known.mutes(&signature.to_string());
        let has_passes = self.target.compiler_with_passes().is_some();
        // An interrupted run tests a module again if it had not been down all the routes.
        let is_kept = |sample: &Sample| sample.key() == self.key;
        let bucket = entries.run.bucket(signature);
        !entries.run.samples().any(is_kept)
            && bucket.is_none_or(|bucket| wants_sample(bucket, traits, is_muted, has_passes))
    }

    fn fate(&self, search: &Search, ledger: &Ledger, traits: &Traits) -> Result<Fate> {
        let signature = &self.failure.signature;
        let entries = ledger.lock();
        if entries.run.bucket(signature).is_none() && !entries.run.has_room() {
            return Ok(Fate::NoRoom);
        }
        if !self.is_wanted(search, &entries, traits) {
            return Ok(Fate::Count);
        }
        drop(entries);
        if self.case().confirm(&self.variant.module)?.is_none() {
            return Ok(Fate::NotReproduced);
        }
        if signature.kind == Kind::Rejection {
            self.case().check_target_works()?;
        }
        Ok(Fate::Keep)
    }

    /// If the failure comes again, but each time in other words.
    fn varying_signature(&self, ledger: &Ledger) -> Result<Option<Signature>> {
        let own = &self.failure.signature;
        let Some(others) = self.case().other_wordings(&self.variant.module)? else {
            return Ok(None);
        };
        let entries = ledger.lock();
        let mut known = entries.run.buckets.iter().map(|bucket| &bucket.signature);
        let shared = own.shared_with(&others);
        let fits = |known: &&Signature| {
            known.varies()
                && known.vague == shared.vague
                && others.iter().all(|it| known.covers(it))
        };
        Ok(Some(known.find(fits).unwrap_or(&shared).clone()))
    }

    fn enter(
        &self,
        search: &Search,
        entries: &mut Entries,
        (fate, traits): (Fate, &Traits),
        count: impl FnOnce(&mut Entries, Option<&Signature>),
    ) -> Result<()> {
        let signature = &self.failure.signature;
        let dismissal = match (fate, signature.kind) {
            (Fate::Keep | Fate::Count, _) => None,
            (Fate::NoRoom, _) => {
                Some((Topic::Inconclusive, "there are too many signatures to keep more".to_owned()))
            }
            (Fate::NotReproduced, Kind::Hang) => Some((
                Topic::NotReproduced,
                "slow, but no hang under the longer time limit".to_owned(),
            )),
            (Fate::NotReproduced, _) => Some((Topic::NotReproduced, signature.to_string())),
        };
        if let Some((topic, message)) = dismissal {
            entries.run.tally(topic, &message, (&self.original.name, self.seed));
            count(entries, None);
            return Ok(());
        }
        // Another worker may have been quicker.
        if fate == Fate::Keep && self.is_wanted(search, entries, traits) {
            self.keep(search, entries, None)?;
        } else if let Some(bucket) = entries.run.bucket_mut(signature) {
            let mut current = bucket.samples.iter_mut().filter(|sample| sample.is_current());
            if let Some(sample) = current.find(|sample| traits.is_explained_by(sample)) {
                sample.repeats = sample.repeats.saturating_add(1);
            }
        }
        count(entries, Some(signature));
        Ok(())
    }

    /// Stores a failure that has been confirmed.
    pub(super) fn keep(
        &self,
        search: &Search,
        entries: &mut Entries,
        suspect: Option<String>,
    ) -> Result<()> {
        let Self { original, variant, failure, .. } = *self;
        let new = Sample { suspect, ..self.sample(entries) };
        let signature = &failure.signature;
        let Some(bucket) = entries.run.bucket_mut(signature) else { return Ok(()) };
        search.folder.store(&new, &evidence::basic(original, variant, &failure.log)?)?;
        if !bucket.samples.iter().any(Sample::is_current)
            && !search.known.mutes(&signature.to_string())
        {
            (search.on_event)(Event::Found(signature));
        }
        bucket.samples.push(new);
        entries.samples_changed = true;
        Ok(())
    }

    fn sample(&self, entries: &Entries) -> Sample {
        let Self { target, key: (origin, number), seed, original, variant, failure } = *self;
        let steps = variant.sequence.transformation.len();
        let names = FileNames { tested: VARIANT, reference: (steps > 0).then_some(ORIGINAL) };
        let is_for_vulkan = original.baseline.is_for_vulkan;
        Sample {
            run: entries.run.id,
            number,
            origin,
            shader: original.name.clone(),
            seed,
            choice: target.choice().cloned(),
            found_after: entries.seconds(),
            stage: Shrinking::Unshrunk,
            steps,
            bytes: variant.module.len(),
            kinds: BTreeSet::new(),
            reproduction: target.reproduction(failure, names, &variant.module, is_for_vulkan),
            versions: entries.run.versions.clone(),
            naming: Naming::Cause,
            suspect: None,
            repeats: 0,
            frequency: None,
            reduction: None,
            is_cut_short: false,
            lacks_files: false,
            retest: None,
        }
    }
}

/// Whether a failure with these traits is worth confirming and keeping.
fn wants_sample(bucket: &Bucket, traits: &Traits, is_muted: bool, has_passes: bool) -> bool {
    // Leads have a budget of their own, and are too many to explain a whole module.
    let is_rival = |sample: &&Sample| sample.is_current() && sample.suspect.is_none();
    let samples = Vec::from_iter(bucket.samples.iter().filter(is_rival));
    let can_be_split = (bucket.signature.vague || has_passes) && !is_muted;
    let usual = if can_be_split && bucket.signature.kind != Kind::Hang { SAMPLES } else { 1 };
    if samples.len() < usual || traits.is_original && can_be_split && samples.len() < MOST_SAMPLES {
        return true;
    }
    // A module that lacks what each known bug needs must show another one.
    let waiting = samples.iter().filter(|sample| !sample.is_shrunk()).count();
    let most = if bucket.signature.kind == Kind::Hang { SAMPLES } else { MOST_SAMPLES };
    let has_room = samples.len() < most && waiting < usual;
    can_be_split && has_room && !samples.iter().any(|sample| traits.is_explained_by(sample))
}
