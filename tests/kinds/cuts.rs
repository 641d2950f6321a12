//! The mutator's cuts, on modules where an edit meets a rule that only `spirv-val` knows.

use crate::check::*;
use crate::shapes::*;

#[test]
fn no_negative_constant_becomes_an_index() {
    module(
        "%minus = OpConstant %int -1; %index = OpVariable %Function_int Function
        %array = OpVariable %Function_a2int Function; OpStore %index %minus
        %loaded = OpLoad %int %index; %element = OpAccessChain %Function_int %array %loaded
        OpStore %element %int_1",
    )
    .stays_valid_when_cut();
}

#[test]
fn inlining_leaves_no_function_definition_outside_the_first_block() {
    let branching = "OpSelectionMerge %join None; OpBranchConditional %true %arm %join
        %arm = OpLabel; OpBranch %join; %join = OpLabel; OpReturn";
    let call = "%call = OpFunctionCall %void %callee
        %link = OpExtInst %void %debug DebugFunctionDefinition %described %main";
    module(DEBUG_INFO).and(&procedure("%callee", branching)).and(call).stays_valid_when_cut();
}
