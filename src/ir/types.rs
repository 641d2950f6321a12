//! Questions about types. What a type contains is summarised once, when it is declared.

use super::{Capability, Decoration, Id, Inst, Module, Op, StorageClass};

bitflags::bitflags! {
    /// What a type is or contains, at any depth. A type with none of these is *plain*: it can have
    /// constants, variables and phis in every module that declares it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Traits: u16 {
        /// Void, a function type, or no type at all.
        const NOT_DATA = 1;
        /// An image, sampler, ray query, cooperative matrix or the like.
        const OPAQUE = 1 << 1;
        const POINTER = 1 << 2;
        const RUNTIME_ARRAY = 1 << 3;
        /// An array whose length is specialisable or wider than a word.
        const UNCOUNTED_ARRAY = 1 << 4;
        /// An 8- or 16-bit number that the module may only load, store and convert.
        const STORAGE_ONLY = 1 << 5;
        /// A float with an encoding operand, such as bfloat16.
        const ENCODED_FLOAT = 1 << 6;
        const EXPLICIT_LAYOUT = 1 << 7;
        const BLOCK = 1 << 8;
        const BUILT_IN = 1 << 9;
        /// Any other decoration, such as RelaxedPrecision on a member.
        const DECORATED = 1 << 10;
        /// Nested so deeply that we do not recurse into it.
        const TOO_DEEP = 1 << 11;
        /// A pointer that leads to a handle or a built-in, whose rules validators follow through it.
        const RESTRICTED_POINTEE = 1 << 12;
    }
}

const MAX_DEPTH: u8 = 64;

#[derive(Clone, Copy, Default)]
pub(super) struct Shape {
    traits: Traits,
    /// 0 for an id that is no type.
    depth: u8,
    parts: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    Bool,
    Int { signed: bool },
    Float,
}

/// A scalar or vector type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Numeric {
    pub scalar: Scalar,
    /// 0 for booleans.
    pub width: u32,
    /// 1 for a scalar.
    pub lanes: u32,
}

impl Numeric {
    pub(crate) const BOOL: Self = Self { scalar: Scalar::Bool, width: 0, lanes: 1 };
    pub(crate) const INT: Self = Self::int(true);
    pub(crate) const UINT: Self = Self::int(false);
    pub(crate) const FLOAT: Self = Self { scalar: Scalar::Float, width: 32, lanes: 1 };

    pub(crate) const fn int(signed: bool) -> Self {
        Self { scalar: Scalar::Int { signed }, width: 32, lanes: 1 }
    }

    pub(crate) fn is_bool(self) -> bool {
        self.scalar == Scalar::Bool
    }

    pub(crate) fn is_int(self) -> bool {
        matches!(self.scalar, Scalar::Int { .. })
    }

    pub(crate) fn is_signed(self) -> bool {
        self.scalar == Scalar::Int { signed: true }
    }

    pub(crate) fn is_unsigned(self) -> bool {
        self.scalar == Scalar::Int { signed: false }
    }

    pub(crate) fn is_float(self) -> bool {
        self.scalar == Scalar::Float
    }

    pub(crate) fn is_int32(self) -> bool {
        self == Self::INT || self == Self::UINT
    }

    pub(crate) fn with_lanes(self, lanes: u32) -> Self {
        Self { lanes, ..self }
    }

    pub(crate) fn with_scalar(self, scalar: Scalar) -> Self {
        Self { scalar, ..self }
    }

    /// Ones in the bits that a lane has.
    pub(crate) fn mask(self) -> u64 {
        u64::MAX >> (64 - self.width.clamp(1, 64))
    }

    pub(crate) fn sign_extend(self, bits: u64) -> i64 {
        let unused = 64 - self.width.clamp(1, 64);
        (bits << unused) as i64 >> unused
    }
}

