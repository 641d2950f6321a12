//! Where a value can be used, and where an instruction can go.

use crate::ir::opcodes::{is_merge, is_variable};
use crate::ir::{Block, Id, Inst, Module, Op, Owner, Use};

impl Module {
    /// Whether an instruction placed directly before `at` could use `id`.
    pub(crate) fn is_available_before(&self, id: Id, at: Inst) -> bool {
        let Some(def) = self.def(id) else { return false };
        let (Owner::Block(home), Some(block)) = (self.owner(def), self.block_of(at)) else {
            return self.is_visible(def, at);
        };
        let precedes = home != block || self.position(def) < self.position(at);
        def != at
            && ((precedes && self.dominates(home, block))
                || (self.op(def) == Op::Variable && self.parent(home) == self.parent(block)))
    }

    /// Whether an existing operand could be `id`. A phi reads at the end of the paired parent.
    pub(crate) fn is_available_at_use(&self, id: Id, used: Use) -> bool {
        let Some(def) = self.def(id) else { return false };
        let (Owner::Block(home), Some(block)) = (self.owner(def), self.block_of(used.inst)) else {
            return self.is_visible(def, used.inst);
        };
        if self.op(used.inst) == Op::Phi {
            let parent = self.target(used.inst, used.index + 1);
            def != used.inst
                && self.is_reachable(block)
                && parent.is_some_and(|parent| self.dominates(home, parent))
        } else {
            (home != block || self.position(def) < self.position(used.inst))
                && self.dominates(home, block)
        }
    }

    /// For a definition outside any block.
    fn is_visible(&self, def: Inst, at: Inst) -> bool {
        match self.owner(def) {
            Owner::Header(own) if self.op(def) == Op::FunctionParameter => {
                self.function_of(at) == Some(own)
            }
            Owner::Header(_) => true,
            Owner::Section(_) => !self.is_for_some_stages(def),
            _ => false,
        }
    }

    /// The type of `id`, if it is a value that a new instruction before `at` may take.
    pub(crate) fn operand_type(&self, id: Id, at: Inst) -> Option<Id> {
        // Only image instructions may consume an OpSampledImage.
        let usable = self.op_of(id) != Op::SampledImage && self.is_available_before(id, at);
        self.value_type(id).filter(|_| usable)
    }

    /// The block in which an operand is read: for a phi, the paired parent.
    pub(crate) fn reading_block(&self, used: Use) -> Option<Block> {
        match self.op(used.inst) {
            Op::Phi if used.index.is_multiple_of(2) => self.target(used.inst, used.index + 1),
            _ => self.block_of(used.inst),
        }
    }

    /// The last place at which a new value for an operand can be computed.
    pub(crate) fn last_point_before_use(&self, used: Use) -> Option<Inst> {
        let block = self.reading_block(used)?;
        let at_end = self.op(used.inst) == Op::Phi || used.inst == self.terminator(block);
        Some(if at_end { self.body_end(block) } else { used.inst })
    }

    /// Whether an ordinary instruction can go directly before `at`.
    pub(crate) fn can_insert_before(&self, at: Inst) -> bool {
        let declares = |inst| self.op(inst) == Op::Phi || is_variable(self.op(inst));
        let first_code = self.onwards(at).find(|&inst| !self.is_debug_info(inst));
        !first_code.is_some_and(declares) && !self.prev(at).is_some_and(|i| is_merge(self.op(i)))
    }

    /// Whether the definition of `id` comes before `block` ends in the binary. Unreachable code
    /// needs this in place of dominance.
    pub(crate) fn is_laid_out_by(&self, id: Id, block: Block) -> bool {
        self.home_of(id).is_none_or(|home| self.block_position(home) <= self.block_position(block))
    }
}
