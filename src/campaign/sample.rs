//! A failure that is kept, and what has been learnt of it. This is a part of the stored state.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::cause::Cause;
use super::target::{Choice, Scale};

/// A failure that reproduced. Its files are in a folder of their own.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Sample {
    pub run: u32,
    /// The test's place in the campaign, or a digest for a failing original.
    pub number: u64,
    #[serde(default)]
    pub origin: Origin,
    pub shader: String,
    pub seed: u32,
    /// For a target with a name, the route and flags on which it fails.
    pub choice: Option<Choice>,
    /// Seconds into the run.
    pub found_after: f64,
    pub stage: Shrinking,
    pub steps: usize,
    pub bytes: usize,
    /// The kinds of its steps, without mere enablers.
    pub kinds: BTreeSet<String>,
    pub reproduction: String,
    /// Of the programs with which it was found.
    pub versions: Vec<String>,
    #[serde(default)]
    pub naming: Naming,
    /// For a lead, the operation that gave the wrong value.
    pub suspect: Option<String>,
    /// Later failures that were not kept, as this one explains them.
    #[serde(default)]
    pub repeats: u64,
    /// Absent if it came every time.
    pub frequency: Option<Frequency>,
    pub reduction: Option<Reduction>,
    /// The campaign's time ran out while it was being reduced, so the next start goes on with it.
    #[serde(default)]
    pub is_cut_short: bool,
    /// A merge left its files behind, as better samples show the same.
    #[serde(default)]
    pub lacks_files: bool,
    pub retest: Option<Retest>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Origin {
    #[default]
    Variant,
    /// It failed as it was.
    Original,
    /// This one of the wrong values of a generated program. The program is cut down to it.
    Lead(u32),
}

/// Tells a sample from the others of its run.
pub(super) type Key = (Origin, u64);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Shrinking {
    Unshrunk,
    /// As far as the time allowed, or a failure that comes only sometimes.
    PartlyShrunk,
    /// No single step can go.
    Minimal,
}

/// What its finding is grouped and named by.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Naming {
    /// For all samples of state format 1, whose names must stay, and any that cannot be reduced.
    #[default]
    Steps,
    Cause,
}

/// How often a failure came.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Frequency {
    pub failures: u32,
    pub runs: u32,
}

impl Frequency {
    const MOST_TRIES: u32 = 100;
    const CHANCE_OF_A_MISS: f64 = 0.001;

    /// After this many runs that pass, the failure is taken to be gone.
    pub(super) fn tries(this: Option<Self>) -> u32 {
        let Some(Self { failures, runs }) = this else { return 1 };
        // One more passing run allows for an estimate that is too high.
        let chance_to_pass = 1.0 - f64::from(failures) / (f64::from(runs) + 1.0);
        let tries = Self::CHANCE_OF_A_MISS.log(chance_to_pass).ceil();
        (tries as u32).clamp(1, Self::MOST_TRIES)
    }
}

impl fmt::Display for Frequency {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} of {} runs", self.failures, self.runs)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Reduction {
    pub extent: Extent,
    #[serde(default)]
    pub scale: Scale,
    pub case: SmallCase,
    /// For the guilty pass alone.
    pub pass_case: Option<SmallCase>,
    pub cause: Cause,
    /// Seconds into the run. The first sample of a cause names its finding.
    pub done_after: f64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Extent {
    Complete,
    /// The time ran out, or the failure comes only sometimes.
    Partial,
    /// For this reason. The variant stands in for the reduced module.
    Impossible(String),
}

/// A module among a sample's files.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SmallCase {
    pub instructions: usize,
    /// Shows the failure when run in the finding's folder.
    pub command: String,
}

/// How a sample fared when it was last run again.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Retest {
    pub status: Status,
    /// What happens now, where the status leaves that open.
    pub detail: String,
    pub(super) target: String,
    pub(super) versions: Vec<String>,
}

/// From the worst to the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Status {
    StillFails,
    FailsInAnotherWay,
    Fixed,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::StillFails => "still fails",
            Self::FailsInAnotherWay => "fails in another way",
            Self::Fixed => "fixed",
        })
    }
}

impl Sample {
    pub(super) fn key(&self) -> Key {
        (self.origin, self.number)
    }

    pub(super) fn is_shrunk(&self) -> bool {
        self.stage != Shrinking::Unshrunk
    }

    pub(super) fn status(&self) -> Status {
        self.retest.as_ref().map_or(Status::StillFails, |retest| retest.status)
    }

    /// Whether it has its signature on the latest target.
    pub(super) fn is_current(&self) -> bool {
        self.status() == Status::StillFails
    }

    /// Its reduction, unless the variant only stands in for one.
    pub(super) fn true_reduction(&self) -> Option<&Reduction> {
        self.reduction.as_ref().filter(|done| !matches!(done.extent, Extent::Impossible(_)))
    }

    pub(super) fn cause(&self) -> Option<&Cause> {
        self.true_reduction().map(|reduction| &reduction.cause)
    }

    /// Each stage changes the name, so the state on disk never names a half-replaced folder.
    pub(super) fn folder_name(&self) -> String {
        let origin = match self.origin {
            Origin::Variant => String::new(),
            Origin::Original => "-original".to_owned(),
            Origin::Lead(index) => format!("-lead{index}"),
        };
        let stage = match self.reduction {
            Some(_) => "-reduced",
            None if self.is_shrunk() => "-shrunk",
            None => "",
        };
        format!("{:08x}-{}{origin}{stage}", self.run, self.number)
    }
}
