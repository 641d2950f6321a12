//! Finding a reduced module's trigger by experiment.
//!
//! Every instruction that is left in a reduced module is needed, but many only for a side job, such
//! as to give a value that is no constant, or to carry a wrong value to the results. Which ones those
//! are is chance. The experiments take them out, so that one bug gets one trigger from any module.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use rustc_hash::FxHashSet;

use crate::campaign::findings::{Cause, symptom};
use crate::campaign::toolchain::{Signature, operation_named};
use crate::campaign::triage::trigger::{self, NEGATIVE, NULL, Traits};
use crate::campaign::triage::{
    Case, OutOfBudget, hide_operands, hide_value, spell_out_nulls, tame_constants,
};
use crate::ir::{Id, Inst, Module, Op, opcodes};
use crate::semantics::Operation;

/// A module with more code than this is too far from minimal for experiments to pay.
const MOST_INSTRUCTIONS: usize = 150;

/// One operation can stand in for another of its row. If a failure then stays, a compiler handles
/// both in one piece of code. A wrong result goes only as far as the next bar, as two operations
/// that disagree about signs are often wrong for two reasons.
const SIBLINGS: [&str; 8] = [
    "OpIAdd OpISub OpIMul OpBitwiseOr OpBitwiseXor OpBitwiseAnd OpShiftLeftLogical \
     OpShiftRightLogical OpShiftRightArithmetic | OpSDiv OpSRem OpSMod | OpUDiv OpUMod",
    "OpFAdd OpFSub OpFMul OpFDiv OpFRem OpFMod",
    "OpIEqual OpINotEqual OpULessThan OpULessThanEqual OpUGreaterThan OpUGreaterThanEqual \
     OpSLessThan OpSLessThanEqual OpSGreaterThan OpSGreaterThanEqual",
    "OpFOrdEqual OpFOrdNotEqual OpFOrdLessThan OpFOrdLessThanEqual OpFOrdGreaterThan \
     OpFOrdGreaterThanEqual OpFUnordEqual OpFUnordNotEqual OpFUnordLessThan \
     OpFUnordLessThanEqual OpFUnordGreaterThan OpFUnordGreaterThanEqual",
    "OpLogicalEqual OpLogicalNotEqual OpLogicalOr OpLogicalAnd",
    "OpSNegate OpNot",
    "SMin SMax SClamp | UMin UMax UClamp",
    "FMin FMax NMin NMax FClamp NClamp",
];

/// A failure that needs no negative constant may still need the constants in some order.
const SMALL_VALUES: [fn(i64) -> u64; 4] =
    [|it| it.unsigned_abs() % 128, |it| it as u64 % 128, |_| 1, |_| 2];

/// A module that still fails, and takes each edit under which it goes on failing.
struct Subject<'a> {
    case: &'a Case<'a>,
    module: Module,
    signature: Signature,
}

