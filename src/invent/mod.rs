//! Makes up code: anything valid where it never runs, and only what is defined where it does.
//!
//! A [`draft`] invents one function from the result down, out of a [`palette`] of types and
//! operations. Its [`Host`] is the module that it is for: a shader that is being fuzzed, or a
//! [`program`] that starts from nothing. Live code ends and is free of races by the way that it is
//! built. Whether its operations are defined depends on values, so [`repair`] runs it and mends it.
//!
//! What a program can hold is in tables: [`stages`], [`features`], [`operations`], and the statements
//! and expressions of [`flow`] and [`expressions`].

mod composites;
mod constants;
mod cooperation;
mod counters;
mod detours;
mod draft;
mod expressions;
mod features;
mod flow;
mod host;
mod interface;
mod loops;
mod memory;
mod mutant;
mod operations;
mod palette;
mod peepholes;
mod places;
mod program;
mod repair;
mod results;
mod stages;
mod swarm;
mod workshop;

pub(crate) use draft::{Role, invent_function};
pub(crate) use features::{Audience, FEATURES};
pub(crate) use host::{Host, is_small};
pub(crate) use mutant::{Definedness, mutant};
pub(crate) use palette::{Palette, Surroundings};
pub(crate) use program::{Program, Recipe, computation, program};
pub(crate) use stages::STAGES;
pub(crate) use swarm::{Habit, Swarm};

mod prelude {
    pub(super) use super::host::{Host, is_small};
    pub(super) use super::swarm::Habit;
    pub(super) use crate::ir::operands::*;
    pub(super) use crate::ir::*;
    pub(super) use crate::transformations::require;
}
