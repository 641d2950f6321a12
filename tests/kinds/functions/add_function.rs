//! Adding a function, as dead code or made livesafe.

use serde_json::Value;

use crate::check::*;
use crate::fixtures::{STORAGE_IMAGE, appended, instructions};
use crate::shapes::*;

fn add(text: &str) -> Step {
    step!(add_function { instruction: instructions(text) })
}

fn add_livesafe(text: &str, more: Value) -> Step {
    let mut step = add(text);
    let fields = step["add_function"].as_object_mut().unwrap();
    fields.insert("is_livesafe".into(), true.into());
    fields.extend(more.as_object().unwrap().clone());
    step
}

fn livesafe_procedure(body: &str) -> Step {
    add_livesafe(&procedure("%f", body), fields!())
}

const WITH_MEMORY: &str = "%f = OpFunction %void None %Fn; %a = OpFunctionParameter %Function_int
    %f_entry = OpLabel; %v = OpVariable %Function_int Function %int_1; OpReturn; OpFunctionEnd";
const MEMORY_TYPE: &str = "%Fn = OpTypeFunction %void %Function_int";

#[test]
fn a_function_is_appended_as_dead_code() {
    module(MEMORY_TYPE).changes(add(WITH_MEMORY), &appended(WITH_MEMORY));
    let added = with_idle(&module(MEMORY_TYPE)).after(add(WITH_MEMORY));
    added.applies(call_idle("%f_entry", "OpReturn"));
    let call = step!(function_call {
        fresh_id: "%call",
        callee_id: "%f",
        instruction_to_insert_before: end()
    });
    module("").after(add(&procedure("%f", "OpReturn"))).refuses(call.clone());
    module("").after(livesafe_procedure("OpReturn")).applies(call);
}

#[test]
fn the_memory_of_a_livesafe_function_is_irrelevant() {
    let added = with_idle(&module(MEMORY_TYPE)).after(add_livesafe(WITH_MEMORY, fields!()));
    added.applies(store_through("%a", at("%f_entry", "OpReturn")));
    added.applies(store_through("%v", at("%f_entry", "OpReturn")));
    added.refuses(call_idle("%f_entry", "OpReturn"));
}

#[test]
fn the_instructions_must_be_one_whole_function() {
    let whole = procedure("%f", "OpReturn");
    for text in [
        "",
        "%f_entry = OpLabel; OpReturn; OpFunctionEnd",
        "%f = OpFunction %void None %fn_void; OpFunctionEnd",
        "%f = OpFunction %void None %fn_void; %f_entry = OpLabel; OpReturn",
        "%f = OpFunction %void None %fn_int; %f_entry = OpLabel; OpReturn; OpFunctionEnd",
        &format!("{whole}; OpReturn"),
        &format!("{whole}; {}", procedure("%g", "OpReturn")),
        &whole.replace("%f_entry", "%entry"),
        &whole.replace("%f_entry", "%f"),
        &whole.replace("%f_entry", "%x = OpExtInst %float %glsl 4 %float_1; %f_entry"),
    ] {
        module("%glsl = OpExtInstImport \"GLSL.std.450\"").refuses(add(text));
    }
}

#[test]
fn an_invalid_body_is_refused() {
    for body in [
        "%x = OpNot %int",
        "OpNot %int_1",
        "%x = OpNot %int 0",
        "%x = OpNot %int %unknown",
        "%x = OpNot %int %n",
        "%x = OpNot %int %float_1",
        "%x = OpNot %int %y; %y = OpNot %int %int_1",
        "%x = OpFunctionCall %void %main",
        "%x = OpFunctionCall %void %f",
        "%x = OpTypeInt 8 0",
        "%v = OpVariable %Function_a2int Function; %x = OpAccessChain %Function_int %v %int_n1",
        "OpLine %int_1 1 1",
        "OpBranch %entry; %next = OpLabel",
        "OpBranch %next; %next = OpLabel; OpBranch %next; %last = OpLabel",
    ] {
        module(INPUTS).refuses(add(&procedure("%f", &format!("{body}; OpReturn"))));
    }
}

#[test]
fn a_body_does_not_store_to_read_only_memory() {
    for class in ["Input", "PushConstant", "UniformConstant"] {
        let text = format!(
            "%f = OpFunction %void None %Fn; %a = OpFunctionParameter %{class}_int
            %f_entry = OpLabel; OpStore %a %int_1; OpReturn; OpFunctionEnd"
        );
        module(format!("%Fn = OpTypeFunction %void %{class}_int")).refuses(add(&text));
    }
}