impl Subject<'_> {
    fn failure_of(&self, edited: &Module) -> Result<Option<Signature>> {
        ensure!(!self.case.budget.is_overdue(), OutOfBudget);
        Ok(self.case.experiment(edited)?.flatten().map(|failure| failure.signature))
    }

    /// Whether it fails as it does now. Another message may come from another bug.
    fn still_fails(&self, edited: &Module) -> Result<bool> {
        let is_same =
            |it: Signature| self.signature.covers(&it) || symptom(&it) == symptom(&self.signature);
        Ok(self.failure_of(edited)?.is_some_and(is_same))
    }

    fn takes(&mut self, edited: Module) -> Result<bool> {
        let fails = self.still_fails(&edited)?;
        if fails {
            self.module = edited;
        }
        Ok(fails)
    }

    /// Takes out each value for which any other would do that the compiler cannot see.
    fn drop_providers(&mut self) -> Result<()> {
        let values = self.case.values_in(&self.module);
        for inst in Vec::from_iter(trigger::code(&self.module)).into_iter().rev() {
            let mut edited = self.module.clone();
            if hide_value(&mut edited, inst, &values).is_some() {
                self.takes(edited)?;
            }
        }
        Ok(())
    }

    /// The instructions that only hand on what an earlier one has made. Each now takes that from
    /// memory, so a validator complains of a store, whichever instruction it was.
    fn find_carriers(&mut self, first_new_id: Id) -> Result<FxHashSet<Inst>> {
        let mut carriers = FxHashSet::default();
        for inst in Vec::from_iter(trigger::code(&self.module)) {
            let module = &self.module;
            let op = module.op(inst);
            let is_made = |id: Id| {
                let maker = module.def(id).filter(|_| id < first_new_id);
                maker.is_some_and(|it| {
                    module.block_of(it).is_some() || module.op(it) == Op::SpecConstantOp
                }) && module.can_create_constant(module.type_of(id))
            };
            let operands = Vec::from_iter(module.id_args(inst));
            let is_value = module.id(inst) != 0 && module.block_of(inst).is_some();
            if !is_value
                || matches!(op, Op::Phi | Op::FunctionCall)
                || !operands.iter().any(|&(_, id)| is_made(id))
            {
                continue;
            }
            // An index into a structure, for one, must stay a constant.
            let hides_constants = Operation::of(module, inst).is_computed();
            let is_hidden = |&&(_, id): &&(usize, Id)| {
                is_made(id) || hides_constants && module.op_of(id).is_constant()
            };
            let indices =
                Vec::from_iter(operands.iter().filter(is_hidden).map(|&(index, _)| index));
            let mut edited = module.clone();
            hide_operands(&mut edited, inst, &indices);
            if let Some(signature) = self.failure_of(&edited)? {
                carriers.insert(inst);
                self.module = edited;
                if !self.signature.covers(&signature) {
                    self.signature = signature;
                }
            }
        }
        Ok(carriers)
    }

    /// The sorts of constant without which the failure goes.
    fn needed_constants(&mut self) -> Result<Vec<&'static str>> {
        let mut needed = Vec::new();
        if let Some(edited) = spell_out_nulls(&self.module)
            && !self.takes(edited)?
        {
            needed.push(NULL);
        }
        for small in SMALL_VALUES {
            let Some(edited) = tame_constants(&self.module, small) else { return Ok(needed) };
            if self.takes(edited)? {
                return Ok(needed);
            }
        }
        needed.push(NEGATIVE);
        Ok(needed)
    }

    /// The names with which an instruction fails too, its own among them, in the order of their row.
    fn stand_ins(&self, inst: Inst, name: &str) -> Result<Vec<String>> {
        let module = &self.module;
        let mut failing = Vec::new();
        for (sibling, edits) in siblings(module, inst, name, self.signature.kind.is_wrong_code()) {
            let mut fails = sibling == name;
            for edited in edits {
                fails = fails || self.still_fails(&edited)?;
            }
            failing.extend(fails.then(|| sibling.to_owned()));
        }
        Ok(if failing.is_empty() { vec![name.to_owned()] } else { failing })
    }
}

/// Each sibling of one of an instruction's traits, with the ways to put it in that one's place.
fn siblings(
    module: &Module,
    inst: Inst,
    name: &str,
    is_wrong_code: bool,
) -> Vec<(&'static str, Vec<Module>)> {
    let with = |op: Op, args: &[u32]| {
        let mut edited = module.clone();
        match op == module.op(inst) {
            true => edited.set_args(inst, args),
            false => _ = edited.replace(inst, op, args),
        }
        edited
    };
    let (op, args) = (module.op(inst), module.args(inst));
    // The lowest bit of a mask asks for something, and the next one for its opposite.
    if let Some(index) = trigger::hint_operand(op) {
        let Some(&hint) =
            ["Inline", "Flatten", "Unroll"].get(index).filter(|it| name == format!("Dont{it}"))
        else {
            return Vec::new();
        };
        let mut args = args.to_vec();
        args[index] ^= 0b11;
        let opposite = ["DontInline", "DontFlatten", "DontUnroll"][index];
        return vec![(hint, vec![with(op, &args)]), (opposite, Vec::new())];
    }
    let rows = SIBLINGS.iter().flat_map(|row| row.split(move |c| c == '|' && is_wrong_code));
    let row =
        rows.into_iter().find(|row| row.split(' ').any(|other| other == name)).unwrap_or_default();
    let edits = |sibling: &'static str| {
        let edits = match (operation_named(sibling)?, op) {
            (Operation::Core(new), Op::SpecConstantOp) => {
                vec![with(op, &[&[new as u32], &args[1..]].concat())]
            }
            (Operation::Core(new), _) => vec![with(new, args)],
            (Operation::Glsl(new), _) => {
                let (start, operands) = (&[args[0], new as u32][..], &args[2..]);
                let lists = match (sibling.ends_with("Clamp"), operands) {
                    (false, &[x, low, high]) => vec![vec![x, low], vec![x, high], vec![low, high]],
                    (true, &[x, y]) => vec![vec![x, x, y], vec![x, y, y]],
                    _ => vec![operands.to_vec()],
                };
                lists.iter().map(|list| with(op, &[start, list].concat())).collect()
            }
        };
        Some((sibling, edits))
    };
    row.split(' ').filter_map(edits).collect()
}

