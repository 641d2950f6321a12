//! Edits of types: fewer members and lanes, a member in the place of its composite, and one type
//! in the place of two. Every instruction that builds or indexes such a type follows.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::draft::{Base, Draft, Reshaping};
use super::edit::{Change, Edit};
use crate::ir::opcodes::{is_access_chain, is_ordinary};
use crate::ir::{Decoration, Id, Ids, Inst, Module, Op, Owner, Section, Traits};

/// Each composite type that an instruction indexes, with the position of the index among its
/// operands and, if it is known, its value.
fn index_path(module: &Module, inst: Inst) -> Vec<(Id, usize, Option<u32>)> {
    let (op, args) = (module.op(inst), module.args(inst));
    let pointee = |pointer| module.pointer_of(pointer).map_or(0, |(_, pointee)| pointee);
    let (mut ty, first) = match (op, args) {
        (Op::CompositeExtract, [composite, ..]) => (module.type_of(*composite), 1),
        (Op::CompositeInsert, _) => (module.ty(inst), 2),
        (Op::AccessChain | Op::InBoundsAccessChain | Op::ArrayLength, [base, ..]) => {
            (pointee(*base), 1)
        }
        (Op::PtrAccessChain | Op::InBoundsPtrAccessChain, [base, ..]) => (pointee(*base), 2),
        (Op::MemberName | Op::MemberDecorate | Op::MemberDecorateString, &[ty, member, ..]) => {
            return vec![(ty, 1, Some(member))];
        }
        _ => return Vec::new(),
    };
    let step = |position| {
        let value = match module.is_id_arg(inst, position) {
            true => module.constant_bits(args[position]).map(|bits| bits as u32),
            false => Some(args[position]),
        };
        let inner = module.element_type(ty, value.unwrap_or(0)).unwrap_or(0);
        (std::mem::replace(&mut ty, inner), position, value)
    };
    (first..args.len()).map(step).collect()
}

/// The composite types that the code indexes with constants, each with those constants.
fn named_members(base: &Base) -> BTreeSet<(Id, u32)> {
    let paths = base.code().flat_map(|inst| index_path(&base.module, inst));
    paths.filter_map(|(ty, _, index)| Some((ty, index?))).collect()
}

/// Drops the members of structs that no instruction names. The last go first, so that the others
/// keep their numbers.
pub(super) fn members(base: &Base) -> Vec<Edit> {
    let module = &base.module;
    let named = named_members(base);
    let fixed = fixed_types(base);
    let mut edits = Vec::new();
    for inst in module.section(Section::Globals).filter(|&inst| module.op(inst) == Op::TypeStruct) {
        let (ty, count) = (module.id(inst), module.args(inst).len() as u32);
        let mut spare: Vec<u32> = (0..count).rev().filter(|&i| !named.contains(&(ty, i))).collect();
        // Blocks may not be empty.
        spare.truncate((count as usize).saturating_sub(1));
        if !fixed.contains(&ty) {
            edits.extend(spare.into_iter().map(|member| Change::DropMember(member).at(inst)));
        }
    }
    edits
}

/// The types whose shape an instruction or a built-in dictates.
fn fixed_types(base: &Base) -> FxHashSet<Id> {
    use Op::*;
    let module = &base.module;
    let mut fixed = FxHashSet::default();
    for inst in base.code() {
        let op = module.op(inst);
        let has_fixed_shape = matches!(op, IAddCarry | ISubBorrow | UMulExtended | SMulExtended)
            || matches!(op, VectorTimesMatrix | MatrixTimesVector | MatrixTimesMatrix)
            || matches!(op, MatrixTimesScalar | OuterProduct | Transpose);
        if has_fixed_shape || !is_ordinary(op) {
            fixed.insert(module.ty(inst));
            fixed.extend(module.id_args(inst).map(|(_, id)| module.type_of(id)));
        }
    }
    for inst in module.section(Section::Globals) {
        let (id, ty) = (module.id(inst), module.ty(inst));
        if module.op(inst) == TypeMatrix {
            fixed.insert(module.arg(inst, 0));
        }
        for decorated in module.decorations(id).iter().filter(|it| it.is(Decoration::BuiltIn)) {
            let whole = module.pointer(ty).map_or(ty, |(_, pointee)| pointee);
            fixed
                .insert(decorated.member.map_or(whole, |member| module.arg(inst, member as usize)));
        }
    }
    fixed
}

