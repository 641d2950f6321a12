//! A sequence for each kind of Khronos' spirv-fuzz, as that tool wrote it,
//! must replay to the module that it gave.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use prost::Message as _;
use spirv_fuzz::proto::TransformationSequence;

use crate::common::checks;

#[test]
fn each_kind_replays_to_the_recorded_bytes() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings");
    let mut kinds = BTreeSet::new();
    // Each line has a kind, its input in the corpus, and the start of the SHA-256 of the result.
    for line in fs::read_to_string(folder.join("index.txt")).unwrap().lines() {
        let [name, input, expected] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let bytes = fs::read(folder.join(format!("{name}.transformations"))).unwrap();
        let sequence = TransformationSequence::decode(&bytes[..]).unwrap();
        let input = checks::corpus(input).remove(0);
        let variant = input.replay(&sequence.transformation).unwrap().variant;

        assert_eq!(checks::digest(&variant.module)[..16], *expected, "{name}");
        assert_eq!(variant.sequence.encode_to_vec(), bytes, "{name} is written back differently");
        let json = serde_json::to_string(&sequence).unwrap();
        assert_eq!(
            serde_json::from_str::<TransformationSequence>(&json).unwrap(),
            sequence,
            "{name}"
        );
        kinds.extend(sequence.transformation.last().map(checks::kind_of));
    }
    assert_eq!(kinds.len(), 88, "that tool has 88 kinds");
}
