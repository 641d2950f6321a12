//! Whether a failure repeats a known one: it does if taking away any part of that one's trigger cures it.

use std::cmp::Reverse;

use anyhow::Result;

use super::{Isolated, Standard};
use crate::campaign::findings::{Cause, Novelty, Sample};
use crate::campaign::toolchain::OnBase;
use crate::engines::trigger::{self, Traits};
use crate::ir::Module;

pub(crate) struct KnownCause {
    /// The id of the sample that has it.
    pub id: String,
    pub cause: Cause,
    pub hits: u64,
    pub drawn_hits: u64,
    pub audits: u32,
    pub wasted_calls: u64,
    /// Whether its finding counts for the exit status.
    pub is_open: bool,
    /// The base has this bug too.
    pub is_old: bool,
}

impl KnownCause {
    pub(crate) fn of(sample: &Sample, is_open: bool) -> Option<Self> {
        let Sample { ref id, hits, drawn_hits, audits, wasted_calls, .. } = *sample;
        let cause = sample.details.cause.clone()?;
        let (id, is_old) = (id.clone(), sample.details.novelty() == Novelty::Old);
        Some(Self { id, cause, hits, drawn_hits, audits, wasted_calls, is_open, is_old })
    }

    /// A cause that belongs to no sample.
    pub(crate) fn alone(cause: Cause) -> Self {
        let (id, hits, drawn_hits, audits, wasted_calls) = Default::default();
        Self { id, cause, hits, drawn_hits, audits, wasted_calls, is_open: true, is_old: false }
    }
}

pub(crate) enum Explanation<'a> {
    By(&'a KnownCause),
    /// This module still fails with the known triggers gone, so it will not be reduced to one of them.
    New(Vec<u8>),
}

/// `steps` are the traits of the variant's steps. They count only if the module cannot be edited.
pub(crate) fn explain<'a>(
    isolated: &Isolated,
    steps: &Traits,
    known: &'a [KnownCause],
) -> Result<Explanation<'a>> {
    let Isolated { case, cause, .. } = isolated;
    let mut suspects = Vec::from_iter(known.iter().filter(|it| it.cause.may_explain(cause)));
    // What the base passes is not one of its bugs, however like one it looks.
    suspects.retain(|it| !it.is_old || case.least_on_base < OnBase::Passes);
    if suspects.is_empty() {
        return Ok(Explanation::New(isolated.module.clone()));
    }
    // A trigger that is a part of another one must not take that one's failures.
    suspects.sort_by_key(|it| Reverse((it.cause.trigger.len(), it.hits)));
    let Ok(mut module) = Module::from_bytes(&isolated.module) else {
        return Ok(Explanation::New(isolated.module.clone()));
    };
    let can_be_edited = case.standard == Standard::Itself;
    let mut traits = if can_be_edited { trigger::all_traits(&module) } else { steps.clone() };
    'suspects: for suspect in suspects {
        let parts = || suspect.cause.trigger.values();
        if parts().any(|part| part.is_disjoint(&traits)) {
            continue;
        }
        if can_be_edited {
            let values = case.values_in(&module);
            for cured in parts().filter_map(|part| trigger::cure(&module, part, &values)) {
                if let Some(Some(failure)) = case.experiment(&cured)? {
                    // A reduction keeps to one signature, so it cannot start from another.
                    if case.signature.covers(&failure.signature) {
                        (traits, module) = (trigger::all_traits(&cured), cured);
                    }
                    continue 'suspects;
                }
            }
        }
        return Ok(Explanation::By(suspect));
    }
    Ok(Explanation::New(module.to_bytes()))
}
