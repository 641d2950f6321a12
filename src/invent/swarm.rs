//! What one run's passes may use. Each run takes a random half of the features and operations, so
//! that one which a compiler always fails on does not hide all its other faults.

use crate::ir::Op;
use crate::random::Random;
use crate::semantics::Operation;

#[derive(Clone, Copy)]
pub(crate) enum Feature {
    /// Structs and arrays are declared again although they exist.
    TwinTypes,
    /// The largest and smallest integers, and floats with any bits.
    ExtremeNumbers,
    NullConstants,
    // The rest are for invented code.
    Vectors,
    Aggregates,
    Matrices,
    OtherWidths,
    MixedSigns,
    UndefinedValues,
    SpecConstants,
    Hints,
    Phis,
    EarlyExits,
    FallThrough,
    UnreachableCode,
    /// Branches with one target twice, switches without cases, and loops without a test.
    DegenerateFlow,
    BusyContinues,
    DynamicIndices,
    /// Chains of chains, chains without indices, and copies of pointers.
    PointerTricks,
    // These are for generated programs.
    /// Expressions take in loads, calls and composites, and are not arithmetic alone.
    MixedExpressions,
    Branches,
    /// Each operation has one computed operand, and the others are constants.
    Chains,
    BufferVariables,
    /// Two variables are bound to the one buffer.
    Aliasing,
    WorkgroupMemory,
    Atomics,
    Subgroups,
    Derivatives,
    /// Loops like `for (int i = 0; i < 4; i++)`, with one exit, whose conditions and indices are made
    /// from the counter. Loop optimisers give up on most others.
    TextbookLoops,
    /// A loop is followed by another with the same bounds.
    TwinLoops,
    /// An operation's second operand is its first with one thing changed.
    Siblings,
    /// A value is read from a copy of the memory that holds it.
    Snapshots,
}

/// Where the bits of each sort begin. Opcodes beyond the first range share bits.
const EXTENDED: usize = 512;
const FEATURES: usize = EXTENDED + 96;
const MOST_FEATURES: usize = 64;
const WORDS: usize = (FEATURES + MOST_FEATURES) / 32;

#[derive(Clone, Copy)]
pub(crate) struct Swarm {
    chosen: [u32; WORDS],
    avoided: [u32; WORDS],
}

impl Swarm {
    pub(crate) fn new(random: &mut Random) -> Self {
        Self { chosen: std::array::from_fn(|_| random.word()), avoided: [0; WORDS] }
    }

    pub(crate) fn add(&mut self, feature: Feature) {
        let index = FEATURES + feature as usize;
        self.chosen[index / 32] |= 1 << (index % 32);
    }

    /// Leaves an operation out wherever code can do without it.
    pub(crate) fn avoid(&mut self, operation: Operation) {
        let index = position(operation);
        self.avoided[index / 32] |= 1 << (index % 32);
        self.chosen[index / 32] &= !(1 << (index % 32));
    }

    pub(crate) fn allows(&self, operation: Operation) -> bool {
        let index = position(operation);
        self.avoided[index / 32] >> (index % 32) & 1 == 0
    }

    fn bit(&self, index: usize) -> bool {
        self.chosen[index / 32] >> (index % 32) & 1 == 1
    }

    pub(crate) fn has(&self, feature: Feature) -> bool {
        self.bit(FEATURES + feature as usize)
    }

    pub(crate) fn has_op(&self, op: Op) -> bool {
        self.bit(position(Operation::Core(op)))
    }

    /// Laws share the bits of the opcodes.
    pub(crate) fn has_law(&self, number: u32) -> bool {
        self.bit(number as usize % EXTENDED)
    }

    pub(crate) fn has_extended(&self, op: spirv::GlslStd450Op) -> bool {
        self.bit(position(Operation::Glsl(op)))
    }
}

fn position(operation: Operation) -> usize {
    match operation {
        Operation::Core(op) => op as usize % EXTENDED,
        Operation::Glsl(op) => EXTENDED + op as usize,
    }
}
