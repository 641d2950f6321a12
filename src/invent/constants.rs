//! Constants for places where any will do, and that a constant folder may stumble over.

use super::prelude::*;
use crate::semantics::Precision;

pub(super) fn odd_constant<H: Host + ?Sized>(host: &mut H, ty: Id) -> Option<Id> {
    if host.tries(Habit::NullConstants, 15) {
        return host.null(ty);
    }
    if let Some(number) = host.module().numeric(ty) {
        let mut lanes = vec![odd_bits(host, number); number.lanes as usize];
        if number.lanes > 1 && host.random().chance(12) {
            // Such a vector picks lanes, in a product or a mix.
            lanes.fill_with(|| if host.random().chance(35) { number.one() } else { 0 });
        } else if host.random().coin() {
            lanes.fill_with(|| odd_bits(host, number));
        }
        if number.lanes == 1 || !host.tries(Habit::NullConstants, 20) {
            return host.lanes(number, &lanes);
        }
    }
    require!(is_small(host.module(), ty));
    let mut members = Ids::new();
    for index in 0..host.module().member_count(ty)? {
        let member = host.module().member_type(ty, index)?;
        // Repeating members keeps a large constant to a few steps, but hides a mix-up of them.
        let last = members.last().copied().filter(|&id| host.module().type_of(id) == member);
        let percent = if host.is_live() { 20 } else { 70 };
        members.push(
            last.filter(|_| host.random().chance(percent))
                .or_else(|| odd_constant(host, member))?,
        );
    }
    host.composite_constant(ty, &members)
}

pub(super) fn odd_bits<H: Host + ?Sized>(host: &mut H, number: Numeric) -> u64 {
    let is_extreme = host.tries(Habit::ExtremeNumbers, 45);
    let has_any_bits = !(host.is_live() && number.is_float());
    let (random, top) = (host.random(), number.mask() / 2);
    let float = |value| Precision::of(number.width).encode(value);
    let choices = if is_extreme && has_any_bits {
        let power: u64 = 1 << random.below(number.width as usize);
        [
            number.mask(),
            top,
            top + 1,
            power,
            power - 1,
            power.wrapping_neg(),
            random.bits(),
            random.bits(),
        ]
    } else if is_extreme {
        // Sums and products of these stay exact.
        [(); 8].map(|()| float((f64::from(random.range(0..=128)) - 64.0) / 8.0))
    } else if number.is_float() {
        [0.0, 1.0, -1.0, 0.5, 2.0, 3.0, -2.5, 4.0].map(float)
    } else {
        let small = random.below(40) as u64;
        [0, 1, u64::MAX, 2, 3, small, small + 1, small.wrapping_neg()]
    };
    choices[random.below(choices.len())] & number.mask()
}
