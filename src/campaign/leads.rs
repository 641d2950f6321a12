//! Splitting a wrong result into leads: one for each value that is wrong of its own accord.
//!
//! A generated program stores each value to words of its own. So the wrong words name the wrong
//! values, and no call of the compiler is needed to cut the program down to one of them.

use rustc_hash::FxHashSet;

use super::operations::{self, Operations};
use crate::interpreter::interpret_within;
use crate::ir::operands::OpStore;
use crate::ir::{Builder, Id, Inst, Module, Numeric, Op, StorageClass, opcodes};
use crate::scene::{Inputs, Output};

/// The most instructions that are looked at for one lead.
const LARGEST_CONE: usize = 40;
/// Unlike any small number, or any that the scene puts in a buffer.
const FIRST_TAG: u64 = 0x5eed_0000;

pub(super) struct Lead {
    store: Inst,
    /// The operation that made the wrong value, by the name of its family.
    pub suspect: String,
    /// Those between the word and the nearest values that are known to be right.
    pub unproven: Operations,
    /// Those, and the ones that made their operands, as a compiler folds them together.
    pub pattern: Operations,
}

pub(super) struct Leads<'a> {
    module: &'a Module,
    result_stores: Vec<Inst>,
    wrong_stores: Vec<Inst>,
    /// In the order of the module.
    pub leads: Vec<Lead>,
}

impl<'a> Leads<'a> {
    pub(super) fn new(module: &'a Module, inputs: &Inputs, right: &Output, found: &Output) -> Self {
        let result_stores =
            Vec::from_iter(code(module).filter(|&inst| stored_word(module, inst).is_some()));
        let wrong_stores = wrong_stores(module, &result_stores, inputs, right, found);
        let right_stores = result_stores.iter().filter(|store| !wrong_stores.contains(store));
        let proven: FxHashSet<Id> =
            right_stores.flat_map(|&store| carriers(module, store)).collect();

        let mut leads = Vec::new();
        let mut spoilt = FxHashSet::default();
        for &store in &wrong_stores {
            let carriers = carriers(module, store);
            let Some(&source) = carriers.last().filter(|source| !spoilt.contains(*source)) else {
                continue;
            };
            leads.push(Lead::new(module, store, carriers, &proven));
            // After a wrong branch, anything may be wrong.
            if spoil(module, source, &mut spoilt) {
                break;
            }
        }
        Self { module, result_stores, wrong_stores, leads }
    }

    /// Modules in which only that value can be wrong, the smallest first. A compiler may treat a
    /// value otherwise once its other uses are gone.
    pub(super) fn slices(&self, lead: &Lead) -> impl Iterator<Item = Vec<u8>> {
        [&self.result_stores, &self.wrong_stores].into_iter().map(|stores| {
            let mut slice = self.module.clone();
            stores
                .iter()
                .filter(|&&store| store != lead.store)
                .for_each(|&store| slice.erase(store));
            remove_unused_values(&mut slice);
            slice.to_bytes()
        })
    }
}

fn code(module: &Module) -> impl Iterator<Item = Inst> {
    module.functions().iter().flat_map(|&function| module.body(function))
}

/// The variable or parameter that a pointer leads into.
fn root(module: &Module, mut pointer: Id) -> Id {
    while opcodes::is_access_chain(module.op_of(pointer)) || module.op_of(pointer) == Op::CopyObject
    {
        pointer = module.arg_of(pointer, 0);
    }
    pointer
}

