//! Instructions on images. Every image of the scene has one level.

use spirv::ImageOperands;

use super::access::Cell;
use super::invocation::Invocation;
use super::memory::Grid;
use super::program::{Instruction, REGION, Typed, region_of};
use super::run::{Halt, Run};
use super::sampling::{self, Texel, dimensions};
use super::texels::{self, Stored};
use crate::ir::{Numeric, Op, opcodes};
use crate::scene::setup::Shape;
use crate::semantics::{Cause, Danger, Doubt, Lanes, Precision, Real, Value};

const SAMPLES: u64 = 4;
const COORDINATE: usize = 1;
/// A depth to compare, a component to gather, or a texel to write.
const THIRD: usize = 2;
/// The corners of a gather's footprint, in the order of its result.
const FOOTPRINT: [[f64; 2]; 4] = [[0.0, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 0.0]];

pub(super) fn is_implemented(op: Op) -> bool {
    opcodes::within(dense_form(op), Op::ImageSampleImplicitLod, Op::ImageWrite)
        || opcodes::within(op, Op::ImageQuerySizeLod, Op::ImageQuerySamples)
        || matches!(op, Op::ImageTexelPointer | Op::ImageSparseTexelsResident)
}

pub(super) fn is_sparse(op: Op) -> bool {
    dense_form(op) != op
}

pub(super) fn has_implicit_level(op: Op) -> bool {
    use Op::*;
    matches!(
        dense_form(op),
        ImageSampleImplicitLod
            | ImageSampleDrefImplicitLod
            | ImageSampleProjImplicitLod
            | ImageSampleProjDrefImplicitLod
            | ImageQueryLod
    )
}

/// For an instruction that reads or writes texels, the index of its mask of image operands.
pub(super) fn first_optional(op: Op) -> Option<usize> {
    let op = dense_form(op);
    let has_third = compares_depth(op) || matches!(op, Op::ImageGather | Op::ImageWrite);
    let has_operands = opcodes::within(op, Op::ImageSampleImplicitLod, Op::ImageWrite);
    has_operands.then_some(THIRD + usize::from(has_third))
}

fn dense_form(op: Op) -> Op {
    match op {
        Op::ImageSparseSampleImplicitLod => Op::ImageSampleImplicitLod,
        Op::ImageSparseSampleExplicitLod => Op::ImageSampleExplicitLod,
        Op::ImageSparseSampleDrefImplicitLod => Op::ImageSampleDrefImplicitLod,
        Op::ImageSparseSampleDrefExplicitLod => Op::ImageSampleDrefExplicitLod,
        Op::ImageSparseFetch => Op::ImageFetch,
        Op::ImageSparseGather => Op::ImageGather,
        Op::ImageSparseDrefGather => Op::ImageDrefGather,
        Op::ImageSparseRead => Op::ImageRead,
        op => op,
    }
}

fn compares_depth(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        ImageSampleDrefImplicitLod
            | ImageSampleDrefExplicitLod
            | ImageSampleProjDrefImplicitLod
            | ImageSampleProjDrefExplicitLod
            | ImageDrefGather
    )
}

/// One instruction's view of its image.
struct Access<'a> {
    invocation: &'a Invocation,
    it: &'a Instruction,
    op: Op,
    memory: usize,
    grid: Grid,
    /// The image operands that are given, and the index of the first.
    mask: ImageOperands,
    first_optional: usize,
}

