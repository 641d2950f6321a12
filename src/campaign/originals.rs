//! The shaders that variants are made from. One that the target cannot handle is set aside.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow, bail, ensure};

use super::digest::digest;
use super::signature::one_line;
use super::state::SetAside;
use super::target::{Baseline, Driver, Target, Verdict};
use crate::parallel::for_each_in_parallel;
use crate::proto::FactSequence;
use crate::scene::{Inputs, Outcome, Output};
use crate::system::{files, messages, module_file};
use crate::{FuzzOptions, Fuzzer, Shader};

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
        let paths = if path.is_file() { vec![path.to_owned()] } else { files::modules_in(path)? };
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

/// A shader on which the target works.
pub(super) struct Original {
    pub name: String,
    pub shader: Shader,
    pub facts: FactSequence,
    pub baseline: Baseline,
    pub fuzzer: Fuzzer,
    /// How long the target took for it.
    pub test_time: Duration,
}

pub(crate) struct Admission {
    pub(super) originals: Vec<Original>,
    pub set_aside: Vec<SetAside>,
}

impl Admission {
    pub(crate) fn admitted(&self) -> usize {
        self.originals.len()
    }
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
    let outcomes: Vec<OnceLock<Result<Original>>> =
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
    let mut admission = Admission { originals: Vec::new(), set_aside: Vec::new() };
    for (source, outcome) in sources.iter().zip(outcomes.into_iter().flat_map(OnceLock::into_inner))
    {
        match outcome {
            Ok(original) => admission.originals.push(original),
            Err(reason) => admission.set_aside.push(SetAside {
                shader: source.name.clone(),
                reason: one_line(&format!("{reason:#}")),
            }),
        }
    }
    Ok(admission)
}

/// The error is the reason to set it aside.
fn examine(source: &Source, target: &Target, options: FuzzOptions) -> Result<Original> {
    let (bytes, facts) = source.content.as_ref().map_err(|error| anyhow!("{error:#}"))?;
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

    let results = (target.driver())
        .map(|driver| run(&shader, facts, driver, target.time_limit))
        .transpose()?;
    let facts = results.as_ref().map_or(facts, |(inputs, _)| inputs.facts()).clone();
    shader.add_facts(&facts);
    let baseline = Baseline { is_for_vulkan, results };
    let start = Instant::now();
    match target.test(&module, &baseline, target.time_limit)? {
        Verdict::Passed => {}
        Verdict::Failed(failure) if target.compiler().is_none() && failure.computed.is_some() => {
            bail!("it is not deterministic: {}", failure.log)
        }
        Verdict::Failed(failure) => bail!("{}", failure.signature),
        Verdict::Unsupported(reason) => bail!("unsupported: {reason}"),
        Verdict::Inconclusive(reason) => bail!("{reason}"),
    }
    let test_time = start.elapsed();
    let fuzzer = Fuzzer::new(&shader, options)?;
    Ok(Original { name: source.name.clone(), shader, facts, baseline, fuzzer, test_time })
}

fn run(
    shader: &Shader,
    facts: &FactSequence,
    driver: &Driver,
    time_limit: Duration,
) -> Result<(Inputs, Output)> {
    let inputs = Inputs::derive(shader.module(), facts, &driver.settings)?;
    match driver.device().run(&shader.to_bytes(), &inputs, time_limit)? {
        Outcome::Finished(output) => Ok((inputs, output)),
        failure => bail!("{failure}"),
    }
}
