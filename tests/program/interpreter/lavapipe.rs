//! The interpreter beside Debian's lavapipe. Whatever it calls exact or bounded must hold there.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::commands::cases;
use super::{bounds, indices, shader};
use crate::common::seed;
use crate::sandbox::{Run, Sandbox, corpus, lavapipe};

/// The values of each result of `a.spv` that lavapipe gets outside what is allowed, and how many
/// were held to anything.
#[track_caller]
fn disagreements(sandbox: &Sandbox, flags: &str) -> (Vec<(usize, usize, String)>, usize) {
    disagreements_on(sandbox, &lavapipe(), flags)
}

#[track_caller]
pub(super) fn disagreements_on(
    sandbox: &Sandbox,
    icd: &Path,
    flags: &str,
) -> (Vec<(usize, usize, String)>, usize) {
    let run = sandbox.interpret(&format!("run a.spv -o ours.json {flags}"));
    assert!(sandbox.exists("ours.json"), "{}{}", run.stdout(), run.stderr());
    let args = format!("run a.spv -o theirs.json {flags}");
    Run::of(sandbox.command().env("VK_ICD_FILENAMES", icd).args(args.split_whitespace())).success();
    let (mut wrong, mut held) = (Vec::new(), 0);
    for (result, (ours, theirs)) in
        sandbox.saved("ours.json").iter().zip(sandbox.saved("theirs.json")).enumerate()
    {
        let mut allowed = Vec::from_iter(ours["values"].as_array().unwrap().iter().cloned());
        bounds(ours).into_iter().for_each(|(index, low, high)| allowed[index] = [low, high].into());
        for index in [indices(&ours["open"]), indices(&ours["undefined"])].concat() {
            allowed[index] = Value::Null;
        }
        for (index, (allowed, found)) in
            allowed.iter().zip(theirs["values"].as_array().unwrap()).enumerate()
        {
            held += usize::from(!allowed.is_null());
            let is_right = match (allowed, found.as_f64()) {
                (Value::Null, _) => true,
                // A float is written with no more digits than it needs.
                (Value::Array(ends), Some(found)) => {
                    let [low, high] = [0, 1].map(|end| ends[end].as_f64().unwrap() as f32);
                    (low..=high).contains(&(found as f32))
                }
                (_, number) => {
                    allowed == found || number == Some(0.0) && allowed.as_f64() == number
                }
            };
            wrong.extend((!is_right).then(|| (result, index, format!("{found} is not {allowed}"))));
        }
    }
    (wrong, held)
}

#[track_caller]
fn assert_agrees(sandbox: &Sandbox, least_held: usize) {
    let (wrong, held) = disagreements(sandbox, "");
    assert!(
        wrong.is_empty() && held >= least_held,
        "{held} were held; {:?}",
        &wrong[..wrong.len().min(9)]
    );
}

/// Applies each expression in `x`, `y` and `z` to every pair of edge values. Its type is `ty`.
#[track_caller]
fn check_edges(ty: &str, declarations: &str, edges: &[&str], expressions: &[&str]) {
    let (count, pairs) = (edges.len(), edges.len() * edges.len());
    assert_eq!(pairs % 4, 0);
    let list = Vec::from_iter(edges.iter().map(|edge| format!("T({edge})"))).join(", ");
    let stores =
        expressions.iter().enumerate().map(|(k, code)| format!("results[{k}][id] = T({code});\n"));
    let code = format!(
        "#define T {ty}\n{declarations}
        layout(binding = 2, std430) buffer R {{ T results[{}][{pairs}]; }};
        const T EDGES[] = {{ {list} }};\n @ T x = EDGES[id % {count}], y = EDGES[id / {count}], z = EDGES[(id * 7u + 3u) / 5u % {count}];\n{}",
        expressions.len(),
        String::from_iter(stores)
    );
    let sandbox = shader("comp", &code);
    let (wrong, _) = disagreements(&sandbox, &format!("--workgroups {}", pairs / 4));
    let describe = |(_, index, how): &(usize, usize, String)| {
        let (expression, x, y) =
            (expressions[index / pairs], edges[index % count], edges[index % pairs / count]);
        format!("{ty}: {expression} of {x} and {y}: {how}\n")
    };
    assert!(wrong.is_empty(), "{}", String::from_iter(wrong.iter().take(30).map(describe)));
    let ours = sandbox.saved("ours.json").pop().unwrap();
    let unheld = [indices(&ours["open"]), indices(&ours["undefined"])].concat();
    for (k, expression) in expressions.iter().enumerate() {
        let count = unheld.iter().filter(|&index| index / pairs == k).count();
        assert!(count < pairs, "{ty}: nothing is known of {expression}");
    }
}

