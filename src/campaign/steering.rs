//! Steering a campaign that has a base: toward what the change affects, and away from old bugs.
//!
//! An old failure is never reduced, so its trigger is not known. The suspects for a signature are the
//! features and flags that its tests have far more often than other tests do.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use super::inputs::{Avoided, Lead};
use super::toolchain::Choice;
use crate::engines::trigger;
use crate::random::Random;
use crate::semantics::features::Features;
use crate::semantics::named_features;
use crate::system::text::digest;

/// Where more tests than this reach the change by themselves, fresh ones are worth more.
const MOST_PERCENT_REACHING: u64 = 25;
/// Half of the tests follow a lead while there is one, and each lead gets so many.
const TESTS_OF_A_LEAD: u32 = 16;
const MOST_LEADS: usize = 64;
/// A suspect must have been in so many of a signature's failures, and in so many times its share of them.
const LEAST_FAILURES: u64 = 4;
const LEAST_EXCESS: u64 = 2;
/// A bare signal or a wrong result has several bugs behind it.
const SUSPECTS_OF_A_SIGNATURE: usize = 2;
/// Some tests must still have a suspect, as the change may have brought in a bug that needs it too.
const PERCENT_AVOIDED: u32 = 70;
/// This bounds the memory, whatever a target prints.
const MOST_SIGNATURES: usize = 300;

/// What one test on one route has shown.
pub(super) struct Lesson {
    /// It is absent for a fresh test.
    pub followed: Option<Arc<Lead>>,
    pub features: Arc<Features>,
    pub choice: Choice,
    /// The signature, if the test failed and the base did too.
    pub old: Option<String>,
    /// It is there if the test passed, and the two builds wrote different output.
    pub lead: Option<Lead>,
}

/// How the next test is to be made.
#[derive(Default)]
pub(super) struct Course {
    pub lead: Option<Arc<Lead>>,
    pub avoided: Avoided,
    /// These are named features.
    pub lacking: Features,
}

/// What a test can do without.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Suspect {
    Flag(String),
    Feature(String),
    Operation(String),
}

/// How many tests there were, and how many of them had each suspect.
#[derive(Default)]
struct Counts {
    tests: u64,
    with: BTreeMap<Suspect, u64>,
}

#[derive(Default)]
pub(super) struct Steering {
    all: Counts,
    /// Each signature has the counts of its failures, and its suspects.
    old: BTreeMap<String, (Counts, Vec<Suspect>)>,
    reaching: u64,
    /// Each has the number of tests that it has left.
    leads: VecDeque<(Arc<Lead>, u32)>,
}

impl Counts {
    fn add(&mut self, suspects: &BTreeSet<Suspect>) {
        self.tests += 1;
        suspects.iter().for_each(|it| *self.with.entry(it.clone()).or_default() += 1);
    }

    /// Those that are in the most failures beyond their share.
    fn likeliest(&self, all: &Self) -> Vec<Suspect> {
        let excess = |(suspect, &failures): (&Suspect, &u64)| {
            let (seen, share) = (failures * all.tests, self.tests * all.with[suspect]);
            let is_likely = failures >= LEAST_FAILURES && seen >= LEAST_EXCESS * share;
            is_likely.then(|| (seen - share, suspect.clone()))
        };
        let likely = BTreeSet::from_iter(self.with.iter().filter_map(excess));
        likely.into_iter().rev().take(SUSPECTS_OF_A_SIGNATURE).map(|(_, it)| it).collect()
    }
}

fn suspects_in(features: &Features, choice: &Choice) -> BTreeSet<Suspect> {
    // A program must have some version and some stage, so those are no suspects.
    let named = named_features::optional().filter(|&name| features.contains(name));
    let operations = features.iter().filter(|name| trigger::is_avoidable_operation(name));
    let flags = choice.flags.iter().filter(|_| choice.is_drawn).filter_map(|group| group.last());
    (named.map(|name| Suspect::Feature(name.to_owned())))
        .chain(operations.cloned().map(Suspect::Operation))
        .chain(flags.cloned().map(Suspect::Flag))
        .collect()
}

impl Steering {
    pub(super) fn learn(&mut self, Lesson { followed, features, choice, old, lead }: Lesson) {
        if let Some(followed) = followed {
            // Its other neighbours are likely to fail in the same old way.
            self.leads.retain(|(other, _)| !(old.is_some() && Arc::ptr_eq(other, &followed)));
            return;
        }
        let suspects = suspects_in(&features, &choice);
        self.all.add(&suspects);
        if let Some(signature) = old
            && (self.old.len() < MOST_SIGNATURES || self.old.contains_key(&signature))
        {
            let (failures, likeliest) = self.old.entry(signature.clone()).or_default();
            failures.add(&suspects);
            let before = std::mem::replace(likeliest, failures.likeliest(&self.all));
            if before != *likeliest {
                log::info!("{signature}: it seems to need {likeliest:?}");
            }
        }
        if let Some(lead) = lead {
            self.reaching += 1;
            self.leads.push_front((Arc::new(lead), TESTS_OF_A_LEAD));
            self.leads.truncate(MOST_LEADS);
        }
    }

    pub(super) fn course(&mut self, seed: u32) -> Course {
        let (mut random, mut course) =
            (Random::new(digest(format!("steer {seed}"))), Course::default());
        let is_rare = 100 * self.reaching <= MOST_PERCENT_REACHING * self.all.tests;
        if is_rare
            && random.coin()
            && let Some((lead, left)) = self.leads.pop_front()
        {
            self.leads.extend((left > 1).then(|| (lead.clone(), left - 1)));
            return Course { lead: Some(lead), ..course };
        }
        // One draw decides for all, so some tests have everything, however many suspects there are.
        if random.chance(PERCENT_AVOIDED) {
            for suspect in self.old.values().flat_map(|(_, likeliest)| likeliest).cloned() {
                match suspect {
                    Suspect::Flag(flag) => course.avoided.flags.insert(flag),
                    Suspect::Feature(name) => course.lacking.insert(name),
                    Suspect::Operation(name) => course.avoided.traits.insert(name),
                };
            }
        }
        course
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_old_failures_need_is_avoided_and_never_always() {
        let mut steering = Steering::default();
        for number in 0..1000 {
            let has = [("OpIAdd", true), ("OpIMul", number % 3 == 0), ("OpSDiv", number % 10 == 0)];
            let features = has.iter().filter(|it| it.1).map(|it| it.0.to_owned());
            let (features, choice) = (Arc::new(features.collect()), Choice::default());
            // It needs the division, but most divisions pass.
            let old = (number % 70 == 0).then(|| "crash".to_owned());
            steering.learn(Lesson { followed: None, features, choice, old, lead: None });
        }
        let all = Vec::from_iter((0..1000).flat_map(|seed| steering.course(seed).avoided.traits));
        assert!(all.iter().all(|name| name == "OpSDiv") && (600..800).contains(&all.len()));
    }
}
