//! `run`, `compare`, `facts` and `devices`, on Debian's lavapipe (the package mesa-vulkan-drivers).
//! The shaders are compiled with `glslangValidator` (the package glslang-tools).

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox, corpus, lavapipe};

pub const WORDS: &str = "layout(local_size_x = 1) in;
    layout(binding = 1, std430) buffer Data { uint words[256]; };";
const POINTER: &str = "#extension GL_EXT_buffer_reference2 : require
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    layout(buffer_reference) buffer Cell { uint value; };
    layout(push_constant) uniform Start { Cell cell; };";

pub trait Vulkan {
    fn vulkan(&self, args: &str) -> Run;
    fn compile(&self, source_name: &str, body: &str);
    fn results(&self, args: &str) -> Vec<Value>;
    fn picture(&self, name: &str) -> (u32, u32, Vec<u8>);
}

impl Vulkan for Sandbox {
    fn vulkan(&self, args: &str) -> Run {
        Run::of(self.command().env("VK_ICD_FILENAMES", lavapipe()).args(args.split_whitespace()))
    }

    /// Makes `a.spv` of `a.comp`.
    #[track_caller]
    fn compile(&self, source_name: &str, body: &str) {
        self.write(source_name, format!("#version 460\n{body}\n"));
        let module = PathBuf::from(source_name).with_extension("spv");
        let args = ["--target-env", "vulkan1.1", source_name, "-o", module.to_str().unwrap()];
        let run = self.tool("glslangValidator", args);
        assert!(run.output.status.success(), "{}", run.stdout());
    }

    /// The values of each result of a run.
    #[track_caller]
    fn results(&self, args: &str) -> Vec<Value> {
        self.vulkan(&format!("run {args} -o out.json")).success();
        let file: Value = serde_json::from_str(&self.text("out.json")).unwrap();
        file["results"].as_array().unwrap().iter().map(|result| result["values"].clone()).collect()
    }

    fn picture(&self, name: &str) -> (u32, u32, Vec<u8>) {
        let decoder = png::Decoder::new(std::io::Cursor::new(self.read(name)));
        let mut reader = decoder.read_info().unwrap();
        let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut pixels).unwrap();
        (frame.width, frame.height, pixels)
    }
}

fn first(values: &Value, count: usize) -> Value {
    values.as_array().unwrap()[..count].into()
}

fn corpus_texel(x: u8, y: u8) -> [u8; 4] {
    [32 * x + 3 * y + 5, 7 * x + 29 * y, 36 * (x ^ y), 255 - 4 * (8 * y + x)]
}

#[test]
fn lists_and_picks_devices() {
    let sandbox = Sandbox::with_shader("crc_bits");
    assert!(sandbox.vulkan("devices").success().stdout().starts_with("0: llvmpipe"));
    sandbox.vulkan("run in.spv --device 0").success();
    sandbox.vulkan("run in.spv --device LLVMpipe").success();
    sandbox.vulkan("run in.spv --device 1").fails_with("no Vulkan device matches '1'");
}

#[test]
fn only_facts_works_without_a_driver() {
    let sandbox = Sandbox::with_shader("collatz_steps");
    let run = |args: &[&str]| {
        Run::of(sandbox.command().env("VK_ICD_FILENAMES", sandbox.path("none.json")).args(args))
    };
    run(&["devices"]).fails_with("no Vulkan driver");
    run(&["run", "in.spv"]).fails_with("no Vulkan driver");
    run(&["facts", "in.spv"]).success();
}

#[test]
fn compute_defaults_are_those_of_the_corpus() {
    let sandbox = Sandbox::empty();
    let body = "layout(binding = 0) uniform Known { ivec4 i; vec4 f; uvec4 u; };
        void main() {
          for (int k = 0; k < 4 && gl_WorkGroupID.x == 1; k++) {
            words[k] = i[k]; words[4 + k] = uint(f[k] * 10.0); words[8 + k] = u[k];
            words[12 + k] = k < 3 ? gl_NumWorkGroups[k] : 0;
          }
        }";
    sandbox.compile("a.comp", &format!("{WORDS}{body}"));
    let mut expected = vec![0, 1, 2, 7, 0, 10, 20, 5, 0, 1, 3, 255, 2, 1, 1, 0];
    expected.extend((17..=256u32).map(|n| n.wrapping_mul(2_654_435_761)));
    assert_eq!(sandbox.results("a.spv"), [json!(expected)]);
    assert_eq!(sandbox.results("a.spv --workgroups 3x1x1")[0][12], 3);
}

