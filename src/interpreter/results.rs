//! Repeats a run until what it takes for sure is sure, and reads its results.

use anyhow::Context as _;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lower::lower;
use super::memory::memory_of;
use super::program::Program;
use super::run::{Halt, Run, invocation_name, source};
use super::{Offence, Seen};
use crate::ir::{ExecutionModel, Id, Module};
use crate::scene::setup::Work;
use crate::scene::{Allowed, Inputs, Output, Place, Undefined};
use crate::semantics::{Risks, Value};

/// Each run may find reads that contend, and the next then takes other paths.
const MAX_RUNS: usize = 4;

pub(super) struct Job<'a> {
    module: &'a Module,
    inputs: &'a Inputs,
    step_limit: u64,
}

pub(super) struct Results<'a> {
    pub output: Output,
    /// Undefined behaviour that the plain values lead to, though other allowed values may not.
    pub cut_short: Option<Undefined>,
    program: Program<'a>,
    inputs: &'a Inputs,
}

impl<'a> Job<'a> {
    pub fn new(module: &'a Module, inputs: &'a Inputs, step_limit: u64) -> Self {
        Self { module, inputs, step_limit }
    }

    fn program(&self, is_observed: bool) -> anyhow::Result<Program<'a>> {
        let scene = &self.inputs.scene;
        let model = match scene.work {
            Work::Dispatch { .. } => ExecutionModel::GLCompute,
            Work::Draw(_) => ExecutionModel::Fragment,
            Work::Vertices { .. } => ExecutionModel::Vertex,
        };
        let mut entry_points = self.module.entry_points().iter();
        let entry_point =
            entry_points.find(|it| it.name == scene.entry_point && it.model == Some(model));
        let entry_point = entry_point
            .with_context(|| format!("it has no entry point named {:?}", scene.entry_point))?;
        let mut program = lower(self.module, entry_point, scene, is_observed)?;
        // We do not ask `Coherent` of an older original, so its upgrade may lack what follows from that.
        program.follows_memory_model &= self.inputs.has_memory_model;
        Ok(program)
    }

    pub fn run(&self) -> Result<Results<'a>, Halt> {
        let program = self.program(false)?;
        let run = self.settle(&program, false)?;
        let (mut output, has_met_choice) = (self.read(&run), run.has_met_choice.get());
        let cut_short = if run.lacks_plain_values { None } else { run.cut_short.clone() };
        drop(run);
        if has_met_choice {
            let anywhere = self.settle(&program, true).ok().map(|run| self.read(&run));
            output.mark_chosen(anywhere.as_ref());
        }
        Ok(Results { output, cut_short: cut_short.map(|it| *it), program, inputs: self.inputs })
    }

    pub fn observe(&self) -> anyhow::Result<FxHashMap<Id, Seen>> {
        let program = self.program(true)?;
        let mut run = Run::new(&program, &self.inputs.scene, self.step_limit);
        _ = run.complete();
        Ok(run.seen)
    }

    pub fn audit(&self) -> anyhow::Result<(Vec<Offence>, Option<Output>)> {
        let program = self.program(false)?;
        let mut run = Run::new(&program, &self.inputs.scene, self.step_limit);
        run.offences = Some(Vec::new());
        let has_ended = run.complete().is_ok();
        let offences = run.offences.take().unwrap_or_default();
        let output = match has_ended && offences.is_empty() {
            true if run.contended.is_empty() && !run.has_met_choice.get() => Some(self.read(&run)),
            true => self.run().ok().map(|results| results.output),
            false => None,
        };
        Ok((offences, output))
    }

    /// The last run, which has ended.
    fn settle<'p>(&'p self, program: &'p Program, assumes_nothing: bool) -> Result<Run<'p>, Halt> {
        let mut contended = FxHashSet::default();
        let mut runs = 0;
        loop {
            let known = contended.len();
            let mut run = Run {
                assumes_nothing,
                contended,
                ..Run::new(program, &self.inputs.scene, self.step_limit)
            };
            runs += 1;
            run.is_void = runs == MAX_RUNS;
            let ending = run.complete();
            let is_settled = match ending {
                Ok(()) if run.is_void => true,
                Err(Halt::OutOfSteps) => true,
                _ => run.contended.len() == known,
            };
            if is_settled || runs == MAX_RUNS {
                return ending.map(|()| run);
            }
            contended = run.contended;
        }
    }

    fn read(&self, run: &Run) -> Output {
        let scene = &self.inputs.scene;
        let memories = Vec::from_iter(
            scene.results.iter().map(|&it| &run.memories[memory_of(scene, it) as usize]),
        );
        let mut output =
            self.inputs.output(memories.iter().map(|memory| memory.bytes.clone()).collect());
        output.qualify(|result, offset, number| match memories[result] {
            _ if run.is_void => Value::open(0),
            memory if memory.grid.is_some() => memory.load(offset, number),
            memory => memory.load_typed(offset, number),
        });
        output.steps = self.step_limit.saturating_add_signed(-run.steps_left).max(1);
        output.risks = if run.is_void { Risks::ALL } else { run.risks };
        output.has_plain_values = !run.lacks_plain_values && run.cut_short.is_none();
        output
    }
}

impl Results<'_> {
    /// The first of some places that holds an undefined value.
    pub fn first_undefined(&self, places: impl IntoIterator<Item = Place>) -> Option<Undefined> {
        let (place, origin) =
            places.into_iter().find_map(|place| match self.output.allowed_here(place) {
                Allowed::Undefined(origin) => Some((place, origin)),
                _ => None,
            })?;
        let name =
            |number| format!(" in {}", invocation_name(&self.program, &self.inputs.scene, number));
        let (kind, invocation) =
            (origin.cause.text(), origin.invocation.map(name).unwrap_or_default());
        let message = format!(
            "{kind}{}{invocation}, reaches {}",
            source(&self.program, origin),
            self.output.name(place)
        );
        Some(Undefined { kind, cause: origin.cause, message, output: Some(self.output.clone()) })
    }
}
