//! Edits of what stands outside the code, and of operands that are only hints.

use rustc_hash::FxHashSet;
use spirv::{AddressingModel, ExecutionMode};

use super::draft::Base;
use super::edit::{Change, Edit};
use super::mend::stray_blocks;
use crate::ir::enabling_capabilities;
use crate::ir::operands::{NO_CONTROL, OpDecorate, OpMemberDecorate};
use crate::ir::{Capability, Decoration, Id, Ids, Inst, Module, Op, Owner, Section, StorageClass};

/// Removes what has no effect: debug information, hints, stray blocks, and all that nothing uses.
pub(super) fn clutter(base: &Base) -> Vec<Edit> {
    let module = &base.module;
    let laid_out = laid_out_types(module);
    let is_note = |&inst: &Inst| {
        use Op::*;
        let op = module.op(inst);
        matches!(op, Name | MemberName | ModuleProcessed | Line | NoLine)
            || matches!(op, Source | SourceContinued | SourceExtension)
            || module.owner(inst) == Owner::Attached
            || decoration(module, inst).is_some_and(|decoration| {
                is_hint(decoration)
                    || (is_layout(decoration) && !laid_out.contains(&module.arg(inst, 0)))
            })
    };
    let notes = module.all_insts().into_iter().filter(is_note);
    let strays = module.functions().iter().flat_map(|&function| stray_blocks(module, function));
    let labels = strays.filter_map(|block| module.def(module.label(block)));
    let (global, local): (Vec<Inst>, Vec<Inst>) =
        base.unused.iter().rev().partition(|&&inst| module.block_of(inst).is_none());
    notes.chain(global).chain(labels).chain(local).map(|inst| Change::Delete.at(inst)).collect()
}

fn decoration(module: &Module, inst: Inst) -> Option<Decoration> {
    let number = match module.op(inst) {
        Op::Decorate | Op::DecorateId | Op::DecorateString => {
            module.arg(inst, OpDecorate::DECORATION)
        }
        Op::MemberDecorate | Op::MemberDecorateString => {
            module.arg(inst, OpMemberDecorate::DECORATION)
        }
        _ => return None,
    };
    Decoration::from_u32(number)
}

/// Whether no rule asks for the decoration.
fn is_hint(decoration: Decoration) -> bool {
    use Decoration::*;
    matches!(decoration, RelaxedPrecision | NoContraction | SpecId | Invariant | Coherent)
        || matches!(decoration, NoSignedWrap | NoUnsignedWrap | Restrict | NonUniform)
        || matches!(decoration, UserSemantic | UserTypeGOOGLE | CounterBuffer)
}

fn is_layout(decoration: Decoration) -> bool {
    use Decoration::*;
    matches!(decoration, Block | BufferBlock | Offset | ArrayStride)
        || matches!(decoration, MatrixStride | RowMajor | ColMajor)
}

/// The types in memory that others see, and the pointers to it.
fn laid_out_types(module: &Module) -> FxHashSet<Id> {
    let globals: Vec<Inst> = module.section(Section::Globals).collect();
    let mut types = FxHashSet::default();
    for inst in globals.into_iter().rev() {
        let class = module.pointer(module.id(inst)).map(|(class, _)| class);
        let is_shared = class
            .is_some_and(|class| !matches!(class, StorageClass::Function | StorageClass::Private));
        let is_untyped = module.op(inst) == Op::UntypedVariableKHR;
        let is_group = module.op(inst) == Op::DecorationGroup;
        if is_shared || is_untyped || is_group || types.contains(&module.id(inst)) {
            types.insert(module.id(inst));
            types.extend(module.id_args(inst).map(|(_, id)| id));
        }
    }
    types
}

/// Removes the capabilities, extensions, modes and decorations that a validator may let go.
pub(super) fn requirements(base: &Base) -> Vec<Edit> {
    let module = &base.module;
    let needed = needed_capabilities(module);
    let may_go = |&inst: &Inst| match module.op(inst) {
        Op::Capability => !needed.contains(&module.arg(inst, 0)),
        Op::ExecutionMode | Op::ExecutionModeId => {
            use ExecutionMode::*;
            !matches!(mode(module, inst), Some(OriginUpperLeft | LocalSize | LocalSizeId))
        }
        Op::Extension | Op::GroupDecorate | Op::GroupMemberDecorate => true,
        _ => decoration(module, inst).is_some_and(|decoration| {
            use Decoration::*;
            let is_address = matches!(decoration, DescriptorSet | Binding | Location | BuiltIn);
            !(is_address || is_layout(decoration) || is_hint(decoration))
        }),
    };
    let notes = module.section(Section::Preamble).chain(module.section(Section::Annotations));
    let mut edits: Vec<Edit> = notes.filter(may_go).map(|inst| Change::Delete.at(inst)).collect();
    // A capability is free only once its decorations have gone, and an extension after both.
    edits.sort_by_key(|edit| match module.op(edit.at) {
        Op::Extension => 2,
        Op::Capability => 1,
        _ => 0,
    });
    edits
}

