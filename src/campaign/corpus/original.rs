//! A valid shader, and what it and its variants are held to.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result, anyhow, bail};

use super::sources::Material;
use crate::campaign::toolchain::{Baseline, Toolchain};
use crate::engines::framing::framed;
use crate::proto::FactSequence;
use crate::scene::{Given, Output};
use crate::system::validator::Rules;
use crate::system::{files, scene_file};
use crate::{Shader, Variant};

pub(crate) struct Original {
    pub name: String,
    pub shader: Shader,
    pub facts: FactSequence,
    pub baseline: Baseline,
}

impl Original {
    /// The error is the reason to set it aside.
    pub(super) fn new(name: &str, material: &Material, toolchain: &Toolchain) -> Result<Self> {
        let shader = Shader::load(&material.module).context("it is not a valid module")?;
        let (module, checks) = (shader.to_bytes(), &toolchain.checks);
        let rules = toolchain.rules_of(&module)?.map_err(|why| anyhow!("it is invalid: {why}"))?;
        if !rules.for_vulkan
            && toolchain.only_driver().is_some()
            && let Some(objection) = checks.objection(&module, Rules::VULKAN)?
        {
            bail!("it is invalid: {objection}");
        }
        Self::of_valid(name, shader, material, (rules, None), toolchain)
    }

    /// The rules, and perhaps the size of the picture, have been found out before.
    pub(super) fn of_valid(
        name: &str,
        shader: Shader,
        Material { facts, scene, may_grow, .. }: &Material,
        (rules, size): (Rules, Option<[u32; 2]>),
        toolchain: &Toolchain,
    ) -> Result<Self> {
        let (mut given, settings) = (Given::default(), &toolchain.checks.settings);
        if let Some(scene) = scene {
            let description = scene_file::parse(&files::text(scene), Path::new(""))?;
            (given, _) = Given::resolve(&description, shader.module(), settings)?;
        }
        if *may_grow && toolchain.runs_modules() {
            (given.choices.size, given.choices.may_grow) = (size, size.is_none());
        }
        let framed = framed(shader.module(), facts, settings.with(&Arc::new(given)));
        let settings = settings.with(&framed.given);
        let baseline = toolchain.baseline(shader.module(), facts, rules, &settings)?;
        Ok(Self::with_baseline(name, shader, facts, baseline))
    }

    /// The values of its inputs become facts, so that variants can hide constants behind them.
    pub(crate) fn with_baseline(
        name: &str,
        mut shader: Shader,
        facts: &FactSequence,
        baseline: Baseline,
    ) -> Self {
        let facts = baseline.inputs.as_ref().map_or(facts, |inputs| inputs.facts()).clone();
        shader.add_facts(&facts);
        Self { name: name.to_owned(), shader, facts, baseline }
    }

    pub(crate) fn stored(
        name: &str,
        module: Vec<u8>,
        facts: FactSequence,
        scene: Option<Vec<u8>>,
        toolchain: &Toolchain,
    ) -> Result<Self> {
        Self::new(name, &Material { module, facts, scene, may_grow: false }, toolchain)
    }

    /// The variant that has no steps.
    pub(crate) fn as_variant(&self) -> Variant {
        Variant { module: self.shader.to_bytes(), sequence: Default::default() }
    }

    /// Roughly its memory, in bytes.
    pub(super) fn footprint(&self) -> usize {
        let Baseline { inputs, right, driven, .. } = &self.baseline;
        let values: usize = right.iter().chain(driven).map(Output::len).sum();
        let scene = inputs.iter().flat_map(|inputs| {
            let buffers = inputs.scene.buffers.iter().map(|buffer| buffer.bytes.len());
            buffers.chain(inputs.scene.images.iter().map(|image| image.texels.len()))
        });
        let parts = self.shader.module().all_insts().len() + 4 * self.facts.fact.len();
        8192 + 256 * parts + 64 * values + 8 * scene.sum::<usize>()
    }
}
