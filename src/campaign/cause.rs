//! What points to the cause of a failure, and when two failures share one.

use serde::{Deserialize, Serialize};

use super::operations::{self, Operations};
use super::signature::{Kind, Signature};
use crate::ir::Module;

/// One wrong pointer is often followed in a helper that all code calls, so one frame is too few.
const TELLING_FRAMES: usize = 2;

/// This is a part of the stored state.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Cause {
    /// The first pass after which the module is bad.
    pub pass: Option<String>,
    /// The same for all passes that share their code with that one.
    pub component: Option<String>,
    /// The innermost functions of a backtrace that are the target's own.
    pub frames: Vec<String>,
    /// Those that are left in the smallest case.
    pub operations: Operations,
    pub mixes_signedness: bool,
}

impl Cause {
    pub(super) fn examine(&mut self, smallest_case: &Module) {
        self.operations = operations::of_module(smallest_case);
        self.mixes_signedness = operations::mixes_signedness(smallest_case);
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
        if ours.component != theirs.component {
            return false;
        }
        let is_same_signature = self.signature == other.signature;
        if is_same_signature && !self.signature.vague {
            return true;
        }
        if !ours.frames.is_empty() && !theirs.frames.is_empty() {
            let top = |cause: &Cause| cause.frames.iter().take(TELLING_FRAMES).cloned().collect();
            return <Vec<String>>::eq(&top(ours), &top(theirs));
        }
        // What the validator says depends on where a pass's mistake happens to be used.
        let is_invalid = |suspect: Self| suspect.signature.kind == Kind::InvalidOutput;
        let may_share = ours.pass.is_some() && is_invalid(self) && is_invalid(other);
        // A pass that forgets about signedness does so for every operation that it simplifies.
        if may_share && ours.mixes_signedness && theirs.mixes_signedness {
            return true;
        }
        (is_same_signature || may_share)
            && operations::are_alike(&ours.operations, &theirs.operations)
    }

    /// Such as "wrong result in ccp: SMin". With no pass, a telling signature is its own title.
    pub(super) fn title(self) -> String {
        let Self { signature: Signature { kind, text, vague }, cause } = self;
        let place = cause.pass.as_ref().map(|pass| format!(" in {pass}")).unwrap_or_default();
        let operations = Vec::from_iter(operations::telling(&cause.operations)).join(", ");
        let frames =
            cause.frames.iter().take(TELLING_FRAMES).map(|frame| without_namespaces(frame));
        let frames = Vec::from_iter(frames).join(" from ");
        let says_nothing = *kind == Kind::Hang || *self.signature == Signature::wrong_result();
        let what = match (frames.is_empty(), operations.is_empty()) {
            _ if !vague => text.clone(),
            (false, _) => format!("{text} at {frames}"),
            (true, true) => text.clone(),
            (true, false) if says_nothing => operations,
            (true, false) => format!("{text} [{operations}]"),
        };
        format!("{kind}{place}: {what}")
    }
}

/// `c::d` for `a::b::c::d`.
fn without_namespaces(function: &str) -> &str {
    function.rmatch_indices("::").nth(1).map_or(function, |(at, _)| &function[at + 2..])
}
