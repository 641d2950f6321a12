//! What one run's code may use. Each run takes a random half of the habits and operations, so that
//! one which a compiler always fails on does not hide all its other faults.

use std::sync::LazyLock;

use crate::ir::Op;
use crate::random::Random;
use crate::semantics::Operation;

/// A way of writing code.
#[derive(Clone, Copy)]
pub(crate) enum Habit {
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
    Peepholes,
    // Only a program's features turn the rest on.
    TwinPointers,
    LongIndices,
    DeepNesting,
    /// Pointers into buffers are kept in variables.
    StoredPointers,
    /// Resources are handed around as values, as in HLSL before legalisation.
    LooseResources,
}

const FIRST_UNDRAWN: u32 = Habit::TwinPointers as u32;
/// No opcode is as high.
const OPCODES: u32 = 1 << 14;
/// The instructions of GLSL.std.450 have the bits before those of the opcodes.
const EXTENDED: usize = 96;
const WORDS: usize = 18;

#[derive(Clone, Copy)]
pub(crate) struct Swarm {
    habits: u64,
    /// Which operations are chosen follows from this.
    key: u64,
    avoided: [u64; WORDS],
}

impl Swarm {
    pub(crate) fn new(random: &mut Random) -> Self {
        let habits = random.bits() & ((1 << FIRST_UNDRAWN) - 1);
        Self { habits, key: random.bits(), avoided: [0; WORDS] }
    }

    pub(crate) fn add(&mut self, habit: Habit) {
        self.habits |= 1 << habit as u32;
    }

    pub(crate) fn remove(&mut self, habit: Habit) {
        self.habits &= !(1 << habit as u32);
    }

    pub(crate) fn has(&self, habit: Habit) -> bool {
        self.habits >> habit as u32 & 1 == 1
    }

    /// Leaves an operation out wherever code can do without it.
    pub(crate) fn avoid(&mut self, operation: Operation) {
        let index = position(operation);
        self.avoided[index / 64] |= 1 << (index % 64);
    }

    pub(crate) fn allows(&self, operation: Operation) -> bool {
        let index = position(operation);
        self.avoided[index / 64] >> (index % 64) & 1 == 0
    }

    pub(crate) fn has_op(&self, op: Op) -> bool {
        self.has_operation(Operation::Core(op))
    }

    pub(crate) fn has_extended(&self, op: spirv::GlslStd450Op) -> bool {
        self.has_operation(Operation::Glsl(op))
    }

    pub(crate) fn has_law(&self, number: u32) -> bool {
        self.coin(64 * WORDS + number as usize)
    }

    fn has_operation(&self, operation: Operation) -> bool {
        self.coin(position(operation)) && self.allows(operation)
    }

    /// The same number always gets the same side.
    fn coin(&self, number: usize) -> bool {
        const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
        let mixed = (self.key ^ (number as u64).wrapping_mul(ODD)).wrapping_mul(ODD);
        (mixed ^ mixed >> 32).wrapping_mul(ODD) >> 63 == 1
    }
}

/// Opcodes have wide gaps, so each is known by the count of those below it.
fn position(operation: Operation) -> usize {
    static RANKS: LazyLock<Vec<u16>> = LazyLock::new(|| {
        let rank = |count: &mut u16, number| {
            Some(std::mem::replace(count, *count + u16::from(Op::from_u32(number).is_some())))
        };
        (0..OPCODES).scan(0, rank).collect()
    });
    match operation {
        Operation::Core(op) => EXTENDED + usize::from(RANKS[op as usize]),
        Operation::Glsl(op) => op as usize,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn avoiding_one_operation_leaves_all_others() {
        let core = (0..1 << 16).filter_map(Op::from_u32).map(Operation::Core);
        let extended = (0..1 << 16).filter_map(spirv::GlslStd450Op::from_u32).map(Operation::Glsl);
        let all = Vec::from_iter(core.chain(extended));
        for &avoided in &all {
            let mut swarm = Swarm::new(&mut Random::new(1));
            swarm.avoid(avoided);
            assert!(all.iter().all(|&other| swarm.allows(other) == (other != avoided)));
        }
    }
}
