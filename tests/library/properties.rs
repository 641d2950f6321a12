//! Seeded samples of the properties that the soak checks at length.

use std::collections::BTreeSet;

use serde_json::json;
use sha2::{Digest as _, Sha256};
use spirv_fuzz::{FuzzOptions, Fuzzer, Length, Outcome, Variant};

use crate::common::checks::{self, Dice, Input, corpus};

/// Checks `per_module` variants of each corpus module, made with all strategies.
fn for_each_variant(
    first_seed: u32,
    per_module: u32,
    check: impl Fn(&Input, &Variant, &mut Dice) -> anyhow::Result<()>,
) {
    let mut seeds = first_seed..;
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
    for (seed, input) in (3000..).zip(corpus("")) {
        let variant = input.varied_fuzzer(seed, options.clone()).unwrap().fuzz(seed);
        assert!(
            variant.is_ok(),
            "{} with seed {seed}: {:#}",
            input.path.display(),
            variant.unwrap_err()
        );
    }
}

#[test]
fn default_runs_use_every_kind() {
    let mut kinds = BTreeSet::new();
    for (index, input) in (0..).zip(corpus("")) {
        let fuzzer = Fuzzer::new(&input.shader, FuzzOptions::default()).unwrap();
        for seed in 6 * index..6 * (index + 1) {
            kinds.extend(
                fuzzer.fuzz(seed).unwrap().sequence.transformation.iter().map(checks::kind_of),
            );
        }
    }
    assert_eq!(kinds.len(), 88, "{kinds:?}");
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
    for (seed, limit) in (0..).zip([0, 1, 2, 7, 50, 333, 5000]) {
        assert!(count(Length::AtMost(limit), seed) <= limit);
        assert_eq!(count(Length::Exactly(limit), seed), limit);
    }
}

/// A change to any pass changes this digest, and is then fine. A change of platform must not.
#[test]
fn a_seed_gives_the_same_bytes_everywhere() {
    let fuzzer = Fuzzer::new(&corpus("maze_walk.spv")[0].shader, FuzzOptions::default()).unwrap();
    let mut digest = Sha256::new();
    (0..8).for_each(|seed| digest.update(fuzzer.fuzz(seed).unwrap().module));
    assert_eq!(digest.finalize()[..6], [18, 186, 122, 183, 161, 25]);
}

#[test]
fn the_written_sequence_keeps_a_skipped_step_that_decides_the_overflow_ids() {
    let input = corpus("maze_walk.spv").remove(0);
    let mut options = FuzzOptions::default();
    options.passes = Some(vec!["outline-functions".into()]);
    options.length = Length::AtMost(30);
    let variant = Fuzzer::new(&input.shader, options).unwrap().fuzz(1).unwrap();
    let mut steps = serde_json::to_value(&variant.sequence.transformation).unwrap();
    for outline in
        steps.as_array_mut().unwrap().iter_mut().filter_map(|step| step.get_mut("outlineFunction"))
    {
        outline["inputIdToFreshId"] = json!([]);
    }
    let skipped = json!({ "addTypeFloat": { "freshId": 90_000, "width": 3 } });
    steps.as_array_mut().unwrap().push(skipped);

    let first = input.replay(&serde_json::from_value::<Vec<_>>(steps).unwrap()).unwrap();
    assert_eq!(first.outcomes.last(), Some(&Outcome::Skipped));
    let bound = u32::from_le_bytes(first.variant.module[12..16].try_into().unwrap());
    assert!(bound > 90_000, "no overflow id was taken");
    let again = input.replay(&first.variant.sequence.transformation).unwrap();
    assert_eq!(again.variant.module, first.variant.module);
}
