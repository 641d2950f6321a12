//! Follows the defined bits of an integer that was put together in an unset value.

use super::{Cause, Computation, Doubt, Lanes, Value};
use crate::ir::{Numeric, Op};

/// Ones in the bits of a field.
pub(super) fn bit_field(numeric: Numeric, offset: u64, count: u64) -> Result<u64, Cause> {
    if offset.saturating_add(count) > numeric.width.min(64).into() {
        return Err(Cause::OversizedBitField);
    }
    Ok((((1u128 << count) - 1) << offset) as u64)
}

/// Ones in the bits that are defined. `None` if the value is more than merely unset in the others.
fn known(value: Value) -> Option<u64> {
    match value.doubt {
        Doubt::PartlyUndefined { known, .. } => Some(known),
        Doubt::Undefined(origin) => {
            matches!(origin.cause, Cause::Undef | Cause::UnsetMemory | Cause::UnwrittenOutput)
                .then_some(0)
        }
        _ => value.is_exact().then_some(u64::MAX),
    }
}

impl Computation<'_> {
    /// Takes back the undefined bits of a result that do not come from undefined bits.
    pub(super) fn keep_defined_bits(&self, lanes: &mut Lanes) {
        for (index, lane) in lanes.iter_mut().enumerate() {
            let Doubt::Undefined(origin) = lane.doubt else { continue };
            if self.mixes_open_with_unset(index) {
                lane.doubt = Doubt::Open;
                continue;
            }
            let mask = self.result.mask();
            lane.doubt = match self.defined_bits(index).map(|known| known & mask) {
                None | Some(0) => continue,
                Some(known) if known == mask => Doubt::None,
                Some(known) => Doubt::PartlyUndefined { origin, known },
            };
        }
    }

    /// Then we cannot tell which bits are undefined, and later inserts may yet replace them all.
    fn mixes_open_with_unset(&self, lane: usize) -> bool {
        let (a, b) = (self.value(0, lane), self.value(1, lane));
        let is_open = |value: Value| !value.is_exact() && value.origin().is_none();
        match self.core_op() {
            Op::BitFieldInsert => known(a).is_some() && is_open(b),
            Op::BitwiseOr => {
                a.is_partly_defined() && is_open(b) || b.is_partly_defined() && is_open(a)
            }
            _ => false,
        }
    }

    fn defined_bits(&self, lane: usize) -> Option<u64> {
        let (numeric, a, b) = (self.result, self.value(0, lane), self.value(1, lane));
        let exact = |operand| self.value(operand, lane).exact_bits();
        let shift = || exact(1).filter(|&amount| amount < numeric.width.min(64).into());
        let field = |first| bit_field(numeric, exact(first)?, exact(first + 1)?).ok();
        let unknown = !known(a)? & numeric.mask();
        Some(match self.core_op() {
            Op::Not => !unknown,
            Op::BitwiseXor => !unknown & known(b)?,
            Op::BitwiseAnd => !unknown & (known(b)? | !a.bits) | known(b)? & !b.bits,
            Op::BitwiseOr => !unknown & (known(b)? | a.bits) | known(b)? & b.bits,
            Op::ShiftLeftLogical => !(unknown << shift()?),
            Op::ShiftRightLogical => !(unknown >> shift()?),
            Op::ShiftRightArithmetic => !(numeric.sign_extend(unknown) >> shift()?) as u64,
            Op::BitFieldInsert => {
                let inserted = (!known(b)?).unbounded_shl(exact(2)? as u32);
                !(unknown & !field(2)? | inserted & field(2)?)
            }
            Op::BitFieldUExtract => !(unknown & field(1)?).unbounded_shr(exact(1)? as u32),
            Op::BitFieldSExtract if unknown & field(1)? == 0 => u64::MAX,
            Op::UConvert => !(!known(a)? & self.operand(0).numeric.mask()),
            _ => return None,
        })
    }
}
