//! Rewrites a new function so that it ends quickly and stays in bounds: one counter limits all its
//! loops, its indices are clamped, and it returns where it would abort.

use crate::proto::LoopLimiterInfo;
use crate::transformations::memory::access_chain::Clamp;
use crate::transformations::prelude::*;

/// A loop may call a function that loops, so the work can reach the square of this.
const MAX_ITERATIONS: u32 = 255;

/// The variable that counts iterations, and the constants around it.
struct Counter {
    variable: Id,
    pointer_type: Id,
    zero: Id,
    one: Id,
    limit: Id,
    boolean: Id,
}

/// The edits, by id, so that they apply to the trial module and to the real one alike.
#[derive(Default)]
pub(super) struct Livesafe {
    function: Id,
    counter: Option<Counter>,
    /// Each loop with its back-edge block.
    loops: Vec<(LoopLimiterInfo, Id)>,
    /// A chain, the position of an index, and its clamp.
    clamps: Vec<(Id, usize, Clamp)>,
    /// What an abort returns instead; 0 in a void function.
    returned: Id,
    /// The global ids that the edits use.
    pub needed: Ids,
    pub hazard: Option<Hazard>,
}

fn aborts(op: Op) -> bool {
    matches!(op, Op::Kill | Op::Unreachable)
}

fn is_in_loop(m: &Module, inst: Inst) -> bool {
    m.block_of(inst).is_some_and(|block| m.is_loop_header(block) || m.nesting(block).loop_depth > 0)
}

/// Whether running `function` can call a function with a loop from inside a loop. Each call has its
/// own counter, so every such level multiplies the work.
fn multiplies_loops(m: &Module, function: Function) -> bool {
    let loops = |callee| m.any_executed(m.body(callee), |inst| m.op(inst) == Op::LoopMerge);
    m.any_executed(m.body(function), |inst| {
        m.callee(inst).is_some_and(|callee| is_in_loop(m, inst) && loops(callee))
    })
}

impl Livesafe {
    /// `trial` holds the function as the message gives it.
    pub(super) fn plan(
        cx: &Context,
        step: &AddFunction,
        trial: &Module,
        function: Function,
    ) -> Option<Self> {
        let mut plan = Self { function: trial.function_id(function), ..Self::default() };
        for header in trial.blocks(function).filter(|&block| trial.is_loop_header(block)) {
            if plan.counter.is_none() {
                plan.plan_counter(cx, step)?;
            }
            plan.plan_loop(step, trial, header)?;
        }
        let return_type = trial.return_type(function);
        for inst in trial.body(function) {
            match trial.op(inst) {
                op if aborts(op) && !trial.is_void(return_type) => {
                    plan.returned = step.kill_unreachable_return_value_id;
                    plan.needed.push(plan.returned);
                    // The value may be a global, or one of the function's own.
                    let has_value = |m: &Module| m.value_type(plan.returned) == Some(return_type);
                    require!(has_value(&cx.module) || has_value(trial));
                }
                Op::FunctionCall => {
                    let callee = trial.arg(inst, OpFunctionCall::FUNCTION);
                    require!(cx.facts.has(callee, Mark::LIVESAFE));
                    let is_slow = is_in_loop(trial, inst)
                        && multiplies_loops(&cx.module, cx.module.function(callee)?);
                    plan.flag(Hazard::NotLivesafe.when(is_slow));
                }
                op if is_access_chain(op) => plan.plan_clamps(cx, step, trial, inst)?,
                _ => {}
            }
            plan.flag(Hazard::NotLivesafe.when(!is_harmless(cx, trial, inst)));
        }
        let adds_undef = plan.needed.iter().any(|&id| cx.module.op_of(id) == Op::Undef);
        plan.flag(Hazard::UndefinedValue.when(adds_undef));
        // Without structured control flow, a cycle need not be a loop.
        plan.flag(Hazard::NotLivesafe.when(!trial.has(Capability::Shader)));
        Some(plan)
    }

    fn flag(&mut self, hazard: Option<Hazard>) {
        self.hazard = self.hazard.or(hazard);
    }

