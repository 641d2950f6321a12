//! The steps that declare or reorder variables.

use super::*;
use crate::fixtures::*;

fn global(class: &str, pointee: &str) -> Step {
    let ty = format!("%{class}_{pointee}");
    step!(add_global_variable { fresh_id: "%v", type_id: ty, storage_class: class })
}

fn local(pointee: &str, initialiser: &str) -> Step {
    step!(add_local_variable {
        fresh_id: "%v",
        type_id: format!("%Function_{pointee}"),
        function_id: "%main",
        initializer_id: initialiser
    })
}

fn push(value: &str, class: &str, before: Value) -> Step {
    step!(push_id_through_variable {
        value_id: value,
        value_synonym_id: "%same",
        variable_id: "%v",
        initializer_id: "%int_0",
        variable_storage_class: class,
        instruction_descriptor: before
    })
}

fn route(class: &str) -> Step {
    step!(replace_copy_object_with_store_load {
        copy_object_result_id: "%copy",
        fresh_variable_id: "%v",
        variable_storage_class: class,
        variable_initializer_id: "%int_0"
    })
}

#[test]
fn a_global_variable_is_private_or_workgroup() {
    let initialised = |class| with(global(class, "int"), "initializer_id", "%int_1");
    module("").changes(initialised("Private"), "+ %v = OpVariable %Private_int Private %int_1");
    module("").changes(global("Workgroup", "int"), "+ %v = OpVariable %Workgroup_int Workgroup");
    module("").refuses(initialised("Workgroup"));
    module("").refuses(global("Function", "int"));
    module("").refuses(global("Output", "int"));
    module("").refuses(with(global("Private", "int"), "storage_class", "Workgroup"));
}

#[test]
fn a_global_initialiser_is_a_known_value_of_the_very_type() {
    let case = module("%one = OpTypeStruct %int; %twin = OpTypeStruct %int")
        .and("%spec = OpSpecConstant %int 1; %open = OpSpecConstantComposite %one %spec");
    let initialised = |ty, value: &str| with(global("Private", ty), "initializer_id", value);
    case.applies(initialised("one", "%null_one"));
    case.refuses(initialised("one", "%null_twin"));
    case.refuses(initialised("one", "%open"));
    case.refuses(initialised("int", "%undef_int"));
}

#[test]
fn from_version_4_a_global_joins_the_interface() {
    module("").version(4).changes(
        global("Private", "int"),
        "- OpEntryPoint GLCompute %main \"main\"; + OpEntryPoint GLCompute %main \"main\" %v
        ...
        + %v = OpVariable %Private_int Private",
    );
    module(FRAGMENT).version(4).refuses(global("Workgroup", "int"));
}

#[test]
fn variables_hold_only_plain_data() {
    let case =
        module(STORAGE_ONLY).and("%runtime = OpTypeRuntimeArray %int; %sampler = OpTypeSampler");
    for pointee in ["runtime", "a2sampler", "Private_int", "short", "void"] {
        case.refuses(global("Private", pointee));
    }
}

#[test]
fn explicit_layout_is_for_old_modules_and_never_for_workgroups() {
    let case = module("OpDecorate %a2int ArrayStride 4");
    case.version(4).applies(global("Private", "a2int"));
    case.version(4).applies(local("a2int", "%a2int_0"));
    case.version(5).refuses(global("Private", "a2int"));
    case.version(5).refuses(local("a2int", "%a2int_0"));
    case.refuses(global("Workgroup", "a2int"));
    module("OpCapability WorkgroupMemoryExplicitLayoutKHR")
        .and("OpExtension \"SPV_KHR_workgroup_memory_explicit_layout\"")
        .version(4)
        .refuses(global("Workgroup", "int"));
}

#[test]
fn large_variables_may_exceed_a_limit() {
    let half_of_the_memory = global("Workgroup", "a1500int");
    module("").applies(half_of_the_memory.clone());
    module("%old = OpVariable %Workgroup_a1500int Workgroup")
        .flags(half_of_the_memory, DeviceLimit);
    module("").flags(global("Private", "a99a99a99int"), DeviceLimit);
    module("").flags(local("a99a99a99int", "%null_a99a99a99int"), DeviceLimit);
}

#[test]
fn a_local_variable_goes_first() {
    module(LOCAL).changes(
        local("int", "%int_2"),
        "%entry = OpLabel; + %v = OpVariable %Function_int Function %int_2",
    );
    let case = module(HELPER).and("%spec = OpSpecConstant %int 1");
    case.applies(local("int", "%spec"));
    for initialiser in ["%uint_1", "%undef_int", "%helper", "%missing"] {
        case.refuses(local("int", initialiser));
    }
    case.refuses(with(local("int", "%int_1"), "function_id", "%entry"));
    case.refuses(with(local("int", "%int_1"), "type_id", "%Private_int"));
    case.and("%partial = OpConstantComposite %v2int %int_1 %undef_int")
        .flags(local("v2int", "%partial"), UndefinedValue);
}