/// The word that a store adds to the results: as it is, or as in `*p = *p * 31 + word`.
fn stored_word(module: &Module, store: Inst) -> Option<Id> {
    let (pointer, object) =
        (module.arg(store, OpStore::POINTER), module.arg(store, OpStore::OBJECT));
    let (class, _) = module.pointer_of(pointer).filter(|_| module.op(store) == Op::Store)?;
    let is_result =
        matches!(class, StorageClass::StorageBuffer | StorageClass::Uniform | StorageClass::Output)
            && module.numeric_of(object) == Some(Numeric::UINT);
    let first_operand = |id: Id, op: Op| module.def_as(id, op).map(|inst| module.arg(inst, 0));
    let accumulates =
        || first_operand(first_operand(first_operand(object, Op::IAdd)?, Op::IMul)?, Op::Load);
    match module.uses(pointer).count() {
        1 if is_result => Some(object),
        2 if is_result && accumulates() == Some(pointer) => Some(module.arg_of(object, 1)),
        _ => None,
    }
}

/// Runs a copy in which each store writes its own number, to learn which of them wrote each word.
fn wrong_stores(
    module: &Module,
    stores: &[Inst],
    inputs: &Inputs,
    right: &Output,
    found: &Output,
) -> Vec<Inst> {
    let mut tagged = module.clone();
    for (tag, &store) in (FIRST_TAG..).zip(stores) {
        let constant = Builder::on(&mut tagged).constant(Numeric::UINT, tag);
        tagged.set_arg(store, OpStore::OBJECT, constant);
    }
    let outcome = interpret_within(&tagged, inputs, right.steps.saturating_mul(2));
    let Some(tags) = outcome.output() else { return Vec::new() };
    // Several stores may add to one word, and only the last leaves its tag.
    let address = |store: Inst| module.args_of(module.arg(store, OpStore::POINTER));
    let writer = |place| stores.get(tags.bits(place).checked_sub(FIRST_TAG)? as usize).copied();
    let wrong: FxHashSet<&[u32]> =
        right.wrong_values(found).into_iter().filter_map(writer).map(address).collect();
    stores.iter().copied().filter(|&store| wrong.contains(address(store))).collect()
}

/// A stored word, the values by which it was made one, and last the value that it stands for.
fn carriers(module: &Module, store: Inst) -> Vec<Id> {
    let is_constant =
        |value: Id, operand| module.constant_bits(module.arg_of(value, operand)).is_some();
    let carried = |&value: &Id| {
        let only_carries = match module.op_of(value) {
            Op::Bitcast | Op::CompositeExtract | Op::UConvert | Op::SConvert => true,
            Op::FConvert | Op::ConvertFToS => true,
            Op::Select | Op::BitwiseOr | Op::ShiftRightLogical | Op::FAdd | Op::FMul => {
                is_constant(value, 1) && module.uses(value).count() == 1
            }
            _ => false,
        };
        only_carries.then(|| module.arg_of(value, 0))
    };
    std::iter::successors(stored_word(module, store), carried).collect()
}

impl Lead {
    fn new(module: &Module, store: Inst, carriers: Vec<Id>, proven: &FxHashSet<Id>) -> Self {
        let maker = |value: Id| {
            let inst = module.def(value)?;
            (module.block_of(inst).is_some() || module.op(inst) == Op::SpecConstantOp)
                .then_some(inst)
        };
        let names = |inst: Inst| operations::of_instruction(module, inst);
        let source = carriers.last().copied().unwrap_or_default();
        let suspect = maker(source).and_then(|inst| names(inst).into_iter().next());
        let suspect = suspect.unwrap_or_else(|| format!("Op{:?}", module.op_of(source)));

        let (mut unproven, mut pattern) = (Operations::new(), Operations::new());
        let mut cone = carriers;
        for index in 0..LARGEST_CONE {
            let Some(&value) = cone.get(index) else { break };
            let Some(inst) = maker(value) else { continue };
            unproven.extend(names(inst));
            // The arithmetic of an address is in nearly every cone.
            for (_, operand) in module.id_args(inst).filter(|_| module.op(inst) != Op::Load) {
                pattern.extend(maker(operand).into_iter().flat_map(names));
                if !proven.contains(&operand) && !cone.contains(&operand) {
                    cone.push(operand);
                }
            }
        }
        pattern.extend(unproven.iter().cloned());
        Self { store, suspect: operations::family(&suspect).to_owned(), unproven, pattern }
    }
}

