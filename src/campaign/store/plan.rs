//! What a campaign was asked to test. All of this is a part of the stored state.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::campaign::corpus::AnotherCampaign;

/// Every `of`-th variant, starting with the `index`-th. Both count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shard {
    pub index: u32,
    pub of: u32,
}

impl Shard {
    /// Whether two shards that differ have variants in common.
    pub(super) fn overlaps(self, other: Self) -> bool {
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

/// A folder belongs to one plan.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub target: String,
    /// A digest of the originals. Without one, the next start takes those that it is given.
    pub shaders: Option<u32>,
    /// The fuzzing flags that were given.
    pub fuzzing: String,
    pub seed: u32,
    pub shard: Shard,
}

impl Plan {
    /// The place in the whole campaign of this shard's test at `position`.
    pub(crate) fn number(&self, position: u64) -> u64 {
        let Shard { index, of } = self.shard;
        position.saturating_mul(of.into()).saturating_add(index.saturating_sub(1).into())
    }

    /// Campaigns with neighbouring seeds start far apart.
    pub(crate) fn test_seed(&self, number: u64) -> u32 {
        self.seed.wrapping_mul(0x9e37_79b9).wrapping_add(number as u32)
    }

    /// Whether the two are shards of one campaign.
    pub(crate) fn is_sibling_of(&self, other: &Self) -> bool {
        Self { shard: other.shard, ..self.clone() }.check_continues(other).is_ok()
    }

    pub(crate) fn check_continues(&self, old: &Self) -> Result<(), AnotherCampaign> {
        let has_other_shaders = self.shaders.zip(old.shaders).is_some_and(|(a, b)| a != b);
        let differences = [
            (self.target != old.target, format!("its target is `{}`", old.target)),
            (has_other_shaders, "it was started with other shaders".to_owned()),
            (self.fuzzing != old.fuzzing, format!("its fuzzing flags are `{}`", old.fuzzing)),
            (self.seed != old.seed, format!("its seed is {}", old.seed)),
            (self.shard != old.shard, format!("its shard is {}", old.shard)),
        ];
        let first = differences.into_iter().find(|(differs, _)| *differs);
        first.map_or(Ok(()), |(_, how)| Err(AnotherCampaign(how)))
    }
}
