//! Names for operands, as in `module.arg(store, OpStore::POINTER)`.
//!
//! A position counts the words after the result type and the result id. A plural names the first of
//! a list. To name several at once, destructure [`Module::leading_args`].

#![allow(non_snake_case)]

use super::{Block, Id, Inst, Module, Op};

/// The lane of OpVectorShuffle that has no source, and so no defined value.
pub(crate) const UNDEFINED_LANE: u32 = u32::MAX;
/// The control of a function, selection or loop that has no hint.
pub(crate) const NO_CONTROL: u32 = 0;

macro_rules! positions {
    ($($(#[$doc:meta])* $op:ident { $($name:ident = $position:literal),* })*) => {$(
        $(#[$doc])*
        pub(crate) mod $op {
            $(pub(crate) const $name: usize = $position;)*
        }
    )*};
}

positions! {
    /// Also runtime arrays, and the lanes and columns of vectors and matrices.
    OpTypeArray { ELEMENT_TYPE = 0 }
    OpTypeMatrix { COLUMN_TYPE = 0, COLUMN_COUNT = 1 }
    OpTypePointer { STORAGE_CLASS = 0, POINTEE = 1 }
    OpTypeImage { DIM = 1 }
    OpConstant { LOW_WORD = 0, HIGH_WORD = 1 }
    OpDecorate { DECORATION = 1 }
    OpMemberDecorate { DECORATION = 2 }
    OpLine { FILE = 0 }
    OpExtInst { OPERANDS = 2 }
    /// Also Frexp. The set and the number come first.
    GlslModf { POINTER = 3 }
    /// The three InterpolateAt instructions.
    GlslInterpolate { INTERPOLANT = 2 }

    OpVariable { STORAGE_CLASS = 0, INITIALISER = 1 }
    OpLoad { POINTER = 0, MEMORY_OPERANDS = 1 }
    OpStore { POINTER = 0, OBJECT = 1, MEMORY_OPERANDS = 2 }
    OpCopyMemory { TARGET = 0, SOURCE = 1 }
    OpCopyObject { OPERAND = 0 }
    OpAccessChain { BASE = 0, INDICES = 1 }
    OpPtrAccessChain { INDICES = 2 }
    OpArrayLength { STRUCTURE = 0 }
    /// Every atomic; only a compare-exchange has the last.
    OpAtomic { POINTER = 0, SCOPE = 1, SEMANTICS = 2, UNEQUAL_SEMANTICS = 3 }

    /// Every instruction that samples, fetches, gathers, reads or writes texels.
    OpImageAccess { IMAGE = 0, COORDINATE = 1 }
    OpImageGather { COMPONENT = 2 }
    OpImageTexelPointer { IMAGE = 0, SAMPLE = 2 }
    OpGroupNonUniformBroadcast { LANE = 2 }
    OpTraceNV { PAYLOAD_ID = 10 }

    OpFunction { CONTROL = 0, TYPE = 1 }
    OpFunctionCall { FUNCTION = 0, ARGUMENTS = 1 }
    OpReturnValue { VALUE = 0 }
    OpSelect { CONDITION = 0 }
    OpBranch { TARGET = 0 }
    OpBranchConditional { CONDITION = 0, TRUE_LABEL = 1, FALSE_LABEL = 2 }
    OpSelectionMerge { CONTROL = 1 }
    OpLoopMerge { MERGE_BLOCK = 0, CONTINUE_TARGET = 1, CONTROL = 2, PARAMETERS = 3 }
}

/// A phi's operands come in pairs, numbered from 0.
pub(crate) mod OpPhi {
    pub(crate) const fn value(pair: usize) -> usize {
        2 * pair
    }

    pub(crate) const fn parent(pair: usize) -> usize {
        2 * pair + 1
    }
}

impl Module {
    /// The first `N` operand words, with 0 past the end.
    pub(crate) fn leading_args<const N: usize>(&self, inst: Inst) -> [u32; N] {
        std::array::from_fn(|index| self.arg(inst, index))
    }

    /// Each value of a phi, with the label of the block that it comes from.
    pub(crate) fn phi_pairs(&self, phi: Inst) -> &[[Id; 2]] {
        self.args(phi).as_chunks().0
    }

    /// The label of the merge block of either merge instruction.
    pub(crate) fn merge_label(&self, merge: Inst) -> Id {
        self.arg(merge, OpLoopMerge::MERGE_BLOCK)
    }

    pub(crate) fn merge_block(&self, merge: Inst) -> Option<Block> {
        self.block(self.merge_label(merge))
    }

    /// `None` unless `variable` is an OpVariable that has one.
    pub(crate) fn initialiser(&self, variable: Id) -> Option<Id> {
        self.args(self.def_as(variable, Op::Variable)?).get(OpVariable::INITIALISER).copied()
    }

    pub(crate) fn call_arguments(&self, call: Inst) -> &[Id] {
        &self.args(call)[OpFunctionCall::ARGUMENTS..]
    }

    pub(crate) fn chain_indices(&self, chain: Inst) -> &[Id] {
        &self.args(chain)[OpAccessChain::INDICES..]
    }
}
