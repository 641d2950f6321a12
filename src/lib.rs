#![allow(dead_code)]
#[doc(hidden)]
pub mod cli;
mod external;
mod ir;
pub mod proto;
