//! Subgroup operations.
//!
//! The interpreter's own subgroups are runs of 32 invocations, or the four of a quad. A run that
//! assumes nothing of the device keeps only the results that every division of the workgroup gives.
//! Nothing is assumed of which vertices or quads share a subgroup.

use spirv::{GlslStd450Op as Glsl, GroupOperation};

use super::atomics::combine;
use super::invocation::Invocation;
use super::program::Instruction;
use super::run::{Halt, Run};
use super::tangles::Tangle;
use crate::ir::{Numeric, Op, opcodes};
use crate::scene::setup::Work;
use crate::semantics::{Cause, Lanes, Operation, Precision, Value};

pub(super) const SUBGROUP_SIZE: u32 = 32;

pub(super) fn is_implemented(op: Op) -> bool {
    opcodes::within(op, Op::GroupNonUniformElect, Op::GroupNonUniformQuadSwap)
        || op == Op::GroupNonUniformRotateKHR
        || core_form(op) != op
}

/// The extensions' opcodes differ from the core's only in that they take no scope.
fn core_form(op: Op) -> Op {
    match op {
        Op::SubgroupBallotKHR => Op::GroupNonUniformBallot,
        Op::SubgroupFirstInvocationKHR => Op::GroupNonUniformBroadcastFirst,
        Op::SubgroupAllKHR => Op::GroupNonUniformAll,
        Op::SubgroupAnyKHR => Op::GroupNonUniformAny,
        Op::SubgroupAllEqualKHR => Op::GroupNonUniformAllEqual,
        Op::SubgroupReadInvocationKHR => Op::GroupNonUniformBroadcast,
        op => op,
    }
}

/// What an arithmetic operation combines with, the bits of its identity, and whether combining a
/// value with itself gives that value.
fn arithmetic(op: Op, numeric: Numeric) -> Option<(Operation, u64, bool)> {
    use Operation::{Core, Glsl as Ext};
    let float = |number| Precision::of(numeric.width).encode(number);
    let ones = numeric.mask();
    Some(match op {
        Op::GroupNonUniformIAdd => (Core(Op::IAdd), 0, false),
        Op::GroupNonUniformFAdd => (Core(Op::FAdd), 0, false),
        Op::GroupNonUniformIMul => (Core(Op::IMul), 1, false),
        Op::GroupNonUniformFMul => (Core(Op::FMul), float(1.0), false),
        Op::GroupNonUniformSMin => (Ext(Glsl::SMin), ones >> 1, true),
        Op::GroupNonUniformUMin => (Ext(Glsl::UMin), ones, true),
        Op::GroupNonUniformFMin => (Ext(Glsl::FMin), float(f64::INFINITY), true),
        Op::GroupNonUniformSMax => (Ext(Glsl::SMax), (ones >> 1) + 1, true),
        Op::GroupNonUniformUMax => (Ext(Glsl::UMax), 0, true),
        Op::GroupNonUniformFMax => (Ext(Glsl::FMax), float(f64::NEG_INFINITY), true),
        Op::GroupNonUniformBitwiseAnd | Op::GroupNonUniformLogicalAnd | Op::GroupNonUniformAll => {
            (Core(Op::BitwiseAnd), ones, true)
        }
        Op::GroupNonUniformBitwiseOr | Op::GroupNonUniformLogicalOr | Op::GroupNonUniformAny => {
            (Core(Op::BitwiseOr), 0, true)
        }
        Op::GroupNonUniformBitwiseXor | Op::GroupNonUniformLogicalXor => {
            (Core(Op::BitwiseXor), 0, false)
        }
        _ => return None,
    })
}

/// The invocations that run one instance of an operation.
struct Meeting<'a> {
    subgroup: &'a [Invocation],
    /// Those that take part, in order.
    lanes: &'a [usize],
    it: &'a Instruction,
    op: Op,
    group_operation: GroupOperation,
}

