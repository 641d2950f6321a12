//! Variants compute what their originals do, on lavapipe.
//!
//! Lavapipe itself gets about one variant in 200 wrong, so a disagreement gets a second opinion.
//! A variant that means something else stays wrong however it is reshaped. A driver's bug needs a
//! certain shape of code, and seldom survives.

use spirv_fuzz::{FuzzOptions, Fuzzer, Length, Outcome, Shader};

use crate::common::checks::{Dice, Input, corpus};
use crate::common::seeds;
use crate::sandbox::{Run, Sandbox, lavapipe};

/// Their results are exact, so a variant's must be the same bit for bit.
const SHADERS: [&str; 6] = [
    "collatz_steps.opt",
    "digit_glyphs",
    "matrix_chain.vk13",
    "prefix_scan",
    "slope_shade.opt",
    "subgroup_totals",
];
const VARIANTS_PER_SHADER: u32 = 3;
/// Undefined behaviour may come and go with the shape too, so few variants may be excused.
const MOST_EXCUSED: usize = 3;

#[derive(Debug, PartialEq)]
enum Verdict {
    Agrees,
    AgreesOnceReshaped,
    Differs,
}

struct Judge {
    sandbox: Sandbox,
    original: Input,
    expected: String,
}

impl Judge {
    fn new(name: &str) -> Self {
        let (sandbox, original) =
            (Sandbox::with_shader(name), corpus(&format!("{name}.spv")).remove(0));
        let expected = digest(&sandbox, &original.shader.to_bytes()).expect(name);
        Self { sandbox, original, expected }
    }

    fn agrees(&self, module: &[u8]) -> bool {
        digest(&self.sandbox, module).as_ref() == Some(&self.expected)
    }

    fn verdict(&self, module: &[u8]) -> Verdict {
        if self.agrees(module) {
            return Verdict::Agrees;
        }
        let optimised = ["-O", "-Os"].into_iter().filter_map(|flag| self.optimised(module, flag));
        let mut options = FuzzOptions::default();
        (options.length, options.all_passes) = (Length::Exactly(1000), true);
        // With no facts, the fuzzer leaves the meaning of every part of the module alone.
        let fuzzer = Fuzzer::new(&Shader::load(module).unwrap(), options).unwrap();
        let fuzzed = seeds(0..8).map(|seed| fuzzer.fuzz(seed).unwrap().module);
        match optimised.chain(fuzzed).any(|reshaped| self.agrees(&reshaped)) {
            true => Verdict::AgreesOnceReshaped,
            false => Verdict::Differs,
        }
    }

    /// `None` if `spirv-opt` meets a bug of its own.
    fn optimised(&self, module: &[u8], flag: &str) -> Option<Vec<u8>> {
        self.sandbox.write("plain.spv", module);
        let args = ["20", "spirv-opt", flag, "plain.spv", "-o", "-"];
        let optimised = self.sandbox.tool("timeout", args).output.stdout;
        self.original.check_valid(&optimised).is_ok().then_some(optimised)
    }
}

/// `None` if the driver crashes or hangs.
fn digest(sandbox: &Sandbox, module: &[u8]) -> Option<String> {
    sandbox.write("in.spv", module);
    let args = ["run", "in.spv", "--skip-validation", "--timeout", "30"];
    let run = Run::of(sandbox.command().env("VK_ICD_FILENAMES", lavapipe()).args(args));
    (run.output.status.code() != Some(2)).then(|| run.success().stdout())
}

#[test]
fn variants_and_subsequences_compute_what_their_originals_do() {
    let mut options = FuzzOptions::default();
    options.length = Length::AtMost(600);
    // No driver takes it.
    options.disabled_passes = vec!["add-opencl-debug-info".to_owned()];
    let (mut seeds, mut excused) = (seeds(4000..5000), Vec::new());
    for name in SHADERS {
        let judge = Judge::new(name);
        for seed in seeds.by_ref().take(VARIANTS_PER_SHADER as usize) {
            let input = &judge.original;
            let variant = input.varied_fuzzer(seed, options.clone()).unwrap().fuzz(seed).unwrap();
            let thinned = input.check_subsequence(&variant, &mut Dice::new(seed)).unwrap();
            let mut verdicts = vec![judge.verdict(&variant.module)];
            // A subsequence that gains a hazard promises nothing.
            if !thinned.outcomes.iter().any(|outcome| matches!(outcome, Outcome::Hazardous(_))) {
                verdicts.push(judge.verdict(&thinned.variant.module));
            }
            let case = format!("{name} with seed {seed}: {verdicts:?}");
            assert!(!verdicts.contains(&Verdict::Differs), "{case}");
            excused.extend(verdicts.contains(&Verdict::AgreesOnceReshaped).then_some(case));
        }
    }
    assert!(excused.len() <= MOST_EXCUSED, "too many to blame on the driver: {excused:#?}");
}

#[test]
fn a_second_opinion_does_not_excuse_a_module_that_means_something_else() {
    let judge = Judge::new("crc_bits");
    let text = judge.sandbox.tool("spirv-dis", ["in.spv"]).success().stdout();
    judge.sandbox.write("altered.spvasm", text.replacen("OpBitwiseXor", "OpBitwiseOr", 1));
    let args = ["--target-env", "vulkan1.0", "altered.spvasm", "-o", "-"];
    let altered = judge.sandbox.tool("spirv-as", args).success().output.stdout;
    assert_eq!(judge.verdict(&altered), Verdict::Differs);
}
