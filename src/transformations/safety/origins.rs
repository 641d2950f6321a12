//! Following a value back to what it was computed from, through variables too.

use smallvec::SmallVec;

use crate::ir::operands::{OpCopyMemory, OpStore};
use crate::ir::{Id, Inst, Module, Op};

/// How many values a search visits before it gives up.
pub(super) const FUEL: usize = 24;

pub(super) type Values = SmallVec<[Id; FUEL]>;

/// Whether a property holds for all of `values`. It holds at once for an id that `is_settled`, and
/// else if `follow` accepts its definition and it holds for the inputs that `follow` adds.
pub(super) fn holds_throughout(
    m: &Module,
    mut values: Values,
    is_settled: impl Fn(Id) -> bool,
    follow: impl Fn(Inst, &mut Values) -> bool,
) -> bool {
    values.retain(|id| !is_settled(*id));
    // `values` doubles as the set of those already seen.
    let mut done = 0;
    while let Some(&id) = values.get(done) {
        done += 1;
        let mut inputs = Values::new();
        if values.len() > FUEL || !m.def(id).is_some_and(|def| follow(def, &mut inputs)) {
            return false;
        }
        for input in inputs {
            if !is_settled(input) && !values.contains(&input) {
                values.push(input);
            }
        }
    }
    true
}

/// Adds the operands of `inst` that are data, not pointers, handles or labels. Returns whether
/// there are few enough to follow.
pub(super) fn add_operands(m: &Module, inst: Inst, inputs: &mut Values) -> bool {
    let mut data = m.id_args(inst).map(|(_, id)| id).filter(|&id| m.is_value_type(m.type_of(id)));
    inputs.extend(data.by_ref().take(FUEL));
    data.next().is_none()
}

/// Adds all that a Function or Private variable may hold. Returns whether we saw every write, and
/// one of them comes before `at`.
pub(super) fn add_contents(m: &Module, variable: Id, at: Inst, inputs: &mut Values) -> bool {
    // We cannot see what else writes the memory behind a parameter or a variable pointer.
    if m.op_of(variable) != Op::Variable {
        return false;
    }
    let initialiser = m.initialiser(variable);
    inputs.extend(initialiser);
    let mut is_set = initialiser.is_some();
    for (count, used) in m.uses(variable).enumerate() {
        match (m.op(used.inst), used.index) {
            _ if count >= FUEL => return false,
            (Op::Load, _) | (Op::CopyMemory, OpCopyMemory::SOURCE) => {}
            (Op::Store, OpStore::POINTER) => {
                inputs.push(m.arg(used.inst, OpStore::OBJECT));
                is_set |= runs_before(m, used.inst, at);
            }
            // Any other use may write it, in ways that we do not follow.
            _ => return false,
        }
    }
    is_set
}

/// Whether the result is made of the bits of its operands, which no device may alter.
pub(super) fn only_moves(op: Op) -> bool {
    use Op::*;
    matches!(op, CopyObject | CopyLogical | Phi | Select | Transpose | VectorShuffle)
        || matches!(op, CompositeConstruct | CompositeExtract | CompositeInsert)
        || matches!(op, VectorExtractDynamic | VectorInsertDynamic | ConstantComposite)
}

/// Whether `first` runs before `then` on every path to `then`.
fn runs_before(m: &Module, first: Inst, then: Inst) -> bool {
    match (m.block_of(first), m.block_of(then)) {
        (Some(a), Some(b)) if a == b => m.position(first) < m.position(then),
        (Some(a), Some(b)) => m.dominates(a, b),
        _ => false,
    }
}
