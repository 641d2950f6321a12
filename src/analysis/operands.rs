//! What an existing operand may be changed to.

use spirv::{Dim, GlslStd450Op as Glsl, ImageOperands};

use crate::ir::opcodes::*;
use crate::ir::operands::*;
use crate::ir::{Id, Inst, Module, Op, OperandKind, StorageClass, Use, Version};

/// What an instruction demands of one id operand, beyond its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Demand {
    Nothing,
    /// A variable's initialiser: any constant will do.
    AnyConstant,
    /// A constant, whose value may affect validity.
    Constant,
    /// The operand that is there now.
    Fixed,
}

impl Module {
    pub(crate) fn demand(&self, used: Use) -> Demand {
        let Use { inst, index } = used;
        let (op, operand) = (self.op(inst), self.arg(inst, index));
        let Some(ty) = self.value_type(operand) else { return Demand::Fixed };
        let constant_if = |needed| if needed { Demand::Constant } else { Demand::Nothing };
        let is_scope = || {
            let kinds = self.operand_kinds(op, self.args(inst)).unwrap_or_default();
            matches!(kinds.get(index), Some(OperandKind::IdScope | OperandKind::IdMemorySemantics))
        };
        match op {
            Op::Variable => Demand::AnyConstant,
            Op::AccessChain
            | Op::InBoundsAccessChain
            | Op::PtrAccessChain
            | Op::InBoundsPtrAccessChain => constant_if(
                self.indexed_type(used).is_some_and(|t| self.op_of(t) == Op::TypeStruct),
            ),
            // These must name the variable itself.
            Op::ArrayLength if index == OpArrayLength::STRUCTURE => Demand::Fixed,
            Op::ImageTexelPointer if index == OpImageTexelPointer::IMAGE => Demand::Fixed,
            Op::FunctionCall if self.is_pointer(ty) => Demand::Fixed,
            Op::ImageTexelPointer => constant_if(index == OpImageTexelPointer::SAMPLE),
            // The only ids among memory operands that are values are scopes.
            Op::Load => constant_if(index >= OpLoad::MEMORY_OPERANDS),
            Op::Store | Op::CopyMemory => constant_if(index >= OpStore::MEMORY_OPERANDS),
            Op::ExtInst => match self.glsl_op(inst) {
                Some(
                    Glsl::InterpolateAtCentroid
                    | Glsl::InterpolateAtSample
                    | Glsl::InterpolateAtOffset,
                ) if index == GlslInterpolate::INTERPOLANT => Demand::Fixed,
                Some(_) => Demand::Nothing,
                None => Demand::Fixed,
            },
            _ if is_ordinary(op) => Demand::Nothing,
            _ if self.op_of(operand) == Op::SampledImage => Demand::Fixed,
            _ if is_scope() => Demand::Constant,
            // A subpass input is read at the constant coordinate (0, 0).
            Op::ImageRead if index == OpImageAccess::COORDINATE => {
                let image_type = self.type_of(self.arg(inst, OpImageAccess::IMAGE));
                constant_if(self.arg_of(image_type, OpTypeImage::DIM) == Dim::DimSubpassData as u32)
            }
            Op::ImageGather | Op::ImageSparseGather if index == OpImageGather::COMPONENT => {
                Demand::Constant
            }
            _ if is_image_read(op) || op == Op::ImageWrite => {
                constant_if(self.is_constant_offset(used))
            }
            _ if is_independent(op) || is_derivative(op) => Demand::Nothing,
            _ if self.is_pointer(ty) => Demand::Fixed,
            Op::GroupNonUniformBroadcast | Op::GroupNonUniformQuadBroadcast => constant_if(
                index == OpGroupNonUniformBroadcast::LANE && self.version() < Version::V1_5,
            ),
            Op::GroupNonUniformShuffle | Op::GroupNonUniformShuffleXor => Demand::Nothing,
            Op::GroupNonUniformShuffleUp | Op::GroupNonUniformShuffleDown => Demand::Nothing,
            Op::GroupNonUniformBallot | Op::GroupNonUniformBallotBitExtract => Demand::Nothing,
            _ if is_subgroup(op) && index == self.subgroup_value_index(inst) => Demand::Nothing,
            Op::TraceRayKHR | Op::RayQueryInitializeKHR | Op::ReportIntersectionKHR => {
                Demand::Nothing
            }
            Op::TraceNV => constant_if(index == OpTraceNV::PAYLOAD_ID),
            Op::ExecuteCallableKHR | Op::SetMeshOutputsEXT | Op::EmitMeshTasksEXT => {
                Demand::Nothing
            }
            Op::ImageSparseTexelsResident => Demand::Nothing,
            // Whatever we know nothing about keeps its constants.
            _ => constant_if(self.op_of(operand).is_constant()),
        }
    }

    /// The value follows the scope, or the scope and a literal operation.
    fn subgroup_value_index(&self, inst: Inst) -> usize {
        const AFTER_SCOPE: usize = 1;
        AFTER_SCOPE + usize::from(!self.is_id_arg(inst, AFTER_SCOPE))
    }

