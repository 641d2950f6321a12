//! The shaders that variants are made from. One that the target cannot handle is set aside, and may
//! be a finding itself.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow, bail, ensure};

use super::digest::digest;
use super::evidence::{self, Files};
use super::signature::{Kind, one_line};
use super::state::{Check, SetAside};
use super::target::{Baseline, Doubt, Failure, Target, Verdict, Witness};
use crate::parallel::for_each_in_parallel;
use crate::proto::FactSequence;
use crate::system::{messages, module_file};
use crate::{FuzzOptions, Fuzzer, Shader, Variant};

/// Each original holds its own copy of its donors, so many of both would not fit in memory.
const MAX_DONORS: usize = 64;

/// A shader as it was found.
pub(crate) struct Source {
    name: String,
    /// The module and its facts. One bad file does not cost the others.
    content: Result<(Vec<u8>, FactSequence)>,
}

impl Source {
    /// The `.spv` files in a folder, or a single one.
    pub(crate) fn at(path: &Path) -> Result<Vec<Self>> {
        let paths = if path.is_file() {
            vec![path.to_owned()]
        } else {
            crate::system::shader_search::search(path)?.shaders
        };
        ensure!(!paths.is_empty(), "'{}' holds no .spv file", path.display());
        let read = |path: &Path| {
            let facts = messages::read_facts_beside(path)?.map(|file| file.facts);
            Ok((module_file::read(path)?, facts.unwrap_or_default()))
        };
        let name = |path: &Path| one_line(&path.file_name().unwrap_or_default().to_string_lossy());
        Ok(paths.iter().map(|path| Self { name: name(path), content: read(path) }).collect())
    }

    pub(crate) fn embedded() -> Vec<Self> {
        let source = |shader: &crate::corpus::Embedded| Self {
            name: shader.name.to_owned(),
            content: messages::parse_facts(shader.facts.as_bytes())
                .map(|facts| (shader.module.to_vec(), facts)),
        };
        crate::corpus::EMBEDDED.iter().map(source).collect()
    }

    /// Changes when any of the modules or their facts do.
    pub(crate) fn digest(sources: &[Self]) -> u32 {
        let contents = sources.iter().filter_map(|source| source.content.as_ref().ok());
        let bytes = |(module, facts): &(Vec<u8>, FactSequence)| {
            [module.clone(), prost::Message::encode_to_vec(facts)].concat()
        };
        digest(contents.flat_map(bytes).collect::<Vec<u8>>())
    }
}

/// A valid shader, and what its variants are held to.
pub(super) struct Original {
    pub name: String,
    pub shader: Shader,
    pub facts: FactSequence,
    pub baseline: Baseline,
}

impl Original {
    /// The error is the reason to set it aside.
    fn new(name: &str, bytes: &[u8], facts: &FactSequence, target: &Target) -> Result<Self> {
        let mut shader = Shader::load(bytes).context("it is not a valid module")?;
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
        Self::new(name, &files[evidence::ORIGINAL], &facts, target)
    }
}

/// An original on which the target works.
pub(super) struct Admitted {
    pub original: Original,
    pub fuzzer: Fuzzer,
    test_time: Duration,
}

/// An original that shows a bug as it is.
pub(super) struct Failing {
    pub original: Original,
    pub failure: Failure,
}

pub(crate) struct Admission {
    pub(super) admitted: Vec<Admitted>,
    /// These are set aside too.
    pub(super) failing: Vec<Failing>,
    pub set_aside: Vec<SetAside>,
}

impl Admission {
    pub(crate) fn is_empty(&self) -> bool {
        self.admitted.is_empty()
    }

    /// How the results of each original's variants are judged, unless the target gives none.
    pub(crate) fn checks(&self, target: &Target) -> Vec<Check> {
        let check = |Admitted { original, .. }: &Admitted| Check {
            shader: original.name.clone(),
            oracle: target.oracle(&original.baseline),
            reason: original.baseline.doubt.as_ref().map(|doubt| one_line(doubt.reason())),
            only_compiled: original.baseline.is_only_compiled,
        };
        self.admitted.iter().filter(|_| target.runs_modules()).map(check).collect()
    }

