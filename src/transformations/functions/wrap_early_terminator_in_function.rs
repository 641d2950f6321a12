//! `OpKill` becomes a call of a function that is only `OpKill`, and a return that is never reached.

use super::add_early_terminator_wrapper::wrapper_types;
use crate::transformations::prelude::*;

pub(crate) fn accepts(op: Op) -> bool {
    matches!(op, Op::Kill | Op::Unreachable | Op::TerminateInvocation)
}

/// The first function without parameters or result that begins with `op`.
pub(crate) fn find_wrapper(m: &Module, op: Op) -> Option<Function> {
    let (_, signature) = wrapper_types(m)?;
    let begins_with_op =
        |function| m.entry(function).is_some_and(|entry| m.op(m.first(entry)) == op);
    m.functions()
        .iter()
        .copied()
        .find(|&f| m.arg(m.function_inst(f), OpFunction::TYPE) == signature && begins_with_op(f))
}

pub(crate) struct Site {
    terminator: Inst,
    wrapper: Function,
    returns_value: bool,
}

impl Transform for WrapEarlyTerminatorInFunction {
    type Site = Site;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let terminator =
            cx.locate(self.early_terminator_instruction).filter(|&inst| accepts(m.op(inst)))?;
        let (function, wrapper) = (m.function_of(terminator)?, find_wrapper(m, m.op(terminator))?);
        require!(m.is_fresh(self.fresh_id));
        // Shaders may not recurse, or call an entry point.
        require!(wrapper != function && !m.is_entry_point(wrapper));
        // Whatever else the wrapper held, even unreachable, the caller's stages would have to allow.
        require!(m.body(wrapper).nth(1).is_none());
        let returned = m.return_type(function);
        let returns_value = !m.is_void(returned);
        require!(!returns_value || m.operand_type(self.returned_value_id, terminator)? == returned);
        Some(Site { terminator, wrapper, returns_value })
    }

    fn hazard(&self, cx: &Context, site: &Self::Site) -> Option<Hazard> {
        // The wrapper may be a dead function, which later steps fill with side effects.
        Hazard::FalseFact
            .when(cx.may_run(site.terminator) && cx.is_dead(cx.module.entry(site.wrapper)?))
    }

    fn apply(&self, cx: &mut Context, Site { terminator, wrapper, returns_value }: Self::Site) {
        let m = &mut cx.module;
        let (void, callee) = (m.return_type(wrapper), m.function_id(wrapper));
        m.insert(terminator, Op::FunctionCall, void, self.fresh_id, &[callee]);
        match returns_value {
            true => m.replace(terminator, Op::ReturnValue, &[self.returned_value_id]),
            false => m.replace(terminator, Op::Return, &[]),
        };
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id]
    }

    fn describe(&self) -> String {
        format!("replace {} by a call of its wrapper", place(self.early_terminator_instruction))
    }
}
