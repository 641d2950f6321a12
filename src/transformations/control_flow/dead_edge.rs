//! An edge that a constant condition never takes, as dead breaks and dead continues add.

use crate::transformations::prelude::*;

pub(crate) struct DeadEdge {
    from: Block,
    to: Block,
    /// The operands of the new conditional branch.
    branch: [Id; 3],
}

impl DeadEdge {
    pub(super) fn new(
        cx: &Context,
        from: Block,
        to: Block,
        condition: bool,
        phi_values: &[Id],
    ) -> Option<Self> {
        let m = &cx.module;
        let (live, dead) = (m.label(m.branch_target(from)?), m.label(to));
        let constant = cx.find_bool(condition, Relevant)?;
        // An edge to an unreachable block would bring it under the rules of dominance.
        require!(m.is_reachable(to));
        require!(live != dead || m.allows_equal_labels());
        require!(m.phis_accept_edge(from, to, phi_values));
        require!(m.edge_keeps_values_available(from, to));
        let branch = if condition { [constant, live, dead] } else { [constant, dead, live] };
        Some(Self { from, to, branch })
    }

    pub(super) fn add(self, m: &mut Module, phi_values: &[Id]) {
        let Self { from, to, branch } = self;
        let edit = |m: &mut Module| {
            m.replace(m.terminator(from), Op::BranchConditional, &branch);
            m.extend_phis(to, m.label(from), phi_values);
        };
        if m.edge_keeps_dominators(from, to) { m.keeping_flow(from, edit) } else { edit(m) }
    }
}
