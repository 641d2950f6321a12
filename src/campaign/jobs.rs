//! What a worker does with a test: make it, run it on each route, and tell the store what came of it.
//!
//! A validator takes longer to start than to judge a module. So a test that has passed all else is
//! [`Held`] until its outputs can be validated along with those of many others.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::avoidance::avoided;
use super::findings::files;
use super::findings::{Details, Known, Shrinking};
use super::inputs::{Avoided, Input, Inputs, Lead, Restraint, Test, programs_for};
use super::minimize::reproduction;
use super::steering::{Course, Lesson};
use super::store::{Event, Scored, Tally, Topic};
use super::toolchain::{Failure, Fault, Kind, Lane, OnBase, Scale, Target, Trace, Verdict};
use super::triage::{Budget, Decision, Knowledge, Triage};
use crate::semantics::features::Features;
use crate::semantics::named_features::BY_CONSENT;
use crate::system::text::digest;
use crate::system::text::logs::first_line;

/// Once a hang has been found, a test gets this many times as long as its original took.
const PATIENCE_AFTER_A_HANG: u32 = 50;
const LEAST_PATIENCE: Duration = Duration::from_secs(1);

/// What all workers share.
pub(super) struct Context {
    pub inputs: Inputs,
    pub known: Arc<Known>,
    pub versions: Vec<String>,
    /// Whether the validator can judge a folder of modules in one call.
    pub validates_folders: bool,
}

/// What a job gives back.
#[derive(Default)]
pub(super) struct Done {
    pub events: Vec<Event>,
    pub held: Option<Box<Held>>,
    pub lessons: Vec<Lesson>,
    /// One such job must not end a night's campaign, but it does keep that from being green.
    pub has_panicked: bool,
}

/// What the run has shown of a route so far.
pub(super) struct Experience {
    /// These features are kept from it.
    pub lacking: Features,
    /// Until a test has counted, it sits out none, so that even a short campaign tests every route.
    pub is_tested: bool,
}

/// One test on its way. Its events are applied together, so a resumed run counts it once.
pub(super) struct Tester {
    context: Arc<Context>,
    knowledge: Arc<Knowledge>,
    shader: String,
    seed: u32,
    done: Done,
    calls: u64,
    /// The signature of the latest failure that the base shows too, until it has become a lesson.
    old: Option<String>,
}

pub(super) struct Held {
    tester: Tester,
    test: Test,
    position: u64,
    features: Arc<Features>,
    /// Each target has written a module that the validator has yet to see.
    outputs: Vec<(Target, Vec<u8>)>,
}

/// Validates the outputs of these tests, and runs a test again if one is not surely valid.
pub(super) fn release(held: Vec<Held>, knowledge: &Arc<Knowledge>) -> Result<Done> {
    let mut modules = Vec::new();
    for Held { test, outputs, .. } in &held {
        for (target, module) in outputs {
            let (validator, rules) = (&target.checks.validator, test.original.baseline.rules);
            modules.extend(validator.as_ref().map(|it| (it.under(rules, module), &module[..])));
        }
    }
    let mut are_valid = crate::system::validator::surely_valid(&modules)?.into_iter();
    let mut done = Done::default();
    for Held { mut tester, test, position, features, outputs } in held {
        tester.knowledge = knowledge.clone();
        for (target, _) in outputs {
            let scored = match are_valid.next() {
                Some(true) => Scored::Passed,
                _ => tester.run(&test, &target)?,
            };
            tester.score(&target, &features, scored);
            if let old @ Some(_) = tester.old.take() {
                let (features, choice) = (features.clone(), target.choice);
                done.lessons.push(Lesson { followed: None, features, choice, old, lead: None });
            }
        }
        done.events.extend(tester.finish(position).events);
    }
    Ok(done)
}

