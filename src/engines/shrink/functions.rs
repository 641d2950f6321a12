//! Shrinking inside the steps that add a function: the reducer edits a sketch of the function, and
//! each result is recorded as a step again.

use rustc_hash::FxHashSet;

use super::candidate::{Candidate, Fate, State, Step};
use super::judge::Judge;
use crate::engines::reduce::{Sketch, reduce_function};
use crate::engines::verdicts::Halt;
use crate::ir::opcodes::is_simple;
use crate::ir::{Function, Module, Op, Owner, Section};
use crate::proto::transformation::Transformation as Kind;
use crate::proto::{Transformation, TransformationAddComputedConstant, TransformationAddFunction};
use crate::shader::Shader;
use crate::transformations::messages;

/// Returns whether any function became smaller.
pub(super) fn shrink_bodies(judge: &mut Judge) -> Result<bool, Halt> {
    let mut changed = false;
    // Callers come later, and a callee may go altogether once its calls have.
    for index in (0..judge.best().len()).rev() {
        if let Some(candidate) = Site::new(judge, index).and_then(|site| site.as_dead_code()) {
            changed |= judge.offer(candidate, std::iter::empty())?;
        }
        let Some(site) = Site::new(judge, index) else { continue };
        let sketch = Sketch {
            module: site.sketch.clone(),
            // A computed constant runs too, but its claim is worked out again for each edit.
            may_run: matches!(&site.message, Kind::AddFunction(message) if message.is_livesafe),
            is_costly: &|constant| site.shader.module().def(constant).is_none(),
        };
        let mut offer = |_: &Module, candidate, upcoming: &mut dyn Iterator<Item = Candidate>| {
            judge.offer(candidate, upcoming)
        };
        changed |= reduce_function(sketch, &|edited| site.record(edited), &mut offer)?;
    }
    Ok(changed)
}

/// A step that adds a function, in its sequence.
struct Site<'a> {
    shader: &'a Shader,
    steps: Vec<Step>,
    index: usize,
    message: Kind,
    before: State,
    /// The function as the message has it, with what it uses and a constant of each type.
    sketch: Module,
    function: Function,
}

impl<'a> Site<'a> {
    fn new(judge: &Judge<'a, '_>, index: usize) -> Option<Self> {
        let (shader, steps) = (judge.shader, judge.best());
        let message = steps.get(index)?.message.transformation.as_ref()?;
        let instructions = match message {
            Kind::AddFunction(message) => &message.instruction,
            Kind::AddComputedConstant(message) => &message.instruction,
            _ => return None,
        };
        let mut before = State::new(shader, steps);
        steps[..index].iter().for_each(|step| _ = before.apply(step));
        let (module, mut types) = (before.module(), FxHashSet::default());
        let constants =
            module.section(Section::Globals).filter(|&inst| module.op(inst).is_constant());
        let firsts = constants.filter(|&inst| types.insert(module.ty(inst)));
        let mut sketch = module.blank();
        sketch.import(module, firsts.map(|inst| module.id(inst)));
        let function = messages::sketch_function(&mut sketch, module, instructions)?;
        let (steps, message) = (steps.to_vec(), message.clone());
        Some(Self { shader, steps, index, message, before, sketch, function })
    }

    /// A function that only dead code calls needs no loop limiters and no clamps.
    fn as_dead_code(&self) -> Option<Candidate> {
        let Kind::AddFunction(message) = &self.message else { return None };
        let instruction = message.is_livesafe.then(|| message.instruction.clone())?;
        self.replay_with(
            TransformationAddFunction { instruction, ..Default::default() }.into(),
            true,
        )
    }

    /// The sequence with the function of an edited sketch. `None` if a step no longer applies.
    fn record(&self, edited: &Module) -> Option<Candidate> {
        let instruction = messages::function(edited, self.function)?;
        match self.message.clone() {
            Kind::AddFunction(message) => {
                self.record_function(TransformationAddFunction { instruction, ..message }, edited)
            }
            Kind::AddComputedConstant(message) => {
                let message = TransformationAddComputedConstant { instruction, ..message };
                self.replay_with(message.with_true_claim(self.before.module())?.into(), false)
            }
            _ => None,
        }
    }

    fn record_function(
        &self,
        mut message: TransformationAddFunction,
        edited: &Module,
    ) -> Option<Candidate> {
        message.loop_limiter_info.retain(|it| edited.def(it.loop_header_id).is_some());
        message.access_chain_clamping_info.retain(|it| edited.def(it.access_chain_id).is_some());
        // An old hazard could hide new undefined behaviour of the same sort.
        let keeps_hazard = !message.is_livesafe || self.lacks_only_unused_values(edited);
        self.replay_with(message.into(), keeps_hazard)
    }

    /// Whether what is left of the function runs as it did.
    fn lacks_only_unused_values(&self, edited: &Module) -> bool {
        let sketch = &self.sketch;
        sketch.body(self.function).all(|inst| match (edited.owner(inst), sketch.op(inst)) {
            (Owner::Removed, op) => {
                is_simple(op) || matches!(op, Op::Load | Op::Phi | Op::Variable)
            }
            _ => edited.args(inst) == sketch.args(inst),
        })
    }

    fn replay_with(&self, message: Transformation, keeps_hazard: bool) -> Option<Candidate> {
        let mut steps = self.steps.clone();
        let step = &mut steps[self.index];
        let hazard = step.hazard.filter(|_| keeps_hazard);
        *step = Step::new(message, step.origin, hazard).with_role(step.role);
        let mut state = self.before.clone();
        let all_apply = steps[self.index..].iter().all(|s| state.apply(s) == Fate::Applied);
        let candidate = all_apply.then(|| Candidate::adopt(self.shader, steps, state))?;
        (candidate.steps.len() == self.steps.len()).then_some(candidate)
    }
}