#[test]
fn fragment_defaults_are_those_of_the_corpus() {
    let sandbox = Sandbox::empty();
    let body = "layout(binding = 2) uniform sampler2D tex;
        layout(location = 0) out vec4 colour;
        void main() {
          colour = texture(tex, gl_FragCoord.xy / 8.0);
          if (gl_FragCoord.y > 15.0) discard;
        }";
    sandbox.compile("a.frag", body);
    sandbox.vulkan("run a.spv -o a.png").success();
    let pixel =
        |x: u8, y: u8| if y == 15 { [0x11, 0x22, 0x33, 0x44] } else { corpus_texel(x % 8, y % 8) };
    let expected = (0..16).flat_map(|y| (0..16).flat_map(move |x| pixel(x, y)));
    assert_eq!(sandbox.picture("a.png"), (16, 16, expected.collect()));
    sandbox.vulkan("run a.spv --size 2x1 -o a.png").success();
    assert_eq!(sandbox.picture("a.png"), (2, 1, [pixel(0, 0), pixel(1, 0)].concat()));
}

#[test]
fn the_forms_of_each_corpus_shader_have_one_digest_that_no_other_has() {
    let sandbox = Sandbox::empty();
    let mut digests = std::collections::BTreeSet::new();
    for entry in std::fs::read_dir(corpus("")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let Some(stem) = name.strip_suffix(".opt.spv") else { continue };
        let forms = ["", ".opt", ".vk13"].map(|form| format!("{stem}{form}"));
        let forms = forms.iter().filter(|form| corpus(&format!("{form}.spv")).exists());
        let mut found: Vec<_> = forms
            .map(|form| {
                sandbox.add_shader(form, "in");
                sandbox.vulkan("run in.spv --skip-validation").success().stdout()
            })
            .collect();
        found.dedup();
        assert_eq!(found.len(), 1, "{stem}: {found:?}");
        assert!(digests.insert(found.remove(0)), "{stem}");
    }
    assert!(digests.len() >= 24);
}

#[test]
fn derived_facts_are_those_of_the_corpus() {
    let sandbox = Sandbox::with_shader("collatz_steps");
    let parse = |text: String| serde_json::from_str::<spirv_fuzz::proto::FactSequence>(&text);
    let expected = parse(sandbox.text("in.facts")).unwrap();
    std::fs::remove_file(sandbox.path("in.facts")).unwrap();
    sandbox.run("facts in.spv").success().says("wrote 12 facts to 'in.facts'");
    assert_eq!(parse(sandbox.text("in.facts")).unwrap(), expected);
}

#[test]
fn facts_state_what_the_shader_reads_through_any_layout() {
    let sandbox = Sandbox::empty();
    let body = "struct Lamp { vec3 at; int kind; };
        layout(set = 1, binding = 4) uniform Scene {
          layout(row_major) mat2x3 turn; Lamp lamps[2]; float gains[2];
        } scene[2];
        uint n = 0;
        void put(float x) { words[n++] = floatBitsToUint(x); }
        #define COPY(s) \\
          for (int c = 0; c < 2; c++) for (int r = 0; r < 3; r++) put(s.turn[c][r]); \\
          for (int k = 0; k < 2; k++) { \\
            for (int r = 0; r < 3; r++) put(s.lamps[k].at[r]); \\
            words[n++] = s.lamps[k].kind; \\
          } \\
          for (int k = 0; k < 2; k++) put(s.gains[k]);
        void main() { COPY(scene[0]) COPY(scene[1]) }";
    sandbox.compile("a.comp", &format!("{WORDS}{body}"));
    let fact = |index: &[u32], word: u32| {
        let at = json!({ "descriptorSet": 1, "binding": 4, "index": index });
        json!({ "constantUniformFact":
            { "uniformBufferElementDescriptor": at, "constantWord": [word] } })
    };
    let given = [fact(&[1, 1, 0, 1], 77), fact(&[0, 0, 1, 0], 9f32.to_bits()), fact(&[5], 1)];
    sandbox.write("a.facts", json!({ "fact": given }).to_string());

    let stated = sandbox.run("facts a.spv -o -").success().says("ignored 1 fact").stdout();
    let stated: Value = serde_json::from_str(&stated).unwrap();
    let facts = stated["fact"].as_array().unwrap();
    let words: Value =
        facts.iter().map(|f| f["constantUniformFact"]["constantWord"][0].clone()).collect();
    assert_eq!((facts.len(), &words[25], &words[3]), (32, &json!(77), &json!(9f32.to_bits())));
    assert_eq!(first(&sandbox.results("a.spv --workgroups 1")[0], 32), words);
}

