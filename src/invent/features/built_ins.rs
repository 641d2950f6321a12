//! The built-in variables of each stage.

use spirv::BuiltIn::{self, *};
use spirv::ExecutionMode;

use super::varyings::varying;
use crate::invent::interface::Outline;
use crate::invent::prelude::*;
use crate::invent::stages::Varyings;
use crate::ir::ExecutionModel::*;

#[derive(Clone, Copy)]
struct Row {
    built_ins: &'static [BuiltIn],
    class: StorageClass,
    number: Numeric,
    /// It is an array of so many numbers.
    length: Option<u32>,
    stages: &'static [ExecutionModel],
    capability: Capability,
    /// Whether the interpreter knows it exactly, and every driver agrees.
    is_exact: bool,
}

const fn input(
    built_ins: &'static [BuiltIn],
    (scalar, lanes): (Numeric, u32),
    stages: &'static [ExecutionModel],
) -> Row {
    let (class, number) = (StorageClass::Input, Numeric { lanes, ..scalar });
    Row {
        built_ins,
        class,
        number,
        length: None,
        stages,
        capability: Capability::Shader,
        is_exact: false,
    }
}

impl Row {
    const fn exact(self) -> Self {
        Self { is_exact: true, ..self }
    }

    const fn output(self) -> Self {
        Self { class: StorageClass::Output, ..self }
    }

    const fn times(self, length: u32) -> Self {
        Self { length: Some(length), ..self }
    }

    const fn with(self, capability: Capability) -> Self {
        Self { capability, ..self }
    }
}

const INT: (Numeric, u32) = (Numeric::INT, 1);
const UINT: (Numeric, u32) = (Numeric::UINT, 1);
const FLOAT: (Numeric, u32) = (Numeric::FLOAT, 1);
const WORKGROUPS: &[ExecutionModel] = &[GLCompute, TaskEXT, MeshEXT];
const TESSELLATION: &[ExecutionModel] = &[TessellationControl, TessellationEvaluation];
const HITS: &[ExecutionModel] = &[IntersectionKHR, AnyHitKHR, ClosestHitKHR];
const RAYS: &[ExecutionModel] = &[IntersectionKHR, AnyHitKHR, ClosestHitKHR, MissKHR];

#[rustfmt::skip]
const ROWS: &[Row] = &[
    input(&[NumWorkgroups, WorkgroupId, LocalInvocationId], (Numeric::UINT, 3), WORKGROUPS).exact(),
    input(&[LocalInvocationIndex], UINT, WORKGROUPS).exact(),
    input(&[InstanceIndex], INT, &[Vertex]).exact(),
    input(&[BaseVertex, BaseInstance, DrawIndex], INT, &[Vertex]).with(Capability::DrawParameters).exact(),
    input(&[ViewIndex], INT, &[Vertex, Geometry, Fragment]).with(Capability::MultiView),
    input(&[PatchVertices], INT, TESSELLATION),
    input(&[PrimitiveId], INT, &[TessellationControl]),
    input(&[TessCoord], (Numeric::FLOAT, 3), &[TessellationEvaluation]),
    input(&[TessLevelOuter], FLOAT, &[TessellationEvaluation]).times(4),
    input(&[TessLevelInner], FLOAT, &[TessellationEvaluation]).times(2),
    input(&[TessLevelOuter], FLOAT, &[TessellationControl]).times(4).output(),
    input(&[TessLevelInner], FLOAT, &[TessellationControl]).times(2).output(),
    input(&[InvocationId], INT, &[Geometry]),
    input(&[Layer, PrimitiveId], INT, &[Geometry]).output(),
    input(&[ViewportIndex], INT, &[Geometry]).with(Capability::MultiViewport).output(),
    input(&[FrontFacing], (Numeric::BOOL, 1), &[Fragment]).exact(),
    input(&[HelperInvocation], (Numeric::BOOL, 1), &[Fragment]),
    input(&[PointCoord], (Numeric::FLOAT, 2), &[Fragment]),
    input(&[SampleId], INT, &[Fragment]).with(Capability::SampleRateShading).exact(),
    input(&[SamplePosition], (Numeric::FLOAT, 2), &[Fragment]).with(Capability::SampleRateShading),
    input(&[SampleMask], INT, &[Fragment]).times(1).exact(),
    input(&[PrimitiveId, Layer], INT, &[Fragment]).with(Capability::Geometry),
    input(&[ClipDistance], FLOAT, &[Fragment]).times(2).with(Capability::ClipDistance),
    input(&[SampleMask], INT, &[Fragment]).times(1).output(),
    input(&[FragDepth], FLOAT, &[Fragment]).output(),
    input(&[LaunchSizeKHR], (Numeric::UINT, 3), &[RayGenerationKHR, MissKHR, ClosestHitKHR, CallableKHR]),
    input(&[WorldRayOriginKHR, WorldRayDirectionKHR], (Numeric::FLOAT, 3), RAYS),
    input(&[RayTminKHR, RayTmaxKHR], FLOAT, RAYS),
    input(&[IncomingRayFlagsKHR], UINT, RAYS),
    input(&[ObjectRayOriginKHR, ObjectRayDirectionKHR], (Numeric::FLOAT, 3), HITS),
    input(&[PrimitiveId, InstanceId, InstanceCustomIndexKHR, RayGeometryIndexKHR], INT, HITS),
    input(&[HitKindKHR], UINT, &[AnyHitKHR, ClosestHitKHR]),
];

