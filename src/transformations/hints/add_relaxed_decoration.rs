//! Adds `OpDecorate %x RelaxedPrecision` for a result that is never computed.

use crate::transformations::prelude::*;

pub(crate) fn accepts(op: Op) -> bool {
    use Op::*;
    is_arithmetic(op)
        || is_bitwise(op)
        || (is_numeric_conversion(op) && op != QuantizeToF16)
        || (is_core_atomic(op) && op != AtomicStore)
        || matches!(
            op,
            ConvertPtrToU | VectorExtractDynamic | VectorInsertDynamic | VectorShuffle | Transpose
        )
}

impl Transform for AddRelaxedDecoration {
    type Site = ();

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (inst, block) = cx.local(self.result_id)?;
        require!(cx.is_dead(block) && accepts(m.op(inst)) && m.has(Capability::Shader));
        require!(!m.has_decoration(self.result_id, Decoration::RelaxedPrecision));
        Some(())
    }

    fn hazard(&self, cx: &Context, (): &Self::Site) -> Option<Hazard> {
        // The decoration is defined only for 32-bit numbers, though validators do not mind.
        let (m, ty) = (&cx.module, cx.module.type_of(self.result_id));
        let column = m
            .def_as(ty, Op::TypeMatrix)
            .map_or(ty, |matrix| m.arg(matrix, OpTypeMatrix::COLUMN_TYPE));
        Hazard::Decoration.when(m.numeric(column).is_none_or(|number| number.width != 32))
    }

    fn apply(&self, cx: &mut Context, (): Self::Site) {
        cx.module.decorate(self.result_id, Decoration::RelaxedPrecision);
    }

    fn describe(&self) -> String {
        format!("decorate %{} with RelaxedPrecision", self.result_id)
    }
}
