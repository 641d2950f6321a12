//! What is remembered of one plan, over however many starts. All of this is a part of the stored state.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Plan;
use crate::campaign::corpus::{Check, SetAside, Unused};
use crate::campaign::findings::Sample;
use crate::campaign::toolchain::{Support, Toolchain};

/// This bounds the state, whatever a target prints.
const MOST_MESSAGES_OF_A_TOPIC: usize = 300;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Run {
    /// How many changes each process has made. A merge tells by this whether one run is an earlier
    /// copy of another.
    pub clock: BTreeMap<u32, u64>,
    pub plan: Plan,
    /// These two are as of the latest start.
    pub toolchain: Toolchain,
    pub versions: Vec<String>,
    /// The digests of the build that the scores are for, and of the one that the samples last met.
    pub searched_build: Option<u32>,
    pub retested_build: Option<u32>,
    pub seconds: f64,
    /// The positions that have ever been tested, and those that `--count` need not test again.
    pub tested: Positions,
    pub round: Positions,
    /// The calls of the target that the search has made.
    pub calls: u64,
    /// Whether `--count` asked for no test but those of the originals.
    pub is_only_originals: bool,
    /// Why the latest start did not do what it was asked to.
    pub trouble: Option<String>,
    /// The keys are the labels of the routes.
    pub scores: BTreeMap<String, Score>,
    pub set_aside: Vec<SetAside>,
    pub checks: Vec<Check>,
    pub unused: Vec<Unused>,
    pub samples: Vec<Sample>,
    pub tallies: Vec<Tally>,
}

/// A set of positions. Parallel jobs finish out of order.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Positions {
    all_below: u64,
    others: BTreeSet<u64>,
}

/// How the search has gone on one route.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Score {
    pub tests: u64,
    /// The tests that the route passed or failed.
    pub counted: u64,
    /// The modules that it was spared, as it lacks one of their features.
    pub skipped: u64,
    /// The tests whose output was compared with the base's, and those for which it was another.
    pub compared: u64,
    pub differing: u64,
    /// Whether a test or an original passed.
    pub has_passed: bool,
    pub support: Support,
    /// The keys are the named features.
    pub features: BTreeMap<String, Uses>,
}

/// How many of a route's tests had a feature, and how many of those it passed or failed.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Uses {
    pub tests: u64,
    pub counted: u64,
}

impl Uses {
    pub(crate) fn add(&mut self, other: Self) {
        self.tests = self.tests.saturating_add(other.tests);
        self.counted = self.counted.saturating_add(other.counted);
    }
}

/// An outcome that is worth knowing of, and is no finding.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Topic {
    /// We made an invalid variant, or none.
    OwnFault,
    /// A stage that is not under test changed the meaning.
    HelpersFault,
    Unsupported,
    /// Only the counts of earlier releases have this, as such a rejection is a finding.
    RejectedProgram,
    NotReproduced,
    Inconclusive,
    /// The base fails in the same way.
    Old,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub topic: Topic,
    pub message: String,
    pub count: u64,
    /// These two name the first test that was counted.
    pub shader: String,
    pub seed: u32,
}

impl Positions {
    pub(super) fn insert(&mut self, position: u64) {
        if position >= self.all_below {
            self.others.insert(position);
        }
        while self.others.remove(&self.all_below) {
            self.all_below = self.all_below.saturating_add(1);
        }
    }

    /// The lowest position from `start` on that is not in the set.
    pub(crate) fn first_open(&self, start: u64) -> u64 {
        let mut positions = start.max(self.all_below)..u64::MAX;
        positions.find(|position| !self.others.contains(position)).unwrap_or(u64::MAX)
    }

    pub(crate) fn count(&self) -> u64 {
        self.all_below.saturating_add(self.others.len() as u64)
    }
}

impl Run {
    pub(crate) fn new(plan: Plan, toolchain: Toolchain) -> Self {
        Self {
            clock: BTreeMap::new(),
            plan,
            toolchain,
            versions: Vec::new(),
            searched_build: None,
            retested_build: None,
            seconds: 0.0,
            tested: Positions::default(),
            round: Positions::default(),
            calls: 0,
            is_only_originals: false,
            trouble: None,
            scores: BTreeMap::new(),
            set_aside: Vec::new(),
            checks: Vec::new(),
            unused: Vec::new(),
            samples: Vec::new(),
            tallies: Vec::new(),
        }
    }

    /// A run that has not begun holds nothing, so another plan may take its place.
    pub(crate) fn has_begun(&self) -> bool {
        self.tested.count() > 0 || !self.samples.is_empty()
    }

    /// Adds a tally to the one with its topic and message. Returns whether there was none.
    pub(super) fn tally(&mut self, mut new: Tally) -> bool {
        let of_topic = || self.tallies.iter().filter(|tally| tally.topic == new.topic);
        if of_topic().count() >= MOST_MESSAGES_OF_A_TOPIC
            && of_topic().all(|it| it.message != new.message)
        {
            new.message = "other messages".to_owned();
        }
        let is_same = |it: &&mut Tally| it.topic == new.topic && it.message == new.message;
        if let Some(tally) = self.tallies.iter_mut().find(is_same) {
            tally.count = tally.count.saturating_add(new.count);
            return false;
        }
        self.tallies.push(new);
        true
    }
}
