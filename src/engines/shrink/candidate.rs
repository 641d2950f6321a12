//! A subsequence with the module that it gives.

use std::sync::Arc;

use crate::engines::replay::Replayer;
use crate::ir::{Id, Module};
use crate::proto::Transformation;
use crate::shader::Shader;
use crate::transformations::{Hazard, Outcome};

/// What the search has learnt of a step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Unknown,
    /// Another step does not apply without it.
    Prerequisite,
    /// The test did not hold without it.
    Essential,
}

#[derive(Clone)]
pub(super) struct Step {
    pub message: Arc<Transformation>,
    /// Its index in the starting sequence.
    pub origin: usize,
    /// The hazard that it had there, which is the only one that it may have.
    pub hazard: Option<Hazard>,
    pub role: Role,
    largest_fresh_id: Option<Id>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Applied,
    Skipped,
    /// It was applied, so the state is of no further use.
    GainedHazard,
}

impl Step {
    pub(super) fn new(message: Transformation, origin: usize, hazard: Option<Hazard>) -> Self {
        let largest_fresh_id = message.fresh_ids().into_iter().max();
        Self { message: Arc::new(message), origin, hazard, role: Role::Unknown, largest_fresh_id }
    }

    pub(super) fn with_role(self, role: Role) -> Self {
        Self { role, ..self }
    }
}

pub(super) fn applied_steps(steps: &[Transformation], outcomes: &[Outcome]) -> Vec<Step> {
    let applied = |(origin, (message, outcome)): (usize, (&Transformation, &Outcome))| {
        let hazard = match *outcome {
            Outcome::Skipped => return None,
            Outcome::Applied => None,
            Outcome::Hazardous(hazard) => Some(hazard),
        };
        Some(Step::new(message.clone(), origin, hazard))
    };
    steps.iter().zip(outcomes).enumerate().filter_map(applied).collect()
}

/// A replay in progress. A clone is a snapshot.
#[derive(Clone)]
pub(super) struct State {
    replayer: Replayer,
    first_overflow_id: Option<Id>,
}

impl State {
    /// Before the first of `steps`.
    pub(super) fn new(shader: &Shader, steps: &[Step]) -> Self {
        // The other steps have no say in where overflow ids start.
        let decisive = steps.iter().max_by_key(|step| step.largest_fresh_id);
        let decisive = decisive.map(|step| std::slice::from_ref(&*step.message));
        let replayer = Replayer::new(shader, decisive.unwrap_or_default());
        Self { first_overflow_id: replayer.context.overflow_id, replayer }
    }

    pub(super) fn apply(&mut self, step: &Step) -> Fate {
        match self.replayer.step(&step.message) {
            Outcome::Skipped => Fate::Skipped,
            Outcome::Hazardous(hazard) if Some(hazard) != step.hazard => Fate::GainedHazard,
            _ => Fate::Applied,
        }
    }

    pub(super) fn module(&self) -> &Module {
        &self.replayer.context.module
    }

    fn has_used_overflow_ids(&self) -> bool {
        self.replayer.context.overflow_id != self.first_overflow_id
    }
}

/// Replaying exactly `steps` applies them all, with no new hazard, and gives `module`.
pub(super) struct Candidate {
    pub steps: Vec<Step>,
    pub module: Module,
}

impl Candidate {
    /// Leaves out the steps that do not apply, or that gain a hazard.
    pub(super) fn replay(shader: &Shader, mut steps: Vec<Step>) -> Self {
        loop {
            let mut state = State::new(shader, &steps);
            let (count, mut spoilt) = (steps.len(), false);
            steps.retain(|step| {
                let fate = if spoilt { Fate::Applied } else { state.apply(step) };
                spoilt |= fate == Fate::GainedHazard;
                fate == Fate::Applied
            });
            if steps.len() == count || !(spoilt || state.has_used_overflow_ids()) {
                return Self { steps, module: state.replayer.context.module };
            }
        }
    }

    /// Takes over from a replay that has applied `steps`, but was set up for other steps.
    pub(super) fn adopt(shader: &Shader, steps: Vec<Step>, state: State) -> Self {
        // Where overflow ids start depends on the whole sequence.
        if state.has_used_overflow_ids() {
            return Self::replay(shader, steps);
        }
        Self { steps, module: state.replayer.context.module }
    }
}
