//! Control flow and declarations that the tests of blocks and functions share.

use crate::check::*;
pub use crate::fixtures::FRAGMENT;

/// `%c` is a condition and `%n` an integer; both are defined, but neither is a constant.
pub const INPUTS: &str = "%n = OpIAdd %int %int_1 %int_2; %c = OpSLessThan %bool %n %int_2";

const MAXIMAL: &str = "OpExtension \"SPV_KHR_maximal_reconvergence\"
    OpExecutionMode %main MaximallyReconvergesKHR";

const COMPUTE: &str =
    "OpEntryPoint GLCompute %main \"main\"; OpExecutionMode %main LocalSize 1 1 1";

pub const BARRIER: &str = "OpControlBarrier %uint_2 %uint_2 %uint_264";

pub const ELECT: &str =
    "OpCapability GroupNonUniform; %elected = OpGroupNonUniformElect %bool %uint_3";

/// The variables `%texture` of type `%Image` and `%sampler` of type `%Sampler`.
pub const TEXTURE: &str = "
    OpDecorate %texture DescriptorSet 0; OpDecorate %texture Binding 0
    OpDecorate %sampler DescriptorSet 0; OpDecorate %sampler Binding 1
    %Image = OpTypeImage %float 2D 0 0 0 1 Unknown; %Sampler = OpTypeSampler
    %Sampled = OpTypeSampledImage %Image
    %texture = OpVariable %UniformConstant_Image UniformConstant
    %sampler = OpVariable %UniformConstant_Sampler UniformConstant";

/// Loads both parts of [`TEXTURE`], and makes `%combined` of them.
pub const COMBINE: &str = "%i = OpLoad %Image %texture; %s = OpLoad %Sampler %sampler
    %combined = OpSampledImage %Sampled %i %s";

/// The storage buffer `%buffer`, which holds an integer and a half that can only be stored.
pub const BUFFER: &str = "
    OpCapability StorageBuffer16BitAccess
    OpDecorate %Data Block; OpMemberDecorate %Data 0 Offset 0; OpMemberDecorate %Data 1 Offset 4
    OpDecorate %buffer DescriptorSet 0; OpDecorate %buffer Binding 2
    %Data = OpTypeStruct %int %half
    %buffer = OpVariable %StorageBuffer_Data StorageBuffer";

/// Reads the half of [`BUFFER`] into `%narrow`.
pub const LOAD_HALF: &str =
    "%field = OpAccessChain %StorageBuffer_half %buffer %int_1; %narrow = OpLoad %half %field";

/// The type `%Address` of buffer pointers, and `%address`, which is one. Needs SPIR-V 1.5.
pub const ADDRESS: &str = "
    OpCapability PhysicalStorageBufferAddresses; OpCapability Int64
    OpMemoryModel PhysicalStorageBuffer64 GLSL450
    %Address = OpTypePointer PhysicalStorageBuffer %int
    %address = OpConvertUToPtr %Address %ulong_64";

/// Debug information, with `%described` for a function that takes no parameters.
pub const DEBUG_INFO: &str = "
    OpExtension \"SPV_KHR_non_semantic_info\"
    %debug = OpExtInstImport \"NonSemantic.Shader.DebugInfo.100\"
    %file = OpString \"a\"
    %source = OpExtInst %void %debug DebugSource %file
    %unit = OpExtInst %void %debug DebugCompilationUnit %uint_1 %uint_4 %source %uint_2
    %signature = OpExtInst %void %debug DebugTypeFunction %uint_0 %void
    %described = OpExtInst %void %debug DebugFunction %file %signature %source %uint_1 %uint_1 %unit %file %uint_0 %uint_1";

pub const DEBUG_LINE: &str =
    "%line = OpExtInst %void %debug DebugLine %source %uint_1 %uint_1 %uint_1 %uint_1";

pub fn maximally_reconverging(case: &Case) -> Case {
    case.and(COMPUTE).and(MAXIMAL)
}

/// Three blocks in a row: `%entry`, `%first` and `%second`.
pub fn chain(first: &str, second: &str) -> Case {
    module(format!(
        "{INPUTS}; OpBranch %first
        %first = OpLabel; {first}; OpBranch %second
        %second = OpLabel; {second}"
    ))
}

/// `%entry` chooses between `%then` and `%else`, which meet at `%merge`.
pub fn diamond(then: &str, otherwise: &str, merge: &str) -> Case {
    module(format!(
        "{INPUTS}; OpSelectionMerge %merge None; OpBranchConditional %c %then %else
        %then = OpLabel; {then}; OpBranch %merge
        %else = OpLabel; {otherwise}; OpBranch %merge
        %merge = OpLabel; {merge}"
    ))
}

/// A loop of `%header`, `%body` and `%latch`, which ends at `%exit`.
pub fn simple_loop(header: &str, body: &str, exit: &str) -> Case {
    module(format!(
        "{INPUTS}; OpBranch %header
        %header = OpLabel; {header}; OpLoopMerge %exit %latch None; OpBranchConditional %c %body %exit
        %body = OpLabel; {body}; OpBranch %latch
        %latch = OpLabel; OpBranch %header
        %exit = OpLabel; {exit}"
    ))
}

/// `void name()`, whose first block is `name_entry`. The body supplies its own terminators.
pub fn procedure(name: &str, body: &str) -> String {
    format!(
        "{name} = OpFunction %void None %fn_void; {name}_entry = OpLabel; {body}; OpFunctionEnd"
    )
}

