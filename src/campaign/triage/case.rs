//! Running modules in search of one failure.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;

use crate::campaign::corpus::Original;
use crate::campaign::findings::{Frequency, symptom};
use crate::campaign::toolchain::{
    Asking, Baseline, Failure, Kind, OnBase, Signature, Target, Verdict, Witness,
};
use crate::interpreter::{Seen, observe};
use crate::ir::{Id, Module};
use crate::scene::Inputs;

/// A race may show only now and then, so an original gets this many runs before a variant is blamed.
const DETERMINISM_RUNS: usize = 3;
/// A failure that comes this many times in a row is taken to come always.
const STEADY_RUNS: u32 = 5;
const COUNTED_RUNS: u32 = 20;
/// A search that misses a failure only ends with a larger module, so it need not try long.
const MOST_TRIES_IN_A_SEARCH: u32 = 4;
/// While a hang is sought, a test that takes this many times as long as the original's is one.
const SLOWDOWN_OF_A_HANG: u32 = 20;
const SHORTEST_HANG: Duration = Duration::from_millis(250);
/// A call that runs into its time limit counts as this many.
const CALLS_OF_A_HANG: u64 = 10;

/// It counts calls and not seconds, so that a seed gives the same findings on any machine.
pub(crate) struct Budget {
    calls: AtomicU64,
    /// How long the target takes for a module like this one.
    usual_time: Option<Duration>,
    /// Only the end of `--time` sets one.
    deadline: Option<Instant>,
}

/// The error that ends a search early.
#[derive(Debug)]
pub(crate) struct OutOfBudget;

impl fmt::Display for OutOfBudget {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the budget for this finding is spent")
    }
}

impl Budget {
    pub(crate) fn new(usual_time: Option<Duration>, deadline: Option<Instant>) -> Self {
        Self { calls: AtomicU64::new(0), usual_time, deadline }
    }

    pub(crate) fn calls(&self) -> u64 {
        self.calls.load(Relaxed)
    }

    pub(crate) fn is_overdue(&self) -> bool {
        self.deadline.is_some_and(|deadline| crate::system::clock::now() >= deadline)
    }
}

/// One signature on one target, for modules that come from one original.
#[derive(Clone)]
pub(crate) struct Case<'a> {
    /// The target with all its checks, and without those that cannot show this failure.
    pub whole: Target,
    pub target: Target,
    pub original: &'a Original,
    pub signature: Signature,
    pub standard: Standard,
    /// It is absent if the failure comes every time.
    pub frequency: Option<Frequency>,
    /// With a base, a failure counts only if the base does at least so well.
    pub least_on_base: OnBase,
    pub budget: &'a Budget,
}

/// What a module is held to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Standard {
    /// It is a variant.
    Original,
    /// It has been cut down or edited, and means something else.
    Itself,
}

impl<'a> Case<'a> {
    /// A case for the variants of `original`.
    pub(crate) fn new(
        target: &Target,
        original: &'a Original,
        signature: &Signature,
        budget: &'a Budget,
    ) -> Self {
        let (whole, target, signature) =
            (target.clone(), target.narrowed(signature), signature.clone());
        let (standard, least_on_base) = (Standard::Original, OnBase::FailsOtherwise);
        Self {
            whole,
            target,
            original,
            signature,
            standard,
            frequency: None,
            least_on_base,
            budget,
        }
    }

    pub(crate) fn on(&self, target: &Target, signature: &Signature) -> Self {
        let Self { original, standard, frequency, least_on_base, budget, .. } = *self;
        Self {
            standard,
            frequency,
            least_on_base,
            ..Self::new(target, original, signature, budget)
        }
    }

    pub(crate) fn held_to(&self, standard: Standard) -> Self {
        Self { standard, ..self.clone() }
    }

    pub(crate) fn asking(&self, asking: Asking) -> Self {
        Self {
            whole: self.whole.asking(asking),
            target: self.target.asking(asking),
            ..self.clone()
        }
    }

    /// For a search. A failure that comes only sometimes must get each of its tries.
    pub(crate) fn remembering(&self) -> Self {
        match self.frequency {
            None => Self { target: self.target.remembering(), ..self.clone() },
            Some(_) => self.clone(),
        }
    }

