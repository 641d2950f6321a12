//! The vertex attributes that feed a vertex shader.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};

use super::Shader;
use crate::ir::{Op, StorageClass};
use crate::scene::attribute;
use crate::scene::format::{Format, FormatKind};
use crate::scene::number::Number;
use crate::scene::ports::Port;

#[derive(Clone, Copy)]
pub(in crate::vulkan) struct Attribute {
    pub location: u32,
    pub number: Number,
    /// Four 64-bit lanes reach into the next location.
    pub lanes: u32,
}

impl Attribute {
    /// The room for one in a vertex.
    pub const SIZE: usize = 32;
    /// With more, a vertex would be longer than every device allows.
    pub const MAX_COUNT: u32 = 64;

    pub fn format(self) -> Format {
        Format { kind: FormatKind::Plain, channels: self.lanes as usize, number: self.number }
    }

    fn write(self, vertex: u32, bytes: &mut [u8]) {
        let Self { location, number, lanes } = self;
        for lane in 0..lanes {
            let component = lane * (number.size as u32).div_ceil(4);
            let value = attribute(number, location + component / 4, component % 4, vertex);
            number.store(bytes, lane as usize * number.size, number.encode(value));
        }
    }

    /// Fills a vertex buffer with the values that the interpreter gives.
    pub fn fill(attributes: &[Self], vertex_count: u32, bytes: &mut [u8]) {
        let mut rooms = bytes.chunks_mut(Self::SIZE);
        for vertex in 0..vertex_count {
            for (attribute, room) in attributes.iter().zip(&mut rooms) {
                attribute.write(vertex, room);
            }
        }
    }
}

pub(super) fn of(shader: &Shader) -> Result<Vec<Attribute>> {
    let module = shader.module;
    let mut attributes = BTreeMap::new();
    for input in shader.links(StorageClass::Input) {
        let element = module.without_arrays(input.ty);
        let is_matrix = module.op_of(element) == Op::TypeMatrix;
        let vector = if is_matrix { module.arg_of(element, 0) } else { element };
        let declared_lanes = module.numeric(vector).map_or(1, |numeric| numeric.lanes.max(1));
        for wire in shader.wires(input)?.into_iter().step_by(declared_lanes as usize) {
            let Port::Location { location, .. } = wire.port else { continue };
            let number = Number::of(wire.numeric).context("an input is not a number")?;
            let lanes = if number.size == 8 && declared_lanes <= 2 { 2 } else { 4 };
            attributes.insert(location, Attribute { location, number, lanes });
        }
    }
    Ok(attributes.into_values().collect())
}
