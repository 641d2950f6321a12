//! Reducing the function that a step adds, for the shrinker. The step is recorded again from the
//! result, so an edit may change only the function, and may declare nothing.

use super::draft::{Base, StandIns};
use super::edit::{Change, Edit, Reach};
use super::search::{Admit, Judge, Offer, Refusals, Search};
use super::sweep::is_value;
use super::{declarations, flow, values};
use crate::engines::verdicts::Halt;
use crate::ir::{Id, Module, Op, Section};

/// A module that has one function with a body, and the declarations that it may use.
pub(crate) struct Sketch<'a> {
    pub module: Module,
    /// If so, it may lose code, but no computation may get another operand.
    pub may_run: bool,
    /// Whether a constant takes a step to declare.
    pub is_costly: &'a dyn Fn(Id) -> bool,
}

type List<'a> = &'a dyn Fn(&Base) -> Vec<Edit>;

/// Tries each sort of edit once. Returns whether the function became smaller.
pub(crate) fn reduce_function<C>(
    Sketch { module, may_run, is_costly }: Sketch,
    admit: Admit<C>,
    offer: Offer<C>,
) -> Result<bool, Halt> {
    let stand_ins = if may_run { StandIns::OnlyForTerminators } else { StandIns::OnlyDeclared };
    let mut judge = Judge { base: Base::new(module, stand_ins, false), admit, offer };
    let plainer_operands = |base: &Base| match may_run {
        true => Vec::new(),
        false => [values::shortcuts(base), cheaper_constants(base, is_costly)].concat(),
    };
    let lists: [List; 4] = [
        &|base| [flow::skips(base), flow::choices(base)].concat(),
        &deletions,
        &|base| [plainer_operands(base), initialisers(base, may_run)].concat(),
        &flow::joins,
    ];
    let mut has_gained = false;
    for list in lists {
        let edits = list(&judge.base);
        // Later steps may name any value, so none goes unless an edit says so.
        let search = Search::new(edits.clone(), Reach::Shallow, edits.len(), usize::MAX);
        has_gained |= search.run(&mut judge, &mut Refusals::default())?;
    }
    Ok(has_gained)
}

/// Users come before what they use.
fn deletions(base: &Base) -> Vec<Edit> {
    let computed = base.code().filter(|&inst| is_value(&base.module, inst));
    let mut edits = values::statements(base);
    edits.extend(computed.map(|inst| Change::Delete.at(inst)));
    edits.sort_by_key(|edit| std::cmp::Reverse(edit.at));
    edits
}

fn cheaper_constants(base: &Base, is_costly: &dyn Fn(Id) -> bool) -> Vec<Edit> {
    let module = &base.module;
    let edit = |inst| {
        let (id, &first) = (module.id(inst), base.constants.get(&module.ty(inst))?);
        let pays = module.op(inst).is_constant() && is_costly(id) && id != first;
        pays.then(|| Change::ReplaceBy(first).at(inst))
    };
    module.section(Section::Globals).filter_map(edit).collect()
}

fn initialisers(base: &Base, may_run: bool) -> Vec<Edit> {
    let is_local_variable = |edit: &Edit| {
        base.module.op(edit.at) == Op::Variable && base.module.block_of(edit.at).is_some()
    };
    declarations::operands(base)
        .into_iter()
        .filter(|edit| !may_run && is_local_variable(edit))
        .collect()
}