#[test]
fn integer_operations_at_their_edges() {
    let every_width = [
        "x + y",
        "x - y",
        "x * y",
        "-x",
        "~x",
        "x & y",
        "x | y",
        "x ^ y",
        "x << y",
        "x >> y",
        "x / DIVISOR",
        "x % DIVISOR",
        "x < y",
        "x <= y",
        "x > y",
        "x >= y",
        "x == y",
        "x != y",
        "min(x, y)",
        "max(x, y)",
        "clamp(x, y, z)",
        "x < y ? y : z",
        "(x < y) != (y < z)",
        "x < y && y < z || !(z < x)",
        "int8_t(x)",
        "uint16_t(x)",
        "int(x)",
        "uint64_t(x) >> 33",
        "float(x) > 100.5",
        "double(x) < 0.0lf",
    ];
    let signed = ["abs(x)", "sign(x)", "remainder(x, DIVISOR)"];
    let words = [
        "bitCount(x)",
        "bitfieldReverse(x)",
        "findLSB(x)",
        "findMSB(x)",
        "bitfieldExtract(x, int(y), int(z))",
        "bitfieldInsert(x, ~x, int(y), int(z))",
        "high(x, y)",
        "carry(uint(x), uint(y))",
        "borrow(uint(x), uint(y))",
        "unpack8(x).z",
        "pack32(unpack16(x).yx)",
        "packUnorm4x8(unpackUnorm4x8(uint(x)))",
        "packSnorm4x8(unpackSnorm4x8(uint(x)))",
        "packUnorm2x16(unpackUnorm2x16(uint(x)))",
        "packSnorm2x16(unpackSnorm2x16(uint(x)))",
        "packHalf2x16(unpackHalf2x16(uint(x) & 0x3fff3fffu | 0x20002000u))",
    ];
    for (width, sign) in [8, 16, 32, 64].into_iter().flat_map(|width| [(width, ""), (width, "u")]) {
        let least = 1u64 << (width - 1);
        let edges = [0, 1, 2, 7, width - 1, width, least - 1, least, least + 1, u64::MAX]
            .map(|edge| format!("{edge:#x}ul"));
        let mut declarations =
            format!("#define DIVISOR (y == T(0) || x == T({least}ul) && y == T(-1) ? T(3) : y)\n");
        let mut expressions = every_width.to_vec();
        if sign.is_empty() {
            declarations += "spirv_instruction(id = 138) T remainder(T a, T b);\n";
            expressions.extend(signed);
        }
        if width == 32 {
            let extended = if sign.is_empty() { "imulExtended" } else { "umulExtended" };
            declarations += &format!(
                "T high(T a, T b) {{ T high, low; {extended}(a, b, high, low); return high ^ low >> 1; }}
                uint carry(uint a, uint b) {{ uint c; return uaddCarry(a, b, c) * 2u + c; }}
                uint borrow(uint a, uint b) {{ uint c; return usubBorrow(a, b, c) * 2u + c; }}"
            );
            expressions.extend(words);
        }
        check_edges(
            &format!("{sign}int{width}_t"),
            &declarations,
            &edges.each_ref().map(String::as_str),
            &expressions,
        );
    }
}

