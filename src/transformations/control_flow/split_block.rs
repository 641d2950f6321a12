//! `%a: x; y` becomes `%a: x; OpBranch %b` and `%b: y`.

use crate::transformations::prelude::*;

pub(crate) struct Site {
    block: Block,
    first: Inst,
    /// An image or sampler is loaded on one side and used on the other.
    separates_handle: bool,
}

impl Transform for SplitBlock {
    type Site = Site;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let first = cx.locate(self.instruction_to_split_before)?;
        // The back edge would go to the first half, and the OpLoopMerge to the second.
        let block = m.block_of(first).filter(|&block| !m.is_loop_header(block))?;
        require!(m.is_fresh(self.fresh_id));
        // The new block has one predecessor, so only phis with one pair can move there.
        let is_lone_phi = m.op(first) == Op::Phi && m.phi_pairs(first).len() == 1;
        require!(m.can_insert_before(first) || is_lone_phi);
        let mut separates_handle = false;
        for inst in m.onwards(first) {
            require!(!is_function_definition(m, inst));
            if !is_ordinary(m.op(inst)) || m.op(inst) == Op::CopyObject {
                let stays = |&def: &Inst| {
                    m.block_of(def) == Some(block) && m.position(def) < m.position(first)
                };
                for def in m.id_args(inst).filter_map(|(_, id)| m.def(id)).filter(stays) {
                    // An OpSampledImage may be used only in its own block.
                    require!(m.op(def) != Op::SampledImage);
                    separates_handle |= m.holds(m.ty(def), Traits::OPAQUE);
                }
            }
        }
        Some(Site { block, first, separates_handle })
    }

    fn hazard(&self, _: &Context, site: &Site) -> Option<Hazard> {
        Hazard::OpaqueHandle.when(site.separates_handle)
    }

    fn apply(&self, cx: &mut Context, Site { block, first, .. }: Self::Site) {
        let m = &mut cx.module;
        let tail = m.split_block(block, first, self.fresh_id);
        for phi in m.phis(tail).collect::<Vec<_>>() {
            m.set_arg(phi, OpPhi::parent(0), m.label(block));
        }
        cx.mark_if(cx.is_dead(block), self.fresh_id, Mark::DEAD_BLOCK);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id]
    }

    fn describe(&self) -> String {
        format!(
            "start a new block %{} at {}",
            self.fresh_id,
            place(self.instruction_to_split_before)
        )
    }
}