    /// If the base has passed the module, a search from it keeps to failures that the base passes too.
    pub(crate) fn beside(self, on_base: Option<OnBase>) -> Self {
        Self { least_on_base: on_base.unwrap_or(self.least_on_base), ..self }
    }

    pub(crate) fn needs_defined_module(&self) -> bool {
        self.target.needs_defined_module(&self.signature)
    }

    /// The time limit of one call in a search. It is short while a hang is sought.
    pub(crate) fn patience(&self) -> Duration {
        let limit = self.target.checks.time_limit;
        match self.budget.usual_time {
            Some(usual) if self.signature.kind == Kind::Hang => {
                (usual * SLOWDOWN_OF_A_HANG).max(SHORTEST_HANG).min(limit)
            }
            _ => limit,
        }
    }

    pub(crate) fn verdict(&self, module: &[u8], time_limit: Duration) -> Result<Verdict> {
        let own = self.own_baseline(module)?;
        if self.needs_defined_module() && own.as_ref().is_some_and(|own| !own.is_defined()) {
            return Ok(Verdict::no_answer("the module is undefined, or cannot be run"));
        }
        let baseline = own.as_ref().unwrap_or(&self.original.baseline);
        let verdict = self.target.test(module, baseline, time_limit)?;
        let is_hang = matches!(&verdict, Verdict::Failed(it) if it.signature.kind == Kind::Hang);
        self.budget.calls.fetch_add(if is_hang { CALLS_OF_A_HANG } else { 1 }, Relaxed);
        if let Verdict::Failed(failure) = &verdict
            && self.least_on_base > OnBase::FailsAlike
            && let Some(on_base) = self.target.ask_base((module, baseline), failure, time_limit)?
            && on_base < self.least_on_base
        {
            // No search must follow an old failure. This is evidence of nothing, so it has no judge.
            return Ok(Verdict::Passed(Vec::new()));
        }
        Ok(verdict)
    }

    /// How the base does at its worst on a module that has given `failure`, if there is a base. An old
    /// bug may show only now and then, so it must pass several times.
    pub(crate) fn on_base(&self, module: &[u8], failure: &Failure) -> Result<Option<OnBase>> {
        let Some(_) = self.target.on_base() else { return Ok(None) };
        let own = self.own_baseline(module)?;
        let (baseline, mut worst) = (own.as_ref().unwrap_or(&self.original.baseline), None);
        let counted = self.frequency.map_or(STEADY_RUNS, |_| COUNTED_RUNS);
        for _ in 0..Frequency::tries(self.frequency).max(counted) {
            worst =
                self.target.ask_base((module, baseline), failure, self.target.checks.time_limit)?;
            if worst != Some(OnBase::Passes) {
                break;
            }
        }
        Ok(worst)
    }

    /// `None` for a module that is held to the original.
    pub(crate) fn own_baseline(&self, module: &[u8]) -> Result<Option<Baseline>> {
        if self.standard == Standard::Original {
            return Ok(None);
        }
        let Original { facts, baseline, .. } = self.original;
        Ok(Some(self.target.own_baseline(&Module::from_bytes(module)?, facts, baseline)))
    }

    /// What each value of a module holds when it runs, if the failure depends on that.
    pub(crate) fn values_in(&self, module: &Module) -> FxHashMap<Id, Seen> {
        if !self.needs_defined_module() {
            return FxHashMap::default();
        }
        let settings = self.target.settings_like(&self.original.baseline);
        let inputs = Inputs::derive(module, &self.original.facts, &settings);
        inputs
            .map(|inputs| observe(module, &inputs, self.original.baseline.step_limit()))
            .unwrap_or_default()
    }

    pub(crate) fn is_valid(&self, module: &[u8]) -> bool {
        matches!(self.target.checks.objection(module, self.original.baseline.rules), Ok(None))
    }

