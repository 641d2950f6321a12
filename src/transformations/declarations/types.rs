//! Declares types.

use super::{Declaration, Declare, declares};
use crate::analysis::{MAX_MEMBERS, MAX_PARAMETERS};
use crate::transformations::prelude::*;

/// What no new array or struct may hold.
const NOT_A_MEMBER: Traits = Traits::NOT_DATA
    .union(Traits::RUNTIME_ARRAY)
    .union(Traits::BUILT_IN)
    .union(Traits::RESTRICTED_POINTEE)
    .union(Traits::TOO_DEEP);

fn can_be_member(module: &Module, ty: Id) -> bool {
    !module.holds(ty, NOT_A_MEMBER) && !module.is_block_struct(ty)
}

impl Declare for AddTypeBoolean {
    fn fresh_id(&self) -> Id {
        self.fresh_id
    }

    fn subject(&self) -> String {
        "the boolean type".into()
    }

    fn declaration(&self, module: &Module) -> Option<Declaration> {
        Declaration::of_unique_type(module, Op::TypeBool, &[])
    }
}

impl Declare for AddTypeInt {
    declares!(self: "the {} {}-bit integer type", if self.is_signed { "signed" } else { "unsigned" }, self.width);

    fn declaration(&self, module: &Module) -> Option<Declaration> {
        require!(module.supports_width(Scalar::Int { signed: self.is_signed }, self.width));
        // Kernels have no signed integer types.
        require!(!self.is_signed || !module.has(Capability::Kernel));
        Declaration::of_unique_type(module, Op::TypeInt, &[self.width, self.is_signed.into()])
    }
}

impl Declare for AddTypeFloat {
    declares!(self: "the {}-bit float type", self.width);

    fn declaration(&self, module: &Module) -> Option<Declaration> {
        require!(module.supports_width(Scalar::Float, self.width));
        Declaration::of_unique_type(module, Op::TypeFloat, &[self.width])
    }
}

impl Declare for AddTypeVector {
    declares!(self: "a vector of {} %{}", self.component_count, self.component_type_id);

    fn declaration(&self, module: &Module) -> Option<Declaration> {
        require!(module.numeric(self.component_type_id)?.lanes == 1);
        require!((2..=4).contains(&self.component_count));
        Declaration::of_unique_type(
            module,
            Op::TypeVector,
            &[self.component_type_id, self.component_count],
        )
    }
}

impl Declare for AddTypeMatrix {
    declares!(self: "a matrix of {} %{}", self.column_count, self.column_type_id);

    fn declaration(&self, module: &Module) -> Option<Declaration> {
        let column = module.numeric(self.column_type_id)?;
        require!(column.is_float() && !module.holds(self.column_type_id, Traits::ENCODED_FLOAT));
        require!((2..=4).contains(&column.lanes) && (2..=4).contains(&self.column_count));
        require!(module.has(Capability::Matrix));
        Declaration::of_unique_type(
            module,
            Op::TypeMatrix,
            &[self.column_type_id, self.column_count],
        )
    }
}

impl Declare for AddTypeArray {
    declares!(self: "an array of %{} with length %{}", self.element_type_id, self.size_id);

    fn declaration(&self, module: &Module) -> Option<Declaration> {
        require!(can_be_member(module, self.element_type_id));
        require!(module.numeric_of(self.size_id)?.is_int());
        // Stored sequences take only a length of one word, and read it as signed.
        let &[length] = module.args(module.def_as(self.size_id, Op::Constant)?) else {
            return None;
        };
        require!(length.cast_signed() >= 1);
        Declaration::of_type(Op::TypeArray, &[self.element_type_id, self.size_id])
    }
}

impl Declare for AddTypeStruct {
    declares!(self: "a struct of {}", list(&self.member_type_id));

    fn declaration(&self, module: &Module) -> Option<Declaration> {
        // Vulkan allows no image or sampler in a struct.
        let is_member = |&ty: &Id| can_be_member(module, ty) && !module.holds(ty, Traits::OPAQUE);
        require!(
            self.member_type_id.len() <= MAX_MEMBERS && self.member_type_id.iter().all(is_member)
        );
        Declaration::of_type(Op::TypeStruct, &self.member_type_id)
    }
}

impl Declare for AddTypePointer {
    declares!(self: "a pointer to %{} in storage class {}", self.base_type_id, self.storage_class);

    fn declaration(&self, module: &Module) -> Option<Declaration> {
        use StorageClass::*;
        require!(
            module.is_type(self.base_type_id)
                && module.op_of(self.base_type_id) != Op::TypeFunction
        );
        let is_in_use = |inst| {
            module.op(inst) == Op::TypePointer
                && module.arg(inst, OpTypePointer::STORAGE_CLASS) == self.storage_class
        };
        let points_to_base = |inst| {
            let pointee = module.arg(inst, OpTypePointer::POINTEE);
            module.without_arrays(pointee) == module.without_arrays(self.base_type_id)
        };
        let is_allowed = match StorageClass::from_u32(self.storage_class)? {
            // Each built-in has its own permitted classes, which bind even an unused pointer type.
            _ if module.holds(self.base_type_id, Traits::BUILT_IN) => {
                module.section(Section::Globals).any(|inst| is_in_use(inst) && points_to_base(inst))
            }
            Function | Workgroup | UniformConstant | Input => true,
            Private | Uniform | Output | PushConstant | Image => module.has(Capability::Shader),
            StorageBuffer if module.version() >= Version::V1_3 => module.has(Capability::Shader),
            // Such a pointer needs a pointee with a full layout.
            PhysicalStorageBuffer if module.numeric(self.base_type_id).is_none() => {
                module.find_pointer_type(PhysicalStorageBuffer, self.base_type_id).is_some()
            }
            // Whatever else a class needs, the module has it if it uses the class.
            _ => module.section(Section::Globals).any(is_in_use),
        };
        require!(is_allowed);
        Declaration::of_type(Op::TypePointer, &[self.storage_class, self.base_type_id])
    }
}

impl Declare for AddTypeFunction {
    declares!(self: "the function type {} -> %{}", list(&self.argument_type_id), self.return_type_id);

    fn declaration(&self, module: &Module) -> Option<Declaration> {
        let is_data = |&ty: &Id| !module.holds(ty, Traits::NOT_DATA);
        require!(module.is_void(self.return_type_id) || is_data(&self.return_type_id));
        require!(
            self.argument_type_id.len() <= MAX_PARAMETERS
                && self.argument_type_id.iter().all(is_data)
        );
        let signature = [&[self.return_type_id], &self.argument_type_id[..]].concat();
        Declaration::of_unique_type(module, Op::TypeFunction, &signature)
    }
}
