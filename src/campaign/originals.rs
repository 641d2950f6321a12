//! The shaders that variants are made from. One that the target cannot handle is set aside, and may
//! be a finding itself.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use super::evidence::{self, Files};
use super::signature::{Kind, Signature, one_line};
use super::sources::{Material, Source};
use super::state::Check;
use super::target::{Baseline, Choice, Doubt, Failure, Lane, Target, Verdict, Witness};
use crate::engines::framing::framed;
use crate::proto::FactSequence;
use crate::scene::{Given, Output};
use crate::system::{files, scene_file};
use crate::{Shader, Variant};

/// A valid shader, and what its variants are held to.
pub(super) struct Original {
    pub name: String,
    pub shader: Shader,
    pub facts: FactSequence,
    pub baseline: Baseline,
}

impl Original {
    /// The error is the reason to set it aside.
    fn new(name: &str, material: &Material, target: &Target) -> Result<Self> {
        let shader = Shader::load(&material.module).context("it is not a valid module")?;
        let module = shader.to_bytes();
        let for_vulkan = target.objection(&module, true)?;
        let is_for_vulkan = for_vulkan.is_none();
        let objection = match for_vulkan {
            Some(_) if target.driver().is_none() => target.objection(&module, false)?,
            objection => objection,
        };
        if let Some(objection) = objection {
            bail!("it is invalid: {objection}");
        }
        Self::of_valid(name, shader, material, (is_for_vulkan, None), target)
    }

    /// One that has been examined before.
    pub(super) fn again(
        name: &str,
        material: &Material,
        standing: &Standing,
        target: &Target,
    ) -> Result<Self> {
        let shader = Shader::load(&material.module)?;
        let known = (standing.is_for_vulkan, Some(standing.size));
        let mut original = Self::of_valid(name, shader, material, known, target)?;
        if let Some(reason) = &standing.doubt {
            original.baseline.right = None;
            original.baseline.doubt = Some(Doubt::CannotRun(reason.clone()));
        }
        Ok(original)
    }

    fn of_valid(
        name: &str,
        mut shader: Shader,
        Material { facts, scene, may_grow, .. }: &Material,
        (is_for_vulkan, size): (bool, Option<[u32; 2]>),
        target: &Target,
    ) -> Result<Self> {
        let mut given = Given::default();
        if let Some(scene) = scene {
            let description = scene_file::parse(&files::text(scene), Path::new(""))?;
            (given, _) = Given::resolve(&description, shader.module(), target.settings())?;
        }
        if *may_grow && target.runs_modules() {
            (given.choices.size, given.choices.may_grow) = (size, size.is_none());
        }
        let settings = framed(shader.module(), facts, target.settings().with(&Arc::new(given)));
        let target = target.with_given(&settings.given);
        let baseline = target.baseline(shader.module(), facts, is_for_vulkan)?;
        let facts = baseline.inputs.as_ref().map_or(facts, |inputs| inputs.facts()).clone();
        shader.add_facts(&facts);
        Ok(Self { name: name.to_owned(), shader, facts, baseline })
    }

    /// With no steps.
    pub(super) fn as_variant(&self) -> Variant {
        Variant { module: self.shader.to_bytes(), sequence: Default::default() }
    }

    /// The one among a sample's files.
    pub(super) fn stored(name: &str, files: &Files, target: &Target) -> Result<Self> {
        let facts = evidence::facts(files, evidence::FACTS)?;
        let (module, scene) =
            (files[evidence::ORIGINAL].clone(), files.get(evidence::SCENE).cloned());
        Self::new(name, &Material { module, facts, scene, may_grow: false }, target)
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

/// How an original fared on the target. This is a part of the stored roster.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Trial {
    Works(Standing),
    /// It shows a bug as it is.
    Fails(Signature),
    SetAside(String),
}

/// What need not be found out again when an original is loaded again.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Standing {
    is_for_vulkan: bool,
    /// Of its picture.
    size: [u32; 2],
    /// Why the interpreter cannot judge what the target makes of it.
    doubt: Option<String>,
    /// Unless the target gives no results.
    pub check: Option<Check>,
    pub test_time: Duration,
    #[serde(default)]
    pub reception: Reception,
}

/// How the routes of the targets take an original.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Reception {
    /// Those on which it works.
    pub lanes: Vec<Lane>,
    /// The labels of the others, each with its reason.
    pub refusals: BTreeMap<String, String>,
    /// Of the bugs that it shows on some of those.
    pub signatures: Vec<Signature>,
}

