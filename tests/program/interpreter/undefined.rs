//! Each kind of undefined behaviour and value, beside a near twin that is fine.

use super::{indices, shader};
use crate::sandbox::Sandbox;

/// The shader is defined, and with `BAD` it is undefined for this reason.
#[track_caller]
pub(super) fn assert_twins(sandbox: &Sandbox, reason: &str, code: &str) {
    let fine = sandbox.interpret("run a.spv");
    assert!(fine.stdout().starts_with("digest "), "{code}\n{}{}", fine.stdout(), fine.stderr());
    let bad = sandbox.interpret("run a.spv --spec-constant 0=true");
    assert!(
        bad.stdout().starts_with(&format!("undefined: {reason}")),
        "{code}\n{}{}",
        bad.stdout(),
        bad.stderr()
    );
    assert!(bad.stdout().contains("invocation"), "{}", bad.stdout());
    bad.status(3);
}

#[track_caller]
pub(super) fn check(stage: &str, cases: &[(&str, &str)]) {
    for (reason, code) in cases {
        assert_twins(&shader(stage, code), reason, code);
    }
}

#[test]
fn behaviour_is_undefined_even_if_its_result_is_unused() {
    check(
        "comp",
        &[
            ("division by zero", "uint unused = 7u / (BAD ? u.x : u.y);"),
            ("division by zero", "int64_t unused = 7l % int64_t(BAD ? i.x : i.y);"),
            (
                "division of the least integer by -1",
                "int16_t unused = int16_t(BAD ? -32768 : -32767) / int16_t(-i.y);",
            ),
            (
                "a float that does not fit",
                "int unused = int(f.y * (BAD ? 2147483648.0 : -2147483648.0));",
            ),
            ("a float that does not fit", "uint unused = uint(f.y * (BAD ? -1.0 : -0.5));"),
            ("an index out of range", "uint all[3]; all[BAD ? u.z : u.y] = 1u;"),
            ("an index out of range", "uint unused = words[u.w + uint(BAD)];"),
            ("an index out of range", "int unused = (i + 1)[BAD ? -i.y : i.y];"),
            (
                "an index out of range",
                "layout(binding = 3) buffer R { vec3 all[]; }; @ float unused = all[u.w + uint(BAD)].z;",
            ),
        ],
    );
}

#[test]
fn an_undefined_value_does_harm_only_where_it_matters() {
    check(
        "comp",
        &[
            ("a value from unset memory", "uvec2 v; v.x = 1u; words[id] = BAD ? v.y : v.x;"),
            ("a value from unset memory", "uint x; words[id] = x & (BAD ? u.y : u.x);"),
            ("a value from unset memory", "uint x; if (!BAD) x = id; words[id] = x - x;"),
            (
                "a value from unset memory",
                "struct S { uint a, b; }; uint pick(S s) { return BAD ? s.b : s.a; } @ S s; s.a = 1u; words[id] = pick(s);",
            ),
            (
                "a value from unset memory",
                "shared uint s[5]; @ s[lane] = id; barrier(); words[id] = s[BAD ? 4u : 3u];",
            ),
            (
                "a branch on an undefined value",
                "bool b; if (!BAD) b = true; if (b) words[id] = 1u;",
            ),
            ("an undefined index", "uint k; if (!BAD) k = 1u; uint unused = words[k & 1u];"),
            ("an undefined divisor", "uint d; if (!BAD) d = 1u; uint unused = 7u / (d | 1u);"),
            (
                "a value from unset memory",
                "uint x; x = bitfieldInsert(x, id, 0, 16); words[id] = bitfieldInsert(x, id, 16, BAD ? 15 : 16);",
            ),
            (
                "a value from unset memory",
                "uint x; x = x & ~0xff0u | id << 4; words[id] = bitfieldExtract(x >> 2, 2, BAD ? 9 : 8);",
            ),
            ("a shift by the width", "words[id] = id << (BAD ? 32u : 31u) * u.y;"),
            (
                "a bit field that does not fit",
                "words[id] = bitfieldExtract(id, 16 * i.y, BAD ? 17 : 16);",
            ),
            ("a minimum above its maximum", "words[id] = clamp(id, u.y, BAD ? u.x : u.y);"),
            (
                "a minimum above its maximum",
                "words[id] = uint(smoothstep(f.y, BAD ? f.y : f.z, 9.0) > 0.5);",
            ),
            (
                "a function outside its domain",
                "words[id] = uint(pow(BAD ? -f.z : f.z, 2.0) > 1.0);",
            ),
            ("a function outside its domain", "words[id] = uint(sqrt(BAD ? -f.y : f.x) > 1.0);"),
            ("a signed remainder with a negative", "words[id] = (BAD ? -i.w : i.w) % 3;"),
            (
                "a value from a lane that is not active",
                "uint t = subgroupShuffleUp(id, 1u); words[id] = BAD || lane > 0u ? t : 0u;",
            ),
        ],
    );
}

