//! The rules for invocations that work together, and for what a scene gives pointers.

use serde_json::json;

use super::undefined::{assert_twins, check};
use super::{indices, shader};
use crate::common::seeds;
use crate::sandbox::Sandbox;

const ARRAYS: &str = "
    #extension GL_EXT_nonuniform_qualifier : require
    layout(binding = 3) buffer S { uint v, counts[8]; } s[4];
    layout(binding = 4) uniform usampler2D t[4];
    layout(binding = 5) uniform texture2D plain;
    layout(binding = 6) uniform sampler samplers[4];
    layout(binding = 7, r32ui) uniform uimage2D images[4];
    layout(push_constant) uniform P { uvec4 pushed[4]; }; @ ";

#[test]
fn a_descriptor_that_varies_needs_its_decoration() {
    for access in [
        "words[id] = s[K].v;",
        "s[K].counts[id] = 1u;",
        "words[id] = texelFetch(t[K], ivec2(1), 0).x;",
        "words[id] = textureLod(t[K], f.ww * 0.6, 0.0).x;",
        "imageStore(images[K], ivec2(id, 0), uvec4(1));",
        "imageAtomicAdd(images[K], ivec2(id, 0), 1u);",
    ] {
        let with = |index| access.replace('K', index);
        for fine in [with("nonuniformEXT(lane)"), with("gl_WorkGroupID.x")] {
            let code = format!("{ARRAYS} if (BAD) {{ {} }} else {{ {fine} }}", with("lane"));
            assert_twins(&shader("comp", &code), "a descriptor that is not uniform", &code);
        }
    }
}

#[test]
fn a_query_of_a_descriptor_that_varies_is_open_without_its_decoration() {
    for (index, is_open) in [("lane", true), ("nonuniformEXT(lane)", false)] {
        let sandbox =
            shader("comp", &format!("{ARRAYS} words[id] = textureQueryLevels(t[{index}]);"));
        let said = sandbox.interpret("compare a.spv a.spv").success().stderr();
        assert_eq!(said.contains("are open"), is_open, "{said}");
    }
}

#[test]
fn uniformity_is_judged_for_each_instance_of_an_access() {
    let (descriptor, pushed) = ("a descriptor that is not", "an index into push constants");
    for (reason, code) in [
        (
            descriptor,
            "for (uint k = 0u; k < 4u; k++) if (k >= lane) words[id] = s[BAD ? lane : k].v;",
        ),
        (descriptor, "if (lane == 2u || BAD) words[id] = s[lane].v;"),
        (descriptor, "words[id] = s[BAD ? lane : subgroupBroadcastFirst(lane)].v;"),
        (
            descriptor,
            "vec4 unused = textureLod(sampler2D(plain, samplers[BAD ? lane : u.y]), f.ww, 0.0);",
        ),
        (pushed, "words[id] = pushed[BAD ? lane : gl_WorkGroupID.x][lane];"),
    ] {
        assert_twins(&shader("comp", &format!("{ARRAYS} {code}")), reason, code);
    }
    // Each quad agrees, but a subgroup may hold any of them.
    let code = format!("{ARRAYS} colour = vec4(s[BAD ? pixel.x / 8 : i.y].v);");
    check("frag", &[(descriptor, &code)]);
}

#[test]
fn the_vulkan_memory_model_orders_only_what_asks_for_it() {
    let barrier = |more: &str| {
        format!(
            "controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease {more});"
        )
    };
    let exchange = |memory: &str, more: &str| {
        format!("{memory}[id] = id; {} words[id + 8u] = {memory}[id ^ 1u];", barrier(more))
    };
    let both = "| gl_SemanticsMakeAvailable | gl_SemanticsMakeVisible";
    let scoped = |scope| format!("atomicAdd(words[gl_WorkGroupID.x], 1u, gl_Scope{scope}, 0, 0);");
    for (bad, fine) in [
        (exchange("words", ""), exchange("coherent_words", "")),
        (exchange("words", both), exchange("shown", both)),
        (exchange("shown", "| gl_SemanticsMakeAvailable"), exchange("shown", both)),
        (exchange("shown", "| gl_SemanticsMakeVisible"), exchange("shown", both)),
        (scoped("Invocation"), scoped("Workgroup")),
        (
            scoped("Workgroup").replace("gl_WorkGroupID.x", "0"),
            scoped("QueueFamily").replace("gl_WorkGroupID.x", "0"),
        ),
        (
            "s[lane] = id; words[id] = s[lane ^ 1u];".to_owned(),
            "s[lane] = id; barrier(); words[id] = s[lane ^ 1u];".to_owned(),
        ),
    ] {
        let code = format!(
            "\n#pragma use_vulkan_memory_model
            layout(binding = 3) workgroupcoherent buffer C {{ uint coherent_words[8]; }};
            layout(binding = 4) nonprivate buffer N {{ uint shown[8]; }};
            shared uint s[4]; @ if (BAD) {{ {bad} }} else {{ {fine} }}"
        );
        assert_twins(&shader("comp", &code), "a data race", &code);
    }
}

