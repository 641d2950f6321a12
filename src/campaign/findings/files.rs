//! The files that show one failure.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use prost::Message as _;

use super::{Details, glsl};
use crate::amber::{self, Expected};
use crate::campaign::corpus::Original;
use crate::campaign::toolchain::{
    Baseline, Failure, INPUT_FILE, Oracle, Target, Toolchain, Witness,
};
use crate::engines::replay::replay_prefix;
use crate::ir::Module;
use crate::proto::FactSequence;
use crate::scene::{Output, Yardstick};
use crate::system::{files, messages, scene_file};
use crate::{ReplayOptions, Shader, Variant};

pub(crate) type Files = BTreeMap<&'static str, Vec<u8>>;

pub(crate) const ORIGINAL: &str = "original.spv";
pub(crate) const FACTS: &str = "original.facts";
pub(crate) const SCENE: &str = "original.scene.toml";
pub(crate) const VARIANT: &str = INPUT_FILE;
pub(crate) const SEQUENCE: &str = "variant.transformations";
pub(crate) const TWIN: &str = "twin.spv";
pub(crate) const DIFF: &str = "variant.diff";
pub(crate) const STEPS: &str = "steps.txt";
pub(crate) const LOG: &str = "log.txt";
pub(crate) const PICTURES: [&str; 3] = ["original.png", "variant.png", "difference.png"];
pub(crate) const README: &str = "README.md";
pub(crate) const TEST: &str = "test.sh";
/// These two have paths of this machine, so they are kept apart from a finding's other files.
pub(crate) const PATHS: &str = "paths.sh";
pub(crate) const EARLIER_TEST: &str = "earlier-test.sh";
pub(crate) const BACKTRACE: &str = "backtrace.txt";
/// A finding may have one of these, and then for wrong code the next, which spells out its inputs.
const SOURCES: [&str; 4] =
    ["reduced.source.glsl", "reduced.source.hlsl", "reduced.source.slang", "reduced.source.wgsl"];
pub(crate) const INPUTS: &str = "reduced.inputs.toml";

/// The name for a source with this extension, if that is a shading language's.
pub(crate) fn source(extension: &str) -> Option<&'static str> {
    SOURCES.into_iter().find(|name| files::extension(Path::new(name)) == extension)
}

/// The files of a module that fails by itself.
pub(crate) struct CaseFiles {
    pub module: &'static str,
    pub assembly: &'static str,
    pub facts: &'static str,
    pub scene: &'static str,
    pub log: &'static str,
    /// For a driver's failure.
    pub amber: &'static str,
    pub glsl: &'static str,
    /// What the compiler wrote.
    pub output: &'static str,
    pub output_assembly: &'static str,
    /// The last text that a command wrote.
    pub translation: &'static str,
}

macro_rules! case_files {
    ($stem:literal) => {
        CaseFiles {
            module: concat!($stem, ".spv"),
            assembly: concat!($stem, ".spvasm"),
            facts: concat!($stem, ".facts"),
            scene: concat!($stem, ".scene.toml"),
            log: concat!($stem, ".log"),
            amber: concat!($stem, ".amber"),
            glsl: concat!($stem, ".glsl"),
            output: concat!($stem, ".out.spv"),
            output_assembly: concat!($stem, ".out.spvasm"),
            translation: concat!($stem, ".out.txt"),
        }
    };
}

pub(crate) const REDUCED: CaseFiles = case_files!("reduced");
/// For the guilty pass alone.
pub(crate) const PASS: CaseFiles = case_files!("pass");

/// Of every file that a sample or a finding may have.
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    let single = [
        ORIGINAL,
        FACTS,
        SCENE,
        VARIANT,
        SEQUENCE,
        TWIN,
        DIFF,
        STEPS,
        LOG,
        README,
        TEST,
        PATHS,
        EARLIER_TEST,
        BACKTRACE,
        INPUTS,
    ];
    let cases = [REDUCED, PASS].iter().flat_map(CaseFiles::names);
    single.into_iter().chain(PICTURES).chain(SOURCES).chain(cases)
}

