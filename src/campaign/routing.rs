//! Sending one module down every route of the targets.

use anyhow::Result;

use super::digest::digest;
use super::features::{self, Features, Restraint};
use super::finding::Attempt;
use super::signature::Kind;
use super::target::{Lane, Verdict};
use crate::ir::Module;

/// Names the score of a bare command or driver. Its modules are made to suit it, but none is skipped.
const NO_ROUTE: &str = "";

impl Attempt<'_> {
    /// The routes take turns at having a module made to suit them. All that can take it get it.
    pub(super) fn restraint(&self, lanes: &[Lane]) -> Restraint {
        if self.search.target.routes().is_empty() {
            return Restraint { lacking: self.withheld(NO_ROUTE), is_for_wgsl: false };
        }
        let route = lanes[digest(format!("turn {}", self.number)) as usize % lanes.len()].route;
        let is_for_wgsl = self.search.target.routes()[route].is_for_wgsl;
        Restraint { lacking: self.lacking(route), is_for_wgsl }
    }

    fn lacking(&self, route: usize) -> Features {
        let route = &self.search.target.routes()[route];
        &route.unsupported | &self.withheld(&route.label)
    }

    fn withheld(&self, route: &str) -> Features {
        let entries = self.ledger.lock();
        let score = entries.run.scores.get(route).filter(|_| self.search.is_steering());
        score.map(|score| score.withheld(self.number)).unwrap_or_default()
    }

    /// Calls `test` once for each route, with one of its `lanes`; or once, if there are no routes.
    pub(super) fn on_each_route(
        &self,
        module: &[u8],
        lanes: &[Lane],
        mut test: impl FnMut(&Attempt, Lane) -> Result<()>,
    ) -> Result<()> {
        let routes = self.search.target.routes();
        let features = features::of_module(&Module::from_bytes(module)?);
        if routes.is_empty() {
            return test(&Attempt { features: Some(&features), ..*self }, Lane::default());
        }
        for own in lanes.chunk_by(|a, b| a.route == b.route) {
            let lane = own[digest(format!("lane {}", self.number)) as usize % own.len()];
            if !self.lacking(lane.route).is_disjoint(&features) {
                let label = routes[lane.route].label.clone();
                self.ledger.lock().run.scores.entry(label).or_default().skipped += 1;
                continue;
            }
            let first_test = self.number.wrapping_mul(routes.len() as u64);
            let attempt = Attempt {
                target: &self.search.target.on(lane, self.seed),
                features: Some(&features),
                position: None,
                test_number: first_test.wrapping_add(lane.route as u64),
                ..*self
            };
            test(&attempt, lane)?;
        }
        Ok(())
    }

    /// `is_original` if no rejection of the module is a finding.
    pub(super) fn score(&self, verdict: &Verdict, is_original: bool) {
        let Some(features) = self.features else { return };
        let route = self.target.choice().map_or(NO_ROUTE, |choice| &choice.route);
        let mut entries = self.ledger.lock();
        let score = entries.run.scores.entry(route.to_owned()).or_default();
        score.tests += 1;
        match verdict {
            Verdict::Unsupported(_) => score.note_refused(features),
            Verdict::Failed(failure)
                if is_original && failure.signature.kind == Kind::Rejection =>
            {
                score.note_refused(features);
            }
            Verdict::Passed => {
                score.counted += 1;
                score.note_taken(features);
            }
            Verdict::Failed(_) => score.counted += 1,
            Verdict::Inconclusive(_) | Verdict::Unsound(_) => {}
        }
    }
}
