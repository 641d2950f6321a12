//! What one run's passes may use. Each run takes a random half of the features and operations, so
//! that one which a compiler always fails on does not hide all its other faults.

use spirv::GlslStd450Op;

use crate::ir::Op;
use crate::random::Random;

#[derive(Clone, Copy)]
pub(super) enum Feature {
    /// Structs and arrays are declared again although they exist.
    TwinTypes,
    /// The largest and smallest integers, and floats with any bits.
    ExtremeNumbers,
    NullConstants,
    // The rest are for invented code.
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
}

/// Where the bits of each sort begin. Opcodes beyond the first range share bits.
const EXTENDED: usize = 512;
const FEATURES: usize = EXTENDED + 96;
const WORDS: usize = FEATURES / 32 + 1;

#[derive(Clone, Copy)]
pub(super) struct Swarm([u32; WORDS]);

impl Swarm {
    pub(super) fn new(random: &mut Random) -> Self {
        Self(std::array::from_fn(|_| random.word()))
    }

    fn bit(&self, index: usize) -> bool {
        self.0[index / 32] >> (index % 32) & 1 == 1
    }

    pub(super) fn has(&self, feature: Feature) -> bool {
        self.bit(FEATURES + feature as usize)
    }

    pub(super) fn has_op(&self, op: Op) -> bool {
        self.bit(op as usize % EXTENDED)
    }

    pub(super) fn has_extended(&self, op: GlslStd450Op) -> bool {
        self.bit(EXTENDED + op as usize)
    }
}
