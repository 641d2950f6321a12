//! What a free worker does next: test another variant, or refine a sample.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::ops::Range;
use std::time::{Duration, Instant};

use super::admission::Admission;
use super::known::Known;
use super::sample::{Key, Naming, Origin, Sample};
use super::signature::Signature;
use super::state::{Bucket, Run};
use super::step_kinds;

/// From this part of the time on, new findings go before the search, so that the run ends on time.
const LAST_STRETCH: f64 = 0.9;
pub(super) const TIME_FOR_A_SAMPLE: Duration = Duration::from_secs(240);
/// After the time: how long findings may still be reduced, and when all work is dropped.
const OVERTIME: Duration = Duration::from_secs(20);
const MOST_OVERTIME: Duration = Duration::from_secs(27);

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// For this start.
    pub time: Option<Duration>,
    /// For the whole campaign, over all its shards and starts.
    pub count: Option<u64>,
    pub jobs: NonZeroUsize,
}

impl Limits {
    /// One slow failure, such as a hang, must not take up a short campaign.
    fn time_for_a_sample(self) -> Duration {
        let jobs = u32::try_from(self.jobs.get()).unwrap_or(u32::MAX);
        let eighth = self.time.map_or(Duration::MAX, |time| (time / 8).saturating_mul(jobs));
        eighth.clamp(TIME_FOR_A_SAMPLE / 4, TIME_FOR_A_SAMPLE)
    }
}

pub(super) enum Job {
    /// Enter this one of the failing originals.
    Original {
        index: usize,
    },
    Test {
        position: u64,
    },
    Refine {
        signature: Signature,
        sample: Box<Sample>,
        time: Duration,
    },
}

/// Each has its own share of the time, so that none starves another or the search.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Queue {
    /// Wrong values of generated programs, any of which may be a new finding.
    Leads,
    /// Samples that a finding is waiting for.
    First,
    /// Samples that only make a finding smaller, or split it.
    Further,
}

impl Queue {
    const ALL: [Self; 3] = [Self::Leads, Self::First, Self::Further];

    /// Of all workers' time.
    fn share(self, has_leads: bool) -> f64 {
        match self {
            Self::Leads => 0.4,
            Self::First if has_leads => 0.25,
            Self::First => 0.4,
            Self::Further if has_leads => 0.04,
            Self::Further => 0.12,
        }
    }
}

pub(super) struct Schedule {
    limits: Limits,
    start: Instant,
    failing_originals: Range<usize>,
    has_originals: bool,
    next_position: u64,
    /// The samples being refined, and since when.
    refining: BTreeMap<Key, (Queue, Instant)>,
    spent: BTreeMap<Queue, Duration>,
    /// The samples that have had their turn in this start.
    refined: BTreeSet<Key>,
}

impl Schedule {
    pub(super) fn new(limits: Limits, admission: &Admission, run: &Run) -> Self {
        Self {
            limits,
            start: Instant::now(),
            failing_originals: 0..admission.failing.len(),
            has_originals: !admission.is_empty(),
            next_position: run.tested.first_open(),
            refining: BTreeMap::new(),
            spent: BTreeMap::new(),
            refined: BTreeSet::new(),
        }
    }

    pub(super) fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    pub(super) fn refining(&self) -> usize {
        self.refining.len()
    }

    pub(super) fn is_overdue(&self) -> bool {
        self.time_left(MOST_OVERTIME).is_zero()
    }

    fn time_left(&self, overtime: Duration) -> Duration {
        let time = self.limits.time.unwrap_or(Duration::MAX);
        time.saturating_add(overtime).saturating_sub(self.elapsed())
    }

