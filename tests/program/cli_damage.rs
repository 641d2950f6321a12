//! Randomly damaged modules and sequences get an answer: no panic and no hang.

use std::panic::{AssertUnwindSafe, catch_unwind};

use prost::Message as _;
use rand::{Rng as _, SeedableRng as _};
use rand_chacha::ChaCha8Rng;
use spirv_fuzz::proto::TransformationSequence;
use spirv_fuzz::{FuzzOptions, Fuzzer, Length, ReplayOptions, Shader, replay};

use crate::common::{seed, seeds};
use crate::sandbox::{Sandbox, corpus};

/// Of modules, and again of sequences.
const CASES: u32 = 5000;
/// One case in this many also goes through the program, with and without `spirv-val`.
const PROGRAM_SAMPLE: u32 = 50;

/// A corpus shader and a sequence recorded on it.
struct Original {
    module: Vec<u8>,
    shader: Shader,
    sequence: TransformationSequence,
}

fn options(steps: usize) -> FuzzOptions {
    let mut options = FuzzOptions::default();
    (options.length, options.all_passes) = (Length::AtMost(steps), true);
    options
}

fn originals() -> Vec<Original> {
    let entries = std::fs::read_dir(corpus("")).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> =
        entries.filter(|path| path.extension() == Some("spv".as_ref())).collect();
    paths.sort();
    let original = |(seed, path)| {
        let module = std::fs::read(path).unwrap();
        let shader = Shader::load(&module).unwrap();
        let sequence = Fuzzer::new(&shader, options(150)).unwrap().fuzz(seed).unwrap().sequence;
        Original { module, shader, sequence }
    };
    (seed(0)..).zip(paths).map(original).collect()
}

struct Vandal(ChaCha8Rng);

impl Vandal {
    fn below(&mut self, limit: usize) -> usize {
        self.0.next_u32() as usize % limit.max(1)
    }

    /// Mostly harms that leave the framing whole, as those reach furthest.
    fn damage(&mut self, bytes: &[u8], unit: usize) -> Vec<u8> {
        let mut bytes = bytes.to_vec();
        for _ in 0..1 + self.below(2) {
            let [at, other] = [(); 2].map(|()| self.below(bytes.len() / unit) * unit);
            if bytes.len() < unit {
                break;
            }
            match self.below(12) {
                0 => bytes.truncate(at + self.below(unit)),
                1 => drop(bytes.drain(at..at + unit)),
                2 => bytes[at..at + unit].fill([0, 0xff][self.below(2)]),
                3 | 4 => bytes[at + self.below(unit)] ^= 1 << self.below(8),
                5 | 6 => bytes.copy_within(other..other + unit, at),
                7 | 8 => bytes[at] = self.below(128) as u8,
                _ => bytes[at] = bytes[at].wrapping_add([1, 255][self.below(2)]),
            }
        }
        bytes
    }
}

/// Runs `case` for every seed. It returns whether the damaged input got past the decoder.
fn survive(case: impl Fn(u32, &Original, &mut Vandal) -> bool) {
    let originals = originals();
    let (mut panicked, mut accepted) = (Vec::new(), 0);
    for (seed, original) in seeds(0..CASES).zip(originals.iter().cycle()) {
        let mut vandal = Vandal(ChaCha8Rng::seed_from_u64(seed.into()));
        match catch_unwind(AssertUnwindSafe(|| case(seed, original, &mut vandal))) {
            Ok(was_accepted) => accepted += u32::from(was_accepted),
            Err(_) => panicked.push(seed),
        }
    }
    assert!(panicked.is_empty(), "these seeds panicked: {panicked:?}");
    assert!((CASES / 20..CASES * 19 / 20).contains(&accepted), "{accepted} were accepted");
}

fn through_the_program(module: &[u8], sequence: &[u8], modes: &[&str]) {
    let sandbox = Sandbox::empty();
    sandbox.write("in.spv", module);
    sandbox.write("steps", sequence);
    for mode in modes {
        for validation in ["", "--skip-validation"] {
            let run = sandbox.run(&format!("in.spv -o out.spv {mode} {validation}"));
            if !run.output.status.success() {
                run.fails_with("error: ");
            }
        }
    }
}

#[test]
fn damaged_modules() {
    survive(|seed, original, vandal| {
        let module = vandal.damage(&original.module, 4);
        if seed % PROGRAM_SAMPLE == 0 {
            let modes = ["--seed 1", "--replay steps", "--force-render-red"];
            through_the_program(&module, &original.sequence.encode_to_vec(), &modes);
        }
        let Ok(shader) = Shader::load(&module) else { return false };
        // Our verifier lets some invalid modules through, so errors are in order here.
        _ = replay(&shader, &original.sequence.transformation, &ReplayOptions::default());
        _ = Fuzzer::new(&shader, options(300)).and_then(|fuzzer| fuzzer.fuzz(seed));
        true
    });
}

#[test]
fn damaged_sequences() {
    survive(|seed, original, vandal| {
        let bytes = match seed % 4 {
            0 => vandal.damage(&serde_json::to_vec(&original.sequence).unwrap(), 1),
            _ => vandal.damage(&original.sequence.encode_to_vec(), 1),
        };
        if seed % PROGRAM_SAMPLE == 0 {
            through_the_program(&original.module, &bytes, &["--replay steps"]);
        }
        let decoded = TransformationSequence::decode(&bytes[..]).ok();
        let Some(sequence) = decoded.or_else(|| serde_json::from_slice(&bytes).ok()) else {
            return false;
        };
        sequence.transformation.len() > 1
            && replay(&original.shader, &sequence.transformation, &ReplayOptions::default()).is_ok()
    });
}