pub(crate) fn read(folder: &Path) -> Result<Files> {
    let mut found = Files::new();
    for name in names() {
        found.extend(files::read_if_present(&folder.join(name))?.map(|bytes| (name, bytes)));
    }
    Ok(found)
}

/// Fails unless the files can be those of the sample with these details.
pub(crate) fn check(files: &Files, details: &Details) -> Result<()> {
    let damaged = |name: &str| format!("'{name}' is damaged");
    let reduced = details.reduced.as_ref().filter(|reduced| reduced.obstacle.is_none());
    for name in [ORIGINAL, VARIANT, SEQUENCE].into_iter().chain(reduced.map(|_| REDUCED.module)) {
        ensure!(files.contains_key(name), "'{name}' is missing");
    }
    Shader::load(&files[ORIGINAL]).with_context(|| damaged(ORIGINAL))?;
    ensure!(files[VARIANT].len() == details.bytes, damaged(VARIANT));
    let steps = messages::parse_sequence(&files[SEQUENCE]).with_context(|| damaged(SEQUENCE))?;
    ensure!(steps.transformation.len() == details.steps, damaged(SEQUENCE));
    facts(files).with_context(|| damaged(FACTS))?;
    for (name, bytes) in files {
        if [VARIANT, REDUCED.module, PASS.module].contains(name) {
            let module = Module::from_bytes(bytes).with_context(|| damaged(name))?;
            ensure!(!module.all_insts().is_empty(), damaged(name));
        }
        let may_be_empty = ![TEST, LOG, REDUCED.log, REDUCED.assembly].contains(name);
        ensure!(may_be_empty || !bytes.is_empty(), "'{name}' is empty");
    }
    Ok(())
}

/// The original among a sample's files, which have passed [`check`].
pub(crate) fn original(name: &str, files: &Files, toolchain: &Toolchain) -> Result<Original> {
    let scene = files.get(SCENE).cloned();
    Original::stored(name, files[ORIGINAL].clone(), facts(files)?, scene, toolchain)
}

/// Empty if there is no such file.
pub(crate) fn text(files: &Files, name: &str) -> String {
    files.get(name).map(|bytes| String::from_utf8_lossy(bytes).into_owned()).unwrap_or_default()
}

fn facts(files: &Files) -> Result<FactSequence> {
    files.get(FACTS).map_or(Ok(FactSequence::default()), |bytes| messages::parse_facts(bytes))
}

/// Enough to reproduce and to shrink.
pub(crate) fn basic(original: &Original, variant: &Variant, log: &str) -> Result<Files> {
    let scene = scene(original.shader.module(), &original.baseline)?;
    let mut files = Files::from([
        (ORIGINAL, original.shader.to_bytes()),
        (FACTS, messages::to_json(&original.facts)?),
        (VARIANT, variant.module.clone()),
        (SEQUENCE, variant.sequence.encode_to_vec()),
        (LOG, lines(log)),
    ]);
    files.extend(scene.map(|scene| (SCENE, scene)));
    Ok(files)
}

/// With it beside the module, `run` and `compare` give that the inputs of its job or scene file.
fn scene(module: &Module, baseline: &Baseline) -> Result<Option<Vec<u8>>> {
    baseline.inputs.as_ref().map_or(Ok(None), |inputs| scene_file::of(module, inputs))
}

/// Adds what people want to look at, which is of use only once the variant is small.
pub(crate) fn full(
    target: &Target,
    original: &Original,
    variant: &Variant,
    failure: &Failure,
) -> Result<Files> {
    let mut files = basic(original, variant, &failure.log)?;
    let steps = &variant.sequence.transformation;
    if let Some(all_but_last) = steps.len().checked_sub(1) {
        let twin = replay_prefix(&original.shader, steps, all_but_last, &ReplayOptions::default())?;
        files.insert(TWIN, twin.variant.module);
        let changed = Shader::load(&variant.module)?;
        let diff = crate::ir::diff::unified(original.shader.module(), changed.module());
        files.insert(DIFF, diff.into_bytes());
        let mut described = String::new();
        for step in steps {
            writeln!(described, "{}: {}", step.kind_name(), step.describe())?;
        }
        files.insert(STEPS, described.into_bytes());
    }

    if let Some(((expected, yardstick), found)) =
        comparison(target, &original.baseline, failure).zip(failure.computed.as_ref())
    {
        let difference = expected.difference_png(found, yardstick)?;
        let pictures = PICTURES.into_iter().zip([expected.to_png()?, found.to_png()?, difference]);
        files.extend(pictures.filter_map(|(name, picture)| Some((name, picture?))));
    }
    Ok(files)
}

