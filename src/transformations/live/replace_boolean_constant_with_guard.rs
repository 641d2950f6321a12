//! `OpBranchConditional %true ..` becomes a test that every `%x` passes, with no fact about `%x`:
//!
//! ```text
//! %square = OpIMul %int %x %x
//! %bit    = OpBitwiseAnd %int %square %two
//! %guard  = OpIEqual %bool %bit %zero
//! OpBranchConditional %guard ..
//! ```
//!
//! `%x` may differ between invocations, but the guard does not, so they never part at it.

use super::formula::Bound;
use super::laws::{self, TRUTHS};
use crate::analysis::Demand;
use crate::transformations::prelude::*;

pub(crate) struct Site {
    used: Use,
    at: Inst,
    formula: Bound,
}

impl Transform for ReplaceBooleanConstantWithGuard {
    type Site = Site;

    fn resolve(&self, cx: &Context) -> Option<Site> {
        let m = &cx.module;
        let used = cx.locate_use(self.id_use_descriptor)?;
        // Some operands, such as an initialiser, must stay constants.
        require!(m.demand(used) == Demand::Nothing);
        let number = m.numeric_of(self.value_id).filter(|number| number.lanes == 1)?;
        let mut formula = laws::find(TRUTHS, self.law)?.formula(number);
        match m.op_of(m.arg(used.inst, used.index)) {
            Op::ConstantTrue => {}
            Op::ConstantFalse => formula.negate()?,
            _ => return None,
        }
        let fresh_ids = self.fresh_ids();
        require!(fresh_ids.len() == formula.size() && cx.are_fresh(&fresh_ids));
        let at = m.last_point_before_use(used)?;
        Some(Site { used, at, formula: formula.bind(cx, [self.value_id, self.other_id], at)? })
    }

    fn hazard(&self, cx: &Context, site: &Site) -> Option<Hazard> {
        require!(cx.may_run(site.at));
        cx.cancellation_hazard(self.value_id).or_else(|| cx.cancellation_hazard(site.formula.y()?))
    }

    fn apply(&self, cx: &mut Context, Site { used, at, formula }: Site) {
        formula.write(&mut cx.module, at, &self.fresh_ids());
        cx.module.set_arg(used.inst, used.index, self.fresh_id);
    }

    fn fresh_ids(&self) -> Ids {
        self.working_ids.iter().copied().chain([self.fresh_id]).collect()
    }

    fn describe(&self) -> String {
        format!(
            "replace {} by the truth {} or its opposite, for x = %{}{}",
            operand(self.id_use_descriptor),
            laws::text(TRUTHS, self.law),
            self.value_id,
            laws::with_y(self.other_id)
        )
    }
}