impl Trial {
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Works(own), Self::Works(other)) => {
                own.check == other.check && own.reception.lanes == other.reception.lanes
            }
            (Self::Fails(own), Self::Fails(other)) => own == other,
            (Self::SetAside(_), Self::SetAside(_)) => true,
            _ => false,
        }
    }
}

pub(super) struct Examined {
    pub original: Original,
    pub standing: Standing,
    pub failures: Vec<(Option<Choice>, Failure)>,
}

/// The error is the reason to set it aside.
pub(super) fn examine(source: &Source, target: &Target) -> Result<Examined> {
    let material = source.material.as_ref().map_err(|reason| anyhow!("{reason}"))?;
    let mut original = Original::new(&source.name, material, target)?;
    let (mut doubt, mut reception, mut failures) = (None, Reception::default(), Vec::new());
    let start = Instant::now();
    let (module, baseline) = (original.shader.to_bytes(), &mut original.baseline);
    if target.routes().is_empty() {
        let mut verdict = target.test(&module, baseline, target.time_limit)?;
        // If the interpreter cannot run what the compiler makes of it, the other checks still apply.
        if let Verdict::Inconclusive(reason) = &verdict
            && baseline.right.take().is_some()
        {
            baseline.doubt = Some(Doubt::CannotRun(reason.clone()));
            doubt = Some(reason.clone());
            verdict = target.test(&module, baseline, target.time_limit)?;
        }
        let has_passed = matches!(verdict, Verdict::Passed);
        if has_passed && target.compiler().is_none() && baseline.failed_on_driver() {
            bail!("it is not deterministic: the driver failed on it once");
        }
        failures.extend(bug_in(verdict, target)?.map(|failure| (None, failure)));
    } else {
        reception = receive(&module, baseline, target, &mut failures)?;
    }
    let test_time = start.elapsed();
    let check = target.runs_modules().then(|| Check {
        shader: source.name.clone(),
        oracle: target.oracle(baseline),
        reason: baseline.doubt.as_ref().map(|doubt| one_line(doubt.reason())),
        only_compiled: baseline.is_only_compiled,
        is_flat: baseline.right.as_ref().or(baseline.driven.as_ref()).is_some_and(Output::is_flat),
    });
    let own_size = baseline.inputs.as_ref().and_then(|inputs| inputs.given().choices.size);
    let size = own_size.unwrap_or(target.settings().size);
    let standing = Standing {
        is_for_vulkan: baseline.is_for_vulkan,
        size,
        doubt,
        check,
        test_time,
        reception,
    };
    Ok(Examined { original, standing, failures })
}

/// Tries an original on each lane. The error is the reason to set it aside.
fn receive(
    module: &[u8],
    baseline: &Baseline,
    whole: &Target,
    failures: &mut Vec<(Option<Choice>, Failure)>,
) -> Result<Reception> {
    let mut reception = Reception::default();
    for lane in whole.lanes() {
        let target = whole.on(lane, 0);
        let verdict = match target.driver() {
            Some(_) if !baseline.is_for_vulkan => Err(anyhow!("it is not valid for Vulkan")),
            _ => target.test(module, baseline, target.time_limit),
        };
        let reason = match verdict.and_then(|verdict| bug_in(verdict, &target)) {
            Ok(None) => {
                reception.lanes.push(lane);
                continue;
            }
            Ok(Some(failure)) => {
                let reason = failure.signature.to_string();
                reception.signatures.push(failure.signature.clone());
                failures.push((target.choice().cloned(), failure));
                reason
            }
            Err(reason) => one_line(&format!("{reason:#}")),
        };
        reception.refusals.insert(whole.routes()[lane.route].label.clone(), reason);
    }
    if reception.lanes.is_empty() && failures.is_empty() {
        bail!("{}", Vec::from_iter(reception.refusals.into_values()).join("; "));
    }
    Ok(reception)
}

/// The error is the reason to set the original aside.
fn bug_in(verdict: Verdict, target: &Target) -> Result<Option<Failure>> {
    match verdict {
        Verdict::Passed => Ok(None),
        Verdict::Failed(failure) if disagrees_with_itself(target, &failure) => {
            bail!("it is not deterministic: {}", failure.log)
        }
        Verdict::Failed(failure) if failure.signature.kind == Kind::Rejection => {
            bail!("{}", failure.signature)
        }
        Verdict::Failed(failure) => Ok(Some(*failure)),
        Verdict::Unsupported(reason) => bail!("unsupported: {reason}"),
        Verdict::Inconclusive(reason) | Verdict::Unsound(reason) => bail!("{reason}"),
    }
}

fn disagrees_with_itself(target: &Target, failure: &Failure) -> bool {
    target.compiler().is_none() && failure.witness == Witness::Driver && failure.computed.is_some()
}
