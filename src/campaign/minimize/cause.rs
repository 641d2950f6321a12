//! Finding a reduced module's trigger by experiment.
//!
//! Every instruction that is left in a reduced module is needed, but many only for a side job, such
//! as to give a value that is no constant, or to carry a wrong value to the results. Which ones those
//! are is chance. The experiments take them out, so that one bug gets one trigger from any module.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::campaign::findings::{Cause, symptom};
use crate::campaign::toolchain::{Kind, Signature};
use crate::campaign::triage::{Case, OutOfBudget};
use crate::engines::trigger::edits::{
    copy_constant, hide_operands, hide_undefined, hide_value, spell_out_nulls, store_each_value,
    tame_constants, turn_abort_into_return, turn_switch_into_branch,
};
use crate::engines::trigger::{self, NEGATIVE, NULLS, Traits};
use crate::interpreter::Seen;
use crate::ir::{Id, Inst, Module, Op, opcodes};
use crate::semantics::Operation;
use crate::semantics::features::operation_named;

/// A module with more code than this is too far from minimal for experiments to pay.
const MOST_INSTRUCTIONS: usize = 150;

/// One operation can stand in for another of its row. If a failure then stays, a compiler handles both
/// in one piece of code, and the first of the row names it. A folder's wrong result goes only as far as
/// the next bar, as two operations that disagree about signs are often wrong for two reasons.
const SIBLINGS: [&str; 7] = [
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
    EXTENDED,
];
/// These stand in for any extended instruction.
const EXTENDED: &str = "Sin | Log | Pow | SMin UMin SMax UMax SClamp UClamp | FMin FMax FClamp";
/// A pass that does not fold follows lanes and members through all of these alike.
const COMPOSITES: [&str; 4] =
    ["OpCompositeConstruct", "OpCompositeExtract", "OpCompositeInsert", "OpVectorShuffle"];
/// Any branch brings these along, so they tell only where no other control flow does.
const SIDE_EFFECTS_OF_FLOW: [&str; 2] = ["OpPhi", "OpSelectionMerge"];

