//! One fuzzing run, and the only door through which a pass changes the module.

use super::sites::Sites;
use crate::invent::{Host, Swarm};
use crate::ir::{Id, MAX_BOUND, Module};
use crate::proto::{Transformation, UInt32Pair};
use crate::random::Random;
use crate::shader::Shader;
use crate::transformations::{Context, Transform, require};

/// A bound above this leaves too few ids, so fresh ones are sought in the gaps below it.
const CROWDED_BOUND: Id = 3_000_000;

pub(crate) struct Run<'a> {
    pub(super) cx: Context,
    pub(crate) random: Random,
    pub(super) swarm: Swarm,
    pub(super) sites: Sites,
    pub(super) donors: &'a [Shader],
    /// How many instructions new calls have added, once a driver has inlined them all.
    pub(super) inlined_growth: usize,
    /// How many functions have been made up to compute a constant.
    pub(super) computed_constants: usize,
    /// Passes that add dead code may obfuscate its condition at once.
    pub(crate) hides_guards: bool,
    /// Each new dead block gets a store at once.
    pub(crate) fills_dead_blocks: bool,
    /// A constant may be hidden by a guard, which needs no facts.
    pub(crate) makes_guards: bool,
    /// An operand may be sent through an identity.
    pub(crate) makes_formulas: bool,
    /// The variant is meant for translation to WGSL.
    pub(crate) wgsl: bool,
    steps: Vec<Transformation>,
    /// No step is added beyond this many.
    pub(crate) limit: usize,
    next_id: Id,
}

impl<'a> Run<'a> {
    pub(crate) fn new(
        shader: &Shader,
        sites: &Sites,
        donors: &'a [Shader],
        mut random: Random,
    ) -> Self {
        let (cx, bound) = (shader.context.clone(), shader.module().bound());
        let next_id = if bound > CROWDED_BOUND { 1 } else { bound };
        Self {
            cx,
            swarm: Swarm::new(&mut random),
            random,
            sites: sites.clone(),
            donors,
            inlined_growth: 0,
            computed_constants: 0,
            hides_guards: false,
            fills_dead_blocks: false,
            makes_guards: false,
            makes_formulas: false,
            wgsl: false,
            steps: Vec::new(),
            limit: 0,
            next_id,
        }
    }

    pub(crate) fn module(&self) -> &Module {
        &self.cx.module
    }

    pub(crate) fn steps(&self) -> &[Transformation] {
        &self.steps
    }

    pub(crate) fn into_steps(self) -> Vec<Transformation> {
        self.steps
    }

    pub(crate) fn step_count(&self) -> usize {
        self.steps.len()
    }

    /// Applies and records a step if it is applicable and has no hazard. Replay makes the same
    /// checks and the same edit, so the two cannot disagree.
    pub(super) fn apply<T: Transform + Into<Transformation>>(&mut self, step: T) -> Option<()> {
        require!(!self.is_full());
        let site = step.resolve(&self.cx)?;
        require!(step.hazard(&self.cx, &site).is_none());
        step.apply(&mut self.cx, site);
        self.steps.push(step.into());
        self.sites.catch_up(&self.cx);
        Some(())
    }

    /// Applies the step that `make` builds around a fresh id, and returns that id.
    pub(super) fn define<T: Transform + Into<Transformation>>(
        &mut self,
        make: impl FnOnce(Id) -> T,
    ) -> Option<Id> {
        let id = self.fresh();
        self.apply(make(id)).map(|()| id)
    }

    /// Runs a visit. If it adds nothing, its fresh ids are offered again, which keeps the bound low.
    pub(super) fn attempt(&mut self, visit: impl FnOnce(&mut Self) -> Option<()>) {
        let (steps, next_id) = (self.steps.len(), self.next_id);
        visit(self);
        if self.steps.len() == steps {
            self.next_id = next_id;
        }
    }

    /// When ids run out this returns one that every step refuses.
    pub(super) fn next_unused_id(&mut self) -> Id {
        while self.next_id < MAX_BOUND && !self.cx.module.is_unused(self.next_id) {
            self.next_id += 1;
        }
        self.next_id += 1;
        self.next_id - 1
    }

    /// Maps each key to a fresh id, in ascending order of keys.
    pub(super) fn fresh_map(&mut self, mut keys: Vec<Id>) -> Vec<UInt32Pair> {
        keys.sort_unstable();
        keys.dedup();
        keys.into_iter().map(|first| UInt32Pair { first, second: self.fresh() }).collect()
    }

    pub(super) fn fresh_pair(&mut self) -> UInt32Pair {
        UInt32Pair { first: self.fresh(), second: self.fresh() }
    }
}
