//! Confirming: whether a module fails again, in the same way, and how often.

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use super::originals::Original;
use super::sample::Frequency;
use super::signature::{Kind, Signature};
use super::target::{Baseline, Failure, Target, Verdict};

/// A race may show only now and then, so an original gets this many runs before a variant is blamed.
const DETERMINISM_RUNS: usize = 3;
/// A failure that comes this many times in a row is taken to come always.
const STEADY_RUNS: u32 = 5;
const COUNTED_RUNS: u32 = 20;
/// After so many rejections of an original that it used to take, a target is broken.
const REJECTIONS_OF_A_BROKEN_TARGET: usize = 12;
/// A search that misses a failure only ends with a larger module, so it need not try long.
const MOST_TRIES_IN_A_SEARCH: u32 = 4;

/// One signature, on modules that come from one original.
#[derive(Clone, Copy)]
pub(super) struct Case<'a> {
    pub target: &'a Target,
    pub original: &'a Original,
    pub signature: &'a Signature,
    pub standard: Standard,
    /// Whether any failure of the signature's kind will do.
    pub is_loose: bool,
    /// If the failure comes only sometimes.
    pub frequency: Option<Frequency>,
}

/// What a module is held to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standard {
    /// It is a variant.
    Original,
    /// It is reduced, and means something else.
    Itself,
}

/// What bounds a search for a smaller failure.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    pub deadline: Instant,
    /// For one test. While a hang is sought, this is short.
    pub time_limit: Duration,
}

#[derive(Debug)]
pub(super) struct OutOfTime;

impl fmt::Display for OutOfTime {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the time for this finding is up")
    }
}

impl<'a> Case<'a> {
    /// For the variants of `original`.
    pub(super) fn new(
        target: &'a Target,
        original: &'a Original,
        signature: &'a Signature,
    ) -> Self {
        let standard = Standard::Original;
        Self { target, original, signature, standard, is_loose: false, frequency: None }
    }

    /// The failure, if it happens again under the longer time limit.
    pub(super) fn confirm(&self, module: &[u8]) -> Result<Option<Failure>> {
        self.confirm_within(module, self.target.confirming_limit())
    }

    pub(super) fn confirm_within(&self, module: &[u8], limit: Duration) -> Result<Option<Failure>> {
        let failure = self.failure_in_tries(module, limit, Frequency::tries(self.frequency))?;
        let baseline = &self.original.baseline;
        let blames_variant = self.standard == Standard::Original && !baseline.is_original(module);
        if blames_variant
            && failure.as_ref().is_some_and(|f| f.involves_driver() && f.computed.is_some())
        {
            for _ in 0..DETERMINISM_RUNS {
                if !self.target.repeats_original(baseline, limit)? {
                    return Ok(None);
                }
            }
        }
        Ok(failure)
    }

    /// The signatures of two more runs, if both fail in this place and manner, but in other words.
    pub(super) fn other_wordings(&self, module: &[u8]) -> Result<Option<Vec<Signature>>> {
        let own = self.signature;
        let mut others = Vec::new();
        while matches!(own.kind, Kind::Crash | Kind::Rejection) && others.len() < 2 {
            let failure = self.verdict(module, self.target.time_limit)?.failure();
            let is_alike = |other: &Signature| (other.kind, &other.place) == (own.kind, &own.place);
            let Some(other) = failure.map(|it| it.signature).filter(is_alike) else { break };
            others.push(other);
        }
        Ok((others.len() == 2 && others.iter().any(|other| other != own)).then_some(others))
    }

    /// Fails if the target now rejects the original, which it took before. Then no verdict holds.
    pub(super) fn check_target_works(&self) -> Result<()> {
        // Other flags than these were drawn for the original.
        if self.target.choice().is_some_and(|choice| choice.is_drawn) {
            return Ok(());
        }
        let Original { name, shader, baseline, .. } = self.original;
        let (module, mut said) = (shader.to_bytes(), String::new());
        for _ in 0..REJECTIONS_OF_A_BROKEN_TARGET {
            match self.target.test(&module, baseline, self.target.time_limit)?.failure() {
                Some(failure) if failure.signature.kind == Kind::Rejection => {
                    said = failure.signature.to_string();
                }
                _ => return Ok(()),
            }
        }
        bail!("the target has stopped working: it no longer takes the original '{name}' ({said})")
    }

    /// The test of a search. It ends the search with [`OutOfTime`].
    pub(super) fn is_interesting(&self, module: &[u8], allowance: Allowance) -> Result<bool> {
        ensure!(Instant::now() < allowance.deadline, OutOfTime);
        let tries = Frequency::tries(self.frequency).min(MOST_TRIES_IN_A_SEARCH);
        Ok(self.failure_in_tries(module, allowance.time_limit, tries)?.is_some())
    }

    /// How often the module fails, unless it always does. Hangs take too long to count.
    pub(super) fn measure(&self, module: &[u8]) -> Result<Option<Frequency>> {
        if self.signature.kind == Kind::Hang {
            return Ok(None);
        }
        let mut failures = 0;
        for runs in 1..=COUNTED_RUNS {
            let failure = self.failure_in_tries(module, self.target.time_limit, 1)?;
            failures += u32::from(failure.is_some());
            if failures == runs && runs == STEADY_RUNS && self.frequency.is_none() {
                return Ok(None);
            }
        }
        Ok(Some(Frequency { failures, runs: COUNTED_RUNS }).filter(|_| failures < COUNTED_RUNS))
    }

    pub(super) fn verdict(&self, module: &[u8], time_limit: Duration) -> Result<Verdict> {
        if self.standard == Standard::Original {
            return self.target.test(module, &self.original.baseline, time_limit);
        }
        match self.own_baseline(module) {
            Some(own) => self.target.test(module, &own, time_limit),
            None => {
                Ok(Verdict::Inconclusive("the module is undefined, or cannot be run".to_owned()))
            }
        }
    }

    pub(super) fn own_baseline(&self, module: &[u8]) -> Option<Baseline> {
        let Original { baseline, facts, .. } = self.original;
        let given = baseline.inputs.as_ref().map(|inputs| inputs.given().clone());
        let target = self.target.with_given(&given.unwrap_or_default());
        target.own_baseline(self.signature, module, facts, baseline.is_for_vulkan)
    }

    fn failure_in_tries(
        &self,
        module: &[u8],
        limit: Duration,
        tries: u32,
    ) -> Result<Option<Failure>> {
        let is_wanted = |failure: &Failure| match self.is_loose {
            true => failure.signature.kind == self.signature.kind,
            false => self.signature.covers(&failure.signature),
        };
        for _ in 0..tries {
            if let Some(mut failure) = self.verdict(module, limit)?.failure().filter(is_wanted) {
                if self.signature.varies() {
                    let lasting = |said: String| self.signature.quotation(&said).map(str::to_owned);
                    failure.quotation = failure.quotation.and_then(lasting);
                }
                return Ok(Some(failure));
            }
        }
        Ok(None)
    }

    pub(super) fn is_valid(&self, module: &[u8]) -> bool {
        matches!(self.target.objection(module, self.original.baseline.is_for_vulkan), Ok(None))
    }
}
