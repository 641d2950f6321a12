//! What an access to shared memory says of itself, and what must be uniform for it.

use anyhow::Result;
use spirv::{ImageOperands, MemoryAccess};

use super::Lowering;
use crate::interpreter::images;
use crate::interpreter::program::Step;
use crate::interpreter::races::{Reach, Sharing};
use crate::interpreter::uniformity::Uniform;
use crate::ir::operands::{OpAtomic, OpImageAccess};
use crate::ir::{Decoration, Id, Inst, Op, StorageClass};

/// The words that a mask of memory operands takes, with its parameters.
fn length(operands: &[u32]) -> usize {
    let with_parameter = MemoryAccess::ALIGNED
        | MemoryAccess::MAKE_POINTER_AVAILABLE
        | MemoryAccess::MAKE_POINTER_VISIBLE;
    operands.first().map_or(0, |mask| 1 + (mask & with_parameter.bits()).count_ones() as usize)
}

/// The memory operands of OpCopyMemory's source. One mask serves the target too.
pub(super) fn of_source(operands: &[u32]) -> &[u32] {
    match operands.get(length(operands)..) {
        Some(second @ [_, ..]) => second,
        _ => operands,
    }
}

impl Lowering<'_> {
    fn reach(&mut self, scope: Option<&Id>) -> Reach {
        let reach = Reach::of(scope.and_then(|&scope| self.constants.count(scope).ok()));
        self.program.has_choices |= reach == Reach::Subgroup;
        reach
    }

    /// Comes before the step of a load or a store with these memory operands.
    pub(super) fn prepare_access(
        &mut self,
        pointer: Id,
        operands: &[u32],
        writes: bool,
    ) -> Result<()> {
        let mask = MemoryAccess::from_bits_truncate(operands.first().copied().unwrap_or(0));
        let publishing = match writes {
            true => MemoryAccess::MAKE_POINTER_AVAILABLE,
            false => MemoryAccess::MAKE_POINTER_VISIBLE,
        };
        let scope = operands.get(length(&[mask.bits() & (publishing.bits() - 1)]));
        self.source.sharing = Sharing {
            is_private: !mask.contains(MemoryAccess::NON_PRIVATE_POINTER),
            reach: if mask.contains(publishing) { self.reach(scope) } else { Reach::Invocation },
        };
        self.require_uniform_pointer(pointer)
    }

    pub(super) fn prepare_atomic(&mut self, inst: Inst) -> Result<()> {
        let reach = self.reach(self.module.args(inst).get(OpAtomic::SCOPE));
        self.source.sharing = Sharing { is_private: false, reach };
        self.require_uniform_pointer(self.module.arg(inst, OpAtomic::POINTER))
    }

    pub(super) fn prepare_image_access(&mut self, inst: Inst) -> Result<()> {
        let module = self.module;
        if crate::ir::opcodes::within(module.op(inst), Op::ImageQueryFormat, Op::ImageQuerySamples)
        {
            return self.require_uniform_descriptor(
                module.arg(inst, OpImageAccess::IMAGE),
                Uniform::Queried,
            );
        }
        let Some(first_optional) = images::first_optional(module.op(inst)) else { return Ok(()) };
        let operands = module.args(inst).get(first_optional..).unwrap_or_default();
        let mask = ImageOperands::from_bits_truncate(operands.first().copied().unwrap_or(0));
        let publishing = ImageOperands::MAKE_TEXEL_AVAILABLE | ImageOperands::MAKE_TEXEL_VISIBLE;
        self.source.sharing = Sharing {
            is_private: !mask.contains(ImageOperands::NON_PRIVATE_TEXEL),
            // No operand of a read or a write comes after the scope.
            reach: match mask.intersects(publishing) {
                true => self.reach(operands.last()),
                false => Reach::Invocation,
            },
        };
        let image = module.arg(inst, OpImageAccess::IMAGE);
        match module.op_of(module.type_of(image)) {
            Op::TypeSampledImage => self.require_uniform_descriptor(image, Uniform::SampledImage),
            _ => self.require_uniform_descriptor(image, Uniform::Image),
        }
    }

    fn require_uniform_pointer(&mut self, pointer: Id) -> Result<()> {
        for slot in self.push_indices.get(&pointer).cloned().unwrap_or_default() {
            self.push(Step::Agree { slot, on: Uniform::PushIndex });
        }
        let is_through_descriptor = matches!(
            self.module.pointer_of(pointer),
            Some((StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::Image, _))
        );
        if is_through_descriptor && self.address(pointer)?.is_none() {
            self.require_uniform_descriptor(pointer, Uniform::Pointer)?;
        }
        Ok(())
    }

    /// Vulkan asks for the decoration on this very operand, whatever it was made from.
    fn require_uniform_descriptor(&mut self, operand: Id, on: Uniform) -> Result<()> {
        if self.has_descriptor_arrays
            && !self.module.has_decoration(operand, Decoration::NonUniform)
        {
            let slot = self.scalar(operand)?;
            self.push(Step::Agree { slot, on });
        }
        Ok(())
    }
}