/// Any loop has a step and a test, and which operations they use is chance.
fn only_counts_iterations(module: &Module, inst: Inst) -> bool {
    let is_counter = |inst: Inst| {
        module.op(inst) == Op::Phi
            && module.block_of(inst).is_some_and(|block| module.is_loop_header(block))
    };
    let users = |inst: Inst| module.uses(module.id(inst)).map(|used| used.inst);
    let is_step =
        |inst: Inst| matches!(module.op(inst), Op::IAdd | Op::ISub) && users(inst).any(is_counter);
    let is_test = || {
        let mut operands = module.id_args(inst).filter_map(|(_, id)| module.def(id));
        opcodes::is_integer_comparison(module.op(inst))
            && users(inst).any(|user| module.op(user) == Op::BranchConditional)
            && operands.any(|operand| is_counter(operand) || is_step(operand))
    };
    is_step(inst) || is_test()
}

/// Fills in the trigger of `cause`, and gives it in words as `reduced` has it.
pub(super) fn find_trigger(case: &Case, reduced: &Module, cause: &mut Cause) -> Result<String> {
    let mut subject = Subject { case, module: reduced.clone(), signature: case.signature.clone() };
    let is_small = trigger::code(reduced).count() <= MOST_INSTRUCTIONS;
    let mut ignored = FxHashSet::from_iter(
        trigger::code(reduced).filter(|&it| only_counts_iterations(reduced, it)),
    );
    let mut constants = Vec::new();
    if is_small {
        subject.drop_providers()?;
        ignored.extend(subject.find_carriers(reduced.bound())?);
        constants = subject.needed_constants()?;
    }
    let module = &subject.module;
    let mut needed = Vec::from_iter(trigger::code(module).filter(|inst| !ignored.contains(inst)));
    // A folder looks at values, and control flow only brings them to it.
    let is_flow = |&inst: &Inst| {
        let op = module.op(inst);
        trigger::hint_operand(op).is_some()
            || opcodes::is_terminator(op)
            || matches!(op, Op::Phi | Op::FunctionCall)
    };
    if cause.is_in_folder
        && needed.iter().any(|it| !is_flow(it) && !trigger::operations_of(module, *it).is_empty())
    {
        needed.retain(|inst| !is_flow(inst));
    }

    let (mut parts, mut words) = (BTreeMap::<String, Traits>::new(), Traits::new());
    for inst in needed {
        for name in trigger::operations_of(module, inst) {
            let stand_ins =
                if is_small { subject.stand_ins(inst, &name)? } else { vec![name.clone()] };
            // If a null constant upsets several operations, the bug is not in any of them.
            if stand_ins.len() == 1 || !constants.contains(&NULL) {
                parts.entry(stand_ins[0].clone()).or_default().extend(stand_ins);
            }
            words.insert(name);
        }
    }
    if words.is_empty() {
        words = telling_declarations(case, reduced)?;
        parts.extend(words.iter().map(|name| (name.clone(), Traits::from([name.clone()]))));
    }
    parts.extend(constants.iter().map(|&name| (name.to_owned(), Traits::from([name.to_owned()]))));

    cause.trigger = parts;
    let first_symptom = std::mem::replace(&mut cause.symptom, symptom(&subject.signature));
    cause.other_symptoms.insert(first_symptom);
    let words = [Vec::from_iter(words).join(", "), constants.join(" and ")];
    Ok(Vec::from_iter(words.into_iter().filter(|it| !it.is_empty())).join(" with "))
}

fn telling_declarations(case: &Case, reduced: &Module) -> Result<Traits> {
    let mut all = trigger::declarations(reduced);
    if case.signature.kind.is_wrong_code() {
        // Any wrong result needs a place to be stored, and which one is chance.
        let places = ["OpTypeStruct", "OpTypePointer", "OpTypeInt", "OpTypeRuntimeArray"];
        all.retain(|it| it == "OpLoad" || it.starts_with("OpType") && !places.contains(&&**it));
    } else if case.target.fails_on_anything(&case.signature)? {
        all.clear();
    }
    Ok(all)
}
