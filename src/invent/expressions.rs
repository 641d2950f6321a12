//! Invents a value of a given type, from the result down, so that all of it is used.

use super::draft::{Draft, Value, Wanted};
use super::operations::{Family, Operand, Source, takes_any_two_of_its_type};
use super::prelude::*;
use crate::semantics::Operation;

const MAX_DEPTH: u32 = 4;
/// Each call is inlined in the end.
const MAX_CALLS: u32 = 3;

/// A way to compute a value of some type, and how often it is tried beside the others.
pub(super) type Expression = (usize, fn(&mut Draft, Id) -> Option<Value>);

const EXPRESSIONS: &[Expression] = &[
    (10, |draft, ty| draft.arithmetic(ty)),
    (1, |draft, ty| draft.conversion(ty)),
    (1, |draft, ty| draft.reinterpretation(ty)),
    (1, |draft, ty| draft.selection_of_values(ty)),
    (1, |draft, ty| {
        draft.operation(Op::CopyObject, ty, &[ty]).or_else(|| draft.call(|found| found == ty))
    }),
    (2, |draft, ty| draft.load(ty)),
    (5, |draft, ty| draft.composite_operation(ty)),
];
/// So many of them come first, which use neither memory nor composites.
const PURE: usize = 4;

impl Draft<'_> {
    pub(super) fn value(&mut self, ty: Id) -> Option<Id> {
        match self.next_value.take() {
            Some(Wanted::Chain(links)) => return self.chain(ty, links).map(|value| value.id),
            Some(Wanted::Constant) => return self.constant(ty),
            None => {}
        }
        if self.depth > 0 && self.chance(self.palette.constants) {
            return self.constant(ty);
        }
        if self.depth < MAX_DEPTH && self.has_room() && self.chance(95 - 15 * self.depth) {
            self.depth += 1;
            let computed = (0..6).find_map(|_| self.computation(ty));
            self.depth -= 1;
            if let Some(value) = computed {
                return Some(value.id);
            }
        }
        let known = self.recent(|_, found| found == ty).filter(|_| self.chance(85));
        known.or_else(|| self.unknown(ty)).map(|value| value.id).or_else(|| self.constant(ty))
    }

    pub(super) fn number(&mut self, numeric: Numeric) -> Option<Id> {
        self.host.numeric_type(numeric).and_then(|ty| self.value(ty))
    }

    pub(super) fn constant(&mut self, ty: Id) -> Option<Id> {
        if !self.is_live() && self.host.tries(Habit::UndefinedValues, 12) {
            return self.host.undef(ty);
        }
        let constant = self.host.odd_constant(ty)?;
        let is_scalar = !self.module().is_composite(ty);
        let op = if is_scalar { Op::SpecConstant } else { Op::SpecConstantComposite };
        let is_special =
            !self.is_closed() && self.allows(op) && self.host.tries(Habit::SpecConstants, 8);
        is_special.then(|| self.host.spec_constant(constant)).flatten().or(Some(constant))
    }

    /// Emits an operation on new values of these types, if the swarm has it.
    pub(super) fn operation(&mut self, op: Op, ty: Id, operands: &[Id]) -> Option<Value> {
        require!(self.host.swarm().has_op(op));
        let args: Ids = operands.iter().map(|&ty| self.value(ty)).collect::<Option<_>>()?;
        self.emit(op, ty, &args)
    }

    /// `None` if the sort of computation that was drawn cannot give the type.
    fn computation(&mut self, ty: Id) -> Option<Value> {
        let is_mixed = self.host.swarm().has(Habit::MixedExpressions) || !self.is_live();
        let is_scalar = self.module().numeric(ty).is_some_and(|number| number.lanes == 1);
        let choices = if is_mixed || !is_scalar { EXPRESSIONS } else { &EXPRESSIONS[..PURE] };
        self.host.random().pick_weighted(choices, |&(weight, _)| weight)?.1(self, ty)
    }

    /// A scalar of the palette that passes `test`.
    pub(super) fn scalar(&mut self, test: fn(Numeric) -> bool) -> Option<Numeric> {
        self.host
            .random()
            .pick_from(self.palette.scalars.iter().copied().filter(|&scalar| test(scalar)))
    }

    pub(super) fn integer(&mut self) -> Numeric {
        self.scalar(Numeric::is_int).unwrap_or(Numeric::INT)
    }

    fn arithmetic(&mut self, ty: Id) -> Option<Value> {
        let result = self.module().numeric(ty)?;
        let fitting = self.palette.operations.iter().filter(|(family, _)| (family.yields)(result));
        let drawn = self.host.random().pick_from(fitting.copied())?;
        self.arithmetic_of(drawn, result, None)
    }

    /// With `links`, one operand is a [chain](Self::chain) of so many, and the others are constants.
    pub(super) fn arithmetic_of(
        &mut self,
        (family, operation): (&Family, Operation),
        result: Numeric,
        links: Option<u32>,
    ) -> Option<Value> {
        let ty = self.host.numeric_type(result)?;
        let source = match family.source {
            Source::Result => result,
            Source::Ints => self.scalar(Numeric::is_int)?.with_lanes(result.lanes),
            Source::Floats => self.scalar(Numeric::is_float)?.with_lanes(result.lanes),
            Source::Vector => result.with_lanes(self.palette.lanes),
            Source::Fixed(source) => source,
        };
        let mut args = Ids::new();
        let is_chain = self.host.tries(Habit::Chains, 85);
        let (link, usual) =
            (self.host.random().below(family.operands.len()), self.palette.constants);
        for (index, &operand) in family.operands.iter().enumerate() {
            if is_chain {
                self.palette.constants = if index == link { usual / 4 } else { 100 };
            }
            // Folders have rules for an operation on one value twice.
            let is_alike = matches!(operand, Operand::Exact | Operand::Alike);
            let first = args.first().copied().filter(|_| is_alike);
            let again = first.filter(|_| self.chance(8));
            self.next_value =
                links.map(|it| if index == link { Wanted::Chain(it) } else { Wanted::Constant });
            let arg = match links {
                Some(_) => again,
                None => again.or_else(|| self.sibling(first?)),
            };
            let arg = arg.or_else(|| self.operand(operand, source));
            self.next_value = None;
            self.palette.constants = usual;
            args.push(arg?);
        }
        self.apply(operation, ty, &args)
    }

    /// The operation that made `value`, on one of its two operands and a new one: `a * c` for `a * b`.
    /// Folders factor these, and value numbering must tell them apart.
    fn sibling(&mut self, value: Id) -> Option<Id> {
        require!(self.host.tries(Habit::Siblings, 35));
        let sketch = self.code.module();
        let (op, ty) = (sketch.op_of(value), sketch.type_of(value));
        require!(takes_any_two_of_its_type(op));
        let mut args = [self.host.random().pick(sketch.args_of(value))?, self.value(ty)?];
        self.host.random().shuffle(&mut args);
        Some(self.emit(op, ty, &args)?.id)
    }

    pub(super) fn apply(&mut self, operation: Operation, ty: Id, args: &[Id]) -> Option<Value> {
        match operation {
            Operation::Core(op) => self.emit(op, ty, args),
            Operation::Glsl(op) => {
                let set = self.module().find_import(ExtSet::Glsl)?;
                self.emit(Op::ExtInst, ty, &[&[set, op as u32], args].concat())
            }
        }
    }

    fn operand(&mut self, operand: Operand, source: Numeric) -> Option<Id> {
        let is_mixed = source.is_int() && self.host.tries(Habit::MixedSigns, 30);
        let alike = if is_mixed {
            source.with_scalar(Scalar::Int { signed: !source.is_signed() })
        } else {
            source
        };
        let amounts = if self.chance(50) && source.is_int() {
            alike
        } else {
            self.integer().with_lanes(source.lanes)
        };
        match operand {
            Operand::Exact => self.number(source),
            Operand::Alike => self.number(alike),
            Operand::Lane => self.number(source.with_lanes(1)),
            Operand::Unsigned if source.is_float() && self.is_live() && self.chance(60) => {
                let (ty, value) = (self.host.numeric_type(source)?, self.number(source)?);
                Some(self.apply(Operation::Glsl(spirv::GlslStd450Op::FAbs), ty, &[value])?.id)
            }
            Operand::Unsigned if source.is_float() => self.number(source),
            Operand::Unsigned => self.at_most(alike, source.mask() / 2),
            Operand::Shifts => self.at_most(amounts, (source.width - 1).into()),
            Operand::Field => {
                let most = self.host.random().pick(&[15, 15, 15, 31])?;
                self.at_most(amounts.with_lanes(1), most)
            }
            Operand::Exponents => self.at_most(amounts, 3),
        }
    }

    /// An integer that live code keeps from 0 to `most`, by its value or by a mask.
    pub(super) fn at_most(&mut self, integer: Numeric, most: u64) -> Option<Id> {
        if !self.is_live() {
            return self.number(integer);
        }
        if self.chance(self.palette.constants.max(60)) {
            let lane = |_| match self.host.random().coin() {
                true => super::constants::odd_bits(self.host, integer) & most,
                false => self.host.random().bits() & most,
            };
            let lanes: Vec<u64> = (0..integer.lanes).map(lane).collect();
            let ty = self.host.numeric_type(integer)?;
            return if self.host.tries(Habit::NullConstants, 8) {
                self.host.null(ty)
            } else {
                self.host.lanes(integer, &lanes)
            };
        }
        let value = self.number(integer)?;
        Some(self.masked(value, integer, most)?.id)
    }

    pub(super) fn masked(&mut self, value: Id, integer: Numeric, mask: u64) -> Option<Value> {
        let (ty, mask) = (self.host.numeric_type(integer)?, self.host.number(integer, mask)?);
        self.emit(Op::BitwiseAnd, ty, &[value, mask])
    }

    fn selection_of_values(&mut self, ty: Id) -> Option<Value> {
        let takes_one_condition = self.module().version() >= Version::V1_4;
        let lanes = match self.module().numeric(ty) {
            Some(number) if !takes_one_condition || self.chance(50) => number.lanes,
            _ => takes_one_condition.then_some(1)?,
        };
        let condition = self.host.numeric_type(Numeric::BOOL.with_lanes(lanes))?;
        self.operation(Op::Select, ty, &[condition, ty, ty])
    }

    fn reinterpretation(&mut self, ty: Id) -> Option<Value> {
        let result = self.module().numeric(ty).filter(|result| !result.is_bool())?;
        let (scalar, bits) =
            (self.scalar(|scalar| !scalar.is_bool())?, result.width * result.lanes);
        let source = scalar.with_lanes(bits / scalar.width);
        require!(source != result && source.width * source.lanes == bits && source.lanes <= 4);

        let source = self.host.numeric_type(source)?;
        self.operation(Op::Bitcast, ty, &[source])
    }

    fn conversion(&mut self, ty: Id) -> Option<Value> {
        let lanes = self.module().numeric(ty)?.lanes;
        let source = self.scalar(|_| true)?.with_lanes(lanes);
        let source = self.host.numeric_type(source).filter(|&source| source != ty)?;
        let id = self.value(source)?;
        self.convert(Value { id, ty: source }, ty)
    }

    /// Converts a scalar or vector to another type with as many lanes.
    pub(super) fn convert(&mut self, value: Value, ty: Id) -> Option<Value> {
        let (from, to) = (self.module().numeric(value.ty)?, self.module().numeric(ty)?);
        let mut args = vec![value.id];
        let op = match (from.scalar, to.scalar) {
            _ if from == to => return Some(value),
            (Scalar::Bool, _) => {
                args.extend([self.host.number(to, to.one())?, self.host.number(to, 0)?]);
                Op::Select
            }
            (_, Scalar::Bool) => {
                args.push(self.host.number(from, 0)?);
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
        number.is_signed() || self.host.tries(Habit::MixedSigns, 30)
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
            let (path, part) = self.host.path_into(value.ty)?;
            let part = self.emit(Op::CompositeExtract, part, &[&[value.id], &path[..]].concat())?;
            return self.derive(part, ty);
        }
        let (path, part) = self.host.path_into(ty)?;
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
        require!(!self.is_closed());
        let (m, random) = self.host.module_and_random();
        let callees = self.palette.callees.iter().copied();
        let callee = random.pick_from(callees.filter(|&it| test(m.return_type(it))))?;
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
