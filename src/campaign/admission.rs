//! Trying the originals before the search, and handing them out during it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::digest::digest;
use super::features::Restraint;
use super::fuzzing::Fuzzing;
use super::originals::{Examined, Original, Standing, Trial, examine};
use super::roster::Selection;
use super::signature::one_line;
use super::sources::{Reader, Source};
use super::state::{Check, SetAside, Unused};
use super::target::{Choice, Failure, Lane, Target};
use crate::parallel::map_in_parallel;
use crate::{Shader, Variant};

/// A start on the same build tries this many originals again. If one fares otherwise, something has
/// changed that the build does not show, and all are tried.
const SPOT_CHECKS: usize = 32;
/// For originals that stay loaded. The others are loaded again for each variant.
const MOST_KEPT_BYTES: usize = 100 << 20;

pub(crate) struct Admission {
    shelf: Shelf,
    fuzzing: Fuzzing,
    /// The sources on which the target works, by index.
    admitted: Vec<(usize, Standing)>,
    /// These are set aside too, unless they work on another route.
    pub(super) failing: Vec<Failing>,
    test_times: BTreeMap<String, Duration>,
    usual_test_time: Option<Duration>,
    pub set_aside: Vec<SetAside>,
    /// How the results of each original's variants are judged, unless the target gives none.
    pub checks: Vec<Check>,
    pub unused: Vec<Unused>,
}

/// An original that shows a bug as it is.
pub(super) struct Failing {
    index: usize,
    standing: Standing,
    pub choice: Option<Choice>,
    pub failure: Failure,
}

/// The sources, and as many loaded originals as fit.
struct Shelf {
    selection: Selection,
    kept: Vec<OnceLock<Arc<Original>>>,
    kept_bytes: AtomicUsize,
}

impl Shelf {
    fn keep(&self, index: usize, original: Original) -> Arc<Original> {
        let add =
            |bytes: usize| Some(bytes + original.footprint()).filter(|&sum| sum <= MOST_KEPT_BYTES);
        match self.kept_bytes.fetch_update(Relaxed, Relaxed, add) {
            Ok(_) => self.kept[index].get_or_init(|| Arc::new(original)).clone(),
            Err(_) => Arc::new(original),
        }
    }

    fn get(&self, index: usize, standing: &Standing, target: &Target) -> Result<Arc<Original>> {
        if let Some(original) = self.kept[index].get() {
            return Ok(original.clone());
        }
        let Source { name, material } = &self.selection.sources[index];
        let material = material.as_ref().map_err(|reason| anyhow!("{reason}"))?;
        Ok(self.keep(index, Original::again(name, material, standing, target)?))
    }

    fn try_on(&self, index: usize, target: &Target) -> (Trial, Vec<Failing>) {
        match examine(&self.selection.sources[index], target) {
            Ok(Examined { original, standing, failures }) => {
                self.keep(index, original);
                let trial = match failures.first() {
                    Some((_, failure)) if standing.reception.lanes.is_empty() => {
                        Trial::Fails(failure.signature.clone())
                    }
                    _ => Trial::Works(standing.clone()),
                };
                let failing = |(choice, failure)| Failing {
                    index,
                    standing: standing.clone(),
                    choice,
                    failure,
                };
                (trial, failures.into_iter().map(failing).collect())
            }
            Err(reason) => (Trial::SetAside(one_line(&format!("{reason:#}"))), Vec::new()),
        }
    }
}