impl Access<'_> {
    fn optional(&self, wanted: ImageOperands) -> Option<Typed> {
        let earlier = self.mask & ImageOperands::from_bits_truncate(wanted.bits() - 1);
        let skipped =
            earlier.bits().count_ones() + u32::from(earlier.contains(ImageOperands::GRAD));
        self.mask.contains(wanted).then(|| self.it.operand(self.first_optional + skipped as usize))
    }

    fn lane(&self, operand: Typed, lane: usize) -> Value {
        self.invocation.lanes(operand.slots).get(lane).copied().unwrap_or(Value::ZERO)
    }

    /// With its sign extended.
    fn integer(&self, operand: Typed, lane: usize) -> Value {
        let value = self.lane(operand, lane);
        Value { bits: operand.numeric.sign_extend(value.bits) as u64, ..value }
    }

    fn real(&self, operand: usize, lane: usize) -> Real {
        let operand = self.it.operand(operand);
        let real = Real::new(self.lane(operand, lane), Precision::of(operand.numeric.width));
        if operand.numeric.width == 32 { real } else { real.converted(Precision::SINGLE) }
    }

    /// A lane of the offset. For a gather with four offsets, of the one for a corner.
    fn offset(&self, corner: usize, axis: usize) -> Value {
        let one =
            self.optional(ImageOperands::CONST_OFFSET).or(self.optional(ImageOperands::OFFSET));
        match (one, self.optional(ImageOperands::CONST_OFFSETS)) {
            (Some(offset), _) => self.integer(offset, axis),
            (_, Some(four)) if axis < 2 => self.integer(four, 2 * corner + axis),
            _ => Value::ZERO,
        }
    }

    /// The texel at integer coordinates. One outside the image has no sure contents.
    fn addressed(&self) -> Texel {
        let count = if self.grid.shape == Shape::Cube { 2 } else { dimensions(self.grid.shape) };
        let given = |axis| {
            let (coordinate, offset) =
                (self.integer(self.it.operand(COORDINATE), axis), self.offset(0, axis));
            let origin = self.invocation.pixel.get(axis).filter(|_| self.grid.is_attachment);
            let bits = coordinate
                .bits
                .wrapping_add(offset.bits)
                .wrapping_add(origin.map_or(0, |&it| it.into()));
            Value::derived(bits, [coordinate, offset])
        };
        let has_third = count == 3 || self.grid.layers > 1;
        let row = if count > 1 { given(1) } else { Value::ZERO };
        [given(0), row, if has_third { given(count.min(2)) } else { Value::ZERO }]
    }

    /// Divides by the last coordinate, if the instruction is projective.
    fn projected(&self, real: Real) -> Real {
        match opcodes::within(
            self.op,
            Op::ImageSampleProjImplicitLod,
            Op::ImageSampleProjDrefExplicitLod,
        ) {
            true => real / self.real(COORDINATE, dimensions(self.grid.shape)),
            false => real,
        }
    }

    /// The texel that is sampled, or gathered for a corner.
    fn sampled(&self, corner: Option<usize>) -> Texel {
        let offsets = [0, 1, 2].map(|axis| self.offset(corner.unwrap_or(0), axis));
        let mut shift = offsets.map(|offset| offset.bits as i64 as f64);
        if let Some(corner) = corner {
            let has_own_offset = self.mask.contains(ImageOperands::CONST_OFFSETS);
            let place = if has_own_offset { [0.0; 2] } else { FOOTPRINT[corner] };
            (0..2).for_each(|axis| shift[axis] += place[axis] - 0.5);
        }
        let mut texel =
            sampling::nearest(self.grid, |lane| self.projected(self.real(COORDINATE, lane)), shift);
        texel[0] = Value::derived(texel[0].bits, offsets.into_iter().chain([texel[0]]));
        texel
    }

    /// Where a texel starts, if it is inside the image.
    fn offset_of(&self, [column, row, slice]: Texel) -> Option<usize> {
        let [width, height, depth] = self.grid.extent.map(u64::from);
        let is_inside = column.bits < width
            && row.bits < height
            && slice.bits < depth * u64::from(self.grid.layers);
        // All of a multisampled image has the colour of its first texel.
        let index = || {
            if self.grid.is_multisampled {
                0
            } else {
                (slice.bits * height + row.bits) * width + column.bits
            }
        };
        is_inside.then(|| index() as usize * self.grid.format.texel_size())
    }

    fn cells(&self, start: usize) -> impl Iterator<Item = Cell> + use<> {
        let (memory, number) = (self.memory, self.grid.format.number);
        (0..self.grid.format.channels).map(move |channel| Cell {
            memory,
            offset: start + channel * number.size,
            number,
        })
    }

    /// 1 if the reference is at most the stored depth.
    fn compared(&self, depth: Value) -> Value {
        let precision = Precision::of(self.it.result.numeric.width);
        // A device may first round the reference to the depth's 16 bits.
        let reference =
            self.projected(self.real(THIRD, 0)).clamped(0.0, 1.0).widened(0.0, 1.0 / 65535.0);
        let fails = Real::new(depth, Precision::SINGLE).is_less(reference);
        Value { bits: precision.encode(1.0 - fails.bits as f64), ..fails }
    }

    fn size(&self) -> Lanes {
        let Grid { extent, shape, layers, is_arrayed, .. } = self.grid;
        let (count, faces) = if shape == Shape::Cube { (2, 6) } else { (dimensions(shape), 1) };
        let sizes = extent[..count].iter().copied().chain(is_arrayed.then_some(layers / faces));
        let level = within(self.lane(self.it.operand(1), 0), 1);
        sizes.map(|size| Value::derived(size.into(), [level])).collect()
    }
}

/// A level or a sample that the image lacks gives no sure result.
fn within(index: Value, count: u64) -> Value {
    if index.bits < count { index } else { Value::derived(0, [index, Value::open(0)]) }
}

