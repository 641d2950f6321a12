//! The build that `--base` compares with, and how it does on a module that the tested build fails.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Baseline, Failure, Stage, Target, Toolchain, Verdict};
use crate::system::files;

/// This is a part of the stored state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Base {
    /// For each program that it replaces, its own.
    programs: BTreeMap<String, String>,
    /// It replaces the manifest of every driver.
    icd: Option<PathBuf>,
}

/// These are in order from the oldest failure to the newest. This is a part of the stored state.
#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum OnBase {
    FailsAlike,
    /// It fails in other words or with other results, refuses the module, or gives no answer.
    FailsOtherwise,
    Passes,
}

impl Base {
    /// `path` is a program, a driver's manifest, or a folder of those.
    pub(crate) fn new(path: &Path, toolchain: &Toolchain) -> Result<Self> {
        let found = if path.exists() { Ok(path.to_owned()) } else { which::which(path) };
        let path = &std::path::absolute(found.ok().context("there is no such file or folder")?)?;
        let is_manifest = path.is_file() && files::extension(path) == "json";
        let namesake = |own: &Path| {
            let name = own.file_name()?;
            let other = if path.is_dir() { path.join(name) } else { path.clone() };
            (other.is_file() && other.file_name() == Some(name)).then_some(other)
        };

        let mut base = Self::default();
        let takes_any_name = path.is_file() && !is_manifest && !toolchain.is_named();
        for stage in toolchain.stages() {
            match stage {
                Stage::Command(command) => {
                    let other = namesake(Path::new(&command.program));
                    let Some(other) = other.or(takes_any_name.then(|| path.clone())) else {
                        continue;
                    };
                    let name = other.display().to_string();
                    which::which(&other).with_context(|| format!("cannot run '{name}'"))?;
                    base.programs.insert(command.program.clone(), name);
                }
                Stage::Driver(_) if is_manifest => base.icd = Some(path.clone()),
                Stage::Driver(driver) => {
                    base.icd = driver.icd.as_deref().and_then(namesake).or(base.icd);
                }
            }
        }
        ensure!(
            base != Self::default(),
            "it replaces nothing: give the program that takes the place of the command's first word, a \
             driver's manifest, or a folder whose files have the names of the target's programs"
        );
        Ok(base)
    }

    /// Its programs and its manifest.
    pub(super) fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.programs.values().map(PathBuf::from).chain(self.icd.clone())
    }

    fn replace_in(&self, stages: &mut [Stage]) {
        for stage in stages {
            match stage {
                Stage::Command(command) => {
                    if let Some(own) = self.programs.get(&command.program) {
                        command.program.clone_from(own);
                    }
                }
                Stage::Driver(driver) => driver.icd = self.icd.clone().or(driver.icd.take()),
            }
        }
    }
}

impl Toolchain {
    /// The same toolchain with the base in the place of the tested build.
    pub(crate) fn on_base(&self) -> Option<Self> {
        let (base, mut other) = (self.base.as_ref()?, Self { base: None, ..self.clone() });
        for route in &mut other.routes {
            base.replace_in(&mut route.stages);
            for program in route.versions.iter_mut().flat_map(|words| words.first_mut()) {
                *program = base.programs.get(program).unwrap_or(program).clone();
            }
        }
        Some(other)
    }
}

impl Target {
    /// The same target with the base in the place of the tested build.
    pub(crate) fn on_base(&self) -> Option<Self> {
        let mut other = self.clone();
        other.base.take()?.replace_in(&mut other.stages);
        Some(other)
    }

    /// How the base does on a module that has given `failure`. `None` if there is no base.
    pub(crate) fn ask_base(
        &self,
        (module, baseline): (&[u8], &Baseline),
        failure: &Failure,
        time_limit: Duration,
    ) -> Result<Option<OnBase>> {
        let Some(base) = self.on_base() else { return Ok(None) };
        Ok(Some(match base.test(module, baseline, time_limit)? {
            Verdict::Passed(_) => OnBase::Passes,
            Verdict::Failed(other) if are_alike(failure, &other, baseline) => OnBase::FailsAlike,
            // The change has brought in a flag or a pass, and so any bug that needs it.
            Verdict::Failed(other)
                if other.signature.kind == super::Kind::Rejection
                    && base.rejects_empty_shader()?
                    && !self.rejects_empty_shader()? =>
            {
                OnBase::Passes
            }
            _ => OnBase::FailsOtherwise,
        }))
    }
}

/// Two wrong results are alike only if the same values are wrong, in the same way.
fn are_alike(one: &Failure, other: &Failure, baseline: &Baseline) -> bool {
    let wrong_values = |failure: &Failure| {
        let found = failure.computed.as_ref()?;
        let places = baseline.right.as_ref().map(|right| right.wrong_values(found));
        let places = places.unwrap_or_else(|| found.places().collect());
        Some(Vec::from_iter(places.into_iter().map(|place| (place, found.bits(place)))))
    };
    one.signature == other.signature && wrong_values(one) == wrong_values(other)
}
