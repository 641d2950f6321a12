//! The shaders in `verdicts/`. Each says in a comment why it must get the verdict in its name.

use std::fs;

use serde_json::{Value, json};

use super::commands::cases;
use super::{bounds, indices, shader};
use crate::sandbox::Sandbox;

/// A sandbox with the case as `a.spv`, and its scene.
#[track_caller]
fn case(stem: &str) -> Sandbox {
    let sandbox = Sandbox::empty();
    for path in cases("verdicts") {
        let (name, source) = (path.file_name().unwrap().to_str().unwrap(), path.to_str().unwrap());
        match name.strip_prefix(stem) {
            Some(".scene.toml") => sandbox.write("a.scene.toml", fs::read(source).unwrap()),
            Some(".comp" | ".frag") => sandbox.glslang(source, "a"),
            Some(".spvasm") => {
                sandbox
                    .tool("spirv-as", ["--target-env", "vulkan1.2", source, "-o", "a.spv"])
                    .success();
            }
            _ => {}
        }
    }
    sandbox
}

#[test]
fn what_a_driver_may_compute_otherwise_is_open() {
    for (stem, index) in [
        ("legal_moved_term", 1),
        ("legal_half_product", 1),
        ("legal_minus_zero", 1),
        ("legal_relaxed_shift", 2),
    ] {
        assert_eq!(indices(&case(stem).first_result()["open"]), [index], "{stem}");
    }
    for stem in ["legal_break_arm", "legal_depth_range"] {
        case(stem).interpret("compare a.spv a.spv").success().says("results are open");
    }
}

#[test]
fn what_breaks_a_rule_is_undefined() {
    for (stem, reason) in [
        ("undefined_nonuniform", "lacks NonUniform"),
        ("undefined_private_exchange", "a data race"),
        ("undefined_scope", "a data race"),
    ] {
        let said = case(stem).interpret("run a.spv").status(3).stdout();
        assert!(said.contains(reason), "{stem}: {said}");
    }
}

#[test]
fn what_is_defined_is_exact() {
    for stem in ["defined_ptr_diff", "scene_restrict", "address_alias_int", "nonuniform_param"] {
        case(stem).interpret("run a.spv").success().says("0 of ");
        assert_eq!(case(stem).first_result()["open"], json!([]), "{stem}");
    }
    assert_eq!(case("defined_ptr_diff").first_result()["values"][0], 3);
    let results = case("scene_restrict");
    let sum = results.first_result()["values"][0].as_u64().unwrap();
    let firsts = Vec::from_iter(results.saved("a.json").iter().map(|it| it["values"][0].as_u64()));
    assert_eq!(firsts[1..], [Some(sum / 2), Some(100)]);
}

#[test]
fn an_output_that_has_lost_a_decoration_is_undefined() {
    let sandbox = case("nonuniform_param");
    sandbox.edit("a.spv", "b.spv", |text| {
        let kept = text.lines().filter(|line| !line.ends_with(" NonUniform"));
        Vec::from_iter(kept).join("\n")
    });
    let said = sandbox.interpret("compare a.spv b.spv").status(2).stdout();
    assert!(said.contains("lacks NonUniform"), "{said}");
}

#[test]
fn lost_precision_is_blamed_only_where_the_plain_value_is_wrong() {
    let remainder = |a: &str| format!("int a = {a} + i.x, b = 3 * i.y; int r = REMAINDER;");
    let in_floats = "a - b * int(float(a) / float(b))";
    for (a, used, status) in [
        ("1042698017", "words[id] = r;", 2),
        ("1042698017", "uint all[3] = { 4u, 5u, 6u }; words[id] = all[r];", 2),
        // A device may be wrong here too, but rounding to nearest is not.
        ("9", "words[id] = r;", 0),
    ] {
        let code = remainder(a) + used;
        let sandbox = shader("comp", &code.replace("REMAINDER", "a % b"));
        sandbox.add_code("b", "comp", &code.replace("REMAINDER", in_floats));
        sandbox.interpret("compare a.spv b.spv").status(status);
        sandbox.interpret("compare b.spv a.spv").success();
    }
}