    /// Whether the module stays valid if an operand becomes `new`, which has a suitable type and,
    /// if `same_value`, the value of the old operand.
    pub(crate) fn accepts(&self, used: Use, new: Id, same_value: bool) -> bool {
        let (old, op) = (self.arg(used.inst, used.index), self.op_of(new));
        let is_handle = op == Op::SampledImage || self.op_of(old) == Op::SampledImage;
        let fits = match self.demand(used) {
            Demand::Nothing => self.op(used.inst) != Op::Phi || self.can_join(new, used.inst),
            Demand::AnyConstant => op.is_constant(),
            Demand::Constant => {
                same_value && matches!(op, Op::Constant | Op::ConstantComposite | Op::ConstantNull)
            }
            Demand::Fixed => false,
        };
        let is_value = self.value_type(new).is_some();
        new == old || (fits && !is_handle && is_value && !self.is_negative_index(used, new))
    }

    /// Whether `value` would be a negative constant index there, which is invalid even in dead code.
    pub(crate) fn is_negative_index(&self, used: Use, value: Id) -> bool {
        let constant = || self.constant_bits(value).zip(self.numeric_of(value));
        self.indexed_type(used).is_some()
            && constant().is_some_and(|(bits, ty)| ty.is_signed() && ty.sign_extend(bits) < 0)
    }

    /// Whether all uses of `old` stay valid with `new`, which has its type and value.
    pub(crate) fn can_substitute(&self, old: Id, new: Id) -> bool {
        !self.uses(old).any(|used| self.is_negative_index(used, new))
    }

    /// The type that an index of an access chain selects from.
    pub(crate) fn indexed_type(&self, used: Use) -> Option<Id> {
        let args = self.args(used.inst);
        let first = match self.op(used.inst) {
            Op::AccessChain | Op::InBoundsAccessChain => OpAccessChain::INDICES,
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => OpPtrAccessChain::INDICES,
            _ => return None,
        };
        let earlier = args.get(first..used.index)?;
        let (_, pointee) = self.pointer_of(args[OpAccessChain::BASE])?;
        earlier.iter().try_fold(pointee, |ty, &index| self.chain_step(ty, index))
    }

    /// Whether an operand picks from an array of descriptors, where anything but a constant needs
    /// a device feature.
    pub(crate) fn indexes_descriptors(&self, used: Use) -> bool {
        self.indexed_type(used).is_some_and(|ty| {
            self.pointer_of(self.arg(used.inst, OpAccessChain::BASE))
                .is_some_and(|(class, _)| self.is_descriptor_array(class, ty))
        })
    }

    pub(crate) fn is_descriptor_array(&self, class: StorageClass, ty: Id) -> bool {
        let element = self.without_arrays(ty);
        element != ty
            && match class {
                StorageClass::UniformConstant => true,
                StorageClass::Uniform | StorageClass::StorageBuffer => {
                    self.is_block_struct(element)
                }
                _ => false,
            }
    }

    fn is_constant_offset(&self, used: Use) -> bool {
        self.is_image_operand(used, ImageOperands::CONST_OFFSET | ImageOperands::CONST_OFFSETS)
    }

    /// Whether an operand says how far a texel is made available or visible.
    pub(crate) fn is_texel_scope(&self, used: Use) -> bool {
        let scoped = ImageOperands::MAKE_TEXEL_AVAILABLE | ImageOperands::MAKE_TEXEL_VISIBLE;
        let op = self.op(used.inst);
        (is_image_read(op) || op == Op::ImageWrite) && self.is_image_operand(used, scoped)
    }

    fn is_image_operand(&self, Use { inst, index }: Use, wanted: ImageOperands) -> bool {
        let Some(at) = (0..index).find(|&at| !self.is_id_arg(inst, at)) else { return false };
        let mask = ImageOperands::from_bits_retain(self.arg(inst, at));
        // Parameters follow in the order of their bits, and Grad has two.
        let mut next = at + 1;
        mask.iter().any(|bit| {
            let start = next;
            next += if bit == ImageOperands::GRAD { 2 } else { 1 };
            start == index && bit.intersects(wanted)
        })
    }

    /// Whether an operand may be an integer of either signedness.
    pub(crate) fn ignores_sign(&self, Use { inst, index }: Use) -> bool {
        use Op::*;
        match self.op(inst) {
            SNegate | Not | IAdd | ISub | IMul | SDiv | SRem | SMod => true,
            BitwiseOr | BitwiseXor | BitwiseAnd => true,
            AccessChain => index >= OpAccessChain::INDICES,
            AtomicCompareExchange | AtomicCompareExchangeWeak => {
                (OpAtomic::SCOPE..=OpAtomic::UNEQUAL_SEMANTICS).contains(&index)
            }
            AtomicFAddEXT | AtomicFlagTestAndSet | AtomicFlagClear => {
                (OpAtomic::SCOPE..=OpAtomic::SEMANTICS).contains(&index)
            }
            op if is_core_atomic(op) => (OpAtomic::SCOPE..=OpAtomic::SEMANTICS).contains(&index),
            op => is_shift(op) || is_integer_comparison(op),
        }
    }
}
