//! What a module needs of a compiler, by the names that target files use.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use rustc_hash::FxHashSet;
use spirv::GlslStd450Op;

use super::{Operation, forms, named_features};
use crate::ir::{Capability, Module, Op};

/// Capabilities such as `Int8`, opcodes such as `OpDot`, GLSL's instructions such as `SMin`, and
/// their forms such as `SMin:vector`, and [named features](named_features) such as `storage-image`.
pub(crate) type Features = BTreeSet<String>;

/// No opcode or capability has a higher number.
const HIGHEST_NUMBER: u32 = 1 << 16;

pub(crate) fn operation_named(name: &str) -> Option<Operation> {
    static BY_NAME: LazyLock<BTreeMap<String, Operation>> = LazyLock::new(|| {
        let core = (0..HIGHEST_NUMBER).filter_map(Op::from_u32).map(Operation::Core);
        let extended = (0..HIGHEST_NUMBER).filter_map(GlslStd450Op::from_u32).map(Operation::Glsl);
        core.chain(extended).map(|operation| (operation.to_string(), operation)).collect()
    });
    BY_NAME.get(name).copied()
}

pub(crate) fn is_known(name: &str) -> bool {
    if let Some((operation, form)) = name.split_once(':') {
        return operation_named(operation).is_some() && forms::is_known(form);
    }
    static CAPABILITIES: LazyLock<Features> = LazyLock::new(|| {
        (0..HIGHEST_NUMBER).filter_map(Capability::from_u32).map(|it| format!("{it:?}")).collect()
    });
    named_features::all().any(|known| known == name)
        || operation_named(name).is_some()
        || CAPABILITIES.contains(name)
}

pub(crate) fn features_of(module: &Module) -> Features {
    let (mut features, mut seen) = (
        Features::from_iter(named_features::of(module).into_iter().map(str::to_owned)),
        FxHashSet::default(),
    );
    for inst in module.all_insts() {
        let op = module.op(inst);
        if op == Op::Capability {
            let capability = Capability::from_u32(module.args(inst)[0]);
            features.extend(capability.map(|it| format!("{it:?}")));
        }
        let operation = Operation::of(module, inst);
        seen.extend([(Operation::Core(op), None), (operation, None)]);
        seen.extend(forms::of_instruction(module, inst).map(|form| (operation, Some(form))));
    }
    features.extend(seen.into_iter().map(|(operation, form)| match form {
        None => operation.to_string(),
        Some(form) => format!("{operation}:{form}"),
    }));
    features
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Builder, Numeric, Version};

    #[test]
    fn an_operation_has_the_forms_in_which_it_is_used() {
        let mut code = Builder::shader(Version::V1_0);
        let (void, uint) = (code.void_type(), code.numeric_type(Numeric::UINT));
        let pair = code.numeric_type(Numeric::UINT.with_lanes(2));
        let [signed, unsigned, long] =
            [Numeric::INT, Numeric::UINT, Numeric { width: 64, ..Numeric::UINT }]
                .map(|number| code.constant(number, 1));
        code.begin_function(void, &[], spirv::FunctionControl::NONE);
        code.value(Op::IAdd, uint, &[signed, unsigned]);
        code.value(Op::ShiftLeftLogical, uint, &[unsigned, signed]);
        code.value(Op::Bitcast, pair, &[long]);
        code.emit(Op::Return, &[]);
        let features = features_of(&code.finish());
        let forms = |op: &str| Vec::from_iter(features.iter().filter_map(|it| it.strip_prefix(op)));
        assert_eq!(forms("OpIAdd:"), ["mixed-signs", "scalar", "unsigned"]);
        assert_eq!(forms("OpShiftLeftLogical:"), ["scalar", "unsigned"]);
        assert_eq!(forms("OpBitcast:"), ["64-bit", "regrouping", "unsigned", "vector"]);
        assert!(features.iter().all(|name| is_known(name)) && !is_known("OpIAdd:tensor"));
    }
}
