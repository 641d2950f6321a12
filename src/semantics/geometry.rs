//! Operations on whole vectors and matrices of floats.

use smallvec::SmallVec;
use spirv::GlslStd450Op as Glsl;

use super::floats::choose;
use super::{Cause, Computation, Lanes, Operation, Real};
use crate::ir::Op;

type Vector = SmallVec<[Real; 4]>;

impl Computation<'_> {
    pub(super) fn geometry(&self, out: &mut Lanes) -> bool {
        use Operation::{Core, Glsl as Ext};
        let mut give = |real: Real| out.push(self.finish(real));
        match self.operation {
            Core(Op::Dot) => give(self.dot(0, 1)),
            Core(Op::MatrixTimesScalar) => {
                (0..self.length(0)).for_each(|lane| give(self.real(0, lane) * self.real(1, 0)));
            }
            Core(Op::OuterProduct) => {
                for column in 0..self.length(1) {
                    (0..self.length(0))
                        .for_each(|row| give(self.real(0, row) * self.real(1, column)));
                }
            }
            Core(op @ (Op::VectorTimesMatrix | Op::MatrixTimesVector | Op::MatrixTimesMatrix)) => {
                // A vector is one row on the left, and one column on the right.
                let rows = if op == Op::VectorTimesMatrix { 1 } else { self.rows(0) };
                let (inner, left, right) = (self.rows(1), self.vector(0), self.vector(1));
                for column in right.chunks(inner) {
                    for row in 0..rows.min(left.len()) {
                        give(self.sum(
                            left[row..].iter().step_by(rows).zip(column).map(|(&a, &b)| a * b),
                        ));
                    }
                }
            }
            Ext(Glsl::Length) => give(self.norm(&self.vector(0))),
            Ext(Glsl::Distance) => {
                let between =
                    (0..self.length(0)).map(|lane| self.real(0, lane) - self.real(1, lane));
                give(self.norm(&between.collect::<Vector>()));
            }
            Ext(Glsl::Normalize) => {
                let scale = self.sum_of_squares(&self.vector(0)).inverse_sqrt();
                self.vector(0).into_iter().for_each(|lane| give(lane * scale));
            }
            Ext(Glsl::Cross) => {
                for (i, j) in [(1, 2), (2, 0), (0, 1)] {
                    give(self.real(0, i) * self.real(1, j) - self.real(1, i) * self.real(0, j));
                }
            }
            Ext(Glsl::FaceForward) => {
                let facing = self.dot(2, 1);
                let is_forward = facing.is_less(facing.like(0.0));
                self.vector(0).into_iter().for_each(|lane| give(choose(is_forward, lane, -lane)));
            }
            Ext(Glsl::Reflect) => {
                let along = self.dot(1, 0);
                for lane in 0..self.lanes() {
                    give(self.real(0, lane) - along.like(2.0) * along * self.real(1, lane));
                }
            }
            Ext(Glsl::Refract) => {
                let along = self.dot(1, 0);
                let (eta, one) = (self.real(2, 0).converted(along.precision), along.like(1.0));
                let k = one - eta * eta * (one - along * along);
                let is_total_reflection = k.is_less(k.like(0.0));
                for lane in 0..self.lanes() {
                    let bent =
                        eta * self.real(0, lane) - (eta * along + k.sqrt()) * self.real(1, lane);
                    give(choose(is_total_reflection, k.like(0.0), bent));
                }
            }
            // Vulkan promises no precision for these two, so only their plain values are known.
            Ext(Glsl::Determinant) => {
                let matrix = self.vector(0);
                give(self.unbounded(determinant(&plains(&matrix), self.rows(0)), &matrix));
            }
            Ext(Glsl::MatrixInverse) => self.inverse(&mut give),
            _ => return false,
        }
        true
    }

    /// The scalars of an operand. No matrix has more than 16.
    fn length(&self, index: usize) -> usize {
        self.operand(index).lanes.len().min(16)
    }

    pub(super) fn rows(&self, index: usize) -> usize {
        self.operand(index).numeric.lanes.clamp(1, 16) as usize
    }

    fn vector(&self, index: usize) -> Vector {
        (0..self.length(index)).map(|lane| self.real(index, lane)).collect()
    }

    fn zero(&self) -> Real {
        Real::constant(0.0, self.precision(self.result))
    }

    fn sum(&self, terms: impl Iterator<Item = Real>) -> Real {
        terms.reduce(|total, term| total + term).unwrap_or_else(|| self.zero())
    }

    fn dot(&self, a: usize, b: usize) -> Real {
        self.sum((0..self.length(a)).map(|lane| self.real(a, lane) * self.real(b, lane)))
    }

    fn sum_of_squares(&self, vector: &[Real]) -> Real {
        self.sum(vector.iter().map(|&lane| lane * lane)).max(self.zero())
    }

    fn norm(&self, vector: &[Real]) -> Real {
        self.sum_of_squares(vector).sqrt()
    }

    fn unbounded(&self, plain: f64, sources: &[Real]) -> Real {
        let result = self.zero().with_plain(plain).opened();
        sources.iter().fold(result, |result, &source| result.depending_on(source))
    }

    fn inverse(&self, give: &mut impl FnMut(Real)) {
        let (matrix, size) = (self.vector(0), self.rows(0));
        let numbers = plains(&matrix);
        let whole = determinant(&numbers, size);
        let is_singular = whole == 0.0 && matrix.iter().all(|real| real.is_point());
        for (column, row) in (0..matrix.len()).map(|index| (index / size, index % size)) {
            let element = self.unbounded(cofactor(&numbers, size, row, column) / whole, &matrix);
            give(self.undefined_if(is_singular, Cause::OutsideDomain, element));
        }
    }
}

fn plains(matrix: &[Real]) -> Vec<f64> {
    matrix.iter().map(|real| real.plain).collect()
}

fn determinant(matrix: &[f64], size: usize) -> f64 {
    match size {
        0 => 1.0,
        _ if size > 4 || matrix.len() != size * size => f64::NAN,
        _ => (0..size).map(|row| matrix[row] * cofactor(matrix, size, 0, row)).sum(),
    }
}

fn cofactor(matrix: &[f64], size: usize, column: usize, row: usize) -> f64 {
    let kept = (0..matrix.len()).filter(|index| index / size != column && index % size != row);
    let minor = determinant(&kept.map(|index| matrix[index]).collect::<Vec<_>>(), size - 1);
    if (column + row).is_multiple_of(2) { minor } else { -minor }
}
