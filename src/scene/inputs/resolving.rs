//! Checks a description against its module, and finds the place of each value.

use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};

use super::given::{Contents, Given, Home, Texture};
use super::layout::{Content, Walk};
use super::{Builder, Inputs, Settings, Variable, choose_entry_point};
use crate::ir::{Decoration, Id, Module, Op, StorageClass, literal_string};
use crate::proto::FactSequence;
use crate::scene::description::{self, Address, Description, Literal, MAX_NUMBERS, Texels, Values};
use crate::scene::format::Format;
use crate::scene::number::Number;
use crate::scene::setup::{DescriptorKind, Resource, Slot};

impl Given {
    /// Also returns the names of the uniforms that the module lacks.
    pub(crate) fn resolve(
        description: &Description,
        module: &Module,
        settings: &Settings,
    ) -> Result<(Self, Vec<String>)> {
        let mut given = Self { choices: description.choices.clone(), ..Self::default() };
        let settings = settings.with(&Arc::new(given.clone()));
        let plain = Inputs::derive(module, &FactSequence::default(), &settings)?;
        let interface = Interface::new(module, &plain)?;
        for buffer in &description.buffers {
            interface.add_buffer(buffer, &mut given).with_context(|| buffer.address.to_string())?;
        }
        for texture in &description.textures {
            let context = || texture.address.to_string();
            interface.add_texture(texture, &mut given).with_context(context)?;
        }
        let mut unused = Vec::new();
        for uniform in &description.uniforms {
            let Some((block, member)) = interface.find_uniform(uniform) else {
                unused.push(uniform.name.clone());
                continue;
            };
            let contents = given.buffers.entry(block.home).or_default();
            let scalars = interface.scalars(block.ty, 1)?;
            assign(&uniform.values, of_member(&scalars, member), contents)
                .with_context(|| format!("the uniform {:?}", uniform.name))?;
        }
        Ok((given, unused))
    }
}

/// The resources of a module, as some inputs bind them.
pub(super) struct Interface<'a> {
    builder: Builder<'a>,
    inputs: &'a Inputs,
    /// Of two that share a slot, the first has the say.
    bound: Vec<Bound>,
}

#[derive(Clone, Copy)]
pub(super) struct Bound {
    pub home: Home,
    variable: Id,
    /// The block or image type.
    pub ty: Id,
    is_read_only_block: bool,
}

pub(super) struct Scalar {
    member: u32,
    pub offset: usize,
    pub number: Number,
}

impl<'a> Interface<'a> {
    pub fn new(module: &'a Module, inputs: &'a Inputs) -> Result<Self> {
        let mut builder = Builder::new(module, &FactSequence::default(), &inputs.settings)?;
        builder.scene.work = inputs.scene.work.clone();
        let entry_point = choose_entry_point(module, inputs.settings.entry_point.as_deref())?;
        let bind = |variable: Variable| {
            let (home, ty, is_read_only_block) = match variable.class {
                StorageClass::PushConstant => (Home::PushConstants, variable.pointee, true),
                _ => {
                    let value = |decoration| module.decoration_value(variable.id, decoration);
                    let set = value(Decoration::DescriptorSet).unwrap_or(0);
                    let slot = Slot { set, binding: value(Decoration::Binding)? };
                    let descriptor = builder.describe(variable, slot).ok()?;
                    let is_uniform = descriptor.kind == DescriptorKind::UniformBuffer;
                    (Home::Descriptor(slot, 0), descriptor.ty, is_uniform)
                }
            };
            Some(Bound { home, variable: variable.id, ty, is_read_only_block })
        };
        let bound = builder.variables(entry_point).into_iter().filter_map(bind).collect();
        Ok(Self { builder, inputs, bound })
    }

