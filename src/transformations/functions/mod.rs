//! Steps on functions, their parameters and their calls.

mod add_early_terminator_wrapper;
pub(super) mod add_function;
mod add_parameter;
mod function_call;
pub(crate) mod inline_function;
mod livesafe;
pub(crate) mod merge_function_returns;
pub(crate) mod outline_function;
mod permute_function_parameters;
mod replace_parameter_with_global;
mod replace_params_with_struct;
mod signature;
mod swap_two_functions;
pub(crate) mod wrap_early_terminator_in_function;