#[test]
fn a_writable_buffer_block_gets_no_facts() {
    // In SPIR-V 1.0 a storage buffer is of the Uniform storage class.
    let sandbox = Sandbox::with_shader("crc_bits");
    sandbox.run("facts in.spv").success().says("wrote 0 facts");
}

#[test]
fn specialization_constants_reach_the_shader_and_its_layout() {
    let sandbox = Sandbox::empty();
    let body = "layout(constant_id = 0) const int N = 1;
        layout(constant_id = 1) const float GAIN = 1.0;
        layout(constant_id = 2) const bool NEGATE = false;
        layout(binding = 0) buffer Data { float values[N * 2]; };
        void main() { for (int k = 0; k < N * 2; k++) values[k] = NEGATE ? -GAIN : GAIN; }";
    sandbox.compile("a.comp", body);
    assert_eq!(sandbox.results("a.spv"), [json!([1.0, 1.0])]);
    let set = "a.spv --spec-constant 0=2 --spec-constant 1=0.5 --spec-constant 2=true";
    assert_eq!(sandbox.results(set), [json!([-0.5, -0.5, -0.5, -0.5])]);
    sandbox.vulkan("run a.spv --spec-constant 7=1").fails_with("no specialization constant 7");
    sandbox.vulkan("run a.spv --spec-constant 0=1.5").fails_with("does not fit the type");
    sandbox.vulkan("run a.spv --spec-constant 0=1000000000").fails_with("a buffer has too many");
}

#[test]
fn binds_every_kind_of_image() {
    let sandbox = Sandbox::empty();
    let body = "layout(binding = 2) uniform sampler2DMS many;
        layout(binding = 3) uniform sampler1D line;
        layout(binding = 4) uniform sampler3D volume;
        layout(binding = 5) uniform samplerCubeArray cubes;
        layout(binding = 6) uniform usampler2DArray layers;
        layout(binding = 7) uniform sampler2DShadow shadow;
        layout(binding = 8) uniform texture2D pages[2];
        layout(binding = 9) uniform sampler nearest;
        layout(binding = 10) uniform isamplerBuffer table;
        layout(binding = 11, r32ui) uniform uimageBuffer tally;
        layout(binding = 12, rg16f) uniform image2D canvas;
        void main() {
          words[0] = packUnorm4x8(texelFetch(many, ivec2(3), 2));
          words[1] = textureSize(line, 0);
          words[2] = textureSize(volume, 0).z;
          words[3] = textureSize(cubes, 0).z;
          words[4] = texelFetch(layers, ivec3(1, 0, 3), 0).a;
          words[5] = uint(textureLod(shadow, vec3(0.5, 0.5, 0.0), 0.0));
          words[6] = uint(textureLod(shadow, vec3(0.5, 0.5, 1.0), 0.0));
          words[7] = uint(textureLod(sampler2D(pages[0], nearest), vec2(0), 0.0)
                       != textureLod(sampler2D(pages[1], nearest), vec2(0), 0.0));
          words[8] = texelFetch(table, 2).a;
          imageStore(tally, 0, uvec4(1234));
          imageStore(canvas, ivec2(0), vec4(1.5, -2.0, 0.0, 0.0));
        }";
    sandbox.compile("a.comp", &format!("{WORDS}{body}"));
    let results = sandbox.results("a.spv");
    let corner = u32::from_le_bytes(corpus_texel(0, 0));
    assert_eq!(first(&results[0], 9), json!([corner, 8, 8, 4, 251, 1, 0, 1, 247]));
    assert_eq!((&results[1][0], first(&results[2], 2)), (&json!(1234), json!([1.5, -2.0])));
}