#[test]
fn a_body_keeps_to_the_version_and_capabilities_of_the_module() {
    let fragment = module(FRAGMENT);
    let adding = |body| add(&procedure("%f", body));
    let fine = adding("%x = OpDPdxFine %float %float_1; OpReturn");
    fragment.refuses(fine.clone());
    fragment.and("OpCapability DerivativeControl").applies(fine);
    fragment.refuses(adding("OpTerminateInvocation"));
    fragment.version(6).applies(adding("OpTerminateInvocation"));
    let twins = module("%Twin = OpTypeArray %int %uint_2");
    twins.refuses(adding("%x = OpCopyLogical %Twin %a2int_1; OpReturn"));
    twins.version(4).applies(adding("%x = OpCopyLogical %Twin %a2int_1; OpReturn"));
    module("%v = OpVariable %Private_int Private")
        .refuses(adding("%x = OpSelect %Private_int %true %v %v; OpReturn"));
}

#[test]
fn a_livesafe_function_returns_where_it_would_abort() {
    let valued = "%f = OpFunction %int None %fn_int; %f_entry = OpLabel; OpKill; OpFunctionEnd";
    let returning = |id: &str| add_livesafe(valued, fields!(kill_unreachable_return_value_id: id));
    let case = module(INPUTS);
    case.changes(returning("%int_1"), &appended(&valued.replace("OpKill", "OpReturnValue %int_1")));
    case.changes(livesafe_procedure("OpUnreachable"), &appended(&procedure("%f", "OpReturn")));
    for value in ["%unknown", "%true", "%n", "%f"] {
        case.refuses(returning(value));
    }
    case.flags(returning("%undef_int"), UndefinedValue);
}

#[test]
fn a_livesafe_function_calls_only_livesafe_ones() {
    let step = livesafe_procedure("%x = OpFunctionCall %void %idle; OpReturn");
    with_idle(&module("")).refuses(step.clone());
    with_idle(&module("")).livesafe("%idle").applies(step);
}

const COUNTER: &str = "%Function_uint %uint_0 %uint_1 %bool";

fn looping(name: &str, body: &str, back_edge: &str, exit: &str) -> String {
    let blocks = format!(
        "OpBranch %header
        %header = OpLabel; OpLoopMerge %exit %latch None; OpBranchConditional %true %latch %exit
        %latch = OpLabel; {body}; {back_edge}; %exit = OpLabel; {exit}; OpReturn"
    );
    procedure(name, &blocks)
}

fn limited(text: &str, limit: &str, phis: &str) -> Step {
    let info = fields!(
        loop_header_id: "%header",
        load_id: "%old",
        increment_id: "%next",
        compare_id: "%test",
        logical_op_id: "%both",
        phi_id: ids(phis)
    );
    let more = fields!(
        loop_limiter_variable_id: "%counter",
        loop_limit_constant_id: limit,
        loop_limiter_info: [info]
    );
    add_livesafe(text, more)
}

#[test]
fn each_form_of_back_edge_gets_a_limit() {
    let count = "%old = OpLoad %uint %counter; %next = OpIAdd %uint %old %uint_1
        OpStore %counter %next";
    for (before, after) in [
        (
            "OpBranch %header",
            "%test = OpUGreaterThanEqual %bool %old %int_5; OpBranchConditional %test %exit %header",
        ),
        (
            "OpBranchConditional %true %exit %header",
            "%test = OpUGreaterThanEqual %bool %old %int_5; %both = OpLogicalOr %bool %true %test
            OpBranchConditional %both %exit %header",
        ),
        (
            "OpBranchConditional %true %header %exit 1 2",
            "%test = OpULessThan %bool %old %int_5; %both = OpLogicalAnd %bool %true %test
            OpBranchConditional %both %header %exit 1 2",
        ),
    ] {
        let expected = looping("%f", count, after, "").replace(
            "%f_entry = OpLabel",
            "%f_entry = OpLabel; %counter = OpVariable %Function_uint Function %uint_0",
        );
        module(COUNTER)
            .changes(limited(&looping("%f", "", before, ""), "%int_5", ""), &appended(&expected));
    }
}

#[test]
fn a_limit_needs_its_constants_and_a_value_for_each_phi() {
    let text = looping("%f", "", "OpBranch %header", "%p = OpPhi %int %int_1 %header");
    let case = module(COUNTER);
    case.applies(limited(&text, "%int_5", "%int_2"));
    for values in ["", "%true", "%unknown"] {
        case.refuses(limited(&text, "%int_5", values));
    }
    case.flags(limited(&text, "%int_5", "%undef_int"), UndefinedValue);
    case.refuses(limited(&text, "%float_5", "%int_2"));
    case.refuses(limited(&text.replace("%header", "%other"), "%int_5", "%int_2"));
    case.refuses(limited(&text.replace("%latch", "%old"), "%int_5", "%int_2"));
    for missing in ["%Function_uint", "%uint_0", "%uint_1"] {
        case.replace(missing, "").refuses(limited(&text, "%int_5", "%int_2"));
    }
}

