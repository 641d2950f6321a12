//! The traits of a module that a trigger is made of, and their cures.
//!
//! A trait is an operation such as `OpIAdd` or `SMin`, a hint such as `Unroll`, a sort of constant,
//! or a declaration such as `OpTypeBool`.

pub(crate) mod edits;

use std::collections::BTreeSet;

use rspirv::binary::Disassemble as _;
use rustc_hash::FxHashMap;
use spirv::{ExecutionMode, FunctionControl, LoopControl, SelectionControl};

use crate::interpreter::Seen;
use crate::invent::Habit;
use crate::ir::{Capability, Decoration, ExecutionModel, Id, Inst, Module, Op, Section, opcodes};
use crate::proto::Transformation;
use crate::semantics::features::operation_named;
use crate::semantics::{Operation, named_features};
use edits::{hide_value, is_negative, sort_of_null, spell_out_nulls, without_feature};

pub(crate) type Traits = BTreeSet<String>;

/// Compilers have other code for the nulls of each of these. The first is for all other types.
pub(crate) const NULLS: [&str; 3] = ["a null constant", "a null array", "a null struct"];
/// Its top bit is set, whatever its type says of signs.
pub(crate) const NEGATIVE: &str = "a negative constant";

/// These kinds mostly prepare the ground for others, and so say little about a bug.
const ENABLERS: [&str; 11] = [
    "AddType",
    "AddConstant",
    "AddGlobalUndef",
    "AddGlobalVariable",
    "AddLocalVariable",
    "AddEarlyTerminatorWrapper",
    "AddLoopPreheader",
    "ComputeDataSynonymFactClosure",
    "RecordSynonymousConstants",
    "ReplaceIdWithSynonym",
    "SplitBlock",
];

pub(crate) fn telling_kinds(steps: &[Transformation]) -> Traits {
    let is_telling = |kind: &&str| !ENABLERS.iter().any(|enabler| kind.starts_with(enabler));
    steps.iter().map(Transformation::kind_name).filter(is_telling).map(str::to_owned).collect()
}

/// The traits of a variant that cannot be reduced. With no telling step, its shader is all there is.
pub(crate) fn of_steps(kinds: &Traits, shader: &str) -> Traits {
    if kinds.is_empty() {
        return [format!("the shader {shader}")].into();
    }
    kinds.iter().map(|kind| format!("the step {kind}")).collect()
}

/// The instructions that do something.
pub(crate) fn code(module: &Module) -> impl Iterator<Item = Inst> {
    let functions = module.functions().iter();
    let bodies = functions.flat_map(|&f| module.body(f).chain([module.function_inst(f)]));
    let is_computed = |&inst: &Inst| module.op(inst) == Op::SpecConstantOp;
    module.section(Section::Globals).filter(is_computed).chain(bodies)
}

/// The index of an instruction's mask of hints.
pub(crate) fn hint_operand(op: Op) -> Option<usize> {
    [Op::Function, Op::SelectionMerge, Op::LoopMerge].iter().position(|&other| other == op)
}

/// An instruction that nearly every module needs has none.
pub(crate) fn operations_of(module: &Module, inst: Inst) -> Vec<String> {
    use Op::*;
    let op = module.op(inst);
    let own = || Operation::of(module, inst).to_string();
    macro_rules! hints {
        ($mask:ident) => {{
            let mask = hint_operand(op).map_or(0, |index| module.arg(inst, index));
            $mask::from_bits_truncate(mask).iter().map(|hint| hint.disassemble())
        }};
    }
    match op {
        Label | Branch | BranchConditional | Return | ReturnValue | Unreachable => Vec::new(),
        Variable | AccessChain | InBoundsAccessChain | Load | Store | Undef => Vec::new(),
        UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR => Vec::new(),
        Function => hints!(FunctionControl).collect(),
        SelectionMerge => hints!(SelectionControl).chain([own()]).collect(),
        LoopMerge => hints!(LoopControl).chain([own()]).collect(),
        SpecConstantOp => vec![own(), Operation::Core(op).to_string()],
        // [`needless_features`] has these.
        ExtInst if module.is_void(module.ty(inst)) => Vec::new(),
        _ => vec![own()],
    }
}

pub(crate) fn operations(module: &Module) -> Traits {
    code(module).flat_map(|inst| operations_of(module, inst)).collect()
}

/// What else a module has that an empty shader lacks. It tells only where no operation does.
pub(crate) fn declarations(module: &Module) -> Traits {
    use Op::*;
    let name = |inst: Inst| {
        let (op, arg) = (module.op(inst), |index| module.arg(inst, index));
        match op {
            Op::Capability => self::Capability::from_u32(arg(0)).map(|it| format!("{it:?}")),
            Decorate => Decoration::from_u32(arg(1)).map(|it| format!("{it:?}")),
            MemberDecorate => Decoration::from_u32(arg(2)).map(|it| format!("{it:?}")),
            Op::ExecutionMode => self::ExecutionMode::from_u32(arg(1)).map(|it| format!("{it:?}")),
            EntryPoint => ExecutionModel::from_u32(arg(0)).map(|it| format!("{it:?}")),
            TypeInt | TypeFloat if arg(0) != 32 => Some(format!("Op{op:?} {}", arg(0))),
            MemoryModel | TypeVoid | TypeFunction | Function | FunctionEnd | Label | Return => None,
            _ if operations_of(module, inst).is_empty() || module.block_of(inst).is_none() => {
                Some(format!("Op{op:?}"))
            }
            _ => None,
        }
    };
    let mut all = Traits::from_iter(module.all_insts().into_iter().filter_map(name));
    all.retain(|name| !["Shader", "GLCompute", "LocalSize", "OriginUpperLeft"].contains(&&**name));
    all
}

