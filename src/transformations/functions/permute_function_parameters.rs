//! `f(a, b, c)` becomes `f(c, a, b)`, in the definition and in every call.

use super::signature::{edit_calls, update_function_type};
use crate::transformations::prelude::*;

impl Transform for PermuteFunctionParameters {
    type Site = Function;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let function = cx.resignable(self.function_id)?;
        require!(
            m.is_fresh(self.function_type_fresh_id)
                && is_permutation(&self.permutation, m.parameters(function).count())
        );
        Some(function)
    }

    fn hazard(&self, cx: &Context, &function: &Self::Site) -> Option<Hazard> {
        cx.signature_hazard(function)
    }

    fn apply(&self, cx: &mut Context, function: Self::Site) {
        let m = &mut cx.module;
        let parameters: Vec<Inst> = m.parameters(function).collect();
        for &index in &self.permutation {
            m.move_to(parameters[index as usize], At::End(Owner::Header(function)));
        }
        edit_calls(m, function, |_, _, arguments| {
            *arguments = self.permutation.iter().map(|&index| arguments[index as usize]).collect();
        });
        update_function_type(m, function, self.function_type_fresh_id);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.function_type_fresh_id]
    }

    fn describe(&self) -> String {
        format!(
            "put the parameters of function %{} in the order {:?}",
            self.function_id, self.permutation
        )
    }
}
