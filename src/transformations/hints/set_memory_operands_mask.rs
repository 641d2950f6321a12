//! `OpStore %p %v` becomes `OpStore %p %v Volatile|Nontemporal`.

use spirv::MemoryAccess as Mask;

use crate::transformations::memory_operands::memory_masks;
use crate::transformations::prelude::*;

pub(crate) struct Site {
    inst: Inst,
    args: Ids,
    /// What a lone mask said about the source of a copy, and a new second mask does not.
    lost: Mask,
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
        let positions = memory_masks(m, inst);
        let mask_at =
            |index| Mask::from_bits_retain(positions.get(index).map_or(0, |&at| m.arg(inst, at)));
        let (old, new) = (mask_at(index), Mask::from_bits_retain(self.memory_operands_mask));
        // Nontemporal is only a hint. Volatile restricts the compiler, so it may come but not go.
        let may_change = Mask::NONTEMPORAL | (new & Mask::VOLATILE);
        require!(may_change.contains(old ^ new));

        let (mut args, mut lost) = (Ids::from_slice(m.args(inst)), Mask::NONE);
        if let Some(&at) = positions.get(index) {
            args[at] = new.bits();
        } else {
            // A lone mask covers both sides of a copy. Beside a second, it covers only the target.
            lost = mask_at(0) - new - Mask::NONTEMPORAL - Mask::MAKE_POINTER_AVAILABLE;
            // That bit is invalid on a target.
            require!(!lost.contains(Mask::MAKE_POINTER_VISIBLE));
            // A physical source must stay Aligned.
            let source = m.pointer_of(m.arg(inst, OpCopyMemory::SOURCE));
            let is_physical = matches!(source, Some((StorageClass::PhysicalStorageBuffer, _)));
            require!(index == 0 || !is_physical);
            let lacks_first_mask = positions.len() < index;
            args.extend(lacks_first_mask.then_some(Mask::NONE.bits()));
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
