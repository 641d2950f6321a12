//! Atomics on floats and on 64 bits have a feature for each type, operation and kind of memory.

use ash::ext;

use super::{Demands, Need};
use crate::ir::opcodes::is_atomic;
use crate::ir::{Module, Numeric, Op, StorageClass};

#[derive(Clone, Copy, Debug)]
pub(super) enum Memory {
    Buffer,
    Shared,
    Image,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Operation {
    /// A load, a store or an exchange.
    Access,
    Add,
    MinMax,
}

pub(super) fn add(demands: &mut Demands, module: &Module) {
    let code = module.functions().iter().flat_map(|&function| module.body(function));
    for inst in code.filter(|&inst| is_atomic(module.op(inst))) {
        let Some((class, pointee)) = module.pointer_of(module.arg(inst, 0)) else { continue };
        let Some(numeric @ Numeric { width, .. }) = module.numeric(pointee) else { continue };
        let (memory, place) = match class {
            StorageClass::Workgroup | StorageClass::TaskPayloadWorkgroupEXT => {
                (Memory::Shared, "workgroup memory")
            }
            StorageClass::Image => (Memory::Image, "an image"),
            _ => (Memory::Buffer, "a buffer"),
        };
        let op = module.op(inst);
        if numeric.is_float() {
            let operation = match op {
                Op::AtomicFAddEXT => Operation::Add,
                Op::AtomicFMinEXT | Op::AtomicFMaxEXT => Operation::MinMax,
                _ => Operation::Access,
            };
            let subject = format!("Op{op:?} of {width}-bit floats in {place}");
            demands.add(&subject, of_floats(memory, width, operation));
        } else if width == 64 {
            demands.add(&format!("an atomic on 64 bits in {place}"), of_int64(memory));
        }
    }
}

/// A capability is provided if its atomics are in any kind of memory.
pub(super) fn anywhere<N: Into<Option<Need>>>(need: impl Fn(Memory) -> N) -> Need {
    let memories = [Memory::Buffer, Memory::Shared, Memory::Image];
    Need::Any(memories.into_iter().filter_map(|memory| need(memory).into()).collect())
}

pub(super) fn of_int64(memory: Memory) -> Need {
    match memory {
        Memory::Buffer => v12!(shader_buffer_int64_atomics),
        Memory::Shared => v12!(shader_shared_int64_atomics),
        Memory::Image => with!(
            ext::shader_image_atomic_int64::NAME,
            PhysicalDeviceShaderImageAtomicInt64FeaturesEXT.shader_image_int64_atomics
        ),
    }
}

/// `None` where Vulkan has no such feature.
pub(super) fn of_floats(memory: Memory, width: u32, operation: Operation) -> Option<Need> {
    use {Memory::*, Operation::*};
    macro_rules! first {
        ($f:ident) => {
            with!(ext::shader_atomic_float::NAME, PhysicalDeviceShaderAtomicFloatFeaturesEXT.$f)
        };
    }
    macro_rules! second {
        ($f:ident) => {
            Need::All(vec![
                Need::Extension(ext::shader_atomic_float::NAME),
                with!(
                    ext::shader_atomic_float2::NAME,
                    PhysicalDeviceShaderAtomicFloat2FeaturesEXT.$f
                ),
            ])
        };
    }
    Some(match (memory, width, operation) {
        (Buffer, 16, Access) => second!(shader_buffer_float16_atomics),
        (Buffer, 16, Add) => second!(shader_buffer_float16_atomic_add),
        (Buffer, 16, MinMax) => second!(shader_buffer_float16_atomic_min_max),
        (Buffer, 32, Access) => first!(shader_buffer_float32_atomics),
        (Buffer, 32, Add) => first!(shader_buffer_float32_atomic_add),
        (Buffer, 32, MinMax) => second!(shader_buffer_float32_atomic_min_max),
        (Buffer, 64, Access) => first!(shader_buffer_float64_atomics),
        (Buffer, 64, Add) => first!(shader_buffer_float64_atomic_add),
        (Buffer, 64, MinMax) => second!(shader_buffer_float64_atomic_min_max),
        (Shared, 16, Access) => second!(shader_shared_float16_atomics),
        (Shared, 16, Add) => second!(shader_shared_float16_atomic_add),
        (Shared, 16, MinMax) => second!(shader_shared_float16_atomic_min_max),
        (Shared, 32, Access) => first!(shader_shared_float32_atomics),
        (Shared, 32, Add) => first!(shader_shared_float32_atomic_add),
        (Shared, 32, MinMax) => second!(shader_shared_float32_atomic_min_max),
        (Shared, 64, Access) => first!(shader_shared_float64_atomics),
        (Shared, 64, Add) => first!(shader_shared_float64_atomic_add),
        (Shared, 64, MinMax) => second!(shader_shared_float64_atomic_min_max),
        (Image, 32, Access) => first!(shader_image_float32_atomics),
        (Image, 32, Add) => first!(shader_image_float32_atomic_add),
        (Image, 32, MinMax) => second!(shader_image_float32_atomic_min_max),
        _ => return None,
    })
}