#[test]
fn races_are_found_by_what_orders_the_accesses() {
    check(
        "comp",
        &[
            ("a data race", "words[BAD ? id / 2u : id] = 1u;"),
            ("a data race", "words[BAD ? lane : id] = 1u;"),
            (
                "a data race",
                "shared uint s[4]; @ s[lane] = id; if (!BAD) barrier(); words[id] = s[lane ^ 1u];",
            ),
            (
                "a data race",
                "shared uint s[4]; @ s[lane] = id; barrier(); words[id] = s[lane ^ 1u]; if (!BAD) barrier(); s[lane] = 0u;",
            ),
            // barrier() alone orders workgroup memory only.
            (
                "a data race",
                "words[id] = id; if (!BAD) memoryBarrierBuffer(); barrier(); words[id + 8u] = words[id ^ 1u];",
            ),
            (
                "a data race",
                "words[id] = id; memoryBarrierBuffer(); barrier(); words[id + 8u] = words[id ^ (BAD ? 4u : 1u)];",
            ),
            ("a data race", "if (BAD && id == 5u) words[0] = 0u; else atomicAdd(words[0], 1u);"),
            (
                "a data race",
                "layout(binding = 3, r32ui) uniform uimage2D image; @ imageStore(image, ivec2(BAD ? lane : id, 0), uvec4(1));",
            ),
            ("a barrier that not all", "if (BAD ? lane == 0u : id < 4u) barrier();"),
            (
                "a barrier that not all",
                "for (uint k = 0u; k < 2u; k++) if (k == (BAD ? lane % 2u : u.y)) barrier();",
            ),
            (
                "a barrier that not all",
                "void meet() { barrier(); } @ if (BAD && lane == 0u) meet(); else meet();",
            ),
        ],
    );
}

#[test]
fn a_race_that_the_scene_may_have_made_says_so() {
    let code = "layout(buffer_reference) buffer Cell { uint value; };
        layout(binding = 3) uniform Start { Cell cells[8]; }; @ cells[id].value = 1u;";
    let run = shader("comp", code).interpret("run a.spv").status(3);
    assert!(run.stdout().contains("may not be the shader's fault"), "{}", run.stdout());
}

#[test]
fn fragments_have_rules_of_their_own() {
    check(
        "frag",
        &[
            ("an output that is left unwritten", "if (!BAD || pixel.x != 3) colour = vec4(1.0);"),
            (
                "a derivative in divergent",
                "colour = f; if (BAD ? pixel.x > 2 : i.y > 0) colour.x = dFdx(gl_FragCoord.x);",
            ),
            // Every quad is whole, but the triangle is not.
            (
                "a derivative in divergent",
                "colour = f; if (BAD ? pixel.x > 3 : i.y > 0) colour.x = dFdx(gl_FragCoord.x);",
            ),
            (
                "a derivative in divergent",
                "if (pixel.x == 3) { if (BAD) discard; else demote; } colour = vec4(dFdx(gl_FragCoord.x));",
            ),
            (
                "implicit sampling in divergent",
                "colour = f; if (pixel.x > 2) { if (BAD) colour = texture(tex, f.ww * 0.6); else colour = textureLod(tex, f.ww * 0.6, 0.0); }",
            ),
            (
                "an atomic in a helper",
                "layout(binding = 1) buffer B { uint count; }; @ if (BAD && pixel.x == 3) demote;
            colour = vec4(dFdxFine(float(atomicLoad(count, gl_ScopeDevice, 0, 0))));",
            ),
            ("a built-in that the scene gives no value", "colour = BAD ? gl_PointCoord.xyxy : f;"),
        ],
    );
}

