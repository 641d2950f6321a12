//! Writes a shader that stands beside the tested one.
//!
//! Every partner has one shape. It adds all that it reads to a total, which starts from a built-in,
//! and each scalar that it writes is another multiple of that total.

use anyhow::{Context as _, Result, bail, ensure};
use rustc_hash::FxHashMap;
use spirv::{BuiltIn, ExecutionMode, FunctionControl};

use super::shader::{Link, Shader, scalar_paths};
use crate::ir::{
    Builder, Capability, Decoration, ExecutionModel, Id, Inst, Module, Numeric, Op, Scalar,
    StorageClass, Traits, Version,
};
use crate::scene::setup::Slot;

/// Of one variable. It covers any input or output, and the start of a large payload.
const MAX_SCALARS: usize = 256;
/// The decorations by which two stages' variables match.
const MATCHING: [Decoration; 7] = {
    use Decoration::*;
    [Location, Component, BuiltIn, Block, Patch, PerPrimitiveEXT, Invariant]
};

pub(super) struct Partner<'a> {
    tested: &'a Shader<'a>,
    pub code: Builder,
    main: Id,
    entry_point: Inst,
    /// Our type for each of the tested shader's.
    mirrors: FxHashMap<Id, Id>,
    /// A float.
    pub total: Id,
    written: u32,
    /// The built-in that the total starts from, as an unsigned integer.
    pub invocation: Id,
}

/// A variable of a partner, or its element for one vertex.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub variable: Id,
    pub vertex: Option<Id>,
}

impl<'a> Partner<'a> {
    pub fn new(tested: &'a Shader<'a>, stage: ExecutionModel) -> Self {
        use ExecutionModel::*;
        let mut code = Builder::shader(Version::V1_3);
        let (built_in, numeric, needs) = match stage {
            Vertex => (BuiltIn::VertexIndex, Numeric::UINT, None),
            Fragment => (BuiltIn::FragCoord, Numeric::FLOAT.with_lanes(4), None),
            TessellationControl => (BuiltIn::InvocationId, Numeric::UINT, None),
            TessellationEvaluation => (BuiltIn::TessCoord, Numeric::FLOAT.with_lanes(3), None),
            TaskEXT | MeshEXT => {
                let needs = (Capability::MeshShadingEXT, "SPV_EXT_mesh_shader");
                (BuiltIn::WorkgroupId, Numeric::UINT.with_lanes(3), Some(needs))
            }
            _ => {
                let needs = (Capability::RayTracingKHR, "SPV_KHR_ray_tracing");
                (BuiltIn::LaunchIdKHR, Numeric::UINT.with_lanes(3), Some(needs))
            }
        };
        if let Some((capability, extension)) = needs {
            code.require_version(Version::V1_4);
            code.capability(capability);
            code.extension(extension);
        }
        if matches!(stage, TessellationControl | TessellationEvaluation) {
            code.capability(Capability::Tessellation);
        }
        let void = code.void_type();
        let (main, _) = code.begin_function(void, &[], FunctionControl::NONE);
        let entry_point = code.entry_point(stage, main, "main");
        let mirrors = FxHashMap::default();
        let mut partner =
            Self { tested, code, main, entry_point, mirrors, total: 0, written: 0, invocation: 0 };
        let ty = partner.code.numeric_type(numeric);
        let variable = partner.built_in(StorageClass::Input, ty, built_in);
        let seed = partner.code.load(variable);
        partner.invocation = if numeric.lanes > 1 { partner.code.extract(seed, 0) } else { seed };
        partner.total = partner.convert(partner.invocation, Numeric::FLOAT);
        partner
    }

    pub fn mode(&mut self, mode: ExecutionMode, literals: &[u32]) {
        self.code.execution_mode(self.main, mode, literals);
    }

    pub fn uint(&mut self, value: u32) -> Id {
        self.code.constant(Numeric::UINT, value.into())
    }

    pub fn variable(&mut self, class: StorageClass, ty: Id) -> Id {
        let variable = self.code.variable(class, ty, None);
        self.list(variable)
    }

    pub fn list(&mut self, variable: Id) -> Id {
        self.code.add_to_interface(self.entry_point, variable);
        variable
    }

    pub fn built_in(&mut self, class: StorageClass, ty: Id, built_in: BuiltIn) -> Id {
        let variable = self.variable(class, ty);
        self.code.decorate(variable, Decoration::BuiltIn, &[built_in as u32]);
        variable
    }

