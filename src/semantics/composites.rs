//! Operations that pick lanes and leave them as they are.

use super::{Cause, Computation, Danger, Lanes, Value};
use crate::ir::Op;

impl Computation<'_> {
    pub(super) fn composites(&self, out: &mut Lanes) -> bool {
        let first = self.operand(0);
        match self.core_op() {
            Op::Select => {
                let (if_true, if_false) = (self.operand(1), self.operand(2));
                let lane = |lane| select(first.lane(lane), if_true.lane(lane), if_false.lane(lane));
                out.extend((0..if_true.lanes.len()).map(lane));
            }
            Op::VectorExtractDynamic => out.push(first.lane(self.lane_index(1))),
            Op::VectorInsertDynamic => {
                let index = self.lane_index(2);
                self.each(out, |lane| {
                    if lane == index { self.operand(1).lane(0) } else { first.lane(lane) }
                });
            }
            Op::Transpose => {
                let rows = self.rows(0);
                for row in 0..rows {
                    out.extend(first.lanes.iter().skip(row).step_by(rows).copied());
                }
            }
            _ => return false,
        }
        if self.decorations.is_relaxed {
            out.iter_mut().for_each(|lane| *lane = lane.relaxed(self.result));
        }
        true
    }

    fn lane_index(&self, operand: usize) -> usize {
        let index = self.operand(operand).lane(0);
        self.endanger(index.as_index(self.operand(0).lanes.len() as u64));
        index.bits as usize
    }
}

impl Value {
    /// The danger in using it as an index into so many elements.
    #[inline]
    pub(crate) fn as_index(self, count: u64) -> Danger {
        match self.exact_bits() {
            Some(index) if index < count => Danger::None,
            Some(_) => Danger::Certain(Cause::IndexOutOfRange),
            None if self.origin().is_some() => Danger::Certain(Cause::UndefinedIndex),
            None => Danger::Possible,
        }
    }
}

/// The arm that is not chosen does no harm.
fn select(condition: Value, if_true: Value, if_false: Value) -> Value {
    let (chosen, other) =
        if condition.bits == 1 { (if_true, if_false) } else { (if_false, if_true) };
    match condition.origin() {
        _ if condition.is_exact() => chosen,
        Some(_) if chosen != other => Value { bits: chosen.bits, ..condition },
        _ => chosen.or(other),
    }
}
