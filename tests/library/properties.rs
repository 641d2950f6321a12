//! Seeded samples of the properties that the soak checks at length.

use std::cell::Cell;
use std::collections::BTreeSet;

use serde_json::{Value, json};
use spirv_fuzz::{FuzzOptions, Fuzzer, Length, Outcome, Variant};

use crate::common::checks::{self, Dice, Input, corpus};
use crate::common::{seed, seeds};

/// Checks `per_module` variants of each corpus module, made with all strategies.
fn for_each_variant(
    first: u32,
    per_module: u32,
    check: impl Fn(&Input, &Variant, &mut Dice) -> anyhow::Result<()>,
) {
    let mut seeds = seed(first)..;
    for input in corpus("") {
        for seed in seeds.by_ref().take(per_module as usize) {
            let variant = input.varied_fuzzer(seed, FuzzOptions::default()).unwrap().fuzz(seed);
            if let Err(error) =
                variant.and_then(|variant| check(&input, &variant, &mut Dice::new(seed)))
            {
                panic!("{} with seed {seed}: {error:#}", input.path.display());
            }
        }
    }
}

#[test]
fn variants_are_valid_and_replay_exactly() {
    for_each_variant(0, 3, |input, variant, _| input.check_variant(variant));
}

#[test]
fn variants_of_defined_originals_are_defined_and_the_same() {
    let compared = Cell::new(0);
    for_each_variant(4000, 1, |input, variant, _| {
        compared.set(compared.get() + u32::from(input.check_meaning(&variant.module)?));
        Ok(())
    });
    assert!(compared.get() >= 60, "only {} originals are defined", compared.get());
}

#[test]
fn any_subsequence_replays_to_a_valid_module() {
    for_each_variant(1000, 3, |input, variant, dice| {
        input.check_subsequence(variant, dice).map(drop)
    });
}

#[test]
fn an_altered_step_is_refused_or_leaves_the_module_valid() {
    for_each_variant(2000, 3, Input::check_altered);
}

#[test]
fn the_module_and_its_cached_analyses_are_sound_after_every_pass() {
    let mut options = FuzzOptions::default();
    (options.verify_each_pass, options.length) = (true, Length::AtMost(600));
    for (seed, input) in (seed(3000)..).zip(corpus("")) {
        let variant = input.varied_fuzzer(seed, options.clone()).unwrap().fuzz(seed);
        assert!(
            variant.is_ok(),
            "{} with seed {seed}: {:#}",
            input.path.display(),
            variant.unwrap_err()
        );
    }
}

/// The fields of the schema's oneof of steps, without their underscores.
fn kinds_in_the_schema() -> BTreeSet<String> {
    let schema = include_str!("../../proto/spirv_fuzz.proto");
    let (_, rest) = schema.split_once("oneof transformation {").unwrap();
    let (fields, _) = rest.split_once('}').unwrap();
    let name = |line: &str| Some(line.split_once(" = ")?.0.rsplit(' ').next()?.replace('_', ""));
    fields.lines().filter_map(name).collect()
}

#[test]
fn default_runs_with_dressing_use_every_kind() {
    let mut unused = kinds_in_the_schema();
    assert!(unused.len() >= 100);
    let mut options = FuzzOptions::default();
    options.dressing = true;
    let fuzzer = |input: &Input| Fuzzer::new(&input.shader, options.clone()).unwrap();
    let fuzzers: Vec<Fuzzer> = corpus("").iter().map(fuzzer).collect();
    // A few hundred runs are enough as a rule.
    for (seed, fuzzer) in seeds(0..20_000).zip(fuzzers.iter().cycle()) {
        for step in &fuzzer.fuzz(seed).unwrap().sequence.transformation {
            unused.remove(&checks::kind_of(step).to_lowercase());
        }
        if unused.is_empty() {
            return;
        }
    }
    panic!("no run used {unused:?}");
}

#[test]
fn the_step_count_obeys_its_option() {
    let input = corpus("maze_walk.spv").remove(0);
    let count = |length, seed| {
        let mut options = FuzzOptions::default();
        options.length = length;
        Fuzzer::new(&input.shader, options)
            .unwrap()
            .fuzz(seed)
            .unwrap()
            .sequence
            .transformation
            .len()
    };
    for (seed, limit) in (seed(0)..).zip([0, 1, 2, 7, 50, 333, 5000]) {
        assert!(count(Length::AtMost(limit), seed) <= limit);
        assert_eq!(count(Length::Exactly(limit), seed), limit);
    }
}

/// A change to any pass changes this digest, and is then fine. A change of platform must not.
#[test]
fn a_seed_gives_the_same_bytes_everywhere() {
    let fuzzer = Fuzzer::new(&corpus("maze_walk.spv")[0].shader, FuzzOptions::default()).unwrap();
    let modules: Vec<u8> = (0..8).flat_map(|seed| fuzzer.fuzz(seed).unwrap().module).collect();
    assert_eq!(&checks::digest(&modules)[..12], "8d69917b732f", "if a pass changed, pin it anew");
}

#[test]
fn the_written_sequence_keeps_a_skipped_step_that_decides_the_overflow_ids() {
    let input = corpus("maze_walk.spv").remove(0);
    let mut options = FuzzOptions::default();
    options.passes = Some(vec!["outline-functions".into()]);
    options.length = Length::AtMost(30);
    let fuzzer = Fuzzer::new(&input.shader, options).unwrap();
    // An outlined region takes overflow ids for its inputs, if it has any and they get no others.
    let taking_overflow_ids = |seed| {
        let sequence = fuzzer.fuzz(seed).unwrap().sequence;
        let mut steps: Vec<Value> =
            sequence.transformation.iter().map(|step| json!(step)).collect();
        for outline in steps.iter_mut().filter_map(|step| step.get_mut("outlineFunction")) {
            outline["inputIdToFreshId"] = json!([]);
        }
        steps.push(json!({ "addTypeFloat": { "freshId": 90_000, "width": 3 } }));
        let replay =
            input.replay(&serde_json::from_value::<Vec<_>>(steps.into()).unwrap()).unwrap();
        let bound = u32::from_le_bytes(replay.variant.module[12..16].try_into().unwrap());
        (bound > 90_000).then_some(replay)
    };
    let first = seeds(0..200).find_map(taking_overflow_ids).expect("no overflow id was taken");
    assert_eq!(first.outcomes.last(), Some(&Outcome::Skipped));
    let again = input.replay(&first.variant.sequence.transformation).unwrap();
    assert_eq!(again.variant.module, first.variant.module);
}
