//! Arithmetic on addresses that is sure wherever a device puts its buffers.

use super::{Computation, Doubt, Lanes, Value};
use crate::ir::Op;

impl Computation<'_> {
    /// Replaces an open result by an address, or by what two addresses into one buffer give.
    pub(super) fn follow_addresses(&self, lanes: &mut Lanes) {
        let is_address = |value: &Value| value.doubt == Doubt::Address;
        if !self.operands.iter().any(|operand| operand.lanes.first().is_some_and(is_address)) {
            return;
        }
        let (source, a, b) = (self.operand(0), self.value(0, 0), self.value(1, 0));
        let is_whole = source.numeric.width == 64 && source.lanes.len() == 1;
        let keeps_bits = source.lanes.iter().all(is_address)
            && source.numeric.width as usize * source.lanes.len() == 64
            && self.result.width as usize * lanes.len() == 64
            && !self.result.is_float();
        // The interpreter's addresses have the number of their buffer in the high half.
        let are_near = is_address(&a) && is_address(&b) && a.bits >> 32 == b.bits >> 32;
        let has_null = a == Value::ZERO || b == Value::ZERO;
        let doubt = match self.core_op() {
            Op::Bitcast | Op::UConvert if keeps_bits => Doubt::Address,
            _ if !is_whole => return,
            Op::IAdd if a.is_exact() || b.is_exact() => Doubt::Address,
            Op::ISub if b.is_exact() => Doubt::Address,
            Op::ISub if are_near => Doubt::None,
            Op::IEqual | Op::INotEqual if has_null || is_address(&a) && is_address(&b) => {
                Doubt::None
            }
            _ => return,
        };
        lanes.iter_mut().for_each(|lane| lane.doubt = doubt);
    }
}
