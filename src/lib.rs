#![allow(dead_code)]
mod ir;
pub mod proto;
