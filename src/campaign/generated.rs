//! Generated programs as originals: each is tested as it is, and now and then after fuzzing.

use std::collections::BTreeSet;

use anyhow::Result;

use super::confirming::Case;
use super::digest::digest;
use super::finding::{Attempt, without_panic};
use super::leads::{Lead, Leads};
use super::operations;
use super::originals::Original;
use super::sample::{Key, Origin, Sample};
use super::signature::{Kind, Signature};
use super::state::{Bucket, Topic};
use super::steering;
use super::target::{Baseline, Doubt, Failure, Verdict};
use super::triage::Hit;
use crate::{GenerateOptions, Shader, generate};

pub(super) const NAME: &str = "generated";

/// Of this many tests, so many are variants of the campaign's shaders, and so many of a program.
const TESTS: u32 = 16;
const VARIANTS_OF_SHADERS: u32 = 2;
const VARIANTS_OF_PROGRAMS: u32 = 1;

const MOST_WAITING_LEADS: usize = 8;
/// Bounds the state. From here on, only an operation that is new gives a lead.
const MOST_LEADS: usize = 500;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subject {
    Shader,
    Program { is_fuzzed: bool },
}

/// By a digest, so that every shard gets some of each.
pub(super) fn subject(number: u64) -> Subject {
    match (digest(number.to_le_bytes()) % TESTS).checked_sub(VARIANTS_OF_SHADERS) {
        None => Subject::Shader,
        Some(rest) => Subject::Program { is_fuzzed: rest < VARIANTS_OF_PROGRAMS },
    }
}

pub(super) fn test_program(attempt: &Attempt, is_fuzzed: bool) -> Result<()> {
    let Attempt { search, ledger, seed, .. } = *attempt;
    let mut options = GenerateOptions::default();
    if search.is_steering() {
        options.avoided = steering::avoided(&ledger.lock().run, seed);
    }
    let lanes = search.target.lanes();
    attempt.restraint(&lanes).shape_program(&mut options);
    let shader = match without_panic(|| Shader::load(&generate(seed, &options)?)) {
        Ok(shader) => shader,
        Err(error) => return attempt.own_fault(&format!("{error:#}"), None),
    };
    let original = &match as_original(attempt, shader) {
        Ok(original) => original,
        Err(reason) => return attempt.tally(Topic::Inconclusive, &format!("{reason:#}")),
    };
    let program = &original.as_variant();
    match &original.baseline.doubt {
        Some(Doubt::Undefined(reason)) if search.target.has_standard_scene() => {
            return attempt.own_fault(reason, Some((original, program)));
        }
        Some(doubt) if !original.baseline.is_only_compiled => {
            return attempt.tally(Topic::Inconclusive, doubt.reason());
        }
        _ => {}
    }

    let mut passed = Vec::new();
    attempt.on_each_route(&program.module, &lanes, |attempt, lane| {
        match attempt.verdict(original, program)? {
            Verdict::Passed if is_fuzzed => passed.push(lane),
            Verdict::Failed(failure) if failure.signature.kind == Kind::Rejection => {
                attempt.tally(Topic::RejectedProgram, &failure.signature.text)?;
            }
            Verdict::Failed(failure) if failure.signature.reads_as(&Signature::wrong_result()) => {
                follow_leads(attempt, original, &failure)?;
            }
            verdict => attempt.conclude(original, program, verdict)?,
        }
        Ok(())
    })?;
    if passed.is_empty() { Ok(()) } else { attempt.test_variant(original, &passed) }
}

/// `spirv-val` sees a program only if it fails, like a variant.
fn as_original(attempt: &Attempt, mut shader: Shader) -> Result<Original> {
    let baseline = attempt.search.target.baseline_of_exact(shader.module())?;
    let facts = baseline.inputs.as_ref().map(|inputs| inputs.facts().clone()).unwrap_or_default();
    shader.add_facts(&facts);
    Ok(Original { name: NAME.to_owned(), shader, facts, baseline })
}

