//! The passes that add live code.

use std::process::Command;

use spirv::Op;
use spirv_fuzz::proto::transformation::Transformation as Kind;
use spirv_fuzz::{FuzzOptions, Fuzzer, Length, Outcome, Shader, ShrinkOptions, Variant, shrink};

use crate::common::checks::{self, Dice, corpus, count, instructions};
use crate::common::{assert_usually, seed, seeds};

const PASSES: [&str; 3] = ["add-computed-constants", "add-formula-synonyms", "add-guards"];
const KINDS: [&str; 3] =
    ["AddComputedConstant", "AddFormulaSynonym", "ReplaceBooleanConstantWithGuard"];

fn only(passes: &[&str], steps: usize) -> FuzzOptions {
    let mut options = FuzzOptions::default();
    options.passes = Some(passes.iter().map(|&name| name.to_owned()).collect());
    options.length = Length::Exactly(steps);
    options
}

fn has_kind(variant: &Variant, kind: &str) -> bool {
    variant.sequence.transformation.iter().any(|step| checks::kind_of(step) == kind)
}

/// A corpus shader without its facts.
fn bare(name: &str) -> Shader {
    Shader::load(&corpus(name)[0].shader.to_bytes()).unwrap()
}

#[test]
fn live_code_is_valid_and_changes_no_result() {
    let options = only(&[&PASSES[..], &["add-dead-blocks", "add-stores"]].concat(), 150);
    for (seed, input) in (seed(0)..).zip(corpus("")) {
        let variant = Fuzzer::new(&input.shader, options.clone()).unwrap().fuzz(seed).unwrap();
        let context = format!("{} with seed {seed}", input.path.display());
        input.check_variant(&variant).expect(&context);
        input.check_meaning(&variant.module).expect(&context);
        input.check_subsequence(&variant, &mut Dice::new(seed)).expect(&context);
    }
}

#[test]
fn an_option_keeps_to_the_kinds_that_khronos_tool_reads() {
    let shader = bare("maze_walk.spv");
    let fuzzer = |khronos_kinds| {
        let mut options = FuzzOptions::default();
        (options.all_passes, options.khronos_kinds) = (true, khronos_kinds);
        Fuzzer::new(&shader, options).unwrap()
    };
    let (limited, free) = (fuzzer(true), fuzzer(false));
    for kind in KINDS {
        assert!(seeds(0..500).any(|seed| has_kind(&free.fuzz(seed).unwrap(), kind)), "{kind}");
    }
    for seed in seeds(0..20) {
        for step in limited.fuzz(seed).unwrap().sequence.transformation {
            // A step starts with its kind's number, and three more bits.
            let key = prost::decode_length_delimiter(&prost::Message::encode_to_vec(&step)[..]);
            assert!(key.unwrap() >> 3 <= 88, "{}", checks::kind_of(&step));
        }
    }
}

#[test]
fn for_wgsl_an_operation_has_the_signedness_of_its_operands() {
    let shader = bare("maze_walk.spv");
    let shifts_unsigned_arithmetically = |wgsl, seed| {
        let mut options = only(&PASSES, 300);
        options.wgsl = wgsl;
        let variant = Fuzzer::new(&shader, options).unwrap().fuzz(seed).unwrap();
        assert!(!wgsl || !has_kind(&variant, "AddComputedConstant"));
        let all = instructions(&variant.module);
        let is_unsigned = |&ty: &u32| all.contains(&(Op::TypeInt, vec![ty, 32, 0]));
        let mut shifts = all.iter().filter(|(op, _)| *op == Op::ShiftRightArithmetic);
        shifts.any(|(_, words)| words.first().is_some_and(is_unsigned))
    };
    assert!(seeds(0..500).any(|seed| shifts_unsigned_arithmetically(false, seed)));
    assert!(!seeds(0..30).any(|seed| shifts_unsigned_arithmetically(true, seed)));
}

