//! `spirv-fuzz devices`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;

use crate::cli::console;
use crate::external::vulkan::Runner;

pub(in crate::cli) fn run() -> Result<ExitCode> {
    for device in Runner::new(None, Duration::from_secs(60))?.devices()? {
        console::print(&format!("{}: {device}\n", device.index))?;
    }
    Ok(ExitCode::SUCCESS)
}
