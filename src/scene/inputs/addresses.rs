//! Finds the integers in buffers that a module uses as addresses, so that they can be given some.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::operands::{OpAccessChain, OpFunctionCall, OpLoad, OpStore};
use crate::ir::{Capability, Decoration, Id, Inst, Module, Op};

/// What a physical pointer leads to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Pointee {
    pub ty: Id,
    /// The module adds to the address, so it needs many of them in a row.
    pub is_repeated: bool,
}

#[derive(Default)]
pub(super) struct Addresses {
    /// By a struct and its member, which is 64 bits of integers or an array of such.
    members: FxHashMap<(Id, u32), Pointee>,
    /// Some pointer is made from an integer that we cannot give an address.
    pub has_stray: bool,
}

impl Addresses {
    pub fn find(module: &Module) -> Self {
        let mut found = Self::default();
        if !module.has(Capability::PhysicalStorageBufferAddresses) {
            return found;
        }
        let mut casts_pointers = false;
        // The search from each cast may visit the whole module.
        let mut fuel = 64 * module.inst_count();
        for inst in module.functions().iter().flat_map(|&function| module.body(function)) {
            if !matches!(module.op(inst), Op::ConvertUToPtr | Op::ConvertPtrToU | Op::Bitcast) {
                continue;
            }
            let source = module.arg(inst, 0);
            match (module.pointer_of(source), module.pointer(module.ty(inst))) {
                (Some(_), None) => casts_pointers = true,
                (None, Some((_, ty))) => found.trace(module, source, ty, &mut fuel),
                _ => {}
            }
        }
        // Arithmetic on an address that came from a pointer stays near a real buffer.
        found.has_stray &= !casts_pointers;
        found
    }

    pub fn pointee(&self, ty: Id, member: u32) -> Option<Pointee> {
        self.members.get(&(ty, member)).copied()
    }

    /// Follows an integer back to the members that it is read from. A pointer on the way stands for
    /// what it leads to.
    fn trace(&mut self, module: &Module, integer: Id, ty: Id, fuel: &mut usize) {
        let (mut pending, mut seen) = (vec![integer], FxHashSet::default());
        let (mut members, mut is_repeated) = (Vec::new(), false);
        while *fuel > 0
            && let Some(id) = pending.pop()
        {
            *fuel -= 1;
            let Some(inst) = module.def(id) else { continue };
            if !seen.insert(id) {
                continue;
            }
            is_repeated |= matches!(module.op(inst), Op::IAdd | Op::ISub);
            match member_read(module, inst) {
                Some(member) => members.push(member),
                None => pending.extend(sources(module, inst)),
            }
        }
        members.retain(|&(ty, member)| {
            let element = module.without_arrays(module.arg_of(ty, member as usize));
            module
                .numeric(element)
                .is_some_and(|it| it.is_int() && matches!((it.width, it.lanes), (64, 1) | (32, 2)))
        });
        self.has_stray |= members.is_empty();
        for member in members {
            let pointee = self.members.entry(member).or_insert(Pointee { ty, is_repeated });
            pointee.is_repeated |= is_repeated;
        }
    }
}

/// The innermost member with an offset that an access chain or an extraction goes through.
fn member_read(module: &Module, inst: Inst) -> Option<(Id, u32)> {
    let base = module.arg(inst, OpAccessChain::BASE);
    let (mut ty, indices): (Id, Vec<u32>) = match module.op(inst) {
        Op::AccessChain | Op::InBoundsAccessChain => {
            let literal = |&index| module.constant_bits(index).unwrap_or(0) as u32;
            (module.pointer_of(base)?.1, module.chain_indices(inst).iter().map(literal).collect())
        }
        Op::CompositeExtract => (module.type_of(base), module.args(inst).get(1..)?.to_vec()),
        _ => return None,
    };
    let mut member = None;
    for index in indices {
        if module.decoration(ty, Some(index), Decoration::Offset).is_some() {
            member = Some((ty, index));
        }
        ty = module.element_type(ty, index)?;
    }
    member
}

/// Where the address in a result may come from.
fn sources(module: &Module, inst: Inst) -> Vec<Id> {
    use Op::*;
    let is_offset = |id| {
        let op = module.op_of(id);
        op.is_constant() || matches!(op, UConvert | SConvert | IMul | ShiftLeftLogical)
    };
    match (module.op(inst), module.args(inst)) {
        (IAdd, &[a, b]) => vec![if is_offset(a) { b } else { a }],
        (Load, _) => vec![module.arg(inst, OpLoad::POINTER)],
        (ISub | CopyObject | CopyLogical | Bitcast | CompositeExtract, &[first, ..])
        | (AccessChain | InBoundsAccessChain, &[first, ..]) => vec![first],
        (Select, [_, arms @ ..]) | (CompositeConstruct, arms) => arms.to_vec(),
        (Phi, _) => module.phi_pairs(inst).iter().map(|&[value, _]| value).collect(),
        (Variable, _) => {
            let uses = module.uses(module.id(inst));
            let stores =
                uses.filter(|it| (module.op(it.inst), it.index) == (Store, OpStore::POINTER));
            stores.map(|store| module.arg(store.inst, OpStore::OBJECT)).collect()
        }
        (FunctionCall, _) => {
            let body = module.callee(inst).into_iter().flat_map(|callee| module.body(callee));
            body.filter(|&it| module.op(it) == ReturnValue).map(|it| module.arg(it, 0)).collect()
        }
        (FunctionParameter, _) => arguments(module, inst).unwrap_or_default(),
        _ => Vec::new(),
    }
}

/// What each call passes for a parameter.
fn arguments(module: &Module, parameter: Inst) -> Option<Vec<Id>> {
    let function = module.function_of(parameter)?;
    let index =
        OpFunctionCall::ARGUMENTS + module.parameters(function).position(|it| it == parameter)?;
    let users = module.uses(module.function_id(function)).map(|used| used.inst);
    let calls = users.filter(|&user| module.op(user) == Op::FunctionCall);
    Some(calls.map(|call| module.arg(call, index)).collect())
}
