//! What every job of a campaign works with.

use std::time::Duration;

use super::folder::Folder;
use super::groups::Known;
use super::originals::Admission;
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
}

pub(crate) enum Event<'a> {
    /// A signature is confirmed for the first time.
    Found(&'a dyn std::fmt::Display),
    OwnFault(&'a str),
    Progress {
        elapsed: Duration,
        variants: u64,
        findings: usize,
        shrinking: usize,
    },
}
