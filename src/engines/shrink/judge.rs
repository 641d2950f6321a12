//! Holds the best sequence, and decides whether a candidate takes its place.

use anyhow::Result;

use super::candidate::{Candidate, Role, Step};
use super::{Hooks, ShrinkOptions};
use crate::analysis::verify;
use crate::engines::verdicts::{Halt, Verdicts};
use crate::proto::TransformationSequence;
use crate::shader::{Shader, Variant};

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
    hooks: Hooks<'h>,
    verdicts: Verdicts<'h>,
    validates_each: bool,
    start: Accepted,
    best: Accepted,
}

impl<'a, 'h> Judge<'a, 'h> {
    pub(super) fn start(
        shader: &'a Shader,
        start: Candidate,
        options: &ShrinkOptions,
        hooks: Hooks<'h>,
    ) -> Result<Self> {
        let start = Accepted { module: start.module.to_bytes(), steps: start.steps };
        let mut verdicts = Verdicts::new(hooks.is_interesting, options.jobs, options.step_limit);
        verdicts.start("the starting variant", &start.module)?;
        (hooks.on_best)(&start.variant())?;
        let best = start.clone();
        Ok(Self { shader, hooks, verdicts, validates_each: false, start, best })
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

    /// Makes `candidate` the best if it is interesting. `upcoming` would be offered otherwise.
    pub(super) fn offer(
        &mut self,
        candidate: Candidate,
        upcoming: impl Iterator<Item = Candidate>,
    ) -> Result<bool, Halt> {
        let module = candidate.module.to_bytes();
        self.verdicts.attempt(&module)?;
        if !self.verdict(&candidate, &module, upcoming)?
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
        self.verdict(candidate, &module, std::iter::empty())
    }

    fn verdict(
        &mut self,
        candidate: &Candidate,
        module: &[u8],
        upcoming: impl Iterator<Item = Candidate>,
    ) -> Result<bool> {
        let is_sound = |candidate: &Candidate| verify(&candidate.module).is_ok();
        let upcoming = upcoming.filter(is_sound).map(|next| next.module.to_bytes());
        Ok(is_sound(candidate) && self.verdicts.ask(module, upcoming)?)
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
