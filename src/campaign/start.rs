//! Starting a campaign, or taking up the one that a folder holds.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::config::{Config, Notice};
use super::corpus::{AnotherCampaign, Corpus, Reader, Selection};
use super::findings::{Known, Sample};
use super::inputs::{Fuzzing, Inputs, Spare, beyond_validator};
use super::jobs::Context;
use super::report::{Report, Scope, publish};
use super::retest;
use super::schedule::Schedule;
use super::store::{Plan, Positions, Run, Store, Topic, trust};
use super::toolchain::{Baseline, Lane, Toolchain, Verdict, empty_shader};
use super::workers::Loop;

/// An error comes before anything is tested. Any later one is in the report, as the run's trouble.
pub(crate) fn run(
    store: &mut Store,
    mut config: Config,
    known: &Arc<Known>,
    notify: &(dyn Fn(Notice) + Sync),
) -> Result<Report> {
    let unknown = Vec::from_iter(config.toolchain.drop_unknown_flags()?);
    if !unknown.is_empty() {
        notify(Notice::Warning(&format!(
            "this build rejects, so no test has: {}",
            unknown.join(", ")
        )));
    }
    let Config { toolchain, limits, .. } = &config;
    let versions = toolchain.versions()?;
    let build = toolchain.build(&versions)?;
    let (plan, inputs) = prepare(store, &config, build, notify)?;
    if let Err(error) = trust::grant(toolchain) {
        notify(Notice::Warning(&format!("`retest` will need --trust: {error:#}")));
    }

    if !store.runs.first().is_some_and(Run::has_begun) {
        store.runs = vec![Run::new(plan.clone(), toolchain.clone())];
    }
    if store.runs[0].retested_build != Some(build) {
        let doubts = retest::retest_run(store, 0, toolchain, &versions, limits.jobs)?;
        retest::outcomes(store, &doubts, known).iter().for_each(|it| notify(Notice::Retested(it)));
    }
    let has_finding = store.findings().iter().any(|it| it.is_open(known) && !it.shown().is_damaged);
    let run = store.run_mut(0);
    (run.plan, run.toolchain, run.versions) = (plan, toolchain.clone(), versions.clone());
    begin(run, &config, &inputs.corpus, build, has_finding);
    let failing = unrecorded_failures(run, &inputs.corpus);
    publish(store, known, Scope::Shard)?;

    let can_search = !inputs.is_empty();
    let validates_folders = toolchain.writes_modules()
        && toolchain.checks.validator.as_ref().is_some_and(|it| it.takes_folders(&empty_shader()));
    let context = Context { inputs, known: known.clone(), versions, validates_folders };
    let outcome =
        Loop::new(store, context, Schedule::new(*limits, failing, can_search), notify).run(*limits);
    let outcome = outcome.and_then(|()| {
        ensure!(can_search, "every original was set aside, so nothing was tested");
        Ok(())
    });
    // What was found before an error is still worth saving.
    store.run_mut(0).trouble = outcome.err().map(|error| format!("{error:#}"));
    publish(store, known, Scope::Shard)
}

fn prepare(
    store: &Store,
    config: &Config,
    build: u32,
    notify: &(dyn Fn(Notice) + Sync),
) -> Result<(Plan, Inputs)> {
    let begun = match &store.runs[..] {
        [] => None,
        [run] => run.has_begun().then_some(&run.plan),
        _ => bail!(AnotherCampaign("it was merged from several".to_owned())),
    };
    let (toolchain, state) = (&config.toolchain, &store.state_folder());
    let on_warning = &|warning: &str| notify(Notice::Warning(warning));
    let reader = Reader {
        state,
        settings: &toolchain.checks.settings,
        jobs: config.limits.jobs,
        on_warning,
    };
    let selection = match &config.shaders {
        Some(tree) => tree.select(&reader, begun.and_then(|it| it.shaders))?,
        None => Selection::built_in(toolchain.takes_built_in_shaders()),
    };
    let plan = Plan {
        target: toolchain.description(),
        shaders: Some(selection.digest),
        fuzzing: (config.fuzzing_flags)(begun.map(|plan| plan.fuzzing.as_str())),
        seed: config.seed,
        shard: config.shard,
    };
    if let Some(Err(difference)) = begun.map(|begun| plan.check_continues(begun)) {
        bail!(difference);
    }
    let fuzzing = Fuzzing::new(config.fuzz_options.clone(), config.donors, &reader)?;
    let corpus =
        Corpus::admit(selection, (toolchain, build), reader, |it| notify(Notice::Trying(it)))?;
    notify(Notice::Admitted(&corpus));
    check_base_works(toolchain, &corpus)?;
    let program_lanes =
        if config.generates { working_lanes(toolchain, &corpus)? } else { Vec::new() };
    let has_spares =
        config.shaders.is_none() && toolchain.takes_built_in_shaders() && !program_lanes.is_empty();
    let inputs = Inputs {
        spares: if has_spares { Spare::all() } else { Vec::new() },
        // A mutant has no results to be held to but the interpreter's.
        makes_mutants: config.makes_mutants
            && toolchain.only_driver().is_none_or(|it| it.tolerance.is_none())
            && toolchain.checks.interprets,
        beyond_validator: if config.generates {
            beyond_validator(&toolchain.checks)?
        } else {
            Default::default()
        },
        toolchain: toolchain.clone(),
        corpus,
        fuzzing,
        program_lanes,
    };
    Ok((plan, inputs))
}

