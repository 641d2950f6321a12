//! Finding, in a list of edits, those that the test allows.
//!
//! It tries a run of edits from the front. If the test allows them, the next run is twice as long.
//! If not, it bisects for the first edit to blame, and goes on with runs as long as the gaps
//! between such edits have been. So each one costs about log2 of its gap in calls, and at least one.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::candidate::{self, Size};
use super::draft::Base;
use super::edit::{Edit, Reach};
use crate::engines::verdicts::Halt;
use crate::ir::Module;

/// Our own checks of an edited module, which cost no test. If it passes, this gives what the test
/// takes: a binary, or a sequence of steps.
pub(super) type Admit<'a, C> = &'a dyn Fn(&Module) -> Option<C>;

/// Tests what a module was admitted as. The iterator has what would be offered next, if it fails.
pub(super) type Offer<'a, C> =
    &'a mut dyn FnMut(&Module, C, &mut dyn Iterator<Item = C>) -> Result<bool, Halt>;

/// The best module so far, and the means to decide whether another takes its place.
pub(super) struct Judge<'a, C> {
    pub base: Base,
    pub admit: Admit<'a, C>,
    pub offer: Offer<'a, C>,
}

/// The fingerprints of the edits that the test did not allow, which are not tried again.
pub(super) type Refusals = FxHashSet<u64>;

/// After this many modules have been built, a test is due: if it passes, the next ones are smaller.
const BUILDS_FOR_A_TEST: usize = 16;

/// Finding this many unsound edits takes about as long as finding one that the test refuses.
const UNSOUND_FOR_A_REFUSAL: usize = 8;

/// The first `count` pending edits, made together.
struct Trial<C> {
    count: usize,
    module: Module,
    candidate: C,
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
    /// The number of edits that failed our own checks.
    unsound: usize,
    /// How many refusals it takes before other passes get their turn.
    patience: usize,
}

impl Search {
    pub(super) fn new(edits: Vec<Edit>, reach: Reach, stride: usize, patience: usize) -> Self {
        let (pending, refused) = (edits.into(), Vec::new());
        Self { pending, reach, stride, suspects: None, allowed: 0, refused, unsound: 0, patience }
    }

    /// Returns whether the module became smaller, or there are edits left to try.
    pub(super) fn run<C>(
        mut self,
        judge: &mut Judge<C>,
        refusals: &mut Refusals,
    ) -> Result<bool, Halt> {
        let Judge { base, admit, offer } = judge;
        while let Some(Trial { count, module, candidate }) = self.next_trial(base, *admit) {
            // Spare jobs look ahead as if every trial failed, since only then the base stays.
            let mut ahead = None;
            let mut upcoming = std::iter::from_fn(|| {
                let search =
                    ahead.get_or_insert_with(|| Self { suspects: Some(count), ..self.clone() });
                let trial = search.next_trial(base, *admit)?;
                search.suspects = Some(trial.count);
                Some(trial.candidate)
            });
            if offer(&module, candidate, &mut upcoming)? {
                base.advance(module);
                self.allow(count, base);
            } else {
                self.suspects = Some(count);
            }
        }
        refusals.extend(self.refused);
        Ok(self.allowed > 0 || !self.pending.is_empty())
    }

    fn next_trial<C>(&mut self, base: &Base, admit: Admit<C>) -> Option<Trial<C>> {
        loop {
            if self.suspects == Some(1) {
                let culprit = self.pending.pop_front()?;
                self.refused.push(culprit.fingerprint(&base.module, self.reach));
                self.stride = (self.allowed / self.refused.len()).max(1);
                self.suspects = None;
            }
            if self.pending.is_empty() || self.is_out_of_patience() {
                return None;
            }
            let count = self.suspects.map_or(self.stride, |suspects| suspects / 2);
            if let Some(trial) = self.sift(base, admit, count.min(self.pending.len())) {
                return Some(trial);
            }
        }
    }

    /// Drops, of the first `count` edits, those that give no smaller module that is admitted.
    fn sift<C>(&mut self, base: &Base, admit: Admit<C>, count: usize) -> Option<Trial<C>> {
        let (mut best, mut sound) = (None, 0);
        let (mut unsorted, mut builds) = (vec![count], 0);
        while let Some(length) = unsorted.pop() {
            let count = sound + length;
            let module = candidate::edited(base, self.pending.range(..count), self.reach);
            let smaller = module.filter(|module| Size::of(module) < base.size);
            match smaller.and_then(|module| Some((admit(&module)?, module))) {
                Some((candidate, module)) => {
                    (best, sound) = (Some(Trial { count, module, candidate }), count)
                }
                None if length > 1 => unsorted.extend([length - length / 2, length / 2]),
                None => {
                    self.pending.remove(sound);
                    self.unsound += 1;
                    self.forget_suspects(1);
                }
            }
            builds += 1;
            if builds >= BUILDS_FOR_A_TEST && (best.is_some() || self.is_out_of_patience()) {
                break;
            }
        }
        best
    }

    fn is_out_of_patience(&self) -> bool {
        self.refused.len() + self.unsound / UNSOUND_FOR_A_REFUSAL >= self.patience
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
