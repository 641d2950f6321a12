//! Features of the module as a whole.

use spirv::{
    AddressingModel, ExecutionMode, FunctionControl, LinkageType, MemoryAccess, MemoryModel,
    MemorySemantics, Scope,
};

use super::descriptors::Array;
use super::{blocks, images};
use crate::invent::draft::Value;
use crate::invent::interface::Outline;
use crate::invent::prelude::*;
use crate::invent::workshop::Workshop;
use crate::ir::opcodes::is_arithmetic;
use crate::semantics::Operation;

/// A deep program has a type with so many aggregates around a number.
const TYPE_DEPTH: u32 = 20;

fn code(module: &Module) -> Vec<Inst> {
    module.functions().iter().flat_map(|&function| module.body(function)).collect()
}

pub(super) fn second_entry_point(it: &mut Outline) -> Option<()> {
    it.entry_points = 2;
    Some(())
}

pub(super) fn interlock(it: &mut Outline) -> Option<()> {
    it.shop.enable(&[Capability::FragmentShaderPixelInterlockEXT]);
    it.shop.modes.push((ExecutionMode::PixelInterlockOrderedEXT, Vec::new()));
    it.opening(|draft| {
        draft.statement_of(Op::BeginInvocationInterlockEXT, &[])?;
        draft.publish();
        draft.statement_of(Op::EndInvocationInterlockEXT, &[])
    });
    Some(())
}

fn link(code: &mut Builder, id: Id, linkage: LinkageType) {
    let attributes = [string_words(&format!("symbol{id}")), vec![linkage as u32]].concat();
    code.decorate(id, Decoration::LinkageAttributes, &attributes);
}

/// A function with no body, and perhaps a variable that another module defines.
pub(super) fn imports(it: &mut Outline) -> Option<()> {
    it.shop.enable(&[Capability::Linkage]);
    let [returned, taken] = [(); 2].map(|()| it.shop.random.pick(&it.palette.types));
    let (returned, taken) = (returned?, taken?);
    if it.chance(70) {
        let signature = it.shop.function_type(&[returned, taken])?;
        let function = it.shop.code.value(Op::Function, returned, &[NO_CONTROL, signature]);
        it.shop.code.value(Op::FunctionParameter, taken, &[]);
        link(&mut it.shop.code, function, LinkageType::Import);
        it.source(move |draft| {
            let argument = draft.value(taken)?;
            draft.emit(Op::FunctionCall, returned, &[function, argument])
        });
    }
    if it.chance(50) {
        let variable = it.shop.code.variable(StorageClass::Private, taken, None);
        link(&mut it.shop.code, variable, LinkageType::Import);
        it.palette.globals.push(variable);
        it.source(move |draft| draft.read(draft.place(variable)?));
    }
    Some(())
}

/// Exports some functions and variables. A library has no entry point, and exports those too.
pub(super) fn exports(shop: &mut Workshop) -> Option<()> {
    let is_library = shop.random.chance(25);
    for inst in shop.module().all_insts() {
        let module = shop.code.module();
        let (op, id) = (module.op(inst), module.id(inst));
        let is_entry_point = shop.entry_points.contains(&id);
        let is_defined = match module.function(id) {
            Some(function) => module.entry(function).is_some(),
            None => {
                op == Op::Variable && module.block_of(inst).is_none() && module.args(inst).len() > 1
            }
        };
        if if is_entry_point { is_library } else { is_defined && shop.random.coin() } {
            link(&mut shop.code, id, LinkageType::Export);
        }
    }
    if is_library {
        shop.entry_points.clear();
    }
    Some(())
}

pub(super) fn memory_model(it: &mut Outline) -> Option<()> {
    it.shop.enable(&[Capability::VulkanMemoryModel, Capability::VulkanMemoryModelDeviceScope]);
    it.shop.swarm.avoid(Operation::Core(Op::CopyMemory));
    Some(())
}

/// In this model an access is private unless it says otherwise, which those to workgroup memory must.
pub(super) fn share_accesses(shop: &mut Workshop) -> Option<()> {
    let has_addresses = shop.module().has(Capability::PhysicalStorageBufferAddresses);
    let addressing = if has_addresses {
        AddressingModel::PhysicalStorageBuffer64
    } else {
        AddressingModel::Logical
    };
    shop.code.memory_model(addressing, MemoryModel::Vulkan);
    for inst in code(shop.module()) {
        let module = shop.code.module();
        let (mask, count) = match module.op(inst) {
            Op::Load => (MemoryAccess::MAKE_POINTER_VISIBLE, 1),
            Op::Store => (MemoryAccess::MAKE_POINTER_AVAILABLE, 2),
            Op::MemoryBarrier if shop.random.coin() => {
                let semantics = module.constant_bits(module.arg(inst, 1))?
                    | u64::from(
                        (MemorySemantics::MAKE_AVAILABLE | MemorySemantics::MAKE_VISIBLE).bits(),
                    );
                let semantics = shop.code.constant(Numeric::UINT, semantics);
                shop.code.module_mut().set_arg(inst, 1, semantics);
                continue;
            }
            _ => continue,
        };
        let scope = match module.pointer_of(module.arg(inst, 0)) {
            Some((StorageClass::Workgroup, _)) => Scope::Workgroup,
            Some((StorageClass::StorageBuffer, _)) if shop.random.chance(30) => Scope::QueueFamily,
            _ => continue,
        };
        let mut args = module.args(inst)[..count].to_vec();
        args.push((mask | MemoryAccess::NON_PRIVATE_POINTER).bits());
        args.push(shop.code.constant(Numeric::UINT, scope as u64));
        shop.code.module_mut().set_args(inst, &args);
    }
    Some(())
}

