//! What NoContraction and the float controls promise, and the arithmetic that they leave no freedom.

use spirv::{ExecutionMode, FPFastMathMode, FPRoundingMode, GlslStd450Op as Glsl};

use super::precision::{Rounding, power_of_two};
use super::{Computation, Constants, Decorations, Lanes, Operation, Precision, Real, Value};
use crate::ir::{Decoration, EntryPoint, Id, Module, Numeric, Op, Section, opcodes};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Denormals {
    #[default]
    MayFlush,
    Preserved,
    Flushed,
}

/// For the floats of one width.
#[derive(Clone, Copy, Debug, Default)]
struct Control {
    rounding: Rounding,
    denormals: Denormals,
    keeps_zero_sign: bool,
    /// FPFastMathDefault allows no rearrangement.
    is_strict: bool,
}

/// The float controls of an entry point, for 16, 32 and 64 bits.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FloatControls([Control; 3]);

fn index(width: u32) -> usize {
    (width / 32).min(2) as usize
}

fn is_strict(flags: u32) -> bool {
    let harmless = FPFastMathMode::NOT_NAN | FPFastMathMode::NOT_INF | FPFastMathMode::NSZ;
    flags & !harmless.bits() == 0
}

fn keeps_zero_sign(flags: u32) -> bool {
    flags & (FPFastMathMode::NSZ | FPFastMathMode::FAST).bits() == 0
}

impl FloatControls {
    pub(crate) fn of(module: &Module, entry_point: &EntryPoint, constants: &Constants) -> Self {
        let mut controls = [Control::default(); 3];
        for (mode, operands) in module.modes_of(entry_point) {
            let Some(&first) = operands.first() else { continue };
            let control = &mut controls[index(first)];
            match mode {
                ExecutionMode::RoundingModeRTE => control.rounding = Rounding::Nearest,
                ExecutionMode::RoundingModeRTZ => control.rounding = Rounding::TowardZero,
                ExecutionMode::DenormPreserve => control.denormals = Denormals::Preserved,
                ExecutionMode::DenormFlushToZero => control.denormals = Denormals::Flushed,
                ExecutionMode::SignedZeroInfNanPreserve => control.keeps_zero_sign = true,
                ExecutionMode::FPFastMathDefault => {
                    let flags = operands.get(1).and_then(|&id| constants.count(id).ok());
                    if let (Some(float), Some(flags)) = (module.numeric(first), flags) {
                        let control = &mut controls[index(float.width)];
                        control.is_strict = is_strict(flags);
                        control.keeps_zero_sign = keeps_zero_sign(flags);
                    }
                }
                _ => {}
            }
        }
        // A zero may pass through any instruction, so one that may drop its sign spoils the promise.
        let drops_signs = module.section(Section::Annotations).any(|inst| {
            module.op(inst) == Op::Decorate
                && module.arg(inst, 1) == Decoration::FPFastMathMode as u32
                && !keeps_zero_sign(module.arg(inst, 2))
        });
        controls.iter_mut().for_each(|control| control.keeps_zero_sign &= !drops_signs);
        Self(controls)
    }

    pub(crate) fn keeps_zero_sign(self, width: u32) -> bool {
        self.0[index(width)].keeps_zero_sign
    }

    /// The decorations, under these controls, of a result of this width.
    pub(crate) fn decorate(mut self, module: &Module, id: Id, width: u32) -> Decorations {
        let control = &mut self.0[index(width)];
        let flags = module.decoration_value(id, Decoration::FPFastMathMode);
        if let Some(mode) = module.decoration_value(id, Decoration::FPRoundingMode) {
            control.rounding = match FPRoundingMode::from_u32(mode) {
                Some(FPRoundingMode::RTE) => Rounding::Nearest,
                Some(FPRoundingMode::RTZ) => Rounding::TowardZero,
                _ => Rounding::Any,
            };
        }
        let own = Decorations::of(module, id);
        let no_contraction = own.no_contraction || flags.map_or(control.is_strict, is_strict);
        Decorations { no_contraction, controls: self, ..own }
    }
}

/// Whether Vulkan holds the operation to DenormPreserve.
fn preserves_denormals(operation: Operation) -> bool {
    use {Glsl::*, Op::*};
    match operation {
        Operation::Core(op) => {
            matches!(op, FConvert | FNegate | FAdd | FSub | FMul)
                || opcodes::within(op, VectorTimesScalar, Dot)
                || opcodes::is_float_comparison(op)
        }
        Operation::Glsl(op) => {
            matches!(op, FAbs | FSign | FMin | FMax | FClamp | NMin | NMax | NClamp | FMix | Fma)
        }
    }
}

impl Computation<'_> {
    #[inline]
    pub(super) fn precision(&self, numeric: Numeric) -> Precision {
        let mut precision = Precision::of(numeric.width);
        precision.is_relaxed = self.decorations.is_relaxed && numeric.width == 32;
        // These need not have the digits that the controls speak of.
        if precision.is_relaxed || numeric.width == 64 {
            return precision;
        }
        let control = self.decorations.controls.0[index(numeric.width)];
        precision.keeps_denormals =
            control.denormals == Denormals::Preserved && preserves_denormals(self.operation);
        let converts = matches!(self.core_op(), Op::FConvert | Op::ConvertSToF | Op::ConvertUToF);
        if converts || self.rounds_once() {
            precision.rounding = control.rounding;
        }
        precision
    }

    /// Whether it is a sum or a product that must be rounded correctly, all by itself.
    #[inline]
    pub(super) fn rounds_once(&self) -> bool {
        self.decorations.no_contraction
            && self.result.width < 64
            && matches!(self.core_op(), Op::FAdd | Op::FSub | Op::FMul | Op::VectorTimesScalar)
    }

    pub(super) fn round_once(&self, out: &mut Lanes) {
        let control = self.decorations.controls.0[index(self.result.width)];
        self.each(out, |lane| {
            let (a, b) = (self.real(0, lane), self.real(1, lane));
            let (plain, (low, high)) = match self.core_op() {
                Op::FAdd => (sum(a.plain, b.plain), a.corners(b, sum)),
                Op::FSub => (sum(a.plain, -b.plain), a.corners(-b, sum)),
                _ => (a.plain * b.plain, a.corners(b, |a, b| a * b)),
            };
            let precision = a.precision;
            let result = a.with_plain(plain).within(low, high).narrowed();
            let result = result.depending_on(a).depending_on(b);
            let is_denormal = result.size() < power_of_two(precision.least_exponent());
            // The sign of `x - x` depends on the rounding.
            let has_sign = control.keeps_zero_sign
                && precision.rounding != Rounding::Any
                && (0..2).all(|operand| self.operand(operand).lane(lane).is_exact());
            match () {
                () if has_sign && plain == 0.0 && result.is_point() => {
                    Value::exact(precision.encode(plain))
                }
                () if is_denormal && control.denormals == Denormals::Flushed => {
                    Real::constant(0.0, precision).value()
                }
                () => result.value(),
            }
        });
    }
}

/// A double that rounds to any narrower float, in any direction, as the true sum does.
fn sum(a: f64, b: f64) -> f64 {
    let (large, small) = if a.abs() >= b.abs() { (a, b) } else { (b, a) };
    let near = large + small;
    let missed = small - (near - large);
    match () {
        () if near.to_bits() & 1 == 1 => near,
        () if missed > 0.0 => near.next_up(),
        () if missed < 0.0 => near.next_down(),
        () => near,
    }
}
