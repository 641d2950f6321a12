//! Fragments of assembly, and steps, that the tests of several families share.

use serde_json::{Value, json};

use crate::assembly;
use crate::check::*;

pub const FRAGMENT: &str =
    "OpEntryPoint Fragment %main \"main\"; OpExecutionMode %main OriginUpperLeft";

/// A fragment shader with this interface.
pub fn fragment_shader(interface: &str) -> Case {
    module(FRAGMENT.replace("\"main\"", &format!("\"main\" {interface}")))
}

pub const VULKAN_MEMORY: &str = "OpCapability VulkanMemoryModel; OpMemoryModel Logical Vulkan";

pub const GLSL: &str = "%glsl = OpExtInstImport \"GLSL.std.450\"";

/// `%short` can be loaded, stored and converted, but not computed with.
pub const STORAGE_ONLY: &str = "OpCapability StorageBuffer16BitAccess";

pub const SPEC_ARRAY: &str = "%length = OpSpecConstant %uint 2; OpDecorate %length SpecId 0
    %sized = OpTypeArray %int %length";

pub const BFLOAT: &str = "OpCapability BFloat16TypeKHR; OpExtension \"SPV_KHR_bfloat16\"
    %bfloat = OpTypeFloat 16 BFloat16KHR";

/// `%helper` returns an int, so its id looks like a value of that type.
pub const HELPER: &str = "%helper = OpFunction %int None %fn_int_int
    %parameter = OpFunctionParameter %int
    %body = OpLabel; OpReturnValue %parameter; OpFunctionEnd";

pub const BUFFER: &str = "%block = OpTypeStruct %int %a2int
    %buffer = OpVariable %StorageBuffer_block StorageBuffer
    OpDecorate %block Block; OpDecorate %a2int ArrayStride 4
    OpMemberDecorate %block 0 Offset 0; OpMemberDecorate %block 1 Offset 4
    OpDecorate %buffer DescriptorSet 0; OpDecorate %buffer Binding 0";

pub const UNIFORM: &str = "%block = OpTypeStruct %int %float
    %uniform = OpVariable %Uniform_block Uniform; OpDecorate %block Block
    OpMemberDecorate %block 0 Offset 0; OpMemberDecorate %block 1 Offset 4
    OpDecorate %uniform DescriptorSet 0; OpDecorate %uniform Binding 1";

/// Loads `%texture`, a combined image and sampler.
pub const TEXTURE: &str = "%image = OpTypeImage %float 2D 0 0 0 1 Unknown
    %sampled = OpTypeSampledImage %image
    %binding = OpVariable %UniformConstant_sampled UniformConstant
    OpDecorate %binding DescriptorSet 0; OpDecorate %binding Binding 2
    %texture = OpLoad %sampled %binding";

/// With [`TEXTURE`], makes `%combined` by OpSampledImage.
pub const COMBINED: &str = "%sampler = OpTypeSampler
    %filter = OpVariable %UniformConstant_sampler UniformConstant
    OpDecorate %filter DescriptorSet 0; OpDecorate %filter Binding 3
    %state = OpLoad %sampler %filter; %picture = OpImage %image %texture
    %combined = OpSampledImage %sampled %picture %state";

/// Loads `%canvas`, a storage image.
pub const STORAGE_IMAGE: &str = "%image = OpTypeImage %int 2D 0 0 0 2 R32i
    %binding = OpVariable %UniformConstant_image UniformConstant
    OpDecorate %binding DescriptorSet 0; OpDecorate %binding Binding 2
    %canvas = OpLoad %image %binding";

/// `%address` is a physical pointer to an int.
pub const PHYSICAL: &str = "OpCapability PhysicalStorageBufferAddresses; OpCapability Int64
    OpMemoryModel PhysicalStorageBuffer64 GLSL450
    %address = OpConvertUToPtr %PhysicalStorageBuffer_int %ulong_64";

/// The type `%Untyped`, of pointers into storage buffers.
pub const UNTYPED: &str =
    "OpCapability UntypedPointersKHR; OpExtension \"SPV_KHR_untyped_pointers\"
    %Untyped = OpTypeUntypedPointerKHR StorageBuffer";

/// With [`BUFFER`] and [`UNTYPED`], makes `%untyped`, which points to an int.
pub const UNTYPED_MEMBER: &str =
    "%untyped = OpUntypedAccessChainKHR %Untyped %block %buffer %int_0";

pub const NON_UNIFORM: &str =
    "OpCapability ShaderNonUniform; OpExtension \"SPV_EXT_descriptor_indexing\"";