impl Tester {
    pub(super) fn new(context: Arc<Context>, knowledge: Arc<Knowledge>, seed: u32) -> Self {
        Self {
            context,
            knowledge,
            shader: String::new(),
            seed,
            done: Done::default(),
            calls: 0,
            old: None,
        }
    }

    /// Runs one of the user's shaders as it is.
    pub(super) fn original(mut self, index: usize, lane: Lane) -> Result<Done> {
        let context = self.context.clone();
        if let Some(test) = self.make(&context.inputs.shader(index), &Restraint::default())? {
            self.run(&test, &context.inputs.toolchain.on(lane, 0))?;
        }
        Ok(self.done)
    }

    /// Runs the test with this number. There is an experience for each route.
    pub(super) fn search(
        mut self,
        (position, number): (u64, u64),
        experience: &[Experience],
        course: Course,
    ) -> Result<Done> {
        let context = self.context.clone();
        let (inputs, lead) = (&context.inputs, course.lead.as_deref());
        let (input, routes) = (inputs.for_number(number, lead), &inputs.toolchain.routes);
        let draw = |purpose: &str, lanes: &[Lane]| {
            lanes[digest(format!("{purpose} {number}")) as usize % lanes.len()]
        };
        // The routes take turns at having a module made to suit them. All that can take it get it.
        let turn = draw("turn", input.lanes()).route;
        let unasked = BY_CONSENT.into_iter().filter(|&it| !routes[turn].accepts.contains(it));
        let mut lacking = &experience[turn].lacking | &inputs.beyond_validator;
        lacking.extend(unasked.map(str::to_owned).chain(course.lacking));
        let Avoided { mut traits, mut flags } = course.avoided;
        let of_findings = avoided(&self.knowledge, position, self.seed);
        traits.extend(of_findings.traits);
        flags.extend(of_findings.flags);
        let (avoided, is_for_wgsl) = (Avoided { traits, flags }, routes[turn].is_for_wgsl);
        let programs = programs_for(&routes[turn], number);
        let restraint = Restraint { lacking, avoided, is_for_wgsl, programs };
        let Some(test) = self.make(&*input, &restraint)? else { return Ok(self.finish(position)) };

        let (features, mut outputs) = (test.features()?, Vec::new());
        for lane in input.lanes().chunk_by(|a, b| a.route == b.route).map(|it| draw("lane", it)) {
            let (route, known) = (&routes[lane.route], &experience[lane.route]);
            if lane.route != turn
                && known.is_tested
                && digest(format!("share {number} {}", route.label)) % 100 < route.sits_out
            {
                continue;
            }
            let target = match lead {
                Some(lead) => inputs.toolchain.repeating(&lead.choice)?,
                None => inputs.toolchain.on_without(lane, self.seed, &restraint.avoided.flags),
            };
            let mut added = routes[turn].accepts.intersection(&features);
            if !known.lacking.is_disjoint(&features) || !added.all(|it| route.accepts.contains(it))
            {
                self.score(&target, &features, Scored::Spared);
                continue;
            }
            let trace = match context.validates_folders {
                true => self.trace(&test, &target.validating_late())?,
                false => self.trace(&test, &target)?,
            };
            let is_same = self.is_like_base(&test, &target, &trace)?;
            let scored = self.settle(trace.verdict, &test, &target)?;
            if inputs.toolchain.base.is_some() {
                // Where a command has failed, the triage has asked the base already.
                let by_failure =
                    matches!(scored, Scored::Failed | Scored::Old) && trace.commands_run > 0;
                if let Some(is_same) = is_same.or(by_failure.then_some(scored == Scored::Old)) {
                    self.done
                        .events
                        .push(Event::Compared { route: route.label.clone(), differs: !is_same });
                }
                let is_lead = is_same == Some(false) && scored == Scored::Passed;
                self.done.lessons.push(Lesson {
                    followed: course.lead.clone(),
                    features: features.clone(),
                    choice: target.choice.clone(),
                    old: self.old.take(),
                    lead: is_lead.then(|| Lead::new(&test, lane, &target.choice)).flatten(),
                });
            }
            match trace.unvalidated {
                Some(module) => outputs.push((target, module)),
                None => self.score(&target, &features, scored),
            }
        }
        if outputs.is_empty() {
            return Ok(self.finish(position));
        }
        let (lessons, knowledge) = (std::mem::take(&mut self.done.lessons), self.knowledge.clone());
        let has_news = self.done.events.iter().any(|it| matches!(it, Event::Kept { .. }));
        let held = Held { tester: self, test, position, features, outputs };
        Ok(match has_news {
            true => Done { lessons, ..release(vec![held], &knowledge)? },
            false => Done { held: Some(Box::new(held)), lessons, ..Done::default() },
        })
    }

