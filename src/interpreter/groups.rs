//! Runs invocations together, so that they can meet at barriers, subgroup operations and
//! derivatives. Each runs until it must wait; then the hindmost in each subgroup go on together.

use spirv::{MemorySemantics, Scope};

use super::invocation::{Invocation, State};
use super::program::{Instruction, Step};
use super::races::Class;
use super::run::{Halt, Run};
use super::subgroups;
use crate::ir::Op;
use crate::semantics::Cause;

impl Invocation {
    /// For OpMemoryBarrier and OpControlBarrier, whose last operands are the scope and semantics.
    pub fn fence(&mut self, it: &Instruction) {
        let [scope, semantics] = [2, 1].map(|back| {
            let operand = it.operand(it.operands.len().wrapping_sub(back));
            self.get(operand.slots.start).bits as u32
        });
        if self.is_exploring || scope == Scope::Invocation as u32 {
            return;
        }
        self.clock += 1;
        for class in Class::ALL {
            let flag = match class {
                Class::Buffer => MemorySemantics::UNIFORM_MEMORY,
                Class::Workgroup => MemorySemantics::WORKGROUP_MEMORY,
                Class::Image => MemorySemantics::IMAGE_MEMORY,
            };
            if semantics & flag.bits() != 0 {
                self.fenced_in_subgroup[class as usize] = self.clock;
                if scope != Scope::Subgroup as u32 {
                    self.fenced[class as usize] = self.clock;
                }
            }
        }
    }
}

impl<'a> Run<'a> {
    /// Runs a workgroup, a quad, or an invocation on its own, to the end.
    pub fn run_group(&mut self, group: &mut [Invocation]) -> Result<(), Halt> {
        loop {
            for invocation in group.iter_mut() {
                if let Err(halt) = self.advance(invocation) {
                    invocation.state = State::Finished;
                    self.defer(halt)?;
                }
            }
            if group.iter().all(|invocation| invocation.state == State::Finished) {
                return Ok(());
            }
            self.charge(4 * group.len());
            if let Err(halt) = self.hold_meetings(group) {
                group.iter_mut().for_each(|invocation| invocation.state = State::Finished);
                self.defer(halt)?;
            }
        }
    }

    fn hold_meetings(&mut self, group: &mut [Invocation]) -> Result<(), Halt> {
        let mut has_met = false;
        for subgroup in group.chunks_mut(self.order.subgroup_size as usize) {
            let lanes = self.hindmost(subgroup);
            let Some(first) = lanes.first().map(|&lane| &subgroup[lane]) else { continue };
            let it = self.meeting_at(first);
            let scope = first.get(it.operand(0).slots.start).bits;
            match it.op() {
                Op::ControlBarrier if scope != Scope::Subgroup as u64 => continue,
                Op::ControlBarrier => self.subgroup_barrier(subgroup, &lanes, it),
                op if subgroups::is_implemented(op) => {
                    self.subgroup_operation(subgroup, &lanes, it)?
                }
                _ => self.differentiate(subgroup, &lanes, it)?,
            }
            release(subgroup, &lanes);
            has_met = true;
        }
        if has_met { Ok(()) } else { self.workgroup_barrier(group) }
    }

    /// The indices of the waiting invocations that are furthest behind.
    fn hindmost(&self, invocations: &[Invocation]) -> Vec<usize> {
        let waiting = invocations.iter().enumerate().filter(|(_, it)| it.state == State::Waiting);
        let positions: Vec<_> =
            waiting.map(|(lane, it)| (lane, it.position(self.program))).collect();
        let least = positions.iter().map(|(_, position)| position).min();
        positions
            .iter()
            .filter(|(_, position)| Some(position) == least)
            .map(|&(lane, _)| lane)
            .collect()
    }

    fn meeting_at(&self, invocation: &Invocation) -> &'a Instruction {
        let Step::Meet(index) = self.program.steps[invocation.pc as usize] else {
            unreachable!("an invocation waits only at a meeting");
        };
        &self.program.tables.instructions[index as usize]
    }

    fn workgroup_barrier(&mut self, group: &mut [Invocation]) -> Result<(), Halt> {
        let lanes = self.hindmost(group);
        if let Some(missing) = (0..group.len()).find(|&index| lanes.get(index) != Some(&index)) {
            let detail = format!(", as {} does not", self.name(group[missing].number));
            self.is_void |= group.iter().any(|invocation| invocation.has_strayed);
            return Err(self.fault(&group[lanes[0]], Cause::DivergentBarrier, &detail));
        }
        let it = self.meeting_at(&group[0]);
        for (index, invocation) in group.iter_mut().enumerate() {
            invocation.fence(it);
            self.order.in_workgroup[index] = invocation.fenced;
            self.order.in_subgroup[index] = invocation.fenced_in_subgroup;
        }
        release(group, &lanes);
        Ok(())
    }

    fn subgroup_barrier(&mut self, subgroup: &mut [Invocation], lanes: &[usize], it: &Instruction) {
        // Without knowing the subgroups, we cannot know what it orders.
        for &lane in lanes.iter().filter(|_| !self.assumes_nothing) {
            let invocation = &mut subgroup[lane];
            invocation.fence(it);
            let index = invocation.number.wrapping_sub(self.order.first_invocation) as usize;
            if let Some(clocks) = self.order.in_subgroup.get_mut(index) {
                *clocks = invocation.fenced_in_subgroup;
            }
        }
    }
}

fn release(invocations: &mut [Invocation], lanes: &[usize]) {
    for &lane in lanes {
        invocations[lane].state = State::Ready;
        invocations[lane].pc += 1;
    }
}
