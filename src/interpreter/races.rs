//! Finds races by happens-before: each granule of memory remembers who touched it, and when.
//!
//! Workgroups run one after another, but are never ordered. Within one, a barrier orders the
//! accesses that a fence for their class of memory has come after. An atomic orders nothing: where
//! it could, its old value is open, so what depends on it gives no sure race.

use crate::ir::Inst;

/// The kinds of memory that a fence tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Buffer,
    Workgroup,
    Image,
}

impl Class {
    pub const ALL: [Self; 3] = [Self::Buffer, Self::Workgroup, Self::Image];
}

/// One access.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Stamp {
    pub invocation: u32,
    /// The fences that the invocation had passed.
    pub clock: u32,
    pub inst: Inst,
    /// False if it happens only when an open condition goes a certain way.
    pub is_sure: bool,
}

/// What the barriers so far have ordered in the workgroup that is running.
#[derive(Default)]
pub(super) struct Order {
    pub first_invocation: u32,
    pub subgroup_size: u32,
    /// For each invocation and class: its accesses before this clock come before whatever the
    /// workgroup does now.
    pub in_workgroup: Vec<[u32; 3]>,
    pub in_subgroup: Vec<[u32; 3]>,
}

impl Order {
    pub fn begin_workgroup(&mut self, first_invocation: u32, size: usize) {
        self.first_invocation = first_invocation;
        for clocks in [&mut self.in_workgroup, &mut self.in_subgroup] {
            clocks.clear();
            clocks.resize(size, [0; 3]);
        }
    }

    #[inline]
    pub fn comes_before(&self, earlier: Stamp, now: Stamp, class: Class) -> bool {
        let local = |stamp: Stamp| stamp.invocation.wrapping_sub(self.first_invocation);
        let is_covered = |clocks: &[[u32; 3]]| {
            clocks.get(local(earlier) as usize).is_some_and(|it| earlier.clock < it[class as usize])
        };
        let subgroup = |stamp| local(stamp) / self.subgroup_size.max(1);
        earlier.invocation == now.invocation
            || is_covered(&self.in_workgroup)
            || is_covered(&self.in_subgroup) && subgroup(earlier) == subgroup(now)
    }
}

/// Stands for many accesses of one sort. Two are enough, as one is then another invocation's.
#[derive(Clone, Copy, Default)]
pub(super) struct Witnesses([Option<Stamp>; 2]);

impl Witnesses {
    #[inline]
    pub fn add(&mut self, now: Stamp, is_before: impl Fn(Stamp) -> bool) {
        if let Some(free) = self.0.iter_mut().find(|held| held.is_none_or(&is_before)) {
            *free = Some(now);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Stamp> {
        self.0.into_iter().flatten()
    }
}

/// The atomics of one sort commute, so the last value does not depend on their order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sort {
    Load,
    Add,
    And,
    Or,
    Xor,
    SMin,
    SMax,
    UMin,
    UMax,
    FMin,
    FMax,
    /// These commute only where they store the same value.
    Overwrite,
    /// These do not commute at all.
    Conditional,
}

#[derive(Clone, Default)]
pub(super) struct Atomics {
    pub sorts: Vec<(Sort, Witnesses)>,
    /// Those that were given the old value as sure, since nothing had contended yet.
    pub trusting: Vec<Stamp>,
}

#[derive(Clone, Default)]
pub(super) struct Shadow {
    pub write: Option<Stamp>,
    pub reads: Witnesses,
    pub atomics: Option<Box<Atomics>>,
}

impl Shadow {
    /// An earlier access that races with a new one.
    #[inline]
    pub fn rival(
        &self,
        writes: bool,
        is_atomic: bool,
        is_before: impl Fn(Stamp) -> bool,
    ) -> Option<Stamp> {
        let is_unordered = |&stamp: &Stamp| !is_before(stamp);
        let write = self.write.filter(is_unordered);
        let read = || self.reads.iter().filter(|_| writes).find(is_unordered);
        let atomic = || {
            let sorts = self.atomics.as_ref().filter(|_| !is_atomic)?.sorts.iter();
            let conflicting = sorts.filter(|(sort, _)| writes || *sort != Sort::Load);
            conflicting.flat_map(|(_, witnesses)| witnesses.iter()).find(is_unordered)
        };
        write.or_else(read).or_else(atomic)
    }
}
