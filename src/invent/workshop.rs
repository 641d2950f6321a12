//! A module that may be changed at will, as the host of live code.

use std::collections::BTreeMap;

use spirv::ExecutionMode;

use super::prelude::*;
use super::swarm::Swarm;
use crate::random::Random;
use crate::semantics::Constants;
use crate::transformations::declarations::can_specialise;

pub(super) struct Workshop {
    pub code: Builder,
    pub random: Random,
    pub swarm: Swarm,
    /// The functions that are to be entry points, and the execution modes that each is to get.
    pub entry_points: Vec<Id>,
    pub modes: Vec<(ExecutionMode, Vec<u32>)>,
    spec_ids: u32,
}

/// The extension that a capability needs, and the version from which it needs none.
fn extension_of(capability: Capability) -> Option<(&'static str, Option<Version>)> {
    use Capability::*;
    let (v1_3, v1_5) = (Some(Version::V1_3), Some(Version::V1_5));
    let is_for_indexing = (ShaderNonUniform as u32
        ..=StorageTexelBufferArrayNonUniformIndexing as u32)
        .contains(&(capability as u32));
    Some(match capability {
        _ if is_for_indexing => ("SPV_EXT_descriptor_indexing", v1_5),
        DrawParameters => ("SPV_KHR_shader_draw_parameters", v1_3),
        MultiView => ("SPV_KHR_multiview", v1_3),
        StorageBuffer8BitAccess | UniformAndStorageBuffer8BitAccess => {
            ("SPV_KHR_8bit_storage", v1_5)
        }
        PhysicalStorageBufferAddresses => ("SPV_KHR_physical_storage_buffer", v1_5),
        VulkanMemoryModel => ("SPV_KHR_vulkan_memory_model", v1_5),
        MeshShadingEXT => ("SPV_EXT_mesh_shader", None),
        RayTracingKHR => ("SPV_KHR_ray_tracing", None),
        UntypedPointersKHR => ("SPV_KHR_untyped_pointers", None),
        ReplicatedCompositesEXT => ("SPV_EXT_replicated_composites", None),
        FragmentShaderPixelInterlockEXT => ("SPV_EXT_fragment_shader_interlock", None),
        _ => return None,
    })
}

impl Workshop {
    pub(super) fn new(version: Version, random: Random) -> Self {
        let mut code = Builder::shader(version);
        code.glsl();
        code.void_type();
        Self::on(code.finish(), random)
    }

    pub(super) fn on(module: Module, mut random: Random) -> Self {
        let (swarm, (entry_points, modes)) = (Swarm::new(&mut random), Default::default());
        Self { code: Builder::on(module), random, swarm, entry_points, modes, spec_ids: 0 }
    }

    /// Declares capabilities, with any extensions that they need.
    pub(super) fn enable(&mut self, capabilities: &[Capability]) {
        for &capability in capabilities {
            self.code.capability(capability);
            if let Some((extension, core)) = extension_of(capability)
                && core.is_none_or(|version| self.module().version() < version)
            {
                self.code.extension(extension);
            }
        }
    }

    /// Sometimes overlooks what exists. Compilers tend to confuse a type with its twin.
    fn aggregate(&mut self, op: Op, args: &[u32]) -> Option<Id> {
        let is_new = self.tries(Habit::TwinTypes, 30);
        Some(if is_new { self.code.value(op, 0, args) } else { self.code.intern(op, 0, args) })
    }

    /// Without this, a compiler may take two parameters for two variables.
    fn allow_aliases(&mut self, function: Function) {
        let module = self.code.module();
        let pointers = module.parameters(function).filter(|&it| module.is_pointer(module.ty(it)));
        let pointers: Ids = pointers.map(|parameter| module.id(parameter)).collect();
        for &pointer in pointers.iter().filter(|_| pointers.len() > 1) {
            self.code.decorate(pointer, Decoration::Aliased, &[]);
        }
    }
}

impl Host for Workshop {
    fn module(&self) -> &Module {
        self.code.module()
    }

    fn module_and_random(&mut self) -> (&Module, &mut Random) {
        (self.code.module(), &mut self.random)
    }

    fn swarm(&self) -> Swarm {
        self.swarm
    }

    fn is_live(&self) -> bool {
        true
    }

    fn is_full(&self) -> bool {
        false
    }

    fn fresh(&mut self) -> Id {
        self.code.fresh()
    }

    fn numeric_type(&mut self, numeric: Numeric) -> Option<Id> {
        require!(numeric.is_bool() || self.module().supports_width(numeric.scalar, numeric.width));
        Some(self.code.numeric_type(numeric))
    }

