//! Which feature the offsets and strides of a module's blocks need, by "Offset and Stride
//! Assignment" in the Vulkan specification. The relaxed layout needs none since Vulkan 1.1.

use ash::khr;
use rustc_hash::FxHashMap;

use super::{Demands, Need};
use crate::ir::{Decoration, Id, Op, Section, StorageClass, Traits};
use crate::vulkan::plan::Shader;

pub(super) fn add(demands: &mut Demands, shader: &Shader) {
    use StorageClass::*;
    let module = shader.module;
    let (mut base, mut extended) = (Rules::new(shader, 1), Rules::new(shader, 16));
    for inst in module.section(Section::Globals) {
        // A buffer behind an address has no variable.
        let address = module.pointer(module.id(inst)).filter(|it| it.0 == PhysicalStorageBuffer);
        let Some((class, pointee)) = address.or(module.pointer(module.ty(inst))) else { continue };
        let block = module.without_arrays(pointee);
        if !module.is_block_struct(block) && class != PhysicalStorageBuffer
            || module.holds(block, Traits::TOO_DEEP)
        {
            continue;
        }
        match class {
            Input | Output => {}
            Workgroup if base.measure(block).is_none() => {
                let need = with!(
                    khr::workgroup_memory_explicit_layout::NAME,
                    PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR
                        .workgroup_memory_explicit_layout_scalar_block_layout
                );
                demands.add("the layout of its workgroup memory", need);
            }
            _ if base.measure(block).is_none() => {
                demands.add("the layout of a block", v12!(scalar_block_layout));
            }
            Uniform
                if module.has_decoration(block, Decoration::Block)
                    && extended.measure(block).is_none() =>
            {
                demands.add("the layout of a uniform block", v12!(uniform_buffer_standard_layout));
            }
            _ => {}
        }
    }
}

#[derive(Clone, Copy)]
struct Extent {
    size: u64,
    alignment: u64,
}

/// How the member of a struct lays out the matrices in it.
#[derive(Clone, Copy, Default)]
struct Matrices {
    stride: u64,
    is_row_major: bool,
}

struct Rules<'a> {
    shader: &'a Shader<'a>,
    /// The least alignment of an array, a matrix or a struct: 16 for the extended alignment.
    least_alignment: u64,
    structs: FxHashMap<Id, Option<Extent>>,
}

impl<'a> Rules<'a> {
    fn new(shader: &'a Shader<'a>, least_alignment: u64) -> Self {
        Self { shader, least_alignment, structs: FxHashMap::default() }
    }

    /// `None` if the type breaks the rules.
    fn measure(&mut self, ty: Id) -> Option<Extent> {
        self.measure_member(ty, Matrices::default())
    }

    fn measure_member(&mut self, ty: Id, matrices: Matrices) -> Option<Extent> {
        let module = self.shader.module;
        if let Some(numeric) = module.numeric(ty) {
            return Some(vector(numeric.width, numeric.lanes));
        }
        let element = module.arg_of(ty, 0);
        let count = self.shader.constants.member_count(ty).unwrap_or(1);
        match module.op_of(ty) {
            Op::TypeStruct => {
                if !self.structs.contains_key(&ty) {
                    let extent = self.measure_struct(ty);
                    self.structs.insert(ty, extent);
                }
                self.structs[&ty]
            }
            Op::TypeArray | Op::TypeRuntimeArray => {
                let stride = module.decoration_value(ty, Decoration::ArrayStride).unwrap_or(0);
                let element = self.measure_member(element, matrices)?;
                self.array(element, count, stride.into())
            }
            Op::TypeMatrix => {
                let column = module.numeric(element)?;
                let (lanes, count) = if matrices.is_row_major {
                    (count, column.lanes)
                } else {
                    (column.lanes, count)
                };
                self.array(vector(column.width, lanes), count, matrices.stride)
            }
            // Only a pointer is left.
            _ => Some(vector(64, 1)),
        }
    }

    fn array(&self, element: Extent, count: u32, stride: u64) -> Option<Extent> {
        let alignment = element.alignment.max(self.least_alignment);
        let size = (stride * u64::from(count.saturating_sub(1))).saturating_add(element.size);
        stride.is_multiple_of(alignment).then_some(Extent { size, alignment })
    }

    fn measure_struct(&mut self, ty: Id) -> Option<Extent> {
        let module = self.shader.module;
        let decoration = |index, wanted| module.decoration(ty, Some(index), wanted);
        let value = |index, wanted| {
            u64::from(*decoration(index, wanted).and_then(<[u32]>::first).unwrap_or(&0))
        };
        let members = (0..).zip(module.args_of(ty));
        let mut members = Vec::from_iter(
            members.map(|(index, &ty)| (value(index, Decoration::Offset), index, ty)),
        );
        members.sort_unstable();
        let (mut whole, mut free) = (Extent { size: 0, alignment: self.least_alignment }, 0);
        for (offset, index, member) in members {
            let stride = value(index, Decoration::MatrixStride);
            let is_row_major = decoration(index, Decoration::RowMajor).is_some();
            let Extent { size, alignment } =
                self.measure_member(member, Matrices { stride, is_row_major })?;
            let end = offset.saturating_add(size);
            let is_vector = module.op_of(member) == Op::TypeVector;
            let is_placed = match is_vector {
                true if size <= 16 => offset / 16 == (end - 1) / 16,
                true => offset.is_multiple_of(16),
                false => offset.is_multiple_of(alignment),
            };
            if !is_placed || offset < free {
                return None;
            }
            // No member may lie in the padding of an array, a matrix or a struct.
            free = if is_vector { end } else { end.checked_next_multiple_of(alignment)? };
            whole = Extent { size: end, alignment: whole.alignment.max(alignment) };
        }
        Some(whole)
    }
}

fn vector(width: u32, lanes: u32) -> Extent {
    let (scalar, lanes) = (u64::from(width / 8).max(1), u64::from(lanes.max(1)));
    Extent { size: scalar * lanes, alignment: scalar * lanes.next_power_of_two() }
}
