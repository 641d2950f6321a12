//! The exit status of every command that reports on a folder.

use std::collections::BTreeSet;

use super::Report;
use crate::campaign::store::{Run, Shard};

pub(crate) struct Conclusion {
    pub has_finding: bool,
    /// The reasons why having no finding would be no success.
    pub doubts: Vec<String>,
}

impl Conclusion {
    pub(crate) fn exit_status(&self) -> u8 {
        if self.has_finding { 2 } else { u8::from(!self.doubts.is_empty()) }
    }
}

/// A shard need not answer for the others, but a report on a whole campaign must.
#[derive(Clone, Copy)]
pub(crate) enum Scope<'a> {
    Shard,
    /// These say why some folders could not be merged.
    Campaign(&'a [String]),
}

impl Report {
    pub(crate) fn conclusion(&self, scope: Scope) -> Conclusion {
        let mut doubts = self.untested.clone();
        if let Scope::Campaign(errors) = scope {
            doubts
                .extend(self.missing_shards.iter().map(|it| format!("the shard {it} is missing")));
            doubts.extend_from_slice(errors);
        }
        Conclusion { has_finding: !self.findings.is_empty(), doubts }
    }
}

/// A run has earned a pass if it came to its end, and on each route the search counted and a test passed.
pub(super) fn untested(runs: &[Run]) -> Vec<String> {
    let mut all = Vec::from_iter(runs.is_empty().then(|| "no campaign was merged".to_owned()));
    for run in runs {
        let mut reasons =
            Vec::from_iter(run.trouble.as_ref().map(|it| run.toolchain.secrets().hide(it)));
        for route in run.toolchain.routes.iter().filter(|_| run.trouble.is_none()) {
            let score = run.scores.get(&route.label).cloned().unwrap_or_default();
            let name = if route.label.is_empty() {
                "the target".into()
            } else {
                format!("'{}'", route.label)
            };
            if score.counted == 0 && !run.is_only_originals {
                reasons.push(format!("no test on {name} counted, so it was not tested"));
            } else if !score.has_passed {
                reasons.push(format!("no test on {name} passed"));
            }
        }
        let shard =
            if runs.len() > 1 { format!("the shard {}: ", run.plan.shard) } else { String::new() };
        all.extend(reasons.into_iter().map(|reason| format!("{shard}{reason}")));
    }
    all
}

pub(super) fn missing_shards(runs: &[Run]) -> Vec<String> {
    /// A list of more would only fill the screen.
    const MOST_LISTED: usize = 16;
    let mut missing = BTreeSet::new();
    for run in runs {
        let siblings = runs.iter().filter(|other| other.plan.is_sibling_of(&run.plan));
        let present = Vec::from_iter(siblings.map(|other| other.plan.shard));
        let of = present.iter().map(|shard| shard.of).max().unwrap_or(1);
        let is_covered = |index: u32| present.iter().any(|it| (index - 1) % it.of + 1 == it.index);
        // A shard with a far smaller N may cover nearly all, so the search has an end of its own.
        let absent = (1..=of.min(1 << 16)).filter(|&index| !is_covered(index));
        missing.extend(absent.take(MOST_LISTED).map(|index| (of, index)));
    }
    missing.into_iter().map(|(of, index)| Shard { index, of }.to_string()).collect()
}
