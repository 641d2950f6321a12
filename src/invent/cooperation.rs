//! Invented statements in which a program's invocations work together, with one possible outcome.

use spirv::{GroupOperation, MemorySemantics, Scope};

use super::draft::{Draft, Role, Value};
use super::prelude::*;
use crate::ir::Capability;
use crate::ir::Op::*;

/// Whatever order these come in, the word ends up the same.
const COMMUTING_ATOMICS: [Op; 11] = [
    AtomicIIncrement,
    AtomicIDecrement,
    AtomicIAdd,
    AtomicISub,
    AtomicSMin,
    AtomicUMin,
    AtomicSMax,
    AtomicUMax,
    AtomicAnd,
    AtomicOr,
    AtomicXor,
];
const ORDERED_ATOMICS: [Op; 4] = [AtomicLoad, AtomicStore, AtomicExchange, AtomicCompareExchange];
/// Of a value that all invocations share, these give that value in subgroups of any size.
const IDEMPOTENT_REDUCTIONS: [Op; 6] = [
    GroupNonUniformSMin,
    GroupNonUniformUMin,
    GroupNonUniformSMax,
    GroupNonUniformUMax,
    GroupNonUniformBitwiseAnd,
    GroupNonUniformBitwiseOr,
];
const VOTES: [Op; 3] = [GroupNonUniformAll, GroupNonUniformAny, GroupNonUniformAllEqual];

