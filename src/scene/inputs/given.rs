//! The values that a job or a scene file gives, by binding and byte offset. They need no names, so
//! they also reach a variant or a reduced module. What no longer fits such a module is left out.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Settings;
use crate::scene::description::Choices;
use crate::scene::format::Format;
use crate::scene::number::Number;
use crate::scene::setup::{Image, Role, Shape, Slot};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Given {
    pub choices: Choices,
    pub(super) buffers: BTreeMap<Home, Contents>,
    pub(super) textures: BTreeMap<Home, Texture>,
}

/// Where a resource is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Home {
    /// With the index in an array of descriptors, or 0.
    Descriptor(Slot, u32),
    PushConstants,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Contents {
    /// By offset.
    pub numbers: BTreeMap<usize, (Number, u64)>,
    pub runtime_length: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Texture {
    pub format: Format,
    /// The width, the height, and the depth or the number of layers.
    pub size: [u32; 3],
    pub texels: Vec<u8>,
}

impl Given {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Settings {
    /// For one shader, whose own choices go first.
    pub(crate) fn with(&self, given: &Arc<Given>) -> Self {
        let own = &given.choices;
        let mut specialization = self.specialization.clone();
        specialization.retain(|(spec_id, _)| !own.specialization.contains_key(spec_id));
        specialization.extend(own.specialization.clone());
        Self {
            entry_point: own.entry_point.clone().or_else(|| self.entry_point.clone()),
            workgroups: own.workgroups.unwrap_or(self.workgroups),
            size: own.size.unwrap_or(self.size),
            specialization,
            given: given.clone(),
        }
    }
}

impl Contents {
    pub fn bits(&self, offset: usize, wanted: Number) -> Option<u64> {
        let &(number, bits) = self.numbers.get(&offset)?;
        (number.size == wanted.size && number.is_integer() == wanted.is_integer()).then_some(bits)
    }
}

impl Texture {
    pub fn size_of(image: &Image) -> [u32; 3] {
        let [width, height, depth] = image.extent;
        [width, height, depth * image.layers]
    }

    /// Why an image cannot have this size, if so.
    pub fn objection(size: [u32; 3], image: &Image) -> Option<&'static str> {
        let [width, height, layers] = size;
        match image.shape {
            _ if image.multisampled => Some("a multisampled image cannot be given texels"),
            _ if image.role != Role::Sampled && size[..2] != image.extent[..2] => {
                Some("only a sampled image can differ from the scene's `size`")
            }
            Shape::Line if height != 1 => Some("a 1D image has a height of 1"),
            Shape::Cube if width != height => Some("the faces of a cube are square"),
            Shape::Cube if layers % 6 != 0 || (layers != 6 && !image.arrayed) => {
                Some("a cube has 6 layers")
            }
            Shape::Line | Shape::Plane if layers != 1 && !image.arrayed => {
                Some("the image is no array, so it has 1 layer")
            }
            _ => None,
        }
    }

    pub fn fits(&self, image: &Image) -> bool {
        self.format == image.format && Self::objection(self.size, image).is_none()
    }

    pub fn put_in(&self, image: &mut Image) {
        let [width, height, layers] = self.size;
        (image.extent, image.layers) = match image.shape {
            Shape::Volume => (self.size, 1),
            _ => ([width, height, 1], layers),
        };
        image.texels.clone_from(&self.texels);
    }
}
