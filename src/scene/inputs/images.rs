//! Makes textures, storage images, input attachments and texel buffers.

use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashSet;
use spirv::{Dim, ImageFormat};

use super::Builder;
use super::defaults::{self, TEXTURE_SIZE};
use super::descriptors::Descriptor;
use super::given::{Home, Texture};
use crate::ir::{Decoration, Id, Module, Op};
use crate::scene::format::Format;
use crate::scene::number::Number;
use crate::scene::output::{Field, Layout};
use crate::scene::setup::{Buffer, DescriptorKind, Image, Resource, Role, Shape, Work};

const ARRAY_LAYERS: u32 = 4;

/// An OpTypeImage. Its depth operand is left out, as Vulkan ignores it.
pub(super) struct ImageType {
    pub kind: DescriptorKind,
    format: Format,
    shape: Shape,
    arrayed: bool,
    multisampled: bool,
}

impl ImageType {
    pub fn read(module: &Module, ty: Id) -> Result<Self> {
        let &[texel, dim, _, arrayed, multisampled, sampled, format, ..] = module.args_of(ty)
        else {
            bail!("%{ty} is no image type");
        };
        let is_storage = sampled == 2;
        let image = [DescriptorKind::SampledImage, DescriptorKind::StorageImage];
        let buffer = [DescriptorKind::UniformTexelBuffer, DescriptorKind::StorageTexelBuffer];
        let (kinds, shape) = match Dim::from_u32(dim) {
            Some(Dim::Dim1D) => (image, Shape::Line),
            Some(Dim::Dim2D) => (image, Shape::Plane),
            Some(Dim::Dim3D) => (image, Shape::Volume),
            Some(Dim::DimCube) => (image, Shape::Cube),
            Some(Dim::DimBuffer) => (buffer, Shape::Line),
            Some(Dim::DimSubpassData) => ([DescriptorKind::InputAttachment; 2], Shape::Plane),
            _ => bail!("images of dimensionality {dim} are not supported"),
        };
        let number = module.numeric(texel).and_then(Number::of);
        let number = number.context("its texels are not numbers")?;
        let format = match ImageFormat::from_u32(format).and_then(Format::declared) {
            Some(format) => format,
            None if number.size == 8 => bail!("its 64-bit texels have no format"),
            None => Format::for_class(number.class),
        };
        let kind = kinds[usize::from(is_storage)];
        Ok(Self { kind, format, shape, arrayed: arrayed != 0, multisampled: multisampled != 0 })
    }
}

/// The ids, variables among them, whose images or samplers reach a depth comparison.
pub(super) fn depth_compared(module: &Module) -> FxHashSet<Id> {
    use Op::*;
    let insts = module.functions().iter().flat_map(|&function| module.body(function));
    let comparisons = insts.filter(|&inst| {
        matches!(
            module.op(inst),
            ImageSampleDrefImplicitLod
                | ImageSampleDrefExplicitLod
                | ImageSampleProjDrefImplicitLod
                | ImageSampleProjDrefExplicitLod
                | ImageDrefGather
                | ImageSparseSampleDrefImplicitLod
                | ImageSparseSampleDrefExplicitLod
                | ImageSparseDrefGather
        )
    });
    let mut pending: Vec<Id> = comparisons.map(|inst| module.arg(inst, 0)).collect();
    let mut reached = FxHashSet::default();
    while let Some(id) = pending.pop() {
        let Some(inst) = module.def(id).filter(|_| reached.insert(id)) else { continue };
        match (module.op(inst), module.function_of(inst)) {
            (Load | AccessChain | InBoundsAccessChain | CopyObject | Image, _) => {
                pending.push(module.arg(inst, 0));
            }
            (SampledImage, _) => pending.extend(module.args(inst)),
            (FunctionParameter, Some(function)) => {
                let index = module.parameters(function).take_while(|&p| p != inst).count();
                pending.extend(module.calls(function).map(|call| module.arg(call, index + 1)));
            }
            (Variable, _) => {
                let stores = module.uses(id).filter(|used| module.op(used.inst) == Store);
                pending.extend(stores.map(|store| module.arg(store.inst, 1)));
            }
            _ => {}
        }
    }
    reached
}