/// Beside a base that fails on everything, every failure would be old.
fn check_base_works(toolchain: &Toolchain, corpus: &Corpus) -> Result<()> {
    /// The change may fix a bug that many originals have, but hardly one that so many have.
    const MOST_ORIGINALS: usize = 16;
    let (Some(base), limit) = (toolchain.on_base(), toolchain.checks.time_limit) else {
        return Ok(());
    };
    'routes: for lanes in toolchain.lanes().chunk_by(|a, b| a.route == b.route) {
        let target = base.on(lanes[0], 0);
        let mut verdict = target.test(&empty_shader(), &Baseline::default(), limit)?;
        let mut passed = corpus.tried().filter(|(_, it)| it.passed.contains(&lanes[0]));
        for _ in 0..MOST_ORIGINALS {
            if matches!(verdict, Verdict::Passed(_)) {
                continue 'routes;
            }
            let Some((index, _)) = passed.next() else { break };
            let original = corpus.original(index, toolchain)?;
            verdict = target.test(&original.shader.to_bytes(), &original.baseline, limit)?;
        }
        match verdict {
            Verdict::Passed(_) => {}
            Verdict::Failed(it) => bail!("the base passes no shader: {}", it.signature),
            Verdict::Skipped(why) | Verdict::NoAnswer { reason: why, .. } => {
                bail!("the base passes no shader: {why}")
            }
        }
    }
    Ok(())
}

/// There are none if the toolchain takes neither an original nor an empty shader.
fn working_lanes(toolchain: &Toolchain, corpus: &Corpus) -> Result<Vec<Lane>> {
    let mut works = !corpus.usable.is_empty();
    for lane in toolchain.lanes() {
        let (target, limit) = (toolchain.on(lane, 0), toolchain.checks.time_limit);
        works = works
            || matches!(
                target.test(&empty_shader(), &Baseline::default(), limit)?,
                Verdict::Passed(_)
            );
    }
    Ok(if works { toolchain.lanes() } else { Vec::new() })
}

/// A pass must be earned on this build, so what an earlier one has passed counts for nothing.
fn begin(run: &mut Run, config: &Config, corpus: &Corpus, build: u32, has_finding: bool) {
    let count = config.limits.count;
    let is_done = count.is_some_and(|count| run.plan.number(run.round.first_open(0)) >= count);
    let is_same_build = run.searched_build == Some(build);
    // Not every change shows in the digest of a build, so a green run is never left as it is.
    let starts_anew = is_done && !(is_same_build && has_finding)
        || !is_same_build && run.searched_build.is_some();
    if starts_anew {
        run.round = Positions::default();
    }
    if starts_anew || !is_same_build {
        run.scores.clear();
        run.tallies.retain(|tally| tally.topic != Topic::Old);
    }
    if !is_same_build && run.toolchain.base.is_some() {
        // The base may have gained or lost a bug, so each sample must be compared with it again.
        for Sample { details, .. } in run.samples.iter_mut().filter(|it| it.is_current()) {
            (details.cause, details.is_finished) = (None, false);
        }
    }
    for lane in corpus.tried().flat_map(|(_, tried)| &tried.passed) {
        let route = run.toolchain.routes[lane.route].label.clone();
        run.scores.entry(route).or_default().has_passed = true;
    }
    (run.searched_build, run.retested_build) = (Some(build), Some(build));
    run.is_only_originals = count.is_some_and(|count| run.plan.number(0) >= count);
    let has_end = count.is_some() || config.limits.time.is_some();
    run.trouble = has_end.then(|| "the campaign has not run to its end".to_owned());
    (run.set_aside, run.unused) = (corpus.set_aside(), corpus.unused().to_vec());
    run.checks = corpus.checks().cloned().collect();
}

/// The originals that fail in a way for which no sample has counted them.
fn unrecorded_failures(run: &Run, corpus: &Corpus) -> VecDeque<(usize, Lane)> {
    let mut all = VecDeque::new();
    for (index, tried) in corpus.tried() {
        let samples = run
            .samples
            .iter()
            .filter(|it| it.is_current() && it.originals.contains(corpus.name(index)));
        let recorded = Vec::from_iter(samples.flat_map(|sample| sample.signatures()));
        let is_new = |(_, signature): &&(Lane, _)| !recorded.iter().any(|it| it.covers(signature));
        all.extend(tried.failures.iter().filter(is_new).map(|&(lane, _)| (index, lane)));
    }
    all
}