    /// A variable that matches one of the tested shader's. With `vertices`, it is an array.
    pub fn mirror(&mut self, link: Link, class: StorageClass, vertices: Option<u32>) -> Result<Id> {
        let module = self.tested.module;
        ensure!(
            !module.holds(link.ty, Traits::TOO_DEEP),
            "%{} is nested too deeply",
            link.variable
        );
        let ty = self.mirror_type(link.ty).with_context(|| format!("%{}", link.variable))?;
        let ty = vertices.map_or(ty, |count| self.code.array_type(ty, count));
        let variable = self.variable(class, ty);
        self.copy_decorations(link.variable, variable);
        Ok(variable)
    }

    fn mirror_type(&mut self, ty: Id) -> Result<Id> {
        if let Some(&mirror) = self.mirrors.get(&ty) {
            return Ok(mirror);
        }
        let module = self.tested.module;
        let mirror = match (module.op_of(ty), module.numeric(ty)) {
            (_, Some(numeric)) if !module.holds(ty, Traits::ENCODED_FLOAT) => {
                self.enable(numeric);
                self.code.numeric_type(numeric)
            }
            (Op::TypeMatrix, _) => {
                let column = self.mirror_type(module.arg_of(ty, 0))?;
                self.code.intern(Op::TypeMatrix, 0, &[column, module.arg_of(ty, 1)])
            }
            (Op::TypeArray, _) => {
                let element = self.mirror_type(module.arg_of(ty, 0))?;
                self.code.array_type(element, self.tested.constants.count(module.arg_of(ty, 1))?)
            }
            (Op::TypeStruct, _) => {
                let members = module.args_of(ty).iter().map(|&member| self.mirror_type(member));
                let members = members.collect::<Result<Vec<_>>>()?;
                let mirror = self.code.value(Op::TypeStruct, 0, &members);
                self.copy_decorations(ty, mirror);
                mirror
            }
            // Only a payload can hold an address, and only its size matters there.
            (Op::TypePointer, _) => self.code.numeric_type(Numeric::UINT.with_lanes(2)),
            (op, _) => bail!("no partner stage can be made for an Op{op:?}"),
        };
        self.mirrors.insert(ty, mirror);
        Ok(mirror)
    }

    /// Takes on those of the tested shader's capabilities that have to do with this number.
    fn enable(&mut self, numeric: Numeric) {
        use Capability::*;
        let related: &[Capability] = match (numeric.is_float(), numeric.width) {
            (true, 64) => &[Float64],
            (true, 16) => &[Float16, StorageInputOutput16],
            (false, 64) => &[Int64],
            (false, 16) => &[Int16, StorageInputOutput16],
            (false, 8) => &[Int8],
            _ => &[],
        };
        related.iter().for_each(|&capability| _ = self.share(capability));
    }

    /// Declares a capability if the tested shader has it, and says whether it has.
    fn share(&mut self, capability: Capability) -> bool {
        let has = self.tested.module.has(capability);
        if has {
            self.code.capability(capability);
        }
        has
    }

    fn copy_decorations(&mut self, from: Id, to: Id) {
        for found in self.tested.module.decorations(from) {
            let Some(&decoration) = MATCHING.iter().find(|&&it| found.is(it)) else { continue };
            if decoration == Decoration::PerPrimitiveEXT {
                self.code.require_version(Version::V1_4);
                self.code.capability(Capability::MeshShadingEXT);
                self.code.extension("SPV_EXT_mesh_shader");
            }
            match found.member {
                Some(member) => self.code.decorate_member(to, member, decoration, found.parameters),
                None => self.code.decorate(to, decoration, found.parameters),
            }
        }
    }

    /// Adds every scalar there to the total.
    pub fn read(&mut self, place: impl Into<Place>) {
        let float = self.code.numeric_type(Numeric::FLOAT);
        for pointer in self.scalars(place.into()) {
            let value = self.code.load(pointer);
            let value = self.convert(value, Numeric::FLOAT);
            self.total = self.code.value(Op::FAdd, float, &[self.total, value]);
        }
    }

    pub fn write(&mut self, place: impl Into<Place>) {
        for pointer in self.scalars(place.into()) {
            let module = self.code.module();
            let numeric = module.pointer_of(pointer).and_then(|(_, ty)| module.numeric(ty));
            let value = self.unknown(numeric.expect("a mirror holds only numbers"));
            self.code.emit(Op::Store, &[pointer, value]);
        }
    }

    /// A scalar or vector that differs from all before it, or a linker would merge them.
    pub fn unknown(&mut self, numeric: Numeric) -> Id {
        if numeric.lanes > 1 {
            let lanes = (0..numeric.lanes).map(|_| self.unknown(numeric.with_lanes(1)));
            let (lanes, ty) = (Vec::from_iter(lanes), self.code.numeric_type(numeric));
            return self.code.value(Op::CompositeConstruct, ty, &lanes);
        }
        self.written += 1;
        let float = self.code.numeric_type(Numeric::FLOAT);
        let factor =
            self.code.constant(Numeric::FLOAT, (self.written as f32 + 0.5).to_bits().into());
        let value = self.code.value(Op::FMul, float, &[self.total, factor]);
        self.convert(value, numeric)
    }

