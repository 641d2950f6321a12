//! Whether a pointer can be used at a new place.

use crate::analysis::Access;
use crate::facts::Mark;
use crate::ir::operands::OpAccessChain;
use crate::ir::{Decoration, ExecutionModel, Id, Inst, Op, StorageClass, Traits, Use};
use crate::transformations::pointers::{
    is_in_storage_buffer, is_shared, memory_has, pointer_ancestry, pointer_root,
};
use crate::transformations::{Context, Hazard};

impl Context {
    /// The storage class and pointee of a pointer that a new instruction before `at` may use.
    pub(crate) fn usable_pointer(&self, pointer: Id, at: Inst) -> Option<(StorageClass, Id)> {
        let module = &self.module;
        let is_usable = !matches!(module.op_of(pointer), Op::ConstantNull | Op::Undef)
            && self.access(pointer, at) != Access::Invalid;
        module.pointer(module.operand_type(pointer, at)?).filter(|_| is_usable)
    }

    /// What follows if an instruction at `at` mentions `id`.
    pub(crate) fn access(&self, id: Id, at: Inst) -> Access {
        let function = self.module.function_of(at);
        function.map_or(Access::Invalid, |function| self.usage.access(&self.module, id, function))
    }

    /// Even in dead code, mentioning a global variable makes the entry point use it.
    pub(crate) fn static_use_hazard(&self, id: Id, at: Inst) -> Option<Hazard> {
        Hazard::StaticUse.when(self.access(id, at) != Access::Established)
    }

    /// The risk in making an operand anything but a constant.
    pub(crate) fn dynamic_operand_hazard(&self, used: Use) -> Option<Hazard> {
        let m = &self.module;
        let is_constant = m.op_of(m.arg(used.inst, used.index)).is_constant();
        // Stored sequences may have replaced a texel's scope, so `demand` cannot refuse that.
        Hazard::DeviceLimit
            .when(is_constant && m.indexes_descriptors(used))
            .or_else(|| Hazard::NullOperand.when(m.is_texel_scope(used)))
    }

    /// Whether each index of an access chain was clamped, or is a constant in range.
    pub(crate) fn chain_is_in_bounds(&self, chain: Inst) -> bool {
        let m = &self.module;
        let step =
            |ty, &index: &Id| m.member_type(ty, u32::try_from(self.fixed_value(index)?).ok()?);
        let walks = |(_, pointee)| m.chain_indices(chain).iter().try_fold(pointee, step).is_some();
        self.facts.has(m.id(chain), Mark::CLAMPED)
            || m.pointer_of(m.arg(chain, OpAccessChain::BASE)).is_some_and(walks)
    }

    /// Whether a pointer is valid to dereference wherever it is available.
    pub(crate) fn is_in_bounds(&self, pointer: Id) -> bool {
        let m = &self.module;
        pointer_ancestry(m, pointer).filter_map(|id| m.def(id)).all(|def| match m.op(def) {
            Op::AccessChain | Op::InBoundsAccessChain => self.chain_is_in_bounds(def),
            // In other classes, the argument may be a variable pointer, and so null.
            Op::FunctionParameter => matches!(
                m.pointer(m.ty(def)),
                Some((StorageClass::Function | StorageClass::Private, _))
            ),
            op => matches!(op, Op::Variable | Op::CopyObject),
        })
    }

    /// The risk in a new read through `pointer` before `at`.
    pub(crate) fn read_hazard(&self, pointer: Id, at: Inst) -> Option<Hazard> {
        let m = &self.module;
        let (class, pointee) = m.pointer_of(pointer)?;
        let is_handle = m.holds(pointee, Traits::OPAQUE) || m.is_descriptor_array(class, pointee);
        let is_forbidden = || {
            memory_has(m, pointer, &[Decoration::NonReadable])
                || self.touches_built_in_block(pointer)
        };
        Hazard::OpaqueHandle
            .when(is_handle)
            .or_else(|| Hazard::StaticUse.when(is_forbidden()))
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
        // A built-in that is written anywhere, as FragDepth may be, changes what the pipeline does.
        let is_special =
            memory_has(module, pointer, &[Decoration::NonWritable, Decoration::BuiltIn]);
        // In the graphics stages, stores to buffers are an optional feature.
        let needs_feature = is_in_storage_buffer(module, pointer)
            && !module.all_stages(|model| model == ExecutionModel::GLCompute);
        !is_special && !needs_feature
    }

    /// An unused member of such a block may need a capability that is not declared.
    pub(crate) fn touches_built_in_block(&self, pointer: Id) -> bool {
        let m = &self.module;
        m.pointer_of(pointer).is_some_and(|(_, pointee)| m.holds(pointee, Traits::BUILT_IN))
    }

    /// The risks that reads and writes share.
    fn access_hazard(&self, pointer: Id, at: Inst, writes: bool) -> Option<Hazard> {
        let m = &self.module;
        let is_local = m.home_of(pointer_root(m, pointer)).is_some();
        // The value that the new access takes or gives would lack the decoration.
        let is_non_uniform = || m.has_decoration(pointer, Decoration::NonUniform);
        self.static_use_hazard(pointer, at)
            .or_else(|| self.purity_hazard(m.function_of(at).filter(|_| !is_local)?, writes))
            .or_else(|| Hazard::Decoration.when(is_non_uniform()))
            .or_else(|| Hazard::DataRace.when(self.may_run(at) && is_shared(m, pointer)))
            .or_else(|| Hazard::OutOfBounds.when(self.may_run(at) && !self.is_in_bounds(pointer)))
    }
}
