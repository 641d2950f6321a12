//! Beside `%x = OpBitwiseXor %uint %a %b`, extracts each bit of the operands, combines the pairs and
//! inserts the results into a synonym of `%x`.

use crate::transformations::prelude::*;

const WIDTH: usize = 32;

impl Transform for AddBitInstructionSynonym {
    /// The instruction, and the constants for the offsets of its bits.
    type Site = (Inst, Vec<Id>);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (inst, _) = cx.local(self.instruction_result_id)?;
        require!(matches!(m.op(inst), Op::BitwiseOr | Op::BitwiseXor | Op::BitwiseAnd | Op::Not));
        // Vulkan has bit-field instructions for 32 bits only.
        require!(m.numeric(m.ty(inst))?.is_int32() && m.has(Capability::Shader));
        // An extraction has the type of its operand, so signedness may not be mixed.
        require!(m.args(inst).iter().all(|&id| m.type_of(id) == m.ty(inst)));
        // Each bit takes an extraction for each operand, the operation and, but for the first, an insertion.
        let id_count = (m.args(inst).len() + 2) * WIDTH - 1;
        require!(self.fresh_ids.len() == id_count && cx.are_fresh(&self.fresh_ids));
        let offsets = (0..WIDTH as u64).map(|bit| cx.find_number(Numeric::UINT, bit));
        Some((inst, offsets.collect::<Option<_>>()?))
    }

    fn hazard(&self, cx: &Context, &(inst, _): &Self::Site) -> Option<Hazard> {
        require!(cx.may_run(inst));
        Hazard::Decoration
            .when(cx.module.is_decorated(self.instruction_result_id))
            .or_else(|| cx.recomputation_hazard(inst))
    }

    fn apply(&self, cx: &mut Context, (inst, offsets): Self::Site) {
        let m = &mut cx.module;
        let (op, ty, operands) = (m.op(inst), m.ty(inst), Ids::from_slice(m.args(inst)));
        // The offset 1 doubles as the count of bits.
        let one = offsets[1];
        let mut code = Builder::before(&mut *m, inst).with_ids(&self.fresh_ids);
        let mut bits = Vec::new();
        for &offset in &offsets {
            let extracted: Ids = operands
                .iter()
                .map(|&id| code.value(Op::BitFieldUExtract, ty, &[id, offset, one]))
                .collect();
            bits.push(code.value(op, ty, &extracted));
        }
        let rest = bits.iter().zip(&offsets).skip(1);
        let whole = rest.fold(bits[0], |base, (&bit, &offset)| {
            code.value(Op::BitFieldInsert, ty, &[base, bit, offset, one])
        });
        cx.equate(whole, self.instruction_result_id);
    }

    fn fresh_ids(&self) -> Ids {
        self.fresh_ids[..].into()
    }

    fn describe(&self) -> String {
        format!("recompute %{} one bit at a time", self.instruction_result_id)
    }
}
