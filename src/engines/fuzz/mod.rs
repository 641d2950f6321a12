//! Making variants.

mod options;
mod schedule;

use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock};

use anyhow::{Context as _, Result, bail};

use super::replay::{ReplayOptions, replay, verify_with_analyses};
use crate::analysis::verify;
use crate::invent::Host as _;
use crate::parallel::for_each_in_parallel;
use crate::passes::{self, DRESSING, FINAL, Pass, Run, Sites};
use crate::proto::TransformationSequence;
use crate::random::Random;
use crate::shader::{Shader, Variant};
pub use options::{FuzzOptions, Length, Strategy};
use schedule::Schedule;

/// The passes whose results WGSL cannot express.
const NOT_FOR_WGSL: [&str; 3] =
    ["add-computed-constants", "interchange-signedness-of-integer-operands", "invent-functions"];
/// The passes whose steps Khronos' spirv-fuzz cannot read.
const NOT_FOR_KHRONOS: [&str; 3] = ["add-computed-constants", "add-formula-synonyms", "add-guards"];
/// After this many passes in a row without a step, nothing applies any more.
const PATIENCE: usize = 400;
/// The other passes leave so many steps of the limit, which is about what debug information takes.
const STEPS_FOR_DRESSING: usize = 500;
/// No pass adds many more steps than this in one round.
const MAX_QUOTA: usize = 100;

static BUILT_IN_DONORS: LazyLock<Arc<[Shader]>> = LazyLock::new(|| {
    crate::corpus::core()
        .map(|donor| Shader::load(donor.module).expect("the corpus is valid"))
        .collect()
});

/// Makes variants of one shader.
pub struct Fuzzer {
    shader: Shader,
    sites: Sites,
    donors: Arc<[Shader]>,
    options: FuzzOptions,
}

impl Fuzzer {
    /// Prepares the shader and the donors. Fails on an unknown pass name.
    pub fn new(shader: &Shader, mut options: FuzzOptions) -> Result<Self> {
        let mut names = options.passes.iter().flatten().chain(&options.disabled_passes);
        if let Some(name) = names.find(|name| passes::list().all(|(known, _)| known != *name)) {
            bail!("there is no pass called {name:?}; --list-passes names them all");
        }
        if options.wgsl {
            options.disabled_passes.extend(NOT_FOR_WGSL.map(str::to_owned));
        }
        if options.khronos_kinds {
            let dressing = DRESSING.iter().map(|pass| pass.name);
            options.disabled_passes.extend(dressing.chain(NOT_FOR_KHRONOS).map(str::to_owned));
        }
        let donors = options.donors.take().map_or_else(|| BUILT_IN_DONORS.clone(), Arc::from);
        let shader = shader.clone();
        // Every run then starts with the analyses in place.
        shader.module().analyse();
        Ok(Self { sites: Sites::new(&shader.context), shader, donors, options })
    }

    /// Many fuzzers can share one set.
    pub(crate) fn with_donors(self, donors: Arc<[Shader]>) -> Self {
        Self { donors, ..self }
    }

    /// The variant for a seed. It is the same on every platform, but only within one release.
    ///
    /// Fails only if the built-in verifier rejects the result, which is a fault in this library.
    pub fn fuzz(&self, seed: u32) -> Result<Variant> {
        self.fuzz_with(Random::new(seed))
    }

    /// [`Fuzzer::fuzz`] for any bytes, such as a 64-bit seed or a fuzzing engine's input. They are read
    /// as in [`Program::from_bytes`](crate::Program::from_bytes).
    pub fn fuzz_from_bytes(&self, bytes: &[u8]) -> Result<Variant> {
        self.fuzz_with(Random::from_bytes(bytes))
    }

