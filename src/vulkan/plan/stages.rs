//! The partners of a graphics shader: those that feed it, and those that use what it writes.

use anyhow::{Context as _, Result, bail};
use spirv::{BuiltIn, ExecutionMode as Mode};

use super::partner::{Partner, Place};
use super::shader::{Link, Shader};
use super::{Plan, Topology};
use crate::ir::ExecutionModel::*;
use crate::ir::StorageClass::{Input, Output, TaskPayloadWorkgroupEXT as TaskPayload};
use crate::ir::{Decoration, ExecutionModel, Id, Module, Numeric, Op};
use crate::scene::format::Format;
use crate::scene::ports::Port;

const VEC4: Numeric = Numeric { lanes: 4, ..Numeric::FLOAT };
/// The built-ins that one stage writes for the next.
const PASSED_ON: [BuiltIn; 4] =
    [BuiltIn::Position, BuiltIn::PointSize, BuiltIn::ClipDistance, BuiltIn::CullDistance];

impl Plan {
    pub(super) fn add_graphics_partners(&mut self, tested: &Shader) -> Result<()> {
        let (inputs, outputs) = (passed_on(tested, Input)?, passed_on(tested, Output)?);
        let patch_size = tested.mode_value(Mode::OutputVertices).unwrap_or(3);
        let is_per_primitive =
            |&link: &Link| tested.is_decorated(link, Decoration::PerPrimitiveEXT);
        self.partners = match tested.stage {
            GLCompute => return Ok(()),
            Fragment if inputs.iter().any(is_per_primitive) => vec![mesh(tested, None, &inputs)?],
            Fragment => vec![vertex(tested, &inputs)?],
            Vertex => vec![fragment(tested, &outputs)?],
            TessellationControl => vec![
                vertex(tested, &inputs)?,
                evaluation(tested, &outputs, patch_size)?,
                fragment(tested, &[])?,
            ],
            TessellationEvaluation => vec![
                vertex(tested, &[])?,
                control(tested, &inputs, patch_size)?,
                fragment(tested, &outputs)?,
            ],
            Geometry => vec![vertex(tested, &inputs)?, fragment(tested, &outputs)?],
            TaskEXT => {
                let emitted =
                    tested.links(TaskPayload).into_iter().find(|&it| is_emitted(tested, it));
                vec![mesh(tested, emitted, &[])?, fragment(tested, &[])?]
            }
            MeshEXT => {
                let task = tested.links(TaskPayload).first().map(|&payload| task(tested, payload));
                task.into_iter().chain([fragment(tested, &outputs)]).collect::<Result<_>>()?
            }
            stage => bail!("no pipeline can be made for the stage {stage:?}"),
        };
        self.topology = match tested.stage {
            TessellationControl | TessellationEvaluation => Topology::Patches(patch_size),
            Geometry => input_topology(tested).context("it names no input primitive")?,
            _ => Topology::Triangles,
        };
        if tested.stage != Fragment {
            self.interface.targets.insert(0, (Format::COLOUR, 0xf));
        }
        Ok(())
    }
}

/// The variables that another shader writes or reads, and not the fixed stages.
fn passed_on(tested: &Shader, class: crate::ir::StorageClass) -> Result<Vec<Link>> {
    let mut links = Vec::new();
    for link in tested.links(class) {
        let is_passed_on = tested.wires(link)?.first().is_some_and(|wire| match wire.port {
            Port::Location { .. } => true,
            Port::BuiltIn { number, .. } => PASSED_ON.iter().any(|&it| it as u32 == number),
        });
        links.extend(is_passed_on.then_some(link));
    }
    Ok(links)
}

/// A task shader may declare a payload and not hand it on.
fn is_emitted(task: &Shader, payload: Link) -> bool {
    task.module.uses(payload.variable).any(|used| task.module.op(used.inst) == Op::EmitMeshTasksEXT)
}

fn input_topology(geometry: &Shader) -> Option<Topology> {
    let choices = [
        (Mode::InputPoints, Topology::Points),
        (Mode::InputLines, Topology::Lines),
        (Mode::InputLinesAdjacency, Topology::LinesWithAdjacency),
        (Mode::Triangles, Topology::Triangles),
        (Mode::InputTrianglesAdjacency, Topology::TrianglesWithAdjacency),
    ];
    choices.into_iter().find_map(|(mode, topology)| geometry.mode(mode).map(|_| topology))
}

fn has_position(tested: &Shader, links: &[Link]) -> bool {
    let mut wires = links.iter().flat_map(|&link| tested.wires(link)).flatten();
    wires.any(|wire| wire.port == Port::built_in(BuiltIn::Position, 0))
}

/// With `vertices`, the variable is an array.
fn position(partner: &mut Partner, vertices: Option<u32>) -> Id {
    let ty = partner.code.numeric_type(VEC4);
    let ty = vertices.map_or(ty, |count| partner.code.array_type(ty, count));
    partner.built_in(Output, ty, BuiltIn::Position)
}

fn vertex(tested: &Shader, fed: &[Link]) -> Result<Module> {
    let mut partner = Partner::new(tested, Vertex);
    for &link in fed {
        let output = partner.mirror(link, Output, None)?;
        partner.write(output);
    }
    if !has_position(tested, fed) {
        let position = position(&mut partner, None);
        partner.write(position);
    }
    Ok(partner.finish())
}

