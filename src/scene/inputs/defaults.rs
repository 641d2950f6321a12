//! The values that a shader gets where no fact gives one. `docs/running.md` lists them.

use super::layout::{Leaf, Parent};
use crate::ir::{Id, Module, Numeric};
use crate::scene::format::Format;
use crate::scene::number::{Class, Number};
use crate::scene::setup::{Slot, Triangle};

/// The width and height of a sampled image.
pub(super) const TEXTURE_SIZE: u32 = 8;
/// The least length of a runtime array or texel buffer.
pub(super) const RUNTIME_LENGTH: u32 = 256;
/// The length of an unsized array of descriptors.
pub(super) const DESCRIPTOR_COUNT: u32 = 8;
pub(super) const VERTEX_COUNT: u32 = 6;
pub(super) const CLEAR_COLOUR: [u8; 4] = [0x11, 0x22, 0x33, 0x44];
/// A floor, a roof and a wall around the origin, with gaps between them.
pub(super) const TRIANGLES: [Triangle; 3] = [
    [[-20.25, -1.0, -9.5], [21.5, -1.0, -10.25], [0.75, -1.0, 30.5]],
    [[-6.25, 3.0, -2.5], [25.5, 3.0, -1.25], [8.75, 3.0, 7.5]],
    [[-9.25, -1.5, 5.0], [12.5, -1.25, 5.0], [1.75, 8.5, 5.0]],
];

/// Integers are often loop bounds, indices or divisors, so they are small and not zero.
const INTEGERS: [f64; 3] = [2.0, 1.0, 3.0];
/// Positive, so that roots and powers are defined, and exact in every width.
const FLOATS: [f64; 7] = [1.0, 0.5, 0.75, 2.0, 0.25, 1.5, 0.375];
const CORPUS_UNIFORMS: [[f64; 4]; 3] =
    [[0.0, 1.0, 2.0, 7.0], [0.0, 1.0, 2.0, 0.5], [0.0, 1.0, 3.0, 255.0]];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Filling {
    /// The block `{ ivec4; vec4; uvec4; }` of the corpus.
    CorpusUniforms,
    Parameters,
    Data,
}

impl Filling {
    pub fn of_uniform_block(module: &Module, block: Id) -> Self {
        let members = module.args_of(block).iter().map(|&member| module.numeric(member));
        let corpus = [Numeric::INT, Numeric::FLOAT, Numeric::UINT].map(|n| Some(n.with_lanes(4)));
        if members.eq(corpus) { Self::CorpusUniforms } else { Self::Parameters }
    }

    /// The bits of a buffer's scalar. `ordinal` counts the scalars, and starts higher in each
    /// element of a descriptor array.
    pub fn bits(self, number: Number, leaf: &Leaf<'_>, ordinal: usize) -> u64 {
        let hash = |index: usize| (index as u32).wrapping_add(1).wrapping_mul(2_654_435_761);
        number.encode(match (self, leaf.parent, leaf.path) {
            (Self::CorpusUniforms, _, &[member, lane]) => {
                CORPUS_UNIFORMS[member as usize][lane as usize]
            }
            // Near the identity, so that it has an inverse and keeps points in view.
            (_, Parent::Matrix { on_diagonal: true }, _) => 1.0,
            (_, Parent::Matrix { .. }, _) => (ordinal % 5) as f64 / 32.0,
            (Self::Data, Parent::Array, _) if number.is_integer() => {
                let index = leaf.offset / number.size;
                return u64::from(hash(index + 1)) << 32 | u64::from(hash(index));
            }
            _ if number.is_integer() => INTEGERS[ordinal % INTEGERS.len()],
            (Self::Data, ..) => f64::from((hash(ordinal) >> 24) + 1) / 128.0,
            _ => FLOATS[ordinal % FLOATS.len()],
        })
    }
}

/// Makes the images of a module differ. It is 0 for the texture of the corpus.
pub(super) fn salt(slot: Slot, element: u32) -> u32 {
    (slot.binding ^ 2).wrapping_add(slot.set.wrapping_mul(5)).wrapping_add(element * 3)
}

pub(super) fn texel(x: u32, y: u32, salt: u32) -> [u8; 4] {
    let alpha = 255u32.wrapping_sub(4 * (8 * y + x));
    let shifted = |value: u32, step: u32| value.wrapping_add(salt.wrapping_mul(step)) as u8;
    [
        shifted(32 * x + 3 * y + 5, 53),
        shifted(7 * x + 29 * y, 101),
        shifted(36 * (x ^ y), 23),
        alpha as u8,
    ]
}

/// Appends a texel, given as four bytes, in another format.
pub(super) fn push_texel(bytes: &mut Vec<u8>, format: Format, texel: [u8; 4]) {
    let number = format.number;
    for &channel in &texel[..format.channels] {
        let scale = match number.class {
            Class::Uint | Class::Sint => 1.0,
            Class::Unorm | Class::Snorm => 255.0,
            Class::Float => 256.0,
        };
        bytes.extend(&number.encode(f64::from(channel) / scale).to_le_bytes()[..number.size]);
    }
}

/// One lane of a stage input, at a point whose coordinates go from 0 to 1 across the picture.
pub(super) fn varying(number: Number, ordinal: u32, lane: u32, [u, v]: [f64; 2]) -> f64 {
    let shift = f64::from(ordinal % 8) / 16.0;
    match lane {
        _ if number.is_integer() => f64::from(lane % 3 + 1),
        // The last lane is usually an alpha or a homogeneous coordinate.
        3 => 1.0,
        _ => shift + [u, v, 1.0 - u / 2.0 - v / 4.0][((ordinal + lane) % 3) as usize],
    }
}

/// One component of a vertex attribute.
pub(crate) fn attribute(number: Number, location: u32, component: u32, vertex: u32) -> f64 {
    let ordinal = 3 * (location % 16) + 5 * component + 7 * vertex;
    match component {
        // They are usually indices, of a joint or a layer.
        _ if number.is_integer() => f64::from(ordinal % 3),
        3 => 1.0,
        _ => f64::from(ordinal % 16 + 1) / 16.0,
    }
}
