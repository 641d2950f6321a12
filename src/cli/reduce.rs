//! `reduce`: cutting a module down, with a user's command as the test.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context as _, Result};

use super::console::{self, counted};
use super::input::Input;
use super::output::Output;
use super::running::InputArgs;
use super::user_test::TestArgs;
use super::validation::ValidatorArgs;
use crate::ReduceOptions;
use crate::engines::reduce::{Hooks, reduce_with_hooks};
use crate::engines::verdicts::Predicate;
use crate::ir::{Module, Section};
use crate::proto::{FactSequence, fact};
use crate::system::companions::SideFiles;
use crate::system::interrupt;
use crate::system::validator::Validator;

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
        let input = Input::load(&self.input, None)?;
        let output = Output::new(&self.output, &input, false);
        let binary = &input.shader.to_bytes();
        let validator = self.validator.validator().map(|it| strictest_that_passes(&it, binary));
        let validator = (validator.transpose())
            .with_context(|| format!("'{}' did not pass validation", self.input.display()))?;
        // The input is the largest module, and has passed already.
        let is_valid = validator.map(|validator| {
            move |module: &[u8]| Ok(module == binary || validator.objection(module)?.is_none())
        });

        let options = ReduceOptions {
            jobs: self.jobs,
            step_limit: self.testing.step_limit(),
            keep_defined: self.keep_defined,
            facts: if self.keep_defined { uniform_facts(&input) } else { FactSequence::default() },
            settings: self.inputs.settings_to_run(input.shader.module(), &input.provision),
        };
        let test = self.testing.test(command);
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
        let module = Module::from_bytes(&reduced.module)?;
        if !output.is_file() {
            save(&output, &module, &options)?;
        }

        if let Some(limit) = options.step_limit.filter(|_| !reduced.is_complete) {
            console::warning(format_args!(
                "the step limit {limit} was reached; reduce the output to carry on"
            ));
        }
        if is_empty(&module) {
            console::warning("the test holds for a shader that does nothing; is it too lax?");
        }
        let start = counted(input.shader.module().all_insts().len(), "instruction");
        let (end, calls) = (module.all_insts().len(), test.finish());
        console::note(format_args!("reduced {start} to {end} in {calls}"));
        Ok(())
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