impl<'a> Builder<'a> {
    fn given_texture(&self, descriptor: &Descriptor, element: u32) -> Option<&'a Texture> {
        self.settings.given.textures.get(&Home::Descriptor(descriptor.slot, element))
    }

    pub(super) fn bind_image(
        &mut self,
        descriptor: &Descriptor,
        element: u32,
        compares: bool,
    ) -> Result<Resource> {
        let ImageType { kind, format, shape, arrayed, multisampled } =
            ImageType::read(self.module, descriptor.ty)?;
        let (role, [width, height]) = match kind {
            DescriptorKind::SampledImage => (Role::Sampled, [TEXTURE_SIZE; 2]),
            DescriptorKind::StorageImage => (Role::Storage, self.settings.size),
            DescriptorKind::InputAttachment => (Role::InputAttachment, self.settings.size),
            _ => return self.bind_texel_buffer(descriptor, element, format),
        };
        let (extent, faces) = match shape {
            Shape::Line => ([width, 1, 1], 1),
            Shape::Plane => ([width, height, 1], 1),
            Shape::Volume => ([width, height, TEXTURE_SIZE], 1),
            Shape::Cube => ([width, width, 1], 6),
        };
        let layers = if arrayed { faces * ARRAY_LAYERS } else { faces };
        let format = if compares && role == Role::Sampled { Format::DEPTH } else { format };
        let texels = Vec::new();
        let image = Image { role, format, shape, arrayed, multisampled, extent, layers, texels };
        let salt = defaults::salt(descriptor.slot, element);
        let name = (role == Role::Storage && !multisampled).then(|| descriptor.name(element));
        let index =
            self.add_image(image, name, |x, y, z| defaults::texel(x, y, salt.wrapping_add(z)))?;
        let given = self.given_texture(descriptor, element);
        if let Some(texture) = given.filter(|texture| texture.fits(&self.scene.images[index])) {
            self.reserve(texture.texels.len())?;
            texture.put_in(&mut self.scene.images[index]);
        }
        if role == Role::InputAttachment {
            ensure!(!multisampled, "multisampled input attachments are not supported");
            self.attach(descriptor, element, index)?;
        }
        Ok(Resource::Image(index))
    }

    /// Adds an image whose texels come from a function of x, y and the slice or layer. With a name,
    /// its final contents are a result.
    pub(super) fn add_image(
        &mut self,
        mut image: Image,
        name: Option<String>,
        texel: impl Fn(u32, u32, u32) -> [u8; 4],
    ) -> Result<usize> {
        let ([width, height, depth], format) = (image.extent, image.format);
        let slices = depth * image.layers;
        self.reserve(width as usize * height as usize * slices as usize * format.texel_size())?;
        for z in 0..slices {
            for (y, x) in (0..height).flat_map(|y| (0..width).map(move |x| (y, x))) {
                defaults::push_texel(&mut image.texels, format, texel(x, y, z));
            }
        }
        let index = self.scene.images.len();
        self.scene.images.push(image);
        if let Some(name) = name {
            let layout = Layout::Texels { width: width as usize, format };
            self.add_result(Resource::Image(index), name, layout);
        }
        Ok(index)
    }

    fn attach(&mut self, descriptor: &Descriptor, element: u32, image: usize) -> Result<()> {
        let first =
            self.module.decoration_value(descriptor.variable.id, Decoration::InputAttachmentIndex);
        let index = first.context("it has no input attachment index")?.saturating_add(element);
        if let Work::Draw(draw) = &mut self.scene.work {
            let is_new = draw.input_attachments.insert(index, image).is_none();
            ensure!(is_new, "input attachment {index} is declared twice");
        }
        Ok(())
    }

    fn bind_texel_buffer(
        &mut self,
        descriptor: &Descriptor,
        element: u32,
        format: Format,
    ) -> Result<Resource> {
        let (mut bytes, salt) = (Vec::new(), defaults::salt(descriptor.slot, element));
        for index in 0..self.runtime_length() {
            let texel = defaults::texel(index % TEXTURE_SIZE, index / TEXTURE_SIZE, salt);
            defaults::push_texel(&mut bytes, format, texel);
        }
        if let Some(given) =
            self.given_texture(descriptor, element).filter(|it| it.format == format)
        {
            bytes.clone_from(&given.texels);
        }
        let (number, size) = (format.number, bytes.len());
        let buffer = Buffer { bytes, pointers: Vec::new(), texel_format: Some(format) };
        let resource = Resource::Buffer(self.add_buffer(buffer)?);
        if descriptor.kind == DescriptorKind::StorageTexelBuffer {
            let fields = (0..size).step_by(number.size).map(|offset| Field { offset, number });
            self.add_result(resource, descriptor.name(element), Layout::Fields(fields.collect()));
        }
        Ok(resource)
    }
}
