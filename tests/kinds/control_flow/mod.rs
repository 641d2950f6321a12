//! Steps on blocks, branches and phis.

mod blocks;
mod dead_code;
mod flatten;
mod propagate;
mod regions;
