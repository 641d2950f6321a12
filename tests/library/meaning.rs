//! `interpret` and `generate`.

use spirv_fuzz::{GenerateOptions, Shader, generate, interpret};

use crate::common::seeds;

#[test]
fn programs_of_every_size_are_defined_and_exact() {
    for (seed, size) in seeds(0..120).zip([1, 20, 150, 150, 150, 700].into_iter().cycle()) {
        let mut options = GenerateOptions::default();
        options.size = size;
        let program = generate(seed, &options).unwrap();
        assert_eq!(program, generate(seed, &options).unwrap());
        let results = interpret(&Shader::load(&program).unwrap()).unwrap();
        assert_eq!((results.undefined(), results.open_count()), (None, 0), "seed {seed}");
        assert!(results.result_count() > 0 && results.digest().is_some());
    }
}

#[test]
fn two_programs_differ() {
    let mut options = GenerateOptions::default();
    (options.stage, options.minor_version) = (Some(spirv_fuzz::Stage::Fragment), Some(3));
    let mut programs =
        seeds(0..60).map(|seed| Shader::load(&generate(seed, &options).unwrap()).unwrap());
    let first = programs.next().unwrap();
    let expected = interpret(&first).unwrap();
    assert_eq!(expected.difference(&first).unwrap(), None);
    assert!(programs.any(|other| {
        // A program with other resources cannot be compared.
        matches!(expected.difference(&other), Ok(Some(it)) if it.contains("the right value is"))
    }));
}

/// The built-in verifier lets some invalid modules through, and they must not upset the interpreter.
#[test]
fn no_damaged_word_makes_it_panic() {
    let mut options = GenerateOptions::default();
    options.size = 30;
    options.stage = Some(spirv_fuzz::Stage::Compute);
    let programs = seeds(0..12).map(|seed| generate(seed, &options).unwrap());
    let shaders = ["texture_table", "runtime_array", "wide_switch", "jointed"]
        .map(|name| std::fs::read(format!("fuzz_corpus/{name}.spv")).unwrap());
    // Damage to a loop's counter costs a whole limit of steps.
    let has_no_loop = |module: &Vec<u8>| !module.chunks(4).any(|word| word == [246, 0, 4, 0]);
    let mut ran = 0;
    for (module, seed) in programs.chain(shaders).filter(has_no_loop).zip(seeds(0..99)) {
        for at in (20..module.len()).step_by(4) {
            let word = u32::from_le_bytes(module[at..at + 4].try_into().unwrap());
            let damaged = [word.wrapping_add(1), word.wrapping_sub(1), word ^ 4, 0, u32::MAX];
            let mut module = module.clone();
            module[at..at + 4]
                .copy_from_slice(&damaged[(at / 4 + seed as usize) % 5].to_le_bytes());
            ran +=
                usize::from(Shader::load(&module).is_ok_and(|shader| interpret(&shader).is_ok()));
        }
    }
    assert!(ran > 100, "only {ran} ran");
}
