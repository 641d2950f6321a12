//! The search for bugs. It is one loop:
//!
//! ```text
//! make a test -> run it on a route -> isolate the failure -> record it        -> report it
//!   inputs         toolchain           triage, minimize      findings, store     report
//! ```
//!
//! `start` prepares a campaign, `schedule` says what comes next, `jobs` does it, and `workers` hands
//! the jobs to threads. The modules are listed so that each uses only those before it.

mod toolchain;

mod corpus;

mod inputs;

mod findings;

mod triage;

mod minimize;

mod store;

mod report;

mod config;

mod retest;

mod suite;

mod schedule;

mod avoidance;

mod steering;

mod jobs;

mod workers;

mod start;

pub(crate) use config::{Config, Limits, Notice, Retested};
pub(crate) use corpus::{AnotherCampaign, Tree};
pub(crate) use findings::Known;
pub(crate) use report::{Conclusion, Report, Scope, publish};
pub(crate) use retest::{conclude as conclude_retest, retest};
pub(crate) use start::run;
pub(crate) use store::{Shard, Store, trust};
pub(crate) use suite::{Fate, Suite, export};
pub(crate) use toolchain::{
    Base, Checks, Command, Driver, Programs, Route, Toolchain, is_preset, read_targets,
    with_preset_knowledge,
};
