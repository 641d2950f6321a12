//! What a worker does with a test: make it, run it on each route, and tell the store what came of it.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use super::findings::files;
use super::findings::{Details, Known, Shrinking};
use super::inputs::{Input, Inputs, Restraint, Test};
use super::minimize::reproduction;
use super::store::{Event, Scored, Tally, Topic};
use super::toolchain::{Failure, Kind, Lane, Scale, Target, Verdict};
use super::triage::{Budget, Decision, Knowledge, Triage};
use crate::ir::Module;
use crate::semantics::Operation;
use crate::semantics::features::{Features, features_of, operation_named};
use crate::system::text::digest;
use crate::system::text::logs::first_line;

/// Once a hang has been found, a test gets this many times as long as its original took.
const PATIENCE_AFTER_A_HANG: u32 = 50;
const LEAST_PATIENCE: Duration = Duration::from_secs(1);
/// A bug that spoils this share of all tests is avoided in half of the programs.
const TOLERABLE_SHARE: f64 = 0.002;
/// Some programs must still have the operation, as it may have another bug.
const GREATEST_CHANCE: f64 = 0.95;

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

/// Runs the test with this number. `lacking` has the features to keep from each route.
pub(super) fn search(
    context: &Context,
    knowledge: &Knowledge,
    (position, number, seed): (u64, u64, u32),
    lacking: &[Features],
) -> Result<Vec<Event>> {
    let (input, routes) = (context.inputs.for_number(number), &context.inputs.toolchain.routes);
    let draw = |purpose: &str, lanes: &[Lane]| {
        lanes[digest(format!("{purpose} {number}")) as usize % lanes.len()]
    };
    // The routes take turns at having a module made to suit them. All that can take it get it.
    let turn = draw("turn", input.lanes()).route;
    let restraint = Restraint {
        lacking: lacking[turn].clone(),
        avoided: avoided(knowledge, position, seed),
        is_for_wgsl: routes[turn].is_for_wgsl,
    };
    let mut tester = Tester::new(context, knowledge, input.name(), seed);
    match input.make(seed, &restraint) {
        Ok(test) => {
            let features = features_of(&Module::from_bytes(&test.variant.module)?);
            for lane in input.lanes().chunk_by(|a, b| a.route == b.route).map(|it| draw("lane", it))
            {
                let scored = match lacking[lane.route].is_disjoint(&features) {
                    true => tester.run(&test, lane)?,
                    false => Scored::Spared,
                };
                let (route, features) = (routes[lane.route].label.clone(), features.clone());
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
        Ok(test) => tester.run(&test, lane)?,
        Err(verdict) => tester.without_failure(verdict, "", None)?,
    };
    Ok(tester.events)
}

/// The more often a bug has come again, the likelier a program is to lack one of the operations that
/// it needs. The others stay, as they may meet in new ways.
fn avoided(knowledge: &Knowledge, tests: u64, seed: u32) -> Vec<Operation> {
    let tolerable = 1.0 + TOLERABLE_SHARE * tests as f64;
    let mut all = Vec::new();
    for known in knowledge.causes.iter().filter(|known| known.hits > 1) {
        let operations = |(name, traits): (_, &Features)| {
            let operations = traits.iter().filter_map(|name| operation_named(name));
            let operations = Vec::from_iter(operations.filter(|it| it.is_computed()));
            (!operations.is_empty()).then_some((name, operations))
        };
        let parts = BTreeMap::from_iter(known.cause.trigger.iter().filter_map(operations));
        let repeats = (known.hits - 1) as f64;
        let chance = (repeats / (repeats + tolerable)).min(GREATEST_CHANCE);
        let draw = digest(format!("{seed} {:?}", parts.keys()));
        if f64::from(draw) < chance * f64::from(u32::MAX) {
            all.extend(
                parts.values().nth(draw as usize % parts.len().max(1)).into_iter().flatten(),
            );
        }
    }
    all
}

impl<'a> Tester<'a> {
    fn new(context: &'a Context, knowledge: &'a Knowledge, shader: &'a str, seed: u32) -> Self {
        Self { context, knowledge, shader, seed, events: Vec::new(), calls: 0 }
    }

    fn run(&mut self, test: &Test, lane: Lane) -> Result<Scored> {
        let Context { inputs, known, .. } = self.context;
        let target = &inputs.toolchain.on(lane, self.seed);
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
            Decision::Repeat(id) => Event::Repeated { id, signature: failure.signature, original },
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

#[cfg(test)]
mod tests {
    use spirv::GlslStd450Op;

    use super::*;
    use crate::campaign::findings::Cause;
    use crate::campaign::triage::KnownCause;
    use crate::ir::Op;

    #[test]
    fn a_frequent_bug_loses_one_part_of_its_trigger_in_most_programs() {
        let counts = |hits| {
            let part =
                |names: &[&str]| (names[0].into(), names.iter().map(|&it| it.into()).collect());
            let trigger = [part(&["SMin", "SClamp"]), part(&["OpIAdd"]), part(&["Unroll"])].into();
            let (id, cause) = (String::new(), Cause { trigger, ..Cause::default() });
            let known = KnownCause { id, cause, hits, audits: 0, wasted_calls: 0, is_open: true };
            let knowledge = Knowledge { causes: vec![known], ..Knowledge::default() };
            let all = Vec::from_iter((0..1000).map(|seed| avoided(&knowledge, 1000, seed)));
            [Operation::Glsl(GlslStd450Op::SClamp), Operation::Core(Op::IAdd)]
                .map(|operation| all.iter().filter(|avoided| avoided.contains(&operation)).count())
        };
        let [frequent, rare] = [500, 2].map(counts);
        assert!(frequent.iter().all(|count| (400..550).contains(count)), "{frequent:?}");
        assert!(frequent[0] + frequent[1] < 1000 && rare[0] + rare[1] < 350, "{rare:?}");
        assert_eq!(counts(1), [0, 0]);
    }
}
