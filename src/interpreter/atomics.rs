//! Atomics. Where they contend, the old value is open, and so is the new one unless they commute.

use spirv::GlslStd450Op as Glsl;

use super::invocation::Invocation;
use super::program::Instruction;
use super::races::{Sort, Stamp, Witnesses};
use super::run::{Halt, Run};
use crate::ir::{Numeric, Op};
use crate::scene::number::Number;
use crate::semantics::{Cause, Computation, Lanes, Operand, Operation, Value};

/// After the pointer, the scope and the semantics.
const VALUE: usize = 3;
/// A compare-exchange has two semantics.
const NEW_VALUE: usize = 4;
const COMPARATOR: usize = 5;

/// Its sort, and what combines the old value with the operand.
fn meaning(op: Op) -> Option<(Sort, Option<Operation>)> {
    use Operation::{Core, Glsl as Ext};
    let (sort, operation) = match op {
        Op::AtomicLoad => return Some((Sort::Load, None)),
        Op::AtomicStore | Op::AtomicExchange => return Some((Sort::Overwrite, None)),
        Op::AtomicCompareExchange => return Some((Sort::Conditional, None)),
        Op::AtomicIAdd | Op::AtomicIIncrement => (Sort::Add, Core(Op::IAdd)),
        Op::AtomicISub | Op::AtomicIDecrement => (Sort::Add, Core(Op::ISub)),
        // The bounds of a sum hold for every order.
        Op::AtomicFAddEXT => (Sort::Add, Core(Op::FAdd)),
        Op::AtomicAnd => (Sort::And, Core(Op::BitwiseAnd)),
        Op::AtomicOr => (Sort::Or, Core(Op::BitwiseOr)),
        Op::AtomicXor => (Sort::Xor, Core(Op::BitwiseXor)),
        Op::AtomicSMin => (Sort::SMin, Ext(Glsl::SMin)),
        Op::AtomicSMax => (Sort::SMax, Ext(Glsl::SMax)),
        Op::AtomicUMin => (Sort::UMin, Ext(Glsl::UMin)),
        Op::AtomicUMax => (Sort::UMax, Ext(Glsl::UMax)),
        Op::AtomicFMinEXT => (Sort::FMin, Ext(Glsl::FMin)),
        Op::AtomicFMaxEXT => (Sort::FMax, Ext(Glsl::FMax)),
        _ => return None,
    };
    Some((sort, Some(operation)))
}

/// Applies an operation to scalars or vectors of one type.
pub(super) fn combine(operation: Operation, numeric: Numeric, a: &[Value], b: &[Value]) -> Lanes {
    let operands = [a, b].map(|lanes| Operand { numeric, lanes });
    Computation::new(operation, numeric, &operands).evaluate().0
}

impl Run<'_> {
    pub fn atomic(&mut self, invocation: &mut Invocation, it: &Instruction) -> Result<(), Halt> {
        let pointer = it.operand(0);
        let number = Number::of(pointer.numeric).filter(|_| pointer.numeric.lanes == 1);
        let (Some((sort, operation)), Some(number)) = (meaning(it.op()), number) else {
            return Err(self.unsupported(invocation, "it is not implemented"));
        };
        if invocation.is_helper() {
            invocation.set(it.result.slots, [Value::undefined(Cause::HelperAtomic, Some(it.inst))]);
            return Ok(());
        }
        let (memory, offset) = self.follow(invocation, pointer.slots.start)?;
        let cell = self.cell(invocation, memory, offset, number)?;
        let now = Stamp { writes: sort != Sort::Load, ..self.stamp(invocation) };
        let module = self.program.module;
        let is_used = module.id(it.inst) != 0 && module.uses(module.id(it.inst)).next().is_some();
        let (writes, scope) = (now.writes, now.sharing.reach);

        let mut is_contended =
            self.contended.contains(&cell.read_by(now)) || writes && self.may_run_twice();
        let (mut has_rival, mut commutes) = (false, true);
        let (mut misled, mut work) = (Vec::new(), 0);
        self.check_race(invocation, cell, writes, true, |shadow, is_before| {
            let atomics = shadow.atomics.get_or_insert_default();
            for (other, _, witnesses) in &atomics.sorts {
                if *other != Sort::Load && !witnesses.iter().all(is_before) {
                    (has_rival, is_contended) = (true, true);
                    commutes &= *other == sort && sort != Sort::Conditional;
                }
            }
            if writes {
                work += atomics.trusting.len();
                misled.extend(atomics.trusting.extract_if(.., |read| !is_before(*read)));
            }
            let is_new =
                |last: &Stamp| (last.invocation, last.clock) != (now.invocation, now.clock);
            if is_used && !is_contended && atomics.trusting.last().is_none_or(is_new) {
                atomics.trusting.push(now);
            }
            let index = atomics.sorts.iter().position(|other| (other.0, other.1) == (sort, scope));
            let index = index.unwrap_or_else(|| {
                atomics.sorts.push((sort, scope, Witnesses::default()));
                atomics.sorts.len() - 1
            });
            atomics.sorts[index].2.add(now, is_before);
        })?;
        self.charge(8 + work / 4);
        self.has_trusted |= is_used && !is_contended;
        self.contended.extend(misled.into_iter().map(|read| cell.read_by(read)));

        let old = self.memories[memory].load_typed(offset, number);
        let operand = |index| invocation.get(it.operand(index).slots.start);
        let new = match (it.op(), operation) {
            (Op::AtomicIIncrement | Op::AtomicIDecrement, Some(operation)) => {
                combine(operation, pointer.numeric, &[old], &[Value::exact(1)])[0]
            }
            (_, Some(operation)) => {
                combine(operation, pointer.numeric, &[old], &[operand(VALUE)])[0]
            }
            (Op::AtomicCompareExchange, _) => {
                let chosen =
                    if old.bits == operand(COMPARATOR).bits { operand(NEW_VALUE) } else { old };
                Value::derived(chosen.bits, [chosen, old, operand(COMPARATOR)])
            }
            _ if has_rival => operand(VALUE).or(old),
            _ => operand(VALUE),
        };
        if writes {
            let counts_runs =
                self.may_run_twice() && matches!(sort, Sort::Add | Sort::Xor | Sort::Conditional);
            let is_sure = commutes && !counts_runs;
            self.commit(invocation, cell, if is_sure { new } else { Value::open(new.bits) });
        }
        invocation.set(it.result.slots, [if is_contended { Value::open(old.bits) } else { old }]);
        Ok(())
    }
}
