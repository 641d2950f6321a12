//! What a campaign is asked to do, and what it tells while it runs.

use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Duration;

use super::corpus::{Corpus, Tree};
use super::findings::Retest;
use super::report::Yield;
use super::store::Shard;
use super::toolchain::Toolchain;
use crate::FuzzOptions;

pub(crate) struct Config<'a> {
    pub toolchain: Toolchain,
    /// Without these, the originals are the built-in shaders.
    pub shaders: Option<Tree<'a>>,
    /// Whether generated programs are tested too.
    pub generates: bool,
    pub makes_mutants: bool,
    /// These have no donors, which come from the folder or list `donors`.
    pub fuzz_options: FuzzOptions,
    pub donors: Option<&'a Path>,
    /// Gives the flags behind those two as a folder keeps them. It gets the ones that the folder has.
    pub fuzzing_flags: &'a dyn Fn(Option<&str>) -> String,
    pub seed: u32,
    pub shard: Shard,
    pub limits: Limits,
}

/// These only say when to stop, and never what to test.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// The time is for this start, and the count for all starts of all shards on one build.
    pub time: Option<Duration>,
    pub count: Option<u64>,
    pub jobs: NonZeroUsize,
    /// The run ends once it has reduced a finding that counts for the exit status.
    pub stops_on_finding: bool,
}

/// How a finding fared when it was run again.
pub(crate) struct Retested {
    pub name: String,
    pub title: String,
    pub is_muted: bool,
    /// The error is why there is no verdict.
    pub outcome: Result<Retest, String>,
}

pub(crate) enum Notice<'a> {
    Warning(&'a str),
    /// The original with this name is about to be tried.
    Trying(&'a str),
    Admitted(&'a Corpus),
    /// The build has changed since the last start, so a finding was tested again.
    Retested(&'a Retested),
    /// A signature has been confirmed for the first time.
    Found(&'a str),
    Reduced {
        title: &'a str,
        instructions: usize,
    },
    Progress {
        elapsed: Duration,
        tests: u64,
        findings: usize,
        reducing: usize,
        routes: &'a [Yield],
    },
}
