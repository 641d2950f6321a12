//! What a campaign remembers. This is a stored format: later releases must still read it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::digest::digest;
use super::features::Score;
use super::sample::Sample;
use super::signature::{Signature, first_line};
use super::target::{Oracle, Target};

/// Format 2 only added fields, whose defaults describe a run of format 1.
pub(super) const FORMAT: u32 = 2;
/// Bounds the state, whatever a target prints.
pub(super) const MAX_SIGNATURES: usize = 300;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct State {
    pub format: u32,
    /// One, unless folders were merged.
    pub runs: Vec<Run>,
}

/// Every `of`-th variant, starting with the `index`-th. Both count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shard {
    index: u32,
    of: u32,
}

impl Shard {
    /// Whether two shards that differ have variants in common.
    fn overlaps(self, other: Self) -> bool {
        let (mut divisor, mut rest) = (self.of, other.of);
        while rest > 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        self != other && self.index.abs_diff(other.index).is_multiple_of(divisor)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse =
            |(k, n): (&str, &str)| Some(Self { index: k.parse().ok()?, of: n.parse().ok()? });
        (text.split_once('/').and_then(parse))
            .filter(|shard| (1..=shard.of).contains(&shard.index))
            .ok_or("expected K/N with K from 1 to N, such as 2/8")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.of)
    }
}

/// All that decides which variants are tested, and on what.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub target: String,
    /// A digest of the originals.
    pub shaders: u32,
    /// The fuzzing flags that were given.
    pub fuzzing: String,
    pub seed: u32,
    pub shard: Shard,
    /// Whether the interpreter says what modules must compute.
    #[serde(default)]
    pub interprets: bool,
    /// Whether generated programs are originals too.
    #[serde(default)]
    pub generates: bool,
    /// Whether variants may have kinds of step that Khronos' spirv-fuzz lacks.
    #[serde(default)]
    pub adds_live_code: bool,
}

impl Plan {
    /// The place in the whole campaign of this shard's variant at `position`.
    pub(super) fn number(&self, position: u64) -> u64 {
        position.saturating_mul(self.shard.of.into()).saturating_add((self.shard.index - 1).into())
    }

    /// The inverse of [`Self::number`].
    pub(super) fn position(&self, number: u64) -> u64 {
        number / u64::from(self.shard.of.max(1))
    }

    /// Whether the two are shards of one campaign that test some of the same variants.
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        self.shard.overlaps(other.shard) && *self == Self { shard: self.shard, ..other.clone() }
    }

    /// Campaigns with neighbouring seeds start far apart.
    pub(super) fn variant_seed(&self, number: u64) -> u32 {
        self.seed.wrapping_mul(0x9e37_79b9).wrapping_add(number as u32)
    }

    pub(super) fn check_continues(&self, old: &Self) -> Result<()> {
        ensure!(self.target == old.target, "its target is `{}`", old.target);
        ensure!(self.shaders == old.shaders, "it was started with other shaders");
        ensure!(self.fuzzing == old.fuzzing, "its fuzzing flags are `{}`", old.fuzzing);
        ensure!(self.interprets == old.interprets, "it uses the interpreter");
        ensure!(self.generates == old.generates, "it was begun without generated programs");
        ensure!(
            self.adds_live_code == old.adds_live_code,
            "it was started without --khronos-kinds"
        );
        ensure!(self.seed == old.seed, "its seed is {}", old.seed);
        ensure!(self.shard == old.shard, "its shard is {}", old.shard);
        Ok(())
    }
}

/// One plan, over however many starts and stops.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Run {
    /// Tells its samples from those of other runs.
    pub id: u32,
    pub plan: Plan,
    /// As of the latest start, as are the versions. Format 1 has only the plan's description.
    pub target: Option<Target>,
    pub versions: Vec<String>,
    /// A digest of the build on which the samples were last tested.
    pub build: Option<u32>,
    #[serde(default)]
    pub retests: u32,
    pub seconds: f64,
    pub tested: Tested,
    pub set_aside: Vec<SetAside>,
    #[serde(default)]
    pub checks: Vec<Check>,
    #[serde(default)]
    pub unused: Vec<Unused>,
    pub buckets: Vec<Bucket>,
    pub tallies: Vec<Tally>,
    /// By the labels of the routes.
    #[serde(default)]
    pub scores: BTreeMap<String, Score>,
}

/// The positions that are done. Parallel jobs finish out of order.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Tested {
    all_below: u64,
    others: BTreeSet<u64>,
    /// Those among them that must be done again.
    #[serde(default)]
    undone: BTreeSet<u64>,
}

impl Tested {
    pub(super) fn insert(&mut self, position: u64) {
        if self.undone.remove(&position) || self.contains(position) {
            return;
        }
        self.others.insert(position);
        while self.others.remove(&self.all_below) {
            self.all_below = self.all_below.saturating_add(1);
        }
    }

    pub(super) fn remove(&mut self, position: u64) {
        if self.contains(position) {
            self.undone.insert(position);
        }
    }

    pub(super) fn first_open(&self) -> u64 {
        self.undone.first().map_or(self.all_below, |&undone| undone.min(self.all_below))
    }

    pub(super) fn contains(&self, position: u64) -> bool {
        (position < self.all_below || self.others.contains(&position))
            && !self.undone.contains(&position)
    }

