//! Writing new code: into a module that exists, or into one that starts from nothing.
//!
//! The builder puts each instruction where its opcode belongs, so declarations, decorations and
//! local variables can be added in the middle of a function. It checks nothing: the verifier does.

use std::borrow::BorrowMut;

use spirv::{AddressingModel, ExecutionMode, FunctionControl, MemoryModel};

use super::opcodes::{is_variable, preamble_rank};
use super::{
    At, Capability, Decoration, ExecutionModel, ExtSet, Function, Id, Ids, Inst, Module, Numeric,
    Op, Scalar, Section, StorageClass, Version,
};

/// `M` is a `Module` or a `&mut Module`.
pub(crate) struct Builder<M = Module> {
    module: M,
    /// The function that new blocks and local variables join.
    function: Option<Function>,
    /// Where the next instruction of a block goes.
    cursor: Option<At>,
    /// The ids that a message offers. Without them, ids come from the bound.
    offered: Option<smallvec::IntoIter<[Id; 8]>>,
}

impl Builder {
    /// Starts a module with the Shader capability and logical addressing.
    pub(crate) fn shader(version: Version) -> Self {
        let mut code = Self::on(Module { bound: 1, ..Module::default() });
        code.require_version(version);
        code.capability(Capability::Shader);
        code.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
        code
    }

    pub(crate) fn finish(self) -> Module {
        self.module
    }
}

/// The place to write at, and the source of ids.
impl<M: BorrowMut<Module>> Builder<M> {
    pub(crate) fn on(module: M) -> Self {
        Self { module, function: None, cursor: None, offered: None }
    }

    /// Writes ahead of `inst`, which is in a block.
    pub(crate) fn before(module: M, inst: Inst) -> Self {
        let function = module.borrow().function_of(inst);
        Self { function, cursor: Some(At::Before(inst)), ..Self::on(module) }
    }

    /// Takes result ids from a list, in order. The caller has counted them.
    pub(crate) fn with_ids(self, ids: &[Id]) -> Self {
        Self { offered: Some(Ids::from_slice(ids).into_iter()), ..self }
    }

    pub(crate) fn module(&self) -> &Module {
        self.module.borrow()
    }

    pub(crate) fn module_mut(&mut self) -> &mut Module {
        self.module.borrow_mut()
    }

    /// An id to define later, such as the label of a block that is still to come.
    pub(crate) fn fresh(&mut self) -> Id {
        let id = match &mut self.offered {
            Some(ids) => ids.next().expect("the step counted its fresh ids"),
            None => self.module().bound(),
        };
        self.module_mut().raise_bound(id);
        id
    }

    /// Adds any instruction, with 0 for a type or id that it lacks. OpFunction opens a function,
    /// which comes with its OpFunctionEnd, and OpLabel opens a block at the function's end.
    pub(crate) fn write(&mut self, op: Op, ty: Id, id: Id, args: &[u32]) -> Inst {
        let module = self.module.borrow_mut();
        let function = || self.function.expect("a function is open");
        let is_local = args.first() == Some(&(StorageClass::Function as u32));
        match op {
            Op::Function => {
                let function = module.add_function(ty, id, args);
                (self.function, self.cursor) = (Some(function), None);
                module.function_inst(function)
            }
            Op::FunctionParameter => module.add_parameter(function(), ty, id),
            Op::Label => {
                let block = module.add_block(function(), None, id);
                self.cursor = Some(block.into());
                module.terminator(block)
            }
            _ if is_variable(op) && is_local => {
                module.insert(after_variables(module, function()), op, ty, id, args)
            }
            _ if is_variable(op) || op.is_type() || op.is_constant() => {
                module.declare(op, ty, id, args)
            }
            _ if op.is_annotation() => module.insert(Section::Annotations, op, ty, id, args),
            _ if preamble_rank(op).is_some() => add_to_preamble(module, op, id, args),
            _ => module.insert(self.cursor.expect("a block is open"), op, ty, id, args),
        }
    }

    /// Adds an instruction with a fresh result id. A type or constant is new even if it has a twin.
    pub(crate) fn value(&mut self, op: Op, ty: Id, args: &[u32]) -> Id {
        let id = self.fresh();
        self.write(op, ty, id, args);
        id
    }

    /// Adds an instruction without a result.
    pub(crate) fn emit(&mut self, op: Op, args: &[u32]) -> Inst {
        self.write(op, 0, 0, args)
    }
}

