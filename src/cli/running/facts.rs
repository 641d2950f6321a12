//! `spirv-fuzz facts`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::{InputArgs, Subject};
use crate::cli::{console, output};
use crate::system::module_file::Form;
use crate::system::variant_files::Writer;
use crate::system::{files, messages};

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// A compute, fragment or vertex shader; the values in the facts, job or scene file beside it are kept
    module: PathBuf,
    /// Where to write, or - for standard output [default: the .facts file beside MODULE]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    inputs: InputArgs,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let inputs = Subject::load(&self.module, None)?.inputs(&self.inputs)?;
        if let unstated @ 1.. = inputs.fact_review().unstated {
            let stated = inputs.facts().fact.len();
            console::warning(format_args!(
                "stopped at {stated} facts, and left {unstated} values out"
            ));
        }
        let json = messages::to_json(inputs.facts())?;
        let beside = match files::is_standard_stream(&self.module) {
            true => self.module.clone(),
            false => messages::facts_path(&self.module),
        };
        let path = self.output.as_ref().unwrap_or(&beside);
        if files::is_standard_stream(path) {
            return console::print(&String::from_utf8(json)?).map(|()| ExitCode::SUCCESS);
        }
        ensure!(Form::of(path).is_none(), "the output '{}' names a module", path.display());
        output::report(Writer::default().write(path, &json)?);
        let count = console::counted(inputs.facts().fact.len(), "fact");
        console::note(format_args!("wrote {count} to '{}'", path.display()));
        Ok(ExitCode::SUCCESS)
    }
}
