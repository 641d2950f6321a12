//! Removing steps from a sequence that is already short.

use super::candidate::{Candidate, Role, Step};
use super::judge::Judge;
use crate::engines::verdicts::Halt;
use crate::shader::Shader;

/// The steps that depend on the one at `index` go with it.
fn without(shader: &Shader, steps: &[Step], index: usize) -> Candidate {
    Candidate::replay(shader, [&steps[..index], &steps[index + 1..]].concat())
}

/// Tries, in one test, to drop every step that no essential one needs any more.
pub(super) fn drop_what_nothing_needs(judge: &mut Judge) -> Result<(), Halt> {
    let essentials = |steps: &[Step]| steps.iter().filter(|s| s.role == Role::Essential).count();
    let mut smallest: Option<Candidate> = None;
    for index in (0..judge.best().len()).rev() {
        let steps = smallest.as_ref().map_or(judge.best(), |smallest| &smallest.steps);
        if steps.get(index).is_some_and(|step| step.role != Role::Essential) {
            let smaller = without(judge.shader, steps, index);
            if essentials(&smaller.steps) == essentials(steps) {
                smallest = Some(smaller);
            }
        }
    }
    if let Some(smallest) = smallest {
        judge.offer(smallest, std::iter::empty())?;
    }
    Ok(())
}

/// Goes round the sequence, backwards, until no single step can go. Returns whether any did.
pub(super) fn remove_single_steps(judge: &mut Judge) -> Result<bool, Halt> {
    let (shader, count) = (judge.shader, judge.best().len());
    let mut from = count;
    'smaller: loop {
        let steps = judge.best().to_vec();
        let mut indices = (0..from).rev().chain((from..steps.len()).rev());
        while let Some(index) = indices.next() {
            let upcoming = indices.clone().map(|index| without(shader, &steps, index));
            if judge.offer(without(shader, &steps, index), upcoming)? {
                from = index.min(judge.best().len());
                continue 'smaller;
            }
        }
        return Ok(steps.len() < count);
    }
}
