use spirv::GlslStd450Op;

use super::*;
use crate::ir::Traits;

/// A compute shader that stores `abs(-3)`. Each part is asked for as late as it can be.
fn absolute_value(version: Version) -> Module {
    let mut code = Builder::shader(version);
    let void = code.void_type();
    let (main, _) = code.begin_function(void, &[], FunctionControl::NONE);
    let entry_point = code.entry_point(ExecutionModel::GLCompute, main, "main");
    code.execution_mode(main, ExecutionMode::LocalSize, &[1, 1, 1]);

    let (int, minus_three) = (code.numeric_type(Numeric::INT), -3i64 as u64);
    let (glsl, operand) = (code.glsl(), code.constant(Numeric::INT, minus_three));
    let absolute = code.value(Op::ExtInst, int, &[glsl, GlslStd450Op::SAbs as u32, operand]);
    let next = code.fresh();
    code.emit(Op::Branch, &[next]);

    code.begin_block(next);
    let local = code.variable(StorageClass::Function, int, None);
    code.emit(Op::Store, &[local, absolute]);
    code.extension("SPV_KHR_storage_buffer_storage_class");
    let block = code.value(Op::TypeStruct, 0, &[int]);
    code.decorate(block, Decoration::Block, &[]);
    code.decorate_member(block, 0, Decoration::Offset, &[0]);
    let buffer = code.variable(StorageClass::StorageBuffer, block, None);
    code.add_to_interface(entry_point, buffer);
    code.add_to_interface(entry_point, buffer);
    let loaded = code.load(local);
    let whole = code.value(Op::CompositeConstruct, block, &[loaded]);
    code.emit(Op::Store, &[buffer, whole]);
    code.emit(Op::Return, &[]);
    code.capability(Capability::Int64);
    code.finish()
}

#[test]
fn each_instruction_goes_where_it_belongs() {
    let module = Module::from_bytes(&absolute_value(Version::V1_4).to_bytes()).unwrap();
    let expected = r#"OpCapability Shader
OpCapability Int64
OpExtension "SPV_KHR_storage_buffer_storage_class"
%6 = OpExtInstImport "GLSL.std.450"
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %3 "main" %14
OpExecutionMode %3 LocalSize 1 1 1
OpDecorate %12 Block
OpMemberDecorate %12 0 Offset 0
%1 = OpTypeVoid
%2 = OpTypeFunction %1
%5 = OpTypeInt 32 1
%7 = OpConstant %5 -3
%10 = OpTypePointer Function %5
%12 = OpTypeStruct %5
%13 = OpTypePointer StorageBuffer %12
%14 = OpVariable %13 StorageBuffer
%3 = OpFunction %1 None %2
%4 = OpLabel
%11 = OpVariable %10 Function
%8 = OpExtInst %5 %6 SAbs %7
OpBranch %9
%9 = OpLabel
OpStore %11 %8
%15 = OpLoad %5 %11
%16 = OpCompositeConstruct %12 %15
OpStore %14 %16
OpReturn
OpFunctionEnd
"#;
    assert_eq!(module.disassemble(), expected);
    assert_eq!((module.version(), module.bound()), (Version::V1_4, 17));
}

#[test]
fn a_buffer_is_no_part_of_the_interface_before_1_4() {
    let module = absolute_value(Version::V1_3);
    assert!(module.interface(&module.entry_points()[0]).is_empty());
}

#[test]
fn only_undecorated_aggregates_are_shared() {
    let mut code = Builder::shader(Version::V1_0);
    let vector = Numeric::FLOAT.with_lanes(3);
    assert_eq!(code.constant(vector, 0), code.constant(vector, 0));
    let element = code.numeric_type(vector);
    let array = code.array_type(element, 2);
    assert_eq!(code.array_type(element, 2), array);
    code.decorate(array, Decoration::ArrayStride, &[16]);
    assert!(code.module().holds(array, Traits::EXPLICIT_LAYOUT));
    assert_ne!(code.array_type(element, 2), array);
}

#[test]
fn offered_ids_are_taken_in_order() {
    let mut module = absolute_value(Version::V1_0);
    let load = module.def(15).unwrap();
    let sum = Builder::before(&mut module, load).with_ids(&[40, 30]).reduce(Op::IAdd, &[7, 8, 7]);
    assert_eq!((sum, module.bound()), (30, 41));
    let code = "%40 = OpIAdd %5 %7 %8\n%30 = OpIAdd %5 %7 %40\n%15 = OpLoad";
    assert!(module.disassemble().contains(code));
}