/// These are -1 and 3 as integers, and 2.5 as a float.
const OTHER_VALUES: [u64; 3] = [u64::MAX, 3, 0x4020_0000];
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

    /// Compilers drop the stores of undefined values, on which the other experiments rely.
    fn define_operands(&mut self) -> Result<()> {
        for inst in Vec::from_iter(trigger::code(&self.module)) {
            let mut edited = self.module.clone();
            let undefined = edited.id_args(inst).filter(|&(_, id)| edited.op_of(id) == Op::Undef);
            let undefined = Vec::from_iter(undefined.map(|(index, _)| index));
            let is_plain = edited.block_of(inst).is_some() && edited.op(inst) != Op::Phi;
            if !undefined.is_empty() && is_plain && !opcodes::is_terminator(edited.op(inst)) {
                hide_undefined(&mut edited, inst, &undefined);
                self.takes(edited)?;
            }
        }
        Ok(())
    }

    /// A validator complains of a bad value's first user, and which one that is is chance. From here
    /// on it is a store.
    fn settle_symptom(&mut self) -> Result<()> {
        if self.signature.kind == Kind::InvalidOutput {
            let mut edited = self.module.clone();
            store_each_value(&mut edited);
            if let Some(signature) = self.failure_of(&edited)? {
                (self.module, self.signature) = (edited, signature);
            }
        }
        Ok(())
    }

    /// A value that differs between invocations may show a bug in only some of them.
    fn takes_any_value(&mut self, inst: Inst, values: &FxHashMap<Id, Seen>) -> Result<bool> {
        let (id, mut tried) = (self.module.id(inst), vec![values.clone()]);
        if let Some(Seen { scalars, is_constant: false }) = values.get(&id) {
            let other = |bits| Seen { scalars: vec![bits; scalars.len()], is_constant: true };
            tried.extend(OTHER_VALUES.map(|bits| FxHashMap::from_iter([(id, other(bits))])));
        }
        for values in tried {
            let mut hidden = self.module.clone();
            if hide_value(&mut hidden, inst, &values).is_some() && self.takes(hidden)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Takes out each value for which any other would do. Gives the copies that it has put in.
    fn drop_providers(&mut self) -> Result<Vec<Inst>> {
        let (values, mut copies) = (self.case.values_in(&self.module), Vec::new());
        for inst in Vec::from_iter(trigger::code(&self.module)).into_iter().rev() {
            if self.takes_any_value(inst, &values)? {
                continue;
            }
            let mut copied = self.module.clone();
            if turn_switch_into_branch(&mut copied, inst)
                .or_else(|| turn_abort_into_return(&mut copied, inst))
                .is_some()
            {
                self.takes(copied)?;
                continue;
            }
            // The bug may need some instruction here, and not care which.
            if !trigger::operations_of(&copied, inst).is_empty()
                && let Some(copy) = copy_constant(&mut copied, inst, &values)
                && self.takes(copied)?
            {
                copies.push(copy);
            }
        }
        Ok(copies)
    }

    /// The instructions that only hand on what an earlier one has made.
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
            if self.takes(edited)? && !self.is_wrong_by_itself(inst)? {
                carriers.insert(inst);
            }
        }
        Ok(carriers)
    }

    /// An operation may be miscompiled wherever its operands come from. Then no similar one will do.
    fn is_wrong_by_itself(&self, inst: Inst) -> Result<bool> {
        let name = Operation::of(&self.module, inst).to_string();
        let row = SIBLINGS.into_iter().find(|row| row.split(' ').any(|other| other == name));
        let Some(row) = row.filter(|_| self.signature.kind.is_wrong_code()) else {
            return Ok(false);
        };
        for sibling in row.split(' ').filter(|&other| other != name) {
            for edited in with_operation(&self.module, inst, sibling) {
                if self.still_fails(&edited)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// The sorts of constant without which the failure goes.
    fn needed_constants(&mut self) -> Result<Vec<&'static str>> {
        let mut needed = Vec::new();
        for sort in NULLS {
            if let Some(edited) = spell_out_nulls(&self.module, sort)
                && !self.takes(edited)?
            {
                needed.push(sort);
            }
        }
        if !self.signature.kind.is_wrong_code() {
            return Ok(needed);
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

    /// The operations that can take the place of an instruction's own, and its own. The first names them.
    fn stand_ins(&mut self, inst: Inst, name: &str, has_bars: bool) -> Result<Vec<String>> {
        let module = &self.module.clone();
        let is_extended = module.glsl_op(inst).is_some();
        let has_name = |row: &&str| row.split(' ').any(|other| other == name);
        let families = SIBLINGS.iter().flat_map(|row| row.split(" | "));
        let family = families.into_iter().find(has_name).unwrap_or(name);
        let row = match SIBLINGS.into_iter().find(has_name) {
            _ if has_bars => family,
            _ if is_extended => EXTENDED,
            row => row.unwrap_or(name),
        };
        let mut failing = Vec::new();
        for sibling in row.split(' ').filter(|&other| other != name && other != "|") {
            for edited in with_operation(module, inst, sibling) {
                if self.still_fails(&edited)? {
                    // The first one needs the least of its operands.
                    if failing.is_empty() && !has_bars {
                        self.module = edited;
                    }
                    failing.push(sibling);
                    break;
                }
            }
        }
        let first = match failing.is_empty() {
            // One function mostly serves all of these, though the operands may suit only one.
            true if is_extended => family.split(' ').next(),
            true => None,
            false => row.split(' ').next(),
        };
        let names = first.into_iter().chain([name]).chain(failing);
        Ok(names.map(str::to_owned).collect())
    }

    /// The lowest bit of a mask asks for something, and the next one for its opposite.
    fn takes_opposite_hint(&mut self, inst: Inst, index: usize) -> Result<bool> {
        let (mut edited, mask) = (self.module.clone(), self.module.arg(inst, index));
        edited.set_arg(inst, index, mask ^ 0b11);
        Ok(mask & 0b11 != 0 && self.still_fails(&edited)?)
    }
}

/// The ways to put another operation in the place of an instruction's own.
fn with_operation(module: &Module, inst: Inst, name: &str) -> Vec<Module> {
    let (op, args) = (module.op(inst), module.args(inst));
    let (op, lists) = match (operation_named(name), op) {
        (Some(Operation::Core(new)), Op::SpecConstantOp) => {
            (op, vec![[&[new as u32], &args[1..]].concat()])
        }
        (Some(Operation::Core(new)), _) => (new, vec![args.to_vec()]),
        (Some(Operation::Glsl(new)), Op::ExtInst) => {
            // The verifier refuses the lists that have the wrong length for it.
            let (first, last) = (args[2], args[args.len() - 1]);
            let second = args.get(3).copied().unwrap_or(first);
            let lists = [
                &[first][..],
                &[first, second],
                &[first, last],
                &[second, last],
                &[first, second, last],
            ];
            let lists =
                BTreeSet::from_iter(lists.map(|list| [&[args[0], new as u32], list].concat()));
            (op, Vec::from_iter(lists))
        }
        _ => return Vec::new(),
    };
    let edit = |list: &Vec<u32>| {
        let mut edited = module.clone();
        if op == module.op(inst) {
            edited.set_args(inst, list);
        } else {
            edited.replace(inst, op, list);
        }
        edited
    };
    lists.iter().map(edit).collect()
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
    let counting = trigger::code(reduced).filter(|&inst| only_counts_iterations(reduced, inst));
    let mut ignored = FxHashSet::from_iter(counting);
    let is_small = trigger::code(reduced).count() <= MOST_INSTRUCTIONS;
    if is_small {
        subject.define_operands()?;
        subject.settle_symptom()?;
        ignored.extend(subject.drop_providers()?);
        ignored.extend(subject.find_carriers(reduced.bound())?);
    }
    let needed = needed_operations(&subject.module, &ignored, cause);

    let is_by_shape = cause.pass.is_some() && !cause.is_in_folder;
    let has_bars = case.signature.kind.is_wrong_code() && !is_by_shape;
    let mut parts = Vec::new();
    for (inst, name) in &needed {
        let hint = trigger::hint_operand(reduced.op(*inst)).filter(|_| !name.starts_with("Op"));
        parts.push(match hint {
            Some(index) if subject.takes_opposite_hint(*inst, index)? => {
                let plain = name.trim_start_matches("Dont");
                vec![plain.to_owned(), format!("Dont{plain}")]
            }
            _ if is_by_shape && COMPOSITES.contains(&name.as_str()) => {
                COMPOSITES.map(str::to_owned).into()
            }
            None if is_small && name != "OpSpecConstantOp" => {
                subject.stand_ins(*inst, name, has_bars)?
            }
            _ => vec![name.clone()],
        });
    }
    let constants = if is_small { subject.needed_constants()? } else { Vec::new() };
    let needs_null = constants.iter().any(|sort| NULLS.contains(sort));
    if needs_null {
        // The bug is then where constants are read, and not in each operation that gets there.
        let is_assertion = case.signature.kind == Kind::Crash && !case.signature.vague;
        parts.retain(|stand_ins| stand_ins.len() == 1 && !is_assertion);
    }
    let mut words = Traits::from_iter(needed.into_iter().map(|(_, name)| name));
    let features = trigger::needless_features(reduced);
    parts.extend(features.iter().map(|name| vec![name.clone()]));
    words.extend(features);
    // With a pass and a null constant to go by, the declarations would only add what is chance.
    // So would they to a message about source text, as the compiler has never seen them.
    let is_about_text = !case.signature.vague && case.target.reads_helpers_text();
    if words.is_empty() && !(needs_null && cause.pass.is_some()) && !is_about_text {
        words = telling_declarations(case, reduced, cause)?;
        parts.extend(words.iter().map(|name| vec![name.clone()]));
    }
    parts.extend(constants.iter().map(|&name| vec![name.to_owned()]));

    for part in parts {
        cause.trigger.entry(part[0].clone()).or_default().extend(part);
    }
    let first_symptom = std::mem::replace(&mut cause.symptom, symptom(&subject.signature));
    cause.other_symptoms.insert(first_symptom);
    let words = [Vec::from_iter(words).join(", "), constants.join(" and ")];
    Ok(Vec::from_iter(words.into_iter().filter(|it| !it.is_empty())).join(" with "))
}

fn needed_operations(
    module: &Module,
    ignored: &FxHashSet<Inst>,
    cause: &Cause,
) -> Vec<(Inst, String)> {
    let named =
        |inst| trigger::operations_of(module, inst).into_iter().map(move |name| (inst, name));
    let code = trigger::code(module).filter(|inst| !ignored.contains(inst));
    let (mut flow, values): (Vec<_>, Vec<_>) = code.flat_map(named).partition(|&(inst, _)| {
        let op = module.op(inst);
        trigger::hint_operand(op).is_some()
            || opcodes::is_terminator(op)
            || matches!(op, Op::Phi | Op::FunctionCall)
    });
    // A folder looks at values, and control flow only brings them to it.
    if cause.is_in_folder && !values.is_empty() {
        return values;
    }
    let is_telling = |(_, name): &(Inst, String)| !SIDE_EFFECTS_OF_FLOW.contains(&name.as_str());
    if flow.iter().any(is_telling) {
        flow.retain(is_telling);
    }
    [flow, values].concat()
}

/// What stands in for a trigger where no operation tells.
fn telling_declarations(case: &Case, reduced: &Module, cause: &Cause) -> Result<Traits> {
    // An assertion and its pass say more than the declarations, many of which are there by chance.
    if case.signature.kind == Kind::Crash && !case.signature.vague && cause.pass.is_some() {
        return Ok(Traits::new());
    }
    let features = trigger::telling_features(reduced);
    if !features.is_empty() {
        return Ok(features);
    }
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