/// The preamble and decorations. Asking twice for a capability, extension or import is harmless.
impl<M: BorrowMut<Module>> Builder<M> {
    /// Raises the version, if it is lower.
    pub(crate) fn require_version(&mut self, version: Version) {
        let current = &mut self.module_mut().preamble.version;
        *current = version.max(*current);
    }

    pub(crate) fn capability(&mut self, capability: Capability) {
        if !self.module().has(capability) {
            self.emit(Op::Capability, &[capability as u32]);
        }
    }

    pub(crate) fn extension(&mut self, name: &str) {
        if !self.module().has_extension(name) {
            self.emit(Op::Extension, &string_words(name));
        }
    }

    /// The import of GLSL.std.450.
    pub(crate) fn glsl(&mut self) -> Id {
        let found = self.module().find_import(ExtSet::Glsl);
        found.unwrap_or_else(|| self.value(Op::ExtInstImport, 0, &string_words("GLSL.std.450")))
    }

    /// Replaces the memory model, if there is one.
    pub(crate) fn memory_model(&mut self, addressing: AddressingModel, memory: MemoryModel) {
        let args = [addressing as u32, memory as u32];
        let existing = self.module().preamble_insts(Op::MemoryModel).next();
        match existing {
            Some(inst) => self.module_mut().set_args(inst, &args),
            None => _ = self.emit(Op::MemoryModel, &args),
        }
    }

    /// Adds an entry point with an empty interface.
    pub(crate) fn entry_point(&mut self, model: ExecutionModel, function: Id, name: &str) -> Inst {
        self.emit(Op::EntryPoint, &[&[model as u32, function], &string_words(name)[..]].concat())
    }

    /// Lists a global variable in an OpEntryPoint, if it is missing and the version wants it there:
    /// inputs and outputs always, the others from SPIR-V 1.4.
    pub(crate) fn add_to_interface(&mut self, entry_point: Inst, variable: Id) {
        let module = self.module_mut();
        let class = module.pointer_of(variable).map(|(class, _)| class);
        let is_wanted = matches!(class, Some(StorageClass::Input | StorageClass::Output))
            || module.version() >= Version::V1_4;
        let is_listed = module.notes(variable).any(|note| note.inst == entry_point);
        if is_wanted && !is_listed {
            module.push_args(entry_point, &[variable]);
        }
    }

    pub(crate) fn execution_mode(&mut self, function: Id, mode: ExecutionMode, literals: &[u32]) {
        self.emit(Op::ExecutionMode, &[&[function, mode as u32], literals].concat());
    }

    /// Decorate a type before another type is made of it, as that one's traits are then fixed.
    pub(crate) fn decorate(&mut self, id: Id, decoration: Decoration, literals: &[u32]) {
        self.emit(Op::Decorate, &[&[id, decoration as u32], literals].concat());
        self.refresh_traits(id);
    }

    pub(crate) fn decorate_member(
        &mut self,
        ty: Id,
        member: u32,
        decoration: Decoration,
        literals: &[u32],
    ) {
        self.emit(Op::MemberDecorate, &[&[ty, member, decoration as u32], literals].concat());
        self.refresh_traits(ty);
    }

    fn refresh_traits(&mut self, id: Id) {
        let module = self.module_mut();
        if let Some(inst) = module.def(id).filter(|_| module.is_type(id)) {
            module.measure_type(inst);
        }
    }
}

/// Types and constants, each declared once, and variables.
impl<M: BorrowMut<Module>> Builder<M> {
    /// Finds or declares a type, a constant or a global OpUndef. A struct or array that has
    /// decorations is a type of its own, so it is never found.
    pub(crate) fn intern(&mut self, op: Op, ty: Id, args: &[u32]) -> Id {
        let module = self.module();
        let is_aggregate = matches!(op, Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray);
        let found =
            module.declared(op, ty, args).find(|&id| !(is_aggregate && module.is_decorated(id)));
        found.unwrap_or_else(|| {
            let id = self.fresh();
            self.module_mut().declare(op, ty, id, args);
            id
        })
    }

    pub(crate) fn void_type(&mut self) -> Id {
        self.intern(Op::TypeVoid, 0, &[])
    }

    /// A width other than 32 needs its capability first.
    pub(crate) fn numeric_type(&mut self, numeric: Numeric) -> Id {
        let scalar = match numeric.scalar {
            Scalar::Bool => self.intern(Op::TypeBool, 0, &[]),
            Scalar::Int { signed } => self.intern(Op::TypeInt, 0, &[numeric.width, signed.into()]),
            Scalar::Float => self.intern(Op::TypeFloat, 0, &[numeric.width]),
        };
        match numeric.lanes {
            1 => scalar,
            lanes => self.intern(Op::TypeVector, 0, &[scalar, lanes]),
        }
    }

