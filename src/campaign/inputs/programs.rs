//! Generated programs, each of which is its own original.

use std::sync::Arc;

use anyhow::Result;

use super::{Input, Restraint, Test};
use crate::campaign::corpus::Original;
use crate::campaign::toolchain::{Checks, Doubt, Lane, Programs, Route, Toolchain, Verdict};
use crate::engines::generate::generate_program;
use crate::invent::{self, Audience, FEATURES};
use crate::ir::{Capability, Module};
use crate::random::Random;
use crate::scene::Settings;
use crate::semantics::features::Features;
use crate::semantics::named_features::BEFORE_LEGALIZATION;
use crate::system::text::digest;
use crate::system::validator::{BlockLayout, Rules};
use crate::{GenerateOptions, Shader};

/// Of the programs for a route that legalises, so many in 100 need it.
const ILLEGAL_PERCENT: u32 = 60;
/// The programs for a slow route start at this size, and grow by one every so many tests.
const FIRST_SLOW_SIZE: u64 = 25;
const TESTS_FOR_ONE_MORE: u64 = 20;

/// What the test with this number asks of the generator. The commonest bugs need little, and a small
/// program takes fewer calls to reduce.
pub(in crate::campaign) fn programs_for(route: &Route, number: u64) -> Programs {
    let most = route.programs.size.unwrap_or(GenerateOptions::default().size);
    let grown = (FIRST_SLOW_SIZE + number / TESTS_FOR_ONE_MORE).min(most.into()) as u32;
    Programs { size: Some(if route.is_slow { grown } else { most }), ..route.programs.clone() }
}

pub(super) struct Program<'a> {
    pub toolchain: &'a Toolchain,
    pub lanes: &'a [Lane],
}

impl Input for Program<'_> {
    fn name(&self) -> &str {
        "generated"
    }

    fn lanes(&self) -> &[Lane] {
        self.lanes
    }

    /// `spirv-val` sees a program only if it fails, like a variant.
    fn make(&self, seed: u32, restraint: &Restraint) -> Result<Test, Verdict> {
        let legalizes = !restraint.lacking.contains(BEFORE_LEGALIZATION);
        let is_illegal = legalizes && digest(seed.to_le_bytes()) % 100 < ILLEGAL_PERCENT;
        let (asked, defaults) = (&restraint.programs, GenerateOptions::default());
        let options = GenerateOptions {
            stage: asked.stage,
            size: asked.size.unwrap_or(defaults.size),
            capabilities: asked.capabilities.clone().unwrap_or(defaults.capabilities.clone()),
            all_features: true,
            with: Vec::from_iter(is_illegal.then(|| BEFORE_LEGALIZATION.to_owned())),
            without: restraint.unwanted().into_iter().collect(),
            avoided: restraint.avoided.traits.iter().cloned().collect(),
            ..defaults
        };
        let invent::Program { module, is_exact, features, results } =
            super::ours(|| Ok(generate_program(Random::new(seed), &options)))?
                .map_err(Verdict::no_answer)?;
        let shader = super::ours(|| Shader::load(&module.to_bytes()))?;

        let baseline = self.toolchain.baseline_of_program(
            shader.module(),
            rules_of(&module, &features),
            results,
        );
        let baseline = baseline.map_err(|reason| Verdict::no_answer(format!("{reason:#}")))?;
        // A program is made to be defined only on the standard scene.
        if let Some(Doubt::Undefined(why)) = &baseline.doubt
            && is_exact
            && self.toolchain.checks.settings == Settings::default()
        {
            return Err(Verdict::own_fault(why));
        }
        let original = Original::with_baseline(self.name(), shader, &Default::default(), baseline);
        Ok(Test { features: Some(Arc::new(features)), ..Test::of(Arc::new(original)) })
    }
}

/// The strictest rules that a program meets. They follow from its features, with no call of the validator.
fn rules_of(program: &Module, features: &Features) -> Rules {
    let layouts =
        [("scalar-layout", BlockLayout::Scalar), ("relaxed-layout", BlockLayout::Relaxed)];
    let layout = layouts.into_iter().find(|&(name, _)| features.contains(name));
    Rules {
        for_vulkan: !program.has(Capability::Linkage),
        layout: layout.map_or(BlockLayout::Standard, |(_, layout)| layout),
        is_before_legalization: features.contains(BEFORE_LEGALIZATION),
    }
}

/// The features that the validator is too old for. No verdict on a module with one could be trusted.
pub(in crate::campaign) fn beyond_validator(checks: &Checks) -> Result<Features> {
    let mut unknown = Features::new();
    for feature in FEATURES.iter().filter(|feature| feature.audience == Audience::Recent) {
        let with = vec![feature.name.to_owned()];
        let options = GenerateOptions { size: 30, with, ..Default::default() };
        if checks.objection(&crate::generate(0, &options)?, Rules::VULKAN)?.is_some() {
            unknown.insert(feature.name.to_owned());
        }
    }
    Ok(unknown)
}
