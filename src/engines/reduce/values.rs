//! Edits of the instructions in blocks, and of constants.

use rustc_hash::FxHashMap;

use super::draft::{Base, Draft, can_have_constant, is_plain_constant};
use super::edit::{Change, Edit};
use super::sweep::is_value;
use crate::analysis::Demand;
use crate::ir::opcodes::{is_merge, is_terminator, is_variable};
use crate::ir::{Id, Ids, Inst, Module, Op, Section, Use};

/// How many values are looked at for one that can take the place of their user.
const SEARCH_LIMIT: usize = 16;

/// Removes stores, calls and other effects. The last go first, so that the earliest sign of a
/// fault is the one that stays.
pub(super) fn statements(base: &Base) -> Vec<Edit> {
    let module = &base.module;
    let is_statement = |&inst: &Inst| {
        let op = module.op(inst);
        // An unknown instruction may be a terminator.
        let ends_block = module.next(inst).is_none();
        !(is_value(module, inst) || is_terminator(op) || is_merge(op) || ends_block)
    };
    let mut edits: Vec<Edit> = base.code().filter(is_statement).map(delete).collect();
    edits.reverse();
    edits
}

fn delete(inst: Inst) -> Edit {
    Change::Delete.at(inst)
}

/// The values in blocks that something uses and that a constant could stand for.
pub(super) fn computed(base: &Base) -> impl Iterator<Item = Inst> {
    let module = &base.module;
    base.code().filter(|&inst| {
        is_value(module, inst)
            && can_have_constant(module, module.ty(inst))
            && module.uses(module.id(inst)).next().is_some()
    })
}

/// Makes constants of values.
pub(super) fn constants(base: &Base) -> Vec<Edit> {
    computed(base).map(delete).collect()
}

/// An OpUndef is as small as a constant, but compilers fold it less.
pub(super) fn undefined_values(base: &Base) -> Vec<Edit> {
    // A value that has been seen gets a specialization constant instead, which is defined.
    computed(base).filter(|_| base.seen.is_empty()).map(|inst| Change::Undefine.at(inst)).collect()
}

pub(super) fn undefine(draft: &mut Draft, inst: Inst) {
    let ty = draft.module.ty(inst);
    let undefined = draft.builder().intern(Op::Undef, ty, &[]);
    draft.substitute(inst, undefined);
}

/// Replaces a value by one that it is computed from, or a load by what was stored. Users come
/// first, so a run of these edits walks down a chain of values.
pub(super) fn shortcuts(base: &Base) -> Vec<Edit> {
    let module = &base.module;
    let (mut edits, mut stored) = (Vec::new(), FxHashMap::default());
    for inst in base.code() {
        let [pointer, object] = module.leading_args(inst);
        if module.op(inst) == Op::Store {
            stored.insert(pointer, object);
        }
        if module.uses(module.id(inst)).next().is_none() || is_variable(module.op(inst)) {
            continue;
        }
        let last_stored = stored.get(&pointer).filter(|_| module.op(inst) == Op::Load);
        let sources = last_stored.copied().into_iter().chain(sources(module, inst));
        let fitting: Ids = sources.filter(|&id| can_stand_for(module, id, inst)).take(3).collect();
        edits.extend(fitting.into_iter().rev().map(|id| Change::ReplaceBy(id).at(inst)));
    }
    edits.reverse();
    edits
}

/// The nearest values of its own type that `inst` is computed from, the latest first. Constants
/// are left to [`constants`].
fn sources(module: &Module, inst: Inst) -> Vec<Id> {
    let (mut visited, mut found) = (vec![inst], Vec::new());
    let mut done = 0;
    while let Some(&user) = visited.get(done).filter(|_| done < SEARCH_LIMIT) {
        for def in module.id_args(user).take(SEARCH_LIMIT).filter_map(|(_, id)| module.def(id)) {
            let is_candidate = module.ty(def) != 0 && !module.op(def).is_constant();
            if !is_candidate || visited.contains(&def) || found.contains(&def) {
                continue;
            }
            if module.ty(def) == module.ty(inst) { found.push(def) } else { visited.push(def) }
        }
        done += 1;
    }
    found.sort_unstable_by_key(|&def| std::cmp::Reverse(def));
    found.into_iter().map(|def| module.id(def)).collect()
}

