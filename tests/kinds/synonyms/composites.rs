//! Building and taking apart composites.

use super::VALUES;
use crate::check::*;
use crate::fixtures::*;

const VECTORS: &str = "%u = OpIAdd %v2int %v2int_1 %v2int_2; %w = OpIAdd %v3int %v3int_1 %v3int_2";
const RECORD: &str = "%record = OpTypeStruct %int %v2int; %r = OpCopyObject %record %null_record";

fn construct(ty: &str, components: &str) -> Step {
    step!(composite_construct {
        composite_type_id: ty,
        component: ids(components),
        instruction_to_insert_before: end(),
        fresh_id: "%c"
    })
}

fn insert(object: &str, composite: &str, index: &[u32]) -> Step {
    step!(composite_insert {
        instruction_to_insert_before: end(),
        fresh_id: "%c",
        composite_id: composite,
        object_id: object,
        index: index
    })
}

fn shuffle(first: &str, second: &str, lanes: &[u32]) -> Step {
    step!(vector_shuffle {
        instruction_to_insert_before: end(),
        fresh_id: "%c",
        vector1: first,
        vector2: second,
        component: lanes
    })
}

fn values() -> Case {
    module(VALUES).and(VECTORS).and(RECORD)
}

/// One step of each kind, all reading `%u`.
fn all_kinds() -> [Step; 4] {
    [
        construct("%v3int", "%u %a"),
        extract("%u", &[1], "%c"),
        insert("%a", "%u", &[0]),
        shuffle("%u", "%w", &[0, 2]),
    ]
}

#[test]
fn a_construct_equals_its_components() {
    let vector = construct("%v4int", "%a %u %b");
    values().changes(vector.clone(), "+ %c = OpCompositeConstruct %v4int %a %u %b; OpReturn");
    let case = values().after(vector);
    case.knows_equal("%c 0", "%a");
    case.knows_equal("%c 2", "%u 1");
    case.does_not_know_equal("%c 1", "%u 1");
    let case = case.irrelevant("%u").and("OpDecorate %a RelaxedPrecision");
    case.does_not_know_equal("%c 0", "%a");
    case.knows_equal("%c 3", "%b");
    values().after(construct("%record", "%a %u")).knows_equal("%c 1", "%u");
}

#[test]
fn components_must_suit_the_type() {
    let case = values().and(HELPER).and("%twin = OpTypeStruct %int %v2int");
    case.applies(construct("%a2record", "%r %r"));
    case.applies(construct("%m2v2float", "%v2float_1 %v2float_2"));
    for (ty, components) in [
        ("%a1twin", "%r"),
        ("%v2int", "%u"),
        ("%v4int", "%u %a"),
        ("%v2int", "%a %uint_1"),
        ("%v2int", "%a %helper"),
        ("%record", "%a"),
        ("%int", "%a"),
    ] {
        case.refuses(construct(ty, components));
    }
    module(TEXTURE).and(COMBINED).refuses(construct("%a1sampled", "%combined"));
    module(TEXTURE).refuses(construct("%a1sampled", "%texture"));
    module("%p = OpVariable %Function_int Function; %holder = OpTypeStruct %Function_int")
        .refuses(construct("%holder", "%p"));
}

#[test]
fn an_extract_equals_the_member() {
    values()
        .changes(extract("%r", &[1, 0], "%c"), "+ %c = OpCompositeExtract %int %r 1 0; OpReturn");
    values().after(extract("%r", &[1], "%c")).knows_equal("%c 0", "%r 1 0");
    values().and("OpDecorate %u RelaxedPrecision").does_not_know_equal("%u 0", "%u 0");
    for index in [&[][..], &[2], &[0, 0], &[1, 2]] {
        values().refuses(extract("%r", index, "%c"));
    }
}

