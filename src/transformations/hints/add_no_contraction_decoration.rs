//! Adds `OpDecorate %x NoContraction`, which only narrows the results allowed.

use spirv::ExecutionMode;

use crate::transformations::prelude::*;

impl Transform for AddNoContractionDecoration {
    type Site = Op;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (inst, _) = cx.local(self.result_id)?;
        let op = m.op(inst);
        // Stored sequences decorate logical operations too.
        require!((is_arithmetic(op) || is_logical(op)) && m.has(Capability::Shader));
        require!(!m.has_decoration(self.result_id, Decoration::NoContraction));
        // Fast-math modes say the same in their own way, and may not be mixed with it.
        require!(!m.has_decoration(self.result_id, Decoration::FPFastMathMode));
        require!(!m.has_mode(ExecutionMode::FPFastMathDefault));
        Some(op)
    }

    fn hazard(&self, _: &Context, &op: &Self::Site) -> Option<Hazard> {
        // The decoration is defined only for arithmetic, though validators do not mind.
        Hazard::Decoration.when(!is_arithmetic(op))
    }

    fn apply(&self, cx: &mut Context, _: Self::Site) {
        cx.module.decorate(self.result_id, Decoration::NoContraction);
    }

    fn describe(&self) -> String {
        format!("decorate %{} with NoContraction", self.result_id)
    }
}
