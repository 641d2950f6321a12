//! A small module on which new instructions can be tried without copying the whole.

use rustc_hash::FxHashSet;

use super::{Id, Inst, Module, Op, Owner, Section};

impl Module {
    /// A module that declares `ids` and all that they depend on. Functions come without bodies, and
    /// ids that are local to a function are left out.
    pub(crate) fn excerpt(&self, ids: impl IntoIterator<Item = Id>) -> Self {
        let mut needed: Vec<Inst> = Vec::new();
        let mut seen = FxHashSet::default();
        let mut pending: Vec<Id> = ids.into_iter().collect();
        while let Some(id) = pending.pop() {
            let is_global = |&inst: &Inst| {
                matches!(self.owner(inst), Owner::Section(_)) || self.op(inst) == Op::Function
            };
            if let Some(inst) = self.def(id).filter(is_global).filter(|_| seen.insert(id)) {
                needed.push(inst);
                pending.push(self.ty(inst));
                pending.extend(self.id_args(inst).map(|(_, id)| id));
            }
        }
        needed.sort_unstable_by_key(|&inst| (self.op(inst) == Op::Function, self.position(inst)));

        let mut excerpt =
            Self { preamble: self.preamble.without_entry_points(), ..Self::default() };
        for inst in needed {
            let (op, ty, id, args) = (self.op(inst), self.ty(inst), self.id(inst), self.args(inst));
            if op == Op::Function {
                excerpt.add_function(ty, id, args);
            } else {
                excerpt.insert(Section::Globals, op, ty, id, args);
                excerpt.id_data_mut(id).shape = self.id_data(id).shape;
            }
        }
        excerpt
    }
}
