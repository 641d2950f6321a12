//! Vector and matrix operations, spelled out in scalar arithmetic.

use crate::check::*;
use crate::fixtures::*;

const OPERANDS: &str =
    "%u = OpCopyObject %v2float %v2float_1; %w = OpCopyObject %v3float %v3float_2
    %m = OpCopyObject %m2v3float %m2v3float_3; %n = OpCopyObject %m2v2float %m2v2float_4";

fn expand(opcode: &str, count: usize) -> Step {
    let fresh: Vec<String> = (0..count).map(|index| format!("%t{index}")).collect();
    step!(replace_linear_algebra_instruction {
        fresh_ids: fresh,
        instruction_descriptor: at("%x", opcode)
    })
}

/// `code` has the new instructions, which define `%t0`, `%t1` and so on, and then what `%x`
/// becomes. A bare number there is one of those ids; `v[i]` extracts a lane, `m{i}` a column.
#[track_caller]
fn check(original: &str, column: &str, code: &str) {
    let id = |word: &str| {
        let prefix = if word.starts_with(char::is_numeric) { "%t" } else { "%" };
        format!("{prefix}{word}")
    };
    let words: Vec<&str> = original.split(' ').collect();
    let lines: Vec<&str> = code.split([',', '\n']).map(str::trim).collect();
    let mut patch = format!("- %x = {original};");
    for (index, line) in lines.iter().enumerate() {
        let is_last = index + 1 == lines.len();
        let instruction = if let Some((from, lane)) = line.split_once(['[', '{']) {
            let ty = if line.ends_with(']') { "%float" } else { column };
            format!("OpCompositeExtract {ty} {} {}", id(from), &lane[..1])
        } else if let Some((left, right)) = line.split_once(['*', '+']) {
            let opcode = if line.contains('*') { "OpFMul" } else { "OpFAdd" };
            format!("{opcode} %float {} {}", id(left), id(right))
        } else {
            let ty = match words[1].strip_prefix("%m") {
                Some(matrix) if !is_last => format!("%{}", &matrix[1..]),
                _ => words[1].to_owned(),
            };
            let parts: Vec<String> = line.split(' ').map(id).collect();
            format!("OpCompositeConstruct {ty} {}", parts.join(" "))
        };
        let result = if is_last { "%x".to_owned() } else { format!("%t{index}") };
        patch += &format!("+ {result} = {instruction};");
    }
    let case = module(OPERANDS).and(&format!("%x = {original}"));
    case.changes(expand(words[0], lines.len() - 1), &patch);
    case.refuses(expand(words[0], lines.len()));
}

#[test]
fn transpose() {
    check(
        "OpTranspose %m3v2float %m",
        "%v3float",
        "m{0}, 0[0], m{1}, 2[0], 1 3
        m{0}, 5[1], m{1}, 7[1], 6 8
        m{0}, 10[2], m{1}, 12[2], 11 13
        4 9 14",
    );
}

#[test]
fn products_with_a_scalar() {
    check("OpVectorTimesScalar %v2float %u %float_5", "", "u[0], 0*float_5, u[1], 2*float_5, 1 3");
    check(
        "OpMatrixTimesScalar %m2v2float %n %float_5",
        "%v2float",
        "n{0}, 0[0], 1*float_5, 0[1], 3*float_5, 2 4
        n{1}, 6[0], 7*float_5, 6[1], 9*float_5, 8 10
        5 11",
    );
}

#[test]
fn vector_times_matrix() {
    check(
        "OpVectorTimesMatrix %v2float %w %m",
        "%v3float",
        "w[0], w[1], w[2]
        m{0}, 3[0], 0*4, 3[1], 1*6, 3[2], 2*8, 5+7, 9+10
        m{1}, 12[0], 0*13, 12[1], 1*15, 12[2], 2*17, 14+16, 18+19
        11 20",
    );
}

#[test]
fn matrix_times_vector() {
    check(
        "OpMatrixTimesVector %v3float %m %u",
        "%v3float",
        "m{0}, m{1}, u[0], u[1]
        0[0], 4*2, 1[0], 6*3, 5+7
        0[1], 9*2, 1[1], 11*3, 10+12
        0[2], 14*2, 1[2], 16*3, 15+17
        8 13 18",
    );
}

