//! Removing functions, globals, types and entry points, with all that only describes them.
//!
//! What uses a removed id is left for the caller to mend.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Block, Function, Handle, Id, Ids, Inst, Module, Op, Owner, Section};

impl Module {
    /// Removes an instruction of any section or block, with the names and decorations of its
    /// result and its place in interfaces. An entry point takes its execution modes with it.
    pub(crate) fn erase(&mut self, inst: Inst) {
        let (op, owner) = (self.op(inst), self.owner(inst));
        let described = self.id(inst);
        self.remove(inst);
        self.erase_notes(described);
        if op == Op::EntryPoint {
            self.erase_orphaned_modes(self.arg(inst, ENTRY_POINT_FUNCTION));
        }
        if owner == Owner::Section(Section::Preamble) && is_indexed(op) {
            self.reindex_preamble();
        }
    }

    /// [`Self::erase`] for a block and all that it holds.
    pub(crate) fn erase_block(&mut self, block: Block) {
        let results: Vec<Id> = self.insts(block).map(|inst| self.id(inst)).collect();
        results.into_iter().chain([self.label(block)]).for_each(|id| self.erase_notes(id));
        self.remove_block(block);
    }

    /// [`Self::erase`] for whole functions, and for the entry points that they are.
    pub(crate) fn erase_functions(&mut self, functions: &[Function]) {
        for &function in functions {
            while let Some(block) = self.entry(function) {
                self.erase_block(block);
            }
            let header = self.onwards(self.function_inst(function));
            for inst in header.chain(self.footer(function)).collect::<Vec<_>>() {
                self.erase(inst);
            }
        }
        self.function_order.retain(|left| self.functions[left.index()].header.first.is_some());
    }

    /// Removes the line and debug-scope instructions that `keep` refuses.
    pub(crate) fn retain_lines(&mut self, keep: impl Fn(&Self, Inst) -> bool) {
        for index in 0..self.insts.len() {
            while let Some(line) = self.insts[index].line.filter(|&line| !keep(self, line)) {
                self.insts[index].line = self.insts[line.index()].line.take();
                self.destroy(line);
                self.erase_notes(self.id(line));
            }
        }
    }

    /// The ids in the order in which an assembler meets them.
    pub(super) fn ids_by_first_mention(&self) -> Vec<Id> {
        let (mut ids, mut seen) = (Vec::new(), FxHashSet::default());
        self.for_each_inst(|inst| {
            let results = [self.ty(inst), self.id(inst)].into_iter().filter(|&id| id != 0);
            let mentioned = results.chain(self.id_args(inst).map(|(_, id)| id));
            ids.extend(mentioned.filter(|&id| seen.insert(id)));
        });
        ids
    }

    /// The same module with its ids numbered from 1, as an assembler numbers names. `None` if it
    /// has an instruction that we cannot decode.
    pub(crate) fn renumbered(&self) -> Option<Self> {
        let numbers: FxHashMap<Id, Id> = self.ids_by_first_mention().into_iter().zip(1..).collect();
        let mut copy = self.clone();
        for inst in self.all_insts() {
            if self.is_unknown(inst) {
                return None;
            }
            let data = &mut copy.insts[inst.index()];
            for id in [&mut data.ty, &mut data.id].into_iter().filter(|id| **id != 0) {
                *id = *numbers.get(id)?;
            }
            for (index, id) in self.id_args(inst) {
                copy.words[self.slots(inst).start + index] = *numbers.get(&id)?;
            }
        }
        copy.bound = numbers.len() as u32 + 1;
        // Only the copy's words are right, so its indexes are built anew.
        Self::from_bytes(&copy.to_bytes_in_order_of(self)).ok()
    }

    /// What [`Self::for_each_inst`] visits.
    pub(crate) fn all_insts(&self) -> Vec<Inst> {
        let mut insts = Vec::new();
        self.for_each_inst(|inst| insts.push(inst));
        insts
    }

    fn erase_notes(&mut self, id: Id) {
        if id == 0 {
            return;
        }
        loop {
            let Some(note) = self.notes(id).next() else { break };
            let mut args = Ids::from_slice(self.args(note.inst));
            // These list many ids, and stay for the others.
            let listed_words = match self.op(note.inst) {
                Op::EntryPoint if note.index > ENTRY_POINT_FUNCTION => 1,
                Op::GroupDecorate if note.index > 0 && args.len() > 2 => 1,
                Op::GroupMemberDecorate if note.index > 0 && args.len() > 3 => 2,
                _ => {
                    self.erase(note.inst);
                    continue;
                }
            };
            args.drain(note.index..note.index + listed_words);
            self.set_args(note.inst, &args);
        }
        if self.op_of(id) == Op::Nop {
            let users = self.uses(id).map(|used| used.inst);
            let announcements: Vec<Inst> =
                users.filter(|&user| self.op(user) == Op::TypeForwardPointer).collect();
            announcements.into_iter().for_each(|inst| self.remove(inst));
        }
    }