    fn make(&mut self, input: &dyn Input, restraint: &Restraint) -> Result<Option<Test>> {
        input.name().clone_into(&mut self.shader);
        match input.make(self.seed, restraint) {
            Ok(test) => Ok(Some(test)),
            Err(verdict) => self.without_failure(verdict, "", None).map(|_| None),
        }
    }

    fn score(&mut self, target: &Target, features: &Arc<Features>, scored: Scored) {
        let (route, features) = (target.choice.route.clone(), features.clone());
        self.done.events.push(Event::Scored { route, features, scored });
    }

    fn finish(mut self, position: u64) -> Done {
        self.done.events.push(Event::Tested { position, calls: self.calls });
        self.done
    }

    fn usual_time(&self) -> Option<Duration> {
        self.context.inputs.corpus.test_time(&self.shader)
    }

    /// A hang that is frequent must not take all the time. A new one still gets the longer limit.
    fn patience(&self, target: &Target) -> Duration {
        let (limit, mut signatures) = (target.checks.time_limit, self.knowledge.signatures.iter());
        let knows_hang = self.knowledge.has_old_hang
            || signatures.any(|(it, _)| it.kind == Kind::Hang && target.has_place_of(it));
        match knows_hang.then(|| self.usual_time()).flatten() {
            Some(usual) => limit.min((usual * PATIENCE_AFTER_A_HANG).max(LEAST_PATIENCE)),
            None => limit,
        }
    }

    fn trace(&mut self, test: &Test, target: &Target) -> Result<Trace> {
        self.calls += 1;
        target.trace(&test.variant.module, &test.original.baseline, self.patience(target))
    }

    fn run(&mut self, test: &Test, target: &Target) -> Result<Scored> {
        let verdict = self.trace(test, target)?.verdict;
        self.settle(verdict, test, target)
    }

    /// Whether the base's commands write the same. `None` with no base, or if our own wrote nothing.
    fn is_like_base(&self, test: &Test, target: &Target, own: &Trace) -> Result<Option<bool>> {
        let (Some(base), Some(_)) = (target.on_base(), own.output) else { return Ok(None) };
        let (base, limit) = (base.only_writing(own.commands_run), self.patience(target));
        let theirs = base.trace(&test.variant.module, &test.original.baseline, limit)?;
        Ok(Some(theirs.output == own.output))
    }