impl Draft<'_> {
    /// With `is_uniform`, all invocations are here.
    pub(super) fn cooperate(&mut self, is_uniform: bool) -> Option<()> {
        require!(!self.is_closed());
        let swarm = self.host.swarm();
        match self.host.random().below(3) {
            _ if self.rows().is_none() => self.fragment_statement(is_uniform),
            0 if swarm.has(Habit::Atomics) => self.atomic(),
            1 if is_uniform => self.exchange(),
            2 if self.module().has(Capability::GroupNonUniform) => self.subgroup_operation(),
            _ => None,
        }
    }

    fn word_constant(&mut self, value: u32) -> Option<Id> {
        self.host.number(Numeric::UINT, value.into())
    }

    fn atomic(&mut self) -> Option<()> {
        let is_contended = self.chance(40);
        let others = ORDERED_ATOMICS.iter().filter(|_| !is_contended);
        let op = self.host.random().pick_from(COMMUTING_ATOMICS.iter().chain(others).copied());
        let op = op.filter(|&op| self.allows(op))?;
        let operands = match op {
            AtomicLoad | AtomicIIncrement | AtomicIDecrement => 0,
            AtomicCompareExchange => 2,
            _ => 1,
        };
        let values: Ids =
            (0..operands).map(|_| self.number(Numeric::UINT)).collect::<Option<_>>()?;
        let row = self.next_result()?;
        let pointer = match is_contended {
            true => self
                .word_constant(row * self.rows()?.invocations)
                .and_then(|index| self.word(index)),
            false => self.own_word(row),
        };
        let (scope, relaxed) = (self.word_constant(Scope::Device as u32)?, self.word_constant(0)?);
        let mut args = vec![pointer?.id, scope, relaxed];
        args.extend((op == AtomicCompareExchange).then_some(relaxed));
        args.extend(values);
        if op == AtomicStore {
            self.write(op, 0, 0, &args);
            return Some(());
        }
        let ty = self.host.numeric_type(Numeric::UINT)?;
        let old = Value { id: self.unlisted(op, ty, &args), ty };
        require!(!is_contended);
        self.scope.push(old);
        self.publish_if_live(old)
    }

    /// A pointer to the element of the workgroup's array that is `distance` on from our own.
    fn shared_element(&mut self, distance: u32) -> Option<Value> {
        let compute = self.rows()?;
        let (array, uint) = (compute.shared?, self.host.numeric_type(Numeric::UINT)?);
        let (distance, size) =
            (self.word_constant(distance)?, self.word_constant(compute.workgroup_size)?);
        let ahead = self.unlisted(IAdd, uint, &[self.anchor, distance]);
        let index = self.unlisted(UMod, uint, &[ahead, size]);
        let element = self.module().element_type(self.module().pointer_of(array)?.1, 0)?;
        let ty = self.host.pointer_type(StorageClass::Workgroup, element)?;
        Some(Value { id: self.unlisted(AccessChain, ty, &[array, index]), ty })
    }

    /// Makes our own element one of the function's variables. The entry point sets it first.
    pub(super) fn take_shared_element(&mut self) -> Option<()> {
        let Some(own) = self.shared_element(0) else { return Some(()) };
        if self.role == Role::EntryPoint {
            let initial = self.host.odd_constant(self.module().pointer(own.ty)?.1)?;
            self.write(Store, 0, 0, &[own.id, initial]);
        }
        self.pointers.push(own);
        Some(())
    }

    /// Reads a neighbour's element between two barriers.
    fn exchange(&mut self) -> Option<()> {
        let own = self.shared_element(0)?;
        let ty = self.module().pointer(own.ty)?.1;
        let value = self.value(ty)?;
        self.write(Store, 0, 0, &[own.id, value]);
        let neighbour = self.shared_element(1)?;
        let scope = self.word_constant(Scope::Workgroup as u32)?;
        let semantics = self.word_constant(
            (MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY).bits(),
        )?;
        if self.chance(20) {
            self.write(MemoryBarrier, 0, 0, &[scope, semantics]);
        }
        self.write(ControlBarrier, 0, 0, &[scope, scope, semantics]);
        let received = self.emit(Load, ty, &[neighbour.id])?;
        self.write(ControlBarrier, 0, 0, &[scope, scope, semantics]);
        self.publish_if_live(received)
    }

    fn subgroup_operation(&mut self) -> Option<()> {
        let reduction = self.host.random().pick(&IDEMPOTENT_REDUCTIONS)?;
        let may_be_signed = !matches!(reduction, GroupNonUniformUMin | GroupNonUniformUMax);
        let integer = Numeric::int(may_be_signed && self.chance(50));
        let (ty, scope) =
            (self.host.numeric_type(integer)?, self.word_constant(Scope::Subgroup as u32)?);
        let constant = self.host.odd_constant(ty)?;
        let shared = Value { id: self.hidden(constant, integer)?, ty };
        let random = self.host.random();
        let vote = random.pick(&VOTES)?;
        let how = random.pick(&[GroupOperation::Reduce, GroupOperation::InclusiveScan])?;
        let (op, ty, args) = match random.below(4) {
            0 => (GroupNonUniformBroadcastFirst, ty, vec![scope, shared.id]),
            1 => {
                let boolean = self.host.numeric_type(Numeric::BOOL)?;
                (vote, boolean, vec![scope, self.convert(shared, boolean)?.id])
            }
            _ => (reduction, ty, vec![scope, how as u32, shared.id]),
        };
        require!(self.allows(op));
        let result = Value { id: self.unlisted(op, ty, &args), ty };
        self.scope.push(result);
        self.publish_if_live(result)
    }

    /// A derivative of a multiple of the position, for which fine and coarse agree.
    fn fragment_statement(&mut self, is_uniform: bool) -> Option<()> {
        require!(is_uniform && self.module().has(Capability::DerivativeControl));
        let op = Op::from_u32(self.host.random().range(DPdx as u32..=FwidthCoarse as u32));
        let (uint, ty) =
            (self.host.numeric_type(Numeric::UINT)?, self.host.numeric_type(Numeric::FLOAT)?);
        let (position, slope) =
            (self.convert(Value { id: self.anchor, ty: uint }, ty)?, self.host.odd_constant(ty)?);
        let plane = self.emit(FMul, ty, &[position.id, slope])?;
        let derivative = self.emit(op.filter(|&op| self.allows(op))?, ty, &[plane.id])?;
        self.publish_if_live(derivative)
    }
}
