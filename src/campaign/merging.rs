//! Taking the runs of other folders into one.
//!
//! Every shard meets the same common bugs. All their samples stay on record, as names and counts come
//! from those, but only the best few of each finding and signature bring their files along.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};

use super::folder::{Folder, read_state};
use super::groups::{self, Member};
use super::sample::Key;
use super::state::Run;

/// More than one, so that a retest can tell when a fix cures only some cases.
const COPIES_OF_A_SIGNATURE: usize = 3;

/// Of two copies of a run, the further one stays.
pub(crate) fn merge(into: &mut Folder, others: &[PathBuf]) -> Result<()> {
    let mut sources = vec![None; into.state.runs.len()];
    let mut runs = into.state.runs.clone();
    for other in others {
        let state = read_state(other)?;
        let state = state.with_context(|| format!("'{}' holds no campaign", other.display()))?;
        for run in state.runs {
            match runs.iter().position(|own| own.id == run.id && own.plan == run.plan) {
                Some(index) if progress(&runs[index]) >= progress(&run) => {}
                Some(index) => (runs[index], sources[index]) = (run, Some(other.as_path())),
                None => {
                    check_no_overlap(&runs, &run, other)?;
                    runs.push(run);
                    sources.push(Some(other));
                }
            }
        }
    }

    // A single run can be resumed, and then needs all its files.
    let wanted = (runs.len() > 1).then(|| best_samples(&runs));
    for (run, source) in runs.iter_mut().zip(sources) {
        let Some(source) = source else { continue };
        if let Some(wanted) = &wanted {
            for sample in run.buckets.iter_mut().flat_map(|bucket| &mut bucket.samples) {
                sample.lacks_files |= !wanted.contains(&(sample.run, sample.key()));
            }
        }
        into.take_samples(run, source)?;
    }
    runs.sort_by_key(|run| run.id);
    into.state.runs = runs;
    Ok(())
}

fn progress(run: &Run) -> (u64, u32, usize, usize, usize) {
    let shrunk = run.samples().filter(|sample| sample.is_shrunk()).count();
    let reduced = run.samples().filter(|sample| sample.reduction.is_some()).count();
    (run.tested.count(), run.retests, shrunk, reduced, run.samples_with_files().count())
}

fn check_no_overlap(runs: &[Run], new: &Run, source: &Path) -> Result<()> {
    let overlaps = |own: &&Run| own.plan.overlaps(&new.plan) && own.versions == new.versions;
    let Some(own) = runs.iter().find(overlaps) else { return Ok(()) };
    bail!(
        "the shard {} in '{}' overlaps the shard {}, so variants would count twice",
        new.plan.shard,
        source.display(),
        own.plan.shard
    )
}

fn best_samples(runs: &[Run]) -> BTreeSet<(u32, Key)> {
    let mut best = BTreeSet::new();
    for group in groups::group(runs) {
        let mut members = Vec::from_iter(group.members_with_files());
        members.sort_by_cached_key(|&member| group.rank(member));
        let mut copies = BTreeMap::<_, usize>::new();
        for Member { signature, sample } in members {
            let count = copies.entry(signature).or_default();
            *count += 1;
            if *count <= COPIES_OF_A_SIGNATURE {
                best.insert((sample.run, sample.key()));
            }
        }
    }
    best
}
