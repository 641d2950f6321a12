//! Puts a loop before a block, which arrives at a constant by repeated subtraction:
//!
//! ```text
//! temp = initial; counter = 0;
//! do { temp -= step; } while (++counter < iterations);
//! synonym = temp;
//! ```

use crate::transformations::prelude::*;

/// Stored sequences skip a longer loop.
const MAX_ITERATIONS: u64 = 32;

pub(crate) struct Site {
    /// The loop goes on the edge between these two.
    predecessor: Block,
    after: Block,
    /// The counter's first value and its increment.
    zero: Id,
    one: Id,
    boolean: Id,
}

impl AddLoopToCreateIntConstantSynonym {
    fn iterations(&self, cx: &Context) -> Option<u64> {
        let (m, count) = (&cx.module, self.num_iterations_id);
        // It is compared with a 32-bit counter.
        require!(m.op_of(count) == Op::Constant && m.numeric_of(count)?.is_int32());
        // The test comes after the body, so the body runs at least once.
        cx.fixed_value(count).filter(|count| (1..=MAX_ITERATIONS).contains(count))
    }

    /// Whether the loop's arithmetic gives the constant in every lane.
    fn arrives(&self, cx: &Context) -> Option<bool> {
        let m = &cx.module;
        let ty = m.type_of(self.constant_id);
        let number = m.numeric(ty)?;
        require!(number.is_int() && number.width <= u64::BITS && m.is_arithmetic_type(ty));
        // Stored sequences take OpConstantNull as an operand of the loop, but not as its goal.
        require!(m.op_of(self.constant_id) != Op::ConstantNull);

        let lanes = |id| {
            // OpISub ignores signedness. An irrelevant operand could later get another value.
            require!(m.equal_up_to_sign(m.type_of(id), ty) && !cx.is_irrelevant(id));
            m.constant_lanes(id)
        };
        let goals = lanes(self.constant_id)?;
        // Stored sequences skip narrow negative constants, whose words are sign-extended.
        require!(number.width >= 32 || goals.iter().all(|&goal| number.ordering_key(goal) >= 0));

        let (initials, steps) = (lanes(self.initial_val_id)?, lanes(self.step_val_id)?);
        let iterations = self.iterations(cx)?;
        let last_value = |(initial, step): (u64, u64)| {
            initial.wrapping_sub(step.wrapping_mul(iterations)) & number.mask()
        };
        Some(initials.into_iter().zip(steps).map(last_value).eq(goals))
    }

    /// The label of the block that holds the body and the back edge: the header, unless the message
    /// asks for a second block.
    fn latch(&self) -> Id {
        if self.additional_block_id == 0 { self.loop_id } else { self.additional_block_id }
    }

    /// Adds the loop ahead of `site.after`. Returns its header, its latch and its OpLoopMerge.
    fn add_loop(&self, m: &mut Module, site: &Site) -> (Block, Block, Inst) {
        let (entry, back, exit) = (m.label(site.predecessor), self.latch(), m.label(site.after));
        let (counter_type, value_type) = (m.type_of(site.zero), m.type_of(self.initial_val_id));
        let (counter, next_counter) = (self.ctr_id, self.incremented_ctr_id);
        let (value, next_value) = (self.temp_id, self.eventual_syn_id);
        let (initial, iterations) = (self.initial_val_id, self.num_iterations_id);

        m.redirect(site.predecessor, exit, self.loop_id);
        m.rename_parent(site.after, entry, back);
        m.insert(m.first(site.after), Op::Phi, value_type, self.syn_id, &[next_value, back]);

        let header = m.add_block_before(site.after, self.loop_id);
        let latch =
            if back == self.loop_id { header } else { m.add_block_before(site.after, back) };
        m.insert(header, Op::Phi, counter_type, counter, &[site.zero, entry, next_counter, back]);
        m.insert(header, Op::Phi, value_type, value, &[initial, entry, next_value, back]);
        m.insert(latch, Op::ISub, value_type, next_value, &[value, self.step_val_id]);
        m.insert(latch, Op::IAdd, counter_type, next_counter, &[counter, site.one]);
        m.insert(latch, Op::SLessThan, site.boolean, self.cond_id, &[next_counter, iterations]);
        let merge = m.emit(header, Op::LoopMerge, &[exit, back, NO_CONTROL]);
        if latch != header {
            m.emit(header, Op::Branch, &[back]);
        }
        m.emit(latch, Op::BranchConditional, &[self.cond_id, self.loop_id, exit]);
        (header, latch, merge)
    }
}

impl Transform for AddLoopToCreateIntConstantSynonym {
    type Site = Site;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let after = cx.block(self.block_after_loop_id)?;
        // Values in a dead block are irrelevant, so none can be a synonym.
        require!(!cx.is_dead(after));
        // The block becomes the loop's merge block, so it may have no other role.
        require!(!m.is_merge_or_continue(after) && !m.is_loop_header(after));
        // The loop must dominate it, and so takes the place of its only incoming edge.
        let predecessor = m.only_incoming(after)?;
        require!(m.can_nest(after, 1) && self.arrives(cx)?);

        let mut needed_ids = self.fresh_ids();
        // The second block comes last, and is optional.
        if self.additional_block_id == 0 {
            needed_ids.pop();
        }
        require!(cx.are_fresh(&needed_ids));
        Some(Site {
            predecessor,
            after,
            zero: cx.find_number(Numeric::INT, 0)?,
            one: cx.find_number(Numeric::INT, 1)?,
            boolean: m.find_numeric(Numeric::BOOL)?,
        })
    }

    fn apply(&self, cx: &mut Context, site: Self::Site) {
        let m = &mut cx.module;
        // Patching dominance and nesting is much cheaper than computing them again.
        let outer = m.nesting(site.after);
        let (header, latch, merge) = m.keeping_flow(site.after, |m| self.add_loop(m, &site));
        m.flow_insert_above(site.after, header, outer);
        if latch != header {
            let inner = if outer.structured { outer.enter(m, merge).continuing() } else { outer };
            m.flow_insert_above(site.after, latch, inner);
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
