//! Finding: testing one variant, and keeping its failure if that tells something new.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow};

use super::confirming::Case;
use super::ledger::Ledger;
use super::originals::Original;
use super::schedule::wants_sample;
use super::search::{Event, Search};
use super::signature::Kind;
use super::state::{Run, Sample, Shrinking, Topic};
use super::target::{Failure, Verdict};
use super::{evidence, groups};
use crate::Variant;

pub(super) fn test_variant(search: &Search, ledger: &Ledger, position: u64) -> Result<()> {
    let originals = &search.admission.originals;
    let number = search.plan.number(position);
    let original = &originals[(number % originals.len() as u64) as usize];
    let seed = search.plan.variant_seed(number);
    Attempt { search, ledger, position, number, seed, original }.run()
}

/// One variant on its way through the tests.
struct Attempt<'a> {
    search: &'a Search<'a>,
    ledger: &'a Ledger,
    position: u64,
    number: u64,
    seed: u32,
    original: &'a Original,
}

impl Attempt<'_> {
    /// Every path records its outcome and the position together, so a resumed run counts it once.
    fn run(&self) -> Result<()> {
        let (target, original) = (self.search.target, self.original);
        let variant = match without_panic(|| original.fuzzer.fuzz(self.seed)) {
            Ok(variant) => variant,
            Err(error) => return self.own_fault(&format!("{error:#}"), None),
        };
        match target.test(&variant.module, &original.baseline, target.time_limit)? {
            Verdict::Passed => self.ledger.lock().run.tested.insert(self.position),
            Verdict::Unsupported(reason) => _ = self.tally(Topic::Unsupported, &reason),
            Verdict::Inconclusive(reason) => _ = self.tally(Topic::Inconclusive, &reason),
            Verdict::Failed(failure) => {
                match target.objection(&variant.module, original.baseline.is_for_vulkan) {
                    Ok(None) => self.triage(&variant, &failure)?,
                    Ok(Some(objection)) => self.own_fault(&objection, Some(&variant))?,
                    Err(error) => _ = self.tally(Topic::Inconclusive, &error.to_string()),
                }
            }
        }
        Ok(())
    }

    fn tally(&self, topic: Topic, message: &str) -> Option<String> {
        let run = &mut self.ledger.lock().run;
        run.tested.insert(self.position);
        run.tally(topic, message, (&self.original.name, self.seed))
    }

    fn own_fault(&self, cause: &str, variant: Option<&Variant>) -> Result<()> {
        let Some(message) = self.tally(Topic::OwnFault, cause) else { return Ok(()) };
        let Self { original, seed, .. } = self;
        (self.search.on_event)(Event::OwnFault(&format!(
            "'{}' with seed {seed}: {message}",
            original.name
        )));
        let Some(variant) = variant else { return Ok(()) };
        let files = evidence::basic(original, variant, cause)?;
        self.search.folder.store_fault(&groups::name(&message), &files)
    }

    /// Counts the failure of a valid variant, and keeps it if it is wanted and reproduces.
    fn triage(&self, variant: &Variant, failure: &Failure) -> Result<()> {
        let Search { target, known, folder, on_event, .. } = *self.search;
        let (signature, original) = (&failure.signature, self.original);
        let kinds = groups::possible_kinds(&variant.sequence.transformation);
        let is_muted = known.mutes(&signature.to_string());
        let is_wanted = |run: &mut Run| {
            run.bucket_mut(signature).map(|bucket| wants_sample(bucket, &kinds, is_muted))
        };
        let Some(was_wanted) = is_wanted(&mut self.ledger.lock().run) else {
            self.tally(Topic::Inconclusive, "there are too many signatures to keep more");
            return Ok(());
        };
        if was_wanted && (Case { target, original, signature }).confirm(&variant.module)?.is_none()
        {
            let message = match signature.kind {
                Kind::Hang => "slow, but no hang under the longer time limit".to_owned(),
                _ => signature.to_string(),
            };
            self.tally(Topic::NotReproduced, &message);
            return Ok(());
        }

        let mut entries = self.ledger.lock();
        let mut sample = None;
        // Another worker may have been quicker.
        if was_wanted && is_wanted(&mut entries.run) == Some(true) {
            let new = Sample {
                run: entries.run.id,
                number: self.number,
                shader: original.name.clone(),
                seed: self.seed,
                found_after: entries.seconds(),
                stage: Shrinking::Unshrunk,
                steps: variant.sequence.transformation.len(),
                bytes: variant.module.len(),
                kinds: BTreeSet::new(),
                reproduction: target.reproduction(
                    signature.kind,
                    &variant.module,
                    &original.baseline,
                ),
                versions: entries.run.versions.clone(),
            };
            folder.store(&new, &evidence::basic(original, variant, &failure.log)?)?;
            entries.samples_changed = true;
            sample = Some(new);
        }
        entries.run.tested.insert(self.position);
        if let Some(bucket) = entries.run.bucket_mut(signature) {
            if bucket.samples.is_empty() && sample.is_some() && !is_muted {
                on_event(Event::Found(signature));
            }
            bucket.hits = bucket.hits.saturating_add(1);
            bucket.samples.extend(sample);
        }
        Ok(())
    }
}

/// A bug of ours in one variant must not end a night's campaign.
fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("the fuzzer panicked")))
}
