//! The flags that choose a device, and those that shape a run.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::cli::console;
use crate::cli::values::parse_duration;
use crate::engines::framing::framed;
use crate::interpreter::Interpreter;
use crate::ir::Module;
use crate::scene::{Device, Given, MAX_SIZE, Settings};
use crate::system::companions::Provision;
use crate::vulkan::Driver;

#[derive(clap::Args)]
pub(in crate::cli) struct DriverArgs {
    /// The manifest of the one Vulkan driver to load, such as radeon_icd.json
    #[arg(long, value_name = "FILE")]
    icd: Option<PathBuf>,
    /// Sets an environment variable for the driver alone; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_variable)]
    driver_env: Vec<(String, String)>,
}

impl DriverArgs {
    /// The manifest's path is made absolute, as a campaign may go on from another folder.
    pub fn driver(&self, wanted: Option<String>) -> Driver {
        let absolute = |path: &PathBuf| std::path::absolute(path).unwrap_or_else(|_| path.clone());
        let (icd, env) = (self.icd.as_ref().map(absolute), self.driver_env.iter().cloned());
        Driver { wanted, icd, env: env.collect() }
    }
}

#[derive(clap::Args)]
pub(in crate::cli) struct DeviceArgs {
    /// A Vulkan device, by its index or a part of its name, or `interpreter` [default: the first]
    #[arg(long, value_name = "DEVICE")]
    device: Option<String>,
    #[command(flatten)]
    driver: DriverArgs,
    /// How long the driver may take for one run, such as 30s or 2m
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = parse_duration)]
    pub timeout: Duration,
}

impl DeviceArgs {
    /// Only its whole name chooses it, or a missing driver would pass in silence.
    pub fn is_interpreter(&self) -> bool {
        self.device.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(Interpreter::NAME))
    }

    pub fn driver(&self) -> Driver {
        self.driver.driver(self.device.clone())
    }

    pub fn device(&self) -> Box<dyn Device> {
        match self.is_interpreter() {
            true => Box::new(Interpreter),
            false => Box::new(self.driver()),
        }
    }
}

#[derive(clap::Args)]
pub(in crate::cli) struct InputArgs {
    /// The entry point [default: the first compute or fragment one, or else vertex one]
    #[arg(long, value_name = "NAME")]
    entry_point: Option<String>,
    /// The number of compute workgroups [default: 2x1x1]
    #[arg(long, value_name = "X[xY[xZ]]", value_parser = parse_workgroups)]
    workgroups: Option<[u32; 3]>,
    /// The size of the picture and of storage images [default: 16x16]
    #[arg(long, value_name = "W[xH]", value_parser = parse_size)]
    size: Option<[u32; 2]>,
    /// Sets the specialization constant with this SpecId; may be repeated
    #[arg(long, value_name = "ID=VALUE", value_parser = parse_constant)]
    spec_constant: Vec<(u32, String)>,
}

impl InputArgs {
    pub fn settings(&self) -> Settings {
        let defaults = Settings::default();
        Settings {
            entry_point: self.entry_point.clone(),
            workgroups: self.workgroups.unwrap_or(defaults.workgroups),
            size: self.size.unwrap_or(defaults.size),
            specialization: self.spec_constant.clone(),
            ..defaults
        }
    }

    /// [`Self::settings_for`], for a module that is to run.
    pub fn settings_to_run(&self, module: &Module, provision: &Provision) -> Settings {
        let settings = self.settings_for(&provision.given);
        if self.size.is_some() { settings } else { framed(module, &provision.facts, settings) }
    }

    /// For one shader. Warns of flags that its own files overrule.
    pub fn settings_for(&self, given: &Arc<Given>) -> Settings {
        let settings = self.settings().with(given);
        let is_chosen = |constant| settings.specialization.contains(constant);
        let flags = [
            (
                "--entry-point",
                self.entry_point.is_some() && self.entry_point != settings.entry_point,
            ),
            ("--workgroups", self.workgroups.is_some_and(|flag| flag != settings.workgroups)),
            ("--size", self.size.is_some_and(|flag| flag != settings.size)),
            ("--spec-constant", !self.spec_constant.iter().all(is_chosen)),
        ];
        for (flag, _) in flags.iter().filter(|(_, is_overruled)| *is_overruled) {
            console::warning(format_args!("the shader's scene file or job overrules {flag}"));
        }
        settings
    }
}

fn dimensions(text: &str, largest: u32) -> Option<Vec<u32>> {
    let dimension = |part: &str| part.parse().ok().filter(|n| (1..=largest).contains(n));
    text.split(['x', ',']).map(dimension).collect()
}

fn parse_workgroups(text: &str) -> Result<[u32; 3], &'static str> {
    match dimensions(text, u32::MAX).as_deref() {
        Some(&[x]) => Ok([x, 1, 1]),
        Some(&[x, y]) => Ok([x, y, 1]),
        Some(&[x, y, z]) => Ok([x, y, z]),
        _ => Err("expected one to three numbers above zero, such as 4 or 4x2x1"),
    }
}

fn parse_size(text: &str) -> Result<[u32; 2], String> {
    match dimensions(text, MAX_SIZE).as_deref() {
        Some(&[side]) => Ok([side; 2]),
        Some(&[width, height]) => Ok([width, height]),
        _ => Err(format!("expected one or two numbers from 1 to {MAX_SIZE}, such as 64 or 64x32")),
    }
}

fn parse_variable(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once('=').filter(|(name, _)| !name.is_empty());
    let parts = parts.map(|(name, value)| (name.to_owned(), value.to_owned()));
    parts.ok_or("expected a name and a value, such as RADV_FORCE_FAMILY=navi21")
}

fn parse_constant(text: &str) -> Result<(u32, String), &'static str> {
    let parts = text.split_once('=').and_then(|(id, value)| Some((id.parse().ok()?, value.into())));
    parts.ok_or("expected a SpecId and a value, such as 0=3, 1=0.5 or 2=true")
}