    pub(super) fn count(&self) -> u64 {
        self.all_below.saturating_add(self.others.len() as u64)
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct SetAside {
    pub shader: String,
    /// If it is still used on other routes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub route: Option<String>,
    pub reason: String,
}

/// How the results of an original's variants are judged.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Check {
    pub shader: String,
    pub oracle: Oracle,
    /// Why the interpreter has no say, or why the driver cannot run it.
    pub reason: Option<String>,
    #[serde(default)]
    pub only_compiled: bool,
    /// Whether its results are all one value.
    #[serde(default)]
    pub is_flat: bool,
}

/// Files that look like shaders, and are no originals for one reason.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Unused {
    pub reason: String,
    pub files: usize,
    pub examples: Vec<String>,
}

impl fmt::Display for Unused {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { reason, files, examples } = self;
        let plural = if *files == 1 { "" } else { "s" };
        let more = if *files > examples.len() { ", ..." } else { "" };
        write!(f, "{files} file{plural} not used ({}{more}): {reason}", examples.join(", "))
    }
}

/// The failures that have one signature.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Bucket {
    pub signature: Signature,
    /// Valid variants that failed so, most of them seen once and not kept.
    pub hits: u64,
    /// The originals that failed so. Every start and every shard meets them again.
    #[serde(default)]
    pub originals: BTreeSet<String>,
    pub samples: Vec<Sample>,
}

/// Outcomes that are worth knowing of, and are no findings.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Topic {
    /// We made an invalid variant, or none.
    OwnFault,
    Unsupported,
    /// Like any original that is rejected, a generated one is no finding.
    RejectedProgram,
    NotReproduced,
    Inconclusive,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub topic: Topic,
    pub message: String,
    pub count: u64,
    /// With `seed`, the first variant that was counted.
    pub shader: String,
    pub seed: u32,
}

impl Run {
    pub(super) fn new(plan: Plan, versions: Vec<String>) -> Result<Self> {
        // With the versions, so that runs against two builds of a target can be merged.
        let id = digest(serde_json::to_vec(&(&plan, &versions))?);
        let (target, build, retests, seconds) = Default::default();
        let (tested, set_aside, checks, buckets, tallies) = Default::default();
        Ok(Self {
            id,
            plan,
            target,
            versions,
            build,
            retests,
            seconds,
            tested,
            set_aside,
            checks,
            unused: Vec::new(),
            buckets,
            tallies,
            scores: BTreeMap::new(),
        })
    }

    pub(super) fn samples(&self) -> impl Iterator<Item = &Sample> {
        self.buckets.iter().flat_map(|bucket| &bucket.samples)
    }

    pub(super) fn samples_with_files(&self) -> impl Iterator<Item = &Sample> {
        self.samples().filter(|sample| !sample.lacks_files)
    }

    pub(super) fn bucket(&self, signature: &Signature) -> Option<&Bucket> {
        self.buckets.iter().find(|bucket| bucket.signature == *signature)
    }

    /// Whether the failure of an original is on record, with a sample that still shows it.
    pub(super) fn has_entered(&self, signature: &Signature, original: &str) -> bool {
        self.bucket(signature).is_some_and(|bucket| {
            bucket.originals.contains(original) && bucket.samples.iter().any(Sample::is_current)
        })
    }

    /// Only signatures that have samples take up room.
    pub(super) fn has_room(&self) -> bool {
        self.buckets.iter().filter(|bucket| !bucket.samples.is_empty()).count() < MAX_SIGNATURES
    }

    /// `None` if the signature is new and there is no room for it.
    pub(super) fn bucket_mut(&mut self, signature: &Signature) -> Option<&mut Bucket> {
        if self.bucket(signature).is_none() && self.has_room() {
            if self.buckets.len() >= MAX_SIGNATURES {
                self.buckets.retain(|bucket| !bucket.samples.is_empty());
            }
            let (hits, originals, samples) = Default::default();
            self.buckets.push(Bucket { signature: signature.clone(), hits, originals, samples });
        }
        self.buckets.iter_mut().find(|bucket| bucket.signature == *signature)
    }

    /// Returns the normalised message if it is new.
    pub(super) fn tally(
        &mut self,
        topic: Topic,
        message: &str,
        example: (&str, u32),
    ) -> Option<String> {
        self.tally_line(topic, first_line(message), example)
    }

    /// For a message that is normalised already.
    pub(super) fn tally_line(
        &mut self,
        topic: Topic,
        mut message: String,
        (shader, seed): (&str, u32),
    ) -> Option<String> {
        let find = |tallies: &[Tally], message: &str| {
            tallies.iter().position(|tally| tally.topic == topic && tally.message == message)
        };
        let is_full =
            self.tallies.iter().filter(|tally| tally.topic == topic).count() >= MAX_SIGNATURES;
        if is_full && find(&self.tallies, &message).is_none() {
            message = "other messages".to_owned();
        }
        if let Some(index) = find(&self.tallies, &message) {
            self.tallies[index].count = self.tallies[index].count.saturating_add(1);
            return None;
        }
        let shader = shader.to_owned();
        self.tallies.push(Tally { topic, message: message.clone(), count: 1, shader, seed });
        Some(message)
    }
}
