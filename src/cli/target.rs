//! The flags that say what runs a campaign's modules.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use clap::Parser;

use super::running::{DriverArgs, InputArgs};
use crate::campaign::{self, Compiler, Driver, Target};
use crate::scene::Tolerance;
use crate::system::validator::Validator;
use crate::system::{janitor, memory, process};

#[derive(clap::Args)]
pub(super) struct TargetArgs {
    /// In place of a command: spirv-opt, spirv-cross, naga, or a TOML file; it can be repeated
    #[arg(long, value_name = "PRESET|FILE", conflicts_with = "command")]
    target: Vec<PathBuf>,
    /// The most resident memory of one command, in MiB; to take more is a crash
    #[arg(long, value_name = "MIB", default_value_t = 4096, value_parser = clap::value_parser!(u64).range(1..))]
    memory_limit: u64,
}

impl TargetArgs {
    /// Keeps the commands from filling the disk or the memory, and from outliving us.
    pub(super) fn confine_commands(&self) -> Result<()> {
        memory::limit_to(self.memory_limit);
        process::turn_off_core_files()?;
        janitor::start()
    }

    pub(super) fn is_given(&self) -> bool {
        !self.target.is_empty()
    }

    /// With the routes of the targets that are named, if any are.
    pub(super) fn apply_to(&self, target: Target) -> Result<Target> {
        let routes = campaign::read_routes(&self.target, target.interprets())?;
        Ok(if routes.is_empty() { target } else { target.with_routes(routes) })
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Running")]
pub(super) struct RunningArgs {
    /// Run modules on a Vulkan driver: the variants, or with a command, its outputs
    #[arg(long)]
    vulkan: bool,
    /// The device, by its index or a part of its name [default: the first]
    #[arg(long, value_name = "DEVICE", requires = "vulkan")]
    device: Option<String>,
    #[command(flatten)]
    driver: DriverArgs,
    /// Have the driver build pipelines, and run nothing; without it, only what cannot run is compiled
    #[arg(long, requires = "vulkan", conflicts_with = "tolerance")]
    compile_only: bool,
    /// How far a driver's floats and colours may differ: absolutely up to 1, relatively above; 0 is bit for bit [default: the interpreter's bounds]
    #[arg(long, value_name = "T")]
    tolerance: Option<Tolerance>,
    /// Do not use the interpreter, so only --vulkan can show wrong results
    #[arg(long)]
    pub no_interpreter: bool,
    #[command(flatten)]
    inputs: InputArgs,
}

impl RunningArgs {
    pub(super) fn has_driver_flags(&self) -> bool {
        self.vulkan || self.tolerance.is_some()
    }

    pub(super) fn target(
        &self,
        command: &[String],
        validator: Option<Validator>,
        interprets: bool,
        time_limit: Duration,
    ) -> Result<Target> {
        let compiler = (!command.is_empty()).then(|| Compiler::new(command)).transpose()?;
        ensure!(
            !self.vulkan || compiler.as_ref().is_none_or(Compiler::writes_module),
            "with --vulkan, the command needs {{out}}, the module to run"
        );
        // With no interpreter, the default tolerance is the same whether it is given or not.
        let tolerance = self.tolerance.filter(|&given| interprets || given != Tolerance::DEFAULT);
        let crate::vulkan::Driver { wanted: device, icd, env } =
            self.driver.driver(self.device.clone());
        ensure!(
            self.vulkan || icd.is_none() && env.is_empty(),
            "--icd and --driver-env need --vulkan"
        );
        let compile_only = self.compile_only;
        let driver = self.vulkan.then_some(Driver { device, icd, env, compile_only, tolerance });
        Ok(Target::new(
            (compiler, driver),
            validator,
            interprets,
            self.inputs.settings(),
            time_limit,
        ))
    }
}

/// State format 1 kept a target only as the end of its command line.
pub(super) fn described(description: &str, time_limit: Duration) -> Result<Target> {
    #[derive(Parser)]
    #[command(no_binary_name = true)]
    struct Description {
        #[command(flatten)]
        running: RunningArgs,
        #[arg(last = true)]
        command: Vec<String>,
    }
    let damaged = || format!("the stored target `{}` is damaged", description.escape_debug());
    let mut words =
        shlex::split(description).filter(|words| !words.is_empty()).with_context(damaged)?;
    if words[0] != "--vulkan" {
        words.insert(0, "--".to_owned());
    }
    let Description { running, command } =
        Description::try_parse_from(words).ok().with_context(damaged)?;
    running.target(&command, None, false, time_limit)
}
