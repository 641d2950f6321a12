//! Invented loops.

use spirv::LoopControl;

use super::draft::{Draft, Exits, Value};
use crate::passes::prelude::*;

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
}

impl Draft<'_, '_> {
    pub(super) fn repetition(&mut self, exits: Exits) -> Option<()> {
        use Test::*;
        let test = match self.run.tries(Feature::DegenerateFlow, 20) {
            true => Nowhere,
            false => self.run.random.pick(&[
                InHeader,
                AfterHeader,
                AfterHeader,
                AtBackEdge,
                InOnlyBlock,
            ])?,
        };
        let [header, body, latch, merge] = [(); 4].map(|()| self.run.fresh());
        let latch = if test == InOnlyBlock { header } else { latch };
        let (counter, phis) = self.loop_header(header)?;

        let outer = self.scope.clone();
        let merge_args = [merge, latch, self.hint(LoopControl::UNROLL.bits())];
        if test == InOnlyBlock {
            self.publish();
        } else {
            let condition = if test == InHeader { Some(self.goes_on(counter)?) } else { None };
            self.write(Op::LoopMerge, 0, 0, &merge_args);
            match condition {
                Some(condition) => self.branch_on(condition, [body, merge])?,
                None => self.branch(body)?,
            }
            self.open(body, &outer)?;
            if test == AfterHeader {
                let (condition, next) = (self.goes_on(counter)?, self.run.fresh());
                self.branch_on(condition, [next, merge])?;
                self.open(next, &outer)?;
            }
            let sealed = Exits {
                nesting: exits.nesting,
                in_continue: exits.in_continue,
                ..Exits::default()
            };
            self.arm(
                Exits { loop_merge: Some(merge), loop_continue: Some(latch), ..sealed },
                latch,
            )?;
            self.open(latch, &outer)?;
            if self.run.tries(Feature::BusyContinues, 60) {
                self.statements(Exits { in_continue: true, ..sealed })?;
            }
        }

        self.close_phis(&phis, counter)?;
        if matches!(test, AtBackEdge | InOnlyBlock) {
            let condition = self.goes_on(counter)?;
            if test == InOnlyBlock {
                self.write(Op::LoopMerge, 0, 0, &merge_args);
            }
            self.branch_on(condition, [header, merge])?;
        } else {
            self.branch(header)?;
        }
        self.open_merge(merge, &outer, exits)
    }

    /// Starts the header with phis that lack their back edge, and returns them.
    fn loop_header(&mut self, header: Id) -> Option<(Option<Counter>, Vec<Inst>)> {
        let counter = if self.chance(70) { Some(self.counter()?) } else { None };
        let mut phis = Vec::from_iter(counter.map(|(counter, start)| (counter.phi, start)));
        for _ in 0..2 {
            if self.run.tries(Feature::Phis, 70) {
                let phi = Value { id: self.run.fresh(), ty: self.some_type()? };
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
        use Op::*;
        let integer = self.integer();
        let (ty, random) = (self.run.numeric_type(integer)?, &mut self.run.random);
        let (start, step, trips) =
            (random.range(20..=22), random.range(1..=3), random.range(0..=4));
        let (operation, bound, comparisons) = match random.chance(70) {
            true => (
                IAdd,
                start + step * trips,
                [SLessThan, ULessThan, SLessThanEqual, ULessThanEqual, INotEqual],
            ),
            false => (
                ISub,
                start - step * trips,
                [SGreaterThan, UGreaterThan, SGreaterThanEqual, UGreaterThanEqual, INotEqual],
            ),
        };
        let comparison = random.pick(&comparisons)?;
        // Most real loops start at zero.
        let offset = if operation == IAdd && random.coin() { start } else { 0 };
        let [start, step, bound] =
            [start - offset, step, bound - offset].map(|it| self.run.number(integer, it.into()));
        let phi = Value { id: self.run.fresh(), ty };
        Some((Counter { phi, operation, step: step?, comparison, bound: bound? }, start?))
    }

    fn goes_on(&mut self, counter: Option<Counter>) -> Option<Id> {
        let boolean = self.run.numeric_type(Numeric::BOOL)?;
        match counter {
            Some(it) => Some(self.emit(it.comparison, boolean, &[it.phi.id, it.bound])?.id),
            None => self.value(boolean),
        }
    }

    /// Gives each phi of the header a value for the back edge, which leaves the open block.
    fn close_phis(&mut self, phis: &[Inst], counter: Option<Counter>) -> Option<()> {
        for &phi in phis {
            let (id, ty) = (self.code.module().id(phi), self.code.module().ty(phi));
            let next = match counter.filter(|counter| counter.phi.id == id) {
                Some(it) => self.emit(it.operation, ty, &[id, it.step])?.id,
                None => self.value(ty)?,
            };
            self.code.module_mut().push_args(phi, &[next, self.block?]);
        }
        Some(())
    }
}