pub(super) fn can_stand_for(module: &Module, new: Id, old: Inst) -> bool {
    module.value_type(new) == Some(module.ty(old))
        && module.is_available_before(new, old)
        && module.can_substitute(module.id(old), new)
}

pub(super) fn replace_by(draft: &mut Draft, inst: Inst, new: Id) {
    if draft.module.def(new).is_some() {
        draft.substitute(inst, new);
    }
}

/// Replaces a variable or a value by an earlier one of its type, to which it need not be related.
pub(super) fn twins(base: &Base) -> Vec<Edit> {
    let module = &base.module;
    let variables = module.section(Section::Globals).filter(|&inst| is_variable(module.op(inst)));
    let (mut edits, mut first_of_type) = (Vec::new(), FxHashMap::default());
    for inst in variables.chain(base.code()).filter(|&inst| is_value(module, inst)) {
        let (id, ty) = (module.id(inst), module.ty(inst));
        let first = first_of_type.entry(ty).or_insert(id);
        if *first != id && can_stand_for(module, *first, inst) {
            // Another entry point's variable would be missing from the interface.
            let is_local = module.block_of(inst).is_some();
            if module.uses(id).next().is_some() && (is_local || module.entry_points().len() == 1) {
                edits.push(Change::ReplaceBy(*first).at(inst));
            }
        } else {
            *first = id;
        }
    }
    edits.reverse();
    edits
}

/// Makes do with fewer constants, and with ones that need no others.
pub(super) fn fewer_constants(base: &Base) -> Vec<Edit> {
    let module = &base.module;
    let is_constant = |&inst: &Inst| module.op(inst).is_constant() || module.op(inst) == Op::Undef;
    let constants: Vec<Inst> = module.section(Section::Globals).filter(is_constant).collect();
    let is_free = |inst| {
        is_value(module, inst)
            && module.uses(module.id(inst)).all(|used| takes_any_constant(module, used))
    };
    // One that cannot go anyway is the best to keep.
    let mut keepers: FxHashMap<Id, Inst> = FxHashMap::default();
    let (free, fixed): (Vec<Inst>, Vec<Inst>) = constants.iter().partition(|&&inst| is_free(inst));
    for &inst in fixed.iter().chain(&free).filter(|&&inst| is_plain_constant(module, inst)) {
        keepers.entry(module.ty(inst)).or_insert(inst);
    }
    let mut edits = Vec::new();
    for &inst in free.iter().rev() {
        let comes_before_users = |&keeper: &Inst| {
            module.uses(module.id(inst)).all(|Use { inst: user, .. }| {
                module.block_of(user).is_some() || module.position(keeper) < module.position(user)
            })
        };
        let keeper = keepers.get(&module.ty(inst)).copied().filter(|&keeper| keeper != inst);
        let keeper = keeper.filter(comes_before_users).map(|keeper| module.id(keeper));
        edits.extend(keeper.map(|keeper| Change::ReplaceBy(keeper).at(inst)));
        let is_built = module.id_args(inst).next().is_some();
        if is_built && can_have_constant(module, module.ty(inst)) {
            edits.push(Change::Nullify.at(inst));
        }
    }
    edits
}

fn takes_any_constant(module: &Module, used: Use) -> bool {
    match module.op(used.inst) {
        Op::ConstantComposite | Op::SpecConstantComposite | Op::SpecConstantOp => {
            // A constant that has to keep its value holds its members to theirs.
            is_value(module, used.inst)
                && module.uses(module.id(used.inst)).all(|outer| !module.op(outer.inst).is_type())
        }
        op if op.is_type() => false,
        _ => matches!(module.demand(used), Demand::Nothing | Demand::AnyConstant),
    }
}

pub(super) fn nullify(draft: &mut Draft, constant: Inst) {
    draft.module.replace(constant, Op::ConstantNull, &[]);
}