    /// `None` when nothing is left for this worker.
    pub(super) fn next(&mut self, run: &Run, known: &Known) -> Option<Job> {
        if let Some(index) = self.failing_originals.next() {
            return Some(Job::Original { index });
        }
        while run.tested.contains(self.next_position) && self.next_position < u64::MAX {
            self.next_position += 1;
        }
        let elapsed = self.elapsed();
        let is_late = self.time_left(Duration::ZERO).is_zero();
        let is_counted_out =
            run.plan.number(self.next_position) >= self.limits.count.unwrap_or(u64::MAX);
        let is_searching = self.has_originals && !is_late && !is_counted_out;
        let is_last_stretch = (self.limits.time)
            .is_some_and(|time| elapsed.as_secs_f64() > time.as_secs_f64() * LAST_STRETCH);

        for queue in Queue::ALL {
            let has_time = !is_searching
                || self.share_spent(queue) < queue.share(self.spent.contains_key(&Queue::Leads));
            let (is_due, overtime) = match queue {
                Queue::Further => (has_time && !is_last_stretch, Duration::ZERO),
                _ => (has_time || is_last_stretch, OVERTIME),
            };
            let time = self.time_left(overtime);
            if is_due
                && !time.is_zero()
                && let Some((bucket, sample)) = self.most_urgent(queue, run, known)
            {
                self.refining.insert(sample.key(), (queue, Instant::now()));
                return Some(Job::Refine {
                    signature: bucket.signature.clone(),
                    sample: Box::new(sample.clone()),
                    time: time.min(self.limits.time_for_a_sample()),
                });
            }
        }
        is_searching.then(|| {
            self.next_position += 1;
            Job::Test { position: self.next_position - 1 }
        })
    }

    pub(super) fn finish_refining(&mut self, key: Key) {
        self.refined.insert(key);
        if let Some((queue, start)) = self.refining.remove(&key) {
            *self.spent.entry(queue).or_default() += start.elapsed();
        }
    }

    /// The smallest waiting sample of the signature that has been served least.
    fn most_urgent<'a>(
        &self,
        queue: Queue,
        run: &'a Run,
        known: &Known,
    ) -> Option<(&'a Bucket, &'a Sample)> {
        let is_served = |sample: &Sample| {
            let is_open = sample.is_cut_short && !self.refined.contains(&sample.key());
            sample.reduction.is_some() && !is_open || self.refining.contains_key(&sample.key())
        };
        let candidates = run.buckets.iter().filter_map(|bucket| {
            let signature = &bucket.signature;
            let current = || bucket.samples.iter().filter(|sample| sample.is_current());
            let served = current().filter(|sample| is_served(sample)).count();
            let queue_of = |sample: &Sample| {
                let has_own_name =
                    sample.naming == Naming::Steps && sample.is_shrunk() && signature.vague;
                match sample.origin {
                    Origin::Lead(_) => Queue::Leads,
                    Origin::Original if signature.vague => Queue::First,
                    _ if served == 0 || has_own_name || sample.is_cut_short => Queue::First,
                    _ => Queue::Further,
                }
            };
            let is_waiting = |sample: &&Sample| {
                // A target that fails on every original would make old samples look like flukes.
                let can_be_tested = self.has_originals || sample.origin == Origin::Original;
                !is_served(sample)
                    && queue_of(sample) == queue
                    && can_be_tested
                    && !known.mutes(&step_kinds::title(signature, sample))
            };
            let smallest = current().filter(is_waiting).min_by_key(|s| (s.steps, s.bytes))?;
            Some((served, bucket, smallest))
        });
        let least_served = candidates.min_by_key(|(served, _, sample)| (*served, sample.steps));
        least_served.map(|(_, bucket, sample)| (bucket, sample))
    }

    fn share_spent(&self, queue: Queue) -> f64 {
        let running = self.refining.values().filter(|(own, _)| *own == queue);
        let running: Duration = running.map(|(_, start)| start.elapsed()).sum();
        let spent = running + self.spent.get(&queue).copied().unwrap_or_default();
        spent.as_secs_f64() / (self.elapsed().as_secs_f64() * self.limits.jobs.get() as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_gets_an_eighth_of_all_workers_time_within_bounds() {
        for (seconds, jobs, expected) in
            [(Some(30), 1, 60), (Some(600), 2, 150), (Some(u64::MAX), 64, 240), (None, 1, 240)]
        {
            let (time, jobs) = (seconds.map(Duration::from_secs), NonZeroUsize::new(jobs).unwrap());
            assert_eq!(Limits { time, count: None, jobs }.time_for_a_sample().as_secs(), expected);
        }
    }
}
