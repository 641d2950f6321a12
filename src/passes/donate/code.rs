//! Adapts a donor's function. An instruction that the recipient may not have, or that a livesafe
//! function must not run, becomes a copy of one of its operands or of an irrelevant zero.

use rustc_hash::FxHashMap;
use spirv::LoopControl;

use super::Donation;
use crate::passes::prelude::*;
use crate::proto::{AccessChainClampingInfo, LoopLimiterInfo};
use crate::transformations::messages::{import_selector, only_function};

/// The fresh id of each result that is kept.
type Locals = FxHashMap<Id, Id>;

impl Donation<'_, '_> {
    /// Adds the function, and returns its new id.
    pub(super) fn function(&mut self, function: Function) -> Option<Id> {
        let donor = self.donor;
        let header = donor.function_inst(function);
        let signature = self.global(donor.arg(header, OpFunction::TYPE))?;
        // Maximal reconvergence has rules of its own for control flow.
        require!(!self.run.cx.module.reconverges_maximally() || donor.reconverges_maximally());

        let label = |block| donor.def(donor.label(block));
        let blocks = donor
            .blocks(function)
            .flat_map(|block| label(block).into_iter().chain(donor.insts(block)));
        let insts: Vec<Inst> = donor.parameters(function).chain(blocks).collect();
        let mut locals: Locals = insts
            .iter()
            .map(|&inst| donor.id(inst))
            .filter(|&id| id != 0)
            .map(|id| (id, self.run.fresh()))
            .collect();

        let (id, returned) = (self.run.fresh(), self.global(donor.ty(header))?);
        let mut code = Builder::on(self.run.cx.module.blank());
        code.write(Op::Function, returned, id, &[NO_CONTROL, signature]);
        for &inst in &insts {
            let written = self.adapt(&mut code, inst, &locals);
            if written.or_else(|| self.substitute(&mut code, inst, &locals)).is_none() {
                locals.remove(&donor.id(inst));
            }
        }
        let instruction = only_function(code.module())?;
        let mut step = AddFunction { instruction, ..Default::default() };
        if self.is_livesafe {
            self.prepare_livesafe(&mut step, &insts, &locals, returned)?;
        }
        self.run.apply(step).map(|()| id)
    }

    fn rename(&mut self, id: Id, locals: &Locals) -> Option<Id> {
        let is_local =
            self.donor.home_of(id).is_some() || self.donor.op_of(id) == Op::FunctionParameter;
        if is_local { locals.get(&id).copied() } else { self.global(id) }
    }

    fn adapt(&mut self, code: &mut Builder, inst: Inst, locals: &Locals) -> Option<Inst> {
        let donor = self.donor;
        let (mut op, mut args) = (donor.op(inst), Ids::from_slice(donor.args(inst)));
        match op {
            Op::Kill if self.run.cx.module.is_all_fragment() => {}
            _ if is_terminator(op) && !is_ordinary(op) => {
                return Some(code.emit(Op::Unreachable, &[]));
            }
            // Memory operands and loop promises may need another version or memory model.
            Op::Load => args.truncate(OpLoad::MEMORY_OPERANDS),
            Op::Store | Op::CopyMemory => args.truncate(OpStore::MEMORY_OPERANDS),
            Op::LoopMerge => {
                args.truncate(OpLoopMerge::PARAMETERS);
                args[OpLoopMerge::CONTROL] &=
                    (LoopControl::UNROLL | LoopControl::DONT_UNROLL).bits();
            }
            Op::Variable => args.truncate(OpVariable::INITIALISER),
            // Twin types have become one.
            Op::CopyLogical => op = Op::CopyObject,
            Op::Select => require!(self.can_select(inst)),
            Op::Phi => require!(!donor.is_pointer(donor.ty(inst))),
            // A pointer into a buffer may be passed, but not once that buffer has become private.
            Op::FunctionCall => require!(donor.call_arguments(inst).iter().all(|&argument| {
                donor.pointer_of(argument).is_none()
                    || matches!(donor.op_of(argument), Op::Variable | Op::FunctionParameter)
            })),
            Op::ExtInst => require!(donor.is_pure_extended(inst)),
            Op::ArrayLength | Op::PtrEqual | Op::PtrNotEqual | Op::Nop => return None,
            _ => require!(is_ordinary(op) || op == Op::FunctionParameter),
        }
        let ty = if donor.ty(inst) == 0 { 0 } else { self.global(donor.ty(inst))? };
        for (index, id) in donor.id_args(inst) {
            if let Some(arg) = args.get_mut(index) {
                *arg = self.rename(id, locals)?;
            }
        }
        if op == Op::Variable {
            args.push(self.run.zero(self.run.cx.module.pointer(ty)?.1, Relevant)?);
        }
        let (cx, sketch) = (&self.run.cx, code.module());
        let type_of = |id| sketch.def(id).map_or(cx.module.type_of(id), |def| sketch.ty(def));
        require!(!self.is_livesafe || cx.is_fit_to_run(Proposal { op, ty, args: &args }, type_of));
        let id = locals.get(&donor.id(inst)).copied().unwrap_or(0);
        if let (Op::Switch, &[selector, ..]) = (op, &args[..]) {
            import_selector(code.module_mut(), &self.run.cx.module, selector)?;
        }
        Some(code.write(op, ty, id, &args))
    }

