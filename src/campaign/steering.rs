//! Turning generated programs away from the operations of bugs that have been found.

use super::digest::digest;
use super::operations;
use super::sample::Sample;
use super::state::Run;
use crate::semantics::Operation;

/// A bug that spoils this share of all tests is avoided in half of the programs.
const TOLERABLE_SHARE: f64 = 0.002;
/// Some programs must still have the operation, as it may have another bug.
const GREATEST_CHANCE: f64 = 0.95;

/// For the program with this seed. The more often a bug has come again, the likelier it loses one
/// of the operations that it needs. The others stay, as they may meet in new ways.
pub(super) fn avoided(run: &Run, seed: u32) -> Vec<Operation> {
    let tolerable = 1.0 + TOLERABLE_SHARE * run.tested.count() as f64;
    let avoid = |sample: &Sample| {
        let needed = operations::telling(&sample.cause()?.operations);
        let needed = Vec::from_iter(needed.filter_map(operations::computing));
        let repeats = sample.repeats as f64;
        let chance = (repeats / (repeats + tolerable)).min(GREATEST_CHANCE);
        let draw = digest(format!("{seed} {}", sample.folder_name()));
        let is_avoided = f64::from(draw) < chance * f64::from(u32::MAX);
        is_avoided.then(|| needed.get(draw as usize % needed.len().max(1)).copied())?
    };
    let repeating = run.samples().filter(|sample| sample.is_current() && sample.repeats > 0);
    repeating.filter_map(avoid).flatten().copied().collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use spirv::GlslStd450Op;

    use super::*;
    use crate::ir::Op;

    /// A run of 1,000 tests, with one bug that needs SMin and OpIAdd.
    fn run_with(repeats: u64) -> Run {
        let cause = json!({ "frames": [], "operations": ["SMin", "OpIAdd"] });
        let case = json!({ "instructions": 30, "command": "" });
        let sample = json!({
            "run": 0, "number": 0, "shader": "", "seed": 0, "found_after": 0, "stage": "minimal",
            "steps": 0, "bytes": 0, "kinds": [], "reproduction": "", "versions": [], "repeats": repeats,
            "reduction": { "extent": "complete", "case": case, "cause": cause, "done_after": 0 },
        });
        let signature = json!({ "kind": "wrong-result", "text": "", "vague": true });
        let shard = json!({ "index": 1, "of": 1 });
        serde_json::from_value(json!({
            "id": 0, "plan": { "target": "", "shaders": 0, "fuzzing": "", "seed": 0, "shard": shard },
            "versions": [], "seconds": 0, "tested": { "all_below": 1000, "others": [] }, "set_aside": [],
            "buckets": [{ "signature": signature, "hits": 0, "samples": [sample] }], "tallies": [],
        }))
        .unwrap()
    }

    #[test]
    fn a_frequent_bug_loses_one_operation_with_its_family_in_most_programs() {
        let counts = |repeats| {
            let run = run_with(repeats);
            let all = Vec::from_iter((0..1000).map(|seed| avoided(&run, seed)));
            [Operation::Glsl(GlslStd450Op::UClamp), Operation::Core(Op::IAdd)]
                .map(|operation| all.iter().filter(|avoided| avoided.contains(&operation)).count())
        };
        let [frequent, rare] = [500, 1].map(counts);
        assert!(frequent.iter().all(|count| (400..550).contains(count)), "{frequent:?}");
        assert!(frequent[0] + frequent[1] < 1000 && rare[0] + rare[1] < 350, "{rare:?}");
        assert_eq!(counts(0), [0, 0]);
    }
}