fn follow_leads(attempt: &Attempt, program: &Original, failure: &Failure) -> Result<()> {
    let Attempt { search, ledger, target, test_number, seed, .. } = *attempt;
    let leads = match (&program.baseline, &failure.computed) {
        (Baseline { inputs: Some(inputs), right: Some(right), .. }, Some(found)) => {
            Some(Leads::new(program.shader.module(), inputs, right, found))
        }
        _ => None,
    };
    let Some(leads) = leads.filter(|leads| !leads.leads.is_empty()) else {
        return attempt.triage(program, &program.as_variant(), failure);
    };
    let signature = &failure.signature;
    let is_muted = search.known.mutes(&signature.to_string());
    let mut credited = BTreeSet::new();
    for (index, lead) in (0..).zip(&leads.leads) {
        let mut entries = ledger.lock();
        let Some(bucket) = entries.run.bucket_mut(signature) else { break };
        let key = (Origin::Lead(index), test_number);
        // An interrupted run tests a program again if it had not been through all its leads.
        let is_kept = bucket.samples.iter().any(|sample| sample.key() == key);
        if is_kept
            || is_muted && !bucket.samples.is_empty()
            || !is_worth_following(lead, bucket, attempt, &mut credited)
        {
            continue;
        }
        drop(entries);
        for slice in leads.slices(lead) {
            let original = &Shader::load(&slice).and_then(|shader| as_original(attempt, shader));
            let Ok(original) = original else { continue };
            let case = Case::new(target, original, signature);
            let Some(failure) = &case.confirm(&slice)? else { continue };
            let variant = &original.as_variant();
            if !attempt.is_valid(original, variant)? {
                return Ok(());
            }
            let hit = Hit { target, key, seed, original, variant, failure };
            hit.keep(search, &mut ledger.lock(), Some(lead.suspect.clone()))?;
            break;
        }
    }

    // Slicing may lose a failure, but that must not make a campaign green.
    let has_sample = |bucket: &Bucket| bucket.samples.iter().any(Sample::is_current);
    if !ledger.lock().run.bucket(signature).is_some_and(has_sample) {
        return attempt.triage(program, &program.as_variant(), failure);
    }
    attempt.count_hit(&mut ledger.lock(), Some(signature));
    Ok(())
}

/// If a known cause explains the lead, that gets the credit, once for a program.
fn is_worth_following(
    lead: &Lead,
    bucket: &mut Bucket,
    attempt: &Attempt,
    credited: &mut BTreeSet<Key>,
) -> bool {
    let explains = |sample: &Sample| {
        let needed = sample.cause().map(|cause| &cause.operations);
        sample.is_current()
            && needed
                .is_some_and(|needed| operations::explain(needed, &lead.unproven, &lead.pattern))
    };
    if let Some(sample) = bucket.samples.iter_mut().find(|sample| explains(sample)) {
        sample.repeats = sample.repeats.saturating_add(credited.insert(sample.key()).into());
        return false;
    }
    let current = || bucket.samples.iter().filter(|sample| sample.is_current());
    let alike = || current().filter(|sample| sample.suspect.as_ref() == Some(&lead.suspect));
    let tries = alike().count() as u32;
    if current().count() >= MOST_LEADS || tries == 0 && !attempt.search.is_steering() {
        return tries == 0;
    }
    let is_waiting = |sample: &&Sample| sample.reduction.is_none();
    let has_room = current().filter(is_waiting).count() < MOST_WAITING_LEADS;
    // Each lead of this operation that failed to explain the next one halves the chance of another.
    let is_drawn = digest(attempt.number.to_be_bytes()).trailing_zeros() >= tries.saturating_sub(1);
    !attempt.search.is_steering()
        || has_room && is_drawn && !alike().any(|sample| is_waiting(&sample))
}
