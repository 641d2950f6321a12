//! Invents a value of a given type, from the result down, so that all of it is used.

use super::draft::{Draft, Value};
use super::operations::{FAMILIES, Operand, Operations, Source};
use crate::passes::prelude::*;

const MAX_DEPTH: u32 = 4;
/// Each call is inlined in the end.
const MAX_CALLS: u32 = 3;

impl Draft<'_, '_> {
    pub(super) fn value(&mut self, ty: Id) -> Option<Id> {
        if self.depth > 0 && self.chance(self.palette.constants) {
            return self.constant(ty);
        }
        if self.depth < MAX_DEPTH && self.has_room() && self.chance(85 - 12 * self.depth) {
            self.depth += 1;
            let computed = (0..6).find_map(|_| self.computation(ty));
            self.depth -= 1;
            if let Some(value) = computed {
                return Some(value.id);
            }
        }
        let known = self.recent(|_, found| found == ty).filter(|_| self.chance(85));
        known
            .or_else(|| self.read_shader_memory(ty))
            .map(|value| value.id)
            .or_else(|| self.constant(ty))
    }

    pub(super) fn number(&mut self, numeric: Numeric) -> Option<Id> {
        self.run.numeric_type(numeric).and_then(|ty| self.value(ty))
    }

    pub(super) fn constant(&mut self, ty: Id) -> Option<Id> {
        if self.run.tries(Feature::UndefinedValues, 12) {
            return self.run.undef(ty);
        }
        self.run.odd_constant(ty)
    }

    /// Emits an operation on new values of these types, if the swarm has it.
    pub(super) fn operation(&mut self, op: Op, ty: Id, operands: &[Id]) -> Option<Value> {
        require!(self.run.swarm.has_op(op));
        let args: Ids = operands.iter().map(|&ty| self.value(ty)).collect::<Option<_>>()?;
        self.emit(op, ty, &args)
    }

    /// `None` if the sort of computation that was drawn cannot give the type.
    fn computation(&mut self, ty: Id) -> Option<Value> {
        match self.run.random.below(20) {
            0..=8 => self.arithmetic(ty),
            9 => self.conversion(ty),
            10 => self.reinterpretation(ty),
            11 => self.selection_of_values(ty),
            12 => {
                self.operation(Op::CopyObject, ty, &[ty]).or_else(|| self.call(|found| found == ty))
            }
            13 | 14 => self.load(ty),
            _ => self.composite_operation(ty),
        }
    }

    /// A scalar of the palette that passes `test`.
    pub(super) fn scalar(&mut self, test: fn(Numeric) -> bool) -> Option<Numeric> {
        self.run
            .random
            .pick_from(self.palette.scalars.iter().copied().filter(|&scalar| test(scalar)))
    }

    pub(super) fn integer(&mut self) -> Numeric {
        self.scalar(Numeric::is_int).unwrap_or(Numeric::INT)
    }

    fn arithmetic(&mut self, ty: Id) -> Option<Value> {
        let result = self.module().numeric(ty)?;
        let fitting = FAMILIES.iter().filter(|family| (family.yields)(result));
        let family =
            self.run.random.pick_from(fitting.flat_map(|it| std::iter::repeat_n(it, it.weight)))?;
        let (swarm, random) = (self.run.swarm, &mut self.run.random);
        let (op, mut args) = match family.operations {
            Operations::Core(ops) => (random.pick(ops).filter(|&op| swarm.has_op(op))?, Vec::new()),
            Operations::Glsl(ops) => {
                let op = random.pick(ops).filter(|&op| swarm.has_extended(op))?;
                (Op::ExtInst, vec![self.module().find_import(ExtSet::Glsl)?, op as u32])
            }
        };
        let source = match family.source {
            Source::Result => result,
            Source::Ints => self.scalar(Numeric::is_int)?.with_lanes(result.lanes),
            Source::Floats => self.scalar(Numeric::is_float)?.with_lanes(result.lanes),
            Source::Vector => result.with_lanes(self.palette.lanes),
            Source::Fixed(source) => source,
        };
        for operand in family.operands {
            let numeric = match operand {
                Operand::Alike if self.run.tries(Feature::MixedSigns, 30) => {
                    source.with_scalar(Scalar::Int { signed: !source.is_signed() })
                }
                Operand::Exact | Operand::Alike => source,
                Operand::Lane => source.with_lanes(1),
                Operand::Amounts => self.integer().with_lanes(source.lanes),
                Operand::Amount => self.integer(),
            };
            args.push(self.number(numeric)?);
        }
        self.emit(op, ty, &args)
    }

