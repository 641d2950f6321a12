//! Describes the given inputs anew, for a file that goes beside a variant or a reduced module.

use anyhow::Result;

use super::Inputs;
use super::given::Home;
use super::resolving::Interface;
use crate::ir::Module;
use crate::scene::description::{
    Address, Buffer, Choices, Description, Literal, Texels, Texture, Values,
};
use crate::scene::setup::Resource;

impl Inputs {
    /// With their facts, it gives these inputs again to `module`, from which they were derived.
    /// It uses no names and no other files. `None` if nothing was given.
    pub(crate) fn description(&self, module: &Module) -> Result<Option<Description>> {
        let given = &self.settings.given;
        let (defaults, mut choices) = (super::Settings::default(), given.choices.clone());
        let (workgroups, size) = (self.settings.workgroups, self.settings.size);
        choices.workgroups = (workgroups != defaults.workgroups).then_some(workgroups);
        choices.size = (size != defaults.size).then_some(size);
        if given.is_empty() && choices.workgroups.is_none() && choices.size.is_none() {
            return Ok(None);
        }
        self.describe(module, choices, given.buffers.keys().copied()).map(Some)
    }

    /// As [`Self::description`], with every choice and every buffer, so that no facts are needed.
    pub(crate) fn whole_description(&self, module: &Module) -> Result<Description> {
        let settings = &self.settings;
        let mut choices =
            Choices { entry_point: settings.entry_point.clone(), ..settings.given.choices.clone() };
        (choices.workgroups, choices.size) = (Some(settings.workgroups), Some(settings.size));
        choices.specialization.extend(settings.specialization.iter().cloned());
        let descriptors = self.scene.bindings.iter().flat_map(|(&slot, binding)| {
            (0..binding.resources.len() as u32).map(move |element| Home::Descriptor(slot, element))
        });
        self.describe(module, choices, descriptors.chain([Home::PushConstants]))
    }

    fn describe(
        &self,
        module: &Module,
        choices: Choices,
        buffers: impl Iterator<Item = Home>,
    ) -> Result<Description> {
        let (given, interface) = (&self.settings.given, Interface::new(module, self)?);
        let mut description = Description { choices, ..Default::default() };
        for home in buffers {
            let address = address(home);
            let Ok((block, Resource::Buffer(index))) = interface.find(&address) else { continue };
            if !interface.is_block(block) {
                continue;
            }
            let length = given.buffers.get(&home).and_then(|contents| contents.runtime_length);
            let length = length.unwrap_or(interface.default_length());
            let bytes = &self.scene.buffers[index].bytes;
            let scalars = interface.scalars(block.ty, length)?.into_iter();
            let list = scalars.map(|it| Literal::of(it.number, it.number.load(bytes, it.offset)));
            let values = Some(Values::List(list.collect()));
            let members = Default::default();
            description.buffers.push(Buffer { address, length: None, values, members });
        }
        for (&home, texture) in &given.textures {
            let address = address(home);
            let is_in_use = interface.find(&address).is_ok_and(|(_, resource)| match resource {
                Resource::Image(index) => texture.fits(&self.scene.images[index]),
                Resource::Buffer(index) => {
                    self.scene.buffers[index].texel_format == Some(texture.format)
                }
            });
            if is_in_use {
                let number = texture.format.number;
                let numbers = texture.texels.chunks(number.size);
                let list = numbers.map(|bytes| Literal::of(number, number.load(bytes, 0)));
                let texels = Texels::Values(Values::List(list.collect()));
                description.textures.push(Texture { address, size: Some(texture.size), texels });
            }
        }
        Ok(description)
    }
}

fn address(home: Home) -> Address {
    match home {
        Home::Descriptor(slot, element) => Address::Slot(slot, element),
        Home::PushConstants => Address::PushConstants,
    }
}
