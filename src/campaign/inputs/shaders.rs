//! Real shaders as they are, and their mutants.

use std::sync::{Arc, OnceLock};

use anyhow::Result;

use super::{Input, Inputs, Restraint, Test};
use crate::Shader;
use crate::campaign::corpus::Original;
use crate::campaign::toolchain::{Lane, Toolchain, Verdict};
use crate::corpus::Embedded;
use crate::invent::{Definedness, mutant};
use crate::ir::Module;
use crate::random::Random;
use crate::system::messages;

/// A mutant that takes this many times its original's steps, and a few more, is dropped.
const SLOWDOWN: u64 = 4;
const SPARE_STEPS: u64 = 10_000;
/// More invocations of a built-in shader cost the interpreter time, and the compiler none.
const SMALL_SCENE: &str = "size = [8, 4]\nworkgroups = [1]";

/// One that the campaign has tried before its start.
pub(super) struct TriedShader<'a> {
    pub inputs: &'a Inputs,
    pub index: usize,
}

impl Input for TriedShader<'_> {
    fn name(&self) -> &str {
        self.inputs.corpus.name(self.index)
    }

    fn lanes(&self) -> &[Lane] {
        self.inputs.corpus.lanes(self.index)
    }

    fn make(&self, _: u32, _: &Restraint) -> Result<Test, Verdict> {
        let original = self.inputs.corpus.original(self.index, &self.inputs.toolchain);
        let original = original.map_err(|reason| Verdict::no_answer(format!("{reason:#}")))?;
        Ok(Test { is_users_shader: true, ..Test::of(original) })
    }
}

/// A built-in shader that is loaded when a test first needs it.
pub(in crate::campaign) struct Spare {
    embedded: &'static Embedded,
    original: OnceLock<Result<Arc<Original>, String>>,
}

impl Spare {
    pub(in crate::campaign) fn all() -> Vec<Self> {
        crate::corpus::others()
            .map(|embedded| Self { embedded, original: OnceLock::new() })
            .collect()
    }
}

pub(super) struct SpareShader<'a>(pub &'a Inputs, pub &'a Spare);

impl Input for SpareShader<'_> {
    fn name(&self) -> &str {
        self.1.embedded.name
    }

    fn lanes(&self) -> &[Lane] {
        &self.0.program_lanes
    }

    fn make(&self, _: u32, _: &Restraint) -> Result<Test, Verdict> {
        let Embedded { name, module, facts } = self.1.embedded;
        let load = || -> Result<_> {
            let facts = messages::parse_facts(facts.as_bytes())?;
            let toolchain = &self.0.toolchain;
            let runs = crate::scene::Inputs::derive(
                &Module::from_bytes(module)?,
                &facts,
                &toolchain.checks.settings,
            )
            .is_ok();
            let scene = (runs && toolchain.checks.settings == Default::default())
                .then(|| SMALL_SCENE.into());
            Ok(Arc::new(Original::stored(name, module.to_vec(), facts, scene, toolchain)?))
        };
        let original = self.1.original.get_or_init(|| load().map_err(|why| format!("{why:#}")));
        original.clone().map(Test::of).map_err(Verdict::no_answer)
    }
}

/// A mutant is an original of its own, so it is held to what the interpreter says of it.
pub(super) struct MutantOf<'a> {
    shader: Box<dyn Input + 'a>,
    toolchain: &'a Toolchain,
    name: String,
}

impl<'a> MutantOf<'a> {
    pub(super) fn new(shader: Box<dyn Input + 'a>, toolchain: &'a Toolchain) -> Self {
        Self { name: format!("a mutant of {}", shader.name()), shader, toolchain }
    }
}

impl Input for MutantOf<'_> {
    fn name(&self) -> &str {
        &self.name
    }

    fn lanes(&self) -> &[Lane] {
        self.shader.lanes()
    }

    fn make(&self, seed: u32, restraint: &Restraint) -> Result<Test, Verdict> {
        let test = self.shader.make(seed, restraint)?;
        let Original { shader, baseline, .. } = &*test.original;
        let known = baseline.inputs.as_ref().zip(baseline.right.as_ref());
        let definedness =
            known.filter(|_| baseline.is_defined()).map(|(inputs, right)| Definedness {
                inputs,
                step_limit: right.steps.saturating_mul(SLOWDOWN).saturating_add(SPARE_STEPS),
            });
        // Legalisation promises nothing for a module that DXC did not write.
        let can_change = !baseline.rules.is_before_legalization;
        let mutate = || {
            let mutant = mutant(shader.module(), definedness.as_ref(), Random::new(seed));
            Ok(mutant.filter(|_| can_change))
        };
        let Some(module) = super::ours(mutate)? else {
            return Ok(test);
        };
        let shader = super::ours(|| Shader::load(&module.to_bytes()))?;
        as_original(shader, &self.name, &test.original, self.toolchain)
    }
}

/// The test of a shader that comes of `source`, and is held to its own results on the same inputs.
pub(super) fn as_original(
    shader: Shader,
    name: &str,
    source: &Original,
    toolchain: &Toolchain,
) -> Result<Test, Verdict> {
    let baseline = toolchain.baseline_of_mutant(shader.module(), &source.facts, &source.baseline);
    let baseline = baseline.map_err(|reason| Verdict::no_answer(format!("{reason:#}")))?;
    Ok(Test::of(Arc::new(Original::with_baseline(name, shader, &source.facts, baseline))))
}
