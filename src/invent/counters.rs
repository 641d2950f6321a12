//! The counters of invented loops, and the conditions and indices that are made from them.

use super::draft::{Draft, Value};
use super::prelude::*;
use crate::semantics::integers;

/// The most times that a counter lets its loop go round.
const MAX_TRIPS: usize = 4;

/// A phi that goes by `step` towards `bound` in a few iterations, so that the loop can be unrolled.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    pub phi: Value,
    pub is_textbook: bool,
    pub start: Id,
    pub operation: Op,
    pub step: Id,
    comparison: Op,
    bound: Id,
    /// The bound is the comparison's first operand.
    is_bound_first: bool,
    /// What the comparison gives while the loop goes on.
    pub goes_on_if: bool,
    /// At a back edge, it is the next value that is compared.
    compares_next: bool,
    /// All that the phi can be. The last is repeated if there are fewer.
    values: [u64; MAX_TRIPS + 1],
}

impl Counter {
    pub(super) fn with_phi(self, id: Id) -> Self {
        Self { phi: Value { id, ..self.phi }, ..self }
    }
}

impl Draft<'_> {
    pub(super) fn counter(&mut self) -> Option<Counter> {
        let is_textbook = self.host.tries(Habit::TextbookLoops, 70);
        let integer = self.integer();
        let integer = if is_textbook { Numeric { width: 32, ..integer } } else { integer };
        let phi = Value { id: self.host.fresh(), ty: self.host.numeric_type(integer)? };
        let mut counter = (0..256).find_map(|_| self.try_counter(phi, is_textbook))?;
        if !is_textbook && self.chance(30) {
            counter.bound = self.hidden(counter.bound, integer).unwrap_or(counter.bound);
        }
        Some(counter)
    }

    /// Draws any counter, and keeps it if it ends soon.
    fn try_counter(&mut self, phi: Value, is_textbook: bool) -> Option<Counter> {
        let integer = self.module().numeric(phi.ty)?;
        let odd_start = super::constants::odd_bits(self.host, integer);
        let comparison = self.comparison()?;
        require!(!is_textbook || !matches!(comparison, Op::IEqual | Op::INotEqual));
        let random = self.host.random();
        // Most real loops start at zero, and go up.
        let start = if random.coin() { 0 } else { odd_start };
        let step = random.pick(&[1, 1, 1, 2, 3, integer.mask(), integer.mask() - 1])?;
        let operation = if random.chance(70) { Op::IAdd } else { Op::ISub };
        let mut values = [start; MAX_TRIPS + 1];
        for trip in 1..=MAX_TRIPS {
            values[trip] = integers::binary(operation, integer, values[trip - 1], step).ok()?;
        }
        let bound =
            random.pick(&values)?.wrapping_add(random.pick(&[0, 0, 1, u64::MAX])?) & integer.mask();
        let is_bound_first = !is_textbook && random.chance(20);
        let (goes_on_if, compares_next) = (is_textbook || random.chance(80), random.coin());
        let goes_on = |bits: u64| {
            let (a, b) = if is_bound_first { (bound, bits) } else { (bits, bound) };
            integers::binary(comparison, integer, a, b) == Ok(goes_on_if.into())
        };
        let last = (1..=MAX_TRIPS).find(|&trip| !goes_on(values[trip]))?;
        require!(goes_on(start) || random.chance(3));
        Some(Counter {
            phi,
            is_textbook,
            start: self.host.number(integer, start)?,
            operation,
            step: self.host.number(integer, step)?,
            comparison,
            bound: self.host.number(integer, bound)?,
            is_bound_first,
            goes_on_if,
            compares_next,
            values: std::array::from_fn(|trip| values[trip.min(last)]),
        })
    }

    /// Any of the ten comparisons of integers.
    fn comparison(&mut self) -> Option<Op> {
        Op::from_u32(self.host.random().range(Op::IEqual as u32..=Op::SLessThanEqual as u32))
    }

    /// The condition of the loop's branch. At the back edge the counter's `next` value is known.
    pub(super) fn goes_on(&mut self, counter: Option<Counter>, next: Option<Id>) -> Option<Id> {
        let boolean = self.host.numeric_type(Numeric::BOOL)?;
        let Some(counter) = counter else { return self.value(boolean) };
        let mut args =
            [next.filter(|_| counter.compares_next).unwrap_or(counter.phi.id), counter.bound];
        if counter.is_bound_first {
            args.reverse();
        }
        Some(self.emit(counter.comparison, boolean, &args)?.id)
    }

    /// A condition for a branch. One that changes only once in a loop invites peeling.
    pub(super) fn condition(&mut self) -> Option<Id> {
        let Some(counter) = self.enclosing_counter() else { return self.number(Numeric::BOOL) };
        let (integer, bits) =
            (self.module().numeric(counter.phi.ty)?, self.host.random().pick(&counter.values)?);
        let mut args = [counter.phi.id, self.host.number(integer, bits)?];
        self.host.random().shuffle(&mut args);
        let (op, boolean) = (self.comparison()?, self.host.numeric_type(Numeric::BOOL)?);
        Some(self.emit(op, boolean, &args)?.id)
    }

    /// An index such as `i + 1`. With no mask on it, a dependence analysis can follow it.
    pub(super) fn counter_below(&mut self, count: u32) -> Option<Id> {
        let Counter { phi, values, .. } = self.enclosing_counter()?;
        let room = u64::from(count - 1).checked_sub(values.into_iter().max()?)?;
        let offset = self.host.random().pick(&[0, 0, 1, 2])?.min(room);
        if offset == 0 {
            return Some(phi.id);
        }
        let offset = self.host.number(self.module().numeric(phi.ty)?, offset)?;
        Some(self.emit(Op::IAdd, phi.ty, &[phi.id, offset])?.id)
    }

    /// An array that most counters can index, if there is a counter to do it.
    pub(super) fn array_for_counter(&mut self, element: Id) -> Option<Id> {
        self.enclosing_counter()?;
        let array = self.host.array_type(element, MAX_TRIPS as u32 + 2)?;
        is_small(self.module(), array).then_some(array)
    }

    fn enclosing_counter(&mut self) -> Option<Counter> {
        let counter = self.host.random().pick(&self.counters)?;
        self.chance(if counter.is_textbook { 75 } else { 15 }).then_some(counter)
    }
}
