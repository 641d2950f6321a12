//! Reducing the text that a compiler reads, once the module behind it is small.

use std::collections::BTreeSet;

use anyhow::Result;

use super::cuts::cuts;
use super::search::Small;
use crate::campaign::findings::files;
use crate::campaign::toolchain::{Asking, Failure, Judge, OnBase, Target, Verdict};
use crate::campaign::triage::Case;

/// The text of a small module is short already, so this need only be enough to tidy it.
const MOST_CUTS: usize = 80;

/// If a compiler of a shading language has failed on a helper's text: that compiler alone, the name
/// for the text's file, and the text.
pub(super) fn of<'a>(
    case: &Case,
    failure: &'a Failure,
) -> Option<(Target, &'static str, &'a [u8])> {
    let target = case.target.on_source_of(failure)?;
    let file = files::source(target.source()?.0)?;
    Some((target, file, failure.translation.as_deref()?))
}

/// The module stays, and says what the text must compute. So a cut is kept only if a second compiler
/// still gets the text right, and no search can slip from one compiler's bug to the other's.
pub(super) fn reduce(case: &Case, mut small: Small) -> Result<Small> {
    let Some((target, _, text)) = of(case, &small.failure) else { return Ok(small) };
    let Ok(mut text) = String::from_utf8(text.to_vec()) else { return Ok(small) };
    let (first, limit) = (target.asking(Asking::Never), case.patience());
    let is_wrong_code = case.signature.kind.is_wrong_code();
    let on =
        |target: &Target, text: &str| Case { target: target.with_source(text), ..case.clone() };
    let is_right = |second: &Target, text: &str| -> Result<bool> {
        let case = Case { least_on_base: OnBase::FailsAlike, ..on(second, text) };
        Ok(matches!(
            case.verdict(&small.module, limit)?,
            Verdict::Passed(judges) if !is_wrong_code || judges.contains(&Judge::Interpreter)
        ))
    };
    // A cut could make the text itself undefined, in a way that the second compiler happens to hide.
    if is_wrong_code && small.failure.computed.is_none() {
        return Ok(small);
    }
    let mut second = first.second_compiler();
    if !second.as_ref().map_or(Ok(false), |second| is_right(second, &text))? {
        // Any broken text is rejected, and any changed one gives other results.
        if small.failure.opinion.is_some() {
            return Ok(small);
        }
        second = None;
    }
    let is_valid = |text: &str| second.as_ref().map_or(Ok(true), |it| is_right(it, text));

    let (mut tried, mut best) = (BTreeSet::new(), None);
    'search: while !case.budget.is_overdue() {
        // Without a cast, two compilers may each be right to compute something else.
        for cut in cuts(&text, !is_wrong_code) {
            if tried.len() == MOST_CUTS || case.budget.is_overdue() {
                break;
            }
            if !tried.insert(cut.identity(&text)) {
                continue;
            }
            // Most cuts leave no program, and the quicker compiler is to say so.
            let shorter = cut.made_in(&text);
            if (!first.is_slow || is_valid(&shorter)?)
                && let Some(failure) = on(&first, &shorter).confirm(&small.module, limit)?
                && (first.is_slow || is_valid(&shorter)?)
            {
                (text, best) = (shorter, Some(failure));
                continue 'search;
            }
        }
        break;
    }
    if let Some(best) = best {
        let Failure { commands_run, opinion, .. } = small.failure;
        small.failure = Failure { commands_run, opinion, ..best };
    }
    Ok(small)
}
