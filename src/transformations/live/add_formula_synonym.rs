//! Adds a few operations that give back an integer or a boolean whatever `%y` is, and learns that
//! `%same` is `%x`:
//!
//! ```text
//! %both = OpBitwiseAnd %int %x %y
//! %same = OpBitwiseOr %int %x %both
//! ```

use super::formula::Bound;
use super::laws::{self, IDENTITIES};
use crate::transformations::prelude::*;

impl Transform for AddFormulaSynonym {
    type Site = (Inst, Bound);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let at = cx.locate_gap(self.insert_before)?;
        // Values in a dead block are irrelevant, so none can be a synonym.
        require!(cx.may_run(at) && cx.can_make_synonym_of(self.value_id));
        let law = laws::find(IDENTITIES, self.law)?;
        let formula = law.formula(cx.module.numeric_of(self.value_id)?);
        let fresh_ids = self.fresh_ids();
        require!(fresh_ids.len() == formula.size() && cx.are_fresh(&fresh_ids));
        Some((at, formula.bind(cx, [self.value_id, self.other_id], at)?))
    }

    fn hazard(&self, cx: &Context, (at, formula): &Self::Site) -> Option<Hazard> {
        // No law divides by `x` or shifts by it, so a doubt about `x` only passes to its synonym.
        cx.undef_hazard(&[self.value_id], *at).or_else(|| cx.cancellation_hazard(formula.y()?))
    }

    fn apply(&self, cx: &mut Context, (at, formula): Self::Site) {
        formula.write(&mut cx.module, at, &self.fresh_ids());
        cx.equate(self.value_id, self.fresh_id);
    }

    fn fresh_ids(&self) -> Ids {
        self.working_ids.iter().copied().chain([self.fresh_id]).collect()
    }

    fn describe(&self) -> String {
        format!(
            "make %{} a synonym of x = %{} by {}{}",
            self.fresh_id,
            self.value_id,
            laws::text(IDENTITIES, self.law),
            laws::with_y(self.other_id)
        )
    }
}
