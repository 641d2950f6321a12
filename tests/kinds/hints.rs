//! Control masks, memory operands, precision decorations and branch weights.

use crate::check::*;
use crate::fixtures::*;
use crate::shapes::kernel;

fn looping(control: &str) -> Case {
    module(format!(
        "OpBranch %loop; %loop = OpLabel; OpLoopMerge %exit %loop {control}
        OpBranchConditional %false %loop %exit; %exit = OpLabel"
    ))
}

fn loop_control(mask: u32) -> Step {
    step!(set_loop_control { block_id: "%loop", loop_control: mask })
}

fn memory_mask(opcode: &str, index: u32, mask: u32) -> Step {
    step!(set_memory_operands_mask {
        memory_access_instruction: at("%entry", opcode),
        memory_operands_mask: mask,
        memory_operands_mask_index: index
    })
}

fn accessing(code: &str) -> Case {
    module("%p = OpVariable %Function_int Function; %q = OpVariable %Function_int Function")
        .and(code)
}

#[test]
fn selection_control() {
    let control =
        |block, mask| step!(set_selection_control { block_id: block, selection_control: mask });
    let case = module("%x = OpCopyObject %int %int_1").and(&branch(""));
    case.changes(
        control("%entry", 1),
        "- OpSelectionMerge %merge None; + OpSelectionMerge %merge Flatten",
    );
    case.changes(
        control("%x", 2),
        "- OpSelectionMerge %merge None; + OpSelectionMerge %merge DontFlatten",
    );
    case.changes(control("%entry", 0), "");
    for (block, mask) in [("%entry", 3), ("%entry", 4), ("%then", 1), ("%main", 1), ("%int_1", 1)] {
        case.refuses(control(block, mask));
    }
    looping("None").refuses(control("%loop", 1));
}

#[test]
fn loop_promises_keep_their_literals() {
    let old = "DependencyLength|MinIterations|MaxIterations|PeelCount 2 3 4 5";
    looping(old).version(4).changes(
        with(loop_control(0x1 | 0x8 | 0x20 | 0x80 | 0x100), "partial_count", 7),
        &format!(
            "- OpLoopMerge %exit %loop {old}
            + OpLoopMerge %exit %loop Unroll|DependencyLength|MaxIterations|PeelCount|PartialCount \
                2 4 0 7"
        ),
    );
    looping("DependencyLength 2").changes(
        loop_control(2),
        "- OpLoopMerge %exit %loop DependencyLength 2; + OpLoopMerge %exit %loop DontUnroll",
    );
}

#[test]
fn loop_control_makes_no_new_promise_and_no_contradiction() {
    let case = looping("None").version(4);
    for mask in [0x4, 0x8, 0x10, 0x20, 0x40, 0x3, 0x82, 0x102, 0x200, 0x10000] {
        case.refuses(loop_control(mask));
    }
    case.refuses(with(loop_control(0), "peel_count", 1));
    case.refuses(with(loop_control(0x80), "partial_count", 1));
    case.refuses(with(loop_control(1), "block_id", "%entry"));
    case.version(3).refuses(loop_control(0x80));
    case.version(3).refuses(loop_control(0x100));
}

#[test]
fn function_control() {
    let control =
        |id, mask| step!(set_function_control { function_id: id, function_control: mask });
    let case = module(HELPER).replace("None", "Pure");
    case.changes(
        control("%helper", 0x6),
        "- %helper = OpFunction %int Pure %fn_int_int
        + %helper = OpFunction %int DontInline|Pure %fn_int_int",
    );
    case.applies(control("%helper", 0));
    case.applies(control("%main", 1));
    for (id, mask) in [("%helper", 8), ("%main", 4), ("%main", 3), ("%main", 16), ("%entry", 0)] {
        case.refuses(control(id, mask));
    }
}

#[test]
fn a_memory_mask_gains_volatile_and_flips_nontemporal() {
    accessing("%x = OpLoad %int %p").changes(
        memory_mask("OpLoad", 0, 5),
        "- %x = OpLoad %int %p; + %x = OpLoad %int %p Volatile|Nontemporal",
    );
    let case = accessing("OpStore %p %int_1 Volatile|Aligned|Nontemporal 4");
    case.changes(
        memory_mask("OpStore", 0, 3),
        "- OpStore %p %int_1 Volatile|Aligned|Nontemporal 4; + OpStore %p %int_1 Volatile|Aligned 4",
    );
    for mask in [0x2, 0x1, 0x23] {
        case.refuses(memory_mask("OpStore", 0, mask));
    }
    case.refuses(memory_mask("OpReturn", 0, 0));
}

#[test]
fn only_copies_since_version_4_have_a_second_mask() {
    let case = accessing("OpCopyMemory %p %q; OpStore %p %int_1").version(4);
    case.changes(
        memory_mask("OpCopyMemory", 1, 1),
        "- OpCopyMemory %p %q; + OpCopyMemory %p %q None Volatile",
    );
    case.refuses(memory_mask("OpCopyMemory", 2, 1));
    case.refuses(memory_mask("OpStore", 1, 1));
    case.version(3).refuses(memory_mask("OpCopyMemory", 1, 1));
}

fn shared_copy(masks: &str) -> Case {
    module(VULKAN_MEMORY)
        .and("OpEntryPoint GLCompute %main \"main\" %p %q; OpExecutionMode %main LocalSize 1 1 1")
        .and("%p = OpVariable %Workgroup_int Workgroup; %q = OpVariable %Workgroup_int Workgroup")
        .and(&format!("OpCopyMemory %p %q {masks}"))
        .version(5)
}

