//! Reducing a module to the few instructions that a test needs.
//!
//! A pass lists [edits](edit) of one sort, and the [search](search) finds those that the test
//! allows, many in each call. An edit may be crude: [`mend`] makes the module valid again, and
//! [`sweep`] removes what has lost its purpose.

mod calls;
mod candidate;
mod cut;
mod declarations;
mod defined;
mod draft;
mod edit;
mod flow;
mod function;
pub(crate) mod invalid;
mod memory;
mod mend;
mod passes;
mod reshape;
mod search;
mod seen;
mod sweep;
mod values;

use std::num::NonZeroUsize;

use anyhow::{Result, ensure};

use crate::analysis::verify;
use crate::engines::verdicts::{Halt, Predicate, Verdicts};
use crate::ir::Module;
use crate::proto::FactSequence;
use crate::scene::Settings;
use crate::shader::Shader;
pub(crate) use cut::cut_at_random;
use defined::Definedness;
use draft::{Base, StandIns};
pub(crate) use function::{Sketch, reduce_function};
use search::Judge;

/// How [`reduce`] spends its tests.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReduceOptions {
    /// How many tests may run at once; 1 by default. The result does not depend on it.
    pub jobs: NonZeroUsize,
    /// Stop after trying this many smaller modules; no limit by default.
    pub step_limit: Option<usize>,
    /// For a wrong result: show the test only modules that the interpreter finds defined, on the
    /// inputs that follow from each and from the facts about uniforms. Off by default.
    pub keep_defined: bool,
    /// With `keep_defined`, the values of uniforms and the other choices that decide the inputs.
    pub(crate) facts: FactSequence,
    pub(crate) settings: Settings,
    /// It is worth making each edit beforehand, so as to try first those that remove most.
    pub(crate) is_test_slow: bool,
}

impl Default for ReduceOptions {
    fn default() -> Self {
        Self {
            jobs: NonZeroUsize::MIN,
            step_limit: None,
            keep_defined: false,
            facts: FactSequence::default(),
            settings: Settings::default(),
            is_test_slow: false,
        }
    }
}

/// What [`reduce`] arrived at.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reduced {
    /// The smallest interesting module found, as a little-endian binary.
    pub module: Vec<u8>,
    /// False if the step limit came first.
    pub is_complete: bool,
}

/// Finds a small module that is interesting as `shader` is. It need not compute the same.
///
/// `is_interesting` gets binary modules, none of them twice. Each has passed the built-in verifier
/// and then `is_valid`, which should be a full validator such as `spirv-val`. Without one, the
/// edits that only it could judge are left out: those of capabilities, interfaces and layouts.
///
/// ```
/// use spirv_fuzz::{ReduceOptions, Shader, reduce};
///
/// // The first word of an OpIMul, which stands for a compiler's bug here.
/// let multiplies = |module: &[u8]| Ok(module.chunks(4).any(|word| word == [132, 0, 5, 0]));
/// let shader = Shader::load(&std::fs::read("fuzz_corpus/collatz_steps.spv")?)?;
/// let reduced = reduce(&shader, &ReduceOptions::default(), None, multiplies)?;
/// assert!(multiplies(&reduced.module)? && reduced.module.len() < 300);
/// # anyhow::Ok(())
/// ```
///
/// # Errors
/// Fails if `shader` is not valid, not interesting or, where that is asked for, not defined, or if either function fails.
#[allow(clippy::type_complexity, reason = "an alias would be one more public name")]
pub fn reduce(
    shader: &Shader,
    options: &ReduceOptions,
    is_valid: Option<&(dyn Fn(&[u8]) -> Result<bool> + Sync)>,
    is_interesting: impl Fn(&[u8]) -> Result<bool> + Sync,
) -> Result<Reduced> {
    let hooks = Hooks { is_interesting: &is_interesting, is_valid, on_best: &mut |_| Ok(()) };
    let options = ReduceOptions { facts: shader.given_facts.clone(), ..options.clone() };
    reduce_with_hooks(shader, &options, hooks)
}

/// What the reducer asks of its caller. An error from any of them ends the run.
pub(crate) struct Hooks<'a> {
    pub is_interesting: Predicate<'a>,
    /// A stricter judge than our verifier, which sees each candidate before the test does. Without
    /// one, the edits that only it could judge are left out.
    pub is_valid: Option<Predicate<'a>>,
    /// Gets the input once it has proved interesting, and then each smaller module.
    pub on_best: &'a mut dyn FnMut(&Module) -> Result<()>,
}

/// [`reduce`], for a caller that wants each better module as it is found.
pub(crate) fn reduce_with_hooks(
    shader: &Shader,
    options: &ReduceOptions,
    Hooks { is_interesting, is_valid, on_best }: Hooks,
) -> Result<Reduced> {
    let input = shader.to_bytes();
    let definedness = || Definedness::new(shader.module(), &options.facts, &options.settings);
    let definedness = options.keep_defined.then(definedness).transpose()?;
    let test = |module: &[u8]| {
        let is_valid = is_valid.map_or(Ok(true), |is_valid| is_valid(module))?;
        ensure!(is_valid || module != input, "the input is not valid");
        Ok(is_valid && is_interesting(module)?)
    };
    let mut verdicts = Verdicts::new(&test, options.jobs, options.step_limit);
    verdicts.start("the input", &input)?;
    on_best(shader.module())?;
    let admit = |edited: &Module| {
        let binary = edited.to_bytes();
        // Read anew, so that the verdict does not rest on what the module has cached of old types.
        let module = Module::from_bytes(&binary).ok().filter(|module| verify(module).is_ok())?;
        definedness.as_ref().is_none_or(|it| it.holds_for(&module)).then_some(binary)
    };
    let mut offer =
        |edited: &Module, binary: Vec<u8>, upcoming: &mut dyn Iterator<Item = Vec<u8>>| {
            verdicts.attempt(&binary)?;
            let is_best = verdicts.ask(&binary, upcoming)?;
            if is_best {
                on_best(edited)?;
            }
            Ok(is_best)
        };
    let base = Base::new(shader.module().clone(), StandIns::Any, is_valid.is_some());
    let mut judge = Judge { base, admit: &admit, offer: &mut offer };
    let is_complete =
        Halt::is_complete(passes::run_all(&mut judge, definedness.as_ref(), options.is_test_slow))?;
    Ok(Reduced { module: judge.base.module.to_bytes(), is_complete })
}
