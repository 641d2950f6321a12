//! Keeping a module defined, so that a wrong result stays the compiler's fault.
//!
//! Inputs follow from a module's interface, which edits change. So each candidate runs on inputs of
//! its own: those that `run` would give it.

use anyhow::{Context as _, Result, bail};
use rustc_hash::FxHashMap;

use crate::interpreter::{self, Seen};
use crate::ir::{Id, Module};
use crate::proto::FactSequence;
use crate::scene::{Inputs, Outcome, Settings};

/// A candidate that takes this many times the input's steps, and a few more, is taken for endless.
const SLOWDOWN: u64 = 4;
const SPARE_STEPS: u64 = 10_000;

pub(super) struct Definedness<'a> {
    facts: &'a FactSequence,
    settings: &'a Settings,
    step_limit: u64,
    /// A result that may hold anything can differ without a bug, so none may be added.
    open_results: usize,
    /// Whether the input itself has an index, a divisor or the like that the interpreter cannot pin.
    is_doubtful: bool,
}

impl<'a> Definedness<'a> {
    /// Fails unless the input is defined.
    pub(super) fn new(
        input: &Module,
        facts: &'a FactSequence,
        settings: &'a Settings,
    ) -> Result<Self> {
        let inputs = Inputs::derive(input, facts, settings).context("the input cannot be run")?;
        let output = match interpreter::interpret(input, &inputs) {
            Outcome::Finished(output) => output,
            Outcome::Undefined(undefined) => {
                bail!("the input is not defined: {}", undefined.message)
            }
            Outcome::Unsupported(reason) => bail!("the interpreter cannot run the input: {reason}"),
            _ => bail!("the interpreter cannot run the input"),
        };
        let step_limit = output.steps.saturating_mul(SLOWDOWN).saturating_add(SPARE_STEPS);
        Ok(Self {
            facts,
            settings,
            step_limit,
            open_results: output.open_count(),
            is_doubtful: output.may_be_undefined(),
        })
    }

    pub(super) fn holds_for(&self, module: &Module) -> bool {
        let run = |inputs| interpreter::interpret_within(module, &inputs, self.step_limit);
        let outcome = Inputs::derive(module, self.facts, self.settings).map(run);
        let Ok(Outcome::Finished(output)) = outcome else { return false };
        output.open_count() <= self.open_results && (self.is_doubtful || !output.may_be_undefined())
    }

    pub(super) fn observe(&self, module: &Module) -> FxHashMap<Id, Seen> {
        let inputs = Inputs::derive(module, self.facts, self.settings);
        inputs
            .map(|inputs| interpreter::observe(module, &inputs, self.step_limit))
            .unwrap_or_default()
    }
}
