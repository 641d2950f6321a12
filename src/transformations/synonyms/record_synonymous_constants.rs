//! Learns that two constants, such as `0`, `0u` and `OpConstantNull`, have the same bits.

use rustc_hash::FxHashSet;

use crate::transformations::prelude::*;

fn have_same_words(m: &Module, a: Id, b: Id) -> bool {
    let is_zero = |id| {
        m.all_leaves(id, &|leaf| {
            m.op_of(leaf) != Op::ConstantTrue && m.args_of(leaf).iter().all(|&word| word == 0)
        })
    };
    let (mut pending, mut seen) = (vec![(a, b)], FxHashSet::default());
    while let Some((a, b)) = pending.pop() {
        let matches = match (m.constituents(a), m.constituents(b)) {
            _ if m.op_of(a) == Op::ConstantNull => is_zero(b),
            _ if m.op_of(b) == Op::ConstantNull => is_zero(a),
            (Some(a), Some(b)) => {
                pending.extend(a.into_iter().zip(b).filter(|&pair| seen.insert(pair)));
                true
            }
            _ => m.op_of(a) == m.op_of(b) && m.args_of(a) == m.args_of(b),
        };
        if !matches {
            return false;
        }
    }
    true
}

impl Transform for RecordSynonymousConstants {
    type Site = ();

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (a, b) = (self.constant1_id, self.constant2_id);
        require!(a != b && [a, b].iter().all(|&id| m.has_known_value(id) && !cx.is_irrelevant(id)));
        require!(m.equal_up_to_sign(m.type_of(a), m.type_of(b)) && have_same_words(m, a, b));
        Some(())
    }

    fn apply(&self, cx: &mut Context, (): Self::Site) {
        cx.equate(self.constant1_id, self.constant2_id);
    }

    fn describe(&self) -> String {
        format!(
            "learn that the constants %{} and %{} are equal",
            self.constant1_id, self.constant2_id
        )
    }
}
