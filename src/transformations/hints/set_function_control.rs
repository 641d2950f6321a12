//! `%f = OpFunction %t Pure %type` becomes `%f = OpFunction %t DontInline %type`.

use spirv::FunctionControl as Control;

use crate::transformations::prelude::*;

impl Transform for SetFunctionControl {
    type Site = Inst;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let function = cx.function(self.function_id)?;
        let new = Control::from_bits_retain(self.function_control);
        let hints = Control::INLINE | Control::DONT_INLINE;
        // Purity is a promise: it can be kept or dropped, never introduced.
        let promises = m.function_control(function) & (Control::PURE | Control::CONST);
        require!((hints | promises).contains(new) && !new.contains(hints));
        Some(m.function_inst(function))
    }

    fn apply(&self, cx: &mut Context, function: Self::Site) {
        cx.module.set_arg(function, 0, self.function_control);
    }

    fn describe(&self) -> String {
        format!("set the control of function %{} to {:#x}", self.function_id, self.function_control)
    }
}
