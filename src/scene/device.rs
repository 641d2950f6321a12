//! Whatever can run a module on a scene.

use std::fmt;
use std::time::Duration;

use anyhow::Result;

use super::inputs::Inputs;
use super::output::Output;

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

impl Outcome {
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
            Self::Crashed { cause, .. } => write!(f, "crash: {cause}"),
            Self::Rejected { cause, .. } => write!(f, "rejected: {cause}"),
            Self::Hung => f.write_str("hang: no answer within the time limit"),
            Self::Unsupported(reason) => write!(f, "unsupported: {reason}"),
        }
    }
}
