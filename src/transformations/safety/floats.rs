//! When float arithmetic that looks like an identity really is one.

use super::origins::{Values, add_contents, add_operands, holds_throughout, only_moves};
use crate::ir::opcodes::is_arithmetic;
use crate::ir::operands::{OpCopyObject, OpLoad};
use crate::ir::{Id, Inst, Op, StorageClass};
use crate::transformations::Context;
use crate::transformations::pointers::pointer_root;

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
        let becomes_integer =
            self.usage.float_bits || self.facts.synonyms.equals_an_integer(&self.module, id);
        !self.is_portable_float(id) && (becomes_integer || !self.comes_from_arithmetic(id))
    }

    /// Whether a device could have flushed `id` already. One that came from a buffer, a constant or
    /// an integer's bits, and has only been moved since, must be kept bit for bit.
    fn comes_from_arithmetic(&self, id: Id) -> bool {
        let m = &self.module;
        let has_no_float = |id| m.numeric_of(id).is_some_and(|number| !number.is_float());
        let is_settled = |id| has_no_float(id) || self.is_portable_float(id);
        let follow = |inst: Inst, inputs: &mut Values| match m.op(inst) {
            // A later step may put any value in its place.
            _ if self.is_irrelevant(m.id(inst)) => false,
            Op::Load => {
                let root = pointer_root(m, m.arg(inst, OpLoad::POINTER));
                let is_own =
                    |(class, _)| matches!(class, StorageClass::Function | StorageClass::Private);
                m.pointer_of(root).is_some_and(is_own)
                    && !self.has_irrelevant_pointee(root)
                    && add_contents(m, root, inst, inputs)
            }
            // Devices negate by flipping a bit.
            op if only_moves(op) || op == Op::FNegate => add_operands(m, inst, inputs),
            op => is_arithmetic(op),
        };
        holds_throughout(m, Values::from_slice(&[id]), is_settled, follow)
    }
}
