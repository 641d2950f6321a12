//! Where tests come from. Each [`Input`] makes a [`Test`], and nothing after that asks which one did.

mod programs;
mod variants;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use anyhow::{Result, anyhow};

pub(crate) use variants::Fuzzing;

use super::corpus::{Corpus, Original};
use super::toolchain::{Lane, Toolchain, Verdict};
use crate::Variant;
use crate::semantics::Operation;
use crate::semantics::features::Features;
use crate::system::text::digest;
use programs::Program;
use variants::VariantOf;

/// Where programs are generated, so many of every 16 tests are variants of the campaign's shaders,
/// and so many are variants of programs. Programs as they are find most of the wrong code.
const SHARES: u32 = 16;
const VARIANTS_OF_SHADERS: u32 = 2;
const VARIANTS_OF_PROGRAMS: u32 = 1;

pub(super) struct Test {
    /// This has the scene and the expected results.
    pub original: Arc<Original>,
    /// The module to run, and the steps that made it from the original. There may be none.
    pub variant: Variant,
    /// Every start and every shard meets such a shader again, so its failure counts only once.
    pub is_users_shader: bool,
}

/// What a test is to do without, as far as that can be arranged.
#[derive(Default)]
pub(super) struct Restraint {
    /// The route lacks these.
    pub lacking: Features,
    /// Bugs that have been found need these.
    pub avoided: Vec<Operation>,
    pub is_for_wgsl: bool,
}

pub(super) trait Input {
    /// Reports call the original by this.
    fn name(&self) -> &str;

    /// Its tests run on these.
    fn lanes(&self) -> &[Lane];

    /// The error says why there is no test, and so no answer.
    fn make(&self, seed: u32, restraint: &Restraint) -> Result<Test, Verdict>;
}

/// All that a campaign makes its tests from.
pub(super) struct Inputs {
    pub toolchain: Toolchain,
    pub corpus: Corpus,
    pub fuzzing: Fuzzing,
    /// The lanes for generated programs. There are none if the campaign has no programs.
    pub program_lanes: Vec<Lane>,
}

impl Inputs {
    pub(super) fn is_empty(&self) -> bool {
        self.corpus.usable.is_empty() && self.program_lanes.is_empty()
    }

    /// One of the campaign's shaders, as it is.
    pub(super) fn shader(&self, index: usize) -> impl Input {
        UsersShader { inputs: self, index }
    }

    /// The input of the test with this number. A digest decides, so every shard gets some of each.
    pub(super) fn for_number(&self, number: u64) -> Box<dyn Input + '_> {
        let (share, usable) = (digest(number.to_le_bytes()) % SHARES, &self.corpus.usable);
        if !usable.is_empty() && (self.program_lanes.is_empty() || share < VARIANTS_OF_SHADERS) {
            let index = usable[(number % usable.len() as u64) as usize];
            return Box::new(VariantOf(self.shader(index), &self.fuzzing));
        }
        let program = Program { toolchain: &self.toolchain, lanes: &self.program_lanes };
        if share < VARIANTS_OF_SHADERS + VARIANTS_OF_PROGRAMS {
            return Box::new(VariantOf(program, &self.fuzzing));
        }
        Box::new(program)
    }
}

struct UsersShader<'a> {
    inputs: &'a Inputs,
    index: usize,
}

impl Input for UsersShader<'_> {
    fn name(&self) -> &str {
        self.inputs.corpus.name(self.index)
    }

    fn lanes(&self) -> &[Lane] {
        self.inputs.corpus.lanes(self.index)
    }

    fn make(&self, _: u32, _: &Restraint) -> Result<Test, Verdict> {
        let original = self.inputs.corpus.original(self.index, &self.inputs.toolchain);
        let original = original.map_err(|reason| Verdict::no_answer(format!("{reason:#}")))?;
        Ok(Test { variant: original.as_variant(), original, is_users_shader: true })
    }
}

/// Runs the fuzzer or the generator. A bug of ours in one test must not end a night's campaign.
fn ours<T>(work: impl FnOnce() -> Result<T>) -> Result<T, Verdict> {
    let outcome = catch_unwind(AssertUnwindSafe(work));
    let outcome = outcome.unwrap_or_else(|_| Err(anyhow!("the fuzzer panicked")));
    outcome.map_err(|error| Verdict::own_fault(format!("{error:#}")))
}