    fn matrix_type(&mut self, column: Id, columns: u32) -> Option<Id> {
        Some(self.code.intern(Op::TypeMatrix, 0, &[column, columns]))
    }

    fn array_type(&mut self, element: Id, length: u32) -> Option<Id> {
        let length = self.code.constant(Numeric::UINT, length.into());
        self.aggregate(Op::TypeArray, &[element, length])
    }

    fn struct_type(&mut self, members: &[Id]) -> Option<Id> {
        self.aggregate(Op::TypeStruct, members)
    }

    fn pointer_type(&mut self, class: StorageClass, pointee: Id) -> Option<Id> {
        if self.tries(Habit::TwinPointers, 25) {
            return Some(self.code.value(Op::TypePointer, 0, &[class as u32, pointee]));
        }
        Some(self.code.pointer_type(class, pointee))
    }

    fn function_type(&mut self, signature: &[Id]) -> Option<Id> {
        Some(self.code.intern(Op::TypeFunction, 0, signature))
    }

    fn lanes(&mut self, numeric: Numeric, lanes: &[u64]) -> Option<Id> {
        let ty = self.numeric_type(numeric)?;
        let members: Ids =
            lanes.iter().map(|&bits| self.code.constant(numeric.with_lanes(1), bits)).collect();
        if numeric.lanes == 1 {
            members.first().copied()
        } else {
            self.composite_constant(ty, &members)
        }
    }

    fn composite_constant(&mut self, ty: Id, members: &[Id]) -> Option<Id> {
        Some(self.code.composite(ty, members))
    }

    fn null(&mut self, ty: Id) -> Option<Id> {
        Some(self.code.intern(Op::ConstantNull, ty, &[]))
    }

    fn undef(&mut self, ty: Id) -> Option<Id> {
        Some(self.code.intern(Op::Undef, ty, &[]))
    }

    fn spec_constant(&mut self, default: Id) -> Option<Id> {
        let (ty, mut args) =
            (self.module().type_of(default), Ids::from_slice(self.module().args_of(default)));
        let op = match self.module().op_of(default) {
            Op::ConstantTrue => Op::SpecConstantTrue,
            Op::ConstantFalse => Op::SpecConstantFalse,
            Op::Constant => Op::SpecConstant,
            Op::ConstantComposite => {
                args[0] = self.spec_constant(*args.first()?)?;
                return Some(self.code.value(Op::SpecConstantComposite, ty, &args));
            }
            _ => return None,
        };
        let id = self.code.value(op, ty, &args);
        self.code.decorate(id, Decoration::SpecId, &[self.spec_ids]);
        self.spec_ids += 1;
        Some(id)
    }

    /// A driver evaluates it even if no code uses it, so it must be exact.
    fn specialise(&mut self, op: Op, ty: Id, args: &[u32]) -> Option<Id> {
        // Programs in which most constants meet this way would hardly reach a folder.
        require!(self.swarm.allows(crate::semantics::Operation::Core(Op::SpecConstantOp)));
        require!(can_specialise(self.module(), op) && self.random.chance(30));
        let kinds = self.module().operand_kinds(op, args)?;
        let is_constant =
            |(&word, &kind)| kind != OperandKind::IdRef || self.module().op_of(word).is_constant();
        require!(args.iter().zip(&kinds).all(is_constant));
        let id = self.code.value(Op::SpecConstantOp, ty, &[&[op as u32], args].concat());
        let constants = Constants::new(self.module(), &BTreeMap::new());
        if constants.get(id).is_some_and(|lanes| lanes.iter().all(|lane| lane.is_exact())) {
            return Some(id);
        }
        let inst = self.module().def(id)?;
        self.code.module_mut().remove(inst);
        None
    }

    fn private_variable(&mut self, pointee: Id) -> Option<Id> {
        let initial = self.odd_constant(pointee)?;
        Some(self.code.variable(StorageClass::Private, pointee, Some(initial)))
    }

    fn declarations(&mut self) -> Option<&mut Builder> {
        Some(&mut self.code)
    }

    fn add_function(&mut self, sketch: &Module) -> Option<()> {
        let &[function] = sketch.functions() else { return None };
        let header = sketch.onwards(sketch.function_inst(function));
        let labels = sketch.blocks(function).filter_map(|block| sketch.def(sketch.label(block)));
        let insts = header
            .chain(labels.flat_map(|label| sketch.onwards(label)))
            .chain(sketch.footer(function));
        let parts = insts
            .map(|inst| (sketch.op(inst), sketch.ty(inst), sketch.id(inst), sketch.args(inst)));
        let added = self.code.module_mut().read_function(parts).ok()?;
        self.allow_aliases(added);
        Some(())
    }
}