impl Run<'_> {
    pub fn subgroup_operation(
        &mut self,
        subgroup: &mut [Invocation],
        lanes: &[usize],
        it: &Instruction,
    ) -> Result<(), Halt> {
        let op = core_form(it.op());
        let has_group_operation = op == Op::GroupNonUniformBallotBitCount
            || opcodes::within(op, Op::GroupNonUniformIAdd, Op::GroupNonUniformLogicalXor);
        let literal = if has_group_operation { self.program.module.arg(it.inst, 1) } else { 0 };
        let group_operation = GroupOperation::from_u32(literal)
            .filter(|_| literal <= GroupOperation::ClusteredReduce as u32);
        let Some(group_operation) = group_operation else {
            return Err(self.unsupported(&subgroup[lanes[0]], "partitions are not implemented"));
        };
        // These compute from their own invocation's operands alone.
        let reads_ballot =
            opcodes::within(op, Op::GroupNonUniformInverseBallot, Op::GroupNonUniformBallotFindMSB);
        let tangle = if reads_ballot { Tangle::Sure } else { self.tangle(subgroup, lanes) };
        let meeting = Meeting { subgroup, lanes, it, op, group_operation };
        let is_quad = matches!(op, Op::GroupNonUniformQuadBroadcast | Op::GroupNonUniformQuadSwap);
        let is_dispatch = matches!(self.scene.work, Work::Dispatch { .. });
        let is_known = match self.scene.work {
            Work::Dispatch { .. } => !self.assumes_nothing,
            Work::Draw(_) => is_quad,
            Work::Vertices { .. } => false,
        };
        let has_strays = lanes.len() < subgroup.len() && subgroup.iter().any(|it| it.has_strayed);
        let is_sure = is_known && !has_strays && tangle == Tangle::Sure;

        if op == Op::GroupNonUniformBroadcast && is_sure {
            let mut ids = lanes.iter().filter_map(|&lane| meeting.second(lane).exact_bits());
            if ids.next().is_some_and(|first| ids.any(|id| id != first)) {
                return Err(self.fault(&subgroup[lanes[0]], Cause::DivergentLaneId, ""));
            }
        }
        self.charge(lanes.len() * 64);
        // Only in a dispatch do we see every invocation that might take part.
        let sees_all = is_dispatch && !has_strays && tangle != Tangle::MayMix;
        let anywhere = if sees_all && !is_sure { meeting.result_in_any_subgroup() } else { None };
        let results: Vec<Lanes> = match &anywhere {
            Some(result) => vec![result.clone(); lanes.len()],
            // Such a run has a whole workgroup for a subgroup, and needs no plain values.
            None if self.assumes_nothing && !is_known => {
                vec![meeting.everywhere(Value::ZERO); lanes.len()]
            }
            None => lanes.iter().map(|&lane| meeting.result(lane)).collect(),
        };
        for (&lane, result) in lanes.iter().zip(results) {
            subgroup[lane].set(it.result.slots, result);
            if !is_sure && anywhere.is_none() {
                subgroup[lane].open(it.result.slots);
            }
        }
        Ok(())
    }
}

