//! Finding, in a list of edits, those that the test allows.
//!
//! It tries a run of edits from the front. If the test allows them, the next run is twice as long.
//! If not, it bisects for the first edit to blame, and goes on with runs as long as the gaps
//! between such edits have been. So each one costs about log2 of its gap in calls, and at least one.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::candidate::{self, Candidate, Size};
use super::draft::Base;
use super::edit::{Edit, Reach};
use super::judge::Judge;
use crate::engines::verdicts::Halt;

/// The fingerprints of the edits that the test did not allow, which are not tried again.
pub(super) type Refusals = FxHashSet<u64>;

/// After this many modules have been built, a test is due: if it passes, the next ones are smaller.
const BUILDS_FOR_A_TEST: usize = 16;

#[derive(Default)]
struct Sifted<'e> {
    sound: Vec<&'e Edit>,
    unsound: usize,
    /// What the sound edits give.
    candidate: Option<Candidate>,
}

#[derive(Clone)]
pub(super) struct Search {
    pending: VecDeque<Edit>,
    reach: Reach,
    /// The length of the next run, unless there are suspects.
    stride: usize,
    /// The test does not allow this many edits from the front, made together.
    suspects: Option<usize>,
    allowed: usize,
    refused: Vec<u64>,
    /// How many refusals it takes before other passes get their turn.
    patience: usize,
}

impl Search {
    pub(super) fn new(edits: Vec<Edit>, reach: Reach, stride: usize, patience: usize) -> Self {
        let (pending, refused) = (edits.into(), Vec::new());
        Self { pending, reach, stride, suspects: None, allowed: 0, refused, patience }
    }

    /// Returns whether the module became smaller, or there are edits left to try.
    pub(super) fn run(mut self, judge: &mut Judge, refusals: &mut Refusals) -> Result<bool, Halt> {
        loop {
            let base = judge.base.clone();
            let Some((count, candidate)) = self.next_trial(&base) else { break };
            // Spare jobs look ahead as if every trial failed, since only then the base stays.
            let mut ahead = None;
            let upcoming = std::iter::from_fn(|| {
                let (search, count) = ahead.get_or_insert_with(|| (self.clone(), count));
                search.suspects = Some(*count);
                let (next_count, candidate) = search.next_trial(&base)?;
                *count = next_count;
                Some(candidate)
            });
            if judge.offer(candidate, upcoming)? {
                self.allow(count, &judge.base);
            } else {
                self.suspects = Some(count);
            }
        }
        refusals.extend(self.refused);
        Ok(self.allowed > 0 || !self.pending.is_empty())
    }

    /// The next run to test, which is at the front of `pending`: its length, and what it gives.
    fn next_trial(&mut self, base: &Base) -> Option<(usize, Candidate)> {
        loop {
            if self.suspects == Some(1) {
                let culprit = self.pending.pop_front()?;
                self.refused.push(culprit.fingerprint(&base.module, self.reach));
                self.stride = (self.allowed / self.refused.len()).max(1);
                self.suspects = None;
            }
            if self.pending.is_empty() || self.refused.len() >= self.patience {
                return None;
            }
            let count = self.suspects.map_or(self.stride, |suspects| suspects / 2);
            let run: Vec<Edit> = self.pending.drain(..count.min(self.pending.len())).collect();
            let Sifted { sound, unsound, candidate } = self.sift(base, &run);
            self.forget_suspects(unsound);
            let unsorted = &run[sound.len() + unsound..];
            let kept = sound.iter().copied().chain(unsorted);
            kept.rev().for_each(|edit| self.pending.push_front(edit.clone()));
            if let Some(candidate) = candidate {
                return Some((sound.len(), candidate));
            }
        }
    }

    /// Sorts out, from the front of a run, the edits that give no smaller module that passes our
    /// own checks. That costs no test.
    fn sift<'e>(&self, base: &Base, run: &'e [Edit]) -> Sifted<'e> {
        let mut sifted = Sifted::default();
        let (mut unsorted, mut builds) = (vec![run], 0);
        while let Some(part) = unsorted.pop() {
            let edits = sifted.sound.iter().copied().chain(part);
            let module = candidate::edited(base, edits, self.reach);
            let smaller = module.filter(|module| Size::of(module) < base.size);
            if let Some(candidate) = smaller.and_then(Candidate::new) {
                sifted.candidate = Some(candidate);
                sifted.sound.extend(part);
            } else if part.len() > 1 {
                let (first, second) = part.split_at(part.len() / 2);
                unsorted.extend([second, first]);
            } else {
                sifted.unsound += 1;
            }
            builds += 1;
            if builds >= BUILDS_FOR_A_TEST && sifted.candidate.is_some() {
                break;
            }
        }
        sifted
    }

    fn allow(&mut self, count: usize, base: &Base) {
        self.pending.drain(..count);
        self.allowed += count;
        if self.suspects.is_none() {
            self.stride = self.stride.saturating_mul(2);
        }
        let suspects = self.pending.iter().take(self.suspects.map_or(0, |all| all - count));
        let moot = suspects.filter(|edit| !edit.is_possible(&base.module)).count();
        self.forget_suspects(count + moot);
        self.pending.retain(|edit| edit.is_possible(&base.module));
    }

    fn forget_suspects(&mut self, count: usize) {
        self.suspects = self.suspects.map(|all| all.saturating_sub(count)).filter(|&left| left > 0);
    }
}