#[test]
fn a_loop_without_a_way_out_cannot_be_limited() {
    let endless = looping("%f", "", "OpBranch %header", "")
        .replace("OpBranchConditional %true %latch %exit", "OpBranch %latch");
    module(COUNTER).refuses(limited(&endless, "%int_5", ""));
    let both_back = looping("%f", "", "OpBranchConditional %true %header %header", "");
    module(COUNTER).flags(limited(&both_back, "%int_5", ""), NotLivesafe);
}

#[test]
fn a_limit_must_be_small_and_stay_in_force() {
    let text = looping("%f", "", "OpBranch %header", "");
    for constant in ["%uint_0", "%uint_1", "%int_5"] {
        module(COUNTER).irrelevant(constant).flags(limited(&text, "%int_5", ""), IrrelevantOperand);
    }
    module(COUNTER).flags(limited(&text, "%int_n1", ""), NotLivesafe);
}

#[test]
fn loops_multiply_through_one_call_at_most() {
    let calling = |name: &str, callee: &str| {
        looping(name, &format!("%call = OpFunctionCall %void {callee}"), "OpBranch %header", "")
    };
    let renamed = |text: String, suffix: &str| {
        let locals = ["%header", "%latch", "%exit", "%call"];
        locals.iter().fold(text, |text, name| text.replace(name, &format!("{name}{suffix}")))
    };
    let case = with_idle(&module(COUNTER))
        .and(&renamed(calling("%inner", "%idle"), "1"))
        .and(&renamed(calling("%outer", "%inner"), "2"))
        .livesafe("%inner")
        .livesafe("%outer");
    case.applies(limited(&calling("%f", "%inner"), "%int_5", ""));
    case.flags(limited(&calling("%f", "%outer"), "%int_5", ""), NotLivesafe);
    case.applies(livesafe_procedure("%call = OpFunctionCall %void %outer; OpReturn"));
}

fn clamped(body: &str, clamps: &str) -> Step {
    let info = fields!(access_chain_id: "%x", compare_and_select_ids: pairs(clamps));
    let text = procedure("%f", &format!("{body}; OpReturn"));
    add_livesafe(&text, fields!(access_chain_clamping_info: [info]))
}

const ARRAY: &str = "%v = OpVariable %Function_a3int Function %a3int_1; %i = OpNot %int %int_1";

fn indexed(index: &str) -> String {
    format!("{ARRAY}; %x = OpAccessChain %Function_int %v {index}")
}

#[test]
fn an_index_that_may_be_out_of_range_is_clamped() {
    let case = module("%bool %int_2");
    for index in ["%i", "%int_3"] {
        let expected = format!(
            "{ARRAY}; %fits = OpULessThanEqual %bool {index} %int_2
            %safe = OpSelect %int %fits {index} %int_2
            %x = OpAccessChain %Function_int %v %safe; OpReturn"
        );
        case.changes(
            clamped(&indexed(index), "%fits %safe"),
            &appended(&procedure("%f", &expected)),
        );
    }
    let unchanged = procedure("%f", &format!("{}; OpReturn", indexed("%int_2")));
    case.changes(clamped(&indexed("%int_2"), "%fits %safe"), &appended(&unchanged));
    case.refuses(clamped(&indexed("%int_2"), ""));
    module("%bool").refuses(clamped(&indexed("%i"), "%fits %safe"));
}

#[test]
fn a_clamp_that_might_not_hold_is_flagged() {
    let case = module("%bool %int_2");
    case.irrelevant("%int_2").flags(clamped(&indexed("%i"), "%fits %safe"), IrrelevantOperand);
    case.irrelevant("%int_3").flags(clamped(&indexed("%int_3"), "%fits %safe"), IrrelevantOperand);
    let wide = case.and("OpCapability Int64");
    wide.flags(clamped(&indexed("%long_4294967296"), "%fits %safe"), OutOfBounds);
    let variable = indexed("%j").replace("%i =", "%j = OpNot %long %long_2; %i =");
    wide.refuses(clamped(&variable, "%fits %safe"));
}

