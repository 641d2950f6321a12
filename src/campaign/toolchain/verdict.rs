//! What a target makes of one module.

use serde::{Deserialize, Serialize};

use super::{Checks, Opinion, Signature};
use crate::scene::Output;
use crate::system::process::Ending;
use crate::system::text::without_colours;

/// Only `Passed` is evidence for a green run, or for a fix.
pub(crate) enum Verdict {
    /// These saw no fault. With none, only the exit status was looked at.
    Passed(Vec<Judge>),
    Failed(Box<Failure>),
    /// The target refused cleanly, and stated this limit.
    Skipped(String),
    /// Something other than the target stood in the way.
    NoAnswer {
        reason: String,
        fault: Fault,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fault {
    Unknown,
    /// The module is not what we meant it to be.
    Ours,
    /// A stage that is not under test has changed its meaning.
    Helpers,
}

/// A check that a test may or may not get. This is a part of the stored state.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Judge {
    Validator,
    Interpreter,
    DriverCompiler,
    DriverRun,
    DriverResults,
}

#[derive(Clone)]
pub(crate) struct Failure {
    pub signature: Signature,
    pub log: String,
    /// A part of the signature as the target prints it, with no escape in between.
    pub quotation: Option<String>,
    pub witness: Witness,
    /// For a wrong result, what was computed.
    pub computed: Option<Output>,
    /// The output hangs or is undefined on its way, in code on which no result need depend.
    pub may_be_in_dead_code: bool,
    /// The module that the compiler wrote.
    pub written: Option<Vec<u8>>,
    /// The last text that a command wrote, such as GLSL.
    pub translation: Option<Vec<u8>>,
    /// How many of the target's commands were started.
    pub commands_run: usize,
    /// It is there if the stage that wrote the text could be at fault as well as the one that read it.
    pub opinion: Option<Opinion>,
}

/// Where a failure shows.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Witness {
    /// The command ended so.
    Command(Ending),
    Validator,
    Interpreter,
    /// The driver's results are not what the interpreter allows.
    DriverAndInterpreter,
    /// The driver failed, or its results are not those that it gave for the original.
    Driver,
    /// The driver failed when it was only asked to compile.
    DriverCompiler,
}

impl Failure {
    pub(super) fn new(witness: Witness, signature: Signature, log: &str) -> Self {
        Self {
            quotation: signature.quotation(log).map(str::to_owned),
            signature,
            log: without_colours(log),
            witness,
            computed: None,
            may_be_in_dead_code: false,
            written: None,
            translation: None,
            commands_run: 0,
            opinion: None,
        }
    }

    /// Only a pass by this judge shows that the failure is gone.
    pub(crate) fn judge(&self, checks: &Checks) -> Option<Judge> {
        match self.witness {
            Witness::Command(_) => None,
            Witness::Validator => checks.validator.as_ref().map(|_| Judge::Validator),
            Witness::Interpreter => Some(Judge::Interpreter),
            Witness::DriverCompiler => Some(Judge::DriverCompiler),
            _ if self.computed.is_some() => Some(Judge::DriverResults),
            _ => Some(Judge::DriverRun),
        }
    }

    pub(crate) fn involves_driver(&self) -> bool {
        matches!(
            self.witness,
            Witness::Driver | Witness::DriverAndInterpreter | Witness::DriverCompiler
        )
    }
}

impl Verdict {
    /// `limits` are the stage's own words for what it is not meant to take.
    pub(super) fn of(failure: Failure, limits: &[String]) -> Self {
        if failure.signature.states_a_limit(limits) {
            return Self::Skipped(failure.signature.text);
        }
        Self::Failed(Box::new(failure))
    }

    pub(crate) fn no_answer(reason: impl ToString) -> Self {
        Self::NoAnswer { reason: reason.to_string(), fault: Fault::Unknown }
    }

    pub(crate) fn own_fault(reason: impl ToString) -> Self {
        Self::NoAnswer { reason: reason.to_string(), fault: Fault::Ours }
    }

    pub(super) fn helpers_fault(reason: String) -> Self {
        Self::NoAnswer { reason, fault: Fault::Helpers }
    }

    pub(crate) fn failure(self) -> Option<Failure> {
        match self {
            Self::Failed(failure) => Some(*failure),
            _ => None,
        }
    }
}
