//! Invented loops.

use spirv::LoopControl;

use super::counters::Counter;
use super::draft::{Draft, Exits, Value};
use super::prelude::*;

/// Beside the counter.
const MAX_PHIS: u32 = 3;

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

fn is_textbook(counter: Option<Counter>) -> bool {
    counter.is_some_and(|counter| counter.is_textbook)
}

impl Draft<'_> {
    pub(super) fn repetition(&mut self, exits: Exits) -> Option<()> {
        use Test::*;
        let counter = if self.is_live() || self.chance(70) { Some(self.counter()?) } else { None };
        let test = match !self.is_live() && self.host.tries(Habit::DegenerateFlow, 20) {
            true => Nowhere,
            false if is_textbook(counter) => self.host.random().pick(&[InHeader, AfterHeader])?,
            false => self.host.random().pick(&[
                InHeader,
                AfterHeader,
                AfterHeader,
                AtBackEdge,
                InOnlyBlock,
            ])?,
        };
        if !self.host.tries(Habit::TwinLoops, 40) {
            return self.one_loop(test, counter, false, exits);
        }
        self.one_loop(test, counter, true, exits)?;
        if self.block.is_some() {
            let twin = counter.map(|counter| counter.with_phi(self.host.fresh()));
            self.one_loop(test, twin, true, exits)?;
        }
        Some(())
    }

    /// Twins carry no values in or out, as no compiler fuses loops with code between them.
    fn one_loop(
        &mut self,
        test: Test,
        counter: Option<Counter>,
        is_twin: bool,
        exits: Exits,
    ) -> Option<()> {
        use Test::*;
        let [header, body, latch, merge] = [(); 4].map(|()| self.host.fresh());
        let latch = if test == InOnlyBlock { header } else { latch };
        let before = self.scope.clone();
        let phis = self.loop_header(header, counter, is_twin)?;
        self.counters.extend(counter);
        // An inliner has to split a header that holds a call.
        if self.is_live() && !is_textbook(counter) && self.chance(20) {
            self.call(|_| true).and_then(|result| self.publish_if_live(result));
        }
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
            let inside = match is_textbook(counter) || exits.is_uniform && self.chance(25) {
                true => Exits { is_uniform: exits.is_uniform, in_continue: true, ..sealed },
                false => Exits { loop_merge: Some(merge), loop_continue: Some(latch), ..sealed },
            };
            if is_textbook(counter) && self.has_room() {
                match self.chance(50) {
                    true => self.selection(Exits { is_uniform: false, ..inside })?,
                    false => _ = self.store(),
                }
            }
            self.arm(inside, latch)?;
            self.open(latch, &outer)?;
            if self.host.tries(Habit::BusyContinues, 60) {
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
        self.counters.pop_if(|_| counter.is_some());
        match is_twin && self.is_awaited(merge) {
            true => self.open(merge, &before),
            false => self.open_merge(merge, &before, exits),
        }
    }

    /// Starts the header with phis that lack their back edge, and returns them.
    fn loop_header(
        &mut self,
        header: Id,
        counter: Option<Counter>,
        is_twin: bool,
    ) -> Option<Vec<Inst>> {
        let mut phis = Vec::from_iter(counter.map(|counter| (counter.phi, counter.start)));
        let usual = self.some_type()?;
        for _ in 0..if is_twin { 0 } else { MAX_PHIS } {
            if self.host.tries(Habit::Phis, 60) {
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
        Some(written)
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