#[test]
fn an_array_of_unknown_length_cannot_be_clamped() {
    for length in ["%size = OpSpecConstant %uint 3", "%size = OpConstant %ulong 3"] {
        module(format!(
            "OpCapability Int64; {length}; %Array = OpTypeArray %int %size; %bool %int_2 %int_n1
            %v = OpVariable %Private_Array Private"
        ))
        .refuses(clamped("%x = OpAccessChain %Private_int %v %int_7", "%fits %safe"));
    }
    module(BUFFER)
        .replace("%int %half", "%int %Tail")
        .replace("%Data = ", "%Tail = OpTypeRuntimeArray %int; %Data = ")
        .and("OpDecorate %Tail ArrayStride 4; %bool %int_n1")
        .refuses(clamped(
            "%x = OpAccessChain %StorageBuffer_int %buffer %int_1 %int_7",
            "%a %b, %c %d",
        ));
}

#[test]
fn whatever_could_be_noticed_is_not_livesafe() {
    let case = module(FRAGMENT).version(6).and(
        "OpCapability DemoteToHelperInvocation; OpCapability GroupNonUniform
        %real = OpVariable %Private_int Private %int_1
        %shared = OpVariable %Workgroup_int Workgroup
        %glsl = OpExtInstImport \"GLSL.std.450\"",
    );
    for body in [
        "OpStore %real %int_2",
        "%x = OpLoad %int %shared",
        "%x = OpAtomicIAdd %int %shared %uint_2 %uint_0 %int_1",
        "OpTerminateInvocation; %lost = OpLabel",
        "OpDemoteToHelperInvocation",
        BARRIER,
        "%x = OpGroupNonUniformElect %bool %uint_3",
        "%x = OpDPdx %float %float_1",
        "%i = OpNot %int %int_1; %x = OpSDiv %int %int_1 %i",
        "%i = OpNot %int %int_1; %x = OpSDiv %int %i %int_n1",
        "%i = OpNot %int %int_1; %x = OpVectorExtractDynamic %int %v2int_1 %i",
        "%v = OpVariable %Function_int Function; %x = OpLoad %int %v",
        "%x = OpNot %int %undef_int",
        "%i = OpNot %int %int_1; %x = OpSRem %int %i %int_2",
        "%y = OpFNegate %float %float_1; %x = OpFDiv %float %float_1 %y",
        "%x = OpFDiv %float %float_1 %float_0",
        "%root = OpExtInst %float %glsl 31 %float_n1",
        "%i = OpNot %int %int_1; %clamped = OpExtInst %int %glsl 45 %int_1 %i %int_5",
    ] {
        case.flags(livesafe_procedure(&format!("{body}; OpReturn")), NotLivesafe);
    }
    case.applies(livesafe_procedure(
        "%y = OpFNegate %float %float_1; %x = OpFDiv %float %y %float_2; OpReturn",
    ));
    case.applies(livesafe_procedure(
        "%i = OpNot %int %int_1; %clamped = OpExtInst %int %glsl 45 %i %int_1 %int_5; OpReturn",
    ));
    case.irrelevant_pointee("%real").applies(livesafe_procedure("OpStore %real %int_2; OpReturn"));
}

#[test]
fn nor_is_an_effect_of_another_stage() {
    for (model, effect) in STAGE_EFFECTS {
        let step = livesafe_procedure(&format!("{effect}; OpReturn"));
        module(stage(model)).version(4).flags(step, NotLivesafe);
    }
    for (model, terminator) in STAGE_TERMINATORS {
        module(stage(model)).version(4).flags(livesafe_procedure(terminator), NotLivesafe);
    }
    let trace = livesafe_procedure(&format!("{TRACE}; OpReturn"));
    module(RAY_GENERATION).version(4).flags(trace, NotLivesafe);
    let interlock = livesafe_procedure("OpBeginInvocationInterlockEXT; OpReturn");
    module(FRAGMENT).and(INTERLOCKS).flags(interlock, NotLivesafe);
}

#[test]
fn nor_an_image_write_or_pointer_arithmetic() {
    let write = livesafe_procedure(
        "%i = OpLoad %image %binding; OpImageWrite %i %v2int_0 %v4int_0; OpReturn",
    );
    module(STORAGE_IMAGE).flags(write, NotLivesafe);
    let stray = "%p = OpConvertUToPtr %Address %ulong_64; %q = OpPtrAccessChain %Address %p %int_1
        %x = OpLoad %int %q 2 4; OpReturn";
    module(ADDRESS)
        .and("OpDecorate %Address ArrayStride 4")
        .version(5)
        .flags(livesafe_procedure(stray), NotLivesafe);
}
