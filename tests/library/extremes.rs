//! Valid modules of extreme shapes, which must fuzz on a small stack.

use spirv::Op;
use spirv_fuzz::{FuzzOptions, Fuzzer, Length, ReplayOptions, Shader, replay};

use crate::common::seeds;

const STEPS: usize = 2000;
const MAIN: u32 = 1;
const TRUE: u32 = 5;
const FIRST_LABEL: u32 = 10;

/// A compute shader whose function has these instructions.
fn module(bound: u32, body: impl IntoIterator<Item = (Op, Vec<u32>)>) -> Vec<u8> {
    let head = [
        (Op::Capability, vec![1]),
        (Op::MemoryModel, vec![0, 1]),
        (Op::EntryPoint, vec![5, MAIN, u32::from(b'm')]),
        (Op::ExecutionMode, vec![MAIN, 17, 1, 1, 1]),
        (Op::TypeVoid, vec![2]),
        (Op::TypeFunction, vec![3, 2]),
        (Op::TypeBool, vec![4]),
        (Op::ConstantTrue, vec![4, TRUE]),
        (Op::Function, vec![2, MAIN, 0, 3]),
    ];
    let mut words = vec![spirv::MAGIC_NUMBER, 0x0001_0000, 0, bound, 0];
    for (op, operands) in
        head.into_iter().chain(body).chain([(Op::Return, vec![]), (Op::FunctionEnd, vec![])])
    {
        words.push((operands.len() as u32 + 1) << 16 | op as u32);
        words.extend(operands);
    }
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn branch_to(label: u32) -> [(Op, Vec<u32>); 2] {
    [(Op::Branch, vec![label]), (Op::Label, vec![label])]
}

fn check(bytes: Vec<u8>, runs: u32) {
    let work = move || {
        let shader = Shader::load(&bytes).unwrap();
        let mut options = FuzzOptions::default();
        options.length = Length::Exactly(STEPS);
        let fuzzer = Fuzzer::new(&shader, options).unwrap();
        for seed in seeds(0..runs) {
            let variant = fuzzer.fuzz(seed).unwrap();
            assert_eq!(variant.sequence.transformation.len(), STEPS, "seed {seed}");
            let again =
                replay(&shader, &variant.sequence.transformation, &ReplayOptions::default())
                    .unwrap();
            assert!(again.variant.module == variant.module, "seed {seed}");
        }
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap();
}

#[test]
fn a_hundred_thousand_blocks_in_a_row() {
    let end = FIRST_LABEL + 100_000;
    let body = [(Op::Label, vec![FIRST_LABEL])]
        .into_iter()
        .chain((FIRST_LABEL + 1..end).flat_map(branch_to));
    check(module(end, body), 2);
}

#[test]
fn a_thousand_nested_selections() {
    let (header, merge) =
        (|level: u32| FIRST_LABEL + 2 * level, |level: u32| FIRST_LABEL + 2 * level + 1);
    let open = |level| {
        let branch = (Op::BranchConditional, vec![TRUE, header(level + 1), merge(level)]);
        [(Op::SelectionMerge, vec![merge(level), 0]), branch, (Op::Label, vec![header(level + 1)])]
    };
    let closes = (0..1000).rev().map(merge).flat_map(branch_to);
    let body =
        [(Op::Label, vec![FIRST_LABEL])].into_iter().chain((0..1000).flat_map(open)).chain(closes);
    check(module(merge(1000), body), 5);
}

#[test]
fn the_largest_id_bound() {
    check(module(4_194_303, [(Op::Label, vec![FIRST_LABEL])]), 5);
}
