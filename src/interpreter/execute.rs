//! Takes the steps of one invocation.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::audit::Offence;
use super::images;
use super::invocation::{Invocation, State};
use super::program::{IS_HELPER, Instruction, Pc, REGION, Slot, Slots, Step, ZERO};
use super::run::{Halt, Run};
use crate::ir::{Inst, Numeric, Op};
use crate::semantics::{Cause, Computation, Danger, Doubt, Operand, Value, integers};

/// Where an open condition may lead, the plain way first.
pub(super) type Fork = Vec<Pc>;

impl Run<'_> {
    /// Runs until the invocation waits or finishes, or meets an open condition. One that is
    /// exploring takes a single step.
    pub fn execute(&mut self, invocation: &mut Invocation) -> Result<Option<Fork>, Halt> {
        let program = self.program;
        let instruction = |index: u32| &program.tables.instructions[index as usize];
        loop {
            self.steps_left -= 1;
            if self.steps_left < 0 {
                return Err(Halt::OutOfSteps);
            }
            let mut next = invocation.pc + 1;
            match program.steps[invocation.pc as usize] {
                Step::Copy { to, from, len: 1 } => {
                    invocation.values[to as usize] = invocation.get(from)
                }
                Step::Copy { to, from, len } => {
                    self.copy(invocation, Slots { start: from, len }, to)
                }
                Step::Unset { slots, cause } => {
                    let inst = program.sources[invocation.pc as usize].inst;
                    self.charge(slots.len as usize);
                    invocation.values[slots.range()].fill(Value::undefined(cause, Some(inst)));
                }
                Step::Binary { op, width, lanes, to, a, b, instruction: slow } => {
                    let numeric = Numeric { width: width.into(), ..Numeric::UINT };
                    if !exact_binary(&mut invocation.values, op, numeric, lanes.into(), [to, a, b])
                    {
                        self.compute(invocation, instruction(slow))?;
                    }
                }
                Step::Compute(index) => self.compute(invocation, instruction(index))?,
                Step::Relax { at, table } => {
                    let scalars = &program.tables.relaxed[table as usize];
                    self.charge(scalars.len());
                    for &(offset, numeric) in scalars {
                        invocation.values[(at + offset) as usize] =
                            invocation.get(at + offset).relaxed(numeric);
                    }
                }
                Step::Offset { to, base, by } => {
                    invocation.values[to as usize] = moved(invocation.get(base), by.into())
                }
                Step::Index { to, base, index, count, stride } => {
                    let count = if count == 0 {
                        self.runtime_length(invocation, base, stride)?
                    } else {
                        count.into()
                    };
                    let index = self.index_bits(invocation, index, count)?;
                    invocation.values[to as usize] =
                        moved(invocation.get(base), index.wrapping_mul(stride));
                }
                Step::Element { to, index, width, stride } => {
                    let (pointer, index) = (invocation.get(to), invocation.get(index));
                    let elements =
                        Numeric { width: width.into(), ..Numeric::INT }.sign_extend(index.bits);
                    let bits =
                        pointer.bits.wrapping_add_signed(elements.wrapping_mul(stride.into()));
                    invocation.values[to as usize] = match index.is_exact() {
                        true => Value { bits, ..pointer },
                        false => Value::derived(bits, [pointer, index]),
                    };
                }
                Step::Length { to, array, stride } => {
                    invocation.values[to as usize] =
                        Value::exact(self.runtime_length(invocation, array, stride.into())?);
                }
                Step::Distance { to, from, width, stride } => {
                    let inst = program.sources[invocation.pc as usize].inst;
                    let pointers = from.map(|slot| invocation.get(slot));
                    invocation.values[to as usize] = distance(pointers, width, stride, inst);
                }
                Step::Agree { slot, on } => self.agree(invocation, slot, on)?,
                Step::LoadOwn { to, pointer } => {
                    let from = self.own_slots(invocation, pointer, to.len)?;
                    self.copy(invocation, from, to.start);
                }
                Step::StoreOwn { from, pointer } => {
                    let to = self.own_slots(invocation, pointer, from.len)?;
                    self.copy(invocation, from, to.start);
                }
                Step::LoadShared { to, pointer, layout } => {
                    self.load_shared(invocation, to, pointer, layout)?
                }
                Step::StoreShared { from, pointer, layout } => {
                    self.store_shared(invocation, from, pointer, layout)?
                }
                Step::Atomic(index) => self.atomic(invocation, instruction(index))?,
                Step::Image(index) => self.image(invocation, instruction(index))?,
                Step::InterpolateAtOffset(index) => {
                    self.interpolate_at_offset(invocation, instruction(index))
                }
                Step::Fence(index) => self.fence(invocation, instruction(index)),
                Step::Meet(index) if invocation.is_exploring => {
                    if instruction(index).op() == Op::ControlBarrier {
                        self.is_void = true;
                        return Ok(None);
                    }
                    self.lacks_plain_values |=
                        invocation.is_plain && !images::has_implicit_level(instruction(index).op());
                    invocation.has_strayed = true;
                    invocation.open(instruction(index).result.slots);
                }
                Step::Meet(_) => {
                    invocation.state = State::Waiting;
                    return Ok(None);
                }
                Step::Iterate(counter) => {
                    invocation.values[counter as usize] = moved(invocation.get(counter), 1)
                }
                Step::Continue(slot) => {
                    let edges = &mut invocation.values[slot as usize].bits;
                    *edges = FxBuildHasher.hash_one((*edges, invocation.pc));
                }
                Step::Jump(target) => next = target,
                Step::Branch { condition, if_true, if_false } => {
                    let condition = invocation.get(condition);
                    if program.may_not_reconverge {
                        invocation.note_turn(program, condition.exact_bits());
                    }
                    let other;
                    (next, other) =
                        if condition.bits == 1 { (if_true, if_false) } else { (if_false, if_true) };
                    if !condition.is_exact() && next != other {
                        return self.fork(invocation, condition, vec![next, other]);
                    }
                }
                Step::Switch { selector, table } => {
                    let (selector, switch) =
                        (invocation.get(selector), &program.tables.switches[table as usize]);
                    if program.may_not_reconverge {
                        invocation.note_turn(program, selector.exact_bits());
                    }
                    let case =
                        switch.cases.binary_search_by_key(&selector.bits, |&(literal, _)| literal);
                    next = case.map_or(switch.default, |index| switch.cases[index].1);
                    if !selector.is_exact() {
                        let mut targets = Vec::from_iter(
                            switch.cases.iter().map(|&(_, target)| target).chain([switch.default]),
                        );
                        self.charge(targets.len());
                        targets.sort_unstable_by_key(|&target| (target != next, target));
                        targets.dedup();
                        return self.fork(invocation, selector, targets);
                    }
                }
                Step::Call(_) if invocation.calls.len() > program.module.functions().len() => {
                    return Err(self.unsupported(invocation, "it is recursive"));
                }
                Step::Call(target) => {
                    invocation.calls.push(invocation.pc);
                    next = target;
                }
                Step::Return => next = invocation.calls.pop().map_or(next, |call| call + 1),
                Step::Demote => invocation.values[IS_HELPER as usize] = Value::exact(1),
                Step::Finish => {
                    invocation.state = State::Finished;
                    return Ok(None);
                }
                Step::Observe { id, slots } => self.observe(invocation, id, slots),
                Step::Unreachable => return Err(self.fault(invocation, Cause::Unreachable, "")),
                Step::Unsupported(reason) => {
                    return Err(
                        self.unsupported(invocation, &program.tables.reasons[reason as usize])
                    );
                }
            }
            invocation.pc = next;
            if invocation.is_exploring {
                return Ok(None);
            }
        }
    }

    #[inline]
    fn copy(&mut self, invocation: &mut Invocation, from: Slots, to: Slot) {
        self.charge(from.len as usize);
        invocation.values.copy_within(from.range(), to as usize);
    }

    fn compute(&mut self, invocation: &mut Invocation, it: &Instruction) -> Result<(), Halt> {
        let (lanes, danger) = {
            let operands: SmallVec<[Operand; 4]> =
                it.operands.iter().map(|&it| invocation.operand(it)).collect();
            let mut computation = Computation::new(it.operation, it.result.numeric, &operands);
            (computation.decorations, computation.inst) = (it.decorations, Some(it.inst));
            computation.evaluate()
        };
        // A float with its bounds costs several times what an integer does.
        let scalars = lanes.len() + it.operand(0).slots.len as usize;
        self.charge(if it.operand(0).numeric.is_float() { 3 * scalars } else { scalars });
        if let Some(offences) = &mut self.offences
            && Offence::is_due(it.result.numeric, &lanes, danger)
        {
            let is_dangerous =
                danger != Danger::None || lanes.iter().any(|lane| lane.origin().is_some());
            Offence::record(offences, invocation, it, is_dangerous);
            return Ok(());
        }
        invocation.set(it.result.slots, lanes.iter().copied());
        if danger == Danger::None { Ok(()) } else { self.face(invocation, danger) }
    }

    #[cold]
    fn fork(
        &self,
        invocation: &Invocation,
        condition: Value,
        targets: Fork,
    ) -> Result<Option<Fork>, Halt> {
        match condition.origin() {
            Some(origin) => {
                Err(self.fault(invocation, Cause::UndefinedBranch, &self.provenance(origin)))
            }
            None => Ok(Some(targets)),
        }
    }

    /// The bits of an index or a pointer, which must be sure and less than `count`.
    #[inline]
    pub fn index_bits(
        &mut self,
        invocation: &Invocation,
        slot: Slot,
        count: u64,
    ) -> Result<u64, Halt> {
        match invocation.get(slot) {
            Value { bits, doubt: Doubt::None } if bits < count => Ok(bits),
            index => self.doubtful_index(invocation, index, count),
        }
    }

    #[cold]
    fn doubtful_index(
        &mut self,
        invocation: &Invocation,
        index: Value,
        count: u64,
    ) -> Result<u64, Halt> {
        if let Some(origin) = index.origin() {
            return Err(self.fault(invocation, Cause::UndefinedIndex, &self.provenance(origin)));
        }
        self.is_void |= !index.is_exact();
        if index.bits >= count {
            let detail = format!(": the index is {}, and there are {count} elements", index.bits);
            return Err(self.fault(invocation, Cause::IndexOutOfRange, &detail));
        }
        Ok(index.bits)
    }

    fn runtime_length(
        &mut self,
        invocation: &Invocation,
        array: Slot,
        stride: u64,
    ) -> Result<u64, Halt> {
        let (memory, offset) = self.follow(invocation, array)?;
        Ok(self.memories[memory].bytes.len().saturating_sub(offset) as u64 / stride.max(1))
    }

    #[inline]
    fn own_slots(
        &mut self,
        invocation: &Invocation,
        pointer: Slot,
        len: u32,
    ) -> Result<Slots, Halt> {
        let start = self.index_bits(invocation, pointer, REGION)?;
        if start == u64::from(ZERO) || start + u64::from(len) > invocation.values.len() as u64 {
            return Err(self.fault(invocation, Cause::BadPointer, ""));
        }
        Ok(Slots { start: start as Slot, len })
    }
}