#[test]
fn matrix_times_matrix() {
    check(
        "OpMatrixTimesMatrix %m2v2float %n %m2v2float_5",
        "%v2float",
        "m2v2float_5{0}
        n{0}, 1[0], 0[0], 2*3, n{1}, 5[0], 0[1], 6*7, 4+8
        n{0}, 10[1], 0[0], 11*12, n{1}, 14[1], 0[1], 15*16, 13+17
        9 18
        m2v2float_5{1}
        n{0}, 21[0], 20[0], 22*23, n{1}, 25[0], 20[1], 26*27, 24+28
        n{0}, 30[1], 20[0], 31*32, n{1}, 34[1], 20[1], 35*36, 33+37
        29 38
        19 39",
    );
    module(OPERANDS)
        .and("%x = OpMatrixTimesMatrix %m4v3float %m %m4v2float_1")
        .applies(expand("OpMatrixTimesMatrix", 4 * (2 + 3 * 9)));
}

#[test]
fn outer_product() {
    check(
        "OpOuterProduct %m2v3float %w %u",
        "",
        "u[0], w[0], 0*1, w[1], 0*3, w[2], 0*5, 2 4 6
        u[1], w[0], 8*9, w[1], 8*11, w[2], 8*13, 10 12 14
        7 15",
    );
}

#[test]
fn dot_product() {
    check("OpDot %float %u %u", "", "u[0], u[0], 0*1, u[1], u[1], 3*4, 2+5");
    check(
        "OpDot %float %w %v3float_1",
        "",
        "w[0], v3float_1[0], 0*1, w[1], v3float_1[1], 3*4, w[2], v3float_1[2], 6*7, 2+5, 8+9",
    );
}

#[test]
fn fresh_ids_differ_and_come_in_any_order() {
    let case = module(OPERANDS).and("%x = OpVectorTimesScalar %v2float %u %float_1");
    let step = |ids: [u32; 4]| with(expand("OpVectorTimesScalar", 0), "fresh_ids", ids.to_vec());
    case.applies(step([900, 700, 800, 600]));
    case.refuses(step([900, 700, 900, 600]));
    case.refuses(expand("OpDot", 6));
}

#[test]
fn precise_or_invariant_arithmetic_is_a_hazard() {
    let dot = "%x = OpDot %float %v2float_1 %v2float_2";
    for decoration in ["NoContraction", "RelaxedPrecision"] {
        let case = module(dot).and(&format!("OpDecorate %x {decoration}"));
        case.flags(expand("OpDot", 6), Decoration);
    }
    module(dot)
        .and("OpEntryPoint Vertex %main \"main\" %out; %out = OpVariable %Output_float Output")
        .and("OpDecorate %out Location 0; OpDecorate %out Invariant; OpStore %out %x")
        .flags(expand("OpDot", 6), InexactFloat);
}

#[test]
fn types_without_scalar_arithmetic_are_not_expanded() {
    module(BFLOAT)
        .and("OpCapability BFloat16DotProductKHR; %u = OpFConvert %v2bfloat %v2float_1")
        .and("%x = OpDot %bfloat %u %u")
        .refuses(expand("OpDot", 6));
    let cooperative = module(VULKAN_MEMORY)
        .and("OpCapability CooperativeMatrixKHR; OpExtension \"SPV_KHR_cooperative_matrix\"")
        .and("%tile = OpTypeCooperativeMatrixKHR %uint %uint_3 %uint_2 %uint_2 %uint_2")
        .and("%m = OpCompositeConstruct %tile %uint_1; %pair = OpTypeStruct %tile %tile")
        .and("%x = OpMatrixTimesScalar %tile %m %uint_2; %y = OpIAdd %tile %m %m")
        .replace("%uint_3 %uint_2 %uint_2", "%uint_3 %uint_16 %uint_16")
        .and("OpEntryPoint GLCompute %main \"main\"; OpExecutionMode %main LocalSize 32 1 1")
        .version(6);
    cooperative.refuses(expand("OpMatrixTimesScalar", 0));
    cooperative.refuses(step!(replace_add_sub_mul_with_carrying_extended {
        struct_fresh_id: "%both",
        result_id: "%y"
    }));
}
