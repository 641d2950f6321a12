//! Computes an instruction at the start of its block's successors instead, and joins the copies with
//! a phi at the merge block if that is possible.

use crate::transformations::prelude::*;

pub(crate) struct Site {
    block: Block,
    inst: Inst,
    /// The successors that get a copy.
    receivers: Blocks,
    join: Option<Block>,
}

/// The last simple instruction that nothing in its block uses.
pub(crate) fn candidate(m: &Module, block: Block) -> Option<Inst> {
    let mut backwards = std::iter::successors(Some(m.terminator(block)), |&inst| m.prev(inst));
    backwards.find(|&inst| {
        is_simple(m.op(inst)) && m.uses(m.id(inst)).all(|used| m.block_of(used.inst) != Some(block))
    })
}

fn find_join(m: &Module, block: Block, inst: Inst, receivers: &Blocks) -> Option<Block> {
    let join = m.merge_block(m.merge_inst(block).or(m.nesting(block).construct)?)?;
    require!(m.dominates(block, join) && !receivers.contains(&join));
    // A phi of pointers needs variable pointers.
    require!(!m.is_pointer(m.ty(inst)) || m.has(Capability::VariablePointersStorageBuffer));
    let brings_a_copy = |from| receivers.iter().any(|&receiver| m.dominates(receiver, from));
    m.incoming(join).all(brings_a_copy).then_some(join)
}

impl Transform for PropagateInstructionDown {
    type Site = Site;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let block = cx.block(self.block_id).filter(|&block| m.is_reachable(block))?;
        let inst = candidate(m, block)?;
        let mut receivers = Blocks::new();
        for next in m.successors(block) {
            let has_operands =
                || m.id_args(inst).all(|(_, id)| m.is_available_before(id, m.first(next)));
            if !receivers.contains(&next) && has_operands() {
                receivers.push(next);
            }
        }
        require!(!receivers.is_empty());
        // An OpSampledImage may be used only in its own block.
        require!(m.id_args(inst).all(|(_, id)| m.op_of(id) != Op::SampledImage));
        let join = find_join(m, block, inst, &receivers);
        // The phi gets the type and the decorations of the instruction.
        require!(join.is_none() || (m.can_phi(m.ty(inst)) && !is_tied_to_operation(m, m.id(inst))));
        for used in m.uses(m.id(inst)) {
            let reader = m.reading_block(used)?;
            // A receiver's phis come before its copy.
            require!(m.op(used.inst) != Op::Phi || !receivers.contains(&m.block_of(used.inst)?));
            // Each use must be served by a copy or by the phi.
            require!(receivers.iter().chain(&join).any(|&source| m.dominates(source, reader)));
        }
        let ids = id_map(&self.successor_id_to_fresh_id);
        let unmapped = receivers.iter().filter(|&&next| !ids.contains_key(&m.label(next))).count();
        require!(cx.has_overflow_ids(unmapped) && cx.are_fresh_with(&ids, &[self.phi_fresh_id]));
        Some(Site { block, inst, receivers, join })
    }

    fn hazard(
        &self,
        cx: &Context,
        Site { block, inst, receivers, join }: &Self::Site,
    ) -> Option<Hazard> {
        let (m, inst) = (&cx.module, *inst);
        // A receiver with another predecessor runs the copy on a new path.
        let is_speculated =
            |&next: &Block| !cx.is_dead(next) && m.incoming(next).any(|from| from != *block);
        let records_synonyms =
            (receivers.len() > 1 || join.is_some()) && !cx.is_irrelevant(m.id(inst));
        Hazard::OpaqueHandle
            .when(m.holds(m.ty(inst), Traits::OPAQUE))
            .or_else(|| {
                Hazard::Speculation.when(receivers.iter().any(is_speculated) && !cx.is_total(inst))
            })
            .or_else(|| {
                require!(records_synonyms);
                cx.recomputation_hazard(inst)
                    .or_else(|| Hazard::Decoration.when(m.is_decorated(m.id(inst))))
                    .or_else(|| Hazard::UndefinedValue.when(cx.may_be_undefined(m.id(inst))))
            })
    }

    fn apply(&self, cx: &mut Context, Site { inst, receivers, join, .. }: Self::Site) {
        let (old, mut ids) = (cx.module.id(inst), id_map(&self.successor_id_to_fresh_id));
        let was_irrelevant = cx.is_irrelevant(old);
        let mut new: Ids = receivers
            .iter()
            .map(|&next| cx.map_or_overflow(&mut ids, cx.module.label(next)))
            .collect();
        let m = &mut cx.module;
        for (&receiver, &id) in receivers.iter().zip(&new) {
            m.copy(m.body_start(receiver), inst, id, |operand| operand);
        }
        if let Some(join) = join {
            let pair = |from| {
                let receiver = receivers.iter().position(|&next| m.dominates(next, from))?;
                Some([new[receiver], m.label(from)])
            };
            let pairs: Ids = m.predecessors(join).into_iter().filter_map(pair).flatten().collect();
            m.insert(m.first(join), Op::Phi, m.ty(inst), self.phi_fresh_id, &pairs);
            new.push(self.phi_fresh_id);
        }
        for &id in &new {
            m.copy_decorations(old, id);
            m.replace_uses(old, id, |m, used| m.is_available_at_use(id, used));
        }
        m.strip(old);
        m.remove(inst);

        for &id in &new {
            cx.mark_if(was_irrelevant, id, Mark::IRRELEVANT);
            cx.mark_if(cx.has_irrelevant_pointee(old), id, Mark::IRRELEVANT_POINTEE);
            cx.mark_if(cx.facts.has(old, Mark::CLAMPED), id, Mark::CLAMPED);
        }
        new.retain(|id| !cx.is_irrelevant(*id));
        for &id in &new {
            cx.equate(id, new[0]);
        }
    }

    fn fresh_ids(&self) -> Ids {
        seconds(&self.successor_id_to_fresh_id).chain([self.phi_fresh_id]).collect()
    }

    fn describe(&self) -> String {
        format!("move an instruction of block %{} into its successors", self.block_id)
    }
}
