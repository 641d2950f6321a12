//! `spirv-fuzz facts`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::{InputArgs, Subject, has_extension};
use crate::cli::console;
use crate::system::variant_files::Writer;
use crate::system::{files, messages};

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// A compute, fragment or vertex shader; the values in a .facts file beside it are kept
    module: PathBuf,
    /// Where to write, or - for standard output [default: the .facts file beside MODULE]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    inputs: InputArgs,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let inputs = Subject::load(&self.module, None)?.inputs(&self.inputs.settings())?;
        let json = messages::to_json(inputs.facts())?;
        let beside = match files::is_standard_stream(&self.module) {
            true => self.module.clone(),
            false => messages::facts_path(&self.module),
        };
        let path = self.output.as_ref().unwrap_or(&beside);
        if files::is_standard_stream(path) {
            return console::print(&String::from_utf8(json)?).map(|()| ExitCode::SUCCESS);
        }
        ensure!(!has_extension(path, "spv"), "the output '{}' names a module", path.display());
        let mut writer = Writer::default();
        writer.protect(&self.module);
        writer.protect(&beside);
        if let Some(kept) = writer.write(path, &json)? {
            console::note(format_args!(
                "kept the old '{}' as '{}'",
                kept.from.display(),
                kept.to.display()
            ));
        }
        let count = console::counted(inputs.facts().fact.len(), "fact");
        console::note(format_args!("wrote {count} to '{}'", path.display()));
        Ok(ExitCode::SUCCESS)
    }
}
