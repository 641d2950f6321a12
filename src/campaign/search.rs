//! What every job of a campaign works with.

use std::time::Duration;

use super::admission::Admission;
use super::folder::Folder;
use super::known::Known;
use super::report::{Report, Yield};
use super::retest::Retested;
use super::schedule::Limits;
use super::state::Plan;
use super::target::Target;

pub(crate) struct Search<'a> {
    pub plan: &'a Plan,
    pub folder: &'a Folder,
    pub target: &'a Target,
    pub admission: &'a Admission,
    pub known: &'a Known,
    pub limits: Limits,
    pub on_event: &'a (dyn Fn(Event) + Sync),
    /// Gets the last report if the workers are still busy well after the time, and ends the process.
    pub on_overtime: &'a (dyn Fn(anyhow::Result<Report>) + Sync),
}

impl Search<'_> {
    /// Whether what has been found may shape the search. With a count it must not, as shards must
    /// merge to what one run finds.
    pub(super) fn is_steering(&self) -> bool {
        self.limits.count.is_none()
    }
}

pub(crate) enum Event<'a> {
    /// A signature is confirmed for the first time.
    Found(&'a dyn std::fmt::Display),
    /// The first sample of a finding has been reduced.
    Reduced {
        title: &'a str,
        instructions: usize,
    },
    /// The target has changed since the last start, so a finding was tested again.
    Retested(&'a Retested),
    OwnFault(&'a str),
    Progress {
        elapsed: Duration,
        variants: u64,
        findings: usize,
        refining: usize,
        routes: &'a [Yield],
    },
}
