//! What the test binaries share.

// Each uses a different part.
#![allow(dead_code)]

#[cfg(feature = "cli")]
mod behaviour;
pub mod checks;
mod environments;

use std::env::{self, VarError};
use std::sync::LazyLock;

/// The `n`th seed. Tests take every seed from here, but for those with a pinned digest, so that
/// `SPIRV_FUZZ_SEED_SHIFT=12345 cargo test` shows whether one passes only by luck.
pub fn seed(n: u32) -> u32 {
    static SHIFT: LazyLock<u32> = LazyLock::new(|| match env::var("SPIRV_FUZZ_SEED_SHIFT") {
        Err(VarError::NotPresent) => 0,
        // Below 2^31, so that a range of seeds still fits in 32 bits.
        shift => (shift.ok().and_then(|text| text.parse().ok()).filter(|&shift| shift < 1 << 31))
            .expect("SPIRV_FUZZ_SEED_SHIFT must be a whole number below 2147483648"),
    });
    *SHIFT + n
}

/// The seeds with these numbers.
pub fn seeds(numbers: std::ops::Range<u32>) -> std::ops::Range<u32> {
    seed(numbers.start)..seed(numbers.end)
}
