//! GraphicsFuzz jobs and scene files.

use serde_json::{Value, json};

use crate::fakes::Campaigns as _;
use crate::sandbox::{Run, Sandbox, lavapipe};

pub fn with_jobs(folder: &str) -> Sandbox {
    let sandbox = Sandbox::empty();
    let jobs = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/program/jobs/.");
    sandbox.tool("cp", ["-R", jobs, folder]).success();
    sandbox
}

/// The values of the first result.
#[track_caller]
pub fn results(sandbox: &Sandbox, shader: &str) -> Value {
    sandbox.run(&format!("run {shader} --device interpreter -o results.json")).success();
    first_result(sandbox)
}

fn first_result(sandbox: &Sandbox) -> Value {
    let saved: Value = serde_json::from_str(&sandbox.text("results.json")).unwrap();
    saved["results"][0]["values"].clone()
}

fn fact_words(facts: &str) -> Vec<u64> {
    let facts: Value = serde_json::from_str(facts).unwrap();
    let word = |fact: &Value| fact["constantUniformFact"]["constantWord"][0].as_u64().unwrap();
    facts["fact"].as_array().unwrap().iter().map(word).collect()
}

const RINGS_UNIFORMS: [f32; 4] = [256.0, 256.0, 0.0, 1.0];

#[test]
fn a_job_gives_the_buffer_and_the_dispatch() {
    let sandbox = with_jobs(".");
    let expected = json!([120, 4, 3, 2, 1]);
    assert_eq!(results(&sandbox, "running_total.comp"), expected);
    sandbox
        .run("run running_total.comp --device interpreter --workgroups 3")
        .says("overrules --workgroups");

    sandbox.run("running_total.comp -o variant.spv --seed 1").success();
    assert_eq!(results(&sandbox, "variant.spv"), expected);
    // The next variant there has no job, and must not inherit one.
    sandbox.add_shader("empty_main", "other");
    sandbox
        .run("other.spv -o variant.spv --seed 1")
        .success()
        .says("kept the old 'variant.scene.toml'");
}

#[test]
fn a_job_gives_the_uniforms_and_the_facts() {
    let sandbox = with_jobs(".");
    let expected = RINGS_UNIFORMS.map(|value| u64::from(value.to_bits()));
    assert_eq!(fact_words(&sandbox.run("facts rings.frag -o -").success().stdout()), expected);
    // The corner is in ring 8, and the next pixel on the diagonal in ring 7.
    let picture = results(&sandbox, "rings.frag");
    assert_eq!([&picture[0], &picture[1], &picture[17 * 4]], [0, 255, 255]);
    sandbox.run("rings.frag -o v.spv --seed 1").success();
    assert_eq!(fact_words(&sandbox.text("v.facts")), expected);
    sandbox.run("compare rings.frag v.spv --device interpreter").success();

    // With no names, the bindings find the uniforms.
    sandbox.tool("glslangValidator", ["-V", "-g0", "rings.frag", "-o", "rings.frag.spv"]).success();
    assert_eq!(results(&sandbox, "rings.frag.spv"), picture);

    sandbox.run("facts rings.frag").success();
    sandbox.write("rings.json", sandbox.text("rings.json").replace("256.0,", "128.0,"));
    let run = sandbox.run("run rings.frag --device interpreter");
    run.says("'rings.facts' overrules 1 of the values in 'rings.json'");
}

#[test]
fn a_job_for_opengl_finds_its_loose_uniforms_by_name() {
    let sandbox = Sandbox::empty();
    let shader = "#version 300 es\nprecision highp float;\nuniform mat2 turn; uniform int steps[2];\n\
        out ivec4 colour;\nvoid main() { colour = ivec4(turn[0][1], turn[1][0], steps[0], steps[1]); }";
    sandbox.write("a.frag", shader);
    let job = json!({
        "steps": {"func": "glUniform1iv", "args": [-5, 6], "count": 2},
        "turn": {"func": "glUniformMatrix2fv", "args": [1, 2, 3, 4]},
        "time": {"func": "glUniform1f", "args": [0.0]},
        "$framebuffer": {"width": 1.0, "height": 1},
    });
    sandbox.write("a.json", format!("\u{feff}{job:#}").replace('\n', "\r\n"));
    assert_eq!(results(&sandbox, "a.frag"), json!([2, 3, -5, 6]));
    sandbox.run("facts a.frag -o -").success().says("uniforms that the shader lacks: time");
}

