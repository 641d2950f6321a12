//! `reduce`: cutting a module down, with a user's command as the test.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};

use super::console::{self, counted};
use super::input::{Input, not_valid};
use super::output::{self, Output};
use super::running::InputArgs;
use super::user_test::{Test, TestArgs};
use super::validation::ValidatorArgs;
use crate::engines::reduce::invalid::{instructions, reduce_invalid};
use crate::engines::reduce::{Hooks, reduce_with_hooks};
use crate::engines::verdicts::Predicate;
use crate::ir::{Module, Section};
use crate::proto::{FactSequence, fact};
use crate::system::companions::SideFiles;
use crate::system::validator::Validator;
use crate::system::variant_files::Writer;
use crate::system::{interrupt, module_file};
use crate::{ReduceOptions, Reduced, Shader};

const HOW_TO_GO_ON: &str = "with --skip-validation, an invalid module is reduced too";

#[derive(clap::Args)]
pub(super) struct ReduceArgs {
    /// The module, as a binary, hexadecimal, assembly or GLSL; `-` is standard input
    input: PathBuf,
    /// The test: it gets a module as its last argument, and exits 0 if that is interesting
    test: Vec<OsString>,
    /// Where the result goes, as assembly text if the name ends in .spvasm; `-` is standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// How many tests to run at once
    #[arg(short, long, value_name = "J", default_value = "1")]
    jobs: NonZeroUsize,
    /// For a wrong result: show the test only modules that the interpreter finds defined
    #[arg(long)]
    keep_defined: bool,
    #[command(flatten, next_help_heading = "The inputs for --keep-defined")]
    inputs: InputArgs,
    #[command(flatten)]
    testing: TestArgs,
    #[command(flatten)]
    validator: ValidatorArgs,
}

impl ReduceArgs {
    pub(super) fn run(&self) -> Result<()> {
        let command =
            self.test.split_first().context("reduce needs a test: add `-- COMMAND [ARGS]`")?;
        Output::check_name(&self.output)?;
        let bytes = module_file::read(&self.input)?;
        let test = self.testing.test(command);
        let (reduced, start) = match Shader::load(&bytes) {
            Ok(shader) => {
                let input = Input::of(&self.input, shader, None)?;
                (self.reduce_valid(&input, &test)?, instructions(&input.shader.to_bytes()).len())
            }
            Err(_) if self.validator.skip_validation && !bytes.is_empty() => {
                (self.reduce_invalid(&bytes, &test)?, instructions(&bytes).len())
            }
            Err(error) if bytes.is_empty() => return Err(error.context(not_valid(&self.input))),
            Err(error) => bail!("{}: {error:#}\n{HOW_TO_GO_ON}", not_valid(&self.input)),
        };

        if let Some(limit) = self.testing.step_limit().filter(|_| !reduced.is_complete) {
            console::warning(format_args!(
                "the step limit {limit} was reached; reduce the output to carry on"
            ));
        }
        if Module::from_bytes(&reduced.module).is_ok_and(|module| is_empty(&module)) {
            console::warning("the test holds for a shader that does nothing; is it too lax?");
        }
        let start = counted(start, "instruction");
        let (end, calls) = (instructions(&reduced.module).len(), test.finish());
        console::note(format_args!("reduced {start} to {end} in {calls}"));
        Ok(())
    }

    fn options(&self) -> ReduceOptions {
        let (jobs, keep_defined) = (self.jobs, self.keep_defined);
        let step_limit = self.testing.step_limit();
        ReduceOptions { jobs, step_limit, keep_defined, ..ReduceOptions::default() }
    }

    fn reduce_invalid(&self, input: &[u8], test: &Test) -> Result<Reduced> {
        let (writer, is_file) = (Writer::default(), output::is_file(&self.output));
        let save = |module: &[u8]| writer.write_module(&self.output, module).map(output::report);
        let is_interesting = |module: &[u8]| test.is_interesting(module, &SideFiles::default());
        let mut on_best = |best: &[u8]| {
            test.show_best(counted(instructions(best).len(), "instruction"));
            if is_file { interrupt::uninterrupted(|| save(best)) } else { Ok(()) }
        };
        let reduced = reduce_invalid(input, &self.options(), &is_interesting, &mut on_best)
            .map_err(|error| test.explain(error))?;
        if !is_file {
            save(&reduced.module)?;
        }
        Ok(reduced)
    }

    fn reduce_valid(&self, input: &Input, test: &Test) -> Result<Reduced> {
        let output = Output::new(&self.output, input, false);
        let binary = &input.shader.to_bytes();
        let validator = self.validator.validator().map(|it| strictest_that_passes(&it, binary));
        let validator = (validator.transpose())
            .with_context(|| format!("'{}' did not pass validation", self.input.display()))?;
        // The input is the largest module, and has passed already.
        let is_valid = validator.map(|validator| {
            move |module: &[u8]| Ok(module == binary || validator.objection(module)?.is_none())
        });

        let options = ReduceOptions {
            facts: if self.keep_defined { uniform_facts(input) } else { FactSequence::default() },
            settings: self.inputs.settings_to_run(input.shader.module(), &input.provision),
            ..self.options()
        };
        let hooks = Hooks {
            is_interesting: &|module| {
                test.is_interesting(module, &side_files(module, &options)?.unwrap_or_default())
            },
            is_valid: is_valid.as_ref().map(|is_valid| is_valid as Predicate),
            on_best: &mut |best| {
                test.show_best(counted(best.all_insts().len(), "instruction"));
                match output.is_file() {
                    true => interrupt::uninterrupted(|| save(&output, best, &options)),
                    false => Ok(()),
                }
            },
        };
        let reduced = reduce_with_hooks(&input.shader, &options, hooks)
            .map_err(|error| test.explain(error))?;
        if !output.is_file() {
            save(&output, &Module::from_bytes(&reduced.module)?, &options)?;
        }
        Ok(reduced)
    }
}

/// Holds candidates to the strictest rules that the input meets.
fn strictest_that_passes(validator: &Validator, input: &[u8]) -> Result<Validator> {
    let rules = validator.strictest_rules(input)?.map_err(|it| validator.refusal(&it))?;
    Ok(validator.under(rules, input))
}

/// The other facts name ids, and would not hold for long.
fn uniform_facts(input: &Input) -> FactSequence {
    let given = input.companions.facts.iter().flat_map(|file| &file.facts.fact);
    let uniform = given.filter(|it| matches!(it.fact, Some(fact::Fact::ConstantUniformFact(_))));
    FactSequence { fact: uniform.cloned().collect() }
}

/// What must lie beside a module for `run` to give it the inputs on which it was found defined.
fn side_files(module: &[u8], options: &ReduceOptions) -> Result<Option<SideFiles>> {
    let make = || SideFiles::of(&Module::from_bytes(module)?, &options.facts, &options.settings);
    options.keep_defined.then(make).transpose()
}

fn save(output: &Output, module: &Module, options: &ReduceOptions) -> Result<()> {
    let binary = module.to_bytes();
    output.save_with(&binary, side_files(&binary, options)?.as_ref())
}

/// Whether it declares only an entry point's two types, and that returns at once.
fn is_empty(module: &Module) -> bool {
    module.section(Section::Globals).count() == 2
        && matches!(module.functions(), &[main] if module.body(main).count() == 1)
}
