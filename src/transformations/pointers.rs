//! What memory a pointer leads to.

use crate::ir::opcodes::is_access_chain;
use crate::ir::operands::{OpAccessChain, OpCopyObject};
use crate::ir::{Decoration, ExecutionModel, Id, Ids, Module, Op, StorageClass, Traits};

/// A pointer, then the one that it was copied or indexed from, and so on.
pub(super) fn pointer_ancestry(m: &Module, pointer: Id) -> impl Iterator<Item = Id> {
    std::iter::successors(Some(pointer), |&id| match m.op_of(id) {
        Op::CopyObject => Some(m.arg_of(id, OpCopyObject::OPERAND)),
        op => is_access_chain(op).then(|| m.arg_of(id, OpAccessChain::BASE)),
    })
}

/// The variable, parameter or other source that a pointer derives from.
pub(super) fn pointer_root(m: &Module, pointer: Id) -> Id {
    pointer_ancestry(m, pointer).last().unwrap_or(pointer)
}

/// Whether the variable behind a pointer, or any member of it, has one of these decorations.
pub(crate) fn memory_has(m: &Module, pointer: Id, decorations: &[Decoration]) -> bool {
    let root = pointer_root(m, pointer);
    m.has_any_decoration(root, decorations)
        || m.pointer_of(root).is_some_and(|(_, ty)| members_have(m, ty, decorations))
}

/// Whether a member of a type, at any depth, has one of these decorations, none of layout.
pub(super) fn members_have(m: &Module, ty: Id, decorations: &[Decoration]) -> bool {
    let (mut types, mut done) = (Ids::from_slice(&[m.without_arrays(ty)]), 0);
    while let Some(&ty) = types.get(done) {
        done += 1;
        if m.op_of(ty) != Op::TypeStruct || !m.holds(ty, Traits::DECORATED | Traits::BUILT_IN) {
            continue;
        }
        if m.has_any_decoration(ty, decorations) {
            return true;
        }
        for member in m.args_of(ty).iter().map(|&member| m.without_arrays(member)) {
            if !types.contains(&member) {
                types.push(member);
            }
        }
    }
    false
}

/// Whether a pointer leads into a storage buffer, in either of its two spellings.
pub(crate) fn is_in_storage_buffer(m: &Module, pointer: Id) -> bool {
    match m.pointer_of(pointer_root(m, pointer)) {
        Some((StorageClass::Uniform, ty)) => {
            m.has_decoration(m.without_arrays(ty), Decoration::BufferBlock)
        }
        Some((class, _)) => class == StorageClass::StorageBuffer,
        None => false,
    }
}

/// Whether other invocations may write the memory behind a pointer.
pub(super) fn is_shared(m: &Module, pointer: Id) -> bool {
    use StorageClass::*;
    let has_own_outputs = |model| {
        use ExecutionModel::*;
        !matches!(model, TessellationControl | MeshNV | MeshEXT | TaskNV)
    };
    match m.pointer_of(pointer).map(|(class, _)| class) {
        Some(Function | Private | Input) => false,
        Some(PushConstant | UniformConstant | ShaderRecordBufferKHR) => false,
        Some(RayPayloadKHR | IncomingRayPayloadKHR | HitAttributeKHR) => false,
        Some(CallableDataKHR | IncomingCallableDataKHR) => false,
        Some(Uniform) => is_in_storage_buffer(m, pointer),
        Some(Output) => !m.all_stages(has_own_outputs),
        _ => true,
    }
}

/// The type of a value, or for a pointer that of what it points to.
pub(super) fn data_type(m: &Module, id: Id) -> Id {
    m.pointer_of(id).map_or(m.type_of(id), |(_, pointee)| pointee)
}

/// The last undecorated pointer type, which is the one that two kinds of stored step look for.
pub(super) fn last_plain_pointer_type(m: &Module, class: StorageClass, pointee: Id) -> Option<Id> {
    m.declared(Op::TypePointer, 0, &[class as u32, pointee]).rfind(|&ty| !m.is_decorated(ty))
}