    /// Several entry points can share a function, and then its modes too.
    fn erase_orphaned_modes(&mut self, function: Id) {
        let notes: Vec<Inst> = self.notes(function).map(|note| note.inst).collect();
        if notes.iter().any(|&note| self.op(note) == Op::EntryPoint) {
            return;
        }
        for note in notes {
            if matches!(self.op(note), Op::ExecutionMode | Op::ExecutionModeId) {
                self.remove(note);
            }
        }
    }

    fn reindex_preamble(&mut self) {
        self.preamble = self.preamble.header_only();
        let indexed = self.section(Section::Preamble).take_while(|&inst| self.op(inst) != Op::Name);
        for inst in indexed.collect::<Vec<_>>() {
            self.index_preamble(inst);
        }
    }
}

const ENTRY_POINT_FUNCTION: usize = 1;

/// Whether [`Module::index_preamble`] takes note of it.
fn is_indexed(op: Op) -> bool {
    use Op::*;
    matches!(op, Capability | Extension | ExtInstImport | EntryPoint)
        || matches!(op, ExecutionMode | ExecutionModeId)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::verify;
    use crate::ir::{Capability, ExecutionModel};

    fn load(name: &str) -> Module {
        Module::from_bytes(&std::fs::read(format!("fuzz_corpus/{name}.spv")).unwrap()).unwrap()
    }

    #[test]
    fn a_function_takes_its_entry_point_and_modes_with_it() {
        let mut module = load("two_stages");
        let is_fragment = |model| model == Some(ExecutionModel::Fragment);
        let entry = module.entry_points().iter().find(|entry| is_fragment(entry.model)).unwrap();
        let (id, functions) = (entry.function, module.functions().len());
        module.erase_functions(&[module.function(id).unwrap()]);
        verify(&module).unwrap();
        assert_eq!(module.functions().len(), functions - 1);
        assert!(matches!(module.entry_points(), [left] if !is_fragment(left.model)));
        assert!(!module.has_mode(spirv::ExecutionMode::OriginUpperLeft));
        assert!(module.has_mode(spirv::ExecutionMode::LocalSize));
        assert_eq!(module.mention_count(id, 1), 0);
    }

    #[test]
    fn a_variable_leaves_its_interface_and_a_type_its_index() {
        let mut module = load("maze_walk");
        let interface = module.interface(&module.entry_points()[0]).to_vec();
        let pointer = module.type_of(interface[0]);
        let (class, pointee) = module.pointer(pointer).unwrap();
        module.erase(module.def(interface[0]).unwrap());
        module.erase(module.def(pointer).unwrap());
        assert_eq!(module.interface(&module.entry_points()[0]), &interface[1..]);
        assert_eq!(module.notes(interface[0]).count(), 0);
        assert_eq!(module.find_pointer_type(class, pointee), None);
    }

    #[test]
    fn a_capability_is_forgotten_with_what_it_implies() {
        let mut module = load("empty_main");
        assert!(module.has(Capability::Matrix));
        let shader = module.preamble_insts(Op::Capability).next().unwrap();
        module.erase(shader);
        assert!(!module.has(Capability::Shader) && !module.has(Capability::Matrix));
    }

    #[test]
    fn debug_lines_and_scopes_outlast_a_new_numbering() {
        let shader = crate::Shader::load(&load("stack_machine").to_bytes()).unwrap();
        let options = crate::FuzzOptions {
            passes: Some(vec!["add-shader-debug-info".into()]),
            ..Default::default()
        };
        let fuzzer = crate::Fuzzer::new(&shader, options).unwrap();
        for seed in 0..10 {
            let module = Module::from_bytes(&fuzzer.fuzz(seed).unwrap().module).unwrap();
            assert_eq!(module.renumbered().unwrap().all_insts().len(), module.all_insts().len());
        }
    }

    #[test]
    fn lines_go_and_ids_close_ranks() {
        let mut module = load("debug_lines");
        let count = |module: &Module, op| {
            module.all_insts().into_iter().filter(|&inst| module.op(inst) == op).count()
        };
        let (lines, total) = (count(&module, Op::Line), module.all_insts().len());
        module.retain_lines(|module, line| module.op(line) != Op::Line);
        module.raise_bound(10_000);
        let module = module.renumbered().unwrap();
        verify(&module).unwrap();
        assert!(lines > 0);
        assert_eq!((count(&module, Op::Line), module.all_insts().len()), (0, total - lines));
        assert!((1..module.bound()).all(|id| module.def(id).is_some()));
    }
}
