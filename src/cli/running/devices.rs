//! `spirv-fuzz devices`.

use std::process::ExitCode;

use anyhow::Result;

use super::DriverArgs;
use crate::cli::console;
use crate::interpreter::Interpreter;
use crate::scene::Device as _;

pub(in crate::cli) fn run(args: &DriverArgs) -> Result<ExitCode> {
    let devices = args.driver(None).devices();
    for device in devices.iter().flatten() {
        console::print(&format!("{}: {device}\n", device.index))?;
    }
    // It has no number, as only its name chooses it. A missing driver is still an error.
    console::print(&format!("{}\n", Interpreter.description()?.replacen(';', ":", 1)))?;
    devices.map(|_| ExitCode::SUCCESS)
}