impl Module {
    pub(super) fn measure_type(&mut self, inst: Inst) {
        let (id, args) = (self.id(inst), self.args(inst));
        let (mut traits, members) = match self.op(inst) {
            Op::TypeBool => (Traits::empty(), &[][..]),
            Op::TypeInt | Op::TypeFloat => (self.number_traits(inst), &[][..]),
            Op::TypeVector | Op::TypeMatrix => (Traits::empty(), &args[..1]),
            Op::TypeArray if self.member_count(id).is_some() => (Traits::empty(), &args[..1]),
            Op::TypeArray => (Traits::UNCOUNTED_ARRAY, &args[..1]),
            Op::TypeRuntimeArray => (Traits::RUNTIME_ARRAY, &args[..1]),
            Op::TypeStruct => (Traits::empty(), args),
            Op::TypePointer
                if self.holds(
                    args[1],
                    Traits::OPAQUE | Traits::BUILT_IN | Traits::RESTRICTED_POINTEE,
                ) =>
            {
                (Traits::POINTER | Traits::RESTRICTED_POINTEE, &[][..])
            }
            Op::TypePointer | Op::TypeUntypedPointerKHR => (Traits::POINTER, &[][..]),
            Op::TypeVoid | Op::TypeFunction => (Traits::NOT_DATA, &[][..]),
            _ => (Traits::OPAQUE, &[][..]),
        };
        let (mut depth, mut parts) = (0, 0u32);
        for &member in members {
            let shape = self.id_data(member).shape;
            // Only a forward pointer, or a type that we cannot decode, is not measured yet.
            traits |= if shape.depth == 0 { Traits::POINTER } else { shape.traits };
            (depth, parts) = (depth.max(shape.depth), parts.saturating_add(shape.parts));
        }
        if self.op(inst) != Op::TypeStruct {
            parts = parts.saturating_mul(self.member_count(id).unwrap_or(1));
        }
        traits.set(Traits::TOO_DEEP, depth >= MAX_DEPTH);
        for decorated in self.decorations(id) {
            use Decoration::*;
            traits |= match Decoration::from_u32(decorated.number) {
                Some(Block | BufferBlock) => Traits::BLOCK,
                Some(BuiltIn) => Traits::BUILT_IN,
                Some(Offset | ArrayStride | MatrixStride | RowMajor | ColMajor) => {
                    Traits::EXPLICIT_LAYOUT
                }
                _ => Traits::DECORATED,
            };
        }
        let shape =
            Shape { traits, depth: depth.saturating_add(1), parts: parts.saturating_add(1) };
        self.ids.entry(id).shape = shape;
    }

    fn number_traits(&self, inst: Inst) -> Traits {
        let scalar = match (self.op(inst), self.args(inst).len()) {
            (Op::TypeFloat, 2..) => return Traits::ENCODED_FLOAT,
            (Op::TypeFloat, _) => Scalar::Float,
            _ => Scalar::Int { signed: false },
        };
        let is_usable = self.supports_width(scalar, self.arg(inst, 0));
        if is_usable { Traits::empty() } else { Traits::STORAGE_ONLY }
    }

    /// Whether the module may compute with numbers of this width.
    pub(crate) fn supports_width(&self, scalar: Scalar, width: u32) -> bool {
        match (scalar, width) {
            (Scalar::Bool, _) | (_, 32) => true,
            (Scalar::Float, 16) => self.has(Capability::Float16),
            (Scalar::Float, 64) => self.has(Capability::Float64),
            (Scalar::Int { .. }, 8) => self.has(Capability::Int8),
            (Scalar::Int { .. }, 16) => self.has(Capability::Int16),
            (Scalar::Int { .. }, 64) => self.has(Capability::Int64),
            _ => false,
        }
    }

    pub(crate) fn traits(&self, ty: Id) -> Traits {
        let shape = self.id_data(ty).shape;
        if shape.depth == 0 || self.def(ty).is_none() { Traits::NOT_DATA } else { shape.traits }
    }

    /// Whether a type has any of these traits.
    pub(crate) fn holds(&self, ty: Id, traits: Traits) -> bool {
        self.traits(ty).intersects(traits)
    }

    pub(crate) fn is_plain(&self, ty: Id) -> bool {
        self.traits(ty).is_empty()
    }

    /// The number of values in a value of this type: itself, its members, theirs, and so on.
    pub(crate) fn part_count(&self, ty: Id) -> u32 {
        self.id_data(ty).shape.parts
    }

    /// How many types deep it is, itself included.
    pub(crate) fn type_depth(&self, ty: Id) -> u8 {
        self.id_data(ty).shape.depth
    }

    pub(crate) fn is_type(&self, id: Id) -> bool {
        self.op_of(id).is_type()
    }

    pub(crate) fn is_void(&self, ty: Id) -> bool {
        self.op_of(ty) == Op::TypeVoid
    }

    pub(crate) fn is_pointer(&self, ty: Id) -> bool {
        self.op_of(ty) == Op::TypePointer
    }

    pub(crate) fn is_composite(&self, ty: Id) -> bool {
        matches!(self.op_of(ty), Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeStruct)
    }

    pub(crate) fn is_block_struct(&self, ty: Id) -> bool {
        self.holds(ty, Traits::BLOCK)
            && self.has_any_decoration(ty, &[Decoration::Block, Decoration::BufferBlock])
    }

