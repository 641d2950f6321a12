//! What a target makes of one module.

use crate::campaign::signature::{self, Kind, Signature};
use crate::scene::Output;
use crate::system::process::Ending;

pub(crate) enum Verdict {
    Passed,
    Failed(Box<Failure>),
    Unsupported(String),
    /// Something other than the target stood in the way.
    Inconclusive(String),
    /// The variant does not mean what its original does, which is a bug of ours.
    Unsound(String),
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
    /// The module that the compiler wrote.
    pub written: Option<Vec<u8>>,
    /// The last text that a command wrote, such as GLSL.
    pub translation: Option<Vec<u8>>,
    /// How many of the target's commands were started.
    pub commands_run: usize,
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
            log: signature::without_colours(log),
            witness,
            computed: None,
            written: None,
            translation: None,
            commands_run: 0,
        }
    }

    pub(crate) fn involves_driver(&self) -> bool {
        matches!(
            self.witness,
            Witness::Driver | Witness::DriverAndInterpreter | Witness::DriverCompiler
        )
    }
}

impl From<Failure> for Verdict {
    fn from(failure: Failure) -> Self {
        // A driver is only given what it says that it supports.
        let is_drivers_crash = failure.involves_driver() && failure.signature.kind == Kind::Crash;
        match failure.signature.is_unsupported() && !is_drivers_crash {
            true => Self::Unsupported(failure.signature.text),
            false => Self::Failed(Box::new(failure)),
        }
    }
}

impl Verdict {
    pub(crate) fn failure(self) -> Option<Failure> {
        match self {
            Self::Failed(failure) => Some(*failure),
            _ => None,
        }
    }
}
