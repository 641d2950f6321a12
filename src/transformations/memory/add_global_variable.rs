//! Adds `%v = OpVariable %pointer Private %initialiser`, or an uninitialised Workgroup variable.

use super::variables::NewVariable;
use crate::transformations::prelude::*;

/// Every Vulkan device has 16 KiB of workgroup memory, and no value takes more than 8 bytes.
const WORKGROUP_PARTS: u64 = 16_384 / 8;

impl Transform for AddGlobalVariable {
    type Site = NewVariable;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (class, pointee) = m.pointer(self.type_id)?;
        let initialiser = self.initializer_id;
        require!(m.is_fresh(self.fresh_id) && class as u32 == self.storage_class);
        require!(class != StorageClass::Function && m.can_allocate(class, pointee));
        if initialiser != 0 {
            // Initialising workgroup memory needs a device feature.
            require!(class == StorageClass::Private);
            require!(m.has_known_value(initialiser) && m.type_of(initialiser) == pointee);
        }
        Some(NewVariable {
            id: self.fresh_id,
            class,
            pointer_type: self.type_id,
            initialiser,
            function: None,
        })
    }

    fn hazard(&self, cx: &Context, variable: &Self::Site) -> Option<Hazard> {
        let m = &cx.module;
        if variable.class != StorageClass::Workgroup {
            return variable.size_hazard(m);
        }
        let existing = m.section(Section::Globals).filter(|&inst| m.op(inst) == Op::Variable);
        let pointers =
            existing.map(|inst| m.ty(inst)).chain([self.type_id]).filter_map(|ty| m.pointer(ty));
        let shared = pointers.filter(|&(class, _)| class == StorageClass::Workgroup);
        // An array that can be specialised may take all that there is.
        let parts = |(_, ty)| match m.holds(ty, Traits::UNCOUNTED_ARRAY) {
            true => WORKGROUP_PARTS,
            false => m.part_count(ty).into(),
        };
        Hazard::DeviceLimit.when(shared.map(parts).sum::<u64>() > WORKGROUP_PARTS)
    }

    fn apply(&self, cx: &mut Context, variable: Self::Site) {
        variable.declare(&mut cx.module);
        cx.mark_if(self.value_is_irrelevant, self.fresh_id, Mark::IRRELEVANT_POINTEE);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id]
    }

    fn describe(&self) -> String {
        format!("declare the global variable %{} of type %{}", self.fresh_id, self.type_id)
    }
}