/// Puts one member in the place of each composite, outer types first, and one type for two.
pub(super) fn simpler_types(base: &Base) -> Vec<Edit> {
    let module = &base.module;
    let (fixed, named) = (fixed_types(base), named_members(base));
    let (mut unwrappings, mut merges) = (Vec::new(), Vec::new());
    let (mut lane_counts, mut look_alikes) = (FxHashSet::default(), FxHashMap::default());
    for inst in module.section(Section::Globals).filter(|&inst| module.op(inst).is_type()) {
        let (ty, op, args) = (module.id(inst), module.op(inst), module.args(inst));
        // Integers are alike whatever their signedness.
        let likeness = if op == Op::TypeInt { &args[..1] } else { args };
        let first = *look_alikes.entry((op, likeness)).or_insert(ty);
        if first != ty && !module.is_block_struct(ty) && !module.is_block_struct(first) {
            merges.push(Change::MergeInto(first).at(inst));
        }
        if fixed.contains(&ty) || module.holds(ty, Traits::TOO_DEEP) {
            continue;
        }
        let first_named =
            named.range((ty, 0)..=(ty, u32::MAX)).next().map_or(0, |&(_, member)| member);
        let changes = match (op, args) {
            (Op::TypeStruct, [_]) if !module.holds(ty, Traits::BLOCK | Traits::BUILT_IN) => {
                vec![Change::Unwrap(0)]
            }
            (Op::TypeArray | Op::TypeRuntimeArray | Op::TypeMatrix, _) => {
                vec![Change::Unwrap(first_named)]
            }
            // Operations mix vectors of one length, so those change together.
            (Op::TypeVector, &[_, lanes]) if lane_counts.insert(lanes) => {
                // A wrong result is in some lane, while a crash seldom cares which.
                let tried = if base.seen.is_empty() { 1 } else { lanes };
                let scalars =
                    (0..tried).map(|lane| Change::Unwrap((first_named % lanes + lane) % lanes));
                scalars.chain((lanes > 2).then_some(Change::DropMember(2))).collect()
            }
            _ => continue,
        };
        unwrappings.extend(changes.into_iter().rev().map(|change| change.at(inst)));
    }
    unwrappings.into_iter().rev().chain(merges).collect()
}

/// The type of `inst`; for a vector, all those of its length that can change.
fn family(base: &Base, inst: Inst) -> Vec<Id> {
    let module = &base.module;
    if module.op(inst) != Op::TypeVector {
        return vec![module.id(inst)];
    }
    let (fixed, lanes) = (fixed_types(base), module.member_count(module.id(inst)));
    let types = module.section(Section::Globals).map(|inst| module.id(inst));
    let is_alike =
        |&ty: &Id| module.op_of(ty) == Op::TypeVector && module.member_count(ty) == lanes;
    types.filter(is_alike).filter(|ty| !fixed.contains(ty)).collect()
}

pub(super) fn drop_member(draft: &mut Draft, inst: Inst, member: u32) {
    let module = &draft.base.module;
    let last = match module.op(inst) {
        Op::TypeVector => module.member_count(module.id(inst)).unwrap_or(0).saturating_sub(1),
        _ => member,
    };
    for ty in family(draft.base, inst) {
        let reshaping = draft.reshaped.entry(ty).or_insert(Reshaping::Without(Default::default()));
        if let Reshaping::Without(members) = reshaping {
            members.extend(member..=last);
        }
    }
}

pub(super) fn unwrap(draft: &mut Draft, inst: Inst, member: u32) {
    for ty in family(draft.base, inst) {
        draft.reshaped.entry(ty).or_insert(Reshaping::Unwrapped(member));
    }
}

pub(super) fn merge(draft: &mut Draft, inst: Inst, into: Id) {
    if draft.module.def(into).is_some() {
        draft.reshaped.entry(draft.module.id(inst)).or_insert(Reshaping::MergedInto(into));
    }
}

type Reshapings = BTreeMap<Id, Reshaping>;

