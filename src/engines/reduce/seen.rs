//! Edits that rest on what the interpreter saw each value hold. They leave the right results as they
//! are, so they keep a module defined and most wrong results wrong.

use rustc_hash::FxHashMap;

use super::draft::{Base, Draft};
use super::edit::{Change, Edit};
use super::values::{can_stand_for, computed};
use crate::ir::{Id, Ids, Inst, Op};

/// A composite with more parts takes more instructions to spell out than it is likely to save.
const MOST_PARTS: u32 = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sort {
    Constant,
    /// A compiler must leave it alone, as it must an input, and it takes no buffer to declare.
    Specializable,
}

/// Declares the first value that `id` held in the base.
pub(super) fn constant(draft: &mut Draft, id: Id, sort: Sort) -> Option<Id> {
    let base = draft.base;
    let (ty, seen) = (base.module.value_type(id)?, base.seen.get(&id)?);
    if !base.module.can_create_constant(ty) || base.module.part_count(ty) > MOST_PARTS {
        return None;
    }
    spell(draft, ty, &mut seen.scalars.iter().copied(), sort)
}

fn spell(
    draft: &mut Draft,
    ty: Id,
    scalars: &mut dyn Iterator<Item = u64>,
    sort: Sort,
) -> Option<Id> {
    let module = &draft.base.module;
    let (ops, args) = match module.member_count(ty) {
        Some(count) => {
            let member = |index| spell(draft, module.member_type(ty, index)?, scalars, sort);
            let members = (0..count).map(member).collect::<Option<Ids>>()?;
            ([Op::ConstantComposite, Op::SpecConstantComposite], members)
        }
        None => match (module.numeric(ty)?, scalars.next()?) {
            (scalar, 0) if scalar.is_bool() => {
                ([Op::ConstantFalse, Op::SpecConstantFalse], Ids::new())
            }
            (scalar, _) if scalar.is_bool() => {
                ([Op::ConstantTrue, Op::SpecConstantTrue], Ids::new())
            }
            (scalar, bits) => ([Op::Constant, Op::SpecConstant], scalar.encode(bits)),
        },
    };
    Some(draft.builder().intern(ops[sort as usize], ty, &args))
}

/// Makes specialization constants of values, for a bug that needs an operand which is not known.
pub(super) fn opaque_values(base: &Base) -> Vec<Edit> {
    let is_seen = |&inst: &Inst| base.seen.contains_key(&base.module.id(inst));
    computed(base).filter(is_seen).map(|inst| Change::Specialise.at(inst)).collect()
}

pub(super) fn specialise(draft: &mut Draft, inst: Inst) {
    if let Some(opaque) = constant(draft, draft.module.id(inst), Sort::Specializable) {
        draft.substitute(inst, opaque);
    }
}

/// Replaces a value by the last one before it that held the same, however it got from there to
/// here: through memory, a composite or a phi. Users come first.
pub(super) fn copies(base: &Base) -> Vec<Edit> {
    let module = &base.module;
    let (mut edits, mut last) = (Vec::new(), FxHashMap::default());
    for inst in computed(base) {
        let Some(seen) = base.seen.get(&module.id(inst)) else { continue };
        let earlier = last.insert((module.ty(inst), &seen.scalars), module.id(inst));
        let earlier = earlier.filter(|&earlier| can_stand_for(module, earlier, inst));
        edits.extend(earlier.map(|earlier| Change::ReplaceBy(earlier).at(inst)));
    }
    edits.reverse();
    edits
}
