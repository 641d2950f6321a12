//! Making a set of edits, and measuring the result.

use super::draft::{Base, Draft};
use super::edit::{Change, Edit, Reach};
use super::{calls, flow, memory, mend, reshape, seen, sweep, values};
use crate::ir::opcodes::is_variable;
use crate::ir::{Inst, Module, Op, Owner};

/// Every accepted module is smaller than the last in this order, so a reduction ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Size {
    /// Code counts double, so that a value may give way to a new constant or variable.
    instructions: usize,
    words: usize,
    literals: u64,
}

impl Size {
    pub(super) fn of(module: &Module) -> Self {
        let mut size = Self::default();
        module.for_each_inst(|inst| {
            let is_code = module.function_of(inst).is_some() && !is_variable(module.op(inst));
            let words = module.args(inst).iter().enumerate();
            let literals = words.filter(|&(index, _)| !module.is_id_arg(inst, index));
            size.instructions += 1 + usize::from(is_code);
            size.words += module.args(inst).len();
            size.literals += literals.map(|(_, &word)| u64::from(word)).sum::<u64>();
        });
        size
    }
}

/// `None` if an instruction that we cannot decode may have lost an operand.
pub(super) fn edited<'a>(
    base: &Base,
    edits: impl IntoIterator<Item = &'a Edit>,
    reach: Reach,
) -> Option<Module> {
    let mut draft = Draft::new(base);
    for edit in edits {
        if edit.is_possible(&draft.module) {
            apply(&mut draft, edit);
        }
    }
    flow::drop_cases(&mut draft);
    reshape::reshape(&mut draft);
    mend::mend(&mut draft);
    let mut module = draft.module;
    if reach == Reach::Deep {
        sweep::sweep(&mut module, &base.unused.iter().copied().collect());
    }
    let is_lost = |id| base.module.def(id).is_some() && module.def(id).is_none();
    let unknown = module.all_insts().into_iter().filter(|&inst| module.is_unknown(inst));
    let mut hidden_operands = unknown.flat_map(|inst| module.args(inst)[1..].to_vec());
    (!hidden_operands.any(is_lost)).then_some(module)
}

fn apply(draft: &mut Draft, &Edit { at, ref change }: &Edit) {
    match *change {
        Change::Delete => delete(draft, at),
        Change::ReplaceBy(new) => values::replace_by(draft, at, new),
        Change::Undefine => values::undefine(draft, at),
        Change::Specialise => seen::specialise(draft, at),
        Change::Nullify => values::nullify(draft, at),
        Change::Localise => memory::localise(draft, at),
        Change::ExtractFrom(whole) => memory::extract_from(draft, at, whole),
        Change::SetOperands(ref args) => draft.module.set_args(at, args),
        Change::Ungroup => draft.module.ungroup(at),
        Change::Jump(target) => flow::jump(draft, at, target),
        Change::DropCase(label) => _ = draft.dropped_cases.entry(at).or_default().insert(label),
        Change::Unloop => flow::unloop(draft, at),
        Change::Join => flow::join(draft, at),
        Change::Bypass => flow::bypass(draft, at),
        Change::Inline => calls::inline(draft, at),
        Change::DropParameter => calls::drop_parameter(draft, at),
        Change::DropResult => calls::drop_result(draft, at),
        Change::DropMember(member) => reshape::drop_member(draft, at, member),
        Change::Unwrap(member) => reshape::unwrap(draft, at, member),
        Change::MergeInto(ty) => reshape::merge(draft, at, ty),
    }
}

fn delete(draft: &mut Draft, inst: Inst) {
    match (draft.module.op(inst), draft.module.owner(inst)) {
        (Op::EntryPoint, _) => calls::delete_entry_point(draft, inst),
        (Op::Function, Owner::Header(function)) => draft.module.erase_functions(&[function]),
        (Op::Label, Owner::Block(block)) => {
            draft.released.insert(inst);
            draft.reroute(block);
        }
        (_, Owner::Attached) => _ = draft.released.insert(inst),
        _ => draft.erase(inst),
    }
}