#[test]
fn what_holds_only_within_a_subgroup_is_open_between_devices() {
    for (scope, open) in [("Workgroup", 0), ("Subgroup", 256)] {
        let code = format!("atomicAdd(words[gl_WorkGroupID.x], 1u, gl_Scope{scope}, 0, 0);");
        assert_eq!(indices(&shader("comp", &code).first_result()["open"]).len(), open, "{scope}");
    }
}

impl Sandbox {
    /// Rewrites a module's assembly.
    #[track_caller]
    pub(super) fn edit(&self, from: &str, to: &str, change: impl Fn(&str) -> String) {
        self.write("edited.txt", change(&self.tool("spirv-dis", [from]).success().stdout()));
        self.tool("spirv-as", ["--target-env", "vulkan1.2", "edited.txt", "-o", to]).success();
    }

    /// Gives `a.spv` execution modes by number, as an old assembler lacks some names.
    pub(super) fn add_modes(&self, modes: &[&[u32]]) {
        let bytes = self.read("a.spv");
        let mut words =
            Vec::from_iter(bytes.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)));
        let mut at = 5;
        while words[at] & 0xffff != 16 {
            at += words[at] as usize >> 16;
        }
        let main = words[at + 1];
        for mode in modes {
            let head = [(mode.len() as u32 + 2) << 16 | 16, main];
            words.splice(at..at, head.iter().chain(*mode).copied());
        }
        self.write("a.spv", Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())));
    }

    /// Whether `compare` holds every result of `a.spv` to something.
    #[track_caller]
    fn is_all_compared(&self) -> bool {
        !self.interpret("compare a.spv a.spv").success().stderr().contains("are open")
    }
}

const MAXIMALLY_RECONVERGES: &[u32] = &[6023];
const QUAD_DERIVATIVES: &[u32] = &[5088];

#[test]
fn invocations_reconverge_only_as_far_as_the_module_asks() {
    // Whether the count is sure by default, and with maximal reconvergence.
    for (code, by_default, if_maximal) in [
        ("if (lane == 1u) n++; n += COUNT;", true, true),
        ("if (lane == 1u) n++; if (lane > 0u) n += COUNT;", true, true),
        ("for (uint k = 0u; k < lane; k++) n++; n += COUNT;", true, true),
        ("for (uint k = 0u; k < 3u; k++) { if (lane == k) n++; n += COUNT; }", true, true),
        ("if (lane > 0u) { if (lane == 1u) n++; n += COUNT; }", false, true),
        ("if (lane == 0u) return; if (lane == 1u) n++; n += COUNT;", false, true),
        ("for (uint k = 0u;; k++) if (k == lane / 2u) { n = COUNT; break; }", false, true),
        ("for (uint k = 0u;; k++) if (k == lane / 2u) { n = subgroupMax(k); break; }", false, true),
        (
            "for (uint k = 0u; k < 2u; k++) { n += COUNT; if (lane == 1u) continue; n++; }",
            false,
            true,
        ),
        ("switch (lane / 2u) { case 0u: n = COUNT; break; default: n = 9u; }", true, true),
        ("switch (lane / 2u) { case 0u: n = 9u; default: n += COUNT; }", false, false),
    ] {
        let body = code.replace("COUNT", "subgroupAdd(1u)");
        let sandbox = shader("comp", &format!("uint n = 0u; {body} words[id] = n;"));
        assert_eq!(sandbox.is_all_compared(), by_default, "{code}");
        sandbox.add_modes(&[MAXIMALLY_RECONVERGES]);
        assert_eq!(sandbox.is_all_compared(), if_maximal, "maximal: {code}");
    }
}

#[test]
fn fragments_share_a_quad_for_sure_but_not_a_subgroup() {
    for (value, is_sure) in [
        ("subgroupQuadSwapHorizontal(pixel.x)", true),
        ("subgroupAdd(1)", false),
        ("subgroupShuffleXor(pixel.x, 4u)", false),
        ("gl_SubgroupInvocationID", false),
    ] {
        let sandbox = shader("frag", &format!("colour = vec4({value}) * 0.0625;"));
        assert_eq!(sandbox.is_all_compared(), is_sure, "{value}");
    }
}

