//! The engine, with closures for tests.

use std::sync::Mutex;

use serde_json::{Value, json};

use super::*;
use crate::engines::fuzz::{FuzzOptions, Fuzzer, Length};
use crate::engines::replay::replay;
use crate::engines::verdicts::NotInteresting;
use crate::ir::{Module, Op};
use crate::transformations::Outcome;

fn shader(stem: &str) -> Shader {
    let path = format!("{}/fuzz_corpus/{stem}.spv", env!("CARGO_MANIFEST_DIR"));
    Shader::load(&std::fs::read(path).unwrap()).unwrap()
}

fn count(module: &[u8], op: Op) -> usize {
    let (module, mut count) = (Module::from_bytes(module).unwrap(), 0);
    module.for_each_inst(|inst| count += usize::from(module.op(inst) == op));
    count
}

fn kinds(shrunk: &Shrunk) -> Vec<&str> {
    shrunk.variant.sequence.transformation.iter().map(Transformation::kind_name).collect()
}

/// Shrinks, and checks what holds for every result. Also returns the modules that were tested.
fn check(
    shader: &Shader,
    steps: &[Transformation],
    options: &ShrinkOptions,
    holds: impl Fn(&[u8]) -> bool + Sync,
) -> (Shrunk, Vec<Vec<u8>>) {
    let tested = Mutex::new(Vec::new());
    let shrunk = shrink(shader, steps, options, |module| {
        Shader::load(module)?;
        let mut tested = tested.lock().unwrap();
        assert!(!tested.iter().any(|other| other == module), "a module was tested twice");
        tested.push(module.to_vec());
        Ok(holds(module))
    })
    .unwrap();

    let replay = |steps: &[Transformation]| replay(shader, steps, &Default::default()).unwrap();
    let is_clean = |outcome: &Outcome| !matches!(outcome, Outcome::Hazardous(_));
    let result = &shrunk.variant.sequence.transformation;
    assert!(holds(&shrunk.variant.module));
    assert!(replay(result).variant == shrunk.variant, "the result is not its own replay");
    assert!(replay(result).outcomes.iter().all(is_clean));
    let twin = result.split_last().map(|(_, rest)| replay(rest).variant.module);
    assert!(shrunk.twin == twin);
    for index in (0..result.len()).filter(|_| shrunk.is_minimal) {
        let smaller = replay(&[&result[..index], &result[index + 1..]].concat());
        let can_go = holds(&smaller.variant.module) && smaller.outcomes.iter().all(is_clean);
        assert!(!can_go, "step {index} of {:?} can go", kinds(&shrunk));
    }
    (shrunk, tested.into_inner().unwrap())
}

fn steps(messages: impl IntoIterator<Item = Value>) -> Vec<Transformation> {
    messages.into_iter().map(|message| serde_json::from_value(message).unwrap()).collect()
}

const FLOAT: u32 = 100;
const MARK: u32 = 0x4242_0000;

/// For `empty_main`: a float type, then constants whose bits are `MARK`, `MARK + 1` and so on.
fn constants(count: u32) -> Vec<Transformation> {
    let constant =
        |n| json!({"addConstantScalar": {"freshId": 101 + n, "typeId": FLOAT, "word": [MARK + n]}});
    let float = json!({"addTypeFloat": {"freshId": FLOAT, "width": 32}});
    steps([float].into_iter().chain((0..count).map(constant)))
}

fn has_constant(module: &[u8], n: u32) -> bool {
    module.as_chunks().0.contains(&(MARK + n).to_le_bytes())
}

#[test]
fn finds_two_steps_among_a_thousand_in_about_twenty_tests() {
    let holds = |module: &[u8]| has_constant(module, 123) && has_constant(module, 777);
    let (shrunk, tested) =
        check(&shader("empty_main"), &constants(1000), &ShrinkOptions::default(), holds);
    assert_eq!(kinds(&shrunk), ["AddTypeFloat", "AddConstantScalar", "AddConstantScalar"]);
    assert!(tested.len() <= 28, "{} tests", tested.len());
}

#[test]
fn gives_the_empty_sequence_if_the_shader_is_interesting_already() {
    let (shrunk, tested) =
        check(&shader("empty_main"), &constants(50), &ShrinkOptions::default(), |_| true);
    assert_eq!((kinds(&shrunk).len(), tested.len()), (0, 2));
}

#[test]
fn refuses_a_start_that_is_not_interesting() {
    let outcome = shrink(&shader("empty_main"), &constants(5), &Default::default(), |_| Ok(false));
    assert!(outcome.unwrap_err().is::<NotInteresting>());
}

