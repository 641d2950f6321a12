//! What workers tell the store, and how each piece of that changes the run.

use std::sync::Arc;

use anyhow::Result;

use super::{FAULTS, Run, Store, Tally, Topic, Uses, create_folder};
use crate::campaign::findings::files::{Files, VARIANT};
use crate::campaign::findings::{Details, Sample};
use crate::campaign::minimize::Outcome;
use crate::campaign::toolchain::Signature;
use crate::semantics::features::Features;
use crate::semantics::named_features;
use crate::system::text::{digest, folder_name};

pub(crate) enum Event {
    /// The test at this position has been down all its routes.
    Tested {
        position: u64,
        calls: u64,
    },
    Scored {
        route: String,
        features: Arc<Features>,
        scored: Scored,
    },
    /// The tested build and its base have both been given a module.
    Compared {
        route: String,
        differs: bool,
    },
    /// A fault of our own comes with the files that show it.
    Tallied {
        tally: Tally,
        files: Option<Files>,
    },
    /// In these two, `original` names the user's shader if that failed as it is.
    Repeated {
        id: String,
        signature: Signature,
        original: Option<String>,
        is_drawn: bool,
    },
    Kept {
        details: Box<Details>,
        files: Files,
        audits: Option<String>,
        original: Option<String>,
    },
    Minimized {
        id: String,
        outcome: Outcome,
        calls: u64,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scored {
    Passed,
    Failed,
    /// It failed, and so does the base.
    Old,
    Refused,
    NoAnswer,
    /// The module has a feature that the route lacks, so it was not run.
    Spared,
}

/// What a person who watches the campaign wants to hear of an event.
pub(crate) enum News {
    /// No other sample that still fails has this signature.
    Found(Signature),
    /// The finding with this name has its smallest module.
    Finished(String),
    OwnFault(Tally),
}

impl Store {
    /// The campaign's run is the folder's only one.
    pub(crate) fn apply(&mut self, event: Event) -> Result<Option<News>> {
        let run = self.run_mut(0);
        match event {
            Event::Tested { position, calls } => {
                run.tested.insert(position);
                run.round.insert(position);
                run.calls = run.calls.saturating_add(calls);
            }
            Event::Scored { route, features, scored } => run.score(route, &features, scored),
            Event::Compared { route, differs } => {
                let score = run.scores.entry(route).or_default();
                score.compared = score.compared.saturating_add(1);
                score.differing = score.differing.saturating_add(differs.into());
            }
            Event::Tallied { tally, files } => {
                if run.tally(tally.clone()) && tally.topic == Topic::OwnFault {
                    self.store_fault(&tally.message, files.unwrap_or_default())?;
                    return Ok(Some(News::OwnFault(tally)));
                }
            }
            Event::Repeated { id, signature, original, is_drawn } => {
                if let Some(index) = run.position(&id) {
                    let sample = &mut run.samples[index];
                    sample.count(&signature, original);
                    sample.drawn_hits = sample.drawn_hits.saturating_add(is_drawn.into());
                }
            }
            Event::Kept { details, files, audits, original } => {
                return self.keep(*details, &files, audits, original);
            }
            Event::Minimized { id, outcome, calls } => {
                let Some(index) = run.position(&id) else { return Ok(None) };
                return self.take_outcome(index, outcome, calls);
            }
        }
        Ok(None)
    }

    fn keep(
        &mut self,
        details: Details,
        files: &Files,
        audits: Option<String>,
        original: Option<String>,
    ) -> Result<Option<News>> {
        let (run, signature) = (&self.runs[0], details.signature.clone());
        let id = format!("{:08x}-{}", self.start, run.clock[&self.start]);
        let audited = audits.and_then(|id| run.position(&id));
        let alike = || {
            run.samples
                .iter()
                .filter(|it| it.is_current() && it.signatures().any(|it| *it == signature))
        };
        // Until their causes are known, the failures with one signature are shown as one finding.
        let waiting = alike()
            .find(|it| it.details.cause.is_none() && !it.is_audit && it.stored_title.is_none());
        let name = match audited.map(|index| &run.samples[index]).or(waiting) {
            Some(other) => other.name.clone(),
            None => folder_name(
                &signature.to_string(),
                &format!("{signature} {}", digest(&files[VARIANT])),
            ),
        };
        let news = alike().next().is_none().then(|| News::Found(signature.clone()));
        let mut sample = Sample::new(id, name, details);
        (sample.is_audit, sample.found_after) = (audited.is_some(), run.seconds);
        sample.count(&signature, original);
        self.store_files(&mut sample, files)?;

        let run = &mut self.runs[0];
        if let Some(index) = audited {
            run.samples[index].audits += 1;
        }
        run.samples.push(sample);
        Ok(news)
    }

    fn take_outcome(&mut self, index: usize, outcome: Outcome, calls: u64) -> Result<Option<News>> {
        let run = &mut self.runs[0];
        let sample = &run.samples[index];
        let is_fresh = sample.stored_title.is_none() && sample.details.cause.is_none();
        match outcome {
            Outcome::Improved(details, files) => {
                return self.improve(index, *details, &files, calls);
            }
            Outcome::Repeat(id) => {
                if let Some(other) = run.position(&id) {
                    run.absorb(other, index, 0);
                }
            }
            Outcome::Gone if is_fresh => {
                let Details { signature, shader, seed, .. } = run.samples.remove(index).details;
                let (topic, message) = (Topic::NotReproduced, signature.to_string());
                run.tally(Tally { topic, message, count: 1, shader, seed });
            }
            Outcome::Old | Outcome::Helpers => {
                let topic =
                    if matches!(outcome, Outcome::Old) { Topic::Old } else { Topic::HelpersFault };
                let Sample { details, hits, .. } = run.samples.remove(index);
                let Details { signature, shader, seed, .. } = details;
                let (message, count) = (signature.to_string(), hits.max(1));
                run.tally(Tally { topic, message, count, shader, seed });
            }
            Outcome::Gone | Outcome::Stuck(_) => {}
        }
        Ok(None)
    }

    fn improve(
        &mut self,
        index: usize,
        details: Details,
        files: &Files,
        calls: u64,
    ) -> Result<Option<News>> {
        let run = &mut self.runs[0];
        let mut sample = Sample { details, ..run.samples[index].clone() };
        // The guilty pass may show a failure in other words than the whole command did.
        sample.other_signatures.remove(&sample.details.signature);
        sample.note(&run.samples[index].details.signature);
        let name = sample.details.name_by_cause().unwrap_or_default();
        match (&run.samples[index].details.cause, &mut sample.details.cause) {
            // Repeats may have added to the cause while the sample was being worked on.
            (Some(stored), Some(cause)) => cause.absorb(stored),
            (None, Some(_)) if sample.stored_title.is_none() => {
                let has_cause = |it: &Sample| it.details.name_by_cause().as_ref() == Some(&name);
                if let Some(other) =
                    run.samples.iter().position(|it| has_cause(it) && it.is_current())
                {
                    log::info!("{} has the cause of {}", sample.id, run.samples[other].name);
                    let wasted = if sample.is_audit { 0 } else { calls };
                    run.samples[index] = sample;
                    run.absorb(other, index, wasted);
                    return Ok(None);
                }
                // A finding that was fixed or damaged is open again, under the name that it had.
                let earlier = run.samples.iter().find(|it| has_cause(it));
                (sample.name, sample.is_audit) =
                    (earlier.map_or(name, |it| it.name.clone()), false);
                log::info!("{} has a new cause, {}", sample.id, sample.name);
            }
            _ => {}
        }
        self.store_files(&mut sample, files)?;
        let news = sample.details.is_finished.then(|| News::Finished(sample.name.clone()));
        let (run, name) = (&mut self.runs[0], sample.name.clone());
        run.samples[index] = sample;
        run.samples.retain(|other| !(other.is_damaged && other.name == name));
        Ok(news)
    }

    /// Only the first of each fault is kept, and nothing is overwritten.
    fn store_fault(&self, message: &str, files: Files) -> Result<()> {
        let folder = format!("{FAULTS}/{}", folder_name(message, message));
        if files.is_empty() || self.path.join(&folder).symlink_metadata().is_ok() {
            return Ok(());
        }
        create_folder(&self.path.join(&folder))?;
        files.iter().try_for_each(|(name, bytes)| self.write(&format!("{folder}/{name}"), bytes))
    }
}

impl Run {
    fn position(&self, id: &str) -> Option<usize> {
        self.samples.iter().position(|sample| sample.id == id)
    }

    fn score(&mut self, route: String, features: &Features, scored: Scored) {
        let score = self.scores.entry(route).or_default();
        let add = |count: &mut u64, is_due: bool| *count = count.saturating_add(is_due.into());
        add(&mut score.skipped, scored == Scored::Spared);
        add(&mut score.tests, scored != Scored::Spared);
        let counts = matches!(scored, Scored::Passed | Scored::Failed | Scored::Old);
        add(&mut score.counted, counts);
        let uses = Uses { tests: 1, counted: counts.into() };
        for name in named_features::all()
            .filter(|&name| scored != Scored::Spared && features.contains(name))
        {
            score.features.entry(name.to_owned()).or_default().add(uses);
        }
        match scored {
            Scored::Passed => {
                score.has_passed = true;
                score.support.note_taken(features);
            }
            Scored::Refused => score.support.note_refused(features),
            _ => {}
        }
    }

    /// Drops the sample at `repeat`, whose failures count toward the one at `index` from now on.
    fn absorb(&mut self, index: usize, repeat: usize, wasted_calls: u64) {
        let other = self.samples[repeat].clone();
        let sample = &mut self.samples[index];
        sample.hits = sample.hits.saturating_add(other.hits);
        sample.drawn_hits = sample.drawn_hits.saturating_add(other.drawn_hits);
        sample.wasted_calls = sample.wasted_calls.saturating_add(wasted_calls);
        sample.found_after = sample.found_after.min(other.found_after);
        other.signatures().for_each(|signature| sample.note(signature));
        sample.originals.extend(other.originals);
        if let Some((own, other)) = sample.details.cause.as_mut().zip(other.details.cause) {
            own.absorb(&other);
        }
        self.samples.remove(repeat);
    }
}