#[test]
fn float_operations_at_their_edges() {
    let edges = [
        "0.0", "-0.0", "1.0", "-1.0", "0.5", "-2.5", "0.1", "3.0", "0.999", "100.25", "60000.0",
        "0.0001", "1e-39", "1e38",
    ];
    let every_width = [
        "x + y",
        "x - y",
        "x * y",
        "x / y",
        "-x",
        "mod(x, y)",
        "remainder(x, y)",
        "x < y",
        "x <= y",
        "x > y",
        "x >= y",
        "x == y",
        "x != y",
        "unordered_less(x, y)",
        "isnan(x)",
        "isinf(x)",
        "round(x)",
        "roundEven(x)",
        "trunc(x)",
        "floor(x)",
        "ceil(x)",
        "fract(x)",
        "abs(x)",
        "sign(x)",
        "sqrt(x)",
        "inversesqrt(x)",
        "min(x, y)",
        "max(x, y)",
        "clamp(x, y, z)",
        "least(x, y)",
        "mix(x, y, z)",
        "step(x, y)",
        "smoothstep(x, y, z)",
        "fma(x, y, z)",
        "ldexp(x, int(id % 7u) - 3)",
        "significand(x)",
        "fraction(x)",
        "dot(V(x, y, z), V(y, y, x))",
        "length(V(x, y, z))",
        "distance(V(x), V(y))",
        "normalize(V(x, y, z)).y",
        "cross(V(x, y, z), V(z, x, 1)).x",
        "faceforward(V(x), V(y), V(z)).x",
        "reflect(V(x, y, 1), V(0, 1, z)).z",
        "refract(V(x, 0, 0), V(y, 0, 0), z).x",
        "(M(x, y, z, 1) * V(y, z, 0).xy).y",
        "(V(y, z, 0).xy * M(x, y, z, 1)).y",
        "(M(x, y, z, 1) * transpose(M(y, 2, x, z)) * z)[1][0]",
        "outerProduct(V(x, y, z), V(z, 1, x))[2][1]",
        "float16_t(x)",
        "float(x)",
        "int(clamp(x, T(-999), T(999)))",
        "uint(min(abs(x), T(999)))",
    ];
    let narrow = [
        "radians(x)",
        "degrees(x)",
        "sin(x)",
        "cos(x)",
        "tan(x)",
        "asin(x)",
        "acos(x)",
        "atan(x)",
        "atan(x, y)",
        "sinh(x)",
        "cosh(x)",
        "tanh(x)",
        "asinh(x)",
        "acosh(x)",
        "atanh(x)",
        "exp(x)",
        "exp2(x)",
        "log(x)",
        "log2(x)",
        "pow(x, y)",
        "quantised(x)",
    ];
    for width in [16, 32, 64] {
        let declarations = format!(
            "#define V f{width}vec3\n#define M f{width}mat2
            spirv_instruction(id = 140) T remainder(T a, T b);
            spirv_instruction(id = 185) bool unordered_less(T a, T b);
            spirv_instruction(id = 116) float quantised(float a);
            spirv_instruction(set = \"GLSL.std.450\", id = 79) T least(T a, T b);
            T significand(T a) {{ int e; T s = frexp(a, e); return s + T(e); }}
            T fraction(T a) {{ T whole; T part = modf(a, whole); return part + whole * T(2); }}"
        );
        let expressions = [&every_width[..], if width == 32 { &narrow } else { &[] }].concat();
        check_edges(&format!("float{width}_t"), &declarations, &edges, &expressions);
    }
}

#[test]
fn atomics_and_layouts() {
    let code = "struct Part { vec3 v; mat2 m; }; layout(binding = 2, std140, row_major) buffer B { mat3x2 m[8]; Part parts[8]; int signs[8]; };
        @ words[id] = atomicAdd(words[8u + id], 5u) + atomicMin(words[16u + id], 1u << 31) + atomicMax(words[24u + id], 1u << 31)
            + atomicAnd(words[32u + id], 0xff00ffu) + atomicOr(words[40u + id], 15u) + atomicXor(words[48u + id], id) + atomicExchange(words[56u + id], id);
        atomicCompSwap(words[56u + id], 3u, 99u); atomicMin(signs[id], -i.w); atomicMax(signs[id], int(id) - 9);
        Part part = parts[id]; m[id][id % 3u] = part.v.zy + m[id][2]; parts[id].m = mat2(m[id]);";
    assert_agrees(&shader("comp", code), 368);
}

/// A workgroup of four is one subgroup on both devices, so they agree on what each is free to choose.
#[test]
fn subgroup_operations() {
    let expressions = [
        "subgroupAdd(x)",
        "subgroupInclusiveMul(x)",
        "subgroupExclusiveMin(x)",
        "subgroupExclusiveMax(int(x))",
        "subgroupAnd(x)",
        "subgroupOr(x)",
        "subgroupExclusiveXor(x)",
        "subgroupAdd(float(lane))",
        "subgroupElect()",
        "subgroupAll(x > 9u)",
        "subgroupAny(lane == 2u)",
        "subgroupAllEqual(x)",
        "subgroupBroadcast(x, 2u)",
        "subgroupBroadcastFirst(x)",
        "subgroupBallot(x % 3u == 1u).x",
        "subgroupBallotBitCount(uvec4(13, 0, 0, 0))",
        "subgroupBallotExclusiveBitCount(uvec4(13, 0, 0, 0))",
        "subgroupBallotFindLSB(uvec4(12, 0, 0, 0))",
        "subgroupBallotFindMSB(uvec4(12, 0, 0, 0))",
        "subgroupInverseBallot(uvec4(5))",
        "subgroupBallotBitExtract(uvec4(6), lane)",
        "subgroupShuffle(x, 3u - lane)",
        "subgroupShuffleXor(x, 1u)",
        "subgroupQuadSwapDiagonal(x)",
        "subgroupQuadBroadcast(x, 1u)",
        "gl_SubgroupLtMask.x",
        "lane % 2u == 1u ? subgroupAdd(x) : 0u",
    ];
    let stores = expressions
        .iter()
        .enumerate()
        .map(|(k, code)| format!("words[{k}u * 8u + id] = uint({code});"));
    let code = format!("uint x = words[248u + id]; {}", String::from_iter(stores));
    let sandbox = shader("comp", &code);
    sandbox.on_lavapipe("run a.spv -o theirs.json").success();
    let (ours, theirs) = (sandbox.first_result(), sandbox.saved("theirs.json").swap_remove(0));
    for (k, expression) in expressions.iter().enumerate() {
        let row = |result: &Value| result["values"].as_array().unwrap()[8 * k..8 * k + 8].to_vec();
        assert_eq!(row(&ours), row(&theirs), "{expression}");
    }
}

#[test]
fn images_and_interpolation() {
    let expressions = [
        "texture(tex, uv * 3.0 - 1.0)",
        "textureOffset(tex, uv, ivec2(1, -2))",
        "textureProjGrad(tex, vec3(uv * 2.0, 2.0), uv, uv)",
        "textureGather(tex, uv, 1)",
        "textureGatherOffset(tex, uv, ivec2(-1, 2), 2)",
        "texelFetchOffset(tex, pixel / 4, 0, ivec2(1, 2))",
        "texture(cube, vec3(uv - 0.47, 0.21).yzx * vec3(1.0, pixel.x % 2 * 2 - 1, 1.0))",
        "texture(layers, vec3(uv, pixel.x % 6 - 1))",
        "texture(volume, uv.xyx)",
        "vec4(texture(shadow, vec3(uv, 0.4)), textureSize(layers, 0) / 16.0)",
        "textureGather(shadow, uv, 0.4)",
        "vec4(texture(integers, uv.x)) / 256.0",
        "vec4(dFdx(uv), fwidthCoarse(uv * 2.0)) * 4.0",
        "vec4(flat_one, gl_FragCoord.zw, gl_FrontFacing)",
    ];
    let cases = expressions.iter().enumerate().map(|(k, code)| format!("all[{k}] = {code};"));
    let code = format!(
        "layout(binding = 3) uniform samplerCube cube; layout(binding = 4) uniform sampler2DArray layers; layout(binding = 5) uniform sampler3D volume;
        layout(binding = 6) uniform sampler2DShadow shadow; layout(binding = 7) uniform isampler1D integers;
        layout(binding = 8, rgba16f) uniform image2DArray halves[4]; layout(binding = 9, rgb10_a2) uniform image2D packed;
        layout(binding = 10, rgba8_snorm) uniform writeonly image2D signs;
        layout(location = 0) in vec2 uv; layout(location = 1) flat in float flat_one;
        @ vec4 all[16]; {} for (int k = 0; k < {}; k++) {{ ivec3 at = ivec3(pixel, k % 4);
            if (k < 4) imageStore(halves[0], at, all[k]); else if (k < 8) imageStore(halves[1], at, all[k]);
            else if (k < 12) imageStore(halves[2], at, all[k]); else imageStore(halves[3], at, all[k]); }}
        imageStore(signs, pixel, all[0] - 0.5); colour = imageLoad(packed, pixel);",
        String::from_iter(cases),
        expressions.len()
    );
    assert_agrees(&shader("frag", &code), 17_000);
}

#[test]
fn the_corpus_is_defined_and_mostly_pinned() {
    let (mut total, mut pinned) = (0, 0);
    for entry in fs::read_dir(corpus("")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let Some(stem) = name.strip_suffix(".opt.spv") else { continue };
        let sandbox = Sandbox::empty();
        sandbox.add_shader(&format!("{stem}.opt"), "a");
        sandbox.add_shader(stem, "plain");
        sandbox.interpret("compare plain.spv a.spv").success();
        let (wrong, held) = disagreements(&sandbox, "--skip-validation");
        assert!(wrong.is_empty(), "{stem}: {:?}", wrong[0]);
        total += sandbox
            .saved("ours.json")
            .iter()
            .map(|it| it["values"].as_array().unwrap().len())
            .sum::<usize>();
        pinned += held;
    }
    assert!(total > 0 && pinned * 100 >= total * 85, "{pinned} of {total}");
}

/// A blanket tolerance blames the driver for many variants of these.
#[test]
fn fragile_floats_raise_no_alarm() {
    for source in cases("fragile") {
        let sandbox = Sandbox::empty();
        sandbox.glslang(source.to_str().unwrap(), "a");
        sandbox.run("facts a.spv").success();
        for seed in (0..3).map(seed) {
            // These passes change how floats round, and meet none of lavapipe's own bugs.
            let passes = "replace-linear-algebra-instructions,add-synonyms,apply-id-synonyms,obfuscate-constants,add-no-contraction-decorations";
            sandbox.run(&format!("a.spv -o b.spv --seed {seed} --passes {passes}")).success();
            sandbox.on_lavapipe("compare a.spv b.spv").success().says("results are open");
        }
    }
}
