//! The memories that invocations share: buffers, images and workgroup variables.

use super::program::{Program, region_of};
use super::races::{Class, Shadow};
use crate::scene::format::Format;
use crate::scene::number::Number;
use crate::scene::setup::{DescriptorKind, Resource, Role, Scene, Shape, Slot};
use crate::semantics::{Doubt, Value};

pub(super) fn memory_of(scene: &Scene, resource: Resource) -> u32 {
    match resource {
        Resource::Buffer(index) => index as u32,
        Resource::Image(index) => (scene.buffers.len() + index) as u32,
    }
}

pub(super) fn workgroup_memory(scene: &Scene) -> u32 {
    (scene.buffers.len() + scene.images.len()) as u32
}

/// How an image or a texel buffer is arranged.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    pub format: Format,
    pub shape: Shape,
    pub extent: [u32; 3],
    pub layers: u32,
    pub is_arrayed: bool,
    pub is_multisampled: bool,
    pub is_attachment: bool,
}

pub(super) struct Memory {
    /// The plain values.
    pub bytes: Vec<u8>,
    /// The binary logarithm of the bytes that share a doubt and a shadow.
    shift: u32,
    /// For each granule, the doubt of the last store and its size. Empty while there is none.
    doubts: Vec<(Doubt, u8)>,
    /// For each granule. Empty until the first access.
    pub shadows: Vec<Shadow>,
    /// `None` if no invocation can write it, so that there can be no race.
    pub class: Option<Class>,
    pub grid: Option<Grid>,
    /// The scene leads several pointers here.
    pub is_aliased: bool,
    /// The array of descriptors that it is in.
    pub array: Option<Slot>,
}

impl Memory {
    fn new(bytes: Vec<u8>, granule: usize, class: Option<Class>, grid: Option<Grid>) -> Self {
        let (doubts, shadows) = Default::default();
        let shift = granule.ilog2();
        Self { bytes, shift, doubts, shadows, class, grid, is_aliased: false, array: None }
    }

    /// The buffers, then the images, then the workgroup's memory.
    pub fn all(scene: &Scene, program: &Program) -> Vec<Self> {
        let mut memories = Vec::new();
        for buffer in &scene.buffers {
            let grid = buffer.texel_format.map(|format| Grid {
                format,
                shape: Shape::Line,
                extent: [(buffer.bytes.len() / format.texel_size()) as u32, 1, 1],
                layers: 1,
                is_arrayed: false,
                is_multisampled: false,
                is_attachment: false,
            });
            let granule = grid.map_or(program.granule as usize, |grid| grid.format.number.size);
            let class = if grid.is_some() { Class::Image } else { Class::Buffer };
            let mut memory = Self::new(buffer.bytes.clone(), granule, Some(class), grid);
            for &(offset, pointee) in &buffer.pointers {
                memory.bytes[offset..offset + 8]
                    .copy_from_slice(&region_of(pointee as u32).to_le_bytes());
            }
            memories.push(memory);
        }
        let mut is_pointee = vec![false; memories.len()];
        for &(_, pointee) in scene.buffers.iter().flat_map(|buffer| &buffer.pointers) {
            memories[pointee].is_aliased = std::mem::replace(&mut is_pointee[pointee], true);
        }
        let is_constant = |kind| {
            matches!(kind, DescriptorKind::UniformBuffer | DescriptorKind::UniformTexelBuffer)
        };
        let constant = scene.bindings.values().filter(|binding| is_constant(binding.kind));
        let pushed = scene.push_constants.map(Resource::Buffer);
        for resource in constant.flat_map(|binding| binding.resources.iter().copied()).chain(pushed)
        {
            memories[memory_of(scene, resource) as usize].class = None;
        }
        for image in &scene.images {
            let grid = Grid {
                format: image.format,
                shape: image.shape,
                extent: image.extent,
                layers: image.layers,
                is_arrayed: image.arrayed,
                is_multisampled: image.multisampled,
                is_attachment: image.role == Role::InputAttachment,
            };
            let class = (image.role == Role::Storage).then_some(Class::Image);
            memories.push(Self::new(
                image.texels.clone(),
                image.format.number.size,
                class,
                Some(grid),
            ));
        }
        for (&slot, binding) in scene.bindings.iter().filter(|(_, binding)| binding.count > 1) {
            for &resource in &binding.resources {
                memories[memory_of(scene, resource) as usize].array = Some(slot);
            }
        }
        let workgroup = &program.workgroup;
        let granule = if workgroup.is_explicit { program.granule as usize } else { 8 };
        memories.push(Self::new(
            vec![0; workgroup.bytes as usize],
            granule,
            Some(Class::Workgroup),
            None,
        ));
        if !program.writes_shared {
            memories.iter_mut().for_each(|memory| memory.class = None);
        }
        memories
    }

    /// Notes that the device chooses the address at an offset.
    pub fn doubt_address(&mut self, offset: usize) {
        let number = Number { size: 8, ..Number::UINT };
        let bits = number.load(&self.bytes, offset);
        self.store(offset, number, Value { bits, doubt: Doubt::Address });
    }

    pub fn granule_count(&self) -> usize {
        (self.bytes.len() >> self.shift) + 1
    }

    /// The bytes that it takes to follow every granule.
    pub fn tracking_cost(&self) -> usize {
        let shadow = if self.class.is_some() { size_of::<Shadow>() } else { 0 };
        self.granule_count() * (size_of::<(Doubt, u8)>() + shadow)
    }

    #[inline]
    pub fn granules(&self, offset: usize, number: Number) -> std::ops::Range<usize> {
        offset >> self.shift..((offset + number.size - 1) >> self.shift) + 1
    }

    #[inline]
    pub fn holds(&self, offset: usize, number: Number) -> bool {
        offset + number.size <= self.bytes.len()
    }

    /// The number must be one that the memory [holds](Self::holds).
    #[inline]
    pub fn load(&self, offset: usize, number: Number) -> Value {
        let bits = number.load(&self.bytes, offset);
        let Some(doubts) = self.doubts.get(self.granules(offset, number)) else {
            return Value::exact(bits);
        };
        if doubts.iter().all(|&(doubt, _)| doubt == Doubt::Address) {
            return Value { bits, doubt: Doubt::Address };
        }
        // A range holds only for a number like the one that was stored.
        let (first, size) = doubts[0];
        if usize::from(size) == number.size && doubts[1..].iter().all(|&other| other == doubts[0]) {
            return Value { bits, doubt: first };
        }
        Value::derived(bits, doubts.iter().map(|&(doubt, _)| Value { bits, doubt }))
    }

    /// As [`Self::load`], but an integer that was stored as a float is exact or open.
    #[inline]
    pub fn load_typed(&self, offset: usize, number: Number) -> Value {
        let value = self.load(offset, number);
        match value.doubt {
            Doubt::Rounded { .. } if number.is_integer() => Value::derived(value.bits, [value]),
            _ => value,
        }
    }

    #[inline]
    pub fn store(&mut self, offset: usize, number: Number, value: Value) {
        number.store(&mut self.bytes, offset, value.bits);
        if self.doubts.is_empty() {
            if value.doubt == Doubt::None {
                return;
            }
            self.doubts = vec![(Doubt::None, 0); self.granule_count()];
        }
        let granules = self.granules(offset, number);
        self.doubts[granules].fill((value.doubt, number.size as u8));
    }
}
