//! Finding: testing one variant, and telling the target's failures from our own.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow};

use super::digest::digest;
use super::ledger::Ledger;
use super::originals::{Admitted, Failing, Original};
use super::sample::Origin;
use super::search::{Event, Search};
use super::state::Topic;
use super::target::{Failure, Verdict};
use super::triage::Hit;
use super::{evidence, known};
use crate::Variant;

pub(super) fn test_variant(search: &Search, ledger: &Ledger, position: u64) -> Result<()> {
    let admitted = &search.admission.admitted;
    let number = search.plan.number(position);
    let Admitted { original, fuzzer, .. } = &admitted[(number % admitted.len() as u64) as usize];
    let seed = search.plan.variant_seed(number);
    let attempt = Attempt { search, ledger, position, number, seed, original };
    match without_panic(|| fuzzer.fuzz(seed)) {
        Ok(variant) => attempt.test(&variant),
        Err(error) => attempt.own_fault(&format!("{error:#}"), None),
    }
}

/// Enters the failure of an original, unless an earlier start has.
pub(super) fn enter_original(search: &Search, ledger: &Ledger, index: usize) -> Result<()> {
    let Failing { original, failure } = &search.admission.failing[index];
    let entries = ledger.lock();
    let is_entered = entries.run.bucket(&failure.signature).is_some_and(|bucket| {
        bucket.originals.contains(&original.name) && bucket.samples.iter().any(|s| s.is_current())
    });
    if is_entered {
        return Ok(());
    }
    // On another build it may fail in another way, and then both samples stay.
    let identity = format!("{} {} {}", original.name, failure.signature, entries.run.retests);
    let key = (Origin::Original, digest(identity).into());
    drop(entries);
    let variant = &Variant { module: original.shader.to_bytes(), sequence: Default::default() };
    Hit { key, seed: 0, original, variant, failure }.triage(search, ledger, |entries, is_hit| {
        if is_hit && let Some(bucket) = entries.run.bucket_mut(&failure.signature) {
            bucket.originals.insert(original.name.clone());
        }
    })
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
    fn test(&self, variant: &Variant) -> Result<()> {
        let (target, original) = (self.search.target, self.original);
        match target.test(&variant.module, &original.baseline, target.time_limit)? {
            Verdict::Passed => self.ledger.lock().run.tested.insert(self.position),
            Verdict::Unsupported(reason) => _ = self.tally(Topic::Unsupported, &reason),
            Verdict::Inconclusive(reason) => _ = self.tally(Topic::Inconclusive, &reason),
            Verdict::Unsound(how) => self.own_fault(&how, Some(variant))?,
            Verdict::Failed(failure) => {
                match target.objection(&variant.module, original.baseline.is_for_vulkan) {
                    Ok(None) => self.triage(variant, &failure)?,
                    Ok(Some(objection)) => self.own_fault(&objection, Some(variant))?,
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
        self.search.folder.store_fault(&known::name(&message), &files)
    }

    fn triage(&self, variant: &Variant, failure: &Failure) -> Result<()> {
        let Self { search, ledger, number, seed, original, .. } = *self;
        let hit = Hit { key: (Origin::Variant, number), seed, original, variant, failure };
        hit.triage(search, ledger, |entries, is_hit| {
            entries.run.tested.insert(self.position);
            if is_hit && let Some(bucket) = entries.run.bucket_mut(&failure.signature) {
                bucket.hits = bucket.hits.saturating_add(1);
            }
        })
    }
}

/// A bug of ours in one variant must not end a night's campaign.
fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("the fuzzer panicked")))
}
