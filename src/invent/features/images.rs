//! Textures, storage images and texel buffers.

use spirv::{Dim, ImageFormat, ImageOperands, Scope};

use super::descriptors::{Array, Descriptor, Indexing};
use crate::invent::draft::{Draft, Value};
use crate::invent::interface::Outline;
use crate::invent::prelude::*;
use crate::ir::Capability::*;
use crate::semantics::Precision;

/// The scene's images have at least so many texels along each axis, and so many layers.
const EXTENT: u32 = 8;
const LAYERS: u32 = 4;
const SAMPLED: Indexing = [SampledImageArrayDynamicIndexing, SampledImageArrayNonUniformIndexing];

#[derive(Clone, Copy)]
struct Shape {
    dim: Dim,
    axes: u32,
    is_arrayed: bool,
    is_multisampled: bool,
    /// What a texture of this shape needs, and what a storage image does.
    capabilities: [Capability; 2],
}

const PLANE: Shape = Shape {
    dim: Dim::Dim2D,
    axes: 2,
    is_arrayed: false,
    is_multisampled: false,
    capabilities: [Shader; 2],
};
const LINE: Shape = Shape { dim: Dim::Dim1D, axes: 1, capabilities: [Sampled1D, Image1D], ..PLANE };
const CUBE: Shape = Shape { dim: Dim::DimCube, axes: 3, ..PLANE };
const BUFFER: Shape =
    Shape { dim: Dim::DimBuffer, capabilities: [SampledBuffer, ImageBuffer], ..LINE };
/// The multisampled ones come last, as few devices have such storage images.
const SHAPES: [Shape; 10] = [
    PLANE,
    PLANE,
    Shape { is_arrayed: true, ..PLANE },
    LINE,
    Shape { is_arrayed: true, ..LINE },
    Shape { dim: Dim::Dim3D, axes: 3, ..PLANE },
    CUBE,
    Shape { is_arrayed: true, capabilities: [SampledCubeArray, ImageCubeArray], ..CUBE },
    Shape { is_multisampled: true, ..PLANE },
    Shape { is_multisampled: true, is_arrayed: true, ..PLANE },
];

/// The formats of storage images, and whether each holds every value that a program stores.
const FORMATS: [(ImageFormat, Numeric, bool); 9] = [
    (ImageFormat::R32ui, Numeric::UINT, true),
    (ImageFormat::R32i, Numeric::INT, true),
    (ImageFormat::R32f, Numeric::FLOAT, true),
    (ImageFormat::Rgba32ui, Numeric::UINT, true),
    (ImageFormat::Rgba32i, Numeric::INT, true),
    (ImageFormat::Rgba32f, Numeric::FLOAT, true),
    (ImageFormat::Rgba16f, Numeric::FLOAT, true),
    (ImageFormat::Rgba8ui, Numeric::UINT, false),
    (ImageFormat::Rgba16i, Numeric::INT, false),
];

#[derive(Clone, Copy)]
struct Texture {
    shape: Shape,
    number: Numeric,
    /// Its texels are compared with a reference, and never read.
    is_depth: bool,
    image_type: Id,
    image: Descriptor,
    /// Without one, the image's descriptor holds a sampler too.
    sampler: Option<Descriptor>,
}

/// A way to read a texture, and whether it suits one.
type Lookup = (Op, fn(&Texture) -> bool);

