//! The fact store: which facts it takes, and what it deduces from them.

use serde_json::{Value, json};

use crate::check::*;
use crate::fixtures::*;

fn values(ty: &str, names: &str) -> Case {
    module(
        names
            .split(' ')
            .map(|id| format!("{id} = OpCopyObject %{ty} %null_{ty};"))
            .collect::<String>(),
    )
}

/// After equations written `"%s OpIAdd %a %b"`, on the ints `%a`, `%b` and `%c`.
fn solving(equations: &str) -> Case {
    equations.split("; ").fold(values("int", "%a %b %c").and("%float"), |case, text| {
        let words: Vec<&str> = text.splitn(3, ' ').collect();
        case.after(equation(words[0], words[1], words[2]))
    })
}

fn stated(result: &str, opcode: &str, operands: &str) -> Value {
    step!(id_equation_fact { lhs_id: result, opcode: opcode, rhs_id: ids(operands) })
}

fn close(limit: u32) -> Step {
    step!(compute_data_synonym_fact_closure { maximum_equivalence_class_size: limit })
}

fn uniform(binding: u32, index: &[u32], words: &[u32]) -> Value {
    step!(constant_uniform_fact {
        uniform_buffer_element_descriptor: fields!(binding: binding, index: index),
        constant_word: words
    })
}

#[test]
fn a_fact_must_be_about_the_right_kind_of_id() {
    let case = module("%p = OpVariable %Function_int Function").and(HELPER);
    case.dead("%body")
        .livesafe("%helper")
        .irrelevant("%parameter")
        .irrelevant_pointee("%p")
        .takes_its_facts();
    for wrong in [
        case.dead("%helper"),
        case.livesafe("%main"),
        case.livesafe("%body"),
        case.irrelevant("%p"),
        case.irrelevant("%int"),
        case.irrelevant("%missing"),
        case.irrelevant_pointee("%parameter"),
        case.synonyms("%missing", "%int_1"),
        case.synonyms("%int_1", "%helper"),
        case.synonyms("%v2int_1 2", "%int_1"),
        case.fact(stated("%int_1", "OpIAdd", "%int_1")),
        case.fact(stated("%int_1", "OpSNegate", "%missing")),
        case.fact(json!({})),
    ] {
        wrong.ignores_its_last_fact();
    }
}

#[test]
fn irrelevance_and_synonyms_exclude_each_other() {
    let case = module("%p = OpVariable %Function_int Function; %q = OpCopyObject %Function_int %p");
    case.irrelevant("%int_1").synonyms("%int_1", "%uint_1").ignores_its_last_fact();
    case.irrelevant("%int_1")
        .fact(stated("%int_n1", "OpSNegate", "%int_1"))
        .ignores_its_last_fact();
    case.synonyms("%int_1", "%uint_1").irrelevant("%int_1").ignores_its_last_fact();
    case.fact(stated("%int_n1", "OpSNegate", "%int_1"))
        .irrelevant("%int_1")
        .ignores_its_last_fact();
    case.synonyms("%p", "%q").irrelevant_pointee("%p").ignores_its_last_fact();
    case.synonyms("%v2int_1 0", "%int_1").irrelevant("%v2int_1").takes_its_facts();
    case.irrelevant_pointee("%p").synonyms("%p", "%q").refuses(store("%q", "%int_1", end()));
    let dead = module(branch("%x = OpCopyObject %int %int_1")).dead("%then");
    dead.synonyms("%x", "%int_1").ignores_its_last_fact();
}

#[test]
fn deadness_is_not_inferred() {
    let case = module("%p = OpVariable %Function_int Function")
        .and(&branch("OpBranch %later; %later = OpLabel"))
        .dead("%then");
    case.applies(store("%p", "%int_1", end_of_then()));
    case.refuses(store("%p", "%int_1", at("%later", "OpBranch")));
}

#[test]
fn a_livesafe_function_can_be_called_from_live_code() {
    let call = step!(function_call {
        fresh_id: "%x",
        callee_id: "%empty",
        instruction_to_insert_before: end()
    });
    let case =
        module("%empty = OpFunction %void None %fn_void; %body = OpLabel; OpReturn; OpFunctionEnd");
    case.refuses(call.clone());
    case.livesafe("%empty").applies(call);
}

#[test]
fn a_uniform_fact_names_one_finite_number() {
    let case = module(UNIFORM);
    case.fact(uniform(1, &[0], &[7])).fact(uniform(1, &[1], &[0x3f80_0000])).takes_its_facts();
    for wrong in [
        uniform(2, &[0], &[7]),
        uniform(1, &[], &[7]),
        uniform(1, &[2], &[7]),
        uniform(1, &[0], &[7, 0]),
        uniform(1, &[1], &[]),
        uniform(1, &[1], &[0x7f80_0000]),
        uniform(1, &[1], &[0x7fc0_0000]),
    ] {
        case.fact(wrong).ignores_its_last_fact();
    }
    case.and("%alias = OpVariable %Uniform_block Uniform")
        .and("OpDecorate %alias DescriptorSet 0; OpDecorate %alias Binding 1")
        .fact(uniform(1, &[0], &[7]))
        .ignores_its_last_fact();
}

