//! Programs from nothing. By default their results are known.

use anyhow::{Context as _, Result, bail, ensure};

use super::interpret::Interpretation;
use super::trigger;
use crate::invent::{self, FEATURES, Recipe, STAGES, program};
use crate::ir::{Capability, Version};
use crate::random::Random;
use crate::semantics::features::{Features, is_known, operation_named};

/// Few drafts are beyond repair, but many may have something that is not wanted.
const MAX_DRAFTS: usize = 400;
/// So many programs in 100 draw features. The others spend all their size on arithmetic and control flow.
const WIDE_PERCENT: u32 = 60;

/// What [`generate`] makes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GenerateOptions {
    /// About how many instructions compute something, from 1 to [`Self::MAX_SIZE`]; 150 by default.
    /// Declarations and storing the results come on top.
    pub size: u32,
    /// The minor version of SPIR-V, from 0 to 6. By default each program draws one.
    pub minor_version: Option<u32>,
    /// By default most programs are compute shaders. Only compute, fragment and vertex shaders have
    /// known results.
    pub stage: Option<Stage>,
    /// What a program may use beyond the Shader capability; all by default.
    pub capabilities: Vec<OptionalCapability>,
    /// Draw from every stage and feature, and not only from those that give exact results and that
    /// every validator takes for Vulkan.
    pub all_features: bool,
    /// Features that every program has, by their names in `docs/generating.md`.
    pub with: Vec<String>,
    /// Features, stages, capabilities and operations that no program has, by their names in target files.
    pub without: Vec<String>,
    /// Operations, such as `OpSMod`, that a program has only where there is no other way to write it.
    /// This is cheaper than [`Self::without`], which drops each draft that has one.
    pub avoided: Vec<String>,
}

/// The stage of a generated program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs)]
// They are in the order of the generator's table.
pub enum Stage {
    Compute,
    Fragment,
    Vertex,
    TessellationControl,
    TessellationEvaluation,
    Geometry,
    Task,
    Mesh,
    RayGeneration,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
}

/// What not every compiler or device supports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum OptionalCapability {
    Int8,
    Int16,
    Int64,
    Float16,
    Float64,
    /// Votes, ballots and arithmetic, from SPIR-V 1.3
    Subgroups,
    /// Of integers, from SPIR-V 1.6
    DotProduct,
    /// Whichever a program's stage and features need
    Others,
}

const CAPABILITIES: [(OptionalCapability, Capability); 7] = [
    (OptionalCapability::Int8, Capability::Int8),
    (OptionalCapability::Int16, Capability::Int16),
    (OptionalCapability::Int64, Capability::Int64),
    (OptionalCapability::Float16, Capability::Float16),
    (OptionalCapability::Float64, Capability::Float64),
    (OptionalCapability::Subgroups, Capability::GroupNonUniform),
    (OptionalCapability::DotProduct, Capability::DotProduct),
];

impl GenerateOptions {
    /// The largest [`Self::size`].
    pub const MAX_SIZE: u32 = 5000;

    /// A misspelt name would leave out nothing, and nobody would notice.
    pub(super) fn check_names(&self) -> Result<()> {
        if let Some(name) = self.without.iter().find(|name| !is_known(name)) {
            bail!("{name:?} is no feature, such as storage-image, Int8, OpDot or SMin:vector");
        }
        if let Some(name) = self.avoided.iter().find(|name| operation_named(name).is_none()) {
            bail!("{name:?} is no operation, such as OpDot or SMin");
        }
        Ok(())
    }
}

impl Default for GenerateOptions {
    fn default() -> Self {
        let listed = CAPABILITIES.iter().map(|&(optional, _)| optional);
        Self {
            size: 150,
            minor_version: None,
            stage: None,
            capabilities: listed.chain([OptionalCapability::Others]).collect(),
            all_features: false,
            with: Vec::new(),
            without: Vec::new(),
            avoided: Vec::new(),
        }
    }
}

