//! Exchanges the positions of two functions.

use crate::transformations::prelude::*;

/// The instructions after a function move with it, and cannot refer ahead.
fn is_movable(m: &Module, function: Function) -> bool {
    let is_own =
        |inst| m.owner(inst) == Owner::Footer(function) || m.function_of(inst) == Some(function);
    let is_global = |inst| matches!(m.owner(inst), Owner::Section(_));
    let is_self_contained = |inst| {
        let mut definitions = m.id_args(inst).map(|(_, id)| m.def(id));
        !m.is_unknown(inst)
            && definitions.all(|def| def.is_some_and(|def| is_global(def) || is_own(def)))
            && m.uses(m.id(inst)).all(|used| is_own(used.inst))
    };
    let may_come_first = |used: Use| is_own(used.inst) || m.op(used.inst) != Op::ExtInst;
    m.footer(function).all(is_self_contained) && m.uses(m.function_id(function)).all(may_come_first)
}

impl Transform for SwapTwoFunctions {
    type Site = (Function, Function);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (a, b) = (cx.function(self.function_id1)?, cx.function(self.function_id2)?);
        // Declarations without a body come first.
        let are_alike = m.entry(a).is_some() == m.entry(b).is_some();
        require!(a == b || (are_alike && is_movable(m, a) && is_movable(m, b)));
        Some((a, b))
    }

    fn apply(&self, cx: &mut Context, (a, b): Self::Site) {
        cx.module.swap_functions(a, b);
    }

    fn describe(&self) -> String {
        format!("exchange the functions %{} and %{}", self.function_id1, self.function_id2)
    }
}