impl Run<'_> {
    pub fn image(&mut self, invocation: &mut Invocation, it: &Instruction) -> Result<(), Halt> {
        let result = match it.op() {
            // No image of the scene is sparse.
            Op::ImageSparseTexelsResident => Lanes::from_elem(Value::exact(1), 1),
            _ => {
                let access = self.access(invocation, it)?;
                self.charge(32);
                self.perform(&access)?
            }
        };
        invocation.set(it.result.slots, result);
        Ok(())
    }

    fn access<'a>(
        &mut self,
        invocation: &'a Invocation,
        it: &'a Instruction,
    ) -> Result<Access<'a>, Halt> {
        let op = dense_form(it.op());
        let mut handle = it.operand(0).slots.start;
        if op == Op::ImageTexelPointer {
            handle = self.index_bits(invocation, handle, invocation.values.len() as u64)? as u32;
        }
        let memory = (self.index_bits(invocation, handle, u64::MAX)? % REGION) as usize;
        let grid = self.memories.get(memory).and_then(|memory| memory.grid);
        let grid = grid.ok_or_else(|| self.unsupported(invocation, "it has no image"))?;
        let first_optional = first_optional(op).unwrap_or(THIRD + 1);
        let mask =
            ImageOperands::from_bits_truncate(self.program.module.arg(it.inst, first_optional));
        if mask.contains(ImageOperands::OFFSETS) {
            return Err(self.unsupported(invocation, "its Offsets operand is not implemented"));
        }
        Ok(Access { invocation, it, op, memory, grid, mask, first_optional })
    }

    fn perform(&mut self, access: &Access) -> Result<Lanes, Halt> {
        let Access { invocation, it, op, grid, .. } = *access;
        let one = |value| Lanes::from_elem(value, 1);
        let numeric = if compares_depth(op) { Numeric::FLOAT } else { it.result.numeric };
        Ok(match op {
            Op::ImageQuerySize | Op::ImageQuerySizeLod => access.size(),
            Op::ImageQueryLevels => one(Value::exact(1)),
            Op::ImageQuerySamples => one(Value::exact(SAMPLES)),
            // Vulkan lets the level of detail be a rough estimate.
            Op::ImageQueryLod => Lanes::from_elem(Value::open(0), 2),
            Op::ImageWrite | Op::ImageTexelPointer if grid.is_multisampled => {
                return Err(self.unsupported(
                    invocation,
                    "writing to a multisampled image is not implemented",
                ));
            }
            Op::ImageWrite => self.write_texel(access).map(|()| Lanes::new())?,
            Op::ImageTexelPointer => {
                let texel = access.addressed();
                let address = |offset| region_of(access.memory as u32) + offset as u64;
                one(match access.offset_of(texel) {
                    Some(offset) => Value::derived(address(offset), texel),
                    None => Value::open(address(0)),
                })
            }
            Op::ImageFetch | Op::ImageRead => {
                let index = |operand, count| {
                    access.optional(operand).map(|it| within(access.lane(it, 0), count))
                };
                let mut texel = access.addressed();
                let others = index(ImageOperands::LOD, 1)
                    .into_iter()
                    .chain(index(ImageOperands::SAMPLE, SAMPLES));
                texel[0] = Value::derived(texel[0].bits, others.chain([texel[0]]));
                self.read_texel(access, texel, numeric)?.into()
            }
            Op::ImageGather | Op::ImageDrefGather => {
                let component = access.lane(it.operand(THIRD), 0).bits.min(3) as usize;
                let corner = |corner| {
                    let colour = self.read_texel(access, access.sampled(Some(corner)), numeric)?;
                    Ok(if op == Op::ImageGather {
                        colour[component]
                    } else {
                        access.compared(colour[0])
                    })
                };
                (0..4).map(corner).collect::<Result<_, Halt>>()?
            }
            _ => {
                let colour = self.read_texel(access, access.sampled(None), numeric)?;
                if compares_depth(op) { one(access.compared(colour[0])) } else { colour.into() }
            }
        })
    }

    fn read_texel(
        &mut self,
        access: &Access,
        texel: Texel,
        numeric: Numeric,
    ) -> Result<[Value; 4], Halt> {
        let Some(start) = access.offset_of(texel) else {
            return Ok([Value::derived(0, texel.into_iter().chain([Value::open(0)])); 4]);
        };
        let mut choice = Value::derived(0, texel);
        let mut stored = Stored::new();
        for cell in access.cells(start) {
            if choice.is_exact() && !self.note_read(access.invocation, cell)? {
                choice = Value::open(0);
            }
            stored.push(self.memories[cell.memory].load(cell.offset, cell.number));
        }
        let colour = texels::decode(access.grid.format, &stored, numeric);
        Ok(if choice.doubt == Doubt::None {
            colour
        } else {
            colour.map(|it| Value { bits: it.bits, ..choice })
        })
    }

    /// A write outside the image has no effect.
    fn write_texel(&mut self, access: &Access) -> Result<(), Halt> {
        let Access { invocation, it, .. } = *access;
        let texel = access.addressed();
        let choice = Value::derived(0, texel);
        if !choice.is_exact() {
            let is_undefined = choice.origin().is_some();
            self.face(
                invocation,
                if is_undefined {
                    Danger::Certain(Cause::UndefinedIndex)
                } else {
                    Danger::Possible
                },
            )?;
        }
        let Some(start) = access.offset_of(texel) else { return Ok(()) };
        let given = it.operand(THIRD);
        let missing = Value::undefined(Cause::UnwrittenOutput, Some(it.inst));
        let colour = std::array::from_fn(|lane| {
            invocation.lanes(given.slots).get(lane).copied().unwrap_or(missing)
        });
        let stored = texels::encode(access.grid.format, &colour, given.numeric);
        access
            .cells(start)
            .zip(stored)
            .try_for_each(|(cell, value)| self.write(invocation, cell, value))
    }
}
