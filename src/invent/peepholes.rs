//! Short chains in which each operation takes the one before it, and constants.
//!
//! Folders and peephole optimisers have a rule for each pair of operations. A palette has few
//! operations, so chains draw on all of them, and every pair comes up soon.

use super::draft::{Draft, Value};
use super::operations::FAMILIES;
use super::prelude::*;

/// A way to make a link of some type from so many earlier ones, and how often it is tried.
type Link = (usize, fn(&mut Draft, Numeric, u32) -> Option<Value>);

const LINKS: [Link; 4] = [
    (12, |draft, number, earlier| draft.any_arithmetic(number, earlier)),
    (4, |draft, number, earlier| draft.lane_of_chain(number, earlier)),
    (2, |draft, number, earlier| draft.converted_chain(number, earlier)),
    (2, |draft, number, _| draft.choice_of_constants(number)),
];
const VECTOR_PERCENT: u32 = 35;
const ATTEMPTS: u32 = 4;

impl Draft<'_> {
    pub(super) fn peephole(&mut self) -> Option<()> {
        let lanes = if self.chance(VECTOR_PERCENT) { self.palette.lanes } else { 1 };
        let number = self.any_scalar()?.with_lanes(lanes);
        let (ty, links) = (self.host.numeric_type(number)?, self.host.random().pick(&[2, 2, 3])?);
        let value = self.chain(ty, links)?;
        self.publish_if_live(value)
    }

    /// The first link takes a value that the compiler cannot know.
    pub(super) fn chain(&mut self, ty: Id, links: u32) -> Option<Value> {
        let Some((number, earlier)) = self.module().numeric(ty).zip(links.checked_sub(1)) else {
            return self.unknown(ty);
        };
        (0..ATTEMPTS).find_map(|_| {
            self.host.random().pick_weighted(&LINKS, |&(weight, _)| weight)?.1(
                self, number, earlier,
            )
        })
    }

    fn any_scalar(&mut self) -> Option<Numeric> {
        let integer = Scalar::Int { signed: self.chance(50) };
        let scalar = if self.chance(45) { Scalar::Float } else { integer };
        let width = self.host.random().pick(&[8, 16, 16, 32, 32, 32, 64])?;
        let width = if self.module().supports_width(scalar, width) { width } else { 32 };
        Some(Numeric { scalar, width, lanes: 1 })
    }

    fn any_arithmetic(&mut self, number: Numeric, earlier: u32) -> Option<Value> {
        let (swarm, (module, random)) = (self.host.swarm(), self.host.module_and_random());
        let family = random.pick_weighted(FAMILIES, |family| {
            let fits = (family.yields)(number) && family.capability.is_none_or(|it| module.has(it));
            if fits { family.weight } else { 0 }
        })?;
        let operation =
            random.pick_from(family.operations.iter().filter(|&it| swarm.allows(it)))?;
        self.arithmetic_of((family, operation), number, Some(earlier))
    }

    fn lane_of_chain(&mut self, number: Numeric, earlier: u32) -> Option<Value> {
        let (ty, lanes) = (self.host.numeric_type(number)?, self.palette.lanes);
        let whole = self.host.numeric_type(number.with_lanes(lanes))?;
        let whole = self.chain(whole, earlier)?.id;
        let picked = (0..number.lanes).map(|_| self.host.random().below(lanes as usize) as u32);
        match Vec::from_iter(picked)[..] {
            [lane] => self.emit(Op::CompositeExtract, ty, &[whole, lane]),
            ref picked => self.emit(Op::VectorShuffle, ty, &[&[whole, whole], picked].concat()),
        }
    }

    fn converted_chain(&mut self, number: Numeric, earlier: u32) -> Option<Value> {
        let source = self.any_scalar()?.with_lanes(number.lanes);
        require!(source != number);
        let (source, ty) = (self.host.numeric_type(source)?, self.host.numeric_type(number)?);
        let value = self.chain(source, earlier)?;
        self.convert(value, ty)
    }

    fn choice_of_constants(&mut self, number: Numeric) -> Option<Value> {
        require!(self.host.swarm().has_op(Op::Select));
        let condition = self.host.numeric_type(Numeric::BOOL.with_lanes(number.lanes))?;
        let ty = self.host.numeric_type(number)?;
        let args = [self.unknown(condition)?.id, self.constant(ty)?, self.constant(ty)?];
        self.emit(Op::Select, ty, &args)
    }
}
