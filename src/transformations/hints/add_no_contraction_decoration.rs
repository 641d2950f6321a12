//! Adds `OpDecorate %x NoContraction`, which only narrows the results allowed.

use spirv::ExecutionMode;

use crate::transformations::prelude::*;

pub(crate) fn accepts(op: Op) -> bool {
    is_arithmetic(op) || is_logical(op)
}

impl Transform for AddNoContractionDecoration {
    type Site = ();

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        require!(accepts(m.op(cx.local(self.result_id)?.0)));
        require!(!m.has_any_decoration(
            self.result_id,
            &[Decoration::NoContraction, Decoration::FPFastMathMode]
        ));
        require!(m.has(Capability::Shader) && !m.has_mode(ExecutionMode::FPFastMathDefault));
        Some(())
    }

    fn apply(&self, cx: &mut Context, (): Self::Site) {
        cx.module.decorate(self.result_id, Decoration::NoContraction);
    }

    fn describe(&self) -> String {
        format!("decorate %{} with NoContraction", self.result_id)
    }
}
