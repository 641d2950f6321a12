//! The features that have names of their own, and how to find each in any module.
//!
//! Reports count tests by these, target files name them, and the generator knows its own by them.

use spirv::{BuiltIn, Dim, ExecutionMode, MemoryModel};

use crate::ir::Op::*;
use crate::ir::StorageClass::{Input, Output, PhysicalStorageBuffer, Private, PushConstant};
use crate::ir::{
    Capability, Decoration, ExecutionModel, ExtSet, Id, Inst, Module, Op, StorageClass, Version,
};

/// A module with more instructions is huge, and one with a deeper type is deep.
const HUGE: usize = 3000;
const DEEP: u8 = 16;

/// We add these only to the modules for a route that accepts them, as plain Vulkan has none.
pub(crate) const BY_CONSENT: [&str; 5] =
    ["relaxed-layout", "scalar-layout", "linkage", "opencl-debug-info", BEFORE_LEGALIZATION];
pub(crate) const BEFORE_LEGALIZATION: &str = "before-legalization";

/// A name, the opcodes that can show the feature, and the test of such an instruction.
type Row = (&'static str, &'static [Op], fn(&Module, Inst) -> bool);

const ANY: fn(&Module, Inst) -> bool = |_, _| true;
const DECORATIONS: &[Op] = &[Decorate, MemberDecorate];
const CHAINS: &[Op] = &[AccessChain, InBoundsAccessChain, PtrAccessChain];

#[rustfmt::skip]
const ROWS: &[Row] = &[
    ("combined-sampler", &[Variable], |m, it| m.op_of(held(m, it)) == TypeSampledImage),
    ("separate-sampler", &[Variable], |m, it| m.op_of(held(m, it)) == TypeSampler),
    ("storage-image", &[TypeImage], |m, it| m.arg(it, 5) == 2 && m.arg(it, 1) != Dim::DimBuffer as u32),
    ("texel-buffer", &[TypeImage], |m, it| m.arg(it, 1) == Dim::DimBuffer as u32),
    ("descriptor-array", &[Variable], |m, it| is_array(m, it) && m.has_decoration(m.id(it), Decoration::Binding)),
    ("non-uniform", &[Decorate], |m, it| decorates(m, it, &[Decoration::NonUniform])),
    ("push-constants", &[Variable], |m, it| class(m, it) == Some(PushConstant)),
    ("row-major", DECORATIONS, |m, it| decorates(m, it, &[Decoration::RowMajor])),
    ("column-major", DECORATIONS, |m, it| decorates(m, it, &[Decoration::ColMajor])),
    ("nested-struct", &[TypeStruct], |m, it| m.args(it).iter().any(|&ty| m.op_of(m.without_arrays(ty)) == TypeStruct)),
    ("empty-struct", &[TypeStruct], |m, it| m.args(it).is_empty()),
    ("spec-sized-array", &[TypeArray], |m, it| m.op_of(m.arg(it, 1)) != Constant),
    ("8-bit-storage", &[MemoryModel], |m, _| m.has(Capability::StorageBuffer8BitAccess)),
    ("16-bit-storage", &[MemoryModel], |m, _| m.has(Capability::StorageBuffer16BitAccess)),
    ("relaxed-layout", &[MemberDecorate], is_unaligned_vector),
    ("scalar-layout", &[Decorate], is_array_without_gaps),
    ("buffer-address", &[TypePointer], |m, it| m.arg(it, 0) == PhysicalStorageBuffer as u32),
    ("recursive-type", &[TypeForwardPointer], is_recursive),
    ("variable-pointers", &[Select, Phi, FunctionCall], |m, it| class(m, it).is_some_and(|it| it != PhysicalStorageBuffer)),
    ("pointer-arithmetic", &[PtrAccessChain, InBoundsPtrAccessChain, PtrDiff, ConvertPtrToU], ANY),
    ("pointer-to-pointer", &[TypePointer], is_pointer_to_pointer),
    ("twin-pointer-types", &[TypePointer], |m, it| m.declared(TypePointer, 0, m.args(it)).nth(1).is_some()),
    ("64-bit-index", CHAINS, |m, it| m.args(it)[1..].iter().any(|&id| m.numeric_of(id).is_some_and(|it| it.width == 64))),
    ("untyped-pointers", &[TypeUntypedPointerKHR], ANY),
    ("io-block", &[Variable], |m, it| is_varying(m, it) && m.op_of(held(m, it)) == TypeStruct),
    ("io-array", &[Variable], |m, it| is_varying(m, it) && is_array(m, it)),
    ("io-matrix", &[Variable], |m, it| is_varying(m, it) && m.op_of(held(m, it)) == TypeMatrix),
    ("io-component", DECORATIONS, |m, it| decorates(m, it, &[Decoration::Component])),
    ("interpolation", DECORATIONS, |m, it| decorates(m, it, &[Decoration::Flat, Decoration::NoPerspective, Decoration::Centroid, Decoration::Sample])),
    ("built-ins", DECORATIONS, is_further_built_in),
    ("interlock", &[BeginInvocationInterlockEXT], ANY),
    ("entry-points", &[MemoryModel], |m, _| m.entry_points().len() > 1),
    ("linkage", &[Decorate], |m, it| decorates(m, it, &[Decoration::LinkageAttributes])),
    ("vulkan-memory-model", &[MemoryModel], |m, it| m.arg(it, 1) == MemoryModel::Vulkan as u32),
    ("relaxed-precision", DECORATIONS, |m, it| decorates(m, it, &[Decoration::RelaxedPrecision])),
    ("float-controls", &[Op::ExecutionMode], |m, it| (ExecutionMode::DenormPreserve as u32..=ExecutionMode::RoundingModeRTZ as u32).contains(&m.arg(it, 1))),
    ("null-composites", &[ConstantNull], |m, it| m.is_composite(m.ty(it))),
    ("replicated-composites", &[ConstantCompositeReplicateEXT, SpecConstantCompositeReplicateEXT, CompositeConstructReplicateEXT], ANY),
    ("deep", &[TypeStruct, TypeArray], |m, it| m.type_depth(m.id(it)) > DEEP),
    ("huge", &[MemoryModel], |m, _| m.functions().iter().map(|&it| m.function_size(it)).sum::<usize>() > HUGE),
    (BEFORE_LEGALIZATION, &[Variable], |m, it| is_own(class(m, it)) && holds_resource(m, held(m, it), 0)),
    ("shader-debug-info", &[ExtInst], |m, it| m.ext_set(m.arg(it, 0)) == ExtSet::ShaderDebug),
    ("opencl-debug-info", &[ExtInst], |m, it| m.ext_set(m.arg(it, 0)) == ExtSet::OpenClDebug),
    ("debug-globals", &[ExtInst], |m, it| is_debug(m, it, 18)),
    ("debug-scopes", &[ExtInst], |m, it| is_debug(m, it, 23)),
    ("debug-inlined-at", &[ExtInst], |m, it| is_debug(m, it, 25)),
    ("debug-declares", &[ExtInst], |m, it| is_debug(m, it, 28)),
    ("debug-values", &[ExtInst], |m, it| is_debug(m, it, 29)),
    ("lines", &[Line], ANY),
    ("non-semantic", &[ExtInst], |m, it| m.ext_set(m.arg(it, 0)) == ExtSet::NonSemantic),
    ("names", &[Name, MemberName], ANY),
    ("harmless-decorations", &[Decorate, DecorateString], |m, it| decorates(m, it, &[Decoration::Coherent, Decoration::Volatile, Decoration::Invariant, Decoration::UserSemantic])),
    ("decoration-groups", &[DecorationGroup], ANY),
];