/// Carries out what the edits have noted. Types are read from the base, where they are as before.
pub(super) fn reshape(draft: &mut Draft) {
    let mut reshapings = std::mem::take(&mut draft.reshaped);
    if reshapings.is_empty() {
        return;
    }
    for reshaping in reshapings.values_mut() {
        if let Reshaping::Without(members) = reshaping {
            members.sort_unstable();
            members.dedup();
        }
    }
    for inst in draft.base.module.all_insts() {
        if draft.module.owner(inst) != Owner::Removed {
            follow_indices(draft, inst, &reshapings);
            follow_members(draft, inst, &reshapings);
        }
    }
    change_types(draft, &reshapings);
}

/// The new number of a member, or `None` if it has gone.
fn renumber(dropped: &[u32], member: u32) -> Option<u32> {
    dropped.binary_search(&member).err().map(|earlier| member - earlier as u32)
}

fn follow_indices(draft: &mut Draft, inst: Inst, reshapings: &Reshapings) {
    let before = &draft.base.module;
    let (op, path) = (before.op(inst), index_path(before, inst));
    if !path.iter().any(|(ty, ..)| reshapings.contains_key(ty)) {
        return;
    }
    let is_note = before.block_of(inst).is_none() && op != Op::CompositeExtract;
    let mut args = Ids::from_slice(draft.module.args(inst));
    let mut indices_left = path.len();
    for &(ty, position, value) in path.iter().rev() {
        match (reshapings.get(&ty), value) {
            (Some(Reshaping::Unwrapped(_)), _) => {
                args.remove(position);
                indices_left -= 1;
            }
            (Some(Reshaping::Without(dropped)), Some(member)) => {
                let new = renumber(dropped, member);
                indices_left -= usize::from(is_note && new.is_none());
                args[position] = match before.numeric_of(args[position]) {
                    Some(ty) if before.is_id_arg(inst, position) => {
                        draft.builder().constant(ty, new.unwrap_or(0).into())
                    }
                    _ => new.unwrap_or(0),
                };
            }
            _ => {}
        }
    }
    // With no index, the result is the first operand: the base, the composite or the new member.
    let selects = is_access_chain(op) || matches!(op, Op::CompositeExtract | Op::CompositeInsert);
    match indices_left {
        0 if selects => draft.substitute(inst, args[0]),
        0 if is_note || op == Op::ArrayLength => draft.erase(inst),
        _ => draft.module.set_args(inst, &args),
    }
}

/// Rewrites the instructions that list members, or that need a vector.
fn follow_members(draft: &mut Draft, inst: Inst, reshapings: &Reshapings) {
    use Op::*;
    let before = &draft.base.module;
    let (op, args) = (before.op(inst), Ids::from_slice(draft.module.args(inst)));
    let of_operand = |index| reshapings.get(&before.type_of(before.arg(inst, index)));
    let is_list = matches!(op, CompositeConstruct | ConstantComposite | SpecConstantComposite);
    match (op, reshapings.get(&before.ty(inst)), of_operand(0)) {
        (_, Some(Reshaping::Without(dropped)), _) if is_list => {
            let kept = (0..).zip(args).filter(|&(member, _)| renumber(dropped, member).is_some());
            draft.module.set_args(inst, &kept.map(|(_, id)| id).collect::<Ids>());
        }
        (_, Some(&Reshaping::Unwrapped(member)), _) if is_list && !args.is_empty() => {
            draft.substitute(inst, args[(member as usize).min(args.len() - 1)]);
        }
        (VectorShuffle, ..) => follow_shuffle(draft, inst, reshapings),
        (Dot | VectorTimesScalar, _, Some(Reshaping::Unwrapped(_))) => {
            draft.module.replace(inst, FMul, &args);
        }
        (Any | All | VectorExtractDynamic, _, Some(Reshaping::Unwrapped(_))) => {
            draft.substitute(inst, args[0]);
        }
        (VectorInsertDynamic, Some(Reshaping::Unwrapped(_)), _) => draft.substitute(inst, args[1]),
        _ => {}
    }
}