#[test]
fn stops_at_the_step_limit_with_the_same_result_for_any_number_of_jobs() {
    let run = |jobs| {
        let options = ShrinkOptions { jobs: NonZeroUsize::new(jobs).unwrap(), step_limit: Some(4) };
        check(&shader("empty_main"), &constants(200), &options, |module| has_constant(module, 9))
    };
    let (serial, tested) = run(1);
    assert!(!serial.is_minimal && serial.twin_is_interesting);
    // The start and the twin are outside the limit.
    assert_eq!(tested.len(), 4 + 2);
    assert_eq!(serial.variant, run(5).0.variant);
}

#[test]
fn avoids_a_result_that_the_callers_validator_refuses() {
    let (shader, steps) = (shader("empty_main"), constants(40));
    let outcomes = replay(&shader, &steps, &Default::default()).unwrap().outcomes;
    let hooks = Hooks {
        is_interesting: &|module| Ok(has_constant(module, 30)),
        is_valid: &|module| Ok(has_constant(module, 7)),
        on_best: &mut |_| Ok(()),
    };
    let shrunk = shrink_replayed(&shader, &steps, &outcomes, &Default::default(), hooks).unwrap();
    assert!(has_constant(&shrunk.variant.module, 7) && has_constant(&shrunk.variant.module, 30));
    assert_eq!(kinds(&shrunk).len(), 3);
}

#[test]
fn shrinks_fuzzed_sequences_alike_for_any_number_of_jobs() {
    let shader = shader("maze_walk.opt");
    let options = FuzzOptions { length: Length::Exactly(300), ..FuzzOptions::default() };
    let fuzzer = Fuzzer::new(&shader, options).unwrap();
    let original = shader.to_bytes();
    let mut shrunk_count = 0;
    for (seed, op) in (0..24).zip([Op::Phi, Op::FunctionCall, Op::Label, Op::Load].iter().cycle()) {
        let holds = |module: &[u8]| count(module, *op) >= count(&original, *op) + 2;
        let variant = fuzzer.fuzz(seed).unwrap();
        if holds(&variant.module) {
            let steps = &variant.sequence.transformation;
            let (serial, _) = check(&shader, steps, &ShrinkOptions::default(), holds);
            let options = ShrinkOptions { jobs: NonZeroUsize::new(3).unwrap(), step_limit: None };
            assert!(check(&shader, steps, &options, holds).0.variant == serial.variant);
            assert!(kinds(&serial).len() < 60, "seed {seed}: {:?}", kinds(&serial));
            shrunk_count += 1;
        }
    }
    assert!(shrunk_count >= 6, "only {shrunk_count} variants were interesting");
}

fn instruction(op: Op, ty: u32, id: u32, literals: &[u32], ids: &[u32]) -> Value {
    let operand = |kind: u32| move |&word| json!({"operandType": kind, "operandData": [word]});
    let (literals, ids) = (literals.iter().map(operand(6)), ids.iter().map(operand(1)));
    let operands: Vec<Value> = match op {
        Op::SelectionMerge | Op::LoopMerge => ids.chain(literals).collect(),
        _ => literals.chain(ids).collect(),
    };
    json!({"opcode": op as u32, "resultTypeId": ty, "resultId": id, "inputOperand": operands})
}

/// `float f(float p) { float a = p + p; return (a < p ? a * a : -a) - a; }`, with its declarations.
fn donation(is_livesafe: bool) -> Vec<Transformation> {
    let (boolean, signature) = (110, 111);
    let body = [
        instruction(Op::Function, FLOAT, 120, &[0], &[signature]),
        instruction(Op::FunctionParameter, FLOAT, 121, &[], &[]),
        instruction(Op::Label, 0, 122, &[], &[]),
        instruction(Op::FAdd, FLOAT, 123, &[], &[121, 121]),
        instruction(Op::FOrdLessThan, boolean, 124, &[], &[123, 121]),
        instruction(Op::SelectionMerge, 0, 0, &[0], &[129]),
        instruction(Op::BranchConditional, 0, 0, &[], &[124, 125, 127]),
        instruction(Op::Label, 0, 125, &[], &[]),
        instruction(Op::FMul, FLOAT, 126, &[], &[123, 123]),
        instruction(Op::Branch, 0, 0, &[], &[129]),
        instruction(Op::Label, 0, 127, &[], &[]),
        instruction(Op::FNegate, FLOAT, 128, &[], &[123]),
        instruction(Op::Branch, 0, 0, &[], &[129]),
        instruction(Op::Label, 0, 129, &[], &[]),
        instruction(Op::Phi, FLOAT, 130, &[], &[126, 125, 128, 127]),
        instruction(Op::FSub, FLOAT, 131, &[], &[130, 123]),
        instruction(Op::ReturnValue, 0, 0, &[], &[131]),
        instruction(Op::FunctionEnd, 0, 0, &[], &[]),
    ];
    let rest = steps([
        json!({"addTypeBoolean": {"freshId": boolean}}),
        json!({"addTypeFunction": {"freshId": signature, "returnTypeId": FLOAT, "argumentTypeId": [FLOAT]}}),
        json!({"addFunction": {"instruction": body, "isLivesafe": is_livesafe, "loopLimiterVariableId": 140}}),
    ]);
    [constants(1), rest].concat()
}

