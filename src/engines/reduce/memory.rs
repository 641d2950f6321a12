//! Edits that do away with access chains.

use rustc_hash::FxHashMap;

use super::draft::{Base, Draft};
use super::edit::{Change, Edit};
use crate::ir::opcodes::is_access_chain;
use crate::ir::operands::{OpAccessChain, OpLoad};
use crate::ir::{Builder, Decoration, Id, Ids, Inst, Module, Op, Section, StorageClass, Traits};

/// The base and the indices of the access chain that an OpLoad reads through, if they are constant.
fn loaded_part(module: &Module, load: Inst) -> Option<(Id, Ids)> {
    let chain = module.def(module.arg(load, OpLoad::POINTER))?;
    if module.op(load) != Op::Load || !is_access_chain(module.op(chain)) {
        return None;
    }
    let literal = |&index: &Id| u32::try_from(module.constant_bits(index)?).ok();
    let indices = module.chain_indices(chain).iter().map(literal).collect::<Option<_>>()?;
    Some((module.arg(chain, OpAccessChain::BASE), indices))
}

/// Replaces the load of a part by an extraction: from the whole that was last stored, or else from
/// a load of the whole. Neither needs a pointer type or constants for the part.
pub(super) fn whole_loads(base: &Base) -> Vec<Edit> {
    let module = &base.module;
    let (mut edits, mut stored) = (Vec::new(), FxHashMap::default());
    for inst in base.code() {
        if let (Op::Store, [pointer, object]) = (module.op(inst), module.leading_args(inst)) {
            stored.insert(pointer, object);
        }
        let Some((pointer, _)) = loaded_part(module, inst) else { continue };
        let last_stored = stored.get(&pointer).filter(|&&it| module.is_available_before(it, inst));
        let is_loadable = module
            .pointer_of(pointer)
            .is_some_and(|(_, whole)| !module.holds(whole, Traits::NOT_A_VALUE | Traits::BLOCK));
        let wholes = last_stored.copied().into_iter().chain(is_loadable.then_some(pointer));
        edits.extend(wholes.map(|whole| Change::ExtractFrom(whole).at(inst)));
    }
    edits
}

pub(super) fn extract_from(draft: &mut Draft, load: Inst, mut whole: Id) {
    let module = &mut draft.module;
    let Some((_, indices)) = loaded_part(module, load) else { return };
    if module.pointer_of(whole).is_some() {
        whole = Builder::before(&mut *module, load).load(whole);
    }
    module.replace(load, Op::CompositeExtract, &[&[whole], &indices[..]].concat());
}

/// Replaces access chains by variables, so that the composites which they led into can go.
pub(super) fn own_variables(base: &Base) -> Vec<Edit> {
    use StorageClass::*;
    let module = &base.module;
    let can_be_variable = |&inst: &Inst| match module.pointer(module.ty(inst)) {
        Some((class @ (Function | Private | Workgroup), ty)) => module.can_allocate(class, ty),
        Some((Input | Output, ty)) => base.has_validator && module.numeric(ty).is_some(),
        _ => false,
    };
    let chains = base.code().filter(|&inst| is_access_chain(module.op(inst)));
    chains.filter(can_be_variable).map(|chain| Change::Localise.at(chain)).collect()
}

pub(super) fn localise(draft: &mut Draft, chain: Inst) {
    let module = &mut draft.module;
    let ty = module.ty(chain);
    let Some((class, _)) = module.pointer(ty) else { return };
    let locations = module
        .section(Section::Annotations)
        .filter_map(|inst| module.decoration_value(module.arg(inst, 0), Decoration::Location));
    let is_located = matches!(class, StorageClass::Input | StorageClass::Output);
    // A matrix takes up to four locations.
    let location = is_located.then(|| locations.max().map_or(0, |last| last.saturating_add(4)));
    let entry_points: Vec<Inst> = module.entry_points().iter().map(|entry| entry.inst).collect();
    let mut code = Builder::before(module, chain);
    let variable = code.value(Op::Variable, ty, &[class as u32]);
    if let Some(location) = location {
        code.decorate(variable, Decoration::Location, &[location]);
    }
    if class != StorageClass::Function {
        entry_points.into_iter().for_each(|entry| code.add_to_interface(entry, variable));
    }
    draft.substitute(chain, variable);
}