    fn plan_counter(&mut self, cx: &Context, step: &AddFunction) -> Option<()> {
        let (m, limit) = (&cx.module, step.loop_limit_constant_id);
        let (uint, boolean) = (m.find_numeric(Numeric::UINT)?, m.find_numeric(Numeric::BOOL)?);
        require!(m.op_of(limit) == Op::Constant && m.numeric_of(limit)?.is_int32());
        require!(step.loop_limiter_variable_id != 0);
        // Stored sequences take the last such type, and the first constants, relevant or not.
        let pointer_type = last_plain_pointer_type(m, StorageClass::Function, uint)?;
        let (zero, one) = (m.find_constant(uint, 0)?, m.find_constant(uint, 1)?);
        let may_change = [zero, one, limit].iter().any(|&id| cx.is_irrelevant(id));
        self.flag(Hazard::IrrelevantOperand.when(may_change));
        self.flag(Hazard::NotLivesafe.when(m.arg_of(limit, OpConstant::LOW_WORD) > MAX_ITERATIONS));
        self.needed.extend([pointer_type, zero, one, limit, boolean]);
        self.counter = Some(Counter {
            variable: step.loop_limiter_variable_id,
            pointer_type,
            zero,
            one,
            limit,
            boolean,
        });
        Some(())
    }

    fn plan_loop(&mut self, step: &AddFunction, trial: &Module, header: Block) -> Option<()> {
        let is_taken = |&latch: &Block| trial.dominates(header, latch);
        // A loop whose back edge is unreachable runs once.
        let Some(latch) = trial.back_edge_block(header).filter(is_taken) else { return Some(()) };
        // The latch gains an edge to the merge block, which must be reachable already.
        let merge = trial.merge_block(trial.loop_merge(header)?)?;
        require!(trial.dominates(header, merge));
        let label = trial.label(header);
        let info = step.loop_limiter_info.iter().find(|info| info.loop_header_id == label)?;
        let is_conditional = trial.terminator_op(latch) == Op::BranchConditional;
        // The step lets one id be 0, but not one that is needed.
        require!(![info.load_id, info.increment_id, info.compare_id].contains(&0));
        require!(!is_conditional || info.logical_op_id != 0);
        if is_conditional {
            // If both targets stay in the loop, no condition can end it.
            self.flag(Hazard::NotLivesafe.when(trial.successors(latch).all(|next| next != merge)));
        } else {
            let values = info.phi_id.get(..trial.phis(merge).count())?;
            require!(values.iter().all(|&id| id < MAX_BOUND));
            self.needed.extend_from_slice(values);
        }
        self.loops.push((info.clone(), trial.label(latch)));
        Some(())
    }

    fn plan_clamps(
        &mut self,
        cx: &Context,
        step: &AddFunction,
        trial: &Module,
        chain: Inst,
    ) -> Option<()> {
        let (id, indices) = (trial.id(chain), trial.chain_indices(chain));
        let info =
            step.access_chain_clamping_info.iter().find(|info| info.access_chain_id == id)?;
        let pairs = &info.compare_and_select_ids;
        require!(pairs.len() == indices.len());
        let (_, mut ty) = trial.pointer_of(trial.arg(chain, OpAccessChain::BASE))?;
        for (position, (&index, pair)) in (OpAccessChain::INDICES..).zip(indices.iter().zip(pairs))
        {
            let count = trial.member_count(ty)?;
            let is_in_range = trial.op_of(index) == Op::Constant
                && trial.arg_of(index, OpConstant::LOW_WORD) < count;
            if !is_in_range {
                require!(pair.first != 0 && pair.second != 0);
                let limit = Clamp::limit(&cx.module, trial.type_of(index), count)?;
                let clamp = Clamp { index, limit, comparison: pair.first, clamped: pair.second };
                self.flag(clamp.hazard(cx));
                self.needed.extend([limit, cx.module.find_numeric(Numeric::BOOL)?]);
                self.clamps.push((id, position, clamp));
            } else {
                // Stored sequences judge a 64-bit constant by its low word.
                let is_huge = trial.arg_of(index, OpConstant::HIGH_WORD) != 0;
                self.flag(Hazard::OutOfBounds.when(is_huge));
            }
            ty = trial.chain_step(ty, index)?;
        }
        Some(())
    }