    fn selection_of_values(&mut self, ty: Id) -> Option<Value> {
        let takes_one_condition = self.module().version() >= Version::V1_4;
        let lanes = match self.module().numeric(ty) {
            Some(number) if !takes_one_condition || self.chance(50) => number.lanes,
            _ => takes_one_condition.then_some(1)?,
        };
        let condition = self.run.numeric_type(Numeric::BOOL.with_lanes(lanes))?;
        self.operation(Op::Select, ty, &[condition, ty, ty])
    }

    fn reinterpretation(&mut self, ty: Id) -> Option<Value> {
        let result = self.module().numeric(ty).filter(|result| !result.is_bool())?;
        let (scalar, bits) =
            (self.scalar(|scalar| !scalar.is_bool())?, result.width * result.lanes);
        let source = scalar.with_lanes(bits / scalar.width);
        require!(source != result && source.width * source.lanes == bits && source.lanes <= 4);

        let source = self.run.numeric_type(source)?;
        self.operation(Op::Bitcast, ty, &[source])
    }

    fn conversion(&mut self, ty: Id) -> Option<Value> {
        let lanes = self.module().numeric(ty)?.lanes;
        let source = self.scalar(|_| true)?.with_lanes(lanes);
        let source = self.run.numeric_type(source).filter(|&source| source != ty)?;
        let id = self.value(source)?;
        self.convert(Value { id, ty: source }, ty)
    }

    /// Converts a scalar or vector to another type with as many lanes.
    fn convert(&mut self, value: Value, ty: Id) -> Option<Value> {
        let (from, to) = (self.module().numeric(value.ty)?, self.module().numeric(ty)?);
        let mut args = vec![value.id];
        let op = match (from.scalar, to.scalar) {
            _ if from == to => return Some(value),
            (Scalar::Bool, _) => {
                args.extend([self.run.number(to, to.one())?, self.run.number(to, 0)?]);
                Op::Select
            }
            (_, Scalar::Bool) => {
                args.push(self.run.number(from, 0)?);
                if from.is_float() { Op::FOrdNotEqual } else { Op::INotEqual }
            }
            (Scalar::Float, Scalar::Float) => Op::FConvert,
            (Scalar::Float, _) if self.takes_as_signed(to) => Op::ConvertFToS,
            (Scalar::Float, _) => Op::ConvertFToU,
            (_, Scalar::Float) if self.takes_as_signed(from) => Op::ConvertSToF,
            (_, Scalar::Float) => Op::ConvertUToF,
            _ if from.width == to.width => Op::Bitcast,
            _ if self.takes_as_signed(to) => Op::SConvert,
            _ => Op::UConvert,
        };
        self.emit(op, ty, &args)
    }

    fn takes_as_signed(&mut self, number: Numeric) -> bool {
        number.is_signed() || self.run.tries(Feature::MixedSigns, 30)
    }

    /// A value of type `ty` that depends on `value`.
    pub(super) fn derive(&mut self, value: Value, ty: Id) -> Option<Value> {
        if value.ty == ty {
            return Some(value);
        }
        let lanes = |m: &Module, ty| m.numeric(ty).map(|number| number.lanes);
        let (from, to) = (lanes(self.module(), value.ty), lanes(self.module(), ty));
        if from.is_some() && from == to {
            return self.convert(value, ty);
        }
        if from != Some(1) {
            let (path, part) = self.run.path_into(value.ty)?;
            let part = self.emit(Op::CompositeExtract, part, &[&[value.id], &path[..]].concat())?;
            return self.derive(part, ty);
        }
        let (path, part) = self.run.path_into(ty)?;
        let part = self.derive(value, part)?;
        let whole = self
            .recent(|_, found| found == ty)
            .map(|whole| whole.id)
            .or_else(|| self.constant(ty))?;
        self.emit(Op::CompositeInsert, ty, &[&[part.id, whole], &path[..]].concat())
    }

    /// Calls a function whose return type passes `test`.
    pub(super) fn call(&mut self, test: impl Fn(Id) -> bool) -> Option<Value> {
        require!(self.calls < MAX_CALLS);
        let m = &self.run.cx.module;
        let callees = self.palette.callees.iter().copied();
        let callee = self.run.random.pick_from(callees.filter(|&it| test(m.return_type(it))))?;
        let types: Ids = m.parameters(callee).map(|parameter| m.ty(parameter)).collect();
        let (mut args, returned) = (vec![m.function_id(callee)], m.return_type(callee));
        self.calls += 1;
        for ty in types {
            args.push(match self.module().pointer(ty) {
                Some((_, pointee)) => self.variable(pointee).filter(|it| it.ty == ty)?.id,
                None => self.value(ty)?,
            });
        }
        self.emit(Op::FunctionCall, returned, &args)
    }
}
