//! What is under test: a list of stages, each of which hands on a module or gives a verdict.

mod device;
mod verdict;

use std::borrow::Cow;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub(crate) use device::Driver;
pub(super) use verdict::{Baseline, Failure, Verdict};

use super::compiler::{Compiler, INPUT_FILE, OUTPUT_FILE};
use super::signature::{self, Kind, Signature};
use crate::system::validator::{Validator, vulkan_env};
use verdict::failed;

/// A run that is merely slow is no hang, so a hang must also outlast this many time limits.
const HANG_FACTOR: u32 = 3;

/// It is plain data, so that it can be saved, compared and run again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Target {
    stages: Vec<Stage>,
    /// Judges what goes in, too. Without one, the built-in verifier is the only judge.
    validator: Option<Validator>,
    /// For each stage.
    pub time_limit: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Stage {
    /// Must succeed. What it writes, if anything, goes to the next stage.
    Command(Compiler),
    /// The module must be valid.
    Validator,
    /// The module must compute what the original does.
    Driver(Driver),
}

impl Target {
    /// A compiler, a driver, or a compiler whose output runs on a driver.
    pub(crate) fn new(
        compiler: Option<Compiler>,
        driver: Option<Driver>,
        validator: Option<Validator>,
        time_limit: Duration,
    ) -> Self {
        let check = compiler.as_ref().is_some_and(Compiler::writes_module);
        let stages = [
            compiler.map(Stage::Command),
            check.then_some(Stage::Validator),
            driver.map(Stage::Driver),
        ];
        Self { stages: stages.into_iter().flatten().collect(), validator, time_limit }
    }

    pub(super) fn compiler(&self) -> Option<&Compiler> {
        self.stages.iter().find_map(|stage| match stage {
            Stage::Command(compiler) => Some(compiler),
            _ => None,
        })
    }

    pub(super) fn driver(&self) -> Option<&Driver> {
        self.stages.iter().find_map(|stage| match stage {
            Stage::Driver(driver) => Some(driver),
            _ => None,
        })
    }

    /// An error is trouble on our side, such as a full disk.
    pub(super) fn test(
        &self,
        input: &[u8],
        baseline: &Baseline,
        time_limit: Duration,
    ) -> Result<Verdict> {
        let mut module = Cow::Borrowed(input);
        let mut remarks = String::new();
        let invalid = |objection: &str, remarks: &str| {
            let log = format!("the output is invalid: {objection}\n{remarks}");
            failed(Signature::of_invalid_output(objection), log)
        };
        for stage in &self.stages {
            let verdict = match stage {
                Stage::Command(compiler) => {
                    let compiled = compiler.run(&module, time_limit)?;
                    let finished = &compiled.finished;
                    remarks.clone_from(&finished.stderr);
                    match compiled.output {
                        _ if !finished.succeeded() => {
                            // Standard output is most often a part of the translated shader.
                            let log = format!("{}\n{remarks}{}", finished.ending, finished.stdout);
                            failed(Signature::of_command(finished), log)
                        }
                        _ if !compiler.writes_module() => Verdict::Passed,
                        None => invalid("no module was written", &remarks),
                        Some(output) => {
                            module = Cow::Owned(output);
                            Verdict::Passed
                        }
                    }
                }
                Stage::Validator => match self.objection(&module, baseline.is_for_vulkan) {
                    Ok(None) => Verdict::Passed,
                    Ok(Some(objection)) => invalid(&objection, &remarks),
                    Err(error) => Verdict::Inconclusive(format!("{error:#}")),
                },
                Stage::Driver(driver) => match &module {
                    Cow::Borrowed(_) => driver.run(input, baseline, time_limit)?,
                    Cow::Owned(output) => driver.run_output(input, output, baseline, time_limit)?,
                },
            };
            if !matches!(verdict, Verdict::Passed) {
                return Ok(verdict);
            }
        }
        Ok(Verdict::Passed)
    }

    /// The time limit that a failure must reproduce under.
    pub(super) fn confirming_limit(&self) -> Duration {
        self.time_limit.saturating_mul(HANG_FACTOR)
    }

