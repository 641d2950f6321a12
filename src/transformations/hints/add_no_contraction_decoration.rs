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
        let (inst, _) = cx.local(self.result_id)?;
        require!(accepts(m.op(inst)) && m.has(Capability::Shader));
        require!(!m.has_decoration(self.result_id, Decoration::NoContraction));
        // Fast-math modes say the same in their own way, and may not be mixed with it.
        require!(!m.has_decoration(self.result_id, Decoration::FPFastMathMode));
        require!(!m.has_mode(ExecutionMode::FPFastMathDefault));
        Some(())
    }

    fn apply(&self, cx: &mut Context, (): Self::Site) {
        cx.module.decorate(self.result_id, Decoration::NoContraction);
    }

    fn describe(&self) -> String {
        format!("decorate %{} with NoContraction", self.result_id)
    }
}
