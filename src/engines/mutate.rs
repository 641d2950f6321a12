//! A mutator for coverage-guided fuzzers, whose corpus then holds ordinary modules.

use std::cell::OnceCell;

use anyhow::{Context as _, Result};

use super::fuzz::{FuzzOptions, Fuzzer, Length};
use super::generate::{GenerateOptions, generate_program};
use super::reduce::cut_at_random;
use crate::interpreter::interpret_within;
use crate::invent::{Definedness, mutant};
use crate::ir::Module;
use crate::random::Random;
use crate::scene::{Inputs, Outcome, Settings};
use crate::semantics::features::{Features, features_of};
use crate::semantics::named_features::{BEFORE_LEGALIZATION, BY_CONSENT};
use crate::shader::Shader;

/// So many changes are tried before the input is handed back as it is.
const ATTEMPTS: usize = 12;
/// An input that is over the size limit gets so many cuts, and then a program takes its place.
const CUTS_TO_FIT: usize = 60;
/// The percentage of a pass's edits in each of those cuts.
const DEEP_CUT: u32 = 40;
/// The interpreter takes a few tens of milliseconds for these. A longer run counts as not defined.
const STEP_LIMIT: u64 = 1 << 21;
/// A step seldom adds more than this to a module.
const BYTES_OF_A_STEP: usize = 64;
/// A change has up to 2 to this power of steps.
const STEPS_EXPONENT: u32 = 7;

struct Change {
    weight: usize,
    make: fn(&Mutator, &Subject, &mut Random) -> Option<Vec<u8>>,
}

/// Cuts weigh as much as the changes that add code, so that a corpus does not end up at the size limit.
const CHANGES: [Change; 4] = [
    Change { weight: 5, make: Mutator::change_operations },
    Change { weight: 2, make: Mutator::transform },
    Change { weight: 1, make: Mutator::dress },
    Change { weight: 3, make: Mutator::cut },
];

/// Takes a valid module to a nearby valid one. It is made for `fuzz_mutator!` and
/// `LLVMFuzzerCustomMutator`; `docs/in-process.md` has whole harnesses.
///
/// It changes operations and operands, applies meaning-preserving steps, adds names and debug
/// information, or removes code. A module stays defined if it was, and if it runs in about two million
/// steps. [`check`](crate::check) can then judge what a compiler makes of it.
///
/// ```
/// use spirv_fuzz::{GenerateOptions, Mutator, Shader};
///
/// let mutator = Mutator::new(GenerateOptions::default())?;
/// let program = mutator.mutate(b"no module", 1, 8000).unwrap();
/// let nearby = mutator.mutate(&program, 2, 8000).unwrap();
/// assert!(nearby.len() <= 8000 && Shader::load(&nearby).is_ok());
/// # anyhow::Ok(())
/// ```
pub struct Mutator {
    programs: GenerateOptions,
    steps: FuzzOptions,
    /// No change brings in one of these.
    lacking: Features,
}

/// The module that is being changed. What takes time to find out is found when a change needs it.
struct Subject {
    shader: Shader,
    /// The bytes that it may grow by.
    room: usize,
    inputs: OnceCell<Option<Inputs>>,
    is_defined: OnceCell<bool>,
    features: OnceCell<Features>,
}

impl Subject {
    fn new(shader: Shader, room: usize) -> Self {
        let (inputs, is_defined, features) = Default::default();
        Self { shader, room, inputs, is_defined, features }
    }

    fn inputs(&self) -> Option<&Inputs> {
        self.inputs.get_or_init(|| standard_inputs(self.shader.module())).as_ref()
    }

    fn is_defined(&self) -> bool {
        *self.is_defined.get_or_init(|| is_defined(self.shader.module()))
    }

    fn gains_none_of(&self, unwanted: &Features, changed: &Module) -> bool {
        let own = || self.features.get_or_init(|| features_of(self.shader.module()));
        features_of(changed).intersection(unwanted).all(|feature| own().contains(feature))
    }
}

impl Mutator {
    /// The options describe new programs. No change adds a feature that they list under `without`, or
    /// one that plain Vulkan lacks unless they have `all_features`.
    ///
    /// # Errors
    /// Fails if an option is out of range, or if no program fits all the options.
    pub fn new(mut options: GenerateOptions) -> Result<Self> {
        options.check_names()?;
        // Such a module is not valid, and legalisation promises nothing once it has been changed.
        options.without.push(BEFORE_LEGALIZATION.to_owned());
        generate_program(Random::new(0), &options).context("no program can be made")?;
        let mut lacking = Features::from_iter(options.without.iter().cloned());
        if !options.all_features {
            lacking.extend(BY_CONSENT.map(str::to_owned));
        }
        let mut steps = FuzzOptions::default();
        steps.do_without(&lacking);
        Ok(Self { programs: options, steps, lacking })
    }