#[test]
fn the_second_mask_follows_the_parameters_of_the_first() {
    let first = "Aligned|MakePointerAvailable|NonPrivatePointer 4 %uint_2";
    shared_copy(&format!("{first} Aligned 4")).changes(
        memory_mask("OpCopyMemory", 1, 3),
        &format!(
            "- OpCopyMemory %p %q {first} Aligned 4; + OpCopyMemory %p %q {first} Volatile|Aligned 4"
        ),
    );
}

#[test]
fn a_second_mask_must_keep_what_the_lone_one_said_of_the_source() {
    let second = |mask| memory_mask("OpCopyMemory", 1, mask);
    shared_copy("Volatile").applies(second(1));
    shared_copy("Volatile").flags(second(4), MemoryOrder);
    shared_copy("NonPrivatePointer").flags(second(1), MemoryOrder);
    shared_copy("MakePointerVisible|NonPrivatePointer %uint_2").refuses(second(1));
    accessing(PHYSICAL).and("OpCopyMemory %p %address Aligned 4").version(5).refuses(second(1));
}

#[test]
fn no_contraction() {
    let decorate = |id| step!(add_no_contraction_decoration { result_id: id });
    let case = module("%x = OpFMul %float %float_1 %float_2; %y = OpCopyObject %float %x");
    case.changes(decorate("%x"), "+ OpDecorate %x NoContraction");
    case.and("%z = OpLogicalNot %bool %true").flags(decorate("%z"), Decoration);
    case.and("%z = OpIsNan %bool %x").flags(decorate("%z"), Decoration);
    case.and("%z = OpIAdd %int %int_1 %int_2").applies(decorate("%z"));
    case.refuses(decorate("%y"));
    case.refuses(decorate("%missing"));
    case.after(decorate("%x")).refuses(decorate("%x"));
    case.and("OpDecorate %group NoContraction; %group = OpDecorationGroup")
        .and("OpGroupDecorate %group %x")
        .refuses(decorate("%x"));

    let fast = case.and("OpCapability FloatControls2; OpExtension \"SPV_KHR_float_controls2\"");
    fast.and("OpDecorate %x FPFastMathMode NotNaN").refuses(decorate("%x"));
    fast.and("OpExecutionModeId %main FPFastMathDefault %float %uint_0").refuses(decorate("%x"));
}

#[test]
fn relaxed_precision_is_for_dead_32_bit_numbers() {
    let relax = |id| step!(add_relaxed_decoration { result_id: id });
    let live = module("OpCapability Int64; %pair = OpTypeStruct %uint %uint").and(&branch(
        "%x = OpIAdd %int %int_1 %int_2; %y = OpCopyObject %int %x
        %matrix = OpTranspose %m2v2float %m2v2float_1; %wide = OpIAdd %long %long_1 %long_1
        %carried = OpIAddCarry %pair %uint_1 %uint_1
        %flags = OpVectorShuffle %v2bool %null_v2bool %null_v2bool 0 1",
    ));
    live.refuses(relax("%x"));
    let case = live.dead("%then");
    case.changes(relax("%x"), "+ OpDecorate %x RelaxedPrecision");
    case.applies(relax("%matrix"));
    case.refuses(relax("%y"));
    case.after(relax("%x")).refuses(relax("%x"));
    for id in ["%wide", "%carried", "%flags"] {
        case.flags(relax(id), Decoration);
    }
}

#[test]
fn branch_weights() {
    let weigh = |first: u32, second: u32| {
        step!(adjust_branch_weights {
            instruction_descriptor: at("%entry", "OpBranchConditional"),
            branch_weights: fields!(first: first, second: second)
        })
    };
    let case = module(branch(""));
    case.changes(
        weigh(0, 7),
        "- OpBranchConditional %false %then %merge; + OpBranchConditional %false %then %merge 0 7",
    );
    case.after(weigh(1, 2)).changes(
        weigh(3, 4),
        "- OpBranchConditional %false %then %merge 1 2
        + OpBranchConditional %false %then %merge 3 4",
    );
    case.refuses(weigh(0, 0));
    case.refuses(weigh(u32::MAX, 2));
    case.refuses(with(weigh(1, 1), "instruction_descriptor", end_of_then()));
}

#[test]
fn a_kernel_gets_no_decoration_that_is_for_shaders() {
    let case = kernel(&format!(
        "%x = OpFAdd %float %float_1 %float_1; {}",
        branch("%y = OpFNegate %float %x")
    ));
    case.refuses(step!(add_no_contraction_decoration { result_id: "%x" }));
    case.dead("%then").refuses(step!(add_relaxed_decoration { result_id: "%y" }));
}

#[test]
fn the_second_mask_follows_the_aliasing_lists_of_the_first() {
    let first = "AliasScopeINTELMask|NoAliasINTELMask %list %list";
    accessing(&format!(
        "OpCapability MemoryAccessAliasingINTEL; OpExtension \"SPV_INTEL_memory_access_aliasing\"
        %domain = OpAliasDomainDeclINTEL; %alias = OpAliasScopeDeclINTEL %domain
        %list = OpAliasScopeListDeclINTEL %alias; OpCopyMemory %p %q {first} None"
    ))
    .version(4)
    .changes(
        memory_mask("OpCopyMemory", 1, 1),
        &format!("- OpCopyMemory %p %q {first} None; + OpCopyMemory %p %q {first} Volatile"),
    );
}