/// A scalar result comes from the vector that its lane came from. A vector takes every lane from the
/// first lane of the first vector, unless only the result changes.
fn follow_shuffle(draft: &mut Draft, inst: Inst, reshapings: &Reshapings) {
    let before = &draft.base.module;
    let Some((&[first, second], lanes)) = draft.module.args(inst).split_first_chunk() else {
        return;
    };
    let [of_first, of_second] =
        [0, 1].map(|index| reshapings.get(&before.type_of(before.arg(inst, index))));
    let of_result = reshapings.get(&before.ty(inst));
    let count = match of_result {
        Some(&Reshaping::Unwrapped(member)) => {
            let lane = lanes.get(member as usize).copied().unwrap_or(0);
            let in_first = before.member_count(before.type_of(before.arg(inst, 0))).unwrap_or(0);
            match lane.checked_sub(in_first) {
                None => return take_lane(draft, inst, (first, lane), of_first),
                Some(lane) => return take_lane(draft, inst, (second, lane), of_second),
            }
        }
        Some(Reshaping::Without(dropped)) => lanes.len().saturating_sub(dropped.len()),
        _ if of_first.is_none() && of_second.is_none() => return,
        _ => lanes.len(),
    };
    let (op, args) = match (of_first, of_second) {
        (Some(Reshaping::Unwrapped(_)), _) => (Op::CompositeConstruct, vec![first; count]),
        (None, None) => (Op::VectorShuffle, [&[first, second], &lanes[..count]].concat()),
        _ => (Op::VectorShuffle, [vec![first, first], vec![0; count]].concat()),
    };
    draft.module.replace(inst, op, &args);
}

fn take_lane(
    draft: &mut Draft,
    inst: Inst,
    (vector, lane): (Id, u32),
    reshaping: Option<&Reshaping>,
) {
    let lane = match reshaping {
        Some(Reshaping::Unwrapped(_)) => return draft.substitute(inst, vector),
        Some(Reshaping::Without(dropped)) => renumber(dropped, lane).unwrap_or(0),
        _ => lane,
    };
    draft.module.replace(inst, Op::CompositeExtract, &[vector, lane]);
}

/// Changes the declarations. Types and constants that come out the same as earlier ones give way
/// to those, as most types may be declared only once.
fn change_types(draft: &mut Draft, reshapings: &Reshapings) {
    let mut successors: FxHashMap<Id, Id> = FxHashMap::default();
    let mut declared: FxHashMap<(Op, Id, Ids), Id> = FxHashMap::default();
    for inst in draft.module.section(Section::Globals).collect::<Vec<_>>() {
        let module = &mut draft.module;
        if module.owner(inst) == Owner::Removed {
            continue;
        }
        let (op, id) = (module.op(inst), module.id(inst));
        let successor = |id| successors.get(&id).copied().unwrap_or(id);
        let mut args = Ids::from_slice(module.args(inst));
        let replacement = match reshapings.get(&id) {
            Some(Reshaping::Unwrapped(_)) => Some(args[0]),
            Some(&Reshaping::MergedInto(other)) => Some(successor(other)),
            Some(Reshaping::Without(dropped)) => {
                match op {
                    Op::TypeVector => args[1] -= dropped.len() as u32,
                    _ => dropped.iter().rev().for_each(|&member| _ = args.remove(member as usize)),
                }
                module.set_args(inst, &args);
                None
            }
            None => None,
        };
        let is_unique = (op.is_type() || op.is_constant() || op == Op::Undef)
            && id != 0
            && !matches!(op, Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray)
            && !module.is_decorated(id);
        let words = (op, successor(module.ty(inst)), args);
        let twin = || is_unique.then(|| *declared.entry(words).or_insert(id));
        if let Some(new) = replacement.or_else(twin).filter(|&new| new != id) {
            successors.insert(id, new);
            draft.substitute(inst, new);
        }
    }
    let module = &mut draft.module;
    for inst in module.all_insts() {
        if let Some(&ty) = successors.get(&module.ty(inst)) {
            module.set_type(inst, ty);
        }
        if lays_out_lost_matrix(module, inst) {
            module.remove(inst);
        }
    }
}

fn lays_out_lost_matrix(module: &Module, inst: Inst) -> bool {
    use Decoration::*;
    let (Op::MemberDecorate, &[ty, member, decoration, ..]) = (module.op(inst), module.args(inst))
    else {
        return false;
    };
    let element = module.without_arrays(module.arg_of(ty, member as usize));
    matches!(Decoration::from_u32(decoration), Some(MatrixStride | RowMajor | ColMajor))
        && module.op_of(element) != Op::TypeMatrix
}
