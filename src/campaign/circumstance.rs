//! What a failure needs beside its operations, where that says more of its cause than they do.

use std::fmt;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::signature::Kind;
use crate::ir::{Inst, Module, Numeric, Op, Section, opcodes};

/// This is a part of the stored state.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Circumstance {
    /// An integer operation gives another signedness than one of its operands has.
    MixedSignedness,
    /// It goes when zeros take the place of null integers and booleans.
    NullConstant,
    /// A loop counts in fewer than 32 bits.
    NarrowCounter,
}

impl fmt::Display for Circumstance {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::MixedSignedness => "mixed signedness",
            Self::NullConstant => "a null constant",
            Self::NarrowCounter => "a narrow loop counter",
        })
    }
}

impl Circumstance {
    /// Of a reduced module with a failure of this kind. `fails` tests another module.
    pub(super) fn of(
        module: &Module,
        kind: Kind,
        fails: impl FnOnce(&[u8]) -> Result<bool>,
    ) -> Result<Option<Self>> {
        let mut code = module.functions().iter().flat_map(|&function| module.body(function));
        if kind == Kind::InvalidOutput {
            return Ok(code
                .any(|inst| mixes_signedness(module, inst))
                .then_some(Self::MixedSignedness));
        }
        if !kind.is_wrong_code() {
            return Ok(None);
        }
        // A reduction makes null constants too, so only a test tells whether they matter.
        if let Some(spelt_out) = without_nulls(module)
            && !fails(&spelt_out.to_bytes())?
        {
            return Ok(Some(Self::NullConstant));
        }
        Ok(code.any(|inst| is_narrow_counter(module, inst)).then_some(Self::NarrowCounter))
    }

    /// Whether a pass that overlooks it does so for every operation, in one piece of code.
    pub(super) fn is_cause_enough(self) -> bool {
        matches!(self, Self::MixedSignedness | Self::NullConstant)
    }
}

fn mixes_signedness(module: &Module, inst: Inst) -> bool {
    let op = module.op(inst);
    let computes = opcodes::is_arithmetic(op) || opcodes::is_bitwise(op) || op == Op::ExtInst;
    let result = module.numeric(module.ty(inst)).filter(|result| computes && result.is_int());
    let mut operands = module.id_args(inst).filter_map(|(_, id)| module.numeric_of(id));
    result.is_some_and(|result| operands.any(|x| x.is_int() && x.scalar != result.scalar))
}

fn is_narrow_counter(module: &Module, inst: Inst) -> bool {
    module.op(inst) == Op::Phi
        && module.block_of(inst).is_some_and(|block| module.is_loop_header(block))
        && module
            .numeric(module.ty(inst))
            .is_some_and(|number| number.is_int() && number.width < 32)
}

/// `None` if it has no null integer or boolean.
fn without_nulls(module: &Module) -> Option<Module> {
    let null_number = |inst: Inst| {
        let number = module.numeric(module.ty(inst)).filter(|number| !number.is_float())?;
        (module.op(inst) == Op::ConstantNull).then_some((inst, number))
    };
    let nulls: Vec<(Inst, Numeric)> =
        module.section(Section::Globals).filter_map(null_number).collect();
    let mut changed = module.clone();
    for &(null, number) in &nulls {
        let (op, zero) = match number.is_bool() {
            true => (Op::ConstantFalse, Default::default()),
            false => (Op::Constant, number.with_lanes(1).encode(0)),
        };
        if number.lanes == 1 {
            changed.replace(null, op, &zero);
        } else {
            let lane = changed.bound();
            changed.insert(null, op, module.lane_type(module.ty(null)), lane, &zero);
            changed.replace(null, Op::ConstantComposite, &vec![lane; number.lanes as usize]);
        }
    }
    (!nulls.is_empty()).then_some(changed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Builder, Version};

    #[test]
    fn a_null_constant_counts_only_if_the_failure_needs_it() {
        let mut code = Builder::shader(Version::V1_0);
        let vector = code.numeric_type(Numeric::INT.with_lanes(2));
        let null = code.intern(Op::ConstantNull, vector, &[]);
        let module = code.finish();
        for (still_fails, expected) in [(true, None), (false, Some(Circumstance::NullConstant))] {
            let fails = |changed: &[u8]| {
                let changed = Module::from_bytes(changed)?;
                assert_eq!(changed.op_of(null), Op::ConstantComposite);
                assert_eq!(changed.constant_lanes(null).unwrap()[..], [0, 0]);
                Ok(still_fails)
            };
            assert_eq!(Circumstance::of(&module, Kind::WrongResult, fails).unwrap(), expected);
        }
    }
}
