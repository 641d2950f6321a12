//! The owned module: read, write, edit, look up.
//!
//! Instructions live in an append-only arena and keep their opcode for life. Only the methods in
//! `edit`, `edit_blocks` and `remove` mutate, and they keep every index current. Lookups are total:
//! an undefined id has the opcode `Nop`, no operands and type 0, so a wrong id fails a later test
//! instead of panicking.

mod arena;
mod builder;
mod constants;
mod decorations;
pub(crate) mod diff;
mod disassemble;
mod dominators;
mod edit;
mod edit_blocks;
mod excerpt;
mod flow;
mod grammar;
mod id_table;
mod lookup;
mod names;
pub(crate) mod opcodes;
pub(crate) mod operands;
mod order;
mod preamble;
mod read;
mod remove;
mod types;
mod uses;
mod write;

use std::num::NonZeroU32;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
pub(crate) use spirv::{Capability, Decoration, ExecutionModel, Op, StorageClass};

pub(crate) use builder::{Builder, string_words};
pub(crate) use constants::Lanes;
pub(crate) use decorations::Decorated;
pub(crate) use dominators::{DominatorTree, Edges, Graph};
pub(crate) use edit::At;
pub(crate) use flow::Nesting;
pub(crate) use grammar::{OperandKind, enabling_capabilities, result_layout};
pub(crate) use preamble::{EntryPoint, ExtSet, Version, literal_string};
pub(crate) use types::{Numeric, Scalar, Traits};
pub(crate) use uses::Use;

use arena::Arena;
use order::{Ends, Order};

/// A SPIR-V result id; 0 stands for none.
pub(crate) type Id = u32;
pub(crate) type Ids = SmallVec<[Id; 8]>;
pub(crate) type Blocks = SmallVec<[Block; 4]>;

/// The largest id bound that every implementation must accept.
pub(crate) const MAX_BOUND: u32 = 4_194_303;
/// The most operand words that fit beside an opcode, a result type and a result id.
pub(crate) const MAX_OPERANDS: usize = 65_532;

/// An index into one of the module's arenas.
pub(crate) trait Handle: Copy + Eq {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! handles {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub(crate) struct $name(NonZeroU32);

        impl Handle for $name {
            fn new(index: usize) -> Self {
                Self(NonZeroU32::MIN.saturating_add(index as u32))
            }

            fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }
    )*};
}
handles!(Inst, Block, Function);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Section {
    /// Everything from the capabilities to the debug names.
    Preamble,
    Annotations,
    /// Types, constants and global variables.
    Globals,
}

/// The list that holds an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    Removed,
    /// A line or debug-scope instruction, which travels with the instruction that it precedes.
    Attached,
    Section(Section),
    /// OpFunction and the parameters.
    Header(Function),
    /// The label and the body.
    Block(Block),
    /// OpFunctionEnd and whatever stands between it and the next function.
    Footer(Function),
}

#[derive(Clone, Copy)]
struct InstData {
    op: Op,
    ty: Id,
    id: Id,
    /// The operands after the result id are `words[start..start + len]`.
    start: u32,
    len: u16,
    /// How far `len` can grow in place.
    room: u16,
    /// Newer than our grammar: `op` is `Nop` and the words are the whole instruction.
    unknown: bool,
    owner: Owner,
    /// The line instruction directly before this one, which may have one in turn.
    line: Option<Inst>,
}

#[derive(Clone, Copy)]
struct BlockData {
    insts: Ends<Inst>,
    label: Id,
    function: Function,
    /// The block's index in its function's analyses.
    slot: u32,
}

#[derive(Clone, Default)]
struct FunctionData {
    header: Ends<Inst>,
    blocks: Ends<Block>,
    footer: Ends<Inst>,
    slots: u32,
    /// The number of instructions in blocks.
    size: u32,
    /// Holds something that we cannot decode, so no step may touch it.
    frozen: bool,
    flow: OnceLock<flow::Flow>,
}

/// A SPIR-V module. Its storage is a few flat vectors, so a clone is cheap.
#[derive(Clone, Default)]
pub(crate) struct Module {
    preamble: preamble::Preamble,
    bound: u32,
    insts: Arena<InstData>,
    inst_order: Order<Inst>,
    words: Arena<u32>,
    /// One for each of `words`.
    links: Arena<uses::Link>,
    ids: id_table::IdTable,
    sections: [Ends<Inst>; 3],
    blocks: Arena<BlockData>,
    block_order: Order<Block>,
    functions: Vec<FunctionData>,
    function_order: Vec<Function>,
    /// Types and constants by a hash of their words, in module order.
    declarations: FxHashMap<u64, SmallVec<[Inst; 4]>>,
}
