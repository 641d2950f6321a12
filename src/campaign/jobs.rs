//! What a worker does with a test: make it, run it on each route, and tell the store what came of it.

use std::time::Duration;

use anyhow::Result;

use super::avoidance::avoided;
use super::findings::files;
use super::findings::{Details, Known, Shrinking};
use super::inputs::{Avoided, Input, Inputs, Restraint, Test};
use super::minimize::reproduction;
use super::store::{Event, Scored, Tally, Topic};
use super::toolchain::{Failure, Kind, Lane, Scale, Target, Verdict};
use super::triage::{Budget, Decision, Knowledge, Triage};
use crate::ir::Module;
use crate::semantics::features::{Features, features_of};
use crate::semantics::named_features::BY_CONSENT;
use crate::system::text::digest;
use crate::system::text::logs::first_line;

/// Once a hang has been found, a test gets this many times as long as its original took.
const PATIENCE_AFTER_A_HANG: u32 = 50;
const LEAST_PATIENCE: Duration = Duration::from_secs(1);

/// What all workers share.
pub(super) struct Context {
    pub inputs: Inputs,
    pub known: std::sync::Arc<Known>,
    pub versions: Vec<String>,
}

/// One test on its way. Its events are applied together, so a resumed run counts it once.
pub(super) struct Tester<'a> {
    context: &'a Context,
    knowledge: &'a Knowledge,
    shader: &'a str,
    seed: u32,
    events: Vec<Event>,
    calls: u64,
}

/// What the run has shown of a route so far.
pub(super) struct Experience {
    /// These features are kept from it.
    pub lacking: Features,
    /// Until a test has counted, it sits out none, so that even a short campaign tests every route.
    pub is_tested: bool,
}

/// Runs the test with this number. There is an experience for each route.
pub(super) fn search(
    context: &Context,
    knowledge: &Knowledge,
    (position, number, seed): (u64, u64, u32),
    experience: &[Experience],
) -> Result<Vec<Event>> {
    let (input, routes) = (context.inputs.for_number(number), &context.inputs.toolchain.routes);
    let draw = |purpose: &str, lanes: &[Lane]| {
        lanes[digest(format!("{purpose} {number}")) as usize % lanes.len()]
    };
    // The routes take turns at having a module made to suit them. All that can take it get it.
    let turn = draw("turn", input.lanes()).route;
    let unasked =
        BY_CONSENT.map(str::to_owned).into_iter().filter(|it| !routes[turn].accepts.contains(it));
    let restraint = Restraint {
        lacking: (&experience[turn].lacking | &context.inputs.beyond_validator)
            .into_iter()
            .chain(unasked)
            .collect(),
        avoided: avoided(knowledge, position, seed),
        is_for_wgsl: routes[turn].is_for_wgsl,
    };
    let mut tester = Tester::new(context, knowledge, input.name(), seed);
    match input.make(seed, &restraint) {
        Ok(test) => {
            let features = features_of(&Module::from_bytes(&test.variant.module)?);
            for lane in input.lanes().chunk_by(|a, b| a.route == b.route).map(|it| draw("lane", it))
            {
                let (route, known) = (&routes[lane.route], &experience[lane.route]);
                if lane.route != turn
                    && known.is_tested
                    && digest(format!("share {number} {}", route.label)) % 100 < route.sits_out
                {
                    continue;
                }
                let mut added = routes[turn].accepts.intersection(&features);
                let takes_it = known.lacking.is_disjoint(&features)
                    && added.all(|it| route.accepts.contains(it));
                let scored = match takes_it {
                    true => tester.run(&test, lane, &restraint.avoided)?,
                    false => Scored::Spared,
                };
                let (route, features) = (route.label.clone(), features.clone());
                tester.events.push(Event::Scored { route, features, scored });
            }
        }
        Err(verdict) => _ = tester.without_failure(verdict, "", None)?,
    }
    tester.events.push(Event::Tested { position, calls: tester.calls });
    Ok(tester.events)
}

/// Runs one of the user's shaders as it is.
pub(super) fn original(
    context: &Context,
    knowledge: &Knowledge,
    index: usize,
    lane: Lane,
) -> Result<Vec<Event>> {
    let input = context.inputs.shader(index);
    let mut tester = Tester::new(context, knowledge, input.name(), 0);
    match input.make(0, &Restraint::default()) {
        Ok(test) => tester.run(&test, lane, &Avoided::default())?,
        Err(verdict) => tester.without_failure(verdict, "", None)?,
    };
    Ok(tester.events)
}

