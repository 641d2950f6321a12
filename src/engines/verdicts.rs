//! Running an interestingness test for the shrinker and the reducer: never twice on one module,
//! and on several at once.

use std::fmt;
use std::hash::{DefaultHasher, Hasher as _};
use std::num::NonZeroUsize;
use std::sync::OnceLock;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::parallel::for_each_in_parallel;

/// Answers a question about a binary module.
pub(crate) type Predicate<'a> = &'a (dyn Fn(&[u8]) -> Result<bool> + Sync);

/// The error when the test does not hold for the module that a search starts from.
#[derive(Debug)]
pub(crate) struct NotInteresting(&'static str);

impl fmt::Display for NotInteresting {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} is not interesting", self.0)
    }
}

impl std::error::Error for NotInteresting {}

/// Why a search ends early.
pub(crate) enum Halt {
    StepLimit,
    Failed(anyhow::Error),
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(error)
    }
}

impl Halt {
    /// Whether a search came to its end before the step limit.
    pub(crate) fn is_complete(outcome: Result<(), Self>) -> Result<bool> {
        match outcome {
            Ok(()) => Ok(true),
            Err(Self::StepLimit) => Ok(false),
            Err(Self::Failed(error)) => Err(error),
        }
    }
}

type Digest = u64;

fn digest(module: &[u8]) -> Digest {
    let mut hasher = DefaultHasher::new();
    hasher.write(module);
    hasher.finish()
}

pub(crate) struct Verdicts<'a> {
    test: Predicate<'a>,
    jobs: NonZeroUsize,
    step_limit: Option<usize>,
    known: FxHashMap<Digest, bool>,
    /// The modules that the search has asked about. Unlike `known`, this does not depend on how
    /// far ahead tests have run, so the step limit counts these.
    attempts: FxHashSet<Digest>,
}

impl<'a> Verdicts<'a> {
    pub(crate) fn new(test: Predicate<'a>, jobs: NonZeroUsize, step_limit: Option<usize>) -> Self {
        Self { test, jobs, step_limit, known: FxHashMap::default(), attempts: FxHashSet::default() }
    }

    /// Tests the starting module, which an error calls `name`.
    pub(crate) fn start(&mut self, name: &'static str, module: &[u8]) -> Result<()> {
        self.attempts.insert(digest(module));
        anyhow::ensure!(self.ask(module, std::iter::empty())?, NotInteresting(name));
        Ok(())
    }

    /// Counts a module against the step limit, unless it has been counted before.
    pub(crate) fn attempt(&mut self, module: &[u8]) -> Result<(), Halt> {
        let key = digest(module);
        // The starting module is among the attempts, free of charge.
        let is_spent = |limit| self.attempts.len() > limit && !self.attempts.contains(&key);
        if self.step_limit.is_some_and(is_spent) {
            return Err(Halt::StepLimit);
        }
        self.attempts.insert(key);
        Ok(())
    }

    /// What the test says of `module`.
    ///
    /// Spare jobs test the first of `upcoming`, the modules likely to be asked about next. That
    /// only fills the cache, so a search takes the same path with any number of jobs.
    pub(crate) fn ask(
        &mut self,
        module: &[u8],
        upcoming: impl Iterator<Item = Vec<u8>>,
    ) -> Result<bool> {
        let key = digest(module);
        if let Some(&verdict) = self.known.get(&key) {
            return Ok(verdict);
        }
        let mut batch = vec![(key, module.to_vec(), OnceLock::new())];
        let mut upcoming = upcoming.fuse();
        while batch.len() < self.jobs.get()
            && let Some(module) = upcoming.next()
        {
            let key = digest(&module);
            if !self.known.contains_key(&key) && batch.iter().all(|job| job.0 != key) {
                batch.push((key, module, OnceLock::new()));
            }
        }
        for_each_in_parallel(batch.iter(), self.jobs, |(_, module, verdict)| {
            (self.test)(module).map(|answer| _ = verdict.set(answer))
        })?;
        self.known.extend(batch.iter().map(|job| (job.0, job.2.get() == Some(&true))));
        Ok(self.known[&key])
    }
}
