//! `spirv-fuzz generate`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use super::{console, output, values};
use crate::system::variant_files::Writer;
use crate::system::{files, messages};
use crate::{GenerateOptions, OptionalCapability, Stage, generate};

#[derive(clap::Args)]
pub(super) struct GenerateArgs {
    /// The module to write, or - for standard output; with --count, a folder
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The seed of the program, or of the first [default: drawn from the system, and printed]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    /// Writes this many, as program.SEED.spv
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    count: Option<u32>,
    /// About how many instructions compute something; storing their results takes as many again
    #[arg(long, value_name = "N", default_value_t = GenerateOptions::default().size)]
    #[arg(value_parser = values::program_size())]
    size: u32,
    /// From 1.0 to 1.6 [default: each program draws one]
    #[arg(long, value_name = "VERSION", value_parser = parse_version)]
    spirv_version: Option<u32>,
    /// Only the first three have known results [default: mostly compute]
    #[arg(long, value_enum)]
    stage: Option<Stage>,
    /// The optional capabilities that a program may use; with no list, none [default: all]
    #[arg(long, value_name = "LIST", value_enum, value_delimiter = ',', num_args = 0..=1)]
    capabilities: Option<Vec<OptionalCapability>>,
    /// Draw from every stage and feature, though results may then be unknown, and a module beyond plain Vulkan
    #[arg(long)]
    all_features: bool,
    /// Features that every program has, such as storage-image or linkage
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    with: Vec<String>,
    /// Features, stages, capabilities and operations that no program has, such as vertex or OpDot
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    without: Vec<String>,
}

fn parse_version(text: &str) -> Result<u32, &'static str> {
    let minor = text.strip_prefix("1.").and_then(|minor| minor.parse().ok());
    minor.filter(|&minor| minor <= 6).ok_or("expected a version from 1.0 to 1.6")
}

impl GenerateArgs {
    pub(super) fn run(self) -> Result<()> {
        let defaults = GenerateOptions::default();
        let capabilities = self.capabilities.unwrap_or(defaults.capabilities.clone());
        let options = GenerateOptions {
            size: self.size,
            minor_version: self.spirv_version,
            stage: self.stage,
            capabilities,
            all_features: self.all_features,
            with: self.with,
            without: self.without,
            ..defaults
        };
        let extra = self.count.map_or(0, |count| count - 1);
        let first = self.seed.map_or_else(|| super::fuzz::draw_seed(u32::MAX - extra), Ok)?;
        let last = first.checked_add(extra).context("--seed plus --count is beyond 32 bits")?;
        let Some(count) = self.count else {
            return save(&self.output, &generate(first, &options)?);
        };

        ensure!(
            !files::is_standard_stream(&self.output),
            "with --count, the output must be a folder"
        );
        std::fs::create_dir_all(&self.output)
            .with_context(|| format!("cannot create '{}'", self.output.display()))?;
        for seed in first..=last {
            save(&self.output.join(format!("program.{seed}.spv")), &generate(seed, &options)?)?;
        }
        console::note(format_args!(
            "wrote {} to '{}'",
            console::counted(count as usize, "program"),
            self.output.display()
        ));
        Ok(())
    }
}

fn save(path: &Path, module: &[u8]) -> Result<()> {
    output::report(Writer::default().write(path, module)?);
    // Facts of another shader would give the uniforms other values.
    let facts = messages::facts_path(path);
    if !files::is_standard_stream(path) && facts.exists() {
        console::warning(format_args!(
            "'{}' is not this program's, and may change its inputs",
            facts.display()
        ));
    }
    Ok(())
}
