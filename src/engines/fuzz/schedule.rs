//! Which passes a run uses, and in what order.
//!
//! Each run enables a random half of the passes. This *swarm* makes variants differ from one another
//! more than using every pass always would.

use std::collections::VecDeque;
use std::sync::LazyLock;

use super::options::{FuzzOptions, Strategy};
use crate::passes::{FINAL, Pass, REPEATED};
use crate::random::Random;

/// These put the other passes' work to use, so they are nearly always enabled.
const FAVOURED: [&str; 5] = [
    "invent-functions",
    "obfuscate-constants",
    "apply-id-synonyms",
    "replace-irrelevant-ids",
    "add-guards",
];
/// The looped strategy draws a new cycle after this many laps.
const LAPS: usize = 3;

/// The follow-ups of each repeated pass, as indices.
static FOLLOW_UPS: LazyLock<Vec<Vec<usize>>> = LazyLock::new(|| {
    let index = |name: &&str| REPEATED.iter().position(|pass| pass.name == *name);
    REPEATED.iter().map(|pass| pass.follow_ups.iter().filter_map(index).collect()).collect()
});

#[derive(Clone, Copy)]
struct Setting {
    /// The options let it run.
    is_allowed: bool,
    is_enabled: bool,
    chance: u32,
}

pub(crate) struct Schedule {
    strategy: Strategy,
    repeated: Vec<Setting>,
    finals: Vec<Setting>,
    /// The indices of the enabled repeated passes.
    enabled: Vec<usize>,
    follow_up_chance: u32,
    queue: VecDeque<usize>,
    previous: Option<usize>,
}

impl Schedule {
    pub(crate) fn new(options: &FuzzOptions, random: &mut Random) -> Self {
        let mut draw = |pass: &Pass| {
            let names = |list: &[String]| list.iter().any(|name| name == pass.name);
            let is_allowed =
                options.passes.as_deref().is_none_or(names) && !names(&options.disabled_passes);
            let in_swarm = random.chance(if FAVOURED.contains(&pass.name) { 90 } else { 50 });
            let is_enabled =
                is_allowed && (in_swarm || options.all_passes || options.passes.is_some());
            Setting { is_allowed, is_enabled, chance: random.range(pass.chance.clone()) }
        };
        let (repeated, finals): (Vec<_>, _) =
            (REPEATED.iter().map(&mut draw).collect(), FINAL.iter().map(draw).collect());
        let enabled = (0..repeated.len()).filter(|&index| repeated[index].is_enabled).collect();
        let (strategy, follow_up_chance) = (options.strategy, random.range(50..=80));
        let mut schedule = Self {
            strategy,
            repeated,
            finals,
            enabled,
            follow_up_chance,
            queue: VecDeque::new(),
            previous: None,
        };
        if schedule.enabled.is_empty() {
            schedule.enable_all();
        }
        schedule
    }

    /// Enables every repeated pass that the options allow.
    pub(crate) fn enable_all(&mut self) {
        self.enabled =
            (0..self.repeated.len()).filter(|&index| self.repeated[index].is_allowed).collect();
    }

    pub(crate) fn enables(&self, name: &str) -> bool {
        self.enabled.iter().any(|&index| REPEATED[index].name == name)
    }

    pub(crate) fn has_repeated_passes(&self) -> bool {
        !self.enabled.is_empty()
    }

    /// The index and chance of each enabled final pass.
    pub(crate) fn finals(&self) -> Vec<(usize, u32)> {
        let enabled = self.finals.iter().enumerate().filter(|(_, setting)| setting.is_enabled);
        enabled.map(|(index, setting)| (index, setting.chance)).collect()
    }

    /// The next repeated pass and its chance. A pass that changed nothing has no follow-ups.
    pub(crate) fn next(
        &mut self,
        random: &mut Random,
        previous_applied: bool,
    ) -> Option<(&'static Pass, u32)> {
        let queued = match self.strategy {
            Strategy::Simple => None,
            Strategy::Random => {
                if let Some(previous) = self.previous.filter(|_| previous_applied) {
                    self.queue_follow_ups(random, previous);
                }
                random.coin().then(|| self.queue.pop_front()).flatten()
            }
            Strategy::Looped => {
                if self.queue.is_empty() {
                    self.queue_cycle(random)?;
                }
                self.queue.pop_front()
            }
        };
        let index = queued.or_else(|| random.pick(&self.enabled))?;
        self.previous = Some(index);
        Some((&REPEATED[index], self.repeated[index].chance))
    }

    fn queue_follow_ups(&mut self, random: &mut Random, index: usize) {
        let is_chosen =
            |next: &usize| self.enabled.contains(next) && random.chance(self.follow_up_chance);
        let mut chosen: Vec<usize> = FOLLOW_UPS[index].iter().copied().filter(is_chosen).collect();
        random.shuffle(&mut chosen);
        self.queue.extend(chosen);
    }

    fn queue_cycle(&mut self, random: &mut Random) -> Option<()> {
        for _ in 0..random.range(3..=10) {
            let index = random.pick(&self.enabled)?;
            self.queue.push_back(index);
            self.queue_follow_ups(random, index);
        }
        self.queue = self.queue.make_contiguous().repeat(LAPS).into();
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_follow_up_names_a_repeated_pass() {
        for (pass, found) in REPEATED.iter().zip(FOLLOW_UPS.iter()) {
            assert_eq!(found.len(), pass.follow_ups.len(), "{}", pass.name);
        }
    }
}
