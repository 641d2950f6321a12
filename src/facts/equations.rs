//! Equations between values, and the synonyms that follow when operations cancel.

use smallvec::SmallVec;

use super::synonyms::{Equation, Part, Synonyms};
use crate::ir::{Id, Module, Op};

impl Synonyms {
    pub(super) fn add_equation(
        &mut self,
        module: &Module,
        result: Id,
        op: Op,
        operands: &[Id],
    ) -> bool {
        let needed = if matches!(op, Op::IAdd | Op::ISub) { 2 } else { 1 };
        let mut ids = operands.iter().chain([&result]);
        if operands.len() < needed || !ids.all(|&id| module.value_type(id).is_some()) {
            return false;
        }
        let result = self.whole(module, result);
        self.class_mut(module, result);
        let mut leader = |&id: &Id| {
            let part = self.whole(module, id);
            self.class_mut(module, part).leader
        };
        let leaders: SmallVec<[Part; 2]> = operands.iter().map(&mut leader).collect();
        self.derive(module, result, Equation { op, operands: [leaders[0], leaders[needed - 1]] });
        true
    }

    fn derive(&mut self, module: &Module, a: Part, equation: Equation) {
        let known = &mut self.class_mut(module, a).equations;
        if known.contains(&equation) {
            return;
        }
        known.push(equation);
        let Equation { op, operands: [b, c] } = equation;
        match op {
            Op::Bitcast if !self.same_class(a, b) => self.record(module, a, b),
            Op::IAdd => {
                for (difference, addend) in [(b, c), (c, b)] {
                    for [d, e] in self.computed_by(difference, Op::ISub) {
                        self.equate_if(module, [e, addend], a, d);
                    }
                }
            }
            Op::ISub => self.derive_from_difference(module, a, b, c),
            Op::SNegate | Op::LogicalNot => {
                for [d, _] in self.computed_by(b, op) {
                    self.record(module, a, d);
                }
            }
            Op::ConvertSToF | Op::ConvertUToF => {
                self.class_mut(module, b).conversions.push((op, a));
                self.equate_conversions(module, b);
            }
            _ => {}
        }
    }

    /// The consequences of `a = b - c`.
    fn derive_from_difference(&mut self, module: &Module, a: Part, b: Part, c: Part) {
        for [d, e] in self.computed_by(b, Op::IAdd) {
            self.equate_if(module, [d, c], a, e);
            self.equate_if(module, [e, c], a, d);
        }
        for [d, e] in self.computed_by(b, Op::ISub) {
            self.negate_if(module, [d, c], a, e);
        }
        for [d, e] in self.computed_by(c, Op::IAdd) {
            self.negate_if(module, [d, b], a, e);
            self.negate_if(module, [e, b], a, d);
        }
        for [d, e] in self.computed_by(c, Op::ISub) {
            self.equate_if(module, [d, b], a, e);
        }
    }

    fn equate_if(&mut self, module: &Module, [x, y]: [Part; 2], a: Part, value: Part) {
        if self.same_class(x, y) {
            self.record(module, a, value);
        }
    }

    fn negate_if(&mut self, module: &Module, [x, y]: [Part; 2], a: Part, value: Part) {
        if self.same_class(x, y) {
            self.derive(module, a, Equation { op: Op::SNegate, operands: [value; 2] });
        }
    }

    /// Only a leader gives access to its class's equations; stored sequences depend on that.
    fn computed_by(&self, part: Part, op: Op) -> SmallVec<[[Part; 2]; 4]> {
        let class = self.class(part).filter(|class| class.leader == part);
        let equations = class.into_iter().flat_map(|class| &class.equations);
        equations.filter(|equation| equation.op == op).map(|equation| equation.operands).collect()
    }

    /// Equal integers convert to equal floats.
    pub(super) fn equate_conversions(&mut self, module: &Module, integer: Part) {
        // A float that equals an integer does not trigger the rule; stored sequences depend on that.
        let is_integer = || module.numeric(self.ty(integer)).is_some_and(|number| number.is_int());
        if self.class(integer).is_none_or(|class| class.conversions.len() < 2) || !is_integer() {
            return;
        }
        let mut distinct: Vec<(Op, Part)> = Vec::new();
        for (op, float) in std::mem::take(&mut self.class_mut(module, integer).conversions) {
            match distinct
                .iter()
                .find(|&&(other, first)| other == op && self.ty(first) == self.ty(float))
            {
                Some(&(_, first)) => self.record(module, float, first),
                None => distinct.push((op, float)),
            }
        }
        self.class_mut(module, integer).conversions.extend(distinct);
    }
}
