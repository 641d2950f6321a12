//! Random float arithmetic on huge, tiny and cancelling numbers, which nothing has repaired. A driver
//! must keep within its bounds.
//!
//! `EDGE_PROGRAMS` asks for more programs, and `EDGE_ICD` for another driver than Debian's lavapipe.
//! `EDGE_NO_HALVES` is for one that lacks 16-bit floats.

use std::env;

use half::f16;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::lavapipe::disagreements_on;
use crate::common::seed;
use crate::sandbox::{Sandbox, lavapipe};

const INVOCATIONS: usize = 8;
const INPUTS: usize = 4;
const EXPRESSIONS: usize = 16;
const WORDS: usize = INVOCATIONS * (INPUTS + EXPRESSIONS);

struct Program {
    random: ChaCha8Rng,
    is_half: bool,
    is_relaxed: bool,
    /// Constants and inputs come from this short list, so that they cancel.
    numbers: Vec<f32>,
    decorations: String,
    constants: String,
    body: String,
    next_id: u32,
}

impl Program {
    fn new(seed: u32) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed.into());
        let kind = random.next_u32() % 5;
        let (numbers, decorations, constants, body) = Default::default();
        let (is_half, is_relaxed) =
            (kind < 2 && env::var_os("EDGE_NO_HALVES").is_none(), kind == 2);
        let mut program =
            Self { random, is_half, is_relaxed, numbers, decorations, constants, body, next_id: 0 };
        program.numbers = (0..6).map(|_| program.edge()).collect();
        program
    }

    fn below(&mut self, end: usize) -> usize {
        self.random.next_u32() as usize % end
    }

    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.below(all.len())]
    }

    fn edge(&mut self) -> f32 {
        let (digits, range) = if self.is_half || self.is_relaxed { (11, 15) } else { (24, 127) };
        let power = self.pick(&[0, 0, 0, digits, digits + 2, range / 2 + 1, range]);
        let power = (power - self.pick(&[0, 0, 1, 2])) * self.pick(&[1, -1]);
        let significand = self.pick(&[0.0, 1.0, 1.0, 1.0, 1.5, 1.1, 1.001, 1.000_000_1, 1.999]);
        let number = (significand * 2f64.powi(power)) as f32;
        if self.is_half { f16::from_f32(number).into() } else { number }
    }

    fn number(&mut self) -> f32 {
        let index = self.below(self.numbers.len());
        self.numbers[index] * self.pick(&[1.0, 1.0, -1.0])
    }

    fn fresh(&mut self) -> String {
        self.next_id += 1;
        format!("%v{}", self.next_id)
    }

    fn emit(&mut self, instruction: &str) -> String {
        let id = self.fresh();
        self.body += &format!("{id} = {instruction}\n");
        id
    }

    /// A pointer to this invocation's word in a row.
    fn word(&mut self, row: usize) -> String {
        let start = self.fresh();
        self.constants += &format!("{start} = OpConstant %uint {}\n", row * INVOCATIONS);
        let index = self.emit(&format!("OpIAdd %uint %lane {start}"));
        self.emit(&format!("OpAccessChain %to_word %buffer %zero {index}"))
    }

    fn expression(&mut self, inputs: &[String], depth: u32, is_precise: bool) -> String {
        if depth == 0 || self.below(6) == 0 {
            if self.below(2) == 0 {
                return inputs[self.below(INPUTS)].clone();
            }
            let (id, number) = (self.fresh(), self.number());
            let bits = match self.is_half {
                true => f16::from_f32(number).to_bits().into(),
                false => number.to_bits(),
            };
            self.constants += &format!("{id} = OpConstant %T !{bits}\n");
            return id;
        }
        let (op, count) = match self.below(10) {
            0..=6 => (self.pick(&["OpFAdd", "OpFAdd", "OpFSub", "OpFMul", "OpFMul", "OpFDiv"]), 2),
            7 => (self.pick(&["LessThan", "GreaterThanEqual", "Equal"]), 4),
            8 => self.pick(&[("FMin", 2), ("FMax", 2), ("Fma", 3), ("FMix", 3), ("Step", 2)]),
            _ => (self.pick(&["FAbs", "FSign", "Floor", "Fract", "Sqrt", "InverseSqrt"]), 1),
        };
        let deep = self.below(count);
        let operand = |index| {
            let depth = if index == deep { depth - 1 } else { depth / 2 };
            self.expression(inputs, depth, is_precise)
        };
        let operands = Vec::from_iter((0..count).map(operand));
        let instruction = match &operands[..] {
            [a, b, c, d] => {
                let condition = self.emit(&format!("OpFOrd{op} %bool {a} {b}"));
                format!("OpSelect %T {condition} {c} {d}")
            }
            _ if op.starts_with("Op") => format!("{op} %T {}", operands.join(" ")),
            _ => format!("OpExtInst %T %glsl {op} {}", operands.join(" ")),
        };
        let id = self.emit(&instruction);
        if is_precise && op.starts_with("Op") {
            self.decorations += &format!("OpDecorate {id} NoContraction\n");
        }
        if self.is_relaxed {
            self.decorations += &format!("OpDecorate {id} RelaxedPrecision\n");
        }
        id
    }

    fn assembly(&mut self) -> String {
        let resize = if self.is_half { "OpFConvert" } else { "OpCopyObject" };
        let input = |row| {
            let word = self.word(row);
            let loaded = self.emit(&format!("OpLoad %float {word}"));
            self.emit(&format!("{resize} %T {loaded}"))
        };
        let inputs = Vec::from_iter((0..INPUTS).map(input));
        for row in INPUTS..INPUTS + EXPRESSIONS {
            let (depth, is_precise) = (self.pick(&[2, 2, 3, 4]), self.below(5) == 0);
            let value = self.expression(&inputs, depth, is_precise);
            let mut result = self.emit(&format!("{resize} %float {value}"));
            if self.below(8) == 0 {
                let bits = self.emit(&format!("OpBitcast %uint {result}"));
                let sign = self.emit(&format!("OpShiftRightLogical %uint {bits} %last_bit"));
                result = self.emit(&format!("OpConvertUToF %float {sign}"));
            }
            let word = self.word(row);
            self.body += &format!("OpStore {word} {result}\n");
        }
        let Self { decorations, constants, body, is_half, .. } = self;
        let (capability, half) =
            if *is_half { ("OpCapability Float16", "%T = OpTypeFloat 16") } else { ("", "") };
        let text = format!(
            "OpCapability Shader {capability} %glsl = OpExtInstImport \"GLSL.std.450\"
            OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main \"main\" %index
            OpExecutionMode %main LocalSize {INVOCATIONS} 1 1 {decorations}
            OpDecorate %index BuiltIn LocalInvocationIndex OpDecorate %words ArrayStride 4
            OpDecorate %block Block OpMemberDecorate %block 0 Offset 0
            OpDecorate %buffer DescriptorSet 0 OpDecorate %buffer Binding 0
            %void = OpTypeVoid %signature = OpTypeFunction %void %bool = OpTypeBool
            %uint = OpTypeInt 32 0 %float = OpTypeFloat 32 {half} %zero = OpConstant %uint 0
            %last_bit = OpConstant %uint 31 %length = OpConstant %uint {WORDS} {constants}
            %words = OpTypeArray %float %length %block = OpTypeStruct %words
            %to_block = OpTypePointer StorageBuffer %block %to_word = OpTypePointer StorageBuffer %float
            %to_index = OpTypePointer Input %uint %index = OpVariable %to_index Input
            %buffer = OpVariable %to_block StorageBuffer
            %main = OpFunction %void None %signature %entry = OpLabel %lane = OpLoad %uint %index
            {body} OpReturn OpFunctionEnd"
        );
        if *is_half { text } else { text.replace("%T ", "%float ") }
    }

    fn scene(&mut self) -> String {
        let values = Vec::from_iter((0..WORDS).map(|_| format!("{:#x}", self.number().to_bits())));
        format!("workgroups = [1, 1, 1]\n[[buffer]]\nbinding = 0\nvalues = {values:?}\n")
    }
}

