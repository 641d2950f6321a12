//! Whether a pointer can be used at a new place.

use crate::analysis::Access;
use crate::facts::Mark;
use crate::ir::opcodes::is_access_chain;
use crate::ir::{Decoration, ExecutionModel, Id, Ids, Inst, Module, Op, StorageClass, Traits};
use crate::transformations::{Context, Hazard};

impl Module {
    /// A pointer, then the one that it was copied or indexed from, and so on.
    fn pointer_ancestry(&self, pointer: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(pointer), |&id| {
            let op = self.op_of(id);
            (is_access_chain(op) || op == Op::CopyObject).then(|| self.arg_of(id, 0))
        })
    }

    /// The variable, parameter or other source that a pointer derives from.
    pub(crate) fn pointer_root(&self, pointer: Id) -> Id {
        self.pointer_ancestry(pointer).last().unwrap_or(pointer)
    }

    /// Whether the variable behind a pointer, or any member of it, has one of these decorations.
    pub(crate) fn memory_has(&self, pointer: Id, decorations: &[Decoration]) -> bool {
        let root = self.pointer_root(pointer);
        self.has_any_decoration(root, decorations)
            || self.pointer_of(root).is_some_and(|(_, ty)| self.members_have(ty, decorations))
    }

    /// Whether a member of a type, at any depth, has one of these decorations, none of layout.
    pub(crate) fn members_have(&self, ty: Id, decorations: &[Decoration]) -> bool {
        let (mut types, mut done) = (Ids::from_slice(&[self.without_arrays(ty)]), 0);
        while let Some(&ty) = types.get(done) {
            done += 1;
            if self.op_of(ty) != Op::TypeStruct
                || !self.holds(ty, Traits::DECORATED | Traits::BUILT_IN)
            {
                continue;
            }
            if self.has_any_decoration(ty, decorations) {
                return true;
            }
            for member in self.args_of(ty).iter().map(|&member| self.without_arrays(member)) {
                if !types.contains(&member) {
                    types.push(member);
                }
            }
        }
        false
    }

    /// Whether a pointer leads into a storage buffer, in either of its two spellings.
    pub(crate) fn is_in_storage_buffer(&self, pointer: Id) -> bool {
        match self.pointer_of(self.pointer_root(pointer)) {
            Some((StorageClass::Uniform, ty)) => {
                self.has_decoration(self.without_arrays(ty), Decoration::BufferBlock)
            }
            Some((class, _)) => class == StorageClass::StorageBuffer,
            None => false,
        }
    }

    /// Whether other invocations may write the memory behind a pointer.
    pub(crate) fn is_shared(&self, pointer: Id) -> bool {
        use StorageClass::*;
        match self.pointer_of(pointer).map(|(class, _)| class) {
            Some(
                Function | Private | Input | PushConstant | UniformConstant | ShaderRecordBufferKHR,
            ) => false,
            Some(RayPayloadKHR | IncomingRayPayloadKHR | HitAttributeKHR) => false,
            Some(CallableDataKHR | IncomingCallableDataKHR) => false,
            Some(Uniform) => self.is_in_storage_buffer(pointer),
            Some(Output) => !self.all_stages(|model| {
                use ExecutionModel::*;
                !matches!(model, TessellationControl | MeshNV | MeshEXT | TaskNV)
            }),
            _ => true,
        }
    }

    /// Whether `first` runs before `then` on every path to `then`.
    pub(crate) fn runs_before(&self, first: Inst, then: Inst) -> bool {
        self.block_of(first).zip(self.block_of(then)).is_some_and(|(a, b)| {
            if a == b { self.position(first) < self.position(then) } else { self.dominates(a, b) }
        })
    }
}

impl Context {
    /// The storage class and pointee of a pointer that a new instruction before `at` may use.
    pub(crate) fn usable_pointer(&self, pointer: Id, at: Inst) -> Option<(StorageClass, Id)> {
        let module = &self.module;
        let is_usable = !matches!(module.op_of(pointer), Op::ConstantNull | Op::Undef)
            && self.access(pointer, at) != Access::Invalid;
        module.pointer(module.operand_type(pointer, at)?).filter(|_| is_usable)
    }