    pub(super) fn clamped_chains(&self) -> impl Iterator<Item = Id> {
        self.clamps.iter().filter(|_| self.hazard.is_none()).map(|&(chain, ..)| chain)
    }

    pub(super) fn apply(&self, m: &mut Module) {
        let Some(function) = m.function(self.function) else { return };
        if let Some((counter, entry)) = self.counter.as_ref().zip(m.entry(function)) {
            let args = [StorageClass::Function as u32, counter.zero];
            m.insert(m.first(entry), Op::Variable, counter.pointer_type, counter.variable, &args);
            for (info, latch) in &self.loops {
                counter.limit_loop(m, info, *latch);
            }
        }
        let terminators = m.blocks(function).map(|block| m.terminator(block));
        let aborting: Vec<Inst> = terminators.filter(|&inst| aborts(m.op(inst))).collect();
        for inst in aborting {
            match self.returned {
                0 => m.replace(inst, Op::Return, &[]),
                value => m.replace(inst, Op::ReturnValue, &[value]),
            };
        }
        for (chain, position, clamp) in &self.clamps {
            if let Some(chain) = m.def(*chain) {
                clamp.insert(m, chain);
                m.set_arg(chain, *position, clamp.clamped);
            }
        }
    }
}

impl Counter {
    fn limit_loop(&self, m: &mut Module, info: &LoopLimiterInfo, latch: Id) -> Option<()> {
        let block = m.block(latch)?;
        let merge = m.merge_block(m.loop_merge(m.block(info.loop_header_id)?)?)?;
        let (at, branch, uint) = (m.body_end(block), m.terminator(block), m.type_of(self.one));
        m.insert(at, Op::Load, uint, info.load_id, &[self.variable]);
        m.insert(at, Op::IAdd, uint, info.increment_id, &[info.load_id, self.one]);
        m.emit(at, Op::Store, &[self.variable, info.increment_id]);
        let leaves_if_true = m.op(branch) == Op::Branch
            || m.target(branch, OpBranchConditional::TRUE_LABEL) == Some(merge);
        let (compare, combine) = if leaves_if_true {
            (Op::UGreaterThanEqual, Op::LogicalOr)
        } else {
            (Op::ULessThan, Op::LogicalAnd)
        };
        m.insert(at, compare, self.boolean, info.compare_id, &[info.load_id, self.limit]);
        if m.op(branch) == Op::Branch {
            let operands = [info.compare_id, m.label(merge), info.loop_header_id];
            m.replace(branch, Op::BranchConditional, &operands);
            m.extend_phis(merge, latch, &info.phi_id);
        } else {
            let conditions = [m.arg(branch, OpBranchConditional::CONDITION), info.compare_id];
            m.insert(at, combine, self.boolean, info.logical_op_id, &conditions);
            m.set_arg(branch, OpBranchConditional::CONDITION, info.logical_op_id);
        }
        // Stored sequences count the id even where it is not used.
        m.raise_bound(info.logical_op_id);
        Some(())
    }
}

/// Whether an instruction, once the function is rewritten, has a defined result and no effect on
/// anything that matters.
fn is_harmless(cx: &Context, trial: &Module, inst: Inst) -> bool {
    let (m, op) = (&cx.module, trial.op(inst));
    let is_safe_operand = |(_, id)| match m.op_of(id) {
        Op::Undef => false,
        Op::Variable => {
            m.global_class(id) == Some(StorageClass::Private)
                && cx.has_irrelevant_pointee(id)
                && m.initialiser(id).is_some()
        }
        // It relies on clamps and counters that stayed in its one caller.
        Op::Function => !cx.facts.has(id, Mark::OUTLINED),
        _ => trial.pointer_of(id).is_none_or(|(class, _)| {
            matches!(class, StorageClass::Function | StorageClass::Private)
        }),
    };
    trial.id_args(inst).all(is_safe_operand)
        && match op {
            Op::Variable => trial.initialiser(trial.id(inst)).is_some(),
            _ if is_simple(op) || trial.is_pure_extended(inst) => {
                cx.is_fit_to_run(Proposal::of(trial, inst), |id| trial.type_of(id))
            }
            Op::ExtInst => false,
            _ => is_ordinary(op) || aborts(op),
        }
}
