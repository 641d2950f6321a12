//! Testing the samples of a folder again, on a build that may have changed.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use anyhow::{Result, bail, ensure};

use super::config::Retested;
use super::findings::files::{self, Files, REDUCED, VARIANT};
use super::findings::{Frequency, Known, Novelty, Retest, Sample, Status};
use super::report::Conclusion;
use super::store::Store;
use super::toolchain::{Failure, Kind, Toolchain, Verdict};
use super::triage::{Budget, Case, Explanation, KnownCause, Standard, explain, isolate};
use crate::parallel::map_in_parallel;

/// For the id of each sample that got no verdict, the reason.
type Doubts = BTreeMap<String, String>;

/// Retests each run that has samples, on the toolchain that `toolchain_for` makes of its stored one.
pub(crate) fn retest(
    store: &mut Store,
    known: &Known,
    jobs: NonZeroUsize,
    mut toolchain_for: impl FnMut(&Toolchain) -> Result<Toolchain>,
) -> Result<Vec<Retested>> {
    let mut doubts = Doubts::new();
    for index in 0..store.runs.len() {
        if store.runs[index].samples.iter().any(|sample| !sample.lacks_files) {
            let toolchain = toolchain_for(&store.runs[index].toolchain)?;
            doubts.extend(retest_run(store, index, &toolchain, &toolchain.versions()?, jobs)?);
        }
    }
    Ok(outcomes(store, &doubts, known))
}

pub(crate) fn conclude(outcomes: &[Retested]) -> Conclusion {
    let unmuted = || outcomes.iter().filter(|finding| !finding.is_muted);
    let fails = |it: &Retested| it.outcome.as_ref().is_ok_and(|it| it.status != Status::Fixed);
    let doubt =
        |it: &Retested| Some(format!("no verdict on {}: {}", it.name, it.outcome.as_ref().err()?));
    let mut doubts = Vec::from_iter(unmuted().filter_map(doubt));
    if doubts.is_empty() && outcomes.iter().all(|finding| finding.outcome.is_err()) {
        doubts.push("no finding could be run, so nothing was tested".to_owned());
    }
    Conclusion { has_finding: unmuted().any(fails), doubts }
}

/// A finding is fixed only if each of its samples has passed.
pub(super) fn outcomes(store: &Store, doubts: &Doubts, known: &Known) -> Vec<Retested> {
    let mut all = Vec::new();
    for finding in store.findings().into_iter().filter(|it| it.novelty() == Novelty::New) {
        let samples = || finding.samples.iter().filter(|sample| !sample.lacks_files);
        let doubt = samples().find_map(|sample| doubts.get(&sample.id));
        let answered = samples().filter(|sample| !doubts.contains_key(&sample.id));
        let worst = answered.filter_map(|it| it.retest.clone()).min_by_key(|it| it.status);
        let outcome = worst.filter(|retest| retest.status != Status::Fixed || doubt.is_none());
        all.push(Retested {
            name: finding.name.to_owned(),
            is_muted: finding.is_muted(known),
            outcome: outcome
                .ok_or_else(|| doubt.map_or("its files are missing".into(), String::clone)),
            title: finding.title.clone(),
        });
    }
    all
}

/// A sample that gets no verdict stays as it was.
pub(super) fn retest_run(
    store: &mut Store,
    index: usize,
    toolchain: &Toolchain,
    versions: &[String],
    jobs: NonZeroUsize,
) -> Result<Doubts> {
    let samples = &store.runs[index].samples;
    let outcomes = map_in_parallel(samples, jobs, |sample| {
        ensure!(!sample.is_damaged && !sample.lacks_files, "its files are damaged");
        let others = samples.iter().filter(|other| other.name != sample.name);
        let others = Vec::from_iter(others.filter_map(|other| KnownCause::of(other, true)));
        retest_sample(sample, &store.files_of(sample)?, toolchain, &others)
    })?;

    let (mut doubts, target) = (Doubts::new(), toolchain.description());
    for (position, outcome) in outcomes.into_iter().enumerate() {
        match outcome {
            Ok((status, detail)) => {
                let retest =
                    Retest { status, detail, target: target.clone(), versions: versions.to_vec() };
                let retest = Retest { target: toolchain.secrets().hide(&retest.target), ..retest };
                let run = store.run_mut(index);
                (run.samples[position].retest, run.retested_build) = (Some(retest), None);
            }
            Err(reason) => {
                doubts
                    .insert(store.runs[index].samples[position].id.clone(), format!("{reason:#}"));
            }
        }
    }
    Ok(doubts)
}

