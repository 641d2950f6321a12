//! `%d = OpDot %float %u %v` becomes `%d = u.x * v.x + u.y * v.y`, and likewise for the matrix
//! operations. Stored sequences fix the order of the new instructions.

use crate::transformations::emitter::Emitter;
use crate::transformations::prelude::*;

pub(crate) fn accepts(op: Op) -> bool {
    op == Op::Transpose || within(op, Op::VectorTimesScalar, Op::Dot)
}

/// How many new instructions the expansion of `inst` takes, if it has one.
pub(crate) fn fresh_id_count(m: &Module, inst: Inst) -> Option<u32> {
    let (left, right) = (size(m, m.arg(inst, 0)), size(m, m.arg(inst, 1)));
    let (columns, rows) = if m.op(inst) == Op::VectorTimesMatrix { right? } else { left? };
    Some(match m.op(inst) {
        Op::Transpose => rows * (2 * columns + 1),
        Op::VectorTimesScalar => 2 * columns,
        Op::MatrixTimesScalar => 2 * columns * (rows + 1),
        Op::VectorTimesMatrix => rows * (3 * columns + 1),
        Op::MatrixTimesVector => 3 * columns * rows + 2 * columns - rows,
        Op::MatrixTimesMatrix => right?.0 * (2 + rows * (5 * columns - 1)),
        Op::OuterProduct => 2 * right?.0 * (columns + 1),
        Op::Dot => 4 * columns - 2,
        _ => return None,
    })
}

/// The member count of a vector or matrix, and that of its members.
fn size(m: &Module, value: Id) -> Option<(u32, u32)> {
    let ty = m.value_type(value).filter(|&ty| m.is_plain(ty) && m.part_count(ty) < 300)?;
    Some((m.member_count(ty)?, m.member_count(m.element_type(ty, 0)?).unwrap_or(1)))
}

fn each(count: u32, make: impl FnMut(u32) -> Id) -> Ids {
    (0..count).map(make).collect()
}

impl Emitter<'_> {
    fn count(&self, value: Id) -> u32 {
        self.module.member_count(self.module.type_of(value)).unwrap_or(0)
    }

    fn members(&mut self, value: Id) -> Ids {
        each(self.count(value), |index| self.extract(value, index))
    }

    fn multiply(&mut self, a: Id, b: Id) -> Id {
        self.add(Op::FMul, self.module.type_of(a), &[a, b])
    }

    /// Extracts each lane of `vector` and passes it, with its index, to `combine`.
    fn map_lanes(&mut self, vector: Id, mut combine: impl FnMut(&mut Self, Id, u32) -> Id) -> Ids {
        each(self.count(vector), |index| {
            let lane = self.extract(vector, index);
            combine(self, lane, index)
        })
    }

    /// The members of the result of `op(a, b)`; for a dot product, the terms to add up.
    fn expand(&mut self, op: Op, ty: Id, a: Id, b: Id) -> Ids {
        let column_type = self.module.element_type(ty, 0).unwrap_or(0);
        let (count, rows) = (
            self.module.member_count(ty).unwrap_or(0),
            self.module.member_count(column_type).unwrap_or(0),
        );
        let build =
            |code: &mut Self, parts: Ids| code.add(Op::CompositeConstruct, column_type, &parts);
        let row_of =
            |code: &mut Self, row| code.map_lanes(a, |code, column, _| code.extract(column, row));
        match op {
            Op::Transpose => each(count, |row| {
                let parts = row_of(self, row);
                build(self, parts)
            }),
            Op::VectorTimesScalar => self.map_lanes(a, |code, lane, _| code.multiply(lane, b)),
            Op::MatrixTimesScalar => self.map_lanes(a, |code, column, _| {
                let parts = code.map_lanes(column, |code, lane, _| code.multiply(lane, b));
                build(code, parts)
            }),
            Op::VectorTimesMatrix => {
                let lanes = self.members(a);
                self.map_lanes(b, |code, column, _| {
                    let terms = code.map_lanes(column, |code, entry, row| {
                        code.multiply(lanes[row as usize], entry)
                    });
                    code.reduce(Op::FAdd, &terms)
                })
            }
            Op::MatrixTimesVector => {
                let (columns, lanes) = (self.members(a), self.members(b));
                each(count, |row| {
                    let mut term = |(&column, &lane)| {
                        let entry = self.extract(column, row);
                        self.multiply(entry, lane)
                    };
                    let terms: Ids = columns.iter().zip(&lanes).map(&mut term).collect();
                    self.reduce(Op::FAdd, &terms)
                })
            }
            Op::MatrixTimesMatrix => self.map_lanes(b, |code, right, _| {
                let sums = each(rows, |row| {
                    let terms = code.map_lanes(a, |code, left, index| {
                        let (x, y) = (code.extract(left, row), code.extract(right, index));
                        code.multiply(x, y)
                    });
                    code.reduce(Op::FAdd, &terms)
                });
                build(code, sums)
            }),
            Op::OuterProduct => self.map_lanes(b, |code, y, _| {
                let parts = code.map_lanes(a, |code, x, _| code.multiply(y, x));
                build(code, parts)
            }),
            _ => self.map_lanes(a, |code, x, index| {
                let y = code.extract(b, index);
                code.multiply(x, y)
            }),
        }
    }
}

impl Transform for ReplaceLinearAlgebraInstruction {
    type Site = Inst;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let inst = cx.locate(self.instruction_descriptor)?;
        require!(
            fresh_id_count(m, inst)? as usize == self.fresh_ids.len()
                && cx.are_fresh(&self.fresh_ids)
        );
        Some(inst)
    }

    fn hazard(&self, cx: &Context, &inst: &Self::Site) -> Option<Hazard> {
        require!(cx.may_run(inst));
        let m = &cx.module;
        // The sums get a fixed order, which may round differently.
        let sums = matches!(
            m.op(inst),
            Op::Dot | Op::VectorTimesMatrix | Op::MatrixTimesVector | Op::MatrixTimesMatrix
        );
        Hazard::Decoration
            .when(m.is_decorated(m.id(inst)))
            .or(Hazard::InexactFloat.when(sums && (cx.usage.invariance || cx.usage.float_bits)))
    }

    fn apply(&self, cx: &mut Context, inst: Self::Site) {
        let m = &mut cx.module;
        let (op, ty, a, b) = (m.op(inst), m.ty(inst), m.arg(inst, 0), m.arg(inst, 1));
        let mut code = Emitter::new(m, inst, &self.fresh_ids);
        let parts = code.expand(op, ty, a, b);
        match (op, &parts[..]) {
            (Op::Dot, [_, _]) => m.replace(inst, Op::FAdd, &parts),
            (Op::Dot, [rest @ .., last]) => {
                let sum = code.reduce(Op::FAdd, rest);
                m.replace(inst, Op::FAdd, &[*last, sum])
            }
            _ => m.replace(inst, Op::CompositeConstruct, &parts),
        };
    }

    fn fresh_ids(&self) -> Ids {
        self.fresh_ids[..].into()
    }

    fn describe(&self) -> String {
        format!("expand {} into scalar arithmetic", place(self.instruction_descriptor))
    }
}
