//! The flags that choose and configure `spirv-val`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::{console, values};
use crate::system::validator::Validator;

#[derive(clap::Args)]
#[command(next_help_heading = "Validation")]
pub(super) struct ValidatorArgs {
    /// The spirv-val to use [default: the one on PATH]
    #[arg(long, value_name = "PATH")]
    validator: Option<PathBuf>,
    /// The environment for spirv-val, such as vulkan1.1 [default: the module's version; `run`, `compare` and `campaign` take its Vulkan, and so does `reduce` if the input passes]
    #[arg(long, value_name = "ENV")]
    target_env: Option<String>,
    /// How long spirv-val may take for one module [default: 2m]
    #[arg(long, value_name = "TIME", value_parser = values::parse_duration)]
    validator_timeout: Option<Duration>,
    /// Do not run spirv-val; the built-in verifier still checks every module, but `reduce` then takes an invalid one
    #[arg(long)]
    pub skip_validation: bool,
    /// Passed on to spirv-val
    #[arg(long)]
    before_hlsl_legalization: bool,
    /// Passed on to spirv-val
    #[arg(long)]
    relax_block_layout: bool,
    /// Passed on to spirv-val
    #[arg(long)]
    relax_logical_pointer: bool,
    /// Passed on to spirv-val
    #[arg(long)]
    relax_struct_store: bool,
    /// Passed on to spirv-val
    #[arg(long)]
    scalar_block_layout: bool,
    /// Passed on to spirv-val
    #[arg(long)]
    skip_block_layout: bool,
}

impl ValidatorArgs {
    /// `None` only under `--skip-validation`.
    pub(super) fn required(&self) -> Result<Option<Validator>> {
        let validator = self.validator();
        ensure!(
            validator.is_some() || self.skip_validation,
            "a campaign needs spirv-val to rule out false alarms: install SPIRV-Tools, or give \
             --validator or --skip-validation"
        );
        Ok(validator)
    }

    /// `None` under `--skip-validation`, or after a notice that there is no validator.
    pub(super) fn validator(&self) -> Option<Validator> {
        if self.skip_validation {
            return None;
        }
        let found = self.validator.clone().map(Validator::new).or_else(Validator::on_path);
        let Some(mut validator) = found else {
            console::note("spirv-val is not on PATH, so only the built-in verifier checks modules");
            return None;
        };
        let flags = [
            (self.before_hlsl_legalization, "--before-hlsl-legalization"),
            (self.relax_block_layout, "--relax-block-layout"),
            (self.relax_logical_pointer, "--relax-logical-pointer"),
            (self.relax_struct_store, "--relax-struct-store"),
            (self.scalar_block_layout, "--scalar-block-layout"),
            (self.skip_block_layout, "--skip-block-layout"),
        ];
        validator.flags =
            flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1.to_owned()).collect();
        validator.target_env = self.target_env.clone();
        validator.time_limit = self.validator_timeout.unwrap_or(validator.time_limit);
        Some(validator)
    }
}
