//! When float arithmetic that looks like an identity really is one.

use crate::ir::operands::OpCopyObject;
use crate::ir::{Id, Op};
use crate::transformations::Context;

/// Unreachable code could hold a cycle of copies.
const MAX_COPIES: usize = 8;

impl Context {
    /// Whether a float is certainly finite, not denormal and not -0.
    pub(crate) fn is_portable_float(&self, mut id: Id) -> bool {
        let module = &self.module;
        for _ in 0..MAX_COPIES {
            match (module.op_of(id), module.numeric_of(id)) {
                (_, None) => break,
                // A later step may put any value in its place.
                _ if self.is_irrelevant(id) => break,
                (Op::CopyObject, _) => id = module.arg_of(id, OpCopyObject::OPERAND),
                // Narrower floats overflow.
                (Op::ConvertSToF | Op::ConvertUToF, Some(float)) => return float.width >= 32,
                (_, Some(float)) => {
                    let lanes = module.constant_lanes(id);
                    return lanes
                        .is_some_and(|lanes| lanes.iter().all(|&bits| float.is_portable(bits)));
                }
            }
        }
        false
    }

    /// Whether flushing `id` if it is denormal, or altering it if it is a NaN, could show.
    pub(crate) fn float_bits_matter(&self, id: Id) -> bool {
        !self.is_portable_float(id)
            && (self.usage.float_bits || self.facts.synonyms.equals_an_integer(&self.module, id))
    }
}
