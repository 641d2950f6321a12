//! Constants for places where any will do, and that a constant folder may stumble over.

use super::prelude::*;

impl Run<'_> {
    pub(super) fn odd_constant(&mut self, ty: Id) -> Option<Id> {
        if self.tries(Feature::NullConstants, 20) {
            return self.null(ty);
        }
        if let Some(number) = self.cx.module.numeric(ty) {
            let mut lanes = vec![self.odd_bits(number); number.lanes as usize];
            if self.random.coin() {
                lanes.fill_with(|| self.odd_bits(number));
            }
            let lane_type = self.cx.module.lane_type(ty);
            if ty == lane_type || !self.tries(Feature::NullConstants, 20) {
                return self.lanes(number, &lanes);
            }
        }
        require!(is_small(&self.cx.module, ty));
        let mut members = Ids::new();
        for index in 0..self.cx.module.member_count(ty)? {
            let member = self.cx.module.member_type(ty, index)?;
            // Repeating members keeps a large constant to a few steps.
            let last = members.last().copied().filter(|&id| self.cx.module.type_of(id) == member);
            members.push(
                last.filter(|_| self.random.chance(70)).or_else(|| self.odd_constant(member))?,
            );
        }
        self.composite(ty, &members, Relevant)
    }

    fn odd_bits(&mut self, number: Numeric) -> u64 {
        let top = number.mask() / 2;
        let choices = if self.tries(Feature::ExtremeNumbers, 30) {
            let power = 1 << self.random.below(number.width as usize);
            [number.mask(), top, top + 1, power, power - 1, self.random.bits()]
        } else if number.is_float() {
            [0.0, 1.0, -1.0, 0.5, 2.0, 3.0].map(|value| float_bits(number.width, value))
        } else {
            [0, 1, u64::MAX, 2, 3, self.random.below(40) as u64]
        };
        choices[self.random.below(choices.len())] & number.mask()
    }

    /// An OpSpecConstantOp, if the operands are constants on which the operation is defined.
    pub(super) fn specialise(&mut self, op: Op, type_id: Id, args: &[u32]) -> Option<Id> {
        // The driver evaluates it even if no code uses it.
        let (cx, m) = (&self.cx, &self.cx.module);
        require!(cx.operation_is_total(m, op, type_id, args) && !args.contains(&UNDEFINED_LANE));
        let operand = crate::transformations::messages::operands(args, &m.operand_kinds(op, args)?);
        self.define(|fresh_id| AddSpecConstantOp { fresh_id, type_id, opcode: op as u32, operand })
    }
}

fn float_bits(width: u32, value: f32) -> u64 {
    match width {
        16 => half::f16::from_f32(value).to_bits().into(),
        32 => value.to_bits().into(),
        _ => f64::from(value).to_bits(),
    }
}
