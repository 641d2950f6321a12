//! The command line: arguments, files, notices and the exit status.

mod console;
mod validation;
mod values;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// Finds bugs in shader compilers and GPU drivers with meaning-preserving SPIR-V transformations.
#[derive(Parser)]
#[command(name = "spirv-fuzz", version, args_override_self = true)]
#[command(args_conflicts_with_subcommands = true, arg_required_else_help = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {}

impl Cli {
    fn run(self) -> Result<ExitCode> {
        let Some(command) = self.command else { anyhow::bail!("no command was given") };
        match command {}
    }
}

/// Runs the program with the process's arguments. Every failure, usage included, is status 1.
pub fn main() -> ExitCode {
    match Cli::try_parse().map(Cli::run) {
        Ok(Ok(status)) => status,
        Ok(Err(error)) => {
            console::error(format_args!("{error:#}"));
            ExitCode::FAILURE
        }
        Err(usage) => {
            _ = usage.print();
            ExitCode::from(u8::from(usage.use_stderr()))
        }
    }
}
