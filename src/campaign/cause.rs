//! What points to the cause of a failure, and when two failures share one.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::circumstance::Circumstance;
use super::operations::{self, Operations};
use super::signature::{Kind, Signature};

/// One wrong pointer is often followed in a helper that all code calls, so one frame is too few.
const TELLING_FRAMES: usize = 2;

/// This is a part of the stored state.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Cause {
    /// The first pass after which the module is bad.
    pub pass: Option<String>,
    /// That pass folds operations, in code that all such passes share.
    #[serde(default)]
    pub is_in_folder: bool,
    /// The innermost functions of a backtrace that are the target's own.
    pub frames: Vec<String>,
    /// Those that are left in the smallest case.
    pub operations: Operations,
    pub circumstance: Option<Circumstance>,
}

impl Cause {
    /// A pass that does not fold cares for the shape of the code, and any arithmetic will do.
    fn is_by_shape(&self) -> bool {
        self.pass.is_some() && !self.is_in_folder
    }

    fn telling_operations(&self) -> BTreeSet<&str> {
        let telling = || operations::telling(&self.operations);
        let (arithmetic, shape): (BTreeSet<_>, _) =
            telling().partition(|name| operations::computing(name).is_some());
        match self.is_in_folder {
            true if !arithmetic.is_empty() => arithmetic,
            false if self.is_by_shape() => shape,
            _ => telling().collect(),
        }
    }

    /// A reduction can leave more than it needs, so either may have more than the other.
    fn has_operations_like(&self, other: &Self) -> bool {
        let families = |cause| {
            BTreeSet::from_iter(Self::telling_operations(cause).into_iter().map(operations::family))
        };
        let (ours, theirs) = (families(self), families(other));
        let is_nested = ours.is_subset(&theirs) || theirs.is_subset(&ours);
        ours == theirs || is_nested && (self.is_by_shape() || !ours.is_disjoint(&theirs))
    }
}

/// A reduced failure.
#[derive(Clone, Copy)]
pub(super) struct Suspect<'a> {
    pub signature: &'a Signature,
    pub cause: &'a Cause,
}

impl Suspect<'_> {
    pub(super) fn is_like(self, other: Self) -> bool {
        let (ours, theirs) = (self.cause, other.cause);
        if ours.pass != theirs.pass && !(ours.is_in_folder && theirs.is_in_folder) {
            return false;
        }
        if self.signature.target() != other.signature.target() {
            return false;
        }
        // Routes share stages, such as a front end.
        let is_same_signature = self.signature.reads_as(other.signature);
        if is_same_signature && !self.signature.vague {
            return true;
        }
        if !ours.frames.is_empty() && !theirs.frames.is_empty() {
            let top = |cause: &Cause| cause.frames.iter().take(TELLING_FRAMES).cloned().collect();
            return <Vec<String>>::eq(&top(ours), &top(theirs));
        }
        // What the validator or the interpreter says depends on where a pass's mistake is used.
        let kinds = [self.signature.kind, other.signature.kind];
        let may_share = ours.pass.is_some()
            && (kinds == [Kind::InvalidOutput; 2] || kinds.iter().all(|kind| kind.is_wrong_code()));
        if ours.circumstance != theirs.circumstance {
            return false;
        }
        let is_settled = match ours.pass {
            Some(_) => {
                may_share
                    && ours.is_in_folder
                    && ours.circumstance.is_some_and(Circumstance::is_cause_enough)
            }
            // Only a folder can tell a null from a zero, whether or not we can name it.
            None => is_same_signature && ours.circumstance == Some(Circumstance::NullConstant),
        };
        is_settled || (is_same_signature || may_share) && ours.has_operations_like(theirs)
    }

    /// Such as "wrong result in ccp: SMin". With no pass, a telling signature is its own title.
    pub(super) fn title(self) -> String {
        let Self { signature: Signature { kind, text, vague, .. }, cause } = self;
        let place = cause.pass.as_ref().map(|pass| format!(" in {pass}")).unwrap_or_default();
        let mut operations = Vec::from_iter(cause.telling_operations()).join(", ");
        if operations.is_empty() {
            operations = Vec::from_iter(operations::telling(&cause.operations)).join(", ");
        }
        if let Some(circumstance) = cause.circumstance {
            operations = format!("{operations} with {circumstance}").trim_start().to_owned();
        }
        let frames =
            cause.frames.iter().take(TELLING_FRAMES).map(|frame| without_namespaces(frame));
        let frames = Vec::from_iter(frames).join(" from ");
        let says_nothing =
            *kind == Kind::Hang || self.signature.reads_as(&Signature::wrong_result());
        let what = match (frames.is_empty(), operations.is_empty()) {
            _ if !vague => text.clone(),
            (false, _) => format!("{text} at {frames}"),
            (true, true) => text.clone(),
            (true, false) if says_nothing => operations,
            (true, false) => format!("{text} [{operations}]"),
        };
        format!("{}{kind}{place}: {what}", self.signature.heading())
    }
}

/// `c::d` for `a::b::c::d`.
fn without_namespaces(function: &str) -> &str {
    function.rmatch_indices("::").nth(1).map_or(function, |(at, _)| &function[at + 2..])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A pass, the operations and a circumstance.
    type Clues = (&'static str, &'static str, Option<Circumstance>);

    fn cause((pass, operations, circumstance): Clues) -> Cause {
        Cause {
            pass: Some(pass.to_owned()).filter(|name| !name.is_empty()),
            is_in_folder: pass.starts_with("fold"),
            operations: operations.split(' ').map(str::to_owned).collect(),
            circumstance,
            ..Cause::default()
        }
    }

    #[test]
    fn wrong_results_share_a_cause_by_what_their_pass_cares_for() {
        let null = Some(Circumstance::NullConstant);
        let table: [(Clues, Clues, bool); 12] = [
            (("fold", "SMin OpLoopMerge", None), ("fold", "SMax OpSwitch", None), true),
            (("prune", "OpSDiv", None), ("prune", "OpUDiv OpLoopMerge", None), true),
            (("fold", "SMin", None), ("fold-more", "UClamp OpUConvert", None), true),
            (("fold", "SMin", None), ("fold", "OpSDiv", None), false),
            (("fold", "OpSConvert", None), ("fold", "OpSDiv OpSConvert", None), false),
            (("fold", "OpINotEqual", null), ("fold", "OpISub", null), true),
            (("", "OpINotEqual", null), ("", "OpISub", null), true),
            (("", "OpINotEqual", None), ("", "OpISub", None), false),
            (("fold", "OpSDiv", null), ("fold", "OpSDiv", None), false),
            (("unroll", "OpLoopMerge OpIAdd", None), ("unroll", "OpLoopMerge OpISub", None), true),
            (("unroll", "OpLoopMerge", None), ("unroll", "OpSwitch", None), false),
            (("unroll", "OpLoopMerge", None), ("hoist", "OpLoopMerge", None), false),
        ];
        let signature = &Signature::wrong_result();
        for (a, b, expected) in table {
            let causes = [cause(a), cause(b)];
            let [first, second] = causes.each_ref().map(|cause| Suspect { signature, cause });
            assert_eq!(
                [first.is_like(second), second.is_like(first)],
                [expected; 2],
                "{a:?} {b:?}"
            );
        }
    }
}
