//! `OpIAdd %int %a %b` becomes `OpIAdd %int %a %same_as_b`.

use crate::analysis::{Access, Demand};
use crate::transformations::prelude::*;

impl Context {
    /// The operands that stored sequences never replace, whatever the replacement.
    pub(crate) fn is_replaceable(&self, used: Use) -> bool {
        let (m, Use { inst, index }) = (&self.module, used);
        let operand = m.arg(inst, index);
        match m.op(inst) {
            Op::FunctionCall => !m.is_pointer(m.type_of(operand)),
            Op::ImageTexelPointer => index != OpImageTexelPointer::SAMPLE,
            Op::AtomicCompareExchange if m.has(Capability::Shader) => {
                !(OpAtomic::SCOPE..=OpAtomic::UNEQUAL_SEMANTICS).contains(&index)
            }
            op if is_core_atomic(op) && m.has(Capability::Shader) => {
                !(OpAtomic::SCOPE..=OpAtomic::SEMANTICS).contains(&index)
            }
            _ => m
                .indexed_type(used)
                .is_none_or(|ty| m.op_of(ty) != Op::TypeStruct && !self.is_irrelevant(operand)),
        }
    }
}

impl Transform for ReplaceIdWithSynonym {
    type Site = Use;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (used, new) = (cx.locate_use(self.id_use_descriptor)?, self.synonymous_id);
        let old = m.arg(used.inst, used.index);
        let (old_type, new_type) = (m.value_type(old)?, m.value_type(new)?);
        let differs_harmlessly = || m.ignores_sign(used) && m.equal_up_to_sign(old_type, new_type);
        require!(old_type == new_type || differs_harmlessly());
        require!(cx.are_synonyms(old, new) && m.is_available_at_use(new, used));
        require!(cx.is_replaceable(used) && m.accepts(used, new, true));
        // The synonym of a pointer may be a global variable that this function cannot use.
        require!(cx.access(new, used.inst) != Access::Invalid);
        Some(used)
    }

    fn hazard(&self, cx: &Context, &used: &Self::Site) -> Option<Hazard> {
        let (m, new) = (&cx.module, self.synonymous_id);
        let is_handle = m.holds(m.type_of(new), Traits::OPAQUE);
        Hazard::OpaqueHandle
            .when(is_handle)
            .or_else(|| {
                let needs_constant = m.demand(used) == Demand::Constant || m.is_texel_scope(used);
                Hazard::NullOperand.when(m.op_of(new) == Op::ConstantNull && needs_constant)
            })
            .or_else(|| {
                let old = m.arg(used.inst, used.index);
                Hazard::UndefinedValue.when(cx.may_run(used.inst) && cx.may_be_partly_set(old))
            })
            .or_else(|| cx.dynamic_operand_hazard(used).filter(|_| !m.op_of(new).is_constant()))
            .or_else(|| cx.static_use_hazard(new, used.inst))
    }

    fn apply(&self, cx: &mut Context, used: Self::Site) {
        cx.module.set_arg(used.inst, used.index, self.synonymous_id);
    }

    fn describe(&self) -> String {
        format!(
            "replace {} by its synonym %{}",
            operand(self.id_use_descriptor),
            self.synonymous_id
        )
    }
}
