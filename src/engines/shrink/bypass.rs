//! Removing a step that others lean on by accident.
//!
//! A step often only marks the place for a later one, or passes a value on to it. The later step
//! then does as well with the place or the value that the first one had:
//!
//! ```text
//! %a = copy of %x before P; %b = copy of %a before %a   =>   %b = copy of %x before P
//! ```
//!
//! Messages are edited in their JSON form, which needs no knowledge of any kind. A wrong guess
//! only gives a step that does not apply, or that has a new hazard.

use serde::Deserialize as _;
use serde_json::Value;

use super::candidate::{Candidate, Fate, State, Step};
use super::judge::Judge;
use crate::engines::verdicts::Halt;
use crate::ir::{Id, Module};
use crate::proto::Transformation;
use crate::proto::transformation::Transformation as Kind;
use crate::shader::Shader;

/// The field by which an instruction descriptor is recognised.
const BASE: &str = "baseInstructionResultId";
/// The paths of the fields that the schema calls ids, such as `store.valueId`; sorted.
const ID_FIELDS: &[&str] = include!(concat!(env!("OUT_DIR"), "/id_fields.rs"));
/// Bounds the guesses for a step that names many ids.
const MOST_IDS: usize = 12;

/// Tries each step once, from the last.
pub(super) fn bypass_steps(judge: &mut Judge) -> Result<(), Halt> {
    let (shader, mut end) = (judge.shader, judge.best().len());
    // Steps come and go, but the type of an id stays.
    let types = Candidate::replay(shader, judge.best().to_vec()).module;
    'smaller: loop {
        let steps = judge.best().to_vec();
        let bypass = |index| Some((index, bypass(shader, &steps, index, &types)?));
        let mut candidates = (0..end.min(steps.len())).rev().filter_map(bypass);
        while let Some((index, candidate)) = candidates.next() {
            if judge.offer(candidate, candidates.clone().map(|next| next.1))? {
                end = index;
                continue 'smaller;
            }
        }
        return Ok(());
    }
}

/// All the steps but the one at `index`, if each that needed it can do without.
fn bypass(shader: &Shader, steps: &[Step], index: usize, types: &Module) -> Option<Candidate> {
    let mut rest = [&steps[..index], &steps[index + 1..]].concat();
    let mut state = State::new(shader, &rest);
    for step in &mut rest {
        match state.apply(step) {
            Fate::Applied => continue,
            Fate::GainedHazard => return None,
            Fate::Skipped => {}
        }
        (state, *step) = rewrites(step, &steps[index], types)?.find_map(|rewritten| {
            let mut trial = state.clone();
            (trial.apply(&rewritten) == Fate::Applied).then_some((trial, rewritten))
        })?;
    }
    Some(Candidate::adopt(shader, rest, state))
}

/// Versions of `step` that name what `gone` named, instead of what it made.
fn rewrites(step: &Step, gone: &Step, types: &Module) -> Option<impl Iterator<Item = Step>> {
    let (mut message, mut gone) = (fields(step)?, fields(gone)?);
    let mut places = vec![message.clone()];
    if let (Some(old), Some(new)) = (place(&mut message).cloned(), place(&mut gone)) {
        let mut rebased = old;
        rebased[BASE] = new[BASE].clone();
        for new in [rebased, new.clone()] {
            *place(&mut message)? = new;
            places.push(message.clone());
        }
    }

    let (named, offered) = (ids(&mut places[0]), ids(&mut gone));
    let sort = |id: Id| (types.type_of(id), types.is_type(id), types.block(id).is_some());
    let mut swaps = vec![None];
    for &old in offered.iter().filter(|id| named.contains(id)) {
        let is_like =
            |&&new: &&Id| new != old && types.def(new).is_some() && sort(new) == sort(old);
        swaps.extend(offered.iter().filter(is_like).map(|&new| Some((old, new))));
    }

    let (origin, role) = (step.origin, step.role);
    let guesses = swaps.into_iter().flat_map(move |swap| {
        places.clone().into_iter().map(move |mut message| {
            for_each_id(&mut message, "", &mut |id| match swap {
                Some((old, new)) if *id == old => *id = new.into(),
                _ => {}
            });
            message
        })
    });
    // An old hazard was about other operands, so it excuses nothing here.
    Some(guesses.skip(1).filter_map(move |message| {
        Some(Step::new(Transformation::deserialize(message).ok()?, origin, None).with_role(role))
    }))
}

/// Function bodies have their own shrinker.
fn fields(step: &Step) -> Option<Value> {
    let is_function = matches!(step.message.transformation, Some(Kind::AddFunction(_)));
    (!is_function).then(|| serde_json::to_value(&*step.message).ok())?
}

/// The descriptor of the instruction at which a step works.
fn place(message: &mut Value) -> Option<&mut Value> {
    let fields = message.as_object_mut()?.values_mut().next()?.as_object_mut()?;
    fields.values_mut().find(|field| field.get(BASE).is_some())
}

fn ids(message: &mut Value) -> Vec<Id> {
    let mut ids = Vec::new();
    for_each_id(message, "", &mut |id| {
        ids.extend(id.as_u64().map(|id| id as Id).filter(|id| !ids.contains(id)));
    });
    ids.truncate(MOST_IDS);
    ids
}

/// `path` leads to `value`. The base of a descriptor is a place, not an operand.
fn for_each_id(value: &mut Value, path: &str, visit: &mut impl FnMut(&mut Value)) {
    match value {
        Value::Number(_) if ID_FIELDS.binary_search(&path).is_ok() => visit(value),
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_id(item, path, visit)),
        Value::Object(fields) => {
            for (name, field) in fields.iter_mut().filter(|field| field.0 != BASE) {
                for_each_id(field, format!("{path}.{name}").trim_start_matches('.'), visit);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_schema_tells_ids_from_literals() {
        let named = |mut message: Value| {
            Transformation::deserialize(&message).unwrap();
            ids(&mut message)
        };
        assert_eq!(named(json!({"compositeConstruct": {"component": [5, 6]}})), [5, 6]);
        assert_eq!(named(json!({"vectorShuffle": {"component": [1], "vector1": 7}})), [7]);
        let weights = json!({"first": 1, "second": 2});
        assert_eq!(named(json!({"adjustBranchWeights": {"branchWeights": weights}})), [0; 0]);
        assert_eq!(named(json!({"addOpphiSynonym": {"predToId": [weights]}})), [1, 2]);
    }
}
