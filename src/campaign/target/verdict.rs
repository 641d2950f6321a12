//! What a target makes of one module.

use crate::campaign::signature::{self, Signature};
use crate::scene::{Inputs, Output};

/// What an original's variants are held to.
pub(crate) struct Baseline {
    /// The original is valid for Vulkan, so they must be.
    pub is_for_vulkan: bool,
    /// With a driver: the inputs, and what the original computes from them.
    pub results: Option<(Inputs, Output)>,
}

pub(crate) enum Verdict {
    Passed,
    Failed(Failure),
    Unsupported(String),
    /// Something other than the target stood in the way.
    Inconclusive(String),
}

pub(crate) struct Failure {
    pub signature: Signature,
    pub log: String,
    /// For a wrong result, what was computed.
    pub computed: Option<Output>,
}

pub(super) fn failed(signature: Signature, log: String) -> Verdict {
    if signature.is_unsupported() {
        return Verdict::Unsupported(signature.text);
    }
    Verdict::Failed(Failure { signature, log: signature::without_colours(&log), computed: None })
}

impl Verdict {
    /// The failure, if it has this signature.
    pub(crate) fn matching(self, signature: &Signature) -> Option<Failure> {
        match self {
            Self::Failed(failure) if failure.signature == *signature => Some(failure),
            _ => None,
        }
    }
}
