//! Declaring a variable, which several kinds do.

use crate::transformations::prelude::*;

/// Devices promise no amount of per-invocation memory, but none refuses this many values.
const MAX_PARTS: u32 = 1 << 14;

pub(crate) struct NewVariable {
    pub id: Id,
    pub class: StorageClass,
    pub pointer_type: Id,
    /// 0 for none.
    pub initialiser: Id,
    /// The function of a local variable.
    pub function: Option<Function>,
}

impl NewVariable {
    /// An initialised Function or Private variable for use at `at`.
    pub(crate) fn scratch(
        m: &Module,
        id: Id,
        class: u32,
        ty: Id,
        initialiser: Id,
        at: Inst,
    ) -> Option<Self> {
        let class = StorageClass::from_u32(class)?;
        require!(matches!(class, StorageClass::Function | StorageClass::Private));
        require!(m.is_fresh(id) && m.can_allocate(class, ty));
        require!(m.op_of(initialiser).is_constant() && m.type_of(initialiser) == ty);
        let function = m.function_of(at).filter(|_| class == StorageClass::Function);
        Some(Self {
            id,
            class,
            pointer_type: m.find_pointer_type(class, ty)?,
            initialiser,
            function,
        })
    }

    pub(crate) fn size_hazard(&self, m: &Module) -> Option<Hazard> {
        Hazard::DeviceLimit
            .when(m.part_count(m.arg_of(self.pointer_type, OpTypePointer::POINTEE)) > MAX_PARTS)
    }

    /// The risk in declaring the variable and writing to it at `at`.
    pub(crate) fn hazard(&self, cx: &Context, at: Inst) -> Option<Hazard> {
        // Only a write to a global variable can break a promise of purity.
        let writer = cx.module.function_of(at).filter(|_| self.function.is_none());
        self.size_hazard(&cx.module).or_else(|| cx.purity_hazard(writer?, true))
    }

    /// Irrelevant memory must start out defined.
    pub(crate) fn initialiser_hazard(&self, cx: &Context) -> Option<Hazard> {
        Hazard::UndefinedValue.when(self.initialiser != 0 && cx.may_be_undefined(self.initialiser))
    }

    pub(crate) fn declare(&self, m: &mut Module) {
        let mut args: Ids = smallvec![self.class as u32];
        args.extend((self.initialiser != 0).then_some(self.initialiser));
        if let Some(entry) = self.function.and_then(|function| m.entry(function)) {
            m.insert(m.first(entry), Op::Variable, self.pointer_type, self.id, &args);
            return;
        }
        m.declare(Op::Variable, self.pointer_type, self.id, &args);
        // From then on, an interface lists every global variable that may be used.
        if m.version() >= Version::V1_4 {
            for index in 0..m.entry_points().len() {
                m.push_args(m.entry_points()[index].inst, &[self.id]);
            }
        }
    }
}
