//! Each kind of step on small modules: what it changes, what it refuses and what it flags.
//! `check` explains how a case is written. Needs `spirv-as`, `spirv-dis` and `spirv-val`.

#[macro_use]
mod check;
mod assembly;
#[path = "../common/environments.rs"]
mod environments;
mod fixtures;
mod shapes;

mod control_flow;
mod cuts;
mod declarations;
mod dressing;
mod expressions;
mod facts;
mod functions;
mod hints;
mod live;
mod loading;
mod memory;
mod synonyms;
mod verifier;
