//! The inputs and outputs that a stage has at locations.

use spirv::GlslStd450Op;

use crate::invent::draft::{Draft, Value};
use crate::invent::interface::Outline;
use crate::invent::places::Place;
use crate::invent::prelude::*;
use crate::invent::stages::Varyings;
use crate::ir::ExecutionModel::{Fragment, MeshEXT, TessellationControl, TessellationEvaluation};
use crate::ir::StorageClass::{Input, Output};
use crate::semantics::Operation;

/// Every device has so many locations on each side of a stage.
const LOCATIONS: u32 = 16;

/// The sides on which the stage can have a variable. Vertex attributes cannot have every type.
fn sides(it: &Outline, is_attribute: bool) -> Vec<StorageClass> {
    let stage = it.interface.stage;
    let has_inputs =
        stage.inputs != Varyings::None && (is_attribute || stage.model != ExecutionModel::Vertex);
    let sides = [(Input, has_inputs), (Output, stage.outputs != Varyings::None)];
    sides.into_iter().filter(|&(_, has)| has).map(|(class, _)| class).collect()
}

fn some_number(it: &mut Outline) -> Option<Numeric> {
    let scalar =
        it.shop.random.pick(&[Numeric::FLOAT, Numeric::FLOAT, Numeric::INT, Numeric::UINT])?;
    Some(scalar.with_lanes(it.shop.random.range(1..=4)))
}

/// The first of so many free locations, if there is room.
fn take_locations(it: &mut Outline, class: StorageClass, count: u32) -> Option<u32> {
    let gap = u32::from(it.chance(15));
    let next = &mut it.locations[usize::from(class == Output)];
    require!(*next + gap + count <= LOCATIONS);
    *next += gap + count;
    Some(*next - count)
}

/// Declares a variable, in an array where the stage has one for each vertex, with the code that uses it.
pub(super) fn varying(it: &mut Outline, class: StorageClass, ty: Id, is_single: bool) -> Id {
    let stage = it.interface.stage;
    let vertices = match if class == Input { stage.inputs } else { stage.outputs } {
        Varyings::PerVertex(count) if !is_single => Some(count),
        _ => None,
    };
    let whole = vertices.map_or(ty, |count| it.shop.code.array_type(ty, count));
    let variable = it.shop.code.variable(class, whole, None);
    let position = it.interface.position;
    let place = move |draft: &mut Draft| -> Option<Place> {
        let vertex = match vertices {
            None => return draft.place(variable),
            Some(_) if class == Input => draft.index_below(3, false)?,
            Some(_) if stage.model == MeshEXT => draft.anchor,
            // A control shader may write only its own vertex, and must be seen to.
            Some(_) => draft.load_from(&draft.place(position)?)?.id,
        };
        draft.place(variable)?.element(draft.module(), vertex)
    };
    if class == Input {
        it.source(move |draft| place(draft).and_then(|place| draft.read(place)));
        return variable;
    }
    // An output that is left unwritten is undefined.
    it.opening(move |draft| {
        let place = place(draft)?;
        if !draft.module().is_block_struct(place.ty) {
            return draft.write_whole(place);
        }
        (0..draft.module().member_count(place.ty)?).try_for_each(|member| {
            draft.member(place.clone(), member).and_then(|member| draft.write_whole(member))
        })
    });
    it.effect(move |draft| place(draft).and_then(|place| draft.write_part(place)));
    variable
}

/// Integers cannot be interpolated.
fn located(it: &mut Outline, class: StorageClass, ty: Id, location: u32, is_flat: bool) -> Id {
    let model = it.interface.stage.model;
    let can_be_patch = matches!((model, class), (TessellationControl, Output))
        || matches!((model, class), (TessellationEvaluation, Input));
    let is_patch = can_be_patch && !it.shop.module().is_block_struct(ty) && it.chance(30);
    let variable = varying(it, class, ty, is_patch);
    it.shop.code.decorate(variable, Decoration::Location, &[location]);
    if is_patch {
        it.shop.code.decorate(variable, Decoration::Patch, &[]);
    }
    if is_flat && model == Fragment {
        it.shop.code.decorate(variable, Decoration::Flat, &[]);
    }
    variable
}

