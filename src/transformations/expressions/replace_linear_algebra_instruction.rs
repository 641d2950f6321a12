//! `%d = OpDot %float %u %v` becomes `%d = u.x * v.x + u.y * v.y`, and likewise for the matrix
//! operations. Stored sequences fix the order of the new instructions.

use crate::transformations::prelude::*;

/// More values than any valid matrix holds, and few enough that no count overflows.
const MAX_PARTS: u32 = 299;

pub(crate) fn accepts(op: Op) -> bool {
    op == Op::Transpose || within(op, Op::VectorTimesScalar, Op::Dot)
}

/// How many new instructions the expansion of `inst` takes, if it has one.
pub(crate) fn fresh_id_count(m: &Module, inst: Inst) -> Option<u32> {
    let [left, right] = m.leading_args(inst).map(|operand| size(m, operand));
    let right_columns = right.map(|(columns, _)| columns);
    // A vector counts as one row.
    let (columns, rows) = if m.op(inst) == Op::VectorTimesMatrix { right? } else { left? };
    Some(match m.op(inst) {
        Op::Transpose => rows * (2 * columns + 1),
        Op::VectorTimesScalar => 2 * columns,
        Op::MatrixTimesScalar => 2 * columns * (rows + 1),
        Op::VectorTimesMatrix => rows * (3 * columns + 1),
        Op::MatrixTimesVector => 3 * columns * rows + 2 * columns - rows,
        Op::MatrixTimesMatrix => right_columns? * (2 + rows * (5 * columns - 1)),
        Op::OuterProduct => 2 * right_columns? * (columns + 1),
        Op::Dot => 4 * columns - 2,
        _ => return None,
    })
}

/// The member count of a vector or matrix, and that of its members.
fn size(m: &Module, value: Id) -> Option<(u32, u32)> {
    let ty = m.value_type(value).filter(|&ty| m.is_plain(ty) && m.part_count(ty) <= MAX_PARTS)?;
    Some((m.member_count(ty)?, m.member_count(m.element_type(ty, 0)?).unwrap_or(1)))
}

fn each(count: u32, make: impl FnMut(u32) -> Id) -> Ids {
    (0..count).map(make).collect()
}

type Code<'a> = Builder<&'a mut Module>;

fn member_count(code: &Code, value: Id) -> u32 {
    code.module().member_count(code.module().type_of(value)).unwrap_or(0)
}

fn members(code: &mut Code, value: Id) -> Ids {
    each(member_count(code, value), |index| code.extract(value, index))
}

fn multiply(code: &mut Code, a: Id, b: Id) -> Id {
    code.value(Op::FMul, code.module().type_of(a), &[a, b])
}

/// Extracts each lane of `vector` and passes it, with its index, to `combine`.
fn map_lanes(
    code: &mut Code,
    vector: Id,
    mut combine: impl FnMut(&mut Code, Id, u32) -> Id,
) -> Ids {
    each(member_count(code, vector), |index| {
        let lane = code.extract(vector, index);
        combine(code, lane, index)
    })
}

/// The members of the result of `op(a, b)`; for a dot product, the terms to add up.
fn expand(code: &mut Code, op: Op, ty: Id, a: Id, b: Id) -> Ids {
    let column_type = code.module().element_type(ty, 0).unwrap_or(0);
    let (count, rows) = (
        code.module().member_count(ty).unwrap_or(0),
        code.module().member_count(column_type).unwrap_or(0),
    );
    let build =
        |code: &mut Code, parts: Ids| code.value(Op::CompositeConstruct, column_type, &parts);
    let row_of =
        |code: &mut Code, row| map_lanes(code, a, |code, column, _| code.extract(column, row));
    match op {
        Op::Transpose => each(count, |row| {
            let parts = row_of(code, row);
            build(code, parts)
        }),
        Op::VectorTimesScalar => map_lanes(code, a, |code, lane, _| multiply(code, lane, b)),
        Op::MatrixTimesScalar => map_lanes(code, a, |code, column, _| {
            let parts = map_lanes(code, column, |code, lane, _| multiply(code, lane, b));
            build(code, parts)
        }),
        Op::VectorTimesMatrix => {
            let lanes = members(code, a);
            map_lanes(code, b, |code, column, _| {
                let terms = map_lanes(code, column, |code, entry, row| {
                    multiply(code, lanes[row as usize], entry)
                });
                code.reduce(Op::FAdd, &terms)
            })
        }
        Op::MatrixTimesVector => {
            let (columns, lanes) = (members(code, a), members(code, b));
            each(count, |row| {
                let mut term = |(&column, &lane)| {
                    let entry = code.extract(column, row);
                    multiply(code, entry, lane)
                };
                let terms: Ids = columns.iter().zip(&lanes).map(&mut term).collect();
                code.reduce(Op::FAdd, &terms)
            })
        }
        Op::MatrixTimesMatrix => map_lanes(code, b, |code, right, _| {
            let sums = each(rows, |row| {
                let terms = map_lanes(code, a, |code, left, index| {
                    let (x, y) = (code.extract(left, row), code.extract(right, index));
                    multiply(code, x, y)
                });
                code.reduce(Op::FAdd, &terms)
            });
            build(code, sums)
        }),
        Op::OuterProduct => map_lanes(code, b, |code, y, _| {
            let parts = map_lanes(code, a, |code, x, _| multiply(code, y, x));
            build(code, parts)
        }),
        _ => map_lanes(code, a, |code, x, index| {
            let y = code.extract(b, index);
            multiply(code, x, y)
        }),
    }
}

impl Transform for ReplaceLinearAlgebraInstruction {
    type Site = Inst;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let inst = cx.locate(self.instruction_descriptor)?;
        require!(fresh_id_count(m, inst)? as usize == self.fresh_ids.len());
        require!(cx.are_fresh(&self.fresh_ids));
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
        // The new arithmetic has no decorations, such as NoContraction.
        Hazard::Decoration
            .when(m.is_decorated(m.id(inst)))
            .or(Hazard::InexactFloat.when(sums && (cx.usage.invariance || cx.usage.float_bits)))
    }

    fn apply(&self, cx: &mut Context, inst: Self::Site) {
        let m = &mut cx.module;
        let (op, ty, [a, b]) = (m.op(inst), m.ty(inst), m.leading_args(inst));
        let mut code = Builder::before(&mut *m, inst).with_ids(&self.fresh_ids);
        let parts = expand(&mut code, op, ty, a, b);
        match (op, &parts[..]) {
            // The instruction itself becomes the last addition.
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