#[test]
fn an_insert_equals_the_object_and_the_other_members() {
    let step = insert("%a", "%r", &[1, 0]);
    values().changes(step.clone(), "+ %c = OpCompositeInsert %record %a %r 1 0; OpReturn");
    let case = values().after(step);
    case.knows_equal("%c 1 0", "%a");
    case.knows_equal("%c 0", "%r 0");
    case.knows_equal("%c 1 1", "%r 1 1");
    case.does_not_know_equal("%c 1 0", "%r 1 0");
    values().refuses(insert("%r", "%r", &[]));
    values().refuses(insert("%uint_1", "%r", &[0]));
    values().and(HELPER).refuses(insert("%helper", "%r", &[0]));
}

#[test]
fn a_huge_array_does_not_flood_the_facts() {
    let case = module(VALUES).after(insert("%a", "%null_a1000000000int", &[0]));
    case.knows_equal("%c 50", "%null_a1000000000int 50");
    case.does_not_know_equal("%c 5000", "%null_a1000000000int 5000");
}

#[test]
fn a_shuffle_equals_its_sources_lane_by_lane() {
    let step = shuffle("%u", "%w", &[4, u32::MAX, 1]);
    values().changes(step.clone(), "+ %c = OpVectorShuffle %v3int %u %w 4 4294967295 1; OpReturn");
    let case = values().after(step);
    case.knows_equal("%c 0", "%w 2");
    case.knows_equal("%c 2", "%u 1");
    case.after(extract("%c", &[1], "%lane"))
        .flags(equation("%e", "OpSNegate", "%lane"), UndefinedValue);
    values().refuses(shuffle("%u", "%w", &[0, 5]));
    values().refuses(shuffle("%u", "%w", &[0, 0, 0, 0]));
    values().refuses(shuffle("%u", "%v2uint_1", &[0, 1]));
    values().refuses(shuffle("%a", "%a", &[0, 1]));
}

#[test]
fn operands_must_be_available_at_a_gap() {
    let case = values().and(&branch("")).and("%joined = OpPhi %int %a %entry %b %then");
    for step in all_kinds() {
        let before = |place| with(step.clone(), "instruction_to_insert_before", place);
        case.applies(before(end_of_merge()));
        case.refuses(before(at("%u", "OpIAdd")));
        case.refuses(before(at("%joined", "OpPhi")));
        case.refuses(before(at("%r", "OpBranchConditional")));
    }
}

#[test]
fn an_undefined_operand_equals_nothing() {
    let case = values().replace("OpIAdd %v2int %v2int_1 %v2int_2", "OpUndef %v2int");
    for step in all_kinds() {
        case.flags(step, UndefinedValue);
    }
}

#[test]
fn a_relaxed_member_may_not_hold_all_of_a_value() {
    let case = values().and("OpMemberDecorate %record 0 RelaxedPrecision");
    case.flags(construct("%record", "%a %u"), Decoration);
    case.flags(insert("%a", "%null_a2record", &[1, 0]), Decoration);
}

#[test]
fn an_array_of_specialisable_length_has_no_known_members() {
    let case = module(SPEC_ARRAY).and(VALUES).and("%s = OpCopyObject %sized %null_sized");
    case.refuses(construct("%sized", "%a %b"));
    case.refuses(extract("%s", &[0], "%c"));
    case.refuses(insert("%a", "%s", &[0]));
    case.after(construct("%a1sized", "%s")).knows_equal("%c 0", "%s");
}

#[test]
fn storage_only_values_are_only_copied() {
    let case = module(STORAGE_ONLY)
        .and("%u = OpSConvert %v2short %v2int_1; %a = OpSConvert %short %int_1");
    case.applies(copy("%u", "%c", end()));
    case.refuses(construct("%v2short", "%a %a"));
    case.refuses(extract("%u", &[0], "%c"));
    case.refuses(insert("%a", "%u", &[0]));
    case.refuses(shuffle("%u", "%u", &[0, 1]));
    case.refuses(equation("%c", "OpSNegate", "%a"));
}