const CAN_SAMPLE: fn(&Texture) -> bool = |it| !it.shape.is_multisampled && !it.is_depth;
const CAN_GATHER: fn(&Texture) -> bool = |it| matches!(it.shape.dim, Dim::Dim2D | Dim::DimCube);
const CAN_PROJECT: fn(&Texture) -> bool = |it| !it.shape.is_arrayed && it.shape.dim != Dim::DimCube;
const LOOKUPS: [Lookup; 14] = [
    (Op::ImageFetch, |it| it.shape.dim != Dim::DimCube && !it.is_depth),
    (Op::ImageFetch, |it| it.shape.dim != Dim::DimCube && !it.is_depth),
    (Op::ImageSampleExplicitLod, CAN_SAMPLE),
    (Op::ImageSampleImplicitLod, CAN_SAMPLE),
    (Op::ImageSampleProjExplicitLod, |it| CAN_SAMPLE(it) && CAN_PROJECT(it)),
    (Op::ImageSampleProjImplicitLod, |it| CAN_SAMPLE(it) && CAN_PROJECT(it)),
    (Op::ImageGather, |it| CAN_SAMPLE(it) && CAN_GATHER(it)),
    (Op::ImageSampleDrefExplicitLod, |it| it.is_depth),
    (Op::ImageSampleDrefImplicitLod, |it| it.is_depth),
    (Op::ImageDrefGather, |it| it.is_depth && CAN_GATHER(it)),
    (Op::ImageQuerySizeLod, |it| !it.shape.is_multisampled),
    (Op::ImageQueryLevels, |it| !it.shape.is_multisampled),
    (Op::ImageQuerySize, |it| it.shape.is_multisampled),
    (Op::ImageQuerySamples, |it| it.shape.is_multisampled),
];

pub(super) fn combined(it: &mut Outline) -> Option<()> {
    texture(it, Array::None, true)
}

pub(super) fn separate(it: &mut Outline) -> Option<()> {
    texture(it, Array::None, false)
}

pub(super) fn storage(it: &mut Outline) -> Option<()> {
    storage_image(it, Array::None, false)
}

pub(super) fn texel_buffer(it: &mut Outline) -> Option<()> {
    texels(it, Array::None)
}

fn image_type(
    it: &mut Outline,
    (shape, number): (Shape, Numeric),
    is_depth: bool,
    storage_format: Option<ImageFormat>,
) -> Id {
    let is_storage = storage_format.is_some();
    it.shop.enable(&[shape.capabilities[usize::from(is_storage)]]);
    let args = [
        it.shop.code.numeric_type(number),
        shape.dim as u32,
        is_depth.into(),
        shape.is_arrayed.into(),
        shape.is_multisampled.into(),
        1 + u32::from(is_storage),
        storage_format.unwrap_or(ImageFormat::Unknown) as u32,
    ];
    it.shop.code.intern(Op::TypeImage, 0, &args)
}

pub(super) fn texture(it: &mut Outline, array: Array, is_combined: bool) -> Option<()> {
    let shape = it.shop.random.pick(&SHAPES)?;
    let number =
        it.shop.random.pick(&[Numeric::FLOAT, Numeric::FLOAT, Numeric::INT, Numeric::UINT])?;
    let can_be_depth = number.is_float() && !shape.is_multisampled && shape.dim != Dim::Dim3D;
    let is_depth = can_be_depth && it.chance(30);
    let image_type = image_type(it, (shape, number), is_depth, None);
    let class = StorageClass::UniformConstant;
    let (mut held, mut sampler) = (image_type, None);
    if is_combined {
        held = it.shop.code.intern(Op::TypeSampledImage, 0, &[image_type]);
    } else {
        let ty = it.shop.code.intern(Op::TypeSampler, 0, &[]);
        let array = if it.chance(30) { array } else { Array::None };
        sampler = Some(Descriptor::new(it, (class, ty), array, SAMPLED));
    }
    let image = Descriptor::new(it, (class, held), array, SAMPLED);
    let texture = Texture { shape, number, is_depth, image_type, image, sampler };
    it.source(move |draft| texture.look_up(draft));
    it.source(move |draft| texture.look_up(draft));
    Some(())
}

/// The operation gives a vector of four such numbers.
fn texel_of(draft: &mut Draft, op: Op, number: Numeric, args: &[u32]) -> Option<Value> {
    let ty = draft.host.numeric_type(number.with_lanes(4))?;
    Some(Value { id: draft.unlisted(op, ty, args), ty })
}

