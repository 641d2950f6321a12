//! A small module on which new instructions can be tried without copying the whole.

use rustc_hash::FxHashSet;

use super::id_table::IdTable;
use super::{Id, Inst, Module, Op, Owner, Section};

impl Module {
    /// A module with the same version and capabilities, and no instructions.
    pub(crate) fn blank(&self) -> Self {
        let preamble = self.preamble.without_entry_points();
        Self { preamble, ids: IdTable::sparse(), ..Self::default() }
    }

    /// Declares `ids` of `source`, and all that they depend on. Functions come without bodies, and
    /// ids that are local to a function are left out.
    pub(crate) fn import(&mut self, source: &Self, ids: impl IntoIterator<Item = Id>) {
        let is_global = |&inst: &Inst| {
            matches!(source.owner(inst), Owner::Section(_)) || source.op(inst) == Op::Function
        };
        let mut needed: Vec<Inst> = Vec::new();
        let mut seen = FxHashSet::default();
        let mut pending: Vec<Id> = ids.into_iter().collect();
        while let Some(id) = pending.pop() {
            if let Some(inst) = source
                .def(id)
                .filter(is_global)
                .filter(|_| self.def(id).is_none() && seen.insert(id))
            {
                needed.push(inst);
                pending.push(source.ty(inst));
                pending.extend(source.id_args(inst).map(|(_, id)| id));
            }
        }
        needed.sort_unstable_by_key(|&inst| source.position(inst));
        for inst in needed {
            let (op, ty, id, args) =
                (source.op(inst), source.ty(inst), source.id(inst), source.args(inst));
            if op == Op::Function {
                self.add_function(ty, id, args);
            } else {
                self.insert(Section::Globals, op, ty, id, args);
                self.ids.entry(id).shape = source.id_data(id).shape;
            }
        }
    }
}
