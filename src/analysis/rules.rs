//! Validity rules that vary with the version, stage or capabilities of a module. Vulkan's rules
//! are applied to every shader.

use spirv::{ExecutionMode, GlslStd450Op};

use crate::ir::opcodes::{is_derivative, is_independent, is_subgroup};
use crate::ir::operands::{OpExtInst, OpLoad};
use crate::ir::{
    Block, Capability, ExecutionModel, Id, Inst, Module, Op, StorageClass, Traits, Version,
};

pub(crate) const MAX_PARAMETERS: usize = 255;
pub(crate) const MAX_MEMBERS: usize = 16_383;
/// The universal limit is 1,023, and validators count a little differently from us.
const MAX_NESTING: u32 = 1_020;

impl Traits {
    /// What no constant, OpUndef, phi or new composite may hold.
    pub(crate) const NOT_A_VALUE: Self = Self::NOT_DATA
        .union(Self::OPAQUE)
        .union(Self::POINTER)
        .union(Self::RUNTIME_ARRAY)
        .union(Self::STORAGE_ONLY);
}

impl Module {
    /// Whether values of a type can be built, taken apart and joined freely.
    pub(crate) fn is_value_type(&self, ty: Id) -> bool {
        !self.holds(ty, Traits::NOT_A_VALUE)
    }

    /// Whether arithmetic on this scalar or vector type is valid.
    pub(crate) fn is_arithmetic_type(&self, ty: Id) -> bool {
        self.numeric(ty).is_some() && !self.holds(ty, Traits::STORAGE_ONLY | Traits::ENCODED_FLOAT)
    }

    /// Whether a constant of this type can be spelled out member by member.
    pub(crate) fn can_create_constant(&self, ty: Id) -> bool {
        let obstacles =
            Traits::NOT_A_VALUE | Traits::BLOCK | Traits::UNCOUNTED_ARRAY | Traits::TOO_DEEP;
        !self.holds(ty, obstacles)
    }

    /// Whether a new Function, Private or Workgroup variable may hold this type.
    pub(crate) fn can_allocate(&self, class: StorageClass, ty: Id) -> bool {
        let allows_layout = class != StorageClass::Workgroup && self.version() < Version::V1_5;
        self.is_value_type(ty)
            && !self.holds(ty, Traits::BUILT_IN | Traits::ENCODED_FLOAT)
            && (allows_layout || !self.holds(ty, Traits::EXPLICIT_LAYOUT | Traits::BLOCK))
            && match class {
                StorageClass::Function => true,
                StorageClass::Private => self.has(Capability::Shader),
                StorageClass::Workgroup => {
                    // From 1.4 the variable joins every interface.
                    (self.version() < Version::V1_4 || self.all_stages(has_workgroups))
                        && !self.has(Capability::WorkgroupMemoryExplicitLayoutKHR)
                }
                _ => false,
            }
    }

    /// Whether a new phi may have this type. Of pointers only physical ones qualify: a variable
    /// pointer puts conditions on all that is derived from it.
    pub(crate) fn can_phi(&self, ty: Id) -> bool {
        self.is_value_type(ty)
            || matches!(self.pointer(ty), Some((StorageClass::PhysicalStorageBuffer, _)))
    }

    /// Whether an existing phi may take one more value of its type.
    pub(crate) fn can_join(&self, value: Id, phi: Inst) -> bool {
        self.can_phi(self.ty(phi)) || self.args(phi).contains(&value)
    }

    /// Whether a pointer of this class may be passed to a function.
    pub(crate) fn can_pass_pointer(&self, class: StorageClass) -> bool {
        use StorageClass::*;
        match class {
            Function | Private | Workgroup | UniformConstant | AtomicCounter => true,
            StorageBuffer => self.has(Capability::VariablePointersStorageBuffer),
            _ => !self.has(Capability::Shader),
        }
    }

