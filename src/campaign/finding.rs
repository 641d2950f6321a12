//! Finding: testing one module, and telling the target's failures from our own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::digest::digest;
use super::features::Features;
use super::generated::{self, Subject};
use super::ledger::{Entries, Ledger};
use super::originals::Original;
use super::sample::{Origin, Sample};
use super::search::{Event, Search};
use super::signature::{Kind, Signature, first_line};
use super::state::Topic;
use super::target::{Choice, Failure, Lane, Target, Verdict};
use super::triage::Hit;
use super::{evidence, known};
use crate::Variant;

/// Once a hang has been found, a test gets this many times as long as its original took.
const PATIENCE_AFTER_A_HANG: u32 = 50;
const LEAST_PATIENCE: Duration = Duration::from_secs(1);

pub(super) fn test(search: &Search, ledger: &Ledger, position: u64) -> Result<()> {
    let number = search.plan.number(position);
    let seed = search.plan.variant_seed(number);
    let attempt = Attempt {
        search,
        ledger,
        target: search.target,
        features: None,
        position: Some(position),
        number,
        test_number: number,
        seed,
        shader: generated::NAME,
    };
    if search.plan.generates
        && let Subject::Program { is_fuzzed } = generated::subject(number)
    {
        generated::test_program(&attempt, is_fuzzed)?;
    } else {
        let (shader, original) = search.admission.original(number, search.target);
        let attempt = Attempt { shader, ..attempt };
        match original {
            Ok(original) => attempt.test_variant(&original, search.admission.lanes(number))?,
            Err(reason) => attempt.tally(Topic::Inconclusive, &format!("{reason:#}"))?,
        }
    }
    ledger.lock().run.tested.insert(position);
    Ok(())
}

/// Enters the failure of an original, unless an earlier start has.
pub(super) fn enter_original(search: &Search, ledger: &Ledger, index: usize) -> Result<()> {
    let (admission, failing) = (search.admission, &search.admission.failing[index]);
    let (original, failure) =
        (&*admission.failing_original(failing, search.target)?, &failing.failure);
    let entries = ledger.lock();
    if entries.run.has_entered(&failure.signature, &original.name) {
        return Ok(());
    }
    // On another build it may fail in another way, and then both samples stay.
    let identity = format!("{} {} {}", original.name, failure.signature, entries.run.retests);
    let key = (Origin::Original, digest(identity).into());
    drop(entries);
    let variant = &original.as_variant();
    let target = &search.target.repeating(failing.choice.as_ref())?;
    let hit = Hit { target, key, seed: 0, original, variant, failure };
    hit.triage(search, ledger, |entries, signature| {
        if let Some(bucket) = signature.and_then(|signature| entries.run.bucket_mut(signature)) {
            bucket.originals.insert(original.name.clone());
        }
    })
}

/// One position of the campaign on its way through the tests. Every path records its outcome and
/// the position together, so a resumed run counts it once.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'a> {
    pub search: &'a Search<'a>,
    pub ledger: &'a Ledger,
    /// The search's, or one of its routes together with what the module needs.
    pub target: &'a Target,
    pub features: Option<&'a Features>,
    /// None on a route, as the position is done only after the last one.
    pub position: Option<u64>,
    /// Of the variant, and of its test on this route.
    pub number: u64,
    pub test_number: u64,
    pub seed: u32,
    pub shader: &'a str,
}

