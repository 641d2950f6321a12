//! Khronos' `spirv-val`, the authority on whether a module is valid.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context as _, Error, Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use super::interrupt;
use super::process::{self, Ending, Finished};

/// It takes milliseconds on a shader of ordinary size.
const TIME_LIMIT: Duration = Duration::from_secs(120);
const BEFORE_LEGALIZATION: &str = "--before-hlsl-legalization";
const RELAX_BLOCK_LAYOUT: &str = "--relax-block-layout";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Validator {
    pub program: PathBuf,
    /// By default, the universal environment of each module's own version.
    pub target_env: Option<String>,
    /// Passed on as they are, such as `--scalar-block-layout`.
    pub flags: Vec<String>,
    pub time_limit: Duration,
}

/// What a module is validated against, beside the user's own environment and flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rules {
    /// An environment that the user names stands in for Vulkan's.
    pub for_vulkan: bool,
    pub layout: BlockLayout,
    /// The module is HLSL as DXC first writes it, with resources in variables and parameters.
    pub is_before_legalization: bool,
}

impl Rules {
    pub(crate) const VULKAN: Self =
        Self { for_vulkan: true, layout: BlockLayout::Standard, is_before_legalization: false };
}

/// The rules for offsets and strides in blocks. Each allows all that the one before it does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum BlockLayout {
    #[default]
    Standard,
    Relaxed,
    /// Uniform buffers may be laid out as storage buffers are.
    UniformStandard,
    Scalar,
    /// Blocks in workgroup memory may have the scalar layout too.
    WorkgroupScalar,
}

impl BlockLayout {
    pub(super) const LAXEST: Self = Self::WorkgroupScalar;

    fn flags(self) -> &'static [&'static str] {
        match self {
            Self::Standard => &[],
            Self::Relaxed => &[RELAX_BLOCK_LAYOUT],
            Self::UniformStandard => &[RELAX_BLOCK_LAYOUT, "--uniform-buffer-standard-layout"],
            Self::Scalar => &["--scalar-block-layout"],
            Self::WorkgroupScalar => &["--scalar-block-layout", "--workgroup-scalar-block-layout"],
        }
    }
}

impl Validator {
    pub(crate) fn new(program: PathBuf) -> Self {
        Self { program, target_env: None, flags: Vec::new(), time_limit: TIME_LIMIT }
    }

    pub(crate) fn on_path() -> Option<Self> {
        which::which("spirv-val").ok().map(Self::new)
    }

    /// Takes the rules of `other`, but never its program, where it has been given none of its own.
    pub(crate) fn or_as(mut self, other: Option<&Self>) -> Self {
        if let Some(other) = other {
            self.target_env = self.target_env.or_else(|| other.target_env.clone());
            if self.flags.is_empty() {
                self.flags.clone_from(&other.flags);
            }
        }
        self
    }

    /// A copy whose environment and flags spell out `rules` for this module.
    pub(crate) fn under(&self, rules: Rules, module: &[u8]) -> Self {
        let mut copy = self.clone();
        if rules.for_vulkan {
            copy.target_env.get_or_insert_with(|| vulkan_env(module).to_owned());
        }
        let legalization = rules.is_before_legalization.then_some(&BEFORE_LEGALIZATION);
        for &flag in rules.layout.flags().iter().chain(legalization) {
            let is_implied = flag == RELAX_BLOCK_LAYOUT && copy.implies_relaxed_layout();
            if !is_implied && !copy.flags.iter().any(|given| given == flag) {
                copy.flags.push(flag.to_owned());
            }
        }
        copy
    }

    /// [`Self::under`] with nothing allowed that legalisation must remove. `None` if that is no stricter.
    pub(crate) fn after_legalization(&self, rules: Rules, module: &[u8]) -> Option<Self> {
        let mut copy = self.under(rules, module);
        let position = copy.flags.iter().position(|flag| flag == BEFORE_LEGALIZATION)?;
        copy.flags.remove(position);
        Some(copy)
    }

    /// [`Self::strictest_rules`] for a module that is yet to be legalised.
    pub(crate) fn rules_before_legalization(&self, module: &[u8]) -> Result<Result<Rules, String>> {
        let flags = [&self.flags[..], &[BEFORE_LEGALIZATION.to_owned()]].concat();
        let rules = Self { flags, ..self.clone() }.strictest_rules(module)?;
        Ok(rules.map(|rules| Rules { is_before_legalization: true, ..rules }))
    }

    /// The relaxed layout became part of Vulkan in 1.1.
    fn implies_relaxed_layout(&self) -> bool {
        self.target_env.as_ref().is_some_and(|env| env.starts_with("vulkan") && env != "vulkan1.0")
    }

    /// The strictest rules that a module meets, or why it meets none. Whatever is made of the
    /// module must meet them too.
    pub(crate) fn strictest_rules(&self, module: &[u8]) -> Result<Result<Rules, String>> {
        match self.strictest_layout(true, module)? {
            Err(_) if self.target_env.is_none() => self.strictest_layout(false, module),
            outcome => Ok(outcome),
        }
    }

    /// [`Self::strictest_rules`] within one environment.
    pub(crate) fn strictest_layout(
        &self,
        for_vulkan: bool,
        module: &[u8],
    ) -> Result<Result<Rules, String>> {
        use BlockLayout::{Relaxed, Scalar, Standard, UniformStandard};
        let rules = |layout| Rules { for_vulkan, layout, is_before_legalization: false };
        let objection = |layout| self.under(rules(layout), module).objection(module);
        // A compiler may write an older version than it read, whose environment implies less.
        let is_relaxed = self.under(rules(Standard), module).implies_relaxed_layout();
        let strictest = if is_relaxed { Relaxed } else { Standard };
        if objection(strictest)?.is_none() {
            return Ok(Ok(rules(strictest)));
        }
        if let Some(reason) = objection(BlockLayout::LAXEST)? {
            return Ok(Err(reason));
        }
        for layout in [Relaxed, UniformStandard, Scalar] {
            if layout != strictest && objection(layout)?.is_none() {
                return Ok(Ok(rules(layout)));
            }
        }
        Ok(Ok(rules(BlockLayout::LAXEST)))
    }

