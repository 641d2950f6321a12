//! Exchanges the positions of two functions.

use crate::transformations::prelude::*;

impl Transform for SwapTwoFunctions {
    type Site = (Function, Function);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (a, b) = (cx.function(self.function_id1)?, cx.function(self.function_id2)?);
        // Declarations come first, and instructions between functions depend on their order.
        let is_movable = |function| {
            let is_in_footer = |used: Use| matches!(m.owner(used.inst), Owner::Footer(_));
            m.footer(function).nth(1).is_none()
                && !m.uses(m.function_id(function)).any(is_in_footer)
        };
        require!(
            a == b
                || (m.entry(a).is_some() == m.entry(b).is_some() && is_movable(a) && is_movable(b))
        );
        Some((a, b))
    }

    fn apply(&self, cx: &mut Context, (a, b): Self::Site) {
        cx.module.swap_functions(a, b);
    }

    fn describe(&self) -> String {
        format!("exchange the functions %{} and %{}", self.function_id1, self.function_id2)
    }
}