#[inline]
fn moved(pointer: Value, by: u64) -> Value {
    Value { bits: pointer.bits.wrapping_add(by), ..pointer }
}

/// The elements from the second pointer to the first.
fn distance([a, b]: [Value; 2], width: u8, stride: u32, inst: Inst) -> Value {
    let elements = a.bits.wrapping_sub(b.bits) as i64 / i64::from(stride.max(1));
    let bits = elements as u64 & Numeric { width: width.into(), ..Numeric::UINT }.mask();
    match Value::derived(bits, [a, b]) {
        value if value.is_exact() && a.bits / REGION != b.bits / REGION => {
            Value::undefined(Cause::UnrelatedPointers, Some(inst))
        }
        value => value,
    }
}

/// Gives up, having written any of the lanes, if an operand is not exact or a result not defined.
#[inline(always)]
fn exact_binary(
    values: &mut [Value],
    op: Op,
    numeric: Numeric,
    lanes: u32,
    [to, a, b]: [Slot; 3],
) -> bool {
    for lane in 0..lanes {
        let (a, b) = (&values[(a + lane) as usize], &values[(b + lane) as usize]);
        let (Doubt::None, Doubt::None) = (&a.doubt, &b.doubt) else { return false };
        let Ok(bits) = integers::binary(op, numeric, a.bits, b.bits) else { return false };
        values[(to + lane) as usize] = Value::exact(bits);
    }
    true
}
