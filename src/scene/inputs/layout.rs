//! Walks the scalars of a type with an explicit layout.

use anyhow::{Context, Result, bail, ensure};

use super::addresses::{Addresses, Pointee};
use crate::ir::{Decoration, Id, Module, Op, StorageClass, Traits};
use crate::scene::number::Number;
use crate::semantics::Constants;

const MAX_PARTS: u32 = 1 << 22;
const MAX_OFFSET: u64 = 1 << 28;

pub(super) struct Leaf<'a> {
    pub offset: usize,
    pub content: Content,
    /// The indices that lead to it from the root.
    pub path: &'a [u32],
    pub parent: Parent,
    /// Whether each array on the path has a length that is known before specialization.
    pub is_counted: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Content {
    Number(Number),
    /// A physical pointer, or an integer that is used as one.
    Pointer(Pointee),
}

impl Content {
    pub fn size(self) -> usize {
        if let Self::Number(number) = self { number.size } else { 8 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Parent {
    Array,
    Matrix { on_diagonal: bool },
    Other,
}

/// What a type inherits from the types around it.
#[derive(Clone, Copy)]
struct Place {
    offset: u64,
    parent: Parent,
    is_counted: bool,
    matrix_stride: u64,
    row_major: bool,
    /// Its integers are addresses of this.
    pointee: Option<Pointee>,
}

pub(super) struct Walk<'a> {
    module: &'a Module,
    constants: &'a Constants<'a>,
    runtime_length: u32,
    addresses: Option<&'a Addresses>,
    path: Vec<u32>,
    parts: u32,
    /// Where the runtime array ends, with the padding of its last element.
    end: u64,
}

type Visit<'a> = dyn FnMut(Leaf<'_>) + 'a;

impl<'a> Walk<'a> {
    pub fn new(module: &'a Module, constants: &'a Constants<'a>, runtime_length: u32) -> Self {
        let (addresses, path) = Default::default();
        Self { module, constants, runtime_length, addresses, path, parts: 0, end: 0 }
    }

    pub fn with_addresses(self, addresses: &'a Addresses) -> Self {
        Self { addresses: Some(addresses), ..self }
    }

    /// Returns the least size of a buffer whose runtime array has all its elements.
    pub fn leaves(self, ty: Id, visit: &mut Visit<'_>) -> Result<usize> {
        self.leaves_of(Pointee { ty, is_repeated: false }, visit)
    }

    /// What is repeated lies in a row like the elements of a runtime array, unless it ends in one.
    pub fn leaves_of(mut self, pointee: Pointee, visit: &mut Visit<'_>) -> Result<usize> {
        let ty = pointee.ty;
        ensure!(!self.module.holds(ty, Traits::TOO_DEEP), "a buffer's type is nested too deeply");
        ensure!(!self.module.holds(ty, Traits::ENCODED_FLOAT), "a buffer holds encoded floats");
        let root = Place {
            offset: 0,
            parent: Parent::Other,
            is_counted: true,
            matrix_stride: 0,
            row_major: false,
            pointee: None,
        };
        let (mut size, mut alignment) = (0, 1);
        self.walk(ty, root, &mut |leaf| {
            size = size.max(leaf.offset + leaf.content.size());
            alignment = alignment.max(leaf.content.size());
            visit(leaf);
        })?;
        if pointee.is_repeated && self.end == 0 {
            let stride = size.next_multiple_of(alignment) as u64;
            for index in 1..u64::from(self.runtime_length) {
                self.walk(ty, Place { offset: index * stride, ..root }, visit)?;
            }
        }
        ensure!(self.end <= MAX_OFFSET, "a buffer is larger than {} MiB", MAX_OFFSET >> 20);
        Ok(self.end as usize)
    }

