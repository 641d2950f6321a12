//! Which floats are exact, bounded or open, and what follows from one that is not exact.

use super::{bounds, indices, shader};

#[derive(Debug, PartialEq)]
enum Known {
    Exact,
    Bounded,
    Open,
}
use Known::*;

#[test]
fn a_float_is_as_sure_as_vulkan_makes_it() {
    let cases = [
        ("(f.w + 3.25) * f.z - dot(f, f)", Exact),
        ("mix(f.y, f.z, 0.25) + fma(f.z, f.z, f.w) + floor(f.w * 7.0) + ldexp(f.w, i.z)", Exact),
        ("(mat2(f) * f.zw).y + float(float16_t(f.w) * 3.0hf)", Exact),
        ("f.y / f.z", Bounded),
        ("sqrt(f.z * f.z)", Bounded),
        ("f.z * 0.1 + 0.3", Bounded),
        ("sin(f.y) + pow(f.z, f.w) + length(f)", Bounded),
        // A compiler may cancel the large terms first, or not.
        ("(f.y + 1e9) - 1e9 * f.y", Open),
        ("f.y + f.y + 16777216.0", Bounded),
        ("step(f.y, f.x) + 1e-8", Open),
        ("float(f.y - 1.0 < 1e-8)", Open),
        ("float(f.y - 1.0 < 0.125)", Exact),
        ("f.y * 1e-30 * 1e30 * 1e30", Open),
        ("f.y * 1e30 * 1e-30 * 1e-30", Open),
        ("f.y * 1e30 / 1e25 / 1e25", Open),
        ("f.y * 1e10 * 1e-10 * 1e-10", Bounded),
        ("float(floatBitsToUint(f.x))", Exact),
        ("float(floatBitsToUint(f.y > 2.0 ? -1.0 : 0.0) >> 8)", Open),
        ("sin(f.z * 2.0)", Open),
        ("determinant(mat2(f))", Open),
        ("f.y / f.x", Open),
        ("float(isnan(f.x / f.x))", Open),
        ("f.w * 1e-38", Open),
        ("round(f.w)", Open),
        ("float(int(f.z / f.z))", Open),
        ("float(int(f.z / f.z + 0.5))", Exact),
        ("float(f.z / f.z < 1.5)", Exact),
        ("float(floatBitsToUint(f.y - f.y) >> 8)", Open),
        ("float(double(f.y) + 1e-9lf > 1.0lf)", Open),
    ];
    let stores =
        cases.iter().enumerate().map(|(index, (code, _))| format!("results[{index}] = {code};"));
    let body = format!(
        "layout(binding = 0, set = 1) buffer R {{ float results[64]; }}; @ if (id == 0u) {{ {} }}",
        String::from_iter(stores)
    );
    let sandbox = shader("comp", &body);
    sandbox.interpret("run a.spv -o a.json").success();
    let result = sandbox.saved("a.json").pop().unwrap();
    for (index, (code, expected)) in cases.iter().enumerate() {
        let found = match () {
            () if indices(&result["open"]).contains(&index) => Open,
            () if bounds(&result).iter().any(|bound| bound.0 == index) => Bounded,
            () => Exact,
        };
        assert_eq!(found, *expected, "{code}");
    }
}

#[test]
fn an_open_condition_opens_what_either_way_writes_and_no_more() {
    let code = "void set(inout uint x) { x = 5u; } @ if (id != 0u) return;
        bool unsure = f.z / f.z < 1.0;
        uint changed = 1u, same = 1u, counted = 0u;
        if (unsure) { set(changed); words[0] = 1u; same = 2u; } else { words[1] = 1u; same = 2u; }
        for (uint k = 0u; k < 3u; k++) { if (unsure) break; counted++; }
        words[2] = changed; words[3] = counted; words[4] = same; words[5] = unsure ? u.y : u.y; words[6] = 7u;";
    assert_eq!(indices(&shader("comp", code).first_result()["open"]), [0, 1, 2, 3]);
}

#[test]
fn an_open_discard_or_loop_opens_only_its_pixel() {
    for unsure in ["if (x / 2.0 < 1.75) discard;", "while (x / 2.0 == 1.75) x = sin(x * 9.0);"] {
        let code =
            format!("float x = gl_FragCoord.x; colour = f.xyxy; if (pixel.y == 1) {{ {unsure} }}");
        let first = 4 * (16 + 3);
        assert_eq!(
            indices(&shader("frag", &code).first_result()["open"]),
            Vec::from_iter(first..first + 4),
            "{unsure}"
        );
    }
}

#[test]
fn colours_and_texels_round_either_way() {
    let result = shader(
        "frag",
        "colour = vec4(f.w, f.y, texture(tex, f.ww).r, texture(tex, f.ww * 0.625).r);",
    )
    .first_result();
    assert_eq!(bounds(&result)[0], (0, 127.0, 128.0));
    // Only the sample on a border between texels is open.
    assert_eq!(indices(&result["open"]), Vec::from_iter((2..1024).step_by(4)));
}

#[test]
fn relaxed_precision_allows_sixteen_bits() {
    let code = "mediump int small = i.w * 4096, large = i.w * 8192; mediump float x = f.y * 2049.0, y = f.y * 2048.0;
        if (id == 0u) { words[0] = small; words[1] = large; words[2] = uint(x); words[3] = uint(y); }";
    assert_eq!(indices(&shader("comp", code).first_result()["open"]), [1, 2]);
}

#[test]
fn a_sure_result_that_becomes_nan_or_infinite_is_wrong() {
    let storing = |value: &str| {
        format!("layout(binding = 3) buffer R {{ float results[8]; }}; @ results[id] = {value};")
    };
    for sure in ["f.z * 2.5", "f.y / 3.0"] {
        let sandbox = shader("comp", &storing(sure));
        for special in ["f.x / f.x", "-f.y / f.x", "uintBitsToFloat(0x7fc00000u) * f.z"] {
            sandbox.add_code("b", "comp", &storing(special));
            sandbox.interpret("compare a.spv b.spv").status(2);
            sandbox.interpret("compare b.spv a.spv").success();
        }
    }
}

#[test]
fn a_relaxed_integer_is_open_where_sixteen_bits_give_another() {
    let code =
        "mediump uint x = u.z, n = u.y * 15u; mediump uint within = x >> n, past = x >> (n + 1u);
        if (id == 0u) { words[0] = within; words[1] = past; }";
    assert_eq!(indices(&shader("comp", code).first_result()["open"]), [1]);
}
