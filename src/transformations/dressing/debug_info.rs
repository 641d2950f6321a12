//! The instructions of debug information that a step can add, in both styles.
//!
//! The two sets number their instructions alike. Where OpenCL's has a literal, the non-semantic one
//! has the id of a constant.

use Operand::*;

pub(crate) use super::preamble::OWN_SETS;

pub(crate) const SHADER_SET: &str = "NonSemantic.Shader.DebugInfo.100";
pub(crate) const OPENCL_SET: &str = "OpenCL.DebugInfo.100";

/// Each has its number in the sets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Debug {
    InfoNone = 0,
    CompilationUnit = 1,
    TypeBasic = 2,
    TypeArray = 5,
    TypeVector = 6,
    TypeFunction = 8,
    TypeComposite = 10,
    TypeMember = 11,
    GlobalVariable = 18,
    Function = 20,
    LexicalBlock = 21,
    Scope = 23,
    NoScope = 24,
    InlinedAt = 25,
    LocalVariable = 26,
    Declare = 28,
    Value = 29,
    Operation = 30,
    Expression = 31,
    Source = 35,
    FunctionDefinition = 101,
    Line = 103,
    NoLine = 104,
    BuildIdentifier = 105,
    StoragePath = 106,
    EntryPoint = 107,
}

#[derive(Clone, Copy)]
pub(crate) enum Operand {
    Text,
    /// A number in this range: a literal in OpenCL's set, and a constant in the other.
    Number(u32, u32),
    /// A constant above zero, in both sets.
    Count,
    /// One of these instructions, of the same set.
    Of(&'static [Debug]),
    /// OpTypeVoid, or a type of the set.
    Returned,
    /// A function that no debug information describes yet. OpenCL's set may have DebugInfoNone.
    Described,
    /// A variable outside any function.
    Global,
    /// A function's own variable, or a parameter.
    Local,
    /// A plain value, or such a variable.
    Known,
    InShaderSet(&'static Operand),
    InOpenClSet(&'static Operand),
    /// These two come last.
    Optional(&'static Operand),
    Repeated(&'static Operand),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Home {
    Globals,
    Block,
    /// It belongs to the instruction behind it, as a line does.
    Attached,
}

pub(crate) struct Signature {
    pub kind: Debug,
    pub(super) home: Home,
    pub operands: &'static [Operand],
    pub is_in_opencl: bool,
}

const fn global(kind: Debug, operands: &'static [Operand]) -> Signature {
    Signature { kind, home: Home::Globals, operands, is_in_opencl: true }
}

impl Signature {
    const fn at(self, home: Home) -> Self {
        Self { home, ..self }
    }

    const fn not_in_opencl(self) -> Self {
        Self { is_in_opencl: false, ..self }
    }

    pub(crate) fn of(number: u32) -> Option<&'static Self> {
        SIGNATURES.iter().find(|signature| signature.kind as u32 == number)
    }
}

pub(super) const TYPES: &[Debug] =
    &[Debug::TypeBasic, Debug::TypeArray, Debug::TypeVector, Debug::TypeComposite];
const TYPE: Operand = Of(TYPES);
const SOURCE: Operand = Of(&[Debug::Source]);
const SCOPE: Operand = Of(&[Debug::CompilationUnit, Debug::Function, Debug::LexicalBlock]);
const INLINED_AT: Operand = Optional(&Of(&[Debug::InlinedAt]));
const EXPRESSION: Operand = Of(&[Debug::Expression]);
const VARIABLE: Operand = Of(&[Debug::LocalVariable]);
const LINE: Operand = Number(1, 1 << 16);
const COLUMN: Operand = Number(0, 1 << 16);
const FLAGS: Operand = Number(0, 15);

#[rustfmt::skip]
const SIGNATURES: &[Signature] = &[
    global(Debug::InfoNone, &[]),
    global(Debug::Source, &[Text]),
    global(Debug::CompilationUnit, &[Number(1, 1), Number(4, 5), SOURCE, Number(0, 5)]),
    global(Debug::TypeBasic, &[Text, Count, Number(2, 6), InShaderSet(&Number(0, 0))]),
    global(Debug::TypeArray, &[TYPE, Count]),
    global(Debug::TypeVector, &[Of(&[Debug::TypeBasic]), Number(2, 4)]),
    global(Debug::TypeFunction, &[FLAGS, Returned, Repeated(&TYPE)]),
    global(Debug::TypeMember, &[Text, TYPE, SOURCE, LINE, COLUMN, Number(0, u32::MAX), Count, FLAGS]).not_in_opencl(),
    global(Debug::TypeComposite, &[Text, Number(0, 1), SOURCE, LINE, COLUMN, SCOPE, Text, Count, FLAGS, Repeated(&Of(&[Debug::TypeMember]))]),
    global(Debug::GlobalVariable, &[Text, TYPE, SOURCE, LINE, COLUMN, SCOPE, Text, Global, FLAGS]),
    global(Debug::Function, &[Text, Of(&[Debug::TypeFunction]), SOURCE, LINE, COLUMN, SCOPE, Text, FLAGS, LINE, InOpenClSet(&Described)]),
    global(Debug::LexicalBlock, &[SOURCE, LINE, COLUMN, SCOPE]),
    global(Debug::InlinedAt, &[LINE, SCOPE, INLINED_AT]),
    global(Debug::LocalVariable, &[Text, TYPE, SOURCE, LINE, COLUMN, SCOPE, FLAGS, Optional(&Number(1, 255))]),
    // The one operation is Deref.
    global(Debug::Operation, &[Number(0, 0)]),
    global(Debug::Expression, &[Repeated(&Of(&[Debug::Operation]))]),
    global(Debug::BuildIdentifier, &[Text, Number(0, 1)]).not_in_opencl(),
    global(Debug::StoragePath, &[Text]).not_in_opencl(),
    global(Debug::EntryPoint, &[Of(&[Debug::Function]), Of(&[Debug::CompilationUnit]), Text, Text]).not_in_opencl(),
    global(Debug::Declare, &[VARIABLE, Local, EXPRESSION]).at(Home::Block),
    global(Debug::Value, &[VARIABLE, Known, EXPRESSION]).at(Home::Block),
    global(Debug::FunctionDefinition, &[Of(&[Debug::Function]), Described]).at(Home::Block).not_in_opencl(),
    global(Debug::Scope, &[SCOPE, INLINED_AT]).at(Home::Attached),
    global(Debug::NoScope, &[]).at(Home::Attached),
    global(Debug::Line, &[SOURCE, LINE, LINE, COLUMN, COLUMN]).at(Home::Attached).not_in_opencl(),
    global(Debug::NoLine, &[]).at(Home::Attached).not_in_opencl(),
];
