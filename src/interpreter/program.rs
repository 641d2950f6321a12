//! A module in the form that runs: a flat list of steps on numbered slots.
//!
//! Each scalar of each value has a slot for the whole run, as functions cannot recurse. Blocks are
//! in structured order, so an invocation that is further along has a greater step number.

use smallvec::SmallVec;

use super::races::Sharing;
use super::uniformity::Uniform;
use crate::ir::{Id, Inst, Module, Numeric, Op};
use crate::scene::number::Number;
use crate::scene::ports::Wire;
use crate::semantics::{Cause, Decorations, FloatControls, Operation, Value};

/// An index into an invocation's values.
pub(super) type Slot = u32;
/// An index into [`Program::steps`].
pub(super) type Pc = u32;

/// Holds 0. No variable is there, so it is also where a null pointer leads.
pub(super) const ZERO: Slot = 0;
/// Whether the invocation is a helper, or has been discarded.
pub(super) const IS_HELPER: Slot = 1;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Slots {
    pub start: Slot,
    pub len: u32,
}

impl Slots {
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }
}

/// A pointer has its region in the high half of its bits, and an offset in the low half. Region 0
/// is the invocation's own slots. The others are shared, and their offsets count bytes.
pub(super) const REGION: u64 = 1 << 32;

/// The address of the region at an index of [`Program::regions`]. Each memory has one at its own.
pub(super) fn region_of(index: u32) -> u64 {
    (u64::from(index) + 1) * REGION
}

/// The fields that are not slots or step numbers index the program's tables.
#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    Copy {
        to: Slot,
        from: Slot,
        len: u32,
    },
    Unset {
        slots: Slots,
        cause: Cause,
    },
    /// A short cut for the commonest instructions, where their operands are exact.
    Binary {
        op: Op,
        width: u8,
        lanes: u8,
        to: Slot,
        a: Slot,
        b: Slot,
        instruction: u32,
    },
    Compute(u32),
    Relax {
        at: Slot,
        table: u32,
    },
    /// Adds a number to a pointer.
    Offset {
        to: Slot,
        base: Slot,
        by: u32,
    },
    /// Adds a multiple of an index to a pointer. A `count` of 0 stands for a runtime array.
    Index {
        to: Slot,
        base: Slot,
        index: Slot,
        count: u32,
        stride: u64,
    },
    /// Like `Index`, but with a sign and no bounds.
    Element {
        to: Slot,
        index: Slot,
        width: u8,
        stride: u32,
    },
    Length {
        to: Slot,
        array: Slot,
        stride: u32,
    },
    /// The elements between two pointers.
    Distance {
        to: Slot,
        from: [Slot; 2],
        width: u8,
        stride: u32,
    },
    /// Checks that a value is dynamically uniform.
    Agree {
        slot: Slot,
        on: Uniform,
    },
    LoadOwn {
        to: Slots,
        pointer: Slot,
    },
    StoreOwn {
        from: Slots,
        pointer: Slot,
    },
    LoadShared {
        to: Slot,
        pointer: Slot,
        layout: u32,
    },
    StoreShared {
        from: Slot,
        pointer: Slot,
        layout: u32,
    },
    Atomic(u32),
    Image(u32),
    InterpolateAtOffset(u32),
    Fence(u32),
    /// Waits for other invocations: a barrier, a subgroup operation or a derivative.
    Meet(u32),
    /// Counts an iteration of a loop.
    Iterate(Slot),
    /// Notes by which edge a loop's continue target is reached.
    Continue(Slot),
    Jump(Pc),
    Branch {
        condition: Slot,
        if_true: Pc,
        if_false: Pc,
    },
    Switch {
        selector: Slot,
        table: u32,
    },
    Call(Pc),
    Return,
    Demote,
    Finish,
    Observe {
        id: Id,
        slots: Slots,
    },
    Unreachable,
    /// What we do not implement is an error only if it is reached.
    Unsupported(u32),
}

/// An instruction with the slots of its result, and of each operand that is a value.
pub(super) struct Instruction {
    pub inst: Inst,
    pub operation: Operation,
    pub decorations: Decorations,
    pub result: Typed,
    pub operands: SmallVec<[Typed; 3]>,
}

#[derive(Clone, Copy)]
pub(super) struct Typed {
    pub slots: Slots,
    /// Of its first scalar or vector. For a pointer to one, of that.
    pub numeric: Numeric,
}