    fn environment(&self, module: &[u8]) -> String {
        self.target_env.clone().unwrap_or_else(|| universal_env(module))
    }

    fn run(&self, environment: &str, path: &Path, input: Option<&[u8]>) -> Result<Finished> {
        let mut command = Command::new(&self.program);
        command.args(["--target-env", environment]).args(&self.flags).arg(path);
        process::supervise(&mut command, input, Some(self.time_limit))
            .with_context(|| format!("cannot run the validator '{}'", self.program.display()))
    }

    /// Whether it judges each module in a folder, as it does from version 2025.4 on.
    pub(crate) fn takes_folders(&self, valid: &[u8]) -> bool {
        let modules = [valid, &valid[..valid.len() - 4], valid];
        let environment = self.environment(valid);
        self.valid_in_folder(&environment, &modules).is_ok_and(|it| it == [true, false, true])
    }

    /// Only a call that succeeds is evidence. After one that fails, the modules that it names go, and
    /// the others get another.
    fn valid_in_folder(&self, environment: &str, modules: &[&[u8]]) -> Result<Vec<bool>> {
        let (folder, _removal) = interrupt::temporary_folder()?;
        let path = |index: usize| folder.join(format!("module-{index}.spv"));
        let no_room = || format!("cannot write in '{}'", folder.display());
        for (index, module) in modules.iter().enumerate() {
            std::fs::write(path(index), module).with_context(no_room)?;
        }
        let mut are_valid = vec![true; modules.len()];
        while are_valid.contains(&true) {
            let finished = self.run(environment, &folder, None)?;
            if finished.succeeded() {
                break;
            }
            let (said, before) = (finished.output(), are_valid.clone());
            for (index, is_valid) in are_valid.iter_mut().enumerate() {
                if *is_valid && said.contains(&format!("module-{index}.spv")) {
                    std::fs::remove_file(path(index)).with_context(no_room)?;
                    *is_valid = false;
                }
            }
            if are_valid == before {
                are_valid.fill(false);
            }
        }
        Ok(are_valid)
    }

    /// Why a binary module is invalid, or `None` if it is valid. An error means no verdict.
    pub(crate) fn objection(&self, module: &[u8]) -> Result<Option<String>> {
        let finished = self.run(&self.environment(module), Path::new("-"), Some(module))?;
        let said = finished.stderr.trim().trim_start_matches("error: ");
        let program = self.program.display();
        match finished.ending {
            Ending::Exited(0) => Ok(None),
            Ending::Exited(status) if said.is_empty() => Ok(Some(format!("exit status: {status}"))),
            Ending::Exited(_) => Ok(Some(said.to_owned())),
            Ending::Signalled(_) | Ending::OutOfMemory => {
                bail!("the validator '{program}' crashed ({})", finished.ending)
            }
            Ending::TimedOut => bail!(
                "the validator '{program}' gave no answer in {:?}; --validator-timeout gives it longer",
                self.time_limit
            ),
        }
    }

    pub(crate) fn check(&self, module: &[u8]) -> Result<()> {
        match self.objection(module)? {
            None => Ok(()),
            Some(reason) => Err(self.refusal(&reason)),
        }
    }

    /// Gives an objection with the validator's version, since an old one refuses newer modules.
    pub(crate) fn refusal(&self, objection: &str) -> Error {
        anyhow!("{} ({}) says: {objection}", self.program.display(), self.version())
    }

    pub(crate) fn version(&self) -> String {
        let finished =
            process::run(Command::new(&self.program).arg("--version"), Some(self.time_limit));
        let stdout = finished.map(|finished| finished.stdout).unwrap_or_default();
        stdout.lines().next().unwrap_or("unknown version").to_owned()
    }
}

/// For each module, whether its validator passes it, with one call for all that share their rules. The
/// validators must be one program, which [takes folders](Validator::takes_folders).
pub(crate) fn surely_valid(modules: &[(Validator, &[u8])]) -> Result<Vec<bool>> {
    let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, (validator, module)) in modules.iter().enumerate() {
        groups.entry((validator.environment(module), &validator.flags)).or_default().push(index);
    }
    let mut are_valid = vec![false; modules.len()];
    for ((environment, _), indices) in groups {
        let group = Vec::from_iter(indices.iter().map(|&index| modules[index].1));
        let verdicts = modules[indices[0]].0.valid_in_folder(&environment, &group)?;
        indices.into_iter().zip(verdicts).for_each(|(index, is_valid)| are_valid[index] = is_valid);
    }
    Ok(are_valid)
}

/// The second word's bytes are 0, major, minor, 0, in either order.
fn minor_version(module: &[u8]) -> u8 {
    let is_little_endian = module.starts_with(&spirv::MAGIC_NUMBER.to_le_bytes());
    module.get(if is_little_endian { 5 } else { 6 }).map_or(0, |&minor| minor.min(6))
}

fn universal_env(module: &[u8]) -> String {
    format!("spv1.{}", minor_version(module))
}

/// The oldest Vulkan environment that takes a binary module's version.
pub(crate) fn vulkan_env(module: &[u8]) -> &'static str {
    match minor_version(module) {
        0 => "vulkan1.0",
        1..=3 => "vulkan1.1",
        4 => "vulkan1.1spv1.4",
        5 => "vulkan1.2",
        _ => "vulkan1.3",
    }
}