#[test]
fn quad_derivatives_need_only_a_whole_quad() {
    let code = "colour = f; if (pixel.x > (BAD ? 2 : 3)) colour.x = dFdx(gl_FragCoord.x);";
    let sandbox = shader("frag", code);
    sandbox.add_modes(&[QUAD_DERIVATIVES]);
    assert_twins(&sandbox, "a derivative in divergent", code);
}

#[test]
fn a_depth_outside_its_range_or_its_promise_is_open() {
    for (declaration, depth, is_sure) in [
        ("", "f.y", true),
        ("", "f.z", false),
        ("", "-f.w", false),
        ("layout(depth_greater) out float gl_FragDepth;", "f.y", true),
        ("layout(depth_less) out float gl_FragDepth;", "f.y", false),
    ] {
        let code = format!("{declaration} @ colour = f; gl_FragDepth = {depth};");
        assert_eq!(shader("frag", &code).is_all_compared(), is_sure, "{code}");
    }
}

#[test]
fn restricted_pointers_get_buffers_of_their_own() {
    let code = |qualifier, count| {
        format!(
            "layout(buffer_reference) {qualifier} buffer P {{ uint v; }};
            layout(push_constant) uniform C {{ P first, second; }};
            layout(binding = 3) readonly buffer M {{ P many[{count}]; }};
            @ if (id == 0u) {{ first.v = 1u; second.v = 2u; words[0] = first.v; }}"
        )
    };
    assert_eq!(shader("comp", &code("", 1)).first_result()["values"][0], 2);
    let result = shader("comp", &code("restrict", 1)).first_result();
    assert_eq!((&result["values"][0], &result["open"]), (&json!(1), &json!([])));
    // Past the scene's room they must share one, and then nothing is known.
    assert!(indices(&shader("comp", &code("restrict", 99)).first_result()["open"]).contains(&0));
}

#[test]
fn an_address_in_an_integer_is_followed_but_has_no_sure_value() {
    let at = "Cell at(uint64_t base) { uint64_t moved = base + 4ul; return Cell(moved); }";
    for (member, function, pointer) in [
        ("uint64_t", "", "Cell(address)"),
        ("uint64_t", "", "Cell(address + uint64_t(12u * u.y))"),
        ("uint64_t", at, "at(address)"),
        ("uvec2", "", "Cell(address)"),
    ] {
        let code = format!(
            "\n#extension GL_EXT_buffer_reference_uvec2 : require
            layout(buffer_reference, buffer_reference_align = 4) buffer Cell {{ uint v; }};
            layout(push_constant) uniform C {{ {member} address; }};
            {function}
            @ if (id == 0u) {{ {pointer}.v = 41u; words[0] = {pointer}.v + 1u; words[1] = uint(address); }}"
        );
        let sandbox = shader("comp", &code);
        let result = sandbox.first_result();
        assert_eq!((&result["values"][0], &result["open"]), (&json!(42), &json!([1])), "{pointer}");
        sandbox.on_lavapipe("compare a.spv a.spv --reference interpreter").success();
    }
}

#[test]
fn variants_keep_to_the_rules() {
    let memory_model = "\n#pragma use_vulkan_memory_model
        layout(binding = 3, r32ui) workgroupcoherent uniform uimage2D image;
        @ imageStore(image, ivec2(id, 0), uvec4(id));
        controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsImage, gl_SemanticsAcquireRelease);
        words[id] = imageLoad(image, ivec2(id ^ 1u, 0)).x;";
    let descriptors = format!(
        "{ARRAYS} words[id] = s[nonuniformEXT(lane)].v + texelFetch(t[nonuniformEXT(lane)], ivec2(1), 0).x + pushed[i.y][lane];"
    );
    let address = "layout(buffer_reference) buffer Cell { uint v[8]; };
        layout(push_constant) uniform C { uint64_t address; }; @ words[id] = Cell(address).v[id];";
    for code in [memory_model, &descriptors, address] {
        let sandbox = shader("comp", code);
        for seed in seeds(0..12) {
            sandbox.run(&format!("a.spv -o b.spv --seed {seed}")).success();
            sandbox.assert_valid("b.spv", "vulkan1.1");
            sandbox.interpret("compare a.spv b.spv").success();
        }
    }
}
