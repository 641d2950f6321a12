//! Trying the originals before the search, and handing them out during it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

use super::sources::Source;
use super::{Original, Reader, Selection, Unused};
use crate::Shader;
use crate::campaign::toolchain::{Fault, Lane, Oracle, Signature, Toolchain, Verdict, Witness};
use crate::parallel::map_in_parallel;
use crate::semantics::features::features_of;
use crate::system::text::{digest, one_line};
use crate::system::validator::Rules;

/// A start on the same build tries this many originals again. If one fares otherwise, something has
/// changed that the build does not show, and all are tried.
const SPOT_CHECKS: usize = 32;
/// So much memory is for originals that stay loaded. The others are loaded again for each variant.
const MOST_KEPT_BYTES: usize = 100 << 20;

pub(crate) struct Corpus {
    selection: Selection,
    /// There is one of each for each source.
    trials: Vec<Trial>,
    kept: Vec<OnceLock<Arc<Original>>>,
    kept_bytes: AtomicUsize,
    /// The indices of the originals that get variants.
    pub(in crate::campaign) usable: Vec<usize>,
    usual_test_time: Option<Duration>,
}

/// How an original fared on the toolchain, or why it could not be tried. The roster stores it.
pub(super) type Trial = Result<Tried, String>;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Tried {
    rules: Rules,
    picture_size: [u32; 2],
    /// This is for the slowest lane.
    test_time: Duration,
    /// It is absent if the toolchain gives no results.
    check: Option<Check>,
    pub passed: Vec<Lane>,
    /// It gets variants on these. They are the lanes that it passed, or on which it got no answer.
    pub lanes: Vec<Lane>,
    pub failures: Vec<(Lane, Signature)>,
    /// Why it gets no variants on a route, by the route's label.
    refusals: BTreeMap<String, String>,
}

/// How the results of an original's variants are judged.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Check {
    pub shader: String,
    pub oracle: Oracle,
    /// Why the interpreter has no say, or why the driver cannot run it.
    pub reason: Option<String>,
    pub only_compiled: bool,
    /// Whether its results are all one value.
    pub is_flat: bool,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct SetAside {
    pub shader: String,
    /// It is absent unless the shader is still used on other routes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route: Option<String>,
    pub reason: String,
}

impl Corpus {
    /// Tries each source, unless an earlier start has. `on_each` hears of each before that.
    pub(in crate::campaign) fn admit(
        selection: Selection,
        (toolchain, build): (&Toolchain, u32),
        Reader { state, jobs, .. }: Reader,
        on_each: impl Fn(&str) + Sync,
    ) -> Result<Self> {
        let tried_on = digest(serde_json::to_vec(&(toolchain, build))?);
        let earlier = selection.earlier_trials(state, tried_on);
        let count = selection.sources.len();
        let kept = (0..count).map(|_| OnceLock::new()).collect();
        let (trials, kept_bytes, usable, usual_test_time) = Default::default();
        let mut corpus = Self { selection, trials, kept, kept_bytes, usable, usual_test_time };
        let try_each = |indices: Vec<usize>| -> Result<BTreeMap<usize, Trial>> {
            let trials = map_in_parallel(&indices, jobs, |&index| {
                on_each(corpus.name(index));
                Ok((index, corpus.try_on(index, toolchain)?))
            });
            trials?.into_iter().collect()
        };

        let mut fresh = try_each((0..count).step_by(count.div_ceil(SPOT_CHECKS).max(1)).collect())?;
        let holds = |earlier: &Vec<Trial>| fresh.iter().all(|(&at, now)| agree(&earlier[at], now));
        let earlier = earlier.filter(holds).unwrap_or_default();
        let rest = (earlier.len()..count).filter(|index| !fresh.contains_key(index)).collect();
        fresh.extend(try_each(rest)?);
        let latest = |index| fresh.remove(&index).unwrap_or_else(|| earlier[index].clone());
        corpus.trials = (0..count).map(latest).collect();
        corpus.selection.save(state, tried_on, &corpus.trials)?;

        let usable = corpus.tried().filter(|(_, tried)| !tried.lanes.is_empty());
        let (usable, mut times): (_, Vec<_>) = usable.map(|(at, it)| (at, it.test_time)).unzip();
        times.sort();
        Ok(Self { usable, usual_test_time: times.get(times.len() / 2).copied(), ..corpus })
    }

    fn try_on(&self, index: usize, toolchain: &Toolchain) -> Result<Trial> {
        let Source { name, material } = &self.selection.sources[index];
        let material = material.as_ref().map_err(|reason| anyhow!("{reason}"));
        match material.and_then(|material| Original::new(name, material, toolchain)) {
            Ok(original) => try_on_each_lane(&self.keep(index, original), toolchain).map(Ok),
            Err(reason) => Ok(Err(one_line(&format!("{reason:#}")))),
        }
    }

    fn keep(&self, index: usize, original: Original) -> Arc<Original> {
        let add =
            |bytes: usize| Some(bytes + original.footprint()).filter(|&sum| sum <= MOST_KEPT_BYTES);
        match self.kept_bytes.fetch_update(Relaxed, Relaxed, add) {
            Ok(_) => self.kept[index].get_or_init(|| Arc::new(original)).clone(),
            Err(_) => Arc::new(original),
        }
    }

    pub(crate) fn name(&self, index: usize) -> &str {
        &self.selection.sources[index].name
    }

    pub(crate) fn tried(&self) -> impl Iterator<Item = (usize, &Tried)> {
        self.trials.iter().enumerate().filter_map(|(at, trial)| Some((at, trial.as_ref().ok()?)))
    }