#[test]
fn a_variable_is_irrelevant_only_on_request() {
    for step in [global("Private", "int"), local("int", "%int_1")] {
        let write = store("%v", "%int_2", end());
        module("").after(with(step.clone(), "value_is_irrelevant", true)).applies(write.clone());
        module("").after(step).refuses(write);
    }
}

#[test]
fn a_value_is_pushed_through_a_variable() {
    let case = module("%Function_int %Private_int; %x = OpIAdd %int %int_1 %int_2");
    case.changes(
        push("%x", "Function", end()),
        "%entry = OpLabel; + %v = OpVariable %Function_int Function %int_0
        ...
        + OpStore %v %x; + %same = OpLoad %int %v; OpReturn",
    );
    case.changes(
        push("%x", "Private", end()),
        "+ %v = OpVariable %Private_int Private %int_0
        ...
        + OpStore %v %x; + %same = OpLoad %int %v; OpReturn",
    );
    case.version(4).applies(push("%x", "Private", end()));
    let pushed = case.after(push("%x", "Function", end()));
    pushed.knows_equal("%same", "%x");
    pushed.refuses(store("%v", "%int_1", end()));
    pushed.irrelevant("%x").does_not_know_equal("%same", "%x");
    pushed.and("OpDecorate %x RelaxedPrecision").does_not_know_equal("%same", "%x");
}

#[test]
fn what_cannot_be_pushed() {
    let case = module(HELPER).and("%Function_int %Workgroup_int; %x = OpIAdd %int %int_1 %int_2");
    case.refuses(push("%x", "Private", end()));
    case.refuses(push("%x", "Workgroup", end()));
    case.refuses(push("%x", "Function", at("%x", "OpIAdd")));
    case.refuses(push("%helper", "Function", end()));
    case.refuses(push("%float_1", "Function", end()));
    case.refuses(with(push("%x", "Function", end()), "variable_id", "%same"));
    case.and("OpReturn; %lost = OpLabel").refuses(push(
        "%int_1",
        "Function",
        at("%lost", "OpReturn"),
    ));
    case.flags(push("%undef_int", "Function", end()), UndefinedValue);
    module(SHARED).and("OpCapability VariablePointers; %Function_Workgroup_int").refuses(with(
        push("%shared", "Function", end()),
        "initializer_id",
        "%null_Workgroup_int",
    ));
}

#[test]
fn a_private_variable_breaks_the_purity_of_callers() {
    let case = promising("Pure").and("%Private_int");
    case.flags(push("%int_1", "Private", inside()), Purity);
    case.applies(push("%int_1", "Function", inside()));
    case.flags(route("Private"), Purity);
    case.applies(route("Function"));
}

#[test]
fn a_copy_becomes_a_store_and_a_load() {
    let case =
        module("%Function_int; %x = OpIAdd %int %int_1 %int_2; %copy = OpCopyObject %int %x");
    case.and("OpName %copy \"copy\"").changes(
        route("Function"),
        "- OpName %copy \"copy\"
        ...
        %entry = OpLabel; + %v = OpVariable %Function_int Function %int_0
        ...
        - %copy = OpCopyObject %int %x; + OpStore %v %x; + %copy = OpLoad %int %v",
    );
    case.after(route("Function")).knows_equal("%copy", "%x");
    case.irrelevant("%x").after(route("Function")).does_not_know_equal("%copy", "%x");
    case.refuses(route("Private"));
    case.refuses(with(route("Function"), "copy_object_result_id", "%x"));
    case.refuses(with(route("Function"), "variable_initializer_id", "%undef_int"));
    for id in ["%copy", "%x"] {
        let decorated = case.and(NON_UNIFORM).and(&format!("OpDecorate {id} NonUniform"));
        decorated.flags(route("Function"), Decoration);
    }
    module(LOCAL).and("%copy = OpCopyObject %Function_int %p").refuses(route("Function"));
}

#[test]
fn local_variables_trade_places() {
    let swap =
        |first, second| step!(swap_function_variables { result_id1: first, result_id2: second });
    let [a, b, c] =
        ["%a", "%b", "%c"].map(|id| format!("{id} = OpVariable %Function_int Function"));
    let case = promising("None").and(PRIVATE).and(&format!("{a}; {b}; {c}; %x = OpLoad %int %a"));
    case.changes(swap("%c", "%a"), &format!("- {a}; + {c}; {b}; - {c}; + {a}"));
    case.changes(swap("%a", "%b"), &format!("- {a}; {b}; + {a}"));
    case.changes(swap("%a", "%a"), "");
    for other in ["%private", "%own", "%x"] {
        case.refuses(swap("%a", other));
    }
}