    pub(crate) fn access(&self, id: Id, at: Inst) -> Access {
        let function = self.module.function_of(at);
        function.map_or(Access::Invalid, |function| self.usage.access(&self.module, id, function))
    }

    pub(crate) fn static_use_hazard(&self, id: Id, at: Inst) -> Option<Hazard> {
        Hazard::StaticUse.when(self.access(id, at) != Access::Established)
    }

    pub(crate) fn chain_is_in_bounds(&self, chain: Inst) -> bool {
        let (module, args) = (&self.module, self.module.args(chain));
        let step =
            |ty, &index: &Id| module.member_type(ty, u32::try_from(self.fixed_value(index)?).ok()?);
        self.facts.has(module.id(chain), Mark::CLAMPED)
            || module
                .pointer_of(args[0])
                .is_some_and(|(_, ty)| args[1..].iter().try_fold(ty, step).is_some())
    }

    /// Whether a pointer is valid to dereference wherever it is available.
    pub(crate) fn is_in_bounds(&self, pointer: Id) -> bool {
        let module = &self.module;
        module.pointer_ancestry(pointer).filter_map(|id| module.def(id)).all(|def| {
            match module.op(def) {
                Op::AccessChain | Op::InBoundsAccessChain => self.chain_is_in_bounds(def),
                Op::FunctionParameter => {
                    matches!(
                        module.pointer(module.ty(def)),
                        Some((StorageClass::Function | StorageClass::Private, _))
                    )
                }
                op => matches!(op, Op::Variable | Op::CopyObject),
            }
        })
    }

    /// The risk in a new read through `pointer` before `at`.
    pub(crate) fn read_hazard(&self, pointer: Id, at: Inst) -> Option<Hazard> {
        let module = &self.module;
        let (class, pointee) = module.pointer_of(pointer)?;
        Hazard::OpaqueHandle
            .when(
                module.holds(pointee, Traits::OPAQUE) || module.is_descriptor_array(class, pointee),
            )
            .or_else(|| {
                Hazard::StaticUse.when(module.memory_has(pointer, &[Decoration::NonReadable]))
            })
            // An unwritten member of a built-in block may need a capability that is not declared.
            .or_else(|| Hazard::StaticUse.when(self.touches_built_in_block(pointer)))
            .or_else(|| self.access_hazard(pointer, at, false))
    }

    /// The risk in a new write through `pointer` before `at`, given that its value does not matter.
    pub(crate) fn write_hazard(&self, pointer: Id, at: Inst) -> Option<Hazard> {
        Hazard::StaticUse
            .when(!self.is_freely_writable(pointer))
            .or_else(|| self.access_hazard(pointer, at, true))
    }

    /// Whether a write that never runs leaves the pipeline and the needed features as they are.
    pub(crate) fn is_freely_writable(&self, pointer: Id) -> bool {
        let module = &self.module;
        let is_special =
            module.memory_has(pointer, &[Decoration::NonWritable, Decoration::BuiltIn]);
        let is_buffer = module.is_in_storage_buffer(pointer);
        !is_special && (!is_buffer || module.all_stages(|model| model == ExecutionModel::GLCompute))
    }

    pub(crate) fn touches_built_in_block(&self, pointer: Id) -> bool {
        self.module
            .pointer_of(pointer)
            .is_some_and(|(_, pointee)| self.module.holds(pointee, Traits::BUILT_IN))
    }

    fn access_hazard(&self, pointer: Id, at: Inst, writes: bool) -> Option<Hazard> {
        let module = &self.module;
        let is_own = module.home_of(module.pointer_root(pointer)).is_some();
        self.static_use_hazard(pointer, at)
            .or_else(|| self.purity_hazard(module.function_of(at).filter(|_| !is_own)?, writes))
            .or_else(|| {
                Hazard::Decoration.when(module.has_decoration(pointer, Decoration::NonUniform))
            })
            .or_else(|| Hazard::DataRace.when(self.may_run(at) && module.is_shared(pointer)))
            .or_else(|| Hazard::OutOfBounds.when(self.may_run(at) && !self.is_in_bounds(pointer)))
    }
}