const STAGES: [(ExecutionModel, &str); 14] = [
    (ExecutionModel::GLCompute, "compute"),
    (ExecutionModel::Fragment, "fragment"),
    (ExecutionModel::Vertex, "vertex"),
    (ExecutionModel::TessellationControl, "tessellation-control"),
    (ExecutionModel::TessellationEvaluation, "tessellation-evaluation"),
    (ExecutionModel::Geometry, "geometry"),
    (ExecutionModel::TaskEXT, "task"),
    (ExecutionModel::MeshEXT, "mesh"),
    (ExecutionModel::RayGenerationKHR, "ray-generation"),
    (ExecutionModel::IntersectionKHR, "intersection"),
    (ExecutionModel::AnyHitKHR, "any-hit"),
    (ExecutionModel::ClosestHitKHR, "closest-hit"),
    (ExecutionModel::MissKHR, "miss"),
    (ExecutionModel::CallableKHR, "callable"),
];

const VERSIONS: [&str; 7] =
    ["spirv-1.0", "spirv-1.1", "spirv-1.2", "spirv-1.3", "spirv-1.4", "spirv-1.5", "spirv-1.6"];

pub(crate) fn version_name(version: Version) -> &'static str {
    VERSIONS[version.minor() as usize]
}

/// It is empty for a stage that has no name.
pub(crate) fn stage_name(model: ExecutionModel) -> &'static str {
    STAGES.iter().find(|&&(other, _)| other == model).map_or("", |&(_, name)| name)
}

/// In the order of a report's table.
pub(crate) fn all() -> impl Iterator<Item = &'static str> {
    VERSIONS.into_iter().chain(STAGES.iter().map(|&(_, name)| name)).chain(optional())
}

/// All but the versions and the stages.
pub(crate) fn optional() -> impl Iterator<Item = &'static str> {
    ROWS.iter().map(|&(name, ..)| name)
}

