//! Debian's lavapipe has no mesh or ray-tracing stages, so their partners are checked here.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Plan, Shader};
use crate::ir::{Module, Op, StorageClass};
use crate::scene::ports::Port;
use crate::scene::{Interface, Settings};
use crate::system::validator::Validator;

/// The locations of a shader's inputs or outputs.
fn ports(shader: &Shader, class: StorageClass) -> BTreeSet<Port> {
    let wires = shader.links(class).into_iter().flat_map(|link| shader.wires(link).unwrap());
    wires.map(|wire| wire.port).filter(|port| matches!(port, Port::Location { .. })).collect()
}

#[test]
fn the_partners_of_every_stage_are_valid_and_meet_every_input_and_output() {
    use crate::ir::ExecutionModel::{Fragment, Vertex};
    let mut validator = Validator::on_path().expect("install spirv-tools");
    validator.target_env = Some("vulkan1.2".to_owned());
    let mut stages = BTreeSet::new();
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz_corpus").read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "spv") {
            continue;
        }
        let module = Module::from_bytes(&std::fs::read(&path).unwrap()).unwrap();
        let interface = Interface::derive(&module, &Settings::default()).unwrap();
        let tested = Shader::new(&module, &interface).unwrap();
        let plan = Plan::for_compiling(&tested, interface).unwrap();
        stages.insert(tested.stage as u32);

        let (mut fed, mut used) = (BTreeSet::new(), BTreeSet::new());
        for partner in &plan.partners {
            validator.check(&partner.to_bytes()).unwrap_or_else(|e| panic!("{path:?}: {e:#}"));
            let stored = partner.all_insts().into_iter().filter(|&i| partner.op(i) == Op::Store);
            let mut values = stored.map(|store| partner.op_of(partner.arg(store, 1)));
            assert!(!values.any(|op| op.is_constant()), "{path:?}");
            fed.append(&mut ports(&Shader::partner(partner), StorageClass::Output));
            used.append(&mut ports(&Shader::partner(partner), StorageClass::Input));
        }
        let (inputs, outputs) = (StorageClass::Input, StorageClass::Output);
        assert!(tested.stage == Vertex || ports(&tested, inputs).is_subset(&fed), "{path:?}");
        assert!(tested.stage == Fragment || ports(&tested, outputs) == used, "{path:?}");
    }
    assert_eq!(stages.len(), 11);
}