    fn walk(&mut self, ty: Id, place: Place, visit: &mut Visit<'_>) -> Result<()> {
        let module = self.module;
        self.parts += 1;
        ensure!(self.parts <= MAX_PARTS && self.path.len() < 256, "a buffer has too many parts");
        ensure!(place.offset < MAX_OFFSET, "a buffer is larger than {} MiB", MAX_OFFSET >> 20);
        let element = module.arg_of(ty, 0);
        match module.op_of(ty) {
            Op::TypeStruct => (0..).zip(module.args_of(ty)).try_for_each(|(index, &member)| {
                self.descend(index, member, self.member_place(ty, index, place)?, visit)
            }),
            Op::TypeArray | Op::TypeRuntimeArray => {
                let stride = module.decoration_value(ty, Decoration::ArrayStride);
                let stride = stride.with_context(|| format!("array type %{ty} has no stride"))?;
                let length = match module.op_of(ty) {
                    Op::TypeArray => self.constants.count(module.arg_of(ty, 1))?,
                    _ => {
                        self.end =
                            place.offset + u64::from(self.runtime_length) * u64::from(stride);
                        self.runtime_length
                    }
                };
                let is_counted = place.is_counted && module.member_count(ty).is_some();
                (0..length).try_for_each(|index| {
                    let offset = place.offset + u64::from(index) * u64::from(stride);
                    let place = Place { offset, parent: Parent::Array, is_counted, ..place };
                    self.descend(index, element, place, visit)
                })
            }
            Op::TypeMatrix => self.walk_matrix(ty, place, visit),
            Op::TypeVector if place.pointee.is_none() => {
                let size = self.number(element)?.size as u64;
                (0..module.arg_of(ty, 1)).try_for_each(|lane| {
                    let offset = place.offset + u64::from(lane) * size;
                    let place = Place { offset, parent: Parent::Other, ..place };
                    self.descend(lane, element, place, visit)
                })
            }
            _ => {
                let content = match (module.pointer(ty), place.pointee) {
                    (Some((StorageClass::PhysicalStorageBuffer, ty)), _) => {
                        Content::Pointer(Pointee { ty, is_repeated: false })
                    }
                    (_, Some(pointee)) => Content::Pointer(pointee),
                    _ => Content::Number(self.number(ty)?),
                };
                let Place { offset, parent, is_counted, .. } = place;
                let (offset, path) = (offset as usize, &self.path[..]);
                visit(Leaf { offset, content, path, parent, is_counted });
                Ok(())
            }
        }
    }

    fn descend(&mut self, index: u32, ty: Id, place: Place, visit: &mut Visit<'_>) -> Result<()> {
        self.path.push(index);
        self.walk(ty, place, visit)?;
        self.path.pop();
        Ok(())
    }

    fn member_place(&self, ty: Id, index: u32, outer: Place) -> Result<Place> {
        let decoration = |decoration| self.module.decoration(ty, Some(index), decoration);
        let value = |wanted| decoration(wanted).and_then(<[u32]>::first).map(|&v| u64::from(v));
        let Some(offset) = value(Decoration::Offset) else {
            bail!("member {index} of struct %{ty} has no offset");
        };
        Ok(Place {
            offset: outer.offset + offset,
            parent: Parent::Other,
            is_counted: outer.is_counted,
            matrix_stride: value(Decoration::MatrixStride).unwrap_or(0),
            row_major: decoration(Decoration::RowMajor).is_some(),
            pointee: self.addresses.and_then(|addresses| addresses.pointee(ty, index)),
        })
    }

    fn walk_matrix(&mut self, ty: Id, place: Place, visit: &mut Visit<'_>) -> Result<()> {
        let (column_type, columns) = (self.module.arg_of(ty, 0), self.module.arg_of(ty, 1));
        let (scalar, rows) =
            (self.module.arg_of(column_type, 0), self.module.arg_of(column_type, 1));
        ensure!(columns <= 4 && rows <= 4, "matrix type %{ty} is too large");
        let size = self.number(scalar)?.size as u64;
        for column in 0..columns {
            self.path.push(column);
            for row in 0..rows {
                let (major, minor) = if place.row_major { (row, column) } else { (column, row) };
                let offset =
                    place.offset + u64::from(major) * place.matrix_stride + u64::from(minor) * size;
                let parent = Parent::Matrix { on_diagonal: row == column };
                self.descend(row, scalar, Place { offset, parent, ..place }, visit)?;
            }
            self.path.pop();
        }
        Ok(())
    }

    fn number(&self, ty: Id) -> Result<Number> {
        let number = self.module.numeric(ty).and_then(Number::of);
        number.with_context(|| format!("a buffer holds type %{ty}, which has no known layout"))
    }
}
