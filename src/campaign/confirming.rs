//! Confirming: whether a module fails again, and in the same way.

use std::time::Duration;

use anyhow::Result;

use super::originals::Original;
use super::signature::{Kind, Signature};
use super::target::{Failure, Target, Verdict};

/// A race may show only now and then, so an original gets this many runs before a variant is blamed.
const DETERMINISM_RUNS: usize = 3;

/// One signature on the variants of one original.
pub(super) struct Case<'a> {
    pub target: &'a Target,
    pub original: &'a Original,
    pub signature: &'a Signature,
}

impl Case<'_> {
    /// The failure, if it happens again under the longer time limit.
    pub(super) fn confirm(&self, module: &[u8]) -> Result<Option<Failure>> {
        let limit = self.target.confirming_limit();
        let failure = self.failure(module, limit)?;
        if let Some(driver) = self.target.driver()
            && failure.is_some()
            && self.signature.kind == Kind::WrongResult
        {
            let original = self.original.shader.to_bytes();
            for _ in 0..DETERMINISM_RUNS {
                let verdict = driver.run(&original, &self.original.baseline, limit)?;
                if !matches!(verdict, Verdict::Passed) {
                    return Ok(None);
                }
            }
        }
        Ok(failure)
    }

    pub(super) fn failure(&self, module: &[u8], time_limit: Duration) -> Result<Option<Failure>> {
        let verdict = self.target.test(module, &self.original.baseline, time_limit)?;
        Ok(verdict.matching(self.signature))
    }

    pub(super) fn is_valid(&self, module: &[u8]) -> bool {
        matches!(self.target.objection(module, self.original.baseline.is_for_vulkan), Ok(None))
    }
}