    /// The failure, if it comes again within this time limit.
    pub(crate) fn confirm(&self, module: &[u8], limit: Duration) -> Result<Option<Failure>> {
        let failure = self.failure_in_tries(module, limit, Frequency::tries(self.frequency))?;
        let baseline = &self.original.baseline;
        let blames_variant = self.standard == Standard::Original && !baseline.is_original(module);
        // Where the interpreter is the judge, it does not matter what the driver makes of the original.
        if blames_variant
            && failure
                .as_ref()
                .is_some_and(|it| it.witness == Witness::Driver && it.computed.is_some())
            && baseline.driven.is_some()
        {
            for _ in 0..DETERMINISM_RUNS {
                if !self.target.repeats_original(baseline, limit)? {
                    return Ok(None);
                }
            }
        }
        Ok(failure)
    }

    /// The test of a search. It ends the search with [`OutOfBudget`] at the call `last`.
    pub(crate) fn is_interesting(&self, module: &[u8], last: u64) -> Result<bool> {
        ensure!(!self.budget.is_overdue() && self.budget.calls() < last, OutOfBudget);
        let tries = Frequency::tries(self.frequency).min(MOST_TRIES_IN_A_SEARCH);
        Ok(self.failure_in_tries(module, self.patience(), tries)?.is_some())
    }

    /// Runs an edited module. The experiment shows nothing, and gives `None`, if the edit has made the
    /// module invalid or undefined. Otherwise it gives the failure if one like this case's is left.
    pub(crate) fn experiment(&self, edited: &Module) -> Result<Option<Option<Failure>>> {
        let module = edited.to_bytes();
        if crate::Shader::load(&module).is_err() {
            return Ok(None);
        }
        let is_like = |other: &Signature| {
            self.signature.covers(other)
                || symptom(other) == symptom(&self.signature)
                || [other.kind, self.signature.kind] == [Kind::InvalidOutput; 2]
        };
        for _ in 0..Frequency::tries(self.frequency) {
            match self.verdict(&module, self.patience())? {
                Verdict::Failed(_) if !self.is_valid(&module) => return Ok(None),
                Verdict::Failed(failure) if is_like(&failure.signature) => {
                    return Ok(Some(Some(*failure)));
                }
                Verdict::Failed(_) | Verdict::Passed(_) => {}
                Verdict::Skipped(_) | Verdict::NoAnswer { .. } => return Ok(None),
            }
        }
        Ok(Some(None))
    }

    /// The signatures of two more runs, if both fail in this place and manner, but in other words.
    pub(super) fn other_wordings(&self, module: &[u8]) -> Result<Option<Vec<Signature>>> {
        let own = &self.signature;
        let mut others = Vec::new();
        while matches!(own.kind, Kind::Crash | Kind::Rejection) && others.len() < 2 {
            let failure = self.verdict(module, self.target.checks.time_limit)?.failure();
            let is_alike = |other: &Signature| (other.kind, &other.place) == (own.kind, &own.place);
            let Some(other) = failure.map(|it| it.signature).filter(is_alike) else { break };
            others.push(other);
        }
        Ok((others.len() == 2 && others.iter().any(|other| other != own)).then_some(others))
    }

    /// How often the module fails, unless it always does. Hangs take too long to count.
    pub(crate) fn measure(&self, module: &[u8]) -> Result<Option<Frequency>> {
        if self.signature.kind == Kind::Hang {
            return Ok(None);
        }
        let mut failures = 0;
        for runs in 1..=COUNTED_RUNS {
            failures += u32::from(self.failure_in_tries(module, self.patience(), 1)?.is_some());
            if failures == runs && runs == STEADY_RUNS && self.frequency.is_none() {
                return Ok(None);
            }
        }
        Ok((failures < COUNTED_RUNS).then_some(Frequency { failures, runs: COUNTED_RUNS }))
    }

    fn failure_in_tries(
        &self,
        module: &[u8],
        limit: Duration,
        tries: u32,
    ) -> Result<Option<Failure>> {
        for _ in 0..tries {
            let failure = self.verdict(module, limit)?.failure();
            if let Some(mut failure) = failure.filter(|it| self.signature.covers(&it.signature)) {
                if self.signature.varies() {
                    let lasting = |said: String| self.signature.quotation(&said).map(str::to_owned);
                    failure.quotation = failure.quotation.and_then(lasting);
                }
                return Ok(Some(failure));
            }
        }
        Ok(None)
    }
}
