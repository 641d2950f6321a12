//! What a free worker does next. It depends only on the run, and on the time that is passed in.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use super::config::Limits;
use super::findings::{Known, Sample, group, symptom};
use super::store::{Run, Topic};
use super::toolchain::{Lane, Signature};
use super::triage::{Knowledge, KnownCause};

/// After the time, new findings may still be reduced for so long. Then all work is dropped.
const OVERTIME: Duration = Duration::from_secs(20);
const MOST_OVERTIME: Duration = Duration::from_secs(27);
/// The search waits while so many samples for each worker have no cause yet.
const BACKLOG_OF_A_WORKER: usize = 4;
/// This bounds the folder. The search stops here, so that no failure has to be dropped.
pub(super) const MOST_OPEN_FINDINGS: usize = 300;

/// The outputs of so many tests are validated together. A short run has smaller batches, so that it
/// never holds back more than a part of its tests.
const LARGEST_BATCH: u64 = 256;
const BATCHES_OF_A_RUN: u64 = 5;

#[derive(Clone)]
pub(super) enum Job {
    /// Run the user's shader with this index on a lane on which it has failed.
    Original(usize, Lane),
    Test {
        position: u64,
    },
    /// Validate the outputs of the tests that are held.
    Validate,
    /// Work on the sample with this id, at most until the campaign has run for so long.
    Minimize {
        id: String,
        deadline: Option<Duration>,
    },
}

/// The next job for a sample, from the most urgent to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Diagnosis,
    Polish,
    Audit,
}

/// What follows from a run's samples. It is worked out again only when those change.
#[derive(Default)]
pub(super) struct Survey {
    /// Each has a sample's id and symptom.
    waiting: Vec<(Need, String, String)>,
    pub open_findings: usize,
}

pub(super) fn survey(run: &Run, known: &Known) -> (Survey, Knowledge) {
    let (mut survey, mut knowledge) = (Survey::default(), Knowledge::default());
    let findings = group(&run.samples);
    let open = Vec::from_iter(findings.iter().filter(|finding| finding.is_open(known)));
    survey.open_findings = open.len();
    let open = BTreeSet::from_iter(open.iter().flat_map(|it| &it.samples).map(|sample| &sample.id));
    for sample in run.samples.iter().filter(|sample| sample.is_current()) {
        let Sample { id, details, .. } = sample;
        let is_open = open.contains(id);
        knowledge.causes.extend(KnownCause::of(sample, is_open));
        knowledge.signatures.extend(sample.signatures().map(|it| (it.clone(), id.clone())));
        let need = match details.cause {
            // Only its cause can tell whether a name mutes it, so it needs one all the same.
            None if known.mutes(&details.signature) => continue,
            None if sample.is_audit => Need::Audit,
            None => Need::Diagnosis,
            Some(_) if is_open && !details.is_finished => Need::Polish,
            Some(_) => continue,
        };
        survey.waiting.push((need, id.clone(), symptom(&details.signature)));
    }
    survey.waiting.sort_by_key(|&(need, ..)| need);
    knowledge.calls = run.calls;
    let hang = Signature::hang().to_string();
    knowledge.has_old_hang =
        run.tallies.iter().any(|it| it.topic == Topic::Old && it.message.contains(&hang));
    (survey, knowledge)
}

pub(super) struct Schedule {
    limits: Limits,
    failing_originals: VecDeque<(usize, Lane)>,
    can_search: bool,
    next_position: u64,
    /// The symptom of each sample that is being worked on, by its id.
    pub busy: BTreeMap<String, String>,
    /// Each sample gets each job once in a start, so one that is stuck cannot come up for ever.
    handed_out: BTreeSet<(String, bool)>,
}

impl Schedule {
    pub(super) fn new(
        limits: Limits,
        failing_originals: VecDeque<(usize, Lane)>,
        can_search: bool,
    ) -> Self {
        let (busy, handed_out) = Default::default();
        Self { limits, failing_originals, can_search, next_position: 0, busy, handed_out }
    }

    fn end(&self, overtime: Duration) -> Option<Duration> {
        self.limits.time.map(|time| time.saturating_add(overtime))
    }

    pub(super) fn is_overdue(&self, now: Duration) -> bool {
        self.end(MOST_OVERTIME).is_some_and(|end| now >= end)
    }

    /// Whether a failure of one of the user's shaders has not been looked into.
    pub(super) fn has_originals_left(&self) -> bool {
        !self.failing_originals.is_empty()
    }

    /// `None` if there is nothing to do until another job has ended. `held` tests wait for the validator.
    pub(super) fn next(
        &mut self,
        run: &Run,
        survey: &Survey,
        held: usize,
        now: Duration,
    ) -> Option<Job> {
        let done = if self.limits.count.is_some() { &run.round } else { &run.tested };
        let position = done.first_open(self.next_position);
        let is_searching = self.can_search
            && self.limits.time.is_none_or(|time| now < time)
            && run.plan.number(position) < self.limits.count.unwrap_or(u64::MAX)
            && survey.open_findings < MOST_OPEN_FINDINGS;
        let has_originals = self.has_originals_left() && survey.open_findings < MOST_OPEN_FINDINGS;
        let batch = (position / BATCHES_OF_A_RUN).min(LARGEST_BATCH);
        if held > 0 && (held as u64 >= batch || !is_searching) {
            return Some(Job::Validate);
        }

        let deadline = |need| self.end(if need == Need::Audit { Duration::ZERO } else { OVERTIME });
        let mut ready = Vec::from_iter(survey.waiting.iter().filter(|(need, id, _)| {
            !self.handed_out.contains(&(id.clone(), *need == Need::Polish))
                && !self.busy.contains_key(id)
                && deadline(*need).is_none_or(|end| now < end)
        }));
        if self.limits.stops_on_finding {
            ready.sort_by_key(|(need, ..)| *need != Need::Polish);
        }
        // The first sample with a symptom is likely to explain the others, so they wait for it.
        let is_free = |(need, _, symptom): &&&(Need, String, String)| {
            *need != Need::Diagnosis || self.busy.values().all(|other| other != symptom)
        };
        let has_room = ready.len() < BACKLOG_OF_A_WORKER * self.limits.jobs.get();
        let can_wait = has_room && (is_searching || has_originals);
        if let Some((need, id, symptom)) = ready.iter().find(|it| !can_wait || is_free(it)) {
            let job = Job::Minimize { id: id.clone(), deadline: deadline(*need) };
            self.handed_out.insert((id.clone(), *need == Need::Polish));
            let is_diagnosis = *need == Need::Diagnosis;
            self.busy
                .insert(id.clone(), if is_diagnosis { symptom.clone() } else { String::new() });
            return Some(job);
        }
        if has_originals {
            return self
                .failing_originals
                .pop_front()
                .map(|(index, lane)| Job::Original(index, lane));
        }
        is_searching.then(|| {
            self.next_position = position.saturating_add(1);
            Job::Test { position }
        })
    }
}