fn mode(module: &Module, inst: Inst) -> Option<ExecutionMode> {
    ExecutionMode::from_u32(module.arg(inst, 1))
}

/// Some of the declared capabilities that the module cannot do without. Each saves a validation.
fn needed_capabilities(module: &Module) -> FxHashSet<u32> {
    use Capability::*;
    let mut needed = FxHashSet::default();
    if module.preamble_insts(Op::Capability).nth(1).is_none() || module.has(Shader) {
        needed.insert(Shader as u32);
    }
    module.for_each_inst(|inst| {
        let capability = match (module.op(inst), module.arg(inst, 0)) {
            (Op::TypeInt, 64) => Int64,
            (Op::TypeFloat, 64) => Float64,
            (op, _) => match enabling_capabilities(op) {
                &[only] if only != Matrix => only,
                _ => return,
            },
        };
        needed.insert(capability as u32);
    });
    needed
}

/// Makes a workgroup of one invocation, undoes groups, and drops optional operands.
pub(super) fn operands(base: &Base) -> Vec<Edit> {
    let module = &base.module;
    let mut edits = Vec::new();
    let has_local_size =
        module.has_mode(ExecutionMode::LocalSize) || module.has_mode(ExecutionMode::LocalSizeId);
    module.for_each_inst(|inst| {
        // The constant of the WorkgroupSize built-in overrides the mode.
        let sets_size = decoration(module, inst) == Some(Decoration::BuiltIn)
            && module.op_of(module.arg(inst, 0)).is_constant();
        if sets_size && (has_local_size || base.has_validator) {
            edits.push(Change::Delete.at(inst));
        }
        edits.extend((module.op(inst) == Op::DecorationGroup).then(|| Change::Ungroup.at(inst)));
        let plainer = plainer_operands(module, inst).filter(|args| args[..] != *module.args(inst));
        edits.extend(plainer.map(|args| Change::SetOperands(args).at(inst)));
    });
    edits
}

fn plainer_operands(module: &Module, inst: Inst) -> Option<Ids> {
    let is_physical = |pointer| {
        matches!(module.pointer_of(pointer), Some((StorageClass::PhysicalStorageBuffer, _)))
    };
    Some(Ids::from_slice(&match (module.op(inst), module.args(inst)) {
        (Op::ExecutionMode, &[function, local_size, ..])
            if mode(module, inst) == Some(ExecutionMode::LocalSize) =>
        {
            vec![function, local_size, 1, 1, 1]
        }
        (Op::MemoryModel, &[_, memory]) if !has_physical_pointers(module) => {
            vec![AddressingModel::Logical as u32, memory]
        }
        // Debug information that must stay may hold the shader's whole source.
        (Op::String, &[_, _, ..]) => vec![0],
        (Op::Function, &[_, signature]) => vec![NO_CONTROL, signature],
        (Op::SelectionMerge, &[merge, _]) => vec![merge, NO_CONTROL],
        (Op::LoopMerge, &[merge, continued, ..]) => vec![merge, continued, NO_CONTROL],
        (Op::BranchConditional, &[condition, yes, no, ..]) => vec![condition, yes, no],
        (Op::Variable, &[class, _initial]) => vec![class],
        // An access through a physical pointer must say how it is aligned.
        (Op::Load, &[pointer, ..]) if !is_physical(pointer) => vec![pointer],
        (Op::Store | Op::CopyMemory, &[target, source, ..])
            if !is_physical(target) && !is_physical(source) =>
        {
            vec![target, source]
        }
        _ => return None,
    }))
}

fn has_physical_pointers(module: &Module) -> bool {
    let class = |inst| module.pointer(module.id(inst)).map(|(class, _)| class);
    let mut classes = module.section(Section::Globals).filter_map(class);
    module.has(Capability::Addresses) || classes.any(|it| it == StorageClass::PhysicalStorageBuffer)
}
