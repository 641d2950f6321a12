//! `spirv-fuzz devices`.

use std::process::ExitCode;

use anyhow::Result;

use crate::cli::console;

pub(in crate::cli) fn run() -> Result<ExitCode> {
    for device in crate::vulkan::devices()? {
        console::print(&format!("{}: {device}\n", device.index))?;
    }
    Ok(ExitCode::SUCCESS)
}
