//! Whether an edge can be added or removed without breaking dominance.

use rustc_hash::FxHashSet;

use crate::ir::{Block, DominatorTree, Edges, Function, Graph, Id, Module, Op};

impl Module {
    /// Whether `values` gives each phi of `to` a value for a new edge from `from`.
    pub(crate) fn phis_accept_edge(&self, from: Block, to: Block, values: &[Id]) -> bool {
        if self.successors(from).any(|successor| successor == to) {
            return values.is_empty();
        }
        self.phis(to).enumerate().all(|(index, phi)| {
            values.get(index).is_some_and(|&value| {
                let is_available = match self.home_of(value) {
                    Some(home) => home == from || self.dominates(home, from),
                    None => self.is_available_before(value, phi),
                };
                is_available
                    && self.value_type(value) == Some(self.ty(phi))
                    && self.can_join(value, phi)
            })
        })
    }

    /// Whether a new edge leaves the dominator tree as it is.
    pub(crate) fn edge_keeps_dominators(&self, from: Block, to: Block) -> bool {
        !self.is_reachable(from) || self.idom(to).is_some_and(|idom| self.dominates(idom, from))
    }

    /// Whether every use is still dominated by its definition with a new edge to a reachable block.
    pub(crate) fn edge_keeps_values_available(&self, from: Block, to: Block) -> bool {
        if self.has_phi_value_from_unreachable(self.parent(from)) {
            return false;
        }
        let dominators = std::iter::successors(self.idom(to), |&block| self.idom(block));
        let mut bypassed = dominators.take_while(|&block| !self.dominates(block, from));
        !self.is_reachable(from) || bypassed.all(|block| !self.is_needed_after(block, to))
    }

    /// Stored sequences rely on steps being skipped in such a function, though it is valid.
    fn has_phi_value_from_unreachable(&self, function: Function) -> bool {
        self.unreachable_blocks(function).any(|parent| {
            let reached = self.successors(parent).filter(|&block| self.is_reachable(block));
            let mut values = reached
                .flat_map(|block| self.phis(block))
                .filter_map(|phi| self.phi_value(phi, self.label(parent)));
            values.any(|value| self.home_of(value).is_some())
        })
    }

    /// Whether a path from `start` that avoids `home` leads to a use of a value defined in `home`.
    fn is_needed_after(&self, home: Block, start: Block) -> bool {
        let uses = self.insts(home).flat_map(|inst| self.uses(self.id(inst)));
        let mut seen = FxHashSet::default();
        let mut unseen = |block| block != home && self.is_reachable(block) && seen.insert(block);
        let mut pending: Vec<Block> =
            uses.filter_map(|used| self.reading_block(used)).filter(|&b| unseen(b)).collect();
        while let Some(block) = pending.pop() {
            if self.dominates(start, block) {
                return true;
            }
            pending.extend(self.incoming(block).filter(|&from| unseen(from)));
        }
        false
    }

    /// Whether the dominator tree stays as it is when `from` no longer branches to `to`.
    pub(crate) fn removal_keeps_dominators(&self, from: Block, to: Block) -> bool {
        self.incoming(to).any(|other| other != from && self.strictly_dominates(other, to))
    }

    /// Whether the layout and the phis stay valid when `from` no longer branches to `to`.
    pub(crate) fn can_remove_edge(&self, from: Block, to: Block) -> bool {
        let function = self.parent(from);
        if self.removal_keeps_dominators(from, to) {
            return !self.has_phi_value_from_unreachable(function);
        }
        let tree =
            DominatorTree::new(&Graph::new(self, function), Edges::BranchesExcept(self.slot(from)));
        let mut laid_out = vec![false; self.slot_count(function)];
        self.blocks(function).filter(|&block| tree.is_reachable(self.slot(block))).all(|block| {
            let pair_is_sound =
                |&[value, parent]: &[Id; 2]| match (self.home_of(value), self.block(parent)) {
                    (Some(home), Some(parent)) => {
                        tree.dominates(self.slot(home), self.slot(parent))
                    }
                    _ => true,
                };
            laid_out[self.slot(block)] = true;
            tree.idom(self.slot(block)).is_none_or(|idom| laid_out[idom])
                && self.phis(block).all(|phi| self.phi_pairs(phi).iter().all(pair_is_sound))
        })
    }

    /// The block that branches back to a loop header, reachable or not.
    pub(crate) fn back_edge_block(&self, header: Block) -> Option<Block> {
        let merge = self.loop_merge(header)?;
        let is_inside = |&from: &Block| {
            self.dominates(header, from)
                || from == header
                || self.nesting(from).in_loop == Some(merge)
        };
        self.incoming(header).filter(is_inside).min_by_key(|&from| self.block_position(from))
    }

    /// Whether `block` is a case or default target of a switch, other than its merge block.
    pub(crate) fn is_case_target(&self, block: Block) -> bool {
        let by_switch = |from| self.terminator_op(from) == Op::Switch;
        self.nesting(block).in_switch.is_some_and(|merge| {
            self.incoming(block).any(|from| by_switch(from) && self.merge_inst(from) == Some(merge))
        })
    }
}
