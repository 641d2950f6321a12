//! Programs from bytes, the mutator and the check, as a fuzzing harness uses them.

use std::collections::BTreeSet;

use spirv::Op;
use spirv_fuzz::{
    Binding, FuzzOptions, Fuzzer, GenerateOptions, Mutator, Program, Shader, Stage, Verdict, check,
    generate, interpret,
};

use crate::common::checks::{Dice, check_valid, corpus, count, opcodes};
use crate::common::mutation::Tally;
use crate::common::{assert_usually, seed, seeds};

fn small() -> GenerateOptions {
    let mut options = GenerateOptions::default();
    options.size = 30;
    options
}

fn module(name: &str) -> Vec<u8> {
    corpus(name).remove(0).shader.to_bytes()
}

/// Every instruction with the first opcode gets the second.
fn with_replaced(module: &[u8], old: Op, new: Op) -> Vec<u8> {
    let (mut module, mut at) = (module.to_vec(), 20);
    while let Some(&[low, high, words, _]) = module.get(at..at + 4) {
        if u16::from_le_bytes([low, high]) == old as u16 {
            module[at..at + 2].copy_from_slice(&(new as u16).to_le_bytes());
        }
        at += 4 * usize::from(words);
    }
    module
}

#[test]
fn any_bytes_give_a_valid_program_with_the_results_that_the_interpreter_finds() {
    let mut dice = Dice::new(seed(0));
    let mut noise = |length| Vec::from_iter((0..length).map(|_| dice.below(256) as u8));
    let noises = [1, 7, 8, 9, 100, 3000, 100_000].map(&mut noise);
    for bytes in noises.into_iter().chain([vec![], vec![0; 5000], vec![255; 5000]]) {
        let Program { module, expected, .. } = Program::from_bytes(&bytes, &small()).unwrap();
        check_valid(&module).unwrap();
        let (expected, again) =
            (expected.unwrap(), interpret(&Shader::load(&module).unwrap()).unwrap());
        assert_eq!((expected.inputs(), expected.results()), (again.inputs(), again.results()));
        assert_eq!(expected.open_count(), 0);
    }
}

#[test]
fn the_first_eight_bytes_are_a_seed_of_64_bits() {
    let program = |seed: u64| Program::from_bytes(&seed.to_le_bytes(), &small()).unwrap().module;
    let (low, high) = (u64::from(seed(0)), u64::from(seed(0)) | 1 << 40);
    assert!(program(low) == generate(seed(0), &small()).unwrap() && program(low) != program(high));

    let fuzzer = Fuzzer::new(&corpus("crc_bits.spv")[0].shader, FuzzOptions::default()).unwrap();
    let variant = |seed: u64| fuzzer.fuzz_from_bytes(&seed.to_le_bytes()).unwrap();
    assert!(variant(low) == fuzzer.fuzz(seed(0)).unwrap() && variant(low) != variant(high));
}

#[test]
fn a_later_byte_changes_a_program_but_keeps_its_earlier_choices() {
    let keeps_its_start = |seed: u32| {
        let mut bytes = [&u64::from(seed).to_le_bytes()[..], &[0; 400]].concat();
        let before = Program::from_bytes(&bytes, &small()).unwrap().module;
        bytes[208..].fill(0x9d);
        let after = Program::from_bytes(&bytes, &small()).unwrap().module;
        // The version is among the first choices, and two unrelated programs seldom share it.
        before != after && before[5] == after[5]
    };
    assert_usually("the version stays", seeds(0..100).map(keeps_its_start));
}

#[test]
fn features_and_operations_can_be_left_out() {
    let has =
        |options: &GenerateOptions, seed| count(&generate(seed, options).unwrap(), Op::SDiv) > 0;
    let dividing = Vec::from_iter(seeds(0..2000).filter(|&seed| has(&small(), seed)).take(5));
    let (mut without, mut avoiding) = (small(), small());
    (without.without, avoiding.avoided) = (vec!["OpSDiv".into()], vec!["OpSDiv".into()]);
    assert_eq!(dividing.len(), 5);
    assert!(dividing.iter().all(|&seed| !has(&without, seed) && !has(&avoiding, seed)));

    avoiding.avoided = vec!["OpSdiv".into()];
    assert!(Program::from_bytes(b"", &avoiding).err().unwrap().to_string().contains("OpSdiv"));
    assert!(Mutator::new(avoiding).is_err());
}

#[test]
fn a_users_own_device_gets_the_inputs_and_is_held_to_the_results() {
    let mut options = small();
    (options.stage, options.with) =
        (Some(Stage::Compute), vec!["push-constants".into(), "buffer-address".into()]);
    let expected = Program::from_bytes(&seed(0).to_le_bytes(), &options).unwrap().expected.unwrap();
    assert_eq!((expected.entry_point(), expected.workgroups()), ("main", Some([2, 1, 1])));
    let mut resources = expected.inputs();
    let has = |binding| resources.iter().filter(|it| it.binding == binding).count() == 1;
    assert!(has(Binding::PushConstants) && resources.iter().all(|it| has(it.binding)));
    let pointers = Vec::from_iter(resources.iter().flat_map(|it| &it.pointers));
    assert!(!pointers.is_empty() && pointers.iter().all(|&&(_, target)| has(target)));

    // A device that has run nothing leaves the inputs as they are.
    assert!(expected.difference_in(&resources).unwrap().unwrap().contains("values differ"));
    for result in expected.results() {
        resources.iter_mut().find(|it| it.binding == result.binding).unwrap().bytes = result.bytes;
    }
    assert_eq!(expected.difference_in(&resources).unwrap(), None);
    resources.iter_mut().for_each(|resource| resource.bytes.push(0));
    assert!(expected.difference_in(&resources).is_err() && expected.difference_in(&[]).is_err());
}

