//! What survives loading and saving, and line information under edits.

use spirv_fuzz::proto::Transformation;
use spirv_fuzz::{Outcome, ReplayOptions, Shader, replay};

use crate::check::*;
use crate::fixtures::*;

const SUMS: &str = "%a = OpIAdd %int %int_1 %int_2; %b = OpIAdd %int %int_3 %int_4";

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&chunk| u32::from_le_bytes(chunk)).collect()
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn move_down(id: &str) -> Step {
    step!(move_instruction_down { instruction: at(id, "OpIAdd") })
}

fn debug_line(number: u32) -> String {
    let position = format!("%uint_{number} %uint_{number} %uint_0 %uint_0");
    format!("%line{number} = OpExtInst %void %debug DebugLine %source {position}")
}

#[test]
fn an_unedited_module_is_saved_as_it_was_read() {
    let scope = "%in = OpExtInst %void %debug DebugScope %scope";
    for lines in [
        format!("{scope}; {}; {}; {SUMS}", debug_line(1), debug_line(2)),
        format!("OpLine %file 1 0; OpNop; OpLine %file 1 0; {SUMS}; OpNoLine"),
    ] {
        let binary = module(DEBUG_INFO).and(&lines).binary();
        assert_eq!(Shader::load(&binary).unwrap().to_bytes(), binary);
    }
}

#[test]
fn big_endian_input_is_saved_as_little_endian() {
    let binary = module(SUMS).and("OpName %a \"a long name\"").binary();
    let swapped: Vec<u32> = words(&binary).into_iter().map(u32::swap_bytes).collect();
    assert_eq!(Shader::load(&bytes(&swapped)).unwrap().to_bytes(), binary);
}

#[test]
fn every_truncation_is_an_error() {
    let binary = module(SUMS).binary();
    for length in 0..binary.len() {
        assert!(Shader::load(&binary[..length]).is_err(), "{length} bytes were accepted");
    }
}

#[test]
fn an_unknown_instruction_is_kept_and_its_function_left_alone() {
    const ONE_WORD: u32 = 1 << 16;
    // Ids go by first mention: `%main` is 1 and `%helper` 2.
    let mut module = words(&module(HELPER).and("OpName %helper \"helper\"; OpNop").binary());
    let nop = module.iter().rposition(|&word| word == ONE_WORD).unwrap();
    module[nop] = ONE_WORD | 0xfff0;
    let shader = Shader::load(&bytes(&module)).unwrap();
    assert_eq!(shader.to_bytes(), bytes(&module));

    let inline = |function: u32| -> Transformation {
        let step = step!(set_function_control { function_id: function, function_control: 1 });
        serde_json::from_value(step).unwrap()
    };
    let result = replay(&shader, &[inline(1), inline(2)], &ReplayOptions::default()).unwrap();
    assert_eq!(result.outcomes, [Outcome::Skipped, Outcome::Applied]);
    assert_eq!(words(&result.variant.module)[..=nop], module[..=nop]);
}

#[test]
fn a_line_stays_with_its_instruction() {
    let (a, b) = SUMS.split_once("; ").unwrap();
    let case =
        module(format!("%file = OpString \"a\"; OpLine %file 1 0; {a}; OpLine %file 2 0; {b}"));
    case.changes(
        move_down("%a"),
        &format!("- OpLine %file 1 0; - {a}; OpLine %file 2 0; {b}; + OpLine %file 1 0; + {a}"),
    );
    case.changes(
        copy("%a", "%c", at("%b", "OpIAdd")),
        "+ %c = OpCopyObject %int %a; OpLine %file 2 0",
    );
}

#[test]
fn scopes_and_debug_lines_stay_valid_under_edits() {
    let case = module(DEBUG_INFO)
        .and("%p = OpVariable %Function_int Function")
        .and("%in = OpExtInst %void %debug DebugScope %scope")
        .and(&format!("{}; {SUMS}; {}", debug_line(1), branch(&debug_line(2))))
        .and(&format!("{}; %x = OpIEqual %bool %a %b", debug_line(3)));
    case.applies(move_down("%a"));
    case.applies(step!(invert_comparison_operator { operator_id: "%x", fresh_id: "%y" }));
    case.changes(
        step!(add_opphi_synonym {
            block_id: "%merge",
            pred_to_id: pairs("%entry %a, %then %a"),
            fresh_id: "%joined"
        }),
        "%merge = OpLabel; + %joined = OpPhi %int %a %entry %a %then",
    );
    case.applies(step!(add_type_float { fresh_id: "%t", width: 32 }));
    // Descriptors do not see line instructions, but their ids are taken.
    case.refuses(copy("%a", "%c", at("%then", "OpExtInst")));
    case.refuses(copy("%a", "%line1", end_of_then()));
}

#[test]
fn a_debug_line_is_dropped_when_it_loses_a_value() {
    const DEBUG_LINE: u32 = 103;
    let case = module(DEBUG_INFO).and(&format!(
        "%a = OpIAdd %uint %uint_1 %uint_2; {}; %b = OpIAdd %uint %uint_3 %uint_4",
        debug_line(1)
    ));
    let mut module = words(&case.binary());
    let has_line = |module: &[u32]| module.iter().position(|&word| word == DEBUG_LINE);
    let add = 5 << 16 | spirv::Op::IAdd as u32;
    let a = module[module.iter().position(|&word| word == add).unwrap() + 2];
    // The newest validators refuse this, so it cannot be assembled and checked as other cases are.
    let line_start = has_line(&module).unwrap() + 2;
    module[line_start] = a;
    let shader = Shader::load(&bytes(&module)).unwrap();
    assert_eq!(shader.to_bytes(), bytes(&module));

    let place = fields!(base_instruction_result_id: a, target_instruction_opcode: add & 0xffff);
    let step = serde_json::from_value(step!(move_instruction_down { instruction: place })).unwrap();
    let result = replay(&shader, &[step], &ReplayOptions::default()).unwrap();
    assert_eq!(result.outcomes, [Outcome::Applied]);
    assert_eq!(has_line(&words(&result.variant.module)), None);
}
