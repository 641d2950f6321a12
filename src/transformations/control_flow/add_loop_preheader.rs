//! Sends every branch into a loop to a new block, which joins their values and enters the loop.

use crate::transformations::prelude::*;

impl Transform for AddLoopPreheader {
    /// The header and the back-edge block.
    type Site = (Block, Block);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let header = cx.block(self.loop_header_block)?;
        let latch = m.back_edge_block(header)?;
        let entries = m.predecessors(header).len() - 1;
        let phis = if m.incoming(header).count() > 2 { m.phis(header).count() } else { 0 };
        require!(entries > 0 && cx.are_fresh(self.fresh_ids().get(..=phis)?));
        let is_join = m.is_case_target(header)
            || m.merge_roles(header).any(|role| m.block_of(role.inst) != Some(header));
        require!(entries == 1 || is_join || !m.reconverges_maximally());
        Some((header, latch))
    }

    fn hazard(&self, cx: &Context, &(header, _): &Self::Site) -> Option<Hazard> {
        let m = &cx.module;
        Hazard::Decoration
            .when(m.phis(header).any(|phi| m.args(phi).len() > 4 && m.is_decorated(m.id(phi))))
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
                if m.args(phi).len() == 4 {
                    m.set_arg(phi, if m.arg(phi, 1) == inside { 3 } else { 1 }, self.fresh_id);
                } else if let Some((&id, carried)) = ids.next().zip(m.phi_value(phi, inside)) {
                    let outside: Ids = m
                        .args(phi)
                        .chunks(2)
                        .filter(|pair| pair[1] != inside)
                        .flatten()
                        .copied()
                        .collect();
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
