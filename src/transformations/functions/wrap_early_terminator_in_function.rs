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
        .find(|&f| m.arg(m.function_inst(f), 1) == signature && begins_with_op(f))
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
        // Whatever else the wrapper held, even unreachable, the caller's stages would have to allow.
        require!(
            m.is_fresh(self.fresh_id)
                && wrapper != function
                && !m.is_entry_point(wrapper)
                && m.body(wrapper).nth(1).is_none()
        );
        let returns_value = !m.is_void(m.return_type(function));
        require!(
            !returns_value
                || m.operand_type(self.returned_value_id, terminator)? == m.return_type(function)
        );
        Some(Site { terminator, wrapper, returns_value })
    }

    fn hazard(&self, cx: &Context, site: &Self::Site) -> Option<Hazard> {
        Hazard::FalseFact
            .when(cx.may_run(site.terminator) && cx.is_dead(cx.module.entry(site.wrapper)?))
    }

    fn apply(&self, cx: &mut Context, Site { terminator, wrapper, returns_value }: Self::Site) {
        let m = &mut cx.module;
        m.insert(
            terminator,
            Op::FunctionCall,
            m.return_type(wrapper),
            self.fresh_id,
            &[m.function_id(wrapper)],
        );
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
