//! Whatever can run a module on a scene.

use std::fmt;
use std::time::Duration;

use anyhow::Result;

use super::inputs::{Inputs, Settings};
use super::output::Output;
use crate::semantics::Cause;

/// Several threads may share one.
pub(crate) trait Device: Sync {
    /// Runs a valid binary module that fits `inputs`. An error is no verdict on the module or the
    /// device: Vulkan is missing, say, or the disk is full.
    fn run(&self, module: &[u8], inputs: &Inputs, time_limit: Duration) -> Result<Outcome>;

    /// A run that no earlier one can have affected, to confirm a result. It costs more.
    fn run_anew(&self, module: &[u8], inputs: &Inputs, time_limit: Duration) -> Result<Outcome> {
        self.run(module, inputs, time_limit)
    }

    /// Builds a pipeline for a valid binary module of any stage, and runs nothing.
    fn compile(&self, _module: &[u8], _settings: &Settings, _limit: Duration) -> Result<Outcome> {
        Ok(Outcome::Unsupported("the device has no compiler".to_owned()))
    }

    /// Its name and version, on one line. Fails if it is missing.
    fn description(&self) -> Result<String>;
}

#[derive(Clone, Debug)]
pub(crate) enum Outcome {
    Finished(Output),
    /// Nothing more was asked for.
    Compiled {
        log: String,
    },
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
    Hung {
        /// What the driver was doing, such as "compiling".
        during: &'static str,
        log: String,
    },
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

    /// What the driver printed.
    pub(crate) fn log(&self) -> &str {
        match self {
            Self::Finished(Output { log, .. })
            | Self::Compiled { log }
            | Self::Crashed { log, .. }
            | Self::Rejected { log, .. }
            | Self::Hung { log, .. } => log,
            Self::Undefined(_) | Self::Unsupported(_) => "",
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
            Self::Compiled { .. } => f.write_str("compiled"),
            Self::Hung { during, .. } => {
                write!(f, "hang: no answer within the time limit, while {during}")
            }
            Self::Unsupported(reason) => write!(f, "unsupported: {reason}"),
        }
    }
}
