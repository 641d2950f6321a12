//! Adds `void wrapper() { OpKill }`, or the same for `OpUnreachable` or `OpTerminateInvocation`.

use crate::transformations::prelude::*;

/// The void type and the type of a function without parameters that returns it.
pub(super) fn wrapper_types(m: &Module) -> Option<(Id, Id)> {
    let void = m.find_type(Op::TypeVoid, &[])?;
    Some((void, m.find_type(Op::TypeFunction, &[void])?))
}

impl Transform for AddEarlyTerminatorWrapper {
    type Site = (Op, (Id, Id));

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let op = Op::from_u32(self.opcode)?;
        let is_available = match op {
            Op::Kill => m.has(Capability::Shader),
            Op::TerminateInvocation => m.has(Capability::Shader) && m.has_terminate_invocation(),
            _ => op == Op::Unreachable,
        };
        require!(is_available && cx.are_fresh(&self.fresh_ids()));
        Some((op, wrapper_types(m)?))
    }

    fn apply(&self, cx: &mut Context, (op, (void, signature)): Self::Site) {
        let m = &mut cx.module;
        let function = m.add_function(void, self.function_fresh_id, &[NO_CONTROL, signature]);
        let block = m.add_block(function, None, self.label_fresh_id);
        m.emit(block, op, &[]);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.function_fresh_id, self.label_fresh_id]
    }

    fn describe(&self) -> String {
        format!(
            "add the function %{}, which is only {}",
            self.function_fresh_id,
            op_name(self.opcode)
        )
    }
}
