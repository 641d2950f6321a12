//! Which texel a sampler picks. The scene's samplers take the nearest, and repeat.

use super::memory::Grid;
use crate::scene::setup::Shape;
use crate::semantics::{Real, Value};

/// A device may keep only four bits of a coordinate's place inside a texel.
const SNAP: f64 = 1.0 / 16.0;

/// The column, the row, and the slice or layer of a texel. Each is as sure as the choice of it.
pub(super) type Texel = [Value; 3];

/// The coordinates that come before an array's layer.
pub(super) fn dimensions(shape: Shape) -> usize {
    match shape {
        Shape::Line => 1,
        Shape::Plane => 2,
        Shape::Volume | Shape::Cube => 3,
    }
}

/// `shift` is added to the coordinates, in texels.
pub(super) fn nearest(grid: Grid, coordinate: impl Fn(usize) -> Real, shift: [f64; 3]) -> Texel {
    let count = dimensions(grid.shape);
    let faces = if grid.shape == Shape::Cube { 6 } else { 1 };
    let layer = match grid.is_arrayed {
        true => index(coordinate(count).round().clamped(0.0, f64::from(grid.layers / faces - 1))),
        false => Value::ZERO,
    };
    if grid.shape == Shape::Cube {
        let (face, across) = cube_face([0, 1, 2].map(&coordinate));
        let size = f64::from(grid.extent[0]);
        let [column, row] = [0, 1].map(|axis| {
            let whole = snapped(across[axis], size, shift[axis]);
            // A shifted footprint would go on into the next face.
            let leaves_face = shift != [0.0; 3] && (whole.low < 0.0 || whole.high >= size);
            index(if leaves_face { whole.opened() } else { whole }.clamped(0.0, size - 1.0))
        });
        return [column, row, Value::derived(layer.bits * 6 + face.bits, [layer, face])];
    }
    let along = |axis: usize| {
        let size = f64::from(grid.extent[axis]);
        let whole = snapped(coordinate(axis), size, shift[axis]);
        Value { bits: whole.plain.rem_euclid(size) as u64, ..index(whole) }
    };
    match grid.shape {
        Shape::Line => [along(0), Value::ZERO, layer],
        Shape::Volume => [0, 1, 2].map(along),
        _ => [along(0), along(1), layer],
    }
}

fn snapped(coordinate: Real, size: f64, shift: f64) -> Real {
    (coordinate * coordinate.like(size) + coordinate.like(shift)).widened(0.0, SNAP).floor()
}

fn index(whole: Real) -> Value {
    let bits = whole.plain as u64;
    if whole.is_point() {
        Value::exact(bits)
    } else {
        Value::derived(bits, [whole.opened().value()])
    }
}

/// The face that a direction points at, and the coordinates on it from 0 to 1.
fn cube_face(direction: [Real; 3]) -> (Value, [Real; 2]) {
    let [x, y, z] = direction;
    let sizes = direction.map(Real::abs);
    let axis = (0..3).max_by(|&a, &b| sizes[a].plain.total_cmp(&sizes[b].plain)).unwrap_or(2);
    let is_negative = direction[axis].plain < 0.0;
    let across = match (axis, is_negative) {
        (0, false) => [-z, -y],
        (0, true) => [z, -y],
        (1, false) => [x, z],
        (1, true) => [x, -z],
        (_, false) => [x, -y],
        (_, true) => [-x, -y],
    };
    // Near an edge, a device with less precision may take the other face.
    let is_clear = (0..3)
        .all(|other| other == axis || sizes[other].high < sizes[axis].low * (1.0 - SNAP / 4.0));
    let face = 2 * axis as u64 + u64::from(is_negative);
    let face = if is_clear { Value::exact(face) } else { Value::open(face) };
    (face, across.map(|it| it.like(0.5) * (it / sizes[axis]) + it.like(0.5)))
}
