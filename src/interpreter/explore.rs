//! Follows every way that an open condition may go, until the ways meet again.
//!
//! Each way has a copy of the invocation. The one that is furthest behind takes the next step, and
//! two that reach the same step become one, in which whatever they disagree on is open.

use std::cmp::Ordering;

use super::execute::Fork;
use super::invocation::{Invocation, State};
use super::run::{Halt, Run};
use crate::semantics::{Cause, Risks};

/// The most forks between two points where all ways have met. A loop may be open for ever.
const MAX_FORKS: usize = 200;
/// The most values in the copies of one invocation.
const MAX_COPIED: usize = 1 << 22;

/// An open value may be undefined on one path, and invocations may take different ones.
const HIDDEN_BY_PATHS: [Cause; 2] = [Cause::UndefinedBranch, Cause::DivergentDerivative];

impl Run<'_> {
    /// Runs an invocation until it waits or finishes.
    pub fn advance(&mut self, invocation: &mut Invocation) -> Result<(), Halt> {
        while invocation.state == State::Ready {
            if let Some(fork) = self.execute(invocation)? {
                HIDDEN_BY_PATHS.into_iter().for_each(|cause| self.risks.add(cause));
                self.explore(invocation, fork)?;
            }
        }
        Ok(())
    }

    fn explore(&mut self, invocation: &mut Invocation, fork: Fork) -> Result<(), Halt> {
        if self.is_void || invocation.is_lost || self.exploring_left <= 0 {
            invocation.pc = fork[0];
            self.lose(invocation);
            return Ok(());
        }
        let values = std::mem::take(&mut invocation.values);
        let mut paths = vec![Invocation { values, is_exploring: true, ..invocation.clone() }];
        let mut next = Some((0, fork));
        let mut forks = 0;
        let mut is_complete = loop {
            if let Some((index, fork)) = next.take() {
                forks += 1;
                let copied = (paths.len() + fork.len()) * paths[index].values.len();
                if forks > MAX_FORKS || copied > MAX_COPIED {
                    paths[index].pc = fork[0];
                    break false;
                }
                self.split(&mut paths, index, &fork);
            }
            join_those_that_meet(&mut paths);
            if paths.len() == 1 || self.is_void || self.exploring_left <= 0 {
                break paths.len() == 1;
            }
            self.exploring_left -= 2 * paths.len() as i64;
            // Only the plain path counts against the run's limit, so that it is a measure of work.
            let (steps_left, hindmost) = (self.steps_left, &mut paths[0]);
            match self.execute(hindmost) {
                Ok(fork) => next = fork.map(|fork| (0, fork)),
                Err(halt) => {
                    self.is_void |= matches!(halt, Halt::Undefined(_));
                    if hindmost.is_plain {
                        return Err(halt);
                    }
                    break false;
                }
            }
            if !hindmost.is_plain {
                self.exploring_left -=
                    steps_left - std::mem::replace(&mut self.steps_left, steps_left);
            }
        };
        is_complete &= !self.is_void;
        if let Some(plain) = paths.into_iter().find(|path| path.is_plain) {
            *invocation = Invocation { is_exploring: false, ..plain };
        }
        if !is_complete {
            self.lose(invocation);
        }
        Ok(())
    }

    fn split(&mut self, paths: &mut Vec<Invocation>, index: usize, fork: &[u32]) {
        for &pc in &fork[1..] {
            self.exploring_left -= paths[index].values.len() as i64 / 4;
            paths.push(Invocation { pc, is_plain: false, ..paths[index].clone() });
        }
        paths[index].pc = fork[0];
    }

    /// From here on the invocation takes only its plain path, and the others might write anything.
    fn lose(&mut self, invocation: &mut Invocation) {
        (invocation.is_lost, invocation.has_strayed) = (true, true);
        self.risks = Risks::ALL;
        self.is_void |= self.program.writes_shared;
    }
}

/// Iterations need no counting here, as a path goes round a loop only when it is the hindmost.
fn progress(a: &Invocation, b: &Invocation) -> Ordering {
    match (a.state == State::Finished, b.state == State::Finished) {
        (false, false) => a.stack().cmp(b.stack()),
        (a, b) => a.cmp(&b),
    }
}

/// Leaves the paths sorted, the hindmost first.
fn join_those_that_meet(paths: &mut Vec<Invocation>) {
    paths.sort_by(progress);
    paths.dedup_by(|other, kept| {
        let do_meet = progress(other, kept).is_eq();
        if do_meet {
            if other.is_plain {
                std::mem::swap(other, kept);
            }
            // One that ended early is missing wherever its neighbours meet from then on.
            kept.has_strayed |= other.has_strayed || kept.pc != other.pc;
            for (value, &alternative) in kept.values.iter_mut().zip(&other.values) {
                *value = value.or(alternative);
            }
        }
        do_meet
    });
}
