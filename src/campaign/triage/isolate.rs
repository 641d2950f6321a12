//! Narrowing a failure down to the pass that is at fault, and to the module that this pass was given.

use std::cell::Cell;

use anyhow::Result;

use super::{Case, Standard};
use crate::campaign::findings::{Cause, symptom};
use crate::campaign::toolchain::{
    Failure, Kind, OnBase, Oracle, Passes, Signature, Target, Verdict,
};

pub(crate) struct Isolated<'a> {
    /// It holds the module to itself if that shows the failure, as only then can the module be edited.
    pub case: Case<'a>,
    pub module: Vec<u8>,
    /// All but its trigger is known.
    pub cause: Cause,
    /// The base's pass fails alike on this module, so the change has only led an old bug's way there.
    pub is_old: bool,
}

/// `module` has just given `failure` in `case`.
pub(crate) fn isolate<'a>(
    case: &Case<'a>,
    module: &[u8],
    failure: &Failure,
) -> Result<Isolated<'a>> {
    let is_drivers =
        case.whole.is_drivers(&case.signature) || case.signature.text == Signature::DRIVERS_FAULT;
    let target = match failure.involves_driver() {
        true => case.whole.clone(),
        false => case.whole.without_driver(),
    };
    let mut isolated = None;
    if !is_drivers
        && case.frequency.is_none()
        && let Some(passes) = Passes::of(&target)?
    {
        isolated = in_guilty_pass(case, &passes, module)?;
    }
    let mut isolated = isolated.unwrap_or_else(|| Isolated {
        case: case.on(&target, &case.signature),
        module: module.to_vec(),
        cause: Cause::default(),
        is_old: false,
    });
    let signature = &isolated.case.signature;
    isolated.cause.symptom = symptom(signature);
    if isolated.cause.pass.is_none() && signature.vague && !signature.kind.is_wrong_code() {
        isolated.cause.place = signature.place.clone().filter(|place| place.contains('/'));
    }
    if isolated.case.standard == Standard::Original && fails_by_itself(&isolated)? {
        isolated.case.standard = Standard::Itself;
    }
    Ok(isolated)
}

fn fails_by_itself(Isolated { case, module, .. }: &Isolated) -> Result<bool> {
    if !case.needs_defined_module() {
        return Ok(true);
    }
    let oracle = case.original.baseline.oracle(case.target.driver());
    if case.signature.kind.is_wrong_code() && oracle != Oracle::Interpreter {
        return Ok(false);
    }
    Ok(case.held_to(Standard::Itself).confirm(module, case.patience())?.is_some())
}

/// How many of the first `count` passes can run with no failure, and the failure with one more.
fn first_to_fail(
    count: usize,
    after: &dyn Fn(usize) -> Result<Option<Failure>>,
) -> Result<Option<(usize, Failure)>> {
    let (mut good, mut bad, mut first) = (0, count, None);
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        match after(middle)? {
            Some(failure) => (bad, first) = (middle, Some(failure)),
            None => good = middle,
        }
    }
    if first.is_none() {
        first = after(bad)?;
    }
    Ok(first.map(|failure| (good, failure)))
}

/// `None` if the passes do not fail when each has its own flag, or if the command fails with none.
fn in_guilty_pass<'a>(
    case: &Case<'a>,
    passes: &Passes,
    module: &[u8],
) -> Result<Option<Isolated<'a>>> {
    let lacks_an_answer = Cell::new(false);
    let failure = |target: &Target, like: &Case, module: &[u8]| -> Result<Option<Failure>> {
        let target =
            if case.needs_defined_module() { target.clone() } else { target.without_running() };
        let verdict = Case { target, ..like.clone() }.verdict(module, case.patience())?;
        lacks_an_answer.set(lacks_an_answer.get() || matches!(verdict, Verdict::NoAnswer { .. }));
        Ok(verdict.failure())
    };
    let after = |count| failure(&passes.only(0..count), case, module);
    let mut found = None;
    // A later pass may mend what an earlier one has broken, so a crash is sought by itself first.
    if matches!(case.signature.kind, Kind::Crash | Kind::Hang | Kind::Rejection) {
        let ends_badly = |count| {
            let probe = case.on(&passes.only(0..count), &case.signature);
            Ok(probe.verdict(module, case.patience())?.failure())
        };
        found = first_to_fail(passes.all.len(), &ends_badly)?;
    }
    // But a pass that crashes on an invalid module is not the one to blame.
    let last = match &found {
        Some((good, _)) if *good == 0 || after(*good)?.is_none() => None,
        Some((good, _)) => Some(*good),
        None => Some(passes.all.len()),
    };
    if let Some(last) = last {
        found = first_to_fail(last, &after)?;
    }
    let Some((good, first_failure)) = found else { return Ok(None) };
    // A compiler may refuse to run with no pass, so only the same failure counts there.
    if good == 0 && after(0)?.is_some_and(|it| it.signature == first_failure.signature) {
        return Ok(None);
    }

    let bad = good + 1;
    let guilty = &passes.all[good];
    let (pass, flag) = (Some(guilty.name.clone()), Some(guilty.flag.clone()));
    let cause = Cause { pass, flag, is_in_folder: guilty.folds, ..Cause::default() };
    let case_for = |target: &Target, failure: &Failure| {
        let varies = case.signature.covers(&failure.signature);
        case.on(target, if varies { &case.signature } else { &failure.signature })
    };
    let alone = passes.only(good..bad);
    let by_itself = case.held_to(Standard::Itself).beside(Some(OnBase::FailsAlike));
    if let Some(input) = passes.input_of(good, module)?
        && let Some(failure) = failure(&alone, &by_itself, &input)?
    {
        let case = case_for(&alone, &failure).held_to(Standard::Itself);
        let on_base = case.on_base(&input, &failure)?;
        // Beside a base the search steps over old failures, and one of those may have spoilt the input.
        // So may a pass on whose output the validator has crashed.
        if on_base.is_none() && !lacks_an_answer.get() || case.is_valid(&input) {
            let is_old = on_base == Some(OnBase::FailsAlike);
            return Ok(Some(Isolated { case: case.beside(on_base), module: input, cause, is_old }));
        }
    }
    // The pass may depend on what earlier ones have left in the compiler's memory.
    let case = case_for(&passes.only(0..bad), &first_failure);
    Ok(Some(Isolated { case, module: module.to_vec(), cause, is_old: false }))
}