#[test]
fn feeds_stage_inputs_and_keeps_every_output() {
    let sandbox = Sandbox::empty();
    let body = "struct Pair { float a; vec2 b; };
        layout(location = 0) in vec2 uv;
        layout(location = 1) flat in ivec3 ids;
        layout(location = 2) in Block { mat2 turn; Pair pairs[2]; vec4 tint; };
        layout(binding = 2, input_attachment_index = 1) uniform subpassInput before;
        layout(location = 0) out vec2 two;
        layout(location = 2) out ivec4 whole;
        layout(location = 3) out vec4 more[2];
        void main() {
          two = uv;
          whole = ivec4(-ids, tint.a * 9.5);
          more[0] = subpassLoad(before);
          more[1] = vec4(greaterThan(vec4(turn[1], pairs[1].b), vec4(0.0)));
          gl_FragDepth = 0.0;
        }";
    sandbox.compile("a.frag", body);
    let corners: Vec<_> = sandbox.results("a.spv").iter().map(|values| first(values, 4)).collect();
    let expected = [[8, 8, 0x33, 0x44], [-1, -2, -3, 9], [5, 0, 0, 255], [255; 4], [0; 4]];
    assert_eq!(json!(corners), json!(expected));
}

#[test]
fn pointers_lead_to_a_buffer_that_is_a_result() {
    let sandbox = Sandbox::empty();
    sandbox.compile("a.comp", &format!("{POINTER} void main() {{ cell.value = 99; }}"));
    assert_eq!(sandbox.results("a.spv"), [json!([99])]);
    sandbox.compile(
        "b.comp",
        &format!("{POINTER} void main() {{ Cell(uint64_t(cell.value)).value = 99; }}"),
    );
    sandbox.vulkan("run b.spv").fails_with("turns integers into buffer addresses");
}

#[test]
fn picks_an_entry_point() {
    let sandbox = Sandbox::with_shader("two_stages");
    sandbox.vulkan("run in.spv -o a.png").success();
    sandbox.vulkan("run in.spv --entry-point sums -o a.png").fails_with("writes no image");
    sandbox.vulkan("run in.spv --entry-point other").fails_with("no entry point named \"other\"");
}

#[test]
fn says_why_it_cannot_run() {
    let sandbox = Sandbox::with_shader("fins");
    sandbox.vulkan("run in.spv").fails_with("cannot run 'in.spv': its stage is Geometry");
    sandbox.vulkan("run missing.spv").fails_with("cannot read 'missing.spv'");
    sandbox.write("cut.spv", &sandbox.read("in.spv")[..102]);
    sandbox.vulkan("run cut.spv").fails_with("'cut.spv' is not a SPIR-V module");
    sandbox.add_shader("crc_bits", "in");
    sandbox.vulkan("run in.spv --workgroups 4000000000").fails_with("the device allows");
    sandbox.vulkan("run in.spv --size 0").fails_with("--size");
    sandbox.vulkan("run in.spv -o in.spv").fails_with("must end in .png or .json");
    sandbox.vulkan("compare in.spv in.spv --tolerance nan").fails_with("--tolerance");
    sandbox.add_shader("texture_blur", "other");
    sandbox.vulkan("compare in.spv other.spv").fails_with("of another stage");
    sandbox.compile("wider.comp", "layout(binding = 9) buffer B { int b; }; void main() { b++; }");
    sandbox.vulkan("compare in.spv wider.spv").fails_with("another resource at set 0 binding 9");
}

#[test]
fn one_altered_operation_is_reported() {
    for (shader, from, to, place) in [
        ("crc_bits", "OpBitwiseXor", "OpBitwiseOr", "first at set 0 binding 1, value "),
        ("escape_fixed", "OpIAdd", "OpISub", "first at location 0, pixel ("),
    ] {
        let sandbox = Sandbox::with_shader(shader);
        let text = sandbox.tool("spirv-dis", ["in.spv"]).success().stdout();
        let compare = |text: &str| {
            sandbox.write("b.spvasm", text);
            sandbox
                .tool("spirv-as", ["--target-env", "vulkan1.0", "b.spvasm", "-o", "b.spv"])
                .success();
            sandbox.vulkan("compare in.spv b.spv")
        };
        assert_eq!(compare(&text).success().stdout(), "same\n");
        let report = compare(&text.replacen(from, to, 1)).status(2).stdout();
        assert!(report.starts_with("different: ") && report.contains(place), "{report}");
    }
}

