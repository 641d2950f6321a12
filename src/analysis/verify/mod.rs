//! A fast check of the rules that the transformations rely on and could break. It accepts every
//! valid module, and some invalid ones: `spirv-val` remains the authority.

mod extended;
mod function;
mod structure;
mod types;

use anyhow::{Context as _, Result, bail, ensure};

pub(crate) use function::verify_function;
pub(crate) use types::operands_fit;

use crate::ir::opcodes::{is_ordinary, is_terminator, preamble_rank};
use crate::ir::{Capability, Id, Inst, Module, Op, Owner, Section, StorageClass, Version};

pub(crate) fn verify(module: &Module) -> Result<()> {
    verify_preamble(module)?;
    let footers = module.functions().iter().flat_map(|&function| module.footer(function));
    let rest = module.section(Section::Annotations).chain(module.section(Section::Globals));
    for inst in module.section(Section::Preamble).chain(rest).chain(footers) {
        verify_global(module, inst).with_context(|| at(module, inst))?;
    }
    module.functions().iter().try_for_each(|&function| verify_function(module, function))
}

fn at(module: &Module, inst: Inst) -> String {
    format!("`{:.200}`", module.show(inst))
}

/// Whether an id is defined, perhaps by an instruction that we cannot decode.
fn exists(module: &Module, id: Id) -> bool {
    module.def(id).is_some() || module.is_reserved(id)
}

fn verify_preamble(module: &Module) -> Result<()> {
    let mut rank = 0;
    for inst in module.section(Section::Preamble).filter(|&inst| !module.is_unknown(inst)) {
        match preamble_rank(module.op(inst)) {
            Some(own) if own >= rank => rank = own,
            _ => bail!("{} is out of place", at(module, inst)),
        }
    }
    ensure!(
        module.preamble_insts(Op::MemoryModel).count() == 1,
        "it needs exactly one OpMemoryModel"
    );
    let is_library = module.has(Capability::Linkage) || module.has(Capability::GraphARM);
    ensure!(is_library || !module.entry_points().is_empty(), "it has no entry point");
    for entry in module.entry_points() {
        let function = module.function(entry.function).filter(|&f| module.entry(f).is_some());
        let function =
            function.with_context(|| format!("entry point {:?} has no body", entry.name))?;
        ensure!(module.calls(function).next().is_none(), "entry point {:?} is called", entry.name);
        if module.version() >= Version::V1_4 {
            let mut interface = module.interface(entry).to_vec();
            interface.sort_unstable();
            ensure!(
                interface.is_sorted_by(|a, b| a < b),
                "entry point {:?} lists an id twice",
                entry.name
            );
        }
    }
    Ok(())
}

fn verify_global(module: &Module, inst: Inst) -> Result<()> {
    let (op, owner) = (module.op(inst), module.owner(inst));
    if module.is_unknown(inst) {
        return Ok(());
    }
    let in_globals = owner == Owner::Section(Section::Globals);
    let is_placed = match op {
        Op::Variable | Op::Undef => in_globals,
        _ if op.is_type() || op.is_constant() => in_globals,
        _ if op.is_annotation() => owner == Owner::Section(Section::Annotations),
        _ if preamble_rank(op).is_some() => owner == Owner::Section(Section::Preamble),
        Op::ExtInst | Op::CompositeExtract => true,
        _ => !is_ordinary(op) && !is_terminator(op),
    };
    ensure!(is_placed, "it is out of place");

    let declares = op.is_type() || op.is_constant() || matches!(op, Op::Variable | Op::Undef);
    let operands = module.id_args(inst).map(|(_, id)| id);
    for id in operands.chain(Some(module.ty(inst)).filter(|&ty| ty != 0)) {
        ensure!(exists(module, id), "%{id} is not defined");
        if let Some(def) = module.def(id).filter(|_| declares) {
            let is_earlier =
                module.owner(def) == owner && module.position(def) < module.position(inst);
            // Only pointers can be declared ahead, so no other type can contain itself.
            let may_be_later = matches!(
                module.op(def),
                Op::TypePointer | Op::TypeUntypedPointerKHR | Op::Function
            );
            ensure!(is_earlier || may_be_later, "%{id} is not declared before it");
        }
    }
    let is_decoded = module.id_args(inst).all(|(_, id)| module.def(id).is_some())
        && (module.ty(inst) == 0 || module.def(module.ty(inst)).is_some());
    if declares && is_decoded {
        ensure!(
            operands_fit(module, op, module.ty(inst), module.args(inst)),
            "its operands have the wrong types"
        );
        let is_local = op == Op::Variable && module.arg(inst, 0) == StorageClass::Function as u32;
        ensure!(!is_local, "it is outside a function");
    }
    Ok(())
}
