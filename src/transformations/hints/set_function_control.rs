//! `%f = OpFunction %t Pure %type` becomes `%f = OpFunction %t DontInline %type`.

use spirv::FunctionControl as Control;

use crate::transformations::prelude::*;

/// Requests that a compiler is free to ignore.
const HINTS: Control = Control::INLINE.union(Control::DONT_INLINE);
/// Statements about the function, which a compiler may rely on.
pub(crate) const PROMISES: Control = Control::PURE.union(Control::CONST);

impl Transform for SetFunctionControl {
    /// The OpFunction.
    type Site = Inst;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let function = cx.function(self.function_id)?;
        let new = Control::from_bits_retain(self.function_control);
        // A promise can be kept or dropped, but a new one might be false.
        let kept_promises = m.function_control(function) & PROMISES;
        // Every other bit needs a capability, or has no meaning.
        require!((HINTS | kept_promises).contains(new));
        // The two hints contradict each other.
        require!(!new.contains(HINTS));
        Some(m.function_inst(function))
    }

    fn apply(&self, cx: &mut Context, header: Self::Site) {
        cx.module.set_arg(header, OpFunction::CONTROL, self.function_control);
    }

    fn describe(&self) -> String {
        format!("set the control of function %{} to {:#x}", self.function_id, self.function_control)
    }
}
