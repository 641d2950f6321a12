//! Runs one function by itself.

use spirv::{ExecutionMode, FunctionControl};

use super::interpret_within;
use crate::ir::{Builder, Decoration, ExecutionModel, Id, Module, Op, StorageClass};
use crate::scene::{Inputs, Outcome, Settings};

/// What a function that returns a scalar makes of constant arguments, as the only result of a run.
/// `module` has no entry point.
pub(crate) fn call(module: Module, function: Id, arguments: &[Id], step_limit: u64) -> Outcome {
    let returned = module.type_of(function);
    let mut code = Builder::on(module);
    let block = code.value(Op::TypeStruct, 0, &[returned]);
    code.decorate(block, Decoration::Block, &[]);
    code.decorate_member(block, 0, Decoration::Offset, &[0]);
    let buffer = code.variable(StorageClass::StorageBuffer, block, None);
    code.decorate(buffer, Decoration::DescriptorSet, &[0]);
    code.decorate(buffer, Decoration::Binding, &[0]);

    let void = code.void_type();
    let (main, _) = code.begin_function(void, &[], FunctionControl::NONE);
    let result = code.value(Op::FunctionCall, returned, &[&[function], arguments].concat());
    let contents = code.value(Op::CompositeConstruct, block, &[result]);
    code.emit(Op::Store, &[buffer, contents]);
    code.emit(Op::Return, &[]);
    code.entry_point(ExecutionModel::GLCompute, main, "main");
    code.execution_mode(main, ExecutionMode::LocalSize, &[1, 1, 1]);

    let (module, settings) =
        (code.finish(), Settings { workgroups: [1; 3], ..Settings::default() });
    match Inputs::derive(&module, &Default::default(), &settings) {
        Ok(inputs) => interpret_within(&module, &inputs, step_limit),
        Err(error) => Outcome::Unsupported(format!("{error:#}")),
    }
}