fn vector(draft: &mut Draft, number: Numeric, lanes: &[Id]) -> Option<Id> {
    let ty = draft.host.numeric_type(number.with_lanes(lanes.len() as u32))?;
    Some(if let [lane] = *lanes { lane } else { draft.unlisted(Op::CompositeConstruct, ty, lanes) })
}

fn float(draft: &mut Draft, value: f64) -> Option<Id> {
    draft.host.number(Numeric::FLOAT, Precision::SINGLE.encode(value))
}

/// The position of a texel, which leaves room for an offset. Its first axis may be given.
fn texel_position(draft: &mut Draft, shape: Shape, first: Option<Id>) -> Option<Id> {
    // A storage cube has its faces and layers on the third axis.
    let has_layer = shape.is_arrayed && shape.dim != Dim::DimCube;
    let mut lanes = Vec::from_iter(first);
    while lanes.len() < shape.axes as usize + usize::from(has_layer) {
        lanes.push(draft.at_most(Numeric::UINT, (LAYERS - 1).into())?);
    }
    vector(draft, Numeric::UINT, &lanes)
}

fn size_query(draft: &mut Draft, op: Op, shape: Shape, args: &[Id]) -> Option<Value> {
    draft.host.declarations()?.capability(ImageQuery);
    let is_size = matches!(op, Op::ImageQuerySize | Op::ImageQuerySizeLod);
    let axes = if shape.dim == Dim::DimCube { 2 } else { shape.axes };
    let lanes = if is_size { axes + u32::from(shape.is_arrayed) } else { 1 };
    let ty = draft.host.numeric_type(Numeric::INT.with_lanes(lanes))?;
    Some(Value { id: draft.unlisted(op, ty, args), ty })
}

impl Texture {
    fn look_up(self, draft: &mut Draft) -> Option<Value> {
        use Op::*;
        let has_derivatives = draft.is_opening && draft.stage() == Some(ExecutionModel::Fragment);
        let is_implicit = |op| {
            matches!(op, ImageSampleImplicitLod | ImageSampleProjImplicitLod)
                || op == ImageSampleDrefImplicitLod
        };
        let fitting = LOOKUPS.iter().filter(|&&(op, suits)| {
            suits(&self) && draft.allows(op) && (has_derivatives || !is_implicit(op))
        });
        let fitting = Vec::from_iter(fitting.map(|&(op, _)| op));
        let (op, zero) = (draft.host.random().pick(&fitting)?, draft.host.number(Numeric::INT, 0)?);
        match op {
            ImageFetch => {
                let position = texel_position(draft, self.shape, None)?;
                let operands = if self.shape.is_multisampled {
                    vec![ImageOperands::SAMPLE.bits(), draft.at_most(Numeric::INT, 3)?]
                } else {
                    self.with_offset(draft, ImageOperands::LOD, &[zero])?
                };
                let args = [vec![self.image(draft)?, position], operands].concat();
                texel_of(draft, op, self.number, &args)
            }
            ImageQuerySizeLod | ImageQueryLevels | ImageQuerySize | ImageQuerySamples => {
                let args = [self.image(draft)?, zero];
                size_query(draft, op, self.shape, &args[..1 + usize::from(op == ImageQuerySizeLod)])
            }
            _ => self.sample(draft, op, is_implicit(op)),
        }
    }

