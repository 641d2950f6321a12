//! Making a fragment shader write red, while all its code stays in the module.
//!
//! ```text
//! void main() { BODY }   =>   void main() { colour = red; if (false) { BODY } }
//! ```

use anyhow::{Context as _, Result, bail, ensure};

use crate::analysis::verify;
use crate::facts::Uniform;
use crate::ir::{
    Block, Capability, EntryPoint, ExecutionModel, ExtSet, Id, Inst, Module, Numeric, Op, Scalar,
    Section, StorageClass, Version,
};
use crate::shader::Shader;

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
    module.remove(module.terminator(entry));

    let mut builder = Builder { module, block: entry, entry_point };
    builder.store_red(output, output_type);
    let guard = builder.falsehood(&shader.context.facts.uniforms);
    let mut module = builder.module;
    module.emit(entry, Op::SelectionMerge, &[exit, 0]);
    module.emit(entry, Op::BranchConditional, &[guard, body, exit]);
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
    const DEBUG_FUNCTION_DEFINITION: u32 = 101;
    let must_stay = |&inst: &Inst| {
        matches!(module.op(inst), Op::Variable | Op::UntypedVariableKHR)
            || module.ext_inst(inst) == Some((ExtSet::ShaderDebug, DEBUG_FUNCTION_DEFINITION))
    };
    let last = module.insts(entry).filter(must_stay).last();
    last.and_then(|last| module.next(last)).unwrap_or(module.first(entry))
}

/// Appends to the entry block, with ids from the bound.
struct Builder {
    module: Module,
    block: Block,
    entry_point: EntryPoint,
}

impl Builder {
    fn store_red(&mut self, output: Id, output_type: Id) {
        let float = self.global(Op::TypeFloat, 0, &[32]);
        let vector = self.global(Op::TypeVector, 0, &[float, 4]);
        let [zero, one] = [0f32, 1.0].map(|x| self.global(Op::Constant, float, &[x.to_bits()]));
        let mut red = self.value(Op::CompositeConstruct, vector, &[one, zero, zero, one]);
        // A module may be allowed a 16-bit output, but no 16-bit constants.
        if output_type != vector {
            red = self.value(Op::FConvert, output_type, &[red]);
        }
        self.module.emit(self.block, Op::Store, &[output, red]);
        self.add_to_interface(output);
    }

    /// Where the facts allow, a comparison of uniforms, which a compiler cannot fold away.
    fn falsehood(&mut self, uniforms: &[Uniform]) -> Id {
        let is_float = |number: Numeric| number.scalar == Scalar::Float && number.width == 32;
        let mut floats = (uniforms.iter())
            .filter(|uniform| self.module.numeric(uniform.ty).is_some_and(is_float))
            .map(|uniform| (f32::from_bits(uniform.bits() as u32), uniform));
        let pair = floats.next().and_then(|a| Some((a, floats.find(|b| b.0 != a.0)?)));
        let boolean = self.global(Op::TypeBool, 0, &[]);
        let Some((a, b)) = pair else { return self.global(Op::ConstantFalse, boolean, &[]) };
        let ascending = if a.0 < b.0 { [a.1, b.1] } else { [b.1, a.1] };
        let operands = ascending.map(|uniform| self.load(uniform));
        self.value(Op::FOrdGreaterThan, boolean, &operands)
    }

    fn load(&mut self, uniform: &Uniform) -> Id {
        let int = self.global(Op::TypeInt, 0, &[32, 1]);
        let mut chain = vec![uniform.variable];
        chain
            .extend(uniform.descriptor.index.iter().map(|&i| self.global(Op::Constant, int, &[i])));
        let pointer = self.global(Op::TypePointer, 0, &[StorageClass::Uniform as u32, uniform.ty]);
        let element = self.value(Op::AccessChain, pointer, &chain);
        if self.module.version() >= Version::V1_4 {
            self.add_to_interface(uniform.variable);
        }
        self.value(Op::Load, uniform.ty, &[element])
    }

    fn add_to_interface(&mut self, variable: Id) {
        if !self.module.interface(&self.entry_point).contains(&variable) {
            self.module.push_args(self.entry_point.inst, &[variable]);
        }
    }

    /// Finds or declares a type or constant.
    fn global(&mut self, op: Op, ty: Id, args: &[u32]) -> Id {
        let found = self.module.declared(op, ty, args).next();
        found.unwrap_or_else(|| {
            let id = self.module.bound();
            self.module.declare(op, ty, id, args);
            id
        })
    }

    fn value(&mut self, op: Op, ty: Id, args: &[u32]) -> Id {
        let id = self.module.bound();
        self.module.insert(self.block, op, ty, id, args);
        id
    }
}
