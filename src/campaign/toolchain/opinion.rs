//! Whose fault a failure is, where one stage writes source text and the next one compiles it.
//!
//! A crash or an invalid output is the reader's, whatever it was given. A wrong result or a rejection may
//! be either one's, so a second compiler gets the same text.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Command, Failure, Judge, Kind, Signature, Verdict};

/// What a second compiler has made of the text. This is a part of the stored state.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Opinion {
    /// The program with this name gets the text right, so the reader is at fault.
    GetsItRight(String),
    /// It fails too, so the text does not mean what the module does, or its language leaves that open.
    FailsToo(String),
    /// This says why there is none.
    Missing(String),
}

/// When a target asks for a second opinion.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Asking {
    Never,
    Always,
    /// A failure counts only if it gets one.
    Insisting,
}

impl Asking {
    /// A search keeps the opinion that it starts with. With none, the second compiler may only be
    /// stumbling over some other part of the text, so it is not asked again until the end.
    pub(crate) fn in_search_from(failure: &Failure) -> Self {
        match failure.opinion {
            Some(Opinion::Missing(_)) => Self::Never,
            _ => Self::Insisting,
        }
    }
}

impl Opinion {
    pub(super) fn is_needed_for(signature: &Signature) -> bool {
        signature.kind.is_wrong_code()
            || signature.kind == Kind::Rejection && !signature.is_internal_error()
    }

    /// `second` has given `verdict` for the text on which the first compiler has a failure of this `kind`.
    pub(super) fn new(kind: Kind, second: &Command, verdict: Verdict) -> Self {
        let name = Path::new(&second.program).file_name().unwrap_or_default().display().to_string();
        let is_rejection = kind == Kind::Rejection;
        match verdict {
            Verdict::Passed(judges) if is_rejection || judges.contains(&Judge::Interpreter) => {
                Self::GetsItRight(name)
            }
            Verdict::Passed(_) => Self::Missing(format!("the output of {name} was not run")),
            Verdict::Failed(it) => match (is_rejection, it.signature.kind) {
                (true, Kind::Rejection) => Self::FailsToo(name),
                (true, own) if own.is_wrong_code() => Self::GetsItRight(name),
                (false, own) if own.is_wrong_code() => Self::FailsToo(name),
                _ => Self::Missing(format!("{name} fails in another way ({})", it.signature)),
            },
            Verdict::Skipped(_) if is_rejection => Self::FailsToo(name),
            Verdict::Skipped(why) | Verdict::NoAnswer { reason: why, .. } => {
                Self::Missing(format!("{name} gives no answer ({why})"))
            }
        }
    }
}

impl fmt::Display for Opinion {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::GetsItRight(name) => {
                write!(f, "A second compiler, {name}, takes the same text and gets it right.")
            }
            Self::FailsToo(name) => write!(
                f,
                "A second compiler, {name}, fails on the same text, so the text is at fault."
            ),
            Self::Missing(why) => {
                write!(f, "There is no second opinion, so the translator may be at fault: {why}.")
            }
        }
    }
}
