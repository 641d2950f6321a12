//! One operation on its operands: the entry to all of them, and the helpers that they share.

use std::cell::Cell;

use smallvec::SmallVec;

use super::{Cause, Danger, FloatControls, Operation, Real, Value};
use crate::ir::{Decoration, Id, Inst, Module, Numeric, Op};

/// The scalars of a value, in the order of its members. A matrix has its columns in turn.
pub(crate) type Lanes = SmallVec<[Value; 4]>;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand<'a> {
    /// For a matrix, the type of a column.
    pub numeric: Numeric,
    pub lanes: &'a [Value],
}

impl Operand<'_> {
    /// A scalar stands for every lane.
    #[inline]
    pub(super) fn lane(&self, index: usize) -> Value {
        *self.lanes.get(index).or(self.lanes.first()).unwrap_or(&MISSING)
    }
}

/// What stands for a scalar that an invalid module fails to give.
const MISSING: Value = Value::undefined(Cause::Undef, None);

/// The decorations of a result that bear on its value.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Decorations {
    pub is_relaxed: bool,
    pub no_contraction: bool,
    pub no_signed_wrap: bool,
    pub no_unsigned_wrap: bool,
    pub controls: FloatControls,
    /// Its operand may have been chosen from several, which can change the sign of a zero.
    pub doubts_zero_sign: bool,
}

impl Decorations {
    pub(crate) fn of(module: &Module, id: Id) -> Self {
        let all = module.decorations(id);
        let has = |wanted| all.iter().any(|found| found.is(wanted));
        Self {
            is_relaxed: has(Decoration::RelaxedPrecision),
            no_contraction: has(Decoration::NoContraction),
            no_signed_wrap: has(Decoration::NoSignedWrap),
            no_unsigned_wrap: has(Decoration::NoUnsignedWrap),
            ..Self::default()
        }
    }
}

pub(crate) struct Computation<'a> {
    pub operation: Operation,
    /// The type of the result; of a column, or of a struct's first member. Where a struct has two
    /// members, the lanes of the second follow those of the first.
    pub result: Numeric,
    pub operands: &'a [Operand<'a>],
    pub decorations: Decorations,
    /// Is named as the origin of an undefined result.
    pub inst: Option<Inst>,
    danger: Cell<Danger>,
}

impl<'a> Computation<'a> {
    pub(crate) fn new(operation: Operation, result: Numeric, operands: &'a [Operand<'a>]) -> Self {
        let (decorations, danger) = Default::default();
        Self { operation, result, operands, decorations, inst: None, danger }
    }

    /// The operation must be one that [is computed](Operation::is_computed).
    pub(crate) fn evaluate(&self) -> (Lanes, Danger) {
        let mut lanes = Lanes::new();
        let is_integral = self.integers(&mut lanes);
        let is_known = is_integral
            || self.floats(&mut lanes)
            || self.geometry(&mut lanes)
            || self.conversions(&mut lanes)
            || self.composites(&mut lanes);
        debug_assert_eq!(is_known, self.operation.is_computed(), "{}", self.operation);
        if self.decorations.is_relaxed && is_integral {
            self.doubt_in_16_bits(&mut lanes);
        }
        if self.decorations.is_relaxed && !self.result.is_float() {
            lanes.iter_mut().for_each(|lane| *lane = lane.relaxed(self.result));
        }
        self.follow_addresses(&mut lanes);
        (lanes, self.danger.get())
    }

    /// Opens each lane of a relaxed integer operation that comes out otherwise in 16 bits.
    fn doubt_in_16_bits(&self, lanes: &mut Lanes) {
        let narrow = |numeric: Numeric| match numeric.width {
            32 => Numeric { width: 16, ..numeric },
            _ => numeric,
        };
        let cut = |operand: &Operand| -> Lanes {
            let mask = narrow(operand.numeric).mask();
            operand.lanes.iter().map(|lane| Value::derived(lane.bits & mask, [*lane])).collect()
        };
        let values: SmallVec<[Lanes; 2]> = self.operands.iter().map(cut).collect();
        let typed = self.operands.iter().zip(&values);
        let operands: SmallVec<[Operand; 4]> =
            typed.map(|(wide, lanes)| Operand { numeric: narrow(wide.numeric), lanes }).collect();
        let (result, mut narrowed) = (narrow(self.result), Lanes::new());
        Computation::new(self.operation, result, &operands).integers(&mut narrowed);
        for (lane, other) in lanes.iter_mut().zip(narrowed) {
            if lane.is_exact() && other.exact_bits() != Some(lane.bits & result.mask()) {
                *lane = Value::open(lane.bits);
            }
        }
    }

    #[inline]
    pub(super) fn operand(&self, index: usize) -> Operand<'a> {
        self.operands.get(index).copied().unwrap_or(Operand { numeric: self.result, lanes: &[] })
    }

    /// One lane of an operand that is a boolean or an integer.
    #[inline]
    pub(super) fn value(&self, index: usize, lane: usize) -> Value {
        let operand = self.operand(index);
        match self.decorations.is_relaxed {
            true => operand.lane(lane).relaxed(operand.numeric),
            false => operand.lane(lane),
        }
    }

    /// One lane of an operand that is a float.
    #[inline]
    pub(super) fn real(&self, index: usize, lane: usize) -> Real {
        let operand = self.operand(index);
        let precision = self.precision(operand.numeric);
        let real = Real::new(operand.lane(lane), precision);
        let real = if precision.is_relaxed { real.narrowed() } else { real };
        if self.decorations.no_contraction { real.isolated() } else { real }
    }

    /// A lane of the result.
    #[inline]
    pub(super) fn finish(&self, real: Real) -> Value {
        if self.decorations.no_contraction { real.isolated().value() } else { real.value() }
    }

    /// Fills in the result lane by lane.
    #[inline]
    pub(super) fn each(&self, out: &mut Lanes, lane: impl FnMut(usize) -> Value) {
        out.extend((0..self.lanes()).map(lane));
    }

    /// No vector has more than 16.
    pub(super) fn lanes(&self) -> usize {
        self.result.lanes.min(16) as usize
    }

    pub(super) fn undefined(&self, cause: Cause) -> Value {
        Value::undefined(cause, self.inst)
    }

    pub(super) fn endanger(&self, danger: Danger) {
        self.danger.set(self.danger.get().max(danger));
    }

    pub(super) fn core_op(&self) -> Op {
        match self.operation {
            Operation::Core(op) => op,
            Operation::Glsl(_) => Op::ExtInst,
        }
    }
}
