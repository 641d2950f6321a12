//! The stages that a program can have, and what only they can do.

use spirv::ExecutionMode::{self, *};
use spirv::{BuiltIn, MemorySemantics, Scope};

use super::draft::Value;
use super::interface::{NOMINAL_INVOCATIONS, Outline};
use super::prelude::*;
use crate::ir::ExecutionModel::*;

pub(crate) struct Stage {
    pub model: ExecutionModel,
    /// How often a program with features has it, beside the other stages.
    pub(super) weight: usize,
    pub(super) version: Version,
    pub(super) capability: Capability,
    /// The built-in that tells its invocations apart.
    pub(super) position: (BuiltIn, Numeric),
    pub(super) modes: &'static [(ExecutionMode, &'static [u32])],
    pub(super) inputs: Varyings,
    pub(super) outputs: Varyings,
    pub(super) declare: fn(&mut Outline) -> Option<()>,
}

/// The inputs or outputs that a stage can have at locations.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Varyings {
    None,
    Single,
    /// Each is an array over so many vertices.
    PerVertex(u32),
}

impl Stage {
    /// Whether the interpreter can run it.
    pub(super) fn runs(&self) -> bool {
        matches!(self.model, GLCompute | Fragment | Vertex)
    }

    pub(super) fn has_workgroups(&self) -> bool {
        matches!(self.model, GLCompute | TaskEXT | MeshEXT)
    }
}

const UVEC3: Numeric = Numeric { lanes: 3, ..Numeric::UINT };
const PATCH: u32 = 32;

const COMPUTE: Stage = Stage {
    model: GLCompute,
    weight: 46,
    version: Version::V1_0,
    capability: Capability::Shader,
    position: (BuiltIn::GlobalInvocationId, UVEC3),
    modes: &[],
    inputs: Varyings::None,
    outputs: Varyings::None,
    declare: |_| Some(()),
};
const GRAPHICS: Stage =
    Stage { weight: 4, inputs: Varyings::Single, outputs: Varyings::Single, ..COMPUTE };
const MESH: Stage =
    Stage { weight: 4, version: Version::V1_4, capability: Capability::MeshShadingEXT, ..COMPUTE };
const RAY: Stage = Stage {
    weight: 2,
    capability: Capability::RayTracingKHR,
    position: (BuiltIn::LaunchIdKHR, UVEC3),
    declare: ray_stage,
    ..MESH
};

pub(crate) const STAGES: &[Stage] = &[
    COMPUTE,
    Stage {
        model: Fragment,
        weight: 14,
        position: (BuiltIn::FragCoord, Numeric { lanes: 4, ..Numeric::FLOAT }),
        modes: &[(OriginUpperLeft, &[])],
        // The results take all the colour attachments that Vulkan promises.
        outputs: Varyings::None,
        ..GRAPHICS
    },
    Stage { model: Vertex, weight: 10, position: (BuiltIn::VertexIndex, Numeric::INT), ..GRAPHICS },
    Stage {
        model: TessellationControl,
        capability: Capability::Tessellation,
        position: (BuiltIn::InvocationId, Numeric::INT),
        modes: &[(OutputVertices, &[4])],
        inputs: Varyings::PerVertex(PATCH),
        outputs: Varyings::PerVertex(4),
        declare: patch_barrier,
        ..GRAPHICS
    },
    Stage {
        model: TessellationEvaluation,
        capability: Capability::Tessellation,
        position: (BuiltIn::PrimitiveId, Numeric::INT),
        modes: &[(Triangles, &[]), (SpacingEqual, &[]), (VertexOrderCw, &[])],
        inputs: Varyings::PerVertex(PATCH),
        ..GRAPHICS
    },
    Stage {
        model: Geometry,
        capability: Capability::Geometry,
        position: (BuiltIn::PrimitiveId, Numeric::INT),
        modes: &[
            (Triangles, &[]),
            (Invocations, &[1]),
            (OutputTriangleStrip, &[]),
            (OutputVertices, &[8]),
        ],
        inputs: Varyings::PerVertex(3),
        declare: emit_vertices,
        ..GRAPHICS
    },
    Stage { model: TaskEXT, declare: task_payload, ..MESH },
    Stage {
        model: MeshEXT,
        modes: &[
            (OutputVertices, &[NOMINAL_INVOCATIONS]),
            (OutputPrimitivesEXT, &[NOMINAL_INVOCATIONS]),
            (OutputTrianglesEXT, &[]),
        ],
        outputs: Varyings::PerVertex(NOMINAL_INVOCATIONS),
        declare: mesh_outputs,
        ..MESH
    },
    Stage { model: RayGenerationKHR, ..RAY },
    Stage { model: IntersectionKHR, ..RAY },
    Stage { model: AnyHitKHR, ..RAY },
    Stage { model: ClosestHitKHR, ..RAY },
    Stage { model: MissKHR, ..RAY },
    Stage { model: CallableKHR, ..RAY },
];

