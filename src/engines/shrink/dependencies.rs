//! Which steps a step needs in order to apply, found by replay alone.
//!
//! Messages name only some of them: steps also look up types and constants, rely on facts, and
//! need blocks to have been split. Bisection finds every sort without knowing any kind.

use super::candidate::{Candidate, Fate, Role, State, Step};
use crate::shader::Shader;

/// These two bound the memory of the snapshots, the second to about 100 MB.
const MOST_SNAPSHOTS: usize = 48;
const MOST_INSTRUCTIONS_IN_SNAPSHOTS: usize = 1 << 20;
/// A snapshot costs about as much as replaying this many steps.
const LEAST_STRIDE: usize = 16;

/// Replays subsets of a sequence in which every step applies.
pub(super) struct Subsets<'a> {
    shader: &'a Shader,
    steps: Vec<Step>,
    stride: usize,
    /// The state after 0, `stride`, 2 * `stride` ... steps, as far as it has been needed.
    snapshots: Vec<State>,
}

impl<'a> Subsets<'a> {
    pub(super) fn new(shader: &'a Shader, steps: &[Step]) -> Self {
        // A step adds an instruction or two, as a rule.
        let size = shader.module().inst_count() + 2 * steps.len();
        let snapshots = (MOST_INSTRUCTIONS_IN_SNAPSHOTS / size.max(1)).clamp(1, MOST_SNAPSHOTS);
        let stride = steps.len().div_ceil(snapshots).max(LEAST_STRIDE);
        Self { shader, steps: steps.to_vec(), stride, snapshots: vec![State::new(shader, steps)] }
    }

    /// Moves on to a subsequence, keeping the snapshots that still hold.
    pub(super) fn narrow(&mut self, steps: &[Step]) {
        let common = self.steps.iter().zip(steps).take_while(|(a, b)| a.origin == b.origin).count();
        self.snapshots.truncate(common / self.stride + 1);
        self.steps = steps.to_vec();
    }

    /// The chosen steps and all that they need. Those that are added become prerequisites.
    pub(super) fn with_prerequisites(&mut self, chosen: &[bool]) -> Option<Candidate> {
        let mut kept = chosen.to_vec();
        let state = loop {
            match self.replay(&kept) {
                Ok(state) => break state,
                Err(failing) => {
                    let needed = self.last_missing_for(failing, &kept)?;
                    kept[needed] = true;
                }
            }
        };
        let step = |index: usize| {
            let step = self.steps[index].clone();
            if chosen[index] { step } else { step.with_role(Role::Prerequisite) }
        };
        let steps = (0..kept.len()).filter(|&index| kept[index]).map(step).collect();
        Some(Candidate::adopt(self.shader, steps, state))
    }

    /// Fails with the index of the first kept step that does not apply.
    fn replay(&mut self, kept: &[bool]) -> Result<State, usize> {
        let whole = kept.iter().take_while(|&&kept| kept).count();
        let mut state = self.after(whole);
        for index in (whole..kept.len()).filter(|&index| kept[index]) {
            if state.apply(&self.steps[index]) != Fate::Applied {
                return Err(index);
            }
        }
        Ok(state)
    }

    /// Fills the gaps in `kept` from the front, and returns the step with which `failing` comes to
    /// apply. With every gap filled it does, so that step exists.
    fn last_missing_for(&mut self, failing: usize, kept: &[bool]) -> Option<usize> {
        let gaps: Vec<usize> = (0..failing).filter(|&index| !kept[index]).collect();
        let too_few = gaps.get(1..)?.partition_point(|&first_gap| {
            let mut state = self.after(first_gap);
            for index in (first_gap..failing).filter(|&index| kept[index]) {
                state.apply(&self.steps[index]);
            }
            state.apply(&self.steps[failing]) != Fate::Applied
        });
        Some(gaps[too_few])
    }

    /// The state after the first `count` steps.
    fn after(&mut self, count: usize) -> State {
        let mut done = (self.snapshots.len() - 1).min(count / self.stride);
        let mut state = self.snapshots[done].clone();
        for chunk in self.steps[done * self.stride..count].chunks(self.stride) {
            chunk.iter().for_each(|step| _ = state.apply(step));
            done += 1;
            if chunk.len() == self.stride && done == self.snapshots.len() {
                self.snapshots.push(state.clone());
            }
        }
        state
    }
}
