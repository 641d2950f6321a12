//! The conditions on a new atomic load or store.

use spirv::{MemorySemantics, Scope};

use crate::transformations::prelude::*;

/// Whether an atomic access at Invocation scope is valid with these operands.
pub(super) fn is_valid(m: &Module, pointer: Id, scope: Id, semantics: Id) -> bool {
    use StorageClass::*;
    let word = |id| {
        m.constant_bits(id).filter(|_| {
            m.op_of(id) == Op::Constant && m.numeric_of(id).is_some_and(Numeric::is_int32)
        })
    };
    let Some((class, pointee)) = m.pointer_of(pointer) else { return false };
    // Vulkan allows no storage-class semantics without an ordering, and no ordering at this scope.
    let expected = match class {
        Uniform | TaskPayloadWorkgroupEXT => MemorySemantics::RELAXED,
        _ if m.has(Capability::Shader) => return false,
        Workgroup => MemorySemantics::WORKGROUP_MEMORY,
        CrossWorkgroup => MemorySemantics::CROSS_WORKGROUP_MEMORY,
        _ => return false,
    };
    let has_atomics = |number: Numeric| match (number.lanes, number.width) {
        (1, 32) => true,
        (1, 64) => m.has(Capability::Int64Atomics),
        _ => false,
    };
    m.numeric(pointee).is_some_and(has_atomics)
        && word(scope) == Some(Scope::Invocation as u64)
        && word(semantics) == Some(expected.bits().into())
}

/// Atomics on anything but 32-bit integers are optional features, and uniform buffers have none.
pub(super) fn hazard(m: &Module, pointer: Id) -> Option<Hazard> {
    let (class, pointee) = m.pointer_of(pointer)?;
    let is_read_only = class == StorageClass::Uniform && !is_in_storage_buffer(m, pointer);
    Hazard::DeviceLimit.when(is_read_only || !m.numeric(pointee).is_some_and(Numeric::is_int32))
}
