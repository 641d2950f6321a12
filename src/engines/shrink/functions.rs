//! Shrinking inside the steps that add a function.

use rustc_hash::FxHashMap;

use super::candidate::{Candidate, Fate, State, Step};
use super::function_body::{self, Cut};
use super::judge::Judge;
use crate::engines::verdicts::Halt;
use crate::ir::opcodes::is_terminator;
use crate::ir::{Id, Op, Section};
use crate::proto::transformation::Transformation as Kind;
use crate::proto::{Instruction, TransformationAddFunction};
use crate::shader::Shader;

/// Returns whether any function became smaller.
pub(super) fn shrink_bodies(judge: &mut Judge) -> Result<bool, Halt> {
    let mut changed = false;
    // Callers come later, and a callee may go altogether once its calls have.
    for index in (0..judge.best().len()).rev() {
        if let Some(candidate) = Site::new(judge, index).and_then(|site| site.as_dead_code()) {
            changed |= judge.offer(candidate, std::iter::empty())?;
        }
        let rounds: [fn(&Site) -> Vec<Cut>; 4] = [
            |site| function_body::jumps(&site.function.instruction),
            |site| function_body::deletions(&site.function.instruction),
            |site| site.shortcuts(),
            |site| function_body::joins(&site.function.instruction),
        ];
        for cuts in rounds {
            if let Some(site) = Site::new(judge, index) {
                changed |= make_cuts(judge, &site, cuts(&site))?;
            }
        }
    }
    Ok(changed)
}

/// Tries all the cuts at once, and on failure each half.
fn make_cuts(judge: &mut Judge, site: &Site, cuts: Vec<Cut>) -> Result<bool, Halt> {
    let mut trials = Trials { site, made: Vec::new(), pending: vec![cuts] };
    let mut changed = false;
    loop {
        let mut on_failure = trials.clone();
        let Some((cuts, candidate)) = on_failure.next() else { return Ok(changed) };
        if judge.offer(candidate, on_failure.clone().map(|trial| trial.1))? {
            changed = true;
            on_failure.pending.truncate(on_failure.pending.len() - halves(&cuts).len());
            on_failure.made.extend(cuts);
        }
        trials = on_failure;
    }
}

fn halves(cuts: &[Cut]) -> Vec<Vec<Cut>> {
    let (first, second) = cuts.split_at(cuts.len() / 2);
    if first.is_empty() { Vec::new() } else { vec![second.to_vec(), first.to_vec()] }
}

/// The sets of cuts to try, in order, for as long as each fails.
#[derive(Clone)]
struct Trials<'a> {
    site: &'a Site<'a>,
    made: Vec<Cut>,
    pending: Vec<Vec<Cut>>,
}

impl Iterator for Trials<'_> {
    type Item = (Vec<Cut>, Candidate);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            // Replay sorts out the cuts that break a step, so that they cost no test.
            let (mut legal, mut candidate) = (self.made.clone(), None);
            let mut unsorted = vec![self.pending.pop()?];
            while let Some(cuts) = unsorted.pop() {
                match self.site.cut(&[&legal[..], &cuts].concat()) {
                    Some(replayed) => (candidate, _) = (Some(replayed), legal.extend(cuts)),
                    None => unsorted.extend(halves(&cuts)),
                }
            }
            if let Some(candidate) = candidate {
                let cuts = legal.split_off(self.made.len());
                self.pending.extend(halves(&cuts));
                return Some((cuts, candidate));
            }
        }
    }
}

/// An AddFunction step in its sequence.
struct Site<'a> {
    shader: &'a Shader,
    steps: Vec<Step>,
    index: usize,
    function: TransformationAddFunction,
    before: State,
    /// For each type, a value that the whole function may use: a constant, or else a parameter.
    stand_ins: FxHashMap<Id, Id>,
}

impl<'a> Site<'a> {
    fn new(judge: &Judge<'a, '_>, index: usize) -> Option<Self> {
        let (shader, steps) = (judge.shader, judge.best());
        let Some(Kind::AddFunction(function)) = &steps.get(index)?.message.transformation else {
            return None;
        };
        let mut before = State::new(shader, steps);
        steps[..index].iter().for_each(|step| _ = before.apply(step));
        let module = before.module();
        let mut stand_ins = FxHashMap::default();
        for inst in module.section(Section::Globals).filter(|&inst| module.op(inst).is_constant()) {
            stand_ins.entry(module.ty(inst)).or_insert(module.id(inst));
        }
        let is_parameter = |inst: &&Instruction| inst.opcode == Op::FunctionParameter as u32;
        for parameter in function.instruction.iter().filter(is_parameter) {
            stand_ins.entry(parameter.result_type_id).or_insert(parameter.result_id);
        }
        let (steps, function) = (steps.to_vec(), function.clone());
        Some(Self { shader, steps, index, function, before, stand_ins })
    }

    /// A function that only dead code calls needs no loop limiters and no clamps.
    fn as_dead_code(&self) -> Option<Candidate> {
        let instruction = self.function.is_livesafe.then(|| self.function.instruction.clone())?;
        self.replay_with(TransformationAddFunction { instruction, ..Default::default() }, true)
    }

    /// Only dead code may compute with other values than it did.
    fn shortcuts(&self) -> Vec<Cut> {
        if self.function.is_livesafe {
            return Vec::new();
        }
        let (module, original) = (self.before.module(), self.shader.module());
        // A constant that the original has costs no step.
        let plainer = |id| {
            let is_added = module.op_of(id).is_constant() && original.def(id).is_none();
            self.stand_ins
                .get(&module.type_of(id))
                .copied()
                .filter(|&first| is_added && first != id)
        };
        function_body::shortcuts(&self.function.instruction, plainer)
    }

    /// `None` if the cuts change nothing, or if a step no longer applies.
    fn cut(&self, cuts: &[Cut]) -> Option<Candidate> {
        let (old, may_run) = (&self.function.instruction, self.function.is_livesafe);
        // In code that runs, an arbitrary value must not become a divisor, a shift or an index.
        let stand_in = |user: Op, ty: Id| {
            self.stand_ins.get(&ty).copied().filter(|_| !may_run || is_terminator(user))
        };
        let instruction = function_body::apply(old, cuts, stand_in).filter(|new| new != old)?;
        // An old hazard could hide new undefined behaviour of the same sort.
        let keeps_hazard = !may_run || function_body::lacks_only_unused_values(old, &instruction);
        let defines = |id| instruction.iter().any(|inst| inst.result_id == id);
        let limiters = self.function.loop_limiter_info.iter();
        let clamps = self.function.access_chain_clamping_info.iter();
        let function = TransformationAddFunction {
            loop_limiter_info: limiters.filter(|it| defines(it.loop_header_id)).cloned().collect(),
            access_chain_clamping_info: clamps
                .filter(|it| defines(it.access_chain_id))
                .cloned()
                .collect(),
            instruction,
            ..self.function
        };
        self.replay_with(function, keeps_hazard)
    }

    fn replay_with(
        &self,
        function: TransformationAddFunction,
        keeps_hazard: bool,
    ) -> Option<Candidate> {
        let mut steps = self.steps.clone();
        let step = &mut steps[self.index];
        let hazard = step.hazard.filter(|_| keeps_hazard);
        *step = Step::new(function.into(), step.origin, hazard).with_role(step.role);
        let mut state = self.before.clone();
        let all_apply = steps[self.index..].iter().all(|s| state.apply(s) == Fate::Applied);
        let candidate = all_apply.then(|| Candidate::adopt(self.shader, steps, state))?;
        (candidate.steps.len() == self.steps.len()).then_some(candidate)
    }
}
