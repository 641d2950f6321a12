//! Reducing modules, with closures for tests.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::sync::Mutex;

use spirv::Op;
use spirv_fuzz::{
    FuzzOptions, Fuzzer, GenerateOptions, Length, ReduceOptions, Reduced, Shader, generate,
    interpret, reduce,
};

use crate::common::checks::{Dice, Input, corpus, count, digest, instructions, opcodes};
use crate::common::{seed, seeds};

/// Reduces with no validator, and checks what holds for every run. Also returns the number of calls.
fn check(
    shader: &Shader,
    options: &ReduceOptions,
    holds: impl Fn(&[u8]) -> bool + Sync,
) -> (Reduced, usize) {
    let tested = Mutex::new(HashSet::new());
    let test = |module: &[u8]| {
        Shader::load(module)?;
        assert!(tested.lock().unwrap().insert(digest(module)), "a module was tested twice");
        Ok(holds(module))
    };
    let reduced = reduce(shader, options, None, test).unwrap();
    assert!(holds(&reduced.module));
    (reduced, tested.into_inner().unwrap().len())
}

/// Reduces a module of the corpus, with `spirv-val` as the validator, to one that has `op`.
fn keeping(name: &str, op: Op) -> Vec<u8> {
    let input = corpus(name).remove(0);
    let is_valid = |module: &[u8]| Ok(input.check_valid(module).is_ok());
    let test = |module: &[u8]| Ok(count(module, op) > 0);
    reduce(&input.shader, &ReduceOptions::default(), Some(&is_valid), test).unwrap().module
}

fn variant(input: &Input, seed: u32) -> Shader {
    let mut options = FuzzOptions::default();
    options.length = Length::Exactly(150);
    let variant = Fuzzer::new(&input.shader, options).unwrap().fuzz(seed).unwrap();
    Shader::load(&variant.module).unwrap()
}

#[test]
fn every_module_comes_down_to_little_more_than_the_opcode_that_the_test_wants() {
    let mut dice = Dice::new(seed(0));
    for input in corpus("") {
        let all = opcodes(&input.shader.to_bytes());
        let code = all.rsplit(|&op| op == Op::Function).next().unwrap();
        let op = code[dice.below(code.len())];
        let (reduced, calls) =
            check(&input.shader, &ReduceOptions::default(), |module| count(module, op) > 0);
        let size = opcodes(&reduced.module).len();
        let is_small = reduced.is_complete && size <= 70 && calls <= 150;
        assert!(is_small, "{op:?} in {}: {size} after {calls} calls", input.path.display());
    }
}

/// A test that follows no rule leads through mixes of edits that no real one would.
#[test]
fn an_erratic_test_gives_the_same_result_for_any_number_of_jobs() {
    let inputs = corpus("");
    for seed in seeds(0..8) {
        let shader = variant(&inputs[Dice::new(seed).below(inputs.len())], seed);
        let start = shader.to_bytes();
        let holds = |module: &[u8]| module == start || digest(module).as_str() < "3";
        let mut options = ReduceOptions::default();
        options.step_limit = Some(60);
        let (serial, calls) = check(&shader, &options, holds);
        assert!(calls == 61 || (calls < 61 && serial.is_complete), "seed {seed}: {calls} calls");
        options.jobs = NonZeroUsize::new(3).unwrap();
        assert!(check(&shader, &options, holds).0.module == serial.module, "seed {seed}");
    }
}

#[test]
fn calls_and_loops_go_from_around_an_instruction() {
    let module = keeping("collatz_steps.spv", Op::IMul);
    let gone = [Op::FunctionCall, Op::Branch, Op::Variable, Op::Name, Op::Decorate, Op::TypeStruct];
    assert_eq!(gone.map(|op| count(&module, op)), [0; 6]);
    assert_eq!(opcodes(&module).len(), 13);
}

#[test]
fn a_call_loses_its_arguments_and_its_result() {
    let module = keeping("collatz_steps.spv", Op::FunctionCall);
    assert_eq!([Op::FunctionParameter, Op::ReturnValue].map(|op| count(&module, op)), [0, 0]);
}

#[test]
fn entry_points_capabilities_and_spare_ids_go() {
    for name in ["two_stages.spv", "mixed_widths.spv", "buffer_pointers.spv", "debug_scopes.spv"] {
        let module = keeping(name, Op::Return);
        assert_eq!(opcodes(&module).len(), 10, "{name}");
        let bound = u32::from_le_bytes(module.as_chunks().0[3]);
        assert_eq!(bound, 5, "{name}");
    }
}

#[test]
fn a_string_that_stays_loses_its_text() {
    let left = instructions(&keeping("debug_scopes.spv", Op::String));
    let strings = Vec::from_iter(left.iter().filter(|(op, _)| *op == Op::String));
    assert!(matches!(strings[..], [(_, words)] if words.len() == 2), "{strings:?}");
}

#[test]
fn a_block_keeps_only_the_member_that_is_used() {
    let module = keeping("particles.spv", Op::MemberDecorate);
    assert_eq!([Op::MemberDecorate, Op::TypeVector].map(|op| count(&module, op)), [1, 0]);
}

#[test]
fn the_test_sees_nothing_that_the_validator_refuses() {
    let shader = corpus("maze_walk.spv").remove(0).shader;
    let is_valid = |module: &[u8]| Ok(count(module, Op::LoopMerge) > 0);
    let test = |module: &[u8]| is_valid(module).inspect(|is_valid| assert!(is_valid));
    let reduced = reduce(&shader, &ReduceOptions::default(), Some(&is_valid), test).unwrap();
    assert_eq!(count(&reduced.module, Op::LoopMerge), 1);
}

#[test]
fn says_why_it_cannot_begin() {
    let (shader, options) = (corpus("empty_main.spv").remove(0).shader, ReduceOptions::default());
    let error = reduce(&shader, &options, None, |_| Ok(false)).unwrap_err();
    assert_eq!(error.to_string(), "the input is not interesting");
    let error = reduce(&shader, &options, Some(&|_| Ok(false)), |_| Ok(true)).unwrap_err();
    assert_eq!(error.to_string(), "the input is not valid");
}

#[test]
fn generated_programs_stay_defined() {
    let mut options = ReduceOptions::default();
    options.keep_defined = true;
    for seed in seeds(0..4) {
        let shader = Shader::load(&generate(seed, &GenerateOptions::default()).unwrap()).unwrap();
        let wanted = count(&shader.to_bytes(), Op::Store).min(2);
        let holds = |module: &[u8]| {
            let run = interpret(&Shader::load(module).unwrap()).unwrap();
            assert_eq!(run.undefined(), None, "seed {seed}");
            count(module, Op::Store) >= wanted
        };
        let size = opcodes(&check(&shader, &options, holds).0.module).len();
        assert!(size <= 70, "seed {seed}: {size}");
    }
}