impl Instruction {
    pub fn op(&self) -> Op {
        match self.operation {
            Operation::Core(op) => op,
            Operation::Glsl(_) => Op::ExtInst,
        }
    }

    /// An operand that an invalid module leaves out reads as zero.
    pub fn operand(&self, index: usize) -> Typed {
        let zero = Typed { slots: Slots { start: ZERO, len: 1 }, numeric: Numeric::UINT };
        self.operands.get(index).copied().filter(|operand| operand.slots.len > 0).unwrap_or(zero)
    }
}

/// A scalar in shared memory.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub offset: u32,
    pub number: Number,
}

#[derive(Default)]
pub(super) struct Switch {
    pub default: Pc,
    /// Sorted by their literals.
    pub cases: Vec<(u64, Pc)>,
}

#[derive(Clone, Copy)]
pub(super) struct Loop {
    pub header: Pc,
    pub counter: Slot,
    /// A hash of the edges by which the iterations so far have ended.
    pub continues: Slot,
    pub outer: Option<u32>,
}

/// The blocks of a switch.
#[derive(Clone, Copy)]
pub(super) struct Cases {
    pub selector: Slot,
    pub outer: Option<u32>,
}

/// Where a step came from.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub inst: Inst,
    pub inner_loop: Option<u32>,
    pub inner_switch: Option<u32>,
    /// Of the access to shared memory, if the step is one.
    pub sharing: Sharing,
}

/// A scalar of an input or output variable.
#[derive(Clone, Copy)]
pub(super) struct Pin {
    pub slot: Slot,
    pub wire: Wire,
    /// For an input that is not interpolated but has a value for each vertex, which vertex.
    pub vertex: Option<usize>,
}

/// A variable in workgroup memory, where it starts, and what it holds at first.
pub(super) struct SharedVariable {
    pub inst: Inst,
    pub offset: u32,
    pub layout: u32,
    pub is_zeroed: bool,
}

pub(super) struct Program<'a> {
    pub module: &'a Module,
    pub steps: Vec<Step>,
    /// One for each step.
    pub sources: Vec<Source>,
    pub start: Pc,
    /// What the slots hold before an invocation starts. No step writes a constant's.
    pub slots: Vec<Value>,
    pub tables: Tables,
    pub inputs: Vec<Pin>,
    pub outputs: Vec<Pin>,
    /// For each shared region from 1 on, an index into the run's memories.
    pub regions: Vec<u32>,
    pub workgroup: Workgroup,
    /// The size of the smallest number that a buffer may hold.
    pub granule: u32,
    pub has_meetings: bool,
    /// Whether anything depends on subgroups or on addresses.
    pub has_choices: bool,
    pub writes_shared: bool,
    /// It has subgroup operations, and does not ask for maximal reconvergence.
    pub may_not_reconverge: bool,
    pub has_quad_derivatives: bool,
    /// Accesses are private unless they say otherwise, and barriers do only what they say.
    pub follows_memory_model: bool,
    /// Some pointers are promised not to alias.
    pub has_restrict: bool,
    pub controls: FloatControls,
}

#[derive(Default)]
pub(super) struct Workgroup {
    pub size: [u32; 3],
    pub variables: Vec<SharedVariable>,
    pub bytes: u32,
    /// The variables are blocks with a layout of their own, which all start at one address.
    pub is_explicit: bool,
}

#[derive(Default)]
pub(super) struct Tables {
    pub instructions: Vec<Instruction>,
    pub layouts: Vec<Vec<Leaf>>,
    /// The scalars of a value that RelaxedPrecision applies to.
    pub relaxed: Vec<Vec<(u32, Numeric)>>,
    pub switches: Vec<Switch>,
    pub loops: Vec<Loop>,
    pub cases: Vec<Cases>,
    pub reasons: Vec<String>,
}

impl Program<'_> {
    /// The loops of its function that a step is in, from the inside out.
    pub fn loops_around(&self, pc: Pc) -> impl Iterator<Item = Loop> {
        let get = |index: Option<u32>| Some(self.tables.loops[index? as usize]);
        std::iter::successors(get(self.sources[pc as usize].inner_loop), move |it| get(it.outer))
    }

    pub fn switches_around(&self, pc: Pc) -> impl Iterator<Item = Cases> {
        let get = |index: Option<u32>| Some(self.tables.cases[index? as usize]);
        std::iter::successors(get(self.sources[pc as usize].inner_switch), move |it| get(it.outer))
    }
}
