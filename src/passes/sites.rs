//! Lists of what passes draw from. They only grow, so an entry may since have left the module.

use smallvec::SmallVec;

use crate::invent::is_small;
use crate::ir::{Handle, Id, Inst, Op, Owner, Section};
use crate::transformations::Context;

#[derive(Clone, Default)]
pub(crate) struct Sites {
    /// The number of instructions seen so far.
    seen: usize,
    by_op: Vec<(Op, Vec<Inst>)>,
    /// One more than the position in `by_op` of each opcode.
    op_slots: Vec<u16>,
    /// Everything in a block, but labels.
    pub(super) code: Vec<Inst>,
    /// How much of `code` the input had.
    pub(super) original_code: usize,
    /// Constants and global variables.
    pub(super) globals: Vec<Id>,
    /// The global variables alone.
    pub(super) variables: Vec<Id>,
    /// The small plain types.
    pub(super) types: Vec<Id>,
    pub(super) dead_blocks: Vec<Id>,
    pub(super) irrelevant_values: Vec<Id>,
    pub(super) irrelevant_pointers: Vec<Id>,
}

/// Some of the lists by opcode, each with its length at the time.
#[derive(Default)]
pub(super) struct Pools(SmallVec<[(usize, usize); 8]>);

impl Pools {
    pub(super) fn len(&self) -> usize {
        self.0.iter().map(|&(_, length)| length).sum()
    }
}

impl Sites {
    pub(crate) fn new(cx: &Context) -> Self {
        let mut sites = Self::default();
        sites.catch_up(cx);
        sites.original_code = sites.code.len();
        sites
    }

    pub(crate) fn original_size(&self) -> usize {
        self.original_code
    }

    /// Takes in the instructions created since the last call.
    pub(super) fn catch_up(&mut self, cx: &Context) {
        let m = &cx.module;
        for inst in
            (std::mem::replace(&mut self.seen, m.inst_count())..m.inst_count()).map(Inst::new)
        {
            let (op, id) = (m.op(inst), m.id(inst));
            match m.owner(inst) {
                Owner::Section(Section::Globals) if op.is_type() => {
                    self.types.extend(is_small(m, id).then_some(id));
                }
                Owner::Section(Section::Globals) if op.is_constant() || op == Op::Variable => {
                    self.globals.push(id);
                    self.variables.extend((op == Op::Variable).then_some(id));
                }
                Owner::Block(block) if m.is_frozen(m.parent(block)) => continue,
                Owner::Block(block) if op == Op::Label => {
                    self.dead_blocks.extend(cx.is_dead(block).then_some(id))
                }
                Owner::Block(_) => self.code.push(inst),
                Owner::Header(function)
                    if !m.is_frozen(function) && m.entry(function).is_some() => {}
                _ => continue,
            }
            self.pool_mut(op).push(inst);
            if m.ty(inst) != 0 && cx.is_irrelevant(id) {
                self.irrelevant_values.push(id);
            } else if cx.has_irrelevant_pointee(id) {
                self.irrelevant_pointers.push(id);
            }
        }
    }

    fn pool_mut(&mut self, op: Op) -> &mut Vec<Inst> {
        self.op_slots.resize(self.op_slots.len().max(op as usize + 1), 0);
        let slot = &mut self.op_slots[op as usize];
        if *slot == 0 {
            self.by_op.push((op, Vec::new()));
            *slot = self.by_op.len() as u16;
        }
        &mut self.by_op[usize::from(*slot) - 1].1
    }

    pub(super) fn pools(&self, filter: fn(Op) -> bool) -> Pools {
        let matching = self.by_op.iter().enumerate().filter(|(_, (op, _))| filter(*op));
        Pools(matching.map(|(slot, (_, insts))| (slot, insts.len())).collect())
    }

    pub(super) fn nth(&self, pools: &Pools, mut index: usize) -> Option<Inst> {
        for &(slot, length) in &pools.0 {
            match index.checked_sub(length) {
                Some(rest) => index = rest,
                None => return Some(self.by_op[slot].1[index]),
            }
        }
        None
    }
}
