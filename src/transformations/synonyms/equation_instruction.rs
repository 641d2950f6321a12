//! Adds `%s = OpIAdd %int %a %b` and remembers it, so that a later `%s - %b` is known to be `%a`.

use crate::transformations::prelude::*;

/// The type that a conversion or bitcast of `operand` gives, or else that of the operand.
pub(crate) fn result_type(m: &Module, op: Op, operand: Numeric) -> Option<Numeric> {
    match op {
        Op::IAdd | Op::ISub | Op::SNegate if operand.is_int() => Some(operand),
        Op::LogicalNot if operand.is_bool() => Some(operand),
        Op::ConvertSToF | Op::ConvertUToF | Op::Bitcast if operand.is_int() => {
            Some(operand.with_scalar(Scalar::Float))
        }
        Op::Bitcast if operand.is_float() => {
            let signed =
                m.find_numeric(operand.with_scalar(Scalar::Int { signed: true })).is_some();
            Some(operand.with_scalar(Scalar::Int { signed }))
        }
        _ => None,
    }
}

impl Transform for EquationInstruction {
    type Site = (Inst, Op, Id);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (at, op) =
            (cx.locate_gap(self.instruction_to_insert_before)?, Op::from_u32(self.opcode)?);
        require!(m.is_fresh(self.fresh_id));
        let arity = if matches!(op, Op::IAdd | Op::ISub) { 2 } else { 1 };
        require!(self.in_operand_id.len() == arity);
        let first = m.type_of(*self.in_operand_id.first()?);
        for &id in &self.in_operand_id {
            require!(m.equal_up_to_sign(m.operand_type(id, at)?, first));
            // An operand cancels only if all its uses see one value.
            require!(m.op_of(id) != Op::Undef && !cx.is_irrelevant(id));
        }
        let ty = m.find_numeric(result_type(m, op, m.numeric(first)?)?)?;
        require!(m.is_arithmetic_type(first) && m.is_arithmetic_type(ty));
        Some((at, op, ty))
    }

    fn hazard(&self, cx: &Context, &(at, op, _): &Self::Site) -> Option<Hazard> {
        require!(cx.may_run(at));
        let (m, operands) = (&cx.module, &self.in_operand_id);
        let &first = operands.first()?;
        // The result would join a class of integers, having been through a float.
        let returns_from_float = op == Op::Bitcast
            && m.numeric_of(first).is_some_and(Numeric::is_float)
            && cx.facts.synonyms.equals_an_integer(m, first);
        // A RelaxedPrecision operand need not cancel, and a NonUniform one would gain a plain synonym.
        Hazard::InexactFloat
            .when(returns_from_float)
            .or_else(|| Hazard::Decoration.when(operands.iter().any(|&id| m.is_decorated(id))))
            .or_else(|| {
                Hazard::UndefinedValue.when(operands.iter().any(|&id| cx.may_be_undefined(id)))
            })
    }

    fn apply(&self, cx: &mut Context, (at, op, ty): Self::Site) {
        cx.module.insert(at, op, ty, self.fresh_id, &self.in_operand_id);
        cx.facts.add_equation(&cx.module, self.fresh_id, op, &self.in_operand_id);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id]
    }

    fn describe(&self) -> String {
        format!(
            "compute %{} as {} of {}",
            self.fresh_id,
            op_name(self.opcode),
            list(&self.in_operand_id)
        )
    }
}