    pub fn find(&self, address: &Address) -> Result<(Bound, Resource)> {
        let (module, scene) = (self.builder.module, &self.inputs.scene);
        let is_meant = |bound: &&Bound| match address {
            Address::Slot(slot, _) => bound.home == Home::Descriptor(*slot, 0),
            Address::PushConstants => bound.home == Home::PushConstants,
            Address::Name(name, _) => [bound.variable, bound.ty]
                .iter()
                .any(|&id| name_of(module, id, None).as_ref() == Some(name)),
        };
        let mut bound =
            *self.bound.iter().find(is_meant).context("the shader has no such resource")?;
        let resource = match (&mut bound.home, address) {
            (
                Home::Descriptor(slot, index),
                Address::Slot(_, element) | Address::Name(_, element),
            ) => {
                *index = *element;
                scene.bindings.get(slot).and_then(|it| it.resources.get(*element as usize)).copied()
            }
            _ => scene.push_constants.map(Resource::Buffer),
        };
        Ok((bound, resource.context("the shader has no buffer or image there")?))
    }

    pub fn is_block(&self, bound: Bound) -> bool {
        self.builder.module.op_of(bound.ty) == Op::TypeStruct
    }

    pub fn default_length(&self) -> u32 {
        self.builder.runtime_length()
    }

    /// The numbers of a block in the order of their declaration, with a matrix by columns.
    pub fn scalars(&self, block: Id, runtime_length: u32) -> Result<Vec<Scalar>> {
        let mut scalars = Vec::new();
        let walk = Walk::new(self.builder.module, &self.builder.constants, runtime_length);
        walk.leaves(block, &mut |leaf| {
            if let (Content::Number(number), &[member, ..]) = (leaf.content, leaf.path) {
                scalars.push(Scalar { member, offset: leaf.offset, number });
            }
        })?;
        ensure!(scalars.len() <= MAX_NUMBERS, "it has over {MAX_NUMBERS} numbers");
        Ok(scalars)
    }

    fn member(&self, block: Id, name: &str) -> Option<u32> {
        let module = self.builder.module;
        let mut members = 0..module.args_of(block).len() as u32;
        members.find(|&index| name_of(module, block, Some(index)).is_some_and(|own| own == name))
    }

    fn find_uniform(&self, uniform: &description::Uniform) -> Option<(Bound, u32)> {
        let module = self.builder.module;
        let stated = uniform.block.as_ref().and_then(|address| Some(self.find(address).ok()?.0));
        let blocks = stated.iter().chain(&self.bound).filter(|bound| bound.is_read_only_block);
        let mut by_name = blocks.filter_map(|it| Some((*it, self.member(it.ty, &uniform.name)?)));
        // GraphicsFuzz gives each uniform a block of its own.
        let is_its_own = |block: &Bound| {
            let is_nameless = name_of(module, block.ty, Some(0)).is_none();
            block.is_read_only_block && module.args_of(block.ty).len() == 1 && is_nameless
        };
        by_name.next().or_else(|| Some((stated.filter(is_its_own)?, 0)))
    }

    fn add_buffer(&self, buffer: &description::Buffer, given: &mut Given) -> Result<()> {
        let (block, _) = self.find(&buffer.address)?;
        ensure!(self.is_block(block), "it is a texture, not a buffer");
        let count = self.builder.module.args_of(block.ty).len() as u32;
        let mut parts = Vec::from_iter(buffer.values.iter().map(|values| (None, values)));
        for (name, values) in &buffer.members {
            let index = self.member(block.ty, name).or(name.parse().ok().filter(|&n| n < count));
            let index = index.with_context(|| {
                format!("it has no member {name:?}; give a name, or an index below {count}")
            })?;
            parts.push((Some((index, name)), values));
        }

        // Only the last member can be a runtime array, so its values or the whole's tell the length.
        let (fixed, with_one) = (self.scalars(block.ty, 0)?, self.scalars(block.ty, 1)?);
        let per_element = with_one.len() - fixed.len();
        ensure!(per_element > 0 || buffer.length.is_none(), "it has no runtime array of numbers");
        let implied = parts.iter().rev().find_map(|(member, values)| {
            let (Values::List(list), 1..) = (values, per_element) else { return None };
            let in_array = match member {
                None => list.len().saturating_sub(fixed.len()),
                Some((index, _)) => Some(list.len()).filter(|_| index + 1 == count)?,
            };
            Some(in_array.div_ceil(per_element).max(1) as u32)
        });
        let runtime_length = buffer.length.or(implied);
        let scalars = self.scalars(block.ty, runtime_length.unwrap_or(self.default_length()))?;

        let mut contents = Contents { runtime_length, ..Contents::default() };
        for (member, values) in parts {
            match member {
                None => assign(values, &scalars, &mut contents)?,
                Some((index, name)) => assign(values, of_member(&scalars, index), &mut contents)
                    .with_context(|| format!("member {name:?}"))?,
            }
        }
        ensure!(given.buffers.insert(block.home, contents).is_none(), "it is given twice");
        Ok(())
    }

