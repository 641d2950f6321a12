//! Every random draw. Only ChaCha's raw stream is used, as the ranges and shuffles of `rand` may
//! change between versions and differ between platforms.

use std::ops::RangeInclusive;
use std::sync::Arc;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

pub(crate) struct Random {
    stream: ChaCha8Rng,
    seed: u64,
    /// Each of these changes one draw, and leaves the earlier ones as they were.
    changes: Arc<[u8]>,
    draws: usize,
}

impl Random {
    pub(crate) fn new(seed: u32) -> Self {
        Self::from_parts(seed.into(), Arc::default())
    }

    /// The first eight bytes are a little-endian seed. A fuzzing engine that edits a later one keeps
    /// the choices before it, and so gets a related result.
    pub(crate) fn from_bytes(bytes: &[u8]) -> Self {
        let (seed, changes) = bytes.split_at(bytes.len().min(8));
        let seed = seed.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte));
        Self::from_parts(seed, changes.into())
    }

    fn from_parts(seed: u64, changes: Arc<[u8]>) -> Self {
        Self { stream: ChaCha8Rng::seed_from_u64(seed), seed, changes, draws: 0 }
    }

    /// A stream for one attempt, whose number of draws then leaves the next attempt as it is.
    pub(crate) fn fork(&mut self) -> Self {
        Self::from_parts(
            self.seed >> 32 << 32 | u64::from(self.stream.next_u32()),
            self.changes.clone(),
        )
    }

    pub(crate) fn word(&mut self) -> u32 {
        let change = self.changes.get(self.draws).map_or(0, |&byte| u32::from_le_bytes([byte; 4]));
        self.draws += 1;
        self.stream.next_u32() ^ change
    }

    pub(crate) fn bits(&mut self) -> u64 {
        u64::from(self.word()) << 32 | u64::from(self.word())
    }

    /// A number in `0..limit`, or 0.
    pub(crate) fn below(&mut self, limit: usize) -> usize {
        ((u128::from(self.word()) * limit as u128) >> 32) as usize
    }

    pub(crate) fn range(&mut self, range: RangeInclusive<u32>) -> u32 {
        range.start() + self.below((range.end() - range.start()) as usize + 1) as u32
    }

    pub(crate) fn chance(&mut self, percent: u32) -> bool {
        self.range(0..=99) < percent
    }

    pub(crate) fn coin(&mut self) -> bool {
        self.word() & 1 == 1
    }

    pub(crate) fn pick<T: Copy>(&mut self, items: &[T]) -> Option<T> {
        items.get(self.below(items.len())).copied()
    }

    pub(crate) fn pick_from<T: Copy>(&mut self, items: impl Iterator<Item = T>) -> Option<T> {
        self.pick(&items.collect::<smallvec::SmallVec<[T; 16]>>())
    }

    /// An item is the likelier the more it weighs.
    pub(crate) fn pick_weighted<'a, T>(
        &mut self,
        items: &'a [T],
        weight: impl Fn(&T) -> usize,
    ) -> Option<&'a T> {
        let mut rest = self.below(items.iter().map(&weight).sum());
        items.iter().find(|item| rest.checked_sub(weight(item)).map(|less| rest = less).is_none())
    }

    pub(crate) fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }

    pub(crate) fn permutation(&mut self, length: usize) -> Vec<u32> {
        let mut order: Vec<u32> = (0..length as u32).collect();
        self.shuffle(&mut order);
        order
    }
}
