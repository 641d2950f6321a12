//! The buffers and images of a scene, as the library shows them to a user with a device of their own.

use anyhow::{Context as _, Result, ensure};

use super::setup::{self, Scene, Work};
use super::{Inputs, Output};

/// A buffer or an image that a shader runs with.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Resource {
    /// How the shader reaches it.
    pub binding: Binding,
    /// The contents, with little-endian numbers. An image's rows, slices and layers have no padding.
    pub bytes: Vec<u8>,
    /// For an image or a texel buffer.
    pub image: Option<Image>,
    /// Offsets in `bytes` at which to put the address of another resource, with the binding of that.
    pub pointers: Vec<(usize, Binding)>,
}

/// How a shader reaches a [`Resource`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Binding {
    /// `element` is 0 unless the descriptors form an array.
    Descriptor {
        set: u32,
        binding: u32,
        element: u32,
    },
    PushConstants,
    /// A colour output of a fragment shader.
    Target {
        location: u32,
    },
    Depth,
    /// A buffer that an address leads to, or one for a vertex shader's outputs. The number only tells
    /// these apart.
    Unbound(usize),
}

/// The shape of an image.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Image {
    /// As `spirv-fuzz run` prints it.
    pub format: String,
    /// Width, height and depth.
    pub extent: [u32; 3],
    /// Each face of a cube counts as one.
    pub layers: u32,
}

impl Inputs {
    pub(crate) fn resources(&self) -> Vec<Resource> {
        let buffers = (0..self.scene.buffers.len()).map(setup::Resource::Buffer);
        let images = (0..self.scene.images.len()).map(setup::Resource::Image);
        buffers.chain(images).map(|resource| describe(&self.scene, resource)).collect()
    }

    pub(crate) fn resources_in(&self, output: &Output) -> Vec<Resource> {
        let after_run = |(&resource, written): (_, &super::output::Written)| Resource {
            bytes: written.bytes.clone(),
            ..describe(&self.scene, resource)
        };
        self.scene.results.iter().zip(&output.results).map(after_run).collect()
    }

    /// The results among the resources that a user's device has left.
    pub(crate) fn output_from(&self, resources: &[Resource]) -> Result<Output> {
        let contents = |&result| {
            let Resource { binding, bytes, .. } = describe(&self.scene, result);
            let found = resources.iter().find(|resource| resource.binding == binding);
            let found =
                &found.with_context(|| format!("there is no resource for {binding:?}"))?.bytes;
            let (size, wanted) = (found.len(), bytes.len());
            ensure!(
                size == wanted,
                "the resource for {binding:?} has {size} bytes, and not {wanted}"
            );
            Ok(found.clone())
        };
        Ok(self.output(self.scene.results.iter().map(contents).collect::<Result<_>>()?))
    }
}

fn describe(scene: &Scene, resource: setup::Resource) -> Resource {
    let binding = binding_of(scene, resource);
    match resource {
        setup::Resource::Buffer(index) => {
            let setup::Buffer { bytes, pointers, texel_format } = &scene.buffers[index];
            let image = texel_format.map(|format| {
                let width = bytes.len() / (format.channels * format.number.size);
                Image { format: format.to_string(), extent: [width as u32, 1, 1], layers: 1 }
            });
            let target = |&(offset, to)| (offset, binding_of(scene, setup::Resource::Buffer(to)));
            let pointers = pointers.iter().map(target).collect();
            Resource { binding, bytes: bytes.clone(), image, pointers }
        }
        setup::Resource::Image(index) => {
            let &setup::Image { format, extent, layers, ref texels, .. } = &scene.images[index];
            let image = Some(Image { format: format.to_string(), extent, layers });
            Resource { binding, bytes: texels.clone(), image, pointers: Vec::new() }
        }
    }
}

fn binding_of(scene: &Scene, resource: setup::Resource) -> Binding {
    for (slot, bound) in &scene.bindings {
        if let Some(element) = bound.resources.iter().position(|&it| it == resource) {
            return Binding::Descriptor {
                set: slot.set,
                binding: slot.binding,
                element: element as u32,
            };
        }
    }
    match (resource, &scene.work) {
        (setup::Resource::Buffer(index), _) if scene.push_constants == Some(index) => {
            Binding::PushConstants
        }
        (setup::Resource::Buffer(index), _) => Binding::Unbound(index),
        (setup::Resource::Image(index), work) => {
            let targets = if let Work::Draw(draw) = work { Some(&draw.targets) } else { None };
            let target = targets.into_iter().flatten().find(|(_, target)| target.image == index);
            target.map_or(Binding::Depth, |(&location, _)| Binding::Target { location })
        }
    }
}