    /// Before SPIR-V 1.4, OpSelect needs a condition for each lane.
    fn can_select(&self, select: Inst) -> bool {
        let (donor, ty) = (self.donor, self.donor.ty(select));
        let lanes = |ty| donor.numeric(ty).map(|numeric| numeric.lanes);
        !donor.is_pointer(ty)
            && (self.run.cx.module.version() >= Version::V1_4
                || lanes(ty) == lanes(donor.type_of(donor.arg(select, OpSelect::CONDITION))))
    }

    fn substitute(&mut self, code: &mut Builder, inst: Inst, locals: &Locals) -> Option<Inst> {
        let donor = self.donor;
        let ty = self.global(donor.ty(inst)).filter(|&ty| self.run.cx.module.is_plain(ty))?;
        let id = *locals.get(&donor.id(inst))?;
        let alike = donor
            .id_args(inst)
            .find(|&(_, operand)| donor.value_type(operand) == Some(donor.ty(inst)));
        let value = alike
            .and_then(|(_, operand)| self.rename(operand, locals))
            .or_else(|| self.run.zero(ty, Irrelevant))?;
        Some(code.write(Op::CopyObject, ty, id, &[value]))
    }

    /// Fills in the ids, and declares the constants, that making the function livesafe takes.
    fn prepare_livesafe(
        &mut self,
        step: &mut AddFunction,
        insts: &[Inst],
        locals: &Locals,
        returned: Id,
    ) -> Option<()> {
        let donor = self.donor;
        step.is_livesafe = true;
        step.loop_limiter_variable_id = self.run.fresh();
        for &inst in insts {
            match donor.op(inst) {
                Op::LoopMerge => {
                    let limit = self.run.random.range(1..=12);
                    step.loop_limit_constant_id = self.run.number(Numeric::UINT, limit.into())?;
                    step.loop_limiter_info.push(self.loop_limiter(inst, locals)?);
                }
                op if is_access_chain(op) && locals.contains_key(&donor.id(inst)) => {
                    step.access_chain_clamping_info.push(self.clamping(inst, locals)?);
                }
                op if is_terminator(op)
                    && !is_branch(op)
                    && !is_return(op)
                    && !self.run.cx.module.is_void(returned) =>
                {
                    step.kill_unreachable_return_value_id = self.run.zero(returned, Relevant)?;
                }
                _ => {}
            }
        }
        Some(())
    }

    fn loop_limiter(&mut self, merge: Inst, locals: &Locals) -> Option<LoopLimiterInfo> {
        let donor = self.donor;
        let uint = self.run.numeric_type(Numeric::UINT)?;
        self.run.pointer_type(StorageClass::Function, uint)?;
        self.run.numeric_type(Numeric::BOOL)?;
        (0..2).try_for_each(|bits| self.run.scalar(uint, bits, Relevant).map(drop))?;
        let zero = |phi| self.global(donor.ty(phi)).and_then(|ty| self.run.zero(ty, Relevant));
        Some(LoopLimiterInfo {
            phi_id: donor.phis(donor.merge_block(merge)?).map(zero).collect::<Option<_>>()?,
            loop_header_id: *locals.get(&donor.label(donor.block_of(merge)?))?,
            load_id: self.run.fresh(),
            increment_id: self.run.fresh(),
            compare_id: self.run.fresh(),
            logical_op_id: self.run.fresh(),
        })
    }

    fn clamping(&mut self, chain: Inst, locals: &Locals) -> Option<AccessChainClampingInfo> {
        let (donor, indices) = (self.donor, self.donor.chain_indices(chain));
        let mut ty = self.global(donor.pointer_of(donor.arg(chain, OpAccessChain::BASE))?.1)?;
        for &index in indices {
            let count = self.run.cx.module.member_count(ty)?;
            let literal = donor
                .constant_bits(index)
                .filter(|&bits| donor.op_of(index) == Op::Constant && bits < count.into());
            if literal.is_none() {
                self.run.numeric_type(Numeric::BOOL)?;
                self.run.number(donor.numeric_of(index)?, count.checked_sub(1)?.into())?;
            }
            ty = self.run.cx.module.element_type(ty, literal.unwrap_or(0) as u32)?;
        }
        let compare_and_select_ids = indices.iter().map(|_| self.run.fresh_pair()).collect();
        Some(AccessChainClampingInfo {
            access_chain_id: *locals.get(&donor.id(chain))?,
            compare_and_select_ids,
        })
    }
}