/// A step that needs `block` to be dead, or else `%idle`, which it calls, to be livesafe.
pub fn call_idle(block: &str, terminator: &str) -> Step {
    step!(function_call {
        fresh_id: "%probe",
        callee_id: "%idle",
        instruction_to_insert_before: at(block, terminator)
    })
}

pub fn with_idle(case: &Case) -> Case {
    case.and(&procedure("%idle", "OpReturn"))
}

/// A step that needs `id`, an operand of `user`, to be irrelevant.
pub fn replace_irrelevant(id: &str, user: serde_json::Value, index: u32) -> Step {
    step!(replace_irrelevant_id {
        id_use_descriptor: operand(id, user, index),
        replacement_id: "%int_9"
    })
}

/// A step that, in live code, needs the pointee to be irrelevant.
pub fn store_through(pointer: &str, before: serde_json::Value) -> Step {
    step!(store { pointer_id: pointer, value_id: "%int_9", instruction_to_insert_before: before })
}

pub fn no_signed_wrap(case: &Case, id: &str) -> Case {
    case.and(&format!(
        "OpExtension \"SPV_KHR_no_integer_wrap_decoration\"; OpDecorate {id} NoSignedWrap"
    ))
}

pub fn relaxed(case: &Case, id: &str) -> Case {
    case.and(&format!("OpDecorate {id} RelaxedPrecision"))
}

pub fn non_uniform(case: &Case, id: &str) -> Case {
    case.version(5).and(&format!("OpCapability ShaderNonUniform; OpDecorate {id} NonUniform"))
}

/// A library that imports the function `%imported`, of type `%fn_void`, and then has `functions`.
pub fn importing(functions: &str) -> Case {
    module(format!(
        "OpCapability Linkage; OpDecorate %imported LinkageAttributes \"imported\" Import
        %imported = OpFunction %void None %fn_void; OpFunctionEnd
        %main = OpFunction %void None %fn_void; %entry = OpLabel; OpReturn; OpFunctionEnd
        {functions}"
    ))
}

/// Indexes an array with `%index`.
pub const INDEXING: &str = "%element = OpAccessChain %Private_int %array %index";

pub const PRIVATE_ARRAY: &str = "%array = OpVariable %Private_a2int Private";

/// A stage other than compute and fragment, with what it needs. Most need SPIR-V 1.4.
pub fn stage(model: &str) -> String {
    let needs = match model {
        "Geometry" => {
            "OpCapability GeometryStreams; OpCapability Geometry; OpExecutionMode %main InputPoints
            OpExecutionMode %main OutputPoints; OpExecutionMode %main OutputVertices 1"
        }
        "TaskEXT" => {
            "OpCapability MeshShadingEXT; OpExtension \"SPV_EXT_mesh_shader\"
            OpExecutionMode %main LocalSize 1 1 1"
        }
        _ => "OpCapability RayTracingKHR; OpExtension \"SPV_KHR_ray_tracing\"",
    };
    format!("OpEntryPoint {model} %main \"main\"; {needs}")
}

/// For each stage, an instruction with effects that no other stage may run.
pub const STAGE_EFFECTS: [(&str, &str); 4] = [
    ("Geometry", "OpEmitVertex"),
    ("Geometry", "OpEndPrimitive"),
    ("Geometry", "OpEmitStreamVertex %int_0"),
    ("IntersectionKHR", "%hit = OpReportIntersectionKHR %bool %float_1 %uint_0"),
];

pub const STAGE_TERMINATORS: [(&str, &str); 3] = [
    ("AnyHitKHR", "OpIgnoreIntersectionKHR"),
    ("AnyHitKHR", "OpTerminateRayKHR"),
    ("TaskEXT", "OpEmitMeshTasksEXT %uint_1 %uint_1 %uint_1"),
];

/// With [`FRAGMENT`], allows `OpBeginInvocationInterlockEXT`.
pub const INTERLOCKS: &str = "OpCapability FragmentShaderPixelInterlockEXT
    OpExtension \"SPV_EXT_fragment_shader_interlock\"; OpExecutionMode %main PixelInterlockOrderedEXT";

/// A ray generation shader in which `TRACE` passes `%payload`.
pub const RAY_GENERATION: &str = "OpCapability RayTracingKHR; OpExtension \"SPV_KHR_ray_tracing\"
    OpEntryPoint RayGenerationKHR %main \"main\" %scene %payload
    %Scene = OpTypeAccelerationStructureKHR; %scene = OpVariable %UniformConstant_Scene UniformConstant
    OpDecorate %scene DescriptorSet 0; OpDecorate %scene Binding 0
    %payload = OpVariable %RayPayloadKHR_int RayPayloadKHR";

pub const TRACE: &str = "%world = OpLoad %Scene %scene
    OpTraceRayKHR %world %uint_0 %uint_1 %uint_0 %uint_0 %uint_0 %v3float_0 %float_0 %v3float_1 %float_1 %payload";

/// With [`BUFFER`], rounds towards zero on the way to the buffer; `%rounded` is the conversion.
pub const ROUNDING: &str =
    "%rounded = OpFConvert %half %float_1; OpDecorate %rounded FPRoundingMode RTZ";
pub const STORE_ROUNDED: &str =
    "%field = OpAccessChain %StorageBuffer_half %buffer %int_1; OpStore %field %rounded";

/// An OpenCL kernel. It has neither signed integer types nor the Shader capability.
pub fn kernel(code: &str) -> Case {
    module(format!(
        "OpCapability Kernel; OpCapability Addresses; OpMemoryModel Physical32 OpenCL
        OpEntryPoint Kernel %main \"main\"; {code}"
    ))
}
