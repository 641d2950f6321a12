//! The properties that every mutated module must have. A test checks a sample; the soak checks many.

use anyhow::{Context as _, Result, ensure};
use spirv_fuzz::{Mutator, Verdict, check};

use super::checks::{Dice, check_valid};

/// A corpus holds mutants of mutants, so each lineage has so many.
pub const GENERATIONS: u32 = 10;

#[derive(Default)]
pub struct Tally {
    pub modules: u32,
    pub changed: u32,
    /// Those whose input has known results, and those of them that have too.
    pub from_defined: u32,
    pub still_defined: u32,
}

impl Tally {
    /// Follows one lineage, from a valid module or from none. `last` is then the module that failed, if one did.
    pub fn follow(&mut self, mutator: &Mutator, last: &mut Vec<u8>, seed: u32) -> Result<()> {
        let mut dice = Dice::new(seed);
        // Some limits are below the size of the first module, and others leave it room to grow.
        let max_size = (last.len() * [3, 5, 8, 16][dice.below(4)] / 4).max(4096 << dice.below(4));
        let is_defined = |module: &[u8]| check(module, module) == Verdict::Passed;
        let mut was_defined = is_defined(last);
        for generation in 0..GENERATIONS {
            let seed = u64::from(seed) << 32 | u64::from(generation);
            let next = mutator.mutate(last, seed, max_size).context("no module fits")?;
            self.modules += 1;
            self.changed += u32::from(next != *last);
            *last = next;
            ensure!(last.len() <= max_size, "generation {generation} is over the limit");
            check_valid(last).with_context(|| format!("generation {generation}"))?;
            let is_defined = is_defined(last);
            self.from_defined += u32::from(was_defined);
            self.still_defined += u32::from(was_defined && is_defined);
            was_defined = is_defined;
        }
        Ok(())
    }
}