    /// Why a module is invalid, if it is. An error means that the validator gave no verdict.
    pub(super) fn objection(&self, module: &[u8], is_for_vulkan: bool) -> Result<Option<String>> {
        match self.validator_for(module, is_for_vulkan) {
            Some(validator) => validator.objection(module),
            None => Ok(crate::Shader::load(module).err().map(|error| format!("{error:#}"))),
        }
    }

    fn validator_for(&self, module: &[u8], is_for_vulkan: bool) -> Option<Validator> {
        let mut validator = self.validator.clone()?;
        if is_for_vulkan {
            validator.target_env.get_or_insert_with(|| vulkan_env(module).to_owned());
        }
        Some(validator)
    }

    /// A shell command that shows the failure when run in the finding's folder.
    pub(super) fn reproduction(&self, kind: Kind, variant: &[u8], baseline: &Baseline) -> String {
        let mut commands = Vec::from_iter(self.compiler().map(Compiler::words_for_finding));
        let tested = if self.compiler().is_some() { OUTPUT_FILE } else { INPUT_FILE };
        if kind == Kind::InvalidOutput {
            let validator = self.validator_for(variant, baseline.is_for_vulkan);
            let validator = validator.unwrap_or_else(|| Validator::new("spirv-val".into()));
            let mut words = vec![validator.program.display().to_string()];
            let environment = validator.target_env.map(|env| ["--target-env".to_owned(), env]);
            words.extend(environment.into_iter().flatten());
            words.extend(validator.flags);
            words.push(tested.to_owned());
            commands.push(words);
        } else if let Some(driver) = self.driver()
            && (self.compiler().is_none() || kind == Kind::WrongResult)
        {
            let compare = ["spirv-fuzz", "compare", "original.spv", tested].map(str::to_owned);
            commands.push([&compare[..], &driver.flags()].concat());
        }
        commands.iter().map(shell_line).collect::<Vec<_>>().join(" && ")
    }

    /// The command line, with the flags that bring in the driver.
    pub(crate) fn description(&self) -> String {
        let compiler = self.compiler().map(|compiler| shell_line(compiler.words()));
        let driver = self.driver().map(|driver| {
            shell_line(std::iter::once(&"--vulkan".to_owned()).chain(&driver.flags()))
        });
        Vec::from_iter(driver.into_iter().chain(compiler)).join(" -- ")
    }

    /// A line for each program that takes part. Fails if the device is missing.
    pub(crate) fn versions(&self) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        if let Some(compiler) = self.compiler() {
            let version = compiler.version().unwrap_or_else(|| "no answer".to_owned());
            lines.push(format!("{} --version: {version}", shell_line(compiler.words().take(1))));
        }
        if let Some(driver) = self.driver() {
            lines.push(format!("device: {}", driver.device().description()?));
        }
        lines.push(match &self.validator {
            Some(validator) => format!("spirv-val: {}", validator.version()),
            None => "spirv-val: not run".to_owned(),
        });
        lines.push(format!("spirv-fuzz: {}", env!("CARGO_PKG_VERSION")));
        Ok(lines.iter().map(|line| signature::one_line(line)).collect())
    }
}

fn shell_line<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    let quote = |word: &String| match word.as_str() {
        "{}" | "{out}" => word.clone(),
        // Only a NUL cannot be quoted, and no argument holds one.
        _ => shlex::try_quote(word).unwrap_or_default().into_owned(),
    };
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scene::Tolerance;

    #[test]
    fn a_saved_target_comes_back_the_same() {
        let compiler = Compiler::new(&["cp", "{}", "{out}"].map(str::to_owned)).unwrap();
        let settings = Default::default();
        let driver = Driver { device: Some("1".into()), settings, tolerance: Tolerance::EXACT };
        let validator = Validator::new("spirv-val".into());
        let target = Target::new(Some(compiler), Some(driver), Some(validator), Duration::MAX);
        let saved = serde_json::to_string(&target).unwrap();
        assert_eq!(serde_json::from_str::<Target>(&saved).unwrap(), target);
    }
}