    fn sample(self, draft: &mut Draft, op: Op, is_implicit: bool) -> Option<Value> {
        let is_gather = matches!(op, Op::ImageGather | Op::ImageDrefGather);
        let is_projective =
            matches!(op, Op::ImageSampleProjExplicitLod | Op::ImageSampleProjImplicitLod);
        let mut args = vec![self.coordinate(draft, is_gather, is_projective)?];
        if self.is_depth {
            let reference = f64::from(draft.host.random().range(1..=15)) / 16.0 + 0.003;
            args.push(float(draft, reference)?);
        } else if is_gather {
            let component = draft.host.random().range(0..=3);
            args.push(draft.host.number(Numeric::INT, component.into())?);
        }
        // GLSL has no level for the other depth textures, but it does have gradients.
        let has_level = !self.is_depth || self.shape.axes < 3 && !self.shape.is_arrayed;
        args.extend(if is_gather || is_implicit {
            self.with_offset(draft, ImageOperands::empty(), &[])?
        } else if has_level && draft.chance(60) {
            let level = float(draft, 0.0)?;
            self.with_offset(draft, ImageOperands::LOD, &[level])?
        } else {
            let slope = Precision::SINGLE.encode(1.0 / 64.0);
            let gradient = draft.host.number(Numeric::FLOAT.with_lanes(self.shape.axes), slope)?;
            self.with_offset(draft, ImageOperands::GRAD, &[gradient, gradient])?
        });
        args.insert(0, self.sampled_image(draft)?);
        let lanes = if self.is_depth && !is_gather { 1 } else { 4 };
        let ty = draft.host.numeric_type(self.number.with_lanes(lanes))?;
        Some(Value { id: draft.unlisted(op, ty, &args), ty })
    }

    /// The middle of a texel, or for a gather a corner, as there the outcome is sure.
    fn coordinate(self, draft: &mut Draft, is_corner: bool, is_projective: bool) -> Option<Id> {
        let ty = draft.host.numeric_type(Numeric::FLOAT)?;
        let is_cube = self.shape.dim == Dim::DimCube;
        let mut lanes = Vec::new();
        for _ in 0..self.shape.axes - u32::from(is_cube) {
            let texel = draft.at_most(Numeric::UINT, 2)?;
            let scale = (if is_cube || is_projective { 2.0 } else { 1.0 }) / f64::from(EXTENT);
            let (inside, scale) =
                (float(draft, if is_corner { 1.0 } else { 0.5 })?, float(draft, scale)?);
            let texel = draft.unlisted(Op::ConvertUToF, ty, &[texel]);
            let middle = draft.unlisted(Op::FAdd, ty, &[texel, inside]);
            lanes.push(draft.unlisted(Op::FMul, ty, &[middle, scale]));
        }
        if is_cube {
            let (axis, side) = (draft.host.random().below(3), draft.host.random().pick(&[1, -1])?);
            lanes.insert(axis, float(draft, side.into())?);
        }
        if is_projective {
            lanes.push(float(draft, 2.0)?);
        } else if self.shape.is_arrayed {
            let layer = draft.at_most(Numeric::UINT, (LAYERS - 1).into())?;
            lanes.push(draft.unlisted(Op::ConvertUToF, ty, &[layer]));
        }
        vector(draft, Numeric::FLOAT, &lanes)
    }

    fn with_offset(self, draft: &mut Draft, mask: ImageOperands, args: &[Id]) -> Option<Vec<u32>> {
        if self.shape.dim != Dim::DimCube && draft.chance(30) {
            let offset = draft.host.number(Numeric::INT.with_lanes(self.shape.axes), 1)?;
            return Some(
                [&[(mask | ImageOperands::CONST_OFFSET).bits()], args, &[offset]].concat(),
            );
        }
        Some(if mask.is_empty() { Vec::new() } else { [&[mask.bits()], args].concat() })
    }

    fn image(self, draft: &mut Draft) -> Option<Id> {
        if self.sampler.is_some() && draft.chance(70) {
            return Some(self.image.handle(draft)?.id);
        }
        let sampled = self.sampled_image(draft)?;
        let image = draft.unlisted(Op::Image, self.image_type, &[sampled]);
        self.image.mark(draft, image)
    }