fn patch_barrier(it: &mut Outline) -> Option<()> {
    let args = [Scope::Workgroup as u32, Scope::Invocation as u32, MemorySemantics::empty().bits()];
    let args = args.map(|value| it.shop.code.constant(Numeric::UINT, value.into()));
    if it.chance(50) {
        it.opening(move |draft| draft.statement_of(Op::ControlBarrier, &args));
    }
    Some(())
}

fn emit_vertices(it: &mut Outline) -> Option<()> {
    it.effect(|draft| draft.statement_of(Op::EmitVertex, &[]));
    it.effect(|draft| draft.statement_of(Op::EndPrimitive, &[]));
    Some(())
}

/// A variable that stages hand to one another, which the code reads and perhaps writes.
fn shared_variable(it: &mut Outline, class: StorageClass, is_written: bool) -> Option<Id> {
    let number = it.shop.random.pick(&[Numeric::UINT, Numeric::FLOAT])?;
    let members = [number.with_lanes(2), Numeric::INT].map(|it2| it.shop.code.numeric_type(it2));
    let ty = it.shop.aggregate_type(&members).filter(|&ty| it.shop.module().part_count(ty) < 10);
    let variable = it.shop.code.variable(class, ty.unwrap_or(members[0]), None);
    it.source(move |draft| draft.read(draft.place(variable)?));
    if is_written {
        it.effect(move |draft| draft.write_part(draft.place(variable)?));
    }
    Some(variable)
}

fn task_payload(it: &mut Outline) -> Option<()> {
    if it.chance(70) {
        it.interface.payload = shared_variable(it, StorageClass::TaskPayloadWorkgroupEXT, true);
    }
    Some(())
}

fn mesh_outputs(it: &mut Outline) -> Option<()> {
    if it.chance(50) {
        shared_variable(it, StorageClass::TaskPayloadWorkgroupEXT, false)?;
    }
    let code = &mut it.shop.code;
    let (count, triangle) =
        (code.constant(Numeric::UINT, NOMINAL_INVOCATIONS.into()), code.numeric_type(UVEC3));
    let triangles = code.array_type(triangle, NOMINAL_INVOCATIONS);
    let indices = code.variable(StorageClass::Output, triangles, None);
    code.decorate(indices, Decoration::BuiltIn, &[BuiltIn::PrimitiveTriangleIndicesEXT as u32]);
    it.opening(move |draft| {
        draft.statement_of(Op::SetMeshOutputsEXT, &[count, count])?;
        draft.write_whole(draft.place(indices)?.element(draft.module(), draft.anchor)?)
    });
    Some(())
}

fn ray_stage(it: &mut Outline) -> Option<()> {
    let model = it.interface.stage.model;
    let incoming = match model {
        AnyHitKHR | ClosestHitKHR | MissKHR => Some(StorageClass::IncomingRayPayloadKHR),
        CallableKHR => Some(StorageClass::IncomingCallableDataKHR),
        _ => None,
    };
    if let Some(class) = incoming {
        shared_variable(it, class, true)?;
    }
    if matches!(model, IntersectionKHR | AnyHitKHR | ClosestHitKHR) {
        shared_variable(it, StorageClass::HitAttributeKHR, model == IntersectionKHR)?;
    }
    if matches!(model, RayGenerationKHR | ClosestHitKHR | MissKHR) {
        trace_rays(it)?;
    }
    if model == IntersectionKHR {
        it.source(|draft| {
            let args = [draft.number(Numeric::FLOAT)?, draft.at_most(Numeric::UINT, 127)?];
            let ty = draft.host.numeric_type(Numeric::BOOL)?;
            Some(Value { id: draft.unlisted(Op::ReportIntersectionKHR, ty, &args), ty })
        });
    } else if model != AnyHitKHR && it.chance(50) {
        let data = shared_variable(it, StorageClass::CallableDataKHR, true)?;
        it.shop.code.decorate(data, Decoration::Location, &[1]);
        it.effect(move |draft| {
            let record = draft.at_most(Numeric::UINT, 1)?;
            draft.statement_of(Op::ExecuteCallableKHR, &[record, data])
        });
    }
    Some(())
}

fn trace_rays(it: &mut Outline) -> Option<()> {
    let payload = shared_variable(it, StorageClass::RayPayloadKHR, true)?;
    it.shop.code.decorate(payload, Decoration::Location, &[0]);
    let ty = it.shop.code.intern(Op::TypeAccelerationStructureKHR, 0, &[]);
    let scene = it.resource(StorageClass::UniformConstant, ty);
    it.effect(move |draft| {
        // The flags, the mask, the offset and stride of the records, and the index of the miss shader.
        let mut args = Vec::new();
        for most in [1, 255, 1, 1, 1] {
            args.push(draft.at_most(Numeric::UINT, most)?);
        }
        // The origin, the least distance, the direction and the greatest distance.
        for lanes in [3, 1, 3, 1] {
            args.push(draft.number(Numeric::FLOAT.with_lanes(lanes))?);
        }
        let scene = draft.unlisted(Op::Load, ty, &[scene]);
        draft.statement_of(Op::TraceRayKHR, &[&[scene], &args[..], &[payload]].concat())
    });
    Some(())
}
