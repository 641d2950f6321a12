//! Sends every branch into a loop to a new block, which joins their values and enters the loop.

use crate::transformations::prelude::*;

impl Transform for AddLoopPreheader {
    /// The header and the back-edge block.
    type Site = (Block, Block);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let header = cx.block(self.loop_header_block)?;
        let latch = m.back_edge_block(header)?;
        // The back edge is no entry.
        let entries = m.predecessors(header).len() - 1;
        require!(entries > 0);
        // With one way in, the preheader has nothing to join, and the ids for phis are ignored.
        let new_phis = if m.incoming(header).count() > 2 { m.phis(header).count() } else { 0 };
        require!(cx.are_fresh(self.fresh_ids().get(..=new_phis)?));
        // Under maximal reconvergence only certain blocks may have several predecessors. The
        // preheader is one of them if it takes over such a role from the header.
        let is_join = m.is_case_target(header)
            || m.merge_roles(header).any(|role| m.block_of(role.inst) != Some(header));
        require!(entries == 1 || is_join || !m.reconverges_maximally());
        Some((header, latch))
    }

    fn hazard(&self, cx: &Context, &(header, _): &Self::Site) -> Option<Hazard> {
        let m = &cx.module;
        // The phi in the preheader lacks the decorations of the one that it feeds.
        let loses_decoration = |phi| m.phi_pairs(phi).len() > 2 && m.is_decorated(m.id(phi));
        Hazard::Decoration.when(m.phis(header).any(loses_decoration))
    }

    fn apply(&self, cx: &mut Context, (header, latch): Self::Site) {
        let m = &mut cx.module;
        let (label, inside, nesting) = (self.loop_header_block, m.label(latch), m.nesting(header));
        let preheader = m.keeping_flow(header, |m| {
            m.replace_uses(label, self.fresh_id, |m, used| {
                let (op, block) = (m.op(used.inst), m.block_of(used.inst));
                (is_branch(op) && block != Some(latch)) || (is_merge(op) && block != Some(header))
            });
            let preheader = m.add_block_before(header, self.fresh_id);
            let mut ids = self.phi_id.iter();
            for phi in m.phis(header).collect::<Vec<_>>() {
                if let &[[_, first_parent], _] = m.phi_pairs(phi) {
                    let entering = usize::from(first_parent == inside);
                    m.set_arg(phi, OpPhi::parent(entering), self.fresh_id);
                } else if let Some((&id, carried)) = ids.next().zip(m.phi_value(phi, inside)) {
                    let entering = m.phi_pairs(phi).iter().filter(|&&[_, parent]| parent != inside);
                    let outside: Ids = entering.flatten().copied().collect();
                    m.insert(preheader, Op::Phi, m.ty(phi), id, &outside);
                    m.set_args(phi, &[id, self.fresh_id, carried, inside]);
                }
            }
            m.emit(preheader, Op::Branch, &[label]);
            preheader
        });
        m.flow_insert_above(header, preheader, nesting);
    }

    fn fresh_ids(&self) -> Ids {
        [self.fresh_id].iter().chain(&self.phi_id).copied().collect()
    }

    fn describe(&self) -> String {
        format!("give the loop at %{} the preheader %{}", self.loop_header_block, self.fresh_id)
    }
}
