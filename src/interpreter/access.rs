//! Loads and stores of shared memory, each checked for races.

use super::invocation::Invocation;
use super::program::{IS_HELPER, REGION, Slot};
use super::races::{Shadow, Stamp};
use super::run::{Halt, Run};
use crate::scene::number::Number;
use crate::semantics::{Cause, Danger, Doubt, Origin, Value};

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
        let address = self.index_bits(invocation, pointer, u64::MAX)?;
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

    pub fn stamp(&self, invocation: &Invocation) -> Stamp {
        let inst = self.program.sources[invocation.pc as usize].inst;
        let is_sure = invocation.is_sure() && invocation.get(IS_HELPER).is_exact();
        Stamp { invocation: invocation.number, clock: invocation.clock, inst, is_sure }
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
        let now = self.stamp(invocation);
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
    pub fn commit(&mut self, invocation: &Invocation, cell: Cell, mut value: Value) {
        if let Doubt::Undefined(origin) = value.doubt {
            value.doubt =
                Doubt::Undefined(Origin { invocation: Some(invocation.number), ..origin });
        }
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
        let now = self.stamp(invocation);
        let memory = &mut self.memories[cell.memory];
        let Some(class) = memory.class else { return Ok(()) };
        if memory.shadows.is_empty() {
            memory.shadows.resize(memory.granule_count(), Shadow::default());
        }
        let is_before = |earlier| self.order.comes_before(earlier, now, class);
        let (granules, mut rival) = (memory.granules(cell.offset, cell.number), None);
        for shadow in &mut memory.shadows[granules] {
            rival = rival.or(shadow.rival(writes, is_atomic, is_before));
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
        if self.memories[cell.memory].is_pointee {
            detail += "; the scene leads all pointers of one type to one buffer, so this may not be the shader's fault";
        }
        Err(self.fault(invocation, Cause::Race, &detail))
    }
}
