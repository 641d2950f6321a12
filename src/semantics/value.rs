//! One scalar, with how sure we are of it.

use super::makeup::Makeup;
use super::{Precision, Real};
use crate::ir::{Inst, Numeric};

/// A boolean, an integer, a float, a pointer or a handle. Its type is known to whoever holds it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Value {
    /// The plain value, zero-extended: what rounding to nearest at every step gives.
    pub bits: u64,
    pub doubt: Doubt,
}

/// What else than its plain value a correct device may hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Doubt {
    None,
    /// A float that came from arithmetic. The fields are those of [`Real`].
    Rounded {
        low: f64,
        high: f64,
        makeup: Makeup,
    },
    /// Some value, but we cannot say which.
    Open,
    /// All or half of a buffer's address plus an exact offset. The device chooses the number, and yet
    /// it is sure where it leads.
    Address,
    Undefined(Origin),
    /// An integer in which only the `known` bits are defined.
    PartlyUndefined {
        origin: Origin,
        known: u64,
    },
}

impl Doubt {
    /// Anything in a range, which comes from no arithmetic.
    pub(crate) fn between(low: f64, high: f64) -> Self {
        Self::Rounded { low, high, makeup: Makeup::single(low, high) }
    }
}

/// Where an undefined value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Origin {
    pub cause: Cause,
    pub inst: Option<Inst>,
    /// The invocation that stored it where others can see it.
    pub invocation: Option<u32>,
}

/// Why a value, or a run's behaviour, is undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cause {
    // Undefined values.
    Undef,
    UnsetMemory,
    UnwrittenOutput,
    UnsuppliedInput,
    OversizedShift,
    OversizedBitField,
    InvertedRange,
    OutsideDomain,
    NegativeRemainder,
    InactiveLane,
    HelperAtomic,
    DivergentSampling,
    UnrelatedPointers,
    // Undefined behaviour.
    DivisionByZero,
    DivisionOverflow,
    ForbiddenWrap,
    FloatDoesNotFit,
    IndexOutOfRange,
    BadPointer,
    Race,
    DivergentBarrier,
    DivergentDerivative,
    DivergentLaneId,
    Unreachable,
    UndefinedBranch,
    UndefinedIndex,
    UndefinedDivisor,
    DivergentDescriptor,
    DivergentPushIndex,
}

impl Cause {
    /// Findings are named by these words, so they must not change.
    pub(crate) fn text(self) -> &'static str {
        match self {
            Self::Undef => "an undefined value",
            Self::UnsetMemory => "a value from unset memory",
            Self::UnwrittenOutput => "an output that is left unwritten",
            Self::UnsuppliedInput => "a built-in that the scene gives no value",
            Self::OversizedShift => "a shift by the width or more",
            Self::OversizedBitField => "a bit field that does not fit",
            Self::InvertedRange => "a minimum above its maximum",
            Self::OutsideDomain => "a function outside its domain",
            Self::NegativeRemainder => "a signed remainder with a negative operand",
            Self::InactiveLane => "a value from a lane that is not active",
            Self::HelperAtomic => "an atomic in a helper invocation",
            Self::DivergentSampling => "implicit sampling in divergent control flow",
            Self::UnrelatedPointers => "a difference of pointers into different buffers",
            Self::DivisionByZero => "division by zero",
            Self::DivisionOverflow => "division of the least integer by -1",
            Self::ForbiddenWrap => "overflow that a decoration rules out",
            Self::FloatDoesNotFit => "a float that does not fit its integer",
            Self::IndexOutOfRange => "an index out of range",
            Self::BadPointer => "an access through a null or stray pointer",
            Self::Race => "a data race",
            Self::DivergentBarrier => "a barrier that not all invocations reach",
            Self::DivergentDerivative => "a derivative in divergent control flow",
            Self::DivergentLaneId => "a broadcast whose lane is not uniform",
            Self::Unreachable => "unreachable code that is reached",
            Self::UndefinedBranch => "a branch on an undefined value",
            Self::UndefinedIndex => "an undefined index or pointer",
            Self::UndefinedDivisor => "an undefined divisor",
            Self::DivergentDescriptor => "a descriptor that is not uniform and lacks NonUniform",
            Self::DivergentPushIndex => "an index into push constants that is not uniform",
        }
    }
}

