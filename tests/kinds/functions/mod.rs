//! Steps on functions, their parameters and their calls.

mod add_function;
mod calls;
mod exits;
mod outline_and_inline;
mod parameters;
