//! What can go wrong with an operation when only some of its operands are known.
//!
//! Each domain is a range, or leaves out 0 or -1. So the ends of an operand's type, with those two
//! values, stand for all that it may hold, and the operation itself says where it is defined.

use smallvec::SmallVec;

use super::{Computation, Danger, Lanes, Operand, Operation, Partiality, Precision, Value};
use crate::ir::{self, Numeric};

/// An operand's type, and its lanes if they are known.
pub(crate) type Known = (Numeric, Option<ir::Lanes>);

const EDGES: usize = 4;

fn edges(numeric: Numeric) -> [u64; EDGES] {
    let (greatest, sign) = (numeric.mask() >> 1, (numeric.mask() >> 1) + 1);
    if !numeric.is_float() {
        return [0, numeric.mask(), sign, greatest];
    }
    let infinity = Precision::of(numeric.width).encode(f64::INFINITY);
    [0, infinity - 1, (infinity - 1) | sign, infinity]
}

impl Operation {
    /// Every sort of outcome that it can have, each at least once.
    pub(crate) fn outcomes(
        self,
        result: Numeric,
        operands: &[Known],
    ) -> impl Iterator<Item = Partiality> {
        let unknowns = operands.iter().filter(|(_, lanes)| lanes.is_none()).count();
        (0..EDGES.pow(unknowns as u32)).map(move |mut combination| {
            let mut next_edge = |numeric| {
                let edge = edges(numeric)[combination % EDGES];
                combination /= EDGES;
                edge
            };
            let mut lanes_of = |(numeric, known): &Known| -> Lanes {
                match known {
                    Some(lanes) => lanes.iter().map(|&bits| Value::exact(bits)).collect(),
                    None => {
                        Lanes::from_elem(Value::exact(next_edge(*numeric)), numeric.lanes as usize)
                    }
                }
            };
            let lanes: SmallVec<[Lanes; 2]> = operands.iter().map(&mut lanes_of).collect();
            let typed = operands.iter().zip(&lanes);
            let operands: SmallVec<[Operand; 4]> =
                typed.map(|(&(numeric, _), lanes)| Operand { numeric, lanes }).collect();
            match Computation::new(self, result, &operands).evaluate() {
                (_, danger) if danger != Danger::None => Partiality::Behaviour,
                (lanes, _) if lanes.iter().any(|lane| lane.origin().is_some()) => Partiality::Value,
                _ => Partiality::Total,
            }
        })
    }
}
