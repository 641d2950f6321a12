//! Testing the samples of a folder again, on a target that may have changed.

use std::num::NonZeroUsize;

use anyhow::{Context as _, Result, bail};

use super::confirming::{Case, Standard};
use super::evidence::{REDUCED, VARIANT};
use super::folder::Folder;
use super::groups;
use super::known::Known;
use super::originals::Original;
use super::sample::{Frequency, Retest, Sample, Status};
use super::signature::{Kind, Signature};
use super::state::Run;
use super::target::{Target, Verdict};
use crate::parallel::for_each_in_parallel;

/// How a finding fared.
pub(crate) struct Retested {
    pub name: String,
    pub title: String,
    pub is_muted: bool,
    pub retest: Retest,
}

/// Retests each run that has samples. `target_for` gets its stored target and the description of that.
pub(crate) fn retest(
    folder: &mut Folder,
    known: &Known,
    jobs: NonZeroUsize,
    mut target_for: impl FnMut(Option<&Target>, &str) -> Result<Target>,
) -> Result<Vec<Retested>> {
    let mut runs = folder.state.runs.clone();
    for run in runs.iter_mut().filter(|run| run.samples_with_files().next().is_some()) {
        let target = target_for(run.target.as_ref(), &run.plan.target)?;
        retest_run(folder, run, &target, &target.versions()?, jobs)?;
    }
    folder.state.runs = runs;
    Ok(outcomes(&folder.state.runs, known))
}

pub(super) fn outcomes(runs: &[Run], known: &Known) -> Vec<Retested> {
    let outcome = |group: groups::Group| {
        let retest = group.shown().sample.retest.clone()?;
        let is_muted = group.is_muted(known);
        Some(Retested { name: group.name(), title: group.title(), is_muted, retest })
    };
    groups::group(runs).into_iter().filter_map(outcome).collect()
}

pub(super) fn retest_run(
    folder: &Folder,
    run: &mut Run,
    target: &Target,
    versions: &[String],
    jobs: NonZeroUsize,
) -> Result<()> {
    let mut jobs_to_do = Vec::new();
    for bucket in &mut run.buckets {
        let has_shrunk_sample = bucket.samples.iter().any(Sample::is_shrunk);
        let signature = &bucket.signature;
        let samples = bucket.samples.iter_mut().filter(|sample| !sample.lacks_files);
        jobs_to_do.extend(samples.map(|sample| (signature, has_shrunk_sample, sample)));
    }
    for_each_in_parallel(
        jobs_to_do.into_iter(),
        jobs,
        |(signature, has_shrunk_sample, sample)| {
            let (mut status, detail) = retest_sample(folder, target, signature, sample)
                .with_context(|| {
                    format!("cannot test the sample '{}' again", sample.folder_name())
                })?;
            // A variant with hundreds of steps may hold any other bug.
            if status == Status::FailsInAnotherWay && !sample.is_shrunk() && has_shrunk_sample {
                status = Status::Fixed;
            }
            let (target, versions) = (target.description(), versions.to_vec());
            sample.retest = Some(Retest { status, detail, target, versions });
            Ok(())
        },
    )?;
    run.build = Some(target.build(versions)?);
    run.retests = run.retests.saturating_add(1);
    Ok(())
}

/// A fix may cure the reduced module and leave the variant, so both are tested.
fn retest_sample(
    folder: &Folder,
    target: &Target,
    signature: &Signature,
    sample: &Sample,
) -> Result<(Status, String)> {
    let files = folder.load(sample)?;
    let original = Original::stored(&sample.shader, &files, target)?;
    let target = &target.repeating(sample.choice.as_ref())?;
    let of_variant = Case::new(target, &original, signature);
    let mut tests = vec![(VARIANT, of_variant)];
    let of_reduced = sample.true_reduction().map(|reduction| target.at_scale(reduction.scale));
    if let Some(target) = of_reduced.as_ref().filter(|_| files.contains_key(REDUCED.module)) {
        tests
            .insert(0, (REDUCED.module, Case { target, standard: Standard::Itself, ..of_variant }));
    }
    let mut outcome = (Status::Fixed, String::new());
    for (index, (name, case)) in tests.into_iter().enumerate() {
        for _ in 0..Frequency::tries(sample.frequency) {
            match verdict(&case, &files[name])? {
                Verdict::Passed => {}
                Verdict::Failed(failure) if signature.covers(&failure.signature) => {
                    let detail =
                        if index > 0 { format!("only {name} does") } else { String::new() };
                    return Ok((Status::StillFails, detail));
                }
                _ if outcome.0 == Status::FailsInAnotherWay => {}
                Verdict::Failed(other) => {
                    outcome = (Status::FailsInAnotherWay, format!("{name}: {}", other.signature));
                }
                Verdict::Unsupported(reason) => outcome.1 = format!("it is refused: {reason}"),
                Verdict::Inconclusive(reason) | Verdict::Unsound(reason) => {
                    bail!("there is no verdict on {name}: {reason}")
                }
            }
        }
    }
    Ok(outcome)
}

/// A hang that is new must outlast the longer time limit.
fn verdict(case: &Case, module: &[u8]) -> Result<Verdict> {
    let is_hang = case.signature.kind == Kind::Hang;
    case.verdict(
        module,
        if is_hang { case.target.time_limit } else { case.target.confirming_limit() },
    )
}
