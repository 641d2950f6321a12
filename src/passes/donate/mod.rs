//! Copies a function of another module, with those that it calls, cut off from every real resource.
//! Only ordinary steps are recorded, so replay never needs the donor.

mod code;
mod copy;
mod globals;

use rustc_hash::FxHashMap;

use super::prelude::*;
pub(super) use copy::copy_function;

/// Larger functions make slow variants and long reports.
const MAX_FUNCTION_SIZE: usize = 400;
const MAX_FUNCTIONS: usize = 4;

struct Donation<'r, 'a> {
    run: &'r mut Run<'a>,
    donor: &'r Module,
    /// Aim for functions that live code may call.
    is_livesafe: bool,
    /// What each global id of the donor has become; `None` if the recipient cannot have it.
    globals: FxHashMap<Id, Option<Id>>,
    /// How many declarations are being adapted, one inside another.
    depth: usize,
}

pub(super) fn donate(run: &mut Run) -> Option<()> {
    let donors = run.donors;
    let donor = donors.get(run.random.below(donors.len()))?.module();
    require!(donor.has(Capability::Shader) && run.cx.module.has(Capability::Shader));
    let fits = |&function: &Function| {
        !donor.is_frozen(function)
            && (1..=MAX_FUNCTION_SIZE).contains(&donor.function_size(function))
    };
    let root = (0..4).find_map(|_| run.random.pick(donor.functions()).filter(fits))?;
    let functions: Vec<Function> =
        donor.with_callees(root).into_iter().filter(fits).take(MAX_FUNCTIONS).collect();

    let is_livesafe = run.random.coin();
    let mut donation =
        Donation { run, donor, is_livesafe, globals: FxHashMap::default(), depth: 0 };
    // Callees first. A call to one that is missing becomes a zero.
    for function in functions.into_iter().rev() {
        let id = donation.function(function);
        donation.globals.insert(donor.function_id(function), id);
    }
    // A compiler drops a function that nothing calls without looking at it.
    let added = (*donation.globals.get(&donor.function_id(root))?)?;
    let callee = run.cx.module.function(added)?;
    (0..3).find_map(|_| super::functions::call_somewhere(run, callee))
}