/// Adds all that a wrong value may spoil, through memory and calls too. True if that is a branch.
fn spoil(module: &Module, wrong: Id, spoilt: &mut FxHashSet<Id>) -> bool {
    let mut reaches_branch = false;
    let mut pending = vec![wrong];
    while let Some(id) = pending.pop() {
        if id == 0 || !spoilt.insert(id) {
            continue;
        }
        for user in module.uses(id).map(|used| used.inst) {
            pending.push(module.id(user));
            match module.op(user) {
                Op::BranchConditional | Op::Switch => reaches_branch = true,
                Op::Store if stored_word(module, user).is_some() => {}
                Op::Store | Op::CopyMemory => pending.push(root(module, module.arg(user, 0))),
                Op::ReturnValue => {
                    pending.extend(module.function_of(user).map(|f| module.function_id(f)))
                }
                Op::FunctionCall if module.arg(user, 0) != id => {
                    let parameters =
                        module.callee(user).into_iter().flat_map(|f| module.parameters(f));
                    pending.extend(parameters.map(|parameter| module.id(parameter)));
                }
                _ => {}
            }
        }
    }
    reaches_branch
}

fn remove_unused_values(module: &mut Module) {
    let only_computes = |module: &Module, inst: Inst| {
        let op = module.op(inst);
        opcodes::is_simple(op) || op == Op::Load || module.is_pure_extended(inst)
    };
    // From the end, so that a value's users are gone before it is looked at.
    for inst in Vec::from_iter(code(module)).into_iter().rev() {
        if only_computes(module, inst) && module.uses(module.id(inst)).next().is_none() {
            module.erase(inst);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::interpreter::{Judgement, interpret, judge};
    use crate::scene::Settings;
    use crate::{GenerateOptions, Shader, generate};

    const BUGS: [(Op, Op); 2] = [(Op::FNegate, Op::CopyObject), (Op::LogicalOr, Op::LogicalAnd)];

    fn miscompiled(module: &Module, bugs: &[(Op, Op)]) -> Module {
        let mut wrong = module.clone();
        for inst in code(module) {
            if let Some(&(_, new)) = bugs.iter().find(|(old, _)| *old == module.op(inst)) {
                wrong.replace(inst, new, module.args(inst));
            }
        }
        wrong
    }

    /// The inputs, the right results and the wrong ones, if the bugs show.
    fn wrong_results(module: &Module, bugs: &[(Op, Op)]) -> Option<(Inputs, Output, Output)> {
        let inputs = Inputs::derive(module, &Default::default(), &Settings::default()).unwrap();
        let right = interpret(module, &inputs).output()?.clone();
        match judge(&right, &miscompiled(module, bugs), &inputs) {
            Judgement::Different(found, _) => Some((inputs, right, found)),
            _ => None,
        }
    }

    #[test]
    fn two_bugs_in_one_program_get_a_smaller_slice_each() {
        let tells_both_apart = |seed| {
            let program = generate(seed, &GenerateOptions::default()).unwrap();
            let module = &Module::from_bytes(&program).unwrap();
            let Some((inputs, right, found)) = wrong_results(module, &BUGS) else { return false };
            let leads = Leads::new(module, &inputs, &right, &found);
            let shown_by = |lead: &Lead| {
                let slice = leads.slices(lead).next().unwrap();
                assert!(slice.len() < program.len(), "seed {seed}");
                let slice = Shader::load(&slice).unwrap();
                BUGS.map(|bug| {
                    let is_named = lead.unproven.contains(&format!("Op{:?}", bug.0));
                    is_named && wrong_results(slice.module(), &[bug]).is_some()
                })
            };
            let shown = Vec::from_iter(leads.leads.iter().map(shown_by));
            shown.contains(&[true, false]) && shown.contains(&[false, true])
        };
        assert!((0..20_000).any(tells_both_apart));
    }
}
