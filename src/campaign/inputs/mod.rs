//! Where tests come from. Each [`Input`] makes a [`Test`], and nothing after that asks which one did.

mod leads;
mod programs;
mod shaders;
mod variants;

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use anyhow::{Result, anyhow};

pub(super) use leads::Lead;
pub(super) use programs::{beyond_validator, programs_for};
pub(super) use shaders::Spare;
pub(crate) use variants::Fuzzing;

use super::corpus::{Corpus, Original};
use super::toolchain::{Lane, Programs, Toolchain, Verdict};
use crate::Variant;
use crate::engines::trigger::{self, Traits};
use crate::ir::Module;
use crate::random::Random;
use crate::semantics::features::{Features, features_of};
use crate::system::text::digest;
use leads::Following;
use programs::Program;
use shaders::{MutantOf, SpareShader, TriedShader};
use variants::VariantOf;

/// What is done to a program or a shader to make a test of it.
#[derive(Clone, Copy, PartialEq)]
enum Change {
    None,
    Variant,
    Mutant,
}

struct Source {
    is_program: bool,
    change: Change,
    /// Its share of the tests, beside the other sources that the campaign has.
    weight: usize,
    /// The percentage of its tests that are dressed.
    dressed: u32,
}

/// Programs find most of the wrong code, and real shaders have what no generator thinks of.
const SOURCES: [Source; 5] = [
    Source { is_program: true, change: Change::None, weight: 48, dressed: 30 },
    Source { is_program: true, change: Change::Variant, weight: 3, dressed: 30 },
    Source { is_program: false, change: Change::Variant, weight: 7, dressed: 30 },
    Source { is_program: false, change: Change::Mutant, weight: 4, dressed: 30 },
    Source { is_program: false, change: Change::None, weight: 2, dressed: 100 },
];

/// A campaign on shaders alone opens with so many plain variants. Whoever asks for only a few tests is
/// trying out a command or the fuzzing flags, and those shape nothing else. Each takes all the steps
/// that it may, so that even so few meet most kinds.
const OPENING_TESTS: u64 = 16;
const OPENING: [Source; 1] =
    [Source { is_program: false, change: Change::Variant, weight: 1, dressed: 0 }];

/// A mutant is more likely than a variant to keep what reached the change, and to vary what that does.
const NEIGHBOURS: [Source; 2] = [
    Source { is_program: false, change: Change::Mutant, weight: 3, dressed: 30 },
    Source { is_program: false, change: Change::Variant, weight: 1, dressed: 30 },
];

pub(super) struct Test {
    /// This has the scene and the expected results.
    pub original: Arc<Original>,
    /// The module to run, and the steps that made it from the original. There may be none.
    pub variant: Variant,
    /// Every start and every shard meets such a shader again, so its failure counts only once.
    pub is_users_shader: bool,
    /// They are here if whoever made the module has found them out.
    features: Option<Arc<Features>>,
}

impl Test {
    fn of(original: Arc<Original>) -> Self {
        Self { variant: original.as_variant(), original, is_users_shader: false, features: None }
    }

    pub(super) fn features(&self) -> Result<Arc<Features>> {
        match &self.features {
            Some(features) => Ok(features.clone()),
            None => Ok(Arc::new(features_of(&Module::from_bytes(&self.variant.module)?))),
        }
    }
}

/// What a test is to do without, as far as that can be arranged.
#[derive(Default)]
pub(super) struct Restraint {
    /// The route lacks these.
    pub lacking: Features,
    pub avoided: Avoided,
    pub is_for_wgsl: bool,
    pub programs: Programs,
}

/// Bugs that have been found need these.
#[derive(Default)]
pub(super) struct Avoided {
    pub traits: Traits,
    pub flags: BTreeSet<String>,
}

impl Restraint {
    /// The named features, capabilities and operations that nothing is to add.
    fn unwanted(&self) -> Features {
        self.lacking.iter().cloned().chain(trigger::features_with(&self.avoided.traits)).collect()
    }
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
    /// These run on the lanes of programs.
    pub spares: Vec<Spare>,
    pub makes_mutants: bool,
    /// We add these features to no module.
    pub beyond_validator: Features,
}

impl Inputs {
    pub(super) fn is_empty(&self) -> bool {
        self.corpus.usable.is_empty() && self.program_lanes.is_empty()
    }

    /// One of the campaign's shaders, as it is.
    pub(super) fn shader(&self, index: usize) -> impl Input {
        TriedShader { inputs: self, index }
    }

    fn has(&self, source: &Source, has_lead: bool) -> bool {
        let has_base = if source.is_program {
            !self.program_lanes.is_empty()
        } else {
            has_lead || !self.corpus.usable.is_empty()
        };
        has_base
            && match source.change {
                Change::None => source.is_program || self.fuzzing.dresses(),
                // A variant of a program is several times as large, and so takes many more calls to reduce.
                Change::Variant => {
                    !source.is_program || self.toolchain.routes.iter().any(|it| !it.is_slow)
                }
                Change::Mutant => self.makes_mutants,
            }
    }

    /// The input of the test with this number. Its own stream decides, so every shard gets some of each.
    /// With a lead, the test is a neighbour of that.
    pub(super) fn for_number<'a>(
        &'a self,
        number: u64,
        lead: Option<&'a Lead>,
    ) -> Box<dyn Input + 'a> {
        let mut random = Random::new(digest(number.to_le_bytes()));
        let is_opening = lead.is_none() && number < OPENING_TESTS && self.program_lanes.is_empty();
        let sources = match lead {
            Some(_) => &NEIGHBOURS[..],
            None if is_opening => &OPENING,
            None => &SOURCES,
        };
        let weight = |it: &Source| if self.has(it, lead.is_some()) { it.weight } else { 0 };
        let source = random.pick_weighted(sources, weight);
        let source = source.expect("a campaign that searches has programs or shaders");
        let usable = &self.corpus.usable;
        let place = (number % (usable.len() + self.spares.len()).max(1) as u64) as usize;
        let mut input: Box<dyn Input> = match (lead, usable.get(place)) {
            (Some(lead), _) => Box::new(Following(self, lead)),
            _ if source.is_program => {
                Box::new(Program { toolchain: &self.toolchain, lanes: &self.program_lanes })
            }
            (_, Some(&index)) => Box::new(self.shader(index)),
            _ => Box::new(SpareShader(self, &self.spares[place - usable.len()])),
        };
        if source.change == Change::Mutant {
            input = Box::new(MutantOf::new(input, &self.toolchain));
        }
        let is_dressed = self.fuzzing.dresses() && random.chance(source.dressed);
        let is_transformed = source.change == Change::Variant;
        if is_dressed || is_transformed || !source.is_program {
            input = Box::new(VariantOf {
                input,
                fuzzing: &self.fuzzing,
                is_transformed,
                is_dressed,
                is_longest: is_opening,
            });
        }
        input
    }
}

/// Runs the fuzzer or the generator. A bug of ours in one test must not end a night's campaign.
fn ours<T>(work: impl FnOnce() -> Result<T>) -> Result<T, Verdict> {
    let outcome = catch_unwind(AssertUnwindSafe(work));
    let outcome = outcome.unwrap_or_else(|_| Err(anyhow!("the fuzzer panicked")));
    outcome.map_err(|error| Verdict::own_fault(format!("{error:#}")))
}