    fn settle(&mut self, verdict: Verdict, test: &Test, target: &Target) -> Result<Scored> {
        let route = &target.choice.route;
        let mut failure = match verdict {
            Verdict::Failed(failure) => *failure,
            verdict => return self.without_failure(verdict, route, Some(test)),
        };
        let (Context { inputs, known, .. }, knowledge) = (&*self.context, &*self.knowledge);
        let (budget, patience) = (&Budget::new(self.usual_time(), None), self.patience(target));
        let triage = Triage { inputs, knowledge, known, budget, test, target, patience };
        let (decision, why) = triage.decide(&mut failure)?;
        let (shader, seed, signature) = (&self.shader, self.seed, &failure.signature);
        let fate = if matches!(decision, Decision::Keep { .. }) { "kept" } else { "dropped" };
        log::info!("'{shader}' with seed {seed}: {signature}: {fate}, as {why}");
        let original = test.is_users_shader.then(|| self.shader.clone());
        let event = match decision {
            Decision::Repeat(id) => Event::Repeated {
                id,
                signature: failure.signature,
                original,
                is_drawn: target.choice.is_drawn,
            },
            Decision::Keep { audits, on_base } => Event::Kept {
                details: Box::new(self.details(test, target, &failure, on_base)),
                files: files::basic(&test.original, &test.variant, &failure.log)?,
                audits,
                original,
            },
            Decision::Old => {
                self.old = Some(signature.to_string());
                self.tally(Topic::Old, signature.to_string(), None);
                return Ok(Scored::Old);
            }
            Decision::NotReproduced => {
                let message = match signature.kind {
                    Kind::Hang => "slow, but no hang under the longer time limit".into(),
                    _ => first_line(&signature.to_string()),
                };
                self.tally(Topic::NotReproduced, message, None);
                return Ok(Scored::NoAnswer);
            }
            Decision::NoAnswer(why) => {
                return self.without_failure(Verdict::no_answer(why), route, None);
            }
            Decision::OwnFault(why) => {
                return self.without_failure(Verdict::own_fault(why), route, Some(test));
            }
        };
        self.done.events.push(event);
        Ok(Scored::Failed)
    }

    fn without_failure(
        &mut self,
        verdict: Verdict,
        route: &str,
        test: Option<&Test>,
    ) -> Result<Scored> {
        let (topic, message, scored) = match verdict {
            Verdict::Passed(_) => return Ok(Scored::Passed),
            Verdict::Failed(_) => return Ok(Scored::Failed),
            Verdict::Skipped(limit) => (Topic::Unsupported, limit, Scored::Refused),
            Verdict::NoAnswer { reason, fault } => match fault {
                Fault::Ours => (Topic::OwnFault, reason, Scored::NoAnswer),
                // So the route comes to do without a feature that its helper always gets wrong.
                Fault::Helpers => (Topic::HelpersFault, reason, Scored::Refused),
                Fault::Unknown => (Topic::Inconclusive, reason, Scored::NoAnswer),
            },
        };
        let line = first_line(&message);
        log::info!("'{}' with seed {}: no verdict: {line}", self.shader, self.seed);
        if topic == Topic::OwnFault {
            let files = test.map(|test| files::basic(&test.original, &test.variant, &message));
            self.tally(topic, line, files.transpose()?);
        } else {
            self.tally(
                topic,
                if route.is_empty() { line } else { format!("{route}: {line}") },
                None,
            );
        }
        Ok(scored)
    }

    fn tally(&mut self, topic: Topic, message: String, files: Option<files::Files>) {
        let tally =
            Tally { topic, message, count: 1, shader: self.shader.clone(), seed: self.seed };
        self.done.events.push(Event::Tallied { tally, files });
    }

    fn details(
        &self,
        Test { original, variant, .. }: &Test,
        target: &Target,
        failure: &Failure,
        on_base: Option<OnBase>,
    ) -> Details {
        Details {
            signature: failure.signature.clone(),
            signature_of_pass: None,
            on_base,
            opinion: failure.opinion.clone(),
            shader: self.shader.clone(),
            seed: self.seed,
            choice: target.choice.clone(),
            checks: target.checks.clone(),
            judge: failure.judge(&target.checks),
            versions: self.context.versions.clone(),
            shrinking: Shrinking::Unshrunk,
            steps: variant.sequence.transformation.len(),
            bytes: variant.module.len(),
            kinds: Default::default(),
            reproduction: reproduction(target, original, &variant.module, failure),
            frequency: None,
            reduced: None,
            scale: Scale::Full,
            cause: None,
            trigger: String::new(),
            is_finished: false,
        }
    }
}