impl Meeting<'_> {
    fn first_operand(&self) -> usize {
        usize::from(self.op == self.it.op())
    }

    fn value(&self, lane: usize) -> &[Value] {
        self.subgroup[lane].lanes(self.it.operand(self.first_operand()).slots)
    }

    /// A lane's number, a distance, or the size of a cluster.
    fn second(&self, lane: usize) -> Value {
        self.subgroup[lane].get(self.it.operand(self.first_operand() + 1).slots.start)
    }

    fn everywhere(&self, value: Value) -> Lanes {
        Lanes::from_elem(value, self.it.result.slots.len as usize)
    }

    /// What every invocation gets, if that is the same however they are grouped.
    fn result_in_any_subgroup(&self) -> Option<Lanes> {
        let value = self.value(self.lanes[0]);
        let is_uniform = self.lanes.iter().all(|&lane| {
            self.value(lane).iter().zip(value).all(|(a, b)| a.is_exact() && a.bits == b.bits)
        });
        let includes_own =
            matches!(self.group_operation, GroupOperation::Reduce | GroupOperation::InclusiveScan);
        let keeps_value = match arithmetic(self.op, self.it.result.numeric) {
            Some((_, _, true)) => includes_own,
            Some((_, identity, false)) => value.iter().all(|lane| lane.bits == identity),
            None => self.op == Op::GroupNonUniformBroadcastFirst,
        };
        match self.op {
            Op::GroupNonUniformAllEqual
                if is_uniform && !self.it.operand(self.first_operand()).numeric.is_float() =>
            {
                Some(self.everywhere(Value::exact(1)))
            }
            _ => (is_uniform && keeps_value).then(|| value.into()),
        }
    }

    fn result(&self, lane: usize) -> Lanes {
        let size = u64::from(SUBGROUP_SIZE);
        let own = lane as u64;
        match self.op {
            Op::GroupNonUniformElect => {
                self.everywhere(Value::exact((lane == self.lanes[0]).into()))
            }
            Op::GroupNonUniformAllEqual => self.everywhere(self.all_equal()),
            Op::GroupNonUniformBroadcastFirst => self.value(self.lanes[0]).into(),
            Op::GroupNonUniformBroadcast | Op::GroupNonUniformShuffle => self.fetch(lane, Some),
            Op::GroupNonUniformShuffleXor => self.fetch(lane, |mask| Some(own ^ mask)),
            Op::GroupNonUniformShuffleUp => self.fetch(lane, |delta| own.checked_sub(delta)),
            Op::GroupNonUniformShuffleDown => self.fetch(lane, |delta| own.checked_add(delta)),
            Op::GroupNonUniformQuadBroadcast => {
                self.fetch(lane, |index| (index < 4).then_some(own & !3 | index))
            }
            Op::GroupNonUniformQuadSwap => {
                self.fetch(lane, |direction| (direction < 3).then(|| own ^ (direction + 1)))
            }
            Op::GroupNonUniformRotateKHR => {
                let cluster =
                    self.it.operands.get(3).map(|it| self.subgroup[lane].get(it.slots.start).bits);
                let cluster = cluster.unwrap_or(size).clamp(1, size);
                self.fetch(lane, |delta| {
                    Some(own - own % cluster + (own + delta % cluster) % cluster)
                })
            }
            Op::GroupNonUniformBallot => {
                let votes = self.lanes.iter().map(|&lane| (lane, self.value(lane)[0]));
                let bits =
                    votes.clone().fold(0, |bits, (lane, vote)| bits | (vote.bits & 1) << lane);
                let mut ballot = self.everywhere(Value::ZERO);
                ballot.insert(0, Value::derived(bits, votes.map(|(_, vote)| vote)));
                ballot
            }
            _ => match arithmetic(self.op, self.it.result.numeric) {
                Some((operation, identity, _)) => {
                    let values = self.lanes.iter().filter(|&&other| self.counts(lane, other));
                    let values = values.map(|&other| Lanes::from(self.value(other)));
                    let total = values.reduce(|total, value| {
                        combine(operation, self.it.result.numeric, &total, &value)
                    });
                    total.unwrap_or_else(|| self.everywhere(Value::exact(identity)))
                }
                None => self.everywhere(self.read_ballot(lane)),
            },
        }
    }

    /// Whether the reduction or scan of `lane` takes in `other`.
    fn counts(&self, lane: usize, other: usize) -> bool {
        let cluster = || self.second(lane).bits.max(1);
        match self.group_operation {
            GroupOperation::InclusiveScan => other <= lane,
            GroupOperation::ExclusiveScan => other < lane,
            GroupOperation::ClusteredReduce => other as u64 / cluster() == lane as u64 / cluster(),
            _ => true,
        }
    }

    /// The value of the lane that a function of the second operand names.
    fn fetch(&self, lane: usize, source: impl Fn(u64) -> Option<u64>) -> Lanes {
        let selector = self.second(lane);
        let source = source(selector.bits).map(|source| source.min(u32::MAX.into()) as usize);
        let value = match source.filter(|source| self.lanes.contains(source)) {
            Some(source) => self.value(source).into(),
            None => self.everywhere(Value::undefined(Cause::InactiveLane, Some(self.it.inst))),
        };
        match selector.is_exact() {
            true => value,
            false => value.iter().map(|lane| Value::derived(lane.bits, [selector])).collect(),
        }
    }

    fn all_equal(&self) -> Value {
        let numeric = self.it.operand(self.first_operand()).numeric;
        let equal = Operation::Core(if numeric.is_float() { Op::FOrdEqual } else { Op::IEqual });
        let first = self.value(self.lanes[0]);
        let answers: Lanes = self
            .lanes
            .iter()
            .flat_map(|&lane| combine(equal, numeric, first, self.value(lane)))
            .collect();
        Value::derived(
            answers.iter().all(|answer| answer.bits == 1).into(),
            answers.iter().copied(),
        )
    }

    /// The operations on a ballot, all of whose bits are in its first word.
    fn read_ballot(&self, lane: usize) -> Value {
        let ballot = self.value(lane)[0];
        let is_set = |bit: u64| (bit < SUBGROUP_SIZE.into()).then(|| ballot.bits >> bit & 1);
        let bits = match self.op {
            Op::GroupNonUniformInverseBallot => is_set(lane as u64),
            Op::GroupNonUniformBallotBitExtract => is_set(self.second(lane).bits),
            Op::GroupNonUniformBallotFindLSB => {
                (ballot.bits & ballot.bits.wrapping_neg()).checked_ilog2().map(u64::from)
            }
            Op::GroupNonUniformBallotFindMSB => ballot.bits.checked_ilog2().map(u64::from),
            _ => (0..SUBGROUP_SIZE)
                .filter(|&bit| self.counts(lane, bit as usize))
                .map(|bit| is_set(bit.into()))
                .sum(),
        };
        match (bits, Value::derived(bits.unwrap_or(0), [ballot, self.second(lane)])) {
            (None, value) if value.is_exact() => {
                Value::undefined(Cause::InactiveLane, Some(self.it.inst))
            }
            (_, value) => value,
        }
    }
}