#[test]
fn a_driver_keeps_within_the_bounds_of_unrepaired_arithmetic() {
    let count = env::var("EDGE_PROGRAMS").map_or(12, |count| count.parse().unwrap());
    let icd = env::var_os("EDGE_ICD").map_or_else(lavapipe, Into::into);
    let (mut failures, mut held) = (String::new(), 0);
    for seed in (0..count).map(seed) {
        let (sandbox, mut program) = (Sandbox::empty(), Program::new(seed));
        sandbox.write("a.spvasm", program.assembly());
        sandbox.write("a.scene.toml", program.scene());
        sandbox
            .tool("spirv-as", ["--target-env", "vulkan1.1", "a.spvasm", "-o", "a.spv"])
            .success();
        let (wrong, pinned) = disagreements_on(&sandbox, &icd, "--skip-validation");
        held += pinned - INVOCATIONS * INPUTS;
        if !wrong.is_empty() {
            let [scene, code] = ["a.scene.toml", "a.spvasm"].map(|name| sandbox.text(name));
            failures += &format!("seed {seed}: {wrong:?}\n{scene}{code}\n");
        }
    }
    let total = count as usize * INVOCATIONS * EXPRESSIONS;
    println!("{held} of {total} results are exact or bounded");
    assert!(failures.is_empty(), "{failures}");
    assert!(held * 5 > total);
}