#[test]
fn the_picture_of_a_job_grows_until_it_has_two_colours() {
    let sandbox = with_jobs("shaders");
    let source = sandbox.text("shaders/rings.frag").replace("* 256.0) - 8", "* 6.0)");
    sandbox.write("shaders/rings.frag", source);
    let pixels = |shader| results(&sandbox, shader).as_array().unwrap().len() / 4;
    assert_eq!(pixels("shaders/rings.frag"), 64 * 64);
    assert_eq!(pixels("shaders/rings.frag --size 16"), 16 * 16);
    sandbox.run("shaders/rings.frag -o v.spv --steps 5").success();
    assert_eq!(pixels("v.spv"), 64 * 64);

    let campaign = "campaign shaders/rings.frag -o bugs --count 1 --max-transformations 5";
    sandbox.run(&format!("{campaign} -- cp {{}} {{out}}")).success();
    assert_eq!(sandbox.column("bugs", "originals", "is_flat"), [false]);
}

#[test]
fn only_a_job_is_taken_for_one_and_a_bad_one_does_not_stop_fuzzing() {
    let sandbox = with_jobs(".");
    sandbox.run("run rings.frag --device interpreter -o results.json").success();
    sandbox.write("rings.json", sandbox.read("results.json"));
    sandbox.run("run rings.frag --device interpreter").success().says("all one value");
    sandbox.write("rings.json", "");
    sandbox.run("facts rings.frag -o -").success().says("'rings.json' is empty");

    sandbox.write(
        "rings.json",
        "{\n\"resolution\": {\"func\": \"glUniform2f\", \"args\": [1, 2],}\n}",
    );
    sandbox.run("run rings.frag").fails_with("the job in 'rings.json' is malformed").says("line 2");
    sandbox.run("rings.frag -o v.spv --steps 1").success().says("going on without the job");
}

const MIXER: &str = "#version 450
layout(constant_id = 7) const int bias = 0;
layout(push_constant) uniform Push { int scale; };
layout(binding = 0) buffer Data { int count; float texel; int items[]; } data;
layout(set = 1, binding = 2) uniform sampler2D palette;
void main() {
  uint own = gl_WorkGroupID.x;
  data.items[own] = data.items[own] * scale + bias;
  if (own == 0) {
    data.count += data.items.length() + 10 * textureSize(palette, 0).x;
    data.texel = texelFetch(palette, ivec2(2, 0), 0).g;
  }
}";

const MIXER_SCENE: &str = r#"
workgroups = [3]
spec-constants.7 = 100
push-constants.members.scale = -2

[[buffer]]
name = "Data"
values = 0
members.items = [1, 2, "0x3", 4]

[[texture]]
set = 1
binding = 2
size = [3, 1]
values = [[0, 0, 0, 1], [0.5, 0, 0, 1], [0, 1, 0, 1]]
"#;

fn with_mixer(scene: &str) -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.write("a.comp", MIXER);
    sandbox.write("a.scene.toml", scene);
    sandbox
}

#[test]
fn a_scene_gives_buffers_textures_push_constants_and_the_dispatch() {
    let sandbox = with_mixer(MIXER_SCENE);
    let expected = json!([34, 1.0, 98, 96, 94, 4]);
    assert_eq!(results(&sandbox, "a.comp"), expected);
    let on_driver = ["run", "a.comp", "-o", "results.json"];
    Run::of(sandbox.command().env("VK_ICD_FILENAMES", lavapipe()).args(on_driver)).success();
    assert_eq!(first_result(&sandbox), expected);

    sandbox.run("a.comp -o variant.spv --seed 1").success();
    assert_eq!(results(&sandbox, "variant.spv"), expected);
    sandbox.run("a.comp -o a.spv --seed 1").success();
    assert_eq!(sandbox.text("a.scene.toml"), MIXER_SCENE);
}

