//! Shrinking a sample within a time limit, keeping its signature.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::originals::Original;
use super::signature::{Kind, Signature};
use super::state::Stage;
use super::target::{Failure, Target, Verdict};
use crate::engines::shrink::{Hooks, NotInteresting, shrink_replayed};
use crate::proto::Transformation;
use crate::{ReplayOptions, ShrinkOptions, Variant};

/// A race may show only now and then, so an original gets this many runs before a variant is blamed.
const DETERMINISM_RUNS: usize = 3;
/// While a hang is shrunk, a test that takes this many times as long as the original's is one.
const SLOWDOWN_OF_A_HANG: u32 = 20;
const SHORTEST_HANG: Duration = Duration::from_millis(250);

/// One signature on the variants of one original.
pub(super) struct Case<'a> {
    pub target: &'a Target,
    pub original: &'a Original,
    pub signature: &'a Signature,
}

pub(super) struct Reduced {
    pub variant: Variant,
    pub failure: Failure,
    pub stage: Stage,
}

#[derive(Debug)]
struct OutOfTime;

impl std::fmt::Display for OutOfTime {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("the time for shrinking is up")
    }
}

impl Case<'_> {
    /// The failure, if it happens again under the longer time limit.
    pub(super) fn confirm(&self, module: &[u8]) -> Result<Option<Failure>> {
        let limit = self.target.confirming_limit();
        let failure = self.failure(module, limit)?;
        if failure.is_some() && self.signature.kind == Kind::WrongResult {
            let original = self.original.shader.to_bytes();
            for _ in 0..DETERMINISM_RUNS {
                let verdict = self.target.run(&original, &self.original.baseline, limit)?;
                if !matches!(verdict, Verdict::Passed) {
                    return Ok(None);
                }
            }
        }
        Ok(failure)
    }

    fn failure(&self, module: &[u8], time_limit: Duration) -> Result<Option<Failure>> {
        let verdict = self.target.test(module, &self.original.baseline, time_limit)?;
        Ok(verdict.matching(self.signature))
    }

    fn is_valid(&self, module: &[u8]) -> bool {
        matches!(self.target.objection(module, self.original.baseline.is_for_vulkan), Ok(None))
    }

    /// `None` if the steps no longer give the failure, or if it needs none of them.
    pub(super) fn reduce(
        &self,
        steps: &[Transformation],
        time: Duration,
    ) -> Result<Option<Reduced>> {
        let shader = &self.original.shader;
        let start = crate::replay(shader, steps, &ReplayOptions::default())?;
        let deadline = Instant::now() + time;
        let time_limit = match self.signature.kind {
            Kind::Hang => (self.original.test_time * SLOWDOWN_OF_A_HANG).max(SHORTEST_HANG),
            _ => Duration::MAX,
        };
        let time_limit = time_limit.min(self.target.time_limit);
        let mut best = None;
        let hooks = Hooks {
            is_interesting: &|module| {
                ensure!(Instant::now() < deadline, OutOfTime);
                Ok(self.failure(module, time_limit)?.is_some())
            },
            is_valid: &|module| Ok(self.is_valid(module)),
            on_best: &mut |variant| {
                best = Some(variant.clone());
                Ok(())
            },
        };
        let options = ShrinkOptions::default();
        let shrunk = match shrink_replayed(shader, steps, &start.outcomes, &options, hooks) {
            Ok(shrunk) => Some((shrunk.variant, Stage::Minimal)),
            Err(error) if error.is::<OutOfTime>() => best.map(|best| (best, Stage::PartlyShrunk)),
            Err(error) if error.is::<NotInteresting>() => None,
            Err(error) => return Err(error),
        };
        // The result may be merely slow, or have passed by luck. Then the start is all we have.
        for (variant, stage) in shrunk.into_iter().chain([(start.variant, Stage::PartlyShrunk)]) {
            if self.is_valid(&variant.module)
                && let Some(failure) = self.confirm(&variant.module)?
            {
                let needs_steps = !variant.sequence.transformation.is_empty();
                return Ok(needs_steps.then_some(Reduced { variant, failure, stage }));
            }
        }
        Ok(None)
    }
}
