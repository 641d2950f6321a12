//! What is under test, and its verdict on one module.

use std::time::Duration;

use anyhow::Result;

use super::compiler::{Compiler, INPUT_FILE, OUTPUT_FILE};
use super::signature::{self, Kind, Signature};
use crate::ir::Module;
use crate::scene::Device;
use crate::scene::{Inputs, Outcome, Output, Settings, Tolerance};
use crate::system::validator::{Validator, vulkan_env};

/// A run that is merely slow is no hang, so a hang must also outlast this many time limits.
const HANG_FACTOR: u32 = 3;

/// A compiler, a driver, or a compiler whose output runs on a driver.
pub(crate) struct Target {
    pub compiler: Option<Compiler>,
    pub driver: Option<Driver>,
    /// Without one, the built-in verifier is the only judge.
    pub validator: Option<Validator>,
    pub time_limit: Duration,
}

pub(crate) struct Driver {
    pub device: Option<String>,
    pub settings: Settings,
    pub tolerance: Tolerance,
}

/// What an original's variants are held to.
pub(super) struct Baseline {
    /// The original is valid for Vulkan, so they must be.
    pub is_for_vulkan: bool,
    /// With a driver: the inputs, and what the original computes from them.
    pub results: Option<(Inputs, Output)>,
}

pub(super) enum Verdict {
    Passed,
    Failed(Failure),
    Unsupported(String),
    /// Something other than the target stood in the way.
    Inconclusive(String),
}

pub(super) struct Failure {
    pub signature: Signature,
    pub log: String,
    /// For a wrong result, what was computed.
    pub computed: Option<Output>,
}

fn failed(signature: Signature, log: String) -> Verdict {
    if signature.is_unsupported() {
        return Verdict::Unsupported(signature.text);
    }
    Verdict::Failed(Failure { signature, log: signature::without_colours(&log), computed: None })
}

impl Verdict {
    /// The failure, if it has this signature.
    pub(super) fn matching(self, signature: &Signature) -> Option<Failure> {
        match self {
            Self::Failed(failure) if failure.signature == *signature => Some(failure),
            _ => None,
        }
    }
}

impl Target {
    /// An error is trouble on our side, such as a full disk.
    pub(super) fn test(
        &self,
        module: &[u8],
        baseline: &Baseline,
        time_limit: Duration,
    ) -> Result<Verdict> {
        let Some(compiler) = &self.compiler else { return self.run(module, baseline, time_limit) };
        let compiled = compiler.run(module, time_limit)?;
        let finished = &compiled.finished;
        if !finished.succeeded() {
            // Standard output is most often a part of the translated shader, so it comes last.
            let log = format!("{}\n{}{}", finished.ending, finished.stderr, finished.stdout);
            return Ok(failed(Signature::of_command(finished), log));
        }
        if !compiler.writes_module() {
            return Ok(Verdict::Passed);
        }
        let objection = match &compiled.output {
            Some(output) => self.objection(output, baseline.is_for_vulkan),
            None => Ok(Some("no module was written".to_owned())),
        };
        match (objection, compiled.output) {
            (Err(error), _) => Ok(Verdict::Inconclusive(format!("{error:#}"))),
            (Ok(Some(objection)), _) => {
                let log = format!("the output is invalid: {objection}\n{}", finished.stderr);
                Ok(failed(Signature::of_invalid_output(&objection), log))
            }
            (Ok(None), Some(output)) => self.run_output(module, &output, baseline, time_limit),
            (Ok(None), None) => Ok(Verdict::Passed),
        }
    }

    /// Blames the compiler only if the driver gets its input right.
    fn run_output(
        &self,
        input: &[u8],
        output: &[u8],
        baseline: &Baseline,
        time_limit: Duration,
    ) -> Result<Verdict> {
        let Some((inputs, _)) = &baseline.results else { return Ok(Verdict::Passed) };
        if let Err(error) = Module::from_bytes(output).and_then(|module| inputs.check_fit(&module))
        {
            return Ok(Verdict::Inconclusive(format!("the output cannot be run: {error:#}")));
        }
        let blame_driver = |what: &str| Verdict::Inconclusive(format!("the driver {what}"));
        Ok(match self.run(output, baseline, time_limit)? {
            Verdict::Failed(failure) if failure.signature.kind != Kind::WrongResult => {
                blame_driver(&format!("fails on the output ({})", failure.signature))
            }
            wrong @ Verdict::Failed(_) => match self.run(input, baseline, time_limit)? {
                Verdict::Passed => wrong,
                _ => blame_driver("fails on the variant even without the compiler"),
            },
            verdict => verdict,
        })
    }

