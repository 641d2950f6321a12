//! The seeds of the tests, and ways to state a property that no single seed decides.

use std::env::{self, VarError};
use std::ops::Range;
use std::sync::LazyLock;

/// The `n`th seed. Tests take every seed from here, but for those with a pinned digest, so that
/// `SPIRV_FUZZ_SEED_SHIFT=12345 cargo test` shows whether one passes only by luck.
pub fn seed(n: u32) -> u32 {
    static SHIFT: LazyLock<u32> = LazyLock::new(|| {
        let shift = match env::var("SPIRV_FUZZ_SEED_SHIFT") {
            Err(VarError::NotPresent) => Some(0),
            text => text.ok().and_then(|text| text.parse().ok()),
        };
        // A range of seeds must still fit in 32 bits.
        let shift = shift.filter(|&shift| shift <= 4_000_000_000);
        shift.expect("SPIRV_FUZZ_SEED_SHIFT must be a whole number up to 4000000000")
    });
    *SHIFT + n
}

/// The seeds with these numbers. To show that something can happen, search a range far longer than
/// it should take, and stop at the first case: that is quick when it passes.
pub fn seeds(numbers: Range<u32>) -> Range<u32> {
    seed(numbers.start)..seed(numbers.end)
}

/// Asserts that a claim holds in most cases. It takes cases until successes lead failures by three.
///
/// A claim that holds three times in four needs six cases on average, and if there are 100 it fails
/// about once in ten million. One that holds once in ten passes about once in 700.
#[track_caller]
pub fn assert_usually(claim: &str, cases: impl IntoIterator<Item = bool>) {
    let (mut successes, mut failures) = (0, 0);
    for holds in cases.into_iter().take(100) {
        successes += u32::from(holds);
        failures += u32::from(!holds);
        if successes == failures + 3 {
            return;
        }
    }
    panic!("{claim}: true in {successes} cases, and false in {failures}");
}