fn fragment(tested: &Shader, used: &[Link]) -> Result<Module> {
    let mut partner = Partner::new(tested, Fragment);
    partner.mode(Mode::OriginUpperLeft, &[]);
    for &link in used.iter().filter(|&&link| !tested.is_decorated(link, Decoration::BuiltIn)) {
        let input = partner.mirror(link, Input, None)?;
        if tested.wires(link)?.iter().any(|wire| wire.numeric.is_int() || wire.numeric.width > 32) {
            partner.code.decorate(input, Decoration::Flat, &[]);
        }
        partner.read(input);
    }
    let ty = partner.code.numeric_type(VEC4);
    let colour = partner.variable(Output, ty);
    partner.code.decorate(colour, Decoration::Location, &[0]);
    partner.write(colour);
    Ok(partner.finish())
}

/// Either tessellation stage may set these modes, and one of them must.
fn tessellation<'a>(tested: &'a Shader, stage: ExecutionModel, patch_size: u32) -> Partner<'a> {
    let mut partner = Partner::new(tested, stage);
    partner.mode(Mode::OutputVertices, &[patch_size]);
    let choices: [&[Mode]; 3] = [
        &[Mode::Triangles, Mode::Quads, Mode::Isolines],
        &[Mode::SpacingEqual, Mode::SpacingFractionalEven, Mode::SpacingFractionalOdd],
        &[Mode::VertexOrderCw, Mode::VertexOrderCcw],
    ];
    for modes in choices {
        let chosen = modes.iter().find(|&&mode| tested.mode(mode).is_some());
        partner.mode(*chosen.unwrap_or(&modes[0]), &[]);
    }
    partner
}

fn control(tested: &Shader, fed: &[Link], patch_size: u32) -> Result<Module> {
    let mut partner = tessellation(tested, TessellationControl, patch_size);
    for &link in fed {
        let vertices = (!tested.is_decorated(link, Decoration::Patch)).then_some(patch_size);
        let variable = partner.mirror(link, Output, vertices)?;
        partner.write(Place { variable, vertex: vertices.map(|_| partner.invocation) });
    }
    let float = partner.code.numeric_type(Numeric::FLOAT);
    for (levels, count) in [(BuiltIn::TessLevelOuter, 4), (BuiltIn::TessLevelInner, 2)] {
        let ty = partner.code.array_type(float, count);
        let levels = partner.built_in(Output, ty, levels);
        partner.code.decorate(levels, Decoration::Patch, &[]);
        partner.write(levels);
    }
    Ok(partner.finish())
}

fn evaluation(tested: &Shader, used: &[Link], patch_size: u32) -> Result<Module> {
    let mut partner = tessellation(tested, TessellationEvaluation, patch_size);
    let any_vertex = partner.unknown(Numeric::UINT);
    for &link in used {
        let vertices = (!tested.is_decorated(link, Decoration::Patch)).then_some(patch_size);
        let variable = partner.mirror(link, Input, vertices)?;
        partner.read(Place { variable, vertex: vertices.map(|_| any_vertex) });
    }
    let position = position(&mut partner, None);
    partner.write(position);
    Ok(partner.finish())
}

fn task(tested: &Shader, payload: Link) -> Result<Module> {
    let mut partner = Partner::new(tested, TaskEXT);
    partner.mode(Mode::LocalSize, &[1, 1, 1]);
    let payload = partner.mirror(payload, TaskPayload, None)?;
    partner.write(payload);
    let one = partner.uint(1);
    partner.code.emit(Op::EmitMeshTasksEXT, &[one, one, one, payload]);
    Ok(partner.code.finish())
}

/// It emits one triangle.
fn mesh(tested: &Shader, payload: Option<Link>, fed: &[Link]) -> Result<Module> {
    let mut partner = Partner::new(tested, MeshEXT);
    partner.mode(Mode::LocalSize, &[1, 1, 1]);
    partner.mode(Mode::OutputVertices, &[3]);
    partner.mode(Mode::OutputPrimitivesEXT, &[1]);
    partner.mode(Mode::OutputTrianglesEXT, &[]);
    if let Some(payload) = payload {
        let payload = partner.mirror(payload, TaskPayload, None)?;
        partner.read(payload);
    }
    let counts = [partner.uint(3), partner.uint(1)];
    partner.code.emit(Op::SetMeshOutputsEXT, &counts);

    let corners = partner.code.numeric_type(Numeric::UINT.with_lanes(3));
    let triangles = partner.code.array_type(corners, 1);
    let triangles = partner.built_in(Output, triangles, BuiltIn::PrimitiveTriangleIndicesEXT);
    let mut outputs = vec![(triangles, 1), (position(&mut partner, Some(3)), 3)];
    for &link in fed {
        let count = if tested.is_decorated(link, Decoration::PerPrimitiveEXT) { 1 } else { 3 };
        outputs.push((partner.mirror(link, Output, Some(count))?, count));
    }
    for (variable, count) in outputs {
        for index in 0..count {
            let vertex = Some(partner.uint(index));
            partner.write(Place { variable, vertex });
        }
    }
    Ok(partner.finish())
}
