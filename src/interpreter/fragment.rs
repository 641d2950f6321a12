//! Draws the scene's triangle with a fragment shader, quad by quad.

use rustc_hash::FxHashMap;
use spirv::{BuiltIn, ExecutionMode};

use super::invocation::Invocation;
use super::lower::lower;
use super::program::{IS_HELPER, Instruction, Pin};
use super::run::{Halt, Run};
use super::texels::encode_channel;
use crate::ir::{Module, Numeric};
use crate::scene::ports::Port;
use crate::scene::setup::{Draw, Resource, Scene};
use crate::semantics::{Cause, Precision, Real, Value};

/// The error of an interpolated value, as a share of its largest value at a vertex.
const INTERPOLATION_ERROR: f64 = 1e-5;
/// The offset of an interpolation may snap to this share of a pixel.
const OFFSET_SNAP: f64 = 1.0 / 16.0;

/// The outputs of the scene's vertex shader. The picture spans half of each edge from the first
/// vertex, and the triangle has no perspective.
#[derive(Default)]
pub(super) struct Triangle {
    vertices: Vec<FxHashMap<Port, Value>>,
    size: [f64; 2],
}

impl Triangle {
    fn new(draw: &Draw) -> Result<Self, Halt> {
        let bytes: Vec<u8> =
            draw.vertex_shader.iter().flat_map(|word| word.to_le_bytes()).collect();
        let (module, scene) = (Module::from_bytes(&bytes)?, Scene::default());
        let program = lower(&module, &module.entry_points()[0], &scene, false)?;
        let vertices = Run::new(&program, &scene, u32::MAX.into()).vertices(3)?;
        Ok(Self { vertices, size: draw.size.map(f64::from) })
    }

    /// The value of a float at each vertex.
    fn corners(&self, port: Port, precision: Precision) -> Option<[f64; 3]> {
        let at = |vertex: usize| Some(precision.decode(self.vertices[vertex].get(&port)?.bits));
        Some([at(0)?, at(1)?, at(2)?])
    }

    /// How much a value grows from one pixel to the next, along each axis.
    fn slopes(&self, [first, second, third]: [f64; 3]) -> [f64; 2] {
        [(second - first) / 2.0 / self.size[0], (third - first) / 2.0 / self.size[1]]
    }

    fn interpolate(&self, corners: [f64; 3], pixel: [u32; 2], precision: Precision) -> Value {
        let ([x, y], [across, down]) = (pixel.map(|it| f64::from(it) + 0.5), self.slopes(corners));
        let number = corners[0] + x * across + y * down;
        let largest = corners.iter().fold(0.0, |largest, corner| corner.abs().max(largest));
        Real::constant(number, precision)
            .with_plain(number)
            .widened(1.0, INTERPOLATION_ERROR * largest)
            .value()
    }
}

