//! Lists the operations that keep a run from being defined and exact, for the generator to mend.

use super::invocation::Invocation;
use super::program::Instruction;
use crate::ir::{Inst, Numeric};
use crate::semantics::{Danger, Lanes, Precision, Real, Value};

/// An operation that went wrong, with the types and values of its operands the first time.
pub(crate) struct Offence {
    pub inst: Inst,
    pub result: Numeric,
    pub operands: Vec<(Numeric, Lanes)>,
    /// It is or may be undefined, and not merely inexact.
    pub is_dangerous: bool,
}

impl Offence {
    /// Integers and booleans must be exact. A float needs only a bound, as it may yet be rounded.
    pub(crate) fn is_due(result: Numeric, lanes: &[Value], danger: Danger) -> bool {
        let is_sound = |&lane: &Value| match result.is_float() {
            true => Real::new(lane, Precision::of(result.width)).is_bounded(),
            false => lane.is_exact(),
        };
        danger != Danger::None || !lanes.iter().all(is_sound)
    }

    /// The run goes on with a harmless value, so that one offence does not make many.
    pub(super) fn record(
        offences: &mut Vec<Self>,
        invocation: &mut Invocation,
        it: &Instruction,
        is_dangerous: bool,
    ) {
        let result = it.result.numeric;
        if offences.iter().all(|offence| offence.inst != it.inst) {
            let operands =
                it.operands.iter().map(|it| (it.numeric, invocation.lanes(it.slots).into()));
            offences.push(Self {
                inst: it.inst,
                result,
                operands: operands.collect(),
                is_dangerous,
            });
        }
        invocation.set(it.result.slots, std::iter::repeat(Value::exact(result.one())));
    }
}
