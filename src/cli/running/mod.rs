//! The commands that run shaders: `run`, `compare`, `facts` and `devices`.

pub(super) mod compare;
pub(super) mod devices;
pub(super) mod facts;
mod options;
pub(super) mod run;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};

use super::console;
use super::validation::ValidatorArgs;
use crate::interpreter::interpret_within;
use crate::ir::Module;
use crate::scene::setup::Scene;
use crate::scene::{Inputs, Outcome};
use crate::system::companions::{Companions, Provision};
use crate::system::validator::{Rules, Validator};
use crate::system::{files, input_files, messages, module_file};
use crate::vulkan;
pub(super) use options::{DeviceArgs, DriverArgs, InputArgs};

/// The exit status when the driver fails, or two results differ.
pub(super) const FINDING: u8 = 2;
/// The exit status when a shader is undefined, or disagrees with itself.
const UNRELIABLE: u8 = 3;

/// The interpreter takes well under a second and 100 MB for this many steps, on a scene of this size.
const CHEAP_STEPS: u64 = 1 << 24;
const CHEAP_BYTES: usize = 1 << 20;

/// The flags that `run` and `compare` share.
#[derive(clap::Args)]
struct RunOptions {
    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    validation: ValidatorArgs,
}

impl RunOptions {
    /// To be called once the inputs have been read.
    fn check_output(&self, output: Option<&Path>) -> Result<()> {
        self.device.driver().icd.as_deref().into_iter().for_each(input_files::record);
        output.map_or(Ok(()), input_files::ensure_spared_by)
    }
}

/// A module that was named on the command line.
struct Subject {
    path: PathBuf,
    bytes: Vec<u8>,
    module: Module,
    /// The strictest that it is known to meet.
    rules: Rules,
    /// Whether the interpreter has found it defined, so that a driver may do without robust access.
    is_defined: bool,
}

impl Subject {
    /// A driver may do anything with an invalid module, so that would be a false alarm.
    fn load(path: &Path, validator: Option<&Validator>) -> Result<Self> {
        let bytes = module_file::read(path)?;
        let module = Module::from_bytes(&bytes)
            .with_context(|| format!("'{}' is not a SPIR-V module", path.display()))?;
        crate::analysis::verify(&module)
            .with_context(|| format!("'{}' is invalid", path.display()))?;
        let mut rules = Rules::VULKAN;
        if let Some(validator) = validator {
            rules = (validator.strictest_layout(true, &bytes)?)
                .map_err(|objection| validator.refusal(&objection))
                .with_context(|| format!("'{}' is invalid", path.display()))?;
        }
        Ok(Self { path: path.to_owned(), bytes, module, rules, is_defined: false })
    }

    /// A device that takes the original may lack the feature for a laxer layout.
    fn check_layout_as(&self, original: &Self, validator: &Validator) -> Result<()> {
        if self.rules == original.rules {
            return Ok(());
        }
        validator.under(original.rules, &self.bytes).check(&self.bytes).with_context(|| {
            let (own, original) = (self.path.display(), original.path.display());
            format!("'{own}' is invalid under the layout rules that '{original}' meets")
        })
    }

    fn cannot_run(&self) -> String {
        format!("cannot run '{}'", self.path.display())
    }

    /// The inputs, with the values of the files beside the module.
    fn inputs(&self, flags: &InputArgs) -> Result<Inputs> {
        let provision = self.provision(flags)?;
        let settings = flags.settings_to_run(&self.module, &provision);
        let inputs = Inputs::derive(&self.module, &provision.facts, &settings)
            .with_context(|| self.cannot_run())?;
        let ignored = inputs.fact_review().ignored;
        if ignored > 0 {
            console::warning(format_args!(
                "ignored {} in '{}': each fits no uniform, or contradicts an earlier one",
                console::counted(ignored, "fact"),
                messages::facts_path(&self.path).display(),
            ));
        }
        Ok(inputs)
    }

    fn provision(&self, flags: &InputArgs) -> Result<Provision> {
        let is_file = !files::is_standard_stream(&self.path);
        let companions =
            if is_file { Companions::read(&self.path)? } else { Companions::default() };
        let provision = companions.provide(&self.module, &flags.settings())?;
        provision.warnings.iter().for_each(console::warning);
        Ok(provision)
    }

    /// Runs it on the interpreter, and notes whether it is defined.
    fn interpret(&mut self, inputs: &Inputs, step_limit: u64) -> Outcome {
        let outcome = interpret_within(&self.module, inputs, step_limit);
        self.is_defined = outcome.output().is_some_and(vulkan::is_defined);
        outcome
    }

    /// Where the interpreter's results are not needed, it gets little time and memory.
    fn interpret_if_cheap(&mut self, inputs: &Inputs) {
        let Scene { buffers, images, .. } = &inputs.scene;
        let buffers = buffers.iter().map(|buffer| buffer.bytes.len());
        let bytes: usize = buffers.chain(images.iter().map(|image| image.texels.len())).sum();
        if bytes <= CHEAP_BYTES {
            self.interpret(inputs, CHEAP_STEPS);
        }
    }

    /// What the device does not support is an error here.
    fn run(&self, device: &DeviceArgs, inputs: &Inputs) -> Result<Outcome> {
        self.run_on(device, inputs, false)
    }

    /// In a process that has run nothing else.
    fn run_anew(&self, device: &DeviceArgs, inputs: &Inputs) -> Result<Outcome> {
        self.run_on(device, inputs, true)
    }

    fn run_on(&self, device: &DeviceArgs, inputs: &Inputs, anew: bool) -> Result<Outcome> {
        let (module, limit) = (&self.bytes, device.timeout);
        let outcome = if self.is_defined && !device.is_interpreter() {
            device.driver().run_defined(module, inputs, limit, anew)
        } else if anew {
            device.device().run_anew(module, inputs, limit)
        } else {
            device.device().run(module, inputs, limit)
        };
        match outcome.with_context(|| self.cannot_run())? {
            Outcome::Unsupported(reason) => bail!("{}: {reason}", self.cannot_run()),
            outcome => Ok(outcome),
        }
    }

    fn compile(&self, device: &DeviceArgs, flags: &InputArgs) -> Result<Outcome> {
        let settings = &flags.settings_for(&self.provision(flags)?.given);
        let cannot = || format!("cannot compile '{}'", self.path.display());
        match device.device().compile(&self.bytes, settings, device.timeout).with_context(cannot)? {
            Outcome::Unsupported(reason) => bail!("{}: {reason}", cannot()),
            outcome => Ok(outcome),
        }
    }
}

fn show_log(outcome: &Outcome) {
    if !outcome.log().is_empty() {
        console::note(outcome.log());
    }
}

/// Keeps a picture or JSON from replacing a module by a slip.
fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}
