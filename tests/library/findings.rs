//! The sequences in `findings/` still give the modules that its page lists.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use prost::Message as _;
use spirv_fuzz::Outcome;
use spirv_fuzz::proto::TransformationSequence;

use crate::common::checks::{corpus, digest};

#[test]
fn each_finding_replays_whole_to_its_listed_module_which_is_valid() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("findings");
    let page = fs::read_to_string(folder.join("sequences.md")).unwrap();
    let mut listed = BTreeSet::new();
    for row in page.lines().filter(|line| line.starts_with("| [")) {
        let cells: Vec<&str> = row.split('|').map(|cell| cell.trim_matches([' ', '`'])).collect();
        let ["", link, _failure, shader, step_count, expected, ""] = cells[..] else {
            panic!("{row}")
        };
        let (_number, file) = link.trim_end_matches(')').split_once("](").expect(row);
        let bytes = fs::read(folder.join(file)).expect(file);
        let steps = TransformationSequence::decode(&bytes[..]).expect(file).transformation;
        assert_eq!(steps.len().to_string(), step_count, "{file}");

        let input = corpus(shader).remove(0);
        let replay = input.replay(&steps).expect(file);
        assert!(!replay.outcomes.contains(&Outcome::Skipped), "{file} skips a step");
        assert_eq!(digest(&replay.variant.module)[..8], *expected, "{file}");
        input.check_valid(&replay.variant.module).expect(file);
        listed.insert(folder.join(file));
    }

    let entries = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let targets = entries(&folder).filter(|path| path.is_dir());
    let is_sequence = |path: &PathBuf| path.extension().is_some_and(|it| it == "transformations");
    let present = BTreeSet::from_iter(targets.flat_map(|it| entries(&it)).filter(is_sequence));
    assert!(!listed.is_empty());
    assert_eq!(present.difference(&listed).next(), None, "a file is not listed");
}
