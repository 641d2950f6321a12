//! What a target makes of one module.

use crate::campaign::signature::{self, Signature};
use crate::scene::{Inputs, Output};
use crate::system::process::Ending;

/// What an original's variants are held to.
pub(crate) struct Baseline {
    /// The original is valid for Vulkan, so they must be.
    pub is_for_vulkan: bool,
    /// Without these, no module is run.
    pub inputs: Option<Inputs>,
    /// What the original computes from them. Without this, any results will do.
    pub expected: Option<Output>,
}

pub(crate) enum Verdict {
    Passed,
    Failed(Box<Failure>),
    Unsupported(String),
    /// Something other than the target stood in the way.
    Inconclusive(String),
}

pub(crate) struct Failure {
    pub signature: Signature,
    pub log: String,
    /// For a wrong result, what was computed.
    pub computed: Option<Output>,
    /// How the command ended, if that is the failure.
    pub ending: Option<Ending>,
    /// The module that the compiler wrote.
    pub written: Option<Vec<u8>>,
}

impl Failure {
    pub(super) fn new(signature: Signature, log: &str) -> Self {
        let log = signature::without_colours(log);
        Self { signature, log, computed: None, ending: None, written: None }
    }
}

impl From<Failure> for Verdict {
    fn from(failure: Failure) -> Self {
        match failure.signature.is_unsupported() {
            true => Self::Unsupported(failure.signature.text),
            false => Self::Failed(Box::new(failure)),
        }
    }
}

impl Verdict {
    pub(crate) fn failure(self) -> Option<Failure> {
        match self {
            Self::Failed(failure) => Some(*failure),
            _ => None,
        }
    }
}
