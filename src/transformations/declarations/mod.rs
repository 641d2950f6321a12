//! Steps that add one unused instruction at the end of the globals, which cannot change meaning.

mod constants;
mod types;

pub(crate) use constants::can_specialise;

use super::prelude::*;

pub(crate) struct Declaration {
    op: Op,
    ty: Id,
    args: Ids,
}

impl Declaration {
    fn of_type(op: Op, args: &[u32]) -> Option<Self> {
        Self::of_value(op, 0, args)
    }

    fn of_value(op: Op, ty: Id, args: &[u32]) -> Option<Self> {
        (args.len() <= MAX_OPERANDS).then(|| Self { op, ty, args: args.into() })
    }

    /// For the types that a module may declare only once.
    fn of_unique_type(module: &Module, op: Op, args: &[u32]) -> Option<Self> {
        require!(module.find_type(op, args).is_none());
        Self::of_type(op, args)
    }
}

/// A kind that declares one id.
pub(crate) trait Declare {
    fn fresh_id(&self) -> Id;

    /// The instruction, if it is valid in this module.
    fn declaration(&self, module: &Module) -> Option<Declaration>;

    /// What is declared, in words.
    fn subject(&self) -> String;

    fn is_irrelevant(&self) -> bool {
        false
    }

    fn risk(&self, _cx: &Context, _declaration: &Declaration) -> Option<Hazard> {
        None
    }
}

impl<T: Declare> Transform for T {
    type Site = Declaration;

    fn resolve(&self, cx: &Context) -> Option<Declaration> {
        require!(cx.module.is_fresh(self.fresh_id()));
        self.declaration(&cx.module)
    }

    fn hazard(&self, cx: &Context, declaration: &Declaration) -> Option<Hazard> {
        self.risk(cx, declaration)
    }

    fn apply(&self, cx: &mut Context, Declaration { op, ty, args }: Declaration) {
        cx.module.declare(op, ty, self.fresh_id(), &args);
        cx.mark_if(self.is_irrelevant(), self.fresh_id(), Mark::IRRELEVANT);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id()]
    }

    fn describe(&self) -> String {
        let suffix = if self.is_irrelevant() { ", whose value is irrelevant" } else { "" };
        format!("declare %{} as {}{suffix}", self.fresh_id(), self.subject())
    }
}

/// The two methods that every kind writes alike.
macro_rules! declares {
    ($this:ident: $($subject:tt)*) => {
        fn fresh_id(&self) -> Id {
            self.fresh_id
        }

        fn subject(&$this) -> String {
            format!($($subject)*)
        }
    };
}
use declares;