    fn sampled_image(self, draft: &mut Draft) -> Option<Id> {
        let image = self.image.handle(draft)?.id;
        let Some(sampler) = self.sampler else { return Some(image) };
        let sampler = sampler.handle(draft)?.id;
        let ty = draft.host.declarations()?.intern(Op::TypeSampledImage, 0, &[self.image_type]);
        let sampled = draft.unlisted(Op::SampledImage, ty, &[image, sampler]);
        self.image.mark(draft, sampled)
    }
}

pub(super) fn texels(it: &mut Outline, array: Array) -> Option<()> {
    if it.chance(50) {
        return storage_image(it, array, true);
    }
    let number = it.shop.random.pick(&[Numeric::FLOAT, Numeric::INT, Numeric::UINT])?;
    let ty = image_type(it, (BUFFER, number), false, None);
    let indexing =
        [UniformTexelBufferArrayDynamicIndexing, UniformTexelBufferArrayNonUniformIndexing];
    let buffer = Descriptor::new(it, (StorageClass::UniformConstant, ty), array, indexing);
    it.source(move |draft| {
        let (position, image) = (texel_position(draft, BUFFER, None)?, buffer.handle(draft)?.id);
        if draft.chance(15) {
            return size_query(draft, Op::ImageQuerySize, BUFFER, &[image]);
        }
        texel_of(draft, Op::ImageFetch, number, &[image, position])
    });
    Some(())
}

/// An invocation that writes keeps to its own column.
pub(super) fn storage_image(it: &mut Outline, array: Array, is_buffer: bool) -> Option<()> {
    let shapes = &SHAPES[..SHAPES.len() - 2];
    let shape = if is_buffer { BUFFER } else { it.shop.random.pick(shapes)? };
    let (format, number, holds_all) = it.shop.random.pick(&FORMATS)?;
    let ty = image_type(it, (shape, number), false, Some(format));
    let indexing = if is_buffer {
        [StorageTexelBufferArrayDynamicIndexing, StorageTexelBufferArrayNonUniformIndexing]
    } else {
        [StorageImageArrayDynamicIndexing, StorageImageArrayNonUniformIndexing]
    };
    let image = Descriptor::new(it, (StorageClass::UniformConstant, ty), array, indexing);
    let is_written = holds_all && it.rows().is_some();
    let position = move |draft: &mut Draft| {
        let column = is_written.then_some(draft.anchor);
        texel_position(draft, shape, column)
    };
    it.source(move |draft| {
        let (position, image) = (position(draft)?, image.handle(draft)?.id);
        if draft.chance(15) {
            return size_query(draft, Op::ImageQuerySize, shape, &[image]);
        }
        texel_of(draft, Op::ImageRead, number, &[image, position])
    });
    if !is_written {
        it.shop.code.decorate(image.variable, Decoration::NonWritable, &[]);
        return Some(());
    }
    it.effect(move |draft| {
        let ty = draft.host.numeric_type(number.with_lanes(4))?;
        let (texel, position) = (draft.storable(ty)?, position(draft)?);
        let image = image.handle(draft)?.id;
        draft.statement_of(Op::ImageWrite, &[image, position, texel])
    });
    if matches!(format, ImageFormat::R32ui | ImageFormat::R32i) {
        it.source(move |draft| {
            let (value, position, place) =
                (draft.number(number)?, position(draft)?, image.place(draft)?);
            let [zero, scope] =
                [0, Scope::Device as u64].map(|it| draft.host.number(Numeric::UINT, it));
            let (base, ty) = (draft.pointer_to(&place)?, draft.host.numeric_type(number)?);
            let pointer_type = draft.host.pointer_type(StorageClass::Image, ty)?;
            let texel =
                draft.unlisted(Op::ImageTexelPointer, pointer_type, &[base, position, zero?]);
            let op =
                draft.host.random().pick(&[Op::AtomicIAdd, Op::AtomicXor, Op::AtomicExchange])?;
            let args = [image.mark(draft, texel)?, scope?, zero?, value];
            Some(Value { id: draft.unlisted(op, ty, &args), ty })
        });
    }
    Some(())
}
