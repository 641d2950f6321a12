//! Lowers the instructions inside a block.

use anyhow::{Context, Result, bail, ensure};
use smallvec::SmallVec;
use spirv::GlslStd450Op as Glsl;

use super::Lowering;
use crate::interpreter::program::{IS_HELPER, Instruction, Slots, Step, Typed};
use crate::interpreter::{derivatives, images, subgroups};
use crate::ir::{Decoration, ExtSet, Id, Inst, Numeric, Op, opcodes};
use crate::semantics::{Cause, Decorations, Operation, Value, integers};

/// What a pointer is to an instruction that computes with it.
const ADDRESS: Numeric = Numeric { width: 64, ..Numeric::UINT };

/// Whether invocations must run it together.
pub(super) fn is_meeting(op: Op) -> bool {
    op == Op::ControlBarrier
        || subgroups::is_implemented(op)
        || derivatives::is_explicit(op)
        || images::has_implicit_level(op)
}

impl Lowering<'_> {
    pub(super) fn instruction(&mut self, inst: Inst) -> Result<()> {
        let module = self.module;
        ensure!(!module.is_unknown(inst), "it is newer than our grammar");
        let (op, id, operation) = (module.op(inst), module.id(inst), Operation::of(module, inst));
        match (op, module.args(inst)) {
            (Op::Nop | Op::SelectionMerge | Op::LoopMerge | Op::AssumeTrueKHR, _) => return Ok(()),
            (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, _) if self.is_without_effect(inst) => {
                return Ok(());
            }
            // Its edges set it.
            (Op::Phi, _) => {}
            (Op::FunctionCall, _) => self.call(inst)?,
            (Op::Undef, _) => {
                let slots = self.slots(id)?;
                self.push(Step::Unset { slots, cause: Cause::Undef });
            }
            // The handle of a sampled image has the bits of both its parts.
            (Op::SampledImage, _) => {
                let decoded = self.decode(inst)?;
                let operation = Operation::Core(Op::BitwiseOr);
                let index = self.list(Instruction { operation, ..decoded });
                self.push(Step::Compute(index));
            }
            (Op::CopyObject | Op::CopyLogical | Op::ExpectKHR | Op::Image, &[source, ..]) => {
                self.copy_pointer_facts(id, source)?;
                let source = self.slots(source)?;
                self.rename(id, source)?;
            }
            (Op::CompositeExtract, &[composite, ref indices @ ..]) => {
                let whole = self.slots(composite)?;
                self.rename(id, self.part(whole, module.type_of(composite), indices)?)?;
            }
            (Op::CompositeInsert, &[object, composite, ref indices @ ..]) => {
                let (result, object, whole) =
                    (self.slots(id)?, self.slots(object)?, self.slots(composite)?);
                self.copy(result, whole)?;
                self.copy(self.part(result, module.ty(inst), indices)?, object)?;
            }
            (Op::CompositeConstruct, members) => {
                let members =
                    members.iter().map(|&member| self.slots(member)).collect::<Result<Vec<_>>>()?;
                self.gather(id, &members)?;
            }
            (Op::VectorShuffle, &[a, b, ref picks @ ..]) => self.shuffle(inst, [a, b], picks)?,
            (Op::DemoteToHelperInvocation, _) => self.push(Step::Demote),
            (Op::IsHelperInvocationEXT, _) => {
                self.gather(id, &[Slots { start: IS_HELPER, len: 1 }])?
            }
            (Op::MemoryBarrier, _) => self.add(inst, Step::Fence)?,
            (Op::PtrEqual | Op::PtrNotEqual | Op::ConvertPtrToU | Op::ConvertUToPtr, _) => {
                self.compute_with_address(inst)?;
            }
            (Op::Bitcast, &[source])
                if module.is_pointer(module.ty(inst)) || module.pointer_of(source).is_some() =>
            {
                self.compute_with_address(inst)?;
            }
            _ if matches!(operation, Operation::Glsl(Glsl::Modf | Glsl::Frexp)) => {
                self.split(inst)?
            }
            _ if operation.is_computed() => {
                self.compute(inst)?;
                return self.finish_value(inst, false);
            }
            _ if opcodes::is_atomic(op) => {
                self.program.writes_shared |= op != Op::AtomicLoad;
                self.prepare_atomic(inst)?;
                self.add(inst, Step::Atomic)?;
            }
            _ if images::is_implemented(op) => self.image(inst)?,
            _ if is_meeting(op) => {
                self.program.has_choices |= subgroups::is_implemented(op);
                self.add(inst, Step::Meet)?;
            }
            _ => self.memory_instruction(inst)?,
        }
        self.finish_value(inst, true)
    }

    fn is_without_effect(&self, inst: Inst) -> bool {
        let set = self.module.ext_set(self.module.arg(inst, 0));
        !matches!(set, ExtSet::Glsl | ExtSet::OpenCl | ExtSet::Other)
    }

    /// Applies RelaxedPrecision, if the instruction's own step has not, and observes the result.
    pub(super) fn finish_value(&mut self, inst: Inst, may_relax: bool) -> Result<()> {
        let (id, ty) = (self.module.id(inst), self.module.ty(inst));
        let is_relaxed = may_relax && id != 0 && self.is_relaxed(id);
        if id != 0 && (is_relaxed || self.is_observed) && !self.module.is_pointer(ty) {
            let slots = self.slots(id)?;
            if is_relaxed {
                self.relax(slots, ty, true)?;
            }
            if self.is_observed {
                self.push(Step::Observe { id, slots });
            }
        }
        Ok(())
    }

    pub(super) fn is_relaxed(&self, id: Id) -> bool {
        self.has_relaxed && self.module.has_decoration(id, Decoration::RelaxedPrecision)
    }

    /// Makes `id` another name for some slots. They cannot change while it is in use, as its
    /// definition would run again first.
    fn rename(&mut self, id: Id, source: Slots) -> Result<()> {
        if self.is_relaxed(id) || self.slots.contains_key(&id) {
            return self.gather(id, &[source]);
        }
        ensure!(self.size(self.module.type_of(id))? == source.len, "its types do not match");
        self.slots.insert(id, source);
        Ok(())
    }

    fn part(&self, whole: Slots, ty: Id, indices: &[u32]) -> Result<Slots> {
        let (ty, before) =
            self.constants.locate(ty, indices).context("an index is out of range")?;
        let len = self.size(ty)?;
        ensure!(before + len <= whole.len, "its types do not match");
        Ok(Slots { start: whole.start + before, len })
    }

    /// Copies some values into `id`, one after the other.
    fn gather(&mut self, id: Id, parts: &[Slots]) -> Result<()> {
        let result = self.slots(id)?;
        let total: u64 = parts.iter().map(|part| u64::from(part.len)).sum();
        ensure!(total == u64::from(result.len), "its types do not match");
        let mut start = result.start;
        for &part in parts {
            self.copy(Slots { start, ..part }, part)?;
            start += part.len;
        }
        Ok(())
    }

    fn shuffle(&mut self, inst: Inst, [a, b]: [Id; 2], picks: &[u32]) -> Result<()> {
        let (a, b) = (self.slots(a)?, self.slots(b)?);
        let lane = |&pick: &u32| {
            let start = match pick {
                _ if pick < a.len => a.start + pick,
                _ if pick - a.len < b.len => b.start + (pick - a.len),
                _ => self.constant(Value::undefined(Cause::Undef, Some(inst)))?,
            };
            Ok(Slots { start, len: 1 })
        };
        let lanes = picks.iter().map(lane).collect::<Result<Vec<_>>>()?;
        self.gather(self.module.id(inst), &lanes)
    }

    /// The first scalar or vector in a type, or in what it points to.
    fn first_numeric(&self, ty: Id) -> Numeric {
        let module = self.module;
        let outermost = module.pointer(ty).map_or(ty, |(_, pointee)| pointee);
        let inward = std::iter::successors(Some(outermost), |&ty| module.element_type(ty, 0));
        inward.take(64).find_map(|ty| module.numeric(ty)).unwrap_or(ADDRESS)
    }

    fn typed(&mut self, id: Id) -> Result<Typed> {
        Ok(Typed { slots: self.slots(id)?, numeric: self.first_numeric(self.module.type_of(id)) })
    }

    pub(super) fn decode(&mut self, inst: Inst) -> Result<Instruction> {
        let module = self.module;
        let id = module.id(inst);
        let values = module.id_args(inst).map(|(_, id)| id).filter(|&id| module.type_of(id) != 0);
        let operands: SmallVec<_> = values.map(|id| self.typed(id)).collect::<Result<_>>()?;
        let result = match id {
            0 => Typed { slots: Slots::default(), numeric: Numeric::UINT },
            id => self.typed(id)?,
        };
        let controls = self.program.controls;
        let mut decorations = controls.decorate(module, id, result.numeric.width);
        decorations.doubts_zero_sign = module.may_cast_chosen_float(inst)
            && operands
                .first()
                .is_some_and(|it: &Typed| !controls.keeps_zero_sign(it.numeric.width));
        let operation = Operation::of(module, inst);
        Ok(Instruction { inst, operation, decorations, operands, result })
    }

    pub(super) fn list(&mut self, instruction: Instruction) -> u32 {
        self.program.tables.instructions.push(instruction);
        self.program.tables.instructions.len() as u32 - 1
    }

    /// Adds a step that works from the decoded instruction.
    pub(super) fn add(&mut self, inst: Inst, step: fn(u32) -> Step) -> Result<()> {
        let instruction = self.decode(inst)?;
        let index = self.list(instruction);
        self.push(step(index));
        Ok(())
    }

    fn compute(&mut self, inst: Inst) -> Result<()> {
        let decoded = self.decode(inst)?;
        let (op, to, a, b) =
            (decoded.op(), decoded.result.slots, decoded.operand(0), decoded.operand(1));
        let Decorations { is_relaxed, no_signed_wrap, no_unsigned_wrap, .. } = decoded.decorations;
        let is_plain = !(is_relaxed || no_signed_wrap || no_unsigned_wrap)
            && (a.slots.len, b.slots.len) == (to.len, to.len)
            && to.len <= 16;
        let instruction = self.list(decoded);
        self.push(if is_plain && integers::is_binary(op) {
            let (width, lanes) = (a.numeric.width as u8, to.len as u8);
            let (to, a, b) = (to.start, a.slots.start, b.slots.start);
            Step::Binary { op, width, lanes, to, a, b, instruction }
        } else {
            Step::Compute(instruction)
        });
        Ok(())
    }

    fn compute_with_address(&mut self, inst: Inst) -> Result<()> {
        let module = self.module;
        let mut decoded = self.decode(inst)?;
        decoded.operation = Operation::Core(match module.op(inst) {
            Op::PtrEqual => Op::IEqual,
            Op::PtrNotEqual => Op::INotEqual,
            Op::Bitcast => Op::Bitcast,
            _ => Op::UConvert,
        });
        if module.pointer_of(module.arg(inst, 0)).is_some() {
            decoded.operands.iter_mut().for_each(|operand| operand.numeric = ADDRESS);
        }
        if module.is_pointer(module.ty(inst)) {
            decoded.result.numeric = ADDRESS;
        }
        let index = self.list(decoded);
        self.push(Step::Compute(index));
        Ok(())
    }

    /// Modf and Frexp, which store the second half of their result.
    fn split(&mut self, inst: Inst) -> Result<()> {
        let &[_set, _number, _x, pointer] = self.module.args(inst) else {
            bail!("it lacks an operand")
        };
        let mut decoded = self.decode(inst)?;
        let len = decoded.result.slots.len;
        let both = self.allocate(2 * len)?;
        decoded.result.slots = both;
        let index = self.list(decoded);
        self.push(Step::Compute(index));
        self.gather(self.module.id(inst), &[Slots { len, ..both }])?;
        self.store(pointer, Slots { start: both.start + len, len }, &[])
    }

    fn image(&mut self, inst: Inst) -> Result<()> {
        let module = self.module;
        let op = module.op(inst);
        let mut decoded = self.decode(inst)?;
        if images::is_sparse(op) {
            // The residency code comes first. Only OpImageSparseTexelsResident gives it a meaning.
            let Slots { start, len } = decoded.result.slots;
            let texel = module.element_type(module.ty(inst), 1).filter(|_| len > 1);
            let numeric = self.first_numeric(texel.context("its result is no struct")?);
            let code = Slots { start: self.constant(Value::open(0))?, len: 1 };
            self.copy(Slots { start, len: 1 }, code)?;
            decoded.result = Typed { slots: Slots { start: start + 1, len: len - 1 }, numeric };
        }
        self.program.writes_shared |= op == Op::ImageWrite;
        self.prepare_image_access(inst)?;
        let index = self.list(decoded);
        self.push(Step::Image(index));
        if images::has_implicit_level(op) {
            self.push(Step::Meet(index));
        }
        Ok(())
    }
}
