//! Runs invocations together, so that they can meet at barriers, subgroup operations and
//! derivatives. Each runs until it must wait; then the hindmost in each subgroup go on together.

use spirv::{MemorySemantics, Scope};

use super::invocation::{Invocation, State};
use super::program::{Instruction, Step};
use super::races::{Class, Order, Reach};
use super::run::{Halt, Run};
use super::subgroups;
use crate::ir::Op;
use crate::semantics::Cause;

/// What OpMemoryBarrier or OpControlBarrier does to memory.
#[derive(Clone, Copy)]
struct Fence {
    reach: Reach,
    semantics: MemorySemantics,
}

impl Fence {
    fn classes(self) -> impl Iterator<Item = Class> {
        Class::ALL.into_iter().filter(move |class| {
            self.semantics.contains(match class {
                Class::Buffer => MemorySemantics::UNIFORM_MEMORY,
                Class::Workgroup => MemorySemantics::WORKGROUP_MEMORY,
                Class::Image => MemorySemantics::IMAGE_MEMORY,
            })
        })
    }

    fn release(self, invocation: &mut Invocation, order: &Order) {
        let releasing = MemorySemantics::RELEASE | MemorySemantics::ACQUIRE_RELEASE;
        let releases = !order.follows_memory_model || self.semantics.intersects(releasing);
        if self.reach == Reach::Invocation || !releases {
            return;
        }
        invocation.clock += 1;
        let levels = invocation.released.iter_mut().zip(Reach::OF_BARRIERS);
        for (released, _) in levels.filter(|&(_, reach)| reach <= self.reach) {
            for class in self.classes() {
                released.ordered[class as usize] = invocation.clock;
                if self.semantics.contains(MemorySemantics::MAKE_AVAILABLE) {
                    released.available[class as usize] = invocation.clock;
                }
            }
        }
    }

    fn acquire(self, order: &mut Order) {
        let acquiring = MemorySemantics::ACQUIRE | MemorySemantics::ACQUIRE_RELEASE;
        if order.follows_memory_model && self.semantics.intersects(acquiring) {
            let makes_visible = self.semantics.contains(MemorySemantics::MAKE_VISIBLE);
            self.classes().for_each(|class| order.acquire(class, makes_visible));
        }
    }
}

impl<'a> Run<'a> {
    /// The last operands of both barriers are the scope and the semantics.
    fn read_fence(&self, invocation: &Invocation, it: &Instruction) -> Fence {
        let [scope, semantics] = [2, 1].map(|back| {
            let operand = it.operand(it.operands.len().wrapping_sub(back));
            invocation.get(operand.slots.start).bits as u32
        });
        let reach = Reach::of(Some(scope));
        if reach == Reach::Subgroup {
            self.has_met_choice.set(true);
        }
        Fence { reach, semantics: MemorySemantics::from_bits_truncate(semantics) }
    }

    pub fn fence(&mut self, invocation: &mut Invocation, it: &Instruction) {
        if !invocation.is_exploring {
            let fence = self.read_fence(invocation, it);
            fence.release(invocation, &self.order);
            fence.acquire(&mut self.order);
        }
    }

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
                // Without knowing the subgroups, we cannot know what it orders.
                Op::ControlBarrier if self.assumes_nothing => {}
                Op::ControlBarrier => {
                    self.has_met_choice.set(true);
                    self.pass_barrier(subgroup, &lanes, Reach::Subgroup);
                }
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
        self.pass_barrier(group, &lanes, Reach::Workgroup);
        release(group, &lanes);
        Ok(())
    }

    fn pass_barrier(&mut self, invocations: &mut [Invocation], lanes: &[usize], reach: Reach) {
        let first = &invocations[lanes[0]];
        let fence = self.read_fence(first, self.meeting_at(first));
        for &lane in lanes {
            let invocation = &mut invocations[lane];
            fence.release(invocation, &self.order);
            self.order.hand_over(invocation.number, invocation.released, reach);
        }
        fence.acquire(&mut self.order);
    }
}

fn release(invocations: &mut [Invocation], lanes: &[usize]) {
    for &lane in lanes {
        invocations[lane].state = State::Ready;
        invocations[lane].pc += 1;
    }
}
