//! What a route seems to lack, by what it has taken and refused.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::semantics::features::Features;
use crate::system::text::digest;

/// A feature is taken to be lacking once so many modules with it were refused, and none was taken.
const REFUSALS: u32 = 8;
/// Until so many tests have passed, even the commonest feature may not have been taken.
const LEAST_EXPERIENCE: u64 = 20;
/// One variant in so many may have one of the learnt features, in case another was to blame.
const PROBE_EVERY: usize = 4;

/// What a route has taken and refused. This is a part of the stored state.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Support {
    passes: u64,
    taken: Features,
    /// Of the modules with each feature that has never been taken.
    refusals: BTreeMap<String, u32>,
}

impl Support {
    pub(crate) fn note_taken(&mut self, features: &Features) {
        self.passes = self.passes.saturating_add(1);
        let new = features - &self.taken;
        self.refusals.retain(|feature, _| !new.contains(feature));
        self.taken.extend(new);
    }

    pub(crate) fn note_refused(&mut self, features: &Features) {
        // A feature that is known to be lacking is explanation enough.
        if !self.learnt().any(|feature| features.contains(feature)) {
            for feature in features - &self.taken {
                *self.refusals.entry(feature).or_default() += 1;
            }
        }
    }

    /// The features that the route seems to lack.
    pub(crate) fn learnt(&self) -> impl Iterator<Item = &String> {
        let is_sure = |count: u32| count >= REFUSALS && self.passes >= LEAST_EXPERIENCE;
        self.refusals.iter().filter(move |(_, count)| is_sure(**count)).map(|(name, _)| name)
    }

    /// Those to keep from it in the variant with this number.
    pub(crate) fn withheld(&self, number: u64) -> Features {
        let mut learnt = Vec::from_iter(self.learnt().cloned());
        let probe = digest(format!("probe {number}")) as usize % (learnt.len() * PROBE_EVERY + 1);
        if probe < learnt.len() {
            learnt.remove(probe);
        }
        learnt.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_feature_is_learnt_from_refusals_probed_and_cleared_by_one_success() {
        let of = |names: &[&str]| Features::from_iter(names.iter().map(|&name| name.to_owned()));
        let mut support = Support { passes: LEAST_EXPERIENCE, ..Support::default() };
        support.note_taken(&of(&["OpLoad"]));
        (0..REFUSALS).for_each(|_| support.note_refused(&of(&["OpLoad", "Int8", "OpDot"])));
        assert_eq!(Features::from_iter(support.learnt().cloned()), of(&["Int8", "OpDot"]));
        let probes = (0..900).filter(|&number| !support.withheld(number).contains("OpDot")).count();
        assert!((50..150).contains(&probes), "{probes}");
        support.note_taken(&of(&["OpDot"]));
        assert_eq!(Features::from_iter(support.learnt().cloned()), of(&["Int8"]));
    }
}
