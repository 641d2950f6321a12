//! Adds a function that nothing calls yet, given instruction by instruction. It is either dead code,
//! or made livesafe.

use std::sync::Arc;

use super::livesafe::Livesafe;
use crate::analysis::verify_function;
use crate::proto::Instruction;
use crate::transformations::messages;
use crate::transformations::prelude::*;

pub(crate) struct Site {
    livesafe: Option<Livesafe>,
}

/// The rules that depend on the version, the capabilities or the validator, which the verifier leaves to `spirv-val`.
fn is_supported(m: &Module, inst: Inst) -> bool {
    let (op, ty) = (m.op(inst), m.ty(inst));
    let capabilities = enabling_capabilities(op);
    (capabilities.is_empty() || capabilities.iter().any(|&capability| m.has(capability)))
        && match op {
            Op::TerminateInvocation => m.has_terminate_invocation(),
            Op::CopyLogical | Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => {
                m.version() >= Version::V1_4
            }
            Op::AccessChain | Op::InBoundsAccessChain => {
                !m.id_args(inst).any(|(index, id)| m.is_negative_index(Use { inst, index }, id))
            }
            Op::BranchConditional => {
                let [_, if_true, if_false] = m.leading_args(inst);
                if_true != if_false || m.allows_equal_labels()
            }
            Op::Store | Op::CopyMemory => {
                use StorageClass::*;
                let [target] = m.leading_args(inst);
                let is_read_only = |(class, _)| {
                    matches!(class, UniformConstant | Input | PushConstant | ShaderRecordBufferKHR)
                };
                !m.pointer_of(target).is_some_and(is_read_only)
            }
            Op::Phi | Op::Select => match m.pointer(ty) {
                _ if !m.has(Capability::Shader) => true,
                Some((StorageClass::StorageBuffer, _)) => {
                    m.has(Capability::VariablePointersStorageBuffer)
                }
                Some((StorageClass::Workgroup, _)) => m.has(Capability::VariablePointers),
                _ => m.can_phi(ty),
            },
            _ => true,
        }
}

/// The function in a module of its own, if it would be valid in `m`.
pub(in crate::transformations) fn checked_sketch(
    m: &Module,
    instructions: &[Instruction],
) -> Option<(Module, Function)> {
    let mut trial = m.blank();
    let function = messages::sketch_function(&mut trial, m, instructions)?;
    require!(trial.entry(function).is_some() && verify_function(&trial, function).is_ok());
    // The reader lets debug instructions stand among the parameters, but a step may add none.
    require!(trial.onwards(trial.function_inst(function)).all(|i| trial.op(i) != Op::ExtInst));
    require!(trial.body(function).all(|inst| is_supported(&trial, inst)));
    let lines = instructions.iter().filter(|inst| inst.opcode == Op::Line as u32);
    let mut files = lines.filter_map(|line| messages::words(line).nth(OpLine::FILE));
    require!(files.all(|file| m.op_of(file) == Op::String));
    // An entry point may not be called.
    for call in trial.body(function).filter(|&inst| trial.op(inst) == Op::FunctionCall) {
        require!(!m.is_entry_point(m.function(trial.arg(call, OpFunctionCall::FUNCTION))?));
    }
    Some((trial, function))
}

impl Transform for AddFunction {
    type Site = Site;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        // One unneeded id may be left 0.
        let mut fresh = self.fresh_ids();
        if let Some(unset) = fresh.iter().position(|&id| id == 0) {
            fresh.remove(unset);
        }
        require!(cx.are_fresh(&fresh));
        let (mut trial, function) = checked_sketch(m, &self.instruction)?;

        let mut livesafe = None;
        if self.is_livesafe {
            let plan = livesafe.insert(Livesafe::plan(cx, self, &trial, function)?);
            trial.import(m, plan.needed.iter().copied());
            plan.apply(&mut trial);
            // The new exits from loops may bypass a definition.
            verify_function(&trial, function).ok()?;
        }
        Some(Site { livesafe })
    }

    fn hazard(&self, _: &Context, site: &Site) -> Option<Hazard> {
        site.livesafe.as_ref()?.hazard
    }

    fn apply(&self, cx: &mut Context, Site { livesafe }: Self::Site) {
        let function = messages::read_function(&mut cx.module, &self.instruction)
            .expect("the trial module took the same function");
        for inst in &self.instruction {
            let (id, op) = (inst.result_id, cx.module.op_of(inst.result_id));
            let may_be_own_memory = matches!(op, Op::Variable | Op::FunctionParameter);
            cx.mark_if(may_be_own_memory, id, Mark::IRRELEVANT_POINTEE);
            cx.mark_if(op == Op::Label && !self.is_livesafe, id, Mark::DEAD_BLOCK);
            cx.mark_if(op == Op::Function && self.is_livesafe, id, Mark::LIVESAFE);
        }
        if let Some(plan) = livesafe {
            plan.apply(&mut cx.module);
            plan.clamped_chains().for_each(|chain| cx.mark(chain, Mark::CLAMPED));
        }
        Arc::make_mut(&mut cx.usage).add_function(&cx.module, function);
    }

    fn fresh_ids(&self) -> Ids {
        let mut ids: Ids =
            self.instruction.iter().map(|inst| inst.result_id).filter(|&id| id != 0).collect();
        if self.is_livesafe {
            ids.push(self.loop_limiter_variable_id);
            ids.extend(self.loop_limiter_info.iter().flat_map(|info| {
                [info.load_id, info.increment_id, info.compare_id, info.logical_op_id]
            }));
            let pairs = self
                .access_chain_clamping_info
                .iter()
                .flat_map(|info| &info.compare_and_select_ids);
            ids.extend(pairs.flat_map(|pair| [pair.first, pair.second]));
        }
        ids
    }

    fn describe(&self) -> String {
        let id = self.instruction.first().map_or(0, |inst| inst.result_id);
        let kind = if self.is_livesafe { "livesafe" } else { "dead" };
        format!("add the {kind} function %{id}, of {} instructions", self.instruction.len())
    }
}