pub(super) fn some(it: &mut Outline) -> Option<()> {
    let (stage, is_exact) = (it.interface.stage, it.is_exact);
    let rows =
        ROWS.iter().filter(|it| it.stages.contains(&stage.model) && (it.is_exact || !is_exact));
    let mut all =
        Vec::from_iter(rows.flat_map(|row| row.built_ins.iter().map(move |&it| (row, it))));
    it.shop.random.shuffle(&mut all);
    for &(row, built_in) in all.iter().take(it.shop.random.range(1..=3) as usize) {
        declare(it, row, built_in);
    }
    if matches!(stage.inputs, Varyings::PerVertex(_)) {
        per_vertex(it, StorageClass::Input);
    }
    if stage.outputs != Varyings::None {
        per_vertex(it, StorageClass::Output);
    }
    Some(())
}

fn declare(it: &mut Outline, row: &Row, built_in: BuiltIn) {
    it.shop.enable(&[row.capability]);
    let ty = it.shop.code.numeric_type(row.number);
    let ty = row.length.map_or(ty, |length| it.shop.code.array_type(ty, length));
    let variable = varying(it, row.class, ty, true);
    it.shop.code.decorate(variable, Decoration::BuiltIn, &[built_in as u32]);
    let is_fragment_input = row.stages.contains(&Fragment)
        && (it.interface.stage.model, row.class) == (Fragment, StorageClass::Input);
    match built_in {
        TessLevelOuter | TessLevelInner => it.shop.code.decorate(variable, Decoration::Patch, &[]),
        FragDepth => it.shop.modes.push((ExecutionMode::DepthReplacing, Vec::new())),
        _ if is_fragment_input && row.number.is_int() => {
            it.shop.code.decorate(variable, Decoration::Flat, &[]);
        }
        _ => {}
    }
}

/// GLSL's block `gl_PerVertex`, or the position by itself as in HLSL.
fn per_vertex(it: &mut Outline, class: StorageClass) {
    let [position, float] = [4, 1].map(|n| it.shop.code.numeric_type(Numeric::FLOAT.with_lanes(n)));
    if it.chance(35) {
        let variable = varying(it, class, position, false);
        return it.shop.code.decorate(variable, Decoration::BuiltIn, &[Position as u32]);
    }
    let mut members = vec![(Position, position)];
    if it.interface.stage.model == Vertex && it.chance(50) {
        members.push((PointSize, float));
    }
    for (built_in, capability) in
        [(ClipDistance, Capability::ClipDistance), (CullDistance, Capability::CullDistance)]
    {
        if it.chance(35) {
            it.shop.enable(&[capability]);
            members.push((built_in, it.shop.code.array_type(float, it.shop.random.range(1..=3))));
        }
    }
    let ty = it.shop.code.value(Op::TypeStruct, 0, &Ids::from_iter(members.iter().map(|it| it.1)));
    it.shop.code.decorate(ty, Decoration::Block, &[]);
    for (member, (built_in, _)) in (0..).zip(members) {
        it.shop.code.decorate_member(ty, member, Decoration::BuiltIn, &[built_in as u32]);
    }
    varying(it, class, ty, false);
}
