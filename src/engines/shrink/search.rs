//! Finding the steps that the failure needs, from the last to the first.
//!
//! Each round tries the essential steps found so far with only their prerequisites. If that is not
//! enough, it bisects for the shortest run of the other steps, from the start, that makes it so.
//! The last step of that run is essential, and all the unknown ones after it are gone.

use std::collections::VecDeque;
use std::ops::Range;

use super::candidate::{Candidate, Role, Step};
use super::dependencies::Subsets;
use super::judge::Judge;
use crate::engines::verdicts::Halt;

pub(super) fn find_essential_steps(judge: &mut Judge) -> Result<(), Halt> {
    let mut subsets = Subsets::new(judge.shader, judge.best());
    loop {
        subsets.narrow(judge.best());
        let core = cut_at(&mut subsets, judge.best(), 0);
        for step in core.iter().flat_map(|core| &core.steps) {
            judge.assign(step.origin, step.role);
        }
        let unknown = judge.best().iter().filter(|step| step.role == Role::Unknown);
        let suspects: Vec<usize> = unknown.map(|step| step.origin).collect();
        if suspects.is_empty() {
            return Ok(());
        }
        subsets.narrow(judge.best());

        let mut range = 0..suspects.len();
        let best = judge.best().to_vec();
        let upcoming = bisection(range.clone());
        let upcoming = upcoming.filter_map(|cut| cut_at(&mut subsets, &best, suspects[cut]));
        if let Some(core) = core
            && judge.offer(core, upcoming)?
        {
            return Ok(());
        }
        while range.len() > 1 {
            let (best, middle) = (judge.best().to_vec(), range.start.midpoint(range.end));
            let mut cut = |cut: usize| cut_at(&mut subsets, &best, suspects[cut]);
            let candidate = cut(middle);
            let upcoming = bisection(range.clone()).skip(1).filter_map(cut);
            if candidate.map_or(Ok(false), |candidate| judge.offer(candidate, upcoming))? {
                range.end = middle;
                subsets.narrow(judge.best());
            } else {
                range.start = middle;
            }
        }
        judge.assign(suspects[range.start], Role::Essential);
    }
}

/// Leaves out the unknown steps from `origin` on, unless others need them.
fn cut_at(subsets: &mut Subsets, steps: &[Step], origin: usize) -> Option<Candidate> {
    let is_chosen = |step: &Step| step.origin < origin || step.role != Role::Unknown;
    subsets.with_prerequisites(&steps.iter().map(is_chosen).collect::<Vec<_>>())
}

/// Every cut that bisecting `range` may come to, the soonest first.
fn bisection(range: Range<usize>) -> impl Iterator<Item = usize> {
    let mut ranges = VecDeque::from([range]);
    std::iter::from_fn(move || {
        let range = std::iter::from_fn(|| ranges.pop_front()).find(|range| range.len() > 1)?;
        let middle = range.start.midpoint(range.end);
        ranges.extend([range.start..middle, middle..range.end]);
        Some(middle)
    })
}
