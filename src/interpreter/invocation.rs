//! The state of one invocation.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::program::{IS_HELPER, Pc, Program, Slot, Slots, Typed};
use super::races::Released;
use super::tangles::Turn;
use crate::semantics::{Operand, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Ready,
    /// At a step that others must reach too.
    Waiting,
    Finished,
}

#[derive(Clone)]
pub(super) struct Invocation {
    pub values: Vec<Value>,
    pub pc: Pc,
    /// The calls that it is inside.
    pub calls: Vec<Pc>,
    pub state: State,
    /// Unique in the run.
    pub number: u32,
    pub pixel: [u32; 2],
    /// The fences that it has passed.
    pub clock: u32,
    /// What its fences have released to its subgroup, and to its workgroup.
    pub released: [Released; 2],
    /// Kept only where it [may not reconverge](Program::may_not_reconverge).
    pub turns: Vec<Turn>,
    /// It is on one of several paths that an open condition allows.
    pub is_exploring: bool,
    /// That path is the one that the plain values take.
    pub is_plain: bool,
    /// An open condition decided whether it met other invocations, so they cannot count on it.
    pub has_strayed: bool,
    /// There were too many paths to follow, so all its outputs are open.
    pub is_lost: bool,
}

/// Says which instance of a step an invocation is at: the calls and the iterations that lead there.
/// An earlier instance is the lesser.
pub(super) type Position = SmallVec<[(Pc, u64); 6]>;

impl Invocation {
    pub fn new(program: &Program) -> Self {
        Self::starting(program, program.slots.clone(), 0)
    }

    /// Starts another invocation in this one's slots, whose constants are still there.
    pub fn restart(&mut self, program: &Program, number: u32) {
        *self = Self::starting(program, std::mem::take(&mut self.values), number);
        self.values[IS_HELPER as usize] = Value::ZERO;
    }

    fn starting(program: &Program, values: Vec<Value>, number: u32) -> Self {
        Self {
            values,
            pc: program.start,
            calls: Vec::new(),
            state: State::Ready,
            number,
            pixel: [0; 2],
            clock: 0,
            released: Default::default(),
            turns: Vec::new(),
            is_exploring: false,
            is_plain: true,
            has_strayed: false,
            is_lost: false,
        }
    }

    #[inline]
    pub fn get(&self, slot: Slot) -> Value {
        self.values[slot as usize]
    }

    #[inline]
    pub fn lanes(&self, slots: Slots) -> &[Value] {
        &self.values[slots.range()]
    }

    #[inline]
    pub fn operand(&self, typed: Typed) -> Operand<'_> {
        Operand { numeric: typed.numeric, lanes: self.lanes(typed.slots) }
    }

    #[inline]
    pub fn set(&mut self, slots: Slots, values: impl IntoIterator<Item = Value>) {
        self.values[slots.range()].iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
    }

    pub fn open(&mut self, slots: Slots) {
        self.values[slots.range()].iter_mut().for_each(|slot| *slot = Value::open(slot.bits));
    }

    pub fn is_helper(&self) -> bool {
        self.get(IS_HELPER).exact_bits() == Some(1)
    }

    /// Whether every device gets here.
    pub fn is_sure(&self) -> bool {
        !self.is_exploring && !self.is_lost
    }

    /// The calls that it is inside, and then the step that it is at.
    pub fn stack(&self) -> impl Iterator<Item = Pc> {
        self.calls.iter().copied().chain([self.pc])
    }

    pub fn position(&self, program: &Program) -> Position {
        let mut position = Position::new();
        for pc in self.stack() {
            let start = position.len();
            let loops = program.loops_around(pc);
            position.extend(loops.map(|around| (around.header, self.get(around.counter).bits)));
            position[start..].reverse();
            position.push((pc, 0));
        }
        position
    }

    /// A hash of its position.
    pub fn instance(&self, program: &Program) -> u64 {
        FxBuildHasher.hash_one(self.position(program))
    }
}
