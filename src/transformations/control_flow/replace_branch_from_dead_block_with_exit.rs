//! In a dead block, `OpBranch %next` becomes `OpReturn`, `OpReturnValue`, `OpKill` or `OpUnreachable`.

use crate::transformations::prelude::*;

impl Transform for ReplaceBranchFromDeadBlockWithExit {
    type Site = (Block, Block, Op);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let block = cx.block_around(self.block_id).filter(|&block| cx.is_dead(block))?;
        // Only a branch may follow an OpLoopMerge.
        require!(!m.is_loop_header(block));
        let (next, op) = (m.branch_target(block)?, Op::from_u32(self.opcode)?);
        let returned = m.return_type(m.parent(block));
        let is_valid_exit = match op {
            Op::Kill => m.is_all_fragment() && m.has(Capability::Shader),
            Op::Return => m.is_void(returned),
            Op::ReturnValue => {
                m.operand_type(self.return_value_id, m.terminator(block)) == Some(returned)
            }
            _ => op == Op::Unreachable,
        };
        require!(is_valid_exit);
        // Every path through a continue construct must get to the back edge.
        require!(!m.nesting(block).in_continue);
        let keeps_an_edge = m.incoming(next).nth(1).is_some();
        require!(keeps_an_edge && m.can_remove_edge(block, next));
        Some((block, next, op))
    }

    fn apply(&self, cx: &mut Context, (block, next, op): Self::Site) {
        let m = &mut cx.module;
        let edit = |m: &mut Module| {
            for phi in m.phis(next).collect::<Vec<_>>() {
                let others =
                    m.phi_pairs(phi).iter().filter(|&&[_, parent]| parent != m.label(block));
                m.set_args(phi, &others.flatten().copied().collect::<Ids>());
            }
            let args: &[Id] = if op == Op::ReturnValue { &[self.return_value_id] } else { &[] };
            m.replace(m.terminator(block), op, args);
        };
        if m.removal_keeps_dominators(block, next) { m.keeping_flow(block, edit) } else { edit(m) }
    }

    fn describe(&self) -> String {
        format!("end the dead block %{} with {}", self.block_id, op_name(self.opcode))
    }
}
