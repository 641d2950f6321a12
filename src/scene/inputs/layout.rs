//! Walks the scalars of a type with an explicit layout.

use anyhow::{Context, Result, bail, ensure};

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
    /// A physical pointer to this type.
    Pointer(Id),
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
}

pub(super) struct Walk<'a> {
    module: &'a Module,
    constants: &'a Constants<'a>,
    runtime_length: u32,
    path: Vec<u32>,
    parts: u32,
    /// Where the runtime array ends, with the padding of its last element.
    end: u64,
}

type Visit<'a> = dyn FnMut(Leaf<'_>) + 'a;

impl<'a> Walk<'a> {
    pub fn new(module: &'a Module, constants: &'a Constants<'a>, runtime_length: u32) -> Self {
        Self { module, constants, runtime_length, path: Vec::new(), parts: 0, end: 0 }
    }

    /// Returns the least size of a buffer whose runtime array has all its elements.
    pub fn leaves(mut self, ty: Id, visit: &mut Visit<'_>) -> Result<usize> {
        ensure!(!self.module.holds(ty, Traits::TOO_DEEP), "a buffer's type is nested too deeply");
        ensure!(!self.module.holds(ty, Traits::ENCODED_FLOAT), "a buffer holds encoded floats");
        let parent = Parent::Other;
        let root =
            Place { offset: 0, parent, is_counted: true, matrix_stride: 0, row_major: false };
        self.walk(ty, root, visit)?;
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
            Op::TypeVector => {
                let size = self.number(element)?.size as u64;
                (0..module.arg_of(ty, 1)).try_for_each(|lane| {
                    let offset = place.offset + u64::from(lane) * size;
                    let place = Place { offset, parent: Parent::Other, ..place };
                    self.descend(lane, element, place, visit)
                })
            }
            _ => {
                let content = match module.pointer(ty) {
                    Some((StorageClass::PhysicalStorageBuffer, to)) => Content::Pointer(to),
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
