//! `%x = OpSLessThan %bool %a %b` becomes `%y = OpSGreaterThanEqual %bool %a %b`, `%x = OpLogicalNot %bool %y`.

use spirv::ExecutionMode;

use crate::transformations::prelude::*;

pub(crate) fn opposite(op: Op) -> Option<Op> {
    use Op::*;
    const PAIRS: [(Op, Op); 11] = [
        (IEqual, INotEqual),
        (SLessThan, SGreaterThanEqual),
        (SGreaterThan, SLessThanEqual),
        (ULessThan, UGreaterThanEqual),
        (UGreaterThan, ULessThanEqual),
        (FOrdEqual, FUnordNotEqual),
        (FOrdNotEqual, FUnordEqual),
        (FOrdLessThan, FUnordGreaterThanEqual),
        (FOrdGreaterThan, FUnordLessThanEqual),
        (FOrdLessThanEqual, FUnordGreaterThan),
        (FOrdGreaterThanEqual, FUnordLessThan),
    ];
    PAIRS
        .iter()
        .flat_map(|&(a, b)| [(a, b), (b, a)])
        .find(|&(from, _)| from == op)
        .map(|(_, to)| to)
}

/// Whether every entry point asks for IEEE treatment of NaNs of this width.
fn preserves_nans(m: &Module, width: u32) -> bool {
    const MODE: ExecutionMode = ExecutionMode::SignedZeroInfNanPreserve;
    let asks = |entry: &EntryPoint| {
        m.notes(entry.function).any(|note| {
            m.op(note.inst) == Op::ExecutionMode
                && m.args(note.inst) == [entry.function, MODE as u32, width]
        })
    };
    m.has_mode(MODE) && m.entry_points().iter().all(asks)
}

impl Transform for InvertComparisonOperator {
    type Site = (Inst, Op);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (inst, _) = cx.local(self.operator_id)?;
        require!(m.is_fresh(self.fresh_id));
        Some((inst, opposite(m.op(inst))?))
    }

    fn hazard(&self, cx: &Context, &(inst, op): &Self::Site) -> Option<Hazard> {
        require!(cx.may_run(inst));
        let m = &cx.module;
        let [left, right] = m.leading_args(inst);
        // A device may treat ordered and unordered comparisons alike, so that a NaN flips the result.
        let may_see_nan = is_float_comparison(op)
            && !preserves_nans(m, m.numeric_of(left)?.width)
            && !(cx.is_portable_float(left) && cx.is_portable_float(right));
        // The decorations stay with the id, which now names the negation.
        Hazard::Decoration
            .when(m.is_decorated(self.operator_id))
            .or(Hazard::InexactFloat.when(may_see_nan))
    }

    fn apply(&self, cx: &mut Context, (inst, op): Self::Site) {
        let m = &mut cx.module;
        let (ty, [left, right]) = (m.ty(inst), m.leading_args(inst));
        let inverse = m.replace(inst, op, &[left, right]);
        m.set_id(inverse, self.fresh_id);
        m.insert(At::After(inverse), Op::LogicalNot, ty, self.operator_id, &[self.fresh_id]);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id]
    }

    fn describe(&self) -> String {
        format!(
            "compute %{} as the negation of the opposite comparison, %{}",
            self.operator_id, self.fresh_id
        )
    }
}