#[test]
fn a_wrong_plain_value_is_blamed_though_its_range_has_the_right_one() {
    let storing =
        |value| format!("layout(binding = 3) buffer R {{ float r[8]; }}; @ r[id] = {value};");
    let sandbox = shader("comp", &storing("f.y * 2049.0"));
    for (value, status) in [("float(float16_t(f.y * 2049.0))", 2), ("4098.0 / f.z", 0)] {
        sandbox.add_code("b", "comp", &storing(value));
        sandbox.interpret("compare a.spv b.spv").status(status);
    }
}

#[test]
fn a_legal_rewrite_that_opens_a_result_is_not_blamed() {
    for (original, rewritten) in [
        ("uint(f.z * 0.5)", "uint(f.z / 2.0)"),
        ("uint(f.w * 8.0 > 3.0)", "uint(f.w * 8.0 + sin(f.z * 9.0) * 0.0 > 3.0)"),
        ("f.z * 0.5 < 1.0 ? 7u : subgroupMax(u.w)", "f.z / 2.0 < 1.0 ? 7u : subgroupMax(u.w)"),
    ] {
        let sandbox = shader("comp", &format!("words[id] = {original};"));
        assert_eq!(sandbox.first_result()["open"], json!([]), "{original}");
        sandbox.add_code("b", "comp", &format!("words[id] = {rewritten};"));
        sandbox.interpret("compare a.spv b.spv").success().says("results are open");
    }
}

const DENORM_PRESERVE: &[u32] = &[4459, 32];
const DENORM_FLUSH: &[u32] = &[4460, 32];
const SIGNED_ZERO: &[u32] = &[4461, 32];
const TO_NEAREST: &[u32] = &[4462, 32];
const TOWARD_ZERO: &[u32] = &[4463, 32];

#[test]
fn float_controls_narrow_what_they_forbid() {
    let bits = |modes: &[&[u32]], code: &str| -> Option<Value> {
        let sandbox = shader("comp", &format!("{code} words[id] = floatBitsToUint(x);"));
        sandbox.add_modes(modes);
        let result = sandbox.first_result();
        indices(&result["open"]).is_empty().then(|| result["values"][0].clone())
    };
    for (modes, code, expected) in [
        (&[TO_NEAREST][..], "precise float x = f.y - 1e-30;", 1.0),
        (&[TOWARD_ZERO], "precise float x = f.y - 1e-30;", 1f32.next_down()),
        (&[TO_NEAREST], "precise float x = (f.y + 1e9) - 1e9 + 0.1 * f.z;", 0.2),
        (&[TOWARD_ZERO], "float x = float(u.y * 16777219u);", 16777218.0),
        (&[DENORM_PRESERVE], "float x = f.w * 1.17549435e-38;", f32::MIN_POSITIVE / 2.0),
        (
            &[DENORM_FLUSH],
            "precise float x = f.w * 1.17549435e-38 * 65536.0 * 65536.0 * 1e28 + f.y;",
            1.0,
        ),
        (&[SIGNED_ZERO], "float x = i.y > 0 ? f.x : f.y;", 0.0),
        (&[SIGNED_ZERO, TO_NEAREST], "precise float x = f.x * -2.0;", -0.0),
    ] {
        assert_eq!(bits(modes, code), Some(json!(expected.to_bits())), "{code}");
        assert_eq!(bits(&[], code), None, "{code}");
    }
    // A rounding mode alone forbids no rearrangement.
    assert_eq!(bits(&[TO_NEAREST], "float x = (f.y + 1e9) - 1e9;"), None);

    let code =
        "layout(binding = 3) buffer R { float r[8]; }; @ precise float x = f.y + 1e-30; r[id] = x;";
    let sandbox = shader("comp", code);
    sandbox.first_result();
    let result = sandbox.saved("a.json").pop().unwrap();
    assert_eq!(bounds(&result)[0], (0, 1.0, 1f32.next_up().into()));
}
