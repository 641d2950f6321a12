//! Encoding a module.

use super::{Handle, Id, Inst, Module, Op, Section};

impl Module {
    /// The little-endian binary. An unedited module gives the words that it was read from.
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        self.to_bytes_in_order_of(self)
    }

    /// For a copy of `original` whose words alone were changed, so that its own indexes are stale.
    pub(super) fn to_bytes_in_order_of(&self, original: &Self) -> Vec<u8> {
        self.words_in_order_of(original)
            .into_iter()
            .map(u32::to_le_bytes)
            .collect::<Vec<_>>()
            .into_flattened()
    }

    pub(crate) fn to_words(&self) -> Vec<u32> {
        self.words_in_order_of(self)
    }

    fn words_in_order_of(&self, original: &Self) -> Vec<u32> {
        let preamble = &self.preamble;
        let mut words = Vec::with_capacity(self.words.len() + 3 * self.insts.len() + 5);
        words.extend([spirv::MAGIC_NUMBER, preamble.version.0, preamble.generator]);
        words.extend([self.bound, preamble.schema]);
        original.for_each_inst(|inst| {
            let data = &self.insts[inst.index()];
            if !data.unknown {
                let results = u32::from(data.ty != 0) + u32::from(data.id != 0);
                words.push((1 + results + u32::from(data.len)) << 16 | data.op as u32);
                words.extend([data.ty, data.id].into_iter().filter(|&id| id != 0));
            }
            words.extend_from_slice(self.args(inst));
        });
        words
    }

    /// Visits everything in the order of the binary, labels and line instructions included.
    pub(crate) fn for_each_inst(&self, mut visit: impl FnMut(Inst)) {
        let mut lines = Vec::new();
        let mut visit_list = |first| {
            for inst in self.inst_order.walk(first) {
                let line_before = |inst: &Inst| self.insts[inst.index()].line;
                if let Some(line) = line_before(&inst) {
                    lines.extend(std::iter::successors(Some(line), line_before));
                    lines.retain(|&line| self.line_can_precede(line, inst));
                    lines.drain(..).rev().for_each(&mut visit);
                }
                visit(inst);
            }
        };
        for section in [Section::Preamble, Section::Annotations, Section::Globals] {
            visit_list(self.sections[section as usize].first);
        }
        for &function in &self.function_order {
            visit_list(self.functions[function.index()].header.first);
            self.blocks(function)
                .for_each(|block| visit_list(self.blocks[block.index()].insts.first));
            visit_list(self.functions[function.index()].footer.first);
        }
    }

    /// Older validators let a DebugLine take values that are not constants. Edits take no notice of
    /// lines, so one that they have parted from such a value is left out.
    fn line_can_precede(&self, line: Inst, inst: Inst) -> bool {
        let is_available = |id: Id| {
            let Some(def) = self.def(id) else { return self.is_reserved(id) };
            match (self.block_of(def), self.block_of(inst)) {
                (None, _) if self.op(def) != Op::FunctionParameter => true,
                _ if self.function_of(def) != self.function_of(inst) => false,
                (Some(home), Some(block)) if home == block => {
                    self.position(def) < self.position(inst)
                }
                (Some(home), Some(block)) => {
                    self.block_position(home) < self.block_position(block)
                        && (self.dominates(home, block) || !self.is_reachable(block))
                }
                (home, _) => home.is_none(),
            }
        };
        self.op(line) != Op::ExtInst || self.id_args(line).all(|(_, id)| is_available(id))
    }
}
