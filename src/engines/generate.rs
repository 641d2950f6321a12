//! Programs from nothing, whose results are known.

use anyhow::{Context as _, Result, ensure};

use crate::invent::{Recipe, program};
use crate::ir::{Capability, Version};
use crate::random::Random;
use crate::semantics::Operation;

/// Few drafts are beyond repair, so this many never all are.
const MAX_DRAFTS: usize = 200;
const FRAGMENT_PERCENT: u32 = 8;

/// What [`generate`] makes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GenerateOptions {
    /// About how many instructions compute something, from 1 to [`Self::MAX_SIZE`]; 150 by default.
    /// Declarations and storing the results come on top.
    pub size: u32,
    /// The minor version of SPIR-V, from 0 to 6. By default each program draws one.
    pub minor_version: Option<u32>,
    /// By default most programs are compute shaders.
    pub stage: Option<Stage>,
    /// What a program may use beyond the Shader capability; all by default.
    pub capabilities: Vec<OptionalCapability>,
    /// Operations to do without, where there is another way.
    pub(crate) avoided: Vec<Operation>,
}

/// The stage of a generated program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Stage {
    Compute,
    Fragment,
}

/// What not every compiler or device supports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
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

    #[cfg(feature = "cli")]
    pub(crate) fn do_without(&mut self, is_lacking: impl Fn(Capability) -> bool) {
        for (optional, _) in CAPABILITIES.iter().filter(|(_, capability)| is_lacking(*capability)) {
            self.capabilities.retain(|offered| offered != optional);
        }
    }
}

impl Default for GenerateOptions {
    fn default() -> Self {
        let capabilities = CAPABILITIES.map(|(optional, _)| optional).to_vec();
        Self { size: 150, minor_version: None, stage: None, capabilities, avoided: Vec::new() }
    }
}

/// Makes up a shader that is valid for Vulkan, ends, and has only exact results when it is
/// [interpreted](crate::interpret). A seed gives the same bytes on every platform, within one release.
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
/// Fails if an option is out of range.
pub fn generate(seed: u32, options: &GenerateOptions) -> Result<Vec<u8>> {
    let most = GenerateOptions::MAX_SIZE;
    ensure!((1..=most).contains(&options.size), "the size must be from 1 to {most}");
    let mut random = Random::new(seed);
    let minor = options.minor_version.unwrap_or(random.range(0..=6));
    ensure!(minor <= 6, "the version must be from 1.0 to 1.6");
    let usual = if random.chance(FRAGMENT_PERCENT) { Stage::Fragment } else { Stage::Compute };
    let offered =
        CAPABILITIES.iter().filter(|(optional, _)| options.capabilities.contains(optional));
    let is_fragment = options.stage.unwrap_or(usual) == Stage::Fragment;
    let recipe = Recipe {
        version: Version(Version::V1_0.0 | minor << 8),
        is_fragment,
        // It runs for every pixel, and has few results.
        size: if is_fragment { options.size.div_ceil(3) } else { options.size },
        capabilities: &Vec::from_iter(offered.map(|&(_, capability)| capability)),
        avoided: &options.avoided,
    };
    let module = (0..MAX_DRAFTS).find_map(|_| program(random.word(), &recipe));
    Ok(module.with_context(|| format!("seed {seed} gives no program"))?.to_bytes())
}
