//! Calls that steps add to live code must not make a variant slow enough to pass for a hang.

use spirv::Op;

use crate::common::checks::count;
use crate::common::seeds;
use crate::sandbox::Sandbox;

/// An empty shader, and the function 9 with `depth` nested loops.
fn with_nested_loops(depth: usize) -> String {
    let open = |n| {
        format!(
            "OpBranch %head{n}\n%head{n} = OpLabel\nOpLoopMerge %exit{n} %latch{n} None
            OpBranch %body{n}\n%body{n} = OpLabel\n"
        )
    };
    let close = |n| {
        format!(
            "OpBranch %latch{n}\n%latch{n} = OpLabel\nOpBranchConditional %false %head{n} %exit{n}
            %exit{n} = OpLabel\n"
        )
    };
    let loops: String = (0..depth).map(open).chain((0..depth).rev().map(close)).collect();
    format!(
        r#"OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid
        %bool = OpTypeBool
        %false = OpConstantFalse %bool
        %signature = OpTypeFunction %void
        %main = OpFunction %void None %signature
        %main_entry = OpLabel
        OpReturn
        OpFunctionEnd
        %9 = OpFunction %void None %signature
        %entry = OpLabel
        {loops}OpReturn
        OpFunctionEnd"#
    )
}

#[test]
fn live_code_calls_a_function_with_a_loop_but_none_with_many_nested_ones() {
    let sandbox = Sandbox::empty();
    sandbox.write("in.facts", r#"{"fact": [{"functionIsLivesafeFact": {"functionId": 9}}]}"#);
    let gets_a_call = |depth| {
        sandbox.write("in.spvasm", with_nested_loops(depth));
        seeds(0..10).any(|seed| {
            let flags = format!("--seed {seed} --steps 5 --passes add-function-calls");
            sandbox.run(&format!("in.spvasm -o out.spv {flags}")).success();
            count(&sandbox.read("out.spv"), Op::FunctionCall) > 0
        })
    };
    assert!(gets_a_call(1));
    assert!(!gets_a_call(5));
}
