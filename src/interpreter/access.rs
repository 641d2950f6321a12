//! Loads and stores of shared memory, each checked for races.

use super::invocation::Invocation;
use super::program::{IS_HELPER, REGION, Slot, Source};
use super::races::{Shadow, Stamp};
use super::run::{Halt, Run};
use crate::scene::number::{Class, Number};
use crate::semantics::{Cause, Danger, Doubt, Value};

/// One number in shared memory.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub memory: usize,
    pub offset: usize,
    pub number: Number,
}

/// A read whose value turned out to depend on the order of invocations: the memory, the offset, the
/// invocation and its clock.
pub(super) type Contended = (usize, usize, u32, u32);

impl Cell {
    pub fn read_by(self, stamp: Stamp) -> Contended {
        (self.memory, self.offset, stamp.invocation, stamp.clock)
    }
}

impl Run<'_> {
    /// The memory and the offset that a pointer leads to.
    #[inline]
    pub fn follow(
        &mut self,
        invocation: &Invocation,
        pointer: Slot,
    ) -> Result<(usize, usize), Halt> {
        let address = match invocation.get(pointer) {
            Value { bits, doubt: Doubt::Address } => bits,
            _ => self.index_bits(invocation, pointer, u64::MAX)?,
        };
        match self.program.regions.get(((address / REGION) as usize).wrapping_sub(1)) {
            Some(&memory) => Ok((memory as usize, (address % REGION) as usize)),
            None => Err(self.fault(invocation, Cause::BadPointer, "")),
        }
    }

    pub fn cell(
        &self,
        invocation: &Invocation,
        memory: usize,
        offset: usize,
        number: Number,
    ) -> Result<Cell, Halt> {
        match self.memories[memory].holds(offset, number) {
            true => Ok(Cell { memory, offset, number }),
            false => Err(self.fault(invocation, Cause::BadPointer, "")),
        }
    }

    pub fn load_shared(
        &mut self,
        invocation: &mut Invocation,
        to: Slot,
        pointer: Slot,
        layout: u32,
    ) -> Result<(), Halt> {
        let (memory, start) = self.follow(invocation, pointer)?;
        let leaves = &self.program.tables.layouts[layout as usize];
        self.charge(leaves.len());
        for (index, leaf) in leaves.iter().enumerate() {
            let cell = self.cell(invocation, memory, start + leaf.offset as usize, leaf.number)?;
            let is_sure = self.note_read(invocation, cell)?;
            let value = self.memories[memory].load_typed(cell.offset, cell.number);
            invocation.values[to as usize + index] =
                if is_sure { value } else { Value::open(value.bits) };
        }
        Ok(())
    }

    pub fn store_shared(
        &mut self,
        invocation: &Invocation,
        from: Slot,
        pointer: Slot,
        layout: u32,
    ) -> Result<(), Halt> {
        let (memory, start) = self.follow(invocation, pointer)?;
        let leaves = &self.program.tables.layouts[layout as usize];
        self.charge(leaves.len());
        for (leaf, &value) in leaves.iter().zip(&invocation.values[from as usize..]) {
            let cell = self.cell(invocation, memory, start + leaf.offset as usize, leaf.number)?;
            self.write(invocation, cell, value)?;
        }
        Ok(())
    }

    /// Of a read by the step that it is at.
    pub fn stamp(&self, invocation: &Invocation) -> Stamp {
        let Source { inst, sharing, .. } = self.program.sources[invocation.pc as usize];
        let is_sure = invocation.is_sure() && invocation.get(IS_HELPER).is_exact();
        let (number, clock) = (invocation.number, invocation.clock);
        Stamp { invocation: number, clock, inst, is_sure, writes: false, sharing }
    }

    /// Whether the value that is there now is the only one that the read could see.
    #[inline]
    pub fn note_read(&mut self, invocation: &Invocation, cell: Cell) -> Result<bool, Halt> {
        if self.memories[cell.memory].class.is_none() {
            return Ok(true);
        }
        let now = self.stamp(invocation);
        self.check_race(invocation, cell, false, false, |shadow, is_before| {
            // Whatever races with this read races with the invocation's own write too.
            if shadow
                .write
                .is_none_or(|write| (write.invocation, write.clock) != (now.invocation, now.clock))
            {
                shadow.reads.add(now, is_before);
            }
        })?;
        Ok(self.contended.is_empty() || !self.contended.contains(&cell.read_by(now)))
    }

    pub fn write(&mut self, invocation: &Invocation, cell: Cell, value: Value) -> Result<(), Halt> {
        if invocation.is_helper() {
            return Ok(());
        }
        let now = Stamp { writes: true, ..self.stamp(invocation) };
        let mut own_read = None;
        self.check_race(invocation, cell, true, false, |shadow, _| {
            own_read =
                own_read.or(shadow.reads.iter().find(|read| read.invocation == now.invocation));
            shadow.write = Some(now);
        })?;
        // Were the invocation to run again, that read would see this write.
        if let Some(read) = own_read.filter(|_| self.may_run_twice()) {
            self.contended.insert(cell.read_by(read));
        }
        self.commit(invocation, cell, value);
        Ok(())
    }

    /// Stores a value, or leaves the cell open if the store may not happen.
    pub fn commit(&mut self, invocation: &Invocation, cell: Cell, value: Value) {
        let mut value = value.stored_by(invocation.number);
        // A compiler may have chosen this zero by arithmetic, and an integer may yet read its sign.
        if cell.number.class == Class::Float
            && value.doubt == Doubt::None
            && cell.number.decode(value.bits) == 0.0
            && !self.program.controls.keeps_zero_sign(8 * cell.number.size as u32)
        {
            value.doubt = Doubt::between(0.0, 0.0);
        }
        self.is_void |= self.program.has_restrict && self.memories[cell.memory].is_aliased;
        let is_sure = self.stamp(invocation).is_sure;
        let memory = &mut self.memories[cell.memory];
        if !is_sure {
            let old = memory.load(cell.offset, cell.number);
            let is_plain = invocation.is_plain && invocation.get(IS_HELPER).bits == 0;
            value = if is_plain { value.or(old) } else { old.or(value) };
        }
        memory.store(cell.offset, cell.number, value);
    }

    /// Looks for a race in each granule of a cell, and then lets `record` note the access there.
    #[inline]
    pub fn check_race(
        &mut self,
        invocation: &Invocation,
        cell: Cell,
        writes: bool,
        is_atomic: bool,
        mut record: impl FnMut(&mut Shadow, &dyn Fn(Stamp) -> bool),
    ) -> Result<(), Halt> {
        let now = Stamp { writes, ..self.stamp(invocation) };
        let memory = &mut self.memories[cell.memory];
        let Some(class) = memory.class else { return Ok(()) };
        if memory.shadows.is_empty() {
            memory.shadows.resize(memory.granule_count(), Shadow::default());
        }
        let is_before = |earlier| self.order.comes_before(earlier, now, class);
        let is_mutual = |earlier: Stamp| {
            let distance = self.order.distance(earlier.invocation, now.invocation);
            is_atomic && distance <= earlier.sharing.reach.min(now.sharing.reach)
        };
        let (granules, mut rival) = (memory.granules(cell.offset, cell.number), None);
        for shadow in &mut memory.shadows[granules] {
            rival = rival.or(shadow.rival(writes, is_mutual, is_before));
            record(shadow, &is_before);
        }
        rival.map_or(Ok(()), |rival| self.report_race(invocation, cell, rival))
    }

    #[cold]
    fn report_race(
        &mut self,
        invocation: &Invocation,
        cell: Cell,
        rival: Stamp,
    ) -> Result<(), Halt> {
        if !rival.is_sure || !self.stamp(invocation).is_sure || self.is_void {
            return self.face(invocation, Danger::Possible);
        }
        let mut detail = format!(
            ", against `{:.200}` in {}",
            self.program.module.show(rival.inst),
            self.name(rival.invocation)
        );
        if self.memories[cell.memory].is_aliased {
            detail += "; the scene leads several pointers to this buffer, so this may not be the shader's fault";
        }
        Err(self.fault(invocation, Cause::Race, &detail))
    }
}