pub(super) fn block(it: &mut Outline) -> Option<()> {
    for class in sides(it, false) {
        let count = it.shop.random.range(1..=3);
        let numbers: Vec<Numeric> = (0..count).map(|_| some_number(it)).collect::<Option<_>>()?;
        let members =
            Ids::from_iter(numbers.iter().map(|&number| it.shop.code.numeric_type(number)));
        let Some(location) = take_locations(it, class, count) else { continue };
        let ty = it.shop.code.value(Op::TypeStruct, 0, &members);
        let has_integers = numbers.iter().any(|number| number.is_int());
        if it.chance(25) {
            located(it, class, ty, location, has_integers);
            continue;
        }
        it.shop.code.decorate(ty, Decoration::Block, &[]);
        if it.chance(50) {
            located(it, class, ty, location, has_integers);
            continue;
        }
        for (member, offset) in (0..).zip(it.shop.random.permutation(count as usize)) {
            it.shop.code.decorate_member(ty, member, Decoration::Location, &[location + offset]);
            if numbers[member as usize].is_int() && it.interface.stage.model == Fragment {
                it.shop.code.decorate_member(ty, member, Decoration::Flat, &[]);
            }
        }
        varying(it, class, ty, false);
    }
    Some(())
}

pub(super) fn array(it: &mut Outline) -> Option<()> {
    for class in sides(it, true) {
        let (number, length) = (some_number(it)?, it.shop.random.range(1..=4));
        let Some(location) = take_locations(it, class, length) else { continue };
        let element = it.shop.code.numeric_type(number);
        let ty = it.shop.code.array_type(element, length);
        located(it, class, ty, location, number.is_int());
    }
    Some(())
}

pub(super) fn matrix(it: &mut Outline) -> Option<()> {
    for class in sides(it, true) {
        let [rows, columns] = [(); 2].map(|()| it.shop.random.range(2..=4));
        let Some(location) = take_locations(it, class, columns) else { continue };
        let column = it.shop.code.numeric_type(Numeric::FLOAT.with_lanes(rows));
        let ty = it.shop.matrix_type(column, columns)?;
        located(it, class, ty, location, false);
    }
    Some(())
}

/// Two variables share a location.
pub(super) fn components(it: &mut Outline) -> Option<()> {
    for class in sides(it, true) {
        let (number, split) = (some_number(it)?, it.shop.random.range(1..=3));
        let Some(location) = take_locations(it, class, 1) else { continue };
        for (component, room) in [(0, split), (split, 4 - split)] {
            let ty = it.shop.code.numeric_type(number.with_lanes(number.lanes.min(room)));
            let variable = varying(it, class, ty, false);
            it.shop.code.decorate(variable, Decoration::Location, &[location]);
            it.shop.code.decorate(variable, Decoration::Component, &[component]);
            if number.is_int() && it.interface.stage.model == Fragment {
                it.shop.code.decorate(variable, Decoration::Flat, &[]);
            }
        }
    }
    Some(())
}

pub(super) fn interpolated(it: &mut Outline) -> Option<()> {
    use Decoration::{Centroid, Flat, NoPerspective, Sample};
    const MODES: [&[Decoration]; 6] = [
        &[Flat],
        &[NoPerspective],
        &[Centroid],
        &[Sample],
        &[NoPerspective, Centroid],
        &[NoPerspective, Sample],
    ];
    for class in sides(it, false) {
        let ty = it.shop.code.numeric_type(Numeric::FLOAT.with_lanes(it.shop.random.range(1..=4)));
        let Some(location) = take_locations(it, class, 1) else { continue };
        let variable = varying(it, class, ty, false);
        it.shop.code.decorate(variable, Decoration::Location, &[location]);
        for &mode in it.shop.random.pick(&MODES)? {
            it.shop.enable(if mode == Sample { &[Capability::SampleRateShading] } else { &[] });
            it.shop.code.decorate(variable, mode, &[]);
        }
        if it.interface.stage.model == Fragment && !it.is_exact {
            it.shop.enable(&[Capability::InterpolationFunction]);
            it.source(move |draft| interpolate_anew(draft, Value { id: variable, ty }));
        }
    }
    Some(())
}

/// `input` is the variable, with the type that it holds.
fn interpolate_anew(draft: &mut Draft, input: Value) -> Option<Value> {
    let (op, place) = match draft.host.random().below(3) {
        0 => (GlslStd450Op::InterpolateAtCentroid, None),
        1 => (GlslStd450Op::InterpolateAtSample, draft.host.number(Numeric::INT, 0)),
        _ => {
            (GlslStd450Op::InterpolateAtOffset, draft.host.number(Numeric::FLOAT.with_lanes(2), 0))
        }
    };
    let args = Ids::from_iter([input.id].into_iter().chain(place));
    draft.apply(Operation::Glsl(op), input.ty, &args)
}
