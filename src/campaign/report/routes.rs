//! How each route of the targets is doing.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;

use super::plot::duration;
use super::summary::tenths;
use crate::campaign::findings::{Finding, Known};
use crate::campaign::store::Run;

#[derive(Default, Serialize)]
pub(crate) struct Yield {
    pub route: String,
    /// Those that are neither muted nor fixed.
    pub(super) findings: usize,
    pub(super) tests: u64,
    /// The tests that it passed or failed.
    pub counted: u64,
    pub(super) skipped: u64,
    /// Or since the start, if it has no finding.
    pub(super) seconds_since_new_finding: f64,
    /// Beyond those that its file names.
    pub(super) seems_to_lack: BTreeSet<String>,
}

/// None for a bare command or driver. Merged runs are taken to have started together.
pub(in crate::campaign) fn yields(runs: &[Run], findings: &[Finding], known: &Known) -> Vec<Yield> {
    let mut yields: BTreeMap<&str, Yield> = BTreeMap::new();
    for run in runs {
        for route in run.toolchain.routes.iter().filter(|route| !route.label.is_empty()) {
            let own = yields.entry(&route.label).or_default();
            own.route.clone_from(&route.label);
            own.seconds_since_new_finding = own.seconds_since_new_finding.max(run.seconds);
            let Some(score) = run.scores.get(&route.label) else { continue };
            own.tests = own.tests.saturating_add(score.tests);
            own.counted = own.counted.saturating_add(score.counted);
            own.skipped = own.skipped.saturating_add(score.skipped);
            own.seems_to_lack.extend(score.support.learnt().cloned());
        }
    }
    for own in yields.values_mut() {
        let mut latest = 0.0_f64;
        for finding in findings {
            let ours = finding.samples.iter().filter(|it| it.details.choice.route == own.route);
            let Some(first) = ours.map(|it| it.found_after).reduce(f64::min) else { continue };
            latest = latest.max(first);
            own.findings += usize::from(finding.is_open(known));
        }
        own.seconds_since_new_finding = tenths((own.seconds_since_new_finding - latest).max(0.0));
    }
    yields.into_values().collect()
}

impl Yield {
    pub(super) fn percent_counted(&self) -> u64 {
        self.counted.saturating_mul(100) / self.tests.max(1)
    }

    /// For a status line: its findings, the share that counted, and the time since a new finding.
    pub(crate) fn brief(&self) -> String {
        let Self { route, findings, seconds_since_new_finding: quiet, .. } = self;
        format!("{route} {findings} {}% {quiet:.0}s", self.percent_counted())
    }
}

impl fmt::Display for Yield {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { route, findings, tests, .. } = self;
        let (share, quiet) = (self.percent_counted(), duration(self.seconds_since_new_finding));
        write!(
            f,
            "{route}: {findings} found, none in the last {quiet}; {share}% of {tests} tests counted"
        )
    }
}