    /// Pointers to the scalars that a partner may touch.
    fn scalars(&mut self, Place { variable, vertex }: Place) -> Vec<Id> {
        let module = self.code.module();
        let (_, ty) = module.pointer_of(variable).expect("it is a variable");
        let ty = if vertex.is_some() { module.arg_of(ty, 0) } else { ty };
        let count = |ty| module.member_count(ty).unwrap_or(0);
        let mut pointers = Vec::new();
        for (path, scalar) in scalar_paths(module, &count, ty, MAX_SCALARS) {
            let module = self.code.module();
            let of_member = module.decoration(ty, path.first().copied(), Decoration::BuiltIn);
            let built_in = of_member.or(module.decoration(variable, None, Decoration::BuiltIn));
            if built_in.and_then(<[u32]>::first).copied().is_none_or(|it| self.may_use(it)) {
                let path =
                    Vec::from_iter(vertex.into_iter().chain(path.iter().map(|&i| self.uint(i))));
                pointers.push(point_at(&mut self.code, variable, &path, scalar));
            }
        }
        pointers
    }

    /// Front ends declare all of `gl_PerVertex`, but a use of a member may take a capability.
    fn may_use(&mut self, built_in: u32) -> bool {
        match BuiltIn::from_u32(built_in) {
            Some(BuiltIn::ClipDistance) => self.share(Capability::ClipDistance),
            Some(BuiltIn::CullDistance) => self.share(Capability::CullDistance),
            Some(BuiltIn::PointSize) => {
                self.share(Capability::TessellationPointSize)
                    || self.share(Capability::GeometryPointSize)
            }
            _ => true,
        }
    }

    /// Converts a scalar to or from a float. Other widths go through 32 bits, as a module may be
    /// able to do no more with them.
    fn convert(&mut self, value: Id, to: Numeric) -> Id {
        let from = self.code.module().numeric_of(value).expect("it is a scalar");
        let ty = self.code.numeric_type(to);
        let op = match (from.scalar, to.scalar) {
            _ if from == to => return value,
            (Scalar::Bool, _) => {
                let [yes, no] = [1f32, 0.0].map(|x| self.code.constant(to, x.to_bits().into()));
                return self.code.value(Op::Select, ty, &[value, yes, no]);
            }
            (_, Scalar::Bool) => {
                let one = self.code.constant(from, from.one());
                return self.code.value(Op::FOrdLessThan, ty, &[value, one]);
            }
            (Scalar::Float, Scalar::Float) => Op::FConvert,
            (Scalar::Int { .. }, Scalar::Int { .. }) => Op::SConvert,
            _ if from.width != to.width => {
                let word = self.convert(value, Numeric::INT);
                return self.convert(word, to);
            }
            (Scalar::Float, _) => Op::ConvertFToS,
            (_, Scalar::Float) => Op::ConvertSToF,
        };
        self.code.value(op, ty, &[value])
    }

    pub fn finish(mut self) -> Module {
        self.code.emit(Op::Return, &[]);
        self.code.finish()
    }
}

impl From<Id> for Place {
    fn from(variable: Id) -> Self {
        Self { variable, vertex: None }
    }
}

pub(super) fn point_at(code: &mut Builder, variable: Id, indices: &[Id], ty: Id) -> Id {
    if indices.is_empty() {
        return variable;
    }
    let (class, _) = code.module().pointer_of(variable).expect("it is a variable");
    let pointer = code.pointer_type(class, ty);
    code.value(Op::AccessChain, pointer, &[&[variable], indices].concat())
}

/// A storage buffer whose one member is a runtime array of words.
pub(super) fn word_buffer(code: &mut Builder, slot: Slot) -> Id {
    let (class, kind) = match code.module().version() >= Version::V1_3 {
        true => (StorageClass::StorageBuffer, Decoration::Block),
        false => (StorageClass::Uniform, Decoration::BufferBlock),
    };
    let uint = code.numeric_type(Numeric::UINT);
    let words = code.value(Op::TypeRuntimeArray, 0, &[uint]);
    code.decorate(words, Decoration::ArrayStride, &[4]);
    let block = code.value(Op::TypeStruct, 0, &[words]);
    code.decorate(block, kind, &[]);
    code.decorate_member(block, 0, Decoration::Offset, &[0]);
    let buffer = code.variable(class, block, None);
    code.decorate(buffer, Decoration::DescriptorSet, &[slot.set]);
    code.decorate(buffer, Decoration::Binding, &[slot.binding]);
    buffer
}
