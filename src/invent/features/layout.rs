//! Types with offsets and strides, by each of Vulkan's packings.

use crate::invent::prelude::*;
use crate::invent::workshop::Workshop;
use crate::random::Random;

/// A uniform block aligns its arrays, structs and matrices to this many bytes.
const ROW: u32 = 16;
/// Front ends seldom leave more room than a packing asks for.
const PADDING_PERCENT: u32 = 5;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Packing {
    Std140,
    Std430,
    /// As `Std430`, but a block's own vectors need only stay within a row.
    Relaxed,
    Scalar,
}

/// A type before it is laid out.
#[derive(Clone)]
pub(super) enum Shape {
    Number(Numeric),
    Matrix {
        rows: u32,
        columns: u32,
        is_row_major: bool,
    },
    Array(Box<Shape>, u32),
    /// The length is the default of a specialization constant.
    SpecArray(Box<Shape>, u32),
    Struct(Vec<Shape>),
    /// An address, which has this pointer type.
    Address(Id),
    /// A type that has been laid out before.
    Laid(Laid),
}

#[derive(Clone, Copy)]
pub(super) struct Laid {
    pub ty: Id,
    pub size: u32,
    alignment: u32,
    /// The stride of the matrices in it, and whether they go by rows. The struct around it says both.
    matrix: Option<(u32, bool)>,
}

impl Shape {
    pub(super) fn number(random: &mut Random) -> Self {
        let scalar = [Numeric::INT, Numeric::UINT, Numeric::FLOAT][random.below(3)];
        Self::Number(scalar.with_lanes([1, 1, 2, 3, 4][random.below(5)]))
    }

    pub(super) fn matrix(random: &mut Random, is_row_major: bool) -> Self {
        Self::Matrix { rows: random.range(2..=4), columns: random.range(2..=4), is_row_major }
    }

    /// A shape with up to `depth` aggregates around each number.
    pub(super) fn any(random: &mut Random, depth: u32) -> Self {
        match random.below(if depth == 0 { 6 } else { 10 }) {
            0..=4 => Self::number(random),
            5 => {
                let is_row_major = random.coin();
                Self::matrix(random, is_row_major)
            }
            6 | 7 => Self::any(random, depth - 1).times(random.range(1..=3)),
            _ => Self::any(random, depth - 1).among_others(random, depth - 1),
        }
    }

    pub(super) fn times(self, length: u32) -> Self {
        Self::Array(Box::new(self), length)
    }

    /// A struct that has this for a member.
    pub(super) fn among_others(self, random: &mut Random, depth: u32) -> Self {
        let mut members = Vec::from_iter((0..random.below(3)).map(|_| Self::any(random, depth)));
        members.insert(random.below(members.len() + 1), self);
        Self::Struct(members)
    }
}

impl Packing {
    fn of_aggregate(self, alignment: u32) -> u32 {
        if self == Self::Std140 { alignment.max(ROW) } else { alignment }
    }

    fn of_number(self, number: Numeric) -> (u32, u32) {
        let bytes = number.width / 8;
        let lanes = if self == Self::Scalar { 1 } else { number.lanes.next_power_of_two() };
        (bytes * number.lanes, bytes * lanes)
    }

    fn stride(self, shop: &mut Workshop, size: u32, alignment: u32) -> u32 {
        // The scalar packing is known by its tight strides.
        let is_padded = self != Self::Scalar && shop.random.chance(PADDING_PERCENT);
        let padding = if is_padded { alignment } else { 0 };
        size.max(1).next_multiple_of(alignment) + padding
    }

    pub(super) fn lay_out(self, shop: &mut Workshop, shape: &Shape) -> Option<Laid> {
        let inner = if self == Self::Relaxed { Self::Std430 } else { self };
        Some(match *shape {
            Shape::Laid(laid) => laid,
            Shape::Address(ty) => Laid { ty, size: 8, alignment: 8, matrix: None },
            Shape::Number(number) => {
                let (size, alignment) = self.of_number(number);
                Laid { ty: shop.code.numeric_type(number), size, alignment, matrix: None }
            }
            Shape::Matrix { rows, columns, is_row_major } => {
                let column = shop.code.numeric_type(Numeric::FLOAT.with_lanes(rows));
                let (count, lanes) = if is_row_major { (rows, columns) } else { (columns, rows) };
                let (size, alignment) = self.of_number(Numeric::FLOAT.with_lanes(lanes));
                let alignment = self.of_aggregate(alignment);
                let stride = self.stride(shop, size, alignment);
                let ty = shop.matrix_type(column, columns)?;
                Laid { ty, size: count * stride, alignment, matrix: Some((stride, is_row_major)) }
            }
            Shape::Array(ref element, count) | Shape::SpecArray(ref element, count) => {
                let element = inner.lay_out(shop, element)?;
                let mut length = shop.code.constant(Numeric::UINT, count.into());
                if matches!(shape, Shape::SpecArray(..)) {
                    length = shop.spec_constant(length)?;
                }
                let alignment = self.of_aggregate(element.alignment);
                let stride = self.stride(shop, element.size, alignment);
                let ty = shop.code.value(Op::TypeArray, 0, &[element.ty, length]);
                shop.code.decorate(ty, Decoration::ArrayStride, &[stride]);
                Laid { ty, size: count * stride, alignment, ..element }
            }
            Shape::Struct(ref members) => {
                let laid = members.iter().map(|member| inner.lay_out(shop, member));
                let laid = laid.collect::<Option<Vec<Laid>>>()?;
                self.lay_out_struct(shop, &laid)
            }
        })
    }

    fn lay_out_struct(self, shop: &mut Workshop, members: &[Laid]) -> Laid {
        let ty =
            shop.code.value(Op::TypeStruct, 0, &Ids::from_iter(members.iter().map(|it| it.ty)));
        let mut end = 0_u32;
        for (index, member) in (0..).zip(members) {
            let padding = if shop.random.chance(PADDING_PERCENT) { member.alignment } else { 0 };
            let mut offset = end.next_multiple_of(member.alignment) + padding;
            if let (Self::Relaxed, Some(number)) = (self, shop.module().numeric(member.ty)) {
                let tight = end.next_multiple_of(number.width / 8);
                offset = if tight % ROW + member.size <= ROW { tight } else { offset };
            }
            shop.code.decorate_member(ty, index, Decoration::Offset, &[offset]);
            if let Some((stride, is_row_major)) = member.matrix {
                let order = if is_row_major { Decoration::RowMajor } else { Decoration::ColMajor };
                shop.code.decorate_member(ty, index, order, &[]);
                shop.code.decorate_member(ty, index, Decoration::MatrixStride, &[stride]);
            }
            end = offset + member.size;
        }
        let alignment = members.iter().map(|member| member.alignment).max().unwrap_or(4);
        let alignment = self.of_aggregate(alignment);
        // Even an empty struct gets some room, so that no two members have one offset.
        Laid { ty, size: end.max(1).next_multiple_of(alignment), alignment, matrix: None }
    }
}
