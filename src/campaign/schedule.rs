//! What a free worker does next: test another variant, or shrink a sample.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use super::signature::{Kind, Signature};
use super::state::{Bucket, Run, Sample};

/// The share of all workers' time that shrinking may take while a signature has no shrunk sample.
const SHARE_FOR_FIRST_SAMPLES: f64 = 0.4;
/// Further samples only make a finding smaller, or split a vague signature.
const SHARE_FOR_MORE_SAMPLES: f64 = 0.12;
/// From this part of the time on, first samples go before the search, so that the run ends on time.
const LAST_STRETCH: f64 = 0.9;
const TIME_FOR_A_SAMPLE: Duration = Duration::from_secs(120);
const OVERTIME_FOR_A_SAMPLE: Duration = Duration::from_secs(30);

const SAMPLES: usize = 3;
const VAGUE_SAMPLES: usize = 24;

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// For this start.
    pub time: Option<Duration>,
    /// For the whole campaign, over all its shards and starts.
    pub count: Option<u64>,
    pub jobs: NonZeroUsize,
}

pub(super) enum Job {
    Test { position: u64 },
    Shrink { signature: Signature, sample: Box<Sample>, time: Duration },
}

pub(super) struct Schedule {
    limits: Limits,
    start: Instant,
    next_position: u64,
    /// The numbers of the samples being shrunk, and since when.
    shrinking: BTreeMap<u64, Instant>,
    shrink_time: Duration,
}

impl Schedule {
    pub(super) fn new(limits: Limits, run: &Run) -> Self {
        let (shrinking, shrink_time) = Default::default();
        let next_position = run.tested.all_below;
        Self { limits, start: Instant::now(), next_position, shrinking, shrink_time }
    }

    pub(super) fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    pub(super) fn shrinking(&self) -> usize {
        self.shrinking.len()
    }

    /// `None` when nothing is left for this worker.
    pub(super) fn next(&mut self, run: &Run) -> Option<Job> {
        while run.tested.contains(self.next_position) && self.next_position < u64::MAX {
            self.next_position += 1;
        }
        let elapsed = self.elapsed();
        let left = self.limits.time.map(|time| time.saturating_sub(elapsed));
        let is_late = left == Some(Duration::ZERO);
        let number = run.plan.number(self.next_position);
        let is_searching = !is_late && number < self.limits.count.unwrap_or(u64::MAX);
        let is_last_stretch = (self.limits.time)
            .is_some_and(|time| elapsed.as_secs_f64() > time.as_secs_f64() * LAST_STRETCH);

        if let Some((is_further, bucket, sample)) = self.most_urgent(run) {
            let has_time = |share| !is_searching || self.shrinking_share() < share;
            let is_due = match is_further {
                false => is_last_stretch || has_time(SHARE_FOR_FIRST_SAMPLES),
                true => !is_last_stretch && has_time(SHARE_FOR_MORE_SAMPLES),
            };
            if is_due {
                self.shrinking.insert(sample.number, Instant::now());
                let overtime = if is_further { Duration::ZERO } else { OVERTIME_FOR_A_SAMPLE };
                let time = left.unwrap_or(Duration::MAX).saturating_add(overtime);
                return Some(Job::Shrink {
                    signature: bucket.signature.clone(),
                    sample: Box::new(sample.clone()),
                    time: time.min(TIME_FOR_A_SAMPLE),
                });
            }
        }
        is_searching.then(|| {
            self.next_position += 1;
            Job::Test { position: self.next_position - 1 }
        })
    }

    pub(super) fn finish_shrinking(&mut self, sample: &Sample) {
        if let Some(start) = self.shrinking.remove(&sample.number) {
            self.shrink_time += start.elapsed();
        }
    }

    /// A waiting sample, and whether its signature has one already that is or will be shrunk.
    fn most_urgent<'a>(&self, run: &'a Run) -> Option<(bool, &'a Bucket, &'a Sample)> {
        let is_served = |s: &Sample| s.is_shrunk() || self.shrinking.contains_key(&s.number);
        let candidates = run.buckets.iter().filter_map(|bucket| {
            let waiting = bucket.samples.iter().filter(|sample| !is_served(sample));
            let shortest = waiting.min_by_key(|sample| sample.steps)?;
            Some((bucket.samples.iter().filter(|s| is_served(s)).count(), bucket, shortest))
        });
        let (served, bucket, sample) =
            candidates.min_by_key(|(served, _, s)| (*served, s.steps))?;
        Some((served > 0, bucket, sample))
    }

    fn shrinking_share(&self) -> f64 {
        let spent = self.shrink_time + self.shrinking.values().map(Instant::elapsed).sum();
        spent.as_secs_f64() / (self.elapsed().as_secs_f64() * self.limits.jobs.get() as f64)
    }
}

/// Whether a failing variant with these kinds of steps is worth confirming and keeping.
pub(super) fn wants_sample(bucket: &Bucket, kinds: &BTreeSet<String>, is_muted: bool) -> bool {
    let samples = &bucket.samples;
    let usual = if is_muted || bucket.signature.kind == Kind::Hang { 1 } else { SAMPLES };
    if samples.len() < usual {
        return true;
    }
    // A variant that lacks what each known bug needs must show another one.
    let explains = |sample: &Sample| sample.is_shrunk() && sample.kinds.is_subset(kinds);
    let waiting = samples.iter().filter(|sample| !sample.is_shrunk()).count();
    let has_room = samples.len() < VAGUE_SAMPLES && waiting < usual;
    bucket.signature.vague && !is_muted && has_room && !samples.iter().any(explains)
}