    /// How long the target took for this original, or for a typical one if it was not admitted.
    pub(super) fn test_time(&self, name: &str) -> Option<Duration> {
        let own = self.admitted.iter().find(|admitted| admitted.original.name == name);
        let mut all = Vec::from_iter(self.admitted.iter().map(|admitted| admitted.test_time));
        all.sort();
        own.map(|admitted| admitted.test_time).or(all.get(all.len() / 2).copied())
    }
}

enum Examined {
    Works(Box<Admitted>),
    Fails(Box<Failing>),
}

/// Tries each source on the target. `on_each` hears of each before it is tried.
pub(crate) fn admit(
    sources: &[Source],
    target: &Target,
    mut options: FuzzOptions,
    jobs: NonZeroUsize,
    on_each: impl Fn(&str) + Sync,
) -> Result<Admission> {
    let donors = options.donors.take();
    // Bad options are an error, and no reason to set originals aside.
    Fuzzer::new(&Shader::load(crate::corpus::EMBEDDED[0].module)?, options.clone())?;
    let outcomes: Vec<OnceLock<Result<Examined>>> =
        sources.iter().map(|_| OnceLock::new()).collect();
    for_each_in_parallel(sources.iter().enumerate(), jobs, |(index, source)| {
        on_each(&source.name);
        let share = |all: &Vec<Shader>| {
            let in_turn = all.iter().cycle().skip(index * MAX_DONORS);
            in_turn.take(all.len().min(MAX_DONORS)).cloned().collect()
        };
        let options = FuzzOptions { donors: donors.as_ref().map(share), ..options.clone() };
        _ = outcomes[index].set(examine(source, target, options));
        Ok(())
    })?;
    let (mut admitted, mut failing, mut set_aside) = (Vec::new(), Vec::new(), Vec::new());
    let outcomes = outcomes.into_iter().flat_map(OnceLock::into_inner);
    for (source, outcome) in sources.iter().zip(outcomes) {
        let mut set_aside = |reason: String| {
            set_aside.push(SetAside { shader: source.name.clone(), reason: one_line(&reason) });
        };
        match outcome {
            Ok(Examined::Works(works)) => admitted.push(*works),
            Ok(Examined::Fails(fails)) => {
                set_aside(fails.failure.signature.to_string());
                failing.push(*fails);
            }
            Err(reason) => set_aside(format!("{reason:#}")),
        }
    }
    Ok(Admission { admitted, failing, set_aside })
}

/// The error is the reason to set it aside.
fn examine(source: &Source, target: &Target, options: FuzzOptions) -> Result<Examined> {
    let (bytes, facts) = source.content.as_ref().map_err(|error| anyhow!("{error:#}"))?;
    let mut original = Original::new(&source.name, bytes, facts, target)?;
    let start = Instant::now();
    let (module, baseline) = (original.shader.to_bytes(), &mut original.baseline);
    let mut verdict = target.test(&module, baseline, target.time_limit)?;
    // If the interpreter cannot run what the compiler makes of it, the other checks still apply.
    if let Verdict::Inconclusive(reason) = &verdict
        && baseline.right.take().is_some()
    {
        baseline.doubt = Some(Doubt::CannotRun(reason.clone()));
        verdict = target.test(&module, baseline, target.time_limit)?;
    }
    match verdict {
        Verdict::Passed if target.compiler().is_none() && baseline.failed_on_driver() => {
            bail!("it is not deterministic: the driver failed on it once")
        }
        Verdict::Passed => {}
        Verdict::Failed(failure) if disagrees_with_itself(target, &failure) => {
            bail!("it is not deterministic: {}", failure.log)
        }
        Verdict::Failed(failure) if failure.signature.kind == Kind::Rejection => {
            bail!("{}", failure.signature)
        }
        Verdict::Failed(failure) => {
            return Ok(Examined::Fails(Box::new(Failing { original, failure: *failure })));
        }
        Verdict::Unsupported(reason) => bail!("unsupported: {reason}"),
        Verdict::Inconclusive(reason) | Verdict::Unsound(reason) => bail!("{reason}"),
    }
    let test_time = start.elapsed();
    let fuzzer = Fuzzer::new(&original.shader, options)?;
    Ok(Examined::Works(Box::new(Admitted { original, fuzzer, test_time })))
}

fn disagrees_with_itself(target: &Target, failure: &Failure) -> bool {
    target.compiler().is_none() && failure.witness == Witness::Driver && failure.computed.is_some()
}
