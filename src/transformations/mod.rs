//! The steps: a folder for each family, a file for each kind.

pub(crate) mod conditions;
mod context;
pub(crate) mod control_flow;
pub(crate) mod declarations;
pub(crate) mod descriptors;
pub(crate) mod dressing;
pub(crate) mod expressions;
pub(crate) mod functions;
mod hazard;
pub(crate) mod hints;
pub(crate) mod kinds;
pub(crate) mod live;
mod memory;
pub(crate) mod memory_operands;
pub(crate) mod messages;
pub(crate) mod pointers;
mod safety;
pub(crate) mod synonyms;

pub(crate) use context::{Context, Relevance};
pub use hazard::Hazard;
pub(crate) use safety::Proposal;

use crate::ir::Ids;

/// What became of a step in a replay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It was not applicable, and changed nothing.
    Skipped,
    /// It was applied.
    Applied,
    /// It was applied, but might have changed what the shader does.
    Hazardous(Hazard),
}

/// A kind of step, implemented by its message.
pub(crate) trait Transform {
    /// What checking finds out and editing needs.
    type Site;

    /// Looks up what the message names and checks every condition. It answers for any message in any
    /// state, and if it finds a site then [`Self::apply`] keeps the module valid.
    fn resolve(&self, cx: &Context) -> Option<Self::Site>;

    /// Why applying the step might change behaviour.
    fn hazard(&self, _cx: &Context, _site: &Self::Site) -> Option<Hazard> {
        None
    }

    fn apply(&self, cx: &mut Context, site: Self::Site);

    /// Every id that the message offers for new definitions.
    fn fresh_ids(&self) -> Ids {
        Ids::new()
    }

    /// What the step does, in plain words.
    fn describe(&self) -> String;

    fn is_applicable(&self, cx: &Context) -> bool {
        self.resolve(cx).is_some()
    }

    fn replay(&self, cx: &mut Context) -> Outcome {
        let Some(site) = self.resolve(cx) else { return Outcome::Skipped };
        let hazard = self.hazard(cx, &site);
        self.apply(cx, site);
        hazard.map_or(Outcome::Applied, Outcome::Hazardous)
    }
}

/// Gives up, by returning `None`, unless the condition holds.
macro_rules! require {
    ($condition:expr) => {
        if !$condition {
            return None;
        }
    };
}
pub(crate) use require;

/// What nearly every kind's file needs.
mod prelude {
    pub(super) use smallvec::smallvec;

    pub(super) use super::conditions::*;
    pub(super) use super::context::{IdMap, id_map, seconds};
    pub(super) use super::descriptors::{decoration_name, list, op_name, operand, place};
    pub(super) use super::kinds::*;
    pub(super) use super::pointers::*;
    pub(super) use super::{Context, Hazard, Proposal, Relevance::*, Transform, require};
    pub(super) use crate::facts::Mark;
    pub(super) use crate::ir::opcodes::*;
    pub(super) use crate::ir::operands::*;
    pub(super) use crate::ir::*;
}
