//! Dispatches a compute shader.

use spirv::BuiltIn;

use super::memory::workgroup_memory;
use super::run::{Halt, Run};
use super::subgroups::SUBGROUP_SIZE;
use crate::scene::ports::Port;
use crate::semantics::{Cause, Value};

/// Vulkan devices allow 1,024 or a few times that.
const MAX_WORKGROUP_SIZE: u64 = 1 << 16;

/// The place of the nth cell of a box, whose first axis runs fastest.
pub(super) fn place(index: u64, sizes: [u32; 3]) -> [u64; 3] {
    let [x, y, _] = sizes.map(u64::from);
    [index % x, index / x % y, index / x / y]
}

pub(super) fn volume(sizes: [u32; 3]) -> u64 {
    sizes.iter().fold(1, |all, &size| all.saturating_mul(size.into()))
}

impl Run<'_> {
    pub fn dispatch(&mut self, groups: [u32; 3]) -> Result<(), Halt> {
        let size = volume(self.program.workgroup.size);
        if size > MAX_WORKGROUP_SIZE {
            return Err(Halt::Unsupported(format!(
                "a workgroup has over {MAX_WORKGROUP_SIZE} invocations"
            )));
        }
        // Invocations that never meet can run one after another, in the same slots.
        let together = if self.program.has_meetings { size } else { 1 };
        let mut invocations = self.invocations(together as usize)?;
        self.order.subgroup_size = if self.assumes_nothing { size as u32 } else { SUBGROUP_SIZE };
        // The limit on steps ends the run long before an invocation's number could overflow.
        for group in 0..volume(groups) {
            self.order.begin_workgroup((group * size) as u32, size as usize);
            self.reset_workgroup_memory();
            self.precedents.clear();
            for first in (0..size).step_by(together as usize) {
                for (local, invocation) in (first..).zip(&mut invocations) {
                    invocation.restart(self.program, (group * size + local) as u32);
                    self.feed(invocation, |run, pin| {
                        run.compute_input(pin.wire.port, groups, group, local)
                    })?;
                }
                self.run_group(&mut invocations)?;
            }
        }
        Ok(())
    }

    fn reset_workgroup_memory(&mut self) {
        let program = self.program;
        let memory = &mut self.memories[workgroup_memory(self.scene) as usize];
        let mut work = memory.shadows.len();
        memory.shadows.clear();
        for variable in &program.workgroup.variables {
            let unset = Value::undefined(Cause::UnsetMemory, Some(variable.inst));
            for leaf in &program.tables.layouts[variable.layout as usize] {
                let value = if variable.is_zeroed { Value::ZERO } else { unset };
                memory.store((variable.offset + leaf.offset) as usize, leaf.number, value);
                work += 1;
            }
        }
        self.charge(work);
    }

    fn compute_input(&self, port: Port, groups: [u32; 3], group: u64, local: u64) -> Option<Value> {
        let Port::BuiltIn { number, index } = port else { return None };
        let (size, axis) = (self.program.workgroup.size, index as usize % 3);
        let subgroups = u64::from(SUBGROUP_SIZE);
        Some(match BuiltIn::from_u32(number)? {
            BuiltIn::NumWorkgroups => Value::exact(groups[axis].into()),
            BuiltIn::WorkgroupSize => Value::exact(size[axis].into()),
            BuiltIn::WorkgroupId => Value::exact(place(group, groups)[axis]),
            BuiltIn::LocalInvocationId => Value::exact(place(local, size)[axis]),
            BuiltIn::LocalInvocationIndex => Value::exact(local),
            BuiltIn::GlobalInvocationId => Value::exact(
                place(group, groups)[axis] * u64::from(size[axis]) + place(local, size)[axis],
            ),
            BuiltIn::NumSubgroups => self.chosen(volume(size).div_ceil(subgroups)),
            BuiltIn::SubgroupId => self.chosen(local / subgroups),
            built_in => self.common_input(built_in, index, local % subgroups)?,
        })
    }

    /// The built-ins that all stages have. `lane` is the place in the subgroup.
    pub fn common_input(&self, built_in: BuiltIn, index: u32, lane: u64) -> Option<Value> {
        // Even one device may pack vertices and fragments into subgroups anew in each draw.
        let placed =
            |bits| if self.may_run_twice() { Value::open(bits) } else { self.chosen(bits) };
        let mask = |bits: u64| placed(if index == 0 { bits & 0xffff_ffff } else { 0 });
        let (own, below) = (1 << lane, (1 << lane) - 1);
        Some(match built_in {
            BuiltIn::DeviceIndex | BuiltIn::ViewIndex => Value::ZERO,
            BuiltIn::SubgroupSize => self.chosen(SUBGROUP_SIZE.into()),
            BuiltIn::SubgroupLocalInvocationId => placed(lane),
            BuiltIn::SubgroupEqMask => mask(own),
            BuiltIn::SubgroupLtMask => mask(below),
            BuiltIn::SubgroupLeMask => mask(below | own),
            BuiltIn::SubgroupGtMask => mask(!(below | own)),
            BuiltIn::SubgroupGeMask => mask(!below),
            _ => return None,
        })
    }

    /// A value that the device chooses.
    fn chosen(&self, bits: u64) -> Value {
        self.has_met_choice.set(true);
        if self.assumes_nothing { Value::open(bits) } else { Value::exact(bits) }
    }
}