impl Attempt<'_> {
    pub(super) fn test_variant(&self, original: &Original, lanes: &[Lane]) -> Result<()> {
        let restraint = self.restraint(lanes);
        match without_panic(|| self.search.admission.fuzz(&original.shader, self.seed, &restraint))
        {
            Ok(variant) => self.on_each_route(&variant.module, lanes, |attempt, _| {
                attempt.conclude(original, &variant, attempt.verdict(original, &variant)?)
            }),
            Err(error) => self.own_fault(&format!("{error:#}"), None),
        }
    }

    pub(super) fn verdict(&self, original: &Original, variant: &Variant) -> Result<Verdict> {
        let verdict = self.target.test(&variant.module, &original.baseline, self.time_limit())?;
        self.score(&verdict, variant.sequence.transformation.is_empty());
        Ok(verdict)
    }

    /// A hang that is frequent must not take all the time. A new one still gets the longer limit.
    fn time_limit(&self) -> Duration {
        let Search { target, admission, .. } = self.search;
        let entries = self.ledger.lock();
        let hangs = entries.run.buckets.iter().filter(|bucket| bucket.signature.kind == Kind::Hang);
        let route = |choice: &Choice| choice.route.clone();
        let is_ours =
            |it: &Sample| it.choice.as_ref().map(route) == self.target.choice().map(route);
        let is_known = hangs.flat_map(|it| &it.samples).any(|it| it.is_current() && is_ours(it));
        let usual =
            (is_known && self.search.is_steering()).then(|| admission.test_time(self.shader));
        let patience =
            usual.flatten().map(|usual| (usual * PATIENCE_AFTER_A_HANG).max(LEAST_PATIENCE));
        patience.unwrap_or(Duration::MAX).min(target.time_limit)
    }

    pub(super) fn conclude(
        &self,
        original: &Original,
        variant: &Variant,
        verdict: Verdict,
    ) -> Result<()> {
        match verdict {
            Verdict::Passed => {
                self.count_hit(&mut self.ledger.lock(), None);
                Ok(())
            }
            Verdict::Unsupported(reason) => self.tally(Topic::Unsupported, &reason),
            Verdict::Inconclusive(reason) => self.tally(Topic::Inconclusive, &reason),
            Verdict::Unsound(how) => self.own_fault(&how, Some((original, variant))),
            Verdict::Failed(failure) => self.triage(original, variant, &failure),
        }
    }

    pub(super) fn tally(&self, topic: Topic, message: &str) -> Result<()> {
        self.tally_if_new(topic, message);
        Ok(())
    }

    fn tally_if_new(&self, topic: Topic, message: &str) -> Option<String> {
        let run = &mut self.ledger.lock().run;
        self.position.into_iter().for_each(|position| run.tested.insert(position));
        let line = match self.target.choice().filter(|_| topic != Topic::OwnFault) {
            Some(choice) => format!("{}: {}", choice.route, first_line(message)),
            None => first_line(message),
        };
        run.tally_line(topic, line, (self.shader, self.seed))
    }

    pub(super) fn own_fault(
        &self,
        cause: &str,
        modules: Option<(&Original, &Variant)>,
    ) -> Result<()> {
        let Some(message) = self.tally_if_new(Topic::OwnFault, cause) else { return Ok(()) };
        let Self { shader, seed, .. } = self;
        (self.search.on_event)(Event::OwnFault(&format!("'{shader}' with seed {seed}: {message}")));
        let Some((original, variant)) = modules else { return Ok(()) };
        let files = evidence::basic(original, variant, cause)?;
        self.search.folder.store_fault(&known::name(&message), &files)
    }

    /// If not, the position is done with.
    pub(super) fn is_valid(&self, original: &Original, variant: &Variant) -> Result<bool> {
        match self.search.target.objection(&variant.module, original.baseline.is_for_vulkan) {
            Ok(None) => return Ok(true),
            Ok(Some(objection)) => self.own_fault(&objection, Some((original, variant)))?,
            Err(error) => self.tally(Topic::Inconclusive, &error.to_string())?,
        }
        Ok(false)
    }

    pub(super) fn triage(
        &self,
        original: &Original,
        variant: &Variant,
        failure: &Failure,
    ) -> Result<()> {
        let Self { search, ledger, target, test_number, seed, .. } = *self;
        if !self.is_valid(original, variant)? {
            return Ok(());
        }
        let key = (Origin::Variant, test_number);
        let hit = Hit { target, key, seed, original, variant, failure };
        hit.triage(search, ledger, |entries, signature| self.count_hit(entries, signature))
    }

    pub(super) fn count_hit(&self, entries: &mut Entries, signature: Option<&Signature>) {
        self.position.into_iter().for_each(|position| entries.run.tested.insert(position));
        if let Some(bucket) = signature.and_then(|signature| entries.run.bucket_mut(signature)) {
            bucket.hits = bucket.hits.saturating_add(1);
        }
    }
}

/// A bug of ours in one variant must not end a night's campaign.
pub(super) fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("the fuzzer panicked")))
}
