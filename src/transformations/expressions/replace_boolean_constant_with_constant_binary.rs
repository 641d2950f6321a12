//! `OpBranchConditional %true ..` becomes `%c = OpSLessThan %bool %one %two`, `OpBranchConditional %c ..`.

use crate::analysis::Demand;
use crate::transformations::prelude::*;

/// The comparisons for a type, in groups of `<`, `<=`, `>`, `>=`.
pub(crate) fn comparisons(number: Numeric) -> &'static [Op] {
    use Op::*;
    match number.scalar {
        Scalar::Bool => &[],
        Scalar::Int { signed: true } => {
            &[SLessThan, SLessThanEqual, SGreaterThan, SGreaterThanEqual]
        }
        Scalar::Int { signed: false } => {
            &[ULessThan, ULessThanEqual, UGreaterThan, UGreaterThanEqual]
        }
        Scalar::Float => &[
            FOrdLessThan,
            FOrdLessThanEqual,
            FOrdGreaterThan,
            FOrdGreaterThanEqual,
            FUnordLessThan,
            FUnordLessThanEqual,
            FUnordGreaterThan,
            FUnordGreaterThanEqual,
        ],
    }
}

pub(crate) fn evaluate(number: Numeric, op: Op, left: u64, right: u64) -> Option<bool> {
    require!(!number.is_float() || (number.is_finite(left) && number.is_finite(right)));
    let order = number.ordering_key(left).cmp(&number.ordering_key(right));
    let index = comparisons(number).iter().position(|&known| known == op)?;
    Some([order.is_lt(), order.is_le(), order.is_gt(), order.is_ge()][index % 4])
}

impl Transform for ReplaceBooleanConstantWithConstantBinary {
    type Site = (Use, Inst, Op);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (used, op) = (cx.locate_use(self.id_use_descriptor)?, Op::from_u32(self.opcode)?);
        let (left, right, ty) = (self.lhs_id, self.rhs_id, m.type_of(self.lhs_id));
        require!(m.is_fresh(self.fresh_id_for_binary_operation));
        // Some operands, such as an initialiser, must stay constants.
        require!(m.demand(used) == Demand::Nothing);
        let is_comparable = |id| m.op_of(id) == Op::Constant && m.type_of(id) == ty;
        require!(is_comparable(left) && is_comparable(right) && m.is_arithmetic_type(ty));
        let outcome =
            evaluate(m.numeric(ty)?, op, m.constant_bits(left)?, m.constant_bits(right)?)?;
        let equal_constant = if outcome { Op::ConstantTrue } else { Op::ConstantFalse };
        require!(m.op_of(m.arg(used.inst, used.index)) == equal_constant);
        Some((used, m.last_point_before_use(used)?, op))
    }

    fn hazard(&self, cx: &Context, _: &Self::Site) -> Option<Hazard> {
        let operands = [self.lhs_id, self.rhs_id];
        let is_float = cx.module.numeric_of(self.lhs_id)?.is_float();
        let may_change = operands.iter().any(|&id| cx.is_irrelevant(id));
        // A device may flush denormals, and then find them equal.
        let may_flush = is_float && !operands.iter().all(|&id| cx.is_portable_float(id));
        Hazard::IrrelevantOperand.when(may_change).or(Hazard::InexactFloat.when(may_flush))
    }

    fn apply(&self, cx: &mut Context, (used, at, op): Self::Site) {
        let (m, id) = (&mut cx.module, self.fresh_id_for_binary_operation);
        m.insert(at, op, m.type_of(m.arg(used.inst, used.index)), id, &[self.lhs_id, self.rhs_id]);
        m.set_arg(used.inst, used.index, id);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id_for_binary_operation]
    }

    fn describe(&self) -> String {
        format!(
            "replace {} by {} of %{} and %{}",
            operand(self.id_use_descriptor),
            op_name(self.opcode),
            self.lhs_id,
            self.rhs_id
        )
    }
}
