//! The operations in a module, as a hint at which part of a compiler it reaches.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use spirv::{FunctionControl, GlslStd450Op, LoopControl, SelectionControl};

use crate::ir::{Inst, Module, Op, Section, opcodes};
use crate::semantics::Operation;

/// Opcodes such as `OpIAdd`, instructions of GLSL.std.450 such as `SMin`, and hints such as `Unroll`.
pub(super) type Operations = BTreeSet<String>;

/// These mostly carry a value to where it shows, so they tell only when there is nothing else.
const CARRIERS: &[&str] = &[
    "OpBitcast",
    "OpCompositeConstruct",
    "OpCompositeExtract",
    "OpCopyObject",
    "OpSelect",
    "OpUConvert",
    "OpSConvert",
    "OpFConvert",
    "OpConvertFToS",
];

/// A compiler handles the members of each in one piece of code, and so tends to get them wrong together.
const FAMILIES: &[&[&str]] = &[
    &["SMin", "UMin", "SMax", "UMax", "SClamp", "UClamp"],
    &["FMin", "NMin", "FMax", "NMax", "FClamp", "NClamp"],
    &["Inline", "DontInline"],
    &["Flatten", "DontFlatten"],
];

/// No opcode or capability has a higher number.
pub(super) const HIGHEST_NUMBER: u32 = 1 << 16;

pub(super) fn all() -> impl Iterator<Item = Operation> {
    let core = (0..HIGHEST_NUMBER).filter_map(Op::from_u32).map(Operation::Core);
    core.chain((0..HIGHEST_NUMBER).filter_map(GlslStd450Op::from_u32).map(Operation::Glsl))
}

/// The first member of its family.
pub(super) fn family(name: &str) -> &str {
    FAMILIES.iter().find(|family| family.contains(&name)).map_or(name, |family| family[0])
}

/// The operations of a name's family, if they compute a value from values alone.
pub(super) fn computing(name: &str) -> Option<&'static [Operation]> {
    static BY_FAMILY: LazyLock<BTreeMap<String, Vec<Operation>>> = LazyLock::new(|| {
        let mut families: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for operation in all().filter(|operation| operation.is_computed()) {
            families.entry(family(&operation.to_string()).to_owned()).or_default().push(operation);
        }
        families
    });
    BY_FAMILY.get(family(name)).map(Vec::as_slice)
}

pub(super) fn of_module(module: &Module) -> Operations {
    let functions = module.functions().iter();
    let code = functions.flat_map(|&f| module.body(f).chain([module.function_inst(f)]));
    let code = code.filter(|&inst| !only_counts_iterations(module, inst));
    let is_computed = |&inst: &Inst| module.op(inst) == Op::SpecConstantOp;
    let constants = module.section(Section::Globals).filter(is_computed);
    code.chain(constants).flat_map(|inst| of_instruction(module, inst)).collect()
}

/// Any loop has a step and a test, and which they are is mostly chance.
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
            && users(inst).all(|user| module.op(user) == Op::BranchConditional)
            && operands.any(|operand| is_counter(operand) || is_step(operand))
    };
    is_step(inst) || is_test()
}

/// Nothing for an instruction that nearly every module needs.
pub(super) fn of_instruction(module: &Module, inst: Inst) -> Vec<String> {
    use Op::*;
    let own = Operation::of(module, inst).to_string();
    macro_rules! hints {
        ($mask:ident, $operand:expr) => {{
            use rspirv::binary::Disassemble as _;
            let mask = $mask::from_bits_truncate(module.arg(inst, $operand));
            mask.iter().map(|hint| hint.disassemble())
        }};
    }
    match module.op(inst) {
        Label | Branch | BranchConditional | Return | ReturnValue | Unreachable => Vec::new(),
        Variable | AccessChain | InBoundsAccessChain | Load | Store | Undef => Vec::new(),
        Function => hints!(FunctionControl, 0).collect(),
        SelectionMerge => hints!(SelectionControl, 1).chain([own]).collect(),
        LoopMerge => hints!(LoopControl, 2).chain([own]).collect(),
        SpecConstantOp => vec![own, Operation::Core(SpecConstantOp).to_string()],
        _ => vec![own],
    }
}

/// Those that say the most about a reduced module.
pub(super) fn telling(operations: &Operations) -> impl Iterator<Item = &str> {
    let is_carrier = |name: &str| CARRIERS.contains(&name);
    let has_others = !operations.iter().all(|name| is_carrier(name));
    operations.iter().map(String::as_str).filter(move |name| !(has_others && is_carrier(name)))
}

/// Whether a module with these operations has all that a reduced module needed.
pub(super) fn hold(operations: &Operations, reduced: &Operations) -> bool {
    let present = BTreeSet::from_iter(operations.iter().map(|name| family(name)));
    telling(reduced).all(|name| present.contains(family(name)))
}

/// Whether a reduced module explains a wrong value that one of `unproven` made, in this pattern.
pub(super) fn explain(reduced: &Operations, unproven: &Operations, pattern: &Operations) -> bool {
    let is_unproven = |name: &str| unproven.iter().any(|other| family(other) == family(name));
    telling(reduced).any(is_unproven) && hold(pattern, reduced)
}