/// What no front end writes. `%flag` is the constant `BAD`, and `%one` is 1 unless it is set.
#[test]
fn assembly_has_more_ways_to_be_undefined() {
    for (reason, decoration, body) in [
        (
            "overflow that a decoration",
            "OpDecorate %x NoSignedWrap",
            "%y = OpSelect %uint %flag %one %zero %x = OpIAdd %uint %most %y",
        ),
        (
            "overflow that a decoration",
            "OpDecorate %x NoUnsignedWrap",
            "%y = OpSelect %uint %flag %one %zero %x = OpISub %uint %zero %y",
        ),
        ("an undefined value", "", "%u = OpUndef %uint %x = OpSelect %uint %flag %u %one"),
        (
            "an undefined value",
            "",
            "%s = OpVectorShuffle %uvec3 %ids %ids 0 0xffffffff 1
            %k = OpSelect %uint %flag %one %zero %x = OpVectorExtractDynamic %uint %s %k",
        ),
        (
            "unreachable code",
            "",
            "OpSelectionMerge %merge None OpBranchConditional %flag %bad %merge
            %bad = OpLabel OpUnreachable %merge = OpLabel %x = OpCopyObject %uint %one",
        ),
        (
            "an access through a null",
            "",
            "%p = OpSelect %pointer %flag %null %word %x = OpLoad %uint %p",
        ),
        (
            "a broadcast whose lane",
            "",
            "%k = OpSelect %uint %flag %id %zero %x = OpGroupNonUniformBroadcast %uint %subgroup %id %k",
        ),
    ] {
        let sandbox = Sandbox::empty();
        sandbox.write("a.txt", format!(
            "OpCapability Shader OpCapability VariablePointersStorageBuffer OpCapability GroupNonUniformBallot
            OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main \"main\" %buffer %position
            OpExecutionMode %main LocalSize 2 1 1 {decoration}
            OpDecorate %flag SpecId 0 OpDecorate %position BuiltIn GlobalInvocationId OpDecorate %words ArrayStride 4
            OpDecorate %block Block OpMemberDecorate %block 0 Offset 0 OpDecorate %buffer DescriptorSet 0 OpDecorate %buffer Binding 0
            %void = OpTypeVoid %signature = OpTypeFunction %void %bool = OpTypeBool %uint = OpTypeInt 32 0
            %uvec3 = OpTypeVector %uint 3 %words = OpTypeRuntimeArray %uint %block = OpTypeStruct %words
            %to_block = OpTypePointer StorageBuffer %block %pointer = OpTypePointer StorageBuffer %uint
            %to_position = OpTypePointer Input %uvec3 %flag = OpSpecConstantFalse %bool %null = OpConstantNull %pointer
            %zero = OpConstant %uint 0 %one = OpConstant %uint 1 %subgroup = OpConstant %uint 3 %most = OpConstant %uint 0x7fffffff
            %buffer = OpVariable %to_block StorageBuffer %position = OpVariable %to_position Input
            %main = OpFunction %void None %signature %entry = OpLabel %ids = OpLoad %uvec3 %position
            %id = OpCompositeExtract %uint %ids 0 %word = OpAccessChain %pointer %buffer %zero %id
            {body} OpStore %word %x OpReturn OpFunctionEnd"
        ));
        sandbox.tool("spirv-as", ["--target-env", "vulkan1.2", "a.txt", "-o", "a.spv"]).success();
        sandbox.assert_valid("a.spv", "vulkan1.2");
        assert_twins(&sandbox, reason, body);
    }
}

#[test]
fn what_depends_on_the_order_of_invocations_is_open() {
    let every = |count: usize| Vec::from_iter(0..count);
    for (code, open) in [
        ("atomicAdd(words[8], id); atomicMax(words[9], id);", vec![]),
        ("words[id] = atomicAdd(words[id + 8u], 1u);", vec![]),
        ("atomicExchange(words[8], 7u);", vec![]),
        // The first invocation's old value too, though nothing had contended when it was read.
        ("words[id] = atomicAdd(words[8], 1u);", every(8)),
        ("atomicExchange(words[8], id);", vec![8]),
        ("if (id == 3u) atomicOr(words[8], 1u); else atomicAdd(words[8], 1u);", vec![8]),
        // Undefined behaviour is possible, but is not sure.
        ("words[atomicAdd(words[200], 1u) & 127u] = id;", every(256)),
        (
            "shared uint s; @ if (lane == 0u) s = 0u; barrier(); words[id] = 9u / atomicAdd(s, 1u);",
            every(256),
        ),
        ("words[id] = subgroupAdd(id); words[id + 8u] = subgroupMax(u.w);", every(8)),
    ] {
        assert_eq!(indices(&shader("comp", code).first_result()["open"]), open, "{code}");
    }
}

#[test]
fn a_fragment_may_run_twice() {
    let code = "layout(binding = 1) buffer B { uint count, most, own[256]; };
        @ atomicAdd(count, 1u); atomicMax(most, pixel.x); if (pixel.y == 0) { if (pixel.x == 0) own[0]++; else own[pixel.x] = 1u; } colour = f;";
    let sandbox = shader("frag", code);
    sandbox.interpret("run a.spv -o a.json").success();
    assert_eq!(indices(&sandbox.saved("a.json")[1]["open"]), [0, 2]);
}
