//! The module that edits start from, and a copy of it while they are made.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::candidate::Size;
use super::sweep;
use crate::ir::{Block, Builder, Function, Id, Inst, Module, Op, Section, Traits, Use};

/// The best module so far, with what every draft of it must know.
pub(super) struct Base {
    pub module: Module,
    pub size: Size,
    /// The values and functions that nothing needs, in module order.
    pub unused: Vec<Inst>,
    /// Whether a full validator sees each candidate.
    pub has_validator: bool,
}

impl Base {
    pub(super) fn new(module: Module, has_validator: bool) -> Self {
        Self { size: Size::of(&module), unused: sweep::unused(&module), module, has_validator }
    }

    /// The instructions of all blocks, without labels.
    pub(super) fn code(&self) -> impl Iterator<Item = Inst> {
        self.module.functions().iter().flat_map(|&function| self.module.body(function))
    }

    pub(super) fn blocks(&self) -> impl Iterator<Item = Block> {
        self.module.functions().iter().flat_map(|&function| self.module.blocks(function))
    }
}

/// What becomes of a type.
pub(super) enum Reshaping {
    /// It loses the members at these positions, which ascend.
    Without(Vec<u32>),
    /// It gives way to this member.
    Unwrapped(u32),
    MergedInto(Id),
}

/// Edits change `module` at once, or note here what is cheaper to do for all of them together.
/// Handles mean the same in `module` and in the base, whose analyses stay current.
pub(super) struct Draft<'a> {
    pub base: &'a Base,
    pub module: Module,
    /// The functions whose branches have changed.
    pub rerouted: FxHashSet<Function>,
    /// Unreachable blocks and line instructions that are to go.
    pub released: FxHashSet<Inst>,
    pub reshaped: BTreeMap<Id, Reshaping>,
    /// The types of the values that have been added and removed again.
    lost_types: FxHashMap<Id, Id>,
    /// The first constant of each type.
    constants: FxHashMap<Id, Id>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(base: &'a Base) -> Self {
        let module = &base.module;
        let mut constants = FxHashMap::default();
        for inst in module.section(Section::Globals) {
            if is_plain_constant(module, inst) {
                constants.entry(module.ty(inst)).or_insert(module.id(inst));
            }
        }
        Self {
            base,
            module: module.clone(),
            rerouted: FxHashSet::default(),
            released: FxHashSet::default(),
            reshaped: BTreeMap::new(),
            lost_types: FxHashMap::default(),
            constants,
        }
    }

    pub(super) fn builder(&mut self) -> Builder<&mut Module> {
        Builder::on(&mut self.module)
    }

    pub(super) fn reroute(&mut self, block: Block) {
        self.rerouted.insert(self.module.parent(block));
    }

    /// Removes an instruction. Its users are mended later.
    pub(super) fn erase(&mut self, inst: Inst) {
        self.remember_type(inst);
        self.module.erase(inst);
    }

    pub(super) fn erase_block(&mut self, block: Block) {
        for inst in self.module.insts(block).collect::<Vec<_>>() {
            self.remember_type(inst);
        }
        self.module.erase_block(block);
    }

    fn remember_type(&mut self, inst: Inst) {
        let id = self.module.id(inst);
        if id >= self.base.module.bound() {
            self.lost_types.insert(id, self.module.ty(inst));
        }
    }

    /// Removes a value, and gives its users `new`.
    pub(super) fn substitute(&mut self, old: Inst, new: Id) {
        self.module.replace_uses(self.module.id(old), new, |_, _| true);
        self.erase(old);
    }

    /// A constant for an operand whose value is gone or out of reach, if its type can have one.
    pub(super) fn stand_in(&mut self, used: Use) -> Option<Id> {
        let lost = self.module.arg(used.inst, used.index);
        let known = self.module.value_type(lost).or_else(|| self.base.module.value_type(lost));
        let ty = known.or_else(|| self.lost_types.get(&lost).copied())?;
        let is_index = used.index > 0 && is_indexing(self.module.op(used.inst));
        match self.module.numeric(ty) {
            // No other index is certain to be in range.
            Some(numeric) if is_index && numeric.is_int() && self.module.is_value_type(ty) => {
                Some(self.builder().constant(numeric, 0))
            }
            _ => self.any_constant(ty),
        }
    }

    /// One that the module has already, if there is one.
    pub(super) fn any_constant(&mut self, ty: Id) -> Option<Id> {
        if let Some(&id) = self.constants.get(&ty).filter(|&&id| self.module.def(id).is_some()) {
            return Some(id);
        }
        if !can_have_constant(&self.module, ty) {
            return None;
        }
        Some(match self.module.numeric(ty).filter(|numeric| numeric.lanes == 1) {
            // Compilers fold more operations on 0 than on 1, and some are undefined for it.
            Some(scalar) => self.builder().constant(scalar, scalar.one()),
            None => self.builder().intern(Op::ConstantNull, ty, &[]),
        })
    }
}

pub(super) fn can_have_constant(module: &Module, ty: Id) -> bool {
    module.is_value_type(ty) && !module.holds(ty, Traits::ENCODED_FLOAT)
}

/// A constant that means its value and nothing more.
pub(super) fn is_plain_constant(module: &Module, inst: Inst) -> bool {
    use Op::*;
    let op = module.op(inst);
    matches!(op, Constant | ConstantTrue | ConstantFalse | ConstantNull | ConstantComposite)
        && !module.is_decorated(module.id(inst))
}

fn is_indexing(op: Op) -> bool {
    use Op::*;
    matches!(op, AccessChain | InBoundsAccessChain | PtrAccessChain | VectorExtractDynamic)
}
