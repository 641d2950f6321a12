//! The command line: arguments, files, notices and the exit status.

mod campaign;
mod console;
mod explain;
mod fuzz;
mod generate;
mod input;
mod manual;
mod modes;
mod output;
mod reduce;
mod replay;
mod report;
mod retest;
mod running;
mod shrink;
mod suite;
mod target;
mod user_test;
mod validation;
mod values;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

const USAGE: &str = "spirv-fuzz <INPUT> -o <FILE> [--seed <N>] [OPTIONS]
       spirv-fuzz <INPUT> -o <FOLDER> --count <N> [OPTIONS]
       spirv-fuzz <INPUT> -o <FILE> --replay <FILE> [OPTIONS]
       spirv-fuzz <INPUT> -o <FILE> --shrink <FILE> [OPTIONS] -- <TEST>...
       spirv-fuzz <COMMAND>";

/// Finds bugs in shader compilers and GPU drivers with meaning-preserving SPIR-V transformations.
#[derive(Parser)]
#[command(name = "spirv-fuzz", version, args_override_self = true)]
#[command(args_conflicts_with_subcommands = true, arg_required_else_help = true)]
#[command(override_usage = USAGE)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    modes: modes::ModeArgs,
}

#[derive(Subcommand)]
enum Command {
    /// Tests a compiler or a driver on many variants, and writes minimal, deduplicated bug reports
    Campaign(Box<campaign::CampaignArgs>),
    /// Merges the folders of campaigns into one report
    Report(report::ReportArgs),
    /// Cuts a module down to the few instructions that a test needs
    Reduce(reduce::ReduceArgs),
    /// Runs a campaign's findings or a regression suite again, and says which are fixed
    Retest(Box<retest::RetestArgs>),
    /// Writes each finding as a small text file, for a regression suite
    Export(suite::ExportArgs),
    /// Makes up shaders whose results are known exactly
    Generate(generate::GenerateArgs),
    /// Lists the steps of a sequence in plain words
    Explain(explain::ExplainArgs),

    /// Runs a shader and prints a digest of its results, or has a driver compile it
    Run(running::run::Args),
    /// Runs two shaders on the inputs of the first, and says whether they compute the same
    Compare(running::compare::Args),
    /// Writes the .facts file for the uniform values that `run` uses
    Facts(running::facts::Args),
    /// Lists the Vulkan devices
    Devices(running::DriverArgs),
    /// Prints a completion script for a shell
    Completions(manual::CompletionsArgs),
    /// Prints the man page
    Man(manual::ManArgs),
    #[command(name = crate::vulkan::CHILD_COMMAND, hide = true)]
    VulkanChild,
    #[command(name = crate::system::janitor::COMMAND, hide = true)]
    Janitor,
}

impl Cli {
    fn run(self) -> Result<ExitCode> {
        let Some(command) = self.command else {
            return self.modes.run().map(|()| ExitCode::SUCCESS);
        };
        match command {
            Command::Campaign(args) => args.run(),
            Command::Report(args) => args.run(),
            Command::Retest(args) => args.run(),
            Command::Export(args) => args.run(),
            Command::Completions(args) => args.run().map(|()| ExitCode::SUCCESS),
            Command::Man(args) => args.run().map(|()| ExitCode::SUCCESS),
            Command::Reduce(args) => args.run().map(|()| ExitCode::SUCCESS),
            Command::Generate(args) => args.run().map(|()| ExitCode::SUCCESS),
            Command::Explain(args) => args.run().map(|()| ExitCode::SUCCESS),

            Command::Run(args) => args.run(),
            Command::Compare(args) => args.run(),
            Command::Facts(args) => args.run(),
            Command::Devices(args) => running::devices::run(&args),
            Command::VulkanChild => crate::vulkan::serve(),
            Command::Janitor => {
                crate::system::janitor::serve();
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}

/// Runs the program with the process's arguments. Every failure, usage included, is status 1.
pub fn main() -> ExitCode {
    crate::system::os::keep_freed_memory();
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
