//! The one place that runs the test. It remembers every verdict, and the best candidate.

use std::hash::{DefaultHasher, Hasher as _};
use std::sync::OnceLock;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::candidate::{Candidate, Role, Step};
use super::{Hooks, NotInteresting, ShrinkOptions};
use crate::analysis::verify;
use crate::parallel::for_each_in_parallel;
use crate::proto::TransformationSequence;
use crate::shader::{Shader, Variant};

/// Why the search ends early.
pub(super) enum Halt {
    StepLimit,
    Failed(anyhow::Error),
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(error)
    }
}

type Digest = u64;

fn digest(module: &[u8]) -> Digest {
    let mut hasher = DefaultHasher::new();
    hasher.write(module);
    hasher.finish()
}

#[derive(Clone)]
struct Accepted {
    steps: Vec<Step>,
    module: Vec<u8>,
}

impl Accepted {
    fn variant(&self) -> Variant {
        let transformation = self.steps.iter().map(|step| (*step.message).clone()).collect();
        Variant { module: self.module.clone(), sequence: TransformationSequence { transformation } }
    }
}

pub(super) struct Judge<'a, 'h> {
    pub shader: &'a Shader,
    options: &'a ShrinkOptions,
    hooks: Hooks<'h>,
    verdicts: FxHashMap<Digest, bool>,
    /// The modules that the search has asked about. Unlike `verdicts`, this does not depend on
    /// how far ahead tests have run, so the step limit counts these.
    attempts: FxHashSet<Digest>,
    validates_each: bool,
    start: Accepted,
    best: Accepted,
}

impl<'a, 'h> Judge<'a, 'h> {
    pub(super) fn start(
        shader: &'a Shader,
        start: Candidate,
        options: &'a ShrinkOptions,
        hooks: Hooks<'h>,
    ) -> Result<Self> {
        let start = Accepted { module: start.module.to_bytes(), steps: start.steps };
        anyhow::ensure!((hooks.is_interesting)(&start.module)?, NotInteresting);
        (hooks.on_best)(&start.variant())?;
        let key = digest(&start.module);
        let (verdicts, attempts) =
            (FxHashMap::from_iter([(key, true)]), FxHashSet::from_iter([key]));
        let best = start.clone();
        Ok(Self { shader, options, hooks, verdicts, attempts, validates_each: false, start, best })
    }

    pub(super) fn best(&self) -> &[Step] {
        &self.best.steps
    }

    pub(super) fn into_best(self) -> Variant {
        self.best.variant()
    }

    pub(super) fn assign(&mut self, origin: usize, role: Role) {
        self.best.steps.iter_mut().filter(|step| step.origin == origin).for_each(|s| s.role = role);
    }

    /// Makes `candidate` the best if it is interesting.
    ///
    /// Spare jobs test the first of `upcoming`, the candidates likely to be offered next. That
    /// only fills the cache, so the search takes the same path with any number of jobs.
    pub(super) fn offer(
        &mut self,
        candidate: Candidate,
        upcoming: impl Iterator<Item = Candidate>,
    ) -> Result<bool, Halt> {
        let module = candidate.module.to_bytes();
        let key = digest(&module);
        // The starting variant is among the attempts, free of charge.
        let is_spent = |limit| self.attempts.len() > limit && !self.attempts.contains(&key);
        if self.options.step_limit.is_some_and(is_spent) {
            return Err(Halt::StepLimit);
        }
        self.attempts.insert(key);
        if !self.verdict(&candidate, (key, &module), upcoming)?
            || (self.validates_each && !(self.hooks.is_valid)(&module)?)
        {
            return Ok(false);
        }
        self.best = Accepted { steps: candidate.steps, module };
        (self.hooks.on_best)(&self.best.variant())?;
        Ok(true)
    }

    /// Asks outside the search and its limit.
    pub(super) fn is_interesting(&mut self, candidate: &Candidate) -> Result<bool> {
        let module = candidate.module.to_bytes();
        self.verdict(candidate, (digest(&module), &module), std::iter::empty())
    }

    fn verdict(
        &mut self,
        candidate: &Candidate,
        (key, module): (Digest, &[u8]),
        upcoming: impl Iterator<Item = Candidate>,
    ) -> Result<bool> {
        if let Some(&verdict) = self.verdicts.get(&key) {
            return Ok(verdict);
        }
        if verify(&candidate.module).is_err() {
            self.verdicts.insert(key, false);
            return Ok(false);
        }
        let mut batch = vec![(key, module.to_vec(), OnceLock::new())];
        let mut upcoming = upcoming.fuse();
        while batch.len() < self.options.jobs.get()
            && let Some(next) = upcoming.next()
        {
            let module = next.module.to_bytes();
            let key = digest(&module);
            let is_new = !self.verdicts.contains_key(&key) && batch.iter().all(|job| job.0 != key);
            if is_new && verify(&next.module).is_ok() {
                batch.push((key, module, OnceLock::new()));
            }
        }
        let test = self.hooks.is_interesting;
        for_each_in_parallel(batch.iter(), self.options.jobs, |(_, module, verdict)| {
            test(module).map(|answer| _ = verdict.set(answer))
        })?;
        self.verdicts.extend(batch.iter().map(|job| (job.0, job.2.get() == Some(&true))));
        Ok(self.verdicts[&key])
    }

    /// If the caller's validator refuses the result, goes back to the start and from now on shows
    /// it every interesting candidate. That is rare, and too slow to do always.
    pub(super) fn restart_if_invalid(&mut self) -> Result<bool> {
        if self.best.module == self.start.module || (self.hooks.is_valid)(&self.best.module)? {
            return Ok(false);
        }
        self.validates_each = true;
        self.best = self.start.clone();
        (self.hooks.on_best)(&self.best.variant())?;
        Ok(true)
    }
}
