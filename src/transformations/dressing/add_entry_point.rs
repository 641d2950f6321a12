//! Behind `OpEntryPoint Fragment %main "main" %colour` and all others, adds
//! `OpEntryPoint Fragment %main "again" %colour`.

use super::literal;
use crate::transformations::prelude::*;

impl Transform for AddEntryPoint {
    /// The new one's operands.
    type Site = Vec<u32>;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let (m, all) = (&cx.module, cx.module.entry_points());
        let model = all.iter().find(|entry| entry.function == self.function_id)?;
        require!(!self.name.is_empty() && all.iter().all(|entry| entry.name != self.name));
        // Validators count the variables of which there may be only one for the function, and so twice.
        let may_be_shared = |&id: &Id| {
            use StorageClass::*;
            m.pointer_of(id).is_some_and(|(class, ty)| {
                let is_usual = matches!(class, Input | Output | Private | Workgroup | PushConstant)
                    || m.has_decoration(id, Decoration::Binding);
                is_usual && !m.holds(ty, Traits::BUILT_IN)
            })
        };
        require!(m.interface(model).iter().all(may_be_shared));
        let args = [&m.args(model.inst)[..2], &literal(&self.name)?, m.interface(model)].concat();
        (args.len() <= MAX_OPERANDS).then_some(args)
    }

    fn apply(&self, cx: &mut Context, args: Self::Site) {
        Builder::on(&mut cx.module).emit(Op::EntryPoint, &args);
    }

    fn describe(&self) -> String {
        format!("make %{} the entry point {:?} too", self.function_id, self.name)
    }
}