    pub(crate) fn lanes(&self, index: usize) -> &[Lane] {
        self.trials[index].as_ref().map_or(&[], |tried| &tried.lanes)
    }

    pub(crate) fn original(&self, index: usize, toolchain: &Toolchain) -> Result<Arc<Original>> {
        if let Some(original) = self.kept[index].get() {
            return Ok(original.clone());
        }
        let Source { name, material } = &self.selection.sources[index];
        let (material, tried) = (material.as_ref(), self.trials[index].as_ref());
        let (material, tried) =
            material.and_then(|it| Ok((it, tried?))).map_err(|e| anyhow!("{e}"))?;
        let (shader, known) =
            (Shader::load(&material.module)?, (tried.rules, Some(tried.picture_size)));
        Ok(self.keep(index, Original::of_valid(name, shader, material, known, toolchain)?))
    }

    /// How long the toolchain took for this original, or for a typical one.
    pub(crate) fn test_time(&self, name: &str) -> Option<Duration> {
        let own =
            self.tried().find(|(at, tried)| !tried.lanes.is_empty() && self.name(*at) == name);
        own.map(|(_, tried)| tried.test_time).or(self.usual_test_time)
    }

    pub(crate) fn unused(&self) -> &[Unused] {
        &self.selection.unused
    }

    pub(crate) fn checks(&self) -> impl Iterator<Item = &Check> {
        self.usable.iter().filter_map(|&index| self.trials[index].as_ref().ok()?.check.as_ref())
    }

    pub(crate) fn set_aside(&self) -> Vec<SetAside> {
        let mut all = Vec::new();
        for (index, trial) in self.trials.iter().enumerate() {
            let mut add = |route: Option<&String>, reason: String| {
                let (shader, route) = (self.name(index).to_owned(), route.cloned());
                all.push(SetAside { shader, route, reason });
            };
            match trial {
                Err(reason) => add(None, reason.clone()),
                Ok(Tried { lanes, refusals, .. }) if lanes.is_empty() => {
                    add(None, Vec::from_iter(refusals.values().cloned()).join("; "));
                }
                Ok(tried) => tried.refusals.iter().for_each(|(on, why)| add(Some(on), why.clone())),
            }
        }
        all
    }
}

fn agree(earlier: &Trial, now: &Trial) -> bool {
    match (earlier, now) {
        (Ok(a), Ok(b)) => (&a.check, &a.passed, &a.failures) == (&b.check, &b.passed, &b.failures),
        _ => earlier.is_ok() == now.is_ok(),
    }
}

fn try_on_each_lane(original: &Original, toolchain: &Toolchain) -> Result<Tried> {
    let (module, baseline) = (original.shader.to_bytes(), &original.baseline);
    let (mut passed, mut lanes, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    let (mut refusals, mut test_time) = (BTreeMap::new(), Duration::ZERO);
    let features = features_of(original.shader.module());
    for lane in toolchain.lanes() {
        let (target, start) = (toolchain.on(lane, 0), Instant::now());
        let lacking = toolchain.routes[lane.route].unsupported.intersection(&features).next();
        let verdict = if let Some(feature) = lacking {
            Verdict::Skipped(format!("it has {feature}"))
        } else if baseline.rules.is_before_legalization && !toolchain.routes[lane.route].legalizes()
        {
            Verdict::Skipped("it is yet to be legalised".to_owned())
        } else if target.driver().is_some() && !baseline.rules.for_vulkan {
            Verdict::Skipped("it is not valid for Vulkan".to_owned())
        } else {
            target.test(&module, baseline, target.checks.time_limit)?
        };
        test_time = test_time.max(start.elapsed());
        let reason = match verdict {
            Verdict::NoAnswer { reason, fault: Fault::Helpers } => {
                format!("a helper's fault: {reason}")
            }
            Verdict::Passed(_) | Verdict::NoAnswer { .. } => {
                passed.extend(matches!(verdict, Verdict::Passed(_)).then_some(lane));
                lanes.push(lane);
                continue;
            }
            Verdict::Skipped(limit) => format!("unsupported: {limit}"),
            Verdict::Failed(failure)
                if failure.witness == Witness::Driver
                    && failure.computed.is_some()
                    && failure.commands_run == 0 =>
            {
                format!("it is not deterministic: {}", failure.log)
            }
            Verdict::Failed(failure) => {
                failures.push((lane, failure.signature.clone()));
                failure.signature.to_string()
            }
        };
        refusals.insert(target.choice.route, one_line(&reason));
    }
    let given_size = baseline.inputs.as_ref().and_then(|inputs| inputs.given().choices.size);
    Ok(Tried {
        rules: baseline.rules,
        picture_size: given_size.unwrap_or(toolchain.checks.settings.size),
        test_time,
        check: toolchain.runs_modules().then(|| check_of(original, toolchain)),
        passed,
        lanes,
        failures,
        refusals,
    })
}

fn check_of(Original { name, baseline, .. }: &Original, toolchain: &Toolchain) -> Check {
    let mut oracle = baseline.oracle(toolchain.only_driver());
    let mut reason = baseline.doubt.as_ref().map(|doubt| one_line(doubt.reason()));
    if baseline.is_only_compiled && toolchain.stages().count() == 1 {
        oracle = Oracle::None;
    }
    let right = baseline.right.as_ref();
    if oracle == Oracle::Interpreter && right.is_some_and(|it| it.open_count() == it.len()) {
        oracle = Oracle::None;
        reason = Some("it has no result that is exact or bounded".to_owned());
    }
    Check {
        shader: name.clone(),
        oracle,
        reason,
        only_compiled: baseline.is_only_compiled,
        is_flat: right.or(baseline.driven.as_ref()).is_some_and(|results| results.is_flat()),
    }
}
