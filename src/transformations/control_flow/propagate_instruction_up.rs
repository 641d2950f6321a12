//! Computes an instruction at the end of each predecessor of its block; its id becomes a phi of them.

use crate::transformations::prelude::*;

pub(crate) struct Site {
    block: Block,
    inst: Inst,
    /// Each predecessor, with the id and operands of its copy.
    copies: Vec<(Block, Id, Ids)>,
}

/// The first simple instruction that needs nothing from its block but phis.
fn candidate(m: &Module, block: Block) -> Option<Inst> {
    let allows_pointers = m.has(Capability::VariablePointersStorageBuffer);
    m.insts(block).find(|&inst| {
        is_simple(m.op(inst))
            && m.op_of(m.ty(inst)) != Op::TypeSampledImage
            && (allows_pointers || !m.holds(m.ty(inst), Traits::POINTER))
            && m.id_args(inst).all(|(_, id)| m.home_of(id) != Some(block) || m.op_of(id) == Op::Phi)
    })
}

impl Transform for PropagateInstructionUp {
    type Site = Site;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let block = cx.block(self.block_id).filter(|&block| m.incoming(block).next().is_some())?;
        let inst = candidate(m, block).filter(|&inst| m.can_phi(m.ty(inst)))?;
        let ids = id_map(&self.predecessor_id_to_fresh_id);
        require!(cx.are_fresh_with(&ids, &[]));
        // The new phi has two operands for each predecessor.
        require!(2 * ids.len() <= MAX_OPERANDS);
        let copy_for = |from: Block| {
            let phi_in_block = |id| m.def(id).filter(|_| m.home_of(id) == Some(block));
            let args = m.renamed_args(inst, |id| {
                phi_in_block(id).and_then(|phi| m.phi_value(phi, m.label(from))).unwrap_or(id)
            });
            // Even unreachable code must come after the definitions that it uses.
            let is_available = |id| {
                m.is_laid_out_by(id, from)
                    && (!m.is_reachable(from) || m.is_available_before(id, m.terminator(from)))
            };
            let fits = |index| !m.is_negative_index(Use { inst, index }, args[index]);
            require!(m.id_args(inst).all(|(index, _)| is_available(args[index]) && fits(index)));
            Some((from, *ids.get(&m.label(from))?, args))
        };
        let copies = m.predecessors(block).into_iter().map(copy_for).collect::<Option<_>>()?;
        Some(Site { block, inst, copies })
    }

    fn hazard(&self, cx: &Context, Site { block, inst, copies }: &Self::Site) -> Option<Hazard> {
        let m = &cx.module;
        let mut live = copies.iter().filter(|(from, ..)| !cx.is_dead(*from));
        // A callee may end the invocation before the instruction is reached.
        let follows_call =
            m.insts(*block).take_while(|other| other != inst).any(|i| m.op(i) == Op::FunctionCall);
        let is_speculated = live
            .clone()
            .any(|&(from, ..)| follows_call || m.successors(from).any(|next| next != *block));
        // The phi reads its value too, and the two reads must agree.
        let reads_again = |args: &Ids| {
            m.id_args(*inst).any(|(index, id)| args[index] != id && cx.is_irrelevant(args[index]))
        };
        // The step drops the decorations.
        Hazard::Decoration
            .when(cx.may_run(*inst) && m.is_decorated(m.id(*inst)))
            .or_else(|| Hazard::Speculation.when(is_speculated && !cx.is_total(*inst)))
            .or_else(|| Hazard::IrrelevantOperand.when(live.any(|(_, _, args)| reads_again(args))))
    }

    fn apply(&self, cx: &mut Context, Site { block, inst, copies }: Self::Site) {
        let m = &mut cx.module;
        let (op, ty, id) = (m.op(inst), m.ty(inst), m.id(inst));
        let mut pairs = Ids::new();
        for (from, copy, args) in copies {
            m.insert(m.body_end(from), op, ty, copy, &args);
            pairs.extend([copy, m.label(from)]);
        }
        m.strip(id);
        m.remove(inst);
        m.insert(m.first(block), Op::Phi, ty, id, &pairs);
    }

    fn fresh_ids(&self) -> Ids {
        seconds(&self.predecessor_id_to_fresh_id).collect()
    }

    fn describe(&self) -> String {
        format!("move an instruction of block %{} into its predecessors", self.block_id)
    }
}