    pub(crate) fn array_type(&mut self, element: Id, length: u32) -> Id {
        let length = self.constant(Numeric::UINT, length.into());
        self.intern(Op::TypeArray, 0, &[element, length])
    }

    pub(crate) fn pointer_type(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.intern(Op::TypePointer, 0, &[class as u32, pointee])
    }

    /// A scalar, or a vector with these bits in every lane.
    pub(crate) fn constant(&mut self, numeric: Numeric, bits: u64) -> Id {
        let ty = self.numeric_type(numeric);
        match numeric.scalar {
            _ if numeric.lanes > 1 => {
                let lane = self.constant(numeric.with_lanes(1), bits);
                self.composite(ty, &vec![lane; numeric.lanes as usize])
            }
            Scalar::Bool if bits == 0 => self.intern(Op::ConstantFalse, ty, &[]),
            Scalar::Bool => self.intern(Op::ConstantTrue, ty, &[]),
            _ => self.intern(Op::Constant, ty, &numeric.encode(bits)),
        }
    }

    /// A composite constant.
    pub(crate) fn composite(&mut self, ty: Id, members: &[Id]) -> Id {
        self.intern(Op::ConstantComposite, ty, members)
    }

    /// A global variable, or one of the open function.
    pub(crate) fn variable(&mut self, class: StorageClass, pointee: Id, initial: Option<Id>) -> Id {
        let ty = self.pointer_type(class, pointee);
        let args: Ids = std::iter::once(class as u32).chain(initial).collect();
        self.value(Op::Variable, ty, &args)
    }
}

/// Functions, blocks and the instructions whose result type follows from their operands.
impl<M: BorrowMut<Module>> Builder<M> {
    /// Opens a function and its first block. Returns its id and those of its parameters.
    pub(crate) fn begin_function(
        &mut self,
        returned: Id,
        parameters: &[Id],
        control: FunctionControl,
    ) -> (Id, Ids) {
        let signature = self.intern(Op::TypeFunction, 0, &[&[returned], parameters].concat());
        let function = self.value(Op::Function, returned, &[control.bits(), signature]);
        let parameters =
            parameters.iter().map(|&ty| self.value(Op::FunctionParameter, ty, &[])).collect();
        self.value(Op::Label, 0, &[]);
        (function, parameters)
    }

    pub(crate) fn begin_block(&mut self, label: Id) {
        self.write(Op::Label, 0, label, &[]);
    }

    pub(crate) fn load(&mut self, pointer: Id) -> Id {
        let (_, pointee) = self.module().pointer_of(pointer).expect("a load takes a pointer");
        self.value(Op::Load, pointee, &[pointer])
    }

    pub(crate) fn extract(&mut self, composite: Id, index: u32) -> Id {
        let module = self.module();
        let ty = module.element_type(module.type_of(composite), index).unwrap_or_default();
        self.value(Op::CompositeExtract, ty, &[composite, index])
    }

    /// Combines one or more values of one type as `op(c, op(a, b))`.
    pub(crate) fn reduce(&mut self, op: Op, values: &[Id]) -> Id {
        let &[a, b, ref rest @ ..] = values else { return values[0] };
        let ty = self.module().type_of(a);
        let first = self.value(op, ty, &[a, b]);
        rest.iter().fold(first, |total, &value| self.value(op, ty, &[value, total]))
    }
}

/// Adds an instruction behind the others of its rank.
fn add_to_preamble(module: &mut Module, op: Op, id: Id, args: &[u32]) -> Inst {
    let comes_later = |&inst: &Inst| preamble_rank(module.op(inst)) > preamble_rank(op);
    let next = module.section(Section::Preamble).find(comes_later);
    let inst = module.insert(next.map_or(Section::Preamble.into(), At::Before), op, 0, id, args);
    module.index_preamble(inst);
    inst
}

fn after_variables(module: &Module, function: Function) -> At {
    let entry = module.entry(function).expect("a block is open");
    let first_other = module.insts(entry).find(|&inst| !is_variable(module.op(inst)));
    first_other.map_or(entry.into(), At::Before)
}

/// A literal string, which ends in at least one zero byte.
pub(crate) fn string_words(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

#[cfg(test)]
#[path = "builder_tests.rs"]
mod tests;
