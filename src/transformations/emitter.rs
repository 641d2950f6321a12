//! Emits a run of instructions whose ids a message lists in order.

use crate::ir::{Id, Inst, Module, Op};

pub(super) struct Emitter<'a> {
    pub module: &'a mut Module,
    before: Inst,
    ids: std::slice::Iter<'a, Id>,
}

impl<'a> Emitter<'a> {
    pub(super) fn new(module: &'a mut Module, before: Inst, ids: &'a [Id]) -> Self {
        Self { module, before, ids: ids.iter() }
    }

    pub(super) fn add(&mut self, op: Op, ty: Id, args: &[u32]) -> Id {
        let id = *self.ids.next().expect("the step counted its fresh ids");
        self.module.insert(self.before, op, ty, id, args);
        id
    }

    pub(super) fn extract(&mut self, composite: Id, index: u32) -> Id {
        let ty =
            self.module.element_type(self.module.type_of(composite), index).unwrap_or_default();
        self.add(Op::CompositeExtract, ty, &[composite, index])
    }

    /// Combines at least two values as `op(c, op(a, b))`.
    pub(super) fn reduce(&mut self, op: Op, values: &[Id]) -> Id {
        let ty = self.module.type_of(values[0]);
        let first = self.add(op, ty, &values[..2]);
        values[2..].iter().fold(first, |total, &value| self.add(op, ty, &[value, total]))
    }
}
