//! What a failure needs beside its operations, where that says more of its cause than they do.

use std::fmt;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::signature::Kind;
use crate::ir::{Inst, Module, Numeric, Op, Section, opcodes};
use crate::semantics::integers;

/// This is a part of the stored state.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Circumstance {
    /// An integer operation gives another signedness than one of its operands has.
    MixedSignedness,
    /// It goes when zeros take the place of null integers and booleans.
    NullConstant,
    /// A loop ends only because its counter wraps around.
    WrappingCounter,
}

impl fmt::Display for Circumstance {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::MixedSignedness => "mixed signedness",
            Self::NullConstant => "a null constant",
            Self::WrappingCounter => "a loop counter that wraps",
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
        let wraps = code.any(|inst| waits_for_a_wrap(module, inst) == Some(true));
        Ok(wraps.then_some(Self::WrappingCounter))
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

/// Whether `test` leaves a loop only once its counter has passed the end of the range that it compares in.
fn waits_for_a_wrap(module: &Module, test: Inst) -> Option<bool> {
    use Op::*;
    let is_signed = match module.op(test) {
        SLessThan | SLessThanEqual | SGreaterThan | SGreaterThanEqual => true,
        ULessThan | ULessThanEqual | UGreaterThan | UGreaterThanEqual => false,
        _ => return None,
    };
    let operands = module.args(test);
    let phi = operands.iter().find_map(|&id| module.def_as(id, Phi))?;
    let header = module.block_of(phi).filter(|&block| module.is_loop_header(block))?;
    let exit = module.merge_label(module.merge_inst(header)?);
    module.uses(module.id(test)).find(|used| module.args(used.inst).contains(&exit))?;

    let (number, incoming) = (module.numeric(module.ty(phi))?, module.args(phi));
    let start = incoming.iter().find_map(|&id| module.constant_bits(id))?;
    let next = incoming.iter().find(|&&id| matches!(module.op_of(id), IAdd | ISub))?;
    let step = module.args_of(*next).iter().find_map(|&id| module.constant_bits(id))?;
    let step =
        i128::from(number.sign_extend(step)) * if module.op_of(*next) == ISub { -1 } else { 1 };

    // With its top bit flipped, a signed number has the order of an unsigned one.
    let flip = if is_signed { number.mask() / 2 + 1 } else { 0 };
    let (first, end) = (i128::from(start ^ flip), if step > 0 { number.mask().into() } else { 0 });
    let last = (first + (end - first).checked_div(step)? * step) as u64 ^ flip;
    let outcome = |counter: u64| {
        let [a, b] = [0, 1].map(|index| match operands[index] == module.id(phi) {
            true => Some(counter),
            false => module.constant_bits(operands[index]),
        });
        integers::binary(module.op(test), number, a?, b?).ok()
    };
    Some(outcome(start)? == outcome(last)?)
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
    fn a_counter_wraps_by_the_signedness_of_its_test_and_not_by_its_width() {
        let table = [
            (0, Op::IAdd, 1, Op::ULessThan, 2, false),
            (3, Op::IAdd, 255, Op::SGreaterThan, 254, false),
            (254, Op::IAdd, 1, Op::SLessThan, 2, false),
            (254, Op::IAdd, 1, Op::UGreaterThan, 2, true),
            (1, Op::ISub, 1, Op::ULessThan, 255, true),
            (126, Op::IAdd, 1, Op::SGreaterThan, 0, true),
            (250, Op::IAdd, 4, Op::ULessThan, 255, true),
        ];
        for row @ (start, advance, step, comparison, bound, wraps) in table {
            let (mut code, byte) =
                (Builder::shader(Version::V1_0), Numeric { width: 8, ..Numeric::UINT });
            let [ty, boolean] = [byte, Numeric::BOOL].map(|it| code.numeric_type(it));
            let [start, step, bound] = [start, step, bound].map(|it| code.constant(byte, it));
            let [entry, header, next, exit] = [(); 4].map(|()| code.fresh());
            let void = code.void_type();
            code.begin_function(void, &[], spirv::FunctionControl::NONE);
            code.emit(Op::Branch, &[entry]);
            code.begin_block(entry);
            code.emit(Op::Branch, &[header]);
            code.begin_block(header);
            let counter = code.value(Op::Phi, ty, &[start, entry, next, header]);
            code.write(advance, ty, next, &[counter, step]);
            let goes_on = code.value(comparison, boolean, &[counter, bound]);
            code.emit(Op::LoopMerge, &[exit, header, 0]);
            code.emit(Op::BranchConditional, &[goes_on, header, exit]);
            code.begin_block(exit);
            code.emit(Op::Return, &[]);
            let found = Circumstance::of(&code.finish(), Kind::WrongResult, |_| Ok(true)).unwrap();
            assert_eq!(found, wraps.then_some(Circumstance::WrappingCounter), "{row:?}");
        }
    }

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