/// The named features that no computation needs, and the trait of each. A reduced module keeps one
/// only if its failure does.
const NEEDLESS: [(&str, &str); 8] = [
    ("shader-debug-info", "debug information"),
    ("opencl-debug-info", "debug information"),
    ("non-semantic", "a non-semantic instruction"),
    ("decoration-groups", "a decoration group"),
    ("entry-points", "two entry points"),
    ("relaxed-precision", "RelaxedPrecision"),
    ("replicated-composites", "a replicated composite"),
    ("linkage", "linkage"),
];

pub(crate) fn needless_features(module: &Module) -> Traits {
    let mut features = named_features::of(module);
    // A library cannot be reduced to a module that exports nothing.
    let has_import = module.functions().iter().any(|&function| module.entry(function).is_none());
    features.retain(|&name| name != "linkage" || has_import);
    NEEDLESS
        .iter()
        .filter(|(name, _)| features.contains(name))
        .map(|&(_, it)| it.to_owned())
        .collect()
}

/// The named features that are more than a place for a value to come from or go to.
pub(crate) fn telling_features(module: &Module) -> Traits {
    const TELLING: [&str; 13] = [
        "descriptor-array",
        "row-major",
        "empty-struct",
        "spec-sized-array",
        "relaxed-layout",
        "scalar-layout",
        "buffer-address",
        "recursive-type",
        "pointer-to-pointer",
        "twin-pointer-types",
        "64-bit-index",
        "untyped-pointers",
        "io-component",
    ];
    let features = named_features::of(module).into_iter();
    features.filter(|name| TELLING.contains(name)).map(str::to_owned).collect()
}

/// The named features that give a module any of these traits.
pub(crate) fn features_with(traits: &Traits) -> impl Iterator<Item = String> {
    let has = |name: &&str| {
        traits.contains(NEEDLESS.iter().find(|it| it.0 == *name).map_or(*name, |it| it.1))
    };
    named_features::all().filter(has).map(str::to_owned)
}

/// The habit without which a program lacks a trait.
pub(crate) fn habit_behind(name: &str) -> Option<Habit> {
    match name.trim_start_matches("Dont") {
        _ if NULLS.contains(&name) => Some(Habit::NullConstants),
        "Unroll" | "Flatten" | "Inline" => Some(Habit::Hints),
        _ => None,
    }
}

pub(crate) fn can_be_avoided(name: &str) -> bool {
    is_avoidable_operation(name)
        || habit_behind(name).is_some()
        || features_with(&[name.to_owned()].into()).next().is_some()
}

pub(crate) fn is_avoidable_operation(name: &str) -> bool {
    let is_declaration = |it| matches!(it, Operation::Core(op) if op.is_type() || op.is_constant());
    operation_named(name).is_some_and(|operation| !is_declaration(operation))
}

pub(crate) fn all_traits(module: &Module) -> Traits {
    let mut all = &operations(module) | &declarations(module);
    all.extend(needless_features(module).into_iter().chain(telling_features(module)));
    for inst in module.section(Section::Globals) {
        if module.op(inst) == Op::ConstantNull {
            all.insert(sort_of_null(module, inst).to_owned());
        } else if is_negative(module, inst) {
            all.insert(NEGATIVE.to_owned());
        }
    }
    all
}

/// The module without these traits, or `None` if we know of no way to take them out.
pub(crate) fn cure(
    module: &Module,
    traits: &Traits,
    values: &FxHashMap<Id, Seen>,
) -> Option<Module> {
    if let Some(sort) = NULLS.into_iter().find(|&sort| traits.contains(sort)) {
        return spell_out_nulls(module, sort);
    }
    if let Some(cured) = features_with(traits).find_map(|name| without_feature(module, &name)) {
        return Some(cured);
    }
    let mut cured = module.clone();
    let has_trait = |&inst: &Inst| operations_of(module, inst).iter().any(|it| traits.contains(it));
    let places = Vec::from_iter(code(module).filter(has_trait));
    for &inst in &places {
        let op = module.op(inst);
        let is_hint = !traits.contains(&Operation::of(module, inst).to_string());
        match hint_operand(op) {
            // The hints come last, and so do their parameters.
            Some(index) if is_hint && op != Op::Function => {
                cured.set_args(inst, &[&module.args(inst)[..index], &[0]].concat());
            }
            Some(index) if is_hint => cured.set_arg(inst, index, 0),
            _ if opcodes::is_merge(op) || opcodes::is_terminator(op) => return None,
            // Loops and calls are in too many modules, and too much else goes with them.
            _ if matches!(op, Op::Phi | Op::FunctionCall) => return None,
            _ if module.id(inst) == 0 => cured.erase(inst),
            _ => hide_value(&mut cured, inst, values)?,
        }
    }
    (!places.is_empty()).then_some(cured)
}
