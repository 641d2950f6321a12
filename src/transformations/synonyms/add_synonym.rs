//! Adds `%y = OpIAdd %int %x %zero`, or a copy or another identity, and learns that `%y` is `%x`.

use crate::analysis::Access;
pub(crate) use crate::proto::transformation_add_synonym::SynonymType;
use crate::transformations::prelude::*;

/// The operation of a kind of synonym on a type, and the bits of its identity element.
pub(crate) fn identity(kind: SynonymType, number: Numeric) -> Option<(Op, u64)> {
    use {Scalar::*, SynonymType::*};
    Some(match (kind, number.scalar) {
        (AddZero, Int { .. }) => (Op::IAdd, 0),
        (AddZero, Float) => (Op::FAdd, 0),
        (SubZero, Int { .. }) => (Op::ISub, 0),
        (SubZero, Float) => (Op::FSub, 0),
        (MulOne, Int { .. }) => (Op::IMul, 1),
        (MulOne, Float) => (Op::FMul, number.one()),
        (LogicalOr, Bool) => (Op::LogicalOr, 0),
        (LogicalAnd, Bool) => (Op::LogicalAnd, 1),
        (BitwiseOr, Int { .. }) => (Op::BitwiseOr, 0),
        (BitwiseXor, Int { .. }) => (Op::BitwiseXor, 0),
        _ => return None,
    })
}

impl Transform for AddSynonym {
    type Site = (Inst, Op, Ids);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (at, id) = (cx.locate_gap(self.insert_before)?, self.result_id);
        let ty = m.operand_type(id, at)?;
        require!(m.is_fresh(self.synonym_fresh_id) && cx.can_make_synonym_of(id));
        // Values in a dead block are irrelevant, so none can be a synonym.
        require!(cx.may_run(at));
        // Two uses of OpUndef may differ. Stored sequences skip a null constant too.
        require!(!matches!(m.op_of(id), Op::Undef | Op::ConstantNull));
        let kind = SynonymType::try_from(self.synonym_type).ok()?;
        if kind == SynonymType::CopyObject {
            // A copy of a global variable is a use of it.
            require!(cx.access(id, at) != Access::Invalid);
            return Some((at, Op::CopyObject, smallvec![id]));
        }
        let number = m.numeric(ty).filter(|_| m.is_arithmetic_type(ty))?;
        let (op, bits) = identity(kind, number)?;
        Some((at, op, smallvec![id, cx.find_splat(ty, bits)?]))
    }

    fn hazard(&self, cx: &Context, &(at, op, _): &Self::Site) -> Option<Hazard> {
        let (m, id) = (&cx.module, self.result_id);
        match op {
            // Adding zero turns -0 into +0, which even a plain store shows.
            Op::FAdd => Hazard::InexactFloat.when(!cx.is_portable_float(id)),
            Op::FSub | Op::FMul => Hazard::InexactFloat.when(cx.float_bits_matter(id)),
            _ => Hazard::OpaqueHandle
                .when(m.holds(data_type(m, id), Traits::OPAQUE))
                .or_else(|| cx.static_use_hazard(id, at)),
        }
    }

    fn apply(&self, cx: &mut Context, (at, op, args): Self::Site) {
        let (old, new) = (self.result_id, self.synonym_fresh_id);
        cx.module.insert(at, op, cx.module.type_of(old), new, &args);
        cx.mark_if(cx.has_irrelevant_pointee(old), new, Mark::IRRELEVANT_POINTEE);
        cx.equate(old, new);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.synonym_fresh_id]
    }

    fn describe(&self) -> String {
        format!(
            "make %{} a synonym of %{} by {}",
            self.synonym_fresh_id,
            self.result_id,
            self.synonym_type().as_str_name()
        )
    }
}