    pub(crate) fn numeric(&self, ty: Id) -> Option<Numeric> {
        let mut inst = self.def(ty)?;
        let mut lanes = 1;
        if self.op(inst) == Op::TypeVector {
            lanes = self.arg(inst, 1);
            inst = self.def(self.arg(inst, 0))?;
        }
        let scalar = match self.op(inst) {
            Op::TypeBool => Scalar::Bool,
            Op::TypeInt => Scalar::Int { signed: self.arg(inst, 1) != 0 },
            Op::TypeFloat => Scalar::Float,
            _ => return None,
        };
        Some(Numeric { scalar, width: self.arg(inst, 0), lanes })
    }

    /// The type of a scalar or vector value.
    pub(crate) fn numeric_of(&self, value: Id) -> Option<Numeric> {
        self.numeric(self.value_type(value)?)
    }

    /// The component type of a vector; any other type is returned as it is.
    pub(crate) fn lane_type(&self, ty: Id) -> Id {
        self.def_as(ty, Op::TypeVector).map_or(ty, |vector| self.arg(vector, 0))
    }

    /// The storage class and pointee of a pointer type.
    pub(crate) fn pointer(&self, ty: Id) -> Option<(StorageClass, Id)> {
        let inst = self.def_as(ty, Op::TypePointer)?;
        Some((StorageClass::from_u32(self.arg(inst, 0))?, self.arg(inst, 1)))
    }

    /// The storage class and pointee of a pointer value.
    pub(crate) fn pointer_of(&self, value: Id) -> Option<(StorageClass, Id)> {
        self.pointer(self.value_type(value)?)
    }

    /// The number of members of a composite, if it is known before specialization.
    pub(crate) fn member_count(&self, ty: Id) -> Option<u32> {
        let inst = self.def(ty)?;
        match self.op(inst) {
            Op::TypeVector | Op::TypeMatrix => Some(self.arg(inst, 1)),
            Op::TypeStruct => Some(self.args(inst).len() as u32),
            Op::TypeArray => match self.args(self.def_as(self.arg(inst, 1), Op::Constant)?) {
                [length] => Some(*length),
                _ => None,
            },
            _ => None,
        }
    }

    /// The type of a member that certainly exists.
    pub(crate) fn member_type(&self, ty: Id, index: u32) -> Option<Id> {
        (index < self.member_count(ty)?).then(|| self.element_type(ty, index))?
    }

    /// The type that an index selects; only for a struct does its value matter.
    pub(crate) fn element_type(&self, ty: Id, index: u32) -> Option<Id> {
        let inst = self.def(ty)?;
        match self.op(inst) {
            Op::TypeStruct => self.args(inst).get(index as usize).copied(),
            Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray => {
                Some(self.arg(inst, 0))
            }
            _ => None,
        }
    }

    /// The type that an index id of an access chain selects.
    pub(crate) fn chain_step(&self, ty: Id, index: Id) -> Option<Id> {
        let literal = self.constant_bits(index).and_then(|bits| u32::try_from(bits).ok());
        self.element_type(ty, literal.unwrap_or(u32::MAX))
    }

    /// The type that OpCompositeExtract reaches with these indices.
    pub(crate) fn walk_type(&self, ty: Id, indices: &[u32]) -> Option<Id> {
        indices.iter().try_fold(ty, |ty, &index| self.member_type(ty, index))
    }

    /// The type inside any number of arrays.
    pub(crate) fn without_arrays(&self, mut ty: Id) -> Id {
        while matches!(self.op_of(ty), Op::TypeArray | Op::TypeRuntimeArray) {
            ty = self.arg_of(ty, 0);
        }
        ty
    }

    /// The same type, or integer types that differ only in signedness.
    pub(crate) fn equal_up_to_sign(&self, a: Id, b: Id) -> bool {
        a == b
            || self.numeric(a).zip(self.numeric(b)).is_some_and(|(a, b)| {
                a.is_int() && b.is_int() && (a.width, a.lanes) == (b.width, b.lanes)
            })
    }

    /// The first type with these operands, whatever its decorations.
    pub(crate) fn find_type(&self, op: Op, args: &[u32]) -> Option<Id> {
        self.declared(op, 0, args).next()
    }

    pub(crate) fn find_pointer_type(&self, class: StorageClass, pointee: Id) -> Option<Id> {
        self.find_type(Op::TypePointer, &[class as u32, pointee])
    }

    pub(crate) fn find_numeric(&self, numeric: Numeric) -> Option<Id> {
        let scalar = match numeric.scalar {
            Scalar::Bool => self.find_type(Op::TypeBool, &[]),
            Scalar::Int { signed } => self.find_type(Op::TypeInt, &[numeric.width, signed.into()]),
            Scalar::Float => self.find_type(Op::TypeFloat, &[numeric.width]),
        }?;
        match numeric.lanes {
            1 => Some(scalar),
            lanes => self.find_type(Op::TypeVector, &[scalar, lanes]),
        }
    }
}