#[test]
fn tolerance_and_the_difference_picture() {
    let sandbox = Sandbox::empty();
    for (name, step) in [("a.frag", 0), ("b.frag", 1)] {
        let body = format!(
            "layout(location = 0) out vec4 colour;
            void main() {{
              colour = vec4(80.0) / 255.0;
              if (ivec2(gl_FragCoord.xy) == ivec2(3, 2)) colour.g += {step}.0 / 255.0;
            }}"
        );
        sandbox.compile(name, &body);
    }
    sandbox.vulkan("compare a.spv b.spv").success();
    assert_eq!(
        sandbox.vulkan("compare a.spv b.spv --tolerance 0 -o d.png").status(2).stdout(),
        "different: 1 of 1024 values differ, first at location 0, pixel (3, 2), green: 80 against 81\n"
    );
    let (_, _, pixels) = sandbox.picture("d.png");
    let red = pixels.chunks(4).enumerate().filter(|(_, pixel)| *pixel == [255, 0, 0, 255]);
    assert_eq!(red.map(|(index, _)| index).collect::<Vec<_>>(), [2 * 16 + 3]);
}

#[test]
fn a_crash_is_a_result() {
    let sandbox = Sandbox::empty();
    sandbox.compile("good.comp", &format!("{POINTER} void main() {{ cell.value = 1; }}"));
    // Lavapipe runs shaders in the process that loaded it, where this address is not mapped.
    let wild = "void main() { Cell(uint64_t(cell) & 0xff0ul).value = 1; }";
    sandbox.compile("bad.comp", &format!("{POINTER} {wild}"));
    assert_eq!(sandbox.vulkan("run bad.spv").status(2).stdout(), "crash: signal SIGSEGV\n");
    let report = sandbox.vulkan("compare good.spv bad.spv").status(2).stdout();
    assert_eq!(report, "different: crash: signal SIGSEGV\n");
    sandbox.vulkan("compare bad.spv good.spv").fails_with("'bad.spv' itself fails");
}

#[test]
fn a_hang_is_a_result() {
    let sandbox = Sandbox::empty();
    // Lavapipe cuts an endless loop short, so the time goes into many invocations.
    let endless = "void main() { while (words[1] != 0) atomicAdd(words[0], 1); }";
    sandbox.compile("slow.comp", &format!("{WORDS} {endless}"));
    sandbox.compile("quick.comp", &format!("{WORDS} void main() {{ words[0] = 1; }}"));
    let report = sandbox.vulkan("run slow.spv --workgroups 65535x16 --timeout 500ms").status(2);
    assert!(report.stdout().starts_with("hang: no answer within the time limit, while "));
    // On a busy machine the quick one may miss a short limit too.
    let compare = |limit| {
        sandbox
            .vulkan(&format!("compare quick.spv slow.spv --workgroups 65535x16 --timeout {limit}"))
    };
    let mut reports = ["1", "5", "30"].into_iter().map(compare);
    let report = reports.find(|run| !run.stderr().contains("'quick.spv' itself fails")).unwrap();
    assert!(report.status(2).stdout().starts_with("different: hang: "));
}

#[test]
fn an_original_that_disagrees_with_itself_is_set_apart() {
    let sandbox = Sandbox::empty();
    let clock = "#extension GL_ARB_shader_clock : require\n";
    sandbox.compile(
        "a.comp",
        &format!("{clock}{WORDS} void main() {{ words[0] = clock2x32ARB().x; }}"),
    );
    let report = sandbox.vulkan("compare a.spv a.spv").status(3).stdout();
    assert!(report.starts_with("unstable: 'a.spv' disagrees with itself"), "{report}");
}

#[test]
fn no_damaged_word_makes_the_derivation_panic() {
    let sandbox = Sandbox::empty();
    for shader in ["texture_table", "spec_sized_array", "buffer_pointers"] {
        let module = std::fs::read(corpus(&format!("{shader}.spv"))).unwrap();
        for word in 5..module.len() / 4 {
            let mut damaged = module.clone();
            let value = [0, word as u32 % 40, u32::MAX][word % 3];
            damaged[word * 4..][..4].copy_from_slice(&value.to_le_bytes());
            sandbox.write("in.spv", damaged);
            let run = sandbox.run("facts in.spv -o -");
            assert!(matches!(run.output.status.code(), Some(0 | 1)), "{shader}: {}", run.stderr());
        }
    }
}
