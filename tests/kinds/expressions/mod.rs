//! The steps that rewrite one expression.

mod constants;
mod linear_algebra;
mod operators;
mod ordering;
