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
use super::signature::Kind;
use super::state::{Bucket, Topic};
use super::step_kinds;
use super::target::{Failure, FileNames};
use crate::Variant;
use crate::ir::Module;

/// Of a signature that several causes may share, this many samples are kept whatever they hold.
const SAMPLES: usize = 3;
const MOST_SAMPLES: usize = 24;

/// The failure of a valid module. A failing original is its own variant, with no steps.
pub(super) struct Hit<'a> {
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

impl Hit<'_> {
    /// `count` enters the hit in its bucket, or gets none if it is no failure after all. It is
    /// called once, under the lock that the sample is stored under, so a resumed run counts it once.
    pub(super) fn triage(
        &self,
        search: &Search,
        ledger: &Ledger,
        count: impl FnOnce(&mut Entries, bool),
    ) -> Result<()> {
        let Self { original, variant, failure, .. } = *self;
        let signature = &failure.signature;
        let traits = Traits {
            kinds: step_kinds::possible_kinds(&variant.sequence.transformation),
            operations: operations::of_module(&Module::from_bytes(&variant.module)?),
            is_original: self.key.0 == Origin::Original,
        };
        let is_muted = search.known.mutes(&signature.to_string());
        let is_wanted =
            |bucket: &Bucket| wants_sample(bucket, &traits, is_muted, search.pipeline.is_some());
        let was_wanted = ledger.lock().run.bucket_mut(signature).map(|bucket| is_wanted(bucket));
        let dismissal = match was_wanted {
            None => {
                Some((Topic::Inconclusive, "there are too many signatures to keep more".to_owned()))
            }
            Some(true)
                if Case::new(search.target, original, signature)
                    .confirm(&variant.module)?
                    .is_none() =>
            {
                Some((
                    Topic::NotReproduced,
                    match signature.kind {
                        Kind::Hang => "slow, but no hang under the longer time limit".to_owned(),
                        _ => signature.to_string(),
                    },
                ))
            }
            Some(_) => None,
        };

        let entries = &mut *ledger.lock();
        if let Some((topic, message)) = dismissal {
            entries.run.tally(topic, &message, (&original.name, self.seed));
            count(entries, false);
            return Ok(());
        }
        let Some(bucket) = entries.run.bucket_mut(signature) else { return Ok(()) };
        // Another worker may have been quicker.
        if was_wanted == Some(true) && is_wanted(bucket) {
            self.keep(search, entries, None)?;
        } else {
            let mut current = bucket.samples.iter_mut().filter(|sample| sample.is_current());
            if let Some(sample) = current.find(|sample| traits.is_explained_by(sample)) {
                sample.repeats = sample.repeats.saturating_add(1);
            }
        }
        count(entries, true);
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
        let new = Sample { suspect, ..self.sample(search, entries) };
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

    fn sample(&self, search: &Search, entries: &Entries) -> Sample {
        let Self { key: (origin, number), seed, original, variant, failure } = *self;
        let steps = variant.sequence.transformation.len();
        let names = FileNames { tested: VARIANT, reference: (steps > 0).then_some(ORIGINAL) };
        let is_for_vulkan = original.baseline.is_for_vulkan;
        Sample {
            run: entries.run.id,
            number,
            origin,
            shader: original.name.clone(),
            seed,
            found_after: entries.seconds(),
            stage: Shrinking::Unshrunk,
            steps,
            bytes: variant.module.len(),
            kinds: BTreeSet::new(),
            reproduction: search.target.reproduction(
                failure,
                names,
                &variant.module,
                is_for_vulkan,
            ),
            versions: entries.run.versions.clone(),
            naming: Naming::Cause,
            suspect: None,
            repeats: 0,
            frequency: None,
            reduction: None,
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
