//! The built-in corpus and explanations, as a compiler's test suite sees them.

use serde_json::json;
use spirv_fuzz::{FuzzOptions, Fuzzer, Outcome, Shader, explain};

use crate::common::checks::corpus;
use crate::common::seed;

#[test]
fn each_built_in_shader_is_that_of_its_files_with_its_facts() {
    let mut options = FuzzOptions::default();
    // This pass makes its steps from the facts about uniforms.
    options.passes = Some(vec!["obfuscate-constants".into()]);
    let fuzz = |shader: &Shader| Fuzzer::new(shader, options.clone())?.fuzz(seed(0));
    assert!(!spirv_fuzz::corpus().is_empty());
    for built_in in spirv_fuzz::corpus() {
        let input = corpus(&format!("{}.spv", built_in.name)).remove(0);
        input.check_valid(&built_in.shader.to_bytes()).unwrap();
        assert!(
            fuzz(&built_in.shader).unwrap() == fuzz(&input.shader).unwrap(),
            "{}",
            built_in.name
        );
    }
}

#[test]
fn an_explanation_has_every_step_and_the_diff() {
    let shader = corpus("empty_main.spv").remove(0).shader;
    let steps: Vec<_> = serde_json::from_value(json!([
        { "addTypeFloat": { "freshId": 100, "width": 32 } },
        { "addConstantScalar": { "freshId": 101, "typeId": 99, "word": [0] } },
    ]))
    .unwrap();
    let explanation = explain(&shader, &steps).unwrap();
    let told: Vec<_> = explanation.steps.iter().map(|step| (step.kind, step.outcome)).collect();
    assert_eq!(told, [("AddTypeFloat", Outcome::Applied), ("AddConstantScalar", Outcome::Skipped)]);
    assert!(explanation.steps[0].description.contains("%100"));
    assert!(explanation.to_string().ends_with("[skipped]\n2 steps, 1 skipped, 0 with a hazard\n"));
    assert!(explanation.diff().unwrap().contains("\n+%100 = OpTypeFloat 32\n"));

    assert_eq!(explain(&shader, &[]).unwrap().diff().unwrap(), "");
    let unknown = explain(&shader, &[Default::default()]).err().unwrap();
    assert!(unknown.to_string().contains("step 0 is of an unknown kind"));
}
