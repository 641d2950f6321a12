//! Debian's lavapipe has no mesh or ray-tracing stages, so their partners are checked here.

use std::collections::BTreeSet;
use std::process::Command;

use super::{Plan, Shader, capture};
use crate::ir::{Module, Op, StorageClass};
use crate::scene::ports::Port;
use crate::scene::setup::Work;
use crate::scene::{Inputs, Interface, Settings};
use crate::system::process;
use crate::system::validator::Validator;

/// The locations of a shader's inputs or outputs.
fn ports(shader: &Shader, class: StorageClass) -> BTreeSet<Port> {
    let wires = shader.links(class).into_iter().flat_map(|link| shader.wires(link).unwrap());
    wires.map(|wire| wire.port).filter(|port| matches!(port, Port::Location { .. })).collect()
}

/// The stages and kinds of interface that the corpus lacks.
const SOURCES: [(&str, &str); 6] = [
    (
        "rmiss",
        "layout(location = 0) rayPayloadInEXT struct { bool hit; mat2 turn; } ray;
        void main() { ray.hit = false; }",
    ),
    (
        "rint",
        "hitAttributeEXT vec2 at; void main() { at = vec2(1); reportIntersectionEXT(1.0, 0); }",
    ),
    (
        "rcall",
        "layout(location = 0) callableDataInEXT uint data[900]; void main() { data[899]++; }",
    ),
    (
        "frag",
        "layout(location = 1) perprimitiveEXT in vec2 a; layout(location = 0) out vec2 b;
        void main() { b = a; }",
    ),
    (
        "vert",
        "layout(location = 0) out f16vec2 a; layout(location = 1) out u16vec3 b;
        layout(location = 2) out dvec4 c;
        void main() { a = f16vec2(1); b = u16vec3(2); c = dvec4(3); }",
    ),
    (
        "tesc",
        "layout(vertices = 4) out; layout(location = 0) patch out Whole { int n; } whole;
        layout(location = 2, component = 1) in float each[];
        void main() { whole.n = int(each[1] + gl_in[2].gl_PointSize); }",
    ),
];

fn compiled((stage, body): (&str, &str)) -> (String, Vec<u8>) {
    let folder = tempfile::tempdir().unwrap();
    let extension = match stage {
        "frag" => "GL_EXT_mesh_shader",
        "vert" | "tesc" => "GL_EXT_shader_explicit_arithmetic_types",
        _ => "GL_EXT_ray_tracing",
    };
    let source = format!("#version 460\n#extension {extension} : require\n{body}");
    let name = format!("a.{stage}");
    std::fs::write(folder.path().join(&name), source).unwrap();
    let mut glslang = Command::new("glslangValidator");
    glslang.current_dir(&folder).args(["--target-env", "vulkan1.2", &name, "-o", "a.spv"]);
    let finished = process::run(&mut glslang, None).unwrap();
    assert!(finished.succeeded(), "{}", finished.output());
    (name, std::fs::read(folder.path().join("a.spv")).unwrap())
}

#[test]
fn the_partners_of_every_stage_are_valid_and_meet_every_input_and_output() {
    use crate::ir::ExecutionModel::{Fragment, Vertex};
    let mut validator = Validator::on_path().expect("install spirv-tools");
    validator.target_env = Some("vulkan1.2".to_owned());
    let stems = "crc_bits jointed edge_levels terraces fins tile_culling tile_fan orbit_rays \
        shadow_probe lattice_cutout";
    let read =
        |stem: &str| (stem.to_owned(), std::fs::read(format!("fuzz_corpus/{stem}.spv")).unwrap());
    let mut stages = BTreeSet::new();
    for (name, bytes) in stems.split_whitespace().map(read).chain(SOURCES.map(compiled)) {
        let module = Module::from_bytes(&bytes).unwrap();
        let interface = Interface::derive(&module, &Settings::default()).unwrap();
        let tested = Shader::new(&module, &interface).unwrap();
        let plan = Plan::for_compiling(&tested, interface).unwrap();
        stages.insert(tested.stage as u32);
        let check = |made: &Module| {
            validator.check(&made.to_bytes()).unwrap_or_else(|error| panic!("{name}: {error:#}"));
        };

        let (mut fed, mut used) = (BTreeSet::new(), BTreeSet::new());
        for partner in &plan.partners {
            check(partner);
            let stores = partner.all_insts().into_iter().filter(|&i| partner.op(i) == Op::Store);
            let mut stored = stores.map(|store| partner.op_of(partner.arg(store, 1)));
            assert!(!stored.any(|op| op.is_constant()), "{name}");
            fed.append(&mut ports(&Shader::partner(partner), StorageClass::Output));
            used.append(&mut ports(&Shader::partner(partner), StorageClass::Input));
        }
        let (inputs, outputs) = (StorageClass::Input, StorageClass::Output);
        assert!(tested.stage == Vertex || ports(&tested, inputs).is_subset(&fed), "{name}");
        assert!(tested.stage == Fragment || ports(&tested, outputs) == used, "{name}");

        if tested.stage == Vertex {
            let inputs =
                Inputs::derive(&module, &Default::default(), &Settings::default()).unwrap();
            let Work::Vertices { captures, .. } = &inputs.scene.work else { panic!("{name}") };
            check(&capture::instrument(&tested, captures, plan.interface.spare_slot()).unwrap());
        }
    }
    assert_eq!(stages.len(), 14);
}
