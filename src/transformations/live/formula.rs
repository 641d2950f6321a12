//! A few operations on two integers of one type, `x` and `y`, that can be written into a module.

use std::cell::RefCell;
use std::ops;

use smallvec::SmallVec;
use spirv::GlslStd450Op as Glsl;

use crate::semantics::Operation;
use crate::transformations::prelude::*;

/// The operands of an operation are the positions of earlier nodes.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Node {
    X,
    Y,
    /// These bits in every lane.
    Constant(u64),
    Apply(Operation, SmallVec<[u8; 4]>),
}

/// A formula for one type. Its value is that of its last node.
pub(crate) struct Formula {
    pub(super) number: Numeric,
    pub(super) nodes: Vec<Node>,
}

/// A formula with an id for each value that it starts from.
pub(crate) struct Bound {
    formula: Formula,
    ty: Id,
    /// For each node; 0 for an operation.
    ids: Ids,
    /// The type of its comparisons; 0 if it has none.
    condition_type: Id,
}

pub(super) type Definition = for<'a> fn(Term<'a>, Term<'a>) -> Term<'a>;

impl Formula {
    pub(super) fn new(number: Numeric, definition: Definition) -> Self {
        let formula = RefCell::new(Self { number, nodes: vec![Node::X, Node::Y] });
        let [x, y] = [0, 1].map(|position| Term { formula: &formula, position });
        definition(x, y);
        formula.into_inner()
    }

    fn operations(&self) -> impl Iterator<Item = Operation> + Clone {
        self.nodes.iter().filter_map(|node| match node {
            Node::Apply(operation, _) => Some(*operation),
            _ => None,
        })
    }

    /// How many fresh ids writing it takes.
    pub(crate) fn size(&self) -> usize {
        self.operations().count()
    }

    pub(crate) fn constants(&self) -> impl Iterator<Item = u64> {
        self.nodes.iter().filter_map(|node| match node {
            Node::Constant(bits) => Some(*bits),
            _ => None,
        })
    }

    pub(crate) fn reads_y(&self) -> bool {
        let is_y = |&position: &u8| self.nodes[usize::from(position)] == Node::Y;
        self.nodes.iter().any(|node| matches!(node, Node::Apply(_, args) if args.iter().any(is_y)))
    }

    pub(crate) fn compares(&self) -> bool {
        self.operations().any(is_comparison)
    }

    /// Whether Vulkan has all its operations for its type in this module.
    pub(crate) fn is_valid_in(&self, m: &Module) -> bool {
        use Op::{
            BitCount, BitFieldInsert, BitFieldSExtract, BitFieldUExtract, BitReverse, UDiv, UMod,
        };
        let number = self.number;
        let exists = |operation| match operation {
            _ if number.is_bool() => logical_form(operation).is_some(),
            Operation::Core(UDiv | UMod) => number.is_unsigned(),
            Operation::Core(BitReverse | BitCount) => number.width == 32,
            // The offset and the count are scalars, and here they have the type of `x`.
            Operation::Core(BitFieldInsert | BitFieldSExtract | BitFieldUExtract) => {
                number.is_int32()
            }
            Operation::Core(_) => true,
            Operation::Glsl(_) => m.find_import(ExtSet::Glsl).is_some(),
        };
        let is_integral = number.is_int() || (number.is_bool() && self.constants().count() == 0);
        is_integral && m.has(Capability::Shader) && self.operations().all(exists)
    }

    /// Whether each operation has the signedness of the type, as in a high-level language.
    pub(crate) fn keeps_signedness(&self) -> bool {
        let is_signed = self.number.is_signed();
        self.operations().all(|operation| signedness(operation).is_none_or(|it| it == is_signed))
    }

    /// Replaces the last operation, which is a comparison, by its opposite.
    pub(super) fn negate(&mut self) -> Option<()> {
        use crate::transformations::expressions::invert_comparison_operator::opposite;
        let Node::Apply(Operation::Core(op), _) = self.nodes.last_mut()? else { return None };
        *op = opposite(*op)?;
        Some(())
    }

    /// Finds what it needs in order to be written before `at`. `y` is ignored unless it is read.
    pub(super) fn bind(self, cx: &Context, [x, y]: [Id; 2], at: Inst) -> Option<Bound> {
        let m = &cx.module;
        let ty = m.operand_type(x, at).filter(|&ty| m.is_arithmetic_type(ty))?;
        require!(self.is_valid_in(m));
        let y = if self.reads_y() { y } else { 0 };
        require!(!self.reads_y() || m.operand_type(y, at)? == ty);
        let id = |node: &Node| match *node {
            Node::X => Some(x),
            Node::Y => Some(y),
            Node::Constant(bits) => cx.find_splat(ty, bits),
            Node::Apply(..) => Some(0),
        };
        let ids = self.nodes.iter().map(id).collect::<Option<_>>()?;
        let conditions = Numeric::BOOL.with_lanes(self.number.lanes);
        let condition_type = if self.compares() { m.find_numeric(conditions)? } else { 0 };
        Some(Bound { formula: self, ty, ids, condition_type })
    }
}

impl Bound {
    /// `y`, if the formula reads it.
    pub(super) fn y(&self) -> Option<Id> {
        let position = self.formula.nodes.iter().position(|node| *node == Node::Y)?;
        Some(self.ids[position]).filter(|&id| id != 0)
    }

