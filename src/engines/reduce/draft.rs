//! The module that edits start from, and a copy of it while they are made.

use std::collections::BTreeMap;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::candidate::Size;
use super::defined::Definedness;
use super::seen::{self, Sort};
use super::sweep;
use crate::interpreter::Seen;
use crate::ir::opcodes::is_terminator;
use crate::ir::{Block, Builder, Function, Id, Inst, Module, Op, Section, Traits, Use};

/// The best module so far, with what every draft of it must know.
pub(super) struct Base {
    pub module: Module,
    pub size: Size,
    /// The values and functions that nothing needs, in module order.
    pub unused: Vec<Inst>,
    /// The first constant of each type.
    pub constants: FxHashMap<Id, Id>,
    /// What values held when the interpreter last ran, if it does.
    pub seen: FxHashMap<Id, Seen>,
    pub stand_ins: StandIns,
    /// Whether a full validator sees each candidate.
    pub has_validator: bool,
    /// Whether the module has changed since it was renewed.
    is_worn: bool,
}

/// What may take the place of a lost value. A user that gets nothing goes too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StandIns {
    Any,
    /// No constant may be added.
    OnlyDeclared,
    /// And an arbitrary value must not become a divisor, a shift or an index.
    OnlyForTerminators,
}

impl Base {
    pub(super) fn new(module: Module, stand_ins: StandIns, has_validator: bool) -> Self {
        let mut constants = FxHashMap::default();
        for inst in module.section(Section::Globals) {
            if is_plain_constant(&module, inst) {
                constants.entry(module.ty(inst)).or_insert(module.id(inst));
            }
        }
        let (size, unused) = (Size::of(&module), sweep::unused(&module));
        let seen = FxHashMap::default();
        Self { module, size, unused, constants, seen, stand_ins, has_validator, is_worn: true }
    }

    /// Moves on to a better module.
    pub(super) fn advance(&mut self, module: Module) {
        let seen = std::mem::take(&mut self.seen);
        *self = Self { seen, ..Self::new(module, self.stand_ins, self.has_validator) };
    }

    /// Reads the module anew, so that its copies lack what edits have removed, and watches it run.
    /// Handles change.
    pub(super) fn renew(&mut self, definedness: Option<&Definedness>) -> Result<()> {
        if self.is_worn {
            self.advance(Module::from_bytes(&self.module.to_bytes())?);
            self.seen = definedness.map(|it| it.observe(&self.module)).unwrap_or_default();
            self.is_worn = false;
        }
        Ok(())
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
    /// For a switch, the labels that it no longer leads to.
    pub dropped_cases: BTreeMap<Inst, FxHashSet<Id>>,
    pub reshaped: BTreeMap<Id, Reshaping>,
    /// The types of the values that have been added and removed again.
    lost_types: FxHashMap<Id, Id>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(base: &'a Base) -> Self {
        Self {
            base,
            module: base.module.clone(),
            rerouted: FxHashSet::default(),
            released: FxHashSet::default(),
            dropped_cases: BTreeMap::new(),
            reshaped: BTreeMap::new(),
            lost_types: FxHashMap::default(),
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

    /// A value for an operand whose own is gone or out of reach: a constant, or else a parameter.
    pub(super) fn stand_in(&mut self, used: Use) -> Option<Id> {
        let (module, stand_ins) = (&self.module, self.base.stand_ins);
        let (user, lost) = (module.op(used.inst), module.arg(used.inst, used.index));
        if stand_ins == StandIns::OnlyForTerminators && !is_terminator(user) {
            return None;
        }
        let known = module.value_type(lost).or_else(|| self.base.module.value_type(lost));
        let ty = known.or_else(|| self.lost_types.get(&lost).copied())?;
        let is_index = used.index > 0 && is_indexing(user) && module.is_value_type(ty);
        let function = module.function_of(used.inst)?;
        let parameter = module.parameters(function).find(|&parameter| module.ty(parameter) == ty);
        let numeric = module.numeric(ty);
        let constant = seen::constant(self, lost, Sort::Constant).or_else(|| match numeric {
            // No other index is certain to be in range.
            Some(numeric) if is_index && numeric.is_int() && stand_ins == StandIns::Any => {
                Some(self.builder().constant(numeric, 0))
            }
            _ => self.any_constant(ty),
        });
        constant.or(parameter.map(|parameter| self.module.id(parameter)))
    }

    /// One that the module has already, if there is one.
    pub(super) fn any_constant(&mut self, ty: Id) -> Option<Id> {
        let declared = self.base.constants.get(&ty).copied();
        let declared = declared.filter(|&id| self.module.def(id).is_some());
        if declared.is_some() || self.base.stand_ins != StandIns::Any {
            return declared;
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