/// Makes up a shader. With the default stages and features it is valid for Vulkan, ends, and has only
/// exact results when it is [interpreted](crate::interpret). A seed gives the same bytes on every
/// platform, within one release.
///
/// ```
/// use spirv_fuzz::{GenerateOptions, Shader, generate, interpret};
///
/// let program = Shader::load(&generate(1, &GenerateOptions::default())?)?;
/// assert_eq!(interpret(&program)?.open_count(), 0);
/// # anyhow::Ok(())
/// ```
///
/// # Errors
/// Fails if an option is out of range, or if no program fits all the options.
pub fn generate(seed: u32, options: &GenerateOptions) -> Result<Vec<u8>> {
    options.check_names()?;
    Ok(generate_program(Random::new(seed), options)?.module.to_bytes())
}

/// A generated shader, with what it must compute.
#[non_exhaustive]
pub struct Program {
    /// The little-endian binary.
    pub module: Vec<u8>,
    /// Its inputs and its results, all of which are exact. This is `None` only for a stage or a
    /// feature that was asked for, and whose results are not known.
    pub expected: Option<Interpretation>,
}

impl Program {
    /// Makes a program as [`generate`] does, from any bytes at all.
    ///
    /// The first eight are a little-endian seed, which zeros complete. Each later one changes a single
    /// choice and leaves the choices before it, so that a fuzzing engine's edits give related programs.
    ///
    /// ```
    /// use spirv_fuzz::{GenerateOptions, Program};
    ///
    /// let mut options = GenerateOptions::default();
    /// options.without = vec!["Float16".into(), "storage-image".into()];
    /// let program = Program::from_bytes(b"any bytes", &options)?;
    /// assert!(!program.expected.unwrap().results().is_empty());
    /// # anyhow::Ok(())
    /// ```
    ///
    /// # Errors
    /// Fails if an option is out of range, or if no program fits all the options.
    pub fn from_bytes(bytes: &[u8], options: &GenerateOptions) -> Result<Self> {
        options.check_names()?;
        let program = generate_program(Random::from_bytes(bytes), options)?;
        let expected = program.results.map(|(inputs, output)| Interpretation::of(inputs, output));
        Ok(Self { module: program.module.to_bytes(), expected })
    }
}

/// Here `avoided` may name any trait of a trigger.
pub(crate) fn generate_program(
    mut random: Random,
    options: &GenerateOptions,
) -> Result<invent::Program> {
    let most = GenerateOptions::MAX_SIZE;
    ensure!((1..=most).contains(&options.size), "the size must be from 1 to {most}");
    ensure!(options.minor_version.is_none_or(|it| it <= 6), "the version must be from 1.0 to 1.6");
    let feature = |name: &String| {
        let names = || Vec::from_iter(FEATURES.iter().map(|feature| feature.name)).join(", ");
        let found = FEATURES.iter().find(|feature| feature.name == name);
        found.with_context(|| format!("a program cannot be given {name:?}, but only {}", names()))
    };
    let lacking = Features::from_iter(options.without.iter().cloned());
    let offered = CAPABILITIES.iter().filter(|(optional, capability)| {
        options.capabilities.contains(optional) && !lacking.contains(&format!("{capability:?}"))
    });
    let names = || lacking.iter().chain(&options.avoided);
    let recipe = Recipe {
        version: options.minor_version.map(Version::with_minor),
        stage: options.stage.map(|stage| &STAGES[stage as usize]),
        size: options.size,
        capabilities: &Vec::from_iter(offered.map(|&(_, capability)| capability)),
        takes_other_capabilities: options.capabilities.contains(&OptionalCapability::Others),
        is_wide: random.chance(WIDE_PERCENT),
        takes_all_features: options.all_features,
        required: &options.with.iter().map(feature).collect::<Result<Vec<_>>>()?,
        lacking: &lacking,
        avoided: &Vec::from_iter(names().filter_map(|name| operation_named(name))),
        avoided_habits: &Vec::from_iter(names().filter_map(|name| trigger::habit_behind(name))),
    };
    let program = (0..MAX_DRAFTS).find_map(|_| program(random.fork(), &recipe));
    program.context("the seed gives no program that fits all the options")
}
