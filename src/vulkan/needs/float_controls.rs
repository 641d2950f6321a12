//! A device offers each float control for each width, and may tie the widths together.

use ash::vk::ShaderFloatControlsIndependence as Independence;
use spirv::{ExecutionMode, FPFastMathMode};

use super::{Demands, Need, Properties};
use crate::ir::{Decoration, Id, Module, Op};
use crate::vulkan::plan::Shader;

const WIDTHS: [u32; 3] = [16, 32, 64];

/// `None` for another mode, or another width.
#[rustfmt::skip]
fn of_mode(mode: ExecutionMode, width: u32) -> Option<Need> {
    use ExecutionMode::*;
    macro_rules! property {
        ($p:ident) => { Need::Property(stringify!($p), |device| device.v12.$p != 0) };
    }
    Some(match (mode, width) {
        (DenormPreserve, 16) => property!(shader_denorm_preserve_float16),
        (DenormPreserve, 32) => property!(shader_denorm_preserve_float32),
        (DenormPreserve, 64) => property!(shader_denorm_preserve_float64),
        (DenormFlushToZero, 16) => property!(shader_denorm_flush_to_zero_float16),
        (DenormFlushToZero, 32) => property!(shader_denorm_flush_to_zero_float32),
        (DenormFlushToZero, 64) => property!(shader_denorm_flush_to_zero_float64),
        (SignedZeroInfNanPreserve, 16) => property!(shader_signed_zero_inf_nan_preserve_float16),
        (SignedZeroInfNanPreserve, 32) => property!(shader_signed_zero_inf_nan_preserve_float32),
        (SignedZeroInfNanPreserve, 64) => property!(shader_signed_zero_inf_nan_preserve_float64),
        (RoundingModeRTE, 16) => property!(shader_rounding_mode_rte_float16),
        (RoundingModeRTE, 32) => property!(shader_rounding_mode_rte_float32),
        (RoundingModeRTE, 64) => property!(shader_rounding_mode_rte_float64),
        (RoundingModeRTZ, 16) => property!(shader_rounding_mode_rtz_float16),
        (RoundingModeRTZ, 32) => property!(shader_rounding_mode_rtz_float32),
        (RoundingModeRTZ, 64) => property!(shader_rounding_mode_rtz_float64),
        _ => return None,
    })
}

/// A capability is provided if its mode is for any width.
pub(super) fn for_any_width(mode: ExecutionMode) -> Need {
    Need::Any(WIDTHS.into_iter().filter_map(|width| of_mode(mode, width)).collect())
}

pub(super) fn add(demands: &mut Demands, shader: &Shader) {
    use ExecutionMode::{DenormFlushToZero, DenormPreserve, RoundingModeRTE, RoundingModeRTZ};
    let module = shader.module;
    let mut modes = Vec::new();
    for inst in module.preamble_insts(Op::ExecutionMode) {
        if let &[function, mode, width] = module.args(inst)
            && function == shader.entry_point.function
            && let Some(mode) = ExecutionMode::from_u32(mode)
            && let Some(need) = of_mode(mode, width)
        {
            demands.add(&format!("{mode:?} for {width} bits"), need);
            modes.push((mode, width));
        }
    }
    // Whether the two widths are given opposite modes of a pair.
    let differ = |[one, other]: [ExecutionMode; 2], a: u32, b: u32| {
        let has = |x, y| modes.contains(&(one, x)) && modes.contains(&(other, y));
        has(a, b) || has(b, a)
    };
    macro_rules! add_independence {
        ($subject:literal, $pair:expr, $p:ident) => {
            if differ($pair, 16, 64) {
                let is_met = |device: &Properties| device.v12.$p == Independence::ALL;
                demands.add($subject, Need::Property(stringify!($p), is_met));
            } else if differ($pair, 16, 32) || differ($pair, 32, 64) {
                let is_met = |device: &Properties| device.v12.$p != Independence::NONE;
                demands.add($subject, Need::Property(stringify!($p), is_met));
            }
        };
    }
    add_independence!(
        "a denormal mode for each width",
        [DenormPreserve, DenormFlushToZero],
        denorm_behavior_independence
    );
    add_independence!(
        "a rounding mode for each width",
        [RoundingModeRTE, RoundingModeRTZ],
        rounding_mode_independence
    );
    add_fast_math(demands, shader);
}

/// Fast-math flags that keep signed zeros, infinities or NaNs need a device that can.
fn add_fast_math(demands: &mut Demands, shader: &Shader) {
    let module = shader.module;
    let mut add = |flags: u32, ty: Id| {
        let lenient = FPFastMathMode::NSZ | FPFastMathMode::NOT_INF | FPFastMathMode::NOT_NAN;
        if let Some(width) = float_width(module, ty)
            && flags & lenient.bits() != lenient.bits()
        {
            let need = of_mode(ExecutionMode::SignedZeroInfNanPreserve, width);
            demands.add(&format!("strict fast-math flags for {width} bits"), need);
        }
    };
    for inst in module.preamble_insts(Op::ExecutionModeId) {
        if let &[function, mode, ty, flags] = module.args(inst)
            && function == shader.entry_point.function
            && mode == ExecutionMode::FPFastMathDefault as u32
        {
            add(module.constant_bits(flags).unwrap_or(0) as u32, ty);
        }
    }
    for inst in module.functions().iter().flat_map(|&function| module.body(function)) {
        if let Some(flags) = module.decoration_value(module.id(inst), Decoration::FPFastMathMode) {
            add(flags, module.ty(inst));
            module.id_args(inst).for_each(|(_, operand)| add(flags, module.type_of(operand)));
        }
    }
}

fn float_width(module: &Module, ty: Id) -> Option<u32> {
    let vector = if module.op_of(ty) == Op::TypeMatrix { module.arg_of(ty, 0) } else { ty };
    let numeric = module.numeric(vector)?;
    numeric.is_float().then_some(numeric.width)
}