pub(crate) fn of(module: &Module) -> Vec<&'static str> {
    let stages = module.entry_points().iter().filter_map(|entry| entry.model).map(stage_name);
    let mut found = Vec::from_iter(stages.filter(|name| !name.is_empty()));
    found.push(version_name(module.version()));
    // Few opcodes show any feature, so each is looked up once and not for every instruction.
    let mut insts = module.all_insts();
    insts.sort_unstable_by_key(|&inst| module.op(inst) as u32);
    for alike in insts.chunk_by(|&a, &b| module.op(a) == module.op(b)) {
        let rows = ROWS.iter().filter(|(_, ops, _)| ops.contains(&module.op(alike[0])));
        let shown = rows.filter(|(_, _, test)| alike.iter().any(|&inst| test(module, inst)));
        found.extend(shown.map(|&(name, ..)| name));
    }
    found
}

fn class(m: &Module, inst: Inst) -> Option<StorageClass> {
    Some(m.pointer(m.ty(inst))?.0)
}

fn is_own(class: Option<StorageClass>) -> bool {
    matches!(class, Some(StorageClass::Function | Private))
}

/// What a variable holds, inside any arrays.
fn held(m: &Module, variable: Inst) -> Id {
    m.pointer(m.ty(variable)).map_or(0, |(_, ty)| m.without_arrays(ty))
}

fn is_array(m: &Module, variable: Inst) -> bool {
    m.pointer(m.ty(variable)).is_some_and(|(_, ty)| ty != m.without_arrays(ty))
}

fn is_varying(m: &Module, variable: Inst) -> bool {
    let is_built_in = |id| m.has_any_decoration(id, &[Decoration::BuiltIn]);
    matches!(class(m, variable), Some(Input | Output))
        && !is_built_in(m.id(variable))
        && !is_built_in(held(m, variable))
}

/// The decoration, and then its parameters.
fn decoration(m: &Module, inst: Inst) -> &[u32] {
    &m.args(inst)[if m.op(inst) == MemberDecorate { 2 } else { 1 }..]
}

fn decorates(m: &Module, inst: Inst, any: &[Decoration]) -> bool {
    any.iter().any(|&one| decoration(m, inst).first() == Some(&(one as u32)))
}

/// Nearly every shader has one of a few built-ins.
fn is_further_built_in(m: &Module, inst: Inst) -> bool {
    use BuiltIn::*;
    let usual = [GlobalInvocationId, WorkgroupSize, FragCoord, VertexIndex, LaunchIdKHR];
    matches!(*decoration(m, inst), [kind, number]
        if kind == Decoration::BuiltIn as u32 && usual.iter().all(|&it| it as u32 != number))
}

/// The alignment that a vector has in the standard layouts, in bytes.
fn vector_alignment(m: &Module, ty: Id) -> Option<u32> {
    let vector = m.numeric(ty).filter(|it| it.lanes > 1 && it.lanes <= 4 && it.width >= 8)?;
    Some(vector.width / 8 * vector.lanes.next_power_of_two())
}

fn is_unaligned_vector(m: &Module, inst: Inst) -> bool {
    let alignment = || vector_alignment(m, m.element_type(m.arg(inst, 0), m.arg(inst, 1))?);
    decorates(m, inst, &[Decoration::Offset])
        && alignment().is_some_and(|bytes| !m.arg(inst, 3).is_multiple_of(bytes))
}

fn is_array_without_gaps(m: &Module, inst: Inst) -> bool {
    let alignment = || vector_alignment(m, m.element_type(m.arg(inst, 0), 0)?);
    decorates(m, inst, &[Decoration::ArrayStride])
        && alignment().is_some_and(|bytes| !m.arg(inst, 2).is_multiple_of(bytes))
}

fn is_recursive(m: &Module, forward: Inst) -> bool {
    let pointer = m.arg(forward, 0);
    let members = m.pointer(pointer).map_or(&[][..], |(_, ty)| m.args_of(ty));
    members.contains(&pointer)
}

fn is_pointer_to_pointer(m: &Module, inst: Inst) -> bool {
    m.pointer(m.id(inst)).is_some_and(|(class, ty)| {
        (is_own(Some(class)) || class == PhysicalStorageBuffer) && m.is_pointer(ty)
    })
}

/// Whether it is an image, a sampler or a pointer to a block, or a struct with one near the top.
fn holds_resource(m: &Module, ty: Id, depth: u32) -> bool {
    match (m.op_of(ty), m.pointer(ty)) {
        (TypeImage | TypeSampler | TypeSampledImage, _) => true,
        (_, Some((class, block))) => {
            class != PhysicalStorageBuffer
                && m.is_block_struct(block)
                && !(class == StorageClass::StorageBuffer
                    && m.has(Capability::VariablePointersStorageBuffer))
        }
        (TypeStruct, _) if depth < 2 && !m.is_plain(ty) => {
            m.args_of(ty).iter().any(|&member| holds_resource(m, member, depth + 1))
        }
        _ => false,
    }
}

fn is_debug(m: &Module, inst: Inst, number: u32) -> bool {
    m.arg(inst, 1) == number && m.is_debug_info(inst)
}