#[test]
fn a_picture_is_a_result_with_its_format_and_size() {
    let results = interpret(&corpus("texture_blur.spv")[0].shader).unwrap().results();
    let target = results.iter().find(|it| it.binding == Binding::Target { location: 0 }).unwrap();
    let image = target.image.as_ref().unwrap();
    assert_eq!(
        (&*image.format, image.extent, target.bytes.len()),
        ("R8G8B8A8_UNORM", [16, 16, 1], 1024)
    );
}

#[test]
fn mutated_modules_are_valid_within_the_limit_and_nearly_all_new_and_defined() {
    let (mutator, mut tally) = (Mutator::new(small()).unwrap(), Tally::default());
    let shaders = ["crc_bits.spv", "insertion_sort.spv", "empty_main.spv"].map(module);
    for (seed, mut start) in seeds(0..12).zip(shaders.into_iter().chain(std::iter::repeat(vec![])))
    {
        tally
            .follow(&mutator, &mut start, seed)
            .unwrap_or_else(|error| panic!("seed {seed}: {error:#}"));
    }
    assert!(tally.changed * 10 >= tally.modules * 9);
    assert!(
        tally.from_defined > tally.modules / 2
            && tally.still_defined * 10 >= tally.from_defined * 9
    );
}

#[test]
fn a_mutant_is_near_its_input_and_is_the_same_for_a_seed() {
    let (mutator, input) = (Mutator::new(small()).unwrap(), module("stack_machine.spv"));
    let sorts =
        |module: &[u8]| BTreeSet::from_iter(opcodes(module).into_iter().map(|op| op as u32));
    let mutate = |seed: u32| mutator.mutate(&input, seed.into(), 1 << 20).unwrap();
    let is_near = |seed| sorts(&input).difference(&sorts(&mutate(seed))).count() <= 2;
    assert_usually("a mutant keeps the operations of its input", seeds(0..100).map(is_near));
    assert!(mutate(seed(0)) == mutate(seed(0)));
}

#[test]
fn no_change_brings_in_a_feature_that_is_left_out() {
    let input = module("crc_bits.spv");
    let has = |without: &[&str], op| {
        let mut options = small();
        options.without = without.iter().map(|&name| name.to_owned()).collect();
        let mutator = Mutator::new(options).unwrap();
        let tries = if without.is_empty() { 3000 } else { 150 };
        seeds(0..tries)
            .any(|seed| count(&mutator.mutate(&input, seed.into(), 1 << 16).unwrap(), op) > 0)
    };
    assert!(has(&[], Op::Line) && has(&[], Op::UDiv));
    assert!(!has(&["lines"], Op::Line) && !has(&["OpUDiv"], Op::UDiv));
}

#[test]
fn the_limit_holds_for_any_input_and_any_buffer() {
    let (mutator, large) =
        (Mutator::new(GenerateOptions::default()).unwrap(), module("stack_machine.spv"));
    let inputs = [&large[..], &large[..large.len() / 2], b"\n", b""];
    for (seed, input) in seeds(0..4).zip(inputs) {
        for max_size in [0, 19, 3000] {
            let mut data = [input, &[0; 3000]].concat();
            let size = mutator.mutate_in_place(&mut data, input.len(), max_size, seed);
            assert!(size <= max_size && (size > 0) == (max_size == 3000), "{size} for {max_size}");
            assert!(size == 0 || check_valid(&data[..size]).is_ok());
        }
    }
    assert_eq!(mutator.mutate_in_place(&mut [0; 10], 4000, 4000, seed(0)), 0);
}

#[test]
fn the_check_passes_only_what_it_has_seen_to_be_right() {
    let input = module("crc_bits.spv");
    assert_eq!(check(&input, &module("crc_bits.opt.spv")), Verdict::Passed);
    let says = |input: &[u8], output: &[u8], start: &str| {
        let verdict = check(input, output);
        assert!(verdict.to_string().starts_with(start), "{verdict}");
        assert_eq!(verdict.is_bug(), !start.starts_with("no answer"));
    };
    let [wrong, undefined, invalid] =
        [Op::BitwiseOr, Op::UDiv, Op::FAdd].map(|op| with_replaced(&input, Op::BitwiseXor, op));
    says(&input, &wrong, "wrong result: set 0 binding");
    says(&input, &undefined, "wrong result: only the output is undefined");
    says(&input, &invalid, "invalid output");
    says(&input, b"", "invalid output");
    says(&undefined, &input, "no answer: the input is undefined");
    says(&invalid, &invalid, "no answer: the input is not a valid module");
    let empty = module("empty_main.spv");
    says(&empty, &empty, "no answer: the input has no result");
}