    fn add_texture(&self, texture: &description::Texture, given: &mut Given) -> Result<()> {
        let scene = &self.inputs.scene;
        let (bound, resource) = self.find(&texture.address)?;
        let (format, size) = match resource {
            Resource::Image(index) => {
                let image = &scene.images[index];
                let size = texture.size.unwrap_or(Texture::size_of(image));
                if let Some(objection) = Texture::objection(size, image) {
                    bail!("its size is {size:?}, but {objection}");
                }
                (image.format, size)
            }
            Resource::Buffer(index) => {
                let format = scene.buffers[index].texel_format;
                (
                    format.context("it is a buffer, not a texture")?,
                    texture.size.unwrap_or([self.default_length(), 1, 1]),
                )
            }
        };
        let texels = encode_texels(&texture.texels, format, size)
            .with_context(|| format!("it is {format}"))?;
        let is_new = given.textures.insert(bound.home, Texture { format, size, texels }).is_none();
        ensure!(is_new, "it is given twice");
        Ok(())
    }
}

fn name_of(module: &Module, id: Id, member: Option<u32>) -> Option<String> {
    module.notes(id).find_map(|note| match (module.op(note.inst), module.args(note.inst), member) {
        (Op::Name, [_, name @ ..], None) => Some(literal_string(name)),
        (Op::MemberName, [_, index, name @ ..], Some(member)) if *index == member => {
            Some(literal_string(name))
        }
        _ => None,
    })
}

fn of_member(scalars: &[Scalar], member: u32) -> &[Scalar] {
    let start = scalars.partition_point(|scalar| scalar.member < member);
    &scalars[start..scalars.partition_point(|scalar| scalar.member <= member)]
}

fn assign(values: &Values, scalars: &[Scalar], contents: &mut Contents) -> Result<()> {
    let encoded = encode(values, scalars.iter().map(|scalar| scalar.number))?;
    let entries = scalars.iter().zip(encoded).map(|(it, bits)| (it.offset, (it.number, bits)));
    contents.numbers.extend(entries);
    Ok(())
}

fn encode(values: &Values, types: impl ExactSizeIterator<Item = Number>) -> Result<Vec<u64>> {
    match values {
        Values::Every(literal) => types.map(|number| literal.encode(number)).collect(),
        Values::List(list) => {
            let (needed, found) = (types.len(), list.len());
            ensure!(needed == found, "its count of numbers is {needed}, and the file's is {found}");
            list.iter().zip(types).map(|(literal, number)| literal.encode(number)).collect()
        }
    }
}

fn encode_texels(texels: &Texels, format: Format, size: [u32; 3]) -> Result<Vec<u8>> {
    let Format { number, channels, .. } = format;
    let count = size.iter().fold(channels, |count, &side| count.saturating_mul(side as usize));
    ensure!(count <= MAX_NUMBERS, "it has over {MAX_NUMBERS} numbers");
    let types = std::iter::repeat_n(number, count);
    let encoded = match texels {
        Texels::Values(values) => encode(values, types)?,
        Texels::Colours(colours) => {
            ensure!(format.packed_fields().is_empty(), "a picture cannot fill a packed format");
            let literal = |&level: &u8| match number.is_integer() {
                true => Literal::Integer(level.into()),
                false => Literal::Float(f64::from(level) / 255.0),
            };
            let levels = colours.iter().flat_map(|colour| &colour[..channels]);
            encode(&Values::List(levels.map(literal).collect()), types)?
        }
    };
    Ok(encoded
        .into_iter()
        .flat_map(|bits| bits.to_le_bytes().into_iter().take(number.size))
        .collect())
}
