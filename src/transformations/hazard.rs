//! The reasons why a step that leaves the module valid might still change what it does.

use std::fmt;

/// Why an applicable step might change behaviour. Fuzzing never records such a step; replay
/// applies it and reports it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Hazard {
    /// A value that may be undefined is treated as an ordinary one.
    UndefinedValue,
    /// The step relies on an irrelevant id, whose uses later steps may rewrite one by one.
    IrrelevantOperand,
    /// A decoration is lost, bypassed, or put on a value that it is not for.
    Decoration,
    /// An operation that is undefined for some operands runs where it did not before.
    Speculation,
    /// Barriers, derivatives or subgroup operations may see other invocations.
    Convergence,
    /// An index may be out of range.
    OutOfBounds,
    /// Memory that other invocations share is accessed without synchronisation.
    DataRace,
    /// Memory is read at another time, or with other ordering or visibility.
    MemoryOrder,
    /// The pipeline needs a resource, or has an effect, that the original does not.
    StaticUse,
    /// The variant needs a device feature, or more of a limited resource.
    DeviceLimit,
    /// A function no longer keeps its Pure or Const promise.
    Purity,
    /// A float may change in a way that an integer, a boolean or a `precise` result can show.
    InexactFloat,
    /// The step records a fact that may be false.
    FalseFact,
    /// Code that may have side effects, or never end, can run.
    NotLivesafe,
    /// An image, sampler or other handle is moved or copied.
    OpaqueHandle,
    /// The new operand is not known to have the value of the old.
    ChangedOperand,
    /// OpConstantNull stands where the specification asks for OpConstant, which validators let pass.
    NullOperand,
    /// An index may differ between invocations where Vulkan needs it to be the same in all.
    NonUniformIndex,
    /// A value that devices may compute differently is relied on to cancel out.
    OpenValue,
}

impl fmt::Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::UndefinedValue => "it uses a value that may be undefined",
            Self::IrrelevantOperand => "it relies on an id that later steps may replace",
            Self::Decoration => "a decoration is lost or misplaced",
            Self::Speculation => "it runs a partial operation on a new path",
            Self::Convergence => "it changes which invocations run together",
            Self::OutOfBounds => "an index may be out of range",
            Self::DataRace => "it may race with other invocations",
            Self::MemoryOrder => "it changes when or how memory is accessed",
            Self::StaticUse => "it changes what the pipeline must supply or do",
            Self::DeviceLimit => "it may need a device feature or exceed a limit",
            Self::Purity => "it breaks a function's Pure or Const promise",
            Self::InexactFloat => "a float may change where that shows",
            Self::FalseFact => "it records a fact that may be false",
            Self::NotLivesafe => "it lets code run that may have effects",
            Self::OpaqueHandle => "it moves or copies an opaque handle",
            Self::ChangedOperand => "an operand may get another value",
            Self::NullOperand => "something else stands where an OpConstant is required",
            Self::NonUniformIndex => "an index into push constants may differ between invocations",
            Self::OpenValue => "it relies on a value that devices may compute differently",
        })
    }
}

impl Hazard {
    /// This hazard, if `condition` holds.
    pub(crate) fn when(self, condition: bool) -> Option<Self> {
        condition.then_some(self)
    }
}
