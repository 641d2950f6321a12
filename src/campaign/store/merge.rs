//! Taking the runs of other folders into one.
//!
//! Every shard meets the same common bugs. All their samples stay on record, as the counts come from
//! those, but only the best few of each finding bring their files along.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};

use super::{Loaded, Run, Store, load};
use crate::campaign::findings::group;

/// There is more than one, so that a retest can tell when a fix cures only some cases.
const COPIES_OF_A_FINDING: usize = 3;

impl Store {
    /// A folder that cannot be merged costs only itself. Gives the reason for each.
    pub(crate) fn merge(&mut self, folders: &[PathBuf]) -> Vec<anyhow::Error> {
        folders.iter().filter_map(|folder| self.merge_one(folder).err()).collect()
    }

    fn merge_one(&mut self, folder: &Path) -> Result<()> {
        let loaded =
            load(folder)?.with_context(|| format!("'{}' holds no campaign", folder.display()))?;
        let Loaded { mut runs, earlier_folders } = loaded;
        runs.retain(|new| !self.runs.iter().any(|own| is_earlier_copy(new, own)));
        let mut staying = self.runs.clone();
        staying.retain(|own| !runs.iter().any(|new| is_earlier_copy(own, new)));
        for (new, own) in runs.iter().flat_map(|new| staying.iter().map(move |own| (new, own))) {
            let (shard, other) = (new.plan.shard, own.plan.shard);
            if shard.overlaps(other)
                && new.plan.is_sibling_of(&own.plan)
                && new.versions == own.versions
            {
                let folder = folder.display();
                bail!(
                    "the shard {shard} in '{folder}' overlaps the shard {other}, so tests would count twice"
                );
            }
        }

        // A single run can be resumed, and then needs all its files.
        if !runs.is_empty() && staying.len() + runs.len() > 1 {
            let findings = group(staying.iter().chain(&runs).flat_map(|run| &run.samples));
            let best = findings.iter().flat_map(|it| it.samples.iter().take(COPIES_OF_A_FINDING));
            let best = BTreeSet::from_iter(best.map(|sample| sample.folder_name()));
            for sample in staying.iter_mut().chain(&mut runs).flat_map(|run| &mut run.samples) {
                // A sample whose cause is not known may yet turn out to be a finding of its own.
                sample.lacks_files |=
                    sample.details.cause.is_some() && !best.contains(&sample.folder_name());
            }
        }
        self.take_files(&mut runs, folder, earlier_folders.as_ref())?;
        staying.extend(runs);
        staying.sort_by_key(|run| (run.plan.seed, run.plan.shard.index));
        self.runs = staying;
        Ok(())
    }
}

/// Whether all that `run` knows is in `other` too. Two runs of one plan may know different things,
/// as when they tested different builds, and then both stay.
fn is_earlier_copy(run: &Run, other: &Run) -> bool {
    let has_seen = |(start, changes)| other.clock.get(start).is_some_and(|own| own >= changes);
    let mut named =
        run.samples.iter().filter(|it| it.details.cause.is_some() || it.stored_title.is_some());
    run.clock.iter().all(has_seen)
        && named.all(|sample| other.samples.iter().any(|it| it.name == sample.name))
}