    /// Writes it before `at`, with one of `fresh_ids` for each operation.
    pub(super) fn write(mut self, m: &mut Module, at: Inst, fresh_ids: &[Id]) {
        let glsl = m.find_import(ExtSet::Glsl).unwrap_or_default();
        let mut code = Builder::before(m, at).with_ids(fresh_ids);
        for (position, node) in self.formula.nodes.iter().enumerate() {
            let &Node::Apply(operation, ref operands) = node else { continue };
            let ty = if is_comparison(operation) { self.condition_type } else { self.ty };
            let logical = logical_form(operation).filter(|_| self.formula.number.is_bool());
            let (op, mut args): (_, Ids) = match operation {
                Operation::Core(op) => (logical.unwrap_or(op), Ids::new()),
                Operation::Glsl(op) => (Op::ExtInst, smallvec![glsl, op as u32]),
            };
            args.extend(operands.iter().map(|&operand| self.ids[usize::from(operand)]));
            self.ids[position] = code.value(op, ty, &args);
        }
    }
}

fn is_comparison(operation: Operation) -> bool {
    matches!(operation, Operation::Core(op) if is_integer_comparison(op))
}

/// What a bitwise operation is called for booleans, which are integers of one bit.
fn logical_form(operation: Operation) -> Option<Op> {
    match operation {
        Operation::Core(Op::BitwiseAnd) => Some(Op::LogicalAnd),
        Operation::Core(Op::BitwiseOr) => Some(Op::LogicalOr),
        Operation::Core(Op::BitwiseXor) => Some(Op::LogicalNotEqual),
        Operation::Core(Op::Not) => Some(Op::LogicalNot),
        _ => None,
    }
}

/// Whether an operation reads its operands as signed; `None` if it makes no difference.
fn signedness(operation: Operation) -> Option<bool> {
    use {Glsl::*, Op::*, Operation::Core, Operation::Glsl as Extended};
    match operation {
        Core(SNegate | SDiv | SRem | SMod | ShiftRightArithmetic | BitFieldSExtract)
        | Core(SLessThan | SLessThanEqual | SGreaterThan | SGreaterThanEqual)
        | Extended(SAbs | SSign | SMin | SMax | SClamp) => Some(true),
        Core(UDiv | UMod | ShiftRightLogical | BitFieldUExtract)
        | Core(ULessThan | ULessThanEqual | UGreaterThan | UGreaterThanEqual)
        | Extended(UMin | UMax | UClamp) => Some(false),
        _ => None,
    }
}

/// A node of a formula that is being defined. Rust's operators on it add further nodes.
#[derive(Clone, Copy)]
pub(super) struct Term<'a> {
    formula: &'a RefCell<Formula>,
    position: u8,
}

/// A term, or an integer that stands for a constant.
pub(super) trait Operand<'a> {
    fn beside(self, other: Term<'a>) -> Term<'a>;
}

impl<'a> Operand<'a> for Term<'a> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'a> Operand<'a> for i64 {
    fn beside(self, other: Term<'a>) -> Term<'a> {
        other.constant(self)
    }
}

impl Term<'_> {
    fn push(self, node: Node) -> Self {
        let nodes = &mut self.formula.borrow_mut().nodes;
        nodes.push(node);
        Self { position: nodes.len() as u8 - 1, ..self }
    }

    /// The operation on this term and `others`.
    fn apply(self, operation: Operation, others: &[Self]) -> Self {
        let operands = [self].into_iter().chain(others.iter().copied());
        self.push(Node::Apply(operation, operands.map(|term| term.position).collect()))
    }

    pub(super) fn op(self, op: Op, others: &[Self]) -> Self {
        self.apply(Operation::Core(op), others)
    }

    pub(super) fn glsl(self, op: Glsl, others: &[Self]) -> Self {
        self.apply(Operation::Glsl(op), others)
    }

    /// The low bits of `value`.
    pub(super) fn constant(self, value: i64) -> Self {
        let mask = self.formula.borrow().number.mask();
        self.push(Node::Constant(value as u64 & mask))
    }

    pub(super) fn width(self) -> i64 {
        self.formula.borrow().number.width.into()
    }

    /// The greatest signed integer.
    pub(super) fn max(self) -> i64 {
        (self.formula.borrow().number.mask() >> 1) as i64
    }

    /// The least signed integer.
    pub(super) fn min(self) -> i64 {
        !self.max()
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident,)*) => {$(
        impl<'a, T: Operand<'a>> ops::$name<T> for Term<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.op(Op::$op, &[other.beside(self)])
            }
        }
    )*};
}

operators! {
    Add add IAdd,
    Sub sub ISub,
    Mul mul IMul,
    BitAnd bitand BitwiseAnd,
    BitOr bitor BitwiseOr,
    BitXor bitxor BitwiseXor,
    Shl shl ShiftLeftLogical,
    Shr shr ShiftRightLogical,
}

impl ops::Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.op(Op::SNegate, &[])
    }
}

impl ops::Not for Term<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.op(Op::Not, &[])
    }
}

macro_rules! methods {
    ($($method:ident $op:ident,)*) => {
        impl<'a> Term<'a> {$(
            pub(super) fn $method(self, other: impl Operand<'a>) -> Self {
                self.op(Op::$op, &[other.beside(self)])
            }
        )*}
    };
}

methods! {
    udiv UDiv,
    umod UMod,
    sdiv SDiv,
    srem SRem,
    smod SMod,
    sar ShiftRightArithmetic,
    equals IEqual,
    differs INotEqual,
    ult ULessThan,
    ule ULessThanEqual,
    ugt UGreaterThan,
    uge UGreaterThanEqual,
    slt SLessThan,
    sle SLessThanEqual,
    sgt SGreaterThan,
    sge SGreaterThanEqual,
}

impl<'a> Term<'a> {
    pub(super) fn select(self, if_true: impl Operand<'a>, if_false: impl Operand<'a>) -> Self {
        self.op(Op::Select, &[if_true.beside(self), if_false.beside(self)])
    }
}
