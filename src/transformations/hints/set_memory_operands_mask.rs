//! `OpStore %p %v` becomes `OpStore %p %v Volatile|Nontemporal`.

use spirv::MemoryAccess as Mask;

use crate::transformations::prelude::*;

pub(crate) struct Site {
    inst: Inst,
    args: Ids,
    /// What a lone mask said about the source of a copy, and a new second mask does not.
    lost: Mask,
}

impl Module {
    /// The positions of an instruction's memory-operand masks.
    pub(crate) fn memory_masks(&self, inst: Inst) -> smallvec::SmallVec<[usize; 2]> {
        let kinds = self.operand_kinds(self.op(inst), self.args(inst)).unwrap_or_default();
        (0..kinds.len()).filter(|&index| kinds[index] == OperandKind::MemoryAccess).collect()
    }

    /// Whether an access has memory operands other than the Nontemporal hint.
    pub(crate) fn has_memory_semantics(&self, inst: Inst) -> bool {
        self.memory_masks(inst)
            .iter()
            .any(|&at| self.arg(inst, at) & !Mask::NONTEMPORAL.bits() != 0)
    }
}

impl Transform for SetMemoryOperandsMask {
    type Site = Site;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let inst = cx.locate(self.memory_access_instruction)?;
        let slots = match m.op(inst) {
            Op::CopyMemory | Op::CopyMemorySized if m.version() >= Version::V1_4 => 2,
            Op::Load | Op::Store | Op::CopyMemory | Op::CopyMemorySized => 1,
            _ => return None,
        };
        let index = self.memory_operands_mask_index as usize;
        require!(index < slots);
        let positions = m.memory_masks(inst);
        let mask_at =
            |index| Mask::from_bits_retain(positions.get(index).map_or(0, |&at| m.arg(inst, at)));
        let (old, new) = (mask_at(index), Mask::from_bits_retain(self.memory_operands_mask));
        require!((Mask::NONTEMPORAL | (new & Mask::VOLATILE)).contains(old ^ new));

        let (mut args, mut lost) = (Ids::from_slice(m.args(inst)), Mask::NONE);
        if let Some(&at) = positions.get(index) {
            args[at] = new.bits();
        } else {
            lost = mask_at(0) - new - Mask::NONTEMPORAL - Mask::MAKE_POINTER_AVAILABLE;
            let is_physical = matches!(
                m.pointer_of(m.arg(inst, 1)),
                Some((StorageClass::PhysicalStorageBuffer, _))
            );
            require!(!lost.contains(Mask::MAKE_POINTER_VISIBLE) && (index == 0 || !is_physical));
            args.extend((positions.len() < index).then_some(0));
            args.push(new.bits());
        }
        Some(Site { inst, args, lost })
    }

    fn hazard(&self, _: &Context, site: &Site) -> Option<Hazard> {
        Hazard::MemoryOrder.when(!site.lost.is_empty())
    }

    fn apply(&self, cx: &mut Context, site: Self::Site) {
        cx.module.set_args(site.inst, &site.args);
    }

    fn describe(&self) -> String {
        format!(
            "set the memory operands of {} to {:#x}",
            place(self.memory_access_instruction),
            self.memory_operands_mask
        )
    }
}
