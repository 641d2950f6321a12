//! Each kind of step on small modules: what it changes, what it refuses and what it flags.
//! `check` explains how a case is written. Needs `spirv-as`, `spirv-dis` and `spirv-val`.

#[macro_use]
mod check;
mod assembly;
mod shapes;

mod control_flow;
mod declarations;
mod functions;
mod verifier;
