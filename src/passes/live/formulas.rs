//! Formulas that give a value back, and guards that need no facts.

use crate::analysis::Demand;
use crate::passes::prelude::*;
use crate::transformations::live::laws::{IDENTITIES, Law, TRUTHS};

/// How many formulas one visit stacks up.
const MAX_STACKED: u32 = 3;

/// A law, with all that it needs declared.
struct Choice {
    law: u32,
    /// 0 unless the law reads `y`.
    other_id: Id,
    working_ids: Vec<Id>,
}

impl Run<'_> {
    /// WGSL allows barriers and derivatives only where a compiler can see that flow is uniform.
    fn may_mix_in_values(&self) -> bool {
        !(self.wgsl && self.cx.usage.convergent_operations)
    }

    /// A value that is no constant, has a type that passes `test`, and cancels out of a law.
    fn steady_value(&mut self, at: Inst, test: impl Fn(&Module, Id) -> bool) -> Option<Id> {
        require!(self.may_mix_in_values());
        let is_candidate = |cx: &Context, id, ty| {
            test(&cx.module, ty) && !cx.module.op_of(id).is_constant() && !cx.is_irrelevant(id)
        };
        // The search looks at many values, so only the one that it settles on is followed back.
        self.value(at, is_candidate).filter(|&id| self.cx.cancellation_hazard(id).is_none())
    }

    /// With `live_chance` its `y` is a value of the shader's, and else a constant. Constants go to
    /// a compiler's folders, and other values to all that comes after them.
    fn choose_law(&mut self, laws: &[Law], x: Id, at: Inst, live_chance: u32) -> Option<Choice> {
        let (ty, number) = (self.cx.module.type_of(x), self.cx.module.numeric_of(x)?);
        let draw = |_| {
            let law = &laws[self.random.below(laws.len())];
            require!(self.swarm.has_law(law.number));
            let formula = law.formula(number);
            let suits_target = !self.wgsl || formula.keeps_signedness();
            (suits_target && formula.is_valid_in(&self.cx.module)).then_some((law.number, formula))
        };
        let (law, formula) = (0..12).find_map(draw)?;
        let mut other_id = 0;
        if formula.reads_y() {
            let live = self
                .random
                .chance(live_chance)
                .then(|| self.steady_value(at, |_, found| found == ty));
            other_id = live.flatten().or_else(|| self.odd_constant(ty))?;
        }
        formula.constants().try_for_each(|bits| self.number(number, bits).map(drop))?;
        if formula.compares() {
            self.numeric_type(Numeric::BOOL.with_lanes(number.lanes))?;
        }
        Some(Choice { law, other_id, working_ids: self.fresh_ids(formula.size() - 1) })
    }

    /// Sends an operand through an identity, and returns the result.
    pub(super) fn disguise(&mut self, used: Use, live_chance: u32) -> Option<Id> {
        let value_id = self.cx.module.arg(used.inst, used.index);
        require!(self.cx.can_make_synonym_of(value_id));
        let at = self.cx.module.last_point_before_use(used)?;
        let Choice { law, other_id, working_ids } =
            self.choose_law(IDENTITIES, value_id, at, live_chance)?;
        let insert_before = describe(&self.cx.module, at);
        let synonym = self.define(|fresh_id| AddFormulaSynonym {
            law,
            value_id,
            other_id,
            insert_before,
            working_ids,
            fresh_id,
        })?;
        self.replace_with_synonym(used, synonym).map(|()| synonym)
    }

    /// Hides a use of true or false.
    pub(in crate::passes) fn guard(&mut self, used: Use) -> Option<()> {
        require!(self.may_mix_in_values());
        let at = self.cx.module.last_point_before_use(used)?;
        let value_id = self.unknown_integer(at)?;
        let Choice { law, other_id, working_ids } = self.choose_law(TRUTHS, value_id, at, 50)?;
        let id_use_descriptor = describe_use(&self.cx.module, used);
        self.define(|fresh_id| ReplaceBooleanConstantWithGuard {
            law,
            value_id,
            other_id,
            id_use_descriptor,
            working_ids,
            fresh_id,
        })
        .map(drop)
    }

    /// An integer that a compiler cannot know: one that is at hand, or else one from an input.
    fn unknown_integer(&mut self, at: Inst) -> Option<Id> {
        let is_integer = |m: &Module, ty| {
            m.numeric(ty).is_some_and(|number| number.is_int() && number.lanes == 1)
        };
        self.steady_value(at, is_integer).or_else(|| self.read_input(at))
    }

    /// The bits of a number from the shader's uniforms, push constants or inputs.
    fn read_input(&mut self, at: Inst) -> Option<Id> {
        use StorageClass::{Input, PushConstant, Uniform};
        let (cx, m) = (&self.cx, &self.cx.module);
        let is_input = |&id: &Id| match m.pointer_of(id) {
            Some((Uniform | PushConstant, _)) => cx.read_hazard(id, at).is_none(),
            Some((Input, ty)) => cx.is_pinned_input(ty) && cx.read_hazard(id, at).is_none(),
            _ => false,
        };
        // The shader's own variables come first.
        let variables = &self.sites.variables[..self.sites.variables.len().min(16)];
        let variable = (0..6).find_map(|_| self.random.pick(variables).filter(is_input))?;
        let pointer_id = self.chain_to_scalar(variable, at)?;
        let instruction_to_insert_before = describe(&self.cx.module, at);
        let load = Load { pointer_id, instruction_to_insert_before, ..Load::default() };
        let value = self.define(|fresh_id| Load { fresh_id, ..load })?;
        match self.cx.module.numeric_of(value)?.is_float() {
            true => self.equation(at, Op::Bitcast, &[value]),
            false => Some(value),
        }
    }
}

/// Sends an operand of `at` through an identity, and then maybe that one's result or operand too.
pub(in crate::passes) fn formula_synonym(run: &mut Run, at: Inst) -> Option<()> {
    require!(run.cx.may_run(at));
    let m = &run.cx.module;
    let mut user = if is_merge(m.op(at)) { m.next(at)? } else { at };
    for _ in 0..run.random.range(1..=MAX_STACKED) {
        let is_free_integer = |m: &Module, id, used| {
            m.numeric_of(id).is_some_and(|number| !number.is_float())
                && m.demand(used) == Demand::Nothing
        };
        let (_, used) = run.operand(user, is_free_integer)?;
        let synonym = run.disguise(used, 50)?;
        if run.random.coin() {
            user = run.cx.module.def(synonym)?;
        }
    }
    Some(())
}

pub(in crate::passes) fn guard(run: &mut Run) -> Option<()> {
    let constant = run.cx.find_bool(run.random.coin(), Relevant)?;
    let used = run.use_of(constant, |cx, used| cx.module.demand(used) == Demand::Nothing)?;
    run.guard(used)
}
