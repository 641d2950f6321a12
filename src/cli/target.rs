//! The flags that say what runs a campaign's modules.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};

use super::console;
use super::running::{DriverArgs, InputArgs};
use crate::campaign::{self, Checks, Command, Driver, Route, Toolchain};
use crate::scene::Tolerance;
use crate::system::validator::Validator;
use crate::system::{janitor, os};

#[derive(clap::Args)]
pub(super) struct TargetArgs {
    /// In place of a command: spirv-opt, spirv-cross, naga, slang, glslang, glslang-hlsl, naga-wgsl, dxc, tint, or a TOML file; it can be repeated
    #[arg(long, value_name = "PRESET|FILE", conflicts_with = "command")]
    target: Vec<PathBuf>,
    /// The most resident memory of one command, in MiB; to take more is a crash [default: 4096, and for `retest` the campaign's]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u64).range(1..))]
    pub memory_limit: Option<u64>,
}

impl TargetArgs {
    pub(super) fn is_given(&self) -> bool {
        !self.target.is_empty()
    }

    /// With the interpreter, on the standard scene.
    pub(super) fn checks(&self, validator: Option<Validator>, time_limit: Duration) -> Checks {
        Checks {
            validator,
            interprets: true,
            settings: Default::default(),
            time_limit,
            memory_limit_mib: self.memory_limit.unwrap_or(Checks::DEFAULT_MEMORY_LIMIT_MIB),
            is_always_robust: false,
        }
    }

    pub(super) fn routes(&self) -> Result<Vec<Route>> {
        read_targets(&self.target)
    }
}

/// The routes of these presets and files, without the second compilers that are not installed.
pub(super) fn read_targets(names: &[PathBuf]) -> Result<Vec<Route>> {
    let mut routes = campaign::read_targets(names)?;
    for name in
        BTreeSet::from_iter(routes.iter_mut().flat_map(Route::drop_missing_second_compilers))
    {
        console::warning(format_args!("cannot run '{name}', so there is no second opinion"));
    }
    Ok(routes)
}

/// Keeps the commands from filling the disk, and from outliving us.
pub(super) fn confine_commands() -> Result<()> {
    os::turn_off_crash_dumps().context("cannot turn off core files")?;
    janitor::start()
}

pub(super) fn bare_route(command: Option<Command>, driver: Option<Driver>) -> Result<Route> {
    ensure!(
        driver.is_none() || command.as_ref().is_none_or(Command::writes_module),
        "with --vulkan, the command needs {{out}}, the module to run"
    );
    Ok(Route::bare(command, driver))
}

/// The command after `--`, if there is one.
pub(super) fn command(words: &[String]) -> Result<Option<Command>> {
    (!words.is_empty())
        .then(|| Command::new(words).map(campaign::with_preset_knowledge))
        .transpose()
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
    /// How far a driver's floats and colours may differ: absolutely up to 1, relatively above; 0 is bit for bit [default: the interpreter's bounds, or `relative` where it cannot tell]
    #[arg(long, value_name = "T")]
    tolerance: Option<Tolerance>,
    /// Do not use the interpreter, so only --vulkan can show wrong results
    #[arg(long)]
    no_interpreter: bool,
    #[command(flatten)]
    inputs: InputArgs,
}

impl RunningArgs {
    pub(super) fn toolchain(
        &self,
        (words, targets): (&[String], &TargetArgs),
        validator: Option<Validator>,
        time_limit: Duration,
    ) -> Result<Toolchain> {
        let (command, interprets) = (command(words)?, !self.no_interpreter);
        ensure!(
            !targets.is_given() || !self.vulkan && self.tolerance.is_none(),
            "with --target, a driver is a stage in a target file, and has no --tolerance"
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
        let routes =
            if targets.is_given() { targets.routes()? } else { vec![bare_route(command, driver)?] };
        let settings = self.inputs.settings();
        let checks = Checks { interprets, settings, ..targets.checks(validator, time_limit) };
        Ok(Toolchain { routes, checks, base: None })
    }
}
