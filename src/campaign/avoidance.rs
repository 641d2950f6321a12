//! Turning the search away from the bugs that it has found. Each repeat costs a dozen calls, and hides
//! whatever else its test might have shown.

use super::inputs::Avoided;
use super::triage::{Knowledge, KnownCause};
use crate::engines::trigger::{self, Traits};
use crate::random::Random;
use crate::system::text::digest;

/// A bug that spoils this share of all tests is avoided in half of them.
const TOLERABLE_SHARE: f64 = 0.0005;
/// Some tests must still have what it needs, as that may have another bug.
const GREATEST_CHANCE: f64 = 0.95;
/// Many bugs need these, so one of them must not take these away from most tests.
const COMMON: [&str; 5] =
    ["OpLoopMerge", "OpFunctionCall", "OpSwitch", "OpPhi", "OpSelectionMerge"];
const GREATEST_CHANCE_FOR_COMMON: f64 = 0.3;

/// The more often a bug has come again, the likelier a test is to lack one thing that it needs. That
/// is its pass where passes are drawn, and otherwise a part of its trigger.
pub(super) fn avoided(knowledge: &Knowledge, tests: u64, seed: u32) -> Avoided {
    let (mut avoided, mut random) =
        (Avoided::default(), Random::new(digest(format!("avoid {seed}"))));
    let tolerable = 1.0 + TOLERABLE_SHARE * tests as f64;
    let is_due = |random: &mut Random, hits: u64, greatest: f64| {
        let repeats = hits.saturating_sub(1) as f64;
        f64::from(random.word())
            < (repeats / (repeats + tolerable)).min(greatest) * f64::from(u32::MAX)
    };
    for KnownCause { cause, hits, drawn_hits, .. } in &knowledge.causes {
        // Many passes fold, so there it is no help to leave one out.
        let by_pass = if cause.flag.is_some() && !cause.is_in_folder { *drawn_hits } else { 0 };
        if is_due(&mut random, by_pass, GREATEST_CHANCE) {
            avoided.flags.extend(cause.flag.clone());
        }
        let is_common = |part: &&Traits| COMMON.iter().any(|&name| part.contains(name));
        let parts =
            cause.trigger.values().filter(|part| part.iter().any(|it| trigger::can_be_avoided(it)));
        let (common, rare): (Vec<_>, Vec<_>) = parts.partition(is_common);
        let (parts, greatest) = if rare.is_empty() {
            (common, GREATEST_CHANCE_FOR_COMMON)
        } else {
            (rare, GREATEST_CHANCE)
        };
        if is_due(&mut random, hits.saturating_sub(by_pass), greatest) {
            avoided.traits.extend(random.pick(&parts).into_iter().flatten().cloned());
        }
    }
    // A feature such as debug information has many bugs, which together would keep it from every test.
    if random.coin() {
        avoided
            .traits
            .retain(|name| trigger::features_with(&[name.clone()].into()).next().is_none());
    }
    avoided
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::campaign::findings::Cause;

    /// In how many of 1,000 tests each of the names is avoided, as a trait or a flag.
    fn counts<const N: usize>(
        parts: &[&[&str]],
        [hits, drawn_hits]: [u64; 2],
        names: [&str; N],
    ) -> [usize; N] {
        let part = |names: &&[&str]| (names[0].into(), names.iter().map(|&it| it.into()).collect());
        let (trigger, flag) = (parts.iter().map(part).collect(), Some("--fuse".to_owned()));
        let known = KnownCause {
            hits,
            drawn_hits,
            ..KnownCause::alone(Cause { trigger, flag, ..Cause::default() })
        };
        let knowledge = Knowledge { causes: vec![known], ..Knowledge::default() };
        let all = Vec::from_iter((0..1000).map(|seed| avoided(&knowledge, 4000, seed)));
        names.map(|name| {
            all.iter().filter(|it| it.traits.contains(name) || it.flags.contains(name)).count()
        })
    }

    #[test]
    fn a_frequent_bug_loses_one_part_of_its_trigger_in_most_programs() {
        let trigger: &[&[&str]] = &[&["SMin", "SClamp"], &["OpIAdd"], &["OpLoopMerge"]];
        let [frequent, rare, single] = [500, 2, 1]
            .map(|hits| counts(trigger, [hits, 0], ["SClamp", "OpIAdd", "OpLoopMerge", "--fuse"]));
        assert!(frequent[..2].iter().all(|count| (400..550).contains(count)), "{frequent:?}");
        assert!(frequent[0] + frequent[1] < 1000 && rare[0] + rare[1] < 350, "{rare:?}");
        assert_eq!((&frequent[2..], single), (&[0, 0][..], [0; 4]));
    }

    #[test]
    fn half_of_the_tests_may_have_a_feature_however_many_bugs_it_has() {
        let [avoiding] = counts(&[&["debug information"]], [500, 0], ["debug information"]);
        assert!((400..550).contains(&avoiding), "{avoiding}");
    }

    #[test]
    fn a_bug_of_a_drawn_pass_loses_that_pass_and_loops_mostly_stay() {
        let names = ["--fuse", "OpLoopMerge"];
        let [drawn, fixed] = [500, 0].map(|drawn| counts(&[&["OpLoopMerge"]], [500, drawn], names));
        assert!(drawn[0] > 900 && drawn[1] == 0, "{drawn:?}");
        assert!(fixed[0] == 0 && (200..400).contains(&fixed[1]), "{fixed:?}");
    }
}