    /// Whether `inst` takes the bits of a float that may have been chosen from several, by a select,
    /// a phi, a variable or a call. A compiler may choose by arithmetic, which loses a zero's sign.
    pub(crate) fn may_cast_chosen_float(&self, inst: Inst) -> bool {
        let source = match (self.op(inst), self.glsl_op(inst)) {
            (Op::Bitcast, _) => self.arg(inst, 0),
            (_, Some(GlslStd450Op::UnpackDouble2x32)) => self.arg(inst, OpExtInst::OPERANDS),
            _ => return false,
        };
        let is_copy = |id| matches!(self.op_of(id), Op::CopyObject | Op::CompositeExtract);
        let ancestry = std::iter::successors(Some(source), |&id| Some(self.arg_of(id, 0)));
        let is_direct = |id| match self.op_of(id) {
            Op::Load => !matches!(
                self.pointer_of(self.arg_of(id, OpLoad::POINTER)),
                Some((StorageClass::Function | StorageClass::Private | StorageClass::Output, _))
            ),
            op => op.is_constant() || matches!(op, Op::Bitcast | Op::ConvertSToF | Op::ConvertUToF),
        };
        self.numeric_of(source).is_some_and(|number| number.is_float())
            && !ancestry.take(64).find(|&id| !is_copy(id)).is_some_and(is_direct)
    }

    pub(crate) fn reconverges_maximally(&self) -> bool {
        self.has_mode(ExecutionMode::MaximallyReconvergesKHR)
    }

    /// Whether OpBranchConditional may name one block twice.
    pub(crate) fn allows_equal_labels(&self) -> bool {
        self.version() < Version::V1_6 && !self.reconverges_maximally()
    }

    /// Whether `block` could lie in `levels` more constructs.
    pub(crate) fn can_nest(&self, block: Block, levels: u32) -> bool {
        self.nesting(block).depth + levels <= MAX_NESTING
    }

    pub(crate) fn has_terminate_invocation(&self) -> bool {
        self.version() >= Version::V1_6 || self.has_extension("SPV_KHR_terminate_invocation")
    }

    pub(crate) fn all_stages(&self, test: impl Fn(ExecutionModel) -> bool) -> bool {
        self.entry_points().iter().all(|entry| entry.model.is_some_and(&test))
    }

    pub(crate) fn is_all_fragment(&self) -> bool {
        self.all_stages(|model| model == ExecutionModel::Fragment)
    }

    /// Whether an instruction is certainly valid in a stage.
    pub(crate) fn suits_stage(&self, inst: Inst, model: ExecutionModel) -> bool {
        use spirv::GlslStd450Op::*;
        let in_fragment = model == ExecutionModel::Fragment;
        match (self.op(inst), self.glsl_op(inst)) {
            (_, Some(InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset)) => {
                in_fragment
            }
            (Op::Kill | Op::TerminateInvocation | Op::DemoteToHelperInvocation, _) => in_fragment,
            (Op::ControlBarrier | Op::MemoryBarrier, _) => has_workgroups(model),
            (op, _) => is_independent(op) || is_subgroup(op) || (is_derivative(op) && in_fragment),
        }
    }

    /// Whether a new store through a pointer of this class is valid.
    pub(crate) fn is_writable_class(&self, class: StorageClass) -> bool {
        use StorageClass::*;
        match class {
            Function | Private | Workgroup | Output | StorageBuffer | Uniform => true,
            RayPayloadKHR | IncomingRayPayloadKHR | CallableDataKHR | IncomingCallableDataKHR => {
                true
            }
            CrossWorkgroup | Generic => true,
            HitAttributeKHR => self.all_stages(|model| model == ExecutionModel::IntersectionKHR),
            TaskPayloadWorkgroupEXT => self.all_stages(|model| model == ExecutionModel::TaskEXT),
            _ => false,
        }
    }

    /// Whether a new load without memory operands, through a pointer of this class, is valid.
    pub(crate) fn is_readable_class(&self, class: StorageClass) -> bool {
        match class {
            StorageClass::PhysicalStorageBuffer | StorageClass::Image => false,
            StorageClass::Output => self.all_stages(|model| model != ExecutionModel::MeshEXT),
            _ => true,
        }
    }
}

pub(super) fn has_workgroups(model: ExecutionModel) -> bool {
    use ExecutionModel::*;
    matches!(model, GLCompute | Kernel | TaskNV | MeshNV | TaskEXT | MeshEXT)
}