#[test]
fn shrinks_the_body_of_a_donated_function() {
    let holds = |module: &[u8]| count(module, Op::FNegate) == 1;
    for is_livesafe in [false, true] {
        let steps = donation(is_livesafe);
        let (shrunk, _) = check(&shader("empty_main"), &steps, &ShrinkOptions::default(), holds);
        let module = &shrunk.variant.module;
        let gone = [Op::FMul, Op::FSub, Op::Phi, Op::Branch, Op::BranchConditional, Op::TypeBool];
        assert_eq!(gone.map(|op| count(module, op)), [0; 6]);
    }
}

#[test]
fn keeps_a_step_without_which_another_would_gain_a_hazard() {
    let (void, signature, uint, condition) = (2, 3, 100, 102);
    let number = |id: u32, value: u32, is_irrelevant: bool| {
        let fields =
            json!({"freshId": id, "typeId": uint, "word": [value], "isIrrelevant": is_irrelevant});
        json!({"addConstantScalar": fields})
    };
    let body = [
        instruction(Op::Function, void, 120, &[0], &[signature]),
        instruction(Op::Label, 0, 121, &[], &[]),
        instruction(Op::Branch, 0, 0, &[], &[122]),
        instruction(Op::Label, 0, 122, &[], &[]),
        instruction(Op::LoopMerge, 0, 0, &[0], &[123, 122]),
        instruction(Op::BranchConditional, 0, 0, &[], &[condition, 122, 123]),
        instruction(Op::Label, 0, 123, &[], &[]),
        instruction(Op::Return, 0, 0, &[], &[]),
        instruction(Op::FunctionEnd, 0, 0, &[], &[]),
    ];
    let limiter = json!({
        "loopHeaderId": 122, "loadId": 131, "incrementId": 132, "compareId": 133, "logicalOpId": 134
    });
    // The loop limiter starts from the first 0 in the module, which must not be the irrelevant one.
    let steps = steps([
        json!({"addTypeInt": {"freshId": uint, "width": 32}}),
        json!({"addTypeBoolean": {"freshId": 101}}),
        json!({"addConstantBoolean": {"freshId": condition, "isTrue": true}}),
        json!({"addTypePointer": {"freshId": 103, "storageClass": 7, "baseTypeId": uint}}),
        number(104, 0, false),
        number(105, 0, true),
        number(106, 1, false),
        json!({"addFunction": {
            "instruction": body, "isLivesafe": true, "loopLimiterVariableId": 130,
            "loopLimitConstantId": 106, "loopLimiterInfo": [limiter]
        }}),
    ]);
    let defines = |module: &[u8], id| Module::from_bytes(module).unwrap().def(id).is_some();
    let holds = |module: &[u8]| defines(module, 105) && defines(module, 130);
    let (shrunk, tested) = check(&shader("empty_main"), &steps, &ShrinkOptions::default(), holds);
    assert!(defines(&shrunk.variant.module, 104));
    assert!(tested.iter().all(|module| !defines(module, 130) || defines(module, 104)));
}

#[test]
fn bypasses_steps_that_only_pass_a_value_on_or_mark_a_place() {
    let (label, constant) = (5, 101);
    let before = |base: u32, op: Op| json!({"baseInstructionResultId": base, "targetInstructionOpcode": op as u32});
    let copy = |id: u32, of: u32, place: Value| {
        json!({"addSynonym": {
            "resultId": of, "synonymType": "COPY_OBJECT", "synonymFreshId": id, "insertBefore": place
        }})
    };
    let copies = steps([
        copy(110, constant, before(label, Op::Return)),
        copy(111, constant, before(110, Op::CopyObject)),
        copy(112, 111, before(110, Op::CopyObject)),
    ]);
    let holds = |module: &[u8]| Module::from_bytes(module).unwrap().def(112).is_some();
    let steps = [constants(1), copies].concat();
    let (shrunk, _) = check(&shader("empty_main"), &steps, &ShrinkOptions::default(), holds);
    assert_eq!(kinds(&shrunk), ["AddTypeFloat", "AddConstantScalar", "AddSynonym"]);
}