/// A fix may cure the reduced module and leave the variant, so both are tested. The error is why
/// there is no verdict.
fn retest_sample(
    Sample { details, .. }: &Sample,
    files: &Files,
    toolchain: &Toolchain,
    other_causes: &[KnownCause],
) -> Result<(Status, String)> {
    // Whether a bug is still there does not depend on the base.
    let toolchain = &Toolchain { base: None, ..details.under_stored_checks(toolchain) };
    let signature = &details.signature;
    let target = toolchain.repeating(&details.choice)?;
    ensure!(target.has_place_of(signature), "the target lacks the stage in which it failed");
    let original = files::original(&details.shader, files, toolchain)?;
    let budget = Budget::new(None, None);
    let mut tests = vec![(VARIANT, Case::new(&target, &original, signature, &budget))];
    if details.reduced.as_ref().is_some_and(|reduced| reduced.obstacle.is_none()) {
        let case = tests[0].1.on(&target.at_scale(details.scale), signature);
        tests.insert(0, (REDUCED.module, case.held_to(Standard::Itself)));
    }
    // A hang that is new must outlast the longer time limit.
    let checks = &target.checks;
    let limit =
        if signature.kind == Kind::Hang { checks.time_limit } else { checks.confirming_limit() };

    let (mut other_way, mut doubt) = (None, None);
    for (index, (name, case)) in tests.into_iter().enumerate() {
        let own = Case { target: case.whole.clone(), ..case.clone() }.own_baseline(&files[name])?;
        // A large variant may also hold a bug that is another finding's to answer for.
        let is_anothers = |failure: &Failure| -> Result<bool> {
            let case = case.on(&case.whole, &failure.signature);
            let explanation =
                explain(&isolate(&case, &files[name], failure)?, &[].into(), other_causes)?;
            Ok(matches!(explanation, Explanation::By(_)))
        };
        for _ in 0..Frequency::tries(details.frequency) {
            match case.whole.test(
                &files[name],
                own.as_ref().unwrap_or(&original.baseline),
                limit,
            )? {
                Verdict::Passed(judges) if details.judge.is_none_or(|it| judges.contains(&it)) => {}
                Verdict::Failed(failure) if index > 0 && is_anothers(&failure)? => {}
                Verdict::Failed(failure) if signature.covers(&failure.signature) => {
                    let detail =
                        if index > 0 { format!("only {name} does") } else { String::new() };
                    return Ok((Status::StillFails, detail));
                }
                Verdict::Failed(it)
                    if it.signature.kind == Kind::Rejection
                        && target.fails_on_anything(&it.signature)? =>
                {
                    bail!("the target rejects even an empty shader: {}", it.signature.text)
                }
                Verdict::Failed(it) => {
                    _ = other_way.get_or_insert(format!("{name}: {}", it.signature))
                }
                Verdict::Passed(_) => {
                    doubt = Some(format!("{name} did not get the check that it failed"))
                }
                Verdict::Skipped(limit) => doubt = Some(format!("{name} is refused: {limit}")),
                Verdict::NoAnswer { reason, .. } => doubt = Some(format!("{name}: {reason}")),
            }
        }
    }
    match (other_way, doubt) {
        (Some(detail), _) => Ok((Status::FailsInAnotherWay, detail)),
        (None, Some(doubt)) => bail!("{doubt}"),
        (None, None) => Ok((Status::Fixed, String::new())),
    }
}