impl Run<'_> {
    pub fn draw(&mut self, draw: &Draw) -> Result<(), Halt> {
        self.triangle = Triangle::new(draw)?;
        let mut quad = self.invocations(4)?;
        self.order.subgroup_size = 4;
        let [width, height] = draw.size;
        let mut first_derivatives = None;
        for (left, top) in (0..height)
            .step_by(2)
            .flat_map(|top| (0..width).step_by(2).map(move |left| (left, top)))
        {
            for (lane, invocation) in (0..).zip(&mut quad) {
                let pixel = [left + lane % 2, top + lane / 2];
                invocation.restart(self.program, pixel[1] * (width + 1) + pixel[0]);
                invocation.pixel = pixel;
                let is_outside = pixel[0] == width || pixel[1] == height;
                invocation.values[IS_HELPER as usize] = Value::exact(is_outside.into());
                self.feed(invocation, |run, pin| run.fragment_input(pin, pixel, lane))?;
            }
            // No two invocations are ordered.
            self.order.begin_workgroup(0, 0);
            self.run_group(&mut quad)?;
            if let Err(halt) = self.check_derivatives(&quad, &mut first_derivatives) {
                self.defer(halt)?;
            }
            for invocation in quad.iter().filter(|it| it.pixel[0] < width && it.pixel[1] < height) {
                self.write_pixel(draw, invocation);
            }
        }
        Ok(())
    }

    fn fragment_input(&self, pin: Pin, pixel: [u32; 2], lane: u32) -> Option<Value> {
        let Pin { wire, vertex, .. } = pin;
        let (triangle, precision) = (&self.triangle, Precision::of(wire.numeric.width));
        let Port::BuiltIn { number, index } = wire.port else {
            let unfed = Value::undefined(Cause::UnsetMemory, None);
            let value = if wire.is_flat || vertex.is_some() || !wire.numeric.is_float() {
                let value = triangle.vertices.get(vertex.unwrap_or(0))?.get(&wire.port);
                value.map(|value| Value::exact(value.bits & wire.numeric.mask()))
            } else {
                triangle
                    .corners(wire.port, precision)
                    .map(|it| triangle.interpolate(it, pixel, precision))
            };
            return Some(value.unwrap_or(unfed));
        };
        let float = |number| Value::exact(precision.encode(number));
        Some(match BuiltIn::from_u32(number)? {
            BuiltIn::FragCoord if index < 2 => float(f64::from(pixel[index as usize]) + 0.5),
            BuiltIn::FragCoord => {
                let corners =
                    triangle.corners(Port::built_in(BuiltIn::Position, index), precision)?;
                triangle.interpolate(corners, pixel, precision)
            }
            BuiltIn::BaryCoordKHR | BuiltIn::BaryCoordNoPerspKHR => triangle.interpolate(
                [0, 1, 2].map(|corner| f64::from(corner == index)),
                pixel,
                precision,
            ),
            BuiltIn::FrontFacing | BuiltIn::SampleMask => Value::exact((index == 0).into()),
            BuiltIn::SamplePosition => float(0.5),
            BuiltIn::SampleId
            | BuiltIn::PrimitiveId
            | BuiltIn::Layer
            | BuiltIn::ViewportIndex
            | BuiltIn::ShadingRateKHR => Value::ZERO,
            // The scene draws no point, and its vertex shader sets no distance.
            BuiltIn::PointCoord | BuiltIn::ClipDistance | BuiltIn::CullDistance => {
                Value::undefined(Cause::UnsuppliedInput, None)
            }
            built_in => self.common_input(built_in, index, lane.into())?,
        })
    }

    /// The result already holds the value at the centre.
    pub fn interpolate_at_offset(&self, invocation: &mut Invocation, it: &Instruction) {
        let (pointer, offset) = (invocation.get(it.operand(0).slots.start), it.operand(1));
        let precision = Precision::of(it.result.numeric.width);
        let along = |axis: u32| {
            let value = invocation.get(offset.slots.start + axis % offset.slots.len);
            Real::new(value, Precision::of(offset.numeric.width))
                .converted(precision)
                .widened(0.0, OFFSET_SNAP)
        };
        let offsets = [along(0), along(1)];
        for (source, slot) in (pointer.bits..).zip(it.result.slots.range()) {
            let pin = self
                .program
                .inputs
                .iter()
                .find(|pin| u64::from(pin.slot) == source && !pin.wire.is_flat);
            if let Some(corners) =
                pin.and_then(|pin| self.triangle.corners(pin.wire.port, precision))
            {
                let centre = Real::new(invocation.values[slot], precision);
                let [across, down] = self.triangle.slopes(corners).map(|slope| centre.like(slope));
                invocation.values[slot] =
                    (centre + across * offsets[0] + down * offsets[1]).value();
            }
        }
    }

    /// Whether the depth that a shader gives is what every device stores.
    fn is_sure_depth(&self, depth: Value, pixel: [u32; 2]) -> bool {
        let has = |mode| self.program.module.has_mode(mode);
        let depth = Real::new(depth, Precision::SINGLE);
        let corners = self.triangle.corners(Port::built_in(BuiltIn::Position, 2), depth.precision);
        let own = self.triangle.interpolate(corners.unwrap_or_default(), pixel, depth.precision);
        let own = Real::new(own, depth.precision);
        let (is_less, is_greater) = (depth.high < own.low, depth.low > own.high);
        let breaks_promise = is_less && has(ExecutionMode::DepthGreater)
            || is_greater && has(ExecutionMode::DepthLess)
            || (is_less || is_greater) && has(ExecutionMode::DepthUnchanged);
        // Early tests write the triangle's own depth, and nothing clamps one to the viewport's range.
        !has(ExecutionMode::EarlyFragmentTests)
            && !breaks_promise
            && depth.low >= 0.0
            && depth.high <= 1.0
    }

    fn write_pixel(&mut self, draw: &Draw, invocation: &Invocation) {
        let program = self.program;
        let pin = |port| program.outputs.iter().find(|pin| pin.wire.port == port);
        let mut is_dropped = self.output(invocation, IS_HELPER);
        if let Some(mask) =
            pin(Port::built_in(BuiltIn::SampleMask, 0)).filter(|_| !invocation.is_helper())
        {
            let mask = invocation.get(mask.slot);
            is_dropped = Value::derived(is_dropped.bits | !mask.bits & 1, [is_dropped, mask]);
        }
        if is_dropped.exact_bits() == Some(1) {
            return;
        }
        let colours = draw.targets.iter().flat_map(|(&location, target)| {
            let written = (0..4).filter(move |component| target.channels >> component & 1 == 1);
            written.map(move |component| {
                (target.image, component, Port::Location { location, component })
            })
        });
        let depth = draw.depth.map(|image| (image, 0, Port::built_in(BuiltIn::FragDepth, 0)));
        for (image, channel, port) in colours.chain(depth) {
            let format = self.scene.images[image].format;
            let (mut value, numeric) = match pin(port) {
                Some(pin) => (self.output(invocation, pin.slot), pin.wire.numeric),
                None => (self.unwritten(invocation.number), Numeric::FLOAT),
            };
            if draw.depth == Some(image) && !self.is_sure_depth(value, invocation.pixel) {
                value = Value::derived(value.bits, [value, Value::open(0)]);
            }
            let value = encode_channel(format.number, value, numeric);
            let texel =
                invocation.pixel[1] as usize * draw.size[0] as usize + invocation.pixel[0] as usize;
            let offset = texel * format.texel_size() + channel as usize * format.number.size;
            let memory = &mut self.memories
                [super::memory::memory_of(self.scene, Resource::Image(image)) as usize];
            let bits = if is_dropped.bits == 1 {
                memory.load(offset, format.number).bits
            } else {
                value.bits
            };
            memory.store(
                offset,
                format.number,
                if is_dropped.is_exact() { value } else { Value { bits, ..is_dropped } },
            );
        }
    }
}