impl<'a> Tester<'a> {
    fn new(context: &'a Context, knowledge: &'a Knowledge, shader: &'a str, seed: u32) -> Self {
        Self { context, knowledge, shader, seed, events: Vec::new(), calls: 0 }
    }

    fn run(&mut self, test: &Test, lane: Lane, avoided: &Avoided) -> Result<Scored> {
        let Context { inputs, known, .. } = self.context;
        let target = &inputs.toolchain.on_without(lane, self.seed, &avoided.flags);
        let (route, usual_time) = (&target.choice.route, || inputs.corpus.test_time(self.shader));
        // A hang that is frequent must not take all the time. A new one still gets the longer limit.
        let mut limit = target.checks.time_limit;
        if self
            .knowledge
            .signatures
            .iter()
            .any(|(it, _)| it.kind == Kind::Hang && target.has_place_of(it))
            && let Some(usual) = usual_time()
        {
            limit = limit.min((usual * PATIENCE_AFTER_A_HANG).max(LEAST_PATIENCE));
        }
        self.calls += 1;
        let mut failure = match target.test(&test.variant.module, &test.original.baseline, limit)? {
            Verdict::Failed(failure) => *failure,
            verdict => return self.without_failure(verdict, route, Some(test)),
        };

        let budget = &Budget::new(usual_time(), None);
        let triage = Triage { inputs, knowledge: self.knowledge, known, budget, test, target };
        let (decision, why) = triage.decide(&mut failure)?;
        let (Self { shader, seed, .. }, signature) = (&self, &failure.signature);
        let fate = if matches!(decision, Decision::Keep { .. }) { "kept" } else { "dropped" };
        log::info!("'{shader}' with seed {seed}: {signature}: {fate}, as {why}");
        let original = test.is_users_shader.then(|| self.shader.to_owned());
        let event = match decision {
            Decision::Repeat(id) => Event::Repeated {
                id,
                signature: failure.signature,
                original,
                is_drawn: target.choice.is_drawn,
            },
            Decision::Keep { audits } => {
                let files = files::basic(&test.original, &test.variant, &failure.log)?;
                Event::Kept {
                    details: Box::new(self.details(test, target, &failure)),
                    files,
                    audits,
                    original,
                }
            }
            Decision::NotReproduced => {
                let is_slow = signature.kind == Kind::Hang;
                let message = if is_slow {
                    "slow, but no hang under the longer time limit".into()
                } else {
                    signature.to_string()
                };
                self.tally(Topic::NotReproduced, "", &message, None);
                return Ok(Scored::NoAnswer);
            }
            Decision::NoAnswer(why) => {
                return self.without_failure(Verdict::no_answer(why), route, None);
            }
            Decision::OwnFault(why) => {
                return self.without_failure(Verdict::own_fault(why), route, Some(test));
            }
        };
        self.events.push(event);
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
            Verdict::NoAnswer { reason, is_own_fault: true } => {
                (Topic::OwnFault, reason, Scored::NoAnswer)
            }
            Verdict::NoAnswer { reason, .. } => (Topic::Inconclusive, reason, Scored::NoAnswer),
        };
        log::info!(
            "'{}' with seed {}: no verdict: {}",
            self.shader,
            self.seed,
            first_line(&message)
        );
        if topic == Topic::OwnFault {
            let files = test.map(|test| files::basic(&test.original, &test.variant, &message));
            self.tally(topic, "", &message, files.transpose()?);
        } else {
            self.tally(topic, route, &message, None);
        }
        Ok(scored)
    }

    fn tally(&mut self, topic: Topic, route: &str, message: &str, files: Option<files::Files>) {
        let message = if route.is_empty() {
            first_line(message)
        } else {
            format!("{route}: {}", first_line(message))
        };
        let tally =
            Tally { topic, message, count: 1, shader: self.shader.to_owned(), seed: self.seed };
        self.events.push(Event::Tallied { tally, files });
    }

    fn details(
        &self,
        Test { original, variant, .. }: &Test,
        target: &Target,
        failure: &Failure,
    ) -> Details {
        Details {
            signature: failure.signature.clone(),
            signature_of_pass: None,
            shader: self.shader.to_owned(),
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