/// Tries each source on the target, unless an earlier start has. `on_each` hears of each before that.
pub(crate) fn admit(
    selection: Selection,
    fuzzing: Fuzzing,
    (target, versions): (&Target, &[String]),
    Reader { folder, jobs, .. }: Reader,
    on_each: impl Fn(&str) + Sync,
) -> Result<Admission> {
    let tried_on = digest(serde_json::to_vec(&(target, target.build(versions)?))?);
    let earlier = selection.earlier_trials(folder, tried_on);
    let count = selection.sources.len();
    let kept = (0..count).map(|_| OnceLock::new()).collect();
    let shelf = Shelf { selection, kept, kept_bytes: AtomicUsize::new(0) };
    let sources = &shelf.selection.sources;
    let try_each = |indices: Vec<usize>| {
        map_in_parallel(&indices, jobs, |&index| {
            on_each(&sources[index].name);
            (index, shelf.try_on(index, target))
        })
    };

    let spots = (0..count).step_by(count.div_ceil(SPOT_CHECKS).max(1));
    let mut fresh = BTreeMap::from_iter(try_each(spots.collect())?);
    let holds =
        |earlier: &Vec<Trial>| fresh.iter().all(|(&at, (now, _))| earlier[at].agrees_with(now));
    let earlier = earlier.filter(holds).unwrap_or_default();
    let is_settled = |index: usize| {
        let is_entered = |signature| {
            folder.state.runs.iter().any(|run| run.has_entered(signature, &sources[index].name))
        };
        match earlier.get(index) {
            Some(Trial::Fails(signature)) => is_entered(signature),
            Some(Trial::Works(standing)) => standing.reception.signatures.iter().all(is_entered),
            trial => trial.is_some(),
        }
    };
    let rest = Vec::from_iter(
        (0..count).filter(|index| !fresh.contains_key(index) && !is_settled(*index)),
    );
    fresh.extend(try_each(rest)?);

    let latest =
        |index| fresh.get(&index).map_or_else(|| &earlier[index], |(trial, _)| trial).clone();
    let trials = Vec::from_iter((0..count).map(latest));
    shelf.selection.save(folder, tried_on, &trials)?;
    let failing = fresh.into_values().flat_map(|(_, failing)| failing).collect();
    Ok(Admission::new(shelf, fuzzing, trials, failing))
}

impl Admission {
    fn new(shelf: Shelf, fuzzing: Fuzzing, trials: Vec<Trial>, failing: Vec<Failing>) -> Self {
        let (mut admitted, mut set_aside, mut checks) = (Vec::new(), Vec::new(), Vec::new());
        let mut test_times = BTreeMap::new();
        for (index, trial) in trials.into_iter().enumerate() {
            let shader = shelf.selection.sources[index].name.clone();
            match trial {
                Trial::Works(mut standing) => {
                    for (route, reason) in std::mem::take(&mut standing.reception.refusals) {
                        set_aside.push(SetAside {
                            shader: shader.clone(),
                            route: Some(route),
                            reason,
                        });
                    }
                    test_times.insert(shader, standing.test_time);
                    checks.extend(standing.check.take());
                    admitted.push((index, standing));
                }
                Trial::Fails(signature) => {
                    set_aside.push(SetAside {
                        shader,
                        route: None,
                        reason: one_line(&signature.to_string()),
                    });
                }
                Trial::SetAside(reason) => set_aside.push(SetAside { shader, route: None, reason }),
            }
        }
        let mut times = Vec::from_iter(test_times.values().copied());
        times.sort();
        let usual_test_time = times.get(times.len() / 2).copied();
        let unused = shelf.selection.unused.clone();
        Self {
            shelf,
            fuzzing,
            admitted,
            failing,
            test_times,
            usual_test_time,
            set_aside,
            checks,
            unused,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.admitted.is_empty()
    }

    /// The name of the original whose turn it is, and the original unless it can no longer be loaded.
    pub(super) fn original(&self, number: u64, target: &Target) -> (&str, Result<Arc<Original>>) {
        let (index, standing) = &self.admitted[(number % self.admitted.len() as u64) as usize];
        (&self.shelf.selection.sources[*index].name, self.shelf.get(*index, standing, target))
    }

    /// Those on which that original works.
    pub(super) fn lanes(&self, number: u64) -> &[Lane] {
        &self.admitted[(number % self.admitted.len() as u64) as usize].1.reception.lanes
    }

    pub(super) fn failing_original(
        &self,
        failing: &Failing,
        target: &Target,
    ) -> Result<Arc<Original>> {
        self.shelf.get(failing.index, &failing.standing, target)
    }

    pub(super) fn fuzz(
        &self,
        shader: &Shader,
        seed: u32,
        restraint: &Restraint,
    ) -> Result<Variant> {
        self.fuzzing.fuzz(shader, seed, restraint)
    }

    /// How long the target took for this original, or for a typical one if it was not admitted.
    pub(super) fn test_time(&self, name: &str) -> Option<Duration> {
        self.test_times.get(name).copied().or(self.usual_test_time)
    }
}