/// What a wrong result was compared with, and how.
fn comparison<'a>(
    target: &Target,
    baseline: &'a Baseline,
    failure: &Failure,
) -> Option<(&'a Output, Yardstick<'a>)> {
    let (right, driven) = (baseline.right.as_ref(), baseline.driven.as_ref());
    match (baseline.oracle(target.driver()), failure.witness) {
        (Oracle::None, _) => None,
        (Oracle::Tolerance, _) => Some((driven?, target.driver()?.tolerance().into())),
        (Oracle::Interpreter, Witness::Driver) => Some((driven?, Yardstick::Bounds(right?))),
        (Oracle::Interpreter, _) => Some((right?, Yardstick::First)),
    }
}

/// A test of what the driver ran, or a line on why there can be none.
fn amber_script(
    target: &Target,
    module: &[u8],
    baseline: &Baseline,
    failure: &Failure,
) -> Option<Vec<u8>> {
    let inputs = baseline
        .inputs
        .as_ref()
        .filter(|_| failure.involves_driver() && failure.witness != Witness::DriverCompiler)?;
    let module = Module::from_bytes(failure.written.as_deref().unwrap_or(module)).ok()?;
    let (output, tolerance) = match baseline.oracle(target.driver()) {
        Oracle::Tolerance => (&baseline.driven, Some(target.driver()?.tolerance())),
        _ => (&baseline.right, None),
    };
    let expected = output.as_ref().map(|output| Expected { output, tolerance });
    let script = amber::script(&module, &inputs.scene, expected, failure.computed.as_ref());
    Some(
        script
            .unwrap_or_else(|why| format!("AmberScript cannot express this test: {why}.\n"))
            .into_bytes(),
    )
}

impl CaseFiles {
    pub(crate) fn names(&self) -> [&'static str; 10] {
        let Self { module, assembly, facts, scene, log, amber, glsl, output, .. } = *self;
        [
            module,
            assembly,
            facts,
            scene,
            log,
            amber,
            glsl,
            output,
            self.output_assembly,
            self.translation,
        ]
    }

    pub(crate) fn of(
        &self,
        target: &Target,
        module: &[u8],
        baseline: &Baseline,
        failure: &Failure,
    ) -> Result<Files> {
        let facts = baseline.inputs.as_ref().map(|inputs| inputs.facts());
        let mut files =
            Files::from([(self.module, module.to_vec()), (self.log, lines(&failure.log))]);
        let written = failure.written.as_deref();
        let glsl =
            failure.involves_driver().then(|| glsl::of(written.unwrap_or(module), &target.checks));
        let optional = [
            (self.glsl, glsl.flatten()),
            (self.assembly, assembly(module, failure)),
            (self.facts, facts.map(messages::to_json).transpose()?),
            (self.scene, scene(&Module::from_bytes(module)?, baseline)?),
            (self.amber, amber_script(target, module, baseline, failure)),
            (self.translation, failure.translation.clone()),
            (self.output, written.map(<[u8]>::to_vec)),
            (self.output_assembly, written.and_then(|written| assembly(written, failure))),
        ];
        files.extend(optional.into_iter().filter_map(|(name, bytes)| Some((name, bytes?))));
        Ok(files)
    }
}

/// What a compiler wrote may not be a module at all.
fn assembly(module: &[u8], failure: &Failure) -> Option<Vec<u8>> {
    let module = Module::from_bytes(module).ok()?;
    // Ids in a row get names, which are easier to read, but other logs speak of the numbers.
    let renumbered = failure.computed.as_ref().and_then(|_| module.renumbered());
    Some(renumbered.unwrap_or(module).assembly().into_bytes())
}

fn lines(log: &str) -> Vec<u8> {
    format!("{}\n", log.trim_end()).into_bytes()
}