/// Debug information for `%main`, to the extent that scopes and lines need.
pub const DEBUG_INFO: &str = "OpExtension \"SPV_KHR_non_semantic_info\"
    %debug = OpExtInstImport \"NonSemantic.Shader.DebugInfo.100\"; %file = OpString \"a.comp\"
    %source = OpExtInst %void %debug DebugSource %file
    %unit = OpExtInst %void %debug DebugCompilationUnit %uint_1 %uint_4 %source %uint_2
    %signature = OpExtInst %void %debug DebugTypeFunction %uint_3 %void
    %scope = OpExtInst %void %debug DebugFunction %file %signature %source %uint_1 %uint_1 %unit \
        %file %uint_3 %uint_1";

/// Blocks `%then`, which holds `code`, and `%merge`, which is left open.
pub fn branch(code: &str) -> String {
    format!(
        "OpSelectionMerge %merge None; OpBranchConditional %false %then %merge
        %then = OpLabel; {code}; OpBranch %merge; %merge = OpLabel"
    )
}

pub fn end_of_then() -> Value {
    at("%then", "OpBranch")
}

pub fn end_of_merge() -> Value {
    at("%merge", "OpReturn")
}

pub fn copy(id: &str, fresh: &str, before: Value) -> Step {
    step!(add_synonym {
        result_id: id,
        synonym_type: "COPY_OBJECT",
        synonym_fresh_id: fresh,
        insert_before: before
    })
}

pub fn extract(composite: &str, index: &[u32], fresh: &str) -> Step {
    step!(composite_extract {
        instruction_to_insert_before: end(),
        fresh_id: fresh,
        composite_id: composite,
        index: index
    })
}

pub fn equation(fresh: &str, opcode: &str, operands: &str) -> Step {
    step!(equation_instruction {
        fresh_id: fresh,
        opcode: opcode,
        in_operand_id: ids(operands),
        instruction_to_insert_before: end()
    })
}

pub fn use_synonym(used: Value, synonym: &str) -> Step {
    step!(replace_id_with_synonym { id_use_descriptor: used, synonymous_id: synonym })
}

pub fn store(pointer: &str, value: &str, before: Value) -> Step {
    step!(store { pointer_id: pointer, value_id: value, instruction_to_insert_before: before })
}

/// The message for a line of assembly whose literals are numbers, storage classes or `None`.
fn instruction(line: &str) -> Value {
    let (result, rest) = line.split_once(" = ").map_or((json!(0), line), |(id, r)| (json!(id), r));
    let mut words = rest.split(' ');
    let opcode = words.next().unwrap();
    let has_type = result != 0 && opcode != "OpLabel";
    let ty = if has_type { json!(words.next()) } else { json!(0) };
    let operand = |word: &str| {
        let data = word.replace("None", "0").parse::<u32>().map_or(json!(word), Value::from);
        fields!(operand_type: if word.starts_with('%') { 1 } else { 6 }, operand_data: [data])
    };
    let operands: Value = words.map(operand).collect();
    fields!(opcode: opcode, result_type_id: ty, result_id: result, input_operand: operands)
}

pub fn instructions(text: &str) -> Value {
    assembly::lines(text).map(instruction).collect()
}

/// The patch that appends a function to a module whose last function ends in OpReturn.
pub fn appended(text: &str) -> String {
    assembly::lines(text).fold("OpFunctionEnd".into(), |patch, line| format!("{patch}; + {line}"))
}

/// The step with one field changed.
pub fn with(mut step: Step, field: &str, value: impl Into<Value>) -> Step {
    step.as_object_mut().unwrap().values_mut().next().unwrap()[field] = value.into();
    step
}

/// Facts show only in the steps that they allow. These ask at the end of a one-block `%main`,
/// about values of one type, each written `"%v"` or `"%m 1 0"`.
impl Case {
    #[track_caller]
    pub fn knows_equal(&self, first: &str, second: &str) {
        let (case, replacement) = self.substitution(first, second);
        case.applies(replacement);
    }

    #[track_caller]
    pub fn does_not_know_equal(&self, first: &str, second: &str) {
        let (case, replacement) = self.substitution(first, second);
        case.refuses(replacement);
    }

    fn substitution(&self, first: &str, second: &str) -> (Case, Step) {
        let mut case = self.clone();
        let [first, second] = [(first, "%first"), (second, "%second")].map(|(part, fresh)| {
            let Some((object, index)) = part.split_once(' ') else { return part };
            let index: Vec<u32> = index.split(' ').map(|index| index.parse().unwrap()).collect();
            case = case.after(extract(object, &index, fresh));
            fresh
        });
        let used = operand(first, at("%probe", "OpCopyObject"), 0);
        (case.after(copy(first, "%probe", end())), use_synonym(used, second))
    }
}
