//! Making a fragment shader write red, while all its code stays in the module.
//!
//! ```text
//! void main() { BODY }   =>   void main() { colour = red; if (false) { BODY } }
//! ```

use anyhow::{Context as _, Result, bail, ensure};

use crate::analysis::verify;
use crate::facts::Uniform;
use crate::ir::opcodes::is_variable;
use crate::ir::operands::NO_CONTROL;
use crate::ir::{
    Block, Builder, Capability, EntryPoint, ExecutionModel, Id, Inst, Module, Numeric, Op, Section,
    StorageClass,
};
use crate::shader::Shader;
use crate::transformations::conditions::is_function_definition;

pub(crate) fn force_render_red(shader: &Shader) -> Result<Vec<u8>> {
    let mut module = shader.module().clone();
    ensure!(module.has(Capability::Shader), "it lacks the Shader capability");
    let is_fragment = |entry: &&EntryPoint| entry.model == Some(ExecutionModel::Fragment);
    let entry_point = module.entry_points().iter().find(is_fragment).cloned();
    let entry_point = entry_point.context("it has no fragment entry point")?;
    let (output, output_type) = colour_output(&module)?;
    let function = module.function(entry_point.function).filter(|&it| !module.is_frozen(it));
    let entry = function.and_then(|function| module.entry(function));
    let entry = entry.context("its entry point has no body that can be edited")?;

    let (body, exit) = (module.bound(), module.bound() + 1);
    module.split_block(entry, after_declarations(&module, entry), body);
    let exit_block = module.add_block(module.parent(entry), None, exit);
    module.emit(exit_block, Op::Return, &[]);

    let branch = module.terminator(entry);
    let mut code = Builder::before(&mut module, branch);
    store_red(&mut code, output, output_type);
    code.add_to_interface(entry_point.inst, output);
    let guard = falsehood(&mut code, entry_point.inst, &shader.context.facts.uniforms);
    code.emit(Op::SelectionMerge, &[exit, NO_CONTROL]);
    module.replace(branch, Op::BranchConditional, &[guard, body, exit]);
    verify(&module)?;
    Ok(module.to_bytes())
}

/// The variable and its vector type.
fn colour_output(module: &Module) -> Result<(Id, Id)> {
    let globals = module.section(Section::Globals).map(|inst| module.id(inst));
    let outputs: Vec<Id> =
        globals.filter(|&id| module.global_class(id) == Some(StorageClass::Output)).collect();
    let &[output] = &outputs[..] else {
        bail!("it has {} output variables instead of one", outputs.len());
    };
    let is_colour = |number: Numeric| number.is_float() && number.lanes == 4;
    let ty = module.pointer_of(output).map(|(_, ty)| ty);
    let ty = ty.filter(|&ty| module.numeric(ty).is_some_and(is_colour));
    Ok((output, ty.context("its output is not a vector of four floats")?))
}

/// Variables and DebugFunctionDefinition must stay in the first block.
fn after_declarations(module: &Module, entry: Block) -> Inst {
    let must_stay =
        |&inst: &Inst| is_variable(module.op(inst)) || is_function_definition(module, inst);
    let last = module.insts(entry).filter(must_stay).last();
    last.and_then(|last| module.next(last)).unwrap_or(module.first(entry))
}

fn store_red(code: &mut Builder<&mut Module>, output: Id, output_type: Id) {
    let vector = code.numeric_type(Numeric::FLOAT.with_lanes(4));
    let [zero, one] = [0, Numeric::FLOAT.one()].map(|bits| code.constant(Numeric::FLOAT, bits));
    let mut red = code.value(Op::CompositeConstruct, vector, &[one, zero, zero, one]);
    // A module may be allowed a 16-bit output, but no 16-bit constants.
    if output_type != vector {
        red = code.value(Op::FConvert, output_type, &[red]);
    }
    code.emit(Op::Store, &[output, red]);
}

/// Where the facts allow, a comparison of uniforms, which a compiler cannot fold away.
fn falsehood(code: &mut Builder<&mut Module>, entry_point: Inst, uniforms: &[Uniform]) -> Id {
    let is_float = |number: Numeric| number.with_lanes(1) == Numeric::FLOAT;
    let value = |uniform: &Uniform| f32::from_bits(uniform.bits() as u32);
    let mut floats =
        uniforms.iter().filter(|uniform| code.module().numeric(uniform.ty).is_some_and(is_float));
    let unequal = floats.next().and_then(|a| Some((a, floats.find(|b| value(b) != value(a))?)));
    let Some((a, b)) = unequal else { return code.constant(Numeric::BOOL, 0) };

    let boolean = code.numeric_type(Numeric::BOOL);
    let ascending = if value(a) < value(b) { [a, b] } else { [b, a] };
    let operands = ascending.map(|uniform| {
        code.add_to_interface(entry_point, uniform.variable);
        load_uniform(code, uniform)
    });
    code.value(Op::FOrdGreaterThan, boolean, &operands)
}

fn load_uniform(code: &mut Builder<&mut Module>, uniform: &Uniform) -> Id {
    let mut chain = vec![uniform.variable];
    for &index in &uniform.descriptor.index {
        chain.push(code.constant(Numeric::INT, index.into()));
    }
    let pointer_type = code.pointer_type(StorageClass::Uniform, uniform.ty);
    let pointer = code.value(Op::AccessChain, pointer_type, &chain);
    code.load(pointer)
}
