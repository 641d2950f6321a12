//! Classes of opcodes. SPIR-V numbers related instructions consecutively, hence the ranges.

use super::Op;

pub(crate) fn within(op: Op, first: Op, last: Op) -> bool {
    (first as u32..=last as u32).contains(&(op as u32))
}

pub(crate) fn is_branch(op: Op) -> bool {
    matches!(op, Op::Branch | Op::BranchConditional | Op::Switch)
}

pub(crate) fn is_merge(op: Op) -> bool {
    matches!(op, Op::LoopMerge | Op::SelectionMerge)
}

pub(crate) fn is_return(op: Op) -> bool {
    matches!(op, Op::Return | Op::ReturnValue)
}

pub(crate) fn is_terminator(op: Op) -> bool {
    rspirv::grammar::reflect::is_block_terminator(op)
}

pub(crate) fn is_variable(op: Op) -> bool {
    matches!(op, Op::Variable | Op::UntypedVariableKHR)
}

pub(crate) fn is_access_chain(op: Op) -> bool {
    matches!(op, Op::AccessChain | Op::InBoundsAccessChain)
}

/// The position of a preamble instruction in the required order.
pub(crate) fn preamble_rank(op: Op) -> Option<u8> {
    Some(match op {
        Op::Capability | Op::ConditionalCapabilityINTEL => 0,
        Op::Extension | Op::ConditionalExtensionINTEL => 1,
        Op::ExtInstImport => 2,
        Op::MemoryModel => 3,
        Op::SamplerImageAddressingModeNV => 4,
        Op::EntryPoint | Op::ConditionalEntryPointINTEL => 5,
        Op::ExecutionMode | Op::ExecutionModeId => 6,
        Op::String | Op::Source | Op::SourceContinued | Op::SourceExtension => 7,
        Op::Name | Op::MemberName => 8,
        Op::ModuleProcessed => 9,
        _ => return None,
    })
}

pub(crate) fn is_arithmetic(op: Op) -> bool {
    within(op, Op::SNegate, Op::SMulExtended)
}

pub(crate) fn is_bitwise(op: Op) -> bool {
    within(op, Op::ShiftRightLogical, Op::BitCount)
}

pub(crate) fn is_shift(op: Op) -> bool {
    within(op, Op::ShiftRightLogical, Op::ShiftLeftLogical)
}

/// Tests on booleans and classifications of floats.
pub(crate) fn is_logical(op: Op) -> bool {
    within(op, Op::Any, Op::LogicalNot)
}

pub(crate) fn is_integer_comparison(op: Op) -> bool {
    within(op, Op::IEqual, Op::SLessThanEqual)
}

pub(crate) fn is_float_comparison(op: Op) -> bool {
    within(op, Op::FOrdEqual, Op::FUnordGreaterThanEqual)
}

pub(crate) fn is_numeric_conversion(op: Op) -> bool {
    within(op, Op::ConvertFToU, Op::QuantizeToF16)
        || matches!(op, Op::SatConvertSToU | Op::SatConvertUToS)
}

/// Computes its result from its operands alone, with no side effect. It may still be undefined for
/// some operands, as division is.
pub(crate) fn is_simple(op: Op) -> bool {
    within(op, Op::VectorExtractDynamic, Op::Transpose)
        || within(op, Op::Any, Op::FUnordGreaterThanEqual)
        || is_arithmetic(op)
        || is_bitwise(op)
        || is_numeric_conversion(op)
        || is_access_chain(op)
        || matches!(op, Op::Undef | Op::Bitcast | Op::ArrayLength | Op::CopyLogical)
        || matches!(op, Op::PtrEqual | Op::PtrNotEqual)
}

/// An atomic of the core specification that takes a pointer, a scope and semantics.
pub(crate) fn is_core_atomic(op: Op) -> bool {
    within(op, Op::AtomicLoad, Op::AtomicXor)
}

pub(crate) fn is_atomic(op: Op) -> bool {
    is_core_atomic(op)
        || matches!(op, Op::AtomicFlagTestAndSet | Op::AtomicFlagClear)
        || matches!(op, Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT)
}

/// Samples, fetches, gathers or reads texels.
pub(crate) fn is_image_read(op: Op) -> bool {
    within(op, Op::ImageSampleImplicitLod, Op::ImageRead)
        || within(op, Op::ImageSparseSampleImplicitLod, Op::ImageSparseDrefGather)
        || op == Op::ImageSparseRead
}

pub(crate) fn is_image_query(op: Op) -> bool {
    within(op, Op::ImageQueryFormat, Op::ImageQuerySamples)
}

/// Differentiates across neighbouring invocations, openly or to choose a level of detail.
pub(crate) fn is_derivative(op: Op) -> bool {
    use Op::*;
    within(op, DPdx, FwidthCoarse)
        || matches!(op, ImageSampleImplicitLod | ImageSampleDrefImplicitLod | ImageQueryLod)
        || matches!(op, ImageSampleProjImplicitLod | ImageSampleProjDrefImplicitLod)
        || matches!(op, ImageSparseSampleImplicitLod | ImageSparseSampleDrefImplicitLod)
        || matches!(op, ImageSparseSampleProjImplicitLod | ImageSparseSampleProjDrefImplicitLod)
        || op == ImageSampleFootprintNV
}

/// Its result depends on which invocations execute it together.
pub(crate) fn is_subgroup(op: Op) -> bool {
    use Op::*;
    within(op, GroupNonUniformElect, GroupNonUniformQuadSwap)
        || within(op, GroupAll, GroupSMax)
        || within(op, SubgroupBallotKHR, SubgroupFirstInvocationKHR)
        || within(op, SubgroupAllKHR, SubgroupReadInvocationKHR)
        || within(op, GroupIAddNonUniformAMD, GroupSMaxNonUniformAMD)
        || within(op, SubgroupShuffleINTEL, SubgroupImageBlockWriteINTEL)
        || within(op, GroupIMulKHR, GroupLogicalXorKHR)
        || matches!(op, GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR)
        || op == GroupNonUniformPartitionEXT
}

/// Concerns only the invocation that runs it, and is legal in every stage.
pub(crate) fn is_ordinary(op: Op) -> bool {
    use Op::*;
    is_simple(op)
        || is_branch(op)
        || is_merge(op)
        || is_return(op)
        || matches!(op, Nop | Label | Phi | Variable | Load | Store | CopyMemory | Unreachable)
        || matches!(op, FunctionCall | ExtInst)
}

/// Ordinary, or an access to a resource that needs no cooperation between invocations.
pub(crate) fn is_independent(op: Op) -> bool {
    use Op::*;
    let resource = is_image_read(op)
        || is_image_query(op)
        || is_atomic(op)
        || matches!(op, SampledImage | Image | ImageWrite | ImageTexelPointer)
        || matches!(op, ImageSparseTexelsResident | PtrAccessChain | ConvertUToPtr | ConvertPtrToU);
    is_ordinary(op) || (resource && !is_derivative(op))
}