    /// A module of at most `max_size` bytes, which is valid if `input` is. A seed always gives the same one.
    ///
    /// An input that is no module, or cannot be cut down to the limit, gives a new program. The result
    /// is `None` if even the smallest is too large, as it may be under about 2,000 bytes.
    pub fn mutate(&self, input: &[u8], seed: u64, max_size: usize) -> Option<Vec<u8>> {
        let random = &mut Random::from_bytes(&seed.to_le_bytes());
        let nearby = Shader::load(input).ok().and_then(|shader| {
            let subject = Subject::new(shader, max_size.saturating_sub(input.len()));
            if input.len() <= max_size {
                Some(self.change(&subject, max_size, random))
            } else {
                self.cut_to_fit(&subject, max_size, random)
            }
        });
        nearby.or_else(|| self.program(max_size, random))
    }

    /// [`Self::mutate`] with the arguments and the result of `fuzz_mutator!`. The input is the first
    /// `size` bytes of `data`. The result is the new size, or 0 if no module fits.
    pub fn mutate_in_place(
        &self,
        data: &mut [u8],
        size: usize,
        max_size: usize,
        seed: u32,
    ) -> usize {
        let (size, max_size) = (size.min(data.len()), max_size.min(data.len()));
        let module = self.mutate(&data[..size], seed.into(), max_size).unwrap_or_default();
        data[..module.len()].copy_from_slice(&module);
        module.len()
    }

    fn change(&self, subject: &Subject, max_size: usize, random: &mut Random) -> Vec<u8> {
        let original = subject.shader.to_bytes();
        for _ in 0..ATTEMPTS {
            let change = random.pick_weighted(&CHANGES, |change| change.weight);
            if let Some(changed) = change.and_then(|change| (change.make)(self, subject, random))
                && changed != original
                && changed.len() <= max_size
                && let Ok(module) = Module::from_bytes(&changed)
                && subject.gains_none_of(&self.lacking, &module)
            {
                return changed;
            }
        }
        original
    }

    fn change_operations(&self, subject: &Subject, random: &mut Random) -> Option<Vec<u8>> {
        let module = subject.shader.module();
        let mut changed = subject.inputs().and_then(|inputs| {
            mutant(module, Some(&Definedness { inputs, step_limit: STEP_LIMIT }), random.fork())
        });
        if changed.is_none() && !subject.is_defined() {
            changed = mutant(module, None, random.fork());
        }
        Some(changed?.to_bytes())
    }

    fn transform(&self, subject: &Subject, random: &mut Random) -> Option<Vec<u8>> {
        let steps = (1 << random.range(1..=STEPS_EXPONENT)).min(subject.room / BYTES_OF_A_STEP);
        fuzz(subject, FuzzOptions { length: Length::Exactly(steps), ..self.steps.clone() }, random)
    }

    fn dress(&self, subject: &Subject, random: &mut Random) -> Option<Vec<u8>> {
        let options =
            FuzzOptions { passes: Some(Vec::new()), dressing: true, ..self.steps.clone() };
        fuzz(subject, options, random)
    }

    fn cut(&self, subject: &Subject, random: &mut Random) -> Option<Vec<u8>> {
        let cut = cut_at_random(subject.shader.module(), random.range(0..=10), random)?;
        (is_defined(&cut) || !subject.is_defined()).then(|| cut.to_bytes())
    }

    fn cut_to_fit(
        &self,
        subject: &Subject,
        max_size: usize,
        random: &mut Random,
    ) -> Option<Vec<u8>> {
        let mut module = subject.shader.module().clone();
        for _ in 0..CUTS_TO_FIT {
            if let Some(cut) = cut_at_random(&module, random.range(0..=DEEP_CUT), random)
                && subject.gains_none_of(&self.lacking, &cut)
                && (!subject.is_defined() || is_defined(&cut))
            {
                let bytes = cut.to_bytes();
                if bytes.len() <= max_size {
                    return Some(bytes);
                }
                module = cut;
            }
        }
        None
    }

    /// Asks for less after each program that is too large.
    fn program(&self, max_size: usize, random: &mut Random) -> Option<Vec<u8>> {
        let mut options = self.programs.clone();
        for _ in 0..4 * ATTEMPTS {
            let Ok(program) = generate_program(random.fork(), &options) else { continue };
            let bytes = program.module.to_bytes();
            if bytes.len() <= max_size {
                return Some(bytes);
            }
            options.size = (options.size as usize * max_size / bytes.len() * 3 / 4).max(1) as u32;
        }
        None
    }
}

/// Steps keep a module as defined as it was.
fn fuzz(subject: &Subject, options: FuzzOptions, random: &mut Random) -> Option<Vec<u8>> {
    Some(Fuzzer::new(&subject.shader, options).ok()?.fuzz_with(random.fork()).ok()?.module)
}

fn standard_inputs(module: &Module) -> Option<Inputs> {
    Inputs::derive(module, &Default::default(), &Settings::default()).ok()
}

fn is_defined(module: &Module) -> bool {
    let outcome =
        standard_inputs(module).map(|inputs| interpret_within(module, &inputs, STEP_LIMIT));
    matches!(outcome, Some(Outcome::Finished(output)) if !output.may_be_undefined())
}
