//! What a module needs of a route, and what a route seems to lack.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use spirv::GlslStd450Op;

use super::forms;
use crate::campaign::text::digest;
use crate::ir::{Capability, Module, Op};
use crate::semantics::Operation;

/// Capabilities such as `Int8`, opcodes such as `OpDot`, GLSL's instructions such as `SMin`, and
/// their forms such as `SMin:vector`.
pub(crate) type Features = BTreeSet<String>;

/// A feature is taken to be lacking once so many modules with it were refused, and none was taken.
const REFUSALS: u32 = 8;
/// Until so many tests have passed, even the commonest feature may not have been taken.
const LEAST_EXPERIENCE: u64 = 20;
/// One variant in so many may have one of the learnt features, in case another was to blame.
const PROBE_EVERY: usize = 4;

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

pub(super) fn is_known(name: &str) -> bool {
    if let Some((operation, form)) = name.split_once(':') {
        return operation_named(operation).is_some() && forms::is_known(form);
    }
    let mut capabilities = (0..HIGHEST_NUMBER).filter_map(Capability::from_u32);
    operation_named(name).is_some() || capabilities.any(|it| format!("{it:?}") == name)
}

pub(crate) fn features_of(module: &Module) -> Features {
    let (mut features, mut seen) = (Features::new(), FxHashSet::default());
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

/// What a route has taken and refused. This is a part of the stored state.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Support {
    passes: u64,
    taken: Features,
    /// Of the modules with each feature that has never been taken.
    refusals: BTreeMap<String, u32>,
}

impl Support {
    pub(crate) fn note_taken(&mut self, features: &Features) {
        self.passes = self.passes.saturating_add(1);
        let new = features - &self.taken;
        self.refusals.retain(|feature, _| !new.contains(feature));
        self.taken.extend(new);
    }

    pub(crate) fn note_refused(&mut self, features: &Features) {
        // A feature that is known to be lacking is explanation enough.
        if !self.learnt().any(|feature| features.contains(feature)) {
            for feature in features - &self.taken {
                *self.refusals.entry(feature).or_default() += 1;
            }
        }
    }

    /// The features that the route seems to lack.
    pub(crate) fn learnt(&self) -> impl Iterator<Item = &String> {
        let is_sure = |count: u32| count >= REFUSALS && self.passes >= LEAST_EXPERIENCE;
        self.refusals.iter().filter(move |(_, count)| is_sure(**count)).map(|(name, _)| name)
    }

    /// Those to keep from it in the variant with this number.
    pub(crate) fn withheld(&self, number: u64) -> Features {
        let mut learnt = Vec::from_iter(self.learnt().cloned());
        let probe = digest(format!("probe {number}")) as usize % (learnt.len() * PROBE_EVERY + 1);
        if probe < learnt.len() {
            learnt.remove(probe);
        }
        learnt.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Builder, Numeric, Version};

    #[test]
    fn a_feature_is_learnt_from_refusals_probed_and_cleared_by_one_success() {
        let of = |names: &[&str]| Features::from_iter(names.iter().map(|&name| name.to_owned()));
        let mut support = Support { passes: LEAST_EXPERIENCE, ..Support::default() };
        support.note_taken(&of(&["OpLoad"]));
        (0..REFUSALS).for_each(|_| support.note_refused(&of(&["OpLoad", "Int8", "OpDot"])));
        assert_eq!(Features::from_iter(support.learnt().cloned()), of(&["Int8", "OpDot"]));
        let probes = (0..900).filter(|&number| !support.withheld(number).contains("OpDot")).count();
        assert!((50..150).contains(&probes), "{probes}");
        support.note_taken(&of(&["OpDot"]));
        assert_eq!(Features::from_iter(support.learnt().cloned()), of(&["Int8"]));
    }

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
