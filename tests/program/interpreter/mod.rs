//! The interpreter, through `run` and `compare`. The shaders are compiled with `glslangValidator`.

mod commands;
mod edges;
mod floats;
mod lavapipe;
mod rules;
mod undefined;
mod verdicts;

use serde_json::Value;

use crate::sandbox::{Run, Sandbox, lavapipe};

/// A test turns `BAD` on to get its shader's near twin. `i.x`, `f.x` and `u.x` are zero, and
/// `i.y`, `f.y` and `u.y` are one.
const COMMON: &str = "#version 460
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    #extension GL_EXT_spirv_intrinsics : require
    #extension GL_EXT_buffer_reference : require
    #extension GL_EXT_demote_to_helper_invocation : enable
    #extension GL_KHR_memory_scope_semantics : require
    #extension GL_KHR_shader_subgroup_arithmetic : require
    #extension GL_KHR_shader_subgroup_ballot : require
    #extension GL_KHR_shader_subgroup_clustered : require
    #extension GL_KHR_shader_subgroup_quad : require
    #extension GL_KHR_shader_subgroup_shuffle : require
    #extension GL_KHR_shader_subgroup_shuffle_relative : require
    #extension GL_KHR_shader_subgroup_vote : require
    layout(constant_id = 0) const bool BAD = false;
    layout(binding = 0) uniform Inputs { ivec4 i; vec4 f; uvec4 u; };";
const COMPUTE: &str = "layout(local_size_x = 4) in;
    layout(binding = 1, std430) buffer Data { uint words[256]; };
    uint id = gl_GlobalInvocationID.x;
    #define lane gl_LocalInvocationID.x";
const FRAGMENT: &str = "layout(location = 0) out vec4 colour;
    layout(binding = 2) uniform sampler2D tex;
    #define pixel ivec2(gl_FragCoord.xy)";

/// A sandbox with `a.spv`, whose `main` has this body. Declarations may come before an `@`.
#[track_caller]
fn shader(stage: &str, code: &str) -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.add_code("a", stage, code);
    sandbox
}

impl Sandbox {
    #[track_caller]
    fn add_code(&self, stem: &str, stage: &str, code: &str) {
        let (declarations, body) = code.split_once(" @ ").unwrap_or(("", code));
        let own = match stage {
            "comp" => COMPUTE,
            "frag" => FRAGMENT,
            _ => "",
        };
        let source = format!("{stem}.{stage}");
        self.write(&source, format!("{COMMON}\n{own}\n{declarations}\nvoid main() {{ {body} }}\n"));
        self.glslang(&source, stem);
    }

    #[track_caller]
    fn glslang(&self, source: &str, stem: &str) {
        let run = self.tool(
            "glslangValidator",
            ["--target-env", "vulkan1.1", source, "-o", &format!("{stem}.spv")],
        );
        assert!(run.output.status.success(), "{}\n{}", self.text(source), run.stdout());
    }

    fn interpret(&self, args: &str) -> Run {
        self.run(&format!("{args} --device interpreter --skip-validation"))
    }

    fn on_lavapipe(&self, args: &str) -> Run {
        Run::of(self.command().env("VK_ICD_FILENAMES", lavapipe()).args(args.split_whitespace()))
    }

    /// The results in a JSON file that `run` wrote.
    #[track_caller]
    fn saved(&self, name: &str) -> Vec<Value> {
        let file: Value = serde_json::from_str(&self.text(name)).unwrap();
        file["results"].as_array().unwrap().clone()
    }

    /// The first result of `a.spv`, which must be defined.
    #[track_caller]
    fn first_result(&self) -> Value {
        let run = self.interpret("run a.spv -o a.json");
        assert_eq!(run.output.status.code(), Some(0), "{}{}", run.stdout(), run.stderr());
        self.saved("a.json").swap_remove(0)
    }
}

/// The indices in a result's list of open or undefined values.
fn indices(list: &Value) -> Vec<usize> {
    serde_json::from_value(list.clone()).unwrap()
}

/// The index, the least and the greatest of each bounded value.
fn bounds(result: &Value) -> Vec<(usize, f64, f64)> {
    serde_json::from_value(result["bounded"].clone()).unwrap()
}
