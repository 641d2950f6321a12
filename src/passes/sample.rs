//! Drawing places and values. Every search here looks at a bounded number of instructions.

use super::prelude::*;
use super::sites::Pools;

/// How far a search for a nearby value or place goes.
const REACH: usize = 24;

impl Run<'_> {
    pub(super) fn pooled(&mut self, pools: &Pools) -> Option<Inst> {
        // Bugs hide where steps pile up on one another, so the newest sites get an extra share.
        let window = if self.random.chance(30) { pools.len().min(8) } else { pools.len() };
        let inst =
            self.sites.nth(pools, (pools.len() - self.random.below(window)).checked_sub(1)?)?;
        (self.cx.module.owner(inst) != Owner::Removed).then_some(inst)
    }

    /// An instruction before which another can go. The input's own code gets an extra share, since
    /// that is what computes the results.
    pub(super) fn gap(&mut self) -> Option<Inst> {
        if self.random.chance(40) {
            return self.gap_in_original_code();
        }
        let inst = self.random.pick(&self.sites.code)?;
        self.gap_at(inst)
    }

    pub(super) fn gap_in_original_code(&mut self) -> Option<Inst> {
        let inst = self.random.pick(&self.sites.code[..self.sites.original_code])?;
        self.gap_at(inst)
    }

    fn gap_at(&self, inst: Inst) -> Option<Inst> {
        let m = &self.cx.module;
        let block = m.block_of(inst).filter(|&block| m.is_reachable(block))?;
        Some(match m.op(inst) {
            Op::Label | Op::Phi | Op::Variable => m.body_start(block),
            op if is_terminator(op) => m.body_end(block),
            _ => inst,
        })
    }

    pub(super) fn gap_in(&mut self, block: Block) -> Option<Inst> {
        let inst = self.random.pick_from(self.cx.module.insts(block).take(REACH))?;
        self.gap_at(inst)
    }

    pub(super) fn gap_in_dead_code(&mut self) -> Option<Inst> {
        let block = self.cx.block(self.random.pick(&self.sites.dead_blocks)?)?;
        self.gap_in(block)
    }

    /// A place where `id` is probably available.
    pub(super) fn gap_after(&mut self, id: Id) -> Option<Inst> {
        let m = &self.cx.module;
        let def = m.def(id)?;
        let Some(function) = m.function_of(def) else { return self.gap() };
        let mut at =
            if m.block_of(def).is_some() { m.next(def)? } else { m.first(m.entry(function)?) };
        at = self.gap_at(at)?;
        for _ in 0..self.random.below(2 * REACH) {
            let onward =
                || self.random.pick_from(m.successors(m.block_of(at)?)).map(|next| m.first(next));
            at = m.next(at).or_else(onward).unwrap_or(at);
        }
        self.gap_at(at)
    }

    /// A value that is available before `at` and passes `test`, which is given its id and type.
    pub(super) fn value(
        &mut self,
        at: Inst,
        test: impl Fn(&Context, Id, Id) -> bool,
    ) -> Option<Id> {
        let (cx, m, random) = (&self.cx, &self.cx.module, &mut self.random);
        let suits = |&id: &Id| {
            m.value_type(id).is_some_and(|ty| test(cx, id, ty)) && m.operand_type(id, at).is_some()
        };
        // A synonym of what the very next instruction reads is sure to have a use.
        let preferred = match random.below(8) {
            0..=3 => random.pick_from(m.id_args(at).map(|(_, id)| id).take(4).filter(suits)),
            4 => random.pick(&self.sites.globals).filter(suits),
            5 => random
                .pick_from(m.parameters(m.function_of(at)?).take(REACH))
                .map(|inst| m.id(inst))
                .filter(suits),
            _ => None,
        };
        let earlier = |&inst: &Inst| {
            m.prev(inst).or_else(|| Some(m.terminator(m.forward_predecessor(m.block_of(inst)?)?)))
        };
        let nearby = std::iter::successors(earlier(&at), earlier).take(REACH);
        let offered = nearby.flat_map(|inst| {
            [m.id(inst), if m.op(inst) == Op::Store { m.arg(inst, OpStore::POINTER) } else { 0 }]
        });
        preferred
            .or_else(|| offered.filter(suits).take(1 + random.below(4)).last())
            .or_else(|| (0..4).find_map(|_| random.pick(&self.sites.globals).filter(suits)))
    }

    /// Any defined value of a type: a nearby one, or else a constant.
    pub(super) fn member_value(&mut self, at: Inst, ty: Id) -> Option<Id> {
        if self.random.chance(12) {
            return self.odd_constant(ty);
        }
        self.value(at, |cx, id, found| found == ty && cx.module.op_of(id) != Op::Undef)
            .or_else(|| self.zero(ty, Irrelevant))
    }

    /// A relevant value of a small plain type that passes `test`.
    pub(super) fn synonym_source(
        &mut self,
        at: Inst,
        test: impl Fn(&Module, Id) -> bool,
    ) -> Option<Id> {
        self.value(at, |cx, id, ty| {
            test(&cx.module, ty) && is_small(&cx.module, ty) && cx.can_make_synonym_of(id)
        })
    }

    /// Whether all devices agree on `id`, or `at` never runs. Any other value, as an index or as a
    /// term that should cancel, would make the interpreter give up on results that it could check.
    pub(super) fn is_pinned(&self, id: Id, at: Inst) -> bool {
        !self.cx.may_run(at) || self.cx.cancellation_hazard(id).is_none()
    }

    /// One of the newest uses of `id` that passes `test`.
    pub(super) fn use_of(&mut self, id: Id, test: impl Fn(&Context, Use) -> bool) -> Option<Use> {
        let in_code = |used: &Use| self.cx.module.block_of(used.inst).is_some();
        let uses = self.cx.module.uses(id).take(REACH).filter(in_code);
        self.random.pick_from(uses.filter(|&used| test(&self.cx, used)))
    }

    /// An operand of `inst` that passes `test`.
    pub(super) fn operand(
        &mut self,
        inst: Inst,
        test: impl Fn(&Module, Id, Use) -> bool,
    ) -> Option<(Id, Use)> {
        let operands =
            self.cx.module.id_args(inst).take(REACH).map(|(index, id)| (id, Use { inst, index }));
        self.random.pick_from(operands.filter(|&(id, used)| test(&self.cx.module, id, used)))
    }

    /// For a step that walks or analyses anew the function around `block`. A huge function gets such
    /// steps less often, so that their mean cost does not grow with it.
    pub(super) fn affords_whole_function(&mut self, block: Block) -> bool {
        const AFFORDABLE_BLOCKS: usize = 256;
        let blocks = self.cx.module.slot_count(self.cx.module.parent(block));
        blocks <= AFFORDABLE_BLOCKS || self.random.below(blocks) < AFFORDABLE_BLOCKS
    }

    pub(super) fn some_type(&mut self) -> Option<Id> {
        self.random.pick(&self.sites.types)
    }

    /// Roughly how often a block runs for each call of its function.
    pub(super) fn runs_in_a_call(&self, block: Block) -> usize {
        const ASSUMED_TRIPS: usize = 8;
        let m = &self.cx.module;
        let depth = m.nesting(block).loop_depth + u32::from(m.is_loop_header(block));
        if self.cx.is_dead(block) { 0 } else { ASSUMED_TRIPS.saturating_pow(depth) }
    }

    /// How many copies of a block there are once all calls are inlined, and roughly how often they
    /// run. Counting stops at figures too large for any caller.
    pub(super) fn multiplicity(&self, block: Block) -> (usize, usize) {
        const TOO_MANY: usize = 1 << 16;
        let m = &self.cx.module;
        let (mut copies, mut runs, mut pending) = (0, 0, vec![(block, 1)]);
        for _ in 0..4 * REACH {
            let Some((block, outer)) = pending.pop() else { return (copies, runs) };
            let own = self.runs_in_a_call(block).saturating_mul(outer).min(TOO_MANY);
            let before = pending.len();
            pending.extend(
                m.calls(m.parent(block))
                    .filter_map(|call| m.block_of(call))
                    .take(4 * REACH)
                    .map(|caller| (caller, own)),
            );
            if pending.len() == before {
                (copies, runs) = (copies + 1, runs + own);
            }
        }
        (TOO_MANY, TOO_MANY)
    }
}
