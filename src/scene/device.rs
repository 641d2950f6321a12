//! Whatever can run a module on a scene.

use std::fmt;
use std::time::Duration;

use anyhow::Result;

use super::inputs::Inputs;
use super::output::Output;
use crate::semantics::Cause;

/// Several threads may share one.
pub(crate) trait Device: Sync {
    /// Runs a valid binary module that fits `inputs`. An error is no verdict on the module or the
    /// device: Vulkan is missing, say, or the disk is full.
    fn run(&self, module: &[u8], inputs: &Inputs, time_limit: Duration) -> Result<Outcome>;

    /// Its name and version, on one line. Fails if it is missing.
    fn description(&self) -> Result<String>;
}

#[derive(Clone, Debug)]
pub(crate) enum Outcome {
    Finished(Output),
    /// Only the interpreter can tell.
    Undefined(Undefined),
    /// The process died, or the device was lost. `log` is what the driver printed.
    Crashed {
        cause: String,
        log: String,
    },
    /// The driver would not compile the module.
    Rejected {
        cause: String,
        log: String,
    },
    Hung,
    /// The device lacks something that the module needs, which is no fault of either.
    Unsupported(String),
}

/// Undefined behaviour, or an undefined value that reached a result.
#[derive(Clone, Debug)]
pub(crate) struct Undefined {
    /// A few words that are the same wherever it happens.
    pub kind: &'static str,
    pub cause: Cause,
    /// What happened, at which instruction, and in which invocation.
    pub message: String,
    /// If only values are undefined, the other results still hold.
    pub output: Option<Output>,
}

impl Outcome {
    /// The results, if any can be used.
    pub(crate) fn output(&self) -> Option<&Output> {
        match self {
            Self::Finished(output) => Some(output),
            Self::Undefined(undefined) => undefined.output.as_ref(),
            _ => None,
        }
    }

    /// What the driver printed before it failed.
    pub(crate) fn log(&self) -> &str {
        match self {
            Self::Crashed { log, .. } | Self::Rejected { log, .. } => log,
            _ => "",
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Finished(output) => write!(f, "digest {}", output.digest()),
            Self::Undefined(undefined) => write!(f, "undefined: {}", undefined.message),
            Self::Crashed { cause, .. } => write!(f, "crash: {cause}"),
            Self::Rejected { cause, .. } => write!(f, "rejected: {cause}"),
            Self::Hung => f.write_str("hang: no answer within the time limit"),
            Self::Unsupported(reason) => write!(f, "unsupported: {reason}"),
        }
    }
}