    /// Runs a module on the driver alone. Without a driver, every module passes.
    pub(super) fn run(
        &self,
        module: &[u8],
        baseline: &Baseline,
        time_limit: Duration,
    ) -> Result<Verdict> {
        let (Some(driver), Some((inputs, expected))) = (&self.driver, &baseline.results) else {
            return Ok(Verdict::Passed);
        };
        let of_log = |kind, cause: &str, log: &str| {
            failed(Signature::of_streams(kind, cause, log, ""), format!("{cause}\n{log}"))
        };
        Ok(match driver.device().run(module, inputs, time_limit)? {
            Outcome::Finished(found) => match expected.difference(&found, driver.tolerance) {
                None => Verdict::Passed,
                Some(difference) => Verdict::Failed(Failure {
                    signature: Signature::vague(Kind::WrongResult, "differs from the original"),
                    log: difference.to_string(),
                    computed: Some(found),
                }),
            },
            Outcome::Crashed { cause, log } => of_log(Kind::Crash, &cause, &log),
            Outcome::Rejected { cause, log } => of_log(Kind::Rejection, &cause, &log),
            Outcome::Hung => failed(Signature::hang(), Signature::hang().text),
            Outcome::Unsupported(reason) => Verdict::Unsupported(signature::one_line(&reason)),
        })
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
        let mut commands = Vec::from_iter(self.compiler.as_ref().map(Compiler::words_for_finding));
        let tested = if self.compiler.is_some() { OUTPUT_FILE } else { INPUT_FILE };
        if kind == Kind::InvalidOutput {
            let validator = self.validator_for(variant, baseline.is_for_vulkan);
            let validator = validator.unwrap_or_else(|| Validator::new("spirv-val".into()));
            let mut words = vec![validator.program.display().to_string()];
            let environment = validator.target_env.map(|env| ["--target-env".to_owned(), env]);
            words.extend(environment.into_iter().flatten());
            words.extend(validator.flags);
            words.push(tested.to_owned());
            commands.push(words);
        } else if let Some(driver) = &self.driver
            && (self.compiler.is_none() || kind == Kind::WrongResult)
        {
            let compare = ["spirv-fuzz", "compare", "original.spv", tested].map(str::to_owned);
            commands.push([&compare[..], &driver.flags()].concat());
        }
        commands.iter().map(shell_line).collect::<Vec<_>>().join(" && ")
    }

    /// The command line, with the flags that bring in the driver.
    pub(crate) fn description(&self) -> String {
        let compiler = self.compiler.as_ref().map(|compiler| shell_line(compiler.words()));
        let driver = self.driver.as_ref().map(|driver| {
            shell_line(std::iter::once(&"--vulkan".to_owned()).chain(&driver.flags()))
        });
        Vec::from_iter(driver.into_iter().chain(compiler)).join(" -- ")
    }

    /// A line for each program that takes part. Fails if the device is missing.
    pub(crate) fn versions(&self) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        if let Some(compiler) = &self.compiler {
            let version = compiler.version().unwrap_or_else(|| "no answer".to_owned());
            lines.push(format!("{} --version: {version}", shell_line(compiler.words().take(1))));
        }
        if let Some(driver) = &self.driver {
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

impl Driver {
    pub(super) fn device(&self) -> Box<dyn Device> {
        Box::new(crate::vulkan::Driver { wanted: self.device.clone() })
    }

    /// The flags that make `compare` run a module as we do.
    fn flags(&self) -> Vec<String> {
        let (settings, defaults) = (&self.settings, Settings::default());
        let dimensions = |sizes: &[u32], default: &[u32]| {
            (sizes != default).then(|| Vec::from_iter(sizes.iter().map(u32::to_string)).join("x"))
        };
        let is_default = self.tolerance == Tolerance::DEFAULT;
        let flags = [
            ("--device", self.device.clone()),
            ("--tolerance", (!is_default).then(|| self.tolerance.to_string())),
            ("--entry-point", settings.entry_point.clone()),
            ("--workgroups", dimensions(&settings.workgroups, &defaults.workgroups)),
            ("--size", dimensions(&settings.size, &defaults.size)),
        ];
        let constants = (settings.specialization.iter())
            .map(|(id, value)| ("--spec-constant", Some(format!("{id}={value}"))));
        let given = flags.into_iter().chain(constants);
        given.filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten().collect()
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
