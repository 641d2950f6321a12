//! The order in which edits are tried: from coarse to fine, and back after any gain.

use super::candidate::{self, Size};
use super::defined::Definedness;
use super::draft::Base;
use super::edit::{Edit, Reach};
use super::search::{Judge, Refusals, Search};
use super::{calls, declarations, flow, memory, reshape, seen, values};
use crate::engines::verdicts::Halt;

struct Pass {
    list: fn(&Base) -> Vec<Edit>,
    reach: Reach,
    /// Whether the test is likely to allow all the edits at once.
    is_hopeful: bool,
    /// Whether our verifier would miss the ways in which the edits can go wrong.
    needs_validator: bool,
}

impl Pass {
    const fn new(list: fn(&Base) -> Vec<Edit>) -> Self {
        Self { list, reach: Reach::Deep, is_hopeful: true, needs_validator: false }
    }

    const fn doubtful(self) -> Self {
        Self { is_hopeful: false, ..self }
    }

    const fn shallow(self) -> Self {
        Self { reach: Reach::Shallow, ..self.doubtful() }
    }

    const fn validated(self) -> Self {
        Self { needs_validator: true, ..self }
    }
}

/// A stage runs only while those before it have nothing left to try.
const STAGES: [&[Pass]; 3] = [
    &[
        Pass::new(declarations::clutter),
        Pass::new(calls::functions),
        Pass::new(flow::skips),
        Pass::new(values::statements),
        Pass::new(flow::choices),
        Pass::new(flow::joins),
        Pass::new(seen::copies),
        Pass::new(values::shortcuts),
        Pass::new(values::constants),
        Pass::new(seen::opaque_values),
        Pass::new(calls::inlinings),
    ],
    &[
        Pass::new(calls::signatures),
        Pass::new(declarations::operands),
        Pass::new(values::undefined_values).doubtful(),
        Pass::new(values::twins),
        Pass::new(memory::whole_loads),
        Pass::new(memory::own_variables),
        Pass::new(reshape::members).validated(),
        Pass::new(reshape::simpler_types).validated(),
        Pass::new(values::fewer_constants),
    ],
    &[
        Pass::new(flow::skips).shallow(),
        Pass::new(values::statements).shallow(),
        Pass::new(values::constants).shallow(),
        Pass::new(declarations::clutter).shallow(),
        Pass::new(declarations::requirements).validated(),
    ],
];

/// The refusals that a pass takes in its first turn. Other passes may well make its remaining edits
/// moot, at a far lower cost.
const FIRST_PATIENCE: usize = 4;
/// A doubtful pass starts with runs of this share of its edits.
const DOUBTFUL_SHARE: usize = 16;
/// To weigh an edit takes a copy of the module, so more than this would cost as much as a slow test.
const MOST_EDITS_TO_WEIGH: usize = 400;

pub(super) fn run_all(
    judge: &mut Judge<Vec<u8>>,
    definedness: Option<&Definedness>,
    is_test_slow: bool,
) -> Result<(), Halt> {
    // A copy of a module costs as much as its bound does, which may be in the millions.
    if judge.base.module.bound() as usize > 16 * judge.base.module.inst_count() {
        renumber(judge)?;
    }
    let (mut refusals, mut patience) = (Refusals::default(), FIRST_PATIENCE);
    let mut stage = 0;
    while let Some(passes) = STAGES.get(stage) {
        let mut has_gained = false;
        for pass in *passes {
            judge.base.renew(definedness)?;
            has_gained |= run(judge, pass, &mut refusals, patience, is_test_slow)?;
        }
        patience = patience.saturating_mul(2);
        stage = if has_gained { 0 } else { stage + 1 };
    }
    renumber(judge)
}

fn run(
    judge: &mut Judge<Vec<u8>>,
    pass: &Pass,
    refusals: &mut Refusals,
    patience: usize,
    is_test_slow: bool,
) -> Result<bool, Halt> {
    let base = &judge.base;
    if pass.needs_validator && !base.has_validator {
        return Ok(false);
    }
    let mut edits = (pass.list)(base);
    let listed = edits.len();
    edits.retain(|edit| !refusals.contains(&edit.fingerprint(&base.module, pass.reach)));
    if is_test_slow && edits.len() <= MOST_EDITS_TO_WEIGH {
        edits.sort_by_cached_key(|edit| {
            let left = candidate::edited(base, [edit], pass.reach);
            left.map_or(base.size, |module| Size::of(&module))
        });
    }
    let is_hopeful = pass.is_hopeful && edits.len() > listed / 2;
    let stride = if is_hopeful { edits.len() } else { edits.len().div_ceil(DOUBTFUL_SHARE) };
    Search::new(edits, pass.reach, stride, patience).run(judge, refusals)
}

fn renumber(judge: &mut Judge<Vec<u8>>) -> Result<(), Halt> {
    if let Some(module) = judge.base.module.renumbered()
        && let Some(binary) = (judge.admit)(&module)
        && (judge.offer)(&module, binary, &mut std::iter::empty())?
    {
        judge.base.advance(module);
    }
    Ok(())
}