#[test]
fn for_wgsl_no_guard_hides_that_a_barrier_is_uniform() {
    let has_barrier =
        |input: &checks::Input| count(&input.shader.to_bytes(), Op::ControlBarrier) > 0;
    let shader = corpus("").into_iter().find(has_barrier).unwrap().shader;
    let has_guard = |wgsl, seed| {
        let mut options = only(&["add-dead-blocks", "add-guards"], 60);
        options.wgsl = wgsl;
        has_kind(&Fuzzer::new(&shader, options).unwrap().fuzz(seed).unwrap(), KINDS[2])
    };
    assert!(seeds(0..500).any(|seed| has_guard(false, seed)));
    assert!(!seeds(0..30).any(|seed| has_guard(true, seed)));
}

#[test]
fn an_optimiser_cannot_see_through_a_guard_without_facts() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let optimised_branches = |module: &[u8]| {
        std::fs::write(&file, module).unwrap();
        let output =
            Command::new("spirv-opt").arg("-O").arg(file.path()).args(["-o", "-"]).output();
        Some(count(&output.ok().filter(|it| it.status.success())?.stdout, Op::BranchConditional))
    };
    let shader = bare("maze_walk.spv");
    let before = optimised_branches(&shader.to_bytes()).unwrap();
    let fuzzer = Fuzzer::new(&shader, only(&["add-dead-breaks", "add-guards"], 40)).unwrap();
    let variants = seeds(0..2000).map(|seed| fuzzer.fuzz(seed).unwrap());
    let guarded = variants.filter(|variant| has_kind(variant, KINDS[2]));
    let branches = guarded.filter_map(|variant| optimised_branches(&variant.module));
    assert_usually("a guarded break outlasts spirv-opt", branches.map(|after| after > before));
}

#[test]
fn a_computation_shrinks_to_what_the_test_needs_and_keeps_a_true_claim() {
    let input = corpus("maze_walk.spv").remove(0);
    let original = input.shader.to_bytes();
    let size = |variant: &Variant| -> usize {
        let sizes = variant.sequence.transformation.iter().map(|step| match &step.transformation {
            Some(Kind::AddComputedConstant(step)) => step.instruction.len(),
            _ => 0,
        });
        sizes.sum()
    };
    let is_interesting = |module: &[u8]| count(module, Op::IMul) > count(&original, Op::IMul);
    let fuzzer = Fuzzer::new(&input.shader, only(&PASSES[..1], 200)).unwrap();
    let variants = seeds(0..5000).map(|seed| fuzzer.fuzz(seed).unwrap());
    let failing = variants.filter(|variant| size(variant) > 30 && is_interesting(&variant.module));
    let is_halved = |variant: Variant| {
        let (steps, options) = (&variant.sequence.transformation, ShrinkOptions::default());
        let shrunk = shrink(&input.shader, steps, &options, |module| Ok(is_interesting(module)));
        let shrunk = shrunk.unwrap().variant;
        let outcomes = input.replay(&shrunk.sequence.transformation).unwrap().outcomes;
        assert!(outcomes.iter().all(|&outcome| outcome == Outcome::Applied));
        assert!(input.check_meaning(&shrunk.module).unwrap());
        size(&shrunk) <= size(&variant) / 2
    };
    assert_usually("the function loses half its instructions", failing.map(is_halved));
}

#[test]
fn stacked_formulas_shrink_to_the_one_that_matters() {
    let shader = bare("maze_walk.spv");
    let is_interesting = |module: &[u8]| count(module, Op::BitReverse) > 0;
    let fuzzer = Fuzzer::new(&shader, only(&PASSES[1..2], 300)).unwrap();
    let variants = seeds(0..5000).map(|seed| fuzzer.fuzz(seed).unwrap());
    let is_one_step = |variant: Variant| {
        let (steps, options) = (&variant.sequence.transformation, ShrinkOptions::default());
        let shrunk = shrink(&shader, steps, &options, |module| Ok(is_interesting(module)));
        shrunk.unwrap().variant.sequence.transformation.len() == 1
    };
    let failing = variants.filter(|variant| is_interesting(&variant.module));
    assert_usually("one step is left", failing.map(is_one_step));
}
