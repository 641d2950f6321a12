//! Variants compute what their originals do, on a real driver.

use spirv_fuzz::{FuzzOptions, Length};

use crate::common::checks::{Dice, corpus};

#[test]
fn variants_and_subsequences_compute_what_their_originals_do() {
    let names = [
        "collatz_steps.opt",
        "digit_glyphs",
        "matrix_chain.vk13",
        "prefix_scan",
        "slope_shade.opt",
        "subgroup_totals",
    ];
    let mut options = FuzzOptions::default();
    options.length = Length::AtMost(600);
    for (seed, name) in (4000..).zip(names.iter().cycle().take(18)) {
        let input = corpus(&format!("{name}.spv")).remove(0);
        let variant = input.varied_fuzzer(seed, options.clone()).unwrap().fuzz(seed).unwrap();
        let thinned = input.check_subsequence(&variant, &mut Dice::new(seed)).unwrap().variant;
        for module in [variant.module, thinned.module] {
            input
                .check_behaviour(&module, "0")
                .unwrap_or_else(|error| panic!("{name} with seed {seed}: {error:#}"));
        }
    }
}
