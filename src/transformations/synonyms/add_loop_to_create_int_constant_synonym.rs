//! Puts a loop before a block, which arrives at a constant by repeated subtraction:
//!
//! ```text
//! temp = initial; counter = 0;
//! do { temp -= step; } while (++counter < iterations);
//! synonym = temp;
//! ```

use crate::transformations::prelude::*;

const MAX_ITERATIONS: u64 = 32;

pub(crate) struct Site {
    predecessor: Block,
    after: Block,
    zero: Id,
    one: Id,
    boolean: Id,
}

impl AddLoopToCreateIntConstantSynonym {
    /// Whether the loop's arithmetic gives the constant in every lane.
    fn arrives(&self, cx: &Context) -> Option<bool> {
        let m = &cx.module;
        let (ty, count) = (m.type_of(self.constant_id), self.num_iterations_id);
        let number = m
            .numeric(ty)
            .filter(|number| number.is_int() && number.width <= 64 && m.is_arithmetic_type(ty))?;
        require!(m.op_of(self.constant_id) != Op::ConstantNull);
        require!(m.op_of(count) == Op::Constant && m.numeric_of(count)?.is_int32());
        let iterations =
            cx.fixed_value(count).filter(|count| (1..=MAX_ITERATIONS).contains(count))?;
        let lanes = |id| {
            m.constant_lanes(id)
                .filter(|_| m.equal_up_to_sign(m.type_of(id), ty) && !cx.is_irrelevant(id))
        };
        let (targets, initials, steps) =
            (lanes(self.constant_id)?, lanes(self.initial_val_id)?, lanes(self.step_val_id)?);
        Some(targets.iter().zip(initials.iter().zip(&steps)).all(|(&target, (&initial, &step))| {
            // Stored sequences skip narrow negative constants, whose words are sign-extended.
            let is_extended = number.width < 32 && number.ordering_key(target) < 0;
            !is_extended
                && initial.wrapping_sub(step.wrapping_mul(iterations)) & number.mask() == target
        }))
    }
}

impl Transform for AddLoopToCreateIntConstantSynonym {
    type Site = Site;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let after = cx.block(self.block_after_loop_id)?;
        require!(!cx.is_dead(after) && !m.is_loop_header(after) && !m.is_merge_or_continue(after));
        let ids = self.fresh_ids();
        require!(cx.are_fresh(&ids[..ids.len() - usize::from(self.additional_block_id == 0)]));
        require!(self.arrives(cx)? && m.can_nest(after, 1));
        Some(Site {
            predecessor: m.only_incoming(after)?,
            after,
            zero: cx.find_number(Numeric::INT, 0)?,
            one: cx.find_number(Numeric::INT, 1)?,
            boolean: m.find_numeric(Numeric::BOOL)?,
        })
    }

    fn apply(&self, cx: &mut Context, Site { predecessor, after, zero, one, boolean }: Self::Site) {
        let m = &mut cx.module;
        let (int, ty, from, exit) =
            (m.type_of(zero), m.type_of(self.initial_val_id), m.label(predecessor), m.label(after));
        let last =
            if self.additional_block_id == 0 { self.loop_id } else { self.additional_block_id };
        let outer = m.nesting(after);
        let (header, body, merge) = m.keeping_flow(after, |m| {
            m.redirect(predecessor, exit, self.loop_id);
            m.rename_parent(after, from, last);
            m.insert(m.first(after), Op::Phi, ty, self.syn_id, &[self.eventual_syn_id, last]);

            let header = m.add_block_before(after, self.loop_id);
            let body = if last == self.loop_id { header } else { m.add_block_before(after, last) };
            m.insert(
                header,
                Op::Phi,
                int,
                self.ctr_id,
                &[zero, from, self.incremented_ctr_id, last],
            );
            m.insert(
                header,
                Op::Phi,
                ty,
                self.temp_id,
                &[self.initial_val_id, from, self.eventual_syn_id, last],
            );
            m.insert(body, Op::ISub, ty, self.eventual_syn_id, &[self.temp_id, self.step_val_id]);
            m.insert(body, Op::IAdd, int, self.incremented_ctr_id, &[self.ctr_id, one]);
            m.insert(
                body,
                Op::SLessThan,
                boolean,
                self.cond_id,
                &[self.incremented_ctr_id, self.num_iterations_id],
            );
            let merge = m.emit(header, Op::LoopMerge, &[exit, last, 0]);
            if body != header {
                m.emit(header, Op::Branch, &[last]);
            }
            m.emit(body, Op::BranchConditional, &[self.cond_id, self.loop_id, exit]);
            (header, body, merge)
        });
        m.flow_insert_above(after, header, outer);
        if body != header {
            m.flow_insert_above(
                after,
                body,
                if outer.structured { outer.enter(m, merge).continuing() } else { outer },
            );
        }
        cx.equate(self.syn_id, self.constant_id);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![
            self.syn_id,
            self.loop_id,
            self.ctr_id,
            self.temp_id,
            self.eventual_syn_id,
            self.incremented_ctr_id,
            self.cond_id,
            self.additional_block_id
        ]
    }

    fn describe(&self) -> String {
        format!(
            "compute %{}, a synonym of %{}, in a loop before block %{}",
            self.syn_id, self.constant_id, self.block_after_loop_id
        )
    }
}