#[test]
fn a_texture_comes_from_a_picture() {
    let sandbox = with_mixer(
        "\u{feff}workgroups\u{a0}= [1]\r\n[[texture]]\nname = 'palette'\nfile = 'green.png'",
    );
    let green =
        "#version 450\nlayout(location = 0) out vec4 c;\nvoid main() { c = vec4(0, 1, 0, 1); }";
    sandbox.write("green.frag", green);
    sandbox.run("run green.frag --device interpreter --size 5x2 -o green.png").success();
    let values = results(&sandbox, "a.comp");
    // The count starts at 2, and the array has 256 elements.
    assert_eq!([&values[0], &values[1]], [&json!(2 + 256 + 50), &json!(1.0)]);
}

#[test]
fn a_reduced_module_keeps_its_inputs() {
    let sandbox = with_jobs(".");
    let program = crate::sandbox::PROGRAM;
    let test = format!(
        "'{program}' run \"$1\" --device interpreter -o r.json && grep -q '\\[10[1-9],' r.json"
    );
    // The first term alone gives 104, which no default value comes near.
    sandbox.write(
        "running_total.json",
        sandbox.text("running_total.json").replace("4, 3, 2, 1", "4, 0, 0, 0"),
    );
    sandbox.script("test", &test);
    sandbox.run("reduce running_total.comp -o small.spvasm --keep-defined --step-limit 40 --skip-validation ./test").success();
    sandbox.tool("./test", ["small.spvasm"]).success();
}

#[test]
fn a_scene_that_does_not_fit_is_refused_with_the_cause() {
    let sandbox = with_mixer("");
    sandbox.tool("glslangValidator", ["-V", "a.comp", "-o", "a.spv"]).success();
    for (scene, cause) in [
        ("workgroup = [1]", "unknown field `workgroup`"),
        ("workgroups = [0]", "each from 1"),
        ("\nsize = “16”", "line 2"),
        ("[[buffer]]\nvalues = 0", "either its `name`, or its `binding`"),
        ("[[buffer]]\nbinding = 5\nvalues = 0", "set 0 binding 5: the shader has no such resource"),
        ("[[buffer]]\nname = 'palette'\nvalues = 0", "a texture, not a buffer"),
        ("[[buffer]]\nbinding = 0\nmembers.total = 1", "no member \"total\""),
        ("[[buffer]]\nbinding = 0\nmembers.count = 0.5", "0.5 does not fit"),
        ("[[buffer]]\nbinding = 0\nmembers.count = 2147483648", "does not fit a signed integer"),
        ("[[buffer]]\nbinding = 0\nlength = 4000000000\nvalues = 0", "a buffer"),
        ("[[buffer]]\nbinding = 0\n[[buffer]]\nname = 'data'", "given twice"),
        ("push-constants.values = [1, 2]", "its count of numbers is 1, and the file's is 2"),
        ("[[texture]]\nname = 'palette'\nvalues = 255", "from 0 to 1"),
        ("[[texture]]\nname = 'palette'\nsize = [2, 2, 2]\nvalues = 0", "no array"),
        ("[[texture]]\nname = 'palette'\nsize = [65536, 65536]\nvalues = 0", "over 1048576"),
        ("[[texture]]\nname = 'palette'\nfile = 'a.comp'", "as a PNG"),
    ] {
        sandbox.write("a.scene.toml", scene);
        sandbox.run("facts a.spv -o -").fails_with("'a.scene.toml'").says(cause);
    }
}

#[test]
fn facts_stop_at_their_limit() {
    let sandbox = Sandbox::empty();
    let block =
        "layout(binding = 0) uniform U { vec4 big[5000]; };\nlayout(location = 0) out vec4 c;";
    sandbox.write("a.frag", format!("#version 450\n{block}\nvoid main() {{ c = big[4999]; }}"));
    let run = sandbox.run("facts a.frag -o -").success().says("left 3616 values out");
    assert_eq!(fact_words(&run.stdout()).len(), 16384);
}