/// Most integers would not fit in 16 bits, so few of them are relaxed.
pub(super) fn relax_precision(shop: &mut Workshop) -> Option<()> {
    let percent = shop.random.range(20..=80);
    for inst in code(shop.module()) {
        let module = shop.code.module();
        let (op, id, ty) = (module.op(inst), module.id(inst), module.ty(inst));
        let held = if op == Op::Variable { module.pointer(ty)?.1 } else { ty };
        let column =
            if module.op_of(held) == Op::TypeMatrix { module.arg_of(held, 0) } else { held };
        let percent = match module.numeric(column) {
            Some(number) if number.width == 32 && number.is_float() => percent,
            Some(number) if number.width == 32 && is_arithmetic(op) => percent / 8,
            _ => 0,
        };
        if op != Op::Bitcast && shop.random.chance(percent) {
            shop.code.decorate(id, Decoration::RelaxedPrecision, &[]);
        }
    }
    Some(())
}

pub(super) fn float_controls(shop: &mut Workshop) -> Option<()> {
    use ExecutionMode::*;
    const CHOICES: [&[(ExecutionMode, Capability)]; 3] = [
        &[(SignedZeroInfNanPreserve, Capability::SignedZeroInfNanPreserve)],
        &[
            (DenormPreserve, Capability::DenormPreserve),
            (DenormFlushToZero, Capability::DenormFlushToZero),
        ],
        &[
            (RoundingModeRTE, Capability::RoundingModeRTE),
            (RoundingModeRTZ, Capability::RoundingModeRTZ),
        ],
    ];
    let certain = shop.random.below(CHOICES.len());
    for (index, choice) in CHOICES.into_iter().enumerate() {
        if index == certain || shop.random.chance(25) {
            let (mode, capability) = shop.random.pick(choice)?;
            shop.enable(&[capability]);
            shop.modes.push((mode, vec![32]));
        }
    }
    for inst in code(shop.module()) {
        let is_fusable = matches!(shop.module().op(inst), Op::FAdd | Op::FSub | Op::FMul);
        if is_fusable && shop.random.chance(30) {
            shop.code.decorate(shop.module().id(inst), Decoration::NoContraction, &[]);
        }
    }
    Some(())
}

pub(super) fn vectors(it: &mut Outline) -> Option<()> {
    let scalar = it.shop.random.pick(&it.palette.scalars)?;
    let vector = it.shop.numeric_type(scalar.with_lanes(it.palette.lanes))?;
    it.palette.types.extend([vector, it.shop.array_type(vector, 2)?]);
    Some(())
}

/// Writes a constant whose members are all alike with only the first of them.
pub(super) fn replicate(shop: &mut Workshop) -> Option<()> {
    shop.enable(&[Capability::ReplicatedCompositesEXT]);
    for inst in Vec::from_iter(shop.module().section(Section::Globals)) {
        let module = shop.code.module_mut();
        let op = match module.op(inst) {
            Op::ConstantComposite => Op::ConstantCompositeReplicateEXT,
            Op::SpecConstantComposite => Op::SpecConstantCompositeReplicateEXT,
            _ => continue,
        };
        if let [first, ref others @ ..] = *module.args(inst)
            && others.iter().all(|&other| other == first)
        {
            module.replace(inst, op, &[first]);
        }
    }
    Some(())
}

pub(super) fn deep(it: &mut Outline) -> Option<()> {
    it.shop.swarm.add(Habit::DeepNesting);
    it.shop.swarm.add(Habit::Branches);
    let scalar = it.shop.random.pick(&it.palette.scalars)?;
    let mut ty = it.shop.numeric_type(scalar)?;
    for _ in 0..TYPE_DEPTH {
        ty = if it.chance(50) { it.shop.struct_type(&[ty])? } else { it.shop.array_type(ty, 1)? };
    }
    it.palette.types.push(ty);
    it.source(move |draft| Some(Value { id: draft.value(ty)?, ty }));
    Some(())
}

/// DXC keeps resources in variables, structs and parameters, and passes a pointer of any class for
/// an `inout` parameter. Legalisation mends all that, as long as each use has one resource.
pub(super) fn loose_resources(it: &mut Outline) -> Option<()> {
    it.shop.swarm.add(Habit::LooseResources);
    // A function that takes a resource must be inlined.
    it.shop.swarm.remove(Habit::Hints);
    it.shop.swarm.remove(Habit::PointerTricks);
    images::texture(it, Array::None, false)?;
    blocks::storage_block(it, Array::None)?;
    if it.chance(40) {
        images::storage(it)?;
    }
    if it.rows().is_none() || it.chance(50) {
        return Some(());
    }
    let ty = it.shop.code.numeric_type(Numeric::UINT);
    let pointer = it.shop.code.pointer_type(StorageClass::Function, ty);
    let (function, parameters) = it.shop.code.begin_function(ty, &[pointer], FunctionControl::NONE);
    let word = it.shop.code.load(parameters[0]);
    it.shop.code.emit(Op::ReturnValue, &[word]);
    it.source(move |draft| {
        let argument = draft.own_word(0)?.id;
        Some(Value { id: draft.unlisted(Op::FunctionCall, ty, &[function, argument]), ty })
    });
    Some(())
}