    pub(crate) fn fuzz_with(&self, random: Random) -> Result<Variant> {
        let mut run = Run::new(&self.shader, &self.sites, &self.donors, random);
        let mut schedule = Schedule::new(&self.options, &mut run.random);
        let (Length::AtMost(most) | Length::Exactly(most)) = self.options.length;
        let dressing = self.dressing_passes();
        let left_for_dressing =
            if dressing.is_empty() { 0 } else { STEPS_FOR_DRESSING.min(most / 2) };
        let length = self.draw_length(&mut run).min(most - left_for_dressing);
        run.hides_guards = schedule.enables("obfuscate-constants") && run.random.chance(60);
        run.fills_dead_blocks = schedule.enables("add-stores");
        run.makes_guards = schedule.enables("add-guards");
        run.makes_formulas = schedule.enables("add-formula-synonyms");
        run.wgsl = self.options.wgsl;

        let reserve = if schedule.has_repeated_passes() { length / 8 } else { length };
        self.repeat(&mut run, &mut schedule, length - reserve)?;
        run.limit = length;
        let finals = schedule.finals();
        for (done, &(index, chance)) in finals.iter().enumerate() {
            let share = (length - run.step_count()).div_ceil(finals.len() - done);
            self.run_pass(&mut run, &FINAL[index], chance, share.min(reserve))?;
        }
        run.limit = most;
        for (pass, chance) in dressing {
            self.run_pass(&mut run, pass, chance, most)?;
        }
        if matches!(self.options.length, Length::Exactly(_)) {
            schedule.enable_all();
            self.repeat(&mut run, &mut schedule, most)?;
        }

        verify(run.module()).or_else(|error| self.blame(&run, error))?;
        Ok(Variant {
            module: run.module().to_bytes(),
            sequence: TransformationSequence { transformation: run.into_steps() },
        })
    }

    /// Hands `each` the outcome of [`Fuzzer::fuzz`] for every seed, on up to `jobs` threads.
    ///
    /// The variants do not depend on `jobs`, but their order does.
    ///
    /// # Errors
    /// An error from `each` ends the batch and is returned.
    pub fn fuzz_many(
        &self,
        seeds: impl IntoIterator<Item = u32, IntoIter: Send>,
        jobs: NonZeroUsize,
        each: impl Fn(u32, Result<Variant>) -> Result<()> + Sync,
    ) -> Result<()> {
        for_each_in_parallel(seeds.into_iter(), jobs, |seed| each(seed, self.fuzz(seed)))
    }

    /// Each has its chance. One that the options name is certain to run.
    fn dressing_passes(&self) -> Vec<(&'static Pass, u32)> {
        let FuzzOptions { passes, disabled_passes, dressing, all_passes, .. } = &self.options;
        let chance = |pass: &Pass| {
            let is_in = |names: &[String]| names.iter().any(|name| name == pass.name);
            match passes.as_deref() {
                _ if is_in(disabled_passes) => None,
                Some(names) if is_in(names) => Some(100),
                _ => dressing.then_some(if *all_passes { 100 } else { *pass.chance.start() }),
            }
        };
        DRESSING.iter().filter_map(|pass| Some((pass, chance(pass)?))).collect()
    }

    /// Short runs are common: they test quickly, and one fault in them seldom hides another.
    fn draw_length(&self, run: &mut Run) -> usize {
        match self.options.length {
            Length::Exactly(length) => length,
            Length::AtMost(most) => {
                let least = most.div_ceil(16).max(self.sites.original_size() / 2).min(most);
                let upper = run.random.below(most - least + 1);
                least + upper.midpoint(run.random.below(upper + 1))
            }
        }
    }

    /// Runs repeated passes until there are `limit` steps, or nothing applies.
    fn repeat(&self, run: &mut Run, schedule: &mut Schedule, limit: usize) -> Result<()> {
        run.limit = limit;
        let mut idle = 0;
        while !run.is_full() && idle < PATIENCE {
            let Some((pass, chance)) = schedule.next(&mut run.random, idle == 0) else { break };
            let (before, quota) =
                (run.step_count(), 2 + run.random.below((limit / 8).min(MAX_QUOTA)));
            self.run_pass(run, pass, chance, quota)?;
            idle = if run.step_count() > before { 0 } else { idle + 1 };
        }
        Ok(())
    }

    fn run_pass(&self, run: &mut Run, pass: &Pass, chance: u32, quota: usize) -> Result<()> {
        let before = run.step_count();
        pass.run(run, chance, quota);
        if self.options.verify_each_pass && run.step_count() > before {
            let verdict =
                verify_with_analyses(run.module()).or_else(|error| self.blame(run, error));
            verdict.with_context(|| format!("pass {}", pass.name))?;
        }
        Ok(())
    }

    /// Fails, naming the first step after which the module is invalid.
    fn blame(&self, run: &Run, error: anyhow::Error) -> Result<()> {
        replay(&self.shader, run.steps(), &ReplayOptions { verify_each_step: true })?;
        Err(error)
    }
}
