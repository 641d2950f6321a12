//! Invented loops.

use spirv::LoopControl;

use super::draft::{Draft, Exits, Value};
use super::prelude::*;
use crate::semantics::integers;

/// The most times that a counter lets its loop go round.
const MAX_TRIPS: u32 = 4;

/// Where a loop tests whether to go on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Test {
    InHeader,
    AfterHeader,
    AtBackEdge,
    /// The loop is a single block.
    InOnlyBlock,
    Nowhere,
}

/// A phi that goes by `step` towards `bound` in a few iterations, so that the loop can be unrolled.
#[derive(Clone, Copy)]
struct Counter {
    phi: Value,
    operation: Op,
    step: Id,
    comparison: Op,
    bound: Id,
    /// The bound is the comparison's first operand.
    is_bound_first: bool,
    /// What the comparison gives while the loop goes on.
    goes_on_if: bool,
    /// At a back edge, it is the next value that is compared.
    compares_next: bool,
}

impl Draft<'_> {
    pub(super) fn repetition(&mut self, exits: Exits) -> Option<()> {
        use Test::*;
        let test = match !self.is_live() && self.host.tries(Feature::DegenerateFlow, 20) {
            true => Nowhere,
            false => self.host.random().pick(&[
                InHeader,
                AfterHeader,
                AfterHeader,
                AtBackEdge,
                InOnlyBlock,
            ])?,
        };
        let [header, body, latch, merge] = [(); 4].map(|()| self.host.fresh());
        let latch = if test == InOnlyBlock { header } else { latch };
        let before = self.scope.clone();
        let (counter, phis) = self.loop_header(header)?;
        let ways = |next| {
            if counter.is_none_or(|it| it.goes_on_if) { [next, merge] } else { [merge, next] }
        };

        let outer = self.scope.clone();
        let merge_args = [merge, latch, self.hint(LoopControl::UNROLL.bits())];
        if test == InOnlyBlock {
            self.publish();
        } else {
            let condition =
                if test == InHeader { Some(self.goes_on(counter, None)?) } else { None };
            self.write(Op::LoopMerge, 0, 0, &merge_args);
            match condition {
                Some(condition) => self.branch_on(condition, ways(body))?,
                None => self.branch(body)?,
            }
            self.open(body, &outer)?;
            if test == AfterHeader {
                let (condition, next) = (self.goes_on(counter, None)?, self.host.fresh());
                self.branch_on(condition, ways(next))?;
                self.open(next, &outer)?;
            }
            let Exits { nesting, in_continue, loops, .. } = exits;
            let sealed = Exits { nesting, in_continue, loops: loops + 1, ..Exits::default() };
            // A counter is the same in all invocations, so without other exits they stay together.
            let inside = match exits.is_uniform && self.chance(25) {
                true => Exits { is_uniform: true, in_continue: true, ..sealed },
                false => Exits { loop_merge: Some(merge), loop_continue: Some(latch), ..sealed },
            };
            self.arm(inside, latch)?;
            self.open(latch, &outer)?;
            if self.host.tries(Feature::BusyContinues, 60) {
                self.statements(Exits { in_continue: true, ..sealed })?;
            }
        }

        let next = self.close_phis(&phis, counter)?;
        if matches!(test, AtBackEdge | InOnlyBlock) {
            let condition = self.goes_on(counter, Some(next))?;
            if test == InOnlyBlock {
                self.write(Op::LoopMerge, 0, 0, &merge_args);
            }
            self.branch_on(condition, ways(header))?;
        } else {
            self.branch(header)?;
        }
        self.open_merge(merge, &before, exits)
    }

    /// Starts the header with phis that lack their back edge, and returns them.
    fn loop_header(&mut self, header: Id) -> Option<(Option<Counter>, Vec<Inst>)> {
        let counter = if self.is_live() || self.chance(70) { Some(self.counter()?) } else { None };
        let mut phis = Vec::from_iter(counter.map(|(counter, start)| (counter.phi, start)));
        let usual = self.some_type()?;
        for _ in 0..3 {
            if self.host.tries(Feature::Phis, 60) {
                let ty = if self.chance(70) { usual } else { self.some_type()? };
                let phi = Value { id: self.host.fresh(), ty };
                phis.push((phi, self.value(phi.ty)?));
            }
        }
        let before = self.block?;
        self.branch(header)?;
        self.start_block(header);
        let mut written = Vec::new();
        for (phi, start) in phis {
            written.push(self.write(Op::Phi, phi.ty, phi.id, &[start, before]));
            self.scope.push(phi);
        }
        Some((counter.map(|(counter, _)| counter), written))
    }

    /// A counter, and where it starts.
    fn counter(&mut self) -> Option<(Counter, Id)> {
        let integer = self.integer();
        let phi = Value { id: self.host.fresh(), ty: self.host.numeric_type(integer)? };
        let (counter, [start, step, bound]) =
            (0..64).find_map(|_| self.try_counter(phi, integer))?;
        let (step, mut bound) =
            (self.host.number(integer, step)?, self.host.number(integer, bound)?);
        if self.chance(30) {
            bound = self.hidden(bound, integer).unwrap_or(bound);
        }
        Some((Counter { step, bound, ..counter }, self.host.number(integer, start)?))
    }

    /// Draws any counter, with the bits of its start, step and bound, and keeps it if it ends soon.
    fn try_counter(&mut self, phi: Value, integer: Numeric) -> Option<(Counter, [u64; 3])> {
        let odd_start = super::constants::odd_bits(self.host, integer);
        let random = self.host.random();
        // Most real loops start at zero, and go up.
        let start = if random.coin() { 0 } else { odd_start };
        let step = random.pick(&[1, 1, 1, 2, 3, integer.mask(), integer.mask() - 1])?;
        let operation = if random.chance(70) { Op::IAdd } else { Op::ISub };
        let advance = |bits| integers::binary(operation, integer, bits, step).ok();
        let values: Vec<u64> = std::iter::successors(Some(start), |&bits| advance(bits))
            .take(MAX_TRIPS as usize + 1)
            .collect();
        let bound =
            random.pick(&values)?.wrapping_add(random.pick(&[0, 0, 1, u64::MAX])?) & integer.mask();
        let comparison = Op::from_u32(random.range(Op::IEqual as u32..=Op::SLessThanEqual as u32))?;
        let (is_bound_first, goes_on_if, compares_next) =
            (random.chance(20), random.chance(80), random.coin());
        let goes_on = |&bits: &u64| {
            let (a, b) = if is_bound_first { (bound, bits) } else { (bits, bound) };
            integers::binary(comparison, integer, a, b) == Ok(goes_on_if.into())
        };
        require!(!values[1..].iter().all(goes_on) && (goes_on(&start) || random.chance(3)));
        let counter = Counter {
            phi,
            operation,
            step: 0,
            comparison,
            bound: 0,
            is_bound_first,
            goes_on_if,
            compares_next,
        };
        Some((counter, [start, step, bound]))
    }

    /// The condition of the loop's branch. At the back edge the counter's `next` value is known.
    fn goes_on(&mut self, counter: Option<Counter>, next: Option<Id>) -> Option<Id> {
        let boolean = self.host.numeric_type(Numeric::BOOL)?;
        let Some(counter) = counter else { return self.value(boolean) };
        let mut args =
            [next.filter(|_| counter.compares_next).unwrap_or(counter.phi.id), counter.bound];
        if counter.is_bound_first {
            args.reverse();
        }
        Some(self.emit(counter.comparison, boolean, &args)?.id)
    }

    /// Gives each phi of the header a value for the back edge, which leaves the open block. Returns
    /// the counter's.
    fn close_phis(&mut self, phis: &[Inst], counter: Option<Counter>) -> Option<Id> {
        let sketch = self.code.module();
        let values: Vec<_> =
            phis.iter().map(|&phi| Value { id: sketch.id(phi), ty: sketch.ty(phi) }).collect();
        let mut counted = 0;
        for (&phi, &Value { id, ty }) in phis.iter().zip(&values) {
            // Phis that take each other's values must be set all at once.
            let others = values.iter().filter(|other| other.ty == ty && other.id != id);
            let swapped = self.host.random().pick_from(others).filter(|_| self.chance(40));
            let next = match (counter.filter(|counter| counter.phi.id == id), swapped) {
                (Some(it), _) => {
                    counted = self.emit(it.operation, ty, &[id, it.step])?.id;
                    counted
                }
                (_, Some(other)) => other.id,
                _ => self.value(ty)?,
            };
            self.code.module_mut().push_args(phi, &[next, self.block?]);
        }
        Some(counted)
    }
}
