//! Invented loads and stores: of the function's own memory, and of the shader's.

use spirv::MemoryAccess;

use super::draft::{Draft, Value};
use super::palette::Surroundings;
use super::prelude::*;

impl Draft<'_> {
    pub(super) fn load(&mut self, ty: Id) -> Option<Value> {
        let pointer = match self.host.tries(Habit::Snapshots, 40) {
            true => self.pointer_into_snapshot(ty),
            false => self.own_pointer(ty),
        }?;
        let args = self.with_memory_operand(&[pointer.id]);
        self.emit(Op::Load, ty, &args)
    }

    /// Copies an aggregate to a variable that nothing else writes. A compiler may read the original
    /// instead, unless that changes in between.
    fn pointer_into_snapshot(&mut self, ty: Id) -> Option<Value> {
        let length = self.host.random().range(1..=4);
        let whole = self.host.array_type(ty, length).filter(|&it| is_small(self.module(), it))?;
        let path = self.path_to(whole, ty)?;
        let source = self.own_pointer(whole)?;
        let mut value = self.emit(Op::Load, whole, &[source.id])?;
        if self.chance(50) {
            value = self.reassembled(value)?;
        }
        let copy = self.unset_variable(value.ty)?;
        self.write(Op::Store, 0, 0, &[copy.id, value.id]);
        if self.chance(40) {
            let changed = self.constant(whole)?;
            self.write(Op::Store, 0, 0, &[source.id, changed]);
        }
        self.descend(copy, &path)
    }

    pub(super) fn store(&mut self) -> Option<()> {
        let ty = self.some_type()?;
        let target = self.own_pointer(ty)?;
        let (op, source) = match self.host.swarm().has_op(Op::CopyMemory) && self.chance(25) {
            true => (Op::CopyMemory, self.own_pointer(ty)?.id),
            false => (Op::Store, self.value(ty)?),
        };
        // What the next instruction overwrites may be anything.
        if op == Op::Store && !self.is_closed() && self.host.tries(Habit::UndefinedValues, 10) {
            let is_local = self.module().pointer(target.ty)?.0 == StorageClass::Function;
            if let Some(undefined) = self.host.undef(ty).filter(|_| is_local) {
                self.write(Op::Store, 0, 0, &[target.id, undefined]);
            }
        }
        let args = self.with_memory_operand(&[target.id, source]);
        self.write(op, 0, 0, &args);
        Some(())
    }

    fn with_memory_operand(&mut self, args: &[Id]) -> Ids {
        let mask = self.host.tries(Habit::Hints, 8).then_some(MemoryAccess::VOLATILE.bits());
        args.iter().copied().chain(mask).collect()
    }

    /// A whole variable or parameter, as a call needs.
    pub(super) fn variable(&mut self, pointee: Id) -> Option<Value> {
        let (m, random) = self.host.module_and_random();
        let suits = |it: &Value| m.pointer(it.ty) == Some((StorageClass::Function, pointee));
        let known = random.pick_from(self.pointers.iter().copied().filter(suits));
        known.or_else(|| self.local_variable(pointee))
    }

    fn own_pointer(&mut self, ty: Id) -> Option<Value> {
        let known = (0..4).find_map(|_| {
            let root = self.host.random().pick(&self.pointers)?;
            Some((root, self.path_to(self.module().pointer(root.ty)?.1, ty)?))
        });
        let (root, path) = known.or_else(|| {
            let array = self.array_for_counter(ty).map(|array| (array, vec![0]));
            let container = array.or_else(|| self.chance(60).then(|| self.container(ty))?);
            let (whole, path) = container.unwrap_or((ty, Vec::new()));
            if self.chance(75) || self.is_closed() {
                return Some((self.local_variable(whole)?, path));
            }
            let id = self.host.private_variable(whole)?;
            self.palette.globals.push(id);
            self.pointers.push(Value { id, ty: self.module().type_of(id) });
            Some((*self.pointers.last()?, path))
        })?;
        self.descend(root, &path)
    }

    /// A pointer to a part of what `pointer` leads to. Indices of arrays may stray from `path`.
    pub(super) fn descend(&mut self, mut pointer: Value, path: &[u32]) -> Option<Value> {
        let (class, mut ty) = self.module().pointer(pointer.ty)?;
        let op = match self.host.swarm().has_op(Op::InBoundsAccessChain) && self.chance(30) {
            true => Op::InBoundsAccessChain,
            false => Op::AccessChain,
        };
        if self.host.tries(Habit::PointerTricks, 15) {
            let op = if self.chance(50) { op } else { Op::CopyObject };
            pointer = self.emit(op, pointer.ty, &[pointer.id])?;
        }
        let mut chain = vec![pointer.id];
        for (done, &member) in path.iter().enumerate() {
            chain.push(self.index(ty, member)?);
            ty = self.module().element_type(ty, member)?;
            if done + 1 == path.len() || self.host.tries(Habit::PointerTricks, 40) {
                let pointer_type = self.host.pointer_type(class, ty)?;
                pointer = self.emit(op, pointer_type, &chain)?;
                chain = vec![pointer.id];
            }
        }
        Some(pointer)
    }

    fn index(&mut self, whole: Id, member: u32) -> Option<Id> {
        if self.module().op_of(whole) == Op::TypeStruct {
            return self.host.index(member);
        }
        let count = self.module().member_count(whole);
        if let Some(counter) = count.and_then(|count| self.counter_below(count)) {
            return Some(counter);
        }
        let integer = self.integer();
        if self.depth < 3 && self.host.tries(Habit::DynamicIndices, 40) {
            self.depth += 2;
            let index = self.number(integer);
            self.depth -= 2;
            // An index may be too large, but a negative constant is invalid even in dead code.
            let mask = match self.is_live() {
                true => count? - 1,
                false => self.host.random().pick(&[1, 3, 7])?,
            };
            return Some(self.masked(index?, integer, mask.into())?.id);
        }
        let integer = if member < 128 { integer } else { Numeric::UINT };
        match member == 0 && self.host.tries(Habit::NullConstants, 25) {
            true => self.host.numeric_type(integer).and_then(|ty| self.host.null(ty)),
            false => self.host.number(integer, member.into()),
        }
    }

    /// A pointer into one of the shader's variables, to a part whose type passes `test`.
    fn shader_pointer(&mut self, writes: bool, test: fn(&Module, Id) -> bool) -> Option<(Id, Id)> {
        let Surroundings::Shader { sources, sinks } = &self.palette.surroundings else {
            return None;
        };
        let (m, random) = self.host.module_and_random();
        let id = random.pick(if writes { sinks } else { sources })?;
        let (mut ty, mut path) = (m.pointer_of(id)?.1, Vec::new());
        while !test(m, ty) || (m.is_composite(ty) && random.chance(35)) {
            path.push(random.below(m.member_count(ty).unwrap_or(1) as usize) as u32);
            ty = m.element_type(ty, *path.last()?)?;
        }
        let root = Value { id, ty: m.type_of(id) };
        Some((self.descend(root, &path)?.id, ty))
    }

    pub(super) fn read_shader_memory(&mut self, ty: Id) -> Option<Value> {
        let is_loadable = |m: &Module, ty| {
            (Traits::EXPLICIT_LAYOUT | Traits::DECORATED).contains(m.traits(ty))
                && m.part_count(ty) <= 32
        };
        let (pointer, found) = self.shader_pointer(false, is_loadable)?;
        let loaded = self.emit(Op::Load, found, &[pointer])?;
        self.derive(loaded, ty)
    }

    pub(super) fn write_shader_memory(&mut self, value: Value) -> Option<()> {
        let (pointer, ty) = self.shader_pointer(true, is_small)?;
        let value = self.derive(value, ty)?;
        self.write(Op::Store, 0, 0, &[pointer, value.id]);
        Some(())
    }
}