#[test]
fn synonyms_are_transitive_and_reach_ten_members_and_the_last() {
    values("int", "%a %b %c").synonyms("%a", "%b").synonyms("%c", "%b").knows_equal("%a", "%c");
    let arrays = values("a12v2int", "%a %b").synonyms("%a", "%b");
    arrays.knows_equal("%a 9 1", "%b 9 1");
    arrays.knows_equal("%a 11", "%b 11");
    arrays.does_not_know_equal("%a 10", "%b 10");
    arrays.does_not_know_equal("%a 0", "%b 1");
}

#[test]
fn operations_that_cancel_give_synonyms() {
    for equations in [
        "%s OpISub %a %b; %r OpIAdd %s %b",
        "%s OpISub %a %b; %r OpIAdd %b %s",
        "%s OpIAdd %b %a; %r OpISub %s %b",
        "%s OpIAdd %a %b; %r OpISub %s %b",
        "%s OpISub %b %a; %r OpISub %b %s",
        "%s OpSNegate %a; %r OpSNegate %s",
        "%s OpISub %b %a; %n OpISub %s %b; %r OpSNegate %n",
        "%s OpIAdd %b %a; %n OpISub %b %s; %r OpSNegate %n",
        "%s OpIAdd %a %b; %n OpISub %b %s; %r OpSNegate %n",
    ] {
        solving(equations).knows_equal("%r", "%a");
        solving(equations).does_not_know_equal("%r", "%b");
    }
    for equations in [
        "%s OpISub %a %b; %r OpIAdd %s %c",
        "%s OpISub %a %b; %r OpISub %s %b",
        "%s OpISub %b %a; %r OpISub %s %b",
        "%s OpIAdd %a %b; %r OpISub %b %s",
    ] {
        solving(equations).does_not_know_equal("%r", "%a");
    }
    values("bool", "%a %s %r")
        .fact(stated("%s", "OpLogicalNot", "%a"))
        .fact(stated("%r", "OpLogicalNot", "%s"))
        .knows_equal("%r", "%a");
}

#[test]
fn equations_follow_their_class_but_fire_only_once() {
    let case = values("int", "%a %b %c %s %t %r").fact(stated("%s", "OpISub", "%a %b"));
    let sum = || stated("%r", "OpIAdd", "%t %c");
    case.synonyms("%s", "%t").synonyms("%b", "%c").fact(sum()).knows_equal("%r", "%a");
    case.fact(sum()).synonyms("%s", "%t").synonyms("%b", "%c").does_not_know_equal("%r", "%a");
}

#[test]
fn bitcasts_and_conversions_of_one_integer_agree() {
    solving("%f OpBitcast %a; %g OpBitcast %a").knows_equal("%f", "%g");
    solving("%f OpConvertSToF %a; %g OpConvertSToF %a").knows_equal("%f", "%g");
    solving("%f OpConvertSToF %a; %g OpConvertUToF %a").does_not_know_equal("%f", "%g");
    let case = values("int", "%a %b")
        .and("%f = OpConvertUToF %float %a; %g = OpConvertUToF %float %b")
        .fact(stated("%f", "OpConvertUToF", "%a"))
        .fact(stated("%g", "OpConvertUToF", "%b"));
    case.does_not_know_equal("%f", "%g");
    case.synonyms("%a", "%b").knows_equal("%f", "%g");
}

#[test]
fn conversions_to_different_widths_do_not_agree() {
    values("int", "%a")
        .and("OpCapability Float64; %f = OpConvertSToF %float %a; %d = OpConvertSToF %double %a")
        .and("%g = OpCopyObject %float %float_1")
        .synonyms("%g", "%d")
        .fact(stated("%f", "OpConvertSToF", "%a"))
        .fact(stated("%d", "OpConvertSToF", "%a"))
        .does_not_know_equal("%f", "%g");
}

#[test]
fn closure_joins_composites_whose_members_are_all_equal() {
    let half = values("v2int", "%a %b").synonyms("%a 0", "%b 0");
    let case = half.synonyms("%a 1", "%b 1");
    case.changes(close(2), "");
    case.does_not_know_equal("%a", "%b");
    case.after(close(2)).knows_equal("%a", "%b");
    half.after(close(2)).does_not_know_equal("%a", "%b");
    let crossed = values("v2int", "%a %b").synonyms("%a 0", "%b 1").synonyms("%a 1", "%b 0");
    crossed.after(close(9)).does_not_know_equal("%a", "%b");
    values("a1v2int", "%a %b")
        .synonyms("%a 0 0", "%b 0 0")
        .synonyms("%a 0 1", "%b 0 1")
        .after(close(2))
        .knows_equal("%a", "%b");
}

#[test]
fn closure_skips_large_classes_until_something_merges_again() {
    let case = values("v2int", "%a %b").synonyms("%a 0", "%b 0").synonyms("%a 1", "%b 1");
    let case = case.after(close(1));
    case.after(close(9)).does_not_know_equal("%a", "%b");
    case.after(copy("%int_1", "%c", end())).after(close(9)).knows_equal("%a", "%b");
}
