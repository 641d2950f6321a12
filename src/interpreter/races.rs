//! Finds races by happens-before: each granule of memory remembers who touched it, and when.
//!
//! Workgroups run one after another, but are never ordered. Within one, a barrier orders the
//! accesses that a fence for their class of memory has come after. An atomic orders nothing: where
//! it could, its old value is open, so what depends on it gives no sure race.
//!
//! The Vulkan memory model asks for more: both accesses are non-private, a fence has acquired their
//! class, and a write has been made available, and then visible to a read.

use spirv::Scope;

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

/// The invocations that a scope takes in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    #[default]
    Invocation,
    Subgroup,
    Workgroup,
    Device,
}

impl Reach {
    /// Those that a barrier can order, as they are numbered in an array of two.
    pub const OF_BARRIERS: [Self; 2] = [Self::Subgroup, Self::Workgroup];

    pub fn of(scope: Option<u32>) -> Self {
        match scope.and_then(Scope::from_u32) {
            Some(Scope::Invocation) => Self::Invocation,
            Some(Scope::Subgroup) => Self::Subgroup,
            Some(Scope::Workgroup) => Self::Workgroup,
            _ => Self::Device,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Sharing {
    pub is_private: bool,
    /// How far the access itself makes a write available, or visible. For an atomic, its scope.
    pub reach: Reach,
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
    pub writes: bool,
    pub sharing: Sharing,
}

/// For each class of memory, an invocation's accesses before this clock.
type Clocks = [u32; 3];

/// What an invocation's fences have done to its earlier accesses.
#[derive(Clone, Copy, Default)]
pub(super) struct Released {
    pub ordered: Clocks,
    pub available: Clocks,
}

/// What of an invocation's accesses has reached the others by a barrier.
#[derive(Clone, Copy, Default)]
struct Handed {
    released: Released,
    acquired: Clocks,
    visible: Clocks,
}

/// What the barriers so far have ordered in the workgroup that is running.
#[derive(Default)]
pub(super) struct Order {
    first_invocation: u32,
    pub subgroup_size: u32,
    /// Any two invocations may be in different subgroups.
    pub assumes_nothing: bool,
    pub follows_memory_model: bool,
    /// For each invocation: to its subgroup, and to its workgroup.
    handed: Vec<[Handed; 2]>,
    /// The classes that have been acquired, and made visible, since the last barrier.
    is_current: [[bool; 2]; 3],
}

impl Order {
    pub fn begin_workgroup(&mut self, first_invocation: u32, size: usize) {
        self.first_invocation = first_invocation;
        self.handed.clear();
        self.handed.resize(size, Default::default());
    }

    fn local(&self, invocation: u32) -> usize {
        invocation.wrapping_sub(self.first_invocation) as usize
    }

    pub fn subgroup_of(&self, invocation: u32) -> u32 {
        self.local(invocation) as u32 / self.subgroup_size.max(1)
    }

    /// The narrowest scope that has both an earlier invocation and the one that is running.
    #[inline]
    pub fn distance(&self, earlier: u32, now: u32) -> Reach {
        match () {
            () if earlier == now => Reach::Invocation,
            () if self.local(earlier) >= self.handed.len() => Reach::Device,
            () if self.assumes_nothing => Reach::Workgroup,
            () if self.subgroup_of(earlier) == self.subgroup_of(now) => Reach::Subgroup,
            () => Reach::Workgroup,
        }
    }

    /// An invocation passes a barrier whose execution scope is `reach`.
    pub fn hand_over(&mut self, invocation: u32, released: [Released; 2], reach: Reach) {
        let local = self.local(invocation);
        let Some(handed) = self.handed.get_mut(local) else { return };
        for (level, _) in Reach::OF_BARRIERS.iter().enumerate().filter(|(_, it)| **it <= reach) {
            handed[level].released = released[level];
        }
        self.is_current = Default::default();
    }

    /// Some invocation acquires a class. We take it that the others which need to will do so too.
    pub fn acquire(&mut self, class: Class, makes_visible: bool) {
        let class = class as usize;
        if std::mem::replace(&mut self.is_current[class][usize::from(makes_visible)], true) {
            return;
        }
        for handed in self.handed.iter_mut().flatten() {
            handed.acquired[class] = handed.released.ordered[class];
            if makes_visible {
                handed.visible[class] = handed.acquired[class];
            }
        }
    }

    #[inline]
    pub fn comes_before(&self, earlier: Stamp, now: Stamp, class: Class) -> bool {
        let distance = self.distance(earlier.invocation, now.invocation);
        let is_handed = |level: usize| {
            let handed = &self.handed[self.local(earlier.invocation)][level];
            let covers = |clocks: Clocks| earlier.clock < clocks[class as usize];
            if !self.follows_memory_model {
                return covers(handed.released.ordered);
            }
            let reach = Reach::OF_BARRIERS[level];
            let is_available = earlier.sharing.reach >= reach || covers(handed.released.available);
            let is_visible = now.writes || now.sharing.reach >= reach || covers(handed.visible);
            covers(handed.acquired)
                && !(earlier.sharing.is_private || now.sharing.is_private)
                && (!earlier.writes || is_available && is_visible)
        };
        match distance {
            Reach::Invocation => true,
            Reach::Subgroup => is_handed(1) || is_handed(0),
            Reach::Workgroup => is_handed(1),
            Reach::Device => false,
        }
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
        } else if now.sharing.is_private {
            // Less can order it, so it is the better witness.
            self.0[1] = Some(now);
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
    /// For each sort and scope that has been used.
    pub sorts: Vec<(Sort, Reach, Witnesses)>,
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
    /// An earlier access that races with a new one. `is_mutual` says of an earlier atomic whether
    /// the new access is one too, with each in the other's scope.
    #[inline]
    pub fn rival(
        &self,
        writes: bool,
        is_mutual: impl Fn(Stamp) -> bool,
        is_before: impl Fn(Stamp) -> bool,
    ) -> Option<Stamp> {
        let is_unordered = |&stamp: &Stamp| !is_before(stamp);
        let write = self.write.filter(is_unordered);
        let read = || if writes { self.reads.iter().find(is_unordered) } else { None };
        let atomic = || {
            let sorts = self.atomics.as_ref()?.sorts.iter();
            let conflicting = sorts.filter(|(sort, ..)| writes || *sort != Sort::Load);
            let stamps = conflicting.flat_map(|(.., witnesses)| witnesses.iter());
            stamps.filter(|&stamp| !is_mutual(stamp)).find(is_unordered)
        };
        write.or_else(read).or_else(atomic)
    }
}