/// The undefined behaviour that a run did not meet, and yet could not rule out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Risks(u32);

impl Risks {
    /// Some path was not followed, so anything may happen on it. It need not even end.
    pub(crate) const ALL: Self = Self(u32::MAX);

    pub(crate) fn add(&mut self, cause: Cause) {
        self.0 |= 1 << cause as u32;
    }

    pub(crate) fn has(self, cause: Cause) -> bool {
        self.0 >> cause as u32 & 1 == 1
    }
}

/// How near an operation came to undefined behaviour. The worst of several is their maximum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Danger {
    #[default]
    None,
    /// It cannot be ruled out, but a device would get no more than this one value wrong.
    Remote(Cause),
    /// An open operand decides.
    Possible,
    Certain(Cause),
}

impl Value {
    pub(crate) const ZERO: Self = Self::exact(0);

    pub(crate) const fn exact(bits: u64) -> Self {
        Self { bits, doubt: Doubt::None }
    }

    pub(crate) const fn open(bits: u64) -> Self {
        Self { bits, doubt: Doubt::Open }
    }

    pub(crate) const fn undefined(cause: Cause, inst: Option<Inst>) -> Self {
        Self { bits: 0, doubt: Doubt::Undefined(Origin { cause, inst, invocation: None }) }
    }

    /// Whether every device holds these very bits. A computed zero may have either sign.
    #[inline]
    pub(crate) fn is_exact(self) -> bool {
        match self.doubt {
            Doubt::None => true,
            Doubt::Rounded { low, high, .. } => low == high && low != 0.0,
            _ => false,
        }
    }

    pub(crate) fn exact_bits(self) -> Option<u64> {
        self.is_exact().then_some(self.bits)
    }

    pub(crate) fn origin(self) -> Option<Origin> {
        match self.doubt {
            Doubt::Undefined(origin) | Doubt::PartlyUndefined { origin, .. } => Some(origin),
            _ => None,
        }
    }

    pub(crate) fn is_partly_defined(self) -> bool {
        matches!(self.doubt, Doubt::PartlyUndefined { .. })
    }

    /// Notes, in an undefined value, the invocation that stores it where others can see it.
    pub(crate) fn stored_by(mut self, invocation: u32) -> Self {
        if let Doubt::Undefined(origin) | Doubt::PartlyUndefined { origin, .. } = &mut self.doubt {
            origin.invocation = Some(invocation);
        }
        self
    }

    /// A value that was worked out from the bits of `sources`, and is no surer than they are.
    pub(crate) fn derived(bits: u64, sources: impl IntoIterator<Item = Self>) -> Self {
        let mut doubt = Doubt::None;
        for source in sources {
            if let Some(origin) = source.origin() {
                return Self { bits, doubt: Doubt::Undefined(origin) };
            }
            if !source.is_exact() {
                doubt = Doubt::Open;
            }
        }
        Self { bits, doubt }
    }

    /// This value or the other, for a reason that is open. This one is the plain one.
    pub(crate) fn or(self, other: Self) -> Self {
        let are_undefined = self.origin().is_some() && other.origin().is_some();
        let are_one = self.is_exact() && other.is_exact() && self.bits == other.bits;
        match () {
            () if self == other || are_one => self,
            () if are_undefined && !self.is_partly_defined() && !other.is_partly_defined() => self,
            () => Self::open(self.bits),
        }
    }

    /// What is left of it where RelaxedPrecision allows 16 bits.
    pub(crate) fn relaxed(self, numeric: Numeric) -> Self {
        if numeric.width != 32 || matches!(self.doubt, Doubt::Undefined(_)) {
            return self;
        }
        if self.is_partly_defined() {
            return Self::open(self.bits);
        }
        if numeric.is_float() {
            let precision = Precision { is_relaxed: true, ..Precision::SINGLE };
            return Real::new(self, precision).narrowed().value();
        }
        let fits = match numeric.is_signed() {
            true => i16::try_from(numeric.sign_extend(self.bits)).is_ok(),
            false => u16::try_from(self.bits).is_ok(),
        };
        if fits { self } else { Self::open(self.bits) }
    }
}
