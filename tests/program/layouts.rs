//! The layouts of blocks that devices take, and the rules that hold for what is made of a module.

use crate::sandbox::Sandbox;
use crate::vulkan::Vulkan as _;

/// The offset of a `vec3` behind a float and the stride of an array of floats, in a uniform block.
const STANDARD: (u32, u32) = (16, 16);
const RELAXED: (u32, u32) = (4, 16);
const UNIFORM_STANDARD: (u32, u32) = (16, 4);
const SCALAR: (u32, u32) = (8, 4);

fn shader((offset, stride): (u32, u32)) -> String {
    format!(
        "; Version: 1.0
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %In Block
        OpMemberDecorate %In 0 Offset 0
        OpMemberDecorate %In 1 Offset {offset}
        OpMemberDecorate %In 2 Offset 32
        OpDecorate %floats ArrayStride {stride}
        OpDecorate %in DescriptorSet 0
        OpDecorate %in Binding 0
        OpDecorate %Out BufferBlock
        OpMemberDecorate %Out 0 Offset 0
        OpDecorate %out DescriptorSet 0
        OpDecorate %out Binding 1
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %float = OpTypeFloat 32
        %int = OpTypeInt 32 1
        %zero = OpConstant %int 0
        %one = OpConstant %int 1
        %two = OpConstant %int 2
        %vec3 = OpTypeVector %float 3
        %floats = OpTypeArray %float %two
        %In = OpTypeStruct %float %vec3 %floats
        %Out = OpTypeStruct %float
        %to_In = OpTypePointer Uniform %In
        %to_Out = OpTypePointer Uniform %Out
        %to_float = OpTypePointer Uniform %float
        %in = OpVariable %to_In Uniform
        %out = OpVariable %to_Out Uniform
        %main = OpFunction %void None %signature
        %start = OpLabel
        %from = OpAccessChain %to_float %in %one %two
        %value = OpLoad %float %from
        %to = OpAccessChain %to_float %out %zero
        OpStore %to %value
        OpReturn
        OpFunctionEnd"
    )
}

#[test]
fn the_layouts_that_devices_take_need_no_flag() {
    let sandbox = Sandbox::empty();
    for layout in [STANDARD, RELAXED, UNIFORM_STANDARD, SCALAR] {
        sandbox.write("a.spvasm", shader(layout));
        sandbox.run("a.spvasm -o v.spv --seed 1 --steps 20 --validate").success();
        sandbox.run("compare a.spvasm v.spv --device interpreter --workgroups 1").success();
        sandbox
            .vulkan("compare a.spvasm a.spvasm --reference interpreter --workgroups 1")
            .success();
        sandbox.run("reduce a.spvasm -o r.spv -- true").success();
    }
}

#[test]
fn a_layout_that_no_device_takes_is_refused() {
    let sandbox = Sandbox::empty();
    sandbox.write("a.spvasm", shader((6, 4)));
    sandbox.run("run a.spvasm --device interpreter").fails_with("'a.spvasm' is invalid");
}

#[test]
fn a_variant_is_held_to_the_layout_of_its_original() {
    let sandbox = Sandbox::empty();
    for (strict, lax) in
        [(STANDARD, RELAXED), (RELAXED, UNIFORM_STANDARD), (UNIFORM_STANDARD, SCALAR)]
    {
        sandbox.write("a.spvasm", shader(strict));
        sandbox.write("b.spvasm", shader(lax));
        let run = sandbox.run("compare a.spvasm b.spvasm --device interpreter");
        run.fails_with("'b.spvasm' is invalid under the layout rules that 'a.spvasm' meets");
    }
}
